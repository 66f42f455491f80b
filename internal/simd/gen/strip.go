package main

import "math"

// The rows of a simd.StripSummary.
const (
	stripLow = iota * lanes
	stripHigh
	stripMean
	stripSquares
	stripDensity
	stripCap
	stripWeight
	stripCapped
)

// stripFloor is the logarithm of the smallest density or weight. Differences of
// weights then stay clear of subnormal numbers.
const stripFloor = -600

func init() {
	groups["strip"] = []Kernel{
		{"stripLoad", "strip []float64, summary []float64, src []float64, rows int, share float64", stripLoad},
		{"stripDensities", "dst []float64, summary []float64, strip []float64, rows int", stripDensities},
		{"stripWeights", "summary []float64, strip []float64, rows int", stripWeights},
		{"stripReciprocals", "summary []float64, strip []float64, rows int", stripReciprocals},
		{"stripExchange", "strip []float64, pairs []int, n int", stripExchange},
		{"logProducts", "dst []float64, slopes []float64, xs []float64, n int, terms int", logProducts},
		{"innerProduct", "sums []float64, a []float64, b []float64, n int", innerProduct},
	}
}

// Indexer is a Machine that reads from a slice of int.
type Indexer interface {
	LoadInt(p Ptr, offset int) Int
	// Fetch is Load at an index, for a value that is used before p or its memory changes.
	Fetch(p Ptr, i Int) Vec
}

func (m x86) Fetch(p Ptr, i Int) Vec { return indexed(p, i, 8, 0) }

func (m *plain) Fetch(p Ptr, i Int) Vec { return m.Load(m.At(p, i), 0) }

func (m x86) LoadInt(p Ptr, offset int) Int {
	r := m.asm.GP64()
	m.asm.MOVQ(address(p, offset), r)
	return r
}

func (m *plain) LoadInt(p Ptr, offset int) Int { return m.let("%s", element(p, offset)) }

// across visits the lanes of a strip a vector at a time, giving the named
// slices from that lane on.
func across(m Machine, body func(at func(name string) Ptr)) {
	each(m, literal(m, lanes), m.Width(), func(lane Int) {
		body(func(name string) Ptr { return m.At(m.Slice(name), lane) })
	})
}

func flooredExp(m Machine, x Vec) Vec { return normalExp(m, m.Do(Max, x, constant(m, stripFloor))) }

func stripLoad(m Machine) {
	across(m, func(at func(string) Ptr) {
		strip, summary, src := at("strip"), at("summary"), at("src")
		low, high, sum := m.Var(constant(m, math.Inf(1))), m.Var(constant(m, math.Inf(-1))), m.Var(constant(m, 0))
		// Summing differences from the first row makes a constant's mean exact.
		first := m.Load(src, 0)
		each(m, m.Count("rows"), 1, func(Int) {
			x := m.Load(src, 0)
			m.Store(strip, 0, x)
			m.Set(low, m.Do(Min, x, low))
			m.Set(high, m.Do(Max, x, high))
			m.Set(sum, m.Do(Add, sum, m.Do(Sub, x, first)))
			m.Advance(src, tile)
			m.Advance(strip, lanes)
		})
		m.Store(summary, stripLow, low)
		m.Store(summary, stripHigh, high)
		m.Store(summary, stripMean, m.MulAdd(sum, m.Scalar("share"), first))
	})
}

func stripDensities(m Machine) {
	across(m, func(at func(string) Ptr) {
		dst, summary, strip := at("dst"), at("summary"), at("strip")
		high, mean := m.Load(summary, stripHigh), m.Load(summary, stripMean)
		squares, total := m.Var(constant(m, 0)), m.Var(constant(m, 0))
		m.For(literal(m, 0), m.Count("rows"), []int{2, 1}, func(_ Int, step int) {
			for u, x := range several(step, func(u int) Vec { return m.Load(strip, u*lanes) }) {
				deviation := m.Do(Sub, x, mean)
				m.Accumulate(squares, deviation, deviation)
				density := flooredExp(m, m.Do(Sub, x, high))
				m.Store(dst, u*lanes, density)
				m.Set(total, m.Do(Add, total, density))
			}
			m.Advance(strip, step*lanes)
			m.Advance(dst, step*lanes)
		})
		m.Store(summary, stripSquares, squares)
		m.Store(summary, stripDensity, total)
	})
}

