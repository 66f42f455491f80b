// Package numerics holds the small functions of numbers and slices that many packages need.
package numerics

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// LogGamma is +Inf at 0 and below, which makes a binomial coefficient 0 beyond its range.
func LogGamma(x float64) float64 {
	if x <= 0 {
		return math.Inf(1)
	}
	log, _ := math.Lgamma(x)
	return log
}

// Softplus is log(1 + exp(x)).
func Softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// Logistic is the derivative of [Softplus].
func Logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Finite is false for an infinity and for NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Significant rounds to so many decimal digits.
func Significant(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return x
}

// Softmax turns log weights into probabilities, and returns the logarithm of their total.
func Softmax(logs []float64) float64 {
	top := floats.Max(logs)
	floats.AddConst(-top, logs)
	simd.Exp(logs, logs)
	total := floats.Sum(logs)
	floats.Scale(1/total, logs)
	return top + math.Log(total)
}

// Choose turns a uniform number into an index, in proportion to the weights.
func Choose(weights []float64, uniform float64) int {
	total := 0.0
	for _, weight := range weights {
		total += weight
	}
	return simd.Locate(weights, uniform*total)
}

// Range lists count numbers, one apart, from the first.
func Range[Number int | float64](first Number, count int) []Number {
	numbers := make([]Number, count)
	for i := range numbers {
		numbers[i] = first + Number(i)
	}
	return numbers
}

// Resize keeps a slice's storage if that has room, and with it whatever it held.
func Resize[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }
