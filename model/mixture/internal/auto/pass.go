package auto

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Worker is one goroutine's means to update parameters and to pass over the rows. The zero value is ready for Use.
type Worker struct {
	*Model
	ownFamily, sharedFamily *family.Emission
	ownPass, sharedPass     family.Pass
	eta                     []float64
	// The tile in hand. shares has a row for each cluster and one for the background. logs holds each row's log
	// density, common the part of it that is the same in every cluster, and tame the clusters' shares in all.
	width                                   int
	shares, logs, common, total, tame, room []float64
	// helpers, unless nil, make its passes, one on each thread. They have no families.
	helpers []Worker
	// ownDistances and sharedDistances are gathered for the tails, by span.
	ownDistances, sharedDistances [mostSpans]family.Distances
}

// Use turns to a model.
func (w *Worker) Use(m *Model) {
	if w.Model != m {
		w.Model, w.ownFamily, w.sharedFamily = m, m.Own.NewEmission(), m.Shared.NewEmission()
	}
}

// Expected sets eta to its posterior mean, and returns the posterior's divergence from the prior.
func (w *Worker) Expected(eta, stats []float64) (divergence float64) {
	to, from := w.Parts(eta), w.Parts(stats)
	for j := range w.Clusters() {
		divergence += w.ownFamily.Expected(w.Cluster(eta, j), w.Cluster(stats, j))
	}
	divergence += w.sharedFamily.Expected(to.Shared, from.Shared) + expectShares(w.Alpha, to.Weights, from.Weights)
	if w.Background {
		divergence += expectShares(wildPrior, to.Wild, from.Wild)
	}
	return divergence
}

func expectShares(prior family.Categorical, eta, stats []float64) (divergence float64) {
	if floats.Min(stats) < 0 {
		return math.NaN()
	}
	prior.Expected(eta, stats)
	return linalg.Dot(eta, stats) - prior.LogMarginal(stats)
}

// Draw sets eta to a draw from the posterior given the stats.
func (w *Worker) Draw(eta, stats []float64, rng *simd.Rand) {
	to, from := w.Parts(eta), w.Parts(stats)
	for j := range w.Clusters() {
		w.ownFamily.Draw(w.Cluster(eta, j), w.Cluster(stats, j), rng)
	}
	w.sharedFamily.Draw(to.Shared, from.Shared, rng)
	family.Categorical(w.Alpha).Draw(to.Weights, from.Weights, rng)
	if w.Background {
		wildPrior.Draw(to.Wild, from.Wild, rng)
	}
}

// Begin starts a pass over the rows.
func (w *Worker) Begin() { w.begin(w.Model) }

// begin needs no priors, so the model's may be still unlearnt.
func (w *Worker) begin(m *Model) {
	w.ownPass.Begin(m.own, m.Clusters(), m.Own.Tails)
	w.sharedPass.Begin(m.shared, 1, m.Shared.Tails)
	if need := (m.Clusters() + 1) * tile; len(w.shares) < need {
		w.shares = simd.Aligned(2 * need)
	}
	for _, row := range []*[]float64{&w.logs, &w.common, &w.total, &w.tame, &w.room} {
		if *row == nil {
			*row = simd.Aligned(tile)
		}
	}
}

// SetEta gives the parameters under which rows are weighed.
func (w *Worker) SetEta(eta []float64) {
	w.eta = eta
	w.ownPass.SetEta(w.Parts(eta).Own)
	w.sharedPass.SetEta(w.Parts(eta).Shared)
}

// Load takes a tile of rows.
func (w *Worker) Load(t int) {
	w.width = w.ownPass.Load(t)
	w.sharedPass.Load(t)
}

// Share is the loaded rows' shares in one cluster, or for j = k in the background.
func (w *Worker) Share(j int) []float64 { return w.shares[j*tile:][:w.width] }

// sources counts the clusters and any background.
func (w *Worker) sources() int {
	if w.Background {
		return w.Clusters() + 1
	}
	return w.Clusters()
}

// weigh leaves each source's weight for the rows of loaded tile t in shares, their sum in total, and the rows' log
// densities in logs.
func (w *Worker) weigh(t int) {
	eta, common := w.Parts(w.eta), w.common[:w.width]
	w.ownPass.Weigh(w.shares)
	for j, logWeight := range eta.Weights {
		simd.Affine(w.Share(j), w.Share(j), 1, logWeight+eta.Wild[0])
	}
	clear(common)
	if len(w.Shared.Codings) > 0 {
		w.sharedPass.Weigh(w.common)
		w.sharedPass.AddOffsets(common)
	}
	w.ownPass.AddOffsets(common)
	wild := w.Share(w.Clusters())
	clear(wild)
	if w.Background {
		simd.Affine(wild, common, -1, eta.Wild[1])
		simd.Add(wild, w.data.Background()[t*tile:])
	}
	simd.Softmax(w.shares, w.logs, w.total, w.sources(), w.width)
	simd.Log(w.room, w.total[:w.width])
	simd.Add(common, w.room)
	simd.Add(w.logs[:w.width], common)
}

