package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// workspace is one goroutine's means to pass over the data.
//
// In its methods eta holds the natural parameters of one component after
// another, with the log of each one's weight added to entry 0. Weights need not
// sum to 1, and the log-likelihoods returned leave out data.offset.
type workspace struct {
	family
	*data
	products, scores, peak, total []float64
	// completed is a tile of inputs with the imputed cells.
	completed []float64
	sums      simd.Sums
	conditional
}

func newWorkspace(d *data, p prior, components int) *workspace {
	return &workspace{
		family: newFamily(d, p), data: d,
		products: simd.Aligned(d.size * tile), scores: simd.Aligned(components * tile),
		peak: simd.Aligned(tile), total: simd.Aligned(tile),
		sums: simd.NewSums(components * d.size), conditional: newConditional(d),
	}
}

// allocation gives each row a component.
type allocation struct {
	labels  []float64
	imputed []float64 // nil unless a Gaussian mixture has missing cells
	stats   []float64 // one component after another
}

func newAllocation(d *data, components int) *allocation {
	a := &allocation{labels: simd.Aligned(d.tileCount() * tile), stats: make([]float64, 0, components*d.size)}
	if d.missing > 0 {
		a.imputed = make([]float64, d.missing)
	}
	return a
}

func (a *allocation) clone() *allocation {
	stats := append(make([]float64, 0, cap(a.stats)), a.stats...)
	return &allocation{labels: slices.Clone(a.labels), imputed: slices.Clone(a.imputed), stats: stats}
}

// part is component j of a slice that holds one after another.
func (d *data) part(all []float64, j int) []float64 { return all[j*d.size:][:d.size] }

// count is the number of components in such a slice.
func (d *data) count(all []float64) int { return len(all) / d.size }

// expand returns the features of a tile of inputs.
func (w *workspace) expand(inputs []float64, width int) []float64 {
	if w.data.family != Gaussian {
		return inputs
	}
	simd.Products(w.products, inputs, w.inputs, width)
	return w.products
}

// logSum gathers the log-likelihood of rows, tile by tile.
type logSum struct {
	logProduct
	padding int
}

func newLogSum() logSum { return logSum{logProduct: newLogProduct()} }

// softmax turns the scores into weights, and adds their rows to sum.
func (w *workspace) softmax(sum *logSum, k, rows int) {
	peaks, totals := simd.Softmax(w.scores, w.peak, w.total, k, simd.Padded(rows))
	sum.logs += peaks
	sum.times(totals)
	sum.padding += simd.Padded(rows) - rows
}

// value leaves out the padding, in which each of k components scored 0.
func (s *logSum) value(k int) float64 {
	return s.log() - float64(s.padding)*math.Log(float64(k))
}

// weigh leaves each component's weight for the rows of a tile in w.scores.
func (w *workspace) weigh(sum *logSum, eta []float64, t int) (features []float64, width int) {
	features, width = w.featuresOf(t)
	w.score(sum, eta, features, t)
	return features, width
}

func (w *workspace) featuresOf(t int) (features []float64, width int) {
	inputs, rows := w.tile(t)
	return w.expand(inputs, simd.Padded(rows)), simd.Padded(rows)
}

// score is weigh, given the tile's features.
func (w *workspace) score(sum *logSum, eta, features []float64, t int) {
	_, rows := w.tile(t)
	if !w.rawScores(eta, features, t) {
		sum.logs = math.NaN()
	}
	w.softmax(sum, w.count(eta), rows)
}

// rawScores leaves each component's log weight for the rows of a tile in w.scores, and reports
// whether their missing cells could be integrated out.
func (w *workspace) rawScores(eta, features []float64, t int) (ok bool) {
	_, rows := w.tile(t)
	k, ok := w.count(eta), true
	simd.Combine(w.scores, eta, features, k, w.size, simd.Padded(rows))
	for _, g := range w.gapsIn(t) {
		for j := range k {
			integral := w.condition(w.part(eta, j), w.cells(g.row), g.columns)
			w.scores[j*tile+g.row%tile] += integral
			ok = ok && !math.IsNaN(integral)
		}
	}
	return ok
}

// logLikelihood sums the components out.
func (w *workspace) logLikelihood(eta []float64) float64 {
	sum := newLogSum()
	for t := range w.tileCount() {
		w.weigh(&sum, eta, t)
	}
	return sum.value(w.count(eta))
}

