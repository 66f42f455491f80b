package hmc

import (
	"math"
	"slices"
)

const (
	// mostUncovered is the share of a posterior that may lie where its reference is too thin:
	// well within the default error of the free energy.
	mostUncovered = 0.01
	// The variance of the log-likelihood allows less. A broad phase some 5 nats below the mode
	// adds 25 times its share.
	mostUncoveredHot = 0.001
)

// measureUncovered estimates the share of the posterior that no mode explains, by importance
// sampling from the prior and from the annealed walkers' last normal. It finds a broad, low
// phase from which every walker soon returns to a mode, so that it gets no reference of its own.
func (v *survey) measureUncovered() {
	s := v.space
	if v.modes == nil || v.prior.vague || s.rough() {
		return
	}
	logTotal := v.modes[0].logMass + v.search.symmetry.logCount() + math.Log1p(v.rivals)
	share := func(at state, logWeight float64) float64 {
		weight := math.Exp(possible(logWeight) - logTotal)
		// Folding and explaining cost more than the rest, and most draws have no weight.
		if weight < mostUncoveredHot/10 {
			return 0
		}
		at.x = slices.Clone(at.x)
		if v.search.symmetry.fold(at.x); v.explained(at) {
			return 0
		}
		return weight
	}
	count, byPrior, byWalkers := len(v.prior.draws), 0.0, 0.0
	for _, at := range v.prior.draws {
		byPrior += share(at, s.powers.Likelihood*at.logs.Likelihood) / float64(count)
	}
	if v.annealed != nil {
		proposal, p := only(v.annealed[len(v.annealed)-1].chart, nil), newPlace(s.smooth)
		for _, point := range s.referenceDraws(proposal, count) {
			logWeight := point.Logs.Total(s.powers) - proposal.logDensity(&p, point.X)
			byWalkers += share(state{point.X, point.Logs}, logWeight) / float64(count)
		}
	}
	v.uncovered = max(byPrior, byWalkers)
}
