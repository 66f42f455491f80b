package auto

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/parallel"
)

// searcher looks for optima. Its work is planned by [Model.Cost] and not by the clock, so that a seed fixes
// the result.
type searcher struct {
	ctx context.Context
	rng *rand.Rand
	// workers run the starts of a race, and main does the rest, with helpers.
	workers []Worker
	main    Worker
	// held is true if the structure and the priors are to stay as they are.
	held bool
	// spent is the cost of the work so far, in rough nanoseconds.
	spent float64
}

func newSearcher(ctx context.Context, rng *rand.Rand, threads int, held bool) *searcher {
	s := &searcher{ctx: ctx, rng: rng, workers: make([]Worker, parallel.Threads(threads, mostStarts)), held: held}
	s.main.helpers = make([]Worker, parallel.Threads(threads, mostSpans))
	return s
}

func (s *searcher) worker() *Worker { return &s.main }

// start makes a first optimum, on any worker.
type start func(*Worker) *optimum

const (
	// A race has the starts that raceWork pays for, at sweepsPerStart each.
	raceWork, sweepsPerStart = 1.5e7, 5
	leastStarts, mostStarts  = 3, 12
	// learningSweeps is what a step in the hyperparameters costs, and climbSteps the steps between two of those.
	learningSweeps, climbSteps = 5, 8
	// A climb has the rounds of those that convergeWork pays for.
	convergeWork, leastRounds, mostRounds = 1e8, 2, 12
)

func affordable(work, cost float64, least, most int) int {
	return int(min(max(work/cost, float64(least)), float64(most)))
}

func startsFor(m *Model) int {
	return affordable(raceWork, sweepsPerStart*m.Cost(), leastStarts, mostStarts)
}

// precisionOf is the gain of a step, in nats, at which a climb ends. The gaps that matter grow with the rows.
func precisionOf(m *Model) float64 { return 0.02 * math.Sqrt(max(1, m.data.Total/500)) }

// race climbs from each start by successive halving (Jamieson and Talwalkar 2016), and returns the leader.
func (s *searcher) race(starts []start) *optimum {
	field := make([]*optimum, len(starts))
	for steps := 1; ; steps = 2*steps + 1 {
		parallel.For(len(s.workers), len(field), func(worker, i int) {
			w := &s.workers[worker]
			if field[i] == nil {
				field[i] = starts[i](w)
			}
			field[i] = w.climb(s.ctx, field[i], steps, precisionOf(field[i].Model))
		})
		s.spent += float64(len(field)*(steps+1)) * field[0].Cost()
		slices.SortStableFunc(field, byPromise)
		field = field[:(len(field)+1)/2]
		if len(field) == 1 {
			return field[0]
		}
	}
}

// byPromise puts first the optimum that would be lowest after as much again as its last step gained. One that is
// about to lose a cluster is no answer for their number.
func byPromise(a, b *optimum) int {
	promise := func(o *optimum) float64 {
		if o.emptying() || math.IsInf(o.gain, 1) {
			return o.energy()
		}
		return o.energy() - o.gain
	}
	if promise(a) < promise(b) {
		return -1
	}
	if promise(a) > promise(b) {
		return 1
	}
	return 0
}

// converge climbs in both the posterior and the hyperparameters. It gives up once toBeat is out of reach.
func (s *searcher) converge(o *optimum, toBeat float64) *optimum {
	// Gains fall by about half a round, so what is left is about the last. One on a plateau can gain far more.
	const hope = 3
	w, precision := s.worker(), precisionOf(o.Model)
	rounds := affordable(convergeWork, (learningSweeps+climbSteps)*o.Cost(), leastRounds, mostRounds)
	for round := 0; round < rounds && !math.IsInf(o.bound, 1) && s.ctx.Err() == nil; round++ {
		before := o.energy()
		if !s.held {
			o = w.relearn(o)
		}
		o = w.climb(s.ctx, o, climbSteps/2+round*2, precision)
		s.spent += (learningSweeps + climbSteps) * o.Cost()
		// The first round may rise, as when a column is found to need its rounding.
		gain := math.Abs(before - o.energy())
		if gain < climbSteps*precision || o.energy()-hope*gain > toBeat {
			break
		}
	}
	return o
}
