package fit

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Draws that have seen no tail scatter too little to show the error of their variance.
func TestAShortLookAllowsForAMissedTail(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	runs := &temperedChains{beta: 1, effort: 0.15, chains: make([]temperedChain, temperedChainCount)}
	for i := range runs.chains {
		for range 100 {
			runs.chains[i].logLiks = append(runs.chains[i].logLiks, rng.Float64())
		}
	}
	got := runs.measure().coefficient
	if want := math.Sqrt(2.0/640) / 12; math.Abs(got.SE/want-1) > 0.2 {
		t.Errorf("the coefficient is %v, want the error %.4f", got, want)
	}
}
