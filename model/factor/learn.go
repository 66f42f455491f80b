package factor

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/stats/search"
)

// lesson is a request to learn the noise, the prior scale or both, by the variational
// free energy. Its system has the largest rank allowed.
type lesson struct {
	*system
	options      ondo.Options
	noise, scale bool
	// from is the least rank allowed, and open is true if the rank is to be chosen.
	from int
	open bool
}

func (m *Model) newLesson(settings ondo.Settings, o ondo.Options) (l *lesson, err error) {
	l = &lesson{options: o, noise: settings[noiseVar].Auto, scale: settings[priorScale].Auto}
	rank := settings[rankName]
	l.open, l.from = len(rank.Numbers) == 0, int(settings.Number(rankName, float64(max(1, rank.From))))
	top := l.from
	if l.open {
		if top = rank.To; top == 0 {
			top = min(m.Rows, m.Columns)
		}
		// Only the closed form is cheap at any rank.
		if !l.scale || m.gaps != nil || m.family(settings) == Poisson {
			top = min(top, ondo.MaxSize)
		}
	}
	l.system, err = m.at(settings.With(rankName, ondo.Number(float64(top))))
	return l, err
}

// Search implements [ondo.Searcher].
func (m *Model) Search(settings ondo.Settings, method ondo.Tuning, o ondo.Options) (*ondo.Search, error) {
	if method != ondo.Evidence {
		return nil, ondo.Invalid("this %s cannot be tuned by %s; it can by %s", modelName, method, ondo.Evidence)
	}
	l, err := m.newLesson(settings, o)
	switch {
	case err != nil:
		return nil, err
	case l.family == Poisson:
		return &ondo.Search{Settings: func(ctx context.Context, _ []float64) (ondo.Settings, error) { return l.poisson(ctx, settings) }}, nil
	case l.view.gaps != nil:
		return &ondo.Search{Settings: func(ctx context.Context, _ []float64) (ondo.Settings, error) { return l.withGaps(ctx) }}, nil
	}
	return l.complete(), nil
}

// complete searches for the noise, with the scales and the rank at their best for each.
func (l *lesson) complete() *ondo.Search {
	a, scales := l.newAnalytic(l.options.Threads), l.scales
	if l.scale {
		scales = slices.Repeat([]float64{learnt}, l.rank)
	}
	solve := func(point []float64) (energy float64, components []shrunk) {
		noise := l.system.noise
		if l.noise {
			noise = point[0]
		}
		energy, components = a.solve(noise, scales)
		// Under one scale the costs rise, so the best rank drops those that are positive.
		if keep := slices.IndexFunc(components, func(c shrunk) bool { return c.cost > 0 }); keep >= 0 && l.open && !l.scale {
			return a.solve(noise, scales[:max(keep, l.from)])
		}
		return energy, components
	}
	plan := &ondo.Search{
		Cost: func(_ context.Context, point []float64) float64 {
			energy, _ := solve(point)
			return energy
		},
		Settings: func(_ context.Context, point []float64) (ondo.Settings, error) {
			var found []float64
			_, components := solve(point)
			for _, c := range components {
				found = append(found, c.scale)
			}
			return l.settle(point, found), nil
		},
	}
	if l.noise {
		plan.Spans = []ondo.Span{a.noiseSpan(l.options.Threads)}
		plan.Precision = 1e-9 + 1e-13*l.beta*a.freedom
	}
	return plan
}

// settle gives what was asked for. Learnt scales decide the rank: a component that is
// dropped has the scale 0.
func (l *lesson) settle(noise, scales []float64) ondo.Settings {
	settings := ondo.Settings{}
	if l.noise {
		settings[noiseVar] = ondo.Number(noise[0])
	}
	if rank := max(l.from, len(scales)); l.scale {
		settings[priorScale] = ondo.Number(slices.Concat(scales, make([]float64, rank-len(scales)))...)
		if l.open {
			settings[rankName] = ondo.Range(rank, rank)
		}
	}
	return settings
}

// learner is a system whose iteration also learns hyperparameters.
type learner struct {
	*system
	problem *meanfield.Problem
}

func (l learner) Problem(context.Context, meanfield.Method, ondo.Options) (*meanfield.Problem, error) {
	return l.problem, nil
}

// iterate leaves any doubt to the fit, which searches again at what is learnt.
func (l *lesson) iterate(ctx context.Context, m *masked) (ondo.Settings, error) {
	solved, _, err := meanfield.Variational.Confirm(ctx, learner{m.system, m.problem()}, l.options)
	if err != nil && ctx.Err() == nil && m.learnNoise {
		return nil, ondo.Invalid("the noise cannot be learnt, as happens when the rank fits the cells exactly: give --noise-var, or a lower --rank")
	} else if err != nil {
		return nil, err
	}
	return solved.(*lowRank).learnt, nil
}

