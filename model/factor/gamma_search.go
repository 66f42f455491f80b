package factor

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// searchWork is spent on starts, and again on moves, in rough nanoseconds: too little to notice.
	searchWork = 3e6
	// The numbers of passes by the means that a random start and a split component get.
	firstWarmUp, splitWarmUp = 24, 6
)

// passCost is in rough nanoseconds.
func (g *gamma) passCost() float64 {
	return g.poisson.passCost(g.scatter, g.rank) + float64(g.rank*(10*len(g.floor)+3*len(g.poisson.gaps))) + 2000
}

// affordable is the number of starts that can have a warm-up and a trial, allowing 50 passes for each.
func (g *gamma) affordable() int { return int(searchWork / (50 * g.passCost())) }

// precision is in nats.
func (g *gamma) precision() float64 {
	return 1e-4 + 1e-5*float64(g.rank*len(g.floor))*min(30, 1+g.poisson.work/1e5)
}

// problem spends less on starts and moves, and settles less precisely, the larger the matrix: its optima
// then differ by more. Restarts confirm what it finds.
func (g *gamma) problem() *meanfield.Problem {
	p := &meanfield.Problem{
		Starts: max(1, min(12, g.affordable())), Trial: 3, Patience: 2 + g.affordable()/2, Rounds: 30, Limit: 1000,
		Precision: g.precision(),
		Start: func(_ int, o ondo.Options) meanfield.State {
			return g.begin(g.random(simd.NewRand(o.Stream("start", 0))), math.Sqrt(g.scales[0]), firstWarmUp, o.Threads)
		},
		// Warming up takes about as many passes as the steps do.
		Cost: 2 * passesEach * g.passCost(),
	}
	if g.thorough {
		p.Starts, p.Trial, p.Patience, p.Rounds, p.Pursued = max(p.Starts, 6), 5, g.rank, 12*g.rank, 2
	}
	if g.rank > 1 {
		previous := g
		p.Restart = func(_ context.Context, thorough bool) *meanfield.Problem {
			again := g.newGamma(g.learnScale)
			again.thorough, again.exhausted = thorough, previous.exhausted
			if previous.thorough {
				again.exhausted = min(again.exhausted, previous.last)
			}
			previous = again
			return again.problem()
		}
	}
	return p
}

// quickProblem is for comparing ranks, which differ by far more than the precision. It starts
// from the components in use in a solution with more, or with another dispersion, unless that is nil.
func (g *gamma) quickProblem(from *poissonSolution) *meanfield.Problem {
	p := g.problem()
	p.Starts, p.Precision, p.Limit = (p.Starts+2)/3, 10*p.Precision, 60
	if from != nil {
		if from.of.rank == g.rank && !g.thorough {
			p.Patience, p.Rounds = 1, 1 // the moves were tried at the other dispersion
		}
		g.startFrom(p, from)
	}
	return p
}

// startFrom gives a problem one start: a solution of the same rank, or else the largest of another's components
// that are in use, with any more left empty.
func (g *gamma) startFrom(p *meanfield.Problem, from *poissonSolution) {
	var shapes []float64
	used := from.used[:min(g.rank, len(from.used))]
	if from.of.rank == g.rank {
		used = numerics.Range(0, g.rank)
	}
	for _, h := range used {
		events := floats.SubTo(make([]float64, len(g.floor)), g.part(from.fit.at.next, h), from.fit.floor)
		shapes = append(shapes, floats.AddScaledTo(events, g.floor, g.events()/from.of.events(), events)...)
	}
	shapes = append(shapes, slices.Repeat(g.floor, g.rank-len(used))...)
	mean := from.fit.at.priorMean
	if !g.learnScale {
		mean = math.Sqrt(g.scales[0])
	}
	p.Starts, p.Start = 1, func(_ int, o ondo.Options) meanfield.State { return g.begin(shapes, mean, 0, o.Threads) }
}

// random gives shapes that are far from the symmetric point, with about the right total.
func (g *gamma) random(rng *simd.Rand) []float64 {
	shapes := g.zeros()
	rng.Uniforms(shapes)
	for h := range g.rank {
		for side, own := range g.component(shapes, h) {
			floats.Scale(2*g.events()/float64(g.rank*len(own)), own)
			floats.AddConst(g.shapes[side], own)
		}
	}
	return shapes
}

// merger frees a component by giving its counts to another, or to none if that is negative.
type merger struct{ from, to int }

// Moves implements [meanfield.Mover]. Each frees a component, which is an empty one, the smallest or one of
// an alike pair, and then leaves it empty or gives it part of another (Ueda and others 2000).
func (f *gammaFit) Moves() (moves []meanfield.Move) {
	if f.last = f.at.energy; f.isExhausted() {
		return nil
	}
	used := f.inUse(f.at.next)
	var mergers []merger
	for h := range f.rank {
		if !slices.Contains(used, h) {
			mergers, moves = []merger{{h, -1}}, append(moves, f.move(merger{h, -1}, used[0], 0.5))
			break
		}
	}
	if len(used) > 1 {
		alike, cosine := f.mostAlike(used)
		for _, m := range f.worthFreeing(used, alike, cosine) {
			mergers, moves = append(mergers, m), append(moves, f.move(m, m.from, 0))
		}
		// The bound is nearly flat in how a merged pair divides its counts. Without these moves, the
		// coefficient of log n came out up to 0.5 above the theory's.
		for halvings := 1; cosine > mergedCosine && halvings <= 5; halvings++ {
			moves = append(moves, f.move(alike, alike.to, math.Ldexp(1, -halvings)))
		}
	}
	for _, divided := range used {
		for _, m := range mergers {
			if m.from != divided {
				moves = append(moves, f.move(m, divided, atRandom))
			}
		}
	}
	if f.thorough && len(used) > 1 {
		reshuffle := func(o ondo.Options) meanfield.State { return f.reshuffled(used, o) }
		moves = append(moves, slices.Repeat([]meanfield.Move{reshuffle}, 6*len(used))...)
	}
	return moves
}

// isExhausted reports whether an earlier search has tried the moves from this optimum in vain, and none has found a
// better one. From a worse optimum, other random moves may still lead to the best.
func (f *gammaFit) isExhausted() bool {
	// This is half of the difference at which the engine tells two optima apart.
	return math.Abs(f.at.energy-f.exhausted) < 5*f.precision()
}

// worthFreeing leaves out a component that is both distinct and large, unless moves are cheap. Freeing it
// loses more than a split is likely to gain, and trying made the choice of a rank half as slow again.
func (f *gammaFit) worthFreeing(used []int, alike merger, cosine float64) (mergers []merger) {
	smallest, counts, all := used[len(used)-1], f.allocated(f.at.next), f.thorough || f.affordable() > 3
	if all || cosine > suspectCosine {
		mergers = append(mergers, alike)
	}
	if all || counts[smallest] < suspectShare*floats.Sum(counts)/float64(len(used)) {
		mergers = append(mergers, merger{smallest, -1})
	}
	return mergers
}

// atRandom is a share that differs from item to item.
const atRandom = -1

// move frees a component, and then gives it a share of another's counts.
func (f *gammaFit) move(m merger, divided int, share float64) meanfield.Move {
	return func(o ondo.Options) meanfield.State {
		shapes, shares, warmUp := slices.Clone(f.at.next), func() float64 { return share }, 0
		if share == atRandom {
			rng := o.Stream("split", 0)
			shares, warmUp = func() float64 { return 0.5 + 0.9*(rng.Float64()-0.5) }, splitWarmUp
		}
		f.transfer(shapes, m.from, m.to, everything)
		f.transfer(shapes, divided, m.from, shares)
		return f.begin(shapes, f.at.priorMean, warmUp, o.Threads)
	}
}

func everything() float64 { return 1 }

// reshuffled pools a few components and divides their counts anew, and lets the weights that have
// been shut out of the others come back. Without it, sparse priors ended up to 5 nats higher.
func (f *gammaFit) reshuffled(used []int, o ondo.Options) *gammaFit {
	rng, shapes := o.Stream("reshuffle", 0), slices.Clone(f.at.next)
	chosen := rng.Perm(len(used))[:min(len(used), 2+rng.IntN(3))]
	pool := used[chosen[0]]
	for _, other := range chosen[1:] {
		f.transfer(shapes, used[other], pool, everything)
	}
	for i, other := range chosen[1:] {
		share := func() float64 { return (0.1 + 1.8*rng.Float64()) / float64(len(chosen)-i) }
		f.transfer(shapes, pool, used[other], share)
	}
	return f.begin(shapes, f.at.priorMean, 2*splitWarmUp, o.Threads)
}

// transfer moves a share of each item's counts from one component to another, or to none
// if that is negative.
func (g *gamma) transfer(shapes []float64, from, to int, share func() float64) {
	items := len(g.floor)
	for i, least := range g.floor {
		moved := (shapes[from*items+i] - least) * share()
		shapes[from*items+i] = max(least, shapes[from*items+i]-moved)
		if to >= 0 {
			shapes[to*items+i] += moved
		}
	}
}

const (
	// These only say which moves are tried; the free energy decides. Two components may be one
	// above mergedCosine, and parts of one above suspectCosine.
	mergedCosine, suspectCosine = 0.98, 0.6
	// suspectShare is of the mean component's counts.
	suspectShare = 0.3
)

// mostAlike gives the pair that is nearest to proportional on either side, for which one
// component would do as well.
func (f *gammaFit) mostAlike(used []int) (pair merger, best float64) {
	best = math.Inf(-1)
	for at, a := range used {
		for _, b := range used[:at] {
			for side, x := range f.component(f.at.means, a) {
				y := f.component(f.at.means, b)[side]
				if cosine := floats.Dot(x, y) / math.Sqrt(floats.Dot(x, x)*floats.Dot(y, y)); cmp.Less(best, cosine) {
					pair, best = merger{a, b}, cosine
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
	f.transfer(shapes, pair.from, pair.to, everything)
	shapes = slices.Delete(shapes, pair.from*len(f.floor), (pair.from+1)*len(f.floor))
	joined := smaller.newGamma(false).begin(shapes, f.at.priorMean, 0, f.threads)
	for range 3 {
		joined.Step()
	}
	return joined.at.energy < f.at.energy
}
