package field

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// binary is a two-state field in the form that sweeps fastest: turning a site on
// gains its bias, plus the gain of each link whose neighbour is on.
type binary struct {
	*links
	bias, gain []float64
}

func (f *Field) reduce() *binary {
	b := &binary{links: f.Graph.links(), bias: make([]float64, f.Graph.sites)}
	b.gain = make([]float64, len(b.half))
	for site := range b.bias {
		b.bias[site] = f.Site(site)[1] - f.Site(site)[0]
		for link := b.start[site]; link < b.start[site+1]; link++ {
			edge, isB := int(b.half[link]/2), uint8(b.half[link]%2)
			b.bias[site] += f.Pair(edge, 1-isB, isB) - f.Pair(edge, 0, 0)
			b.gain[link] = f.Pair(edge, 1, 1) - f.Pair(edge, 1, 0) - f.Pair(edge, 0, 1) + f.Pair(edge, 0, 0)
		}
	}
	return b
}

// flipGain is the change of the log weight if a site flips.
func (b *binary) flipGain(state []uint8, site int) float64 {
	from, to := b.start[site], b.start[site+1]
	sum, gain := b.bias[site], b.gain[from:to]
	for i, neighbour := range b.neighbour[from:to] {
		sum += gain[i] * asFloat[state[neighbour]&1]
	}
	return sum * asSign[state[site]&1]
}

var asFloat, asSign = [2]float64{0, 1}, [2]float64{1, -1}

// noise turns uniform numbers into the thresholds that beta times a flip's gain
// has to exceed.
type noise func(uniforms []float64)

// logistic gives the heat bath.
func logistic(uniforms []float64) {
	for i, u := range uniforms {
		uniforms[i] = u / (1 - u)
	}
	simd.Log(uniforms, uniforms)
}

// exponential gives Metropolis's rule with one proposal in sixteen left out. Without
// that, sites whose flip costs nothing can cycle for ever.
func exponential(uniforms []float64) {
	for i, u := range uniforms {
		if uniforms[i] = u * (16.0 / 15); uniforms[i] > 1 {
			uniforms[i] = math.Inf(1)
		}
	}
	simd.Log(uniforms, uniforms)
}

// noiseBatch is the number of thresholds made at a time.
const noiseBatch = 256

// thresholds makes those of a batch of sites.
func (c *Chain) thresholds(shape noise, first int) []float64 {
	if c.noise == nil {
		c.noise = make([]float64, min(noiseBatch, (len(c.state)+7)&^7))
	}
	c.rng.Uniforms(c.noise)
	shape(c.noise)
	return c.noise[:min(len(c.noise), len(c.state)-first)]
}

func (c *Chain) binarySweep(beta float64, shape noise) {
	b, state, total := c.field.binary(), c.own(), 0.0
	for first := 0; first < len(state); first += noiseBatch {
		for i, threshold := range c.thresholds(shape, first) {
			gain, flip := b.flipGain(state, first+i), uint8(0)
			if beta*gain > threshold {
				flip = 1
			}
			state[first+i] ^= flip
			total += gain * asFloat[flip&1]
		}
	}
	c.logWeight += total
}
