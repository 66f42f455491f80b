package factor

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// stored is [ondo.Fitted.Posterior]: the distribution of a new row, under one of the families.
type stored struct {
	Columns  []string      `json:"columns"`
	Gaussian *gaussianRows `json:"gaussian,omitempty"`
	Poisson  *poissonRows  `json:"poisson,omitempty"`
}

func (m *Model) fitted(s stored) *ondo.Fitted {
	s.Columns = lists.Make(m.Columns, func(j int) string { return m.data.name(byColumn, j) })
	columns := lists.Map(s.Columns, func(name string) ondo.FittedColumn { return ondo.FittedColumn{Name: name} })
	return &ondo.Fitted{Columns: columns, Posterior: s}
}

// Scores is the [ondo.Prediction.Estimate] of new rows. Each field has a list over the rows for each component.
type Scores struct {
	// Scores are on the scale of the fit's own.
	Scores [][]float64 `json:"scores"`
	// FactorScores are the gaussian family's after varimax. The factors have variance 1.
	FactorScores [][]float64 `json:"factor_scores,omitzero"`
}

// rowPosterior is what follows from the cells that a row has. filled has an entry for each that it lacks.
type rowPosterior struct {
	scores     []float64
	logDensity ondo.Estimate
	filled     []ondo.Estimate
}

// rowModel is the distribution of a new row.
type rowModel interface {
	// fits reports whether what was stored is whole, for so many columns.
	fits(columns int) bool
	// posterior returns a function that serves one goroutine.
	posterior() func(row []float64) rowPosterior
}

func (s stored) model(rows *Matrix) (rowModel, error) {
	var model rowModel = s.Gaussian
	if s.Poisson != nil {
		model = s.Poisson
	}
	switch {
	case s.Gaussian == nil && s.Poisson == nil || !model.fits(len(s.Columns)):
		return nil, ondo.Invalid("the stored posterior is damaged: fit again")
	case rows == nil || rows.Rows == 0 || rows.Columns != len(s.Columns) || !rows.fitsItsSides():
		return nil, ondo.Invalid("a factorisation predicts for new rows, which need its %s",
			prose.Count(len(s.Columns), "column"))
	}
	var err error
	rows.each(func(i, j int, x float64) {
		if refusal := s.Poisson.refusal(x); err == nil && refusal != "" {
			err = ondo.Invalid("%s holds %g in column %s, but %s", prose.Row(i), x, s.Columns[j], refusal)
		}
	})
	return model, err
}

// predict implements [ondo.Definition.Predict].
func predict(ctx context.Context, decode func(any) error, data *Data, o ondo.PredictOptions) (*ondo.Prediction, error) {
	var s stored
	if err := decode(&s); err != nil {
		return nil, err
	}
	var rows *Matrix
	if data != nil && len(data.Repeats) == 1 {
		rows = &data.Repeats[0]
	}
	model, err := s.model(rows)
	if err != nil {
		return nil, err
	}
	columns, found := rows.Whole(), make([]rowPosterior, rows.Rows)
	parallel.For(o.Threads, tilesOf(rows.Rows), func(_, t int) {
		posterior := model.posterior()
		for i := t * tile; i < min(rows.Rows, (t+1)*tile) && ctx.Err() == nil; i++ {
			found[i] = posterior(lists.Column(columns, i))
		}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	p := &ondo.Prediction{N: rows.Rows}
	s.addScores(p, found, data.RowNames)
	s.addFilled(p, found, columns)
	p.Findings = []string{fmt.Sprintf("Scored %s on %s, and filled %s.", prose.Count(p.N, "row"),
		componentWords(len(found[0].scores)), prose.Count(len(p.Filled), "missing cell"))}
	return p, nil
}

func (s stored) addScores(p *ondo.Prediction, found []rowPosterior, names []string) {
	byRows := lists.Map(found, func(r rowPosterior) []float64 { return r.scores })
	e := &Scores{Scores: lists.Make(len(byRows[0]), func(h int) []float64 { return lists.Column(byRows, h) })}
	t := ondo.Table{Name: "predictions", Title: "New rows"}
	t.Columns = []ondo.Column{{Name: "row", Numbers: numerics.Range(0.0, p.N), Rows: true}}
	if names != nil {
		t.Columns = append(t.Columns, ondo.Column{Name: "name", Text: names})
	}
	addNumbered(&t, "component", e.Scores)
	if s.Gaussian != nil {
		e.FactorScores = s.Gaussian.factorScores(e.Scores)
		addNumbered(&t, "factor", e.FactorScores)
	}
	p.LogDensity = lists.Map(found, func(r rowPosterior) float64 { return r.logDensity.Value })
	t.AddColumn("log_density", p.LogDensity)
	if rough := lists.Count(found, func(r rowPosterior) bool { return r.logDensity.SE > 2*wantedError }); rough > 0 {
		p.Warn(ondo.Warn("poor_approximation", "The log density of %s has a standard error above %g.",
			prose.Count(rough, "row"), 2*wantedError).With("rows", rough))
	}
	p.Estimate, p.Tables = e, append(p.Tables, t)
}

func (s stored) addFilled(p *ondo.Prediction, found []rowPosterior, columns [][]float64) {
	t := ondo.NewTable("filled", "Missing cells", "row", "column", "value")
	t.Columns[0].Rows = true
	for i, r := range found {
		cells := r.filled
		for j := 0; len(cells) > 0; j++ {
			if math.IsNaN(columns[j][i]) {
				p.Filled = append(
					p.Filled,
					ondo.FilledCell{Row: i, Column: s.Columns[j], Value: &cells[0].Value, SD: cells[0].SE},
				)
				t.AddRow(i, s.Columns[j], cells[0])
				cells = cells[1:]
			}
		}
	}
	if p.Filled != nil {
		p.Tables = append(p.Tables, t)
	}
}

// haveLength reports whether every list has the given length.
func haveLength(length int, all ...[]float64) bool {
	return !slices.ContainsFunc(all, func(list []float64) bool { return len(list) != length })
}
