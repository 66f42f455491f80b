package trend

import (
	"fmt"
	"strconv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/model/trend/internal/structural"
)

// Parts names those of the best model of the prior auto, besides its seasons.
type Parts struct {
	// Values is "continuous", "rounded", "counts", "events" or "amounts with zeros".
	Values string `json:"values"`
	// Transform is "log", under which the parts act in proportion, "sqrt" or "none".
	Transform string `json:"transform"`
	// Level is "fixed" or "wandering" between changes, and Slope "none", "fixed" or "wandering".
	Level string `json:"level"`
	Slope string `json:"slope"`
	// Damped is true if there is a slope that dies away.
	Damped bool `json:"damped,omitempty"`
	// Lags is the order of autoregressive noise, and Cycle its period in steps if it has one.
	Lags  int     `json:"lags,omitempty"`
	Cycle float64 `json:"cycle,omitempty"`
	// Tails, unless 0, is the degrees of freedom of Student's t.
	Tails float64 `json:"tails,omitempty"`
	// Variance is "fixed" or "wandering" between changes.
	Variance string `json:"variance"`
}

const fixed, wandering = "fixed", "wandering"

func newParts(m *structural.Model) *Parts {
	f, moves := m.Form, map[bool]string{false: fixed, true: wandering}
	p := &Parts{
		Values: "continuous", Transform: map[float64]string{0: "log", 0.5: "sqrt", 1: "none"}[f.Power],
		Level: moves[f.LevelWanders], Slope: []string{"none", fixed, wandering}[f.Slope], Damped: f.Damped,
		Lags: f.Lags, Cycle: m.Cycle(), Tails: f.Tails, Variance: moves[f.VarianceWanders],
	}
	switch s := m.Coding.Support; {
	case s.IsBinary():
		p.Values = "events"
	case s.Coarse && s.Floor && s.Step == 1 && (s.Origin <= 1 || f.Conjugate > 0):
		p.Values = "counts"
	case s.Coarse:
		p.Values = "rounded"
	case s.Zeros:
		p.Values = "amounts with zeros"
	}
	return p
}

// words lists the parts in a phrase.
func (p *Parts) words(seasons []Season) string {
	var words []string
	add := func(has bool, format string, args ...any) {
		if has {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(p.Values != "continuous" && p.Values != "rounded", "%s", p.Values)
	add(true, "a %s level", p.Level)
	add(p.Slope != "none", "a %s slope", p.Slope)
	add(p.Damped, "a passing drift")
	for _, s := range seasons {
		add(true, "%s", s.words())
	}
	add(p.Cycle > 0, "a cycle of about %.3g steps", numerics.Significant(p.Cycle, 2))
	add(p.Lags > 0 && p.Cycle == 0, "autoregressive noise of order %d", p.Lags)
	add(p.Tails > 0, "heavy tails")
	add(p.Variance == wandering, "a wandering variance")
	scale := map[string]string{"log": ", all in proportion", "sqrt": ", on the scale of square roots"}[p.Transform]
	return prose.List(words, "and") + scale
}

func (s Season) words() string {
	manner := map[bool]string{false: "a fixed", true: "an evolving"}[s.Evolves]
	if s.Name != "" {
		return fmt.Sprintf("%s %s season", manner, s.Name)
	}
	return fmt.Sprintf("%s season of %.4g steps", manner, s.Period)
}

// mostNamed bounds the columns or rows that a summary's sentences name.
const mostNamed = 5

// explainParts says what was chosen, and which values are outliers.
func (a *auto) explainParts(result *ondo.Result, tracks []*track) {
	if len(tracks) > 1 {
		explainColumns(result, tracks)
		return
	}
	t := tracks[0]
	result.AddFinding("Chosen by free energy: %s.", t.Parts.words(t.Seasons))
	if t.Parts.Level == wandering && len(t.candidates) == 0 {
		result.AddFinding("The level's swings are those of a random walk: no step stands out from the others.")
	}
	if count := len(t.outliers); count > 0 {
		result.AddFinding("%s: %s.", prose.Count(count, "outlier"),
			prose.Some(lists.Map(t.outliers, a.place), mostNamed))
		if t.outliers[count-1] == a.Len()-1 {
			result.AddFinding("The last value is one; only later values can tell it from the start of a change.")
		}
	}
}

// explainColumns gives one sentence to those that have the same parts.
func explainColumns(result *ondo.Result, tracks []*track) {
	table, names := ondo.NewTable("parts", "", "column", "parts", "outliers"), map[string][]string{}
	var choices []string
	for _, t := range tracks {
		words := t.Parts.words(t.Seasons)
		if names[words] == nil {
			choices = append(choices, words)
		}
		names[words] = append(names[words], prose.Quote(t.Column.Name))
		table.AddRow(t.Column.Name, words, len(t.outliers))
	}
	for _, words := range choices[:min(len(choices), mostNamed)] {
		result.AddFinding("Chosen by free energy for %s: %s.", prose.Some(names[words], mostNamed), words)
	}
	result.Tables = append(result.Tables, table)
}

// warnOfSeason is for a fit that was given no season.
func (m *Model) warnOfSeason(result *ondo.Result, remedy string) {
	// So many of the latest rows show a year of days several times.
	const rows = 2048
	recent := *m
	if first := m.Len() - rows; first > 0 {
		recent.series = m.series.Pick(numerics.Range(first, rows))
	}
	if period := structural.StrongPeriod(recent.structuralSeries()); period > 0 {
		steps := strconv.FormatFloat(period, 'g', 4, 64)
		warning := ondo.Warn("season_left_out", "The series has a strong season of %s steps, which this fit leaves "+
			"out, so its path, changes and forecasts are poor. %s", steps, remedy)
		result.Warn(warning.With("period", period))
	}
}