// Weigh gives the log densities of the rows of loaded tile t, and leaves each source's probability for Share.
func (w *Worker) Weigh(t int) []float64 {
	w.weigh(t)
	simd.Normalise(w.shares, w.total, w.sources(), w.width)
	return w.logs[:w.data.RowsIn(t)]
}

// random is one stream of numbers, in the two forms that a sweep needs.
type random struct {
	*simd.Rand
	source *rand.Rand
}

func newRandom(source *rand.Rand) *random { return &random{simd.NewRand(source), source} }

// visitor is called with each tile once it has been added, and the worker that holds it.
type visitor func(w *Worker, s span, t int)

// pass sets the stats to their mean under eta. It returns the log-likelihood. visit may be nil.
func (w *Worker) pass(stats, eta []float64, visit visitor) (logLikelihood float64) {
	return w.inSpans(w.Model, stats, func(w *Worker, s span, stats []float64) float64 {
		return w.passSpan(s, stats, eta, nil, visit)
	})
}

// drawPass is pass for a draw of the stats.
func (w *Worker) drawPass(stats, eta []float64, rng *random) (logLikelihood float64) {
	clear(stats)
	return w.passSpan(span{to: w.data.Tiles()}, stats, eta, rng, nil)
}

func (w *Worker) passSpan(s span, stats, eta []float64, rng *random, visit visitor) (logLikelihood float64) {
	w.Begin()
	w.SetEta(eta)
	var generator *simd.Rand
	for t := s.from; t < s.to; t++ {
		w.Load(t)
		w.weigh(t)
		weights := w.data.Weights[t*tile:][:w.width]
		logLikelihood += simd.InnerProduct(weights, w.logs)
		if rng == nil {
			simd.Apply(simd.MapDiv, w.total[:w.width], w.total, weights)
			simd.Normalise(w.shares, w.total, w.sources(), w.width)
		} else {
			generator = rng.Rand
			w.allocate(weights, rng)
		}
		w.count(w.Model, stats, weights)
		w.ownPass.Add(w.shares, generator)
		w.sharedPass.Add(w.tame, generator)
		if visit != nil {
			visit(w, s, t)
		}
	}
	w.drain(w.Model, stats)
	return logLikelihood
}

// count adds the tile's shares to the sizes, and leaves their sum over the clusters in tame.
func (w *Worker) count(m *Model, stats, weights []float64) {
	sizes, tame := m.Parts(stats), w.tame[:w.width]
	clear(tame)
	for j := range sizes.Weights {
		simd.Add(tame, w.Share(j))
		sizes.Weights[j] += floats.Sum(w.Share(j))
	}
	if m.Background {
		sizes.Wild[0] += floats.Sum(tame)
		sizes.Wild[1] += max(0, floats.Sum(weights)-floats.Sum(tame))
	}
}

func (w *Worker) drain(m *Model, stats []float64) {
	w.ownPass.Drain(m.Parts(stats).Own)
	w.sharedPass.Drain(m.Parts(stats).Shared)
}

// allocate replaces the sources' weights by the number of each row's copies that are drawn for each.
func (w *Worker) allocate(weights []float64, rng *random) {
	if w.data.Unweighted {
		rng.Pick(w.shares, w.total, w.room, w.sources(), w.width)
		for j := range w.sources() {
			simd.Apply(simd.MapMul, w.Share(j), w.Share(j), weights)
		}
		return
	}
	for i, left := range weights {
		// Going down, the weight that is left is a sum, and loses no digits.
		below := w.room[:w.sources()]
		for j := range below {
			below[j] = w.shares[j*tile+i]
		}
		floats.CumSum(below, below)
		for j := w.sources() - 1; j > 0; j-- {
			drawn := rng.binomial(left, w.shares[j*tile+i]/below[j])
			w.shares[j*tile+i], left = drawn, left-drawn
		}
		w.shares[i] = left
	}
}

func (r *random) binomial(trials, p float64) float64 {
	const certain = 1e-15
	switch {
	case !(trials*p > certain):
		return 0
	case trials*(1-p) < certain:
		return trials
	}
	return distuv.Binomial{N: trials, P: p, Src: r.source}.Rand()
}
