package jump

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/stats/bridge"
)

const (
	// patience is the length of run before which none is taken to be stuck.
	patience = 200
	// New references that hold more than this of a phase's log weight show that the runs so far
	// have not sampled it.
	materialChange = 0.15
)

// learn lets the atlas look around the runs that did not move in the last round. A run that
// is stuck in a minor phase even so would be wasted there, and starts again.
func (s *sampler) learn(ctx context.Context) {
	var stuck []*run
	var walkers []Walker
	for _, r := range s.runs {
		if len(r.rounds) > 0 && floats.Sum(r.rounds[len(r.rounds)-1].accepted) == 0 {
			stuck, walkers = append(stuck, r), append(walkers, r.walker)
		}
	}
	before := make([]float64, s.phases)
	for phase := range before {
		before[phase], _ = s.atlas.Guess(phase)
	}
	changed := s.atlas.Learn(ctx, walkers)
	for _, phase := range changed {
		guess, _ := s.atlas.Guess(phase)
		material := s.unsearched[phase] > materialChange || guess > max(before[phase], s.network.Logs[phase+1])+1
		s.network.Logs[phase+1] = max(s.network.Logs[phase+1], guess)
		s.forgetEntries(phase)
		if material {
			s.startAgain(phase)
		}
	}
	for _, r := range stuck {
		minor := r.phase < s.ends[0] || r.phase > s.ends[1]
		if minor && s.sweeps >= patience && !slices.Contains(changed, r.phase) {
			r.phase = -1
		}
	}
}

// startAgain follows the discovery of much of a phase. Walkers that are in a mode that has lost its
// reference could never leave, so they enter anew.
func (s *sampler) startAgain(phase int) {
	relevance := s.relevance()
	major := relevance[phase] > floats.Max(relevance)-minorGap
	if major {
		// The phases beside it have lacked the mode too, with a cluster more or less.
		s.forget(s.sweeps)
	}
	for _, r := range s.runs {
		if major || r.phase == phase {
			r.phase = -1
		}
	}
}

// forgetEntries drops what was measured against a phase's old references.
func (s *sampler) forgetEntries(phase int) {
	for _, r := range s.runs {
		for _, round := range r.rounds {
			round.enter[phase], round.leave[phase] = bridge.Side{}, bridge.Side{}
		}
	}
	s.earlier[phase] = nil
}

// review asks a [Reviewer] what its searches may have missed.
func (s *sampler) review(ctx context.Context) {
	reviewer, ok := s.atlas.(Reviewer)
	if !ok {
		return
	}
	var walkers []Walker
	for _, r := range s.runs {
		if r.phase >= 0 {
			walkers = append(walkers, r.walker)
		}
	}
	relevance, standings := s.relevance(), make([]Standing, s.phases)
	for phase := range standings {
		// An error of half the Monte Carlo error adds a tenth to it.
		noise := math.Sqrt(min(s.network.Variances[phase+1], 1))
		gap := floats.Max(relevance) - relevance[phase]
		slack := max(noise/2, leastSlack) + gap/GapPerSlack
		standings[phase] = Standing{LogWeight: s.network.Logs[phase+1], Slack: slack}
	}
	s.unsearched = reviewer.Review(ctx, walkers, standings, s.sweeps)
}

// leastSlack keeps a phase that is weighed almost exactly from asking for searches without end.
const leastSlack = 0.003
