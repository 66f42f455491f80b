package trace

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// Trace keeps the draws of runs that sample one system directly. As the runs
// grow it thins them and drops their start, so that its size is bounded.
type Trace struct {
	system  ondo.System
	options ondo.Options
	runs    [][]entry
	// From is the first sweep kept, and Stride the distance between those kept.
	From, Stride int
	// Stretch has [Trace.Posterior] weigh a target however few of the draws stay effective. Its errors then show
	// the cost, down to leastStretched of them; with fewer it is marked [ondo.Posterior.Stretched].
	Stretch bool
}

type entry struct {
	sweep, phase      int
	logWeight, logLik float64
	// logCollapsed is set for a [Collapsible] system.
	logCollapsed float64
	draw         []float64
}

const leastStretched = 10

// Collapsible is a system whose draws hold hidden variables, given which the parameters that have hyperparameters
// can be integrated out. Weights that depend on the hidden variables alone vary far less (Rao-Blackwellisation).
type Collapsible interface {
	// LogCollapsed is the log prior probability of a draw's hidden variables.
	LogCollapsed(draw []float64) float64
	// Redraw gives a draw with the same hidden variables, and with those parameters drawn anew.
	Redraw(draw []float64, rng *rand.Rand) []float64
}

// A long run keeps at least drawsEach: eight runs then give about 4,000 draws, as Stan does. It keeps fewer, down to
// leastEach, where all would hold over keptNumbers, since such draws cost more than the sweeps between them.
const drawsEach, leastEach, keptNumbers = 512, 64, 4_000_000

func (t *Trace) keptEach() int {
	if len(t.runs[0]) == 0 {
		return drawsEach
	}
	return max(leastEach, min(drawsEach, keptNumbers/(1+len(t.runs)*len(t.runs[0][0].draw))))
}

// New makes an empty trace.
func New(s ondo.System, runs int, o ondo.Options) *Trace {
	return &Trace{system: s, options: o, runs: make([][]entry, runs), Stride: 1}
}

// Prepare readies the trace for runs of the given length, whose sweeps before
// from are warm-up.
func (t *Trace) Prepare(from, until int) {
	for t.From = max(t.From, from); (until-t.From)/t.Stride > 2*t.keptEach(); {
		t.Stride *= 2
	}
	for i, run := range t.runs {
		t.runs[i] = slices.DeleteFunc(run, func(e entry) bool { return !t.Wants(e.sweep) })
	}
}

// Wants reports whether a sweep is one to keep.
func (t *Trace) Wants(sweep int) bool { return sweep >= t.From && sweep%t.Stride == 0 }

// Add keeps a draw. Different runs may call it at once.
func (t *Trace) Add(run, sweep int, logLik float64, draw []float64) {
	t.add(run, entry{sweep: sweep, logLik: logLik, draw: draw})
}

// AddWeighted keeps a draw that has an importance weight, in a trace that is not thinned.
func (t *Trace) AddWeighted(run int, logWeight, logLik float64, draw []float64) {
	if logWeight > math.Inf(-1) {
		t.add(run, entry{logWeight: logWeight, logLik: logLik, draw: draw})
	}
}

func (t *Trace) add(run int, e entry) {
	if phased, ok := t.system.(ondo.Phased); ok {
		e.phase = phased.PhaseOf(e.draw)
	}
	if collapsed, ok := t.system.(Collapsible); ok {
		e.logCollapsed = collapsed.LogCollapsed(e.draw)
	}
	t.runs[run] = append(t.runs[run], e)
}

// Runs is the number of runs.
func (t *Trace) Runs() int { return len(t.runs) }

// Kept gives one run's draws in order of time, with their log-likelihoods.
func (t *Trace) Kept(run int) (draws [][]float64, logLiks []float64) {
	for _, e := range t.runs[run] {
		draws, logLiks = append(draws, e.draw), append(logLiks, e.logLik)
	}
	return draws, logLiks
}

// Differences names the settings in which two systems differ.
func Differences(a, b ondo.System) []string {
	var names []string
	for name, setting := range a.Settings() {
		if setting.String() != b.Settings()[name].String() {
			names = append(names, name)
		}
	}
	return names
}

// OnlyTempered reports whether b is a, perhaps at another temperature. A density with no settings, such as one
// that an engine has made up, cannot be recognised by them, so its draws are always reweighted.
func OnlyTempered(a, b ondo.System) bool {
	if _, weighs := a.(ondo.Density); weighs && a.Settings() == nil {
		return false
	}
	return !slices.ContainsFunc(Differences(a, b), func(name string) bool { return name != ondo.Temperature })
}

