package groups

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// path is the solutions for 1, 2, ... groups in each variant, each started from the one before. It takes no seed,
// so it is the same whichever fit asks for it first.
type path struct {
	lock      sync.Mutex
	solutions [2][]*solution
}

// propagate gives the path's best fixed point at the system's number of groups.
func (s *system) propagate(ctx context.Context, o ondo.Options) (best *solution, err error) {
	p := s.paths.get(s.key, func() *path { return new(path) })
	p.lock.Lock()
	defer p.lock.Unlock()
	for groups := 1; groups <= s.groups; groups++ {
		if err := p.extend(ctx, s, groups, o.Threads); err != nil {
			return nil, err
		}
	}
	for _, own := range p.solutions {
		if len(own) >= s.groups && (best == nil || own[s.groups-1].energy < best.energy) {
			best = own[s.groups-1]
		}
	}
	return best, nil
}

// extend solves a number of groups in the variants that lack it: side by side, if there is the memory.
func (p *path) extend(ctx context.Context, s *system, groups, threads int) error {
	var due []int
	for v := range s.lik.variants {
		if len(p.solutions[v]) == groups-1 && p.worthGrowing(s, v) {
			due = append(due, v)
		}
	}
	found, errs, atOnce := make([]*solution, len(due)), make([]error, len(due)), threads
	if s.large() {
		atOnce = 1
	}
	parallel.For(atOnce, len(due), func(_, i int) {
		found[i], errs[i] = s.resized(groups).grow(ctx, s.lik.variants[due[i]], p.solutions[due[i]], threads)
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	for i, v := range due {
		p.solutions[v] = append(p.solutions[v], found[i])
	}
	return nil
}

// worthGrowing reports whether the plain (0) or corrected (1) variant could still win. Correction cannot if
// degrees vary no more than by chance. Otherwise one is given up when it is behind by decisive odds, and would
// still be after six more sizes at the pace of its last two.
func (p *path) worthGrowing(s *system, v int) bool {
	const decisive, paces = 20, 3
	own, other := p.solutions[v], p.solutions[1-v]
	last := len(own) - 1
	switch {
	case len(s.lik.variants) == 1:
		return true
	case s.degreeOdds() < 0:
		return v == 0
	case last < 3 || len(other) <= last:
		return true
	}
	behind := func(at int) float64 { return own[at].energy - other[at].energy }
	return behind(last) < decisive+paces*max(0, behind(last-2)-behind(last))
}

// grow finds the best fixed point that it can, given those with fewer groups.
func (s *system) grow(ctx context.Context, v variant, smaller []*solution, threads int) (*solution, error) {
	if s.groups == 1 {
		return s.undivided(v), nil
	}
	previous, o := smaller[len(smaller)-1], ondo.Options{Seed: uint64(s.groups), Threads: threads}
	r := &race{best: &solution{system: s, variant: v, energy: math.Inf(1), fewer: math.Inf(1)}, options: o}
	for _, found := range smaller[max(0, min(len(smaller), s.named()-1)):] {
		r.best.fewer = min(r.best.fewer, found.energy)
	}
	starts := s.starts(ctx, v, previous, o)
	if !s.large() {
		r.run(ctx, starts)
		r.divideEach(ctx, previous)
		r.regroup(ctx)
		return r.best, r.err
	}
	// The starts take turns, so that one set of messages is held at a time. Clusters of the spectrum are enough
	// while they keep gaining, and no use once a group has been spare.
	if previous.excess() > 0 && len(starts) > 1 {
		starts = starts[1:]
	}
	for i := range starts {
		if i == 0 || r.best.excess() > previous.excess()/2 || s.named() > 0 {
			r.run(ctx, starts[i:i+1])
		}
	}
	return r.best, r.err
}

// undivided is the exact solution for one group.
func (s *system) undivided(v variant) *solution {
	labels := make([]uint8, s.items)
	t := newTally(1).count(s.network, labels)
	energy := -s.beta * (s.lik.under(v, t) + s.evidenceFor(labels))
	beliefs := slices.Repeat([]float32{1}, s.items)
	return &solution{system: s, variant: v, tally: t, beliefs: beliefs, energy: energy, fewer: energy}
}

// race keeps the best solution over batches of starts, and stops at the first error.
type race struct {
	best    *solution
	options ondo.Options
	err     error
}

// run has the engine try some starts, and finish the best third.
func (r *race) run(ctx context.Context, starts [][]uint8) {
	if r.err != nil || starts == nil {
		return
	}
	best := r.best
	problem := best.problem(len(starts), func(i int, _ ondo.Options) meanfield.State {
		return best.newPropagator(best.variant, starts[i], min(best.fewer, best.energy), r.options.Threads)
	})
	problem.Finalists = max(1, len(starts)/3)
	found, energy, err := meanfield.Belief.Solve(ctx, meanfield.Pose(best.system, problem), r.options)
	r.err = err
	if err == nil && energy < best.energy {
		r.best = found.(*solution)
		r.best.fewer = best.fewer
	}
}

// divideEach tries a split of every group by the heat bath, if the spectrum's splits have gained nothing. Among
// many groups, the leading vectors miss the small ones.
func (r *race) divideEach(ctx context.Context, previous *solution) {
	const leastGroups = 7
	f := r.best
	if r.err != nil || f.groups < leastGroups || f.excess() < 0 {
		return
	}
	starts := make([][]uint8, previous.groups)
	parallel.For(r.options.Threads, len(starts), func(_, group int) {
		starts[group] = previous.labels()
		f.divide(starts[group], uint8(group), r.options.Stream("divide", group))
	})
	r.run(ctx, f.arranged(starts...))
}

// regroup merges two groups that are alike and splits another, for as long as that gains. Splits alone go wrong
// among many groups, since an early one is never undone.
func (r *race) regroup(ctx context.Context) {
	const leastGroups, mostTries, leastGain = 5, 4, 2
	for try := 0; try < mostTries && r.best.groups >= leastGroups && r.best.excess() < 0; try++ {
		var starts [][]uint8
		f := r.best
		for _, to := range f.mergers()[:2] {
			starts = append(starts, f.splits(ctx, f.variant, renamed(f.labels(), to), 2, r.options.Threads)...)
		}
		r.run(ctx, f.arranged(starts...))
		if r.best.energy > f.energy-leastGain {
			return
		}
	}
}

// problem is a search whose steps are rounds. Its cost in nanoseconds includes a round's share of making a start.
func (s *system) problem(starts int, start func(int, ondo.Options) meanfield.State) *meanfield.Problem {
	cost := roundSweeps * float64(len(s.Neighbour)*(10+3*s.groups)+s.items*100+100*s.groups*s.groups)
	if s.kind == Links {
		// The field of the unlinked pairs
		cost += roundSweeps * float64(s.groups*(len(s.Neighbour)+2*s.items*s.groups))
	}
	return &meanfield.Problem{
		Starts: starts, Start: start, Trial: trialRounds, Finalists: 1, Limit: mostRounds, Precision: 1, Cost: cost,
	}
}