func stripWeights(m Machine) {
	sumWeights(m, func(summary Ptr) func(Vec) Vec {
		low := m.Load(summary, stripLow)
		return func(x Vec) Vec { return flooredExp(m, m.Do(Sub, low, x)) }
	})
}

// stripReciprocals is stripWeights for a strip of densities, none of them floored.
func stripReciprocals(m Machine) {
	sumWeights(m, func(summary Ptr) func(Vec) Vec {
		least := flooredExp(m, m.Do(Sub, m.Load(summary, stripLow), m.Load(summary, stripHigh)))
		return func(density Vec) Vec { return m.Do(Div, least, density) }
	})
}

func sumWeights(m Machine, weigher func(summary Ptr) func(Vec) Vec) {
	across(m, func(at func(string) Ptr) {
		summary, strip := at("summary"), at("strip")
		weigh, limit := weigher(summary), m.Load(summary, stripCap)
		total, capped := m.Var(constant(m, 0)), m.Var(constant(m, 0))
		each(m, m.Count("rows"), 1, func(Int) {
			w := weigh(m.Load(strip, 0))
			m.Set(total, m.Do(Add, total, w))
			m.Set(capped, m.Do(Add, capped, m.Do(Min, w, limit)))
			m.Advance(strip, lanes)
		})
		m.Store(summary, stripWeight, total)
		m.Store(summary, stripCapped, capped)
	})
}

// stripExchange runs a comparator network, whose pairs are offsets into a strip.
func stripExchange(m Machine) {
	strip, pair := m.Slice("strip"), m.At(m.Slice("pairs"), literal(m, 0))
	each(m, m.Count("n"), 2, func(Int) {
		lower, upper := m.At(strip, m.(Indexer).LoadInt(pair, 0)), m.At(strip, m.(Indexer).LoadInt(pair, 1))
		for lane := 0; lane < lanes; lane += m.Width() {
			a, b := m.Load(lower, lane), m.Load(upper, lane)
			m.Store(lower, lane, m.Do(Min, a, b))
			m.Store(upper, lane, m.Do(Max, a, b))
		}
		m.Advance(pair, 2)
	})
}

func logProducts(m Machine) {
	dst, slopes, terms := m.Slice("dst"), m.Slice("slopes"), m.Count("terms")
	each(m, m.Count("n"), m.Width(), func(i Int) {
		slope, one := m.Load(m.At(slopes, i), 0), m.Var(constant(m, 1))
		products := variables(m, 4, 1)
		x := m.At(m.Slice("xs"), literal(m, 0))
		m.For(literal(m, 0), terms, []int{len(products), 1}, func(_ Int, step int) {
			for u, product := range products[:step] {
				m.Set(product, m.Do(Mul, product, m.MulAdd(m.Broadcast(x, u), slope, one)))
			}
			m.Advance(x, step)
		})
		product := m.Do(Mul, m.Do(Mul, products[0], products[1]), m.Do(Mul, products[2], products[3]))
		out := m.At(dst, i)
		m.Store(out, 0, m.Do(Add, m.Load(out, 0), logNormal(m, product, nil)))
	})
}

func innerProduct(m Machine) {
	a, b := m.At(m.Slice("a"), literal(m, 0)), m.At(m.Slice("b"), literal(m, 0))
	sums := variables(m, 4, 0)
	step := len(sums) * m.Width()
	each(m, m.Count("n"), step, func(Int) {
		for u, sum := range sums {
			m.Accumulate(sum, m.Load(a, u*m.Width()), m.Load(b, u*m.Width()))
		}
		m.Advance(a, step)
		m.Advance(b, step)
	})
	m.Store(m.Slice("sums"), 0, m.Do(Add, m.Do(Add, sums[0], sums[1]), m.Do(Add, sums[2], sums[3])))
}
