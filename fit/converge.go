package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/phase"
	"github.com/ondo-bayes/ondo/stats/diagnose"
)

// need is one respect in which a sampler's runs fall short.
type need struct {
	sampler ondo.Sampler
	// factor is how many times longer they seem to have to be.
	factor float64
	why    string
	// subject is shared by needs of which the worst will do as a warning.
	subject string
}

// leastGrowth keeps runs from stopping at the first look that is lucky in its error.
const leastGrowth = 1.3

// withoutFigures is the same for doubts that differ only in their numbers.
func withoutFigures(doubt string) string {
	return strings.Join(strings.FieldsFunc(doubt, unicode.IsDigit), "")
}

func (f *Fit) tolerance() float64 {
	if f.options.Tolerance > 0 {
		return f.options.Tolerance
	}
	return DefaultTolerance(f.candidates[0].system.Len())
}

// converge lengthens the runs until nothing falls short, or a limit is reached.
func (f *Fit) converge(ctx context.Context) {
	for f.lengthen(ctx) && f.measure() {
		f.dropOutsiders()
	}
	f.shortfalls = f.explain(ctx, f.needs(ctx, true))
}

// lengthen advances each sampler that falls short, and reports whether it did. Once one of them
// is at its limit the result cannot be trusted, so the others are spared too.
func (f *Fit) lengthen(ctx context.Context) bool {
	if f.options.Sweeps > 0 || f.stopped(ctx) {
		return false
	}
	factors := map[ondo.Sampler]float64{}
	for _, n := range f.needs(ctx, false) {
		factors[n.sampler] = max(factors[n.sampler], n.factor)
	}
	short := slices.DeleteFunc(f.samplers(), func(s ondo.Sampler) bool { return factors[s] == 0 })
	exhausted := func(s ondo.Sampler) bool {
		sweeps, most := f.sweepsOf(s), f.mostSweeps(s)
		// An estimate from a good part of the limit can be believed.
		return sweeps >= most || sweeps > most/8 && float64(sweeps)*factors[s] > 8*float64(most)
	}
	if len(short) == 0 || slices.ContainsFunc(short, exhausted) {
		return false
	}
	for _, sampler := range short {
		sweeps, most := f.sweepsOf(sampler), f.mostSweeps(sampler)
		expected := int(min(float64(most), 1.15*factors[sampler]*float64(sweeps)))
		if !f.stopped(ctx) {
			f.advance(ctx, sampler, min(expected, 3*sweeps, most), expected)
		}
	}
	return true
}

// mostSweeps is the length at which to give up. Candidates that are measured share one limit.
func (f *Fit) mostSweeps(sampler ondo.Sampler) int {
	_, most := sampler.Plan()
	if f.options.MaxTime > 0 {
		most *= 8 // the user has set the limit
	}
	measured := slices.DeleteFunc(slices.Clone(f.candidates), func(c candidate) bool { return c.measured == nil })
	if slices.ContainsFunc(measured, func(c candidate) bool { return c.sampler == sampler }) {
		most /= len(measured)
	}
	return most
}

// Converged reports whether a fit from [Fit.At] is as good as a new one would be: it
// meets the tolerance and the diagnostics, and has nothing to learn or choose anew.
func (f *Fit) Converged() bool {
	bounded := f.size == "" || f.options.Settings[f.size].To > 0
	// Which optima are worth sampling is such a choice.
	settled := f.options.learnt == nil && !f.samplesOptima() && (bounded || !f.nearTop())
	return settled && len(f.needs(context.Background(), false)) == 0
}

// nearTop reports whether the best candidate is one of the two largest.
func (f *Fit) nearTop() bool { return f.bestIndex() >= len(f.candidates)-2 }

// Chains holds draws from [Fit.Best], in its own layout; nil if the engine makes none.
func (f *Fit) Chains() [][][]float64 { return f.summarise().chains }

// leastESS is Stan's 400 effective draws by default, and fewer at a looser tolerance.
func (f *Fit) leastESS() float64 { return min(400, max(100, math.Round(2/f.tolerance())*10)) }

func (f *Fit) sweepsOf(sampler ondo.Sampler) int {
	return f.candidates[slices.IndexFunc(f.candidates, func(c candidate) bool { return c.sampler == sampler })].posterior.Sampling.Sweeps
}

func (f *Fit) advance(ctx context.Context, sampler ondo.Sampler, sweeps, expected int) {
	f.options.report(Progress{Stage: "sampling", Sweeps: sweeps, Expected: max(sweeps, expected)})
	limited, cancel := f.deadline.limit(ctx, 0)
	defer cancel()
	sampler.Advance(limited, sweeps)
	// However little time there was, a first result needs a few sweeps.
	sampler.Advance(ctx, min(sweeps, 16))
}

