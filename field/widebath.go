package field

import (
	endian "encoding/binary"
	"math"
	"math/bits"
)

// A site leaves its state only if the leading 7 bits of its uniform number, its lot, are
// at most its unrest. Eight lots are thus tested in one subtraction, and most sites need
// no more. A site whose neighbour has changed is stale, and passes whatever its lot.
const (
	lots     = 128
	stale    = lots - 1
	highBits = 0x8080808080808080
)

// HeatBath draws each site in turn from its distribution given the others. beta, which
// is positive, multiplies the local terms and the prior alike.
func (c *WideChain) HeatBath(beta float64) {
	if beta != c.beta {
		c.beta = beta
		for i := range c.unrest {
			c.unrest[i] = stale
		}
	}
	q, quarters := c.States, float32(4*beta)
	state, logits, unrest := c.state, c.logits, c.unrest
	for y := range c.Height {
		for first, end := c.first(y), c.first(y)+c.Width; first < end; first += 8 {
			drawn, inside := c.rng.Uint64()&^highBits, uint64(highBits)>>(8*max(0, first+8-end))
			call := func() uint64 { return ((endian.LittleEndian.Uint64(unrest[first:]) | highBits) - drawn) & inside }
			for called := call(); called != 0; {
				shift := bits.TrailingZeros64(called) &^ 7
				at, lot, done := first+shift/8, uint8(drawn>>(shift&63)), called^(called-1)
				bound := c.unrests[min(max(int(quarters*lead(logits[at*q:][:q], state[at])), 0), len(c.unrests)-1)]
				if unrest[at] = bound; lot <= bound && c.draw(at, lot) {
					called = call()
				}
				called &^= done
			}
		}
	}
}

// lead is how far one log weight is above all the others, if it is.
func lead(logits []float32, own uint8) float32 {
	mine := logits[own]
	if len(logits) == 2 {
		return mine - logits[own^1]
	}
	// Positive floats are in the order of their bits, which need no branches.
	least := int32(0x44000000) // 512
	for k, logit := range logits {
		if gap := min(least, int32(math.Float32bits(mine-logit))); k != int(own) {
			least = gap
		}
	}
	return math.Float32frombits(uint32(max(least, 0)))
}

// draw updates one site, and reports whether it changed. The other states take the low
// end of its uniform number.
func (c *WideChain) draw(at int, lot uint8) bool {
	q, own := c.States, int(c.state[at])
	shares := c.shares[:q]
	u := (float64(lot) + float64(int64(c.rng.Uint64()>>11))/(1<<53)) / lots
	normalise(shares, c.logits[at*q:][:q], float32(c.beta))
	shares[own] = 0
	for k, share := range shares {
		if u -= float64(share); u < 0 {
			c.state[at], c.unrest[at] = uint8(k), stale
			from, to, unrest := c.logits[own:], c.logits[k:], c.unrest
			for _, t := range c.taps {
				near := at + t.offset
				from[near*q] -= t.coupling
				to[near*q] += t.coupling
				unrest[near] = stale
			}
			return true
		}
	}
	return false
}

// normalise turns log weights into probabilities.
func normalise(shares, logits []float32, beta float32) {
	if len(logits) == 2 {
		gap := beta * (logits[1] - logits[0])
		behind := math.Float32bits(gap) >> 31
		odds := decay(math.Float32frombits(math.Float32bits(gap) &^ (1 << 31)))
		share := 1 / (1 + odds)
		shares[behind^1], shares[behind] = share, odds*share
		return
	}
	var total float32
	top := logits[0]
	for _, logit := range logits[1:] {
		if logit > top {
			top = logit
		}
	}
	for k, logit := range logits {
		shares[k] = decay(beta * (top - logit))
		total += shares[k]
	}
	total = 1 / total
	for k := range shares {
		shares[k] *= total
	}
}

// decays holds exp(-x) in steps of 1/decaySteps, down to where a float32 nears its end.
var decays = func() (table [80*decaySteps + 1]float32) {
	for i := range table {
		table[i] = float32(math.Exp(-float64(i) / decaySteps))
	}
	return table
}()

const decaySteps = 64

// decay is exp(-x) to a relative 1e-6, and never below exp(-80), for x of at least 0.
func decay(x float32) float32 {
	if !(x < 80) {
		x = 80
	}
	step := int(x * decaySteps)
	rest := x - float32(step)*(1.0/decaySteps)
	return decays[step] * (1 - rest*(1-rest*0.5))
}

// AddConditionals adds to sums, which is laid out as Local, each site's distribution
// given the others, at the last sweep's beta. Their average is the marginal, with far
// less noise than counts have.
func (c *WideChain) AddConditionals(sums []float64) {
	q, beta, shares := c.States, float32(c.beta), c.shares[:c.States]
	for y := range c.Height {
		logits, row := c.logits[c.first(y)*q:], sums[y*c.Width*q:]
		for x := range c.Width {
			normalise(shares, logits[x*q:][:q], beta)
			for k, share := range shares {
				row[x*q+k] += float64(share)
			}
		}
	}
}
