package hmm

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Iterable implements [meanfield.System].
func (*system) Iterable(method meanfield.Method) bool { return method == meanfield.Variational }

// Problem implements [meanfield.System]. The first search goes on from the optimum that was learnt.
func (s *system) Problem(ctx context.Context, _ meanfield.Method, o ondo.Options) (*meanfield.Problem, error) {
	p := s.problem(ctx, false)
	switch {
	case s.known == nil:
	case s.known.states == s.states:
		p.Starts, p.Start = 1, func(int, ondo.Options) meanfield.State { return s.approximate(s.known.stats) }
	default:
		p.Start = s.startsFrom(s.known, o)
	}
	return p, ctx.Err()
}

// precision is the fall in the bound, in nats, that an optimum may have left.
func (s *system) precision() float64 { return 1e-3 * min(300, max(1, float64(s.Len())/200)) }

// problem gives long data fewer starts and steps at first, by budgets in nanoseconds. They set only the cost:
// the engine confirms an optimum by thorough searches, whose sizes do not depend on the length.
func (s *system) problem(_ context.Context, thorough bool) *meanfield.Problem {
	p := &meanfield.Problem{
		Starts: s.within(3, 4*s.states, 1e6), Trial: s.within(6, 15, 1.5e6), Finalists: s.within(1, 2, 3e5),
		Limit: s.within(60, 500, 1e8), Precision: s.precision(),
		Rounds: s.states + 2, Patience: s.within(1, (s.states+1)/2, 2.5e5), Restart: s.problem, Cost: s.Cost(),
		Start:  func(index int, o ondo.Options) meanfield.State { return s.start(index, o.Stream("start", 0)) },
		Follow: follow,
	}
	if s.model.bounded {
		// Sampling finishes the work, and starts as well from any optimum within a nat of the best. The searches
		// get a fifth of the engine's usual work, and thorough ones only if a pass is cheap.
		const same, haste, cheapPass = 1, 5, 5e4
		p.Same, p.Precision, p.Cost = same, max(p.Precision, same/20.0), haste*p.Cost
		thorough = thorough && s.Cost() < cheapPass
	}
	if thorough {
		p.Starts, p.Trial, p.Finalists = 2*s.states, 15, 2
		p.Rounds, p.Patience, p.Pursued = 12*s.states, 2*s.states, 4
	}
	if s.states == 1 {
		p.Starts, p.Restart = 1, nil
	}
	return p
}

// approximation is a state of variational Baum-Welch (MacKay 1997), which differs from the classic kind only
// in using the expected logarithms of the parameters. An empty state falls back on the prior, so nothing
// degenerates.
type approximation struct {
	*system
	stats []float64
	// logLik is the bound's part for the data, which stands for the mean log-likelihood.
	energy, logLik float64
	// previous is the eta that the stats before these gave, and run counts the steps since one failed.
	previous []float64
	run      int
	// stepsLeft bounds the steps that do any work.
	stepsLeft int
}

func (s *system) approximate(stats []float64) *approximation {
	return &approximation{system: s, stats: stats, energy: math.Inf(1), stepsLeft: math.MaxInt}
}

// Step implements [meanfield.State]. Any eta gives a bound, so it is carried on by
// Nesterov's momentum; the step is taken again without that if the bound would rise. Plain steps stopped
// 0.1 nats higher on 30,000 rows of overlapping states.
func (a *approximation) Step() (change float64) {
	// The first steps from a start are too long to be carried on.
	const plainSteps = 3
	if a.stepsLeft == 0 {
		return 0
	}
	before, eta := a.energy, a.expected(a.stats)
	if a.run > plainSteps {
		momentum := float64(a.run-plainSteps) / float64(a.run-plainSteps+2)
		ahead := floats.SubTo(a.zeros(), eta, a.previous)
		a.pass(floats.AddScaledTo(ahead, eta, momentum, ahead))
	}
	if a.run <= plainSteps || !(a.energy <= before) {
		a.run = min(a.run, plainSteps)
		a.pass(eta)
	}
	a.previous, a.run, a.stepsLeft = eta, a.run+1, a.stepsLeft-1
	return math.Abs(before - a.energy)
}

// pass sets the states' distribution by eta, and the parameters' to suit it.
func (a *approximation) pass(eta []float64) {
	a.stats = a.zeros()
	a.with(eta, func(c *chain) { a.logLik = c.expect(a.stats, nil) })
	a.energy = floats.Dot(eta, a.stats) - a.logLik - a.logMarginal(a.stats)
}

// FreeEnergy counts every labelling, of which the bound holds one. Those that differ only
// in their empty states are the same.
func (a *approximation) FreeEnergy() float64 {
	return a.energy - numerics.LogGamma(float64(a.states+1)) + numerics.LogGamma(a.emptyStates()+1)
}

func (a *approximation) emptyStates() (empty float64) {
	for state := range a.states {
		if moves, _ := a.part(a.stats, state); floats.Sum(moves) < 0.5 {
			empty++
		}
	}
	return empty
}

// follow is [meanfield.Problem.Follow]. The priors of the moves hardly shift an optimum, and on long data
// too little to be worth a step. Searching anew made a whole fit of 10,000 rows two thirds slower.
func follow(best meanfield.State, other ondo.System) meanfield.State {
	const reach = 8.5 // just beyond where the verdict looks
	near := func(x, y float64) bool { return max(x/y, y/x) < reach }
	a := best.(*approximation)
	s, ok := other.(*system)
	if !ok || s.encoding != a.encoding || s.states != a.states {
		return nil
	}
	if !near(s.alpha, a.alpha) || !near(s.stay, a.stay) {
		return nil
	}
	// The same distribution of the states gives a bound under the new prior too.
	energy := a.energy + a.logMarginal(a.stats) - s.logMarginal(a.stats)
	return &approximation{system: s, stats: a.stats, energy: energy, logLik: a.logLik, stepsLeft: s.within(0, 200, 1e5)}
}

// sorted lists the states by a rising key.
func (s *system) sorted(key func(state int) float64) []int {
	order := numerics.Range(0, s.states)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(key(a), key(b)) })
	return order
}

// Solution puts the states in order of their first output.
func (a *approximation) Solution() meanfield.Solution {
	eta, stats := a.expected(a.stats), a.zeros()
	levels := lists.Map(a.outputsOf(eta, a.stats), a.level)
	a.permute(stats, a.stats, a.sorted(func(state int) float64 { return levels[state] }))
	return &mode{
		system: a.system, stats: stats, coordinates: a.newCoordinates(stats), energy: a.FreeEnergy(), logLik: a.logLik,
	}
}

// mode is where Baum-Welch ended. Chains start from it, and their draws take its labels.
type mode struct {
	*system
	stats          []float64
	coordinates    family.Coordinates
	energy, logLik float64
	// warnings are those of a search that no fit watches over.
	warnings []ondo.Warning
}

// Weights implements [meanfield.Solution].
func (m *mode) Weights() ondo.Weights {
	weights := meanfield.InPhase(m.states-1, m.states, m.energy)
	weights[m.states-1].Mean, weights[m.states-1].Variance = m.logLik, m.logLikVariance()
	return weights
}

// logLikVariance is the curvature of the log marginal likelihood in the power of the likelihood. It is half the
// number of parameters that the data determine, and so leaves out those that the prior holds.
func (m *mode) logLikVariance() float64 {
	const step = 0.1
	at := func(power float64) float64 { return m.logMarginal(floats.ScaleTo(m.zeros(), power, m.stats)) }
	return max(0, at(1+step)-2*at(1)+at(1-step)) / (step * step)
}
