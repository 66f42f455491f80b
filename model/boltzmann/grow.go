package boltzmann

import (
	"math"
	"math/rand/v2"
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
		start := c.withUnit(c.machine, direction, c.rng)
		a := c.newAscent(c.ctx, c.wish, c.prior, start, c.wish.Derive("hidden", c.hidden()*starts+i))
		if c.wish.approximates() {
			return a.finish(c)
		}
		a.climb(0.1, 15)
		if height := a.heightBeside(c); best == nil || height > most {
			best, most = a, height
		}
	}
	return best.finish(c)
}

// heightBeside is the log posterior density, with the partition function measured from a smaller machine's.
func (a *ascent) heightBeside(smaller *candidate) float64 {
	return a.wish.beta*(a.clamped-a.rowCount()*a.logZBeside(smaller)) + a.logDensity(a.machine)
}

// unexplained is the covariance of the columns, given a machine's hidden units.
func (c *candidate) unexplained(m machine) mat.Symmetric {
	_, all := c.clampedMoments(m)
	for unit := m.visible; unit < m.units(); unit++ {
		all.SymRankOne(all, -1/all.At(unit, unit), mat.NewVecDense(m.units(), mat.Row(nil, unit, all)))
	}
	return all.SliceSym(0, m.visible)
}

// widened scales a unit's couplings so that its drive varies widely over the data. A unit that
// is nearly linear does nothing that couplings cannot, and would fade.
func widened(couplings []float64, covariance mat.Symmetric) []float64 {
	const sd, largest = 2, 1.5
	v := mat.NewVecDense(len(couplings), couplings)
	floats.Scale(min(sd/math.Sqrt(mat.Inner(v, covariance, v)), largest/floats.Norm(couplings, math.Inf(1))), couplings)
	return couplings
}

// directions are where a common cause may lie: in turn a principal component of what the
// hidden units leave unexplained, and the covariances of one column.
func (c *candidate) directions(count int) (directions [][]float64) {
	left := c.unexplained(c.machine)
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
		directions = append(directions, widened(direction, left))
	}
	return directions
}

// withUnit adds a unit that is centred on the data, and takes from the visible units' terms
// about what it gives them.
func (c *candidate) withUnit(smaller machine, couplings []float64, rng *rand.Rand) machine {
	// Near the data, log cosh x rises as this times half the square of x.
	const bend = 0.4
	means := c.columnMeans()
	bias := -floats.Dot(couplings, means) + 0.3*rng.NormFloat64()
	m := smaller.grown(slices.Concat([]float64{bias}, couplings))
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
