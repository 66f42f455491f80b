package main

import "math"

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
func polynomial(m Machine, x Vec, c []float64) Vec {
	square := m.Do(Mul, x, x)
	var chains [2]Vec
	for i := len(c) - 1; i >= 0; i-- {
		if chains[i%2] == nil {
			chains[i%2] = constant(m, c[i])
		} else {
			chains[i%2] = m.MulAdd(chains[i%2], square, constant(m, c[i]))
		}
	}
	return m.MulAdd(chains[1], x, chains[0])
}

func series(terms int, coefficient func(i float64) float64) []float64 {
	c := make([]float64, terms)
	for i := range c {
		c[i] = coefficient(float64(i))
	}
	return c
}

func factorial(n float64) float64 { return math.Round(math.Gamma(n + 1)) }

// powerOfTwo is 2^k for a whole k in the normal range.
func powerOfTwo(m Machine, k Vec) Vec { return m.Shift(m.Do(Add, k, constant(m, magic+1023)), 52) }

// exp is within an ulp everywhere, subnormal results included.
func exp(m Machine, x Vec) Vec {
	if scalar, ok := m.(*plain); ok {
		return scalar.exp(x)
	}
	return seriesExp(m, x)
}

// splitExp gives exp(x) as p 2^k.
func splitExp(m Machine, x Vec) (p, k Vec) {
	k = m.Do(Sub, m.MulAdd(x, constant(m, math.Log2E), constant(m, magic)), constant(m, magic))
	r := m.MulAdd(k, constant(m, -ln2Low), m.MulAdd(k, constant(m, -ln2High), x))
	tail := polynomial(m, r, series(12, func(i float64) float64 { return 1 / factorial(i+2) }))
	return m.Do(Add, m.MulAdd(m.Do(Mul, r, r), tail, r), constant(m, 1)), k
}

// normalExp is exp for an x whose result is known to be a normal number.
func normalExp(m Machine, x Vec) Vec {
	if _, scalar := m.(*plain); scalar {
		return exp(m, x)
	}
	p, k := splitExp(m, x)
	return m.Do(Mul, p, powerOfTwo(m, k))
}

func seriesExp(m Machine, x Vec) Vec {
	p, k := splitExp(m, m.Do(Min, constant(m, 710), m.Do(Max, constant(m, -746), x)))
	if scaler, ok := m.(Scaler); ok {
		return scaler.Scale(p, k)
	}
	half := m.Do(Sub, m.MulAdd(k, constant(m, 0.5), constant(m, magic)), constant(m, magic))
	return m.Do(Mul, m.Do(Mul, p, powerOfTwo(m, half)), powerOfTwo(m, m.Do(Sub, k, half)))
}

// weight is 2^x for x <= 0, to a relative 1e-10, and never below 2^-300 so that
// products of weights stay clear of slow subnormal numbers.
func weight(m Machine, x Vec) Vec {
	x = m.Do(Max, x, constant(m, -300))
	if scalar, ok := m.(*plain); ok {
		return scalar.weight(x)
	}
	rounded := m.Do(Add, x, constant(m, magic))
	k := m.Do(Sub, rounded, constant(m, magic))
	r := m.Do(Sub, x, k)
	// The constant term is exactly 1, so that 2^0 is too.
	c := chebyshevFit(7, 0.5, func(r float64) float64 {
		if math.Abs(r) < 1e-12 {
			return math.Ln2
		}
		return math.Expm1(r*math.Ln2) / r
	})
	p := constant(m, c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		p = m.MulAdd(p, r, constant(m, c[i]))
	}
	p = m.MulAdd(p, r, constant(m, 1))
	if scaler, ok := m.(Scaler); ok {
		return scaler.Scale(p, k)
	}
	return m.Do(AddInt, p, m.Shift(rounded, 52))
}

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

// logNormal is the logarithm of x 2^-shift for a positive normal x.
func logNormal(m Machine, x, shift Vec) Vec {
	if scalar, ok := m.(*plain); ok && shift == nil {
		return scalar.logNormal(x)
	}
	// Split x into 2^k (1+f), with 1+f between sqrt(1/2) and sqrt(2).
	const rootHalf = 0x3fe6a09e << 32
	moved := m.Do(AddInt, x, m.Bits(0x3ff<<52-rootHalf))
	k := m.Do(Sub, m.Do(Or, m.Shift(moved, -52), constant(m, 0x1p52)), constant(m, 0x1p52+1023))
	if shift != nil {
		k = m.Do(Sub, k, shift)
	}
	f := m.Do(Sub, m.Do(AddInt, m.Do(And, moved, m.Bits(1<<52-1)), m.Bits(rootHalf)), constant(m, 1))
	// log(1+f) = 2 atanh(s) = f - f^2/2 + s (f^2/2 + z tail(z)).
	s := m.Do(Div, f, m.Do(Add, f, constant(m, 2)))
	z := m.Do(Mul, s, s)
	tail := polynomial(m, z, series(10, func(i float64) float64 { return 2 / (2*i + 3) }))
	halfSquare := m.Do(Mul, m.Do(Mul, f, f), constant(m, 0.5))
	small := m.MulAdd(s, m.MulAdd(tail, z, halfSquare), m.Do(Mul, k, constant(m, ln2Low)))
	return m.MulAdd(k, constant(m, ln2High), m.Do(Add, m.Do(Sub, small, halfSquare), f))
}

// logarithm is within an ulp for every float.
func logarithm(m Machine, x Vec) Vec {
	if scalar, ok := m.(*plain); ok {
		return scalar.logarithm(x)
	}
	return anyLogarithm(m, x)
}

func anyLogarithm(m Machine, x Vec) Vec {
	zero := constant(m, 0)
	tiny := constant(m, 0x1p-1022)
	normal := m.Select(Less, x, tiny, m.Do(Mul, x, constant(m, 0x1p54)), x)
	y := logNormal(m, normal, m.Select(Less, x, tiny, constant(m, 54), zero))
	y = m.Select(Less, x, constant(m, math.Inf(1)), y, x)
	y = m.Select(Less, x, zero, constant(m, math.NaN()), y)
	return m.Select(Equal, x, zero, constant(m, math.Inf(-1)), y)
}

func init() {
	elementwise := func(name string, f func(Machine, Vec) Vec) Kernel {
		return Kernel{name, "dst []float64, src []float64, n int", func(m Machine) {
			dst, src := m.Slice("dst"), m.Slice("src")
			each(m, m.Count("n"), m.Width(), func(i Int) {
				m.Store(m.At(dst, i), 0, f(m, m.Load(m.At(src, i), 0)))
			})
		}}
	}
	groups["functions"] = []Kernel{elementwise("exp", exp), elementwise("log", logarithm)}
}