// needs lists the shortfalls. Diagnostics cost the most, and are left out while
// there is another unless all are asked for.
func (f *Fit) needs(ctx context.Context, all bool) []need {
	var needs []need
	best, tolerance := f.best(), f.tolerance()
	imprecise := func(c candidate, subject, which string, se, allowed float64) {
		if se > allowed && f.options.Sweeps == 0 {
			why := fmt.Sprintf("The standard error of %s%s is %.2g, above the %.2g wanted.", subject, which, se, allowed)
			needs = append(needs, need{c.sampler, max(leastGrowth, math.Pow(se/allowed, 2)), why, subject})
		}
	}
	for _, c := range f.candidates {
		which, gap := "", f.score(best)-f.score(c)
		if f.size != "" {
			which = " at " + f.size + " " + c.system.Settings()[f.size].String()
		}
		// A candidate far behind needs only to be shown to be far behind.
		if !c.posterior.Relative {
			imprecise(c, "the free energy", which, c.posterior.FreeEnergy().SE, tolerance+gap/10)
		}
		// A single search may be as far from its best optimum as the leader's were. Several that
		// scatter no more than a sampler's error may are enough for a candidate that is behind.
		scatter := c.posterior.Scatter
		for _, doubt := range c.posterior.Doubts {
			if gap < contention+cmp.Or(scatter, best.posterior.Scatter) && (scatter == 0 || scatter > gap/10) {
				needs = append(needs, need{c.sampler, 2, doubt, withoutFigures(doubt)})
			}
		}
		needs = append(needs, f.searchNeeds(c, which)...)
	}
	if f.deadline.passed() && len(f.candidates) > 1 && f.options.Settings[f.size].To == 0 && f.nearTop() {
		needs = append(needs, need{best.sampler, 1, "Larger sizes were not tried, and may be better.", "sizes"})
	}
	worst := 0.0
	for _, se := range phase.Describe(f.Posterior()).Errors {
		worst = max(worst, se)
	}
	imprecise(f.noisiest(), "a phase's probability", "", worst, tolerance/3)
	if first, _ := best.sampler.Plan(); first > 0 && (all || len(needs) == 0) {
		f.summariseInTime(ctx)
		if _, sampled := best.system.(ondo.Parameterised); sampled && f.summarise().chains == nil {
			needs = append(needs, need{best.sampler, 2, "The runs hold no draws from the most probable phase.", "draws"})
		}
		least := f.leastESS()
		for _, fault := range diagnose.Faults(f.summarise().parameters, 1+math.Ceil(800/least)/100, least) {
			// The worst of many noisy diagnostics overstates a large shortfall.
			needs = append(needs, need{best.sampler, min(1.7, max(1.1, fault.Factor)), fault.Warning, fault.Warning})
		}
	}
	return needs
}

// noisiest is the candidate whose error moves the sizes' probabilities most.
func (f *Fit) noisiest() candidate {
	noisiest, most, total := f.best(), 0.0, f.Posterior().Weights.LogTotal()
	for _, c := range f.candidates {
		share := math.Exp(f.score(c) - total)
		if noise := share * (1 - share) * c.posterior.FreeEnergy().SE; noise > most {
			noisiest, most = c, noise
		}
	}
	return noisiest
}

// explain turns what still falls short into warnings, with what to try.
func (f *Fit) explain(ctx context.Context, needs []need) []string {
	var warnings []string
	factor := 0.0
	said := map[string]bool{}
	slices.SortStableFunc(needs, func(a, b need) int { return cmp.Compare(b.factor, a.factor) })
	for _, n := range needs {
		if factor = max(factor, n.factor); !said[n.subject] {
			warnings, said[n.subject] = append(warnings, n.why), true
		}
	}
	switch {
	case len(needs) == 0:
	case f.deadline.passed():
		warnings = append(warnings, "The time limit ended the run. Try a longer --max-time, or a wider --tolerance.")
	case ctx.Err() != nil:
	case f.options.Sweeps > 0:
		warnings = append(warnings, "Try more --sweeps, or leave that flag out so that the run stops by itself.")
	default:
		warnings = append(warnings, fmt.Sprintf("The run stopped at its limit, and seems to need %.0f times the work or more. "+
			"Try a long --max-time, a wider --tolerance, a smaller size or fewer columns.", math.Ceil(min(factor, 1000))))
	}
	return warnings
}
