package gibbs

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ondo-bayes/ondo"
)

func TestOnlyUnmixedRunsWidenTheError(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for apart, want := range map[float64]float64{0: 0, 100: stuckError} {
		runs := make([][][]float64, 16)
		for run := range runs {
			for range 50 {
				runs[run] = append(runs[run], []float64{rng.NormFloat64(), rng.NormFloat64() + apart*float64(run%2)})
			}
		}
		logTotals := make([]float64, 1+len(runs))
		widen(logTotals[1:], unmixedError(runs), rng)
		got := ondo.Jackknife(len(runs), func(without int) float64 { return logTotals[1+without] })
		// The jackknife allows for the scatter of its own estimate.
		if math.Abs(got.SE-want*math.Sqrt(15.0/13)) > 0.01 {
			t.Errorf("runs that are %g apart give %v, want the error %g", apart, got, want)
		}
	}
}