// rowLogLikelihoods sets dst to the log-likelihood of each row of a tile, with its offset,
// under each of the etas in turn, a tile apart.
func (w *workspace) rowLogLikelihoods(dst []float64, t int, etas ...[]float64) {
	features, width := w.featuresOf(t)
	offsets := w.offsets[t*tile : min(w.rows, (t+1)*tile)]
	for draw, eta := range etas {
		sum := newLogSum()
		w.score(&sum, eta, features, t)
		simd.Log(w.total, w.total[:width])
		floats.Add(floats.AddTo(dst[draw*tile:][:len(offsets)], w.peak[:len(offsets)], w.total[:len(offsets)]), offsets)
	}
}

// memberships leaves each component's probability for the rows of a tile in w.scores.
func (w *workspace) memberships(sum *logSum, eta []float64, t int) (features []float64, width int) {
	features, width = w.weigh(sum, eta, t)
	simd.Normalise(w.scores, w.total, w.count(eta), width)
	return features, width
}

// expect sets stats to their mean over allocations, for tiles from..to-1, and
// returns the log-likelihood of those.
func (w *workspace) expect(stats, eta []float64, from, to int) float64 {
	k, sum := w.count(eta), newLogSum()
	clear(stats)
	for t := from; t < to; t++ {
		features, width := w.memberships(&sum, eta, t)
		w.sums.Add(w.scores, features, k, w.size, width)
		for _, g := range w.gapsIn(t) {
			for j := range k {
				if share := w.scores[j*tile+g.row%tile]; share > 1e-12 {
					w.condition(w.part(eta, j), w.cells(g.row), g.columns)
					w.addExpected(w.part(stats, j), share, w.cells(g.row), g.columns)
				}
			}
		}
	}
	w.sums.Drain(stats)
	return sum.value(k)
}

// allocate draws a component for each row, and any missing cells, and returns
// the log-likelihood. If pins is not nil, row pins[j], unless negative, goes to
// component j.
func (w *workspace) allocate(a *allocation, eta []float64, pins []int, rng *simd.Rand) float64 {
	return w.allocateCorrected(a, eta, nil, pins, rng)
}

// allocateCorrected is allocate, with corrections, unless they are nil, added to the rows' scores.
func (w *workspace) allocateCorrected(
	a *allocation, eta []float64, corrections rowTable, pins []int, rng *simd.Rand,
) float64 {
	k, sum := w.count(eta), newLogSum()
	a.stats = a.stats[:len(eta)]
	clear(a.stats)
	for t := range w.tileCount() {
		_, rows := w.tile(t)
		features, width := w.featuresOf(t)
		if !w.rawScores(eta, features, t) {
			sum.logs = math.NaN()
		}
		for j := 0; j < k && corrections != nil; j++ {
			floats.Add(w.scores[j*tile:][:rows], corrections.from(t*tile, k)[j*tile:][:rows])
		}
		w.softmax(&sum, k, rows)
		for j, row := range pins {
			if i := row - t*tile; 0 <= i && i < tile {
				for other := range k {
					w.scores[other*tile+i] = 0
				}
				w.scores[j*tile+i] = w.total[i]
			}
		}
		rng.Pick(w.scores, w.total, a.labels[t*tile:], k, width)
		w.sums.Add(w.scores, features, k, w.size, width)
		for _, g := range w.gapsIn(t) {
			j := int(a.labels[g.row])
			w.condition(w.part(eta, j), w.cells(g.row), g.columns)
			w.addImputed(w.part(a.stats, j), a.imputed[g.first:][:len(g.columns)], w.cells(g.row), g.columns, rng)
		}
	}
	w.sums.Drain(a.stats)
	return sum.value(k)
}

// completeTile returns a tile's inputs with the imputed cells.
func (w *workspace) completeTile(t int, imputed []float64) (inputs []float64, width int) {
	inputs, rows := w.tile(t)
	if gaps := w.gapsIn(t); len(gaps) > 0 {
		w.completed = append(w.completed[:0], inputs...)
		inputs = w.completed
		for _, g := range gaps {
			w.gather(inputs[g.row%tile:], tile, g.row, imputed)
		}
	}
	return inputs, simd.Padded(rows)
}

// recount sets the stats of k clusters from the labels and the imputed cells.
func (w *workspace) recount(a *allocation, k int) {
	for t := range w.tileCount() {
		inputs, width := w.completeTile(t, a.imputed)
		clear(w.scores[:k*tile])
		for i, label := range a.labels[t*tile : min(w.rows, (t+1)*tile)] {
			w.scores[int(label)*tile+i] = 1
		}
		w.sums.Add(w.scores, w.expand(inputs, width), k, w.size, width)
	}
	a.stats = a.stats[:k*w.size]
	clear(a.stats)
	w.sums.Drain(a.stats)
}
