package mixture

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// reference is a normalised distribution over allocations near a mode.
//
// Drawing each row's cluster independently under the mode's eta would be too
// narrow where clusters overlap, because there the labels move together with the
// parameters. So eta is first shifted along the directions in which the labels
// hide much of the information, by normal amounts as wide as the posterior. Given
// an allocation, the amounts are nearly normal too, which lets an importance
// weight be exact without integrating them out (Hubbard and Stratonovich's
// transformation).
type reference struct {
	*mode
	eta []float64
	// logLik is that of eta, and logMass a guess at the mode's share of the
	// marginal likelihood.
	logLik, logMass float64
	// directions have unit length in the metric of the posterior given the labels;
	// widths are the standard deviations along them when the labels are unknown.
	directions [][]float64
	widths     []float64
	// slotOdds holds, by cluster and component, the odds that one takes the other.
	slotOdds [][]float64
}

const (
	// Directions in which less than this share of the information is hidden are
	// left alone; the largest share is capped, for modes that are nearly flat.
	leastHidden, mostHidden = 0.04, 0.97
	// mostTangents bounds the order of the eigenproblem.
	mostTangents = 700
)

// newReference takes a climber on all the rows, and one on a sample of them.
func (s *system) newReference(m *mode, exact, rough climber) *reference {
	w := exact.works[0]
	// Larger clusters choose their components first.
	parts := slices.Collect(slices.Chunk(m.stats, s.size))
	slices.SortStableFunc(parts, func(a, b []float64) int { return cmp.Compare(b[0], a[0]) })
	r := &reference{mode: &mode{slices.Concat(parts...), m.bound}}
	r.eta = meanEta(w, r.stats, exact.alpha)
	r.logLik = w.logLikelihood(r.eta)
	r.findDirections(rough)
	r.logMass = m.bound + s.logNormaliser() + logFalling(s.components(), len(parts))
	for _, width := range r.widths {
		r.logMass += math.Log(width) - (1-1/(width*width))/2
	}
	for _, part := range parts {
		odds := make([]float64, s.components())
		for slot, alpha := range s.alpha {
			odds[slot] = sizeWeight(part[0], alpha)
		}
		floats.AddConst(-floats.Max(odds), odds)
		for slot := range odds {
			odds[slot] = math.Exp(max(odds[slot], -500))
		}
		r.slotOdds = append(r.slotOdds, odds)
	}
	return r
}

// nudged stands for the central draw with one variate moved by some standard
// deviations. It counts the variates as they are asked for.
type nudged struct {
	which, asked int
	by           float64
}

func (n *nudged) Normal() float64 {
	if n.asked++; n.asked-1 == n.which {
		return n.by
	}
	return 0
}

func (n *nudged) Gamma(shape float64) float64 { return shape + math.Sqrt(shape)*n.Normal() }

// tangent is a direction in which one cluster's eta varies by one standard
// deviation of its posterior given the labels.
type tangent struct {
	cluster int
	change  []float64
}

func (r *reference) tangents(c climber) []tangent {
	const step = 1e-3
	w := c.works[0]
	var all []tangent
	for j := range w.count(r.stats) {
		stats, weight := w.part(r.stats, j), make([]float64, w.size)
		weight[0] = 1 / math.Sqrt(stats[0]+c.alpha)
		all = append(all, tangent{j, weight})
		for which, count := 0, 1; which < count; which++ {
			up, down, v := make([]float64, w.size), make([]float64, w.size), nudged{which: which, by: step}
			w.natural(up, stats, &v)
			w.natural(down, stats, &nudged{which: which, by: -step})
			floats.Sub(up, down)
			floats.Scale(1/(2*step), up)
			all, count = append(all, tangent{j, up}), v.asked
		}
	}
	return all
}

// findDirections diagonalises the response of the expected stats to eta, which is
// the hidden share of the information.
func (r *reference) findDirections(c climber) {
	const step = 1e-2
	w, tangents := c.works[0], r.tangents(c)
	if len(tangents) > mostTangents || w.count(r.stats) == 1 && w.missing == 0 {
		return
	}
	still, moved := make([]float64, len(r.stats)), make([]float64, len(r.stats))
	c.expect(still, r.eta)
	hidden := mat.NewSymDense(len(tangents), nil)
	for a, t := range tangents {
		eta := slices.Clone(r.eta)
		floats.AddScaled(w.part(eta, t.cluster), step, t.change)
		c.expect(moved, eta)
		floats.Sub(moved, still)
		for b, other := range tangents[:a+1] {
			hidden.SetSym(a, b, dot(other.change, w.part(moved, other.cluster))/step)
		}
	}
	var eigen mat.EigenSym
	if size := mat.Norm(hidden, 2); !(size > leastHidden) || !eigen.Factorize(hidden, true) {
		return
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for i, share := range eigen.RawValues() {
		if share > leastHidden {
			direction := make([]float64, len(r.eta))
			for a, t := range tangents {
				floats.AddScaled(w.part(direction, t.cluster), vectors.At(a, i), t.change)
			}
			r.directions = append(r.directions, direction)
			r.widths = append(r.widths, 1/math.Sqrt(1-min(share, mostHidden)))
		}
	}
}

// pull is the mean amount of shift along a direction, given an allocation's stats.
func (r *reference) pull(direction, stats []float64) float64 {
	sum := 0.0
	for i, x := range direction {
		sum += x * (stats[i] - r.stats[i])
	}
	return sum
}

// shift sets eta to the reference's, moved by the given amounts.
func (r *reference) shift(eta, amounts []float64) {
	copy(eta, r.eta)
	for i, direction := range r.directions {
		floats.AddScaled(eta, amounts[i], direction)
	}
}

// logAmounts is the log density of the amounts given the stats, over that with
// which the reference draws them.
func (r *reference) logAmounts(amounts, stats []float64) float64 {
	total, widths := 0.0, newLogProduct()
	for i, x := range amounts {
		off, scaled := x-r.pull(r.directions[i], stats), x/r.widths[i]
		total += (scaled*scaled - off*off) / 2
		widths.times(r.widths[i])
	}
	return total + widths.log()
}
