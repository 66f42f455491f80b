package diagnose

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"github.com/ondo-bayes/ondo"
)

// reference is a case of testdata/reference.R.
type reference struct {
	Name              string
	Count, Length     int
	Phi, Shift, Grain float64
	Want              struct {
		ondo.Parameter
		ESS, MCSE float64
	}
}

func (r reference) chains() [][]float64 {
	chains := make([][]float64, r.Count)
	state := int64(1)
	for c := range chains {
		x := 0.0
		for range r.Length {
			state = state * 48271 % 2147483647
			x = float64(r.Phi*x) + (float64(state)/2147483647 - 0.5)
			draw := x + r.Shift*float64(c+1)
			if r.Grain > 0 {
				draw = math.Floor(draw / r.Grain)
			}
			chains[c] = append(chains[c], draw)
		}
	}
	return chains
}

func figures(p ondo.Parameter) map[string]float64 {
	return map[string]float64{
		"mean": p.Mean, "sd": p.SD, "q05": p.Q05, "median": p.Median, "q95": p.Q95,
		"rhat": p.RHat, "ess_bulk": p.ESSBulk, "ess_tail": p.ESSTail,
	}
}

func TestEqualsRsPosterior(t *testing.T) {
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	var reused Workspace
	for line := range bytes.Lines(text) {
		var r reference
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		got, want := figures(reused.Summarise(r.chains())), figures(r.Want.Parameter)
		got["ess"], want["ess"] = ESS(r.chains()), r.Want.ESS
		got["mcse"], want["mcse"] = Mean(r.chains()).SE, r.Want.MCSE
		for key := range want {
			if !scalar.EqualWithinRel(got[key], want[key], 1e-9) {
				t.Errorf("%s: %s = %v, want %v", r.Name, key, got[key], want[key])
			}
		}
	}
}
