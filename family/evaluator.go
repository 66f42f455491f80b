package family

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Evaluator is one goroutine's means to pass over a table, a tile at a time.
//
// In its methods eta and stats hold one group after another, and a matrix with a number for each
// group and row has the groups [simd.Tile] apart. The vector kernels take a missing cell as 0, which the
// methods here correct for.
type Evaluator struct {
	Family
	table    *Table
	products []float64
	// completed is a tile of inputs with the imputed cells.
	completed []float64
	missing   conditional
}

// NewEvaluator makes an evaluator, with the table's family under a prior.
func (t *Table) NewEvaluator(p Prior) *Evaluator {
	e := &Evaluator{Family: t.NewFamily(p), table: t}
	if t.Kind == Gaussian {
		e.products = simd.Aligned(t.Size * tile)
	}
	return e
}

// TileInputs returns the inputs of tile i, with the imputed cells unless those are nil, and its padded width.
func (e *Evaluator) TileInputs(i int, imputed []float64) (inputs []float64, width int) {
	inputs = e.table.inputsOf(i)
	if gaps := e.table.gapsIn(i); len(gaps) > 0 && imputed != nil {
		e.completed = append(e.completed[:0], inputs...)
		inputs = e.completed
		for _, g := range gaps {
			e.table.Gather(inputs[g.row%tile:], tile, g.row, imputed)
		}
	}
	return inputs, simd.Padded(e.table.RowsIn(i))
}

// Expand returns the features of a tile of inputs, which last until its next call.
func (e *Evaluator) Expand(inputs []float64, width int) []float64 {
	if e.table.Kind != Gaussian {
		return inputs
	}
	simd.Products(e.products, inputs, e.table.Inputs, width)
	return e.products
}

// TileFeatures is Expand of TileInputs.
func (e *Evaluator) TileFeatures(i int, imputed []float64) (features []float64, width int) {
	inputs, width := e.TileInputs(i, imputed)
	return e.Expand(inputs, width), width
}

// LogDensities sets dst to each group's log density at the rows of tile i, less their offsets, given the
// features with nothing imputed. It reports whether the missing cells could be integrated out.
func (e *Evaluator) LogDensities(dst, eta, features []float64, i int) (ok bool) {
	k, ok := e.table.Count(eta), true
	simd.Combine(dst, eta, features, k, e.table.Size, simd.Padded(e.table.RowsIn(i)))
	for _, g := range e.table.gapsIn(i) {
		for j := range k {
			integral := e.condition(e.table.Part(eta, j), g)
			dst[j*tile+g.row%tile] += integral
			ok = ok && !math.IsNaN(integral)
		}
	}
	return ok
}

// leastShare is the part of a row below which its missing cells would add only rounding error to a group.
const leastShare = 1e-12

// AddExpectedMissing adds to the stats the mean of the part that the missing cells of tile i have in
// them, given each row's shares in the groups.
func (e *Evaluator) AddExpectedMissing(stats, eta, shares []float64, i int) {
	for _, g := range e.table.gapsIn(i) {
		for j := range e.table.Count(eta) {
			if share := shares[j*tile+g.row%tile]; share > leastShare {
				e.condition(e.table.Part(eta, j), g)
				e.missing.addExpected(e.table.Part(stats, j), share)
			}
		}
	}
}

// Impute draws the missing cells of tile i, given every row's group, and adds their part to the stats.
func (e *Evaluator) Impute(imputed, stats, eta, labels []float64, i int, rng *simd.Rand) {
	for _, g := range e.table.gapsIn(i) {
		j, values := int(labels[g.row]), imputed[g.first:][:len(g.columns)]
		e.condition(e.table.Part(eta, j), g)
		e.missing.draw(values, e.missing.whitened, 1, rng)
		e.missing.add(e.table.Part(stats, j), 1, values)
	}
}

// LogImputed is the log density of all the imputed cells, given every row's group and its other cells.
func (e *Evaluator) LogImputed(imputed, eta, labels []float64) (total float64) {
	features := make([]float64, e.table.Size)
	for _, g := range e.table.gaps {
		own := e.table.Part(eta, int(labels[g.row]))
		e.table.Features(features, g.row, nil)
		total -= linalg.Dot(own, features) + e.condition(own, g)
		e.table.Features(features, g.row, imputed)
		total += linalg.Dot(own, features)
	}
	return total
}

// condition sets the distribution of a row's missing cells under one group, and returns what
// integrating them out adds to its log density: NaN if eta is no Gaussian.
func (e *Evaluator) condition(eta []float64, g gap) float64 {
	return e.missing.set(eta, e.table.Cells(g.row), e.table.Columns, g.columns)
}
