package fit

import (
	"context"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exact"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// exactReach is how many factors of two the search of an exact model goes from a
// default, if the model gives no span.
const exactReach = 20

// plan is the search for the learnt hyperparameters: the model's own, or one that
// fits it at each point. It is nil if a sampler's runs can be reweighted instead.
func (f *Fit) plan(ctx context.Context, settings ondo.Settings, system ondo.System, learnt []ondo.Hyper) (*ondo.Search, error) {
	method := f.options.learnt.Method
	if searcher, ok := f.model.(ondo.Searcher); ok {
		asked := settings
		for _, hyper := range learnt {
			asked = asked.With(hyper.Name, ondo.Auto())
		}
		own, err := parallel.AwaitValue(ctx, func() (*ondo.Search, error) {
			return searcher.Search(asked, method, f.options.Options)
		})
		if own != nil || err != nil {
			return own, err
		}
	}
	engine, err := chooseEngine(f.options.Engine, f.model, system)
	if err != nil {
		return nil, err
	}
	// A mixture of one component is exact, and says nothing of the larger ones.
	if f.size != "" {
		if larger, err := f.model.At(system.Settings().With(f.size, ondo.Number(system.Settings().Number(f.size, 1)+1))); err == nil {
			if other, err := chooseEngine(f.options.Engine, f.model, larger); err == nil {
				engine = other
			}
		}
	}
	_, variational := engine.(meanfield.Method)
	sampled := engine != exact.Engine{} && !variational
	if err := f.checkTuning(system, sampled); err != nil || sampled && method == ondo.Evidence {
		return nil, err
	}
	at := func(point []float64) ondo.Settings {
		values := settings
		for i, hyper := range learnt {
			values = values.With(hyper.Name, ondo.Number(point[i]))
		}
		return values
	}
	plan := &ondo.Search{
		Settings: func(_ context.Context, point []float64) (ondo.Settings, error) { return at(point), nil },
		Cost:     func(ctx context.Context, point []float64) float64 { return f.cost(ctx, at(point)) },
	}
	for _, hyper := range learnt {
		plan.Spans = append(plan.Spans, f.span(hyper, system.Settings(), sampled))
	}
	if sampled {
		plan.Precision = sampledPrecision
	}
	return plan, ctx.Err()
}

// sampledPrecision is about the Monte Carlo error of a short run's elpd.
const sampledPrecision = 0.1

func (f *Fit) checkTuning(system ondo.System, sampled bool) error {
	method, can := f.options.learnt.Method, []ondo.Tuning{ondo.Evidence}
	_, validated := system.(ondo.CrossValidated)
	if _, pointwise := system.(ondo.Pointwise); validated || pointwise && sampled {
		can = append(can, ondo.LOO)
	}
	if _, ok := system.(ondo.Grounded); ok {
		can = append(can, ondo.Joint)
	}
	for _, possible := range can {
		if possible == method {
			return nil
		}
	}
	return ondo.Invalid("this %s cannot be tuned by %s; it can by %s", f.model.Name(), method, prose.List(can, "or"))
}

func (f *Fit) span(hyper ondo.Hyper, defaults ondo.Settings, sampled bool) ondo.Span {
	if spanner, ok := f.model.(ondo.Spanner); ok {
		if span, ok := spanner.Span(hyper.Name, defaults); ok {
			span.Name = hyper.Name
			return span
		}
	}
	start, reach := defaults.Number(hyper.Name, 0), float64(exactReach)
	if sampled {
		reach = tuneReach / 2
	}
	centre := start
	if hyper.Kind == ondo.Scale && start <= hyper.Above {
		centre = hyper.Above + 1
	}
	a := axis(hyper, centre)
	span := ondo.Span{
		Name: hyper.Name, Low: a.Moved(centre, -reach), High: a.Moved(centre, reach), Start: start,
		Linear: hyper.Kind == ondo.Real, Zero: hyper.Zero && !sampled && f.options.learnt.Method != ondo.Joint,
	}
	if hyper.Below != 0 {
		span.High = min(span.High, hyper.Below*(1-1e-6))
	}
	return span
}

// cost is the criterion of tuning at fixed settings, or NaN.
func (f *Fit) cost(ctx context.Context, settings ondo.Settings) float64 {
	method := f.options.learnt.Method
	// One seed at every point keeps a sampler's noise from looking like a slope.
	trial, err := f.trial(ctx, settings, 0)
	if err != nil {
		return math.NaN()
	}
	switch method {
	case ondo.Joint:
		return trial.Best().(ondo.Grounded).GroundEnergy(ctx)
	case ondo.LOO:
		if elpd, rows := trial.leaveOneOut(ctx); rows > 0 {
			return -elpd.Value
		}
		trial.summarise()
		result := &ondo.Result{Phase: &ondo.Phase{}}
		if trial.addCriteria(ctx, result); result.ElpdLOO == nil {
			return math.NaN()
		}
		return -result.ElpdLOO.Value
	}
	if p := trial.Posterior(); !p.Relative {
		return -p.Weights.LogTotal()
	}
	return math.NaN()
}