// reweighting gives an entry's log weight and log-likelihood under a target, or is
// nil if the target is out of reach.
func (t *Trace) reweighting(target ondo.System) func(entry) (logWeight, logLik float64) {
	oldBeta, beta := ondo.InverseTemperature(t.system), ondo.InverseTemperature(target)
	if target.Len() != t.system.Len() {
		return nil
	}
	if OnlyTempered(t.system, target) {
		return func(e entry) (float64, float64) { return e.logWeight + (beta-oldBeta)*e.logLik, e.logLik }
	}
	if collapsed, ok := target.(Collapsible); ok {
		return func(e entry) (float64, float64) {
			return e.logWeight + collapsed.LogCollapsed(e.draw) - e.logCollapsed, e.logLik
		}
	}
	old, ok := t.system.(ondo.Density)
	density, alsoOK := target.(ondo.Density)
	if !ok || !alsoOK {
		return nil
	}
	return func(e entry) (float64, float64) {
		logLik := density.LogLikelihood(e.draw)
		return e.logWeight + density.LogPrior(e.draw) - old.LogPrior(e.draw) + beta*logLik - oldBeta*e.logLik, logLik
	}
}

// Posterior weighs a target. logTotal gives the log marginal likelihood of the
// system sampled, with one run left out or, for -1, none; it is nil if unknown.
func (t *Trace) Posterior(target ondo.System, logTotal func(without int) float64) *ondo.Posterior {
	reweight := t.reweighting(target)
	if reweight == nil || !slices.ContainsFunc(t.runs, func(run []entry) bool { return len(run) > 0 }) {
		return nil
	}
	p := &ondo.Posterior{Beta: ondo.InverseTemperature(target), Relative: logTotal == nil}
	p.PhaseDraws = func(phase, count int) [][][]float64 { return t.phaseDraws(target, phase, count) }
	if phased, ok := target.(ondo.Phased); ok {
		p.Phases = phased.Phases()
	}
	own, all, tallies := NewTally(len(t.runs)), NewTally(len(t.runs)), make([]*Tally, max(1, len(p.Phases)))
	for phase := range tallies {
		tallies[phase] = NewTally(len(t.runs))
	}
	for run, entries := range t.runs {
		for _, e := range entries {
			logWeight, logLik := reweight(e)
			own.Add(run, e.logWeight, e.logLik)
			all.Add(run, logWeight, logLik)
			tallies[e.phase].Add(run, logWeight, logLik)
		}
	}
	if all.Efficiency() < LeastEfficiency*own.Efficiency() && !t.Stretch {
		return nil
	}
	p.Stretched = t.Stretch && all.Efficiency()*all.total(-1).count < min(leastStretched, own.total(-1).count/2)
	weights := func(without int) ondo.Weights {
		shift := all.Average(without).Log - all.LogSum(without) - own.Average(without).Log
		if logTotal != nil {
			shift += logTotal(without)
		}
		w := make(ondo.Weights, len(tallies))
		for phase, tally := range tallies {
			w[phase] = tally.Average(without)
			w[phase].Log = tally.LogSum(without) + shift
			if math.IsNaN(w[phase].Log) {
				w[phase].Log = math.Inf(-1)
			}
		}
		return w
	}
	p.Weights = weights(-1)
	p.Jackknife = lists.Make(len(t.runs), weights)
	return p
}

// Draws is [ondo.Sampler.Draws].
func (t *Trace) Draws(target ondo.System, count int) [][][]float64 {
	return t.phaseDraws(target, -1, count)
}

// phaseDraws draws from one phase; a negative phase stands for all.
func (t *Trace) phaseDraws(target ondo.System, phase, count int) [][][]float64 {
	reweight, pools := t.reweighting(target), make([]Pool, len(t.runs))
	// A ladder can weigh temperatures that its draws do not reach.
	tempered := ondo.InverseTemperature(target) != ondo.InverseTemperature(t.system)
	if reweight == nil || tempered && t.Posterior(target, nil) == nil {
		return nil
	}
	for run, entries := range t.runs {
		for _, e := range entries {
			if phase < 0 || e.phase == phase {
				logWeight, _ := reweight(e)
				pools[run].Add(e.draw, logWeight)
			}
		}
	}
	rng := t.options.Stream("resample", 0)
	chains := Resample(pools, count, 1, rng)
	if collapsed, ok := target.(Collapsible); ok && !OnlyTempered(t.system, target) {
		for i, chain := range chains {
			chains[i] = lists.Map(chain, func(draw []float64) []float64 { return collapsed.Redraw(draw, rng) })
		}
	}
	return chains
}
