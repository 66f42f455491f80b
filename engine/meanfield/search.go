package meanfield

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/parallel"
	optima "github.com/ondo-bayes/ondo/stats/search"
)

// batch is the number of moves tried at once. It is fixed so that the result does
// not depend on the threads.
const batch = 4

// search is the work on one system.
type search struct {
	Problem
	method  Method
	system  ondo.System
	options ondo.Options
	// runs has the best first. solution is that one's.
	runs     []*run
	solution Solution
	// rivals has the best state seen in each phase.
	rivals map[int]rival
	// steps is the length that runs have been allowed, and round counts batches of moves.
	steps, round int
	// cut is true if the context ended before the first search did.
	cut bool
	// taken counts the steps of all runs.
	taken atomic.Int64
	// replicates has the ends of this search, once it is over, and of those that repeat it.
	replicates optima.Replicates
	// earlier, if this search repeats others, has their ends.
	earlier optima.Replicates
}

// run is a state with its history.
type run struct {
	State
	steps int
	// change is that of the last step, and left what further steps seem to hold.
	energy, change, left float64
	settled              bool
}

func (m Method) newSearch(ctx context.Context, s ondo.System, o ondo.Options) (*search, error) {
	if !m.Suits(s) {
		return nil, ondo.Invalid("the engine %s cannot run the model with these settings", m)
	}
	given, err := s.(System).Problem(ctx, m, o)
	if err != nil {
		return nil, err
	}
	found := &search{Problem: given.withDefaults(), method: m, system: s, options: o, rivals: map[int]rival{}}
	found.replicates.Same = sameOptimum(found.Problem)
	return found, nil
}

// advance allows so many steps in all: Limit of them to each independent search in turn.
func (s *search) advance(ctx context.Context, steps int) {
	var before *run
	if s.replicates.Len() == 0 {
		s.descend(ctx, min(steps, s.Limit))
		s.cut = ctx.Err() != nil
	} else if len(s.runs) > 0 {
		before = s.runs[0]
	}
	if len(s.runs) == 0 {
		return
	}
	if s.replicates.Len() == 0 && s.steps == s.Limit && !s.cut {
		s.replicates.Add(s.optimum(), s.work())
	}
	if s.replicates.Len() > 0 {
		s.replicate(ctx, steps/s.Limit)
		s.steps = max(s.steps, steps)
	}
	if best := s.runs[0]; best != before {
		var err error
		s.solution, err = parallel.AwaitValue(ctx, func() (Solution, error) { return best.Solution(), nil })
		if err != nil {
			s.runs = []*run{}
			return
		}
	}
	s.contest()
}

// descend allows every run of one search the given number of steps.
func (s *search) descend(ctx context.Context, steps int) {
	s.steps = max(1, s.steps, steps)
	if s.runs == nil {
		starts := make([]Move, s.Starts)
		for i := range starts {
			starts[i] = func(o ondo.Options) State { return s.Start(i, o) }
		}
		s.runs = s.race(ctx, starts, s.options.Derive("starts", 0))
		s.runs = slices.Delete(s.runs, min(len(s.runs), s.Finalists), len(s.runs))
	}
	if len(s.runs) == 0 {
		return
	}
	// A bound that is already reached lets the others give up early.
	worth := math.Inf(1)
	if s.method == Variational {
		worth = s.runs[0].energy
	}
	parallel.For(s.options.Threads, len(s.runs), func(_, i int) { s.iterate(ctx, s.runs[i], s.steps, worth) })
	s.runs = s.rank(s.runs)
	if len(s.runs) > 0 {
		// The best may have given up too, if its free energy rose as a component emptied.
		s.iterate(ctx, s.runs[0], s.steps, math.Inf(1))
		s.runs = s.rank(s.runs)
	}
	if len(s.runs) > 0 {
		s.remember(s.runs...)
		s.escape(ctx)
	}
}

