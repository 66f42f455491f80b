package hmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// funnel is a change of variables that undoes a hierarchical prior's neck.
//
// A leaf is a coordinate whose prior, given the others, is normal with a mean m
// and a precision P that depend on them. If the likelihood is about
// exp(b x - a x^2/2) in it, it is replaced by its standard score under the product,
// which has the mean (P m + b)/(P + a) and the precision P + a. That is the
// non-centred form where the data are weak, and the centred where they are strong.
// The change is exact however poorly m, P, a and b are known.
type funnel struct {
	leaves []int
	// means and logPrecisions are linear in coordinates that are no leaves.
	means, logPrecisions linear
	a, b                 []float64
	// links act first, on the scores of leaves and on other coordinates alike.
	links []link
	// bends act next, on coordinates that are no leaves.
	bends []bend
}

// marks says of each of so many coordinates whether it is a leaf.
func (f *funnel) marks(count int) []bool {
	isLeaf := make([]bool, count)
	for _, j := range f.leaves {
		isLeaf[j] = true
	}
	return isLeaf
}

// linear is an affine function of the coordinates for each leaf.
type linear struct {
	constants []float64
	terms     []term
}

type term struct {
	leaf, parent int32
	slope        float64
}

func (l linear) at(dst, x []float64) {
	copy(dst, l.constants)
	for _, t := range l.terms {
		dst[t.leaf] += t.slope * x[t.parent]
	}
}

func (l linear) addGradient(gradient, byLeaf []float64) {
	for _, t := range l.terms {
		gradient[t.parent] += t.slope * byLeaf[t.leaf]
	}
}

// neck is the state of a funnel at one point, by leaf.
type neck struct {
	// share is P/(P + a), and sd the standard deviation of the product.
	priorMean, share, mean, sd []float64
	// curls is by bend.
	curls []curl
}

func (f *funnel) condition(n *neck, x []float64) {
	if count := len(f.leaves); len(n.sd) != count {
		n.priorMean, n.share, n.mean, n.sd = make([]float64, count), make([]float64, count), make([]float64, count), make([]float64, count)
	}
	if len(f.leaves) == 0 {
		return
	}
	f.means.at(n.priorMean, x)
	f.logPrecisions.at(n.share, x)
	simd.Exp(n.share, n.share)
	for i, precision := range n.share {
		variance := 1 / (precision + f.a[i])
		n.share[i], n.sd[i] = precision*variance, math.Sqrt(variance)
		n.mean[i] = n.share[i]*n.priorMean[i] + f.b[i]*variance
	}
}

// logVolume is the log Jacobian of expand.
func (n *neck) logVolume() float64 {
	sum, product := 0.0, 1.0
	for _, sd := range n.sd {
		if product *= sd; !(1e-100 < product && product < 1e100) {
			sum, product = sum+math.Log(product), 1
		}
	}
	for _, c := range n.curls {
		sum += math.Log(c.slope)
	}
	return sum + math.Log(product)
}

// expand turns the leaves' scores into coordinates, in place.
func (f *funnel) expand(n *neck, x []float64) {
	for _, l := range f.links {
		x[l.leaf] += l.slope * x[l.parent]
	}
	f.curve(n, x, bend.expand)
	f.condition(n, x)
	for i, j := range f.leaves {
		x[j] = n.mean[i] + n.sd[i]*x[j]
	}
}

// curve takes x through the bends, one way or the other.
func (f *funnel) curve(n *neck, x []float64, way func(bend, float64) (float64, curl)) {
	n.curls = numerics.Resize(n.curls, len(f.bends))
	for i, b := range f.bends {
		x[b.at], n.curls[i] = way(b, x[b.at])
	}
}

// standardise is the inverse of expand.
func (f *funnel) standardise(n *neck, x []float64) {
	f.condition(n, x)
	for i, j := range f.leaves {
		x[j] = (x[j] - n.mean[i]) / n.sd[i]
	}
	f.curve(n, x, bend.standardise)
	for _, l := range slices.Backward(f.links) {
		x[l.leaf] -= l.slope * x[l.parent]
	}
}

// pull turns a gradient at x into one in the scores, and adds that
// of the log Jacobian. It uses up n, which is the state at x.
func (f *funnel) pull(n *neck, x, gradient []float64) {
	byMean, byLogPrecision := n.mean, n.priorMean
	for i, j := range f.leaves {
		g := gradient[j]
		byLogPrecision[i] = n.share[i] * (g*(n.priorMean[i]-(n.mean[i]+x[j])/2) - 0.5)
		byMean[i], gradient[j] = n.share[i]*g, g*n.sd[i]
	}
	f.means.addGradient(gradient, byMean)
	f.logPrecisions.addGradient(gradient, byLogPrecision)
	for i, b := range f.bends {
		gradient[b.at] = gradient[b.at]*n.curls[i].slope + n.curls[i].growth
	}
	for _, l := range slices.Backward(f.links) {
		gradient[l.parent] += l.slope * gradient[l.leaf]
	}
}

// informed is the funnel with a and b measured at some points, for a power of the
// likelihood. Points in different modes agree on no b, so it can be left at 0.
func (f *funnel) informed(s *space, e Evaluator, rng *rand.Rand, points [][]float64, beta float64, located bool) *funnel {
	if len(f.leaves) == 0 {
		return f
	}
	informed := *f
	informed.a, informed.b = make([]float64, len(f.leaves)), make([]float64, len(f.leaves))
	centres, each := slices.Clone(informed.a), 1/float64(len(points))
	for _, x := range points {
		second, first := s.curvature(e, rng, x, Powers{0, beta}, f.leaves, 8)
		for i, j := range f.leaves {
			informed.a[i] += each * second[i]
			informed.b[i] += each * first[i]
			centres[i] += each * x[j]
		}
	}
	for i, a := range informed.a {
		informed.a[i] = math.Abs(a)
		// Where the likelihood is nearly straight, its slope would put the mean far off.
		reach := 3 * math.Sqrt(informed.a[i])
		if informed.b[i] = informed.a[i]*centres[i] + min(max(informed.b[i], -reach), reach); !located {
			informed.b[i] = 0
		}
	}
	return &informed
}
