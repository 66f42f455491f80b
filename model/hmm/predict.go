package hmm

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/internal/spelling"
)

// Prediction is the [ondo.Prediction.Estimate] of a hidden Markov model.
type Prediction struct {
	// Continues is true if the first new row was taken to follow the fit's last.
	Continues bool       `json:"continues,omitempty"`
	Forecast  []Forecast `json:"forecast,omitzero"`
}

// Predict is [ondo.Definition.Predict]. It gives the states of new sequences, and forecasts from the end of the
// last, or from the end of the fitted data if there are no new rows. Rows are in the order of the data.
func Predict(ctx context.Context, decode func(any) error, data *Data, o ondo.PredictOptions) (*ondo.Prediction, error) {
	fitted := &posterior{}
	if err := decode(fitted); err != nil {
		return nil, err
	}
	switch err := fitted.check(); {
	case err != nil:
		return nil, err
	case o.Forecast < 0 || o.Forecast > MaxForecast:
		return nil, errForecast(float64(o.Forecast))
	case data == nil && o.Forecast == 0:
		return nil, ondo.Invalid("give new rows, or a number of steps with `forecast`")
	}
	p, estimate, drawn := &ondo.Prediction{}, &Prediction{}, picture{}
	if data != nil {
		rows, err := fitted.readRows(*data)
		if err != nil {
			return nil, err
		}
		found := rows.smooth(ctx, o.Threads)
		drawn, estimate.Continues = rows.describe(p, found), rows.history > 0
		fitted = rows.extended(found)
	}
	if o.Forecast > 0 {
		estimate.Forecast = fitted.forecast(ctx, o.Forecast, o.Options)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.Estimate, drawn.forecasts = estimate, estimate.Forecast; o.Forecast > 0 {
		table := forecastTable(estimate.Forecast)
		table.Title = forecastTitle
		p.Tables = append(p.Tables, table)
	}
	if o.Detail && data != nil {
		p.Figures = drawn.figures()
	}
	return p, nil
}

// newRows is data for a prediction.
type newRows struct {
	fitted *posterior
	// own is the model of the new rows. whole has the end of the fitted ones before them if they follow on, which is
	// history rows.
	own, whole *system
	history    int
	// unknown marks the rows that have a value which the fit cannot give, and findings say which those are.
	unknown  []bool
	findings []string
}

func (p *posterior) readRows(data Data) (*newRows, error) {
	if len(data.Columns) != len(p.Structure.Codings) || data.Columns[0].rows() == 0 {
		return nil, ondo.Invalid("the new data must have rows of the fit's %s",
			prose.Count(len(p.Structure.Codings), "column"))
	}
	data, err := data.check()
	if err != nil {
		return nil, err
	}
	if data.Clock.Calendar == ondo.Seconds && p.Clock.Calendar == ondo.Months {
		data.Clock.Times, data.Clock.Calendar = lists.Map(data.Clock.Times, ondo.MonthOf), ondo.Months
	}
	r := &newRows{fitted: p, unknown: make([]bool, data.Columns[0].rows())}
	columns := make([][]float64, len(data.Columns))
	for j, c := range data.Columns {
		if columns[j], err = r.code(c, p.Structure.Codings[j]); err != nil {
			return nil, err
		}
	}
	r.own = p.on(columns, data)
	if r.whole = r.own; data.Continues || p.leadsTo(data) {
		recent := p.recentColumns()
		r.history = len(recent[0])
		starts := lists.Map(data.Starts, func(start int) int { return start + r.history })
		starts[0] = 0
		r.whole = p.on(lists.Make(len(columns), func(j int) []float64 { return append(recent[j], columns[j]...) }),
			Data{Starts: starts})
		// The chain starts afresh at the fit's last row, whose states are known. The lags do not.
		r.whole.model.segments = newSegments(r.whole.Len(), append(starts, r.history-1))
	}
	return r, nil
}

// leadsTo reports whether the fit was of one sequence, and the data are one whose first time is the next.
func (p *posterior) leadsTo(data Data) bool {
	clock := p.Clock.series()
	if p.Sequences > 1 || len(data.Starts) > 1 || clock.TimeName == "" || data.Clock.Times == nil ||
		data.Clock.Calendar != clock.Calendar {
		return false
	}
	step, _ := clock.Step()
	return math.Abs(data.Clock.Times[0]-clock.Ahead(1)[0]) < step/2
}

// code gives a column's values as the fit knows them. One that the fit cannot give is taken as missing.
func (r *newRows) code(c Column, coding family.Coding) ([]float64, error) {
	const listed = 3
	words := coding.Variable.Words
	if (c.Text == nil) != (words == nil) {
		return nil, ondo.Invalid("the column %q must hold text if it did in the fit, and otherwise numbers", c.Name)
	}
	values := slices.Clone(c.Values)
	if words != nil {
		values = placesAmong(words, c.Text)
	}
	var unknown []string
	for row, allowed := range coding.Allows(values) {
		if allowed {
			continue
		}
		cell := spell(values[row])
		if words != nil {
			cell = c.Text[row]
		}
		unknown, values[row], r.unknown[row] = append(unknown, fmt.Sprintf("%q", cell)), math.NaN(), true
	}
	if unknown != nil {
		distinct := slices.Compact(slices.Sorted(slices.Values(unknown)))
		r.findings = append(r.findings, fmt.Sprintf("The fit gives no probability to %s in %q, so that is taken as "+
			"missing in %s.", prose.Some(distinct, listed), c.Name, prose.Count(len(unknown), "row")))
	}
	return values, nil
}

// placesAmong finds cells among some words, however they are spelt. It gives -1 for one that is not there.
func placesAmong(words, cells []string) []float64 {
	folded, exact := map[string]float64{}, map[string]float64{"": math.NaN()}
	for place, word := range words {
		folded[spelling.FoldWord(word)], exact[word] = float64(place), float64(place)
	}
	return lists.Map(cells, func(cell string) float64 {
		if place, known := exact[cell]; known {
			return place
		}
		if place, known := folded[spelling.FoldWord(cell)]; known {
			return place
		}
		return -1
	})
}

// describe fills a prediction in.
func (r *newRows) describe(p *ondo.Prediction, found smoothed) picture {
	m, k := r.own.model, r.own.states
	path := likeliest(found.marginals, k)
	p.N, p.LogDensity, p.Labels = m.rows, found.logDensity, lists.Convert[int](path)
	p.Probabilities = slices.Collect(slices.Chunk(found.marginals, k))
	// A row is unusual if it would be wild even at the odds that a fit without wild rows leaves.
	logOdds := math.Log(wildPrior[1] / (wildPrior[0] + float64(r.fitted.Rows)))
	p.Unusual = lists.Make(m.rows, func(row int) bool {
		isRare := canBeWild(r.own.table) && r.own.table.Background()[row]+logOdds > found.logDensity[row]
		return r.unknown[row] || isRare || found.wild[row] > 0.5
	})
	table := m.pathTable(path, found.marginals)
	table.Title = "States"
	table.AddColumn("log_density", found.logDensity)
	table.AddColumn("unusual", lists.Map(p.Unusual, func(is bool) float64 { return map[bool]float64{true: 1}[is] }))
	p.Tables = append(p.Tables, table)
	p.Findings = append(p.Findings, map[bool]string{
		true:  "The new rows follow straight on from the fitted ones.",
		false: "The new rows start afresh; `continue` has them follow the fitted ones.",
	}[r.history > 0], fmt.Sprintf("Their log predictive density is %.2f in all.", floats.Sum(found.logDensity)))
	if k > 1 {
		p.Findings = append(p.Findings, m.lastState(found.marginals)...)
	}
	if unusual := lists.Where(p.Unusual, func(is bool) bool { return is }); unusual != nil {
		p.Findings = append(p.Findings, fmt.Sprintf("%s, unlike any state: %s.",
			prose.Count(len(unusual), "unusual row"), prose.Some(lists.Map(unusual, m.place), listedPlaces)))
	}
	p.Findings = append(p.Findings, r.findings...)
	return picture{system: r.own, path: path, marginals: found.marginals}
}

// extended is the posterior with its end moved to that of the new rows.
func (r *newRows) extended(found smoothed) *posterior {
	p, starts, times := *r.fitted, r.whole.model.data.Starts, r.own.model.lastClock()
	p.Last, p.Recent = found.last, r.whole.recent(starts[len(starts)-1])
	continues := r.history > 0 && len(starts) == 1
	switch isAlike := times.TimeName != "" && p.Clock.Name != "" && times.Calendar == p.Clock.Calendar; {
	case continues && times.TimeName == "":
		p.Clock.Times = slices.Concat(p.Clock.Times, p.Clock.series().Ahead(r.own.Len()))
	case isAlike && times.Times[0] > p.Clock.Times[len(p.Clock.Times)-1]:
		// The fit's times show the step where the new ones are too few.
		p.Clock.Times = slices.Concat(p.Clock.Times, times.Times)
	default:
		p.Clock = clock{times.TimeName, times.Times, times.Calendar}
	}
	return &p
}
