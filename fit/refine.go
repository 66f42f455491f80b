package fit

import (
	"cmp"
	"context"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// This file follows a plan's [ondo.Refinement]. A variational bound is looser for a larger size, so
// the gaps between bounds are no odds, and the sizes in contention are measured by sampling. Those
// runs then take the search's place as the candidate's sampler, and have to converge as any others do.
const (
	// boundGapFactor is about the most times that bounds multiply the gap to a larger size.
	boundGapFactor = 4
	// A measurement's first look starts at firstSweeps, which suffice since the runs start at the mode.
	// It doubles until its standard error is about closeEnough, or up to mostGrowth times its length.
	firstSweeps, closeEnough, mostGrowth = 64, 0.15, 8
)

// isBound reports whether the candidate's free energy is only a bound.
func (c candidate) isBound() bool {
	return c.posterior.Approximation != nil && c.posterior.Approximation.Bound
}

// refines reports whether the plan has engines that take over from the bounds.
func (f *Fit) refines() bool {
	best := f.best()
	return f.plan.Refine.Draw != nil && (best.isBound() || best.measured)
}

// refine takes the next step from bounds to samples, and reports whether there was one.
func (f *Fit) refine(ctx context.Context) bool {
	if !f.refines() {
		return false
	}
	changed := f.measureContenders(ctx)
	for i, c := range f.candidates {
		if c.measured && f.gap(c) < contention {
			changed = f.confirmOptimum(ctx, i) || changed
		}
	}
	return changed || f.searchNeighbours(ctx) || f.extendSizes(ctx) || f.drawFromBest(ctx)
}

// bound is the log weight that the candidate's search gave it.
func (f *Fit) bound(c candidate) float64 {
	if c.search != nil {
		c.posterior = c.search.Posterior(c.system)
	}
	return f.logWeight(c)
}

// unrefined is the candidate as its search has left it.
func (c candidate) unrefined() candidate {
	search := cmp.Or(c.search, c.sampler)
	return candidate{system: c.system, sampler: search}.weighed(search.Posterior(c.system))
}

// revertToBounds returns to their bounds the sizes past the first larger one that is out of contention.
// They were measured on a first look at it, and their runs are the slowest to converge.
func (f *Fit) revertToBounds() {
	best := f.bestIndex()
	for i := len(f.candidates) - 1; i > best+1; i-- {
		if min(f.gap(f.candidates[i]), f.gap(f.candidates[i-1])) < contention {
			return
		}
		if f.candidates[i].measured {
			f.candidates[i] = f.candidates[i].unrefined()
		}
	}
}

// measureContenders takes a first look at the candidates in contention that have had none, and reports
// whether there were any. It adds larger sizes for as long as the largest has a fair share. A user
// who names the engine gets its bounds.
func (f *Fit) measureContenders(ctx context.Context) (changed bool) {
	if f.size == "" || f.options.Engine != nil || !f.refines() {
		return false
	}
	// A smaller size's bound is the tighter, so only a larger one can be much nearer than it seems.
	boundGap := func(c candidate) float64 { return f.bound(f.best()) - f.bound(c) }
	mayRival := func(c candidate) bool { return boundGap(c) < boundGapFactor*contention }
	first := slices.IndexFunc(f.candidates, func(c candidate) bool { return boundGap(c) < contention })
	if !slices.ContainsFunc(f.candidates[first+1:], mayRival) {
		return false
	}
	for i := first; i < len(f.candidates) && !f.stopped(ctx); i++ {
		if i > f.bestIndex() && !mayRival(f.candidates[i]) {
			break
		}
		if !f.candidates[i].measured {
			changed = f.measureBound(ctx, i) || changed
		}
		// Past the best, each size is further behind than the last. A bounded fit makes sure of that only if it
		// is cheap to.
		reach := float64(contention)
		if f.plan.Bounded && ondo.Cost(f.candidates[i].system) > cheapPass {
			reach /= 2
		}
		if !slices.ContainsFunc(f.candidates[i:], func(c candidate) bool { return f.gap(c) < reach }) {
			break
		}
		mayGrow := f.gap(f.candidates[i]) < contention/2.0 || f.nearTop()
		if i == len(f.candidates)-1 && f.openEnded() && mayGrow {
			f.addLarger(ctx)
		}
	}
	return changed
}

// measureBound starts to measure one candidate, and reports whether its runs gave a figure.
func (f *Fit) measureBound(ctx context.Context, index int) bool {
	c := &f.candidates[index]
	sampler, err := f.plan.Refine.Measure.Start(ctx, c.system, f.options.Base().Derive("bridge", index))
	if err != nil {
		return false
	}
	first := min(sampler.Plan().First, firstSweeps)
	for sweeps := first; sweeps <= min(mostGrowth*first, sampler.Plan().Most) && !f.stopped(ctx); sweeps *= 2 {
		f.advance(ctx, sampler, sweeps, sweeps)
		p := sampler.Posterior(c.system)
		if p == nil {
			continue
		}
		c.search = cmp.Or(c.search, c.sampler)
		c.sampler, c.measured, c.posterior, f.draws = sampler, true, p, nil
		allowed := max(closeEnough, f.tolerance()) + gapShare*f.gap(*c)
		if p.Warnings == nil && !f.belowBound(*c) && p.FreeEnergy().SE <= allowed {
			break
		}
	}
	return c.sampler == sampler
}

// belowBound reports whether a measurement weighs less than the bound, by three standard errors and
// more than rounding, so that its runs have missed part of the posterior.
func (f *Fit) belowBound(c candidate) bool {
	return c.measured && f.logWeight(c)+3*c.posterior.FreeEnergy().SE < f.bound(c)-1e-6
}

// drawFromBest gives the best candidate Markov chains if it has none, and reports whether it did.
// The variational distribution takes the hidden variables as known, so its error bars are too small.
func (f *Fit) drawFromBest(ctx context.Context) bool {
	c := &f.candidates[f.bestIndex()]
	if c.search != nil {
		return false
	}
	chains, err := f.plan.Refine.Draw.Start(ctx, c.system, f.options.Base().Derive("chains", 0))
	if err != nil {
		return false
	}
	// Sixteen runs of this length hold the effective draws wanted, if a third of the draws are effective.
	sweeps := cmp.Or(f.options.Sweeps, int(f.leastESS()/4))
	f.advance(ctx, chains, sweeps, sweeps)
	if chains.Posterior(c.system) == nil {
		return false
	}
	c.search, c.sampler = c.sampler, &boundWithDraws{chains, c.system, c.posterior}
	c.posterior, f.draws = c.sampler.Posterior(c.system), nil
	return true
}

// boundWithDraws is Markov chains, with a search's bound in place of the free energy that they lack.
type boundWithDraws struct {
	ondo.Sampler
	system ondo.System
	bound  *ondo.Posterior
}

func (b *boundWithDraws) Posterior(ondo.System) *ondo.Posterior {
	// The search's warnings are reported apart, by [Fit.searchShortfalls].
	p, chains := *b.bound, b.Sampler.Posterior(b.system)
	p.Sampling, p.Warnings = chains.Sampling, chains.Warnings
	return &p
}
