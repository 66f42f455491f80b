package exchange

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

const firstRound = 8

type sampler struct {
	*trace.Trace
	system  ondo.System
	options ondo.Options
	ladder  []float64
	runs    []*run
	sweeps  int
	// tunedAt is the sweep from which the ladder has been as it is.
	tunedAt int
	// logTotals holds each rung's log normaliser: first from all the runs, then
	// with each left out.
	logTotals [][]float64
}

// run is one ladder of replicas.
type run struct {
	rng    *rand.Rand
	rungs  []rider
	sweeps int
	// Since the ladder was tuned: the sum of the chances of refusal in each gap, the
	// round trips, and every rung's log-likelihood at the sweeps that the trace keeps.
	refusals []float64
	trips    int
	samples  []sample
}

type rider struct {
	Replica
	// rising is true from a visit to the prior until one to the top, and falling
	// from then until the next visit to the prior.
	rising, falling bool
}

type sample struct {
	sweep   int
	logLiks []float64
}

func newSampler(system ondo.System, o ondo.Options) *sampler {
	s := &sampler{system: system, options: o, ladder: firstLadder(ondo.InverseTemperature(system))}
	s.runs = make([]*run, trace.Runs(s.cost()))
	s.Trace = trace.New(system, len(s.runs), o)
	parallel.For(o.Threads, len(s.runs), func(_, i int) {
		r := &run{rng: o.Stream("ladder", i), refusals: make([]float64, len(s.ladder)-1)}
		for range s.ladder {
			r.rungs = append(r.rungs, rider{Replica: Replicas(system)(r.child(), nil)})
		}
		s.runs[i] = r
	})
	return s
}

func (r *run) child() *rand.Rand { return rand.New(rand.NewPCG(r.rng.Uint64(), r.rng.Uint64())) }

// cost is that of one sweep of one ladder, at a usual length.
func (s *sampler) cost() float64 {
	if _, own := s.system.(System); own {
		return 60 * ondo.Cost(s.system)
	}
	return 500 * ondo.Cost(s.system)
}

func (s *sampler) Plan() (first, most int) {
	return trace.Plan(s.cost()*float64(len(s.runs)), 32*firstRound)
}

// Advance runs rounds that at most double the run, and tunes the ladder between them.
func (s *sampler) Advance(ctx context.Context, sweeps int) {
	for s.sweeps < sweeps && ctx.Err() == nil {
		until := min(sweeps, max(firstRound, 2*s.sweeps))
		// A new ladder starts its tallies anew, so it needs a round worth having.
		if s.sweeps > 0 && 2*until >= 3*s.sweeps && !tuned(s.refusals()) {
			s.rebuild(retune(s.ladder, s.refusals()))
		}
		s.Prepare(max(s.tunedAt, s.sweeps/4), until)
		parallel.For(s.options.Threads, len(s.runs), func(_, i int) {
			r := s.runs[i]
			r.samples = slices.DeleteFunc(r.samples, func(old sample) bool { return !s.Wants(old.sweep) })
			for ; r.sweeps < until && ctx.Err() == nil; r.sweeps++ {
				s.sweep(i, r)
			}
		})
		for _, r := range s.runs {
			s.sweeps = max(s.sweeps, r.sweeps)
		}
	}
	s.weigh()
}

func (s *sampler) sweep(index int, r *run) {
	for i, rung := range r.rungs {
		rung.Explore(s.ladder[i])
	}
	top := &r.rungs[len(r.rungs)-1]
	if s.Wants(r.sweeps) {
		logLiks := make([]float64, len(r.rungs))
		for i, rung := range r.rungs {
			logLiks[i] = rung.LogLikelihood()
		}
		r.samples = append(r.samples, sample{r.sweeps, logLiks})
		s.Add(index, r.sweeps, top.LogLikelihood(), top.Draw())
	}
	for i := range r.refusals {
		chance := math.Exp(min(0, (s.ladder[i+1]-s.ladder[i])*(r.rungs[i].LogLikelihood()-r.rungs[i+1].LogLikelihood())))
		if math.IsNaN(chance) {
			chance = 1 // both are impossible
		}
		r.refusals[i] += 1 - chance
		if i%2 == r.sweeps%2 && r.rng.Float64() < chance {
			r.rungs[i], r.rungs[i+1] = r.rungs[i+1], r.rungs[i]
		}
	}
	if r.rungs[0].falling {
		r.trips++
	}
	r.rungs[0].rising, r.rungs[0].falling = true, false
	top.rising, top.falling = false, top.rising || top.falling
}

// refusals gives each gap's rate since the ladder was tuned.
func (s *sampler) refusals() []float64 {
	rates, sweeps := make([]float64, len(s.ladder)-1), 0
	for _, r := range s.runs {
		sweeps += r.sweeps - s.tunedAt
	}
	for _, r := range s.runs {
		for i, sum := range r.refusals {
			rates[i] += sum / float64(max(1, sweeps))
		}
	}
	return rates
}

// rebuild moves to a new ladder, each rung starting from the nearest old one.
func (s *sampler) rebuild(ladder []float64) {
	parallel.For(s.options.Threads, len(s.runs), func(_, i int) {
		r := s.runs[i]
		rungs := make([]rider, len(ladder))
		for j, beta := range ladder {
			rungs[j].Replica = Replicas(s.system)(r.child(), r.rungs[nearest(s.ladder, beta)].Draw())
		}
		r.rungs, r.refusals, r.trips = rungs, make([]float64, len(ladder)-1), 0
	})
	s.ladder, s.tunedAt = ladder, s.sweeps
}
