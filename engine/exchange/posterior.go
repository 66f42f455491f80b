package exchange

import (
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/bridge"
)

// tripsEach is the round trips wanted of each ladder, on average.
const tripsEach = 2

// weigh sums the ratios between rungs.
func (s *sampler) weigh() {
	ratios := make([]bridge.Ratio, len(s.ladder)-1)
	parallel.For(s.options.Threads, len(ratios), func(_, gap int) {
		step := s.ladder[gap+1] - s.ladder[gap]
		up, down := make([]bridge.Side, len(s.runs)), make([]bridge.Side, len(s.runs))
		for i, r := range s.runs {
			for _, sample := range r.samples {
				up[i].Add(step * sample.logLiks[gap])
				down[i].Add(-step * sample.logLiks[gap+1])
			}
		}
		ratios[gap] = bridge.Bennett(up, down, bridge.OneSided(up))
	})
	s.logTotals = make([][]float64, 1+len(s.runs))
	for i := range s.logTotals {
		totals := make([]float64, len(s.ladder))
		for gap, ratio := range ratios {
			totals[gap+1] = totals[gap] + append([]float64{ratio.Value}, ratio.Without...)[i]
		}
		s.logTotals[i] = totals
	}
}

func (s *sampler) Posterior(target ondo.System) *ondo.Posterior {
	top := len(s.ladder) - 1
	if s.logTotals == nil || math.IsNaN(s.logTotals[0][top]) || math.IsInf(s.logTotals[0][top], 0) {
		return nil
	}
	p := s.between(target)
	if p == nil {
		p = s.Trace.Posterior(target, func(without int) float64 { return s.logTotals[1+without][top] })
	}
	if p == nil {
		return nil
	}
	p.Sampling = ondo.Sampling{Runs: len(s.runs), Sweeps: s.sweeps, Ladder: s.ladder}
	for _, refusal := range s.refusals() {
		p.Sampling.SwapRates = append(p.Sampling.SwapRates, 1-refusal)
	}
	for _, r := range s.runs {
		p.Sampling.RoundTrips += r.trips
	}
	if trips := p.Sampling.RoundTrips; trips < tripsEach*len(s.runs) {
		p.Doubts = append(p.Doubts, fmt.Sprintf("The %d ladders made only %d round trips between prior and posterior.", len(s.runs), trips))
	}
	return p
}

// between weighs the system at a higher temperature from the nearest rung. Only
// the top rung knows its phases and keeps draws.
func (s *sampler) between(target ondo.System) *ondo.Posterior {
	beta := ondo.InverseTemperature(target)
	rung := nearest(s.ladder, beta)
	if _, phased := target.(ondo.Phased); phased || rung == len(s.ladder)-1 || target.Len() != s.system.Len() ||
		!slices.Equal(trace.Differences(s.system, target), []string{ondo.Temperature}) {
		return nil
	}
	tally := trace.NewTally(len(s.runs))
	for i, r := range s.runs {
		for _, sample := range r.samples {
			tally.Add(i, (beta-s.ladder[rung])*sample.logLiks[rung], sample.logLiks[rung])
		}
	}
	all := make([]ondo.Weights, len(s.logTotals))
	for i, totals := range s.logTotals {
		all[i] = ondo.Weights{tally.Average(i - 1)}
		all[i][0].Log += totals[rung]
	}
	return &ondo.Posterior{Weights: all[0], Jackknife: all[1:], Beta: beta}
}
