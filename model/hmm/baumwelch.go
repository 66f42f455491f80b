package hmm

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Iterable implements [meanfield.System].
func (*system) Iterable(method meanfield.Method) bool { return method == meanfield.Variational }

// Problem implements [meanfield.System]. Long data get fewer starts and steps: their
// optima are further apart, and the moves find them.
func (s *system) Problem(ctx context.Context, _ meanfield.Method, _ ondo.Options) (*meanfield.Problem, error) {
	problem := &meanfield.Problem{
		Starts: s.within(3, 4*s.states, 1e6), Trial: s.within(6, 15, 1.5e6), Finalists: s.within(1, 2, 3e5), Limit: s.within(60, 500, 1e8),
		Precision: 1e-3 * min(300, max(1, float64(s.Len())/200)), Rounds: s.states + 2,
		Start: func(index int, o ondo.Options) meanfield.State { return s.start(index, o.Stream("start", 0)) },
	}
	if s.states == 1 {
		problem.Starts = 1
	}
	return problem, ctx.Err()
}

// within is the number of passes that some nanoseconds of work allow.
func (s *system) within(least, most int, work float64) int {
	return min(most, max(least, int(work/s.Cost())))
}

// scout is a system that is searched roughly, to see how many states are worth trying.
type scout struct{ *system }

func (s scout) Problem(ctx context.Context, method meanfield.Method, o ondo.Options) (*meanfield.Problem, error) {
	problem, err := s.system.Problem(ctx, method, o)
	problem.Starts, problem.Finalists, problem.Limit, problem.Precision, problem.Rounds = (problem.Starts+1)/2, 1, 40, min(1, 30*problem.Precision), 2
	return problem, err
}

// estimate is a state of variational Baum-Welch, which differs from the classic kind
// only in using the expected logarithms of the parameters. An empty state falls back on
// the prior, so nothing degenerates.
type estimate struct {
	*system
	sums           []float64
	energy, logLik float64
}

func (s *system) newEstimate(sums []float64) *estimate {
	return &estimate{system: s, sums: sums, energy: math.Inf(1)}
}

func (s *system) expected(sums []float64) []float64 {
	coefficients := s.newSums()
	for _, b := range s.blocks {
		b.expected(b.sumsAt.of(coefficients), b.sumsAt.of(sums))
	}
	return coefficients
}

func (s *system) logEvidence(sums []float64) (log float64) {
	for _, b := range s.blocks {
		log += b.logEvidence(b.sumsAt.of(sums))
	}
	return log
}

func (e *estimate) Step() (change float64) {
	coefficients, sums, before := e.expected(e.sums), e.newSums(), e.energy
	e.with(coefficients, func(c *chain) { e.logLik = c.expect(sums) })
	e.sums, e.energy = sums, floats.Dot(coefficients, sums)-e.logLik-e.logEvidence(sums)
	return math.Abs(before - e.energy)
}

// FreeEnergy counts every labelling, of which the bound holds one. Those that differ only
// in their empty states are the same.
func (e *estimate) FreeEnergy() float64 {
	energy, empty := e.energy-numerics.LogGamma(float64(e.states+1)), 0.0
	for state := range e.states {
		if links, _ := e.part(e.sums, state); floats.Sum(links) < 0.5 {
			empty++
		}
	}
	return energy + numerics.LogGamma(empty+1)
}

// Follow implements [meanfield.Follower]. The priors of the moves hardly shift an optimum.
func (e *estimate) Follow(other ondo.System) meanfield.State {
	const reach = 8.5
	near := func(a, b float64) bool { return max(a/b, b/a) < reach }
	s, ok := other.(*system)
	if !ok || !s.SharesLikelihood(e.system) || !near(s.alpha, e.alpha) || !near(s.stay, e.stay) {
		return nil
	}
	// The same distribution of the states gives a bound under the new prior too.
	moved := &estimate{s, e.sums, e.energy + e.logEvidence(e.sums) - s.logEvidence(e.sums), e.logLik}
	return &follower{moved, s.within(0, 200, 1e5)}
}

// follower takes few steps or none if the data are long, since the prior then moves the
// states too little to matter.
type follower struct {
	*estimate
	left int
}

func (f *follower) Step() (change float64) {
	if f.left--; f.left < 0 {
		return 0
	}
	return f.estimate.Step()
}