// race makes the states, gives each a trial, and ranks them.
func (s *search) race(ctx context.Context, moves []Move, o ondo.Options) []*run {
	runs := make([]*run, len(moves))
	parallel.For(o.Threads, len(moves), func(_, i int) {
		if i > 0 && ctx.Err() != nil {
			return
		}
		state, _ := parallel.AwaitValue(ctx, func() (State, error) { return moves[i](o.Derive("state", i)), nil })
		if state != nil {
			runs[i] = &run{State: state, change: math.Inf(1)}
			s.iterate(ctx, runs[i], min(s.Trial, s.steps), math.Inf(1))
		}
	})
	runs = s.rank(runs)
	s.remember(runs...)
	return runs
}

// iterate takes a run to the given number of steps, and at least to one. It stops
// sooner if the run settles, or cannot hope to get below the free energy worth.
func (s *search) iterate(ctx context.Context, r *run, steps int, worth float64) {
	for !r.settled && r.steps < steps && (r.steps == 0 || ctx.Err() == nil) {
		change, err := s.step(ctx, r)
		if err != nil {
			r.energy = math.NaN()
			return
		}
		s.taken.Add(1)
		// Changes shrink by about one ratio, so what is left is a geometric series.
		r.left = change / (1 - min(0.99, change/r.change))
		r.settled = change == 0 || math.IsNaN(change) || r.steps > 0 && r.left <= s.Precision
		r.change, r.steps = change, r.steps+1
		if !math.IsInf(worth, 1) && r.FreeEnergy()-max(10*r.left, 50*change) > worth {
			break
		}
	}
	// Bethe's free energy costs a step for each state of a site.
	energy, err := parallel.AwaitValue(ctx, func() (float64, error) { return r.FreeEnergy(), nil })
	if err != nil {
		energy = math.NaN()
	}
	r.energy = energy
}

// longStep is the cost, in nanoseconds, above which a step may outlast the time allowed to stop.
const longStep = 2e7

// step gives the size of a run's next step. After an error the run is of no more use.
func (s *search) step(ctx context.Context, r *run) (float64, error) {
	if s.Cost < longStep {
		return math.Abs(r.Step()), nil
	}
	return parallel.AwaitValue(ctx, func() (float64, error) { return math.Abs(r.Step()), nil })
}

// rank sorts runs from the best down, without those that failed.
func (s *search) rank(runs []*run) []*run {
	runs = slices.DeleteFunc(runs, func(r *run) bool { return r == nil || math.IsNaN(r.energy) || math.IsInf(r.energy, 0) })
	slices.SortStableFunc(runs, func(a, b *run) int {
		// Away from a fixed point, Bethe's free energy means nothing.
		if s.method == Belief && a.settled != b.settled {
			if a.settled {
				return -1
			}
			return 1
		}
		return cmp.Compare(a.energy, b.energy)
	})
	return runs
}

// escape replaces the best run for as long as one of its moves leads lower.
func (s *search) escape(ctx context.Context) {
	for {
		mover, ok := s.runs[0].State.(Mover)
		if !ok || !s.runs[0].settled && s.steps < s.Limit {
			return
		}
		better := s.tryMoves(ctx, mover.Moves(), s.runs[0].energy-cmp.Or(s.Same, 10*s.Precision))
		if better == nil {
			return
		}
		s.runs = []*run{better}
	}
}

func (s *search) tryMoves(ctx context.Context, moves []Move, worth float64) *run {
	if s.Patience > 0 {
		moves = moves[:min(len(moves), s.Patience*batch)]
	}
	for some := range slices.Chunk(moves, batch) {
		if s.round++; s.round > s.Rounds || ctx.Err() != nil || s.earlier.Redundant(s.optimum(), s.work()) {
			break
		}
		runs := s.race(ctx, some, s.options.Derive("moves", s.round))
		runs = runs[:min(len(runs), s.Pursued)]
		parallel.For(s.options.Threads, len(runs), func(_, i int) { s.iterate(ctx, runs[i], s.steps, worth) })
		runs = s.rank(runs)
		s.remember(runs...)
		if len(runs) > 0 && runs[0].energy < worth && (runs[0].settled || s.method == Variational) {
			return runs[0]
		}
	}
	return nil
}
