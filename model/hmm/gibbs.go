package hmm

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// sweepsPerJump makes the merge-split moves about half of the work for one column. Without them, one fit in
	// three of five states to the yearly sunspots ended untrusted.
	sweepsPerJump = 4
	// With more than mostJumpRows rows for each state, a split that is drawn row by row is hardly ever accepted.
	mostJumpRows = 100
	// tiny keeps a logarithm finite.
	tiny = 1e-250
)

// sampler draws the parameters given the states, and all the states given the parameters.
type sampler struct {
	*mode
	seed *rand.Rand
	rng  *simd.Rand
	draw []float64
	// period is the number of sweeps between merge-split moves, or 0 for none.
	sweeps, period int
}

// NewChain implements [gibbs.System] and [gibbs.Transform].
func (m *mode) NewChain(seed *rand.Rand, _ int) gibbs.Chain {
	s := &sampler{mode: m, seed: seed, rng: simd.NewRand(seed), draw: append(make([]float64, m.size()+1), m.stats...)}
	if m.states > 2 && m.Len() <= mostJumpRows*m.states && m.isLinear() {
		// A move weighs the rows of two states twice each, at about a third of the cost of an update.
		s.period = max(sweepsPerJump, int(2*m.updateCost*float64(m.Len()/m.states)/m.Cost()))
	}
	return s
}

func (s *sampler) Sweep() (logLik float64) {
	logLik, _ = s.SweepWith(nil)
	return logLik
}

// SweepWith implements [gibbs.Marginaliser]. The step may be nil.
func (s *sampler) SweepWith(step []float64) (logLik float64, accepted bool) {
	imputed := s.imputedOf(s.draw)
	if s.sweeps++; s.period > 0 && s.sweeps%s.period == 0 {
		copy(imputed, s.statsOf(s.mergeSplit(s.drawPath(s.draw, s.seed), s.rng)))
	}
	s.drawEta(s.draw, imputed, s.rng)
	proposal, logPriorRatio := s.propose(step)
	s.with(s.draw, func(c *chain) {
		logLik = c.filter(false)
		if proposal != nil {
			s.with(proposal, func(other *chain) {
				proposed := other.filter(false)
				if accepted = s.rng.Accept(proposed - logLik + logPriorRatio); accepted {
					logLik = proposed
					copy(s.draw, proposal)
					other.impute(imputed, s.rng)
				}
			})
		}
		if !accepted {
			c.impute(imputed, s.rng)
		}
	})
	s.draw[s.size()] = logLik
	return logLik, accepted
}

// propose gives the eta that lies a step from the chain's, or nil if there is none.
func (s *sampler) propose(step []float64) (eta []float64, logPriorRatio float64) {
	if step == nil {
		return nil, 0
	}
	point := s.Point(s.Draw())
	here, logVolumeHere := s.mode.Draw(point)
	floats.Add(point, step)
	eta, logVolume := s.mode.Draw(point)
	if here == nil || eta == nil {
		return nil, 0
	}
	return eta, s.LogPrior(eta) + logVolume - s.LogPrior(here) - logVolumeHere
}

func (s *sampler) Draw() []float64 {
	draw := slices.Clone(s.draw)
	if order := s.labelling(draw); !slices.IsSorted(order) {
		s.permute(draw, s.draw, order)
		s.permute(s.imputedOf(draw), s.imputedOf(s.draw), order)
	}
	return draw
}

// labelling undoes label switching. It gives the state of a draw that best explains each state of the mode: its
// outputs, and how long it lasts.
func (m *mode) labelling(draw []float64) []int {
	k := m.states
	logLiks, order := make([]float64, k*k), make([]int, k)
	for state := range k {
		logMoves, eta := m.part(draw, state)
		stay, leave := logMoves[state], math.Log(max(-math.Expm1(logMoves[state]), tiny))
		for own := range k {
			moves, stats := m.part(m.stats, own)
			// The small extra count parts states of the mode that are both empty.
			stays, leaves := moves[own]+float64(own)/float64(k), floats.Sum(moves)-moves[own]
			logLiks[own*k+state] = floats.Dot(eta, stats) + stays*stay + leaves*leave
		}
	}
	new(assign.Solver).Best(order, logLiks)
	return order
}
