package ondo_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/model/custom"
	"github.com/ondo-bayes/ondo/model/mixture"
)

// How many clusters are there?
func Example() {
	rng := rand.New(rand.NewPCG(1, 2))
	var lengths []float64
	for i := range 300 {
		lengths = append(lengths, 20+6*float64(i%2)+rng.NormFloat64())
	}
	model, err := mixture.New(ondo.Matrix{Names: []string{"length"}, Columns: [][]float64{lengths}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := fit.Run(context.Background(), model, fit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("components:", result.Hyper["components"])
	fmt.Printf("weights: %.1f\n", result.Estimate["weights"])
	fmt.Println("verdict:", result.Phase.Verdict, "trusted:", result.Trusted)
	// Output:
	// components: 2
	// weights: [0.5 0.5]
	// verdict: stable trusted: true
}

// A new model needs only its prior and its likelihood. Here counts are Poisson, and
// their rate has an exponential prior, so that the answer is known: 15.33.
func Example_newModel() {
	counts := []float64{3, 1, 4, 1, 5, 2, 2, 3}
	model := custom.Model{
		Title: "counts", Parameters: []string{"rate"}, Rows: len(counts), Defaults: map[string]float64{"prior_mean": 2},
		DrawPrior: func(rng *rand.Rand, hyper map[string]float64) []float64 {
			return []float64{hyper["prior_mean"] * rng.ExpFloat64()}
		},
		LogPrior: func(theta []float64, hyper map[string]float64) float64 {
			if theta[0] <= 0 {
				return math.Inf(-1)
			}
			return -theta[0]/hyper["prior_mean"] - math.Log(hyper["prior_mean"])
		},
		LogLikelihood: func(theta []float64, _ map[string]float64, row int) float64 {
			logFactorial, _ := math.Lgamma(counts[row] + 1)
			return counts[row]*math.Log(theta[0]) - theta[0] - logFactorial
		},
	}
	result, err := fit.Run(context.Background(), model, fit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("free energy %.0f by %s, %s\n", result.FreeEnergy.Value, result.Engine, result.Phase.Verdict)
	fmt.Println("within its error:", math.Abs(result.FreeEnergy.Value-15.33) < 3*result.FreeEnergy.SE)
	// Output:
	// free energy 15 by exchange, stable
	// within its error: true
}
