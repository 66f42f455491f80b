package fit

import (
	"context"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/criteria"
)

// temperedWork is spent on WBIC, in the units of [ondo.Coster]. WBIC differs from
// the free energy by several nats anyway, so more would be wasted.
const temperedWork = 4e7

// AddTempered samples at inverse temperature 1/log n, and adds WBIC and the learning
// coefficient to a result, with some share of the effort that [Run] spends on them.
func (f *Fit) AddTempered(ctx context.Context, result *ondo.Result, effort float64) {
	system, starts := f.Best(), f.summarise().chains
	newReplica := exchange.Replicas(system)
	_, probes := f.best().sampler.(ondo.Prober)
	if _, pointwise := system.(ondo.Pointwise); !pointwise || newReplica == nil && !probes || starts == nil || system.Len() < 3 || f.stopped(ctx) {
		return
	}
	beta, cost := 1/math.Log(float64(system.Len())), 4*ondo.Cost(system)
	if probes {
		f.probedTempered(ctx, result, beta)
		return
	}
	f.options.report(Progress{Stage: "WBIC"})
	if _, own := system.(exchange.System); !own {
		cost *= 5
	}
	length := int(min(2000, max(40, effort*temperedWork/cost/float64(len(starts)))))
	logLiks := make([][]float64, len(starts))
	parallel.For(f.options.Threads, len(starts), func(_, c int) {
		replica := newReplica(f.options.Stream("tempered", c), starts[c][0])
		for step := -length / 3; step < length && ctx.Err() == nil; step++ {
			if replica.Explore(beta); step >= 0 {
				logLiks[c] = append(logLiks[c], replica.LogLikelihood())
			}
		}
	})
	if ctx.Err() == nil {
		wbic, lambda := criteria.Tempered(logLiks, beta)
		result.WBIC, result.LearningCoefficient = &wbic, &lambda
	}
}
