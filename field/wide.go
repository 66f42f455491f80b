package field

import (
	endian "encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// Rings is the number of distances at which a [Stencil] couples sites: 1, √2, 2,
	// √5 and √8, which fill a 5x5 square.
	Rings = 5
	// MaxWideStates is the most states of a [Wide] field.
	MaxWideStates = 16

	reach = 2
	// outside is the state of the frame around a lattice.
	outside = MaxWideStates
)

// Stencil is a prior on an open lattice that is the same everywhere, and under
// turns and reflections. With one coupling and no bias it is Potts's.
type Stencil struct {
	// Couplings[ring] is added to the log weight for each pair at that distance that
	// agrees. Those left out are zero. Negative ones make boundaries stiff.
	Couplings []float64
	// Bias, if not nil, is added for each site in each state.
	Bias []float64
}

// Scaled is the stencil with every term multiplied.
func (s Stencil) Scaled(factor float64) Stencil {
	scaled := Stencil{slices.Clone(s.Couplings), slices.Clone(s.Bias)}
	for _, terms := range [][]float64{scaled.Couplings, scaled.Bias} {
		for i := range terms {
			terms[i] *= factor
		}
	}
	return scaled
}

// Ring is the index of the coupling between sites dx and dy apart, or -1 for none.
func Ring(dx, dy int) int { return slices.Index([]int{1, 2, 4, 5, 8}, dx*dx+dy*dy) }

// Wide is the local terms of an open lattice whose prior is a [Stencil]. It lists
// no edges, of which there would be twelve for each site.
type Wide struct {
	Width, Height, States int
	// Local[site*States+x] is a log weight, where site is row*Width+column.
	Local []float32
}

// Coarser is the field of 2x2 blocks whose sites all agree.
func (w *Wide) Coarser() *Wide {
	c := &Wide{Width: (w.Width + 1) / 2, Height: (w.Height + 1) / 2, States: w.States}
	c.Local = make([]float32, c.Width*c.Height*c.States)
	for y := range w.Height {
		from, to := w.Local[y*w.Width*w.States:], c.Local[y/2*c.Width*w.States:]
		for x := range w.Width {
			for k, term := range from[x*w.States:][:w.States] {
				to[x/2*w.States+k] += term
			}
		}
	}
	return c
}

// WideChain is a heat bath for a [Wide] field. It keeps each site's conditional log
// weights, so that a site that stays as it is costs the same whatever the stencil.
type WideChain struct {
	*Wide
	// state and logits have a frame, and stride sites in a row.
	stride int
	state  []uint8
	logits []float32
	bias   [MaxWideStates]float32
	taps   []tap
	rng    *simd.Rand
	row    []float64
}

// tap is one neighbour in a stencil.
type tap struct {
	offset, ring int
	coupling     float32
}

// NewChain starts with every site in state 0. Call [WideChain.Aim] before a sweep.
func (w *Wide) NewChain(seed rand.Source) *WideChain {
	c := &WideChain{Wide: w, stride: w.Width + 2*reach, rng: simd.NewRand(seed), row: make([]float64, w.Width*w.States)}
	sites := c.stride * (w.Height + 2*reach)
	c.state, c.logits = slices.Repeat([]uint8{outside}, sites+8), make([]float32, sites*w.States)
	for y := range w.Height {
		clear(c.Row(y))
	}
	return c
}

func (c *WideChain) first(y int) int { return (y+reach)*c.stride + reach }

// Row is the states of one row. After changing them, or Local, call [WideChain.Aim].
func (c *WideChain) Row(y int) []uint8 { return c.state[c.first(y):][:c.Width] }

// Refine copies the state of a chain on the [Wide.Coarser] field.
func (c *WideChain) Refine(coarse *WideChain) {
	for y := range c.Height {
		blocks, row := coarse.Row(y/2), c.Row(y)
		for x := range row {
			row[x] = blocks[x/2]
		}
	}
}

// Aim sets the prior.
func (c *WideChain) Aim(s Stencil) {
	c.taps, c.bias = c.taps[:0], [MaxWideStates]float32{}
	var total float32
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			if ring := Ring(dx, dy); ring >= 0 && ring < len(s.Couplings) {
				c.taps = append(c.taps, tap{dy*c.stride + dx, ring, float32(s.Couplings[ring])})
				total += float32(s.Couplings[ring])
			}
		}
	}
	for k, term := range s.Bias {
		c.bias[k] = float32(term)
	}
	q := c.States
	for y := range c.Height {
		first := c.first(y)
		logits := c.logits[first*q:][:c.Width*q]
		copy(logits, c.Local[y*c.Width*q:])
		for k, term := range c.bias[:len(s.Bias)] {
			for i := k; i < len(logits); i += q {
				logits[i] += term
			}
		}
		for x, own := range c.Row(y) {
			if c.calm(first + x) {
				logits[x*q+int(own)] += total
				continue
			}
			for _, t := range c.taps {
				if k := c.state[first+x+t.offset]; k != outside {
					logits[x*q+int(k)] += t.coupling
				}
			}
		}
	}
}

