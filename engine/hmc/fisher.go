package hmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// sample is a draw in y, with the log density and its gradient there.
type sample struct {
	y, gradient []float64
	logDensity  float64
}

func (r *reparam) samples(draws []*Point) []sample {
	var local reparamState
	return lists.Map(draws, func(p *Point) sample {
		s := sample{y: slices.Clone(p.X[:len(p.Gradient)]), gradient: slices.Clone(p.Gradient)}
		r.inverse(&local, s.y)
		s.logDensity = p.Logs.Total(p.Powers) + local.logJacobian()
		r.backprop(&local, p.X, s.gradient)
		return s
	})
}

// fisherFit finds the Gaussian nearest to some samples in Fisher divergence, as nutpie's low-rank metric does.
// Its covariance is the
// geometric mean of the draws' and the inverse of the gradients'. For a normal posterior that is exact from a
// handful of draws.
type fisherFit struct {
	// maxWidening is the factor by which gradients may widen the draws' variance. If it is 0 they are not used.
	maxWidening float64
	// truncated is true of draws from one side of a cut, whose gradients do not average to 0.
	truncated bool
}

// The ways to fit. The less of a mode the draws can have seen, the more the gradients are believed.
var (
	fitMoments     = fisherFit{}
	fitTransient   = fisherFit{maxWidening: 1e3}
	fitEquilibrium = fisherFit{maxWidening: 4}
	fitTruncated   = fisherFit{maxWidening: 2, truncated: true}
)

// varianceFactor is the fitted variance over the draws', given the product of that and the gradients' variance,
// which is 1 for a normal and otherwise more.
func (f fisherFit) varianceFactor(product float64) float64 {
	if f.maxWidening == 0 || math.IsNaN(product) {
		return 1
	}
	return min(f.maxWidening, max(1e-12, 1/math.Sqrt(max(0, product))))
}

// cloud is some samples less their means, by sample, in units of a Gaussian's scales.
type cloud struct{ draws, gradients [][]float64 }

// centred takes the mean out of copies of some vectors.
func centred(vectors [][]float64) (rows [][]float64, mean []float64) {
	mean = numerics.Average(make([]float64, len(vectors[0])), vectors)
	return lists.Map(
		vectors,
		func(v []float64) []float64 { return floats.SubTo(make([]float64, len(v)), v, mean) },
	), mean
}

// fit looks for up to so many axes, as far as the draws allow. It is nil if they have not moved.
func (f fisherFit) fit(samples []sample, rank int) *gaussian {
	// The scales are fitted to what the axes leave, and the axes in units of the scales, until the two agree.
	const mostPasses, agreement = 3, 0.25
	draws, mean := centred(lists.Map(samples, func(s sample) []float64 { return s.y }))
	gradients, meanGradient := centred(lists.Map(samples, func(s sample) []float64 { return s.gradient }))
	size, c := len(mean), cloud{draws, gradients}
	g := &gaussian{mean: mean, scales: slices.Repeat([]float64{1}, size)}
	rank = min(rank, (len(samples)-4)/2)
	alongAxes := 0.0
	for pass := range mostPasses {
		factors, widest := f.scaleFactors(c, g.axes)
		logs := lists.Map(factors, math.Log)
		if !numerics.Finite(floats.Sum(logs)) {
			return nil
		}
		if pass > 0 && floats.Norm(logs, math.Inf(1)) < agreement {
			g.widest = max(alongAxes, widest)
			break
		}
		c.rescale(g.scales, factors)
		if g.widest = widest; rank < 1 || size < 2 {
			break
		}
		alongAxes = f.fitAxes(g, c, c.subspace(g.axes, rank))
		if rank == size && alongAxes > 0 {
			g.widest = alongAxes
		}
		if g.widest = max(g.widest, alongAxes); rank == size || g.axes.count == 0 {
			break
		}
	}
	g.logJacobian = floats.Sum(lists.Map(slices.Concat(g.scales, g.stretches), math.Log))
	f.correctMean(g, meanGradient)
	return g
}

// correctMean takes the noise out of it by a Newton step. A long one means that the draws lean on a boundary, where
// gradients do not average to 0.
func (f fisherFit) correctMean(g *gaussian, meanGradient []float64) {
	w := newWorkspace(len(g.mean))
	g.backprop(w.z, meanGradient, w.tmp)
	if !f.truncated && floats.Dot(w.z, w.z) < float64(len(w.z))*f.maxWidening/16 {
		g.forward(w.y, w.z, w.tmp)
		g.mean = w.y
	}
}

func (c cloud) rescale(scales, factors []float64) {
	floats.Mul(scales, factors)
	for i := range c.draws {
		floats.Div(c.draws[i], factors)
		floats.Mul(c.gradients[i], factors)
	}
}

// scaleFactors fits each coordinate to what some axes leave of it. widest is as in a [gaussian].
func (f fisherFit) scaleFactors(c cloud, axes basis) (factors []float64, widest float64) {
	factors, widest = residualVariances(c.draws, axes), 1
	covariances, products := make([]float64, len(factors)), make([]float64, len(factors))
	for i, draw := range c.draws {
		floats.AddScaled(covariances, 1/float64(len(c.draws)-1), floats.MulTo(products, draw, c.gradients[i]))
	}
	for j, ofGradient := range residualVariances(c.gradients, axes) {
		// A coordinate's covariance with its gradient is -1, so any excess is the chance spread of these draws.
		product := factors[j] * ofGradient
		widest = max(widest, 1/math.Sqrt(f.varianceFactor(product/max(1, covariances[j]*covariances[j]))))
		factors[j] = math.Sqrt(factors[j] * f.varianceFactor(product))
	}
	return factors, widest
}

