package fit

import (
	"context"
	"fmt"
	"maps"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/phase"
)

const (
	// tuneReach is how many factors of two a learnt value may lie from its default.
	tuneReach = 14
	// A round that gains fewer nats than tuneGain is the last.
	tuneGain = 0.02
)

// axis is the one that a Scale or Real hyperparameter moves along from a value.
func axis(hyper ondo.Hyper, value float64) phase.Axis {
	if hyper.Kind == ondo.Real {
		return phase.Axis{Name: hyper.Name, Step: max(math.Abs(value)/2, 0.5)}
	}
	return phase.Axis{Name: hyper.Name, Above: hyper.Above}
}

// tune returns the settings with those that are Auto, sizes apart, set where the
// free energy is least. It climbs by reweighting a short run, and starts another
// where that leaves off.
func (f *Fit) tune(ctx context.Context) (ondo.Settings, error) {
	settings := ondo.Settings{}
	maps.Copy(settings, f.options.Settings)
	var learnt []ondo.Hyper
	for _, hyper := range f.model.Hypers() {
		if settings[hyper.Name].Auto && hyper.Kind != ondo.Size {
			learnt = append(learnt, hyper)
			delete(settings, hyper.Name)
		}
	}
	var defaults ondo.Settings
	for round := 0; learnt != nil && round < 4*tuneReach; round++ {
		trial, err := f.trial(ctx, settings, round)
		if err != nil {
			return nil, err
		}
		if round == 0 {
			defaults = trial.Settings()
		}
		before := trial.Posterior().Weights.LogTotal()
		for _, hyper := range learnt {
			if len(defaults[hyper.Name].Numbers) == 0 || trial.Posterior().Relative {
				return nil, ondo.Invalid("%s cannot be learnt with these settings and this engine", hyper.Flag())
			}
			trial = trial.climb(hyper, defaults.Number(hyper.Name, 0))
			settings[hyper.Name] = trial.Settings()[hyper.Name]
		}
		if trial.Posterior().Weights.LogTotal()-before < tuneGain || f.stopped(ctx) {
			break
		}
	}
	for _, hyper := range learnt {
		start := defaults.Number(hyper.Name, 0)
		if a := axis(hyper, start); math.Abs(a.Position(settings.Number(hyper.Name, 0))-a.Position(start)) > tuneReach-1 {
			f.notes = append(f.notes, fmt.Sprintf("The free energy still falls where the search for %s ends, at %s.", hyper.Flag(), settings[hyper.Name]))
		}
	}
	return settings, nil
}

// trial is a first look at other settings.
func (f *Fit) trial(ctx context.Context, settings ondo.Settings, index int) (*Fit, error) {
	trial := &Fit{model: f.model, options: f.options, size: f.size, deadline: f.deadline}
	trial.options.Options, trial.options.Sweeps, trial.options.Progress = f.options.Derive("trial", index), 0, nil
	return trial, trial.start(ctx, settings)
}

// climb moves one hyperparameter uphill in evidence, in shrinking steps, for as
// long as the runs reach and the gain is more than noise.
func (f *Fit) climb(hyper ondo.Hyper, start float64) *Fit {
	a, best := axis(hyper, start), f
	for step, moves := 1.0, 0; step > 0.05 && moves < 3; {
		from, here := best, best.Posterior()
		for _, side := range []float64{-step, step} {
			value := a.Moved(from.Settings().Number(hyper.Name, 0), side)
			if math.Abs(a.Position(value)-a.Position(start)) > tuneReach {
				continue
			}
			if moved := f.At(hyper.Name, ondo.Number(value)); moved != nil {
				there := moved.Posterior()
				gain := ondo.Jackknife(len(here.Jackknife), func(run int) float64 {
					return there.Without(run).LogTotal() - here.Without(run).LogTotal()
				})
				if gain.Value > gain.SE {
					best = moved
					break
				}
			}
		}
		if best == from {
			step /= 2
		} else {
			moves++
		}
	}
	return best
}
