// Package gibbs runs a system's own Markov chain at one temperature, several times
// over: the heat bath, or Metropolis's rule.
//
// It is the plain method, and the fastest for each sweep. It gives no free
// energy, and near a first-order transition it changes phase very rarely. [Bridge] adds a free energy
// to chains that do move between their modes.
package gibbs

import (
	"context"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/internal/ensemble"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// System is a system with a Gibbs sampler of its own.
type System interface {
	ondo.System
	// NewChain starts the chain with the given index. Starts should differ widely.
	NewChain(rng *rand.Rand, index int) Chain
}

// Chain is one Markov chain at temperature 1.
type Chain interface {
	// Sweep updates every variable once, and returns the log-likelihood.
	Sweep() float64
	// Draw returns the state in a new slice.
	Draw() []float64
}

// HeatBather is a replica that can draw each of its variables given the others, which
// gives [Engine] every temperature.
type HeatBather interface{ HeatBath(beta float64) }

// Proposer is a replica that can move by Metropolis's rule.
type Proposer interface{ Metropolis(beta float64) }

// Engine is the engine named "gibbs": the heat bath.
type Engine struct {
	// MostWork, unless 0, is the work at which the runs end, in the units of [ondo.Coster].
	MostWork float64
}

// Name implements [ondo.Engine].
func (Engine) Name() string { return "gibbs" }

func hasChains(s ondo.System) bool {
	_, ok := s.(System)
	return ok && ondo.InverseTemperature(s) == 1
}

// Suits implements [ondo.Engine].
func (Engine) Suits(s ondo.System) bool { return hasChains(s) || exchange.Offers[HeatBather](s) }

// Start implements [ondo.Engine].
func (e Engine) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	if hasChains(s) {
		runs := newSampler(s, o, s.(System).NewChain)
		runs.mostWork = e.MostWork
		return runs, ctx.Err()
	}
	return newSampler(s, o, heldBy(s, HeatBather.HeatBath)), ctx.Err()
}

// Metropolis is the engine named "metropolis".
type Metropolis struct{}

// Name implements [ondo.Engine].
func (Metropolis) Name() string { return "metropolis" }

// Suits implements [ondo.Engine].
func (Metropolis) Suits(s ondo.System) bool { return exchange.Offers[Proposer](s) }

// Start implements [ondo.Engine].
func (Metropolis) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	return newSampler(s, o, heldBy(s, Proposer.Metropolis)), ctx.Err()
}

// Clusterable is a system whose replicas may be able to turn whole clusters.
type Clusterable interface{ Clusterable() bool }

// Clusterer is a replica of a [Clusterable] system.
type Clusterer interface {
	HeatBather
	Cluster(beta float64)
}

// Cluster is the engine named "cluster": each sweep of the heat bath is followed by a
// cluster move, which removes the slowing near a continuous transition.
type Cluster struct{}

// Name implements [ondo.Engine].
func (Cluster) Name() string { return "cluster" }

// Suits implements [ondo.Engine].
func (Cluster) Suits(s ondo.System) bool {
	system, ok := s.(Clusterable)
	return ok && system.Clusterable() && exchange.Offers[Clusterer](s)
}

// Start implements [ondo.Engine].
func (Cluster) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	runs := newSampler(s, o, heldBy(s, func(r Clusterer, beta float64) {
		r.HeatBath(beta)
		r.Cluster(beta)
	}))
	runs.cost += 10 * float64(s.Len()) // a cluster move visits each site, without vectors
	return runs, ctx.Err()
}

// held is a replica that stays at one temperature.
type held struct {
	exchange.Replica
	move func()
}

func (h held) Sweep() float64 {
	h.move()
	return h.LogLikelihood()
}

// Ordered is a system that knows a draw from its cold phase, or else gives nil. Every other
// chain starts there, so that a phase which is only metastable shows as disagreement.
type Ordered interface{ OrderedDraw() []float64 }

// heldBy makes chains that use one move of a system's replicas.
func heldBy[T any](s ondo.System, move func(replica T, beta float64)) func(*rand.Rand, int) Chain {
	starts := [2][]float64{nil, ensemble.OrderedDraw(s)}
	return func(rng *rand.Rand, index int) Chain {
		replica, beta := exchange.Replicas(s)(rng, starts[index%2]), ondo.InverseTemperature(s)
		mover := replica.(T)
		return held{replica, func() { move(mover, beta) }}
	}
}

func newSampler(s ondo.System, o ondo.Options, newChain func(*rand.Rand, int) Chain) *sampler {
	chains := make([]Chain, trace.Runs(ondo.Cost(s)))
	parallel.For(o.Threads, len(chains), func(_, i int) {
		chains[i] = newChain(o.Stream("chain", i), i)
		if m, ok := chains[i].(Marginaliser); ok {
			chains[i] = &evolving{Marginaliser: m, rng: o.Stream("evolution", i)}
		}
	})
	return &sampler{Trace: trace.New(s, len(chains), o), cost: ondo.Cost(s), threads: o.Threads, chains: chains}
}

type sampler struct {
	*trace.Trace
	cost, mostWork  float64
	threads, sweeps int
	chains          []Chain
	// evolved is the length at which [sampler.evolve] last acted.
	evolved int
}

func (s *sampler) Plan() ondo.RunPlan { return s.plan(128) }

func (s *sampler) plan(least int) ondo.RunPlan {
	// However costly they are, bounded runs may reach leastBounded sweeps.
	const leastBounded = 64
	sweep := 2 * s.cost * float64(len(s.chains))
	plan := trace.Plan(sweep, least)
	if s.mostWork > 0 {
		plan.Most = min(plan.Most, max(plan.First, leastBounded, int(s.mostWork/sweep)))
	}
	return plan
}

// roundWork is what each chain does between looks at the context, in the units of [ondo.Coster].
const roundWork = 1e7

func (s *sampler) Advance(ctx context.Context, sweeps int) {
	// Short rounds keep the chains level if the context ends.
	for s.sweeps < sweeps && ctx.Err() == nil {
		s.evolve()
		until := min(sweeps, s.sweeps+max(1, int(roundWork/s.cost)))
		s.Prepare(until/4, until) // the first quarter is warm-up
		parallel.For(s.threads, len(s.chains), func(_, i int) {
			// Where even one sweep of them all is long, the last chains go without it.
			if s.cost > roundWork && ctx.Err() != nil {
				return
			}
			for sweep := s.sweeps; sweep < until; sweep++ {
				s.sweep(i, sweep)
			}
		})
		s.sweeps = until
	}
}

// sweep spares a replica its log-likelihood where that is not kept. On a lattice it costs as much as the move.
func (s *sampler) sweep(chain, sweep int) {
	switch replica, isHeld := s.chains[chain].(held); {
	case s.Wants(sweep):
		s.Add(chain, sweep, s.chains[chain].Sweep(), s.chains[chain].Draw())
	case isHeld:
		replica.move()
	default:
		s.chains[chain].Sweep()
	}
}

func (s *sampler) Posterior(target ondo.System) *ondo.Posterior {
	p := s.Trace.Posterior(target, nil)
	if p != nil {
		p.Sampling = ondo.Sampling{Runs: len(s.chains), Sweeps: s.sweeps}
	}
	return p
}
