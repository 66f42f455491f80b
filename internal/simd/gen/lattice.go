package main

// The kernels of simd.Lattice. A cell is three weights and their common exponent
// of two, each in a plane of its own.
func init() {
	const cells = "dst []float64, both []float64, first []float64, second []float64, x []float64, y []float64, " +
		"matrix []float64, n int, plane int, span int"
	groups["lattice"] = []Kernel{
		{"latticeSum", cells, func(m Machine) { latticeCells(m, Add, false) }},
		{"latticeMax", cells, func(m Machine) { latticeCells(m, Max, false) }},
		{"latticeJoin", cells + ", marginals []float64, shift float64, inverse float64", func(m Machine) { latticeCells(m, Add, true) }},
	}
}

// latticeReach bounds the exponents of factors, which keeps their products normal.
const latticeReach = 450

func latticeCells(m Machine, plus Op, join bool) {
	plane := m.Count("plane")
	power := func(k Vec) Vec { return powerOfTwo(m, m.Do(Max, k, constant(m, -latticeReach))) }
	// planes points to the same cells in each of the four planes.
	planes := func(name string, i Int, apart Int, wanted int) Ptr {
		p := m.At(m.Slice(name), i)
		for range wanted {
			m.Stride(p, apart)
		}
		return p
	}
	each(m, m.Count("n"), m.Width(), func(i Int) {
		var ways, exponents [3]Vec
		for s, name := range []string{"both", "first", "second"} {
			p := planes(name, i, plane, s)
			ways[s] = m.Load(p, 0)
			for range 3 - s {
				m.Stride(p, plane)
			}
			exponents[s] = m.Load(p, 0)
		}
		top := m.Do(Max, m.Do(Max, exponents[0], exponents[1]), exponents[2])
		for s := range ways {
			ways[s] = m.Do(Mul, ways[s], power(m.Do(Sub, exponents[s], top)))
		}
		x, y, span := planes("x", i, nil, 0), planes("y", i, nil, 0), m.Count("span")
		odds := m.Do(Mul, m.Load(x, 0), m.Load(y, 0))
		for range 3 {
			m.Stride(x, span)
			m.Stride(y, span)
			odds = m.MulAdd(m.Load(x, 0), m.Load(y, 0), odds)
		}
		ways[0] = m.Do(Mul, ways[0], odds)
		if join {
			k := m.Do(Add, m.Load(planes("marginals", i, plane, 3), 0), m.Do(Sub, top, m.Scalar("shift")))
			factor := m.Do(Mul, power(m.Do(Min, k, constant(m, 2*latticeReach))), m.Scalar("inverse"))
			p, total := planes("marginals", i, nil, 0), constant(m, 0)
			for _, way := range ways {
				marginal := m.Do(Mul, m.Do(Mul, m.Load(p, 0), factor), way)
				m.Store(p, 0, marginal)
				m.Stride(p, plane)
				total = m.Do(Add, marginal, total)
			}
			m.Store(p, 0, total)
		}
		matrix := m.Slice("matrix")
		out := several(3, func(to int) Vec {
			v := m.Do(Mul, ways[0], m.Broadcast(matrix, to))
			for s := 1; s < 3; s++ {
				if entry := m.Broadcast(matrix, 3*s+to); plus == Add {
					v = m.MulAdd(entry, ways[s], v)
				} else {
					v = m.Do(plus, v, m.Do(Mul, entry, ways[s]))
				}
			}
			return v
		})
		scale, dst := unitScale(m, m.Do(Add, m.Do(Add, out[0], out[1]), out[2])), planes("dst", i, nil, 0)
		for _, v := range out {
			m.Store(dst, 0, m.Do(Mul, v, scale))
			m.Stride(dst, plane)
		}
		m.Store(dst, 0, m.Do(Sub, top, exponentOf(m, scale)))
	})
}
