package family

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// productIndex is the place of the product of two inputs, in either order.
func productIndex(a, b int) int { return linalg.Index(max(a, b), min(a, b)) }

// factored is the normal distribution of some absent cells in one group, but for its mean, which depends on the row.
// A mean is kept whitened: multiplied by the transpose of the factor.
type factored struct {
	absent []int
	// factor is the Cholesky factor of the precision. covariance is packed, and empty until it is needed.
	factor, covariance, inverted []float64
	// logNormaliser is NaN if eta is no Gaussian.
	logNormaliser float64
}

func (f *factored) set(eta []float64, absent []int) {
	f.absent, f.factor, f.covariance = absent, f.factor[:0], f.covariance[:0]
	for m, a := range absent {
		for _, b := range absent[:m+1] {
			f.factor = append(f.factor, precisionEntry(eta, a, b))
		}
	}
	f.logNormaliser = math.NaN()
	if count := len(absent); linalg.Cholesky(f.factor, count) {
		f.logNormaliser = float64(count)*log2Pi/2 + linalg.LogDiagonal(f.factor, 0, count)
	}
}

func (f *factored) covariances() []float64 {
	if len(f.covariance) > 0 {
		return f.covariance
	}
	f.inverted = append(f.inverted[:0], f.factor...)
	linalg.InvertFactor(f.inverted, len(f.absent))
	for m := range f.absent {
		for n := range m + 1 {
			f.covariance = append(f.covariance, linalg.InverseEntry(f.inverted, len(f.absent), m, n))
		}
	}
	return f.covariance
}

// draw sets the cells' values, for a row whose precision is scaled.
func (f *factored) draw(values, whitened []float64, scale float64, rng *simd.Rand) {
	sd := 1 / math.Sqrt(scale)
	for m, x := range whitened {
		values[m] = x + sd*rng.Normal()
	}
	linalg.Backward(f.factor, values)
}

// addSquares gives the stats a share of the products of the cells' values with each other.
func (f *factored) addSquares(stats []float64, share float64, values []float64) {
	for m, a := range f.absent {
		for n, b := range f.absent[:m+1] {
			stats[linalg.Index(a+1, b+1)] += share * values[m] * values[n]
		}
	}
}

// addCovariance gives them what the mean of those products has beyond that. A row's scale cancels from it.
func (f *factored) addCovariance(stats []float64, share float64) {
	covariance := f.covariances()
	for m, a := range f.absent {
		for n, b := range f.absent[:m+1] {
			stats[linalg.Index(a+1, b+1)] += share * covariance[linalg.Index(m, n)]
		}
	}
}

// conditional is the normal distribution of one row's missing cells in one group, given its others.
type conditional struct {
	factored
	// cells holds 1 and then the row's columns, a tile apart, with 0 for those that are absent.
	cells    []float64
	columns  int
	whitened []float64
}

// set conditions on a row under one group's eta. Integrating the cells out adds the result to the row's log density.
func (c *conditional) set(eta, cells []float64, columns int, absent []int) (log float64) {
	c.factored.set(eta, absent)
	c.cells, c.columns, c.whitened = cells, columns, c.whitened[:0]
	for _, a := range absent {
		linear := 0.0
		for b := range columns + 1 {
			linear += eta[productIndex(a+1, b)] * cells[b*tile]
		}
		c.whitened = append(c.whitened, linear)
	}
	linalg.Forward(c.factor, c.whitened)
	return linalg.Dot(c.whitened, c.whitened)/2 + c.logNormaliser
}

// addExpected adds a share of the mean of the missing cells' part of the stats. It spends the whitened mean.
func (c *conditional) addExpected(stats []float64, share float64) {
	linalg.Backward(c.factor, c.whitened)
	c.add(stats, share, c.whitened)
	c.addCovariance(stats, share)
}

// add gives the stats a share of the products that have one of the missing cells in them.
func (c *conditional) add(stats []float64, share float64, values []float64) {
	for m, a := range c.absent {
		for b := range c.columns + 1 {
			stats[productIndex(a+1, b)] += share * values[m] * c.cells[b*tile]
		}
	}
	c.addSquares(stats, share, values)
}
