package fit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/phase"
)

// addVerdict searches along the amount of data and every numeric hyperparameter.
func (f *Fit) addVerdict(ctx context.Context, result *ondo.Result) {
	here := f.Posterior()
	var directions []phase.Direction
	if ctx.Err() == nil && len(here.Phases) != 1 && result.Trusted {
		f.options.report(Progress{Stage: "looking for transitions"})
		directions = f.directions(ctx, here, result.ElpdLOO)
	}
	surveys := make([]phase.Survey, len(directions))
	parallel.For(f.options.Threads, len(directions), func(_, i int) {
		surveys[i] = directions[i].Survey(here)
		if !mayHideJump(surveys[i]) {
			return
		}
		if _, probes := f.best().sampler.(ondo.Prober); !probes {
			longer := *f
			longer.trialDoublings = kindDoublings
			if again := longer.directions(ctx, here, result.ElpdLOO)[i].Survey(here); again.Nearest != nil {
				surveys[i] = again
			}
		}
		if mayHideJump(surveys[i]) {
			surveys[i].Nearest.Kind = "unknown"
		}
	})
	old := result.Phase
	result.Phase = phase.Judge(here, surveys)
	result.Phase.SpecificHeat, result.Phase.OrderParameter = old.SpecificHeat, cmp.Or(result.Phase.OrderParameter, old.OrderParameter)
	if elusive, ok := f.Best().(ondo.Elusive); ok {
		elusive.Qualify(result.Phase)
	}
	if f.options.Detail && len(surveys) > 0 {
		result.Figures = append(result.Figures, phase.Figure(here, surveys))
	}
}

// kindDoublings takes the trials to a few seconds, in which those of small first-order systems mix.
const kindDoublings = 3

// mayHideJump reports whether a peak is called gradual by runs that have not mixed. Those still
// find a peak, but one that keeps to one phase does not see the energy's two modes.
func mayHideJump(s phase.Survey) bool {
	if s.Nearest == nil || s.Nearest.Kind != "gradual" {
		return false
	}
	return slices.ContainsFunc(s.Curve.Points, func(p phase.Point) bool {
		atPeak := s.Nearest.Interval[0] <= p.Value && p.Value <= s.Nearest.Interval[1]
		return atPeak && p.Phases == nil && p.Doubts != nil
	})
}

func (f *Fit) directions(ctx context.Context, here *ondo.Posterior, elpd *ondo.Estimate) []phase.Direction {
	settings, rows := f.Settings(), float64(f.Best().Len())
	var directions []phase.Direction
	_, hasRows := f.model.(ondo.Subsetter)
	data := phase.Direction{Axis: phase.Axis{Name: ondo.Rows}, Here: rows, Extrapolated: true}
	if hasRows && here.Phases != nil {
		forecast := sync.OnceValue(func() phase.Forecast { return phase.NewForecast(here, int(rows), f.predictor(ctx, elpd)) })
		data.Cheap = func(n float64) *ondo.Posterior { return forecast().At(n / rows) }
		directions = append(directions, data)
	}
	for _, hyper := range f.model.Hypers() {
		numbers := settings[hyper.Name].Numbers
		isTemperature := hyper.Name == ondo.Temperature
		if len(numbers) == 0 || hyper.Kind == ondo.Size || hyper.Given || hyper.Kind == ondo.Scale && numbers[0] <= hyper.Above ||
			isTemperature && hasRows && here.Phases != nil {
			continue
		}
		d := f.Direction(ctx, hyper)
		if isTemperature && hasRows {
			// Without named phases, more data are forecast by weighing these more.
			cooled := func(probe phase.Probe) phase.Probe {
				return func(n float64) *ondo.Posterior { return probe(numbers[0] * rows / n) }
			}
			data.Cheap, data.Costly = cooled(d.Cheap), cooled(d.Costly)
			d = data
		}
		directions = append(directions, d)
	}
	return directions
}

// Direction is the axis of a numeric hyperparameter through the fit. A list moves
// as a whole, and is measured by its first entry.
func (f *Fit) Direction(ctx context.Context, hyper ondo.Hyper) phase.Direction {
	settings := f.Settings()
	numbers := settings[hyper.Name].Numbers
	a := axis(hyper, numbers[0])
	setting := func(value float64) ondo.Setting {
		moved := slices.Clone(numbers)
		for i, x := range numbers {
			moved[i] = a.Moved(x, a.Position(value)-a.Position(numbers[0]))
		}
		moved[0] = value
		return ondo.Number(moved...)
	}
	// Each new run may reach values that the earlier ones do not.
	fits := []*Fit{f}
	cheap := func(value float64) *ondo.Posterior {
		for _, from := range fits {
			if ctx.Err() != nil || !hyper.Allows(value) {
				break
			}
			if moved := from.At(hyper.Name, setting(value)); moved != nil && ctx.Err() == nil {
				return moved.Posterior()
			}
		}
		return nil
	}
	// Beyond a value at which a run has failed, none is tried.
	low, high := math.Inf(-1), math.Inf(1)
	costly := func(value float64) *ondo.Posterior {
		if f.stopped(ctx) || !hyper.Allows(value) || value <= low || value >= high {
			return nil
		}
		// A ladder serves every higher temperature, so the first goes as far as the search.
		aim := value
		if coldest := numbers[0] / 4; len(fits) == 1 && hyper.Name == ondo.Temperature && value < numbers[0] && f.laddered() {
			aim = min(value, coldest)
		}
		trial, err := f.nearby(ctx, hyper.Name, setting(aim), len(fits))
		if err != nil {
			if value < numbers[0] {
				low = value
			} else {
				high = value
			}
			return nil
		}
		if fits = append(fits, trial); aim != value {
			return cheap(value)
		}
		return trial.Posterior()
	}
	return phase.Direction{Axis: a, Here: numbers[0], Cheap: cheap, Costly: costly}
}

// laddered reports whether the runs weigh much higher temperatures too.
func (f *Fit) laddered() bool {
	best := f.best()
	return best.posterior.Phases == nil && best.posterior.Sampling.RoundTrips > 0 &&
		f.At(ondo.Temperature, ondo.Number(4/best.posterior.Beta)) != nil
}
