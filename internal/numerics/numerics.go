// Package numerics holds the small functions of numbers and slices that many packages need.
package numerics

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// Finite is false for an infinity and for NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Significant rounds to so many decimal digits.
func Significant(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return x
}

// Average sets dst to the mean of some vectors, or of as much of each as it holds, and returns it.
func Average(dst []float64, vectors [][]float64) []float64 {
	clear(dst)
	for _, v := range vectors {
		floats.AddScaled(dst, 1/float64(len(vectors)), v[:len(dst)])
	}
	return dst
}

// Choose turns a uniform number into an index, in proportion to the weights.
func Choose(weights []float64, uniform float64) int {
	total := 0.0
	for _, weight := range weights {
		total += weight
	}
	return simd.Locate(weights, uniform*total)
}

// Quantile is the order statistic nearest to a share of the way from the least to the greatest: at one half, the
// upper of two middle values. The numbers, which hold no NaN, stay as they are. It is NaN if there are none.
func Quantile(numbers []float64, share float64) float64 {
	if len(numbers) == 0 {
		return math.NaN()
	}
	sorted := slices.Clone(numbers)
	slices.Sort(sorted)
	return sorted[int(share*float64(len(sorted)-1)+0.5)]
}

// Median sorts the numbers in place, and gives the middle one or the mean of the middle two. It is NaN if there
// are none.
func Median(numbers []float64) float64 {
	if len(numbers) == 0 {
		return math.NaN()
	}
	slices.Sort(numbers)
	return (numbers[(len(numbers)-1)/2] + numbers[len(numbers)/2]) / 2
}

// Bisect halves, so many times, the gap between a point where a condition holds and one where it does not. Either
// may be the larger. It returns the two ends that are left.
func Bisect(inside, outside float64, steps int, holds func(float64) bool) (lastInside, firstOutside float64) {
	for range steps {
		if middle := (inside + outside) / 2; holds(middle) {
			inside = middle
		} else {
			outside = middle
		}
	}
	return inside, outside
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

// OrImpossible takes a log density that has overflowed, or is NaN, as -Inf.
func OrImpossible(log float64) float64 {
	if log < math.Inf(1) {
		return log
	}
	return math.Inf(-1)
}
