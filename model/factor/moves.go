package factor

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// searchWork is spent on starts, and again on moves, in rough nanoseconds.
	searchWork = 6e7
	// The numbers of passes by the means that a random start and a split component get.
	firstWarmUp, splitWarmUp = 24, 6
)

func (g *gamma) problem() *meanfield.Problem {
	pass := g.tallies.work*float64(8+g.rank)/16 + float64(10*g.rank*len(g.floor)+3*g.rank*len(g.tallies.gaps)) + 2000
	affordable := int(searchWork / (50 * pass))
	return &meanfield.Problem{
		Starts: max(1, min(12, affordable)), Trial: 3, Rounds: max(3, min(30, affordable/2)), Limit: 1000,
		Precision: 1e-4 + 1e-5*float64(g.rank*len(g.floor))*min(30, 1+g.tallies.work/1e5),
		Start: func(_ int, o ondo.Options) meanfield.State {
			return g.begin(g.random(simd.NewRand(o.Stream("start", 0))), math.Sqrt(g.scales[0]), firstWarmUp, o.Threads)
		},
	}
}

// quickProblem is for comparing ranks, which differ by far more than the precision.
func (g *gamma) quickProblem() *meanfield.Problem {
	p := g.problem()
	p.Starts, p.Precision = (p.Starts+2)/3, 10*p.Precision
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
	offer := func(free, into, divided int, jitter float64) {
		moves = append(moves, func(o ondo.Options) meanfield.State {
			shapes, warmUp := slices.Clone(f.at.next), 0
			f.transfer(shapes, free, into, 0, nil)
			if divided >= 0 {
				f.transfer(shapes, divided, free, jitter, simd.NewRand(o.Stream("split", 0)))
				warmUp = int(jitter * splitWarmUp)
			}
			return f.begin(shapes, f.at.mean, warmUp, o.Threads)
		})
	}
	// Each freed component is given with the one that takes its counts, or -1.
	var freed [][2]int
	for h := range f.rank {
		if !slices.Contains(used, h) && freed == nil {
			freed = append(freed, [2]int{h, -1})
			offer(h, -1, used[0], 0)
		}
	}
	if len(used) > 1 {
		freed = append(freed, f.mostAlike(used), [2]int{used[len(used)-1], -1})
		for _, pair := range freed[len(freed)-2:] {
			offer(pair[0], pair[1], -1, 0)
		}
	}
	for _, divided := range used {
		for _, pair := range freed {
			if pair[0] != divided {
				offer(pair[0], pair[1], divided, 1)
			}
		}
	}
	return moves
}

// transfer moves counts from one component to another, or to none if that is negative. It
// moves all of them if rng is nil, and else half, give or take a random share.
func (g *gamma) transfer(shapes []float64, from, to int, jitter float64, rng *simd.Rand) {
	items := len(g.floor)
	for i, least := range g.floor {
		moved := shapes[from*items+i] - least
		if rng != nil {
			moved *= 0.5 + 0.9*jitter*(rng.Float64()-0.5)
		}
		if shapes[from*items+i] = max(least, shapes[from*items+i]-moved); to >= 0 {
			shapes[to*items+i] += moved
		}
	}
}

// mostAlike gives the pair that is nearest to proportional on either side, for which one
// component would do as well.
func (f *gammaFit) mostAlike(used []int) (pair [2]int) {
	best := math.Inf(-1)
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
	return pair
}
