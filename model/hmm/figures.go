package hmm

import (
	"fmt"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Past these, a figure would only be a smear.
const drawnRows, drawnColumns = 3000, 4

func (p portrait) figures() (figures []ondo.Figure) {
	rows, note := min(p.Len(), drawnRows), ""
	if rows < p.Len() {
		note = fmt.Sprintf(" Only the first %d steps are drawn; path.csv has them all.", rows)
	}
	if len(p.model.data.Starts) > 1 {
		note += " The sequences are drawn end to end."
	}
	steps, at := ondo.Axis{Label: "step, from 0"}, 0
	for column, o := range p.outputs[:min(len(p.outputs), drawnColumns)] {
		figure := ondo.Figure{
			Name: fmt.Sprint("path-", column+1), Title: "The states behind " + o.Name, Caption: "Each point has the colour of its decoded state." + note,
			Wide: true, X: steps, Y: ondo.Axis{Label: o.Name, Ticks: o.categories}, Layers: p.pathLayers(o, at, rows),
		}
		figures, at = append(figures, figure), at+len(o.names())
	}
	if p.states == 1 {
		return figures
	}
	heat := ondo.Layer{Mark: ondo.Heat, Label: "probability", Y: numerics.Range(1.0, p.states), Low: []float64{0}, High: []float64{1}}
	for state := range p.states {
		for row := range rows {
			if heat.Z = append(heat.Z, p.marginals[row*p.states+state]); state == 0 {
				heat.X = append(heat.X, float64(row))
			}
		}
	}
	return append(figures, ondo.Figure{
		Name: "marginals", Title: "The probability of each state", Caption: "Given all the data, before and after each step." + note,
		Wide: true, X: steps, Y: ondo.Axis{Label: "state", Whole: true}, Layers: []ondo.Layer{heat},
	})
}

// pathLayers draws one column, whose parameters start at a place in a state's outputs.
func (p portrait) pathLayers(o *output, at, rows int) []ondo.Layer {
	layers, level := make([]ondo.Layer, p.states), ondo.Layer{Mark: ondo.Line, Label: "the state's mean", Group: ondo.Neutral}
	for state := range layers {
		layers[state] = ondo.Layer{Mark: ondo.Points, Label: fmt.Sprint("state ", state+1), Group: state}
	}
	for row, y := range o.codes[:rows] {
		state := int(p.path[row]) - 1
		level.X, level.Y = append(level.X, float64(row)), append(level.Y, p.mean.Outputs[state][at])
		if o.family == Categorical {
			y++
		}
		if l := &layers[state]; !math.IsNaN(y) {
			l.X, l.Y = append(l.X, float64(row)), append(l.Y, y)
		}
	}
	if o.family == Categorical {
		return layers
	}
	return append([]ondo.Layer{level}, layers...)
}
