package image

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/field"
)

func potts(coupling float64) field.Stencil { return field.Stencil{Couplings: []float64{coupling}} }

// chain is a Gibbs sampler of the labels of a region.
type chain struct{ *field.WideChain }

func (c chain) sweep(beta float64, sweeps int) {
	for range sweeps {
		c.HeatBath(beta)
	}
}

const (
	// widestBlock is about the size below which single pixels can turn a region by themselves.
	widestBlock = 4
	// tension is the cost in nats of each pixel's length of boundary between blocks. It is
	// low, since a false region melts more readily than a lost one forms.
	tension = 0.6
	// The prior rises from the share weakStart of its strength, in stages of some sweeps. While it is weak,
	// lines thinner than a block can form; at full strength it would let no boundary move far.
	weakStart, stages, stageSweeps = 0.55, 5, 5
	// localSweeps are enough for labels to follow their neighbours, though boundaries barely move.
	localSweeps = 4
)

// startChain goes from coarse to fine, as the renormalisation group does: it settles blocks of pixels, then
// smaller blocks from those. Regions that local moves would take ages to turn are decided while they are small.
func startChain(pixels *field.Wide, prior field.Stencil, beta float64, rng *rand.Rand) chain {
	c := chain{pixels.NewChain(rng)}
	c.Refine(settleBlocks(pixels.Coarser(), 2, rng).WideChain)
	now, strength := min(1, beta), weakStart
	c.SetPrior(prior.Scaled(strength))
	c.sweep(now, stageSweeps)
	for stage := range stages {
		next := weakStart + (1-weakStart)*float64(stage+1)/stages
		c.Scale(next / strength)
		strength = next
		c.sweep(now, stageSweeps)
	}
	for now < beta {
		now = min(1.25*now, beta)
		c.sweep(now, stageSweeps)
	}
	return c
}

// settleBlocks labels a field whose sites are squares of pixels.
func settleBlocks(blocks *field.Wide, side int, rng *rand.Rand) chain {
	c := chain{blocks.NewChain(rng)}
	if side < widestBlock {
		c.Refine(settleBlocks(blocks.Coarser(), 2*side, rng).WideChain)
	} else {
		c.SetPrior(field.Stencil{})
		c.sweep(1, 1)
	}
	c.SetPrior(potts(tension * float64(side)))
	c.sweep(1, localSweeps)
	return c
}

// measureEvery is the number of sweeps between measurements, which cost a few each.
const measureEvery = 6

// measure gives each site's probabilities, and the moments of the log weight of a part of the chain's region.
func (c chain) measure(ctx context.Context, beta float64, sweeps int, part region) ([]float64, ondo.Weight) {
	marginals, weight := make([]float64, len(c.Local)), ondo.Weight{}
	var logs []float64
	for left := sweeps - 1; left >= 0 && ctx.Err() == nil; left-- {
		c.HeatBath(beta)
		if left%measureEvery != 0 {
			continue
		}
		c.AddConditionals(marginals)
		var log float64
		for y := range part.height {
			local, prior := c.LogWeights(part.top+y, part.left, part.left+part.width)
			log += local + prior
		}
		logs = append(logs, log)
	}
	for i := range marginals {
		marginals[i] /= float64(len(logs))
	}
	if len(logs) > 1 {
		weight.Mean, weight.Variance = stat.MeanVariance(logs, nil)
	}
	return marginals, weight
}

// agreements counts the nearest neighbours that agree.
func (c chain) agreements() float64 {
	count := 0
	for y := range c.Height {
		row := c.Row(y)
		count += equal(row[1:], row)
		if y > 0 {
			count += equal(row, c.Row(y-1))
		}
	}
	return float64(count)
}

// boundaries counts the nearest neighbours that differ, but not those beside a lone pixel, which may be noise.
func (c chain) boundaries() (count int) {
	across := func(a, b, c, d uint8) {
		if b != c && a == b && c == d {
			count++
		}
	}
	for y := 3; y < c.Height; y++ {
		first, second, third, row := c.Row(y-3), c.Row(y-2), c.Row(y-1), c.Row(y)
		for x := 3; x < c.Width; x++ {
			across(row[x-3], row[x-2], row[x-1], row[x])
			across(first[x], second[x], third[x], row[x])
		}
	}
	return count
}

// sizes counts each level's pixels in a part of the chain's region.
func (c chain) sizes(part region) (sizes [MaxLevels]int) {
	for y := range part.height {
		for _, k := range c.Row(part.top + y)[part.left:][:part.width] {
			sizes[k]++
		}
	}
	return sizes
}

// equal counts the places at which two rows agree.
func equal(row, other []uint8) (count int) {
	for x, k := range row {
		if k == other[x] {
			count++
		}
	}
	return count
}
