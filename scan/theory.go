package scan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
)

// theoryLine joins the points of theory, whose phases have no names and whose lines may branch
// or cross. Each is joined to the nearest of those drawn already, if that is within a cell.
func (s *scanner) theoryLine(theory []ondo.Transition) []ondo.Layer {
	if len(theory) == 0 {
		return nil
	}
	across, up := s.dimensions[0], s.dimensions[1]
	line := ondo.Layer{Mark: ondo.Dashed, Group: ondo.Neutral, Label: "theory"}
	places, nearest, gaps := make([][]float64, len(theory)), make([]int, len(theory)), make([]float64, len(theory))
	for i, t := range theory {
		places[i], gaps[i] = []float64{across.steps(t.At[across.Name]), up.steps(t.At[up.Name])}, math.MaxFloat64
	}
	for range theory {
		next := floats.MinIdx(gaps)
		if from, to := theory[nearest[next]].At, theory[next].At; gaps[next] <= math.Sqrt2 {
			line.X = append(line.X, from[across.Name], to[across.Name], math.NaN())
			line.Y = append(line.Y, from[up.Name], to[up.Name], math.NaN())
		}
		gaps[next] = math.Inf(1)
		for i, place := range places {
			if gap := floats.Distance(place, places[next], 2); gap < gaps[i] && !math.IsInf(gaps[i], 1) {
				nearest[i], gaps[i] = next, gap
			}
		}
	}
	return []ondo.Layer{line}
}

// steps measures a value that the dimension covers in steps of the grid.
func (d dimension) steps(x float64) float64 {
	i, onGrid := slices.BinarySearch(d.Values, x)
	if onGrid {
		return float64(i)
	}
	return float64(i) - (d.Values[i]-x)/(d.Values[i]-d.Values[i-1])
}
