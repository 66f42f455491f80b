package main

import "math"

func init() {
	const row = "dst []uint8, own []uint8, above []uint8, below []uint8, local []float32, powers []float32, state []float64, "
	const few, potts = row + "stride int, n int", row + "sums []float64, states int, stride int, n int"
	groups["spins"] = []Kernel{
		{"countBits", "counts []float64, other []float64, masks []float64, shifts []float64, before int, after int, n int", countBits},
		{"drawBits", "dst []float64, open []float64, counts []float64, classes []float64, planes []float64, state []float64, n int", drawBits},
		{"roughExp2", "dst []float32, src []float32, scale float64, n int", roughExp2},
		{"twoStateRow", few, twoStateRow},
		{"threeStateRow", few, func(m Machine) { fewStateRow(m, 3) }},
		{"fourStateRow", few, func(m Machine) { fewStateRow(m, 4) }},
		{"pottsRow", potts, func(m Machine) { pottsRow(m, 1) }},
		{"widePottsRow", potts, func(m Machine) { pottsRow(m, 2) }},
	}
}

// eachRandom calls body for every vector below n, with a source of random bits. A lane
// serves the given number of elements, and has a generator of its own.
func eachRandom(m Machine, elements int, body func(i Int, next func() Vec)) {
	eachGenerator(m, elements, func(i Int, s []Vec) { body(i, func() Vec { return xoshiro(m, s) }) })
}

func eachGenerator(m Machine, elements int, body func(i Int, s []Vec)) {
	state, n := m.Slice("state"), m.Count("n")
	each(m, literal(m, lanes), m.Width(), func(lane Int) {
		words := m.At(state, lane)
		s := several(4, func(j int) Vec { return m.Load(words, j*lanes) })
		// The last vector of a lane starts less than a whole step below n.
		m.For(m.Index(lane, elements, 0), m.Index(n, 1, elements*lanes-1), []int{elements * lanes}, func(i Int, _ int) {
			body(i, s)
		})
		for j := range s {
			m.Store(words, j*lanes, s[j])
		}
	})
}

// countBits adds up each site's four neighbours, a site to a bit; see simd.Board.
func countBits(machine Machine) {
	m := machine.(Bitwise)
	counts, masks, other := m.Slice("counts"), m.Slice("masks"), m.Slice("other")
	n, after, shifts := m.Count("n"), m.Count("after"), m.Slice("shifts")
	// The row above starts a shift into the first word, and the one below a shift into after's.
	centre, below := m.At(other, m.Count("before")), m.At(other, after)
	each(m, n, m.Width(), func(i Int) {
		word := func(p Ptr, shift int) Vec {
			at := m.At(p, i)
			return m.Do(Or, m.Right(m.Load(at, 0), m.Broadcast(shifts, 2*shift)), m.Left(m.Load(at, 1), m.Broadcast(shifts, 2*shift+1)))
		}
		next := m.At(masks, i)
		mask := func() Vec {
			v := m.Load(next, 0)
			m.Stride(next, n)
			return v
		}
		here := m.At(centre, i)
		level := m.Load(here, 0)
		right := m.Do(Or, m.Shift(level, -1), m.Shift(m.Load(here, 1), 63))
		left := m.Do(Or, m.Shift(level, 1), m.Shift(m.Load(here, -1), -63))
		side := m.Mux(mask(), right, left)
		side = m.Mux(mask(), word(other, 2), side)
		side = m.Mux(mask(), word(below, 3), side)
		var neighbours [4]Vec
		for j, v := range []Vec{word(other, 0), word(below, 1), level, side} {
			neighbours[j] = m.Do(Xor, v, mask())
		}
		a, b := m.Do(Xor, neighbours[0], neighbours[1]), m.Do(Xor, neighbours[2], neighbours[3])
		c, d := m.Do(And, neighbours[0], neighbours[1]), m.Do(And, neighbours[2], neighbours[3])
		out := m.At(counts, i)
		for _, digit := range []Vec{m.Do(Xor, a, b), m.Do(Or, m.Do(Xor, c, d), m.Do(And, a, b)), m.Do(And, c, d)} {
			m.Store(out, 0, digit)
			m.Stride(out, n)
		}
	})
}

// bitPlanes is the number of leading digits of a probability that drawBits compares.
const bitPlanes = 12

// drawBits compares a uniform number with each site's probability, a binary digit at a
// time. It marks as open the sites at which they have agreed throughout.
func drawBits(machine Machine) {
	m := machine.(Bitwise)
	eachRandom(m, 1, func(i Int, next func() Vec) {
		at := m.At(m.Slice("counts"), i)
		digits := several(3, func(int) Vec {
			v := m.Load(at, 0)
			m.Stride(at, m.Count("n"))
			return v
		})
		class := m.Load(m.At(m.Slice("classes"), i), 0)
		// From the last digit to the first, so that the first difference has the last word.
		below, differ := m.Var(m.Bits(0)), m.Var(m.Bits(0))
		plane := m.At(m.Slice("planes"), literal(m, 0))
		each(m, literal(m, bitPlanes), 1, func(Int) {
			count := func(k int) Vec { return m.Mux(class, m.Broadcast(plane, 5+k), m.Broadcast(plane, k)) }
			digit := m.Mux(digits[0], count(1), count(0))
			digit = m.Mux(digits[1], m.Mux(digits[0], count(3), count(2)), digit)
			digit = m.Mux(digits[2], count(4), digit)
			// Whether the uniform number differs here is itself a fair coin.
			differs := next()
			m.Set(below, m.Mux(differs, digit, below))
			m.Set(differ, m.Do(Or, differ, differs))
			m.Advance(plane, 10)
		})
		m.Store(m.At(m.Slice("dst"), i), 0, below)
		m.Store(m.At(m.Slice("open"), i), 0, m.Do(Xor, differ, m.Bits(math.MaxUint64)))
	})
}
