package fit

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/compare"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/phase"
)

// Result describes what the runs show by themselves: all but WBIC, the learning
// coefficient and the verdict. If the context has ended, the criteria are left out.
func (f *Fit) Result(ctx context.Context) *ondo.Result {
	f.options.report(Progress{Stage: "summarising"})
	best, drawn := f.best(), f.draw()
	result := &ondo.Result{
		Format: ondo.Format, Model: f.model.Name(), Engine: f.engine.Name(), N: best.system.Len(), Seed: f.options.Seed,
		Hyper: stated(best.system.Settings()), Phase: phase.Describe(f.Posterior()), Sampling: f.sampling(),
		Parameters: drawn.parameters, Draws: drawn.named, Trusted: len(f.faults) == 0,
	}
	result.Warn(slices.Concat(f.faults, f.notes)...)
	if !best.posterior.Relative {
		result.FreeEnergy, result.Approximation = new(freeEnergy(best.posterior)), best.posterior.Approximation
	}
	if heat := best.posterior.SpecificHeat(); heat.Value > 0 {
		result.Phase.SpecificHeat = &heat
	}
	// A model may add a rival of its own to these.
	sizes := f.listCandidates()
	result.Candidates = sizes
	f.addEstimates(ctx, result)
	f.addTuning(result)
	f.addClaims(result)
	f.addLeaveOneOut(ctx, result)
	f.addCriteria(ctx, result)
	f.addDIC(result)
	// An engine's advice can depend on which criteria there are.
	if describer, ok := best.sampler.(ondo.Describer); ok {
		describer.Describe(result, drawn.chains, f.request(ctx))
	}
	if sizes != nil && f.options.Detail {
		result.Figures = append(result.Figures, sizesFigure(f.size, sizes, f.bestIndex()))
	}
	if result.FreeEnergy == nil {
		result.Approximation = nil
	}
	return result
}

// stated leaves out the powers of priors that are as written.
func stated(settings ondo.Settings) ondo.Settings {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(name string, s ondo.Setting) bool {
		_, isPower := ondo.PoweredPrior(name)
		return isPower && s.Numbers[0] == 1
	})
	return settings
}

// sampling is nil if nothing was sampled.
func (f *Fit) sampling() *ondo.Sampling {
	sampling := f.best().posterior.Sampling
	if sampling.Runs == 0 {
		return nil
	}
	sampling.Draws = len(slices.Concat(f.Chains()...))
	if f.options.Sweeps == 0 {
		sampling.Tolerance = f.tolerance()
	}
	return &sampling
}

// observed is what a comparison with other results needs, if the system can give it.
func (f *Fit) observed() *ondo.Observed {
	if observer, ok := f.Best().(ondo.Observer); ok {
		return compare.Stamp(observer.Observations(), f.leftOut)
	}
	return nil
}

// freeEnergy shows an error that is only rounding as none.
func freeEnergy(p *ondo.Posterior) ondo.Estimate {
	const rounding = 1e-7
	energy := p.FreeEnergy()
	if energy.SE < rounding {
		energy.SE = 0
	}
	return energy
}

func (f *Fit) listCandidates() (candidates []ondo.Candidate) {
	if f.size == "" {
		return nil
	}
	total := f.Posterior().Weights.LogTotal()
	for _, c := range f.candidates {
		listed := ondo.Candidate{
			Hyper: ondo.Settings{f.size: c.system.Settings()[f.size]}, FreeEnergy: freeEnergy(c.posterior),
			LogPrior: f.logPrior(c), Probability: math.Exp(f.logWeight(c) - total), Bound: c.isBound(),
		}
		if noun := f.plan.Size.Noun; noun != "" {
			listed.Name = prose.Count(f.sizeOf(c.system), noun)
		}
		candidates = append(candidates, listed)
	}
	return candidates
}
