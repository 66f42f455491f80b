package factor

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// searchWork is spent on starts, and again on moves, in rough nanoseconds.
	searchWork = 3e6
	// The numbers of passes by the means that a random start and a split component get.
	firstWarmUp, splitWarmUp = 24, 6
)

// passCost is in rough nanoseconds.
func (g *gamma) passCost() float64 {
	return g.tallies.work*float64(8+g.rank)/16 + float64(10*g.rank*len(g.floor)+3*g.rank*len(g.tallies.gaps)) + 2000
}

// affordable is the number of starts that can have a trial.
func (g *gamma) affordable() int { return int(searchWork / (50 * g.passCost())) }

func (g *gamma) problem() *meanfield.Problem {
	p := &meanfield.Problem{
		Starts: max(1, min(12, g.affordable())), Trial: 3, Patience: 2 + g.affordable()/2, Rounds: 30, Limit: 1000,
		Precision: 1e-4 + 1e-5*float64(g.rank*len(g.floor))*min(30, 1+g.tallies.work/1e5),
		Start: func(_ int, o ondo.Options) meanfield.State {
			return g.begin(g.random(simd.NewRand(o.Stream("start", 0))), math.Sqrt(g.scales[0]), firstWarmUp, o.Threads)
		},
		// Warming up takes about as many passes as the steps do.
		Cost: 2 * passesEach * g.passCost(),
	}
	if g.thorough {
		p.Starts, p.Trial, p.Patience, p.Rounds, p.Pursued = max(p.Starts, 6), 5, 2*g.rank, 12*g.rank, 2
	}
	if g.rank > 1 {
		p.Restart = func(_ context.Context, thorough bool) *meanfield.Problem {
			again := g.newGamma(g.learnScale)
			again.thorough = thorough
			return again.problem()
		}
	}
	return p
}

// quickProblem is for comparing ranks, which differ by far more than the precision. It starts
// from the components in use in a larger solution, unless that is nil.
func (g *gamma) quickProblem(from *topics) *meanfield.Problem {
	p := g.problem()
	p.Starts, p.Precision, p.Limit = (p.Starts+2)/3, 10*p.Precision, 60
	if from != nil {
		var shapes []float64
		for _, h := range from.used {
			shapes = append(shapes, from.at.next[h*len(g.floor):][:len(g.floor)]...)
		}
		p.Starts, p.Start = 1, func(_ int, o ondo.Options) meanfield.State { return g.begin(shapes, from.at.mean, 0, o.Threads) }
	}
	return p
}

// random gives shapes that are far from the symmetric point, with about the right total.
func (g *gamma) random(rng *simd.Rand) []float64 {
	shapes := make([]float64, g.rank*len(g.floor))
	rng.Uniforms(shapes)
	for h := range g.rank {
		for side, own := range g.component(shapes, h) {
			floats.Scale(2*g.beta*g.tallies.total/float64(g.rank*len(own)), own)
			floats.AddConst(g.shapes[side], own)
		}
	}
	return shapes
}

