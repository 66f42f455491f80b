package hmc

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// mode is one part of a posterior, with a chart fitted to it.
type mode struct {
	chart *chart
	draws []state
	// The log ratio of the posterior to the chart's normal has this mean, standard
	// deviation and maximum among the draws. The mean is a little above the mode's log mass.
	logMass, misfit, highest float64
	// level is the mean log density.
	level float64
}

const (
	mostSteps = 96
	// tuningWork buys more draws than the least for a cheap system's chart.
	tuningWork = 4e6
)

// explains reports whether a state is no more probable than the mode's chart expects.
func (m *mode) explains(s *space, at state) bool {
	p := newPlace(s.smooth)
	return at.logs.Total(s.powers)-m.chart.logDensity(&p, at.x) < m.highest+2+m.misfit
}

// settle brings a troupe to equilibrium in a mode, in rehearsals that go on for as
// long as its level or its chart still changes much. It gives up, and returns false,
// as soon as the mode is not wanted.
func (t *troupe) settle(ctx context.Context, wanted func() bool) bool {
	noise := 1 + math.Sqrt(float64(len(t.space.coordinates))/2)
	for round, calm := 0, 0; round < 24 && calm < 2 && ctx.Err() == nil; round++ {
		level, volume := t.level(), t.chart.normal.logVolume
		t.rehearse(ctx, 4+2*min(round, 6), true)
		t.refit(fitting{widest: 1e3}, true)
		t.catchUp()
		t.chart.mostSteps = min(32, 2*t.chart.mostSteps)
		if calm++; round == 0 || math.Abs(t.level()-level) > noise || math.Abs(t.chart.normal.logVolume-volume) > 2*noise {
			calm = 0
		}
		if round > 0 && !wanted() {
			return false
		}
	}
	return true
}

// finish fits the chart for good, with some share of the usual effort, and tries it
// on fresh draws.
func (t *troupe) finish(ctx context.Context, effort float64) *mode {
	s, f := t.space, fitting{widest: 4}
	if s.rough() {
		f.widest = 0 // gradients know only the spread given the rough coordinates
	}
	t.chart.mostSteps = mostSteps
	core := float64(len(chooseCore(s, t.chart.funnel.leaves)))
	draws := max(3*core+16, effort*min(1000, max(160, 6*core, tuningWork/s.cost/(1+t.chart.steps()))))
	t.rehearse(ctx, int(draws)/len(t.walkers), false)
	t.refit(f, true)
	t.rehearse(ctx, int(4+8*effort), false)
	return t.weigh()
}

func (t *troupe) weigh() *mode {
	m, p := &mode{chart: t.chart, draws: t.states(), level: t.level()}, newPlace(t.space.smooth)
	ratios := make([]float64, len(m.draws))
	for i, d := range m.draws {
		ratios[i] = d.logs.Total(t.powers) - t.chart.logDensity(&p, d.x)
	}
	m.logMass, m.misfit = stat.MeanStdDev(ratios, nil)
	m.highest = floats.Max(ratios)
	return m
}

// leastWeight keeps a poor guess at a mode's mass from starving it.
const leastWeight = 0.03

func newReference(modes []*mode, s symmetry) *reference {
	r := &reference{symmetry: s}
	for _, m := range modes {
		r.charts, r.logWeights = append(r.charts, m.chart), append(r.logWeights, m.logMass)
	}
	floats.AddConst(-floats.LogSumExp(r.logWeights), r.logWeights)
	for k, log := range r.logWeights {
		if !(log > math.Log(leastWeight)) {
			r.logWeights[k] = math.Log(leastWeight)
		}
	}
	floats.AddConst(-floats.LogSumExp(r.logWeights), r.logWeights)
	return r
}
