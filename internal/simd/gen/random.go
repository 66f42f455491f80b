package main

import "math"

func init() {
	groups["random"] = []Kernel{
		{"uniforms", "dst []float64, state []float64, n int", uniforms},
		{"boxMuller", "first []float64, second []float64, n int", boxMuller},
	}
}

// uniforms runs eight xoshiro256++ generators side by side, at every width, so
// that the stream does not depend on the processor.
func uniforms(m Machine) {
	dst, state, n := m.Slice("dst"), m.Slice("state"), m.Count("n")
	each(m, literal(m, lanes), m.Width(), func(lane Int) {
		words, out := m.At(state, lane), m.At(dst, lane)
		s := several(4, func(j int) Vec { return m.Load(words, j*lanes) })
		each(m, n, lanes, func(Int) {
			m.Store(out, 0, uniformOf(m, xoshiro(m, s)))
			m.Advance(out, lanes)
		})
		for j := range s {
			m.Store(words, j*lanes, s[j])
		}
	})
}

// xoshiro steps the generators' variables, and returns their output.
func xoshiro(m Machine, s []Vec) Vec {
	bits := m.Do(AddInt, m.Rotate(m.Do(AddInt, s[0], s[3]), 23), s[0])
	xoshiroStep(m, s)
	return bits
}

func xoshiroStep(m Machine, s []Vec) {
	s2, s3 := m.Do(Xor, s[2], s[0]), m.Do(Xor, s[3], s[1])
	next := []Vec{m.Do(Xor, s[0], s3), m.Do(Xor, s[1], s2), m.Do(Xor, s2, m.Shift(s[1], 17)), m.Rotate(s3, 45)}
	for j := range s {
		m.Set(s[j], next[j])
	}
}

// uniformOf is the middle of one of 2^52 equal cells, so neither 0 nor 1.
func uniformOf(m Machine, bits Vec) Vec {
	return m.Do(Sub, m.Do(Or, m.Shift(bits, -12), constant(m, 1)), constant(m, 1-0x1p-53))
}

// boxMuller turns pairs of uniforms into pairs of normals in place. It takes the
// sine and cosine of half the angle, which needs no range reduction.
func boxMuller(m Machine) {
	first, second := m.Slice("first"), m.Slice("second")
	alternating := func(offset float64) []float64 {
		return series(11, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i+offset) })
	}
	each(m, m.Count("n"), m.Width(), func(i Int) {
		a, b := m.At(first, i), m.At(second, i)
		radius := m.Sqrt(m.Do(Mul, logNormal(m, m.Load(a, 0), nil), constant(m, -2)))
		angle := m.Do(Mul, m.Do(Sub, m.Load(b, 0), constant(m, 0.5)), constant(m, math.Pi))
		square := m.Do(Mul, angle, angle)
		sin, cos := m.Do(Mul, polynomial(m, square, alternating(1)), angle), polynomial(m, square, alternating(0))
		m.Store(a, 0, m.Do(Mul, m.Do(Mul, m.Do(Add, sin, sin), cos), radius))
		m.Store(b, 0, m.Do(Mul, m.Do(Mul, m.Do(Sub, cos, sin), m.Do(Add, cos, sin)), radius))
	})
}
