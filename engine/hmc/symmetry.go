package hmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// symmetry is the relabellings that leave a posterior unchanged. Its families share
// no coordinate.
//
// Of all the labellings of a point, the one nearest to an anchor is its own. Those
// points make up a share of the posterior that is known exactly, so one labelling
// can be sampled and weighed in place of them all.
type symmetry []family

// family is slices that can be put in any order: the peaks of a spectrum, or the
// units of a network.
type family struct {
	// slices holds coordinates, which correspond by position.
	slices [][]int
	// signs gives each position's group, or -1. A slice's groups, of which there are
	// flips, can each be negated.
	signs []int
	flips int
	// anchor is by slice and position, and weights by position.
	anchor  [][]float64
	weights []float64
}

// mostFlips bounds a family's flips.
const mostFlips = 4

// logCount is the logarithm of the number of labellings.
func (s symmetry) logCount() (log float64) {
	for _, f := range s {
		log += numerics.LogGamma(float64(len(f.slices)+1)) + float64(len(f.slices)*f.flips)*math.Ln2
	}
	return log
}

// distance is from slice i of x to the anchor's slice k, after the flips that bring
// it nearest, which are the bits of flipped.
func (f *family) distance(x []float64, i, k int) (distance float64, flipped uint) {
	var products [mostFlips]float64
	for p, j := range f.slices[i] {
		offset := x[j] - f.anchor[k][p]
		if distance += f.weights[p] * offset * offset; f.signs[p] >= 0 {
			products[f.signs[p]] += f.weights[p] * x[j] * f.anchor[k][p]
		}
	}
	for group, product := range products[:f.flips] {
		if product < 0 {
			distance, flipped = distance+4*product, flipped|1<<group
		}
	}
	if !numerics.Finite(distance) {
		return 1e300, flipped
	}
	return distance, flipped
}

// nearest gives the place to which each slice of x belongs.
func (f *family) nearest(x []float64) []int {
	count := len(f.slices)
	places, scores := make([]int, count), make([]float64, 0, count*count)
	for i := range count {
		for k := range count {
			distance, _ := f.distance(x, i, k)
			scores = append(scores, -distance)
		}
	}
	new(assign.Solver).Best(places, scores)
	return places
}

// holds reports whether x is in its own labelling.
func (s symmetry) holds(x []float64) bool {
	for n := range s {
		f, obvious := &s[n], true
		for i := range f.slices {
			own, flipped := f.distance(x, i, i)
			if flipped != 0 {
				return false
			}
			for k := 0; obvious && k < len(f.slices); k++ {
				other, _ := f.distance(x, i, k)
				obvious = other >= own
			}
		}
		if !obvious && !slices.IsSorted(f.nearest(x)) {
			return false
		}
	}
	return true
}

// rearrange moves each slice of x to a place, with the given flips.
func (f *family) rearrange(x []float64, places []int, flips func(i int) uint) {
	old := make([]float64, 0, len(f.slices)*len(f.signs))
	for i, slice := range f.slices {
		flipped := flips(i)
		for p, j := range slice {
			if old = append(old, x[j]); f.signs[p] >= 0 && flipped>>f.signs[p]&1 == 1 {
				old[len(old)-1] = -x[j]
			}
		}
	}
	for i, k := range places {
		for p, j := range f.slices[k] {
			x[j] = old[i*len(f.signs)+p]
		}
	}
}

// fold puts x in its own labelling.
func (s symmetry) fold(x []float64) {
	for n := range s {
		f := &s[n]
		places := f.nearest(x)
		f.rearrange(x, places, func(i int) uint {
			_, flipped := f.distance(x, i, places[i])
			return flipped
		})
	}
}

// scramble puts x in a random labelling.
func (s symmetry) scramble(rng *rand.Rand, x []float64) {
	for n := range s {
		s[n].rearrange(x, rng.Perm(len(s[n].slices)), func(int) uint { return rng.Uint() })
	}
}
