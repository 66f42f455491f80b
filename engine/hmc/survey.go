package hmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// survey is what is learnt of a posterior before it is sampled.
type survey struct {
	space  *space
	prior  *prior
	search *search
	// switches is nil unless the system has some.
	switches *switchSearch
	// modes are those that could matter, the heaviest first.
	modes []*mode
	// spares are places that do not matter here, but may at other hyperparameters.
	spares []spare
	// anchor is a high point of the heaviest mode.
	anchor state
	// tried counts the troupes sent out, and effort their evaluations.
	tried  int
	effort float64
	// uncharted is about the mass of the places that got none, over the heaviest mode's.
	uncharted float64
	// uncovered is about the share of the posterior that the modes do not explain.
	uncovered float64
	// annealed holds the stages of the last annealed walkers, and begun those of another survey's
	// walkers, which the next ones here go on from.
	annealed, begun schedule
	// rivals is the mass of the other modes, on the same scale.
	rivals float64
	// unpatched is true if one chart will do for each mode.
	unpatched bool
}

// spare is a place whose log mass is about lag behind that of the heaviest mode.
type spare struct {
	state
	lag float64
}

const (
	// Troupes go out to leastTroupes places, and then for as long as troupeWork lasts.
	leastTroupes = 8
	troupeWork   = 5e8
	mostModes    = 40
	// mostUncharted is the share of the posterior that a reference may leave out. It is
	// counted in the free energy's error.
	mostUncharted = 0.03
	// A mode whose log mass is this far behind the best is negligible.
	negligible = 9
)

// newSurvey fits a reference to the mode at each summit, and to any other in which an
// annealed walker ends. With an error it returns what it has.
func newSurvey(ctx context.Context, s *space) (_ *survey, err error) {
	v := &survey{space: s, prior: explorePrior(s)}
	if v.search, err = newSearch(ctx, s, v.prior); err != nil {
		return v, err
	}
	return v, v.findModes(ctx)
}

// hotter is the survey at a higher temperature, where modes and labellings may have merged, and
// broad modes that were negligible may hold most of the mass.
func (v *survey) hotter(ctx context.Context, s *space) (_ *survey, err error) {
	var known []state
	for _, m := range v.modes {
		known = append(known, s.highest(m.draws))
	}
	there := &survey{space: s, prior: v.prior, begun: v.annealed.hotterThan(s.powers.Likelihood)}
	if there.search, err = v.search.repeated(ctx, s, v.prior, known); err != nil {
		return nil, err
	}
	return there, there.findModes(ctx)
}

func (v *survey) findModes(ctx context.Context) error {
	if !v.space.tilts && v.space.rough() {
		return nil
	}
	if v.search.misleading() {
		v.scout(ctx, 0, 4)
	}
	v.tourBranches(ctx)
	for round := 1; round == 1 && !v.search.misleading() || round < 4 && len(v.modes) > 1 && v.uncharted < mostUncharted; round++ {
		v.scout(ctx, round, 2)
	}
	v.spares = slices.DeleteFunc(v.spares, func(p spare) bool { return v.explained(p.state) })
	v.measureUncovered()
	return ctx.Err()
}

// tour considers each basin of the search.
func (v *survey) tour(ctx context.Context) {
	rising := 0
	for _, basin := range v.search.basins {
		// Climbs that were still rising end all along one neck.
		if !basin.arrived && !v.space.rough() {
			if rising++; rising > 2 {
				continue
			}
		}
		// A basin's volume is a rough guess, until some have been measured.
		doubt := 5 + float64(min(v.space.smooth, 20))
		if v.tried >= 5 {
			doubt = 0
		}
		lag := v.search.basins[0].weight - basin.weight
		v.consider(ctx, spare{basin.state, lag}, lag < negligible+doubt)
	}
}

// scout considers where some annealed walkers end, with so many moves at each stage.
func (v *survey) scout(ctx context.Context, round, moves int) {
	s := v.space
	if ctx.Err() != nil {
		return
	}
	v.annealed = v.anneal(ctx, s.options.Derive("scout", round), moves)
	ends := v.annealed[len(v.annealed)-1].ends()
	slices.SortStableFunc(ends, func(a, b state) int { return cmp.Compare(b.logs.Total(s.powers), a.logs.Total(s.powers)) })
	for _, end := range ends {
		// From a very wide prior, walkers may have been too brief to come near the data.
		if v.search.height(end) < v.search.summits[0].height-10*(s.window()+float64(s.smooth)) {
			continue
		}
		lag := 0.0
		if v.search.symmetry.fold(end.x); v.modes != nil {
			lag = v.modes[0].level - end.logs.Total(s.powers)
		}
		v.consider(ctx, spare{end, lag}, lag < s.window())
	}
}

