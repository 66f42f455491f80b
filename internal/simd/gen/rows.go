package main

import (
	"math"
	"slices"
)

// roughExp2 sets dst to 2^(scale src), to seven digits and within 2^-120 and 2^120.
func roughExp2(machine Machine) {
	m := rough(machine)
	size, digits := m.Format()
	dst, src, scale := m.Slice("dst"), m.Slice("src"), m.Scalar("scale")
	each(m, m.Count("n"), m.Width()*64/size, func(i Int) {
		x := m.Do(Min, m.Do(Max, m.Do(Mul, m.LoadSingles(src, i), scale), m.Float(-120)), m.Float(120))
		whole := m.Float(math.Ldexp(1.5, digits))
		shifted := m.Do(Add, x, whole)
		rest, c := m.Do(Sub, x, m.Do(Sub, shifted, whole)), chebyshevFit(6, 0.5, math.Exp2)
		power := m.Float(c[len(c)-1])
		for _, coefficient := range slices.Backward(c[:len(c)-1]) {
			power = m.MulAdd(power, rest, m.Float(coefficient))
		}
		m.StoreSingles(dst, i, m.Do(AddInt, power, m.Shift(shifted, digits)))
	})
}

// roughUniform is the middle of one of many equal cells.
func roughUniform(m Rough, bits Vec) Vec {
	size, digits := m.Format()
	return m.Do(Sub, m.Do(Or, m.Shift(bits, digits-size), m.Float(1)), m.Float(1-math.Ldexp(1, -digits-1)))
}

// isBelow is the integer 1 where a < b.
func isBelow(m Rough, a, b Vec) Vec {
	size, _ := m.Format()
	return m.Shift(m.Do(Sub, a, b), 1-size)
}

// neighbourhood counts the neighbours of every other site of a row in each of the eight
// states from first on, four bits to a state.
func neighbourhood(m Rough, i Int, first int32) (counts Vec) {
	for j, name := range []string{"own", "own", "above", "below"} {
		place := m.Do(And, m.Shift(m.LoadPairs(m.Slice(name), i, []int{0, 2, 0, 0}[j]), 2), m.Word(0x3fc))
		if first > 0 {
			place = m.Do(AddInt, place, m.Word(-4*first))
		}
		mark := m.Left(m.Word(1), place)
		if j > 0 {
			mark = m.Do(AddInt, mark, counts)
		}
		counts = mark
	}
	return counts
}

// pottsRow draws every other site of a row, for one or two groups of eight states; see
// simd.Row. powers holds the weight of each number of neighbours that agree.
func pottsRow(machine Machine, octets int) {
	m := rough(machine)
	size, _ := m.Format()
	states := m.Count("states")
	eachRandom(machine, 64/size, func(i Int, next func() Vec) {
		total, at, sum := m.Var(m.Float(0)), m.Index(i, 1, 0), m.At(m.Slice("sums"), literal(m, 0))
		for octet := range octets {
			counts, end := m.Var(neighbourhood(m, i, int32(8*octet))), states
			if octet < octets-1 {
				end = literal(m, 8)
			}
			m.For(literal(m, 8*octet), end, []int{1}, func(Int, int) {
				m.Accumulate(total, m.Lookup(m.Slice("powers"), counts), m.LoadSingles(m.Slice("local"), at))
				m.Store(sum, 0, total)
				m.Set(counts, m.Shift(counts, -4))
				m.Advance(sum, lanes)
				m.Increase(at, m.Count("stride"))
			})
		}
		threshold := m.Do(Mul, total, roughUniform(m, next()))
		chosen := m.Var(m.Do(And, m.LoadPairs(m.Slice("own"), i, 1), m.Word(0xff00)))
		m.Advance(sum, -lanes)
		m.For(literal(m, 1), states, []int{1}, func(Int, int) {
			m.Advance(sum, -lanes)
			m.Set(chosen, m.Do(AddInt, chosen, isBelow(m, m.Load(sum, 0), threshold)))
		})
		m.StorePairs(m.Slice("dst"), i, chosen)
	})
}

