package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Enter and Leave weigh the same extended state: an allocation, one of the
// phase's references, and the amounts by which that was shifted. Going in, the
// reference is chosen by its mass. Going out, it is chosen by how well it fits
// the allocation, under the matching of clusters that fits best; so a draw whose
// best matching is not the one it was made with has no weight.

func (w *walker) Enter(phase int) float64 {
	references := w.atlas.references[phase]
	chosen := w.rng.Choose(w.atlas.shares[phase], 1)
	r, stats := references[chosen], &w.entrant.stats
	w.amounts = w.amounts[:0]
	for _, width := range r.widths {
		w.amounts = append(w.amounts, width*w.rng.Normal())
	}
	eta := r.shift(append(w.eta[:0], r.eta...), w.amounts)
	logLik := w.allocate(w.entrant, eta, nil, w.rng)
	if smallest(*stats, w.size) == 0 || math.IsNaN(logLik) {
		return math.Inf(-1)
	}
	fits := w.fitReferences(references, *stats)
	if w.match(r, *stats); !slices.IsSorted(w.pins[:phase+1]) {
		return math.Inf(-1)
	}
	w.apply = (*walker).applyEntry
	logSlots := w.chooseSlots(r, w.entrantSlots, false)
	return w.importance(r, *stats, w.entrantSlots, eta, logLik) - logSlots + math.Log(fits[chosen]/w.atlas.shares[phase][chosen])
}

func (w *walker) Leave() float64 {
	phase := len(w.clusters) - 1
	references := w.atlas.references[phase]
	fits := w.fitReferences(references, w.now.stats)
	chosen := w.rng.Choose(fits, 1)
	r := references[chosen]
	stats, slots := w.align(r), w.entrantSlots
	w.amounts = w.amounts[:0]
	for _, direction := range r.directions {
		w.amounts = append(w.amounts, r.pull(direction, stats)+w.rng.Normal())
	}
	eta, logLik := r.shift(append(w.eta[:0], r.eta...), w.amounts), r.logLik
	if len(w.amounts) > 0 {
		logLik = w.logLikelihood(eta)
	}
	weight := w.importance(r, stats, slots, eta, logLik) - w.chooseSlots(r, slots, true) + math.Log(fits[chosen]/w.atlas.shares[phase][chosen])
	if math.IsNaN(weight) {
		return math.Inf(1)
	}
	return weight
}

// align returns the clusters' stats in a reference's order, and puts their
// components in w.entrantSlots.
func (w *walker) align(r *reference) []float64 {
	w.match(r, w.now.stats)
	w.aligned = w.aligned[:0]
	copy(w.entrantSlots, w.slots)
	for i, j := range w.pins[:len(w.clusters)] {
		w.aligned, w.entrantSlots[i] = append(w.aligned, w.stats(j)...), w.slots[j]
	}
	return w.aligned
}

// importance is the log weight of an allocation drawn under eta, the reference
// shifted by w.amounts, whose log-likelihood is given.
func (w *walker) importance(r *reference, stats []float64, slots []int, eta []float64, logLik float64) float64 {
	return w.logJoint(stats, slots) - (dot(eta, stats) - logLik) + r.logAmounts(w.amounts, stats)
}

// match sets w.pins[i] to the cluster that stands for the reference's i, and
// returns the log chance of the allocation under the unshifted reference.
func (w *walker) match(r *reference, stats []float64) float64 {
	k, total := w.count(stats), -r.logLik
	for i := range k {
		for j := range k {
			w.odds[i*k+j] = dot(w.part(r.eta, i), w.part(stats, j))
		}
	}
	w.matcher.Best(w.pins[:k], w.odds)
	for i, j := range w.pins[:k] {
		total += w.odds[i*k+j]
	}
	return total
}

// fitReferences gives the chance of choosing each reference, given an allocation.
func (w *walker) fitReferences(references []*reference, stats []float64) []float64 {
	fits := w.fits[:len(references)]
	if fits[0] = 1; len(fits) == 1 {
		return fits
	}
	for i, r := range references {
		fits[i] = w.match(r, stats) + r.logMass
	}
	numerics.Softmax(fits)
	return fits
}

// chooseSlots gives each of a reference's clusters a component, by reordering
// slots, and returns the log chance of that. A replay keeps the order.
func (w *walker) chooseSlots(r *reference, slots []int, replay bool) float64 {
	chance := newLogProduct()
	for i, bySlot := range r.slotOdds {
		odds := w.odds[:0]
		for _, slot := range slots[i:] {
			odds = append(odds, bySlot[slot])
		}
		total := floats.Sum(odds)
		if !replay {
			j := i + w.rng.Choose(odds, total)
			slots[i], slots[j] = slots[j], slots[i]
		}
		chance.times(bySlot[slots[i]] / total)
	}
	return chance.log()
}

func (w *walker) applyEntry() {
	w.now, w.entrant = w.entrant, w.now
	copy(w.slots, w.entrantSlots)
	w.relabel(w.count(w.now.stats))
}
