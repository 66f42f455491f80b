package factor

import (
	"cmp"
	"context"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
)

// tuner learns the noise, the prior scale or both, by the variational free energy. Its system has
// the largest rank allowed.
type tuner struct {
	*system
	options                ondo.Options
	learnNoise, learnScale bool
	// leastRank is the least allowed, and open is true if the rank is to be chosen.
	leastRank int
	open      bool
	// thoroughNext asks more of the next poisson search, and optima has the best that was found at each rank.
	thoroughNext bool
	optima       map[int]*poissonSolution
}

func (m *Model) newTuner(settings ondo.Settings, o ondo.Options) (t *tuner, err error) {
	rank := settings[rankName]
	t = &tuner{
		options: o, learnNoise: settings[noiseVar].Auto, learnScale: settings[priorScale].Auto,
		open: len(rank.Numbers) == 0, leastRank: int(settings.Number(rankName, float64(max(1, rank.From)))),
	}
	top := t.leastRank
	if t.open {
		top = cmp.Or(rank.To, min(m.Rows, m.Columns))
		// Only the closed form is cheap at any rank.
		if !t.learnScale || m.gaps != nil || m.family(settings) == Poisson {
			top = min(top, ondo.MaxSize)
		}
	}
	t.system, err = m.at(withRank(settings, top))
	return t, err
}

func withRank(settings ondo.Settings, rank int) ondo.Settings {
	return settings.With(rankName, ondo.Number(float64(rank)))
}

// search is [ondo.TuningPlan.Search]. The iterations learn as they go, and leave nothing to search.
func (m *Model) search(settings ondo.Settings, _ ondo.Tuning, o ondo.Options) (*ondo.Search, error) {
	t, err := m.newTuner(settings, o)
	if err != nil {
		return nil, err
	}
	if t.family == Gaussian && m.gaps == nil {
		return t.closedForm(), nil
	}
	return &ondo.Search{Settings: func(ctx context.Context, _ []float64) (ondo.Settings, error) {
		return t.withGaps(ctx)
	}}, nil
}

// closedForm searches for the noise, with the scales and the rank at their best for each.
func (t *tuner) closedForm() *ondo.Search {
	a, scales := t.newAnalytic(t.options.Threads), t.scales
	if t.learnScale {
		scales = slices.Repeat([]float64{learnt}, t.rank)
	}
	// A point has the noise, unless that is given.
	solve := func(point []float64) (energy, noise float64, components []shrunk) {
		noise = append(slices.Clip(point), t.noise)[0]
		energy, components = a.solve(noise, scales)
		// Under one scale the costs rise, so the best rank drops those that are positive.
		keep := slices.IndexFunc(components, func(c shrunk) bool { return c.cost > 0 })
		if keep >= 0 && t.open && !t.learnScale {
			energy, components = a.solve(noise, scales[:max(keep, t.leastRank)])
		}
		return energy, noise, components
	}
	plan := &ondo.Search{
		Cost: func(_ context.Context, point []float64) float64 {
			energy, _, _ := solve(point)
			return energy
		},
		Settings: func(_ context.Context, point []float64) (ondo.Settings, error) {
			var found []float64
			_, noise, components := solve(point)
			for _, c := range components {
				found = append(found, c.scale)
			}
			return t.learnt(noise, found), nil
		},
	}
	if t.learnNoise {
		// The free energy's rounding grows with the number of cells.
		plan.Spans, plan.Precision = []ondo.Span{a.noiseSpan()}, 1e-9+1e-13*t.beta*a.freedom
	}
	return plan
}

// learnt gives what was asked for. Learnt scales decide the rank: a component that is dropped has the scale 0.
func (t *tuner) learnt(noise float64, scales []float64) ondo.Settings {
	settings, rank := ondo.Settings{}, max(t.leastRank, len(scales))
	if t.learnNoise {
		settings[noiseVar] = ondo.Number(noise)
	}
	if t.learnScale {
		settings[priorScale] = ondo.Number(slices.Concat(scales, make([]float64, rank-len(scales)))...)
		if t.open {
			settings[rankName] = ondo.Range(rank, rank)
		}
	}
	return settings
}

// iterate leaves any warning to the fit, which searches again at what is learnt.
func (t *tuner) iterate(ctx context.Context, m *masked) (*gaussianSolution, error) {
	solved, _, err := meanfield.Variational.Confirm(ctx, meanfield.Pose(m.system, m.problem()), t.options)
	if err != nil && m.learnNoise {
		err = explainNoise(ctx, err)
	}
	found, _ := solved.(*gaussianSolution)
	return found, err
}

// explainNoise gives the usual cause of the failure of an iteration that learns the noise.
func explainNoise(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return ondo.Invalid("the noise cannot be learnt, as happens when the rank fits the cells exactly: " +
		"give `noise_var`, or a lower `rank`")
}

func (t *tuner) withGaps(ctx context.Context) (ondo.Settings, error) {
	found, err := t.iterate(ctx, &masked{t.system, t.learnNoise, t.learnScale || t.open})
	if err == nil && t.open && !t.learnScale {
		// The noise is learnt again, under the given scale, at the rank that was found.
		fixed := *t.system
		fixed.rank = max(t.leastRank, found.kept)
		fixed.scales = fixed.scales[:fixed.rank]
		found, err = t.iterate(ctx, &masked{&fixed, t.learnNoise, false})
	}
	if err != nil {
		return nil, err
	}
	return t.learnt(found.learntNoise, found.learntScales), nil
}

// largest is [ondo.SizePlan.Largest], for a given prior scale: two more than seem needed.
func (m *Model) largest(ctx context.Context, settings ondo.Settings, o ondo.Options) (ondo.System, error) {
	t, err := m.newTuner(settings.With(rankName, ondo.Auto()), o)
	if err != nil {
		return nil, err
	}
	beyond := func(needed int) (ondo.System, error) { return m.At(withRank(settings, min(needed+2, t.rank))) }
	switch {
	case t.family == Poisson:
		best, err := t.bestRank(ctx, settings)
		if err != nil {
			return nil, err
		}
		return beyond(best.of.rank)
	case m.gaps != nil:
		found, err := t.iterate(ctx, &masked{t.system, false, true})
		if err != nil {
			return nil, err
		}
		return beyond(found.kept)
	}
	_, components := t.newAnalytic(o.Threads).solve(t.noise, slices.Repeat([]float64{learnt}, t.rank))
	return beyond(len(components))
}
