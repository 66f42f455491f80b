package fit

import (
	"context"
	"fmt"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exchange"
)

const (
	// The learning coefficient's error is to be within the larger of these, at the default
	// tolerance. Neighbouring models differ by a quarter or more in it.
	coefficientError, coefficientShare = 0.1, 0.03
	// skewedShare is the relative error above which a variance rests on a few extreme draws,
	// so that a low estimate comes with a low error. Runs go on past it while they can afford to.
	skewedShare = 0.1
	// longestLook is how many times its length a single look may take, until its runs have mixed.
	longestLook = 9
)

// temperedRuns are independent runs at the inverse temperature 1/log n.
type temperedRuns interface {
	// plan gives the sweeps of a first look, those that are affordable unasked, and the most.
	plan() (first, affordable, most int)
	advance(ctx context.Context, sweeps int)
	measure() temperedEstimates
}

type temperedEstimates struct {
	wbic, coefficient ondo.Estimate
	// mixed is false while the runs disagree, so that their errors mean nothing.
	mixed bool
}

// AddTempered samples at inverse temperature 1/log n, and adds WBIC and the learning
// coefficient to a result, or else a warning that says why not. With an effort of 1, as in
// [Run], it goes on until the coefficient is precise. With less it takes that share of a
// first look, and gives the figures with whatever error they then have.
func (f *Fit) AddTempered(ctx context.Context, result *ondo.Result, effort float64) {
	if !f.hasCoefficient() {
		return
	}
	withhold := func(reason string) {
		result.Warnings = append(result.Warnings, "WBIC and the learning coefficient are left out: "+reason)
	}
	ctx, cancel := f.deadline.limit(ctx, 0)
	defer cancel()
	runs, err := f.startTempered(ctx, effort)
	if err == nil {
		var found temperedEstimates
		if found, err = f.convergeTempered(ctx, runs, effort); err == nil {
			result.WBIC, result.LearningCoefficient = &found.wbic, &found.coefficient
			return
		}
	}
	switch {
	case f.deadline.passed():
		withhold("the time limit came first.")
	case ctx.Err() == nil:
		withhold(err.Error() + ".")
	}
}

// hasCoefficient reports whether the system has a learning coefficient, and a way to sample for it.
func (f *Fit) hasCoefficient() bool {
	best := f.best()
	_, pointwise := best.system.(ondo.Pointwise)
	_, singular := best.system.(ondo.Singular)
	_, probes := best.sampler.(ondo.Prober)
	samples := exchange.Replicas(best.system) != nil || probes && f.hasTemperature()
	return (pointwise || singular) && samples && best.system.Len() >= 3 && f.summarise().chains != nil
}

func (f *Fit) hasTemperature() bool {
	_, has := ondo.Find(f.model.Hypers(), ondo.Temperature)
	return has
}

// startTempered uses a ladder if the fit itself needed one, and otherwise single chains,
// which cost a tenth as much.
func (f *Fit) startTempered(ctx context.Context, effort float64) (temperedRuns, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	best := f.best()
	beta := 1 / math.Log(float64(best.system.Len()))
	_, probes := best.sampler.(ondo.Prober)
	if !probes {
		f.options.report(Progress{Stage: "WBIC"})
	}
	laddered := probes || best.posterior.Sampling.Ladder != nil && effort >= 1
	if laddered && f.hasTemperature() {
		return f.newTemperedLadders(ctx, beta, effort)
	}
	return f.newTemperedChains(beta, effort), nil
}

// convergeTempered lengthens the runs until the learning coefficient is precise, and fails
// as soon as that seems out of reach.
func (f *Fit) convergeTempered(ctx context.Context, runs temperedRuns, effort float64) (temperedEstimates, error) {
	sweeps, limit, most := runs.plan()
	// A tolerance that is wider than the default asks for speed, and not for these figures.
	usual := DefaultTolerance(f.Best().Len())
	asking := math.Floor(1000*usual) / 1000
	advice := fmt.Sprintf(". To spend longer on them, give --tolerance explicitly, at %g or less", asking)
	oneLook := effort < 1 || f.options.Sweeps > 0
	switch {
	case oneLook:
		limit, advice = longestLook*sweeps, ""
	case len(f.shortfalls) > 0:
		// More runs at another temperature cannot vouch for a fit that falls short itself.
		limit, advice = min(limit, sweeps), ""
	case f.options.Tolerance > 0 && f.options.Tolerance <= usual:
		limit, advice = most, ""
	}
	if sweeps > limit {
		return temperedEstimates{}, fmt.Errorf("they would take longer than the rest of the fit%s", advice)
	}
	for {
		runs.advance(ctx, sweeps)
		found := runs.measure()
		lambda, allowed := found.coefficient, f.coefficientTolerance(found.coefficient.Value)
		precise := found.mixed && (lambda.SE <= allowed || oneLook)
		// needed is how many times longer the runs seem to have to be.
		needed := math.Pow(lambda.SE/allowed, 2)
		// An estimate from a good part of the limit can be believed.
		hopeless := !oneLook && 8*sweeps >= limit && float64(sweeps)*needed > 4*float64(limit)
		last := sweeps >= limit || hopeless || ctx.Err() != nil
		switch {
		case precise && ((last || oneLook) && ctx.Err() == nil || lambda.SE <= skewedShare*lambda.Value):
			return found, nil
		case last && !found.mixed:
			return found, fmt.Errorf("the runs at inverse temperature 1/log n did not mix%s", advice)
		case last:
			return found, fmt.Errorf("the coefficient's standard error stayed at %.2g, above the %.2g wanted%s",
				lambda.SE, allowed, advice)
		}
		growth := min(3, max(1.5, 1.2*needed))
		sweeps = min(limit, int(growth*float64(sweeps)))
	}
}

// coefficientTolerance is the error allowed of a learning coefficient. It follows the
// tolerance of the free energy in proportion.
func (f *Fit) coefficientTolerance(coefficient float64) float64 {
	return max(coefficientError, coefficientShare*coefficient) * f.tolerance() / DefaultTolerance(f.Best().Len())
}
