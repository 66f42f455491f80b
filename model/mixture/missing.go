package mixture

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// conditional is the normal distribution of a row's missing cells, given its
// others and one Gaussian component. The vector kernels treat such a row as if
// those cells were 0; this corrects its score and its stats.
//
// In its methods cells is a row from data.cells, and absent its missing columns.
type conditional struct {
	width int // the number of columns
	// factor is the Cholesky factor of the precision, and whitened is the mean
	// multiplied by the factor's transpose.
	factor, whitened []float64
}

func newConditional(d *data) conditional {
	if d.family != Gaussian {
		return conditional{}
	}
	return conditional{d.columns, make([]float64, triangle(d.columns)), make([]float64, d.columns)}
}

// condition sets the distribution, and returns what integrating the missing cells
// out adds to the score: NaN if eta is no Gaussian.
func (c *conditional) condition(eta, cells []float64, absent []int) float64 {
	c.whitened = c.whitened[:len(absent)]
	for m, a := range absent {
		slope := 0.0
		for b, coefficient := range eta[triangle(a+1):][:a+1] {
			slope += coefficient * cells[b*tile]
		}
		for b := a + 2; b <= c.width; b++ {
			slope += eta[packed(b, a+1)] * cells[b*tile]
		}
		c.whitened[m] = slope
		for n, b := range absent[:m+1] {
			c.factor[packed(m, n)] = precisionEntry(eta, a, b)
		}
	}
	if !cholesky(c.factor, len(absent)) {
		return math.NaN()
	}
	forward(c.factor, c.whitened)
	return (dot(c.whitened, c.whitened)+float64(len(absent))*log2Pi)/2 + logDiagonal(c.factor, 0, len(absent))
}

// addImputed draws the missing cells into values, and adds their part of the stats.
func (c *conditional) addImputed(stats, values, cells []float64, absent []int, rng *simd.Rand) {
	c.drawMissing(values, rng)
	c.add(stats, 1, values, cells, absent)
}

func (c *conditional) drawMissing(values []float64, rng *simd.Rand) {
	for m, x := range c.whitened {
		values[m] = x + rng.Normal()
	}
	backward(c.factor, values)
}

// addExpected adds a share of the mean of the missing cells' part of the stats.
func (c *conditional) addExpected(stats []float64, share float64, cells []float64, absent []int) {
	backward(c.factor, c.whitened)
	c.add(stats, share, c.whitened, cells, absent)
	invert(c.factor, len(absent))
	for m, a := range absent {
		for n, b := range absent[:m+1] {
			stats[packed(a+1, b+1)] += share * inverseEntry(c.factor, len(absent), m, n)
		}
	}
}

func (c *conditional) add(stats []float64, share float64, values, cells []float64, absent []int) {
	for m, a := range absent {
		x := share * values[m]
		for b := range c.width + 1 {
			stats[packed(max(a+1, b), min(a+1, b))] += x * cells[b*tile]
		}
		for n, b := range absent[:m+1] {
			stats[packed(a+1, b+1)] += x * values[n]
		}
	}
}
