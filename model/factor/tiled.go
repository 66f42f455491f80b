package factor

import (
	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

const tile = simd.Tile

// tiled is a matrix laid out for the vector kernels: by tile of rows, then column, then
// row, with zeros past the last row.
type tiled struct {
	rows, columns int
	cells         []float64
}

// newTiled copies some columns, or their transpose.
func newTiled(columns [][]float64, transposed bool, threads int) *tiled {
	m := &tiled{rows: len(columns[0]), columns: len(columns)}
	if transposed {
		m.rows, m.columns = m.columns, m.rows
	}
	m.cells = simd.Aligned(m.tiles() * m.columns * tile)
	parallel.For(threads, m.tiles(), func(_, t int) {
		cells, rows := m.tile(t)
		for j := range m.columns {
			if !transposed {
				copy(cells[j*tile:][:rows], columns[j][t*tile:])
				continue
			}
			for i, column := range columns[t*tile:][:rows] {
				cells[j*tile+i] = column[j]
			}
		}
	})
	return m
}

func tilesOf(rows int) int { return (rows + tile - 1) / tile }

func (m *tiled) tiles() int { return tilesOf(m.rows) }

func (m *tiled) tile(t int) (cells []float64, rows int) {
	return m.cells[t*m.columns*tile:][:m.columns*tile], min(tile, m.rows-t*tile)
}

// times multiplies the matrix by each of the vectors that lie end to end in a slice,
// and returns the products likewise.
func (m *tiled) times(vectors []float64, threads int) []float64 {
	count := len(vectors) / m.columns
	products, scratch := make([]float64, count*m.rows), make([][]float64, parallel.Threads(threads, m.tiles()))
	parallel.For(threads, m.tiles(), func(worker, t int) {
		if scratch[worker] == nil {
			scratch[worker] = simd.Aligned(count * tile)
		}
		cells, rows := m.tile(t)
		simd.Combine(scratch[worker], vectors, cells, count, m.columns, simd.Padded(rows))
		for k := range count {
			copy(products[k*m.rows+t*tile:][:rows], scratch[worker][k*tile:])
		}
	})
	return products
}

// subtract takes away the outer product of a vector over the rows and one over the columns.
func (m *tiled) subtract(left, right []float64) {
	for t := range m.tiles() {
		cells, rows := m.tile(t)
		for j, x := range right {
			floats.AddScaled(cells[j*tile:][:rows], -x, left[t*tile:][:rows])
		}
	}
}

// The Gram matrix is made in blocks: a narrow panel of a tile stays in the first-level
// cache while a wide one streams past it.
const (
	narrowPanel = 24
	widePanel   = 5 * narrowPanel
)

// gram gives the columns' dot products, in rows that are padded to whole vectors.
func (m *tiled) gram(threads int) [][]float64 {
	stride := simd.Whole(m.columns)
	flat, gram := simd.Aligned(m.columns*stride), make([][]float64, m.columns)
	for a := range gram {
		gram[a] = flat[a*stride:][:stride]
	}
	wides := (m.columns + widePanel - 1) / widePanel
	parallel.For(threads, wides*wides, func(_, task int) {
		if left, right := task/wides*widePanel, task%wides*widePanel; right <= left {
			m.gramBlock(gram, left, right)
		}
	})
	return gram
}

// gramBlock fills the block of two wide panels, and its mirror image.
func (m *tiled) gramBlock(gram [][]float64, left, right int) {
	lastLeft, lastRight := min(m.columns, left+widePanel), min(m.columns, right+widePanel)
	sums := make([]simd.Sums, 0, widePanel/narrowPanel)
	panels := func(visit func(p, a, lefts, b, rights int)) {
		for b := right; b < lastRight; b += narrowPanel {
			a := max(left, b)
			visit((b-right)/narrowPanel, a, lastLeft-a, b, min(narrowPanel, lastRight-b))
		}
	}
	panels(func(_, _, lefts, _, rights int) { sums = append(sums, simd.NewSums(lefts*rights)) })
	for t := range m.tiles() {
		cells, rows := m.tile(t)
		panels(func(p, a, lefts, b, rights int) {
			sums[p].Add(cells[a*tile:], cells[b*tile:], lefts, rights, simd.Padded(rows))
		})
	}
	panels(func(p, a, lefts, b, rights int) {
		block := make([]float64, lefts*rights)
		sums[p].Drain(block)
		for at, x := range block {
			gram[a+at/rights][b+at%rights], gram[b+at%rights][a+at/rights] = x, x
		}
	})
}
