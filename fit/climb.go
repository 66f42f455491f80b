package fit

import (
	"context"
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

// learnByReweighting climbs in evidence by reweighting a short run, and starts
// another where that leaves off.
func (f *Fit) learnByReweighting(ctx context.Context, settings, defaults ondo.Settings, learnt []ondo.Hyper) (ondo.Settings, error) {
	for round := range 4 * tuneReach {
		trial, err := f.trial(ctx, settings, round)
		if err != nil {
			return nil, err
		}
		if trial.Posterior().Relative {
			return nil, ondo.Invalid("the engine %s gives no free energy, so it cannot learn %s", trial.engine.Name(), learnt[0].Flag())
		}
		before := trial.Posterior().Weights.LogTotal()
		for _, hyper := range learnt {
			trial = trial.climb(hyper, defaults.Number(hyper.Name, 0))
			settings = settings.With(hyper.Name, trial.Settings()[hyper.Name])
		}
		if trial.Posterior().Weights.LogTotal()-before < tuneGain {
			break
		}
		if f.stopped(ctx) {
			f.noteTuningCutShort()
			break
		}
	}
	for _, hyper := range learnt {
		start := defaults.Number(hyper.Name, 0)
		if a := axis(hyper, start); math.Abs(a.Position(settings.Number(hyper.Name, 0))-a.Position(start)) > tuneReach-1 {
			f.noteEnd(hyper.Name, settings.Number(hyper.Name, 0))
		}
	}
	return settings, nil
}

// trial is a first look at other settings.
func (f *Fit) trial(ctx context.Context, settings ondo.Settings, index int) (*Fit, error) {
	trial := &Fit{model: f.model, options: f.options, size: f.size, deadline: f.deadline}
	trial.options.Options, trial.options.Sweeps, trial.options.Progress = f.options.Derive("trial", index), 0, nil
	if len(f.candidates) > 0 {
		trial.options.Near = f.best().sampler
	}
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
			if math.Abs(a.Position(value)-a.Position(start)) > tuneReach || !hyper.Allows(value) {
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
