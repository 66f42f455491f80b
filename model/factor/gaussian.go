package factor

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// gaussianData is the data as the gaussian family sees them: perhaps centred and scaled.
type gaussianData struct {
	*cells
	// A cell is (value - centre)/spread, by column. Each is nil if it does nothing.
	centre, spread []float64
	// seen counts each column's values.
	seen []float64
	// within is the sum of squares of the repeats about their cell's mean, and
	// added is what the free energy gains from the scaling, and from the priors of a choice.
	within, added float64
	// spectrum is that of the sums, for a matrix without gaps.
	spectrum func(threads int) *spectrum
	// allRows and condensed serve one with gaps.
	allRows, condensed func() *weightedRows
}

// gaussianData refuses a matrix that is too large to hold whole.
func (m *Model) gaussianData(centring string) (*gaussianData, error) {
	if m.chosen != nil {
		return m.chosen.data, nil
	}
	if m.Rows*m.Columns > MaxCells || min(m.Rows, m.Columns) > MaxShortSide {
		return nil, ondo.Invalid("the matrix is %d by %d; the gaussian family takes up to %d cells, "+
			"with a shorter side of up to %d", m.Rows, m.Columns, MaxCells, MaxShortSide)
	}
	if m.Dense == nil {
		if err := CheckSparse(m.Rows, m.Columns, len(m.Entries), true); err != nil {
			return nil, err
		}
	}
	if g := m.gaussians[centring](); g.squares > 0 {
		return g, nil
	}
	return nil, ondo.Invalid("no column varies, so nothing is left after centring")
}

func (m *Model) centredData(centring string) *gaussianData {
	if centring == uncentred {
		return m.newGaussianData(nil, nil)
	}
	own, spread := m.moments(), slices.Repeat([]float64{1}, m.Columns)
	for j, c := range own {
		if centring == standardised && c.squares > 0 {
			spread[j] = math.Sqrt(c.squares / c.count)
		}
	}
	return m.newGaussianData(lists.Map(own, func(c moments) float64 { return c.mean }), spread)
}

// newGaussianData takes a spread with any centre.
func (m *Model) newGaussianData(centre, spread []float64) *gaussianData {
	g, repeats := &gaussianData{cells: m.cells, centre: centre, spread: spread}, m.data.Repeats
	g.seen = slices.Repeat([]float64{float64(m.Rows * m.repeats)}, m.Columns)
	for _, gap := range m.gaps {
		g.seen[gap.Column] -= gap.Value
	}
	if spread != nil {
		repeats = lists.Map(repeats, g.standardised)
		g.added = floats.Dot(g.freedoms(), lists.Map(spread, math.Log))
		g.cells = newCells(repeats)
	}
	if g.Dense == nil {
		whole := *g.cells
		whole.Dense, whole.Entries = whole.Whole(), nil
		g.cells = &whole
	}
	if len(repeats) > 1 {
		g.within = g.scatter(repeats)
	}
	var once sync.Once
	var found *spectrum
	g.spectrum = func(threads int) *spectrum {
		once.Do(func() { found = newSpectrum(g.Dense, threads) })
		return found
	}
	g.allRows, g.condensed = sync.OnceValue(g.newAllRows), sync.OnceValue(g.newCondensed)
	return g
}

// freedoms gives each column's number of independent values, of which centring takes one.
func (g *gaussianData) freedoms() []float64 {
	if g.centre == nil {
		return g.seen
	}
	return lists.Map(g.seen, func(count float64) float64 { return max(0, count-1) })
}

func (g *gaussianData) freedom() float64 { return floats.Sum(g.freedoms()) }

// spreadOf is 1 if the columns were not scaled.
func (g *gaussianData) spreadOf(j int) float64 {
	if g.spread == nil {
		return 1
	}
	return g.spread[j]
}

func (g *gaussianData) scatter(repeats []Matrix) (within float64) {
	counts := g.counts(g.sides())
	for _, m := range repeats {
		for j, column := range m.Whole() {
			for i, x := range column {
				if !math.IsNaN(x) {
					gap := x - g.Dense[j][i]/counts[j][i]
					within += gap * gap
				}
			}
		}
	}
	return within
}

func (g *gaussianData) standardised(m Matrix) Matrix {
	columns := m.corner(m.sides())
	for j, column := range columns {
		if g.centre != nil {
			floats.AddConst(-g.centre[j], column)
		}
		floats.Scale(1/g.spread[j], column)
	}
	return Matrix{Rows: m.Rows, Columns: m.Columns, Dense: columns}
}

// moments are those of a column's values. squares is about the mean.
type moments struct{ count, mean, squares float64 }

func (m *Model) newMoments() []moments {
	repeats := lists.Map(m.data.Repeats, Matrix.Whole)
	var values []float64
	return lists.Make(m.Columns, func(j int) moments {
		values = values[:0]
		for _, columns := range repeats {
			values = append(values, columns[j]...)
		}
		if m.gaps != nil {
			values = slices.DeleteFunc(values, math.IsNaN)
		}
		if len(values) == 0 {
			return moments{}
		}
		// Measuring from the first value gives a constant column exactly no spread.
		count, first := float64(len(values)), values[0]
		floats.AddConst(-first, values)
		shift := floats.Sum(values) / count
		floats.AddConst(-shift, values)
		return moments{count, first + shift, floats.Dot(values, values)}
	})
}
