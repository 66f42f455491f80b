package hmm

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// wildPrior counts tame and wild rows. With one in fifty expected, data that have none pay a few nats at most.
var wildPrior = family.Categorical{49, 1}

func uniform(outcomes int) family.Categorical { return slices.Repeat([]float64{1}, outcomes) }

func (s *system) movePrior(from int) family.Categorical {
	counts := slices.Repeat([]float64{s.alpha}, s.states)
	counts[from] = s.stay
	return counts
}

// conjugate is what the model needs of a [family.Family].
type conjugate interface {
	LogMarginal(stats []float64) float64
	Expected(eta, stats []float64)
	Draw(eta, stats []float64, v family.Variates)
	LogPrior(eta []float64) float64
	Coordinates(stats []float64) family.Coordinates
}

// factor is one of the independent parts of the prior, with its place in eta and in stats. The outputs have no
// family here, since theirs serves one goroutine.
type factor struct {
	conjugate
	from, to int
}

func (s *system) listFactors() (factors []factor) {
	at := 0
	add := func(f conjugate, size int) { factors, at = append(factors, factor{f, at, at + size}), at+size }
	add(uniform(s.states), s.states)
	for state := range s.states {
		add(s.movePrior(state), s.states)
		add(nil, s.inputs)
	}
	if s.Wild {
		add(wildPrior, len(wildPrior))
	}
	return factors
}

func (s *system) eachFactor(visit func(factor)) {
	s.withEmission(func(emission *family.LaggedEmission) {
		for _, f := range s.factors {
			if f.conjugate == nil {
				f.conjugate = emission
			}
			visit(f)
		}
	})
}

// logMarginal is the log probability of some hidden variables with the data, less the rows' offsets.
func (s *system) logMarginal(stats []float64) (log float64) {
	s.eachFactor(func(f factor) { log += f.LogMarginal(stats[f.from:f.to]) })
	return log + s.logPrior
}

// expected is the posterior mean of eta.
func (s *system) expected(stats []float64) []float64 {
	eta := s.zeros()
	s.eachFactor(func(f factor) { f.Expected(eta[f.from:f.to], stats[f.from:f.to]) })
	return eta
}

// drawEta draws from the posterior given the stats.
func (s *system) drawEta(eta, stats []float64, v family.Variates) {
	s.eachFactor(func(f factor) { f.Draw(eta[f.from:f.to], stats[f.from:f.to], v) })
}

// LogPrior implements [ondo.Density]. Like logMarginal it includes the structure's.
func (s *system) LogPrior(draw []float64) (log float64) {
	s.eachFactor(func(f factor) { log += f.LogPrior(draw[f.from:f.to]) })
	return log + s.logPrior
}

// LogCollapsed implements [gibbs.Bridgeable]: the probability of the moves in a chain's draw.
func (s *system) LogCollapsed(draw []float64) (log float64) {
	for state := range s.states {
		moves, _ := s.part(s.imputedOf(draw), state)
		log += s.movePrior(state).LogMarginal(moves)
	}
	return log
}

// Redraw implements [gibbs.Bridgeable].
func (s *system) Redraw(draw []float64, seed *rand.Rand) []float64 {
	draw, rng := slices.Clone(draw), simd.NewRand(seed)
	for state := range s.states {
		logs, _ := s.part(draw, state)
		moves, _ := s.part(s.imputedOf(draw), state)
		s.movePrior(state).Draw(logs, moves, rng)
	}
	draw[s.size()] = math.NaN()
	return draw
}
