package main

import "math"

func init() {
	const row = "dst []uint8, own []uint8, above []uint8, below []uint8, local []float32, state []float64, beta float64, strength float64, n int"
	groups["spins"] = []Kernel{
		{"countBits", "counts []float64, other []float64, masks []float64, shifts []float64, before int, after int, n int", countBits},
		{"drawBits", "dst []float64, open []float64, counts []float64, classes []float64, planes []float64, state []float64, n int", drawBits},
		{"isingRow", row, isingRow},
		{"pottsRow", row + ", sums []float64, states int, stride int", pottsRow},
	}
}

// eachRandom calls body for every vector below n, with a source of random bits. Each
// of the eight lanes has its own generator, so the stream is the same on every path.
func eachRandom(m Machine, body func(i Int, next func() Vec)) {
	state, n := m.Slice("state"), m.Count("n")
	each(m, literal(m, lanes), m.Width(), func(lane Int) {
		words := m.At(state, lane)
		s := several(4, func(j int) Vec { return m.Load(words, j*lanes) })
		// The last vector of a lane starts less than a whole step below n.
		m.For(lane, m.Index(n, 1, lanes-1), []int{lanes}, func(i Int, _ int) {
			body(i, func() Vec { return xoshiro(m, s) })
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
		word := func(p Ptr, offset, shift int) Vec {
			at := m.At(p, i)
			return m.Do(Or, m.Right(m.Load(at, offset), m.Broadcast(shifts, 2*shift)), m.Left(m.Load(at, offset+1), m.Broadcast(shifts, 2*shift+1)))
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
		side = m.Mux(mask(), word(other, 0, 2), side)
		side = m.Mux(mask(), word(below, 0, 3), side)
		var neighbours [4]Vec
		for j, v := range []Vec{word(other, 0, 0), word(below, 0, 1), level, side} {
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
	eachRandom(m, func(i Int, next func() Vec) {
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

// roughExp2 is 2^x to eight digits, for x below 1000.
func roughExp2(m Machine, x Vec) Vec {
	x = m.Do(Max, x, constant(m, -1000))
	shifted := m.Do(Add, x, constant(m, 0x1.8p52))
	rest := m.Do(Sub, x, m.Do(Sub, shifted, constant(m, 0x1.8p52)))
	power := polynomial(m, rest, chebyshevFit(7, 0.5, math.Exp2))
	return m.Do(AddInt, power, m.Shift(shifted, 52))
}

// neighbourhood counts the neighbours of every other site of a row in each state, four
// bits to a state. kept is the byte after each site, in its place.
func neighbourhood(m Bitwise, i Int) (counts, kept Vec) {
	pairs := m.LoadPairs(m.Slice("own"), i, 1)
	one := m.Var(m.Bits(1))
	for j, v := range []Vec{m.Shift(pairs, -8), m.LoadPairs(m.Slice("own"), i, 0), m.LoadPairs(m.Slice("above"), i, 0), m.LoadPairs(m.Slice("below"), i, 0)} {
		v = m.Left(one, m.Do(And, m.Shift(v, 2), m.Bits(0x3fc)))
		if j > 0 {
			v = m.Do(AddInt, v, counts)
		}
		counts = v
	}
	return counts, m.Do(And, pairs, m.Bits(0xff00))
}

// eighths is 1 + k/8 for the count k that starts at a bit.
func eighths(m Machine, counts Vec, bit int) Vec {
	return m.Do(Or, m.Do(And, m.Shift(counts, 49-bit), m.Bits(7<<49)), constant(m, 1))
}

// isingRow and pottsRow draw every other site of a row; see simd.Row. beta and strength
// are in binary digits, the second for eight neighbours.
func isingRow(machine Machine) {
	m := machine.(Bitwise)
	beta, strength, zero := m.Scalar("beta"), m.Scalar("strength"), literal(m, 0)
	eachRandom(m, func(i Int, next func() Vec) {
		counts, kept := neighbourhood(m, i)
		gain := m.MulAdd(m.Do(Sub, eighths(m, counts, 4), eighths(m, counts, 0)), strength, m.Do(Mul, m.LoadSingles(m.Slice("local"), i, zero), beta))
		odds, u := roughExp2(m, m.Do(Min, gain, constant(m, 999))), uniformOf(m, next())
		m.StorePairs(m.Slice("dst"), i, m.Do(Or, m.Shift(m.Do(Sub, m.MulAdd(u, odds, u), odds), -63), kept))
	})
}

func pottsRow(machine Machine) {
	m := machine.(Bitwise)
	sums, states := m.Slice("sums"), m.Count("states")
	beta, strength := m.Scalar("beta"), m.Scalar("strength")
	eachRandom(m, func(i Int, next func() Vec) {
		first, kept := neighbourhood(m, i)
		counts, total, chosen := m.Var(first), m.Var(m.Bits(0)), m.Var(kept)
		each(m, states, 1, func(x Int) {
			gain := m.MulAdd(eighths(m, counts, 0), strength, m.Do(Mul, m.LoadSingles(m.Slice("local"), i, m.Times(x, m.Count("stride"))), beta))
			m.Set(total, m.Do(Add, total, roughExp2(m, gain)))
			m.Store(m.At(sums, m.Index(x, lanes, 0)), 0, total)
			m.Set(counts, m.Shift(counts, -4))
		})
		m.Set(total, m.Do(Mul, total, uniformOf(m, next())))
		each(m, m.Index(states, 1, -1), 1, func(x Int) {
			m.Set(chosen, m.Do(AddInt, chosen, m.Shift(m.Do(Sub, m.Load(m.At(sums, m.Index(x, lanes, 0)), 0), total), -63)))
		})
		m.StorePairs(m.Slice("dst"), i, chosen)
	})
}
