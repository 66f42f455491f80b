package hmc

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// chart maps scores, in which a posterior is about standard normal, to the smooth
// coordinates. Trajectories run in the scores. A chart in use never changes.
type chart struct {
	funnel *funnel
	normal *normal
	// step is the longest that the integrator may take, and mostSteps bounds their number.
	step      float64
	mostSteps int
	// curved is true if the standard normal is near enough to the posterior for its
	// part of the motion to be worth taking exactly, as a rotation.
	curved bool
}

// place is scratch space for a chart.
type place struct {
	neck      neck
	y, scores []float64
}

func newPlace(smooth int) place {
	return place{y: make([]float64, smooth), scores: make([]float64, smooth)}
}

// expand sets the smooth part of x.
func (c *chart) expand(p *place, x, scores []float64) {
	c.normal.expand(x[:len(scores)], scores)
	c.funnel.expand(&p.neck, x)
}

// standardise is the inverse of expand.
func (c *chart) standardise(p *place, scores, x []float64) {
	copy(p.y, x)
	c.funnel.standardise(&p.neck, p.y)
	c.normal.standardise(scores, p.y)
}

// logVolume is the log Jacobian at the point last mapped.
func (c *chart) logVolume(p *place) float64 { return c.normal.logVolume + p.neck.logVolume() }

// pull sets dst to the gradient in the scores at the point last mapped, with so
// many times that of the log Jacobian. It uses up the point's own.
func (c *chart) pull(p *place, dst []float64, point *Point, jacobians float64) {
	c.funnel.pull(&p.neck, point.X, point.Gradient, jacobians)
	c.normal.pull(dst, point.Gradient)
}

// logDensity is that of the standard normal in the scores, at x.
func (c *chart) logDensity(p *place, x []float64) float64 {
	c.standardise(p, p.scores, x)
	return possible(-(floats.Dot(p.scores, p.scores)+float64(len(p.scores))*math.Log(2*math.Pi))/2 - c.logVolume(p))
}

// reference is a normalised approximation of a posterior, with a chart for each mode.
type reference struct {
	charts     []*chart
	logWeights []float64
	// symmetry is the posterior's. The reference covers one labelling only.
	symmetry symmetry
}

// logDensity also sets parts to each chart's term.
func (r *reference) logDensity(p *place, parts, x []float64) float64 {
	for k, c := range r.charts {
		parts[k] = r.logWeights[k] + c.logDensity(p, x)
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return floats.LogSumExp(parts)
}

// draw sets the smooth part of x.
func (r *reference) draw(p *place, rng *rand.Rand, x []float64) {
	for j := range p.scores {
		p.scores[j] = rng.NormFloat64()
	}
	r.charts[pick(rng, r.logWeights, 0)].expand(p, x, p.scores)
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
