package factor

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/stats/search"
)

// learnPoisson is [ondo.TuningPlan.Learn]. The model that it gives starts from the optima that were found on the way.
func (m *Model) learnPoisson(ctx context.Context, task ondo.Task) (*ondo.Learnt, error) {
	t, err := m.newTuner(task.Settings, task.Options)
	if err != nil {
		return nil, err
	}
	found, err := t.poisson(ctx, task.Settings)
	if err != nil {
		return nil, err
	}
	started, tuned := *m, ondo.Tuned{Method: ondo.Evidence}
	started.starts = t.optima
	for _, hyper := range hypers() {
		if _, ok := found[hyper.Name]; ok && hyper.Kind != ondo.Size {
			tuned.Learnt = append(tuned.Learnt, hyper.Name)
		}
	}
	return &ondo.Learnt{Model: byRank{&started, found}, Settings: overlay(task.Settings, found), Tuned: tuned}, nil
}

// byRank gives each rank the scale and the dispersion that were learnt for it. Under those of the best rank, a
// close rival would seem far behind.
type byRank struct {
	*Model
	// learnt holds the settings of the best rank.
	learnt ondo.Settings
}

// At implements [ondo.Model].
func (m byRank) At(settings ondo.Settings) (ondo.System, error) {
	own := m.starts[int(settings.Number(rankName, 1))]
	if own == nil {
		return m.Model.At(settings)
	}
	isLearnt := func(name string) bool {
		return m.learnt[name].Numbers != nil && slices.Equal(settings[name].Numbers, m.learnt[name].Numbers)
	}
	if isLearnt(priorScale) {
		settings = settings.With(priorScale, own.priorScale())
	}
	// Only the search pays for a dispersion other than 1, so it alone decides whether there is one.
	if isLearnt(dispersionName) && own.dispersion() != 1 && settings.Number(dispersionName, 1) != 1 {
		settings = settings.With(dispersionName, ondo.Number(own.dispersion()))
	}
	return m.Model.At(settings)
}

func (p *poissonSolution) priorScale() ondo.Setting {
	return ondo.Number(p.fit.at.priorMean * p.fit.at.priorMean)
}

// poisson learns the scale within the iteration, and the dispersion and any shapes by searching around it.
func (t *tuner) poisson(ctx context.Context, asked ondo.Settings) (ondo.Settings, error) {
	best, err := t.bestRank(ctx, asked)
	if err != nil {
		return nil, err
	}
	found := ondo.Settings{}
	if asked[rowShape].Auto || asked[columnShape].Auto {
		found = t.bestShapes(ctx, asked.With(dispersionName, best.of.settings[dispersionName]), best.of.rank)
		best, err = t.bestRank(ctx, overlay(asked, found))
	}
	if err == nil && asked[dispersionName].Auto {
		found[dispersionName] = best.of.settings[dispersionName]
	}
	if err == nil && t.learnScale {
		found[priorScale] = best.priorScale()
		if t.open {
			found[rankName] = ondo.Range(max(t.leastRank, best.of.rank-1), min(t.rank, best.of.rank+1))
		}
	}
	return found, err
}

func overlay(settings, others ondo.Settings) ondo.Settings {
	both := maps.Clone(settings)
	maps.Copy(both, others)
	return both
}

// bestShapes searches from very sparse priors to nearly normal ones, as precisely as the quick iteration allows.
func (t *tuner) bestShapes(ctx context.Context, asked ondo.Settings, rank int) ondo.Settings {
	plan := &ondo.Search{Precision: 0.05 + 1e-5*t.model.observed}
	for _, name := range []string{rowShape, columnShape} {
		if asked[name].Auto {
			plan.Spans = append(plan.Spans, ondo.Span{Name: name, Low: 0.02, High: 50, Start: defaultShape, Points: 5})
		}
	}
	shapes := func(point []float64) ondo.Settings {
		settings := ondo.Settings{}
		for i, span := range plan.Spans {
			settings[span.Name] = ondo.Number(point[i])
		}
		return settings
	}
	plan.Cost = func(ctx context.Context, point []float64) float64 {
		if solved, err := t.solveQuickly(ctx, overlay(asked, shapes(point)), rank, nil); err == nil {
			return solved.energy
		}
		return math.NaN()
	}
	return shapes(search.Minimise(ctx, plan, t.options.Threads).Best.Point)
}

