package main

import "math"

// The kernels of simd.Dense. Each is emitted for rows of exactly four states, with
// its loops unrolled, and for rows of any multiple of lanes.
func init() {
	const (
		forward = "rows []float64, before []float64, matrix []float64, features []float64, coefficients []float64, " +
			"logShare []float64, steps int, inputs int, states int, width int"
		backward = "rows []float64, later []float64, matrix []float64, features []float64, joint []float64, " +
			"pairs []float64, moments []float64, steps int, inputs int, pairRows int, states int, width int"
	)
	for _, narrow := range []bool{true, false} {
		name := map[bool]string{true: "narrow", false: "wide"}[narrow]
		groups["dense"] = append(groups["dense"],
			Kernel{name + "Sum", forward, func(m Machine) { newDense(m, narrow).forward(Add) }},
			Kernel{name + "Max", forward, func(m Machine) { newDense(m, narrow).forward(Max) }},
			Kernel{name + "Backward", backward, func(m Machine) { newDense(m, narrow).backward() }})
	}
}

const (
	narrowStates = 4
	exponentBits = 0x7ff << 52
)

// cursor is a copy of a pointer, which may be moved.
func cursor(m Machine, p Ptr) Ptr { return m.At(p, literal(m, 0)) }

// unitScale is the power of two that takes a positive x to between 2 and 4. Unlike
// a division it is exact, and adds little to the latency of a recursion.
func unitScale(m Machine, x Vec) Vec {
	return m.Do(Xor, m.Do(And, x, m.Bits(exponentBits)), m.Bits(exponentBits))
}

// exponentOf is k for the number 2^k.
func exponentOf(m Machine, x Vec) Vec {
	return m.Do(Sub, m.Do(Or, m.Shift(x, -52), constant(m, 0x1p52)), constant(m, 0x1p52+1023))
}

// naturalWeight is weight for a natural logarithm.
func naturalWeight(m Machine, x Vec) Vec { return weight(m, m.Do(Mul, x, constant(m, math.Log2E))) }

type dense struct {
	Machine
	narrow bool
}

func newDense(m Machine, narrow bool) dense {
	if narrow {
		m = m.Narrow()
	}
	return dense{m, narrow}
}

// column names a vector's place in a row, by turning a row's pointer into its own.
type column func(row Ptr) (Ptr, int)

func (m dense) load(row Ptr, at column) Vec { return m.Load(at(row)) }

func (m dense) store(row Ptr, at column, v Vec) {
	p, offset := at(row)
	m.Store(p, offset, v)
}

func (m dense) columns(body func(column)) {
	if !m.narrow {
		each(m, m.Count("width"), m.Width(), func(j Int) {
			body(func(row Ptr) (Ptr, int) { return m.At(row, j), 0 })
		})
		return
	}
	for j := 0; j < narrowStates; j += m.Width() {
		body(func(row Ptr) (Ptr, int) { return row, j })
	}
}

// skip moves a pointer by some rows' widths.
func (m dense) skip(p Ptr, rows int) {
	if m.narrow {
		m.Advance(p, rows*narrowStates)
	} else {
		m.Stride(p, m.Index(m.Count("width"), rows, 0))
	}
}

// second points to the half of a message that holds the local weights.
func (m dense) second(row Ptr) Ptr {
	p := cursor(m, row)
	m.skip(p, 1)
	return p
}

// product is a column of the row vector times the matrix, and the vector's own
// total, both under plus.
func (m dense) product(plus Op, vector Ptr, at column) (result, total Vec) {
	matrix := cursor(m, m.Slice("matrix"))
	four := func(vector Ptr) (Vec, Vec) {
		var terms, entries [4]Vec
		for i := range terms {
			entries[i] = m.Broadcast(vector, i)
			terms[i] = m.Do(Mul, entries[i], m.load(matrix, at))
			m.skip(matrix, 1)
		}
		fold := func(v [4]Vec) Vec { return m.Do(plus, m.Do(plus, v[0], v[1]), m.Do(plus, v[2], v[3])) }
		return fold(terms), fold(entries)
	}
	if m.narrow {
		return four(vector)
	}
	result, total = m.Var(constant(m, 0)), m.Var(constant(m, 0))
	each(m, m.Count("states"), 4, func(i Int) {
		terms, entries := four(m.At(vector, i))
		m.Set(result, m.Do(plus, result, terms))
		m.Set(total, m.Do(plus, total, entries))
	})
	return result, total
}

