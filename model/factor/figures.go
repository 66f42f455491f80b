package factor

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// The most of each that a figure shows.
const (
	componentsDrawn = 16
	columnsDrawn    = 24
	rowsDrawn       = 2000
	sideDrawn       = 80
)

// fromOne gives 1, 2, ..., count.
func fromOne(count int) []float64 {
	numbers := make([]float64, count)
	for i := range numbers {
		numbers[i] = float64(i + 1)
	}
	return numbers
}

func (l *lowRank) scree(scalesLearnt bool) ondo.Figure {
	s := l.of
	rule, unit := newShrinkage(l.rows, float64(s.model.Columns)), s.unit(s.noise)
	seen := ondo.Layer{Mark: ondo.Points, Label: "in the data", Group: ondo.Neutral, X: fromOne(min(len(l.squares), len(l.values)+12))}
	threshold := ondo.Layer{Mark: ondo.Dashed, Label: "threshold", Group: 1, X: seen.X}
	for h := range seen.X {
		seen.Y, threshold.Y = append(seen.Y, math.Sqrt(l.squares[h])), append(threshold.Y, math.NaN())
		if len(s.scales) > 0 && (scalesLearnt || s.scales[min(h, len(s.scales)-1)] > 0) {
			threshold.Y[h] = math.Sqrt(s.threshold(rule, h, unit, scalesLearnt))
		}
	}
	figure := ondo.Figure{
		Name: "posterior", Title: "Singular values",
		Caption: "A component is kept if it stands above the threshold, and is then shrunk by what the noise adds to it.",
		X:       ondo.Axis{Label: "component", Whole: true}, Y: ondo.Axis{Label: "singular value"},
		Layers: []ondo.Layer{threshold, seen, {Mark: ondo.Markers, Label: "kept, after shrinkage", X: fromOne(len(l.values)), Y: l.values}},
	}
	if last := floats.Min(seen.Y); last > 1e-8*seen.Y[0] && seen.Y[0] > 20*last {
		figure.Y.Log = true
	}
	return figure
}

func sharesFigure(weights []float64, rank int) ondo.Figure {
	return ondo.Figure{
		Name: "posterior", Title: "Shares of the counts", Caption: "A component without a bar is empty.",
		X: ondo.Axis{Label: "component", Whole: true}, Y: ondo.Axis{Label: "share"},
		Layers: []ondo.Layer{{Mark: ondo.Bars, X: fromOne(rank), Y: slices.Concat(weights, make([]float64, rank-len(weights)))}},
	}
}

func (p portrait) figures() (figures []ondo.Figure) {
	if len(p.loadings) > 0 {
		figures = append(figures, p.loadingsFigure())
	}
	if len(p.scores) > 1 {
		cloud := ondo.Layer{Mark: ondo.Cloud}
		if p.model.Rows <= 200 {
			cloud.Mark = ondo.Points
		}
		for i := 0; i < p.model.Rows; i += 1 + p.model.Rows/rowsDrawn {
			cloud.X, cloud.Y = append(cloud.X, p.scores[0][i]), append(cloud.Y, p.scores[1][i])
		}
		figures = append(figures, ondo.Figure{
			Name: "scores", Title: "Scores", Caption: "Each dot is a row, placed by its two strongest components.",
			X: ondo.Axis{Label: "component 1"}, Y: ondo.Axis{Label: "component 2"}, Layers: []ondo.Layer{cloud},
		})
	}
	return append(figures, p.matrixFigures()...)
}

// loadingsFigure shows every column, or else those in which each component is largest.
func (p portrait) loadingsFigure() ondo.Figure {
	loadings := p.loadings[:min(len(p.loadings), componentsDrawn)]
	figure := ondo.Figure{
		Name: "loadings", Title: "Loadings", Caption: "How much of each column a component holds.",
		X: ondo.Axis{Label: "component", Whole: true}, Y: ondo.Axis{Reversed: true},
	}
	var shown []int
	for _, loading := range loadings {
		for _, j := range largest(loading, columnsDrawn/len(loadings)) {
			if !slices.Contains(shown, j) {
				shown = append(shown, j)
			}
		}
	}
	if p.model.Columns <= columnsDrawn {
		shown = largest(make([]float64, p.model.Columns), columnsDrawn)
	} else {
		figure.Caption += " Only the columns with the largest loadings are drawn."
	}
	heat := ondo.Layer{Mark: ondo.Heat, Label: "loading", X: fromOne(len(loadings)), Y: fromOne(len(shown))}
	for _, j := range shown {
		figure.Y.Ticks = append(figure.Y.Ticks, nameOf(p.model.data.ColumnNames, j))
		for _, loading := range loadings {
			heat.Z = append(heat.Z, loading[j])
		}
	}
	figure.Layers = []ondo.Layer{heat}
	return figure
}

// matrixFigures set a corner of the data beside the same corner of the fit.
func (p portrait) matrixFigures() (figures []ondo.Figure) {
	m := p.model
	rows, columns := min(m.Rows, sideDrawn), min(m.Columns, sideDrawn)
	seen, counts := make([]float64, rows*columns), slices.Repeat([]float64{float64(m.repeats)}, rows*columns)
	inside := func(dst []float64, sign float64) func(int, int, float64) {
		return func(i, j int, x float64) {
			if i < rows && j < columns {
				dst[i*columns+j] += sign * x
			}
		}
	}
	m.each(inside(seen, 1))
	Matrix{Entries: m.gaps}.each(inside(counts, -1))
	floats.Div(seen, counts)
	fitted := make([]float64, rows*columns)
	Matrix{Dense: p.denoised([2]int{rows, columns})}.each(inside(fitted, 1))
	known := slices.DeleteFunc(slices.Clone(seen), math.IsNaN)
	low, high := floats.Min(append(known, fitted...)), floats.Max(append(known, fitted...))
	corner := ""
	if rows < m.Rows || columns < m.Columns {
		corner = fmt.Sprintf(" Only the first %d rows and %d columns are drawn.", rows, columns)
	}
	for i, words := range [][3]string{{"data", "The data", "Missing cells are blank."}, {"denoised", "The denoised matrix", "The posterior mean, on the same scale."}} {
		figures = append(figures, ondo.Figure{
			Name: words[0], Title: words[1], Caption: words[2] + corner,
			X: ondo.Axis{Label: "column", Whole: true}, Y: ondo.Axis{Label: "row, from 0", Whole: true, Reversed: true},
			Layers: []ondo.Layer{{
				Mark: ondo.Heat, Label: "value", X: fromOne(columns), Y: numerics.Range(0.0, rows), Z: [][]float64{seen, fitted}[i],
				Low: []float64{low}, High: []float64{high},
			}},
		})
	}
	return figures
}
