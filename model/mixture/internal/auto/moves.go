package auto

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// from is the start at an allocation. The priors are learnt anew only if the structure lacks them.
func from(m *Model, s Structure, a allocation) start {
	return func(w *Worker) *optimum {
		model := m.with(s.withClusters(len(a.shares)))
		return w.settle(model, w.statsOf(model, a), model.Own.IsLearnt() && model.Shared.IsLearnt())
	}
}

// resized is the structure of the starts with k clusters. A structure that is held keeps its priors even for one.
func (s *searcher) resized(o *optimum, a allocation) start {
	if !s.held {
		return from(o.Model, o.Structure, a)
	}
	return func(w *Worker) *optimum {
		structure := o.Structure
		structure.Alpha = slices.Repeat(o.Alpha[:1], len(a.shares))
		model := o.with(structure)
		return w.settle(model, w.statsOf(model, a), true)
	}
}

// split finds an optimum with one more cluster. It divides a cluster, gathers the wild rows, or starts afresh.
func (s *searcher) split(o *optimum, places *coordinates) *optimum {
	a, count := s.worker().allocation(o, -1), startsFor(o.Model)
	var starts []start
	for _, cut := range places.cuts(a, o.Structure, s.held, count, s.rng) {
		starts = append(starts, s.divided(o, a, cut))
	}
	if wild := floats.SubTo(o.data.NewColumn(), o.data.Weights, a.tame()); floats.Sum(wild) > 2 {
		gathered := a
		gathered.shares = append(slices.Clip(a.shares), wild)
		starts = append(starts, s.resized(o, gathered))
	}
	for len(starts) < count+count/4 {
		starts = append(starts, s.resized(o, places.partition(a, o.Own, o.Clusters()+1, s.rng)))
	}
	return s.race(starts)
}

// divided starts from a cut. One that follows few columns may be hidden by the rest, so those are chosen anew.
func (s *searcher) divided(o *optimum, a allocation, c cut) start {
	return func(w *Worker) *optimum {
		a.shares = slices.Concat(a.shares, [][]float64{o.data.NewColumn()})
		kept, moved := slices.Clone(a.shares[c.cluster]), a.shares[len(a.shares)-1]
		for row, beyond := range c.beyond(kept) {
			if beyond {
				kept[row], moved[row] = 0, kept[row]
			}
		}
		a.shares[c.cluster] = kept
		if s.held || !c.reselect {
			return s.resized(o, a)(w)
		}
		return from(o.Model, review{o.data, o.Structure, a, 1}.reselect(), a)(w)
	}
}

// merge finds an optimum with one cluster fewer. It gives a cluster's rows to the others, or joins two.
func (s *searcher) merge(o *optimum) *optimum {
	w, count := s.worker(), startsFor(o.Model)
	a := w.allocation(o, -1)
	var starts []start
	for _, pair := range w.likeliestPairs(o)[:min((count+1)/2, o.Clusters()*(o.Clusters()-1)/2)] {
		joined := a
		joined.shares = slices.Delete(slices.Clone(a.shares), pair[0], pair[0]+1)
		joined.shares[pair[1]] = floats.AddTo(o.data.NewColumn(), a.shares[pair[0]], a.shares[pair[1]])
		starts = append(starts, s.resized(o, joined))
	}
	sizes, bySize := o.Parts(o.stats).Weights, numerics.Range(0, o.Clusters())
	slices.SortStableFunc(bySize, func(a, b int) int { return cmp.Compare(sizes[a], sizes[b]) })
	for _, j := range bySize[:min(count/2, o.Clusters())] {
		if o.Clusters() > 2 {
			starts = append(starts, func(w *Worker) *optimum { return s.resized(o, w.allocation(o, j))(w) })
		}
	}
	return s.race(starts)
}

