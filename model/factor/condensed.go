package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// weightedRows is a matrix with gaps, laid out for iteration. Each row stands for some number of the data's.
type weightedRows struct {
	weights []float64
	// tiles has each side of the matrix as the rows. The columns' side includes the weights.
	tiles [2]tiledCells
}

type tiledCells struct{ counts, sums *tiled }

func newWeightedRows(counts, sums [][]float64, weights []float64) *weightedRows {
	w := &weightedRows{weights: weights}
	w.tiles[byRow] = tiledCells{newTiled(counts, false, 1), newTiled(sums, false, 1)}
	if floats.Max(weights) > 1 {
		weighted := func(column []float64) []float64 {
			return floats.MulTo(make([]float64, len(column)), column, weights)
		}
		counts, sums = lists.Map(counts, weighted), lists.Map(sums, weighted)
	}
	w.tiles[byColumn] = tiledCells{newTiled(counts, true, 1), newTiled(sums, true, 1)}
	return w
}

func (g *gaussianData) newAllRows() *weightedRows {
	return newWeightedRows(g.counts(g.sides()), g.Dense, slices.Repeat([]float64{1}, g.Rows))
}

// newCondensed replaces the rows that have no gap by two for each column, with the same total weight, mean and
// scatter. A row's scores are affine in its cells, so the iteration cannot tell the difference.
func (g *gaussianData) newCondensed() *weightedRows {
	// With more columns the scatter costs as much as many steps, and with fewer rows little is saved.
	const mostColumns, leastRowsEach = 128, 8
	gaps := make([][]int32, g.Rows)
	for _, gap := range g.gaps {
		gaps[gap.Row] = append(gaps[gap.Row], gap.Column)
	}
	whole := lists.Where(gaps, func(own []int32) bool { return own == nil })
	rest := lists.Where(gaps, func(own []int32) bool { return own != nil })
	if g.repeats > 1 || g.Columns > mostColumns || len(whole) < leastRowsEach*g.Columns {
		return g.allRows()
	}
	// Neighbours with the same gaps share a covariance.
	slices.SortStableFunc(rest, func(a, b int) int { return slices.Compare(gaps[a], gaps[b]) })
	means, centred := make([]float64, g.Columns), make([][]float64, g.Columns)
	for j, column := range g.Dense {
		centred[j] = lists.Pick(column, whole)
		means[j] = floats.Sum(centred[j]) / float64(len(whole))
		floats.AddConst(-means[j], centred[j])
	}
	added := 2 * g.Columns
	weight, ones := float64(len(whole))/float64(added), slices.Repeat([]float64{1}, added)
	counts, sums := g.counts(g.sides()), gramRoot(centred, 1)
	for j, root := range sums {
		step := 1 / math.Sqrt(2*weight)
		offsets := slices.Concat(scaled(step, root), scaled(-step, root))
		floats.AddConst(means[j], offsets)
		counts[j] = slices.Concat(ones, lists.Pick(counts[j], rest))
		sums[j] = append(offsets, lists.Pick(g.Dense[j], rest)...)
	}
	return newWeightedRows(counts, sums, append(scaled(weight, ones), slices.Repeat([]float64{1}, len(rest))...))
}

// gramRoot gives the columns of a square matrix, whose dot products are those of some longer ones.
func gramRoot(columns [][]float64, threads int) [][]float64 {
	size, gram := len(columns), newTiled(columns, false, threads).gram(threads)
	factor := make([]float64, 0, linalg.Size(size))
	for j, row := range gram {
		// The ridge keeps the factor finite if a column is constant, or a sum of others.
		factor = append(append(factor, row[:j]...), row[j]*(1+1e-13)+1e-200)
	}
	linalg.Cholesky(factor, size)
	return lists.Make(size, func(j int) []float64 {
		unit := make([]float64, size)
		copy(unit, factor[linalg.Index(j, 0):linalg.Index(j, j)])
		unit[j] = math.Sqrt(max(0, gram[j][j]-floats.Dot(unit, unit)))
		return unit
	})
}
