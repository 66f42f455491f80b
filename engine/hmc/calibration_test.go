package hmc_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo/internal/seeded"
)

func TestCalibrationOfTheFreeEnergy(t *testing.T) {
	count, covered, all := seeded.Runs(1, 20), 0, 0
	for _, k := range cases() {
		inside, bias := 0, 0.0
		for seed := range count {
			f := k.weigh(t, withSeed(100+seed)).FreeEnergy
			if bias += (f.Value + k.logTotal) / float64(count); math.Abs(f.Value+k.logTotal) <= 2*f.SE+1e-6 {
				inside++
			}
		}
		t.Logf("%s: two standard errors cover %d of %d; the mean error is %.4f", k.name, inside, count, bias)
		covered, all = covered+inside, all+count
	}
	if t.Logf("coverage %d of %d", covered, all); (distuv.Binomial{N: float64(all), P: 0.93}).CDF(float64(covered)) < 0.005 {
		t.Error("the error bars are too small")
	}
}

// Simulation-based calibration: the truth's rank among the draws is uniform.
func TestCalibrationOfAFunnel(t *testing.T) {
	const bins = 5
	count, k := seeded.Runs(15, 300), funnel()
	ranks := map[string]*[bins]float64{"mu": {}, "tau": {}, "theta[1]": {}}
	for seed := range count {
		o := withSeed(seed)
		rng := o.Stream("truth", 0)
		truth := map[string]float64{"mu": 5 * rng.NormFloat64(), "tau": rng.ExpFloat64()}
		for i := range slices.Backward(k.y) {
			truth["theta[1]"] = truth["mu"] + truth["tau"]*rng.NormFloat64()
			k.y[i] = truth["theta[1]"] + rng.NormFloat64()
		}
		o.Sweeps = 32
		r := k.weigh(t, o)
		draws := slices.Concat(r.Draws.Chains...)
		for name, counts := range ranks {
			below, j := 0, slices.Index(r.Draws.Names, name)
			for _, draw := range draws {
				if draw[j] < truth[name] {
					below++
				}
			}
			counts[below*bins/(len(draws)+1)]++
		}
	}
	for name, counts := range ranks {
		squares, each := 0.0, float64(count)/bins
		for _, seen := range counts {
			squares += (seen - each) * (seen - each) / each
		}
		p := distuv.ChiSquared{K: bins - 1}.Survival(squares)
		if t.Logf("%s: ranks %v, p = %.3f", name, *counts, p); p < 0.001 {
			t.Errorf("the ranks of %s are not uniform", name)
		}
	}
}
