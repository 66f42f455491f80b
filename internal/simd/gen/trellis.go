package main

import "math"

// The kernels of simd.Trellis. Those for logarithms serve any temperature; the scaled
// ones hold weights, and take no logarithm or exponential for a state.
func init() {
	const (
		shape    = "evidence []float64, signs []float64, table []float64, places []int, steps int, outputs int, patterns int, half int"
		forward  = "rows []float64, before []float64, exponents []float64, " + shape
		backward = "rows []float64, carry []float64, later []float64, " + shape
	)
	groups["trellis"] = []Kernel{
		{"trellisMax", forward, func(m Machine) { trellis{Machine: m, best: true}.forward() }},
		{"trellisMirroredMax", forward, func(m Machine) { trellis{Machine: m, best: true, mirrored: true}.forward() }},
		{"trellisSum", forward, func(m Machine) { trellis{Machine: m}.forward() }},
		{"trellisScaled", forward, func(m Machine) { trellis{Machine: m, scaled: true}.forward() }},
		{"trellisBackward", backward, func(m Machine) { trellis{Machine: m}.backward() }},
		{"trellisScaledBackward", backward, func(m Machine) { trellis{Machine: m, scaled: true}.backward() }},
	}
}

type trellis struct {
	Machine
	best, scaled bool
	// mirrored butterflies have one weight, which the branches 1 and 2 take negated.
	mirrored bool
}

// logPlus is log(e^a + e^b) for finite a and b, to an absolute 1e-10.
func logPlus(m Machine, a, b Vec) Vec {
	w := naturalWeight(m, m.Do(Or, m.Do(Sub, a, b), m.Bits(1<<63)))
	fit := chebyshevFit(14, 0.5, func(x float64) float64 { return math.Log1p(x+0.5) / (x + 0.5) })
	return m.MulAdd(w, polynomial(m, m.Do(Sub, w, constant(m, 0.5)), fit), m.Do(Max, a, b))
}

// tabulate finds the few distinct vectors of a step's branch weights. If they are scaled,
// it returns the factor that it gave them to bring the message's first state near 1.
func (m trellis) tabulate(evidence, message Ptr) (scale Vec) {
	if m.scaled {
		scale = unitScale(m, m.Broadcast(message, 0))
	}
	signs, table, outputs := cursor(m, m.Slice("signs")), cursor(m, m.Slice("table")), m.Count("outputs")
	// Patterns come in pairs, of which the second is the negative of the first.
	each(m, m.Count("patterns"), 2, func(Int) {
		sum := m.Var(constant(m, 0))
		m.For(literal(m, 0), outputs, []int{2, 1}, func(c Int, step int) {
			e := m.At(evidence, c)
			for u := range step {
				m.Accumulate(sum, m.Broadcast(e, u), m.Load(signs, u*m.Width()))
			}
			m.Advance(signs, step*m.Width())
		})
		if m.scaled {
			w := naturalWeight(m.Machine, sum)
			m.Store(table, 0, m.Do(Mul, w, scale))
			m.Store(table, m.Width(), m.Do(Div, scale, w))
		} else {
			m.Store(table, 0, sum)
			m.Store(table, m.Width(), m.Do(Sub, constant(m, 0), sum))
		}
		m.Advance(table, 2*m.Width())
	})
	return scale
}

// meeting joins two messages that come by two of a butterfly's branches: those with
// the newest bit 0 and then 1, each with the oldest bit 0 and then 1.
type meeting func(a Vec, branchA int, b Vec, branchB int) Vec

// butterflies visits a step's, a vector at a time. Each pointer of paired moves twice as
// fast as those of single, and body gets the offset from the latter.
func (m trellis) butterflies(paired Ptr, single []Ptr, body func(offset int, meet meeting)) {
	indexer, table, places := m.Machine.(Indexer), m.Slice("table"), cursor(m, m.Slice("places"))
	m.For(literal(m, 0), m.Count("half"), []int{4 * m.Width(), m.Width()}, func(_ Int, step int) {
		for u := range step / m.Width() {
			branch := func(which int) Vec { return indexer.Fetch(table, indexer.LoadInt(places, 4*u+which)) }
			var only Vec
			if m.mirrored {
				only = branch(0)
			}
			body(u*m.Width(), func(a Vec, branchA int, b Vec, branchB int) Vec {
				if m.mirrored {
					ops := [4]Op{Add, Sub, Sub, Add}
					return m.Do(Max, m.Do(ops[branchA], a, only), m.Do(ops[branchB], b, only))
				}
				if m.scaled {
					sum := m.Var(m.Do(Mul, a, branch(branchA)))
					m.Accumulate(sum, b, branch(branchB))
					return sum
				}
				if a, b = m.Do(Add, a, branch(branchA)), m.Do(Add, b, branch(branchB)); m.best {
					return m.Do(Max, a, b)
				}
				return logPlus(m.Machine, a, b)
			})
		}
		m.Advance(places, 4*step/m.Width())
		m.Advance(paired, 2*step)
		for _, p := range single {
			m.Advance(p, step)
		}
	})
}

