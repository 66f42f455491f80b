// Package gibbs runs a system's own Markov chain, several times over.
//
// It is the plain method, and the fastest for each sweep. It gives no free
// energy, and near a first-order transition it changes phase very rarely.
package gibbs

import (
	"context"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// System is what the engine needs of a system.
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

// Engine is the engine named "gibbs".
type Engine struct{}

// Name implements [ondo.Engine].
func (Engine) Name() string { return "gibbs" }

// Suits implements [ondo.Engine].
func (Engine) Suits(s ondo.System) bool {
	_, ok := s.(System)
	return ok && ondo.InverseTemperature(s) == 1
}

// Start implements [ondo.Engine].
func (Engine) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	chains := make([]Chain, trace.Runs(ondo.Cost(s)))
	parallel.For(o.Threads, len(chains), func(_, i int) { chains[i] = s.(System).NewChain(o.Stream("chain", i), i) })
	return &sampler{Trace: trace.New(s, len(chains), o), cost: ondo.Cost(s), threads: o.Threads, chains: chains}, ctx.Err()
}

type sampler struct {
	*trace.Trace
	cost            float64
	threads, sweeps int
	chains          []Chain
}

func (s *sampler) Plan() (first, most int) { return trace.Plan(2*s.cost*float64(len(s.chains)), 128) }

func (s *sampler) Advance(ctx context.Context, sweeps int) {
	// Short rounds keep the chains level if the context ends.
	for s.sweeps < sweeps && ctx.Err() == nil {
		until := min(sweeps, s.sweeps+max(1, int(1e7/s.cost)))
		s.Prepare(until/4, until)
		parallel.For(s.threads, len(s.chains), func(_, i int) {
			for sweep := s.sweeps; sweep < until; sweep++ {
				if logLik := s.chains[i].Sweep(); s.Wants(sweep) {
					s.Add(i, sweep, logLik, s.chains[i].Draw())
				}
			}
		})
		s.sweeps = until
	}
}

func (s *sampler) Posterior(target ondo.System) *ondo.Posterior {
	p := s.Trace.Posterior(target, nil)
	if p != nil {
		p.Sampling = ondo.Sampling{Runs: len(s.chains), Sweeps: s.sweeps}
	}
	return p
}
