package hmc

import (
	"cmp"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

const (
	// linkWork bounds the measuring of links, which takes an evaluation for each coordinate.
	linkWork  = 1e9
	mostLinks = 6
	// weakest is the least partial correlation that is worth a link.
	weakest = 0.05
)

// link adds a multiple of one coordinate to another. In order, a funnel's links undo the
// correlations along a chain, within a group or between levels, at a cost linear in
// their number, where the core's is quadratic.
type link = term

// linked is the funnel with links between the coordinates outside the core. They are an
// incomplete Cholesky factor of the curvature at x, which is exact for a tree.
func (f *funnel) linked(s *space, x []float64, core []int) *funnel {
	order := slices.DeleteFunc(slices.Clone(s.order), func(j int) bool { return slices.Contains(core, j) })
	if len(order) < 2 || float64(len(order))*s.cost > linkWork {
		return f
	}
	bare := *f
	bare.links = nil
	diagonal, rows := bare.curvatures(s, x, order)
	floors := slices.Clone(diagonal)
	var links []link
	for i, row := range slices.Backward(rows) {
		if !(diagonal[i] > floors[i]/1000) {
			continue
		}
		for _, t := range row {
			links = append(links, link{int32(order[i]), int32(order[t.parent]), -t.slope / diagonal[i]})
			diagonal[t.parent] -= t.slope * t.slope / diagonal[i]
			for k, between := range rows[t.parent] {
				if at := slices.IndexFunc(row, func(other term) bool { return other.parent == between.parent }); at >= 0 {
					rows[t.parent][k].slope -= t.slope * row[at].slope / diagonal[i]
				}
			}
		}
	}
	slices.Reverse(links)
	bare.links = links
	return &bare
}

// curvatures gives minus the second derivatives, with the funnel undone, among some
// coordinates: the diagonal, and for each the strongest with those before it.
func (f *funnel) curvatures(s *space, x []float64, order []int) (diagonal []float64, rows [][]term) {
	diagonal, rows = make([]float64, len(order)), make([][]term, len(order))
	y := slices.Clone(x)
	f.standardise(new(neck), y)
	s.shareInMultiples(perBase, len(order), 1, func(e Evaluator, from, to int) {
		if s.stopped() {
			return
		}
		var n neck
		here, there := s.request(y, s.powers), s.request(y, s.powers)
		slope := func(p *Point) {
			f.expand(&n, p.X)
			e.Evaluate([]*Point{p})
			f.pull(&n, p.X, p.Gradient)
		}
		slope(here)
		for i := from; i < to && !s.stopped(); i++ {
			j := order[i]
			step := 1e-5 + 1e-8*math.Abs(y[j])
			copy(there.X, y)
			there.X[j] += step
			slope(there)
			diagonal[i] = (here.Gradient[j] - there.Gradient[j]) / step
			for earlier, k := range order[:i] {
				if c := (here.Gradient[k] - there.Gradient[k]) / step; c != 0 && numerics.Finite(c) {
					rows[i] = append(rows[i], term{parent: int32(earlier), slope: c})
				}
			}
			// A dense row is cut down at once, to bound the memory.
			rows[i] = strongest(rows[i], 4*mostLinks, func(t term) float64 { return math.Abs(t.slope) })
		}
	})
	for i, row := range rows {
		strength := func(t term) float64 { return math.Abs(t.slope) / math.Sqrt(diagonal[i]*diagonal[t.parent]) }
		row = slices.DeleteFunc(row, func(t term) bool { return !(strength(t) > weakest && strength(t) < 1) })
		rows[i] = strongest(row, mostLinks, strength)
	}
	return diagonal, rows
}

func strongest(row []term, count int, strength func(term) float64) []term {
	if len(row) <= count {
		return row
	}
	slices.SortStableFunc(row, func(a, b term) int { return cmp.Compare(strength(b), strength(a)) })
	return slices.Clone(row[:count])
}
