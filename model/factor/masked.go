package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// masked is variational Bayes by iteration, for a gaussian matrix with missing cells (Ilin and Raiko
// 2010). Each row's scores, and each column's loadings, have a covariance of their own.
type masked struct {
	*system
	// If the scales are learnt, the system's rank is the most that may be kept.
	learnNoise, learnScales bool
}

// sidePosterior is the posterior of the scores, or of the loadings. Its items are rows, or columns.
type sidePosterior struct {
	// means has a list over the items for each component, end to end; moments has one for each entry of the
	// packed second moments.
	means, moments []float64
	// total sums the second moments, and logDets the covariances' log determinants.
	total   *mat.SymDense
	logDets float64
	// prior is a precision, and axes turns the means into the model's own components.
	prior *mat.SymDense
	axes  *mat.Dense
}

// maskedFit is a [meanfield.State].
type maskedFit struct {
	*masked
	threads    int
	rows       *weightedRows
	posteriors [2]sidePosterior
	// noise and scales stand in for the system's.
	noise, energy float64
	scales        []float64
	// alive counts the components that the posterior keeps, which come first.
	alive int
	// meanScores has, by component and then column, the mean score of a centred column's cells.
	meanScores []float64
}

// leastNoise is the least that the sums of squares can resolve.
func (m *masked) leastNoise() float64 { return 1e-11 * m.gaussian.meanSquare() }

// start is a state whose loadings are taken as known.
func (m *masked) start(loadings [][]float64, noise float64, scales []float64, threads int) *maskedFit {
	f := &maskedFit{masked: m, threads: threads, noise: noise, scales: slices.Clone(scales), energy: math.Inf(1)}
	f.rows = m.gaussian.condensed()
	if len(loadings) == 0 {
		return f
	}
	p := &f.posteriors[byColumn]
	p.means, p.prior = slices.Concat(loadings...), mat.NewSymDense(len(loadings), nil)
	for h, first := range loadings {
		for _, second := range loadings[:h+1] {
			p.moments = append(p.moments, floats.MulTo(make([]float64, len(first)), first, second)...)
		}
		p.prior.SetSym(h, h, 1/scales[h])
	}
	f.posteriors[byRow].prior = p.prior
	return f
}

// Step implements [meanfield.State].
func (f *maskedFit) Step() float64 {
	g, before := f.gaussian, f.energy
	misfit, divergence := g.squares, 0.0
	if len(f.scales) > 0 {
		f.update(byRow)
		misfit += f.update(byColumn)
		divergence = f.align()
		if math.IsNaN(divergence) {
			f.energy = divergence
			return divergence
		}
		f.alive = f.countAlive()
	}
	if f.learnNoise {
		f.noise = max(misfit/g.freedom(), f.leastNoise())
	}
	f.energy = (f.beta*(g.freedom()*math.Log(2*math.Pi*f.noise)+misfit/f.noise)+divergence)/2 + f.beta*g.added
	// A learnt scale takes for ever to reach zero, so a move has to drop its component.
	rounding := 1e-14 * f.beta * g.squares / f.noise
	if math.Abs(before-f.energy) < rounding || f.learnScales && f.alive < len(f.scales) {
		return 0
	}
	return min(before-f.energy, math.MaxFloat64)
}

// update sets one side's posterior given the other's, and returns the expected squared
// error less the data's own sum of squares.
func (f *maskedFit) update(side int) (misfit float64) {
	p, other, data := &f.posteriors[side], f.posteriors[1-side], f.rows.tiles[side]
	rank, weights := len(f.scales), f.weights(side)
	items := len(weights)
	p.means, p.moments = data.sums.times(other.means, f.threads), data.counts.times(other.moments, f.threads)
	if f.gaussian.centre != nil {
		f.absorbOffsets(side)
	}
	logDets, misfits := make([]float64, tilesOf(items)), make([]float64, tilesOf(items))
	parallel.For(f.threads, len(logDets), func(_, t int) {
		logDets[t], misfits[t] = p.regress(t*tile, min(items, (t+1)*tile), f.beta/f.noise, weights)
	})
	if f.gaussian.centre != nil && side == byRow {
		p.recentre(weights)
	}
	p.total, p.logDets = mat.NewSymDense(rank, nil), floats.Sum(logDets)
	for h := range rank {
		for k := range h + 1 {
			p.total.SetSym(h, k, floats.Dot(weights, p.moments[linalg.Index(h, k)*items:][:items]))
		}
	}
	return floats.Sum(misfits)
}

