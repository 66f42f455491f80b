package main

// The kernels of simd.Recursion. Each lane is a chain of its own, so a step has no sum across lanes.
func markovKernels() (kernels []Kernel) {
	const params = "messages, before, local, links, uniforms, matrix, restart []float64, " +
		"column, beforeColumn, skip, steps, states int"
	for _, k := range []struct {
		name  string
		plus  Op
		picks bool
	}{{"markovSum", Add, false}, {"markovMax", Max, false}, {"markovDraw", Add, true}, {"markovTrace", Max, true}} {
		kernels = append(kernels, Kernel{k.name, params, func(m Machine) { markov{m, k.plus, k.picks}.run() }})
	}
	return kernels
}

type markov struct {
	Machine
	plus Op
	// picks is true if each message is replaced by the indicator of one state.
	picks bool
}

// markovColumns points to one vector of columns in each of the matrices.
type markovColumns struct{ messages, before, local, links, uniforms Ptr }

func (m markov) run() {
	at := func(slice string) Ptr { return m.At(m.Slice(slice), m.Count("column")) }
	c := markovColumns{messages: at("messages"), local: at("local"), links: at("links")}
	c.before = m.At(m.Slice("before"), m.Count("beforeColumn"))
	cursors := []Ptr{c.messages, c.before, c.local, c.links}
	if m.picks && m.plus == Add {
		c.uniforms = at("uniforms")
		cursors = append(cursors, c.uniforms)
	}
	m.each(m.Count("steps"), 1, func(Int) {
		m.each(m.literal(lanes), m.Width(), func(Int) {
			total := m.step(c)
			if m.picks {
				m.pick(c, total)
				total = m.Float(1)
			}
			m.Store(c.messages, 0, total)
			m.advance(m.Width(), cursors...)
		})
		for _, p := range cursors {
			m.Stride(p, m.Count("skip"))
		}
	})
}

// step stores a message, and returns its total. It divides by the total before, and not by its own, so that the
// division runs beside the products.
func (m markov) step(c markovColumns) Vec {
	states, total := m.Count("states"), m.Var(0)
	scale := m.Load(c.links, 0)
	cut := m.Sub(1, scale)
	if !m.picks {
		scale = m.Div(scale, m.Load(c.before, 0))
	}
	m.For(m.literal(0), states, []int{8, 6, 4, 3, 2, 1}, func(to Int, height int) {
		sums, moves, weights := m.variables(height, 0), m.At(m.Slice("matrix"), to), m.cursor(c.before)
		m.each(states, 1, func(Int) {
			m.Advance(weights, tile)
			weight := m.Load(weights, 0)
			for h := range sums {
				m.addProduct(m.plus, &sums[h], weight, m.Broadcast(moves, h))
			}
			m.Stride(moves, states)
		})
		restart, row := m.At(m.Slice("restart"), to), m.Index(to, tile, 0)
		local, message := m.At(c.local, row), m.At(c.messages, row)
		for h, sum := range sums {
			weight := m.Mul(m.MulAdd(sum, scale, m.Mul(cut, m.Broadcast(restart, h))), m.Load(local, h*tile))
			m.Store(message, (1+h)*tile, weight)
			m.Set(total, m.Do(m.plus, total, weight))
		}
	})
	return total
}

// pick takes the first state at which the running total reaches the whole, or for sums a uniform share of it. The
// running total repeats the arithmetic of the whole, so it does reach it.
func (m markov) pick(c markovColumns, target Vec) {
	if m.plus == Add {
		target = m.Mul(target, m.Load(c.uniforms, 0))
	}
	running, open, message := m.Var(0), m.Var(1), m.cursor(c.messages)
	m.each(m.Count("states"), 1, func(Int) {
		m.Advance(message, tile)
		m.Set(running, m.Do(m.plus, running, m.Load(message, 0)))
		stillOpen := m.Select(Less, running, target, 1, 0)
		m.Store(message, 0, m.Sub(open, stillOpen))
		m.Set(open, stillOpen)
	})
}
