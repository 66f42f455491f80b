package hmc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Switched is a [System] with a few discrete nodes that many terms share, such as a model
// indicator or a change point. Each of their values may have a mode of its own. A narrow
// one can hide within a broad one, where neither a climb nor a ladder comes upon it.
type Switched interface {
	System
	// Switches lists the values of each such node, whether it is summed out or is a rough coordinate.
	Switches() [][]float64
	// Given is the joint density of the same coordinates and of one value of each. Its
	// moves set the switches that are coordinates to those values.
	Given(values []float64) System
	// DrawSwitches gives their values in a draw, drawing those that are summed out.
	DrawSwitches(x []float64) []float64
}

// BranchEvaluator is an [Evaluator] of a [Switched] system that can take each point given values
// of its own for the switches. Those may come from a fit to other rows, which had other switches;
// the answer is then for the whole system.
type BranchEvaluator interface {
	EvaluateGiven(points []*Point, values [][]float64)
}

const (
	// fewValues is the most of a switch that chooses among models, and not a place along a series.
	fewValues = 8
	// mostBranches bounds those that are sampled, since each adds to the cost of the reference's
	// density. Up to so many, all are tried. Beyond, one switch is changed at a time from each mode.
	mostBranches = 256
	// The climbs from one mode may cost as much as wholeClimbs on the whole system do, or twice
	// searchWork, and are never fewer than leastClimbs.
	wholeClimbs = 12
	leastClimbs = 64
	// mostStarts bounds those for one combination.
	mostStarts = 8
	// guessError is about the error, in nats, of a log mass that is guessed from curvatures.
	guessError = 3
)

// branch is the posterior given one combination of the switches' values.
type branch struct {
	values []float64
	// search has the branch's own space, and at least one basin.
	search *search
}

// weight is a guess at the log mass.
func (b *branch) weight() float64 { return b.search.basins[0].weight }

// switchSearch looks for the mode of each combination of values.
type switchSearch struct {
	survey *survey
	system Switched
	tried  map[string]bool
	// thorough is true if every branch that matters is to have a reference of its own.
	thorough bool
	// logMass adds up the weights of all the branches.
	logMass float64
	// visits counts the branches that the modes did not explain, and were sampled.
	visits int
	// uncharted holds the weights of those that could not be afforded, by combination.
	uncharted map[string]float64
}

func combination(values []float64) string { return fmt.Sprint(values) }

// newSwitchSearch is nil for a system without switches.
func newSwitchSearch(v *survey) *switchSearch {
	system, ok := v.space.system.(Switched)
	if !ok || len(v.space.coordinates) == 0 || system.Switches() == nil {
		return nil
	}
	w := &switchSearch{
		survey: v, system: system, tried: map[string]bool{}, logMass: math.Inf(-1), uncharted: map[string]float64{},
	}
	// One mode of the whole serves many values of a change point.
	ordered := slices.ContainsFunc(system.Switches(), func(values []float64) bool { return len(values) > fewValues })
	w.thorough = w.enumerable() && !ordered && w.separable()
	return w
}

// tourBranches is tour, together with a search for the modes of any switches' values.
func (v *survey) tourBranches(ctx context.Context) {
	v.switches = newSwitchSearch(v)
	// Branches that can all be sampled go first, since each is nearer to normal than their
	// sum, and costs only a part of it.
	if v.switches != nil && v.switches.thorough {
		v.switches.explore(ctx, []state{v.search.basins[0].state})
		v.tour(ctx)
		return
	}
	v.tour(ctx)
	if v.switches != nil {
		v.switches.explore(ctx, v.tops())
	}
}

// tops gives a high point of each mode.
func (v *survey) tops() (tops []state) {
	for _, m := range v.modes {
		tops = append(tops, v.space.highest(m.draws))
	}
	return tops
}

// enumerable reports whether every combination of values can be tried.
func (w *switchSearch) enumerable() bool {
	count := 1.0
	for _, values := range w.system.Switches() {
		count *= float64(len(values))
	}
	return count <= mostBranches
}

