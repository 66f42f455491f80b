package main

import (
	"math"
	"slices"
)

// The elementary functions, from which the other kernels are built, and the kernels of simd.Exp and simd.Log.
var functionKernels = []Kernel{
	elementwise("exp", Machine.exp), elementwise("log", Machine.log),
	{"affine", "dst, src []float64, factor, constant float64, n int", affineMap},
}

func affineMap(m Machine) {
	dst, src, factor, constant := m.Slice("dst"), m.Slice("src"), m.Scalar("factor"), m.Scalar("constant")
	m.each(m.Count("n"), m.Width(), func(i Int) { m.storeAt(dst, i, m.MulAdd(m.loadAt(src, i), factor, constant)) })
}

func elementwise(name string, f func(Machine, Vec) Vec) Kernel {
	return Kernel{name, "dst, src []float64, n int", func(m Machine) {
		dst, src := m.Slice("dst"), m.Slice("src")
		m.each(m.Count("n"), m.Width(), func(i Int) { m.storeAt(dst, i, f(m, m.loadAt(src, i))) })
	}}
}

const (
	// Adding and subtracting magic rounds to a whole number, which the low bits
	// of the sum hold as an integer.
	magic = 0x1.8p52
	// ln2High has enough trailing zeros to be multiplied by an exponent exactly.
	ln2High = 6.93147180369123816490e-01
	ln2Low  = 1.90821492927058770002e-10
)

// polynomial evaluates c[0] + c[1] x + ... in two interleaved Horner chains,
// which halves the latency.
func (m Machine) polynomial(x Vec, c []float64) Vec {
	square := m.Mul(x, x)
	var chains [2]Vec
	for i := len(c) - 1; i >= 0; i-- {
		if chains[i%2] == nil {
			chains[i%2] = m.Float(c[i])
		} else {
			chains[i%2] = m.MulAdd(chains[i%2], square, c[i])
		}
	}
	return m.MulAdd(chains[1], x, chains[0])
}

// horner is [Machine.polynomial] in one chain, which takes an operation less.
func (m Machine) horner(x Vec, c []float64) Vec {
	p := m.Float(c[len(c)-1])
	for _, coefficient := range slices.Backward(c[:len(c)-1]) {
		p = m.MulAdd(p, x, coefficient)
	}
	return p
}

func series(terms int, coefficient func(i float64) float64) []float64 {
	c := make([]float64, terms)
	for i := range c {
		c[i] = coefficient(float64(i))
	}
	return c
}

func factorial(n float64) float64 { return math.Round(math.Gamma(n + 1)) }

// trigSeries is the Taylor series, in x^2, of cos(x) for 0 and of sin(x)/x for 1.
func trigSeries(odd float64) []float64 {
	return series(11, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i+odd) })
}

// exponentOf is k for a positive number from 2^k below 2^(k+1).
func (m Machine) exponentOf(x Vec) Vec { return m.Sub(m.Or(m.Shift(x, -52), 0x1p52), 0x1p52+1023) }

// unitScale is the power of two that takes a positive x to between 2 and 4. Unlike
// a division it is exact, and adds little to the latency of a recursion.
func (m Machine) unitScale(x Vec) Vec {
	exponentBits := m.Bits(0x7ff << 52)
	return m.Xor(m.And(x, exponentBits), exponentBits)
}

// powerOfTwo is 2^k for a whole k in the normal range.
func (m Machine) powerOfTwo(k Vec) Vec { return m.Shift(m.Add(k, magic+1023), 52) }

// exp is within an ulp everywhere, subnormal results included.
func (m Machine) exp(x Vec) Vec {
	if scalar, ok := m.tabulated(); ok {
		return scalar.exp(x)
	}
	return m.seriesExp(x)
}

// splitExp gives exp(x) as p 2^k.
func (m Machine) splitExp(x Vec) (p, k Vec) {
	k = m.Sub(m.MulAdd(x, math.Log2E, magic), magic)
	r := m.MulAdd(k, -ln2Low, m.MulAdd(k, -ln2High, x))
	tail := m.polynomial(r, series(12, func(i float64) float64 { return 1 / factorial(i+2) }))
	return m.Add(m.MulAdd(m.Mul(r, r), tail, r), 1), k
}

// normalExp is exp for an x whose result is known to be a normal number.
func (m Machine) normalExp(x Vec) Vec {
	if scalar, ok := m.tabulated(); ok {
		return scalar.exp(x)
	}
	p, k := m.splitExp(x)
	return m.Mul(p, m.powerOfTwo(k))
}

