package boltzmann

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// meanField learns with no free phase at all: invert gives the machine whose means
// should be the clamped ones. With hidden or missing units the two alternate, as in EM.
// It returns the approximate log partition function.
func (a *ascent) meanField(m machine) (_ machine, logZ float64) {
	for step := 0; step < 500 && a.ctx.Err() == nil; step++ {
		if step < 10 {
			a.completions = a.complete(m, a.rng)
		}
		next, log := m.invert(a.clampedMoments(m))
		change := floats.Distance(next.terms, m.terms, math.Inf(1))
		if m, logZ = next, log; change < 1e-5 {
			break
		}
	}
	return m, logZ
}

// clampedMoments gives the means and covariance of all the units. A few rows of pure noise
// stand for the prior, and keep every correlation short of 1.
func (a *ascent) clampedMoments(m machine) ([]float64, *mat.SymDense) {
	n, total := m.units(), a.rowCount()+1/(a.wish.beta*a.direct*a.direct)
	means, values, sums, x := make([]float64, n), make([]float64, n), make([]float64, n*n), new(spins)
	for i := range a.completions {
		c := &a.completions[i]
		c.weigh(m, x)
		for way, p := range c.patterns {
			x.set(p, m.visible)
			for unit := range values {
				values[unit] = m.value(unit, x)
			}
			share := a.counts[i] * c.shares[way] / total
			floats.AddScaled(means, share, values)
			for unit, value := range values {
				floats.AddScaled(sums[unit*n+unit:][:n-unit], share*value, values[unit:])
			}
		}
	}
	for unit := range n {
		sums[unit*n+unit] = 1
	}
	covariance := mat.NewSymDense(n, sums)
	covariance.SymRankOne(covariance, -1, mat.NewVecDense(n, means))
	return means, covariance
}

// invert finds the terms that give some moments, and the log partition function. It is the
// mean field with linear response, in which the couplings are minus the inverse of the
// covariance, corrected so that each pair alone would be exact (Sessak and Monasson).
func (m machine) invert(means []float64, covariance *mat.SymDense) (found machine, logZ float64) {
	found = m.with(make([]float64, len(m.terms)))
	linked := make([][]int, m.units())
	m.links(func(_, unit, other int) {
		if other >= 0 {
			linked[unit], linked[other] = append(linked[unit], other), append(linked[other], unit)
		}
	})
	unlink(covariance, linked)
	var factor mat.Cholesky
	var precision mat.SymDense
	if !factor.Factorize(covariance) || factor.InverseTo(&precision) != nil {
		return m, math.NaN()
	}
	entropy, products := factor.LogDet()/2, make([]float64, len(m.terms))
	for unit, mean := range means {
		variance := 1 - mean*mean
		entropy += spinEntropy(mean) - math.Log(variance)/2
		found.block(unit)[0] = math.Atanh(mean) - mean/variance + floats.Dot(mat.Row(nil, unit, &precision), means)
	}
	m.links(func(term, unit, other int) {
		if products[term] = means[unit]; other >= 0 {
			products[term] = covariance.At(unit, other) + means[unit]*means[other]
			coupling, fields, gain := pairCorrection([2]float64{means[unit], means[other]}, products[term])
			found.terms[term], entropy = coupling-precision.At(unit, other), entropy+gain
			found.block(unit)[0] += fields[0]
			found.block(other)[0] += fields[1]
		}
	})
	return found, entropy + floats.Dot(found.terms, products)
}

func spinEntropy(mean float64) float64 { return logCosh(math.Atanh(mean)) - mean*math.Atanh(mean) }

// pairCorrection is the exact answer for two units, less the mean field's.
func pairCorrection(means [2]float64, product float64) (coupling float64, fields [2]float64, entropy float64) {
	for _, s := range [][2]float64{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}} {
		p := (1 + s[0]*means[0] + s[1]*means[1] + s[0]*s[1]*product) / 4
		log := math.Log(p)
		coupling, fields[0], fields[1], entropy = coupling+s[0]*s[1]*log/4, fields[0]+s[0]*log/4, fields[1]+s[1]*log/4, entropy-p*log
	}
	variances, covariance := [2]float64{1 - means[0]*means[0], 1 - means[1]*means[1]}, product-means[0]*means[1]
	determinant := variances[0]*variances[1] - covariance*covariance
	for i, mean := range means {
		fields[i] -= math.Atanh(mean) - mean/variances[i] + (variances[1-i]*mean-covariance*means[1-i])/determinant
		entropy -= spinEntropy(mean) - math.Log(variances[i])/2
	}
	return coupling - covariance/determinant, fields, entropy - math.Log(determinant)/2
}

// unlink changes the covariances of pairs that are not linked so that their precision is
// zero, by regressing each unit on its neighbours in turn.
func unlink(covariance *mat.SymDense, linked [][]int) {
	n := len(linked)
	for pass, change := 0, 1.0; pass < 100 && change > 1e-9; pass++ {
		change = 0
		for unit := n - 1; unit >= 0; unit-- {
			near := linked[unit]
			if len(near) == 0 || len(near) == n-1 {
				continue
			}
			var among mat.SymDense
			var slopes mat.VecDense
			among.SubsetSym(covariance, near)
			wanted := mat.NewVecDense(len(near), nil)
			for i, other := range near {
				wanted.SetVec(i, covariance.At(unit, other))
			}
			_ = slopes.SolveVec(&among, wanted) // invert finds out if this failed
			for other := range n {
				var value float64
				for i, through := range near {
					value += slopes.AtVec(i) * covariance.At(through, other)
				}
				if other != unit {
					change = max(change, math.Abs(value-covariance.At(unit, other)))
					covariance.SetSym(unit, other, value)
				}
			}
		}
	}
}
