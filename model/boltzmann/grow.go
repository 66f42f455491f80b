package boltzmann

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// grow adds a hidden unit. The likelihood has several maxima, so it climbs part of the
// way from several starts, and the rest from the best of them.
func (c *candidate) grow() *candidate {
	starts, best, most := 3, (*ascent)(nil), math.Inf(-1)
	if c.wish.enumerates {
		starts = 4
	}
	for i, direction := range c.directions(starts) {
		a := c.newAscent(c.ctx, c.wish, c.prior, c.withUnit(direction), c.wish.Derive("hidden", c.hidden()*starts+i))
		if c.wish.approximates() {
			return a.finish(c)
		}
		a.climb(0.1, 15)
		if height := c.wish.beta*(a.clamped-a.rowCount()*a.logZBeside(c)) + a.logDensity(a.machine); best == nil || height > most {
			best, most = a, height
		}
	}
	return best.finish(c)
}

// directions are where a common cause may lie: in turn a principal component of what the
// hidden units leave unexplained, and the covariances of one column.
func (c *candidate) directions(count int) (directions [][]float64) {
	_, all := c.clampedMoments(c.machine)
	for unit := c.visible; unit < c.units(); unit++ {
		all.SymRankOne(all, -1/all.At(unit, unit), mat.NewVecDense(c.units(), mat.Row(nil, unit, all)))
	}
	left := all.SliceSym(0, c.visible)
	var eigen mat.EigenSym
	var vectors mat.Dense
	if eigen.Factorize(left, true) {
		eigen.VectorsTo(&vectors)
	}
	order := c.rng.Perm(c.visible)
	for i := range count {
		direction := mat.Row(nil, order[i/2%c.visible], left)
		if i%2 == 0 && !vectors.IsEmpty() {
			direction = mat.Col(nil, c.visible-1-i/2%c.visible, &vectors)
		}
		// A unit that is nearly linear does nothing that couplings cannot, and would fade.
		const spread = 2
		v := mat.NewVecDense(c.visible, direction)
		floats.Scale(min(spread/math.Sqrt(mat.Inner(v, left, v)), 1.5/floats.Norm(direction, math.Inf(1))), direction)
		directions = append(directions, direction)
	}
	return directions
}

// withUnit adds a unit that is centred on the data, and takes from the visible units' terms
// about what it gives them.
func (c *candidate) withUnit(couplings []float64) machine {
	// Near the data, log cosh x rises as this times half the square of x.
	const bend = 0.4
	means := c.columnMeans()
	bias := -floats.Dot(couplings, means) + 0.3*c.rng.NormFloat64()
	m := c.grown(slices.Concat([]float64{bias}, couplings))
	m.links(func(term, unit, other int) {
		switch {
		case unit >= m.visible || !c.wish.coupled:
		case other < 0:
			m.terms[term] -= bend * bias * couplings[unit]
		default:
			m.terms[term] -= bend * couplings[unit] * couplings[other]
		}
	})
	return m
}
