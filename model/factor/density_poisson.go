package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// poissonRow is a new row. Only its cells above 0 are held, padded to whole vectors, with their loadings.
type poissonRow struct {
	*poissonRows
	law      scatter
	cells    []float64
	loadings [][]float64
	// rates are the scores' prior ones plus their exposure to all the cells that were observed.
	rates []float64
}

// power is that of the roots of the scores which are integrated over. A gamma variable's cube root is nearly normal
// (Wilson and Hilferty 1931), and a small shape needs a higher root for its density to be finite at 0.
func (r *poissonRow) power() float64 { return max(3, 1/r.Shape) }

// logJoint is the log density of the row and those roots, but for logConstant. It overwrites the means.
func (r *poissonRow) logJoint(roots, means []float64) (log float64) {
	if floats.Min(roots) <= 0 {
		return math.Inf(-1)
	}
	power := r.power()
	for j := range means {
		means[j] = leastRate
	}
	for h, root := range roots {
		logRoot := math.Log(root)
		score := math.Exp(power * logRoot)
		log += (power*r.Shape-1)*logRoot - r.rates[h]*score
		linalg.AddScaled(means, score, r.loadings[h])
	}
	return numerics.OrImpossible(log + r.law.ratios(means, r.cells, true))
}

func (r *poissonRow) logConstant() (log float64) {
	own := &countData{cells: &cells{total: floats.Sum(r.cells)}}
	for _, x := range r.cells[:len(r.loadings[0])] {
		own.logFactorials, own.logCells = own.logFactorials+numerics.LogGamma(x+1), own.logCells+math.Log(x)
	}
	for _, mean := range r.MeanScores {
		log += math.Log(r.power()) + r.Shape*math.Log(r.Shape/mean) - numerics.LogGamma(r.Shape)
	}
	return log - r.law.constant(own)
}

// tails is the degrees of freedom of a proposal.
const tails = 4

// proposal is Student's distribution over the roots, with the Cholesky factor of its inverse scale.
type proposal struct{ centre, factor []float64 }

// newProposal lies around some scores, with the prior's curvature plus Fisher's information.
func (r *poissonRow) newProposal(scores []float64) proposal {
	power, rank := r.power(), len(scores)
	p := proposal{lists.Map(scores, func(x float64) float64 { return math.Pow(x, 1/power) }), nil}
	p.factor = make([]float64, linalg.Size(rank))
	slopes := make([]float64, rank)
	for j := range r.Loadings[0] {
		mean := leastRate
		for h, score := range scores {
			mean, slopes[h] = mean+score*r.Loadings[h][j], power*score/p.centre[h]*r.Loadings[h][j]
		}
		for h, slope := range slopes {
			linalg.AddScaled(p.factor[linalg.Index(h, 0):], slope/(r.Dispersion*mean), slopes[:h+1])
		}
	}
	for h, root := range p.centre {
		p.factor[linalg.Index(h, h)] += r.Shape * power * power / (root * root) / 2
	}
	linalg.Cholesky(p.factor, rank)
	return p
}

// draw fills in a point, and gives its log density.
func (p proposal) draw(point []float64, rng *simd.Rand) float64 {
	rank := float64(len(point))
	rng.Normals(point)
	floats.Scale(math.Sqrt(tails/2/rng.Gamma(tails/2)), point)
	log := -(tails + rank) / 2 * math.Log1p(floats.Dot(point, point)/tails)
	linalg.Backward(p.factor, point)
	floats.Add(point, p.centre)
	return log
}

// logScale is the constant that draw leaves out.
func (p proposal) logScale() float64 {
	rank := float64(len(p.centre))
	return numerics.LogGamma((tails+rank)/2) - numerics.LogGamma(tails/2) - rank/2*math.Log(tails*math.Pi) +
		linalg.LogDet(p.factor, len(p.centre))/2
}

// refitted matches the moments of weighted points. Its own count as a few more, for when few points have weight.
func (p proposal) refitted(points [][]float64, weights []float64) proposal {
	rank := len(p.centre)
	centre, dense := make([]float64, rank), make([]float64, rank*rank)
	for i, point := range points {
		floats.AddScaled(centre, weights[i], point)
	}
	kept := float64(rank) / (float64(rank) + 1/floats.Dot(weights, weights))
	linalg.Inverse(dense, slices.Clone(p.factor), rank)
	covariance := scaled(kept, linalg.Pack(nil, dense, rank))
	for i, point := range points {
		floats.Sub(point, centre)
		for h, x := range point {
			linalg.AddScaled(covariance[linalg.Index(h, 0):], (1-kept)*weights[i]*x, point[:h+1])
		}
	}
	linalg.Cholesky(covariance, rank)
	linalg.Inverse(dense, covariance, rank)
	factor := linalg.Pack(nil, dense, rank)
	linalg.Cholesky(factor, rank)
	return proposal{centre, factor}
}

// wantedError is that of a row's log density, in nats.
const wantedError = 0.05

// logDensity integrates the scores out by adaptive importance sampling, starting around their variational means.
func (r *poissonRow) logDensity(scores []float64, rng *simd.Rand) (found ondo.Estimate) {
	const firstDraws, mostDraws = 256, 8192
	p, means, logConstant := r.newProposal(scores), make([]float64, len(r.cells)), r.logConstant()
	for draws := firstDraws; draws <= mostDraws; draws *= 2 {
		points, weights := newColumns([2]int{len(scores), draws}), make([]float64, draws)
		for i, point := range points {
			weights[i] = -p.draw(point, rng)
			weights[i] += r.logJoint(point, means)
		}
		found.Value = numerics.LogMeanExp(weights) - p.logScale() + logConstant
		numerics.Probabilities(weights)
		found.SE = math.Sqrt(max(0, floats.Dot(weights, weights)-1/float64(draws)))
		// The first proposal may miss a tail, which its error would not show.
		if found.SE <= wantedError && draws > firstDraws {
			break
		}
		p = p.refitted(points, weights)
	}
	return found
}
