package main

import "math"

// product is a b, or 0 if either is 0.
func product(m Machine, a, b Vec) Vec {
	zero := constant(m, 0)
	return m.Select(Equal, a, zero, zero, m.Select(Equal, b, zero, zero, m.Do(Mul, a, b)))
}

// decay is exp(-|x|), kept clear of subnormal numbers.
func decay(m Machine, x Vec) Vec {
	return exp(m, m.Do(Max, constant(m, -700), m.Do(Or, x, m.Bits(1<<63))))
}

// lostByAdding is what rounding took from u = 1 + x, relative to u.
func lostByAdding(m Machine, x, u Vec) Vec {
	return m.Do(Div, m.Do(Sub, x, m.Do(Sub, u, constant(m, 1))), u)
}

// The gamma functions add 8 to a small x, which brings it within reach of Stirling's
// series, and allow for the product x (x+1) ... (x+7).
func ifSmall(m Machine, x, then, otherwise Vec) Vec {
	return m.Select(Less, x, constant(m, 8), then, otherwise)
}

// raised gives that product too. Its factors pair up as u, u+6, u+10 and u+12.
func raised(m Machine, x Vec) (z, u, product Vec) {
	u = m.Do(Mul, x, m.Do(Add, x, constant(m, 7)))
	product = m.Do(Mul, u, polynomial(m, u, []float64{720, 252, 28, 1}))
	return ifSmall(m, x, m.Do(Add, x, constant(m, 8)), x), u, ifSmall(m, x, product, constant(m, 1))
}

// sine is sin(x + pi turn). The last bit of the nearest multiple of pi is its sign.
func sine(m Machine, x Vec, turn float64) Vec {
	const piHigh = 0x1.921fb5p1
	whole := m.Do(Add, m.MulAdd(x, constant(m, 1/math.Pi), constant(m, turn)), constant(m, magic))
	k := m.Do(Sub, m.Do(Sub, whole, constant(m, magic)), constant(m, turn))
	r := m.MulAdd(k, constant(m, piHigh-math.Pi), m.MulAdd(k, constant(m, -piHigh), x))
	// Past 2^51 there is no phase left, but the value must stay bounded.
	r = m.Do(Min, constant(m, 1.6), m.Do(Max, constant(m, -1.6), r))
	odd := polynomial(m, m.Do(Mul, r, r), series(11, func(i float64) float64 { return math.Pow(-1, i) / factorial(2*i+1) }))
	return m.Do(Xor, m.Do(Mul, r, odd), m.Shift(whole, 63))
}

// logPhi writes erfc(z) as t exp(P(t) - z^2), where t = 2/(2+z) and P is smooth on (0, 1].
func logPhi(m Machine, x Vec) Vec {
	fitted := chebyshevFit(18, 1, func(u float64) float64 {
		t := (u + 1) / 2
		z := 2/t - 2
		if r := 1 / (2 * z * z); z > 25 {
			return math.Log((1 + r*(-1+r*(3+r*(-15+r*105)))) / (2 * t * z * math.SqrtPi))
		}
		return math.Log(math.Erfc(z)/(2*t)) + z*z
	})
	z := m.Do(Mul, m.Do(And, x, m.Bits(1<<63-1)), constant(m, 1/math.Sqrt2))
	t := m.Do(Div, constant(m, 2), m.Do(Add, z, constant(m, 2)))
	exponent := m.Do(Sub, polynomial(m, m.MulAdd(t, constant(m, 2), constant(m, -1)), fitted), m.Do(Mul, z, z))
	tail := m.Do(Mul, m.Do(Xor, t, m.Bits(1<<63)), exp(m, m.Do(Max, constant(m, -690), exponent)))
	u := m.Do(Add, tail, constant(m, 1))
	below := func(then, otherwise Vec) Vec { return m.Select(Less, x, constant(m, 0), then, otherwise) }
	rest := below(exponent, lostByAdding(m, tail, u))
	return m.Do(Add, logarithm(m, below(t, u)), rest)
}

