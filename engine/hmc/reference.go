package hmc

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// reference is a normalised approximation of a posterior: a mixture of charts for the
// smooth coordinates, times a marginal for each rough one.
type reference struct {
	charts     []*chart
	logWeights []float64
	rough      marginals
	// symmetry is the posterior's. The reference covers one labelling only.
	symmetry symmetry
}

// leastWeight keeps a poor guess at a mode's mass from starving it.
const leastWeight = 0.05

// newReference mixes modes by their masses.
func newReference(modes []*mode) *reference {
	if len(modes) == 1 {
		return modes[0].reference
	}
	logs, draws := make([]float64, len(modes)), []state{}
	for k, m := range modes {
		logs[k], draws = m.logMass, append(draws, m.draws...)
	}
	total := floats.LogSumExp(logs)
	r := &reference{symmetry: modes[0].symmetry, rough: fitMarginals(draws, len(modes[0].rough))}
	for k, m := range modes {
		log := max(possible(logs[k]-total), math.Log(leastWeight*2/float64(len(modes))))
		for part, c := range m.charts {
			r.charts, r.logWeights = append(r.charts, c), append(r.logWeights, log+m.logWeights[part])
		}
	}
	floats.AddConst(-floats.LogSumExp(r.logWeights), r.logWeights)
	return r
}

// logMixture is the log density of the smooth coordinates. It leaves each chart's
// term in p.parts.
func (r *reference) logMixture(p *place, x []float64) float64 {
	p.parts = p.parts[:0]
	for k, c := range r.charts {
		if k == 0 || c.funnel != r.charts[k-1].funnel {
			copy(p.undone, x)
			c.funnel.standardise(&p.neck, p.undone)
		}
		p.parts = append(p.parts, r.logWeights[k]+c.logDensity(p))
	}
	if len(p.parts) == 1 {
		return p.parts[0]
	}
	return floats.LogSumExp(p.parts)
}

func (r *reference) logDensity(p *place, x []float64) float64 {
	log := r.logMixture(p, x)
	for i, value := range x[len(p.scores):] {
		log += r.rough.logDensity(i, value)
	}
	return log
}

func (r *reference) draw(p *place, rng *rand.Rand, x []float64) {
	for j := range p.scores {
		p.scores[j] = rng.NormFloat64()
	}
	r.charts[pick(rng, r.logWeights, 0)].expand(p, x, p.scores)
	for i := range r.rough {
		x[len(p.scores)+i] = r.rough[i].draw(rng)
	}
}

// steps is the usual number in a trajectory.
func (r *reference) steps() (mean float64) {
	for k, c := range r.charts {
		mean += math.Exp(r.logWeights[k]) * c.steps()
	}
	return mean
}

// pick draws an index, given log weights and the logarithm of their sum.
func pick(rng *rand.Rand, logs []float64, total float64) int {
	if len(logs) == 1 {
		return 0
	}
	left := rng.Float64()
	for k, log := range logs {
		if left -= math.Exp(log - total); left < 0 {
			return k
		}
	}
	return len(logs) - 1
}

// logRatio is that of the posterior in the reference's labelling to the reference.
func (s *space) logRatio(r *reference, p *place, at state) float64 {
	if !r.symmetry.holds(at.x) {
		return math.Inf(-1)
	}
	return possible(at.logs.Total(s.powers) - r.logDensity(p, at.x))
}

// referenceDraws evaluates draws from a reference.
func (s *space) referenceDraws(r *reference, count int) []*Point {
	return s.draws(count, func(_ Evaluator, index int, x []float64) {
		p := newPlace(s.smooth)
		r.draw(&p, s.options.Stream("ratios", index), x)
	})
}

// referenceRatios gives logRatio at draws from the reference.
func (s *space) referenceRatios(r *reference, count int) []float64 {
	p, ratios := newPlace(s.smooth), make([]float64, count)
	for i, point := range s.referenceDraws(r, count) {
		ratios[i] = s.logRatio(r, &p, state{point.X, point.Logs})
	}
	return ratios
}