// fewStateRow is pottsRow for three or four states. An element holds two of the sites to be
// drawn, whose neighbours are counted together; stride parts their local weights too.
func fewStateRow(machine Machine, states int) {
	m := rough(machine)
	size, _ := m.Format()
	own, local, powers, stride := m.Slice("own"), m.Slice("local"), m.Slice("powers"), m.Count("stride")
	eachGenerator(machine, 64/size, func(i Int, generator []Vec) {
		counts := several((states+1)/2, func(pair int) Vec {
			sum := m.Do(AddInt, m.Marks(m.LoadQuads(own, i, 0), 2*pair), m.Marks(m.LoadQuads(own, i, 2), 2*pair))
			sum = m.Do(AddInt, sum, m.Marks(m.LoadQuads(m.Slice("above"), i, 0), 2*pair))
			return m.Do(AddInt, sum, m.Marks(m.LoadQuads(m.Slice("below"), i, 0), 2*pair))
		})
		out, at := m.Do(And, m.LoadQuads(own, i, 1), m.Word(^0x00ff00ff)), m.Index(i, 1, 0)
		for _, place := range []int{0, 16} {
			sums := make([]Vec, states)
			for x := range sums {
				count := counts[x/2]
				if shift := place + 4*(x%2); shift > 0 {
					count = m.Shift(count, -shift)
				}
				if power, weight := m.Lookup(powers, count), m.LoadSingles(local, at); x == 0 {
					sums[x] = m.Do(Mul, power, weight)
				} else {
					sums[x] = m.MulAdd(power, weight, sums[x-1])
				}
				m.Increase(at, stride)
			}
			threshold := m.Do(Mul, sums[states-1], quickUniform(machine, generator))
			chosen := isBelow(m, sums[0], threshold)
			for _, sum := range sums[1 : states-1] {
				chosen = m.Do(AddInt, chosen, isBelow(m, sum, threshold))
			}
			if place > 0 {
				chosen = m.Shift(chosen, place)
			}
			out = m.Do(Or, out, chosen)
		}
		m.StoreQuads(m.Slice("dst"), i, out)
	})
}

// quickUniform is from xoshiro256+, which saves a third of the work. Its weak lowest bits
// are not used.
func quickUniform(m Machine, generator []Vec) Vec {
	u := roughUniform(rough(m), m.Do(AddInt, generator[0], generator[3]))
	xoshiroStep(m, generator)
	return u
}

// twoStateRow is fewStateRow by odds: local holds each site's, and powers the factor for
// each number of neighbours in state 1.
func twoStateRow(machine Machine) {
	m := rough(machine)
	size, _ := m.Format()
	dst, own, above, below := m.Slice("dst"), m.Slice("own"), m.Slice("above"), m.Slice("below")
	local, powers, stride := m.Slice("local"), m.Slice("powers"), m.Count("stride")
	eachGenerator(machine, 64/size, func(i Int, generator []Vec) {
		ones := m.Do(AddInt, m.LoadQuads(own, i, 0), m.LoadQuads(own, i, 2))
		ones = m.Do(AddInt, m.Do(AddInt, ones, m.LoadQuads(above, i, 0)), m.LoadQuads(below, i, 0))
		at := m.Index(i, 1, 0)
		draw := func(ones Vec) Vec {
			odds, u := m.Do(Mul, m.Lookup(powers, ones), m.LoadSingles(local, at)), quickUniform(machine, generator)
			m.Increase(at, stride)
			return m.Shift(m.MulAdd(m.Do(Sub, u, m.Float(1)), odds, u), 1-size)
		}
		out := m.Do(Or, m.Do(And, m.LoadQuads(own, i, 1), m.Word(^0x00ff00ff)), draw(ones))
		m.StoreQuads(dst, i, m.Do(Or, out, m.Shift(draw(m.Shift(ones, -16)), 16)))
	})
}
