package mixture

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// A sprout adds a component near a seed row, with a weight of any order of
// magnitude, and lets it take rows from every cluster; a prune is the reverse. They
// reach spare clusters of dozens of rows in one step, where Gibbs sweeps would take
// hundreds. Both draw the other components' parameters, keep them, and allocate
// all the rows anew. Weights are gamma variables that do not sum to 1.

// sproutRange is the log of the largest weight of a sprout, in rows; the least is 1.
func (w *walker) sproutRange() float64 {
	return math.Log(min(float64(w.rows)/2+1, 20*math.Sqrt(float64(w.rows))))
}

// drawComponents sets w.eta and w.weights from the posterior given the allocation.
func (w *walker) drawComponents() {
	w.weights = w.weights[:0]
	for j := range w.clusters {
		w.natural(w.part(w.eta, j), w.stats(j), w.rng)
		w.weights = append(w.weights, w.rng.Gamma(w.sizeOf(j)+w.alpha(j)))
		w.eta[j*w.size] += math.Log(w.weights[j])
	}
	copy(w.entrantSlots, w.slots)
	w.apply = (*walker).applyEntry
}

func (w *walker) proposeSprout() float64 {
	k, seed := len(w.clusters), w.rng.IntN(w.rows)
	if w.gapOf(seed) != nil {
		return math.Inf(-1)
	}
	w.drawComponents()
	slot, _ := w.emptySlot()
	w.entrantSlots[k], w.entrantSlots[slot] = w.entrantSlots[slot], w.entrantSlots[k]
	w.features(w.pooled, seed, nil)
	w.natural(w.part(w.eta, k), w.pooled, w.rng)
	logWeight := w.rng.Float64() * w.sproutRange()
	w.weights = append(w.weights, math.Exp(logWeight))
	w.eta[k*w.size] += logWeight

	pins := w.pins[:k+1]
	for j := range pins {
		pins[j] = -1
	}
	pins[k] = seed
	with := w.allocate(w.entrant, w.eta[:(k+1)*w.size], pins, w.rng)
	if smallest(w.entrant.stats, w.size) == 0 {
		return math.Inf(-1)
	}
	return with - w.logLikelihood(w.eta[:k*w.size]) + w.sproutRatio(w.entrant.stats[k*w.size])
}

func (w *walker) proposePrune() float64 {
	w.drawComponents()
	last := len(w.clusters) - 1
	j := w.rng.Choose(w.pruneOdds())
	seed := w.randomMember(j)
	if w.weights[j] < 1 || math.Log(w.weights[j]) > w.sproutRange() || w.gapOf(seed) != nil {
		return math.Inf(-1)
	}
	w.weights[j], w.weights[last] = w.weights[last], w.weights[j]
	w.entrantSlots[j], w.entrantSlots[last] = w.entrantSlots[last], w.entrantSlots[j]
	for a, x := range w.part(w.eta, j) {
		w.eta[j*w.size+a], w.eta[last*w.size+a] = w.eta[last*w.size+a], x
	}
	w.features(w.pooled, seed, nil)
	without := w.allocate(w.entrant, w.eta[:last*w.size], nil, w.rng)
	if smallest(w.entrant.stats, w.size) == 0 {
		return math.Inf(-1)
	}
	return without - w.logLikelihood(w.eta[:(last+1)*w.size]) - w.sproutRatio(w.sizeOf(j))
}

// pruneOdds favours light components.
func (w *walker) pruneOdds() (odds []float64, total float64) {
	odds = w.odds[:len(w.weights)]
	for j, weight := range w.weights {
		odds[j] = 1 / weight
	}
	return odds, floats.Sum(odds)
}

// sproutRatio is the log Metropolis-Hastings ratio of sprouting the last of
// w.weights, but for the change in log-likelihood. The sprout has size rows, and
// its seed's features are in w.pooled.
func (w *walker) sproutRatio(size float64) float64 {
	last := len(w.weights) - 1
	weight, alpha := w.weights[last], w.system.alpha[w.entrantSlots[last]]
	odds, total := w.pruneOdds()
	choices := odds[last] / total * float64(len(w.slots)-last) * float64(w.rows) / size
	for j := range odds {
		odds[j] = dot(w.part(w.eta, j), w.pooled)
	}
	// The seed is held in the sprout, whose parameters were drawn given it.
	seed := w.logMarginal(w.pooled) - floats.LogSumExp(odds)
	return seed + (alpha+1)*math.Log(weight) - weight - numerics.LogGamma(alpha) + math.Log(choices*w.sproutRange())
}
