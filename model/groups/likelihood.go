package groups

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// The ways to treat degrees.
const (
	// Plain links every item of a group at one rate.
	Plain = "plain"
	// Corrected gives each item a mass that explains its degree; see [correction].
	Corrected = "corrected"
	// Either gives the two equal prior probability.
	Either = "auto"
)

// variant is one way in which items expose themselves to links. Games have a single
// variant, with no masses.
type variant struct {
	corrected bool
	// masses is by item, and nil if all are 1.
	masses []float64
	// density is about the number of links to a unit of exposure. constant includes the variant's prior probability.
	density, constant float64
}

// mass is an item's share in its group's exposure.
func (v *variant) mass(item int) float64 {
	if v.corrected {
		return v.masses[item]
	}
	return 1
}

// sums gives the groups' sums of the items' masses.
func (v *variant) sums(t *tally) []float64 {
	if v.corrected {
		return t.masses
	}
	return t.sizes
}

// exposure is the number of unlinked pairs between two groups. With correction it is the sum of those pairs' rates,
// and of a part of the linked ones'.
func (v *variant) exposure(t *tally, r, s int) float64 {
	sums, at := v.sums(t), r*t.groups+s
	spared := t.spared[at]
	if !v.corrected && !t.smooth {
		spared = 2 * t.won[at]
		if r == s {
			spared += t.sizes[r]
		}
	}
	exposure := max(0, sums[r]*sums[s]-spared)
	if r == s {
		return exposure / 2
	}
	return exposure
}

// likelihood is the probability of the pairs given the labels, with the rates and chances
// between groups integrated out.
type likelihood struct {
	links    bool
	shape    float64
	variants []variant
	// direction is nil unless that of links is among the data.
	direction *direction
	// linked is the chance of a link in the plain variant. extras are draws or counts beyond one, against which
	// each link or decided game is misses failures.
	linked, extras betaBinomial
	hasExtra       bool
	misses         float64
	// Tables of the log gamma function, from the shape and twice it.
	ofShape, ofBoth logGammas
	// noGames and noLinks are the logs of the constants that normalise the beta and the gamma prior.
	noGames, noLinks float64
}

func newLikelihood(m *model, key likelihoodKey) *likelihood {
	n, shape, step := m.network, key.shape, 1.0
	l := &likelihood{
		links:     n.kind == Links,
		shape:     shape,
		hasExtra:  n.extra > 0,
		misses:    1,
		direction: m.newDirection(key.direction),
		noGames:   numerics.LogBeta(shape, shape),
		noLinks:   numerics.LogGamma(shape) - shape*math.Log(shape),
	}
	if l.links {
		step = powerStep
	}
	l.ofShape, l.ofBoth = newLogGammas(shape, step, n.met), newLogGammas(2*shape, 1, n.met)
	constant := 0.0
	if l.hasExtra {
		if l.links {
			l.misses, constant = n.countShape()
		}
		// The prior's mean is the overall share.
		odds := n.extra / (l.misses * max(1, n.met))
		l.extras = newBetaBinomial(shape, odds, n.extra, l.misses*n.met, min(1, l.misses))
	}
	if key.home == Either {
		constant += m.ranking(Either).homeGain
	}
	l.variants = []variant{{constant: constant}}
	if l.links {
		l.linked = newBetaBinomial(shape, n.density()/(1-n.density()), n.met, n.possible()-n.met, 1)
		l.variants = n.linkVariants(key.degrees, constant)
	}
	return l
}

func (n *network) linkVariants(degrees string, constant float64) []variant {
	c := n.correction
	plain := variant{density: n.density(), constant: constant}
	corrected := variant{corrected: true, masses: c.masses, density: 1, constant: constant + c.constant + c.occam}
	switch degrees {
	case Plain:
		return []variant{plain}
	case Corrected:
		return []variant{corrected}
	}
	plain.constant -= math.Ln2
	corrected.constant -= math.Ln2
	return []variant{plain, corrected}
}

// variantFor gives the corrected variant or the plain one, or else the only one.
func (l *likelihood) variantFor(corrected bool) variant {
	if corrected {
		return l.variants[len(l.variants)-1]
	}
	return l.variants[0]
}

