package boltzmann

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// meanField learns with no free phase at all: invert gives the machine whose means
// should be the clamped ones. With hidden or missing units the two alternate, as in EM.
// It returns the approximate log partition function.
func (o *optimiser) meanField(m machine) (_ machine, logZ float64) {
	// Completions are drawn afresh only in the first steps, since their noise would never settle.
	const redrawn, mostSteps, settled = 10, 500, 1e-5
	for step, change := 0, 1.0; step < mostSteps && change >= settled && o.ctx.Err() == nil; step++ {
		if step < redrawn {
			o.clamped = o.complete(m, o.rng)
		}
		before := m.terms
		m, logZ = m.invert(o.clampedMoments(m))
		change = floats.Distance(before, m.terms, math.Inf(1))
	}
	return m, logZ
}

// clampedMoments gives the means and covariance of all the units. A few rows of pure noise
// stand for the prior, and keep every correlation short of 1.
func (o *optimiser) clampedMoments(m machine) ([]float64, *mat.SymDense) {
	n, total := m.units(), o.total+1/(o.beta*o.prior[direct]*o.prior[direct])
	clamped := o.clamped.at(m, o.task.Threads)
	means, sums, x := make([]float64, n), make([]float64, n*n), make([]float64, 1+n)
	for i, p := range clamped.patterns {
		values, share := m.unitMeans(x, p)[1:], clamped.weights[i]/total
		floats.AddScaled(means, share, values)
		for unit, value := range values {
			floats.AddScaled(sums[unit*n+unit:][:n-unit], share*value, values[unit:])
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
// covariance, corrected so that each pair alone would be exact (Sessak and Monasson 2009).
func (m machine) invert(means []float64, covariance *mat.SymDense) (found machine, logZ float64) {
	found = m.with(m.zeros())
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
	entropy, products := factor.LogDet()/2, m.zeros()
	for unit, mean := range means {
		variance := 1 - mean*mean
		entropy += spinEntropy(mean) - math.Log(variance)/2
		found.block(unit)[0] = math.Atanh(mean) - mean/variance + floats.Dot(mat.Row(nil, unit, &precision), means)
	}
	m.links(func(term, unit, other int) {
		products[term] = means[unit]
		if other >= 0 {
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
		coupling, entropy = coupling+s[0]*s[1]*log/4, entropy-p*log
		floats.AddScaled(fields[:], log/4, s[:])
	}
	variances, covariance := [2]float64{1 - means[0]*means[0], 1 - means[1]*means[1]}, product-means[0]*means[1]
	determinant := variances[0]*variances[1] - covariance*covariance
	for i, mean := range means {
		fields[i] -= math.Atanh(mean) - mean/variances[i] + (variances[1-i]*mean-covariance*means[1-i])/determinant
		entropy -= spinEntropy(mean) - math.Log(variances[i])/2
	}
	return coupling - covariance/determinant, fields, entropy - math.Log(determinant)/2
}

// unlink changes the covariances of pairs that are not linked so that their precision is zero, by regressing
// each unit on its neighbours in turn (Hastie, Tibshirani and Friedman 2009, algorithm 17.1).
func unlink(covariance *mat.SymDense, linked [][]int) {
	const mostPasses, settled = 100, 1e-9
	for pass, change := 0, 1.0; pass < mostPasses && change > settled; pass++ {
		change = 0
		for unit, neighbours := range slices.Backward(linked) {
			if 0 < len(neighbours) && len(neighbours) < len(linked)-1 {
				change = max(change, regress(covariance, unit, neighbours))
			}
		}
	}
}

// regress gives a unit only the covariances that pass through its neighbours, and returns the largest change.
func regress(covariance *mat.SymDense, unit int, neighbours []int) (change float64) {
	var among mat.SymDense
	among.SubsetSym(covariance, neighbours)
	slopes := mat.NewVecDense(len(neighbours), nil)
	for i, other := range neighbours {
		slopes.SetVec(i, covariance.At(unit, other))
	}
	_ = slopes.SolveVec(&among, slopes) // invert finds out if this failed
	for other := range covariance.SymmetricDim() {
		var value float64
		for i, through := range neighbours {
			value += slopes.AtVec(i) * covariance.At(through, other)
		}
		if other != unit {
			change = max(change, math.Abs(value-covariance.At(unit, other)))
			covariance.SetSym(unit, other, value)
		}
	}
	return change
}