// solveQuickly solves a poisson model at one rank, from the components that another solution
// has in use unless that is nil.
func (t *tuner) solveQuickly(ctx context.Context, settings ondo.Settings, rank int, from *poissonSolution,
) (*poissonSolution, error) {
	s, err := t.model.at(withRank(settings, rank))
	if err != nil {
		return nil, err
	}
	g, o := s.newGamma(t.learnScale), t.options.Derive("rank", rank)
	if t.thoroughNext {
		g.thorough, t.thoroughNext, o = true, false, o.Derive("thorough", 0)
	}
	quick := meanfield.Pose(s, g.quickProblem(from))
	solved, _, err := meanfield.Variational.Solve(ctx, quick, o)
	found, ok := solved.(*poissonSolution)
	if ok {
		found.thorough = g.thorough || from != nil && from.thorough && from.of.rank == rank
	}
	return found, err
}

// rankSearch looks for the rank of least free energy.
type rankSearch struct {
	*tuner
	settings ondo.Settings
	solve    func(context.Context, ondo.Settings, int, *poissonSolution) (*poissonSolution, error)
	best     *poissonSolution
	// top is the highest rank that may still gain.
	top int
}

// tried lists the ranks that have been solved, in order.
func (r *rankSearch) tried() []int { return slices.Sorted(maps.Keys(r.optima)) }

// bestRank tries ranks that grow by half, until some components stay empty or the free energy has risen
// twice. It then halves the gaps on either side of the best, and searches harder around that.
func (t *tuner) bestRank(ctx context.Context, settings ondo.Settings) (*poissonSolution, error) {
	r := &rankSearch{tuner: t, settings: settings, solve: t.solveQuickly, top: t.rank}
	if settings[dispersionName].Auto {
		r.solve = (&dispersionSearch{tuner: t}).solve
	}
	t.optima = map[int]*poissonSolution{}
	if err := r.grow(ctx); err != nil {
		return nil, err
	}
	if err := r.bisect(ctx); err != nil {
		return nil, err
	}
	// If the time is up now, what was found is still worth reporting.
	if err := r.refine(ctx); err != nil && ctx.Err() == nil {
		return nil, err
	}
	return r.best, nil
}

// try solves at a rank, and again without any components that stay empty.
func (r *rankSearch) try(ctx context.Context, rank int, from *poissonSolution) (float64, error) {
	solved, err := r.solve(ctx, r.settings, rank, from)
	if err != nil {
		return 0, err
	}
	if r.best == nil || solved.energy < r.best.energy {
		r.best = solved
	}
	if known := r.optima[rank]; known == nil || solved.energy < known.energy {
		r.optima[rank] = solved
	}
	if r.leastRank <= solved.kept && solved.kept < rank {
		r.top = min(r.top, rank)
		return r.try(ctx, solved.kept, solved)
	}
	return solved.energy, nil
}

func (r *rankSearch) grow(ctx context.Context) error {
	const cheapRank = 5 // past it the steps are long, and one rise is enough
	next := r.leastRank
	_, _, err := search.Size(1, ondo.MaxSize, 2, func(int) (float64, error) {
		if r.best != nil && slices.Max(r.tried()) >= min(r.top, 1+max(cheapRank, r.best.of.rank)) {
			return math.Inf(1), nil
		}
		rank := next
		next = min(r.top, rank+max(1, rank/2))
		return r.try(ctx, rank, nil)
	})
	return err
}

