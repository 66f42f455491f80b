package ondo_test

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ondo-bayes/ondo"
)

type shared struct {
	Rank int `json:"rank"`
}

type estimate struct {
	shared
	Weights []float64 `json:"weights"`
	Labels  []int     `json:"labels,omitempty"`
	Signal  *float64  `json:"signal,omitempty"`
	Noise   float64   `json:"noise,omitzero"`
}

func throughJSON(t *testing.T, r *ondo.Result) (text string, back *ondo.Result) {
	t.Helper()
	written, err := json.Marshal(r)
	if err == nil {
		err = json.Unmarshal(written, &back)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(written), back
}

func TestEstimatesKeepTheirTypes(t *testing.T) {
	want := &estimate{shared: shared{2}, Weights: []float64{0.25, 0.75}, Signal: new(0.0)}
	result := &ondo.Result{}
	result.SetEstimate(want)
	text, stored := throughJSON(t, result)
	if !strings.Contains(text, `"estimate":{"rank":2,"signal":0,"weights":[0.25,0.75]}`) {
		t.Errorf("the JSON is %s", text)
	}
	for _, r := range []*ondo.Result{result, stored} {
		if got, err := ondo.EstimateOf[estimate](r); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		if _, err := ondo.EstimateOf[shared](r); err == nil {
			t.Error("another model's estimates were given")
		}
	}
}

func TestWarningsKeepTheirCodesAndFields(t *testing.T) {
	result := &ondo.Result{}
	result.Warn()
	if text, _ := throughJSON(t, result); !strings.Contains(text, `"warnings":[],"warning_codes":[]}`) {
		t.Errorf("with no warnings the JSON is %s", text)
	}
	result.Warn(ondo.Warn("plain", "One."), ondo.Warn("wide", "%d.", 2).With("se", 0.5).With("far", math.Inf(1)))
	_, stored := throughJSON(t, result)
	got, found := stored.Warning("wide")
	want := ondo.Warning{Code: "wide", Text: "2.", Fields: map[string]any{"se": 0.5}}
	if !found || !reflect.DeepEqual(got, want) || !slices.Equal(stored.Warnings, []string{"One.", "2."}) {
		t.Errorf("the warnings are %+v", stored.AllWarnings())
	}
}

func TestAListMovesAsAWholeOrByOneEntry(t *testing.T) {
	settings := ondo.Settings{"alpha": ondo.Number(1, 3)}
	for name, want := range map[string][]float64{"alpha": {2, 6}, "alpha[2]": {1, 2}} {
		if got := settings.Moved(name, 2)["alpha"].Numbers; !slices.Equal(got, want) {
			t.Errorf("%s moves to %v, want %v", name, got, want)
		}
	}
}

func TestOddsAreRoughIfARivalMayBeTheBest(t *testing.T) {
	rivals := map[ondo.Estimate]bool{{Value: 8, SE: 9}: true, {Value: 40, SE: 9}: false, {SE: 1}: false}
	for rival, want := range rivals {
		result := ondo.Result{Candidates: []ondo.Candidate{{FreeEnergy: ondo.Estimate{SE: 0.1}}, {FreeEnergy: rival}}}
		if result.HasRoughOdds() != want {
			t.Errorf("a rival at %v: want %v", rival, want)
		}
	}
}
