package seeded

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ondo-bayes/ondo"
)

// jackknifed is the mean of eight normal values, with its error times a factor.
func jackknifed(rng *rand.Rand, bias, factor float64) ondo.Estimate {
	var values [8]float64
	total := 0.0
	for i := range values {
		values[i] = bias + math.Sqrt(8)*rng.NormFloat64()
		total += values[i]
	}
	mean := ondo.Jackknife(8, func(without int) float64 {
		if without < 0 {
			return total / 8
		}
		return (total - values[without]) / 7
	})
	mean.SE *= factor
	return mean
}

func TestCoverageFailsWrongErrorsAndPassesRightOnes(t *testing.T) {
	const trials = 1000
	for _, c := range []struct {
		runs         int
		bias, factor float64
		fault        string
		least, most  int
	}{
		{LeastRuns, 0, 1, "", 0, 6},
		{LeastRuns, 0, 1.0 / 3, "too small", 950, trials},
		{LeastRuns, 0, 3, "inflated", 950, trials},
		{LeastRuns, 0, 0, "too small", trials, trials},
		{LeastRuns, math.NaN(), 1, "too small", trials, trials},
		{4 * LeastRuns, 1, 1.2, "biased", 900, trials},
		{3, 0, 1, "too few", trials, trials},
	} {
		rng, failed := rand.New(rand.NewPCG(1, 2)), 0
		for range trials {
			var coverage Coverage
			for range c.runs {
				coverage.Add(jackknifed(rng, c.bias, c.factor), 0)
			}
			if err := coverage.Err(); err != nil && strings.Contains(err.Error(), c.fault) {
				failed++
			}
		}
		if failed < c.least || failed > c.most {
			t.Errorf("%+v: %d of %d failed", c, failed, trials)
		}
	}
}
