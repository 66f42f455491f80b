package boltzmann

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// completion is ways to fill in a row's missing cells.
type completion struct {
	patterns []pattern
	// offsets, if the patterns were drawn, make their sum an estimate of that over all ways.
	offsets []float64
	// shares are their probabilities given the row, once it is weighed.
	shares []float64
}

// mostListed bounds the completions of all rows together. Past it, a row with over
// fewMissing cells missing gets drawnWays of them.
const (
	mostListed = 1 << 17
	fewMissing = 5
	drawnWays  = 1 << fewMissing
)

// manyWays are worth weighing a tile at a time.
const manyWays = 128

// listable reports whether every way to complete every row can be summed.
func (m *model) listable() bool {
	var ways float64
	for _, kind := range m.kinds {
		ways += math.Ldexp(1, bits.OnesCount64(kind.missing)) - 1
	}
	return ways <= mostListed
}

// complete has a completion for each kind of row. Any that are drawn suit the machine.
func (m *model) complete(near machine, rng *rand.Rand) []completion {
	completions, listable := make([]completion, len(m.kinds)), m.listable()
	couplings, fields := near.matrix()
	means := m.columnMeans()
	for i, kind := range m.kinds {
		c := &completions[i]
		if listable || bits.OnesCount64(kind.missing) <= fewMissing {
			*c = kind.list()
			continue
		}
		for range drawnWays {
			p, log := propose(kind, couplings, fields, means, rng)
			c.patterns, c.offsets = append(c.patterns, p), append(c.offsets, -log-math.Log(drawnWays))
		}
	}
	return completions
}

// list has every way to complete a row.
func (r row) list() (c completion) {
	for off := r.missing; len(c.patterns) == 0 || off != r.missing; off = (off - 1) & r.missing {
		c.patterns = append(c.patterns, r.seen|off)
	}
	return c
}

// columnMeans adds a cell of 0 to each, which keeps them short of 1.
func (m *model) columnMeans() []float64 {
	sums, seen := make([]float64, len(m.names)), slices.Repeat([]float64{1}, len(m.names))
	for i, kind := range m.kinds {
		for j := range sums {
			if kind.missing>>j&1 == 0 {
				sums[j], seen[j] = sums[j]+m.counts[i]*float64(1-2*int(kind.seen>>j&1)), seen[j]+m.counts[i]
			}
		}
	}
	floats.Div(sums, seen)
	return sums
}

// propose draws each missing unit in turn, with the later ones at their columns' means,
// and returns the log probability of what it drew.
func propose(r row, couplings [][]float64, fields, means []float64, rng *rand.Rand) (p pattern, log float64) {
	var room [MaxColumns]float64
	visible := len(means)
	x := room[:visible]
	for j := range x {
		if x[j] = means[j]; r.missing>>j&1 == 0 {
			x[j] = float64(1 - 2*int(r.seen>>j&1))
		}
	}
	p = r.seen
	for left := r.missing; left != 0; left &= left - 1 {
		j := bits.TrailingZeros64(left)
		x[j] = 0
		drive := fields[j] + floats.Dot(couplings[j][:visible], x)
		for unit := visible; unit < len(fields); unit++ {
			rest := fields[unit] + floats.Dot(couplings[unit][:visible], x)
			drive += (logCosh(rest+couplings[j][unit]) - logCosh(rest-couplings[j][unit])) / 2
		}
		if x[j] = 1; rng.Float64()*(1+math.Exp(2*drive)) < 1 {
			x[j], p = -1, p|1<<j
		}
		log += x[j]*drive - logCosh(drive)
	}
	return p, log
}

// weigh sets the shares, and returns the row's log weight.
func (c *completion) weigh(m machine, x *spins) float64 {
	if c.shares = c.shares[:0]; len(c.patterns) >= manyWays {
		c.shares = m.logWeights(c.patterns)
	}
	for _, p := range c.patterns[len(c.shares):] {
		x.set(p, m.visible)
		c.shares = append(c.shares, m.logWeight(x))
	}
	if log := c.shares[0]; len(c.shares) == 1 {
		c.shares[0] = 1
		return log
	}
	if c.offsets != nil {
		floats.Add(c.shares, c.offsets)
	}
	return numerics.Softmax(c.shares)
}

// thinRows counts the rows whose drawn completions are worth under a few.
func (m *model) thinRows(completions []completion) (rows float64) {
	for i, c := range completions {
		if c.offsets != nil && floats.Dot(c.shares, c.shares) > 0.25 {
			rows += m.counts[i]
		}
	}
	return rows
}

// addProducts adds a multiple of the weighed patterns' mean products.
func (c *completion) addProducts(dst []float64, m machine, weight float64, x *spins) {
	if len(c.patterns) >= manyWays {
		floats.AddScaled(dst, weight, m.meanProducts(c.patterns, c.shares))
		return
	}
	for i, p := range c.patterns {
		x.set(p, m.visible)
		m.addProducts(dst, weight*c.shares[i], x)
	}
}

// clamp sums the rows' log weights and, unless products is nil, adds their products to it.
func (m *model) clamp(at machine, completions []completion, products []float64) (log float64) {
	x := new(spins)
	for i := range completions {
		if log += m.counts[i] * completions[i].weigh(at, x); products != nil {
			completions[i].addProducts(products, at, m.counts[i], x)
		}
	}
	return log
}
