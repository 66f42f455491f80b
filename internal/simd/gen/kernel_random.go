package main

import "math"

// The kernels of simd.Rand.
var randomKernels = []Kernel{
	{"uniforms", "dst, state []float64, n int", uniforms},
	{"boxMuller", "first, second []float64, n int", boxMuller},
	{"gammaTrials", "normals, uniforms, shapes []float64, n int", gammaTrials},
}

// eachGenerator calls body for every vector below n, with the variables of its generators. There are eight at every
// width, so that the stream does not depend on the processor. A lane serves the given number of elements.
func eachGenerator(m Machine, elements int, body func(i Int, generator []Vec)) {
	state, n, step := m.Slice("state"), m.Count("n"), elements*lanes
	m.each(m.literal(lanes), m.Width(), func(lane Int) {
		words := m.At(state, lane)
		s := several(4, func(j int) Vec { return m.Load(words, j*lanes) })
		// The last vector of a lane starts less than a whole step below n.
		m.For(m.Index(lane, elements, 0), m.Index(n, 1, step-1), []int{step}, func(i Int, _ int) { body(i, s) })
		for j := range s {
			m.Store(words, j*lanes, s[j])
		}
	})
}

// uniforms are the middles of 2^52 equal cells, so neither 0 nor 1.
func uniforms(m Machine) {
	dst := m.Slice("dst")
	eachGenerator(m, 1, func(i Int, generator []Vec) {
		m.storeAt(dst, i, m.Sub(m.Or(m.Shift(xoshiro(m, generator), -12), 1), 1-0x1p-53))
	})
}

// xoshiro steps the generators' variables, and returns the output of xoshiro256++ (Blackman and Vigna, 2021).
func xoshiro(m Machine, s []Vec) Vec {
	bits := m.AddInt(m.Rotate(m.AddInt(s[0], s[3]), 23), s[0])
	xoshiroStep(m, s)
	return bits
}

func xoshiroStep(m Machine, s []Vec) {
	s2, s3 := m.Xor(s[2], s[0]), m.Xor(s[3], s[1])
	next := []Vec{m.Xor(s[0], s3), m.Xor(s[1], s2), m.Xor(s2, m.Shift(s[1], 17)), m.Rotate(s3, 45)}
	for j := range s {
		m.Set(s[j], next[j])
	}
}

// boxMuller turns pairs of uniforms into pairs of normals in place. It takes the
// sine and cosine of half the angle, which needs no range reduction.
func boxMuller(m Machine) {
	first, second := m.Slice("first"), m.Slice("second")
	m.each(m.Count("n"), m.Width(), func(i Int) {
		a, b := m.At(first, i), m.At(second, i)
		radius := m.Sqrt(m.Mul(m.logNormal(m.Load(a, 0)), -2))
		angle := m.Mul(m.Sub(m.Load(b, 0), 0.5), math.Pi)
		square := m.Mul(angle, angle)
		sin, cos := m.Mul(m.polynomial(square, trigSeries(1)), angle), m.polynomial(square, trigSeries(0))
		m.Store(a, 0, m.Mul(m.Mul(m.Add(sin, sin), cos), radius))
		m.Store(b, 0, m.Mul(m.Mul(m.Sub(cos, sin), m.Add(cos, sin)), radius))
	})
}

// gammaTrials turns normals in place into gamma draws by one trial of Marsaglia and Tsang's (2000) method. It leaves
// 0 where the trial fails, or the shape is below 1.
func gammaTrials(m Machine) {
	m.each(m.Count("n"), m.Width(), func(i Int) {
		shape, x := m.loadAt(m.Slice("shapes"), i), m.loadAt(m.Slice("normals"), i)
		d := m.Sub(m.Max(shape, 1), 1.0/3)
		// A root that is not positive must fail, as one this small does.
		root := m.Max(m.Add(m.Div(x, m.Sqrt(m.Mul(d, 9))), 1), 1e-100)
		v := m.Mul(m.Mul(root, root), root)
		bound := m.MulAdd(d, m.Add(m.Sub(1, v), m.logNormal(v)), m.Mul(m.Mul(x, x), 0.5))
		draw := m.Select(Less, m.logNormal(m.loadAt(m.Slice("uniforms"), i)), bound, m.Mul(d, v), 0)
		m.storeAt(m.Slice("normals"), i, m.Select(Less, shape, 1, 0, draw))
	})
}
