package jump

import (
	"context"
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
	"github.com/ondo-bayes/ondo/stats/bridge"
)

// run is one walker and what it has seen. During a round it reads the sampler
// and writes only to itself.
type run struct {
	walker Walker
	rng    *simd.Rand
	phase  int
	sweeps int
	rounds []round
	// records is indexed by phase, and in order of time.
	records [][]record
	// lastEnd is the end of the ladder of phases that was touched last.
	lastEnd int
}

// round is one run's tally between two changes of the weights.
type round struct {
	start int
	// Indexed by phase; up and down first by kind of hop.
	enter, leave []bridge.Side
	up, down     [][]bridge.Side
	visits       []int
	// Indexed by kind of hop, with entries last.
	tried, accepted []float64
	// crossings counts arrivals at one end of the ladder from the other.
	crossings int
}

type record struct {
	sweep int
	// logLik is NaN after an entry. Such a record serves only for draws.
	logLik float64
	state  []float64
}

func (s *sampler) newRound(start int) round {
	sides := func() []bridge.Side { return make([]bridge.Side, s.phases) }
	r := round{start: start, enter: sides(), leave: sides(), visits: make([]int, s.phases)}
	r.tried, r.accepted = make([]float64, len(s.hops)+1), make([]float64, len(s.hops)+1)
	for range s.hops {
		r.up, r.down = append(r.up, sides()), append(r.down, sides())
	}
	return r
}

// walk lengthens a run to the given number of sweeps.
func (s *sampler) walk(ctx context.Context, r *run, until int) {
	r.rounds = append(r.rounds, s.newRound(r.sweeps))
	tally := &r.rounds[len(r.rounds)-1]
	for r.phase < 0 && ctx.Err() == nil {
		if phase := r.rng.Choose(s.entries, 1); r.walker.Enter(phase) > math.Inf(-1) {
			r.walker.Accept()
			r.phase = phase
		}
	}
	for ; r.sweeps < until && ctx.Err() == nil; r.sweeps++ {
		logLik := r.walker.Sweep()
		tally.visits[r.phase]++
		if r.sweeps%s.strides[r.phase] == 0 {
			r.record(logLik)
		}
		for kind, rate := range s.hops {
			for range int(rate + r.rng.Float64()) {
				s.hop(r, tally, kind)
			}
		}
		// Weighing the state that is left costs a pass, which two entries can share.
		if r.rng.Float64() < s.entryRate/2 {
			s.replace(r, tally, 2)
		}
	}
}

func (r *run) record(logLik float64) {
	r.records[r.phase] = append(r.records[r.phase], record{r.sweeps, logLik, r.walker.Record()})
}

func (s *sampler) hop(r *run, tally *round, kind int) {
	to, sides := r.phase-1, tally.down
	if r.rng.Float64() < 0.5 {
		to, sides = r.phase+1, tally.up
	}
	if 0 <= to && to < s.phases {
		logRatio := r.walker.Hop(kind, to > r.phase)
		sides[kind][r.phase].Add(logRatio)
		s.try(r, tally, kind, to, logRatio)
	}
}

// replace is an independence sampler whose proposal is a mixture of the references.
func (s *sampler) replace(r *run, tally *round, entries int) {
	leave := math.Inf(1)
	if s.entries[r.phase] > 0 {
		leave = r.walker.Leave()
		tally.leave[r.phase].Add(-leave)
	}
	for range entries {
		to := r.rng.Choose(s.entries, 1)
		enter := r.walker.Enter(to)
		tally.enter[to].Add(enter)
		if s.try(r, tally, len(s.hops), to, enter-leave+math.Log(s.entries[r.phase]/s.entries[to])) {
			leave = enter
		}
		if s.entryRate >= goodEntryRate && s.strides[r.phase] == 1 {
			r.record(math.NaN())
		}
	}
}

func (s *sampler) try(r *run, tally *round, kind, to int, logRatio float64) bool {
	if logRatio > math.Inf(-1) {
		tally.tried[kind]++
	}
	if !r.rng.Accept(logRatio + s.bias[to] - s.bias[r.phase]) {
		return false
	}
	r.walker.Accept()
	r.phase = to
	tally.accepted[kind]++
	if (to == s.ends[0] || to == s.ends[1]) && (to != r.lastEnd || s.ends[0] == s.ends[1]) {
		r.lastEnd = to
		tally.crossings++
	}
	return true
}