// start seeds the states one by one. The chain begins sticky at even indices, and with
// no memory at odd ones.
func (s *system) start(index int, rng *rand.Rand) *estimate {
	e := s.newEstimate(s.newSums())
	var seeded []int
	for state := range s.states {
		links, _ := s.part(e.sums, state)
		links[state] = float64((1 - index%2) * 10 * s.states)
		e.seed(state, seeded, 2+6*(index%3), rng)
		seeded = append(seeded, state)
	}
	return e
}

// seed gives a state the outputs of the stretch, among some drawn at random, that gains
// most from leaving the other states.
func (e *estimate) seed(state int, others []int, tries int, rng *rand.Rand) {
	const leastWeight = 8
	_, own := e.part(e.sums, state)
	coefficients, trial, bestGain := e.expected(e.sums), e.newSums(), math.Inf(-1)
	length := min(1<<(2*rng.IntN(4)), max(1, e.Len()/(2*e.states)))
	for range tries {
		from := rng.IntN(e.Len() - length + 1)
		_, sums := e.part(trial, state)
		clear(sums)
		held := 0.0
		for features := range slices.Chunk(e.features[from*e.inputs:(from+length)*e.inputs], e.inputs) {
			floats.Add(sums, features)
		}
		for i, other := range others {
			if _, outputs := e.part(coefficients, other); i == 0 || floats.Dot(outputs, sums) > held {
				held = floats.Dot(outputs, sums)
			}
		}
		gain := -held
		for column := range e.outputs {
			b := e.outputBlock(state, column)
			gain += b.logEvidence(b.sumsAt.of(trial))
		}
		if gain > bestGain {
			bestGain = gain
			floats.ScaleTo(own, max(1, leastWeight/float64(length)), sums)
		}
	}
}

// sorted lists the states by a rising key.
func (s *system) sorted(key func(state int) float64) []int {
	order := numerics.Range(0, s.states)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(key(a), key(b)) })
	return order
}

// merging gives the state whose outputs are most like those of one, and the nats that
// pooling their outputs would cost.
func (e *estimate) merging(state int) (partner int, cost float64) {
	cost = math.Inf(1)
	for other := range e.states {
		lost := 0.0
		for column := range e.outputs {
			b := e.outputBlock(state, column)
			own, theirs := b.sumsAt.of(e.sums), e.outputBlock(other, column).sumsAt.of(e.sums)
			lost += b.logEvidence(own) + b.logEvidence(theirs) - b.logEvidence(floats.AddTo(make([]float64, len(own)), own, theirs))
		}
		if other != state && lost < cost {
			partner, cost = other, lost
		}
	}
	return partner, cost
}

// Moves implements [meanfield.Mover]: a state that is little needed is merged into its
// like, and seeded afresh where the others fit badly.
func (e *estimate) Moves() (moves []meanfield.Move) {
	if e.states == 1 {
		return nil
	}
	spare := e.sorted(func(state int) float64 {
		_, cost := e.merging(state)
		return cost
	})
	for i := range min(2*e.states, max(2, int(1e6/e.Cost()))) {
		moves = append(moves, func(o ondo.Options) meanfield.State { return e.reseeded(spare[i/2], o.Stream("move", i)) })
	}
	return moves
}

func (e *estimate) reseeded(state int, rng *rand.Rand) *estimate {
	partner, _ := e.merging(state)
	moved := e.newEstimate(slices.Clone(e.sums))
	links, outputs := e.part(moved.sums, state)
	partnerLinks, partnerOutputs := e.part(moved.sums, partner)
	floats.Add(partnerLinks, links)
	floats.Add(partnerOutputs, outputs)
	var others []int
	var staying, all float64
	for other := range e.states {
		if row, _ := e.part(moved.sums, other); other != state {
			others, row[partner] = append(others, other), row[partner]+row[state]
			staying, all = staying+row[other], all+floats.Sum(row)
			row[state] = floats.Sum(row) / 50
		}
	}
	// It lasts about as long as the others do.
	clear(links)
	links[state] = min(staying/(all-staying+1), 50) * float64(e.states)
	moved.seed(state, others, 64, rng)
	return moved
}

// Solution puts the states in order of their first output.
func (e *estimate) Solution() meanfield.Solution {
	order := e.sorted(func(state int) float64 { return e.outputs[0].level(e.outputBlock(state, 0).sumsAt.of(e.sums)) })
	return &mode{e.system, meanfield.Variational, e.permuted(e.sums, order), e.FreeEnergy(), e.logLik}
}
