package factor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/stats/search"
)

// Plan implements [ondo.Planner].
func (m *Model) Plan(task ondo.Task) ondo.Plan {
	task.Settings = implied(m.withRivals(task))
	plan := ondo.Plan{
		Settings: task.Settings,
		Engines:  func(ondo.System) []ondo.Engine { return []ondo.Engine{meanfield.Variational} },
		Size:     ondo.SizePlan{Largest: m.largest},
		Tuning:   ondo.TuningPlan{Search: m.search},
		Singular: true,
		Verdict:  ondo.VerdictPlan{Stability: stability, Theory: m.theory},
	}
	if m.chosen == nil && m.hasChoice(task.Settings) {
		plan.Tuning.Learn = func(ctx context.Context) (*ondo.Learnt, error) { return m.choose(ctx, task) }
	}
	learnt := func(name string) bool { return task.Settings[name].Auto }
	if m.family(task.Settings) == Poisson &&
		slices.ContainsFunc([]string{priorScale, dispersionName, rowShape, columnShape}, learnt) {
		plan.Tuning.Learn = func(ctx context.Context) (*ondo.Learnt, error) { return m.learnPoisson(ctx, task) }
	}
	return plan
}

// withRivals leaves to the free energy what a task has not settled. Only variational Bayes for one matrix, at
// temperature 1, has the rivals by default.
func (m *Model) withRivals(task ondo.Task) ondo.Settings {
	given := task.Settings
	_, tempered := given[ondo.Temperature]
	variational := task.Engine == "" || task.Engine == meanfield.Variational.Name()
	usual := m.repeats == 1 && !tempered && variational
	if m.family(given) == Poisson {
		counts, err := m.poisson()
		if err == nil && (!counts.whole || usual && len(given[rankName].Numbers) == 0) {
			return overlay(ondo.Settings{dispersionName: ondo.Auto()}, given)
		}
		return given
	}
	if usual && len(given[noiseVar].Numbers) == 0 && cmp.Or(given[centreName].Word, weighed) == weighed {
		return overlay(ondo.Settings{centreName: ondo.Word(weighed), noiseName: ondo.Word(weighed)}, given)
	}
	return given
}

// implied adds to some settings. A list of prior scales fixes the rank; and if the rank
// is open the scale is learnt, which finds the rank with it.
func implied(settings ondo.Settings) ondo.Settings {
	rank, ranked := settings[rankName]
	scale, scaled := settings[priorScale]
	unbounded := !ranked || rank.Auto && rank.To == 0
	switch {
	case !ranked && len(scale.Numbers) > 1:
		return settings.With(rankName, ondo.Number(float64(len(scale.Numbers))))
	case !scaled && unbounded:
		return settings.With(priorScale, ondo.Auto())
	}
	return settings
}

// Iterable implements [meanfield.System].
func (*system) Iterable(m meanfield.Method) bool { return m == meanfield.Variational }

// Problem implements [meanfield.System].
func (s *system) Problem(ctx context.Context, _ meanfield.Method, o ondo.Options) (*meanfield.Problem, error) {
	switch {
	case s.family == Poisson:
		g := s.newGamma(false)
		p := g.problem()
		if from := s.model.starts[s.rank]; from != nil {
			// A thorough search in learning has tried the moves already.
			g.thorough = from.thorough
			g.startFrom(p, from)
		}
		return p, ctx.Err()
	case s.model.gaps != nil:
		return (&masked{system: s}).problem(), ctx.Err()
	}
	return meanfield.Solved(func() meanfield.Solution { return s.newAnalytic(o.Threads).solution() }), ctx.Err()
}

// stability looks along the amount of data and the hyperparameters that were not learnt.
func stability(solved ondo.System, r ondo.Request) ondo.Stability {
	// Nothing is refitted at the other settings, so the place of a transition is rough.
	const slack = 1.25
	settings, rows := solved.Settings(), float64(solved.Len())
	axes := slices.DeleteFunc(hypers(), func(h ondo.Hyper) bool {
		_, used := settings[h.Name]
		// The bounds that stand in for refits hold only at the fit's own dispersion.
		held := h.Name == ondo.Temperature || h.Name == dispersionName
		return !used || h.Kind != ondo.Scale || held || slices.Contains(r.Learnt, h.Name)
	})
	data := ondo.Hyper{Name: ondo.Rows, Below: rows}
	var answer ondo.Regime
	var theory []ondo.PhaseAxis
	var contested string
	switch s := solved.(type) {
	case *gaussianSolution:
		settings, answer = s.of.settings, s.regime(slices.Contains(r.Learnt, priorScale))
		contested = s.of.model.chosen.contested(s.kept)
		if s.complete() {
			data.Below = 0 // the singular values can be forecast for more data too
		}
	case *poissonSolution:
		answer, contested = s.regime, closeRank(r.Result)
		if s.hasSpare() {
			theory = ondo.Regime(s.of.model.spareRegime).Along(settings, 0, axes...)
		}
	default:
		return ondo.Stability{Unexamined: "No transition was looked for. The boundaries known for this model are " +
			"those of variational Bayes, which the engine meanfield checks; " +
			"a scan will show those of the exact posterior."}
	}
	for i := range theory {
		theory[i].Asymptotic = true
	}
	settings = settings.With(ondo.Rows, ondo.Number(rows))
	measured := answer.Along(settings, slack, slices.Insert(axes, 0, data)...)
	return ondo.Stability{Answer: answer(settings), Axes: append(measured, theory...), Contested: contested}
}

// closeRank names another rank that is close behind, if there is one.
func closeRank(result *ondo.Result) string {
	for _, c := range result.Candidates {
		rank, gap := int(c.Hyper.Number(rankName, 0)), c.FreeEnergy.Value-result.FreeEnergy.Value
		if rank != int(result.Hyper.Number(rankName, 0)) && gap < closeRival {
			return fmt.Sprintf("A fit of %s is only %.1f nats behind.", componentWords(rank), gap)
		}
	}
	return ""
}

// spareRegime is what becomes of a spare poisson component: whichever adds less to the factor of log n.
func (m *Model) spareRegime(settings ondo.Settings) string {
	shapes := [2]float64{settings.Number(rowShape, defaultShape), settings.Number(columnShape, defaultShape)}
	if emptyCost(m.sides(), shapes) <= float64(m.Rows+m.Columns)/2 {
		return "spare components empty"
	}
	return "spare components merge with others"
}

// theory gives the values of one hyperparameter at which variational Bayes changes phase:
// where spare poisson components stop emptying as the repeats grow, or where a singular
// value of a complete gaussian matrix meets the threshold.
func (m *Model) theory(along string, settings ondo.Settings, engine string) []float64 {
	s, err := m.at(settings)
	if err != nil || engine != meanfield.Variational.Name() || m.hasChoice(settings) {
		return nil
	}
	changes := func(regime ondo.Regime, size float64) []float64 {
		return search.Changes(func(x float64) string { return regime(s.settings.Moved(along, x)) }, 1e-8*size, 1e8*size)
	}
	if s.family == Poisson && s.rank > 1 && (along == rowShape || along == columnShape) {
		return changes(m.spareRegime, 1)
	}
	power := map[string]float64{noiseVar: 1, priorScale: 0.5}[along] // of the cells' mean square
	if closedForm := s.family == Gaussian && m.gaps == nil; closedForm && power > 0 && !settings[noiseVar].Auto {
		regime := s.newAnalytic(1).solution().regime(settings[priorScale].Auto)
		return changes(regime, math.Pow(s.gaussian.meanSquare(), power))
	}
	return nil
}
