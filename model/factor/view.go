package factor

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// view is the data as the gaussian family sees them: perhaps centred and scaled.
type view struct {
	*cells
	// A cell is (value - centre)/spread, by column. Both are nil if nothing was done.
	centre, spread []float64
	// seen counts each centred column's values.
	seen []float64
	// within is the sum of squares of the repeats about their cell's mean, and
	// logJacobian what the scaling adds to the free energy.
	within, logJacobian float64
	// spectrum is that of the sums, for a matrix without gaps.
	spectrum func(threads int) *spectrum
	// grids holds the counts and the sums, by side, for one with gaps.
	grids func() [2]grids
}

func newView(repeats []Matrix, raw *cells, centring string) *view {
	v := &view{cells: raw}
	if centring != uncentred {
		repeats = v.standardise(repeats, centring == standardised)
		v.cells = newCells(repeats)
	}
	if v.Dense == nil {
		whole := *v.cells
		whole.Dense, whole.Entries = whole.Whole(), nil
		v.cells = &whole
	}
	if len(repeats) > 1 {
		v.within = v.scatter(repeats)
	}
	var once sync.Once
	var found *spectrum
	v.spectrum = func(threads int) *spectrum {
		once.Do(func() { found = newSpectrum(v.Dense, threads) })
		return found
	}
	v.grids = sync.OnceValue(v.newGrids)
	return v
}

// freedom is the number of independent values: centring takes one from each column.
func (v *view) freedom() float64 {
	return v.observed - float64(floats.Count(func(count float64) bool { return count > 0 }, v.seen))
}

func (v *view) scatter(repeats []Matrix) (within float64) {
	counts := v.counts()
	for _, m := range repeats {
		for j, column := range m.Whole() {
			for i, x := range column {
				if !math.IsNaN(x) {
					gap := x - v.Dense[j][i]/counts[j][i]
					within += gap * gap
				}
			}
		}
	}
	return within
}

// standardise returns the repeats with each column centred, and scaled if asked.
func (v *view) standardise(repeats []Matrix, scaled bool) []Matrix {
	changed := make([]Matrix, len(repeats))
	for r, m := range repeats {
		changed[r] = Matrix{Rows: m.Rows, Columns: m.Columns, Dense: slices.Clone(m.Whole())}
	}
	for j := range v.Columns {
		var count, mean, squares float64
		for _, m := range changed {
			for _, x := range m.Dense[j] {
				if !math.IsNaN(x) {
					count++
					step := x - mean
					mean += step / count
					squares += step * (x - mean)
				}
			}
		}
		spread := 1.0
		if scaled && squares > 0 {
			spread = math.Sqrt(squares / count)
		}
		v.centre, v.spread, v.seen = append(v.centre, mean), append(v.spread, spread), append(v.seen, count)
		v.logJacobian += max(0, count-1) * math.Log(spread)
		for _, m := range changed {
			m.Dense[j] = slices.Clone(m.Dense[j])
			floats.AddConst(-mean, m.Dense[j])
			floats.Scale(1/spread, m.Dense[j])
		}
	}
	return changed
}
