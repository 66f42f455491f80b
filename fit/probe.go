package fit

import (
	"context"

	"github.com/ondo-bayes/ondo"
)

// nearby is a first look at the fit with one hyperparameter changed: by probes if the
// samplers make them, and otherwise by a trial.
func (f *Fit) nearby(ctx context.Context, name string, setting ondo.Setting, index int) (*Fit, error) {
	moved := &Fit{model: f.model, options: f.options, engine: f.engine, size: f.size, deadline: f.deadline}
	// Along temperature only the specific heat is judged.
	relative := name == ondo.Temperature && len(f.candidates) == 1
	for i, c := range f.candidates {
		probed, err := f.probe(ctx, c, name, setting, relative, f.options.Derive(name, index).Derive("probe", i))
		if err != nil {
			return nil, err
		}
		if probed.sampler != nil {
			moved.candidates = append(moved.candidates, probed)
		}
	}
	if len(moved.candidates) == len(f.candidates) && moved.measure() {
		return moved, nil
	}
	trial, err := f.trial(ctx, f.Settings().With(name, setting), index)
	if err == nil {
		trial.measureBounds(ctx)
		trial.clearDoubts(ctx, f.trialDoublings)
	}
	return trial, err
}

// clearDoubts doubles the best candidate's runs, up to so many times, until they have mixed.
func (f *Fit) clearDoubts(ctx context.Context, doublings int) {
	for range doublings {
		best := f.best()
		sweeps := best.posterior.Sampling.Sweeps
		if best.posterior.Doubts == nil || sweeps >= f.mostSweeps(best.sampler) || f.stopped(ctx) {
			return
		}
		f.advance(ctx, best.sampler, 2*sweeps, 0)
		f.measure()
	}
}

// probe gives a candidate without a sampler if it takes a fresh start.
func (f *Fit) probe(ctx context.Context, c candidate, name string, setting ondo.Setting, relative bool, o ondo.Options) (candidate, error) {
	prober, ok := c.sampler.(ondo.Prober)
	if !ok {
		return candidate{}, nil
	}
	system, err := f.model.At(c.system.Settings().With(name, setting))
	if err != nil {
		return candidate{}, err
	}
	sampler, err := prober.Probe(ctx, system, relative, o)
	return candidate{system: system, sampler: sampler}, err
}
