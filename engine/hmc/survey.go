package hmc

import (
	"cmp"
	"context"
	"slices"
)

// survey is what is learnt of a posterior before it is sampled.
type survey struct {
	space  *space
	prior  *prior
	search *search
	// modes are those that could matter, the heaviest first.
	modes []*mode
	// tried counts the troupes sent out, and missed the candidates that got none.
	tried, missed int
}

const (
	mostTroupes = 8
	// A mode whose log mass is this far behind the best is negligible.
	negligible = 12
)

// newSurvey fits a chart to the mode at each summit, and to any other in which an
// annealed walker ends.
func newSurvey(ctx context.Context, s *space) (_ *survey, err error) {
	v := &survey{space: s, prior: explorePrior(s)}
	if v.search, err = newSearch(ctx, s, v.prior); err != nil {
		return nil, err
	}
	if s.smooth == 0 || s.rough() && !v.prior.vague {
		return v, nil
	}
	for i, basin := range v.search.basins {
		if i == 0 || !v.explained(basin.state) {
			v.visit(ctx, basin.state)
		}
	}
	if v.prior.vague || v.simple() {
		stages := cool(ctx, s, v.prior, v.search, troupeSize, 2)
		ends := stages[len(stages)-1].draws
		for _, end := range ends[len(ends)-troupeSize:] {
			v.search.symmetry.fold(end.x)
			if end.logs.Total(s.powers) > v.modes[0].level-s.window() && !v.explained(end) {
				v.visit(ctx, end)
			}
		}
	}
	return v, ctx.Err()
}

func (v *survey) explained(at state) bool {
	return slices.ContainsFunc(v.modes, func(m *mode) bool { return m.explains(v.space, at) })
}

// visit sends a troupe from a point, and keeps its mode if that is new and matters.
func (v *survey) visit(ctx context.Context, start state) {
	if v.tried == mostTroupes || v.modes != nil && !v.prior.vague && !v.simple() {
		v.missed++
		return
	}
	s, o := v.space, v.space.options.Derive("mode", v.tried)
	v.tried++
	e := s.borrow()
	t := newTroupe(s, o, troupeSize, []state{start}, s.localChart(e, o.Stream("chart", 0), v.search.funnel, start.x))
	s.giveBack(e)
	t.confinement = v.search.symmetry
	isNew := func() bool {
		known := 0
		for _, w := range t.walkers {
			if v.explained(w.state) {
				known++
			}
		}
		return 2*known < len(t.walkers)
	}
	if !t.settle(ctx, isNew) || v.modes != nil && t.weigh().logMass < v.modes[0].logMass-2*negligible {
		return
	}
	if m := t.finish(ctx, 1); isNew() {
		v.modes = append(v.modes, m)
	}
	// A poor fit overstates a mass by about half the variance of the log ratio.
	surely := func(m *mode) float64 { return m.logMass - m.misfit*m.misfit/2 }
	slices.SortStableFunc(v.modes, func(a, b *mode) int { return cmp.Compare(surely(b), surely(a)) })
	least := surely(v.modes[0]) - negligible
	v.modes = slices.DeleteFunc(v.modes, func(m *mode) bool { return m.logMass < least })
}

// simple reports whether the posterior is a few modes of a plain shape, so that a
// reference can stand for it. Otherwise there are likely to be more than were found.
func (v *survey) simple() bool {
	if len(v.modes) == 0 || len(v.modes) > 4 || len(v.modes) > 1 && v.missed > 0 {
		return false
	}
	allowed := 2 + float64(v.space.smooth)/2
	if len(v.modes) > 1 {
		allowed = 0.5 + float64(v.space.smooth)/10
	}
	return !slices.ContainsFunc(v.modes, func(m *mode) bool { return !(m.misfit*m.misfit < allowed) })
}
