package groups

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// correction is the network without groups that has the items' degrees on average. Two items are linked with
// probability 1 - exp(-rate), where the rate is the product of their masses: a Poisson number of links, of which only
// the first is seen. A hub's mass is then far more than its degree would suggest.
//
// Groups multiply the rate by a factor f. An unlinked pair has the likelihood exp(-rate f), which suits a gamma
// prior. That of a linked pair, 1 - exp(-rate f), is given the same form by [matchLink].
type correction struct {
	// masses is by item.
	masses []float64
	// spared is, by end, the part of a linked pair's rate that does not count as exposure, and powers its
	// power.
	spared, powers []float32
	// constant is the part of the log-likelihood that no factor changes, and atOne the whole where all are 1.
	constant, atOne float64
	// occam is what the masses cost, as a log Bayes factor less the gain in log-likelihood.
	occam float64
}

// powerStep is the multiple to which a link's power is rounded, so that links are of a few kinds.
const powerStep = 0.125

// matchLink approximates 1 - exp(-rate f) by a multiple of f^power exp(-exposure f), with the same slope and nearly
// the same curvature at f = 1. A rare link counts whole, and one that was all but certain says nothing.
func matchLink(rate float64) (power, exposure float64) {
	slope := rate / math.Expm1(rate)
	power = powerStep * math.Round(slope*(slope+rate)/powerStep)
	return power, max(0, power-slope)
}

func (n *network) newCorrection() *correction {
	degrees, classes := n.degreeHistogram()
	masses, variances := degrees.solveMasses()
	c := &correction{
		masses: make([]float64, n.items), spared: make([]float32, len(n.Neighbour)),
		powers: make([]float32, len(n.Neighbour)), occam: degrees.stabilised(variances).occam(),
	}
	for item, class := range classes {
		c.masses[item] = masses[class]
	}
	total := floats.Sum(c.masses)
	exposed := (total*total - floats.Dot(c.masses, c.masses)) / 2
	for item := range int32(n.items) {
		for end := n.Start[item]; end < n.Start[item+1]; end++ {
			if other, back := n.Neighbour[end], n.Back[end]; other > item {
				rate := c.masses[item] * c.masses[other]
				power, exposure := matchLink(rate)
				c.powers[end], c.spared[end] = float32(power), float32(rate-exposure)
				c.powers[back], c.spared[back] = c.powers[end], c.spared[end]
				spared := float64(c.spared[end])
				c.constant, exposed = c.constant+math.Log(-math.Expm1(-rate))+rate-spared, exposed-spared
			}
		}
	}
	c.atOne = c.constant - exposed
	return c
}

// solveMasses gives each degree the mass at which it is expected, by Newton's step for one at a time. It also gives
// the degrees' variances. An item that is linked to all others is taken to lack half a link.
func (h histogram) solveMasses() (masses, variances []float64) {
	const mostSweeps, tolerance = 100, 1e-3 // in standard deviations of a degree
	masses = floats.ScaleTo(make([]float64, len(h.values)), 1/math.Sqrt(floats.Dot(h.values, h.times)), h.values)
	variances = make([]float64, len(masses))
	first, linked := 0, floats.Sum(h.times)
	if h.values[0] == 0 {
		first, linked = 1, linked-h.times[0]
	}
	for sweep, worst := 0, math.Inf(1); sweep < mostSweeps && worst > tolerance; sweep++ {
		worst = 0
		for class := len(masses) - 1; class >= first; class-- {
			mean, variance, slope := h.expectedDegree(masses, class)
			shortfall := min(h.values[class], linked-1.5) - mean
			masses[class] *= math.Exp(max(-1, min(1, shortfall/slope)))
			variances[class], worst = variance, max(worst, math.Abs(shortfall)/math.Sqrt(variance))
		}
	}
	return masses, variances
}

// expectedDegree gives the mean and variance of an item's degree, and the mean's slope in its class's log mass.
func (h histogram) expectedDegree(masses []float64, class int) (mean, variance, slope float64) {
	const tiny = 1e-9 // for an item whose links are all certain
	variance, slope = tiny, tiny
	for other, mass := range masses {
		rate, partners, moved := masses[class]*mass, h.times[other], 1.0
		if other == class {
			partners, moved = partners-1, 2
		}
		p := -math.Expm1(-rate)
		mean, variance, slope = mean+partners*p, variance+partners*p*(1-p), slope+moved*partners*rate*(1-p)
	}
	return mean, variance, slope
}

// stabilised gives the Poisson counts that lie as many standard deviations apart as the degrees do, so that the
// masses can be priced as Poisson rates. Degrees vary less than such counts where links are likely.
func (h histogram) stabilised(variances []float64) histogram {
	counts := make([]float64, len(h.values))
	var root, lastDegree, lastVariance float64
	for class, degree := range h.values {
		if degree > 0 {
			root += (math.Sqrt(degree) - math.Sqrt(lastDegree)) *
				math.Sqrt((degree+lastDegree)/(variances[class]+lastVariance))
		}
		counts[class], lastDegree, lastVariance = root*root, degree, variances[class]
	}
	return histogram{counts, h.times}
}
