package hmc

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// detective finds a symmetry by trying relabellings.
type detective struct {
	space *space
	e     Evaluator
	rng   *rand.Rand
	// witnesses are points in general position, at which a relabelling must change nothing.
	witnesses []state
	best      []float64
	// sds holds conditional standard deviations at the best point.
	sds []float64
	// apart reports whether a valley lies between the best point and another.
	apart func(x []float64) bool
	taken map[string]bool
}

// findSymmetry gives the relabellings that turn the best mode into another one.
func findSymmetry(s *space, best []float64, others []state, apart func([]float64) bool) (found symmetry) {
	d := &detective{space: s, e: s.borrow(), rng: s.options.Stream("labels", 0), best: best, apart: apart, taken: map[string]bool{}}
	defer s.giveBack(d.e)
	d.sds = s.conditionalSDs(d.e, d.rng, best)
	for _, x := range [][]float64{best, best, others[0].x, others[len(others)-1].x} {
		x = d.jittered(x, 1)
		if logs := s.logs(d.e, x); numerics.Finite(logs.Total(s.powers)) {
			d.witnesses = append(d.witnesses, state{x, logs})
		}
	}
	if len(d.witnesses) < 2 {
		return nil
	}
	bySize := blocks(s)
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(bySize))) {
		for _, set := range subsets(len(bySize[size])) {
			if s.stopped() {
				return nil
			}
			if f := d.try(bySize[size], set); f != nil {
				found = append(found, *f)
			}
		}
	}
	return found
}

func (d *detective) jittered(x []float64, sds float64) []float64 {
	x = slices.Clone(x)
	for j, sd := range d.sds {
		x[j] += sds * sd * d.rng.NormFloat64()
	}
	return x
}

// try makes a family of a set of blocks, if they are one.
func (d *detective) try(candidates []block, set uint64) *family {
	f := &family{slices: make([][]int, len(candidates[0].slices))}
	// owners gives the block of each position.
	var owners []int
	names := map[string]bool{}
	for i, b := range candidates {
		if set>>i&1 == 0 {
			continue
		}
		if d.taken[b.array] || names[b.array] {
			return nil
		}
		for k, slice := range b.slices {
			f.slices[k] = append(f.slices[k], slice...)
		}
		owners, names[b.array] = append(owners, slices.Repeat([]int{len(names)}, len(b.slices[0]))...), true
	}
	f.signs = slices.Repeat([]int{-1}, len(owners))
	// One swap and one turn make every order.
	if count := len(f.slices); count > 1 && (!d.unchanged(f, swapped(count, 1), 0) || !d.unchanged(f, turned(count), 0)) {
		return nil
	}
	sets := subsets(len(names))
	if len(f.slices) == 1 {
		sets = sets[len(sets)-1:]
	}
	d.findFlips(f, owners, sets)
	if !d.separates(f) {
		return nil
	}
	maps.Copy(d.taken, names)
	d.moor(f)
	return f
}

func (d *detective) findFlips(f *family, owners []int, sets []uint64) {
	var used uint64
	for _, set := range sets {
		if set&used != 0 || f.flips == mostFlips || d.space.stopped() {
			continue
		}
		before := slices.Clone(f.signs)
		for p, owner := range owners {
			if set>>owner&1 == 1 {
				f.signs[p] = f.flips
			}
		}
		if d.unchanged(f, swapped(len(f.slices), 0), 1<<f.flips) {
			f.flips, used = f.flips+1, used|set
		} else {
			f.signs = before
		}
	}
}

// swapped exchanges the first place with another.
func swapped(count, k int) []int {
	places := numerics.Range(0, count)
	places[0], places[k] = k, 0
	return places
}

func turned(count int) []int { return append(swapped(count, 0)[1:], 0) }

// image is x with its slices moved, and flips made in the one that goes first.
func (f *family) image(x []float64, places []int, flipped uint) []float64 {
	x = slices.Clone(x)
	f.rearrange(x, places, func(i int) uint {
		if places[i] == 0 {
			return flipped
		}
		return 0
	})
	return x
}

func (d *detective) unchanged(f *family, places []int, flipped uint) bool {
	for _, w := range d.witnesses {
		if !w.logs.near(d.space.logs(d.e, f.image(w.x, places, flipped))) {
			return false
		}
	}
	return true
}

// near reports whether two points differ in density by no more than rounding.
func (l Logs) near(other Logs) bool {
	same := func(a, b float64) bool { return math.Abs(a-b) < 1e-7+1e-10*math.Abs(a) }
	return same(l.Total(priorOnly), other.Total(priorOnly)) && same(l.Likelihood, other.Likelihood)
}

// separates reports whether the family makes more modes of one. Coordinates that
// the data say nothing about are symmetric too, but are better left whole.
func (d *detective) separates(f *family) bool {
	count := len(f.slices)
	for i := range count {
		if i > 0 && d.apart(f.image(d.best, swapped(count, i), 0)) {
			return true
		}
		for flip := range f.flips {
			if x := f.image(d.best, swapped(count, i), 1<<flip); d.apart(f.image(x, swapped(count, i), 0)) {
				return true
			}
		}
	}
	return false
}

// moor sets the anchor near the best point, but off any tie between labellings.
func (d *detective) moor(f *family) {
	x := d.jittered(d.best, 0.1)
	f.weights = make([]float64, len(f.signs))
	for _, slice := range f.slices {
		anchor := make([]float64, len(slice))
		for p, j := range slice {
			anchor[p] = x[j]
			f.weights[p] += d.sds[j]
		}
		f.anchor = append(f.anchor, anchor)
	}
	for p, sum := range f.weights {
		f.weights[p] = 1 / (sum * sum)
	}
}

// arrays names those that a symmetry rearranges.
func (s symmetry) arrays(coordinates []Coordinate) (names []string) {
	for _, f := range s {
		for _, j := range f.slices[0] {
			if !slices.Contains(names, coordinates[j].Array) {
				names = append(names, coordinates[j].Array)
			}
		}
	}
	return names
}
