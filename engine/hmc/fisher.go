package hmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// sight is a draw with its funnel undone, and the log density and its gradient there.
type sight struct {
	y, gradient []float64
	log         float64
}

func (f *funnel) sights(points []*Point) []sight {
	var n neck
	sights := make([]sight, len(points))
	for i, p := range points {
		s := sight{y: slices.Clone(p.X[:len(p.Gradient)]), gradient: slices.Clone(p.Gradient)}
		f.standardise(&n, s.y)
		s.log = p.Logs.Total(p.Powers) + n.logVolume()
		f.pull(&n, p.X, s.gradient)
		sights[i] = s
	}
	return sights
}

// fitting says how far gradients are believed. They may widen the draws' variance
// by the factor widest; if that is 0 they are not used.
type fitting struct {
	widest float64
	// cut is true of draws from one side of a cut, whose gradients point across it.
	cut bool
}

// shrinkage is the fitted variance over the draws', given the product of that and
// the gradients' variance, which is 1 for a normal and otherwise more.
func (f fitting) shrinkage(product float64) float64 {
	if f.widest == 0 || math.IsNaN(product) {
		return 1
	}
	return min(f.widest, max(1e-12, 1/math.Sqrt(max(0, product))))
}

// fit finds the normal nearest to a sample in Fisher divergence: its covariance is
// the geometric mean of the draws' and the inverse of the gradients'. For a normal
// posterior that is exact from a handful of draws. It is nil if they have not moved.
func (f fitting) fit(sights []sight, core []int) *normal {
	size, count := len(sights[0].y), len(sights)
	s := struct{ draws, gradients *mat.Dense }{mat.NewDense(size, count, nil), mat.NewDense(size, count, nil)}
	for i, seen := range sights {
		s.draws.SetCol(i, seen.y)
		s.gradients.SetCol(i, seen.gradient)
	}
	n := &normal{centre: centreRows(s.draws), scales: make([]float64, size), longest: 1}
	slope := centreRows(s.gradients)
	var scores *mat.Dense
	var lower mat.TriDense
	if count >= 2*len(core)+4 && len(core) > 1 {
		if scores = whiten(&lower, s.draws, core); scores != nil {
			n.core = core
		}
	}
	// What the core explains is taken out of the draws and the gradients alike.
	var byDraw, byGradient mat.Dense
	original := s.gradients
	if n.core != nil {
		original = mat.DenseCopyOf(s.gradients)
		regress(&byDraw, s.draws, scores)
		regress(&byGradient, s.gradients, scores)
	}
	for j := range size {
		if slices.Contains(n.core, j) {
			continue
		}
		draws, gradients := s.draws.RawRowView(j), s.gradients.RawRowView(j)
		freedom := float64(count - 1 - len(n.core))
		variance := floats.Dot(draws, draws) / freedom
		shrinkage := f.shrinkage(variance * floats.Dot(gradients, gradients) / freedom)
		n.scales[j], n.longest = math.Sqrt(variance*shrinkage), max(n.longest, 1/math.Sqrt(shrinkage))
		n.logVolume += math.Log(n.scales[j])
		if n.core != nil && f.widest > 0 {
			floats.AddScaled(byDraw.RawRowView(j), variance*shrinkage, byGradient.RawRowView(j))
		}
	}
	if n.core != nil && !f.fitCore(n, &lower, &byDraw, original) || !numerics.Finite(n.logVolume) {
		return nil
	}
	// A Newton step takes the noise out of the mean. A long one means that the draws
	// lean on a wall, where gradients do not average to 0.
	step, shifted := make([]float64, size), make([]float64, size)
	if n.pull(step, slope); !f.cut && f.widest > 0 && floats.Dot(step, step) < float64(size)*f.widest/16 {
		n.expand(shifted, step)
		n.centre = shifted
	}
	return n
}

// fitCore turns and scales the core's whitened scores, whose effect on every
// coordinate is in loadings.
func (f fitting) fitCore(n *normal, lower *mat.TriDense, loadings, gradients *mat.Dense) bool {
	_, count := gradients.Dims()
	var pulled, axes, columns, inverse mat.Dense
	var products mat.SymDense
	var eigen mat.EigenSym
	var unmix mat.TriDense
	pulled.Mul(loadings.T(), gradients)
	products.SymOuterK(1/float64(count-1), &pulled)
	if !numerics.Finite(mat.Trace(&products)) || !eigen.Factorize(&products, true) {
		return false
	}
	_ = unmix.InverseTri(lower) // it complains only of units that differ widely
	eigen.VectorsTo(&axes)
	columns.Mul(axes.T(), loadings.T())
	inverse.Mul(axes.T(), &unmix)
	for k, product := range eigen.Values(nil) {
		scale := math.Sqrt(f.shrinkage(product))
		floats.Scale(scale, columns.RawRowView(k))
		floats.Scale(1/scale, inverse.RawRowView(k))
		n.columns, n.inverse = append(n.columns, columns.RawRowView(k)), append(n.inverse, inverse.RawRowView(k))
		n.logVolume, n.longest = n.logVolume+math.Log(scale*lower.At(k, k)), max(n.longest, 1/scale)
	}
	return true
}

func centreRows(m *mat.Dense) (means []float64) {
	rows, columns := m.Dims()
	means = make([]float64, rows)
	for j := range means {
		means[j] = floats.Sum(m.RawRowView(j)) / float64(columns)
		floats.AddConst(-means[j], m.RawRowView(j))
	}
	return means
}

// whiten makes uncorrelated rows of unit variance from the core's, by Gram and
// Schmidt, and sets lower to the factor that undoes it. It is nil if they are collinear.
func whiten(lower *mat.TriDense, draws *mat.Dense, core []int) *mat.Dense {
	_, count := draws.Dims()
	scores := mat.NewDense(len(core), count, nil)
	lower.ReuseAsTri(len(core), mat.Lower)
	for k, j := range core {
		row := scores.RawRowView(k)
		copy(row, draws.RawRowView(j))
		whole := floats.Dot(row, row)
		for i := range k {
			lower.SetTri(k, i, floats.Dot(row, scores.RawRowView(i))/float64(count-1))
			floats.AddScaled(row, -lower.At(k, i), scores.RawRowView(i))
		}
		left := floats.Dot(row, row)
		if !(left > 1e-14*whole) {
			return nil
		}
		lower.SetTri(k, k, math.Sqrt(left/float64(count-1)))
		floats.Scale(1/lower.At(k, k), row)
	}
	return scores
}

// regress replaces rows by their residuals on whitened scores.
func regress(slopes, rows, scores *mat.Dense) {
	_, count := scores.Dims()
	slopes.Mul(rows, scores.T())
	slopes.Scale(1/float64(count-1), slopes)
	var explained mat.Dense
	explained.Mul(slopes, scores)
	rows.Sub(rows, &explained)
}
