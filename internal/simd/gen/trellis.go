package main

import "math"

// The kernels of simd.Trellis, which works in logarithms so that no temperature
// is out of range.
func init() {
	const shape = "evidence []float64, signs []float64, steps int, outputs int, half int"
	const forward = "rows []float64, before []float64, " + shape
	groups["trellis"] = []Kernel{
		{"trellisSum", forward, func(m Machine) { trellisForward(m, logPlus) }},
		{"trellisMax", forward, func(m Machine) { trellisForward(m, func(m Machine, a, b Vec) Vec { return m.Do(Max, a, b) }) }},
		{"trellisBackward", "rows []float64, carry []float64, later []float64, " + shape, trellisBackward},
	}
}

// logPlus is log(e^a + e^b) for finite a and b, to an absolute 1e-10.
func logPlus(m Machine, a, b Vec) Vec {
	w := naturalWeight(m, m.Do(Or, m.Do(Sub, a, b), m.Bits(1<<63)))
	fit := chebyshevFit(14, 0.5, func(x float64) float64 { return math.Log1p(x+0.5) / (x + 0.5) })
	return m.MulAdd(w, polynomial(m, m.Do(Sub, w, constant(m, 0.5)), fit), m.Do(Max, a, b))
}

// addBranches adds to each of four messages the log weight of a branch of the
// butterflies from j on: those with the newest bit 0 and then 1, each with the
// oldest bit 0 and then 1.
func addBranches(m Machine, evidence Ptr, j, half Int, messages ...Vec) []Vec {
	sums, signs := several(len(messages), func(u int) Vec { return m.Var(messages[u]) }), m.At(m.Slice("signs"), j)
	each(m, m.Count("outputs"), 1, func(c Int) {
		e := m.Broadcast(m.At(evidence, c), 0)
		for _, sum := range sums {
			m.Accumulate(sum, e, m.Load(signs, 0))
			m.Stride(signs, half)
		}
	})
	return sums
}

func trellisForward(m Machine, plus func(m Machine, a, b Vec) Vec) {
	row, before, evidence := cursor(m, m.Slice("rows")), cursor(m, m.Slice("before")), cursor(m, m.Slice("evidence"))
	half := m.Count("half")
	each(m, m.Count("steps"), 1, func(Int) {
		each(m, half, m.Width(), func(j Int) {
			even, odd := m.Unzip(m.Load(before, 0), m.Load(before, m.Width()))
			ways := addBranches(m, evidence, j, half, even, odd, even, odd)
			m.Store(row, 0, plus(m, ways[0], ways[1]))
			m.Store(m.At(row, half), 0, plus(m, ways[2], ways[3]))
			m.Advance(before, 2*m.Width())
			m.Advance(row, m.Width())
		})
		m.Stride(row, half)
		m.Stride(evidence, m.Count("outputs"))
	})
}

func trellisBackward(m Machine) {
	half, last := m.Count("half"), m.Index(m.Count("steps"), 1, -1)
	states := m.Index(half, 2, 0)
	row, evidence := m.At(m.Slice("rows"), m.Times(last, states)), m.At(m.Slice("evidence"), m.Times(last, m.Count("outputs")))
	update := func(f func(j Int, v Vec) Vec) {
		each(m, states, m.Width(), func(j Int) { m.Store(m.At(row, j), 0, f(j, m.Load(m.At(row, j), 0))) })
	}
	each(m, m.Count("steps"), 1, func(Int) {
		peaks, totals := m.Var(constant(m, math.Inf(-1))), m.Var(constant(m, 0))
		update(func(j Int, alpha Vec) Vec {
			beta := m.Load(m.At(m.Slice("carry"), j), 0)
			m.Store(m.At(m.Slice("later"), j), 0, beta)
			joint := m.Do(Add, alpha, beta)
			m.Set(peaks, m.Do(Max, joint, peaks))
			return joint
		})
		carry := cursor(m, m.Slice("carry"))
		each(m, half, m.Width(), func(j Int) {
			later := m.At(m.Slice("later"), j)
			zero, one := m.Load(later, 0), m.Load(m.At(later, half), 0)
			ways := addBranches(m, evidence, j, half, zero, zero, one, one)
			low, high := m.Zip(logPlus(m, ways[0], ways[2]), logPlus(m, ways[1], ways[3]))
			m.Store(carry, 0, low)
			m.Store(carry, m.Width(), high)
			m.Advance(carry, 2*m.Width())
		})
		peak := m.Across(Max, peaks)
		update(func(_ Int, joint Vec) Vec {
			w := naturalWeight(m, m.Do(Sub, joint, peak))
			m.Set(totals, m.Do(Add, totals, w))
			return w
		})
		inverse := m.Do(Div, constant(m, 1), m.Across(Add, totals))
		update(func(_ Int, w Vec) Vec { return m.Do(Mul, w, inverse) })
		m.Stride(row, m.Index(half, -2, 0))
		m.Stride(evidence, m.Index(m.Count("outputs"), -1, 0))
	})
}
