package trend

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// portrait is what a prior says of the knots that are shown, measured from the
// series' centre plus offset.
type portrait struct {
	loss.Comparison
	offset float64
	// low and high, if set, are the 95% interval of the path, and future that of each
	// value to come. Otherwise they are those of a normal distribution.
	low, high []float64
	future    [][2]float64
	// noise is the variance of a value about the path and the season.
	noise float64
	// changes is nil if the prior knows none. changeKnots and outliers are knots of all.
	changes               []Change
	changeKnots, outliers []int
	season                []float64
}

// Forecast is one step beyond the series.
type Forecast struct {
	Time any `json:"time"`
	// Value includes any season. A new value lies from Low to High with probability 0.95.
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

const (
	// z95 standard deviations cover 95% of a normal distribution.
	z95 = 1.959963984540054
	// comparedKnots is the longest series whose report compares all the estimators.
	comparedKnots = 20_000
	// listed is the most changes or forecasts in a summary's table.
	listed = 50
)

func (s *system) ahead() int { return int(s.settings.Number(forecast, 0)) }

// shown are the knots of the series and of its forecast.
func (s *system) shown() knots { return s.all.extended(s.ahead()) }

// byRow gives each row its knot's number, plus a shift.
func (m *Model) byRow(x []float64, shift float64) []float64 {
	rows := make([]float64, m.Len())
	for knot := range m.all.len() {
		for row, to := m.rows(knot); row < to; row++ {
			rows[row] = x[knot] + shift
		}
	}
	return rows
}

func (m *Model) timeOf(row int) any {
	if m.series.Labels != nil {
		return m.series.Labels[row]
	}
	return m.series.Time(row)
}

// timeAhead is the time some steps after the last row.
func (m *Model) timeAhead(steps int) float64 {
	return m.series.Time(m.Len()-1) + float64(steps)*m.spacing.unit
}

// spell writes a time that is not in the file.
func (m *Model) spell(t float64) any {
	switch m.series.Calendar {
	case ondo.Months:
		return fmt.Sprintf("%04d-%02d", int(t)/12, int(t)%12+1)
	case ondo.Seconds:
		layout := time.DateTime
		if math.Mod(t, 24*60*60) == 0 && math.Mod(m.spacing.unit, 24*60*60) == 0 {
			layout = time.DateOnly
		}
		return time.Unix(int64(t), 0).UTC().Format(layout)
	}
	return t
}

// timeText shortens a number to a hundredth of a step, so that a decimal year can be read.
func (m *Model) timeText(t any) string {
	if x, ok := t.(float64); ok {
		text := strconv.FormatFloat(x, 'f', -1, 64)
		if short := strconv.FormatFloat(x, 'f', max(1, 2-int(math.Log10(m.spacing.unit)-0.5)), 64); len(short)+1 < len(text) {
			return short
		}
		return text
	}
	return fmt.Sprint(t)
}

// describe adds what every prior reports.
func (s *system) describe(result *ondo.Result, r ondo.Request, p portrait) {
	shift := s.centre + p.offset
	rows := loss.Comparison{Estimates: map[ondo.Estimator][]float64{}, SD: s.byRow(p.SD, 0), XLabel: s.timeAxis().Label, Dates: s.timeAxis().Dates, YLabel: s.series.Name}
	for estimator, path := range p.Estimates {
		rows.Estimates[estimator] = s.byRow(path, shift)
	}
	result.Estimate = map[string]any{"path": rows.Estimates[r.Estimator], "sd": rows.SD}
	if s.series.Rows != nil {
		result.Estimate["rows"] = s.series.Rows
	}
	if p.season != nil {
		result.Estimate["season"] = s.byRow(p.season, 0)
	}
	if s.constant {
		result.Findings = append(result.Findings, "The series is constant, so its noise and its free energy mean nothing.")
	}
	if p.changes != nil {
		result.Estimate["changes"] = p.changes
		result.Findings = append(result.Findings, s.changeSentence(p.changes))
		if len(p.changes) > 0 {
			result.Tables = append(result.Tables, s.changeTable(p.changes))
		}
	}
	forecasts := s.forecasts(p, p.Estimates[r.Estimator], shift)
	if forecasts != nil {
		result.Estimate["forecast"] = forecasts
		result.Tables = append(result.Tables, s.forecastTable(forecasts))
	}
	if r.Detail {
		rows.X = make([]float64, s.Len())
		for row := range rows.X {
			rows.X[row] = s.series.Position(s.series.Time(row))
		}
		line := s.band(p, rows, r.Estimator)
		result.Tables = append(result.Tables, s.pathTable(p, line, rows.SD))
		result.Figures = append(result.Figures, s.figure(p, line, forecasts))
	}
	if len(rows.Estimates) > 1 {
		rows.Report(result, r)
	}
}

func (m *Model) timeAxis() ondo.Axis {
	return ondo.Axis{Label: cmp.Or(m.series.TimeName, "row, from 0"), Dates: m.series.Calendar == ondo.Seconds}
}

func (s *system) forecasts(p portrait, path []float64, shift float64) (forecasts []Forecast) {
	for step := range s.ahead() {
		knot := s.all.len() + step
		value, reach := path[knot]+shift, z95*math.Sqrt(p.SD[knot]*p.SD[knot]+p.noise)
		if p.season != nil {
			value += p.season[knot]
		}
		f := Forecast{Time: s.spell(s.timeAhead(step + 1)), Value: value, Low: value - reach, High: value + reach}
		if p.future != nil {
			f.Low, f.High = p.future[step][0]+shift, p.future[step][1]+shift
		}
		forecasts = append(forecasts, f)
	}
	return forecasts
}

// placeOf is a change's time, or its row if the series has no times.
func (m *Model) placeOf(c Change) string {
	if m.series.Times == nil {
		return prose.Row(c.Row)
	}
	return m.timeText(c.Time)
}

func (m *Model) changeSentence(changes []Change) string {
	switch len(changes) {
	case 0:
		return "No change is more probable than not."
	case 1:
		c := changes[0]
		what := fmt.Sprintf("the level moves by %+.3g", c.Size)
		if math.Abs(c.Slope)*c.SizeSD > math.Abs(c.Size)*c.SlopeSD {
			what = fmt.Sprintf("the slope changes by %+.3g a step", c.Slope)
		}
		return fmt.Sprintf("One change: at %s %s (probability %.2f).", m.placeOf(c), what, c.Probability)
	}
	return fmt.Sprintf("%d changes, the first at %s and the last at %s.", len(changes), m.placeOf(changes[0]), m.placeOf(changes[len(changes)-1]))
}

func titled(title string, rows int) string {
	if rows > listed {
		return ""
	}
	return title
}

func each[Item, Cell any](items []Item, cell func(Item) Cell) []Cell {
	cells := make([]Cell, len(items))
	for i, item := range items {
		cells[i] = cell(item)
	}
	return cells
}

func (m *Model) changeTable(changes []Change) ondo.Table {
	numbers := func(cell func(Change) float64) []float64 { return each(changes, cell) }
	return ondo.Table{Name: "changes", Title: titled("Changes", len(changes)), Columns: []ondo.Column{
		{Name: "time", Text: each(changes, func(c Change) string { return m.timeText(c.Time) })},
		{Name: "row", Rows: true, Numbers: numbers(func(c Change) float64 { return float64(c.Row) })},
		{Name: "earliest", Rows: true, Numbers: numbers(func(c Change) float64 { return float64(c.Earliest) })},
		{Name: "latest", Rows: true, Numbers: numbers(func(c Change) float64 { return float64(c.Latest) })},
		{Name: "probability", Numbers: numbers(func(c Change) float64 { return c.Probability })},
		{Name: "size", Numbers: numbers(func(c Change) float64 { return c.Size }), Spread: numbers(func(c Change) float64 { return c.SizeSD })},
		{Name: "slope_change", Numbers: numbers(func(c Change) float64 { return c.Slope }), Spread: numbers(func(c Change) float64 { return c.SlopeSD })},
	}}
}

func (m *Model) forecastTable(forecasts []Forecast) ondo.Table {
	return ondo.Table{Name: "forecast", Title: titled("Forecast, with 95% intervals", len(forecasts)), Columns: []ondo.Column{
		{Name: "time", Text: each(forecasts, func(f Forecast) string { return m.timeText(f.Time) })},
		{Name: "value", Numbers: each(forecasts, func(f Forecast) float64 { return f.Value })},
		{Name: "low", Numbers: each(forecasts, func(f Forecast) float64 { return f.Low })},
		{Name: "high", Numbers: each(forecasts, func(f Forecast) float64 { return f.High })},
	}}
}

// band is the path at each row, with its 95% interval.
func (s *system) band(p portrait, rows loss.Comparison, estimator ondo.Estimator) ondo.Layer {
	line := ondo.Layer{Mark: ondo.Line, Label: "path", X: rows.X, Y: rows.Estimates[estimator]}
	if p.low != nil {
		line.Low, line.High = s.byRow(p.low, s.centre), s.byRow(p.high, s.centre)
		return line
	}
	mean := rows.Estimates[ondo.Mean]
	if mean == nil {
		mean = line.Y
	}
	line.Low, line.High = make([]float64, s.Len()), make([]float64, s.Len())
	for row, sd := range rows.SD {
		line.Low[row], line.High[row] = mean[row]-z95*sd, mean[row]+z95*sd
	}
	return line
}

func (s *system) pathTable(p portrait, line ondo.Layer, sd []float64) ondo.Table {
	rows := make([]float64, s.Len())
	for row := range rows {
		rows[row] = float64(s.series.Row(row))
	}
	columns := []ondo.Column{{Name: "row", Numbers: rows}}
	if s.series.Labels != nil {
		columns = append(columns, ondo.Column{Name: "time", Text: s.series.Labels})
	} else if s.series.Times != nil {
		columns = append(columns, ondo.Column{Name: "time", Numbers: s.series.Times})
	}
	columns = append(columns, ondo.Column{Name: "value", Numbers: s.series.Values}, ondo.Column{Name: "path", Numbers: line.Y, Spread: sd},
		ondo.Column{Name: "low", Numbers: line.Low}, ondo.Column{Name: "high", Numbers: line.High})
	if p.season != nil {
		columns = append(columns, ondo.Column{Name: "season", Numbers: s.byRow(p.season, 0)})
	}
	return ondo.Table{Name: "path", Columns: columns}
}
