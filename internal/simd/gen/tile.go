package main

import "math"

// tile is simd.Tile: the distance between the rows of every matrix here.
const tile = 128

func init() {
	groups["tile"] = []Kernel{
		{"products", "dst []float64, src []float64, rows int, n int", products},
		{"combine", "dst []float64, coefficients []float64, src []float64, outputs int, inputs int, n int", combine},
		{"accumulate", "sums []float64, left []float64, right []float64, lefts int, rights int, n int", accumulate},
		{"softmax", "scores []float64, peak []float64, total []float64, summary []float64, rows int, n int", softmax},
		{"softmaxPair", "scores []float64, peak []float64, total []float64, summary []float64, n int", softmaxPair},
		{"pick", "weights []float64, total []float64, labels []float64, rows int, n int", pick},
		{"normalise", "weights []float64, total []float64, rows int, n int", normalise},
	}
}

// columns loops over the n columns of a tile, several vectors at a time.
func columns(m Machine, body func(i Int)) { each(m, m.Count("n"), m.Unroll()*m.Width(), body) }

func loadSeveral(m Machine, p Ptr) []Vec {
	return several(m.Unroll(), func(u int) Vec { return m.Load(p, u*m.Width()) })
}

func variables(m Machine, n int, initial float64) []Vec {
	return several(n, func(int) Vec { return m.Var(constant(m, initial)) })
}

// down visits column i of each of a matrix's rows.
func down(m Machine, matrix Ptr, i, rows Int, body func(row Ptr)) {
	row := m.At(matrix, i)
	each(m, rows, 1, func(Int) {
		body(row)
		m.Advance(row, tile)
	})
}

// products goes along the rows, so that src, which may come from far memory, is read in order.
func products(m Machine) {
	src, out := m.Slice("src"), m.At(m.Slice("dst"), literal(m, 0))
	each(m, m.Count("rows"), 1, func(a Int) {
		down(m, src, literal(m, 0), m.Index(a, 1, 1), func(other Ptr) {
			x, y, z := m.At(src, m.Index(a, tile, 0)), m.At(other, literal(m, 0)), m.At(out, literal(m, 0))
			step := blockWidth(m) * m.Width()
			each(m, m.Count("n"), step, func(Int) {
				for at := 0; at < step; at += m.Width() {
					m.Store(z, at, m.Do(Mul, m.Load(x, at), m.Load(y, at)))
				}
				m.Advance(x, step)
				m.Advance(y, step)
				m.Advance(z, step)
			})
			m.Advance(out, tile)
		})
	})
}

// blocks are the heights of the register blocks of the matrix products.
var blocks = []int{3, 2, 1}

// blockWidth is the number of vectors in a row of such a block. Twelve sums, three factors and one
// input fill AVX2's registers, and a processor needs that many to hide the latency of each.
func blockWidth(m Machine) int {
	if m.Width() == 1 {
		return m.Unroll()
	}
	return 4
}

func combine(m Machine) {
	inputs, width := m.Count("inputs"), blockWidth(m)
	m.For(literal(m, 0), m.Count("outputs"), blocks, func(k Int, height int) {
		each(m, m.Count("n"), width*m.Width(), func(i Int) {
			sums := variables(m, height*width, 0)
			factors := make([]Ptr, height)
			for h := range factors {
				factors[h] = m.At(m.Slice("coefficients"), m.Times(m.Index(k, 1, h), inputs))
			}
			down(m, m.Slice("src"), i, inputs, func(row Ptr) {
				c := several(height, func(h int) Vec { return m.Broadcast(factors[h], 0) })
				for u := range width {
					x := m.Load(row, u*m.Width())
					for h := range c {
						m.Accumulate(sums[h*width+u], c[h], x)
					}
				}
				for _, factor := range factors {
					m.Advance(factor, 1)
				}
			})
			out := m.At(m.At(m.Slice("dst"), i), m.Index(k, tile, 0))
			for j, sum := range sums {
				m.Store(out, j/width*tile+j%width*m.Width(), sum)
			}
		})
	})
}

func accumulate(m Machine) {
	rights, n := m.Count("rights"), m.Count("n")
	m.For(literal(m, 0), m.Count("lefts"), blocks, func(a Int, height int) {
		m.For(literal(m, 0), rights, []int{max(3, blockWidth(m)), 2, 1}, func(b Int, width int) {
			home := func(h int) Ptr {
				row := m.At(m.Slice("sums"), m.Times(m.Index(a, lanes, h*lanes), rights))
				return m.At(row, m.Index(b, lanes, 0))
			}
			var sums []Vec
			for h := range height {
				p := home(h)
				sums = append(sums, several(width, func(w int) Vec { return m.Load(p, w*lanes) })...)
			}
			left, right := m.At(m.Slice("left"), m.Index(a, tile, 0)), m.At(m.Slice("right"), m.Index(b, tile, 0))
			each(m, n, m.Width(), func(Int) {
				x := several(height, func(h int) Vec { return m.Load(left, h*tile) })
				for w := range width {
					y := m.Load(right, w*tile)
					for h := range x {
						m.Accumulate(sums[h*width+w], x[h], y)
					}
				}
				m.Advance(left, m.Width())
				m.Advance(right, m.Width())
			})
			for h := range height {
				p := home(h)
				for w := range width {
					m.Store(p, w*lanes, sums[h*width+w])
				}
			}
		})
	})
}

