package structural

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// Errors with 4 degrees of freedom fall between those that are tried, and get their own interval from either.
func TestHeavyTailsTakeTheIntervalOfTheErrors(t *testing.T) {
	const rows = 4000
	truth := distuv.StudentsT{Sigma: 1, Nu: 4}
	squares := lists.Make(rows, func(i int) float64 { return math.Pow(truth.Quantile((float64(i)+0.5)/rows), 2) })
	for _, nu := range tails {
		p := &Particle{Model: Model{Form: Form{Tails: nu}}}
		got := math.Sqrt(p.seenWidening(squares)) * distuv.UnitNormal.Quantile(1-tail)
		if want := truth.Quantile(1 - tail); math.Abs(got/want-1) > 0.02 {
			t.Errorf("%v degrees of freedom: the interval reaches %v, want %v", nu, got, want)
		}
	}
}
