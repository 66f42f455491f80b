package groups

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Annealing takes annealSweeps from annealFrom times the inverse temperature, at which the
// groups of the real networks tried had melted.
const annealSweeps, annealFrom = 40, 0.3

// restart poses a search that owes nothing to the path but the free energy of fewer groups. It
// starts from the spectrum and from annealing, and moves by merging and splitting. A large network
// has the memory for one start, and for no moves.
func (f *solution) restart(ctx context.Context, thorough bool) *meanfield.Problem {
	p := &meanfield.Problem{
		Starts: 2, Trial: trialRounds, Finalists: 1, Limit: mostRounds, Precision: 1, Patience: 1,
		Same: f.sameOptimum(), Cost: f.roundCost(),
		Start: func(index int, o ondo.Options) meanfield.State {
			rng, v := o.Stream("restart", 0), f.variant
			var labels []uint8
			if index%2 == 0 {
				vectors, dimensions := f.vectors(ctx, o.Threads)
				labels = vectors.cluster(f.groups, min(vectors.width, dimensions+rng.IntN(2)*index), rng)
			} else {
				labels, v = f.anneal(ctx, rng)
			}
			f.arrange(labels)
			return &regrouper{f.newLearner(v, labels, f.fewer, o.Threads), f.fewer}
		},
	}
	switch {
	case f.large():
		p.Starts = 1
	case thorough:
		p.Starts, p.Finalists, p.Patience, p.Rounds, p.Pursued = 4, 2, f.groups, 8*f.groups, 2
	}
	return p
}

// sameOptimum is twice the precision to which a fixed point was iterated.
func (f *solution) sameOptimum() float64 { return 2 * f.toleranceAt(f.energy, f.fewer) }

// roundCost is in nanoseconds, and includes a round's share of making its start.
func (s *system) roundCost() float64 {
	return roundSweeps * float64(len(s.other)*(10+3*s.groups)+s.items*100+100*s.groups*s.groups)
}

// anneal cools the heat bath from random labels, and gives the variant that suits its end.
func (s *system) anneal(ctx context.Context, rng *rand.Rand) ([]uint8, variant) {
	labels := make([]uint8, s.items)
	newSizePrior(Equal, s.groups, 0).draw(labels, rng)
	c := s.newChain(rng, labels)
	for sweep := 1; sweep <= annealSweeps && ctx.Err() == nil; sweep++ {
		c.HeatBath(s.beta * math.Pow(annealFrom, 1-float64(sweep)/annealSweeps))
	}
	return c.labels, s.lik.variants[floats.MaxIdx(c.totals[:len(s.lik.variants)])]
}

// regrouper is belief propagation that can leave its fixed point.
type regrouper struct {
	*learner
	fewer float64
}

func (r *regrouper) Solution() meanfield.Solution {
	found := r.learner.Solution().(*solution)
	found.fewer = r.fewer
	return found
}

// Moves implements [meanfield.Mover]: two groups are merged, the most alike first, and one is split.
func (r *regrouper) Moves() (moves []meanfield.Move) {
	if r.large() {
		return nil
	}
	found := r.Solution().(*solution)
	mergers := r.mergers(found)
	for i := range 4 * r.groups {
		moves = append(moves, func(o ondo.Options) meanfield.State {
			rng := o.Stream("move", i)
			labels := renamed(found.labels(), mergers[rng.IntN(min(len(mergers), 2+i/4))])
			r.divide(labels, rng)
			r.arrange(labels)
			return &regrouper{r.newLearner(r.variant, labels, min(r.fewer, r.energy), o.Threads), r.fewer}
		})
	}
	return moves
}

// divide shares a random item's group with the last group, which is empty, by a restricted heat bath.
func (s *system) divide(labels []uint8, rng *rand.Rand) {
	const sweeps = 5
	pair := [2]uint8{labels[rng.IntN(len(labels))], uint8(s.groups - 1)}
	if rng.IntN(2) == 0 {
		// Small groups need their turn too.
		pair[0] = uint8(rng.IntN(s.groups - 1))
	}
	var members []int
	for item, r := range labels {
		if r == pair[0] {
			members, labels[item] = append(members, item), pair[rng.IntN(2)]
		}
	}
	c := s.newChain(rng, labels)
	choose := func(int, int) int { return numerics.Choose(c.weights[:c.groups], rng.Float64()) }
	for range sweeps {
		for _, item := range members {
			c.offer(item, s.beta, 1<<pair[0]|1<<pair[1], choose)
		}
	}
}
