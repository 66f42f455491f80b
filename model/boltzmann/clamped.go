package boltzmann

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// clampedPhase is the distribution of the visible units with the data clamped: the ways to complete
// each distinct row, end to end. A row with no missing cell has one.
type clampedPhase struct {
	// The weights of a row's completions add up to its count.
	weighted
	counts []float64
	// starts has the place of each row's completions, and then their number.
	starts []int
	// offsets are the log importance weights of completions that were drawn, and 0 for those listed.
	offsets []float64
	// rowLogs has each row's log weight, with its missing cells summed out.
	rowLogs []float64
}

// weighted is patterns with a weight each.
type weighted struct {
	patterns []pattern
	weights  []float64
}

const (
	// mostListed bounds the completions of all rows together, which every step weighs.
	mostListed = 1 << 17
	// Past it, a row with over fewMissing cells missing draws as many completions as one with so few lists.
	fewMissing = 5
	drawnWays  = 1 << fewMissing
)

// listable reports whether every way to complete every row can be summed.
func (m *model) listable() bool {
	var ways float64
	for _, r := range m.distinct {
		ways += math.Ldexp(1, bits.OnesCount64(r.missing)) - 1
	}
	return ways <= mostListed
}

// complete lists the completions, or draws some that suit the machine. They are not yet weighed.
func (m *model) complete(near machine, rng *rand.Rand) clampedPhase {
	c, listable, means := clampedPhase{counts: m.counts, starts: []int{0}}, m.listable(), m.columnMeans()
	couplings, fields := near.matrix()
	add := func(p pattern, offset float64) {
		c.patterns, c.offsets = append(c.patterns, p), append(c.offsets, offset)
	}
	for _, r := range m.distinct {
		if listable || bits.OnesCount64(r.missing) <= fewMissing {
			for off := r.missing; off != 0; off = (off - 1) & r.missing {
				add(r.seen|off, 0)
			}
			add(r.seen, 0)
		} else {
			for range drawnWays {
				p, log := propose(r, couplings, fields, means, rng)
				add(p, -log-math.Log(drawnWays))
			}
		}
		c.starts = append(c.starts, len(c.patterns))
	}
	return c
}

// propose draws each missing unit in turn, with the later ones at their columns' means,
// and returns the log probability of what it drew.
func propose(r row, couplings [][]float64, fields, means []float64, rng *rand.Rand) (p pattern, log float64) {
	var room [MaxColumns]float64
	visible := copy(room[:], means)
	x := room[:visible]
	for j := range x {
		if r.has(j) {
			x[j] = spin(r.seen, j)
		}
	}
	p = r.seen
	for left := r.missing; left != 0; left &= left - 1 {
		j := bits.TrailingZeros64(left)
		x[j] = 0
		input := fields[j] + floats.Dot(couplings[j][:visible], x)
		for unit := visible; unit < len(fields); unit++ {
			rest := fields[unit] + floats.Dot(couplings[unit][:visible], x)
			input += (logCosh(rest+couplings[j][unit]) - logCosh(rest-couplings[j][unit])) / 2
		}
		if rng.Float64()*(1+math.Exp(2*input)) < 1 {
			p |= 1 << j
		}
		x[j] = spin(p, j)
		log += x[j]*input - logCosh(input)
	}
	return p, log
}

// inChunks gives a result for each chunk of the completions, in order. The chunks are fixed, so that sums do not
// depend on the threads.
func (c clampedPhase) inChunks(threads int, do func(from, to int) []float64) [][]float64 {
	const chunk = 16 * simd.Tile
	results := make([][]float64, (len(c.patterns)+chunk-1)/chunk)
	parallel.For(threads, len(results), func(_, i int) { results[i] = do(i*chunk, min(len(c.patterns), (i+1)*chunk)) })
	return results
}

// at is the phase under a machine.
func (c clampedPhase) at(m machine, threads int) clampedPhase {
	logs := c.inChunks(threads, func(from, to int) []float64 { return m.logWeights(c.patterns[from:to]) })
	return c.weighed(slices.Concat(logs...))
}

// sumProducts is [machine.sumProducts] of the completions.
func (c clampedPhase) sumProducts(m machine, threads int) []float64 {
	sums := m.zeros()
	ofChunk := func(from, to int) []float64 { return m.sumProducts(weighted{c.patterns[from:to], c.weights[from:to]}) }
	for _, part := range c.inChunks(threads, ofChunk) {
		floats.Add(sums, part)
	}
	return sums
}

// weighed is the phase whose patterns have the given log weights, which it overwrites.
func (c clampedPhase) weighed(logs []float64) clampedPhase {
	c.weights, c.rowLogs = floats.AddTo(logs, logs, c.offsets), make([]float64, len(c.counts))
	for i, count := range c.counts {
		if own := c.row(i).weights; len(own) == 1 {
			c.rowLogs[i], own[0] = own[0], count
		} else {
			c.rowLogs[i] = numerics.Softmax(own)
			floats.Scale(count, own)
		}
	}
	return c
}

func (c *clampedPhase) row(i int) weighted {
	return weighted{c.patterns[c.starts[i]:c.starts[i+1]], c.weights[c.starts[i]:c.starts[i+1]]}
}

// logWeight is the log-likelihood but for the partition function.
func (c clampedPhase) logWeight() float64 { return floats.Dot(c.counts, c.rowLogs) }

// incomplete lists the rows that miss a cell.
func (c *clampedPhase) incomplete() (rows []weighted) {
	for i := range c.counts {
		if own := c.row(i); len(own.patterns) > 1 {
			rows = append(rows, own)
		}
	}
	return rows
}

// poorlyCompleted counts the rows whose drawn completions have an effective sample size under four.
func (c *clampedPhase) poorlyCompleted() (rows float64) {
	for i, count := range c.counts {
		weights, drawn := c.row(i).weights, c.offsets[c.starts[i]] != 0
		if drawn && count*count < 4*floats.Dot(weights, weights) {
			rows += count
		}
	}
	return rows
}

// likeliest spreads a number of patterns evenly over the rows, each with its likeliest completion.
func (c *clampedPhase) likeliest(number int, rng *rand.Rand) (patterns []pattern) {
	due, each := rng.Float64(), float64(number)/floats.Sum(c.counts)
	for i, count := range c.counts {
		for due += each * count; due >= 1; due-- {
			patterns = append(patterns, c.row(i).patterns[floats.MaxIdx(c.row(i).weights)])
		}
	}
	return patterns
}
