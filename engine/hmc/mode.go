package hmc

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// mode is one part of a posterior, with a reference fitted to it.
type mode struct {
	*reference
	draws []state
	// The log ratio of the posterior to the reference has the standard deviation misfit
	// among the draws, and seldom passes highest. The mode's log mass is about logMass,
	// and hardly more than mostMass.
	misfit, highest, logMass, mostMass float64
	// level is the mean log density.
	level float64
}

const (
	mostSteps = 96
	// tuningWork buys more draws than the least for a cheap system's chart.
	tuningWork = 2e6
)

// explains reports whether a state is no more probable than the mode's reference expects.
func (m *mode) explains(s *space, at state) bool {
	p := newPlace(s.smooth)
	return at.logs.Total(s.powers)-m.logDensity(&p, at.x) < m.highest
}

// settle brings a troupe to equilibrium in a mode, in rehearsals that go on for as
// long as its level or its chart still changes much. It gives up, and returns false,
// as soon as the mode is not wanted.
func (t *troupe) settle(ctx context.Context, wanted func() bool) bool {
	noise := 1 + math.Sqrt(float64(len(t.space.coordinates))/2)
	for round, calm := 0, 0; round < 24 && calm < 2 && ctx.Err() == nil; round++ {
		level, volume := t.level(), t.charts[0].normal.logVolume
		t.rehearse(ctx, 4+2*min(round, 6), true)
		t.refit(fitting{widest: 1e3}, true)
		t.catchUp()
		c := t.charts[0]
		c.mostSteps = min(32, 2*c.mostSteps)
		if calm++; round == 0 || math.Abs(t.level()-level) > noise || math.Abs(c.normal.logVolume-volume) > 2*noise {
			calm = 0
		}
		if round > 0 && !wanted() {
			return false
		}
	}
	return true
}

// fitting is for draws in equilibrium.
func (s *space) fitting() fitting {
	if s.rough() {
		return fitting{} // gradients know only the spread given the rough coordinates
	}
	return fitting{widest: 4}
}

// finish fits one chart for good, with some share of the usual effort, and tries it
// on fresh draws.
func (t *troupe) finish(ctx context.Context, effort float64) *mode {
	s := t.space
	core := float64(len(chooseCore(s, t.charts[0].funnel.leaves)))
	draws := max(3*core+16, effort*min(1000, max(160, 4*core, tuningWork/s.cost/(1+t.steps()))))
	t.rehearse(ctx, int(draws)/len(t.walkers), false)
	if t.refit(s.fitting(), true); len(t.charts) == 1 && s.smooth > 0 {
		t.rethink()
	}
	rough := fitMarginals(t.states(), len(s.coordinates)-s.smooth)
	t.charts[0].mostSteps = mostSteps
	t.rehearse(ctx, int(4+8*effort), false)
	t.rough = rough
	return t.weigh(t.reference)
}

// weigh tries a reference on the last rehearsal. If it has no marginals, they are fitted.
func (t *troupe) weigh(r *reference) *mode {
	s := t.space
	m, p := &mode{reference: new(*r), draws: t.states(), level: t.level()}, newPlace(s.smooth)
	if m.rough == nil {
		m.rough = fitMarginals(m.draws, len(s.coordinates)-s.smooth)
	}
	ratios := make([]float64, len(m.draws))
	for i, d := range m.draws {
		ratios[i] = d.logs.Total(t.powers) - m.logDensity(&p, d.x)
	}
	usual := quantile(ratios, 0.5)
	m.highest = min(floats.Max(ratios), usual+3+5*spread(ratios)) + 2
	for i, ratio := range ratios {
		ratios[i] = min(ratio, m.highest+4)
	}
	m.mostMass, m.misfit = stat.MeanStdDev(ratios, nil)
	m.highest += min(m.misfit, 2*spread(ratios))
	// The geometric bridge between the draws and the reference's own.
	halfway := func(ratios []float64, sign float64) float64 {
		return floats.LogSumExp(floats.ScaleTo(make([]float64, len(ratios)), sign/2, ratios)) - math.Log(float64(len(ratios)))
	}
	m.logMass = halfway(s.referenceRatios(m.reference, 48), 1) - halfway(ratios, -1)
	m.logMass = min(max(m.logMass, m.mostMass-3*m.misfit), m.mostMass)
	return m
}
