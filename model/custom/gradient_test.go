package custom_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/model/custom"
)

// ring is y ~ N(mu[1]^2 + mu[2]^2, 1/16) with standard normal priors.
func ring(y float64) custom.Model {
	type hyper = map[string]float64
	miss := func(mu []float64) float64 { return y - mu[0]*mu[0] - mu[1]*mu[1] }
	return custom.Model{
		Title: "ring", Parameters: []string{"mu[1]", "mu[2]"}, Rows: 1,
		DrawPrior: func(rng *rand.Rand, _ hyper) []float64 { return []float64{rng.NormFloat64(), rng.NormFloat64()} },
		LogPrior:  func(mu []float64, _ hyper) float64 { return (miss(mu)-y)/2 - math.Log(2*math.Pi) },
		LogLikelihood: func(mu []float64, _ hyper, _ int) float64 {
			return math.Log(8/math.Pi)/2 - 8*miss(mu)*miss(mu)
		},
		PriorGradient: func(sum, mu []float64, _ hyper) { sum[0], sum[1] = sum[0]-mu[0], sum[1]-mu[1] },
		LikelihoodGradient: func(sum, mu []float64, _ hyper, _ int) {
			for j := range mu {
				sum[j] += 32 * miss(mu) * mu[j]
			}
		},
		Observed: func(int) []float64 { return []float64{y} },
	}
}

func TestGradientsBringHamiltonianMonteCarlo(t *testing.T) {
	r, err := fit.Run(context.Background(), ring(4), fit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// The squared radius is exponential with the mean 2.
	want := math.Ln2 + 2 - 1.0/128
	if f := r.FreeEnergy; r.Engine != "hmc" || !r.Trusted || math.Abs(f.Value-want) > 4*f.SE || r.Observed.Count != 1 {
		t.Errorf("%s gives %v, for %.3f; warnings: %v", r.Engine, f, want, r.Warnings)
	}
}

func TestWrongGradientIsRefused(t *testing.T) {
	m := ring(4)
	m.PriorGradient = func(sum, mu []float64, _ map[string]float64) { copy(sum, mu) }
	if _, err := m.At(nil); err == nil || !strings.Contains(err.Error(), "PriorGradient is not") {
		t.Errorf("the error is %v", err)
	}
	m.PriorGradient = nil
	if _, err := m.At(nil); err == nil || !strings.Contains(err.Error(), "both") {
		t.Errorf("the error is %v", err)
	}
}
