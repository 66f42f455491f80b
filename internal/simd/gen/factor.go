package main

import "math"

func init() {
	const pairs = "left []float64, right []float64, at []int, n int, width int"
	groups["factor"] = []Kernel{
		{"updateDot", "sums []float64, row []float64, x []float64, y []float64, z []float64, a float64, b float64, n int", updateDot},
		{"gammas", "digamma []float64, logGamma []float64, src []float64, n int", gammas},
		{"ratios", "rates []float64, counts []float64, n int", func(m Machine) { ratios(m, false) }},
		{"ratiosAndLogs", "sums []float64, rates []float64, counts []float64, n int", func(m Machine) { ratios(m, true) }},
		{"pairDots", "dst []float64, " + pairs, pairDots},
		{"pairSpread", "leftSums []float64, rightSums []float64, weights []float64, " + pairs, pairSpread},
	}
}

func loadAt(m Machine, slice Ptr, i Int) Vec { return m.Load(m.At(slice, i), 0) }

func updateDot(m Machine) {
	row, x, y, z := m.Slice("row"), m.Slice("x"), m.Slice("y"), m.Slice("z")
	a, b, sum := m.Scalar("a"), m.Scalar("b"), m.Var(constant(m, 0))
	each(m, m.Count("n"), m.Width(), func(i Int) {
		updated := m.MulAdd(loadAt(m, x, i), a, m.MulAdd(loadAt(m, y, i), b, loadAt(m, row, i)))
		m.Store(m.At(row, i), 0, updated)
		m.Accumulate(sum, updated, loadAt(m, z, i))
	})
	m.Store(m.Slice("sums"), 0, sum)
}

// gammas moves x up by the recurrence, to where Stirling's series is exact.
func gammas(m Machine) {
	bernoulli := []float64{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6}
	digamma, logGamma, src := m.Slice("digamma"), m.Slice("logGamma"), m.Slice("src")
	each(m, m.Count("n"), m.Width(), func(i Int) {
		y := loadAt(m, src, i)
		product, slope := y, constant(m, 1)
		for range 7 {
			y = m.Do(Add, y, constant(m, 1))
			slope, product = m.MulAdd(slope, y, product), m.Do(Mul, product, y)
		}
		y = m.Do(Add, y, constant(m, 1))
		logY, inverse := logNormal(m, y, nil), m.Do(Div, constant(m, 1), y)
		square := m.Do(Mul, inverse, inverse)
		tail := polynomial(m, square, series(len(bernoulli), func(k float64) float64 { return bernoulli[int(k)] / (2*k + 2) }))
		below := m.MulAdd(m.MulAdd(tail, inverse, constant(m, 0.5)), inverse, m.Do(Div, slope, product))
		m.Store(m.At(digamma, i), 0, m.Do(Sub, logY, below))
		tail = polynomial(m, square, series(len(bernoulli), func(k float64) float64 { return bernoulli[int(k)] / ((2*k + 2) * (2*k + 1)) }))
		stirling := m.MulAdd(m.Do(Sub, y, constant(m, 0.5)), logY, m.Do(Sub, m.MulAdd(tail, inverse, constant(m, math.Log(2*math.Pi)/2)), y))
		m.Store(m.At(logGamma, i), 0, m.Do(Sub, stirling, logNormal(m, product, nil)))
	})
}

func ratios(m Machine, withLogs bool) {
	rates, counts := m.Slice("rates"), m.Slice("counts")
	var sum Vec
	if withLogs {
		sum = m.Var(constant(m, 0))
	}
	each(m, m.Count("n"), m.Width(), func(i Int) {
		rate, count := loadAt(m, rates, i), loadAt(m, counts, i)
		if m.Store(m.At(rates, i), 0, m.Do(Div, count, rate)); withLogs {
			m.Accumulate(sum, count, logNormal(m, rate, nil))
		}
	})
	if withLogs {
		m.Store(m.Slice("sums"), 0, sum)
	}
}

// eachPair visits the pairs, with the offsets of their left and right rows.
func eachPair(m Machine, body func(k, left, right Int)) {
	at := m.At(m.Slice("at"), literal(m, 0))
	each(m, m.Count("n"), 1, func(k Int) {
		body(k, m.(Indexer).LoadInt(at, 0), m.(Indexer).LoadInt(at, 1))
		m.Advance(at, 2)
	})
}

// pairDots stores a whole vector for each pair, which the next pair overwrites.
func pairDots(m Machine) {
	width := m.Count("width")
	eachPair(m, func(k, i, j Int) {
		left, right, sum := m.At(m.Slice("left"), i), m.At(m.Slice("right"), j), m.Var(constant(m, 0))
		each(m, width, m.Width(), func(h Int) { m.Accumulate(sum, loadAt(m, left, h), loadAt(m, right, h)) })
		m.Store(m.At(m.Slice("dst"), k), 0, m.Across(Add, sum))
	})
}

func pairSpread(m Machine) {
	width := m.Count("width")
	eachPair(m, func(k, i, j Int) {
		weight := m.Broadcast(m.At(m.Slice("weights"), k), 0)
		left, right := m.At(m.Slice("left"), i), m.At(m.Slice("right"), j)
		leftSums, rightSums := m.At(m.Slice("leftSums"), i), m.At(m.Slice("rightSums"), j)
		each(m, width, m.Width(), func(h Int) {
			m.Store(m.At(leftSums, h), 0, m.MulAdd(loadAt(m, right, h), weight, loadAt(m, leftSums, h)))
			m.Store(m.At(rightSums, h), 0, m.MulAdd(loadAt(m, left, h), weight, loadAt(m, rightSums, h)))
		})
	})
}