func (v *survey) anneal(ctx context.Context, o ondo.Options, moves int) schedule {
	s, stages := v.space, v.begun
	if len(stages) == 0 {
		return cool(ctx, s, v.prior, v.search, o, troupeSize, moves)
	}
	v.begun = nil
	last := stages[len(stages)-1]
	t := newTroupe(s, o, troupeSize, last.ends(), only(last.chart, nil))
	return append(stages, t.annealAt(ctx, s.powers.Likelihood, v.search.symmetry, moves))
}

func (v *survey) explained(at state) bool {
	return slices.ContainsFunc(v.modes, func(m *mode) bool { return m.explains(v.space, at) })
}

// consider visits a place that is new and promising, and keeps any other new one as a spare.
func (v *survey) consider(ctx context.Context, p spare, promising bool) {
	if ctx.Err() != nil {
		return
	}
	if v.modes != nil {
		if v.explained(p.state) {
			return
		}
		// The prior's whole mass is 1, so no mode weighs much more than its likelihood.
		s := v.space
		bound := v.modes[0].logMass - s.powers.Likelihood*p.logs.Likelihood - float64(len(s.coordinates))
		if !promising || bound > negligible {
			v.spares = append(v.spares, spare{p.state, max(p.lag, bound, negligible)})
			return
		}
	}
	if v.tried >= leastTroupes && v.effort*v.space.cost > troupeWork || len(v.modes) == mostModes || v.tried > 2*mostModes {
		v.uncharted += math.Exp(-max(0, p.lag))
		return
	}
	v.visit(ctx, p.state)
}

// visit sends a troupe from a point, and keeps its mode if that is new and matters.
func (v *survey) visit(ctx context.Context, start state) {
	s, o := v.space, v.space.options.Derive("mode", v.tried)
	v.tried++
	e := s.borrow()
	t := newTroupe(s, o, troupeSize, []state{start}, only(s.localChart(e, o.Stream("chart", 0), v.search.funnel, start.x), v.search.symmetry))
	s.giveBack(e)
	defer func() { v.effort += t.effort }()
	isNew := func() bool {
		known := 0
		for _, w := range t.walkers {
			if v.explained(w.state) {
				known++
			}
		}
		return 2*known < len(t.walkers)
	}
	// Until it has settled, a troupe's measure of its mass is rough.
	hopeless := func() bool { return v.modes != nil && v.behind(t.weigh(t.reference), 30+float64(s.smooth)/4) }
	if !t.settle(ctx, func() bool { return isNew() && !hopeless() }) || ctx.Err() != nil {
		return
	}
	if top := s.highest(t.states()); v.search.space == s && v.tried < leastTroupes && v.search.overtaken(top) {
		v.visit(ctx, top)
		return
	}
	m := t.weigh(t.reference)
	if !v.behind(m, 2*negligible) {
		if m = t.finish(ctx, 1); !isNew() || ctx.Err() != nil {
			return
		}
	}
	if !v.behind(m, negligible) && !v.unpatched {
		m = t.patch(ctx, m)
	}
	v.admit(m)
}

func (v *survey) behind(m *mode, by float64) bool {
	return v.modes != nil && m.mostMass < v.modes[0].logMass-by
}

// admit adds a mode, and makes spares of those that are negligible.
func (v *survey) admit(m *mode) {
	v.modes = append(v.modes, m)
	slices.SortStableFunc(v.modes, func(a, b *mode) int { return cmp.Compare(b.logMass, a.logMass) })
	v.modes = slices.DeleteFunc(v.modes, func(m *mode) bool {
		if !v.behind(m, negligible) {
			return false
		}
		v.spares = append(v.spares, spare{v.space.highest(m.draws), v.modes[0].logMass - m.mostMass})
		return true
	})
	v.anchor, v.rivals = v.space.highest(v.modes[0].draws), 0
	for _, m := range v.modes[1:] {
		if !v.modes[0].explains(v.space, v.space.highest(m.draws)) {
			v.rivals += math.Exp(m.logMass - v.modes[0].logMass)
		}
	}
}

func (s *space) highest(states []state) state {
	return slices.MaxFunc(states, func(a, b state) int { return cmp.Compare(a.logs.Total(s.powers), b.logs.Total(s.powers)) })
}

// complete reports whether the modes can stand for the posterior: every place that could
// matter has been visited, and the searches had stopped finding better ones.
func (v *survey) complete() bool {
	covered := v.modes != nil && v.uncharted < mostUncharted && v.uncovered < mostUncovered
	return covered && v.search.settled && !math.IsNaN(v.modes[0].misfit) && (len(v.modes) == 1 || !v.space.rough())
}

// moved gives the spares with their lags in another system, given a state's log density there.
func (v *survey) moved(density func(state) float64) []spare {
	gain := func(at state) float64 { return density(at) - at.logs.Total(v.space.powers) }
	spares := slices.Clone(v.spares)
	if len(spares) > 0 {
		best := gain(v.anchor)
		for i, p := range spares {
			spares[i].lag += best - gain(p.state)
		}
	}
	return spares
}