// weights gives the number of the data's items that each of a side stands for.
func (f *maskedFit) weights(side int) []float64 {
	if side == byRow {
		return f.rows.weights
	}
	return slices.Repeat([]float64{1}, f.model.Columns)
}

// regress solves a Bayesian regression for each of some items. Their means and moments hold X'y and X'X
// beforehand, and weight is the precision of the noise.
func (p *sidePosterior) regress(from, to int, weight float64, copies []float64) (logDets, misfit float64) {
	rank := p.prior.SymmetricDim()
	items, prior := len(p.means)/rank, linalg.Pack(nil, p.prior.RawSymmetric().Data, rank)
	factor, covariance := make([]float64, len(prior)), make([]float64, rank*rank)
	precision, logDet := make([]float64, len(prior)), 0.0
	products, mean := make([]float64, rank), make([]float64, rank)
	for i := from; i < to; i++ {
		// Items with no gaps share a precision, and are often most of them.
		same := i > from
		for at, x := range prior {
			x += weight * p.moments[at*items+i]
			same, precision[at] = same && x == precision[at], x
		}
		if !same {
			copy(factor, precision)
			linalg.Cholesky(factor, rank)
			logDet = linalg.LogDet(factor, rank)
			linalg.Inverse(covariance, factor, rank)
		}
		logDets -= copies[i] * logDet
		for h := range products {
			products[h] = p.means[h*items+i]
		}
		for h, at := 0, i; h < rank; h++ {
			mean[h] = weight * linalg.Dot(products, covariance[h*rank:])
			p.means[h*items+i] = mean[h]
			for k := 0; k <= h; k, at = k+1, at+items {
				moment := covariance[h*rank+k] + mean[h]*mean[k]
				misfit += float64(1+min(1, h-k)) * moment * p.moments[at] // twice off the diagonal
				p.moments[at] = moment
			}
		}
		misfit -= 2 * linalg.Dot(mean, products)
	}
	return logDets, misfit
}

// components gives one side's posterior means, the strongest first.
func (f *maskedFit) components(side int) [][]float64 {
	p, items := f.posteriors[side], len(f.weights(side))
	if p.axes == nil {
		return nil
	}
	var turned mat.Dense
	turned.Mul(p.axes, mat.NewDense(len(f.scales), items, p.means))
	return slices.Collect(slices.Chunk(turned.RawMatrix().Data, items))
}

// countAlive stops at a component of whose second moment next to nothing lies in its means.
func (f *maskedFit) countAlive() int {
	const deadShare = 1e-4
	shares := slices.Repeat([]float64{1}, len(f.scales))
	for side, p := range f.posteriors {
		for h, means := range f.components(side) {
			floats.Mul(means, means)
			shares[h] *= floats.Dot(means, f.weights(side)) / mat.Inner(p.axes.RowView(h), p.total, p.axes.RowView(h))
		}
	}
	return slices.IndexFunc(append(shares, 0), func(share float64) bool { return !(share > deadShare) })
}

// FreeEnergy implements [meanfield.State].
func (f *maskedFit) FreeEnergy() float64 { return f.energy }

// mean multiplies the first components out.
func (f *maskedFit) mean(rank int) [][]float64 {
	whole := *f
	if rank > 0 && len(f.rows.weights) < f.model.Rows {
		whole.rows = f.gaussian.allRows()
		whole.update(byRow)
	}
	return product(whole.components(byRow)[:rank], f.components(byColumn)[:rank], f.model.sides())
}

// Solution implements [meanfield.State].
func (f *maskedFit) Solution() meanfield.Solution {
	kept := min(f.alive, f.model.Rows, f.model.Columns)
	mean := f.mean(kept)
	g := f.decomposed(mean, f.energy, kept, f.threads)
	g.centre, g.noiseless = f.gaussian.recentred(mean), f.noise < nearFloor*f.leastNoise()
	g.learntNoise, g.learntScales = f.noise, slices.Clone(f.scales[:kept])
	return g
}