// Moves implements [meanfield.Mover]. Each frees a component, which is an empty one, the
// smallest or one of an alike pair, and then leaves it empty or gives it part of another.
func (f *gammaFit) Moves() (moves []meanfield.Move) {
	used := f.inUse(f.at.next)
	offer := func(free, into, divided int, share, jitter float64) {
		moves = append(moves, func(o ondo.Options) meanfield.State {
			shapes := slices.Clone(f.at.next)
			if f.transfer(shapes, free, into, func() float64 { return 1 }); divided >= 0 {
				rng := o.Stream("split", 0)
				f.transfer(shapes, divided, free, func() float64 { return share + 0.9*jitter*(rng.Float64()-0.5) })
			}
			return f.begin(shapes, f.at.mean, int(jitter*splitWarmUp), o.Threads)
		})
	}
	// Each freed component is given with the one that takes its counts, or -1.
	var freed [][2]int
	for h := range f.rank {
		if !slices.Contains(used, h) && freed == nil {
			freed = append(freed, [2]int{h, -1})
			offer(h, -1, used[0], 0.5, 0)
		}
	}
	if len(used) > 1 {
		alike, cosine := f.mostAlike(used)
		least, counts := used[len(used)-1], f.taken(f.at.next)
		// Freeing a component that is both distinct and large loses more than a split is likely to
		// gain, so it is tried only where that is cheap.
		for i, suspect := range []bool{cosine > suspectCosine, counts[least] < suspectShare*floats.Sum(counts)/float64(len(used))} {
			if pair := [][2]int{alike, {least, -1}}[i]; suspect || f.thorough || f.affordable() > 3 {
				freed = append(freed, pair)
				offer(pair[0], pair[1], -1, 0, 0)
			}
		}
		// The bound is nearly flat in how a merged pair divides its counts.
		for share := 0.5; cosine > mergedCosine && share > 0.02; share /= 2 {
			offer(alike[0], alike[1], alike[1], share, 0)
		}
	}
	for _, divided := range used {
		for _, pair := range freed {
			if pair[0] != divided {
				offer(pair[0], pair[1], divided, 0.5, 1)
			}
		}
	}
	for i := 0; f.thorough && len(used) > 1 && i < 6*len(used); i++ {
		moves = append(moves, func(o ondo.Options) meanfield.State { return f.reshuffled(used, o) })
	}
	return moves
}

// reshuffled pools a few components and divides their counts anew, and lets the weights that have
// been shut out of the others come back.
func (f *gammaFit) reshuffled(used []int, o ondo.Options) *gammaFit {
	rng, shapes := o.Stream("reshuffle", 0), slices.Clone(f.at.next)
	chosen := rng.Perm(len(used))[:min(len(used), 2+rng.IntN(3))]
	pool := used[chosen[0]]
	for _, other := range chosen[1:] {
		f.transfer(shapes, used[other], pool, func() float64 { return 1 })
	}
	for i, other := range chosen[1:] {
		f.transfer(shapes, pool, used[other], func() float64 { return (0.1 + 1.8*rng.Float64()) / float64(len(chosen)-i) })
	}
	return f.begin(shapes, f.at.mean, 2*splitWarmUp, o.Threads)
}

// transfer moves a share of each item's counts from one component to another, or to none
// if that is negative.
func (g *gamma) transfer(shapes []float64, from, to int, share func() float64) {
	items := len(g.floor)
	for i, least := range g.floor {
		moved := (shapes[from*items+i] - least) * share()
		if shapes[from*items+i] = max(least, shapes[from*items+i]-moved); to >= 0 {
			shapes[to*items+i] += moved
		}
	}
}

const (
	// Two components may be one above mergedCosine, and parts of one above suspectCosine.
	mergedCosine, suspectCosine = 0.98, 0.6
	// suspectShare is of the mean component's counts.
	suspectShare = 0.3
)

// mostAlike gives the pair that is nearest to proportional on either side, for which one
// component would do as well.
func (f *gammaFit) mostAlike(used []int) (pair [2]int, best float64) {
	best = math.Inf(-1)
	for at, a := range used {
		for _, b := range used[:at] {
			for side, x := range f.component(f.at.means, a) {
				y := f.component(f.at.means, b)[side]
				if cosine := floats.Dot(x, y) / math.Sqrt(floats.Dot(x, x)*floats.Dot(y, y)); cmp.Less(best, cosine) {
					pair, best = [2]int{a, b}, cosine
				}
			}
		}
	}
	return pair, best
}

// hasMerged reports whether the fit would be better with two alike components made one, and
// the rank one less.
func (f *gammaFit) hasMerged(used []int) bool {
	pair, cosine := f.mostAlike(used)
	if cosine <= mergedCosine {
		return false
	}
	smaller, shapes := *f.system, slices.Clone(f.at.next)
	smaller.rank--
	f.transfer(shapes, pair[0], pair[1], func() float64 { return 1 })
	shapes = slices.Delete(shapes, pair[0]*len(f.floor), (pair[0]+1)*len(f.floor))
	joined := smaller.newGamma(false).begin(shapes, f.at.mean, 0, f.threads)
	for range 3 {
		joined.Step()
	}
	return joined.at.energy < f.at.energy
}