// likeliestPairs lists the pairs of clusters, the later one first, by what joining them would cost.
func (w *Worker) likeliestPairs(o *optimum) (pairs [][2]int) {
	w.Use(o.Model)
	sizes, sum := o.Parts(o.stats).Weights, make([]float64, o.own.Size())
	evidence := func(stats []float64, size float64) float64 {
		return w.ownFamily.LogMarginal(stats) + numerics.LogGamma(size+o.Alpha[0])
	}
	apart := lists.Make(o.Clusters(), func(j int) float64 { return evidence(o.Cluster(o.stats, j), sizes[j]) })
	costs := map[[2]int]float64{}
	for a := range o.Clusters() {
		for b := range a {
			floats.AddTo(sum, o.Cluster(o.stats, a), o.Cluster(o.stats, b))
			pairs = append(pairs, [2]int{a, b})
			costs[[2]int{a, b}] = apart[a] + apart[b] - evidence(sum, sizes[a]+sizes[b])
		}
	}
	slices.SortStableFunc(pairs, func(a, b [2]int) int { return cmp.Compare(costs[a], costs[b]) })
	return pairs
}

// shake looks for a better optimum nearby, from short runs of Gibbs sampling. Variational Bayes alone keeps a row
// in a cluster that has fitted itself to it.
func (s *searcher) shake(o *optimum) *optimum {
	const sweeps = 8
	starts := lists.Make(max(2, startsFor(o.Model)/4), func(int) start {
		rng := newRandom(newSource(s.rng))
		return func(w *Worker) *optimum {
			w.Use(o.Model)
			c := chain{eta: w.NewVector(), stats: slices.Clone(o.stats), spare: w.NewVector()}
			for range sweeps {
				w.sweep(&c, rng)
			}
			return w.settle(o.Model, c.stats, true)
		}
	})
	s.spent += float64(len(starts)*sweeps) * o.Cost()
	return s.race(starts)
}

// restructure tries other structures on an optimum's allocation, and keeps each that lowers the free energy.
func (s *searcher) restructure(o *optimum) *optimum {
	const mostRounds = 3
	for round := 0; round < mostRounds && !math.IsInf(o.bound, 1); round++ {
		before := o
		for _, propose := range proposals {
			o = s.tryStructures(o, propose)
		}
		if before.energy()-o.energy() < worthAnotherRound*precisionOf(o.Model) {
			break
		}
	}
	return o
}

// worthAnotherRound is the gain, in units of the precision, after which the allocation may suit yet another structure.
const worthAnotherRound = 250

func (s *searcher) tryStructures(o *optimum, propose proposal) *optimum {
	if s.ctx.Err() != nil {
		return o
	}
	w := s.worker()
	a, base := w.allocation(o, -1), o
	s.spent += learningSweeps * o.Cost()
	for _, structure := range propose(review{o.data, o.Structure, a, len(s.workers)}) {
		if structure.Own.SameCodings(base.Own) && structure.Shared.SameCodings(base.Shared) {
			continue
		}
		trial := w.climb(s.ctx, from(base.Model, structure, a)(w), 2, precisionOf(o.Model))
		s.spent += 2 * learningSweeps * trial.Cost()
		if trial.energy()-hopeOf(trial) > o.energy() {
			continue
		}
		if trial = s.converge(trial, o.energy()); trial.energy() < o.energy() {
			o = trial
		}
	}
	return o
}

// hopeOf is the most that an optimum is likely still to gain, two steps after a new structure: a few times its last
// step, and a little for each column from the hyperparameters.
func hopeOf(o *optimum) float64 {
	return 6*min(o.gain, o.data.Total) + 3 + float64(len(o.data.Variables))/2
}

// codingOf finds a column's in a design.
func codingOf(design family.Design, column int) (c family.Coding, found bool) {
	at, found := slices.BinarySearchFunc(design.Codings, column, func(c family.Coding, column int) int {
		return c.Column - column
	})
	if found {
		c = design.Codings[at]
	}
	return c, found
}
