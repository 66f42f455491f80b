package bugs

import (
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/tape"
)

// mostPredicted bounds a label's values times its terms, for predictRows.
const mostPredicted = 100

// predictRows replaces each row that depends on one label by its density given that
// label's other terms. Given the label's own draw, a row says so much about it that
// leaving the row out could not be judged by importance sampling.
func (e *eliminator) predictRows(c *cluster, rows []tape.ID) {
	if e.Len() > tape.MaxNodes/4 {
		return
	}
	termsOf := map[int32][]term{}
	for _, t := range c.terms {
		for _, label := range e.scopes.of(t.id) {
			termsOf[label] = append(termsOf[label], t)
		}
	}
	for _, label := range c.labels {
		terms, count := termsOf[label], e.labels[label].count
		if len(terms)*count > mostPredicted {
			continue
		}
		byValue := make([][]tape.ID, count)
		for k := range byValue {
			byValue[k] = e.given(label, k, idsOf(terms))
		}
		for i, t := range terms {
			if t.role() != observed || len(e.scopes.of(t.id)) > 1 {
				continue
			}
			with, without := make([]tape.ID, count), make([]tape.ID, count)
			for k, ids := range byValue {
				without[k] = e.Sum(slices.Concat(ids[:i], ids[i+1:])...)
				with[k] = e.Add(without[k], ids[i])
			}
			rows[t.row] = e.Sub(e.LogSumExp(with), e.LogSumExp(without))
		}
	}
}

// RowReader implements [ondo.Pointwise].
func (c *compiled) RowReader(draws [][]float64) func(first, count int, dst []float64) {
	inputs := c.inputs
	if c.rowsNeedLabels {
		inputs, draws = c.withLabels(draws)
	}
	positions := make(map[tape.ID]int, len(inputs))
	for i, id := range inputs {
		positions[id] = i
	}
	return func(first, count int, dst []float64) {
		// A block of rows mostly needs few of the inputs.
		var used []tape.ID
		var from []int
		for _, id := range c.graph.Reach(c.rows[first:][:count]...) {
			if c.graph.Op(id) == tape.Input {
				used, from = append(used, id), append(from, positions[id])
			}
		}
		m, x := c.graph.Compile(used, c.rows[first:][:count], tape.Width).NewMachine(), make([]float64, len(used))
		for start := 0; start < len(draws); start += tape.Width {
			batch := draws[start:min(start+tape.Width, len(draws))]
			for lane, draw := range batch {
				for i, at := range from {
					x[i] = draw[at]
				}
				m.Set(lane, 0, x)
			}
			m.Run()
			for lane := range batch {
				m.Get(lane, 0, dst[(start+lane)*ondo.Block:][:count])
			}
		}
	}
}

// withLabels extends draws by the nodes that were summed out.
func (c *compiled) withLabels(draws [][]float64) (inputs []tape.ID, extended [][]float64) {
	inputs = slices.Clone(c.inputs)
	for _, v := range c.labels {
		inputs = append(inputs, v.inputs[0])
	}
	s := c.borrow()
	defer s.release()
	for i, x := range draws {
		s.load(x)
		s.drawLabels(streamOf(x, i))
		extended = append(extended, s.Values(make([]float64, 0, len(inputs)), inputs))
	}
	return inputs, extended
}
