package boltzmann

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// cholesky is the upper triangle U of a matrix U'U. With thousands of couplings gonum's would be
// most of the work, so this one goes through the vector kernels, a tile's width of columns at a time.
type cholesky struct {
	n     int
	upper []float64
}

// band is the number of rows that are eliminated together. It divides a tile's width.
const band = 16

func (c *cholesky) row(i int) []float64 { return c.upper[i*c.n:][:c.n] }

// factorise reports whether the matrix is positive definite. If not, the factor is unusable.
func (c *cholesky) factorise(matrix *mat.SymDense) (ok bool) {
	a := matrix.RawSymmetric()
	c.n, c.upper, ok = a.N, make([]float64, a.N*a.N), true
	strip := simd.Aligned(c.n * simd.Tile)
	for left := 0; left < c.n && ok; left += simd.Tile {
		right := min(c.n, left+simd.Tile)
		clear(strip)
		for i := range right {
			copy(line(strip, i)[max(0, i-left):], a.Data[i*a.Stride:][max(i, left):right])
		}
		c.substitute(strip, 0, right, func(i int, row []float64) {
			if i >= left {
				ok = ok && row[i-left] > 0
				c.row(i)[i] = math.Sqrt(row[i-left])
			}
			floats.Scale(1/c.row(i)[i], row)
			copy(c.row(i)[max(i, left):right], row[max(0, i-left):])
		})
	}
	return ok
}

// substitute solves U'X = strip in place, for rows from..to-1 of which those above are zero.
// finish must divide a row by its pivot.
func (c *cholesky) substitute(strip []float64, from, to int, finish func(i int, row []float64)) {
	factors, products := make([]float64, band*simd.Tile), simd.Aligned(band*simd.Tile)
	for top := from; top < to; top += band {
		height := min(band, to-top)
		for above := from; above < top; above += simd.Tile {
			count := min(simd.Tile, top-above)
			for k := range count {
				for i, x := range c.row(above + k)[top:][:height] {
					factors[i*count+k] = x
				}
			}
			simd.Combine(products, factors, strip[above*simd.Tile:], height, count, simd.Tile)
			floats.Sub(strip[top*simd.Tile:][:height*simd.Tile], products[:height*simd.Tile])
		}
		for i := top; i < top+height; i++ {
			for k := top; k < i; k++ {
				floats.AddScaled(line(strip, i), -c.row(k)[i], line(strip, k))
			}
			finish(i, line(strip, i))
		}
	}
}

// solve multiplies x by the inverse of the matrix.
func (c *cholesky) solve(x []float64) {
	root := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: c.n, Stride: c.n, Data: c.upper}
	for _, way := range []blas.Transpose{blas.Trans, blas.NoTrans} {
		blas64.Trsv(way, root, blas64.Vector{N: c.n, Inc: 1, Data: x})
	}
}

func (c *cholesky) logDet() (log float64) {
	for i := range c.n {
		log += 2 * math.Log(c.row(i)[i])
	}
	return log
}

// inverseDiagonal sums the squares down each column of the inverse of U'.
func (c *cholesky) inverseDiagonal(threads int) []float64 {
	sums := make([]float64, c.n)
	parallel.For(threads, (c.n+simd.Tile-1)/simd.Tile, func(_, tile int) {
		left, strip := tile*simd.Tile, simd.Aligned(c.n*simd.Tile)
		own := sums[left:min(c.n, left+simd.Tile)]
		for j := range own {
			line(strip, left+j)[j] = 1
		}
		c.substitute(strip, left, c.n, func(i int, row []float64) {
			floats.Scale(1/c.row(i)[i], row)
			for j := range own {
				own[j] += row[j] * row[j]
			}
		})
	})
	return sums
}
