package hmm

import (
	"context"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
)

var (
	_ ondo.Planner       = (*Model)(nil)
	_ ondo.Subsetter     = (*Model)(nil)
	_ meanfield.System   = (*system)(nil)
	_ gibbs.Bridgeable   = (*system)(nil)
	_ ondo.Parameterised = (*system)(nil)
	_ ondo.Describer     = (*system)(nil)
	_ ondo.Phased        = (*system)(nil)
	_ ondo.Observer      = (*system)(nil)
	_ ondo.Coster        = (*system)(nil)
	_ meanfield.Mover    = (*approximation)(nil)
	_ gibbs.Marginaliser = (*sampler)(nil)
	_ gibbs.System       = (*mode)(nil)
)

// usualWork, about a third of a second, bounds the sampling unless a tolerance is asked for.
const usualWork = 5e8

// Plan implements [ondo.Planner].
func (m *Model) Plan(task ondo.Task) ondo.Plan {
	// With the default named, a scan can tell that its stored cells had another.
	if familyOf(task.Settings) == "" {
		task.Settings = task.Settings.With(familyName, ondo.Word(learntFamily))
	}
	learn := func(ctx context.Context) (*ondo.Learnt, error) {
		learnt, err := m.learnt(ctx, task.Settings, task.Threads)
		if err != nil {
			return nil, err
		}
		learnt.bounded = task.Tolerance == 0 && task.Engine == "" && learnt.sizes.least < learnt.sizes.most
		return &ondo.Learnt{Model: learnt, Settings: task.Settings}, nil
	}
	mostWork := usualWork
	if task.Tolerance > 0 {
		mostWork = 0
	}
	verdict := ondo.VerdictPlan{Stability: unlessRough}
	if task.Settings[statesName].Numbers != nil {
		verdict.Stability = fixedStates
	}
	return ondo.Plan{
		Settings:   task.Settings,
		Verdict:    verdict,
		Bounded:    mostWork > 0,
		Engines:    func(ondo.System) []ondo.Engine { return []ondo.Engine{meanfield.Variational} },
		Refine:     ondo.Refinement{Measure: gibbs.Bridge{MostWork: mostWork}, Draw: gibbs.Engine{MostWork: mostWork}},
		Size:       ondo.SizePlan{Largest: m.largest, LogPrior: logSizePrior},
		Tuning:     ondo.TuningPlan{Learn: learn},
		Estimators: []ondo.Estimator{ondo.Mode, ondo.MAP},
	}
}

// unlessRough asks for the default search, unless the odds are too rough for it to tell anything.
func unlessRough(s ondo.System, r ondo.Request) ondo.Stability {
	if !r.Result.HasRoughOdds() {
		return ondo.Stability{Refit: true}
	}
	return ondo.Stability{
		Answer:     "about " + prose.Count(int(s.Settings().Number(statesName, 0)), "state"),
		Unexamined: "The odds between the numbers are lost in the sampling error, which a `tolerance` would narrow.",
	}
}

// fixedStates keeps the verdict from giving odds to a number that had no rival.
func fixedStates(s ondo.System, _ ondo.Request) ondo.Stability {
	states := prose.Count(int(s.Settings().Number(statesName, 0)), "state")
	return ondo.Stability{
		Answer: states, Smooth: "That number was given, so there is no other phase to change to.",
	}
}

// learnt is the model with the structures for some settings in hand.
func (m *Model) learnt(ctx context.Context, settings ondo.Settings, threads int) (*Model, error) {
	r, err := m.requestOf(settings)
	if err != nil {
		return nil, err
	}
	switch states := settings[statesName]; {
	case states.To > 0:
		r.least, r.most = states.From, states.To
	case states.Numbers != nil:
		r.least, r.most = int(states.Numbers[0]), int(states.Numbers[0])
	}
	learnt := *m
	learnt.sizes, err = m.learn(ctx, r, threads)
	return &learnt, err
}

// logSizePrior is a Poisson distribution with mean 1. A spare state costs so little free energy on a short
// series that a flat prior would leave the number to chance.
func logSizePrior(states int) float64 { return -numerics.LogGamma(float64(states + 1)) }

// largest is some states past the best bound that the search for structures found.
func (m *Model) largest(_ context.Context, settings ondo.Settings, _ ondo.Options) (ondo.System, error) {
	z, err := m.sizesFor(settings)
	if err != nil {
		return nil, err
	}
	return m.At(settings.With(statesName, ondo.Number(float64(min(z.most, z.leader().states+patience)))))
}