// separable reports whether a branch can be sampled alone. That would break a symmetry, and
// give a rough switch no spread.
func (w *switchSearch) separable() bool {
	return w.survey.search.symmetry == nil && !w.survey.space.rough()
}

// explore adds the modes of the branches around some points, the heaviest first, and looks
// around each new one.
func (w *switchSearch) explore(ctx context.Context, from []state) {
	var waiting []*branch
	for _, at := range from {
		waiting = append(waiting, w.climbAround(ctx, w.system.DrawSwitches(at.x), at.x)...)
	}
	for len(waiting) > 0 && ctx.Err() == nil {
		slices.SortStableFunc(waiting, func(a, b *branch) int { return cmp.Compare(b.weight(), a.weight()) })
		heaviest := waiting[0]
		waiting = waiting[1:]
		if w.consider(ctx, heaviest) {
			waiting = append(waiting, w.climbAround(ctx, heaviest.values, heaviest.search.basins[0].x)...)
		}
	}
}

// around lists the combinations near one that have not been tried.
func (w *switchSearch) around(centre []float64) [][]float64 {
	all, enumerable := [][]float64{centre}, w.enumerable()
	for i, values := range w.system.Switches() {
		from := all[:1]
		if enumerable {
			from = all
		}
		for _, old := range from {
			for _, value := range values {
				if value != old[i] {
					all = append(all, slices.Concat(old[:i], []float64{value}, old[i+1:]))
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(values []float64) bool { return w.tried[combination(values)] })
}

// climbAround finds the modes of the combinations near one, from its own mode x and from
// draws of the prior. If they are too many, as a change point's are, it takes an even selection.
func (w *switchSearch) climbAround(ctx context.Context, centre, x []float64) (branches []*branch) {
	v, all := w.survey, w.around(centre)
	if len(all) == 0 {
		return nil
	}
	work := max(2*searchWork/climbCost, wholeClimbs*v.space.cost)
	climbs := max(leastClimbs, int(work/newSpace(ctx, w.system.Given(centre), v.space.options).cost))
	if w.enumerable() && w.separable() {
		climbs = max(climbs, len(all))
	}
	count := min(len(all), climbs)
	for i := range count {
		values := all[i*len(all)/count]
		w.tried[combination(values)] = true
		starts := v.search.starts[:min(len(v.search.starts), mostStarts, climbs/count-1, 2*leastClimbs/len(all))]
		if b := w.climb(ctx, values, append([]state{{x: x}}, starts...)); b != nil {
			branches, w.logMass = append(branches, b), floats.LogSumExp([]float64{w.logMass, b.weight()})
		}
	}
	return branches
}

// climb is nil if the values make every start impossible.
func (w *switchSearch) climb(ctx context.Context, values []float64, starts []state) *branch {
	if ctx.Err() != nil {
		return nil
	}
	v := w.survey
	s := newSpace(ctx, w.system.Given(values), v.space.options.Derive("branch", len(w.tried)))
	h := &search{space: s, hierarchy: v.search.hierarchy, funnel: v.search.funnel, starts: s.reweighed(starts)}
	if len(h.starts) == 0 {
		return nil
	}
	h.climbFrom(ctx, h.starts, true)
	e := s.borrow()
	defer s.giveBack(e)
	h.gather(e, v.prior)
	if len(h.basins) == 0 || math.IsInf(possible(h.basins[0].weight), -1) {
		return nil
	}
	return &branch{values, h}
}

// consider samples a branch that may matter and that the modes do not explain. It reports
// whether that gave a new mode.
func (w *switchSearch) consider(ctx context.Context, b *branch) bool {
	v, lag := w.survey, w.logMass-b.weight()
	found := slices.DeleteFunc(w.typical(b), w.covered)
	if len(found) == 0 {
		return false
	}
	// Every value of a small switch is worth a look, since the guess may be far off in many dimensions.
	margin := float64(guessError)
	if len(w.tried) <= leastTroupes {
		margin += v.space.window() + float64(v.space.smooth)
	}
	switch {
	case lag > margin-math.Log(mostUncharted):
		if len(v.spares) < mostModes {
			v.spares = append(v.spares, spare{found[0], max(lag, negligible)})
		}
		return false
	case w.visits >= leastTroupes && v.effort*v.space.cost > troupeWork || w.visits == mostBranches:
		v.uncharted += math.Exp(-lag)
		w.uncharted[combination(b.values)] = b.weight()
		return false
	}
	w.visits++
	before := slices.Clone(v.modes)
	if w.separable() {
		w.visit(ctx, b)
	} else {
		v.visit(ctx, found[0])
	}
	return !slices.Equal(before, v.modes)
}

// covered reports whether a state needs no new mode. A thorough search asks that one mode give
// most of the density there: a low spike on a broad mode is explained, but its steps would diverge.
func (w *switchSearch) covered(at state) bool {
	if !w.thorough {
		return w.survey.explained(at)
	}
	return slices.ContainsFunc(w.survey.modes, func(m *mode) bool {
		strict := *m
		strict.highest = min(m.highest, m.mostMass+m.misfit+0.5)
		return strict.explains(w.survey.space, at)
	})
}

// typical gives a branch's mode and a few points around it, as states of the whole system. The
// mode alone would not do: that of a broad branch may lie within a narrow one.
func (w *switchSearch) typical(b *branch) []state {
	const around = 3
	s, top := b.search.space, b.search.basins[0].x
	e, rng, p := s.borrow(), s.options.Stream("typical", 0), newPlace(s.smooth)
	defer s.giveBack(e)
	points, near := []state{{x: slices.Clone(top)}}, only(s.localChart(e, rng, b.search.funnel, top), nil)
	for range around {
		x := slices.Clone(top)
		near.draw(&p, rng, x)
		points = append(points, state{x: x})
	}
	for _, at := range points {
		w.survey.search.symmetry.fold(at.x)
	}
	return w.survey.space.reweighed(points)
}

// visit fits a reference to a branch alone, so that walkers cannot drift from a narrow mode
// into a broad one around it.
func (w *switchSearch) visit(ctx context.Context, b *branch) {
	v := w.survey
	given := &survey{space: b.search.space, prior: v.prior, search: b.search, tried: leastTroupes}
	given.visit(ctx, b.search.basins[0].state)
	v.effort += given.effort * given.space.cost / v.space.cost
	if given.modes == nil || ctx.Err() != nil {
		return
	}
	m := given.modes[0]
	m.draws = v.space.reweighed(m.draws)
	if !slices.ContainsFunc(m.draws, func(at state) bool { return !w.covered(at) }) {
		return
	}
	// Tempering the sum of the branches tempers the switches' prior too, which shifts each by a constant.
	shift := math.Inf(1)
	for _, at := range m.draws {
		for _, alone := range given.space.reweighed([]state{at}) {
			shift = min(shift, at.logs.Total(v.space.powers)-alone.logs.Total(v.space.powers))
		}
	}
	m.highest, m.logMass, m.mostMass, m.level = m.highest+shift, m.logMass+shift, m.mostMass+shift, m.level+shift
	for _, c := range m.charts {
		c.switches = b.values
	}
	v.admit(m)
}

// doubt says why the draws are not to be trusted, if they leave out much of the branches that
// have no reference. Only the ladder's own moves can have brought those in.
func (w *switchSearch) doubt(draws [][]float64) string {
	if w == nil || len(w.uncharted) == 0 || len(draws) == 0 {
		return ""
	}
	expected := 0.0
	for _, weight := range slices.Sorted(maps.Values(w.uncharted)) {
		expected += math.Exp(weight - w.logMass)
	}
	count, seen := min(len(draws), 1000), 0.0
	for i := range count {
		if _, ok := w.uncharted[combination(w.system.DrawSwitches(draws[i*len(draws)/count]))]; ok {
			seen += 1 / float64(count)
		}
	}
	if expected < mostUncharted || seen > expected/2 {
		return ""
	}
	return fmt.Sprintf("The runs do not move freely between the values of the shared discrete nodes: some that seem to hold "+
		"%.0f%% of the posterior have %.0f%% of the draws. Fix those nodes with --set, and compare the free energies.", 100*expected, 100*seen)
}
