package field

import (
	"encoding/binary"
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// A site leaves its state if its uniform number is below the chance of that. The number's first byte, its prefix,
// is mostly enough to show that it is not, given a bound on the site's odds of leaving.
const prefixes = 256

// leastOdds has, by prefix, the odds below which a site stays. They are the bits of float32s, which are in the
// same order and need no branches.
var leastOdds = func() (table [prefixes]uint32) {
	for prefix := range table {
		table[prefix] = math.Float32bits(float32(prefix) / float32(prefixes-prefix))
	}
	return table
}()

// mayLeave is 1 if a site with such odds may leave its state, and otherwise 0.
func mayLeave(prefix uint8, odds float32) int {
	return int((leastOdds[prefix] - 1 - math.Float32bits(odds)) >> 31)
}

// batchSites is about how many sites are tested for one call of the vector exponential.
const batchSites = 256

// siteBatch is sites that are not each other's neighbours, and so can be drawn together.
type siteBatch struct {
	// entries has each site's index times prefixes, plus its prefix.
	entries []int
	// changing has indices of entries.
	changing []uint32
	random   []uint8
	weights  []float32
}

// HeatBath draws each site in turn from its distribution given the others. beta, which is positive, multiplies
// the local terms and the prior alike.
func (c *WideChain) HeatBath(beta float64) {
	c.beta, c.oddsKnown = beta, c.oddsKnown && beta == c.beta
	if strength, isPotts := c.strength(beta); isPotts {
		c.sweepRows(strength)
		return
	}
	if c.findLogits(); !c.oddsKnown {
		c.forgetOdds()
	}
	// Sites that are a period apart each way do not interact. A band of rows stays in the cache.
	period := c.period
	band := period * max(1, batchSites/((c.Width+period-1)/period))
	for top := 0; top < c.Height; top += band {
		for colour := range period * period {
			count := 0
			for y := top + colour/period; y < min(top+band, c.Height); y += period {
				count += c.screen(c.entries[count:], c.first(y)+colour%period, c.first(y)+c.Width)
			}
			c.draw(c.entries[:count])
		}
	}
}

func (c *WideChain) forgetOdds() {
	if c.oddsKnown = true; c.odds == nil {
		c.odds = make([]float32, len(c.state))
	}
	for i := range c.odds {
		c.odds[i] = math.MaxFloat32
	}
	for i, t := range c.taps {
		c.taps[i].growth = float32(math.Exp(2 * c.beta * math.Abs(float64(t.coupling))))
	}
}

// screen draws the prefixes of a row's sites of one colour, and lists and counts those that may change.
func (c *WideChain) screen(entries []int, first, end int) (count int) {
	period, odds := c.period, c.odds[:end]
	random := c.random[:(end-first+period-1)/period]
	for i := 0; i < len(random); i += 8 {
		binary.LittleEndian.PutUint64(random[i:i+8], c.rng.Uint64())
	}
	at := first
	for _, prefix := range random {
		entries[count] = at*prefixes + int(prefix)
		count += mayLeave(prefix, odds[at])
		at += period
	}
	return count
}

// draw updates some sites that do not interact.
func (c *WideChain) draw(entries []int) {
	q, weights := c.States, c.weights
	for i, entry := range entries {
		at := int(uint(entry) / prefixes)
		relative(weights[i*q:], c.logits[at*q:][:q], c.state[at])
	}
	c.exponentiate(len(entries))
	// The sites that may still change are listed first, as a branch here would often be mispredicted.
	count := 0
	for i, entry := range entries {
		at, others := int(uint(entry)/prefixes), weights[i*q:][:q]
		others[c.state[at]] = 0
		c.odds[at], c.changing[count] = total(others), uint32(i)
		count += mayLeave(uint8(entry), c.odds[at])
	}
	for _, i := range c.changing[:count] {
		at := entries[i] / prefixes
		c.choose(at, uint8(entries[i]), weights[int(i)*q:][:q], c.odds[at])
	}
}

// relative sets log weights less that of a site's own state.
func relative(dst, logits []float32, own uint8) {
	mine, dst := logits[own], dst[:len(logits)]
	for ; len(logits) >= 4 && len(dst) >= 4; dst, logits = dst[4:], logits[4:] {
		dst[0], dst[1], dst[2], dst[3] = logits[0]-mine, logits[1]-mine, logits[2]-mine, logits[3]-mine
	}
	for k, logit := range logits {
		dst[k] = logit - mine
	}
}

// exponentiate turns the relative log weights of so many sites into weights. It caps them at 2^120, which
// only a state that the chain is about to leave for good can meet.
func (c *WideChain) exponentiate(sites int) {
	weights := c.weights[:simd.RowSites(sites*c.States)]
	simd.RoughExp(weights, weights, c.beta)
}

func total(weights []float32) (sum float32) {
	for ; len(weights) >= 4; weights = weights[4:] {
		sum += (weights[0] + weights[1]) + (weights[2] + weights[3])
	}
	for _, weight := range weights {
		sum += weight
	}
	return sum
}

// choose completes a site's uniform number, of which the other states take the low end.
func (c *WideChain) choose(at int, prefix uint8, others []float32, odds float32) {
	u := (float64(prefix) + float64(int64(c.rng.Uint64()>>11))/(1<<53)) / prefixes
	left, passed := u*(1+float64(odds)), 0
	for _, weight := range others {
		left -= float64(weight)
		passed += int(^math.Float64bits(left) >> 63)
	}
	if passed < len(others) {
		c.move(at, uint8(passed))
	}
}

// move changes a site's state, and what its neighbours see.
func (c *WideChain) move(at int, state uint8) {
	q, from, to, odds := c.States, c.logits[c.state[at]:], c.logits[state:], c.odds
	c.state[at], odds[at] = state, math.MaxFloat32
	for _, t := range c.taps {
		near := at + t.offset
		from[near*q] -= t.coupling
		to[near*q] += t.coupling
		odds[near] *= t.growth
	}
}

// AddConditionals adds to sums, which is laid out as Local, each site's distribution
// given the others, at the last sweep's beta. Their average is the marginal, with far
// less noise than counts have.
func (c *WideChain) AddConditionals(sums []float64) {
	c.findLogits()
	q := c.States
	for y := range c.Height {
		logits, row := c.logits[c.first(y)*q:], sums[y*c.Width*q:]
		for x, own := range c.Row(y) {
			relative(c.weights[x*q:], logits[x*q:][:q], own)
		}
		c.exponentiate(c.Width)
		for x := range c.Width {
			weights, shares := c.weights[x*q:][:q], row[x*q:][:q]
			scale := 1 / float64(total(weights))
			for k, weight := range weights {
				shares[k] += scale * float64(weight)
			}
		}
	}
}