func (r *rankSearch) bisect(ctx context.Context) (err error) {
	for err == nil {
		rank, tried := r.best.of.rank, r.tried()
		at := slices.Index(tried, rank)
		switch below, above := rank-tried[max(0, at-1)], tried[min(len(tried)-1, at+1)]-rank; {
		case max(below, above) <= 1:
			return nil
		case below >= above:
			_, err = r.try(ctx, rank-below/2, nil)
		default:
			_, err = r.try(ctx, rank+above/2, nil)
		}
	}
	return err
}

// refine searches thoroughly from the best solution, at any rival rank beside it, while the best may move. A quick
// search of real counts can miss by hundreds of nats, or empty a component that is needed, and the settings would then
// be learnt at the wrong rank. The best rank needs the same only if a rival fills its components.
func (r *rankSearch) refine(ctx context.Context) (err error) {
	isFull := func(rank int) bool { return r.optima[rank] != nil && r.optima[rank].kept == rank }
	for refined := map[int]bool{}; err == nil; {
		own := r.best.of.rank
		ranks := lists.Filter([]int{own + 1, own - 1}, r.isRival)
		if slices.ContainsFunc(ranks, isFull) {
			ranks = slices.Insert(ranks, 0, own)
		}
		if ranks = slices.DeleteFunc(ranks, func(rank int) bool { return refined[rank] }); len(ranks) == 0 {
			return nil
		}
		refined[ranks[0]], r.thoroughNext = true, true
		_, err = r.try(ctx, ranks[0], r.best)
	}
	return err
}

// isRival reports whether a rank could be the best: it is untried, or behind by less than about the price of a
// component, which is a nat for each row and column.
func (r *rankSearch) isRival(rank int) bool {
	if known := r.optima[rank]; known != nil {
		return known.energy < r.best.energy+float64(r.model.Rows+r.model.Columns)
	}
	return r.leastRank <= rank && rank <= r.rank
}

// dispersionSearch learns the dispersion at each rank, starting from that of the nearest rank tried.
type dispersionSearch struct {
	*tuner
	found []*poissonSolution
}

// leastExcess is the least by which the dispersion of counts is taken to be over 1.
const leastExcess = 0.1

func (d *dispersionSearch) solve(ctx context.Context, settings ondo.Settings, rank int, from *poissonSolution,
) (*poissonSolution, error) {
	counts := d.system.poisson
	at := func(dispersion float64, from *poissonSolution) (*poissonSolution, error) {
		solved, err := d.solveQuickly(ctx, settings.With(dispersionName, ondo.Number(dispersion)), rank, from)
		if err == nil && solved.of.scatter != (poissonScatter{}) {
			solved.energy += math.Log(counts.observed) / 2 // Schwarz's cost of a parameter
		}
		return solved, err
	}
	best, err := at(d.start(rank), from)
	if err != nil {
		return nil, err
	}
	// The free energy is nearly a parabola in the log of the excess over the least dispersion.
	least, low := 0.0, math.Log(1e-10*counts.total/counts.observed)
	if counts.whole {
		least, low = 1, math.Log(leastExcess)
	}
	cost := func(x float64) float64 {
		solved, err := at(least+math.Exp(x), best)
		if err != nil {
			return math.Inf(1)
		}
		if solved.energy < best.energy {
			best = solved
		}
		return solved.energy
	}
	x, energy := math.Log(best.dispersion()-least), best.energy
	if x < low {
		x, energy = low, cost(low)
	}
	if best.dispersion() > least || energy-best.energy < math.Log(counts.observed)/2 {
		search.Line(cost, x, energy, low, 0.1+1e-5*counts.observed)
	}
	if counts.whole && 1 < best.dispersion() && best.dispersion() < 2 {
		cost(math.Inf(-1))
	}
	d.found = append(d.found, best)
	return best, ctx.Err()
}

func (d *dispersionSearch) start(rank int) float64 {
	if d.found == nil {
		return d.system.poisson.usualDispersion()
	}
	gaps := lists.Map(d.found, func(p *poissonSolution) float64 { return math.Abs(float64(p.of.rank - rank)) })
	return d.found[floats.MinIdx(gaps)].dispersion()
}

func (p *poissonSolution) dispersion() float64 { return p.of.settings.Number(dispersionName, 1) }
