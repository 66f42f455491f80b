// Package exchange is replica exchange between a system's prior and its
// posterior, with the likelihood raised to a ladder of powers.
//
// Even and odd neighbours swap in turn, which is not reversible and carries a
// replica along the ladder instead of letting it diffuse (Syed, Bouchard-Côté,
// Deligiannidis and Doucet, 2022). The ladder tunes its own rungs and their
// number, so that every swap is about as often refused. The free energy is the
// sum of Bennett's ratios between rungs, and its error comes from independent
// ladders.
package exchange

import (
	"context"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
)

// System is a system with moves of its own. One that has none can be a
// [Continuous] instead.
type System interface {
	ondo.System
	// NewReplica starts from a draw, or from the prior if start is nil.
	NewReplica(rng *rand.Rand, start []float64) Replica
}

// Replica is one Markov chain whose temperature can change between moves.
type Replica interface {
	// Explore makes a move that leaves prior x likelihood^beta unchanged. At 0 it
	// should draw afresh from the prior.
	Explore(beta float64)
	LogLikelihood() float64
	// Draw returns the state in a new slice.
	Draw() []float64
}

// Replicas returns the maker of a system's replicas, or nil if it has none.
func Replicas(s ondo.System) func(rng *rand.Rand, start []float64) Replica {
	switch system := s.(type) {
	case System:
		return system.NewReplica
	case Continuous:
		return func(rng *rand.Rand, start []float64) Replica { return newSlicer(system, rng, start) }
	}
	return nil
}

// Engine is the engine named "exchange".
type Engine struct{}

// Name implements [ondo.Engine].
func (Engine) Name() string { return "exchange" }

// Suits implements [ondo.Engine].
func (Engine) Suits(s ondo.System) bool { return Replicas(s) != nil }

// Start implements [ondo.Engine].
func (Engine) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	return newSampler(s, o), ctx.Err()
}