// residualVariances counts 1 for the share of a coordinate that lies along the axes.
func residualVariances(rows [][]float64, axes basis) []float64 {
	size := len(rows[0])
	variances, residual, along := make([]float64, size), padded(size), padded(axes.count)
	for _, row := range rows {
		if floats.ScaleTo(residual, -1, row); axes.count > 0 {
			axes.addTo(residual, axes.along(along, row))
		}
		for j, x := range residual {
			variances[j] += x * x
		}
	}
	floats.Scale(1/float64(len(rows)-1), variances)
	for _, axis := range axes.vectors() {
		floats.Add(variances, floats.MulTo(residual, axis, axis))
	}
	return variances
}

// subspace gives the directions in which the samples are least like those of a standard normal, whose gradient is
// minus its draw. They are the leading principal axes of the sum of the two, by subspace iteration from a guess.
func (c cloud) subspace(guess basis, rank int) basis {
	const iterations = 2
	size := len(c.draws[0])
	if rank == size {
		return newBasis(size, lists.Make(size, func(j int) []float64 { return append(make([]float64, j), 1) }))
	}
	sums := newBasis(size, lists.Make(len(c.draws), func(i int) []float64 {
		return floats.AddTo(make([]float64, size), c.draws[i], c.gradients[i])
	}))
	directions, along := slices.Concat(guess.vectors(), lists.Thin(sums.vectors(), rank))[:rank], padded(sums.count)
	for range iterations {
		directions = orthonormal(lists.Map(directions, func(v []float64) []float64 {
			return sums.combination(sums.along(along, v))
		}))
	}
	return newBasis(size, directions)
}

// fitAxes fits a full covariance within a subspace, and keeps the axes whose stretch is more than chance. It gives
// the largest standard deviation of z there, or 0 if the draws are collinear.
func (f fisherFit) fitAxes(g *gaussian, c cloud, subspace basis) (widest float64) {
	g.axes, g.stretches = basis{}, nil
	root, widest := f.covarianceRoot(subspace.project(c.draws), subspace.project(c.gradients))
	var svd mat.SVD
	if root == nil || !svd.Factorize(root, mat.SVDThinU) {
		return 0
	}
	var left mat.Dense
	svd.UTo(&left)
	var axes [][]float64
	for k, stretch := range svd.Values(nil) {
		if math.Abs(math.Log(stretch)) > f.leastLogStretch(subspace.size, subspace.count, len(c.draws)) {
			axes, g.stretches = append(axes, subspace.combination(mat.Col(nil, k, &left))), append(g.stretches, stretch)
		}
	}
	if g.axes = newBasis(subspace.size, axes); subspace.count == subspace.size {
		return widest
	}
	// The directions that were dropped had been chosen for their noise.
	widest = 1
	for k, along := range g.axes.project(c.draws) {
		widest = max(widest, stat.StdDev(along, nil)/g.stretches[k])
	}
	return widest
}

// leastLogStretch is that of an axis worth keeping. In a subspace that was chosen by the same draws, their spread alone
// reaches Marchenko and Pastur's edge by chance, and the gradients cancel most of that.
func (f fisherFit) leastLogStretch(size, rank, draws int) float64 {
	const unnoticed, chosen = 0.03, 0.15
	switch {
	case rank == size:
		return unnoticed
	case f.maxWidening == 0:
		return chosen + math.Log1p(math.Sqrt(float64(size)/float64(draws)))
	}
	return chosen
}

// covarianceRoot whitens the draws, and then scales them along the principal axes of their gradients. It does so by
// Gram and Schmidt's method, since factoring a covariance would square its condition number. It is nil if that fails.
func (f fisherFit) covarianceRoot(draws, gradients [][]float64) (root *mat.Dense, widest float64) {
	if len(draws) == 0 {
		return nil, 0
	}
	rank, count := len(draws), len(draws[0])
	white := orthonormal(draws)
	if len(white) < rank {
		return nil, 0
	}
	lower := mat.NewDense(rank, rank, slices.Concat(newBasis(count, draws).project(white)...))
	lower.Scale(1/math.Sqrt(float64(count-1)), lower)
	var whiteGradients, axes mat.Dense
	var covariance mat.SymDense
	var eigen mat.EigenSym
	whiteGradients.Mul(lower.T(), mat.NewDense(rank, count, slices.Concat(gradients...)))
	covariance.SymOuterK(1/float64(count-1), &whiteGradients)
	if !numerics.Finite(mat.Trace(&covariance)) || !eigen.Factorize(&covariance, true) {
		return nil, 0
	}
	eigen.VectorsTo(&axes)
	scales := lists.Map(
		eigen.Values(nil),
		func(product float64) float64 { return math.Sqrt(f.varianceFactor(product)) },
	)
	root = new(mat.Dense)
	root.Product(lower, &axes, mat.NewDiagDense(rank, scales))
	return root, max(1, 1/slices.Min(scales))
}