func indicator(m Machine, test Test, a, b Vec) Vec {
	return m.Select(test, a, b, constant(m, 1), constant(m, 0))
}

// lanewise are the kernels of Map.
var lanewise = []struct {
	name string
	f    func(m Machine, a, b func() Vec, dst Ptr) Vec
}{
	{"Neg", ofOne(func(m Machine, a Vec) Vec { return m.Do(Xor, a, m.Bits(1<<63)) })},
	{"Square", ofOne(func(m Machine, a Vec) Vec { return m.Do(Mul, a, a) })},
	{"Sqrt", ofOne(Machine.Sqrt)},
	{"Exp", ofOne(func(m Machine, a Vec) Vec {
		least := constant(m, -708)
		return m.Select(Less, a, least, constant(m, 0), exp(m, m.Do(Max, least, a)))
	})},
	{"Log", ofOne(logarithm)},
	{"Log1p", ofOne(func(m Machine, a Vec) Vec {
		u := m.Do(Add, a, constant(m, 1))
		lost := lostByAdding(m, a, u)
		return m.Do(Add, logarithm(m, u), m.Select(Equal, lost, lost, lost, constant(m, 0)))
	})},
	{"Softplus", ofOne(func(m Machine, a Vec) Vec {
		e := decay(m, a)
		u := m.Do(Add, e, constant(m, 1))
		return m.Do(Add, m.Do(Max, constant(m, 0), a), m.Do(Add, logNormal(m, u, nil), lostByAdding(m, e, u)))
	})},
	{"Logistic", ofOne(func(m Machine, a Vec) Vec {
		e, one := decay(m, a), constant(m, 1)
		return m.Do(Div, m.Select(Less, a, constant(m, 0), e, one), m.Do(Add, e, one))
	})},
	{"Tanh", ofOne(func(m Machine, a Vec) Vec {
		e, one := decay(m, m.Do(Add, a, a)), constant(m, 1)
		return m.Do(Or, m.Do(Div, m.Do(Sub, one, e), m.Do(Add, e, one)), m.Do(And, a, m.Bits(1<<63)))
	})},
	{"LogGamma", ofOne(func(m Machine, a Vec) Vec {
		z, _, product := raised(m, a)
		r := m.Do(Div, constant(m, 1), z)
		tail := m.Do(Mul, r, polynomial(m, m.Do(Mul, r, r), []float64{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156}))
		lead := m.Do(Mul, m.Do(Sub, z, constant(m, 0.5)), m.Do(Sub, logarithm(m, z), constant(m, 1)))
		y := m.Do(Add, m.Do(Sub, lead, logarithm(m, product)), m.Do(Add, tail, constant(m, math.Log(2*math.Pi)/2-0.5)))
		return m.Select(Less, a, constant(m, math.SmallestNonzeroFloat64), constant(m, math.Inf(1)), y)
	})},
	{"Digamma", ofOne(func(m Machine, a Vec) Vec {
		z, u, product := raised(m, a)
		slope := ifSmall(m, a, m.Do(Mul, polynomial(m, u, []float64{720, 504, 84, 4}), m.Do(Add, m.Do(Add, a, a), constant(m, 7))), constant(m, 0))
		r := m.Do(Div, constant(m, 1), z)
		tail := polynomial(m, m.Do(Mul, r, r), []float64{1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12})
		less := m.Do(Add, m.Do(Mul, r, m.Do(Add, constant(m, 0.5), m.Do(Mul, r, tail))), m.Do(Div, slope, product))
		return m.Select(Less, constant(m, 0), a, m.Do(Sub, logarithm(m, z), less), constant(m, math.NaN()))
	})},
	{"Sin", ofOne(func(m Machine, a Vec) Vec { return sine(m, a, 0) })},
	{"Cos", ofOne(func(m Machine, a Vec) Vec { return sine(m, a, 0.5) })},
	{"LogPhi", ofOne(logPhi)},
	{"Share", ofTwo(func(m Machine, a, b Vec) Vec {
		least, difference := constant(m, -708), m.Do(Sub, a, b)
		return m.Select(Less, least, difference, exp(m, m.Do(Max, difference, least)), constant(m, 0))
	})},
	{"Require", ofOne(func(m Machine, a Vec) Vec {
		return m.Select(Less, constant(m, -math.SmallestNonzeroFloat64), a, constant(m, 0), constant(m, math.Inf(-1)))
	})},
	{"Add", ofTwo(operation(Add))},
	{"Sub", ofTwo(operation(Sub))},
	{"Mul", ofTwo(product)},
	{"Div", ofTwo(operation(Div))},
	{"Min", ofTwo(operation(Min))},
	{"Max", ofTwo(operation(Max))},
	{"Less", ofTwo(func(m Machine, a, b Vec) Vec { return indicator(m, Less, a, b) })},
	{"AtMost", ofTwo(func(m Machine, a, b Vec) Vec {
		return m.Select(Less, a, b, constant(m, 1), indicator(m, Equal, a, b))
	})},
	{"Equal", ofTwo(func(m Machine, a, b Vec) Vec { return indicator(m, Equal, a, b) })},
	{"MulAdd", func(m Machine, a, b func() Vec, dst Ptr) Vec { return m.Do(Add, product(m, a(), b()), m.Load(dst, 0)) }},
}

