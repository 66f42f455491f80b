package hmm

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// conjugate is a distribution whose log density is linear in some features, with its
// conjugate prior. The first state, each state's successor and each state's output in
// each column are all such. theta is its parameters, and sums the features' sums.
type conjugate interface {
	// shape gives the numbers of parameters and of features.
	shape() (parameters, features int)
	// coefficients are those of the features in the log density.
	coefficients(dst, theta []float64)
	// expected gives their posterior means.
	expected(dst, sums []float64)
	sample(theta, sums []float64, rng *simd.Rand)
	logPrior(theta []float64) float64
	logEvidence(sums []float64) float64
	// flatten appends coordinates in which a posterior like that of sums is nearly
	// normal. unflatten reads them back, and returns the rest and the log Jacobian,
	// which is -Inf or NaN out of range.
	flatten(point, theta, sums []float64) []float64
	unflatten(theta, point, sums []float64) (rest []float64, logJacobian float64)
}

// tiny keeps a probability or a rate from underflow.
const tiny = 1e-250

// dirichlet is the prior of a categorical distribution, whose features are indicators.
type dirichlet []float64

func (d dirichlet) shape() (int, int) { return len(d), len(d) }

func (dirichlet) coefficients(dst, theta []float64) { simd.Log(dst, theta) }

func (d dirichlet) expected(dst, sums []float64) {
	total := mathext.Digamma(floats.Sum(d) + floats.Sum(sums))
	for i, alpha := range d {
		dst[i] = mathext.Digamma(alpha+sums[i]) - total
	}
}

func (d dirichlet) sample(theta, sums []float64, rng *simd.Rand) {
	for i, alpha := range d {
		theta[i] = max(rng.Gamma(alpha+sums[i]), tiny)
	}
	floats.Scale(1/floats.Sum(theta), theta)
}

func (d dirichlet) logPrior(theta []float64) float64 {
	log := numerics.LogGamma(floats.Sum(d))
	for i, alpha := range d {
		if alpha != 1 {
			log += (alpha-1)*math.Log(theta[i]) - numerics.LogGamma(alpha)
		}
	}
	return log
}

func (d dirichlet) logEvidence(sums []float64) float64 {
	log := numerics.LogGamma(floats.Sum(d)) - numerics.LogGamma(floats.Sum(d)+floats.Sum(sums))
	for i, alpha := range d {
		log += numerics.LogGamma(alpha+sums[i]) - numerics.LogGamma(alpha)
	}
	return log
}

// flatten leaves out the commonest outcome. Cube roots make a gamma variable nearly
// normal, even that of an outcome never seen.
func (dirichlet) flatten(point, theta, sums []float64) []float64 {
	commonest := floats.MaxIdx(sums)
	for i, p := range theta {
		if i != commonest {
			point = append(point, math.Cbrt(p))
		}
	}
	return point
}

func (dirichlet) unflatten(theta, point, sums []float64) (rest []float64, logJacobian float64) {
	commonest, left := floats.MaxIdx(sums), 1.0
	for i := range theta {
		if i != commonest {
			logJacobian += cube(&theta[i], point[0])
			point, left = point[1:], left-theta[i]
		}
	}
	if theta[commonest] = left; left <= 0 {
		return point, math.Inf(-1)
	}
	return point, logJacobian
}

// cube undoes a cube root, and returns the log Jacobian.
func cube(dst *float64, root float64) float64 {
	if *dst = root * root * root; *dst <= 0 {
		return math.Inf(-1)
	}
	return math.Log(3 * root * root)
}

// exponential is the prior of a Poisson rate, by its mean. The features are 1 and x.
type exponential float64

func (exponential) shape() (int, int) { return 1, 2 }

func (exponential) coefficients(dst, theta []float64) { dst[0], dst[1] = -theta[0], math.Log(theta[0]) }

func (e exponential) posterior(sums []float64) (shape, rate float64) {
	return 1 + sums[1], 1/float64(e) + sums[0]
}

func (e exponential) expected(dst, sums []float64) {
	shape, rate := e.posterior(sums)
	dst[0], dst[1] = -shape/rate, mathext.Digamma(shape)-math.Log(rate)
}

func (e exponential) sample(theta, sums []float64, rng *simd.Rand) {
	shape, rate := e.posterior(sums)
	theta[0] = max(rng.Gamma(shape)/rate, tiny)
}

func (e exponential) logPrior(theta []float64) float64 {
	return -theta[0]/float64(e) - math.Log(float64(e))
}

func (e exponential) logEvidence(sums []float64) float64 {
	shape, rate := e.posterior(sums)
	return numerics.LogGamma(shape) - shape*math.Log(rate) - math.Log(float64(e))
}

func (exponential) flatten(point, theta, _ []float64) []float64 {
	return append(point, math.Cbrt(theta[0]))
}

func (exponential) unflatten(theta, point, _ []float64) ([]float64, float64) {
	return point[1:], cube(&theta[0], point[0])
}

// normalGamma is a distribution of a normal's mean and variance: the variance is
// inverse gamma, and the mean is normal with that variance over count. The features
// are 1, x and x².
type normalGamma struct{ mean, count, power, scale float64 }

var log2Pi = math.Log(2 * math.Pi)

func (normalGamma) shape() (int, int) { return 2, 3 }

func (normalGamma) coefficients(dst, theta []float64) {
	mean, variance := theta[0], theta[1]
	dst[0], dst[1], dst[2] = -(log2Pi+math.Log(variance)+mean*mean/variance)/2, mean/variance, -0.5/variance
}

// posterior is for a prior of mean 0.
func (g normalGamma) posterior(sums []float64) normalGamma {
	count := g.count + sums[0]
	return normalGamma{sums[1] / count, count, g.power + sums[0]/2, g.scale + max(0, sums[2]-sums[1]*sums[1]/count)/2}
}

func (g normalGamma) expected(dst, sums []float64) {
	p := g.posterior(sums)
	g.coefficients(dst, []float64{p.mean, p.scale / p.power})
	dst[0] -= (math.Log(p.power) - mathext.Digamma(p.power) + 1/p.count) / 2
}

func (g normalGamma) sample(theta, sums []float64, rng *simd.Rand) {
	p := g.posterior(sums)
	theta[1] = p.scale / rng.Gamma(p.power)
	theta[0] = p.mean + rng.Normal()*math.Sqrt(theta[1]/p.count)
}

func (g normalGamma) logNormaliser() float64 {
	return numerics.LogGamma(g.power) - g.power*math.Log(g.scale) + (log2Pi-math.Log(g.count))/2
}

func (g normalGamma) logPrior(theta []float64) float64 {
	return -(g.power+1.5)*math.Log(theta[1]) - (g.scale+g.count*theta[0]*theta[0]/2)/theta[1] - g.logNormaliser()
}

func (g normalGamma) logEvidence(sums []float64) float64 {
	return g.posterior(sums).logNormaliser() - g.logNormaliser() - sums[0]*log2Pi/2
}

// flatten measures the mean in standard deviations, which straightens the funnel of a
// state with few rows.
func (g normalGamma) flatten(point, theta, sums []float64) []float64 {
	return append(point, (theta[0]-g.posterior(sums).mean)/math.Sqrt(theta[1]), math.Log(theta[1]))
}

func (g normalGamma) unflatten(theta, point, sums []float64) ([]float64, float64) {
	theta[1] = math.Exp(point[1])
	theta[0] = g.posterior(sums).mean + point[0]*math.Sqrt(theta[1])
	return point[2:], 1.5 * point[1]
}
