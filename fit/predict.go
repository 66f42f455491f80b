package fit

import (
	"context"
	"math"

	"github.com/ondo-bayes/ondo"
)

// predictor measures how well each phase alone predicts, in the candidate in which
// it weighs most. whole, which may be nil, is how well the best candidate predicts.
func (f *Fit) predictor(ctx context.Context, whole *ondo.Estimate) func(int) (ondo.Estimate, bool) {
	return func(index int) (ondo.Estimate, bool) {
		var home *candidate
		for i, c := range f.candidates {
			if index < len(c.posterior.Weights) && (home == nil || c.posterior.Weights[index].Log > home.posterior.Weights[index].Log) {
				home = &f.candidates[i]
			}
		}
		sampler, stratified := home.sampler.(ondo.Stratifier)
		_, pointwise := home.system.(ondo.Pointwise)
		if !stratified || !pointwise {
			return roughLeaveOneOut(*home, index)
		}
		rows := home.system.Len()
		// The error is mostly that of the mean log-likelihood; a third of the draws are taken as effective.
		noise := func(draws int) float64 { return math.Sqrt(3 * home.posterior.Weights[index].Variance / float64(draws)) }
		if whole != nil && home.posterior == f.best().posterior && home.posterior.Weights.Probability(index) > 0.9999 && criteriaCells/4 < leastDraws*rows {
			return ondo.Estimate{Value: whole.Value, SE: noise(leastDraws)}, true
		}
		chains := sampler.PhaseDraws(home.system, index, int(min(1500, max(leastDraws, criteriaCells/4/float64(rows)))))
		if chains == nil {
			return ondo.Estimate{}, false
		}
		report, _, err := f.measureRows(ctx, home.system, chains)
		if err != nil || report.ElpdLOO == nil || unreliable(report) {
			return ondo.Estimate{}, false
		}
		return ondo.Estimate{Value: report.ElpdLOO.Value, SE: noise(len(chains) * len(chains[0]))}, true
	}
}
