package phase

import (
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
)

// Forecast extends a posterior to more or fewer rows like those seen.
//
// A phase's free energy is about nL + lambda log n, and its slope in n is the
// generalisation loss, which leave-one-out measures. So at t times the rows its
// log weight has changed by (t-1) elpd + lambda (t - 1 - log t).
type Forecast struct {
	here *ondo.Posterior
	// Each phase's elpd and lambda, less the leading phase's.
	slopes  []ondo.Estimate
	lambdas []float64
}

// mostFactor bounds a forecast, whose error grows with its reach.
const mostFactor = 4

// NewForecast asks elpd for the leave-one-out log density, summed over rows, of the
// leading phase alone and of each that might overtake it. The others, and any for
// which it reports false, keep their odds.
func NewForecast(here *ondo.Posterior, rows int, elpd func(phase int) (ondo.Estimate, bool)) Forecast {
	f := Forecast{here, make([]ondo.Estimate, len(here.Weights)), make([]float64, len(here.Weights))}
	leader := here.Weights[Leader(here.Weights)]
	leading := sync.OnceValues(func() (ondo.Estimate, bool) { return elpd(Leader(here.Weights)) })
	for phase, rival := range here.Weights {
		if rival == leader || !mightOvertake(rival, leader, here.Beta) {
			continue
		}
		base, ok := leading()
		if !ok {
			return Forecast{}
		}
		if own, ok := elpd(phase); ok {
			slope := here.Beta * (own.Value - base.Value)
			f.slopes[phase] = ondo.Estimate{Value: slope, SE: math.Hypot(own.SE, base.SE)}
			// Each estimate of lambda can be far too large, so the one nearer 0 is taken:
			// the variance where a component fits one row or prior and data disagree, and
			// the price paid so far where the prior is wide.
			byVariance := learning(rival, here.Beta) - learning(leader, here.Beta)
			byPrice := (slope - rival.Log + leader.Log) / max(1, math.Log(float64(rows))-1)
			f.lambdas[phase] = max(min(byVariance, byPrice), min(max(byVariance, byPrice), 0))
		}
	}
	return f
}

func learning(w ondo.Weight, beta float64) float64 { return beta*beta*w.Variance + w.Idle }

// mightOvertake screens a rival with a rough forecast, in which the mean
// log-likelihood stands for -nL and its variance for lambda.
func mightOvertake(rival, leader ondo.Weight, beta float64) bool {
	const margin = 3
	return slices.ContainsFunc([]float64{1.0 / mostFactor, 1, mostFactor}, func(t float64) bool {
		change := (t-1)*beta*(rival.Mean-leader.Mean) - (learning(rival, beta)-learning(leader, beta))*math.Log(t)
		return rival.Log-leader.Log+change > -margin
	})
}

// At is the posterior to expect from t times the rows, or nil if that is too far.
func (f Forecast) At(t float64) *ondo.Posterior {
	if f.here == nil || math.Abs(math.Log(t)) > math.Log(mostFactor)+1e-6 {
		return nil
	}
	runs := max(len(f.here.Jackknife), 8)
	// The slopes' errors enter the jackknife as alternating shifts.
	move := func(run int, shift float64) ondo.Weights {
		moved := slices.Clone(f.here.Without(run))
		for phase, slope := range f.slopes {
			moved[phase].Log += (t-1)*(slope.Value+shift*slope.SE) + f.lambdas[phase]*(t-1-math.Log(t))
		}
		return moved
	}
	forecast := &ondo.Posterior{Phases: f.here.Phases, Weights: move(-1, 0), Beta: f.here.Beta, Relative: true}
	for run := range runs {
		forecast.Jackknife = append(forecast.Jackknife, move(run, float64(1-run/2%2*2)/math.Sqrt(float64(runs-1))))
	}
	return forecast
}
