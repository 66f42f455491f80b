package simd

import (
	"math"
	"math/rand/v2"
)

// batch is how many numbers of each kind a Rand makes ahead.
const batch = 128

// Rand is eight xoshiro256++ generators side by side. It fills slices at vector
// speed, and serves single numbers from batches. Its uniforms are the same on
// every path. It is not safe for concurrent use.
type Rand struct {
	state             [4 * lanes]float64 // the generators' bits
	uniforms, normals [batch]float64
	// How many of each batch are left.
	uniformsLeft, normalsLeft int
}

// NewRand seeds a generator from another one.
func NewRand(seed rand.Source) *Rand {
	r := new(Rand)
	for i := range r.state {
		r.state[i] = fromBits(seed.Uint64())
	}
	return r
}

// Uniforms fills dst with numbers strictly between 0 and 1.
func (r *Rand) Uniforms(dst []float64) {
	whole := len(dst) &^ (lanes - 1)
	uniforms(dst, r.state[:], whole)
	for i := whole; i < len(dst); i++ {
		dst[i] = r.Float64()
	}
}

// Normals fills dst with standard normal numbers.
func (r *Rand) Normals(dst []float64) {
	half := len(dst) / 2 &^ (lanes - 1)
	uniforms(dst, r.state[:], 2*half)
	boxMuller(dst, dst[half:], half)
	for i := 2 * half; i < len(dst); i++ {
		dst[i] = r.Normal()
	}
}

// Float64 is uniform, strictly between 0 and 1.
func (r *Rand) Float64() float64 {
	if r.uniformsLeft == 0 {
		r.Uniforms(r.uniforms[:])
		r.uniformsLeft = batch
	}
	r.uniformsLeft--
	return r.uniforms[r.uniformsLeft]
}

// IntN is uniform from 0 below n, which must be far below 2^52.
func (r *Rand) IntN(n int) int { return min(int(r.Float64()*float64(n)), n-1) }

// Normal is a standard normal number.
func (r *Rand) Normal() float64 {
	if r.normalsLeft == 0 {
		r.Normals(r.normals[:])
		r.normalsLeft = batch
	}
	r.normalsLeft--
	return r.normals[r.normalsLeft]
}

// Gamma draws from the gamma distribution of unit scale, by Marsaglia and
// Tsang's (2000) method. For a small shape it may underflow; see LogGamma.
func (r *Rand) Gamma(shape float64) float64 {
	if shape < 1 {
		return math.Exp(r.LogGamma(shape))
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		x := r.Normal()
		root := 1 + c*x
		if root <= 0 {
			continue
		}
		v, square, u := root*root*root, x*x, r.Float64()
		// Two bounds on the full test need no logarithm: the authors' own, and one that is tighter for large shapes.
		squeezed := u < 1-0.0331*square*square || root > 0.5 && u < 1-square*square/(54*d)
		if squeezed || math.Log(u) < square/2+d*(1-v+math.Log(v)) {
			return d * v
		}
	}
}

// Gammas sets dst to a draw of Gamma for each shape. Both have the columns of a tile.
func (r *Rand) Gammas(dst, shapes []float64) {
	var room [Tile]float64
	checkColumns(len(dst))
	r.Normals(dst)
	r.Uniforms(room[:len(dst)])
	gammaTrials(dst, room[:], shapes[:len(dst)], len(dst))
	for i, draw := range dst {
		if draw == 0 {
			dst[i] = r.Gamma(shapes[i])
		}
	}
}

// LogGamma is the logarithm of a gamma draw, finite for any positive shape.
func (r *Rand) LogGamma(shape float64) float64 {
	if shape < 1 {
		return math.Log(r.Gamma(shape+1)) + math.Log(r.Float64())/shape
	}
	return math.Log(r.Gamma(shape))
}

// Choose draws an index in proportion to weights, whose sum is total.
func (r *Rand) Choose(weights []float64, total float64) int {
	return Locate(weights, r.Float64()*total)
}

// Locate gives the index at which the running sum of the weights reaches a number. It passes
// over weights of 0, whatever the rounding.
func Locate(weights []float64, left float64) (last int) {
	for i, w := range weights {
		if w > 0 {
			left, last = left-w, i
			if left <= 0 {
				break
			}
		}
	}
	return last
}

// Accept is Metropolis's test. It never accepts NaN. No uniform is as small as exp(-40).
func (r *Rand) Accept(logRatio float64) bool {
	return logRatio >= 0 || logRatio > -40 && math.Log(r.Float64()) < logRatio
}