// cell is the log-likelihood of what passed between two groups, but for which pairs are linked, and which way.
func (l *likelihood) cell(won, lost, extra float64, within bool) (log float64) {
	switch {
	case l.links:
	case within:
		log = -(won + lost) * math.Ln2
	default:
		log = l.ofShape.at(won) + l.ofShape.at(lost) - l.ofBoth.at(won+lost) - l.noGames
	}
	if l.hasExtra {
		log += l.extras.log(extra, l.misses*(won+lost))
	}
	return log
}

// factored is the corrected variant's log-likelihood of two groups' links, whose powers have a sum, given the log of
// the shape plus their exposure.
func (l *likelihood) factored(power, logScale float64) float64 {
	return l.ofShape.at(power) - (l.shape+power)*logScale - l.noLinks
}

// pair is the log-likelihood of what passed between two groups, but for its direction.
func (l *likelihood) pair(v *variant, o outcome, exposure float64, within bool) float64 {
	log := l.cell(o.won, o.lost, o.extra, within)
	switch {
	case v.corrected:
		return log + l.factored(o.won+o.lost-o.muted, math.Log(l.shape+exposure))
	case l.links:
		return log + l.linked.log(o.won+o.lost, exposure)
	}
	return log
}

// undirected is the log-likelihood in one variant but for the links' direction, times the variant's prior.
func (l *likelihood) undirected(v *variant, t *tally) float64 {
	total := v.constant
	for r := range t.groups {
		for s := range r + 1 {
			total += l.pair(v, t.between(r, s), v.exposure(t, r, s), r == s)
		}
	}
	return total
}

// ofDirection is the log-likelihood of the links' direction.
func (l *likelihood) ofDirection(t *tally) float64 {
	if l.direction == nil {
		return 0
	}
	return l.direction.constant + numerics.LogAdd(l.flows(t), l.direction.rival)
}

// under is the log-likelihood in one variant, times that variant's prior probability.
func (l *likelihood) under(v variant, t *tally) float64 {
	return l.undirected(&v, t) + l.ofDirection(t)
}

// log sums over the variants. corrected is the probability that degrees are corrected.
func (l *likelihood) log(t *tally) (total, corrected float64) {
	var each [2]float64
	for i := range l.variants {
		each[i] = l.undirected(&l.variants[i], t)
	}
	last := len(l.variants) - 1
	total = floats.LogSumExp(each[:last+1])
	if l.variants[last].corrected {
		corrected = math.Exp(each[last] - total)
	}
	return total + l.ofDirection(t), corrected
}

// gradient gives the derivatives of under in each part of what passed from r to s, and in minus their exposure.
// directed is [likelihood.directed].
func (l *likelihood) gradient(v variant, t *tally, r, s int, directed float64) (in outcome, exposure float64) {
	o := t.between(r, s)
	met := o.won + o.lost
	switch {
	case v.corrected:
		power, scale := l.shape+max(0, met-o.muted), l.shape+v.exposure(t, r, s)
		in.won, exposure = mathext.Digamma(power)-math.Log(scale), power/scale
		in.muted = -in.won
	case l.links:
		in.won, exposure = l.linked.gradient(met, v.exposure(t, r, s))
		exposure = -exposure
	case r == s:
		in.won = -math.Ln2
	default:
		in.won = mathext.Digamma(l.shape+o.won) - mathext.Digamma(2*l.shape+met)
	}
	if l.hasExtra {
		inExtra, inMisses := l.extras.gradient(o.extra, l.misses*met)
		in.won, in.extra = in.won+l.misses*inMisses, inExtra
	}
	if directed > 0 && r != s {
		in.sent = directed * (mathext.Digamma(l.shape+o.sent) - mathext.Digamma(2*l.shape+o.sent+o.received) + math.Ln2)
	}
	return in, exposure
}

// contrast is how many times as often as on average two groups are linked.
func (l *likelihood) contrast(v variant, t *tally, r, s int) float64 {
	o, exposure := t.between(r, s), v.exposure(t, r, s)
	if v.corrected {
		return (l.shape + o.won + o.lost - o.muted) / (l.shape + exposure)
	}
	return l.linked.mean(o.won+o.lost, exposure) / v.density
}
