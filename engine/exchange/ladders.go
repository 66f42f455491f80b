package exchange

import (
	"math"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/ensemble"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// spacing is the width of a gap in which two swaps in five are refused.
const spacing = 0.75

// ladders is the [ensemble.Scheme].
type ladders struct {
	*ensemble.Ladder
	runner    *ensemble.Runner
	runs      []run
	crossover bool
}

// run is one ladder of replicas.
type run struct {
	rng      *rand.Rand
	rungs    []Replica
	journeys []ensemble.Journey
	logLiks  []float64
	// tried and swapped count by gap.
	tried, swapped []float64
}

// build moves to a new ladder, whose replicas start from the given draws.
func (l *ladders) build(ladder *ensemble.Ladder, start func(run, rung int) []float64) {
	n, newReplica := len(ladder.Betas), Replicas(l.runner.System)
	parallel.For(l.runner.Options.Threads, len(l.runs), func(_, i int) {
		r := run{
			rng: l.runs[i].rng, rungs: make([]Replica, n), journeys: make([]ensemble.Journey, n),
			logLiks: make([]float64, n), tried: make([]float64, n-1), swapped: make([]float64, n-1),
		}
		for rung := range r.rungs {
			r.rungs[rung] = newReplica(rand.New(rand.NewPCG(r.rng.Uint64(), r.rng.Uint64())), start(i, rung))
		}
		l.runs[i] = r
	})
	l.Ladder = ladder
}

func (l *ladders) Learn() bool {
	better := l.Better()
	if better != nil {
		l.build(better, func(run, rung int) []float64 { return l.runs[run].rungs[l.Nearest(better.Betas[rung])].Draw() })
	}
	return better != nil
}

func (l *ladders) Sweep(index, sweep int, bins []ensemble.Histogram) {
	r, top := &l.runs[index], len(l.Betas)-1
	if team, ok := r.rungs[0].(Team); ok {
		team.ExploreAll(r.rungs, l.Betas)
	} else {
		for i, rung := range r.rungs {
			rung.Explore(l.Betas[i])
		}
	}
	// The pairs that do not swap in this sweep recombine.
	for i := 1 - sweep%2; l.crossover && i < top; i += 2 {
		r.rungs[i].(Recombiner).Recombine(r.rungs[i+1], l.Betas[i], l.Betas[i+1])
	}
	for i, rung := range r.rungs {
		r.logLiks[i] = rung.LogLikelihood()
		bins[i].Add(r.logLiks[i])
	}
	if l.runner.Wants(sweep) && r.logLiks[top] > math.Inf(-1) {
		l.runner.Add(index, sweep, r.logLiks[top], r.rungs[top].Draw())
	}
	for i := sweep % 2; i < top; i += 2 {
		// If both are impossible the ratio is NaN, and they swap.
		logRatio := (l.Betas[i+1] - l.Betas[i]) * (r.logLiks[i] - r.logLiks[i+1])
		if r.tried[i]++; !(logRatio < -r.rng.ExpFloat64()) {
			r.swapped[i]++
			r.rungs[i], r.rungs[i+1] = r.rungs[i+1], r.rungs[i]
			r.journeys[i], r.journeys[i+1] = r.journeys[i+1], r.journeys[i]
		}
	}
	l.runner.Trips[index] += r.journeys[0].Visit(0, top+1) + r.journeys[top].Visit(top, top+1)
}

func (l *ladders) Report(s *ondo.Sampling) {
	s.Ladder, s.SwapRates = l.Betas, make([]float64, len(l.Betas)-1)
	for gap := range s.SwapRates {
		for _, r := range l.runs {
			s.SwapRates[gap] += r.swapped[gap] / max(1, r.tried[gap]) / float64(len(l.runs))
		}
	}
}
