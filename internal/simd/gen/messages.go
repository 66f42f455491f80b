package main

// The kernels of belief propagation. Rows are short, so they keep to four lanes.
func init() {
	const links = "cavities []float64, at []int, n int, states int, width int"
	const runs = "rows []float64, ends []int, n int, width int"
	groups["messages"] = []Kernel{
		{"receiveMessages", "rows []float64, matrices []float64, " + links, receiveMessages},
		{"tallyMessages", "rows []float64, sums []float64, " + links, tallyMessages},
		{"multiplyRuns", "products []float64, " + runs, multiplyRuns},
		{"divideRuns", "beliefs []float64, " + runs, divideRuns},
		{"normaliseRows", "rows []float64, n int, width int", normaliseRows},
	}
}

// eachLink visits the links with their row, cavity and matrix.
func eachLink(m Machine, matrices string, body func(row, cavity, matrix Ptr, states, width Int)) {
	states, width := m.Count("states"), m.Count("width")
	row, cavity := m.At(m.Slice("rows"), literal(m, 0)), m.At(m.Slice("cavities"), literal(m, 0))
	each(m, m.Count("n"), 1, func(link Int) {
		body(row, cavity, m.At(m.Slice(matrices), m.(Indexer).LoadInt(m.At(m.Slice("at"), link), 0)), states, width)
		m.Stride(row, width)
		m.Stride(cavity, states)
	})
}

func receiveMessages(m Machine) {
	m = m.Narrow()
	eachLink(m, "matrices", func(row, cavity, matrix Ptr, states, width Int) {
		each(m, width, m.Width(), func(h Int) {
			sum, column := m.Var(constant(m, 0)), m.At(matrix, h)
			each(m, states, 1, func(s Int) {
				m.Accumulate(sum, m.Broadcast(m.At(cavity, s), 0), m.Load(column, 0))
				m.Stride(column, width)
			})
			m.Store(m.At(row, h), 0, sum)
		})
	})
}

func tallyMessages(m Machine) {
	m = m.Narrow()
	eachLink(m, "sums", func(row, cavity, sums Ptr, states, width Int) {
		each(m, width, m.Width(), func(h Int) {
			mine, column := m.Var(loadAt(m, row, h)), m.At(sums, h)
			each(m, states, 1, func(s Int) {
				m.Store(column, 0, m.MulAdd(m.Broadcast(m.At(cavity, s), 0), mine, m.Load(column, 0)))
				m.Stride(column, width)
			})
		})
	})
}

// eachRun visits each vector of each run. rows calls its argument for that vector in
// every row of the run.
func eachRun(m Machine, whole string, body func(own Ptr, rows func(func(Ptr)))) {
	width := m.Count("width")
	own, ends := m.At(m.Slice(whole), literal(m, 0)), m.At(m.Slice("ends"), literal(m, 0))
	each(m, m.Count("n"), 1, func(Int) {
		from, to := m.(Indexer).LoadInt(ends, 0), m.(Indexer).LoadInt(ends, 1)
		each(m, width, m.Width(), func(h Int) {
			row := m.At(m.At(m.Slice("rows"), m.Times(from, width)), h)
			body(m.At(own, h), func(visit func(Ptr)) {
				m.For(from, to, []int{1}, func(Int, int) {
					visit(row)
					m.Stride(row, width)
				})
			})
		})
		m.Stride(own, width)
		m.Advance(ends, 1)
	})
}

func multiplyRuns(m Machine) {
	m = m.Narrow()
	eachRun(m, "products", func(own Ptr, rows func(func(Ptr))) {
		product := m.Var(constant(m, 1))
		rows(func(row Ptr) { m.Set(product, m.Do(Mul, product, m.Load(row, 0))) })
		m.Store(own, 0, product)
	})
}

func divideRuns(m Machine) {
	m = m.Narrow()
	eachRun(m, "beliefs", func(own Ptr, rows func(func(Ptr))) {
		belief := m.Var(m.Load(own, 0))
		rows(func(row Ptr) { m.Store(row, 0, m.Do(Div, belief, m.Load(row, 0))) })
	})
}

func normaliseRows(m Machine) {
	m = m.Narrow()
	width, row := m.Count("width"), m.At(m.Slice("rows"), literal(m, 0))
	each(m, m.Count("n"), 1, func(Int) {
		sum := m.Var(constant(m, 0))
		each(m, width, m.Width(), func(h Int) { m.Set(sum, m.Do(Add, sum, loadAt(m, row, h))) })
		scale := m.Do(Div, constant(m, 1), m.Across(Add, sum))
		each(m, width, m.Width(), func(h Int) { m.Store(m.At(row, h), 0, m.Do(Mul, scale, loadAt(m, row, h))) })
		m.Stride(row, width)
	})
}