// weighColumns is the frame of a softmax, in which weigh does the columns from i. It
// leaves the lanes of the sum of peaks, then of the product of totals, in summary.
func weighColumns(m Machine, weigh func(i Int) (peaks, totals []Vec)) {
	sum, product := m.Var(constant(m, 0)), m.Var(constant(m, 1))
	columns(m, func(i Int) {
		peak, total := m.At(m.Slice("peak"), i), m.At(m.Slice("total"), i)
		peaks, totals := weigh(i)
		for u := range totals {
			m.Store(peak, u*m.Width(), peaks[u])
			m.Store(total, u*m.Width(), totals[u])
			m.Set(sum, m.Do(Add, sum, peaks[u]))
			m.Set(product, m.Do(Mul, product, totals[u]))
		}
	})
	summary := m.Slice("summary")
	m.Store(summary, 0, sum)
	m.Store(summary, lanes, product)
}

func weightBelow(m Machine, score, peak Vec) Vec {
	return weight(m, m.Do(Mul, m.Do(Sub, score, peak), constant(m, math.Log2E)))
}

func softmax(m Machine) {
	scores, rows := m.Slice("scores"), m.Count("rows")
	weighColumns(m, func(i Int) (peaks, totals []Vec) {
		peaks = variables(m, m.Unroll(), math.Inf(-1))
		down(m, scores, i, rows, func(row Ptr) {
			for u, x := range loadSeveral(m, row) {
				m.Set(peaks[u], m.Do(Max, x, peaks[u]))
			}
		})
		totals = variables(m, m.Unroll(), 0)
		down(m, scores, i, rows, func(row Ptr) {
			for u, x := range loadSeveral(m, row) {
				w := weightBelow(m, x, peaks[u])
				m.Store(row, u*m.Width(), w)
				m.Set(totals[u], m.Do(Add, totals[u], w))
			}
		})
		return peaks, totals
	})
}

// softmaxPair needs one exponential for two rows, since the peak's weight is 1.
func softmaxPair(m Machine) {
	scores, one := m.Slice("scores"), constant(m, 1)
	weighColumns(m, func(i Int) (peaks, totals []Vec) {
		first := m.At(scores, i)
		second := m.At(first, literal(m, tile))
		a, b := loadSeveral(m, first), loadSeveral(m, second)
		for u := range a {
			// As in softmax, NaN counts as -Inf.
			a[u], b[u] = m.Do(Max, a[u], constant(m, math.Inf(-1))), m.Do(Max, b[u], constant(m, math.Inf(-1)))
			peak := m.Do(Max, a[u], b[u])
			w := weightBelow(m, m.Do(Min, a[u], b[u]), peak)
			m.Store(first, u*m.Width(), m.Select(Less, a[u], b[u], w, one))
			m.Store(second, u*m.Width(), m.Select(Less, a[u], b[u], one, w))
			peaks, totals = append(peaks, peak), append(totals, m.Do(Add, w, one))
		}
		return peaks, totals
	})
}

// pick walks down each column, taking weights off a uniform share of the total.
// The last row takes whatever is left, so that rounding cannot lose a column.
func pick(m Machine) {
	weights, rows := m.Slice("weights"), m.Index(m.Count("rows"), 1, -1)
	columns(m, func(i Int) {
		labels := m.At(m.Slice("labels"), i)
		left := loadSeveral(m, m.At(m.Slice("total"), i))
		for u, uniform := range loadSeveral(m, labels) {
			m.Set(left[u], m.Do(Mul, left[u], uniform))
		}
		open, label := variables(m, m.Unroll(), 1), variables(m, m.Unroll(), 0)
		zero := m.Var(constant(m, 0))
		down(m, weights, i, rows, func(row Ptr) {
			for u, w := range loadSeveral(m, row) {
				m.Set(left[u], m.Do(Sub, left[u], w))
				stillOpen := m.Select(Less, zero, left[u], open[u], zero)
				m.Store(row, u*m.Width(), m.Do(Sub, open[u], stillOpen))
				m.Set(open[u], stillOpen)
				m.Set(label[u], m.Do(Add, label[u], stillOpen))
			}
		})
		last := m.At(m.At(weights, i), m.Index(rows, tile, 0))
		for u := range open {
			m.Store(last, u*m.Width(), open[u])
			m.Store(labels, u*m.Width(), label[u])
		}
	})
}

func normalise(m Machine) {
	weights, rows := m.Slice("weights"), m.Count("rows")
	columns(m, func(i Int) {
		inverse := loadSeveral(m, m.At(m.Slice("total"), i))
		for u := range inverse {
			inverse[u] = m.Do(Div, constant(m, 1), inverse[u])
		}
		down(m, weights, i, rows, func(row Ptr) {
			for u, w := range loadSeveral(m, row) {
				m.Store(row, u*m.Width(), m.Do(Mul, w, inverse[u]))
			}
		})
	})
}
