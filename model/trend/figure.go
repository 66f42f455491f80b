package trend

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
)

// drawnRows is about the most values that are drawn.
const drawnRows = 2000

func (s *system) figure(p portrait, line ondo.Layer, forecasts []Forecast) ondo.Figure {
	values := ondo.Layer{Mark: ondo.Points, Label: "values", Group: ondo.Neutral}
	if s.Len() > 300 {
		values.Mark = ondo.Cloud
	}
	stride, adjusted := 1+s.Len()/drawnRows, s.series.Values
	if p.season != nil {
		adjusted = floats.SubTo(make([]float64, s.Len()), adjusted, s.byRow(p.season, 0))
	}
	for row := 0; row < s.Len(); row += stride {
		if y := adjusted[row]; !math.IsNaN(y) {
			values.X, values.Y = append(values.X, line.X[row]), append(values.Y, y)
		}
	}
	figure := ondo.Figure{
		Name: "trend", Title: "The series and its path", Caption: "The band holds the path with probability 0.95 at each time.",
		Wide: true, X: s.timeAxis(), Y: ondo.Axis{Label: s.series.Name}, Layers: []ondo.Layer{values, line},
	}
	if p.season != nil {
		figure.Caption += " The season is taken out of the values, but is in any forecast."
	}
	if stride > 1 {
		figure.Caption += " Only a sample of the values is drawn."
	}
	mark := func(label string, group int, knots []int, y []float64) {
		layer := ondo.Layer{Mark: ondo.Markers, Label: label, Group: group}
		for _, knot := range knots[:min(len(knots), drawnRows)] {
			if row, _ := s.rows(knot); !math.IsNaN(y[row]) {
				layer.X, layer.Y = append(layer.X, line.X[row]), append(layer.Y, y[row])
			}
		}
		if layer.X != nil {
			figure.Layers = append(figure.Layers, layer)
		}
	}
	mark("change", 1, p.changeKnots, line.Y)
	mark("outlier", 2, p.outliers, adjusted)
	if forecasts != nil {
		ahead := ondo.Layer{Mark: ondo.Line, Label: "forecast of new values", Group: 3}
		for step, f := range forecasts {
			ahead.X, ahead.Y = append(ahead.X, s.series.Position(s.timeAhead(step+1))), append(ahead.Y, f.Value)
			ahead.Low, ahead.High = append(ahead.Low, f.Low), append(ahead.High, f.High)
		}
		if len(forecasts) == 1 {
			ahead.Mark = ondo.Points
		}
		figure.Layers = append(figure.Layers, ahead)
	}
	return figure
}