// forward finds each step's local weights in the shadow of the recursion's latency.
func (m dense) forward(plus Op) {
	row, before, features := cursor(m, m.Slice("rows")), cursor(m, m.Slice("before")), cursor(m, m.Slice("features"))
	logShare := m.Var(constant(m, 0))
	each(m, m.Count("steps"), 1, func(Int) {
		local, peaks := m.second(row), m.Var(constant(m, math.Inf(-1)))
		m.columns(func(at column) {
			coefficients := cursor(m, m.Slice("coefficients"))
			score := m.Var(m.load(coefficients, at))
			each(m, m.Count("inputs"), 1, func(f Int) {
				m.skip(coefficients, 1)
				m.Accumulate(score, m.Broadcast(m.At(features, f), 0), m.load(coefficients, at))
			})
			m.store(local, at, score)
			m.Set(peaks, m.Do(Max, score, peaks))
		})
		peak, scale := m.Across(Max, peaks), m.Var(constant(m, 1))
		m.columns(func(at column) {
			w := naturalWeight(m.Machine, m.Do(Sub, m.load(local, at), peak))
			m.store(local, at, w)
			carried, total := m.product(plus, before, at)
			m.Set(scale, unitScale(m, total))
			m.store(row, at, m.Do(Mul, m.Do(Mul, carried, w), scale))
		})
		m.Set(logShare, m.Do(Add, logShare, m.MulAdd(exponentOf(m, scale), constant(m, -math.Ln2), peak)))
		m.skip(row, 2)
		m.skip(before, 2)
		m.Stride(features, m.Count("inputs"))
	})
	m.Store(m.Slice("logShare"), 0, logShare)
}

// addOuter adds the outer product of count factors and a row to the named matrix.
func (m dense) addOuter(name, count string, factors, row Ptr, at column, scale Vec) {
	v, sums := m.Do(Mul, m.load(row, at), scale), cursor(m, m.Slice(name))
	each(m, m.Count(count), 1, func(i Int) {
		m.store(sums, at, m.MulAdd(m.Broadcast(m.At(factors, i), 0), v, m.load(sums, at)))
		m.skip(sums, 1)
	})
}

// backward leaves in the second half of a message the local weights times the
// backward message, which is what the step before needs.
func (m dense) backward() {
	last := m.Index(m.Count("steps"), 1, -1)
	end := m.Times(last, m.Index(m.Count("width"), 2, 0))
	row, later := m.At(m.Slice("rows"), end), m.At(m.Slice("later"), end)
	features := m.At(m.Slice("features"), m.Times(last, m.Count("inputs")))
	each(m, m.Count("steps"), 1, func(Int) {
		totals := m.Var(constant(m, 0))
		m.columns(func(at column) {
			beta, total := m.product(Add, later, at)
			local := m.second(row)
			m.store(local, at, m.Do(Mul, m.Do(Mul, beta, m.load(local, at)), unitScale(m, total)))
			joint := m.Do(Mul, beta, m.load(row, at))
			m.store(m.Slice("joint"), at, joint)
			m.Set(totals, m.Do(Add, totals, joint))
		})
		inverse := m.Do(Div, constant(m, 1), m.Across(Add, totals))
		m.columns(func(at column) {
			m.addOuter("pairs", "pairRows", row, later, at, inverse)
			m.addOuter("moments", "inputs", features, m.Slice("joint"), at, inverse)
		})
		m.columns(func(at column) { m.store(row, at, m.Do(Mul, m.load(m.Slice("joint"), at), inverse)) })
		m.skip(row, -2)
		m.skip(later, -2)
		m.Stride(features, m.Index(m.Count("inputs"), -1, 0))
	})
}
