package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/phase"
)

// Fit is a model that has been sampled, at every candidate size. It can stand for
// nearby hyperparameters too; see [Fit.At].
type Fit struct {
	model   ondo.Model
	options Options
	engine  ondo.Engine
	// size names the hyperparameter that is chosen among the candidates, if any.
	size       string
	candidates []candidate
	deadline   deadline
	// shortfalls say why the result cannot be trusted; notes are other warnings.
	shortfalls, notes []string
	// summary caches the chosen candidate's draws, until the runs grow.
	summary *summary
	// leftOut holds each row's leave-one-out log density in the last result.
	leftOut []float64
	// trialDoublings is how often a verdict's trial may double its runs to clear their doubts.
	trialDoublings int
}

type candidate struct {
	system    ondo.System
	sampler   ondo.Sampler
	posterior *ondo.Posterior
	// search, if not nil, found the optimum from which the sampler started. measured is that
	// sampler too, if it gives the free energy in place of the search's bound.
	search, measured ondo.Sampler
}

// usualLargest is the largest size first tried, for a model that suggests none.
const usualLargest = 4

// Weigh is the first half of [Run]: it learns hyperparameters and samples. If the time
// limit comes before any free energy, the error is [context.DeadlineExceeded].
func Weigh(ctx context.Context, model ondo.Model, o Options) (*Fit, error) {
	if err := o.Settings.Check(model.Hypers()); err != nil {
		return nil, err
	}
	if implier, ok := model.(ondo.Implier); ok {
		o.Settings = implier.Imply(o.Settings)
	}
	f := &Fit{model: model, options: o, deadline: deadline{o.Deadline()}}
	ctx = f.deadline.lasting(ctx, firstSweepsGrace)
	if learner, ok := model.(ondo.Learner); ok {
		if err := f.learn(ctx, learner); err != nil {
			return nil, err
		}
	}
	for _, hyper := range f.model.Hypers() {
		if setting, given := f.options.Settings[hyper.Name]; hyper.Kind == ondo.Size && (!given || setting.Auto) {
			if f.size != "" {
				return nil, ondo.Invalid("only one of %s and %s can be chosen by free energy; fix the other", f.size, hyper.Name)
			}
			f.size = hyper.Name
		}
	}
	settings, err := f.tune(ctx)
	if err == nil {
		err = f.start(ctx, settings)
	}
	if err != nil {
		return nil, err
	}
	f.converge(ctx)
	// Repeated searches can move the best size to the largest.
	for f.bestIsLargest() && !f.stopped(ctx) && f.addLarger(ctx) {
		f.converge(ctx)
	}
	f.sampleOptima(ctx)
	return f, nil
}

// start takes a first look at every candidate. Unless the user bounded them, it
// adds larger ones for as long as the best is among the largest, or the largest is likely.
func (f *Fit) start(ctx context.Context, settings ondo.Settings) error {
	f.options.report(Progress{Stage: "searching"})
	asked := settings[f.size]
	searching, cancel := f.deadline.limit(ctx, searchGrace)
	defer cancel()
	largest, err := parallel.AwaitValue(searching, func() (ondo.System, error) {
		return f.largest(searching, settings)
	})
	for err == nil {
		top := int(largest.Settings().Number(f.size, 1))
		engine, smaller := f.engine, f.candidates
		err = f.launch(ctx, settings, max(1, asked.From), largest)
		if err != nil && smaller != nil && f.deadline.passed() {
			f.engine, f.candidates = engine, smaller
			return nil
		}
		if err != nil {
			break
		}
		best, limit := int(f.Best().Settings().Number(f.size, 1)), min(ondo.MaxSize, largest.Len())
		if f.size == "" || asked.To > 0 || !f.nearTop() && !f.topIsLikely() || top >= limit || f.stopped(ctx) {
			if f.size != "" && best == top && top > asked.From && top < largest.Len() {
				f.notes = append(f.notes, fmt.Sprintf("The best value of %s, %d, is the largest tried; a larger one may be better.", f.size, top))
			}
			return nil
		}
		largest, err = f.model.At(settings.With(f.size, ondo.Number(float64(min(limit, top+max(2, top/2))))))
	}
	return err
}

// likelyShare is the probability at which the largest candidate shows that larger ones would move the others' shares.
const likelyShare = 0.05

// topIsLikely reports whether the range of sizes cuts the posterior short. Only a [ondo.Nester] is
// asked: a bound may be the same at every larger size, whose spare parts are then empty.
func (f *Fit) topIsLikely() bool {
	top := f.candidates[len(f.candidates)-1]
	_, nested := top.sampler.(ondo.Nester)
	return nested && f.score(top)-f.Posterior().Weights.LogTotal() > math.Log(likelyShare)
}

func (f *Fit) largest(ctx context.Context, settings ondo.Settings) (ondo.System, error) {
	if f.size == "" {
		return f.model.At(settings)
	}
	top := settings[f.size].To
	if sizer, ok := f.model.(ondo.Sizer); ok && top == 0 {
		return sizer.Largest(ctx, settings.With(f.size, ondo.Number(1)), f.options.Options)
	} else if top == 0 {
		top = usualLargest
	}
	return f.model.At(settings.With(f.size, ondo.Number(float64(top))))
}

