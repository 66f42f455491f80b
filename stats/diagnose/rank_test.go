package diagnose

import (
	"math/rand/v2"
	"testing"
)

// Workers share out parameters as they come free, so a workspace's past must leave no trace.
func TestSummaryDoesNotDependOnEarlierOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var used Workspace
	for range 50 {
		chains := make([][]float64, 4)
		for i := range 400 {
			chains[i%4] = append(chains[i%4], float64(rng.IntN(300)))
		}
		if got, want := used.Summarise(chains), Summarise(chains); got != want {
			t.Fatalf("a used workspace gives %+v, and a new one %+v", got, want)
		}
	}
}
