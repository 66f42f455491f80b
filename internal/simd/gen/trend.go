package main

import "math"

// toeplitz sets dst[j] to the sum, or the greatest, over i of src[i] kernel[j-i+m-1].
func toeplitz(name string, greatest bool) Kernel {
	return Kernel{name, "dst []float64, src []float64, kernel []float64, n int, m int", func(m Machine) {
		dst, src, kernel, sources, w := m.Slice("dst"), m.Slice("src"), m.Slice("kernel"), m.Count("m"), m.Width()
		m.For(literal(m, 0), m.Count("n"), []int{8 * w, 6 * w, 4 * w, 2 * w, w}, func(j Int, step int) {
			totals := several(step/w, func(int) Vec { return m.Var(constant(m, 0)) })
			taps := m.At(m.At(kernel, j), sources)
			// Sources a vector apart share their taps, which halves the unaligned loads.
			m.For(literal(m, 0), sources, []int{2 * w, 1}, func(i Int, count int) {
				shared, here := min(2, count), m.At(src, i)
				for lane := range count / shared {
					m.Advance(taps, -1)
					xs := several(shared, func(s int) Vec { return m.Broadcast(here, lane+s*w) })
					for u := 1 - shared; u < len(totals); u++ {
						tap := m.Load(taps, u*w)
						for s, x := range xs {
							switch to := u + s; {
							case to < 0 || to >= len(totals):
							case greatest:
								m.Set(totals[to], m.Do(Max, totals[to], m.Do(Mul, x, tap)))
							default:
								m.Accumulate(totals[to], x, tap)
							}
						}
					}
				}
				if shared > 1 {
					m.Advance(taps, -w)
				}
			})
			for u, total := range totals {
				m.Store(m.At(dst, j), u*w, total)
			}
		})
	}}
}

// The fields of a line, in the order of simd.Lines.
const (
	lineWeight = iota
	lineTime
	lineValue
	lineTT
	lineTY
	lineYY
	lineLog
	lineFields
)

// extendLines adds a point to running regressions, which are kept eight to a group,
// and weighs each as a flat and as a sloped segment.
func extendLines(m Machine) {
	lines, both, sloped, in, w := m.Slice("lines"), m.Slice("both"), m.Slice("sloped"), m.Slice("in"), m.Width()
	input := func(i int) Vec { return m.Broadcast(in, i) } // time, value, weight, prior variance, reference, share of sloped
	sum, peak := m.Var(constant(m, 0)), m.Var(constant(m, 0))
	each(m, m.Count("n"), lanes, func(i Int) {
		group := m.At(lines, m.Index(i, lineFields, 0))
		for lane := 0; lane < lanes; lane += w {
			load := func(field int) Vec { return m.Load(group, field*lanes+lane) }
			store := func(field int, v Vec) Vec { m.Store(group, field*lanes+lane, v); return v }
			before := load(lineWeight)
			total := store(lineWeight, m.Do(Add, before, input(2)))
			share := m.Do(Div, input(2), total)
			dt, dy := m.Do(Sub, input(0), load(lineTime)), m.Do(Sub, input(1), load(lineValue))
			store(lineTime, m.MulAdd(share, dt, load(lineTime)))
			mean := store(lineValue, m.MulAdd(share, dy, load(lineValue)))
			pull := m.Do(Mul, share, before)
			pulled := m.Do(Mul, pull, dt)
			tt := store(lineTT, m.MulAdd(pulled, dt, load(lineTT)))
			ty := store(lineTY, m.MulAdd(pulled, dy, load(lineTY)))
			yy := store(lineYY, m.MulAdd(m.Do(Mul, pull, dy), dy, load(lineYY)))

			one := constant(m, 1)
			left := m.Do(Div, one, m.MulAdd(total, input(3), one))
			misfit := m.MulAdd(m.Do(Mul, mean, mean), m.Do(Mul, total, left), yy)
			logFlat := m.Do(Mul, m.MulAdd(misfit, constant(m, -0.5), m.Do(Sub, load(lineLog), input(4))), constant(m, math.Log2E))
			explained := m.Do(Mul, m.Do(Div, m.Do(Mul, ty, ty), m.Do(Max, tt, constant(m, 1e-300))), m.Do(Sub, one, left))
			occam := m.Sqrt(left)
			// A single time has no slope to pay for.
			slope := m.Do(Mul, m.Select(Less, constant(m, 0), tt, left, occam), input(5))
			slope = m.Do(Mul, slope, weight(m, m.Do(Min, m.MulAdd(explained, constant(m, 0.5*math.Log2E), logFlat), constant(m, 900))))
			whole := m.MulAdd(m.Do(Mul, occam, m.Do(Sub, one, input(5))), weight(m, logFlat), slope)
			m.Store(m.At(sloped, i), lane, slope)
			m.Store(m.At(both, i), lane, whole)
			m.Set(sum, m.Do(Add, sum, whole))
			m.Set(peak, m.Do(Max, peak, whole))
		}
	})
	out := m.Slice("out")
	m.Store(out, 0, sum)
	m.Store(out, lanes, peak)
}

// bell sets dst[j] to src[j] factor 2^-(z^2), where z starts at the first lanes of in and
// moves by stride for each element.
func bell(m Machine) {
	dst, src, in, w := m.Slice("dst"), m.Slice("src"), m.Slice("in"), m.Width()
	factor, stride := m.Scalar("factor"), m.Do(Mul, m.Scalar("stride"), constant(m, float64(w)))
	z, sum, peak := m.Var(m.Load(in, 0)), m.Var(constant(m, 0)), m.Var(constant(m, 0))
	each(m, m.Count("n"), w, func(j Int) {
		x := m.Do(Mul, m.Do(Mul, m.Load(m.At(src, j), 0), factor), weight(m, m.Do(Mul, z, m.Do(Sub, constant(m, 0), z))))
		m.Store(m.At(dst, j), 0, x)
		m.Set(sum, m.Do(Add, sum, x))
		m.Set(peak, m.Do(Max, peak, x))
		m.Set(z, m.Do(Add, z, stride))
	})
	out := m.Slice("out")
	m.Store(out, 0, sum)
	m.Store(out, lanes, peak)
}

func init() {
	groups["trend"] = []Kernel{
		toeplitz("toeplitzSum", false), toeplitz("toeplitzMax", true),
		{"bell", "dst []float64, src []float64, in []float64, out []float64, factor float64, stride float64, n int", bell},
		{"extendLines", "lines []float64, both []float64, sloped []float64, in []float64, out []float64, n int", extendLines},
	}
}
