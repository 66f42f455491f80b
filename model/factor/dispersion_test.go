package factor

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// cellUnder gives a cell's log density and its expected events, as a pass computes them.
func cellUnder(law scatter, mean, cell float64) (logDensity, events float64) {
	means, cells := slices.Repeat([]float64{mean}, simd.Whole(1)), make([]float64, simd.Whole(1))
	cells[0] = cell
	data := &countData{cells: newCells([]Matrix{{Rows: 1, Columns: 1, Dense: [][]float64{{cell}}}})}
	if data.logFactorials = numerics.LogGamma(cell + 1); cell > 0 {
		data.logCells = math.Log(cell)
	}
	logDensity = law.ratios(means, cells, true) - law.constant(data) - law.exposure()*mean
	return logDensity, means[0] * mean
}

func TestNegativeBinomialMatchesItsClosedForm(t *testing.T) {
	for _, excess := range []float64{0.1, 3, 500} {
		for _, mean := range []float64{1e-90, 0.02, 1, 40, 1e4} {
			for _, count := range []float64{0, 1, 2, 17, 3000} {
				shape, events := mean/excess, 0.0
				want := -shape*math.Log1p(excess) - count*math.Log1p(1/excess)
				for k := range int(count) {
					want += math.Log((shape + float64(k)) / float64(k+1))
					events += shape / (shape + float64(k))
				}
				got, gotEvents := cellUnder(negativeBinomial{excess}, mean, count)
				near(t, "the log probability", got, want, 1e-8*(1+math.Abs(want)))
				near(t, "the events", gotEvents, events, 1e-7*(1+events))
			}
		}
	}
}

func TestTweedieMatchesTheSumOverEvents(t *testing.T) {
	const jump = 0.3
	for _, mean := range []float64{1e-60, 0.01, 1, 30, 900} {
		got, _ := cellUnder(tweedie{jump}, mean, 0)
		near(t, "the log probability of 0", got, -mean/jump, 1e-12)
		for _, cell := range []float64{1e-4, 0.5, 25, 1000} {
			terms := lists.Make(5000, func(k int) float64 {
				n := float64(k + 1)
				count, size := distuv.Poisson{Lambda: mean / jump}, distuv.Gamma{Alpha: n, Beta: 1 / jump}
				return count.LogProb(n) + size.LogProb(cell)
			})
			got, events := cellUnder(tweedie{jump}, mean, cell)
			near(t, "the log density", got, numerics.Softmax(terms), 1e-6)
			near(t, "the events", events, floats.Dot(terms, numerics.Range(1.0, len(terms))), 1e-6)
		}
	}
}

func TestDispersionIsLearntWithTheRank(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	settings := numbers(Poisson, priorScale, 5.0)
	amounts := changed(simulated("", settings, 150, 1).Data, func(events float64) float64 {
		if events == 0 {
			return 0
		}
		return distuv.Gamma{Alpha: events, Beta: 10, Src: rng}.Rand()
	})
	for want, data := range map[float64]Data{
		4:   simulated("", numbers(Poisson, priorScale, 5.0, dispersionName, 4.0), 150, 1).Data,
		1:   simulated("", settings, 150, 1).Data,
		0.2: punctured(amounts, 0.1),
	} {
		result := fitted(t, data, numbers(Poisson))
		near(t, "the dispersion", result.Hyper.Number(dispersionName, 0), want, 0.15*want)
		if estimateOf(result).Rank != 3 || len(result.Warnings) > 0 {
			t.Errorf("dispersion %g: rank %d, warnings %q", want, estimateOf(result).Rank, result.Warnings)
		}
	}
}

// A rank that is too small takes what it lacks for dispersion, and must be weighed with that.
func TestEachRankIsWeighedAtItsOwnSettings(t *testing.T) {
	data := simulated("", numbers(Poisson, priorScale, 5.0, dispersionName, 4.0), 150, 1).Data
	smaller := fitted(t, data, numbers(Poisson)).Candidates[0]
	alone := numbers(Poisson, rankName, 2.0).With(dispersionName, ondo.Auto()).With(priorScale, ondo.Auto())
	near(t, "the free energy of rank 2", smaller.FreeEnergy.Value, fitted(t, data, alone).FreeEnergy.Value, 1)
}
