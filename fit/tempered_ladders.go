package fit

import (
	"context"
	"errors"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/phase"
)

const (
	// longestLadder is the length past which an engine thins its draws, so that another
	// sampler adds more than longer runs would.
	longestLadder = 2048
	// affordableShare of an engine's limit on work is a few seconds.
	affordableShare = 1.0 / 12
	// leastLadder gives each run a few round trips on a short ladder.
	leastLadder = 48
)

// temperedLadders is [temperedRuns] by replica exchange, which weighs modes and phases
// against each other.
type temperedLadders struct {
	system ondo.System
	start  func(ctx context.Context, index int) (ondo.Sampler, error)
	// sampler is at work, and finished holds what those before it found.
	sampler  ondo.Sampler
	finished []*ondo.Posterior
	// spent counts the sweeps of those, and fitted the sweeps of the fit itself.
	spent, fitted int
	effort        float64
}

func (f *Fit) newTemperedLadders(ctx context.Context, beta, effort float64) (temperedRuns, error) {
	best := f.best()
	system, err := f.model.At(best.system.Settings().With(ondo.Temperature, ondo.Number(1/beta)))
	if err != nil {
		return nil, err
	}
	l := &temperedLadders{system: system, fitted: best.posterior.Sampling.Sweeps, effort: effort}
	l.start = func(ctx context.Context, index int) (ondo.Sampler, error) {
		o := f.options.Derive("tempered", index)
		prober, probes := best.sampler.(ondo.Prober)
		if !probes {
			return exchange.Engine{}.Start(ctx, system, o)
		}
		probe, err := prober.Probe(ctx, system, false, o)
		if probe == nil && err == nil {
			return f.engine.Start(ctx, system, o)
		}
		return probe, err
	}
	if l.sampler, err = l.start(ctx, 0); err != nil {
		return nil, errors.New("at inverse temperature 1/log n, " + err.Error())
	}
	return l, nil
}

func (l *temperedLadders) plan() (first, affordable, most int) {
	first, most = l.sampler.Plan()
	affordable = max(first, 2*l.fitted, int(affordableShare*float64(most)))
	return max(leastLadder, int(l.effort*float64(first))), affordable, max(affordable, most)
}

func (l *temperedLadders) advance(ctx context.Context, sweeps int) {
	for ctx.Err() == nil {
		// What is left for another sampler must be worth its warm-up.
		if sweeps-l.spent < 3*longestLadder/2 {
			break
		}
		l.sampler.Advance(ctx, longestLadder)
		p := l.sampler.Posterior(l.system)
		if p == nil || len(p.Doubts) > 0 || sweeps-l.spent-p.Sampling.Sweeps < longestLadder/2 {
			break
		}
		next, err := l.start(ctx, len(l.finished)+1)
		if err != nil {
			break
		}
		l.sampler, l.finished, l.spent = next, append(l.finished, p), l.spent+p.Sampling.Sweeps
	}
	l.sampler.Advance(ctx, sweeps-l.spent)
}

func (l *temperedLadders) measure() temperedEstimates {
	p := l.sampler.Posterior(l.system)
	if p == nil {
		return temperedEstimates{}
	}
	all := append([]*ondo.Posterior{p}, l.finished...)
	return temperedEstimates{
		wbic: pooled(all, wbic), coefficient: pooled(all, phase.SpecificHeat), mixed: len(p.Doubts) == 0,
	}
}

func wbic(p *ondo.Posterior) ondo.Estimate {
	return p.Estimate(func(w ondo.Weights) float64 {
		mean, _ := w.Moments()
		return -mean
	})
}

// pooled averages a figure over independent samplers, by the length of their runs.
func pooled(posteriors []*ondo.Posterior, figure func(*ondo.Posterior) ondo.Estimate) ondo.Estimate {
	var sum, se, total float64
	for _, p := range posteriors {
		estimate, sweeps := figure(p), float64(p.Sampling.Sweeps)
		sum, se, total = sum+sweeps*estimate.Value, math.Hypot(se, sweeps*estimate.SE), total+sweeps
	}
	return ondo.Estimate{Value: sum / total, SE: se / total}
}
