package hmc

import (
	"math"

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
	// switches, unless nil, are the values of the branch that it was fitted to. Trajectories follow
	// the gradient of that branch, which costs less and has no spikes from the others. They are
	// still accepted by the whole density.
	switches []float64
}

// around is a chart that takes over from this one.
func (c *chart) around(f *funnel, n *normal, curved bool) *chart {
	return &chart{funnel: f, normal: n, step: min(1.5, max(0.3, c.step)), mostSteps: c.mostSteps, curved: curved}
}

// place is scratch space for a chart.
type place struct {
	neck              neck
	undone, y, scores []float64
	parts             []float64
}

func newPlace(smooth int) place {
	return place{undone: make([]float64, smooth), y: make([]float64, smooth), scores: make([]float64, smooth)}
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

// pull sets dst to the gradient in the scores at the point last mapped, with that
// of the log Jacobian. It uses up the point's own.
func (c *chart) pull(p *place, dst []float64, point *Point) {
	c.funnel.pull(&p.neck, point.X, point.Gradient)
	c.normal.pull(dst, point.Gradient)
}

// logDensity is that of the standard normal in the scores, at the point that p holds
// with this chart's funnel undone.
func (c *chart) logDensity(p *place) float64 {
	copy(p.y, p.undone)
	c.normal.standardise(p.scores, p.y)
	return possible(-(floats.Dot(p.scores, p.scores)+float64(len(p.scores))*math.Log(2*math.Pi))/2 - c.logVolume(p))
}
