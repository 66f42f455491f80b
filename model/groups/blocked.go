package groups

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// blocked is a Gibbs sampler for links that draws the rates between groups, and then each label given them. An item
// costs a few vector operations for each group that it meets, where the [chain] needs a logarithm for every two groups.
type blocked struct {
	*system
	rng    *simd.Rand
	labels []uint8
	tally  *tally
	// variant and directed say which of the likelihood's accounts the rates belong to.
	variant  variant
	directed bool

	// weights has, for each group s, a row for each feature: the log weight that a unit of it, met in s, gives an
	// item's own group. Only the first used features matter. Rows are padded to width.
	weights     []float64
	used, width int
	// base has two rows: the logs of the groups' shares, and the cost of a unit of mass in each.
	base []float64
	// amounts sums one item's features with the groups that near lists. unmet is 1 for the others.
	amounts     [256][features]float64
	near, unmet [256]uint8
	// logs and odds weigh that item's groups against the one that it was in.
	logs, odds []float64
}

// The features of an item's links with a group, in which the log-likelihood is linear given the rates.
const (
	ofSpared = iota
	ofPower
	ofLinks
	ofExtra
	ofSent
	ofReceived
	features
)

// newBlocked keeps the labels.
func (s *system) newBlocked(labels []uint8, rng *simd.Rand) *blocked {
	width := simd.Whole(s.groups)
	b := &blocked{
		system: s, rng: rng, labels: labels, tally: newTally(s.groups).count(s.network, labels), width: width,
		weights: simd.Aligned(s.groups * features * width), base: simd.Aligned(2 * width),
		logs: simd.Aligned(width), odds: simd.Aligned(width),
	}
	for r := range b.unmet {
		b.unmet[r] = 1
	}
	b.drawAccount()
	return b
}

// drawAccount chooses the variant, and whether the groups set the direction, with the rates integrated out.
func (b *blocked) drawAccount() {
	_, corrected := b.lik.log(b.tally)
	b.variant, b.directed = b.lik.variantFor(b.rng.Float64() < corrected), b.rng.Float64() < b.lik.directed(b.tally)
	switch {
	case b.directed:
		b.used = features
	case b.lik.hasExtra:
		b.used = ofExtra + 1
	default:
		b.used = ofPower + 1
	}
}

func (b *blocked) row(group, feature int) []float64 {
	return b.weights[(group*features+feature)*b.width:][:b.width]
}

// drawRates also draws the groups' shares, but for a common factor.
func (b *blocked) drawRates() {
	clear(b.base)
	for r, size := range b.tally.sizes {
		for s := range r + 1 {
			b.drawPair(r, s)
		}
		if !b.prior.known() {
			b.base[r] = b.rng.LogGamma(b.prior.concentration + size)
		}
	}
	for r, mass := range b.variant.sums(b.tally) {
		b.charge(r, mass)
		if b.variant.corrected {
			simd.Log(b.row(r, ofPower)[:b.groups], b.row(r, ofSpared)[:b.groups])
		}
	}
}

func (b *blocked) drawPair(r, s int) {
	const leastFactor = 1e-300 // a small shape can give zero
	l, o, exposure := b.lik, b.tally.between(r, s), b.variant.exposure(b.tally, r, s)
	set := func(feature int, weight float64) { b.row(r, feature)[s], b.row(s, feature)[r] = weight, weight }
	if b.variant.corrected {
		set(ofSpared, leastFactor+b.rng.Gamma(l.shape+o.won+o.lost-o.muted)/(l.shape+exposure))
	} else {
		linked, unlinked := l.linked.draw(o.won+o.lost, exposure, b.rng)
		set(ofPower, linked)
		set(ofSpared, -unlinked)
	}
	if l.hasExtra {
		more, noMore := l.extras.draw(o.extra, l.misses*(o.won+o.lost), b.rng)
		set(ofLinks, l.misses*noMore)
		set(ofExtra, more)
	}
	if b.directed && r != s {
		there, back := drawBeta(l.shape+o.sent, l.shape+o.received, b.rng)
		b.row(s, ofSent)[r], b.row(r, ofReceived)[s] = there+math.Ln2, there+math.Ln2
		b.row(r, ofSent)[s], b.row(s, ofReceived)[r] = back+math.Ln2, back+math.Ln2
	}
}

