package fit

import (
	"context"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// estimators lists those that a system can give.
func estimators(system ondo.System) []ondo.Estimator {
	if own, ok := system.(ondo.Estimating); ok {
		return own.Estimators()
	}
	if _, ok := system.(ondo.Parameterised); !ok {
		return nil
	}
	can := []ondo.Estimator{ondo.Mean, ondo.Median, ondo.Mode}
	if _, ok := system.(ondo.Maximiser); ok {
		can = append(can, ondo.MAP)
	}
	return can
}

func (f *Fit) checkEstimator(system ondo.System) error {
	switch asked, can := f.options.Estimate, estimators(system); {
	case asked == "" || slices.Contains(can, asked):
		return nil
	case can == nil:
		return ondo.Invalid("this %s has no choice of estimate", f.model.Name())
	default:
		return ondo.Invalid("this %s cannot give the estimate %s; it can give %s", f.model.Name(), asked, prose.List(can, "or"))
	}
}

func (f *Fit) request(ctx context.Context) ondo.Request {
	r := ondo.Request{Options: f.options.Options, Context: ctx, Detail: f.options.Detail, Estimator: f.options.Estimate, Posterior: f.best().posterior}
	if own, ok := f.Best().(ondo.Estimating); ok && r.Estimator == "" {
		r.Estimator = own.Estimators()[0]
	}
	if f.options.learnt != nil {
		r.Learnt, r.Tuning = f.options.learnt.Learnt, f.options.learnt.Method
	}
	return r
}

// addEstimates has the system describe itself. If it knows no losses and the user
// chose one, its parameters are estimated from the draws.
func (f *Fit) addEstimates(ctx context.Context, result *ondo.Result) {
	system, request, chains := f.Best(), f.request(ctx), f.summarise().chains
	result.Estimator = request.Estimator
	if maximiser, ok := system.(ondo.Maximiser); ok && request.Estimator != "" && result.Draws != nil {
		// If the context ends, the result is marked partial.
		top, _ := maximiser.Maximise(ctx, chains)
		// It goes in with the draws, so that it is labelled as they are.
		with := slices.Clone(chains)
		with[0] = slices.Concat([][]float64{top}, chains[0][1:])
		request.Peak = system.(ondo.Parameterised).Parameters(with).Chains[0][0]
	}
	if describer, ok := system.(ondo.Describer); ok {
		describer.Describe(result, chains, request)
	}
	if _, own := system.(ondo.Estimating); own || request.Estimator == "" || result.Draws == nil {
		return
	}
	comparison := loss.OfDraws(result.Draws)
	comparison.Estimates[ondo.MAP] = request.Peak
	values := map[string]float64{}
	for i, value := range comparison.Estimates[request.Estimator] {
		values[result.Draws.Names[i]] = value
	}
	if result.Estimate == nil {
		result.Estimate = map[string]any{}
	}
	result.Estimate["parameters"] = values
	comparison.Report(result, request)
}
