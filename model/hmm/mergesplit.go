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
	k, sums := s.states, s.sumsOf(path)
	chances := s.mergeChances(sums)
	pair := rng.Choose(chances, 1)
	kept, freed := pair/k, pair%k
	divided := (freed + 1 + rng.IntN(k-1)) % k

	merged := slices.Clone(path)
	for row, state := range path {
		if state == freed {
			merged[row] = kept
		}
	}
	logBack := s.allocate(merged, kept, freed, func(row int, _ float64) bool { return path[row] == freed })
	moved := slices.Clone(merged)
	logForth := s.allocate(merged, divided, freed, func(row int, chance float64) bool {
		if rng.Float64() < chance {
			moved[row] = freed
		}
		return moved[row] == freed
	})
	movedSums := s.sumsOf(moved)
	logBack += math.Log(s.mergeChances(movedSums)[divided*k+freed])
	logForth += math.Log(chances[pair])
	if rng.Accept(s.logEvidence(movedSums) - s.logEvidence(sums) + logBack - logForth) {
		return moved
	}
	return path
}

// mergeChances gives each ordered pair of states a probability, which is higher if their outputs are alike.
func (s *system) mergeChances(sums []float64) []float64 {
	k := s.states
	chances := make([]float64, k*k)
	for a := range k {
		for b := range a {
			weight := 1 / math.Pow(2+max(0, s.poolingCost(sums, a, b)), 2)
			chances[a*k+b], chances[b*k+a] = weight, weight
		}
	}
	floats.Scale(1/floats.Sum(chances), chances)
	return chances
}

// poolingCost is the nats lost if two states had the same outputs.
func (s *system) poolingCost(sums []float64, a, b int) float64 {
	_, first := s.part(sums, a)
	_, second := s.part(sums, b)
	pooled := floats.AddTo(make([]float64, len(first)), first, second)
	return s.outputEvidence(first) + s.outputEvidence(second) - s.outputEvidence(pooled)
}

// outputEvidence is the log marginal likelihood of one state's outputs, given their sums.
func (s *system) outputEvidence(sums []float64) (log float64) {
	for _, o := range s.outputs {
		_, features := o.shape()
		log, sums = log+o.logEvidence(sums[:features]), sums[features:]
	}
	return log
}

// half is what one side of a split holds so far.
type half struct {
	state int
	// into and out count moves by the other state, with the prior's counts.
	into, out []float64
	// outputs and logEvidence are without the row under way, and the trials with it.
	outputs, trial                []float64
	logEvidence, trialLogEvidence float64
}

func (s *system) newHalf(state int) *half {
	links := slices.Repeat([]float64{s.alpha}, s.states)
	links[state] = s.stay
	return &half{
		state: state, into: links, out: slices.Clone(links),
		outputs: make([]float64, s.inputs), trial: make([]float64, s.inputs),
	}
}

// allocate goes through the rows of one state, and gives each the chance of moving to the freed state
// that the earlier ones predict. moves decides, and the log probability of its decisions is returned.
func (s *system) allocate(path []int, divided, freed int, moves func(row int, chance float64) bool) (log float64) {
	// leastChance keeps every split possible.
	const leastChance = 1e-9
	halves := [2]*half{s.newHalf(divided), s.newHalf(freed)}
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
		var links [2]float64
		for i, h := range halves {
			onward := h.out[after]
			if after == divided {
				onward += h.out[freed]
			}
			links[i] = h.into[before] * onward / floats.Sum(h.out)
			h.trialLogEvidence = s.outputEvidence(floats.AddTo(h.trial, h.outputs, s.features[row*s.inputs:][:s.inputs]))
		}
		stays, leaves := halves[0], halves[1]
		gain := (stays.trialLogEvidence - stays.logEvidence) - (leaves.trialLogEvidence - leaves.logEvidence)
		chance := min(1-leastChance, max(leastChance, 1/(1+links[0]/links[1]*math.Exp(gain))))
		chosen := leaves
		if !moves(row, chance) {
			chosen, chance = stays, 1-chance
		}
		log += math.Log(chance)
		chosen.outputs, chosen.trial, chosen.logEvidence = chosen.trial, chosen.outputs, chosen.trialLogEvidence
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