// charge adds to the costs those of some more mass in a group.
func (b *blocked) charge(group int, mass float64) {
	simd.AddRows(b.base[b.width:], []float64{mass}, b.row(group, ofSpared))
}

// sweep draws the rates and every label. Unless it is nil, see is told of each item's new group, while logs and odds
// hold its conditional distribution.
func (b *blocked) sweep(see func(group int)) {
	b.drawRates()
	for item := range b.labels {
		to := b.draw(item)
		if see != nil {
			see(to)
		}
	}
}

// gather sums the features of an item's links by group, and lists those groups.
func (b *blocked) gather(item int) []uint8 {
	first, last, count := b.Start[item], b.Start[item+1], uint8(0)
	labels, c := b.labels, b.correction
	for end := first; end < last; end++ {
		s := labels[b.Neighbour[end]]
		// Whether a group is new is too hard to predict for a branch.
		b.near[count], count, b.unmet[s] = s, count+b.unmet[s], 0
		amounts := &b.amounts[s]
		if b.variant.corrected {
			amounts[ofSpared] += float64(c.spared[end])
			amounts[ofPower] += float64(c.powers[end])
		} else {
			amounts[ofSpared]++
			amounts[ofPower]++
		}
	}
	for end := first; end < last && b.used > ofLinks; end++ {
		o, amounts := b.outcome(end), &b.amounts[labels[b.Neighbour[end]]]
		amounts[ofLinks]++
		amounts[ofExtra] += 2 * o.extra
		amounts[ofSent] += o.sent
		amounts[ofReceived] += o.received
	}
	return b.near[:count]
}

// weigh sets the logs and the odds of an item's groups.
func (b *blocked) weigh(item int) {
	from, mass := int(b.labels[item]), b.variant.mass(item)
	simd.SumRows(b.logs, []float64{1, -mass}, b.base)
	near := b.gather(item)
	// An item is no part of its own exposure.
	b.amounts[from][ofSpared] += mass * mass
	if b.unmet[from] == 1 {
		near = append(near, uint8(from))
	}
	for _, s := range near {
		simd.AddRows(b.logs, b.amounts[s][:b.used], b.weights[int(s)*features*b.width:])
	}
	for _, s := range near {
		b.amounts[s], b.unmet[s] = [features]float64{}, 1
	}
	simd.Affine(b.logs, b.logs, 1, -b.logs[from])
	simd.Map(simd.MapMin, b.logs, simd.Operand{Values: b.logs}, mostLogOdds)
	simd.Apply(simd.MapExp, b.odds, b.logs, b.logs)
}

// mostLogOdds keeps the odds finite.
var mostLogOdds = simd.Operand{Values: slices.Repeat([]float64{600}, simd.MapWidth), Repeated: true}

// draw gives an item a group. Most stay, so their own is tried first.
func (b *blocked) draw(item int) int {
	b.weigh(item)
	from, odds := int(b.labels[item]), b.odds[:b.groups]
	to := from
	odds[from] = 0
	if left := b.rng.Float64()*(1+floats.Sum(odds)) - 1; left > 0 {
		to = simd.Locate(odds, left)
		b.move(item, from, to)
	}
	odds[from] = 1
	return to
}

func (b *blocked) move(item, from, to int) {
	b.labels[item] = uint8(to)
	b.tally.place(from, b.mass(item), -1)
	b.tally.place(to, b.mass(item), 1)
	b.charge(from, -b.variant.mass(item))
	b.charge(to, b.variant.mass(item))
	for end := b.Start[item]; end < b.Start[item+1]; end++ {
		s, o, spared := int(b.labels[b.Neighbour[end]]), b.outcome(end), b.spared(end)
		b.tally.link(from, s, o, spared, -1)
		b.tally.link(to, s, o, spared, 1)
	}
}
