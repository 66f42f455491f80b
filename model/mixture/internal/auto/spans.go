package auto

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/parallel"
)

// span is some of a pass's tiles, with its place among the others.
type span struct{ index, from, to int }

// mostSpans is the most threads that one pass can use.
const mostSpans = 8

// spans is their number. It depends on the model alone, so that sums do not depend on the threads.
func (m *Model) spans() int {
	// A span must repay the start of a thread, and its own sums, which cost about as much as a tile.
	const leastWork, leastTiles = 5e4, 3
	most := min(int(float64(m.Clusters())*m.own.PassCost()/leastWork), m.data.Tiles()/leastTiles)
	spans := 1
	for 2*spans <= min(most, mostSpans) {
		spans *= 2
	}
	return spans
}

// inSpans shares a pass among the worker's helpers, if it has any. It sums the stats that each span sets, and the
// numbers that they return.
func (w *Worker) inSpans(m *Model, stats []float64, do func(w *Worker, s span, stats []float64) float64) float64 {
	spans, tiles := m.spans(), m.data.Tiles()
	clear(stats)
	if w.helpers == nil || spans == 1 {
		return do(w, span{0, 0, tiles}, stats)
	}
	parts, results := make([]float64, spans*len(stats)), make([]float64, spans)
	parallel.For(len(w.helpers), spans, func(thread, i int) {
		helper := &w.helpers[thread]
		helper.Model = m
		results[i] = do(helper, span{i, i * tiles / spans, (i + 1) * tiles / spans}, parts[i*len(stats):][:len(stats)])
	})
	for part := range slices.Chunk(parts, len(stats)) {
		floats.Add(stats, part)
	}
	return floats.Sum(results)
}
