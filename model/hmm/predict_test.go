package hmm

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/predict"
)

func predicted(t *testing.T, result *ondo.Result, data *Data, steps int) (*ondo.Prediction, *Prediction) {
	t.Helper()
	p := must(predict.Run(t.Context(), Definition(), result, data, ondo.PredictOptions{Forecast: steps, Detail: true}))
	if _, err := json.Marshal(p); err != nil {
		t.Fatal(err)
	}
	return p, p.Estimate.(*Prediction)
}

// withOneDraw leaves a result only the first of its draws, and gives that.
func withOneDraw(result *ondo.Result) (*posterior, []float64) {
	kept := result.Fitted.Posterior.(*posterior)
	kept.Draws, kept.Last = kept.Draws[:1], kept.Last[:1]
	return kept, kept.Draws[0]
}

// New rows that follow on must get what the recursions give them at the end of the whole sequence.
func TestNewRowsAgainstTheWholeChain(t *testing.T) {
	values := drawn(330, 1, shifted).Columns[0].Values
	values[100], values[299], values[310], values[320] = 80, math.NaN(), math.NaN(), -90
	result, e := estimate(t, series(values[:300]...), sized(2).With(lagsName, ondo.Number(2)))
	kept, eta := withOneDraw(result)
	decode := func(rows int) (marginals []float64, logLik float64) {
		c, marginals := &chain{}, make([]float64, 2*rows)
		c.set(kept.on([][]float64{values[:rows]}, Data{Starts: []int{0}}), eta)
		return marginals, c.marginals(marginals)
	}
	_, before := decode(300)
	marginals, after := decode(330)
	rest := series(values[300:]...)
	rest.Continues = true
	p, _ := predicted(t, result, &rest, 0)
	if got := floats.Sum(p.LogDensity); math.Abs(got-(after-before)) > 1e-6 || p.N != 30 || !e.Structure.Wild ||
		!floats.EqualApprox(slices.Concat(p.Probabilities...), marginals[600:], 1e-6) {
		t.Errorf("log density %v, want %v; probabilities %v, want %v",
			got, after-before, p.Probabilities, marginals[600:])
	}
	if !p.Unusual[20] || slices.Contains(p.Unusual[:20], true) {
		t.Errorf("the unusual rows are %v", p.Unusual)
	}
}

func TestForecastsOfAnAutoregressionAreItsOwn(t *testing.T) {
	data := drawn(3000, 1, func(rng *rand.Rand, _ int, last []float64) []float64 {
		return []float64{10 + 0.8*last[0] + rng.NormFloat64()}
	})
	values := data.Columns[0].Values[100:]
	_, e := estimate(t, series(values...), sized(1).With(forecastName, ondo.Number(6)))
	mean, variance := values[len(values)-1], 0.0
	for step, f := range e.Forecast {
		mean, variance = 10+0.8*mean, 0.64*variance+1
		c, reach := f.Columns[0], 1.96*math.Sqrt(variance)
		offsets := []float64{*c.Low - mean, *c.Value - mean, *c.High - mean}
		if !floats.EqualApprox(offsets, []float64{-reach, 0, reach}, 0.12) ||
			f.Time != float64(len(values)+step) {
			t.Errorf("at %v: %v to %v about %v, want %v ± %v", f.Time, *c.Low, *c.High, *c.Value, mean, reach)
		}
	}
	if len(e.Forecast) != 6 {
		t.Errorf("%d steps", len(e.Forecast))
	}
}

func TestForecastsOfEveryKindCoverTheTruth(t *testing.T) {
	data := drawn(900, 2, func(rng *rand.Rand, state int, last []float64) []float64 {
		return append(steps(rng, state, last),
			math.Exp(float64(state)+rng.NormFloat64()/2), float64(rng.IntN(3+3*state)))
	})
	fitted := Data{Columns: lists.Map(data.Columns, func(c Column) Column {
		return Column{Name: c.Name, Values: c.Values[:600]}
	})}
	result, _ := estimate(t, fitted, sized(2))
	_, p := predicted(t, result, nil, 300)
	for j, c := range data.Columns {
		covered := lists.Count(numerics.Range(0, 300), func(step int) bool {
			f, x := p.Forecast[step].Columns[j], c.Values[600+step]
			if j == 1 {
				x = *f.Value + math.Remainder(x-*f.Value, 2*math.Pi)
			}
			return *f.Low <= x && x <= *f.High
		})
		// The last column's few values are all within its interval.
		if covered < 270 || covered > 297 && j < 3 {
			t.Errorf("column %d: %d of 300 are covered", j, covered)
		}
	}
}

func TestOneRowMissingCellsAndUnseenWords(t *testing.T) {
	data := drawn(200, 1, shifted)
	words := lists.Map(data.Columns[0].Values, func(x float64) string {
		return map[bool]string{true: "sun", false: "rain"}[x > 3]
	})
	data.Columns = append(data.Columns, Column{Name: "sky", Text: words})
	result, _ := estimate(t, data, sized(2))
	row := func(x float64, word string) *ondo.Prediction {
		p, ahead := predicted(t, result, &Data{Columns: []Column{{Values: []float64{x}}, {Text: []string{word}}}}, 1)
		if f := ahead.Forecast[0].Columns[1]; f.Word == "" || f.Probability < 0.5 {
			t.Errorf("the forecast is %+v", f)
		}
		return p
	}
	known, spelt, unseen, missing := row(6, "sun"), row(6, " SUN"), row(6, "fog"), row(6, "")
	if known.LogDensity[0] != spelt.LogDensity[0] || known.Labels[0] != 2 || known.Unusual[0] {
		t.Errorf("a known word gives %+v, and in capitals %+v", known, spelt)
	}
	if unseen.LogDensity[0] != missing.LogDensity[0] || !unseen.Unusual[0] || missing.Unusual[0] {
		t.Errorf("an unseen word gives %+v, and a missing one %+v", unseen, missing)
	}
	if empty := row(math.NaN(), ""); math.Abs(empty.LogDensity[0]) > 1e-9 || empty.Unusual[0] {
		t.Errorf("an empty row gives %+v", empty)
	}
}

func TestPredictionsThatAreRefused(t *testing.T) {
	result, _ := estimate(t, drawn(50, 1, shifted), sized(1))
	try := func(data *Data, steps int) error {
		_, err := predict.Run(t.Context(), Definition(), result, data, ondo.PredictOptions{Forecast: steps})
		return err
	}
	errs := []error{try(nil, 0), try(nil, MaxForecast+1), try(&Data{Columns: []Column{{Text: []string{"a"}}}}, 0)}
	result.Fitted.Posterior.(*posterior).Structure.Scales = nil
	for i, err := range append(errs, try(nil, 1)) {
		if !errors.As(err, new(*ondo.InputError)) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}