func operation(op Op) func(Machine, Vec, Vec) Vec {
	return func(m Machine, a, b Vec) Vec { return m.Do(op, a, b) }
}

func ofOne(f func(Machine, Vec) Vec) func(m Machine, a, b func() Vec, dst Ptr) Vec {
	return func(m Machine, a, _ func() Vec, _ Ptr) Vec { return f(m, a()) }
}

func ofTwo(f func(Machine, Vec, Vec) Vec) func(m Machine, a, b func() Vec, dst Ptr) Vec {
	return func(m Machine, a, b func() Vec, _ Ptr) Vec { return f(m, a(), b()) }
}

const lanewiseParams = "dst []float64, a []float64, b []float64, n int, stepA int, stepB int"

// strided reads an operand whose step is 1, or 0 if it repeats its first lanes.
func strided(m Machine, name, step string) func(i Int, offset int) Vec {
	p, by := m.Slice(name), m.Count(step)
	return func(i Int, offset int) Vec { return m.Load(m.At(p, m.Times(i, by)), offset) }
}

func init() {
	var kernels []Kernel
	for _, k := range lanewise {
		kernels = append(kernels, Kernel{"map" + k.name, lanewiseParams, func(m Machine) {
			dst, a, b := m.Slice("dst"), strided(m, "a", "stepA"), strided(m, "b", "stepB")
			each(m, m.Count("n"), lanes, func(i Int) {
				for offset := 0; offset < lanes; offset += m.Width() {
					at := m.At(dst, m.Index(i, 1, offset))
					m.Store(at, 0, k.f(m, func() Vec { return a(i, offset) }, func() Vec { return b(i, offset) }, at))
				}
			})
		}})
	}
	groups["lanewise"] = append(kernels, Kernel{"mapReduce", lanewiseParams, func(m Machine) {
		dst, a, b := m.Slice("dst"), strided(m, "a", "stepA"), strided(m, "b", "stepB")
		sums := several(lanes/m.Width(), func(u int) Vec { return m.Var(m.Load(dst, u*m.Width())) })
		each(m, m.Count("n"), lanes, func(i Int) {
			for u, sum := range sums {
				m.Set(sum, m.Do(Add, sum, product(m, a(i, u*m.Width()), b(i, u*m.Width()))))
			}
		})
		for u, sum := range sums {
			m.Store(dst, u*m.Width(), sum)
		}
	}})
}
