package main

import "math"

// tile is simd.Tile: the distance between the rows of every matrix here.
const tile = 128

// The kernels on tiles, which the mixture's passes over its rows are made of.
var tileKernels = []Kernel{
	{"products", "dst, src []float64, rows, n int", products},
	{"indicators", "dst, src []float64, rows, n int", indicators},
	{"combine", "dst, coefficients, src []float64, outputs, inputs, n int", combine},
	{"accumulate", "sums, left, right []float64, lefts, rights, n int", accumulate},
	{"softmax", "logs, peak, total, summary []float64, rows, n int", softmax},
	{"softmaxPair", "logs, peak, total, summary []float64, n int", softmaxPair},
	{"pick", "weights, total, labels []float64, rows, n int", pick},
	{"normalise", "weights, total []float64, rows, n int", normalise},
}

// columns loops over the n columns of a tile, several vectors at a time.
func columns(m Machine, body func(i Int)) { m.each(m.Count("n"), m.Unroll()*m.Width(), body) }

func loadSeveral(m Machine, p Ptr) []Vec {
	return several(m.Unroll(), func(u int) Vec { return m.Load(p, u*m.Width()) })
}

// down visits column i of each of a matrix's rows.
func down(m Machine, matrix Ptr, i, rows Int, body func(row Ptr)) {
	row := m.At(matrix, i)
	m.each(rows, 1, func(Int) {
		body(row)
		m.Advance(row, tile)
	})
}

// products goes along the rows, so that src, which may come from far memory, is read in order.
func products(m Machine) {
	src, out := m.Slice("src"), m.cursor(m.Slice("dst"))
	m.each(m.Count("rows"), 1, func(a Int) {
		down(m, src, m.literal(0), m.Index(a, 1, 1), func(other Ptr) {
			x, y, z := m.At(src, m.Index(a, tile, 0)), m.cursor(other), m.cursor(out)
			step := blockWidth(m) * m.Width()
			m.each(m.Count("n"), step, func(Int) {
				for at := 0; at < step; at += m.Width() {
					m.Store(z, at, m.Mul(m.Load(x, at), m.Load(y, at)))
				}
				m.advance(step, x, y, z)
			})
			m.Advance(out, tile)
		})
	})
}

func indicators(m Machine) {
	columns(m, func(i Int) {
		labels, label := loadSeveral(m, m.At(m.Slice("src"), i)), m.Var(0)
		down(m, m.Slice("dst"), i, m.Count("rows"), func(row Ptr) {
			m.Set(label, m.Add(label, 1))
			for u, own := range labels {
				m.Store(row, u*m.Width(), m.Select(Equal, own, label, 1, 0))
			}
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

// addOuterProduct adds to a row-major block of sums the products of a column with a row whose vectors lie apart.
func addOuterProduct(m Machine, sums, column []Vec, row Ptr, apart int) {
	width := len(sums) / len(column)
	for w := range width {
		x := m.Load(row, w*apart)
		for h, c := range column {
			m.Accumulate(sums[h*width+w], c, x)
		}
	}
}

func combine(m Machine) {
	inputs, width := m.Count("inputs"), blockWidth(m)
	m.For(m.literal(0), m.Count("outputs"), blocks, func(k Int, height int) {
		m.each(m.Count("n"), width*m.Width(), func(i Int) {
			sums := m.variables(height*width, 0)
			factors := make([]Ptr, height)
			for h := range factors {
				factors[h] = m.At(m.Slice("coefficients"), m.Times(m.Index(k, 1, h), inputs))
			}
			down(m, m.Slice("src"), i, inputs, func(row Ptr) {
				c := several(height, func(h int) Vec { return m.Broadcast(factors[h], 0) })
				addOuterProduct(m, sums, c, row, m.Width())
				m.advance(1, factors...)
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
	m.For(m.literal(0), m.Count("lefts"), blocks, func(a Int, height int) {
		m.For(m.literal(0), rights, []int{max(3, blockWidth(m)), 2, 1}, func(b Int, width int) {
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
			m.each(n, m.Width(), func(Int) {
				addOuterProduct(m, sums, several(height, func(h int) Vec { return m.Load(left, h*tile) }), right, tile)
				m.advance(m.Width(), left, right)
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
	sum, product := m.Var(0), m.Var(1)
	columns(m, func(i Int) {
		peak, total := m.At(m.Slice("peak"), i), m.At(m.Slice("total"), i)
		peaks, totals := weigh(i)
		for u := range totals {
			m.Store(peak, u*m.Width(), peaks[u])
			m.Store(total, u*m.Width(), totals[u])
			m.Set(sum, m.Add(sum, peaks[u]))
			m.Set(product, m.Mul(product, totals[u]))
		}
	})
	summary := m.Slice("summary")
	m.Store(summary, 0, sum)
	m.Store(summary, lanes, product)
}

func softmax(m Machine) {
	logs, rows := m.Slice("logs"), m.Count("rows")
	weighColumns(m, func(i Int) (peaks, totals []Vec) {
		peaks = m.variables(m.Unroll(), math.Inf(-1))
		down(m, logs, i, rows, func(row Ptr) {
			for u, x := range loadSeveral(m, row) {
				m.Set(peaks[u], m.Max(x, peaks[u]))
			}
		})
		totals = m.variables(m.Unroll(), 0)
		down(m, logs, i, rows, func(row Ptr) {
			for u, x := range loadSeveral(m, row) {
				w := m.naturalWeight(m.Sub(x, peaks[u]))
				m.Store(row, u*m.Width(), w)
				m.Set(totals[u], m.Add(totals[u], w))
			}
		})
		return peaks, totals
	})
}

// softmaxPair needs one exponential for two rows, since the peak's weight is 1.
func softmaxPair(m Machine) {
	logs, one := m.Slice("logs"), m.Float(1)
	weighColumns(m, func(i Int) (peaks, totals []Vec) {
		first := m.At(logs, i)
		second := m.At(first, m.literal(tile))
		a, b := loadSeveral(m, first), loadSeveral(m, second)
		for u := range a {
			// As in softmax, NaN counts as -Inf.
			a[u], b[u] = m.Max(a[u], math.Inf(-1)), m.Max(b[u], math.Inf(-1))
			peak := m.Max(a[u], b[u])
			w := m.naturalWeight(m.Sub(m.Min(a[u], b[u]), peak))
			m.Store(first, u*m.Width(), m.Select(Less, a[u], b[u], w, one))
			m.Store(second, u*m.Width(), m.Select(Less, a[u], b[u], one, w))
			peaks, totals = append(peaks, peak), append(totals, m.Add(w, one))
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
			m.Set(left[u], m.Mul(left[u], uniform))
		}
		open, label := m.variables(m.Unroll(), 1), m.variables(m.Unroll(), 0)
		zero := m.Var(0)
		down(m, weights, i, rows, func(row Ptr) {
			for u, w := range loadSeveral(m, row) {
				m.Set(left[u], m.Sub(left[u], w))
				stillOpen := m.Select(Less, zero, left[u], open[u], zero)
				m.Store(row, u*m.Width(), m.Sub(open[u], stillOpen))
				m.Set(open[u], stillOpen)
				m.Set(label[u], m.Add(label[u], stillOpen))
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
			inverse[u] = m.Div(1, inverse[u])
		}
		down(m, weights, i, rows, func(row Ptr) {
			for u, w := range loadSeveral(m, row) {
				m.Store(row, u*m.Width(), m.Mul(w, inverse[u]))
			}
		})
	})
}
