package mixture

import "math"

// Symmetric and lower-triangular matrices are packed row by row. They are so
// small, and factored so often, that a call into LAPACK would cost more than the
// work.

// packed is the place of entry (a, b), where a >= b.
func packed(a, b int) int { return a*(a+1)/2 + b }

// triangle is the length of a packed matrix of order n.
func triangle(n int) int { return packed(n, 0) }

// cholesky replaces a matrix by its factor, with the diagonal inverted, and
// reports whether it was positive definite. If not, pivots are floored so that
// the factor is still finite.
func cholesky(l []float64, n int) (ok bool) {
	ok = true
	for a := range n {
		row := l[triangle(a):][:a+1]
		pivot := row[a]
		for b := range a {
			other, x := l[triangle(b):][:b+1], row[b]
			for c, y := range other[:b] {
				x -= row[c] * y
			}
			x *= other[b]
			row[b] = x
			pivot -= x * x
		}
		if !(pivot > 0) {
			pivot, ok = 1e-16*math.Abs(row[a])+leastGamma, false
		}
		row[a] = 1 / math.Sqrt(pivot)
	}
	return ok
}

// invert replaces the result of cholesky by the inverse of the factor.
func invert(l []float64, n int) {
	for a := 1; a < n; a++ {
		row := l[triangle(a):][:a+1]
		for b := range a {
			x := 0.0
			for c := b; c < a; c++ {
				x += row[c] * l[packed(c, b)]
			}
			row[b] = -x * row[a]
		}
	}
}

// forward solves L y = x in place, for the result of cholesky.
func forward(l, x []float64) {
	for a := range x {
		row := l[triangle(a):][:a+1]
		for b, y := range x[:a] {
			x[a] -= row[b] * y
		}
		x[a] *= row[a]
	}
}

// backward solves L' y = x in place, for the result of cholesky.
func backward(l, x []float64) {
	for a := len(x) - 1; a >= 0; a-- {
		row := l[triangle(a):][:a+1]
		x[a] *= row[a]
		for b := range a {
			x[b] -= row[b] * x[a]
		}
	}
}

// inverseEntry is entry (a, b), a >= b, of the inverse of a matrix, from the
// result of invert.
func inverseEntry(inverted []float64, n, a, b int) float64 {
	sum := 0.0
	for c := a; c < n; c++ {
		sum += inverted[packed(c, a)] * inverted[packed(c, b)]
	}
	return sum
}

// logProduct is the log of a product, taken with as few logarithms as overflow
// allows. Its factors must lie within 1e±200.
type logProduct struct{ logs, rest float64 }

func newLogProduct() logProduct { return logProduct{rest: 1} }

func (p *logProduct) times(x float64) {
	if p.rest *= x; p.rest > 1e60 || p.rest < 1e-60 {
		p.logs, p.rest = p.logs+math.Log(p.rest), 1
	}
}

func (p *logProduct) log() float64 { return p.logs + math.Log(p.rest) }

// logDiagonal sums the logs of diagonal entries from..n-1.
func logDiagonal(l []float64, from, n int) float64 {
	product := newLogProduct()
	for a := from; a < n; a++ {
		product.times(l[packed(a, a)])
	}
	return product.log()
}

func dot(a, b []float64) float64 {
	sum := 0.0
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
