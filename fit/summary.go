package fit

import (
	"context"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/diagnose"
)

// summary is the chosen candidate's draws.
type summary struct {
	chains     [][][]float64
	draws      *ondo.Draws
	parameters map[string]ondo.Parameter
}

// summaryLimit bounds a summary's draws: they hold so many numbers in all, unless that leaves
// fewer than the least.
type summaryLimit struct{ numbers, leastDraws float64 }

var (
	// Twice the effective draws that are wanted by default, in 32 MB where they fit.
	fullSummary = summaryLimit{4e6, 800}
	// About a quarter of a second of diagnostics, for a fit that has been told to stop.
	hurriedSummary = summaryLimit{1e6, 40}
)

// summarise draws from the chosen candidate, unless that has been done since the runs last grew.
func (f *Fit) summarise() *summary {
	if f.summary == nil {
		f.summary = f.summariser(fullSummary)()
	}
	return f.summary
}

// summariseInTime is summarise, with few draws of a large system if the fit is stopped first.
func (f *Fit) summariseInTime(ctx context.Context) {
	if f.summary != nil {
		return
	}
	timed, cancel := f.deadline.limit(ctx, 0)
	defer cancel()
	summarise := f.summariser(fullSummary)
	full, err := parallel.AwaitValue(timed, func() (*summary, error) { return summarise(), nil })
	if err != nil {
		full = f.summariser(hurriedSummary)()
	}
	f.summary = full
}

// summariser makes ten times the effective draws wanted, or fewer for a large system. It does not
// refer to the fit, and so may be abandoned.
func (f *Fit) summariser(limit summaryLimit) func() *summary {
	best, wanted, threads := f.best(), 10*f.leastESS(), f.options.Threads
	return func() *summary {
		const trialDraws = 8
		affordable := max(fullSummary.leastDraws, 1e8/ondo.Cost(best.system))
		if trial := best.sampler.Draws(best.system, trialDraws); len(trial) > 0 && len(trial[0]) > 0 {
			affordable = min(affordable, max(limit.leastDraws, limit.numbers/float64(len(trial[0][0]))))
		}
		s := &summary{chains: best.sampler.Draws(best.system, int(min(wanted, affordable)))}
		if system, ok := best.system.(ondo.Parameterised); ok && s.chains != nil {
			s.draws = system.Parameters(s.chains)
			s.parameters = diagnose.All(s.draws, threads)
		}
		return s
	}
}
