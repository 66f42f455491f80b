package image

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Under Poisson noise a sample is a count times the image's step, and the channels are independent.

func (m *model) count(sample float64) float64 { return math.Floor(sample/m.step + 0.5) }

// leastExpected keeps an expected count above 0, from which EM could not move a level.
const leastExpected = 1e-4

func (m *model) expectedCount(mean float64) float64 { return max(mean/m.step, leastExpected) }

func logPoisson(count, expected float64) float64 {
	return count*math.Log(expected) - expected - numerics.LogGamma(count+1)
}

// logPoissonTail is the log probability of a count or more if side is 1, and of that or fewer if it is -1.
func logPoissonTail(side, count, expected float64) float64 {
	tail := 1.0
	switch {
	case side < 0 && count < 0:
		tail = 0
	case side < 0:
		tail = mathext.GammaIncRegComp(count+1, expected)
	case count > 0:
		tail = mathext.GammaIncReg(count, expected)
	}
	if tail == 0 && count >= 0 { // it has underflowed, and its first term is nearly all of it
		return logPoisson(count, expected)
	}
	return math.Log(tail)
}

// logPoisson is [strip.logUnstruck] for counts.
func (s *strip) logPoisson(logs []float64) {
	// The whitened gaps are not needed, so their room is used.
	counts, expected, terms := s.plane(s.whitened[:], 0), s.plane(s.whitened[:], 1), s.plane(s.whitened[:], 2)
	clear(logs)
	for j := range s.Channels {
		for x, sample := range s.plane(s.samples[:], j) {
			counts[x] = s.count(sample)
		}
		s.applyWith(simd.MapDiv, expected, s.plane(s.means[:], j), s.step)
		s.applyWith(simd.MapMax, expected, expected, leastExpected)
		simd.Log(terms, expected)
		simd.Apply(simd.MapMul, terms, terms, counts)
		s.applyWith(simd.MapAdd, counts, counts, 1)
		simd.Apply(simd.MapLogGamma, counts, counts, counts)
		for x := range logs {
			logs[x] += terms[x] - expected[x] - counts[x]
		}
	}
	for _, x := range s.clippedAt {
		logs[x] = logPoissonTail(s.side(s.samples[x]), s.count(s.samples[x]), expected[x])
	}
	s.applyWith(simd.MapAdd, logs, logs, s.kept)
}

// poissonBeyond is the expected value of a clipped sample.
func (m *model) poissonBeyond(side, sample, mean float64) float64 {
	count, expected := m.count(sample), m.expectedCount(mean)
	return m.step * expected * math.Exp(logPoissonTail(side, count-1, expected)-logPoissonTail(side, count, expected))
}
