package hmm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// mergeSplit is a Metropolis-Hastings move of a path, with the parameters integrated out. It merges
// two states and splits one by sequential allocation (Dahl 2003). Gibbs sampling alone moves a
// spare state from one regime to another only by emptying it, which is rare.
func (s *system) mergeSplit(path []int, rng *simd.Rand) []int {
	k, stats := s.states, s.statsOf(path)
	chances := s.mergeChances(stats)
	pair := rng.Choose(chances, 1)
	kept, freed := pair/k, pair%k
	divided := (freed + 1 + rng.IntN(k-1)) % k

	merged := slices.Clone(path)
	relabel(merged, freed, kept)
	logBack := s.allocate(merged, kept, freed, func(row int, _ float64) bool { return path[row] == freed })
	moved := slices.Clone(merged)
	logForth := s.allocate(merged, divided, freed, func(row int, chance float64) bool {
		if rng.Float64() < chance {
			moved[row] = freed
		}
		return moved[row] == freed
	})
	movedStats := s.statsOf(moved)
	logBack += math.Log(s.mergeChances(movedStats)[divided*k+freed])
	logForth += math.Log(chances[pair])
	if rng.Accept(s.logMarginal(movedStats) - s.logMarginal(stats) + logBack - logForth) {
		return moved
	}
	return path
}

// mergeChances gives each ordered pair of states a probability, which is higher if their outputs are alike.
func (s *system) mergeChances(stats []float64) []float64 {
	k := s.states
	chances := make([]float64, k*k)
	for a := range k {
		for b := range a {
			weight := 1 / math.Pow(2+max(0, s.poolingCost(stats, a, b)), 2)
			chances[a*k+b], chances[b*k+a] = weight, weight
		}
	}
	floats.Scale(1/floats.Sum(chances), chances)
	return chances
}

// poolingCost is the nats lost if two states had the same outputs.
func (s *system) poolingCost(stats []float64, a, b int) float64 {
	_, first := s.part(stats, a)
	_, second := s.part(stats, b)
	pooled := floats.AddTo(make([]float64, len(first)), first, second)
	return s.logOutputs(first) + s.logOutputs(second) - s.logOutputs(pooled)
}

// half is what one side of a split holds so far.
type half struct {
	state int
	// into and out count moves by the other state, with the prior's counts.
	into, out []float64
	// outputs and logMarginal are without the row under way, and the trials with it.
	outputs, trial                []float64
	logMarginal, trialLogMarginal float64
	// trialMoves is the predicted weight of the moves into and out of that row.
	trialMoves float64
}

func (s *system) newHalf(state int) *half {
	return &half{
		state: state, into: s.movePrior(state), out: s.movePrior(state),
		outputs: make([]float64, s.inputs), trial: make([]float64, s.inputs),
	}
}

// try weighs a row for one half. A next row of the state that is split may go to either.
func (h *half) try(s *system, features []float64, before, after int, split [2]int) {
	onward := h.out[after]
	if after == split[0] {
		onward += h.out[split[1]]
	}
	h.trialMoves = h.into[before] * onward / floats.Sum(h.out)
	h.trialLogMarginal = s.logOutputs(floats.AddTo(h.trial, h.outputs, features))
}

// allocate goes through the rows of one state, and gives each the chance of moving to the freed state
// that the earlier ones predict. moves decides, and the log probability of its decisions is returned.
func (s *system) allocate(path []int, divided, freed int, moves func(row int, chance float64) bool) (log float64) {
	// leastChance keeps every split possible.
	const leastChance = 1e-9
	halves := [2]*half{s.newHalf(divided), s.newHalf(freed)}
	features := make([]float64, s.inputs)
	var last *half
	for row, state := range path {
		if state != divided {
			last = nil
			continue
		}
		before, after := path[max(row-1, 0)], path[min(row+1, len(path)-1)]
		if last != nil {
			before = last.state
		}
		s.row(row, features)
		for _, h := range halves {
			h.try(s, features, before, after, [2]int{divided, freed})
		}
		stays, leaves := halves[0], halves[1]
		gain := (stays.trialLogMarginal - stays.logMarginal) - (leaves.trialLogMarginal - leaves.logMarginal)
		chance := min(1-leastChance, max(leastChance, 1/(1+stays.trialMoves/leaves.trialMoves*math.Exp(gain))))
		chosen := leaves
		if !moves(row, chance) {
			chosen, chance = stays, 1-chance
		}
		log += math.Log(chance)
		chosen.outputs, chosen.trial, chosen.logMarginal = chosen.trial, chosen.outputs, chosen.trialLogMarginal
		chosen.into[before]++
		if last != nil {
			last.out[chosen.state]++
		}
		if after != divided {
			chosen.out[after]++
		}
		last = chosen
	}
	return log
}
