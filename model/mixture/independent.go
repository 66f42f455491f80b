package mixture

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// independent is a family whose columns are independent within a component. Its
// features are 1, the columns with 0 for a missing cell, and an indicator of
// presence for each column that has missing cells.
type independent struct {
	*data
	column
}

// column is the conjugate model of one column j, whose log density is
// slope*x + intercept, given the count and sum of a component's cells.
type column interface {
	evidence(j int, count, sum float64) float64
	draw(j int, count, sum float64, v variates) (slope, intercept float64)
	expect(j int, count, sum float64) (slope, intercept float64)
	density(j int, slope float64) float64
	location(j int, slope float64) float64
	// cellPredictor serves clusters of up to so many rows.
	cellPredictor(rows int) cellPredictor
}

// A cellPredictor gives the log predictive density of a cell x of column j as square*x² + slope*x + intercept.
// If own is true, the cell is in the count and the sum, and is taken out of them.
type cellPredictor func(j int, count, sum float64, own bool) (square, slope, intercept float64)

func (f independent) logMarginal(stats []float64) float64 {
	total := 0.0
	for j, presence := range f.presence {
		total += f.evidence(j, stats[presence], stats[1+j])
	}
	return total
}

func (f independent) natural(eta, stats []float64, v variates) {
	clear(eta[:f.size])
	for j, presence := range f.presence {
		slope, intercept := f.draw(j, stats[presence], stats[1+j], v)
		eta[1+j] = slope
		eta[presence] += intercept
	}
}

func (f independent) mean(eta, stats []float64) {
	clear(eta[:f.size])
	for j, presence := range f.presence {
		slope, intercept := f.expect(j, stats[presence], stats[1+j])
		eta[1+j] = slope
		eta[presence] += intercept
	}
}

func (f independent) logPrior(eta []float64) float64 {
	total := 0.0
	for j := range f.presence {
		total += f.density(j, eta[1+j])
	}
	return total
}

func (f independent) parameters(dst, eta []float64) []float64 {
	for j := range f.presence {
		dst = append(dst, f.location(j, eta[1+j]))
	}
	return dst
}

// unit is a normal column of variance 1 whose mean has a N(0, 1/precision) prior.
// The data are centred, so the prior is not.
type unit struct {
	centre    []float64
	precision float64
}

func (u unit) evidence(j int, count, sum float64) float64 {
	h, c := u.precision, u.centre[j]
	return (math.Log(h/(h+count)) + (sum*sum-h*c*(2*sum+count*c))/(h+count)) / 2
}

func (u unit) posterior(j int, count, sum float64) (mean, variance float64) {
	variance = 1 / (u.precision + count)
	return (sum - u.precision*u.centre[j]) * variance, variance
}

func (u unit) draw(j int, count, sum float64, v variates) (slope, intercept float64) {
	mean, variance := u.posterior(j, count, sum)
	mean += math.Sqrt(variance) * v.Normal()
	return mean, -mean * mean / 2
}

func (u unit) expect(j int, count, sum float64) (slope, intercept float64) {
	mean, variance := u.posterior(j, count, sum)
	return mean, -(mean*mean + variance) / 2
}

func (u unit) density(j int, slope float64) float64 {
	mean := u.location(j, slope)
	return (math.Log(u.precision/(2*math.Pi)) - u.precision*mean*mean) / 2
}

func (u unit) cellPredictor(int) cellPredictor { return u.predict }

// predict reads the parabola off three of its points.
func (u unit) predict(j int, count, sum float64, own bool) (square, slope, intercept float64) {
	sign := 1.0
	if own && count > 0 {
		sign = -1
	}
	before := u.evidence(j, count, sum)
	at := func(x float64) float64 { return sign * (u.evidence(j, count+sign, sum+sign*x) - before) }
	left, middle, right := at(-1), at(0), at(1)
	return (left+right)/2 - middle, (right - left) / 2, middle
}

func (u unit) location(j int, slope float64) float64 { return slope + u.centre[j] }

// bernoulli is a column of 0 and 1 with a Beta(shape, shape) prior.
type bernoulli struct{ shape float64 }

func (b bernoulli) evidence(_ int, count, sum float64) float64 {
	ones, zeros := b.shape+sum, b.shape+count-sum
	if ones <= 0 || zeros <= 0 {
		return math.NaN()
	}
	return logBeta(ones, zeros) - logBeta(b.shape, b.shape)
}

func (b bernoulli) draw(_ int, count, sum float64, v variates) (slope, intercept float64) {
	ones, zeros := max(v.Gamma(b.shape+sum), leastGamma), max(v.Gamma(b.shape+count-sum), leastGamma)
	return math.Log(ones / zeros), math.Log(zeros / (ones + zeros))
}

func (b bernoulli) expect(_ int, count, sum float64) (slope, intercept float64) {
	zeros := mathext.Digamma(b.shape + count - sum)
	return mathext.Digamma(b.shape+sum) - zeros, zeros - mathext.Digamma(2*b.shape+count)
}

func (b bernoulli) density(_ int, slope float64) float64 {
	size := math.Abs(slope)
	return -b.shape*(size+2*math.Log1p(math.Exp(-size))) - logBeta(b.shape, b.shape)
}

// cellPredictor looks its logarithms up, since counts are whole.
func (b bernoulli) cellPredictor(rows int) cellPredictor {
	logParts, logWholes := numerics.Range(b.shape, rows+1), numerics.Range(2*b.shape, rows+1)
	simd.Log(logParts, logParts)
	simd.Log(logWholes, logWholes)
	return func(_ int, count, sum float64, own bool) (square, slope, intercept float64) {
		ones, zeros, all := int(sum), int(count-sum), int(count)
		if own {
			// Where there is no such cell to take out, the value is not used.
			ones, zeros, all = max(0, ones-1), max(0, zeros-1), max(0, all-1)
		}
		return 0, logParts[ones] - logParts[zeros], logParts[zeros] - logWholes[all]
	}
}

func (bernoulli) location(_ int, slope float64) float64 { return numerics.Logistic(slope) }

func logBeta(a, b float64) float64 {
	return numerics.LogGamma(a) + numerics.LogGamma(b) - numerics.LogGamma(a+b)
}
