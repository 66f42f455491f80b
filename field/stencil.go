package field

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// Rings is the number of distances at which a [Stencil] couples sites: 1, √2, 2,
	// √5 and √8, which fill a 5x5 square.
	Rings = 5
	// MaxWideStates is the most states of a [Wide] field, which sizes its arrays.
	MaxWideStates = 16

	// reach is how far a stencil extends from its centre.
	reach = 2
	// outside is the state of the frame around a lattice.
	outside = simd.NoNeighbour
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
	// Local[site*States+x] is a log weight, where site is row*Width+column. A site's greatest is 0.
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
	for terms := range slices.Chunk(c.Local, c.States) {
		relative(terms, terms, greatest(terms))
	}
	return c
}

// greatest is the index of the greatest of some numbers that are not positive.
func greatest(terms []float32) uint8 {
	// The bits of their sizes are in order, and need no branches.
	least := uint64(math.MaxUint64)
	for k, term := range terms {
		least = min(least, uint64(math.Float32bits(term)<<1)<<8|uint64(k))
	}
	return uint8(least)
}

// WideChain is a heat bath for a [Wide] field. Unless its prior is Potts's, it keeps each site's conditional
// log weights, so that it works only where something changes.
type WideChain struct {
	*Wide
	// All but Local have a frame, and stride sites in a row.
	stride int
	state  []uint8
	// logits are the conditional log weights, and odds bounds each site's odds of leaving its state at beta.
	logits, odds           []float32
	logitsKnown, oddsKnown bool
	beta                   float64

	prior Stencil
	taps  []tap
	// period is the least distance along a row at which sites do not interact.
	period int
	rng    rand.PCG
	siteBatch
	rows pottsRows
}

// tap is one neighbour in a stencil. Its change multiplies a site's odds of leaving by at most growth.
type tap struct {
	offset, ring     int
	coupling, growth float32
}

// NewChain starts with every site in state 0. Call [WideChain.SetPrior] before a sweep.
func (w *Wide) NewChain(seed rand.Source) *WideChain {
	c := &WideChain{Wide: w, stride: w.Width + 2*reach, rng: *rand.NewPCG(seed.Uint64(), seed.Uint64())}
	c.state = slices.Repeat([]uint8{outside}, c.stride*(w.Height+2*reach)+rowSlack)
	for y := range w.Height {
		clear(c.Row(y))
	}
	return c
}

func (c *WideChain) first(y int) int { return (y+reach)*c.stride + reach }

// Row is the states of one row. After changing them, or Local, call [WideChain.SetPrior].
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

// SetPrior sets the prior.
func (c *WideChain) SetPrior(s Stencil) {
	c.setTaps(s.Scaled(1))
	c.logitsKnown, c.rows.beta = false, 0
}

func (c *WideChain) setTaps(s Stencil) {
	c.prior, c.taps, c.period, c.oddsKnown = s, c.taps[:0], 1, false
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			if ring := Ring(dx, dy); ring >= 0 && ring < len(s.Couplings) {
				c.taps = append(c.taps, tap{offset: dy*c.stride + dx, ring: ring, coupling: float32(s.Couplings[ring])})
				c.period = max(c.period, dx+1)
			}
		}
	}
}

// findLogits brings them up to date.
func (c *WideChain) findLogits() {
	if c.logitsKnown {
		return
	}
	if c.logits == nil {
		most := max(c.Width, min(c.Width*c.Height, batchSites))
		c.logits, c.weights = make([]float32, len(c.state)*c.States), make([]float32, simd.RowSites(most*c.States))
		c.entries, c.changing, c.random = make([]int, most), make([]uint32, most), make([]uint8, c.Width+8)
	}
	var total float32
	for _, t := range c.taps {
		total += t.coupling
	}
	for y := range c.Height {
		c.resetLogits(y, total)
	}
	c.logitsKnown, c.oddsKnown = true, false
}

// resetLogits computes those of one row. total is the sum of the taps' couplings.
func (c *WideChain) resetLogits(y int, total float32) {
	q, first, state := c.States, c.first(y), c.state
	logits := c.logits[first*q:][:c.Width*q]
	copy(logits, c.Local[y*c.Width*q:])
	for k, term := range c.prior.Bias {
		for i := k; i < len(logits); i += q {
			logits[i] += float32(term)
		}
	}
	for x, own := range c.Row(y) {
		site := logits[x*q:][:q]
		site[own] += total
		if len(c.prior.Couplings) > 1 && c.uniform(first+x) {
			continue
		}
		// Most neighbours agree, and adding those one by one would wait on memory.
		for _, t := range c.taps {
			if k := state[first+x+t.offset]; k != own {
				if site[own] -= t.coupling; k != outside {
					site[k] += t.coupling
				}
			}
		}
	}
}

// Scale multiplies the prior, at far less cost than setting it anew.
func (c *WideChain) Scale(factor float64) {
	by, length := float32(factor), c.Width*c.States
	c.setTaps(c.prior.Scaled(factor))
	if !c.logitsKnown {
		return
	}
	for y := range c.Height {
		logits := c.logits[c.first(y)*c.States:][:length]
		for i, local := range c.Local[y*length:][:length] {
			logits[i] = local + by*(logits[i]-local)
		}
	}
}

// uniform reports whether the whole square around a site is in one state.
func (c *WideChain) uniform(at int) bool {
	same, around := uint64(c.state[at])*0x0101010101, c.state[at-reach*c.stride-reach:]
	var differ uint64
	for row := range 2*reach + 1 {
		differ |= binary.LittleEndian.Uint64(around[row*c.stride:]) ^ same
	}
	return differ<<24 == 0
}

// LogWeights gives the local terms and the prior's log weight of the columns from
// `from` below `to` in one row. A pair counts half for each of its sites.
func (c *WideChain) LogWeights(y, from, to int) (local, prior float64) {
	c.findLogits()
	q := c.States
	locals, logits, row := c.Local[y*c.Width*q:], c.logits[c.first(y)*q:], c.Row(y)
	for x := from; x < to; x++ {
		at := x*q + int(row[x])
		local += float64(locals[at])
		prior += float64(logits[at] - locals[at])
		if c.prior.Bias != nil {
			prior += c.prior.Bias[row[x]]
		}
	}
	return local, prior / 2
}