// calm reports whether the whole square around a site is in one state.
func (c *WideChain) calm(at int) bool {
	same, around := uint64(c.state[at])*0x0101010101, c.state[at-reach*c.stride-reach:]
	var differ uint64
	for row := range 2*reach + 1 {
		differ |= endian.LittleEndian.Uint64(around[row*c.stride:]) ^ same
	}
	return differ<<24 == 0
}

// HeatBath draws each site in turn from its distribution given the others. beta
// multiplies the local terms and the prior alike.
func (c *WideChain) HeatBath(beta float64) {
	if c.States == 1 {
		return
	}
	q, uniforms := c.States, c.row[:c.Width]
	// A site leaves its state only if its uniform number u is below (q-1) exp(-beta gap),
	// where gap is that state's lead. The bits of u bound its logarithm, so most
	// sites are passed over with no exponential.
	slope, base := float32(math.Ln2/(1<<20)/beta), float32((math.Log(float64(q-1))+1e-3)/beta)
	for y := range c.Height {
		c.rng.Uniforms(uniforms)
		first := c.first(y)
		row, logits := c.Row(y), c.logits[first*q:][:c.Width*q]
		for x := 0; ; x++ {
			if x += restless(row[x:], logits[x*q:], uniforms[x:], q, slope, base); x == len(row) {
				break
			}
			c.draw(first+x, uniforms[x], beta)
		}
	}
}

// restless is the index of the first site that may leave its state, or len(row).
func restless(row []uint8, logits []float32, uniforms []float64, q int, slope, base float32) int {
	uniforms = uniforms[:len(row)]
	safeLead := func(u float64) float32 { return base + slope*float32(0x3ff<<20-int64(math.Float64bits(u)>>32)) }
	if q == 2 {
		for x, own := range row {
			pair := (*[2]float32)(logits[2*x:])
			if pair[own&1]-pair[own&1^1] < safeLead(uniforms[x]) {
				return x
			}
		}
		return len(row)
	}
	for x, own := range row {
		site := logits[x*q:][:q]
		bar, over := site[own]-safeLead(uniforms[x]), uint32(0)
		for _, logit := range site {
			over += math.Float32bits(bar-logit) >> 31
		}
		if over > 1 {
			return x
		}
	}
	return len(row)
}

// draw updates one site. The other states take the low end of u.
func (c *WideChain) draw(at int, u, beta float64) {
	q, own := c.States, int(c.state[at])
	site := c.logits[at*q:][:q]
	var odds [MaxWideStates]float64
	total := 1.0
	for k, logit := range site {
		// Odds under exp(-36) would be lost in the total.
		if x := beta * float64(logit-site[own]); k != own && x > -36 {
			odds[k] = math.Exp(min(x, 700))
			total += odds[k]
		}
	}
	u *= total
	for k, odd := range odds[:q] {
		if u -= odd; u < 0 {
			c.state[at] = uint8(k)
			for _, t := range c.taps {
				near := (at + t.offset) * q
				c.logits[near+own] -= t.coupling
				c.logits[near+k] += t.coupling
			}
			return
		}
	}
}

// AddConditionals adds to sums, which is laid out as Local, each site's distribution
// given the others. Their average is the marginal, with far less noise than counts have.
func (c *WideChain) AddConditionals(sums []float64, beta float64) {
	q, odds := c.States, c.row
	for y := range c.Height {
		logits := c.logits[c.first(y)*q:][:len(odds)]
		for x, own := range c.Row(y) {
			site, to := logits[x*q:][:q], odds[x*q:][:q]
			for k, logit := range site {
				to[k] = beta * float64(logit-site[own])
				if math.Abs(to[k]) > 300 {
					to[k] = math.Copysign(300, to[k])
				}
			}
		}
		simd.Exp(odds, odds)
		for x := range c.Width {
			site, to := odds[x*q:][:q], sums[(y*c.Width+x)*q:][:q]
			var total float64
			for _, odd := range site {
				total += odd
			}
			total = 1 / total
			for k, odd := range site {
				to[k] += odd * total
			}
		}
	}
}

// LogWeights gives the local terms and the prior's log weight of the columns from
// `from` below `to` in one row. A pair counts half for each of its sites.
func (c *WideChain) LogWeights(y, from, to int) (local, prior float64) {
	q := c.States
	locals, logits, row := c.Local[y*c.Width*q:], c.logits[c.first(y)*q:], c.Row(y)
	for x := from; x < to; x++ {
		at := x*q + int(row[x])
		local += float64(locals[at])
		prior += float64(logits[at] - locals[at] + c.bias[row[x]])
	}
	return local, prior / 2
}