func (m Machine) seriesExp(x Vec) Vec {
	p, k := m.splitExp(m.Min(710, m.Max(-746, x)))
	if scaler, ok := m.Backend.(Scaler); ok {
		return scaler.Scale(p, k)
	}
	half := m.Sub(m.MulAdd(k, 0.5, magic), magic)
	return m.Mul(m.Mul(p, m.powerOfTwo(half)), m.powerOfTwo(m.Sub(k, half)))
}

// weight is 2^x for x <= 0, to a relative 1e-10, and never below 2^-300 so that
// products of weights stay clear of slow subnormal numbers.
func (m Machine) weight(x Vec) Vec {
	x = m.Max(x, -300)
	if scalar, ok := m.tabulated(); ok {
		return scalar.weight(x)
	}
	rounded := m.Add(x, magic)
	k := m.Sub(rounded, magic)
	r := m.Sub(x, k)
	// The constant term is exactly 1, so that 2^0 is too.
	c := chebyshevFit(7, 0.5, func(r float64) float64 {
		if math.Abs(r) < 1e-12 {
			return math.Ln2
		}
		return math.Expm1(r*math.Ln2) / r
	})
	p := m.horner(r, slices.Insert(c, 0, 1))
	if scaler, ok := m.Backend.(Scaler); ok {
		return scaler.Scale(p, k)
	}
	return m.AddInt(p, m.Shift(rounded, 52))
}

// naturalWeight is weight for a natural logarithm.
func (m Machine) naturalWeight(x Vec) Vec { return m.weight(m.Mul(x, math.Log2E)) }

// chebyshevFit interpolates f at Chebyshev's nodes in [-radius, radius]. The
// coefficients are rounded, so that the output does not depend on the last bits
// of this machine's math library.
func chebyshevFit(terms int, radius float64, f func(float64) float64) []float64 {
	nodes := series(terms, func(i float64) float64 { return radius * math.Cos(math.Pi*(i+0.5)/float64(terms)) })
	c := series(terms, func(i float64) float64 { return f(nodes[int(i)]) })
	for order := 1; order < terms; order++ {
		for i := terms - 1; i >= order; i-- {
			c[i] = (c[i] - c[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	for order := terms - 2; order >= 0; order-- {
		for i := order; i < terms-1; i++ {
			c[i] -= nodes[order] * c[i+1]
		}
	}
	return series(terms, func(i float64) float64 { return math.Round(c[int(i)]*0x1p36) / 0x1p36 })
}

// logNormal is the logarithm of a positive normal x.
func (m Machine) logNormal(x Vec) Vec {
	if scalar, ok := m.tabulated(); ok {
		return scalar.logNormal(x)
	}
	return m.shiftedLog(x, nil)
}

// shiftedLog is that of x 2^-shift, by a series.
func (m Machine) shiftedLog(x, shift Vec) Vec {
	// Split x into 2^k (1+f), with 1+f between sqrt(1/2) and sqrt(2).
	const rootHalf = 0x3fe6a09e << 32
	moved := m.AddInt(x, m.Bits(0x3ff<<52-rootHalf))
	k := m.exponentOf(moved)
	if shift != nil {
		k = m.Sub(k, shift)
	}
	f := m.Sub(m.AddInt(m.And(moved, m.Bits(1<<52-1)), m.Bits(rootHalf)), 1)
	// log(1+f) = 2 atanh(s) = f - f^2/2 + s (f^2/2 + z tail(z)).
	s := m.Div(f, m.Add(f, 2))
	z := m.Mul(s, s)
	tail := m.polynomial(z, series(10, func(i float64) float64 { return 2 / (2*i + 3) }))
	halfSquare := m.Mul(m.Mul(f, f), 0.5)
	small := m.MulAdd(s, m.MulAdd(tail, z, halfSquare), m.Mul(k, ln2Low))
	return m.MulAdd(k, ln2High, m.Add(m.Sub(small, halfSquare), f))
}

// log is within an ulp for every float.
func (m Machine) log(x Vec) Vec {
	if scalar, ok := m.tabulated(); ok {
		return scalar.log(x)
	}
	return m.seriesLog(x)
}

func (m Machine) seriesLog(x Vec) Vec {
	const tiny = 0x1p-1022
	normal := m.Select(Less, x, tiny, m.Mul(x, 0x1p54), x)
	y := m.shiftedLog(normal, m.Select(Less, x, tiny, 54, 0))
	y = m.Select(Less, x, math.Inf(1), y, x)
	y = m.Select(Less, x, 0, math.NaN(), y)
	return m.Select(Equal, x, 0, math.Inf(-1), y)
}
