package fit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/criteria"
	"github.com/ondo-bayes/ondo/stats/diagnose"
)

const (
	temperedChainCount = 8
	// Work is in the units of [ondo.Coster]: that of a first look, what is affordable
	// however quick the fit, and the most that a tolerance can ask for.
	firstChainWork, affordableChainWork, mostChainWork = 4e7, 5e8, 6e10
	// A first look has between so many sweeps. With the least, independent draws would just
	// measure a large coefficient to 3%.
	leastChain, longestFirstChain = 320, 1000
	// mostChain bounds the memory.
	mostChain = 1 << 19
	// meltedShare of the inverse temperature is where half of the chains start to cool.
	meltedShare = 1.0 / 16
	// mostChainRHat keeps the variance between chains within a tenth of that within them.
	mostChainRHat = 1.05
)

// temperedChains is [temperedRuns] by plain chains that start from the fit's draws. Half of
// them are heated and cooled first, so that a phase which is only metastable shows as disagreement.
type temperedChains struct {
	options    ondo.Options
	newReplica func(chain int) exchange.Replica
	beta       float64
	// cost is that of a sweep of every chain, and fitted about that of the fit itself.
	cost, fitted, effort float64
	replicas             []exchange.Replica
	logLiks              [][]float64
}

func (f *Fit) newTemperedChains(beta, effort float64) *temperedChains {
	best, draws := f.best(), slices.Concat(f.summarise().chains...)
	move, sampling := exchange.MoveCost(best.system), best.posterior.Sampling
	return &temperedChains{
		options: f.options.Options, beta: beta, effort: effort,
		cost: temperedChainCount * move, fitted: float64(sampling.Runs*sampling.Sweeps) * move,
		newReplica: func(chain int) exchange.Replica {
			start := draws[chain*len(draws)/temperedChainCount]
			return exchange.Replicas(best.system)(f.options.Stream("tempered", chain), start)
		},
		replicas: make([]exchange.Replica, temperedChainCount), logLiks: make([][]float64, temperedChainCount),
	}
}

func (c *temperedChains) plan() (first, affordable, most int) {
	look := min(longestFirstChain, max(leastChain, firstChainWork/c.cost))
	affordable = int(min(mostChain, max(affordableChainWork, c.fitted)/c.cost))
	return int(c.effort * look), affordable, int(min(mostChain, max(16*look, mostChainWork/c.cost)))
}

func (c *temperedChains) advance(ctx context.Context, sweeps int) {
	parallel.For(c.options.Threads, len(c.replicas), func(_, chain int) {
		if c.replicas[chain] == nil && ctx.Err() == nil {
			c.replicas[chain] = c.newReplica(chain)
			if chain%2 == 1 {
				c.meltAndCool(ctx, c.replicas[chain], sweeps/4)
			}
		}
		for replica := c.replicas[chain]; len(c.logLiks[chain]) < sweeps && ctx.Err() == nil; {
			replica.Explore(c.beta)
			c.logLiks[chain] = append(c.logLiks[chain], replica.LogLikelihood())
		}
	})
}

func (c *temperedChains) meltAndCool(ctx context.Context, replica exchange.Replica, moves int) {
	for move := 0; move < moves && ctx.Err() == nil; move++ {
		replica.Explore(c.beta * math.Pow(meltedShare, 1-float64(move)/float64(moves)))
	}
}

func (c *temperedChains) measure() temperedEstimates {
	kept := make([][]float64, len(c.logLiks))
	for chain, logLiks := range c.logLiks {
		kept[chain] = logLiks[len(logLiks)/5:]
	}
	var found temperedEstimates
	found.wbic, found.coefficient = criteria.Tempered(kept, c.beta)
	found.coefficient.SE = max(found.coefficient.SE, c.beta*c.beta*errorBetween(kept, stat.Variance))
	found.wbic.SE = max(found.wbic.SE, errorBetween(kept, stat.Mean))
	summary := diagnose.Summarise(kept)
	// The summary is empty if a chain is, or if it met an impossible state.
	found.mixed = summary != ondo.Parameter{} && summary.RHat <= mostChainRHat
	return found
}

// errorBetween is a statistic's error by leaving out each chain. It sees rare long stays in
// another phase, which autocorrelations miss.
func errorBetween(chains [][]float64, statistic func(values, weights []float64) float64) float64 {
	return ondo.Jackknife(len(chains), func(without int) float64 {
		if without < 0 {
			return statistic(slices.Concat(chains...), nil)
		}
		return statistic(slices.Concat(slices.Concat(chains[:without], chains[without+1:])...), nil)
	}).SE
}
