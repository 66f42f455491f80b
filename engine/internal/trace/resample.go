package trace

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Chains is the number of chains that runs are joined into, end to end.
const Chains = 4

// Pool is one run's draws in order of time, with their log weights.
type Pool struct {
	Draws [][]float64
	Logs  []float64
}

// Add appends a draw, unless it has no weight.
func (p *Pool) Add(draw []float64, logWeight float64) {
	if logWeight > math.Inf(-1) {
		p.Draws, p.Logs = append(p.Draws, draw), append(p.Logs, logWeight)
	}
}

// Resample joins runs into chains and resamples each systematically, keeping
// the order. It gives count draws in all, or repeats times the effective number
// if that is less, and nil if there are none.
func Resample(runs []Pool, count, repeats int, rng *rand.Rand) [][][]float64 {
	joined := make([]Pool, Chains)
	for i, run := range runs {
		pool := &joined[i%Chains]
		pool.Draws, pool.Logs = append(pool.Draws, run.Draws...), append(pool.Logs, run.Logs...)
	}
	joined = slices.DeleteFunc(joined, func(p Pool) bool { return len(p.Draws) == 0 })
	if len(joined) == 0 {
		return nil
	}
	effective := 0.0
	for _, pool := range joined {
		total := floats.LogSumExp(pool.Logs)
		for i, log := range pool.Logs {
			pool.Logs[i] = math.Exp(log - total)
		}
		effective += 1 / floats.Dot(pool.Logs, pool.Logs)
	}
	length := max(1, min(count, repeats*int(effective+0.5))/len(joined))
	chains := make([][][]float64, len(joined))
	for c, pool := range joined {
		at, reach, offset := 0, pool.Logs[0], rng.Float64()
		for i := range length {
			for reach < (float64(i)+offset)/float64(length) && at+1 < len(pool.Logs) {
				at++
				reach += pool.Logs[at]
			}
			chains[c] = append(chains[c], pool.Draws[at])
		}
	}
	return chains
}
