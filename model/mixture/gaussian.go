package mixture

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

const log2Pi = 1.8378770664093454835606594728112

// gaussian is the normal family with a normal-inverse-Wishart prior, on columns
// of mean 0 and variance 1. Its features are the packed outer product of (1, x).
// With the prior added to their diagonal, the stats are then a matrix whose
// Cholesky factor holds the whole posterior.
type gaussian struct {
	*data
	prior
	factor, root []float64
	// normalisers caches normaliser for small whole sizes; 0 is not yet known.
	normalisers     []float64
	priorNormaliser float64
}

func newGaussian(d *data, p prior) *gaussian {
	g := &gaussian{
		data: d, prior: p, factor: make([]float64, d.size), root: make([]float64, d.columns*(d.columns+1)),
		normalisers: make([]float64, min(d.rows, 4096)+1),
	}
	g.priorNormaliser = g.normaliser(0) - float64(d.columns)*p.df/2*math.Log(p.scale)
	return g
}

// normaliser is the part of the log normalising constant that depends on a
// component's size alone.
func (g *gaussian) normaliser(size float64) float64 {
	whole := int(size)
	cached := float64(whole) == size && whole < len(g.normalisers)
	if cached && g.normalisers[whole] != 0 {
		return g.normalisers[whole]
	}
	value := -float64(g.columns) / 2 * (size*(log2Pi-math.Ln2) + math.Log(g.meanPrecision+size))
	for j := range g.columns {
		value += numerics.LogGamma((g.df + size - float64(j)) / 2)
	}
	if cached {
		g.normalisers[whole] = value
	}
	return value
}

func (g *gaussian) factorise(stats []float64) bool {
	copy(g.factor, stats)
	g.factor[0] += g.meanPrecision
	for a := 1; a <= g.columns; a++ {
		g.factor[packed(a, a)] += g.scale
	}
	return cholesky(g.factor, g.columns+1)
}

func (g *gaussian) logMarginal(stats []float64) float64 {
	if !g.factorise(stats) || stats[0] < 0 {
		return math.NaN()
	}
	return g.normaliser(stats[0]) - g.priorNormaliser + (g.df+stats[0])*logDiagonal(g.factor, 1, g.columns+1)
}

// whiten leaves in rows 1.. of the factor the map from (1, x) to x's deviation
// from the posterior mean, in units of the posterior scale matrix.
func (g *gaussian) whiten(stats []float64) {
	g.factorise(stats)
	invert(g.factor, g.columns+1)
}

// natural uses Bartlett's decomposition of the precision.
func (g *gaussian) natural(eta, stats []float64, v variates) {
	g.whiten(stats)
	width, determinant := g.columns+1, newLogProduct()
	clear(g.root)
	for a := range g.columns {
		row := g.factor[triangle(a+1):][:a+2]
		chi := math.Sqrt(2 * max(v.Gamma((g.df+stats[0]-float64(a))/2), leastGamma))
		determinant.times(chi * row[a+1])
		for b := range a + 1 {
			entry := chi
			if b < a {
				entry = v.Normal()
			}
			out := g.root[b*width:][:len(row)]
			for c, x := range row {
				out[c] += entry * x
			}
		}
		g.root[a*width] += v.Normal() * g.factor[0]
	}
	g.square(eta, determinant.log())
}

func (g *gaussian) mean(eta, stats []float64) {
	g.whiten(stats)
	d, df := float64(g.columns), g.df+stats[0]
	constant := logDiagonal(g.factor, 1, g.columns+1) + d/2*(math.Ln2-g.factor[0]*g.factor[0])
	clear(g.root)
	for a := range g.columns {
		constant += mathext.Digamma((df-float64(a))/2) / 2
		for c, x := range g.factor[triangle(a+1):][:a+2] {
			g.root[a*(g.columns+1)+c] = math.Sqrt(df) * x
		}
	}
	g.square(eta, constant)
}

// square sets eta to constant - (|root (1, x)|^2 + d log 2pi)/2.
func (g *gaussian) square(eta []float64, constant float64) {
	width := g.columns + 1
	eta = eta[:g.size]
	clear(eta)
	for r := range g.columns {
		row, at := g.root[r*width:][:width], 0
		for a, x := range row {
			out := eta[at:][:a+1]
			for b, y := range row[:a] {
				out[b] -= x * y
			}
			out[a] -= x * x / 2
			at += a + 1
		}
	}
	eta[0] += constant - float64(g.columns)*log2Pi/2
}

// precisionEntry is entry (a, b), a >= b, of the precision matrix in eta.
func precisionEntry(eta []float64, a, b int) float64 {
	if a == b {
		return -2 * eta[packed(a+1, a+1)]
	}
	return -eta[packed(a+1, b+1)]
}

// unpack leaves the Cholesky factor of the precision in g.factor, and returns
// the mean multiplied by the factor's transpose.
func (g *gaussian) unpack(eta []float64) []float64 {
	whitened := g.root[:g.columns]
	for a := range g.columns {
		whitened[a] = eta[packed(a+1, 0)]
		for b := range a + 1 {
			g.factor[packed(a, b)] = precisionEntry(eta, a, b)
		}
	}
	cholesky(g.factor, g.columns)
	forward(g.factor, whitened)
	return whitened
}

func (g *gaussian) logPrior(eta []float64) float64 {
	whitened, trace := g.unpack(eta), 0.0
	for a := range g.columns {
		trace += precisionEntry(eta, a, a)
	}
	logRootDeterminant := -logDiagonal(g.factor, 0, g.columns)
	return g.df*(logRootDeterminant-float64(g.columns)*math.Ln2/2) - g.priorNormaliser -
		(g.scale*trace+g.meanPrecision*dot(whitened, whitened))/2
}

func (g *gaussian) parameters(dst, eta []float64) []float64 {
	mean := g.unpack(eta)
	backward(g.factor, mean)
	for j, x := range mean {
		dst = append(dst, g.centre[j]+g.spread[j]*x)
	}
	invert(g.factor, g.columns)
	for a := range g.columns {
		for b := range a + 1 {
			dst = append(dst, g.spread[a]*g.spread[b]*inverseEntry(g.factor, g.columns, a, b))
		}
	}
	return dst
}
