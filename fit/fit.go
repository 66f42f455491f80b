// Package fit takes a model to a result: it picks an engine, chooses sizes and
// learns hyperparameters by free energy, samples until the error is small enough,
// and adds the criteria and the verdict. It knows no model.
package fit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/anneal"
	"github.com/ondo-bayes/ondo/engine/exact"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/engine/hmc"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/engine/montecarlo"
	"github.com/ondo-bayes/ondo/engine/multicanonical"
	"github.com/ondo-bayes/ondo/engine/multigrid"
	"github.com/ondo-bayes/ondo/engine/tempering"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// Options control a fit. The zero value is ready to use.
type Options struct {
	ondo.Options
	// Settings fix, or ask to learn, hyperparameters. A size that is left out is
	// chosen by free energy.
	Settings ondo.Settings
	// Tune is how hyperparameters are learnt; if empty, by [ondo.Evidence].
	Tune ondo.Tuning
	// Estimate, if empty, is the model's own default.
	Estimate ondo.Estimator
	// Engine, if nil, is the first of [Engines] that suits.
	Engine ondo.Engine
	// Tolerance is the standard error of the free energy at which to stop. If zero,
	// it is [DefaultTolerance].
	Tolerance float64
	// Sweeps, if positive, is a fixed length of run in place of the tolerance.
	Sweeps int
	// MaxTime, if positive, ends the fit within about two seconds of that time.
	MaxTime time.Duration
	// Began is when MaxTime starts to count; if zero, when the fit does.
	Began time.Time
	// Detail asks for figures, and for tables with a row for each observation.
	Detail bool
	// Progress, if not nil, is told how the fit is going.
	Progress func(Progress)

	// learnt is set in a fit's own copy, once hyperparameters have been learnt.
	learnt *lesson
}

// Progress is a report from a fit that is under way.
type Progress struct {
	Stage string
	// Sweeps is the length that the runs have, and Expected the length that they
	// seem to need; both are zero outside sampling.
	Sweeps, Expected int
}

// DefaultTolerance is 0.05 nats for up to 1,000 rows, and grows with the square
// root of their number up to 1 nat. A free energy's own scatter from one data set
// to the next grows at that rate, and so do the gaps between models.
func DefaultTolerance(rows int) float64 {
	return min(1, 0.05*math.Sqrt(max(1, float64(rows)/1000)))
}

// Engines lists the built-in engines, in order of preference.
func Engines() []ondo.Engine {
	return []ondo.Engine{
		exact.Engine{},
		jump.Engine{},
		hmc.Engine{}, hmc.Engine{Ladder: hmc.FromPrior}, hmc.Engine{Ladder: hmc.None},
		exchange.Engine{},
		exchange.Engine{Crossover: true}, tempering.Engine{}, multicanonical.Engine{}, anneal.Engine{},
		gibbs.Engine{}, gibbs.Metropolis{}, gibbs.Cluster{}, multigrid.Engine{}, montecarlo.Engine{},
		meanfield.Variational, gibbs.Bridge{}, meanfield.Belief,
	}
}

// Run fits a model. If the context ends once there is something to report, the
// result is marked partial and there is no error. A result that is not trusted is
// no error either, even one that the time limit left with no figures.
func Run(ctx context.Context, model ondo.Model, o Options) (*ondo.Result, error) {
	f, err := Weigh(ctx, model, o)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return outOfTime(model, o), nil
	}
	if err != nil {
		return nil, err
	}
	timed, cancel := f.deadline.limit(ctx, summaryGrace)
	defer cancel()
	result := f.Result(timed)
	f.stamp(result)
	if timed.Err() != nil && ctx.Err() == nil {
		result.Trusted = false
		result.Warnings = append(result.Warnings, "The time limit left the summary incomplete. Try a longer --max-time.")
	}
	// A probe keeps only one thread busy, so those for WBIC and for the verdict run side by side.
	sideBySide := 1
	if _, probes := f.best().sampler.(ondo.Prober); probes {
		sideBySide = o.Threads
	}
	parallel.Do(sideBySide, func() { f.AddTempered(timed, result, 1) }, func() {
		if !f.addOwnVerdict(timed, result) {
			f.addVerdict(timed, result)
		}
		// A search that was cut short cannot vouch for the absence of a transition.
		if timed.Err() != nil && result.Phase.Verdict == ondo.Stable {
			result.Phase.Verdict = ondo.Unknown
			result.Phase.Summary = "The search for transitions was cut short."
		}
	})
	if ctx.Err() != nil {
		result.Partial, result.Trusted = true, false
		result.Warnings = append(result.Warnings, "The fit was interrupted, so this result is partial.")
	}
	return result, nil
}

// addOwnVerdict reports whether the system judges itself.
func (f *Fit) addOwnVerdict(ctx context.Context, result *ondo.Result) bool {
	judge, ok := f.Best().(ondo.Judge)
	if !ok {
		return false
	}
	request := f.request(ctx)
	request.Result = result
	own := judge.Judge(request)
	if own != nil {
		own.SpecificHeat = cmp.Or(own.SpecificHeat, result.Phase.SpecificHeat)
		if own.Probabilities == nil {
			own.Probabilities, own.OrderParameter = result.Phase.Probabilities, result.Phase.OrderParameter
		}
		result.Phase = own
	}
	return own != nil
}

func chooseEngine(asked ondo.Engine, model ondo.Model, system ondo.System) (ondo.Engine, error) {
	if asked != nil && asked.Suits(system) {
		return asked, nil
	}
	var names []string
	if preferrer, ok := system.(ondo.Preferrer); ok && asked == nil {
		for _, engine := range Engines() {
			if engine.Name() == preferrer.Engine() && engine.Suits(system) {
				return engine, nil
			}
		}
	}
	for _, engine := range Engines() {
		if engine.Suits(system) {
			if asked == nil {
				return engine, nil
			}
			names = append(names, engine.Name())
		}
	}
	if names == nil {
		return nil, ondo.Invalid("no engine can run the model %s", model.Name())
	}
	return nil, ondo.Invalid("the engine %s cannot run this %s; those that can are %s", asked.Name(), model.Name(), strings.Join(names, ", "))
}

func (o Options) report(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}
