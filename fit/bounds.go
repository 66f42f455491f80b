package fit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/engine/meanfield"
)

// A variational bound is looser for a larger size, so the gaps between bounds are no odds.
// Where the default engine gives bounds and bridge sampling can do better, it measures the
// sizes that are in contention.
const (
	// contention is the gap in nats within which a candidate has a share worth printing.
	contention = 7
	// overstated is about the most times that bounds multiply the gap to a larger size.
	overstated = 4
	// The runs of a measurement double until its standard error is closeEnough plus a tenth
	// of its gap, or they are mostDoubled times their first length.
	closeEnough = 0.15
	mostDoubled = 8
)

// weigh is the candidate's posterior, or nil if its runs do not reach its settings.
func (c candidate) weigh() *ondo.Posterior {
	if c.measured == nil {
		return c.sampler.Posterior(c.system)
	}
	return c.measured.Posterior(c.system)
}

// bounded reports whether the candidate's free energy is only a bound.
func (f *Fit) bounded(c candidate) bool {
	approximate, ok := c.system.(ondo.Approximate)
	if !ok || c.measured != nil {
		return false
	}
	a := approximate.Approximation(f.engine.Name())
	return a != nil && a.Bound
}

// measureBounds does so if it applies. It adds larger sizes for as long as the largest has
// a fair share, unless the user bounded them.
func (f *Fit) measureBounds(ctx context.Context) {
	if f.size == "" || f.options.Engine != nil || f.engine != meanfield.Variational || !(gibbs.Bridge{}).Suits(f.Best()) {
		return
	}
	lead := f.score(f.best())
	leader := slices.IndexFunc(f.candidates, func(c candidate) bool { return f.score(c) == lead })
	first := slices.IndexFunc(f.candidates, func(c candidate) bool { return f.score(c) > lead-contention })
	rivals := slices.ContainsFunc(f.candidates[first+1:], func(c candidate) bool { return f.score(c) > lead-overstated*contention })
	for i := first; rivals && i < len(f.candidates) && !f.stopped(ctx); i++ {
		c := &f.candidates[i]
		if i > leader && lead-f.score(*c) > overstated*contention {
			break
		}
		f.bridge(ctx, i)
		if c.measured == nil {
			f.notes = append(f.notes, fmt.Sprintf("The free energy at %s %s is only a bound, so its probability may be far too small; --engine bridge tries harder.",
				f.size, c.system.Settings()[f.size]))
		}
		// Past the best, each size is further behind than the last.
		if rest := f.candidates[i:]; !slices.ContainsFunc(rest, func(c candidate) bool { return f.score(c) > f.score(f.best())-contention }) {
			break
		}
		if likely := f.score(*c) > f.score(f.best())-contention/2.0; i == len(f.candidates)-1 && f.options.Settings[f.size].To == 0 && (likely || f.nearTop()) {
			f.addLarger(ctx)
		}
	}
	f.summary = nil
}

// bridge measures one candidate, unless the runs cannot.
func (f *Fit) bridge(ctx context.Context, index int) {
	c := &f.candidates[index]
	sampler, err := gibbs.Bridge{}.Start(ctx, c.system, f.options.Derive("bridge", index))
	if err != nil {
		return
	}
	bound := c.posterior
	first, _ := sampler.Plan()
	first = min(first, 64)
	for sweeps := first; sweeps <= mostDoubled*first && !f.stopped(ctx); sweeps *= 2 {
		f.advance(ctx, sampler, sweeps, sweeps)
		p := sampler.Posterior(c.system)
		if c.measured, c.posterior = nil, bound; p == nil || len(p.Doubts) > 0 {
			continue
		}
		// Runs that fall short of the bound have missed part of the posterior.
		energy := p.FreeEnergy()
		if energy.Value-3*energy.SE > bound.FreeEnergy().Value {
			continue
		}
		if c.measured, c.posterior = sampler, p; energy.SE <= max(closeEnough, f.tolerance())+(f.score(f.best())-f.score(*c))/10 {
			return
		}
	}
}

// addLarger adds a candidate of the next size, if there is one.
func (f *Fit) addLarger(ctx context.Context) {
	top := f.candidates[len(f.candidates)-1].system
	size := int(top.Settings().Number(f.size, 1)) + 1
	if size > min(ondo.MaxSize, top.Len()) {
		return
	}
	system, err := f.model.At(top.Settings().With(f.size, ondo.Number(float64(size))))
	if err != nil {
		return
	}
	sampler, err := f.engine.Start(ctx, system, f.options.Derive("larger", size))
	if err != nil {
		return
	}
	_, most := sampler.Plan()
	f.advance(ctx, sampler, most, most)
	if p := sampler.Posterior(system); p != nil {
		f.candidates = append(f.candidates, candidate{system: sampler.(ondo.Solver).Solved(system), sampler: sampler, posterior: p})
	}
}

// roughLeaveOneOut is the leave-one-out log density of a system whose rows depend on each
// other: the mean log-likelihood less its variance, as in a regular model.
func roughLeaveOneOut(c candidate, phase int) (ondo.Estimate, bool) {
	_, chained := c.system.(gibbs.Charted)
	elpd := c.posterior.Estimate(func(w ondo.Weights) float64 { return w[phase].Mean - w[phase].Variance })
	return elpd, chained && !math.IsNaN(elpd.Value)
}
