package ondo

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// Weight is what is known of one phase, or of the whole of a posterior whose
// phases have no names.
type Weight struct {
	// Log is the logarithm of the phase's part of the marginal likelihood.
	Log float64
	// Mean and Variance are those of the log-likelihood within the phase.
	Mean, Variance float64
	// Idle is the learning coefficient of parameters that the phase leaves unused,
	// and which Mean and Variance leave out.
	Idle float64
}

// Weights has an entry for each phase.
type Weights []Weight

// LogTotal is the logarithm of the marginal likelihood.
func (w Weights) LogTotal() float64 {
	logs := lists.Map(w, func(phase Weight) float64 { return phase.Log })
	return floats.LogSumExp(logs)
}

// Probability is the share of one phase.
func (w Weights) Probability(phase int) float64 { return math.Exp(w[phase].Log - w.LogTotal()) }

// Moments gives the mean and variance of the log-likelihood over all phases.
func (w Weights) Moments() (mean, variance float64) {
	total := w.LogTotal()
	for _, phase := range w {
		mean += math.Exp(phase.Log-total) * (phase.Mean - phase.Idle)
	}
	for _, phase := range w {
		offset := phase.Mean - phase.Idle - mean
		variance += math.Exp(phase.Log-total) * (phase.Variance + phase.Idle + offset*offset)
	}
	return mean, variance
}

// Posterior is a sampler's measure of one system.
type Posterior struct {
	// Phases names the entries of Weights; it is nil if there is only the whole.
	Phases  []PhaseName
	Weights Weights
	// Jackknife holds the weights again with each run left out in turn. It is
	// empty if they are exact.
	Jackknife []Weights
	// Beta is the inverse temperature.
	Beta float64
	// Relative is true if the weights are known only up to a common factor, so
	// that there is no free energy.
	Relative bool
	// Stretched is true if the weights were reached by reweighting too far. They then
	// serve only to show that a candidate is far behind.
	Stretched bool
	Sampling  Sampling
	// Warnings are reasons to distrust the error bars. More sweeps may clear them.
	Warnings []Warning
	// PhaseDraws, unless nil, is [Sampler.Draws] from one phase alone, however improbable. It gives
	// nil if the runs have not been there.
	PhaseDraws func(phase, count int) [][][]float64

	// Solution, unless nil, stands for the system from here on, as when an engine ends at one
	// approximate posterior. It has the same settings, and gives the estimates and criteria.
	Solution System
	// Approximation is set if the engine's free energy is not the true one.
	Approximation *Approximation
	// Scatter is how far, in nats, a typical search for the optimum ended above the best of
	// them. It is zero if there was only one, or the engine samples.
	Scatter float64
}

// Estimate computes a function of the weights, with its error.
func (p *Posterior) Estimate(f func(Weights) float64) Estimate {
	return Jackknife(len(p.Jackknife), func(run int) float64 { return f(p.Without(run)) })
}

// Without gives the weights with one run left out, or with none if run is
// negative or they are exact.
func (p *Posterior) Without(run int) Weights {
	if run < 0 || run >= len(p.Jackknife) {
		return p.Weights
	}
	return p.Jackknife[run]
}

// FreeEnergy is minus the log marginal likelihood.
func (p *Posterior) FreeEnergy() Estimate {
	return p.Estimate(func(w Weights) float64 { return -w.LogTotal() })
}

// SpecificHeat is the variance of the log-likelihood over the temperature squared.
func (p *Posterior) SpecificHeat() Estimate {
	return p.Estimate(func(w Weights) float64 {
		_, variance := w.Moments()
		return p.Beta * p.Beta * variance
	})
}

// RoughError is the standard error of a free energy, in nats, past which odds are not worth quoting: two of it
// are a factor of 400.
const RoughError = 3

// HasRoughOdds reports whether some candidate that may be the best has a [RoughError].
func (r *Result) HasRoughOdds() bool {
	least := math.Inf(1)
	for _, c := range r.Candidates {
		least = min(least, c.FreeEnergy.Value-c.LogPrior)
	}
	return slices.ContainsFunc(r.Candidates, func(c Candidate) bool {
		return c.FreeEnergy.SE >= RoughError && c.FreeEnergy.Value-c.LogPrior-2*c.FreeEnergy.SE < least
	})
}

// UnknownError stands for a standard error that could not be measured.
const UnknownError = 1e6

// Jackknife estimates f(-1), and its error from f(run) for each run left out.
// The error is widened to the standard deviation of Student's t, so that two of
// it cover about 95% however few the runs.
func Jackknife(runs int, f func(without int) float64) Estimate {
	estimate := Estimate{Value: f(-1)}
	if runs == 0 {
		return estimate
	}
	var sum, squares float64
	for run := range runs {
		change := f(run) - estimate.Value
		sum += change
		squares += change * change
	}
	n := float64(runs)
	estimate.SE = math.Sqrt(max(0, squares-sum*sum/n) * (n - 1) / n * (n - 1) / max(1, n-3))
	if !(estimate.SE < UnknownError) {
		estimate.SE = UnknownError
	}
	return estimate
}