// launch starts samplers for the sizes from..largest, and runs their first round.
func (f *Fit) launch(ctx context.Context, settings ondo.Settings, from int, largest ondo.System) (err error) {
	if f.engine, err = chooseEngine(f.options.Engine, f.model, largest); err != nil {
		return err
	}
	var systems []ondo.System
	for size := from; f.size != "" && size < int(largest.Settings().Number(f.size, 1)); size++ {
		system, err := f.model.At(settings.With(f.size, ondo.Number(float64(size))))
		if err != nil {
			return err
		}
		systems = append(systems, system)
	}
	systems = append(systems, largest)
	f.candidates = make([]candidate, len(systems))
	var shared ondo.Nester
	searching := f.deadline.lasting(ctx, searchGrace)
	for i, system := range slices.Backward(systems) {
		var sampler ondo.Sampler = shared
		if shared == nil {
			if sampler, err = f.engine.Start(searching, system, f.options.Derive("candidate", len(systems)-1-i)); err != nil {
				return err
			}
			if shared, _ = sampler.(ondo.Nester); shared != nil {
				shared.Serve(systems)
			}
		}
		f.candidates[i] = candidate{system: system, sampler: sampler}
	}
	for _, sampler := range f.samplers() {
		first, _ := sampler.Plan()
		if looser := f.tolerance() / DefaultTolerance(largest.Len()); looser > 1 {
			first = max(min(first, 128), int(float64(first)/(looser*looser)))
		}
		if f.options.Sweeps > 0 {
			first = f.options.Sweeps
		}
		f.advance(ctx, sampler, first, first)
	}
	if !f.measure() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if f.deadline.passed() {
			return context.DeadlineExceeded
		}
		return errors.New("the runs ended before they could weigh the model; allow more sweeps")
	}
	if len(systems) > 1 && f.candidates[0].posterior.Relative {
		return ondo.Invalid("the engine %s gives no free energy, so it cannot choose %s: fix that, or use another engine", f.engine.Name(), f.size)
	}
	return nil
}

func (f *Fit) samplers() []ondo.Sampler {
	var samplers []ondo.Sampler
	for _, c := range f.candidates {
		samplers = append(samplers, c.sampler)
	}
	return slices.Compact(samplers)
}

// measure weighs every candidate anew, and reports whether it could.
func (f *Fit) measure() bool {
	posteriors := make([]*ondo.Posterior, len(f.candidates))
	for i, c := range f.candidates {
		if posteriors[i] = c.sampler.Posterior(c.system); posteriors[i] == nil {
			return false
		}
	}
	lead := slices.MaxFunc(posteriors, func(a, b *ondo.Posterior) int { return cmp.Compare(a.Weights.LogTotal(), b.Weights.LogTotal()) })
	if slices.ContainsFunc(posteriors, func(p *ondo.Posterior) bool {
		return p.Stretched && p.Weights.LogTotal() > lead.Weights.LogTotal()-contention
	}) {
		return false
	}
	for i, p := range posteriors {
		f.candidates[i].posterior = p
		if solver, ok := f.candidates[i].sampler.(ondo.Solver); ok {
			f.candidates[i].system = solver.Solved(f.candidates[i].system)
		}
	}
	f.summary = nil
	return true
}

func (f *Fit) best() candidate { return f.candidates[f.bestIndex()] }

func (f *Fit) bestIndex() (best int) {
	for i, c := range f.candidates {
		if f.score(c) > f.score(f.candidates[best]) {
			best = i
		}
	}
	return best
}

// Best is the candidate of least free energy.
func (f *Fit) Best() ondo.System { return f.best().system }

// Posterior is that of all the candidates together, each equally likely beforehand
// unless the model is [ondo.Parsimonious].
func (f *Fit) Posterior() *ondo.Posterior {
	posteriors := make([]*ondo.Posterior, len(f.candidates))
	for i, c := range f.candidates {
		posteriors[i] = f.weighted(c)
	}
	return phase.Sum(posteriors)
}

// Settings holds the hyperparameters as used, with the candidates' range for a size
// that is chosen.
func (f *Fit) Settings() ondo.Settings {
	settings := maps.Clone(f.candidates[0].system.Settings())
	if f.size != "" {
		from := int(settings.Number(f.size, 1))
		settings[f.size] = ondo.Range(from, from+len(f.candidates)-1)
	}
	return settings
}

// At is the fit with one hyperparameter, neither a size nor a choice, changed. It
// reweights the same runs, and is nil if they do not reach that far. Whether it is
// precise enough is for [Fit.Converged] to say.
func (f *Fit) At(name string, setting ondo.Setting) *Fit {
	moved := &Fit{model: f.model, options: f.options, engine: f.engine, size: f.size, deadline: f.deadline, notes: f.notes}
	for _, c := range f.candidates {
		system, err := f.model.At(c.system.Settings().With(name, setting))
		if err != nil {
			return nil
		}
		// A bound is found anew, since the chains that started from it cannot weigh.
		sampler := cmp.Or(c.measured, c.search, c.sampler)
		moved.candidates = append(moved.candidates, candidate{system: system, sampler: sampler, measured: c.measured})
	}
	if !moved.measure() {
		return nil
	}
	return moved
}