func (l *lesson) withGaps(ctx context.Context) (ondo.Settings, error) {
	found, err := l.iterate(ctx, &masked{l.system, l.noise, l.scale || l.open})
	if err == nil && l.open && !l.scale {
		// The noise is learnt again, under the given scale, at the rank that was found.
		fixed := *l.system
		fixed.rank = max(l.from, len(found[priorScale].Numbers))
		fixed.scales = fixed.scales[:fixed.rank]
		found, err = l.iterate(ctx, &masked{&fixed, l.noise, false})
	}
	if err != nil {
		return nil, err
	}
	return l.settle(found[noiseVar].Numbers, found[priorScale].Numbers), nil
}

// poisson learns the scale within the iteration, and any shapes by searching around it.
func (l *lesson) poisson(ctx context.Context, asked ondo.Settings) (ondo.Settings, error) {
	found := ondo.Settings{}
	rank, scale, err := l.bestRank(ctx, asked)
	if err != nil {
		return nil, err
	}
	var spans []ondo.Span
	for _, name := range []string{rowShape, columnShape} {
		if asked[name].Auto {
			spans = append(spans, ondo.Span{Name: name, Low: 0.02, High: 50, Start: defaultShape, Points: 5})
		}
	}
	if spans != nil {
		at := func(point []float64) ondo.Settings {
			settings := maps.Clone(asked)
			for i, span := range spans {
				settings[span.Name] = ondo.Number(point[i])
			}
			return settings
		}
		asked = at(search.Minimise(ctx, &ondo.Search{Spans: spans, Precision: 0.05 + 1e-5*l.model.observed, Cost: func(ctx context.Context, point []float64) float64 {
			solved, err := l.weigh(ctx, at(point), rank, nil)
			if err != nil {
				return math.NaN()
			}
			return solved.energy
		}}, l.options.Threads).Best.Point)
		for _, span := range spans {
			found[span.Name] = asked[span.Name]
		}
		if rank, scale, err = l.bestRank(ctx, asked); err != nil {
			return nil, err
		}
	}
	if l.scale {
		if found[priorScale] = ondo.Number(scale); l.open {
			found[rankName] = ondo.Range(max(l.from, rank-1), min(l.rank, rank+1))
		}
	}
	return found, nil
}

// weigh solves a poisson model at one rank, from the components that another solution
// has in use unless that is nil.
func (l *lesson) weigh(ctx context.Context, settings ondo.Settings, rank int, from *topics) (*topics, error) {
	s, err := l.model.at(settings.With(rankName, ondo.Number(float64(rank))))
	if err != nil {
		return nil, err
	}
	solved, _, err := meanfield.Variational.Solve(ctx, learner{s, s.newGamma(l.scale).quickProblem(from)}, l.options.Derive("rank", rank))
	if err != nil {
		return nil, err
	}
	return solved.(*topics), nil
}

// bestRank gives the best rank, and its scale. It tries ranks in growing steps until some
// components stay empty or the free energy has risen twice, and then halves the gaps.
func (l *lesson) bestRank(ctx context.Context, settings ondo.Settings) (best int, scale float64, err error) {
	least, tried, top := math.Inf(1), []int{}, l.rank
	var try func(rank int, from *topics)
	try = func(rank int, from *topics) {
		var solved *topics
		if solved, err = l.weigh(ctx, settings, rank, from); err != nil {
			return
		}
		if solved.energy < least {
			best, scale, least = rank, solved.at.mean*solved.at.mean, solved.energy
		}
		tried = slices.Compact(slices.Sorted(slices.Values(append(tried, rank))))
		if used := len(solved.used); used < rank && used >= l.from {
			top = min(top, rank)
			try(used, solved)
		}
	}
	for try(l.from, nil); err == nil; {
		at, last := slices.Index(tried, best), tried[len(tried)-1]
		below, above := best-tried[max(0, at-1)], tried[min(len(tried)-1, at+1)]-best
		switch {
		case last < top && (last == best || last < 6 && at >= len(tried)-2):
			try(min(top, last+max(1, last/2)), nil)
		case below > 1 && below >= above:
			try(best-below/2, nil)
		case above > 1:
			try(best+above/2, nil)
		default:
			return best, scale, nil
		}
	}
	return 0, 0, err
}

// Largest implements [ondo.Sizer], for a given prior scale: two more than seem needed.
func (m *Model) Largest(ctx context.Context, settings ondo.Settings, o ondo.Options) (ondo.System, error) {
	l, err := m.newLesson(settings.With(rankName, ondo.Auto()), o)
	if err != nil {
		return nil, err
	}
	var needed int
	switch {
	case l.family == Poisson:
		needed, _, err = l.bestRank(ctx, settings)
	case l.view.gaps != nil:
		var found ondo.Settings
		found, err = l.iterate(ctx, &masked{l.system, false, true})
		needed = len(found[priorScale].Numbers)
	default:
		_, components := l.newAnalytic(o.Threads).solve(l.system.noise, slices.Repeat([]float64{learnt}, l.rank))
		needed = len(components)
	}
	if err != nil {
		return nil, err
	}
	return m.At(settings.With(rankName, ondo.Number(float64(min(needed+2, l.rank)))))
}
