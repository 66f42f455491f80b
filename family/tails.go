package family

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Distances gathers rows' distances from their groups, from which the tails are learnt. The zero value is empty.
type Distances struct {
	distances, dimensions, shares []float64
	// totals holds the shares by dimension.
	totals  []float64
	scratch []float64
}

// leastTailShare of a row in a group is too little to bear on the tails.
const leastTailShare = 0.01

func (d *Distances) reset() {
	d.distances, d.dimensions, d.shares, d.totals = d.distances[:0], d.dimensions[:0], d.shares[:0], d.totals[:0]
}

// Add takes in the rows that a pass has weighed.
func (d *Distances) Add(p *Pass, shares []float64) {
	if p.rows.blocks == nil {
		return
	}
	for len(d.totals) <= p.rows.inputs {
		d.totals = append(d.totals, 0)
	}
	for j := range p.groups {
		for i, share := range p.group(shares, j) {
			if share > leastTailShare {
				distance, dimension := p.Distance(j, i)
				d.distances, d.dimensions = append(d.distances, distance), append(d.dimensions, dimension)
				d.shares = append(d.shares, share)
				d.totals[int(dimension)] += share
			}
		}
	}
}

// The degrees of freedom run from Cauchy's distribution to where no table could tell it from the normal.
const leastTails, mostTails, firstTails = 1, 500, 16

// logTailsPrior gives normal tails and Student's a half each, and the latter's degrees of freedom Occam's factor.
func logTailsPrior(tails, rows float64) float64 {
	if tails == 0 {
		return -math.Ln2
	}
	return -math.Ln2 - math.Log1p(rows/16)/2
}

// BetterTails is a better value of [Design.Tails] for some distances, which it empties. It takes a step of Liu and
// Rubin's (1994) ECME. It does not charge for Student's t, since the first step from a normal fit shows only a part
// of its gain.
func BetterTails(now float64, parts []Distances) float64 {
	count, normalFit := 0, 0.0
	for i := range parts {
		defer parts[i].reset()
		count += len(parts[i].distances)
		normalFit -= floats.Dot(parts[i].shares, parts[i].distances) / 2
	}
	if count == 0 {
		return 0
	}
	best, fit := improve(cmp.Or(now, firstTails), leastTails, mostTails, func(tails float64) (log float64) {
		for i := range parts {
			log += parts[i].logLikelihood(tails)
		}
		return log
	})
	if fit < normalFit+1 {
		return 0
	}
	return best
}

func (d *Distances) logLikelihood(tails float64) (log float64) {
	d.scratch = numerics.Resize(d.scratch, len(d.distances))
	for i, distance := range d.distances {
		d.scratch[i] = 1 + distance/tails
	}
	simd.Log(d.scratch, d.scratch)
	floats.Mul(d.scratch, d.shares)
	for dimension, total := range d.totals {
		if total > 0 {
			log += total * studentNormaliser(tails, float64(dimension))
		}
	}
	return log - (tails*floats.Sum(d.scratch)+floats.Dot(d.scratch, d.dimensions))/2
}
