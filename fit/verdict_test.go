package fit

import (
	"testing"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/phase"
)

func TestOnlyRunsThatMixedAtAPeakMayCallItGradual(t *testing.T) {
	for _, c := range []struct {
		kind    string
		doubted float64
		want    bool
	}{{"gradual", 2, true}, {"gradual", 0.5, false}, {"jump", 2, false}} {
		s := phase.Survey{Nearest: &ondo.Transition{Kind: c.kind, Interval: [2]float64{1.9, 2.1}}}
		s.Curve.Points = []phase.Point{
			{Value: c.doubted, Posterior: &ondo.Posterior{Doubts: []string{"few round trips"}}},
			{Value: 2.1, Posterior: &ondo.Posterior{}},
		}
		if got := mayHideJump(s); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