func (m trellis) forward() {
	row, before, evidence := cursor(m, m.Slice("rows")), cursor(m, m.Slice("before")), cursor(m, m.Slice("evidence"))
	exponents := m.Var(constant(m, 0))
	each(m, m.Count("steps"), 1, func(Int) {
		if scale := m.tabulate(evidence, before); m.scaled {
			m.Set(exponents, m.Do(Sub, exponents, exponentOf(m, scale)))
		}
		upper := m.At(row, m.Count("half"))
		m.butterflies(before, []Ptr{row, upper}, func(offset int, meet meeting) {
			even, odd := m.Unzip(m.Load(before, 2*offset), m.Load(before, 2*offset+m.Width()))
			m.Store(row, offset, meet(even, 0, odd, 1))
			m.Store(upper, offset, meet(even, 2, odd, 3))
		})
		m.Stride(row, m.Count("half"))
		m.Stride(evidence, m.Count("outputs"))
	})
	m.Store(m.Slice("exponents"), 0, exponents)
}

// newestBit leaves at the start of a forward message the probability that the newest
// bit is 1, and copies carry to later.
func (m trellis) newestBit(row Ptr) {
	var peak Vec
	if !m.scaled {
		peaks := m.Var(constant(m, math.Inf(-1)))
		each(m, m.Index(m.Count("half"), 2, 0), m.Width(), func(j Int) {
			m.Set(peaks, m.Do(Max, m.Do(Add, m.Load(m.At(row, j), 0), m.Load(m.At(m.Slice("carry"), j), 0)), peaks))
		})
		peak = m.Across(Max, peaks)
	}
	forward, carry, later := cursor(m, row), cursor(m, m.Slice("carry")), cursor(m, m.Slice("later"))
	totals := several(2, func(int) Vec {
		const unroll = 2
		sums := variables(m, unroll, 0)
		m.For(literal(m, 0), m.Count("half"), []int{unroll * m.Width(), m.Width()}, func(_ Int, step int) {
			for u := range step / m.Width() {
				alpha, beta := m.Load(forward, u*m.Width()), m.Load(carry, u*m.Width())
				if m.Store(later, u*m.Width(), beta); m.scaled {
					m.Accumulate(sums[u], alpha, beta)
				} else {
					m.Set(sums[u], m.Do(Add, sums[u], naturalWeight(m.Machine, m.Do(Sub, m.Do(Add, alpha, beta), peak))))
				}
			}
			for _, p := range []Ptr{forward, carry, later} {
				m.Advance(p, step)
			}
		})
		return m.Across(Add, m.Do(Add, sums[0], sums[1]))
	})
	m.Store(row, 0, m.Do(Div, totals[1], m.Do(Add, totals[0], totals[1])))
}

func (m trellis) backward() {
	last := m.Index(m.Count("steps"), 1, -1)
	row := m.At(m.Slice("rows"), m.Times(last, m.Index(m.Count("half"), 2, 0)))
	evidence := m.At(m.Slice("evidence"), m.Times(last, m.Count("outputs")))
	each(m, m.Count("steps"), 1, func(Int) {
		m.tabulate(evidence, m.Slice("carry"))
		m.newestBit(row)
		carry, lower := cursor(m, m.Slice("carry")), cursor(m, m.Slice("later"))
		upper := m.At(lower, m.Count("half"))
		m.butterflies(carry, []Ptr{lower, upper}, func(offset int, meet meeting) {
			zero, one := m.Load(lower, offset), m.Load(upper, offset)
			low, high := m.Zip(meet(zero, 0, one, 2), meet(zero, 1, one, 3))
			m.Store(carry, 2*offset, low)
			m.Store(carry, 2*offset+m.Width(), high)
		})
		m.Stride(row, m.Index(m.Count("half"), -2, 0))
		m.Stride(evidence, m.Index(m.Count("outputs"), -1, 0))
	})
}
