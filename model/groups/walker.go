package groups

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// The kinds of hop.
const (
	// single gives one item a group of its own.
	single = iota
	// halves splits a group by Jain and Neal's (2004) restricted Gibbs sampling.
	halves
)

// walker is a chain over partitions. It has one for where it is, and a spare of each size
// for what it proposes.
type walker struct {
	*proposals
	rng         *rand.Rand
	here, there *chain
	spares      []*chain
	samplers    [mostJumped + 1]*blocked
	members     []int
}

func (a *proposals) NewWalker(rng *rand.Rand) jump.Walker {
	return &walker{proposals: a, rng: rng, spares: make([]*chain, len(a.systems))}
}

// logPartitionWeight sums the posterior over the namings of the chain's partition.
func (c *chain) logPartitionWeight() float64 {
	return c.logWeight(1) + numerics.LogGamma(float64(1+c.groups))
}

// spare gives a chain with some number of groups, whose state is of no use.
func (w *walker) spare(groups int) *chain {
	if s := w.systems[groups-1]; w.spares[groups-1] == nil {
		w.spares[groups-1] = s.newChain(w.rng, make([]uint8, s.items))
	}
	return w.spares[groups-1]
}

func (w *walker) Sweep() float64 {
	// Drawing the rates mixes as well for a fraction of the cost, unless the groups are very few.
	const leastBlocked = 4
	switch c := w.here; {
	case c.kind == Links && c.groups >= leastBlocked:
		w.blockedSweep(c)
	case c.groups > 1:
		c.sweep(1, c.keepingGroups)
	}
	return w.here.logLik
}

// blockedSweep empties no group.
func (w *walker) blockedSweep(c *chain) {
	b := w.samplers[c.groups]
	if b == nil {
		b = c.newBlocked(c.labels, simd.NewRand(w.rng))
		w.samplers[c.groups] = b
	}
	b.labels, b.tally = c.labels, c.tally
	b.drawAccount()
	b.drawRates()
	for item, r := range b.labels {
		if b.tally.sizes[r] > 1 {
			b.draw(item)
		}
	}
	c.recount()
}

func (w *walker) DrawReference(phase int) float64 {
	references := w.references[phase]
	w.there = w.spare(phase + 1)
	if !references[w.rng.IntN(len(references))].draw(w.there) {
		return math.Inf(-1)
	}
	return w.there.logPartitionWeight() - w.logDensity(phase, w.there.labels)
}

func (w *walker) LogImportance() float64 {
	return w.here.logPartitionWeight() - w.logDensity(w.here.groups-1, w.here.labels)
}

func (w *walker) Accept() {
	w.spares[w.there.groups-1] = nil
	if w.here != nil {
		w.spares[w.here.groups-1] = w.here
	}
	w.here = w.there
}

func (w *walker) Record() []float64 { return w.records.Pack(w.here.labels) }

// membersOf lists the items of two groups, or of one given twice.
func (w *walker) membersOf(first, second int) []int {
	w.members = w.members[:0]
	for item, r := range w.here.labels {
		if int(r) == first || int(r) == second {
			w.members = append(w.members, item)
		}
	}
	return w.members
}

func (w *walker) anyOf(group int) int {
	members := w.membersOf(group, group)
	return members[w.rng.IntN(len(members))]
}

func (w *walker) Hop(kind int, up bool) float64 {
	kept := w.rng.IntN(w.here.groups)
	if up {
		return w.split(kind, kept)
	}
	return w.merge(kind, kept)
}

// split picks two items of a group to be parted.
func (w *walker) split(kind, kept int) float64 {
	here, k, logChoices := w.here, w.here.groups, 0.0
	if here.tally.sizes[kept] < 2 {
		return math.Inf(-1)
	}
	w.there = w.spare(k + 1)
	copy(w.there.labels, here.labels)
	stays, leaves := w.anyOf(kept), w.anyOf(kept)
	for leaves == stays {
		leaves = w.anyOf(kept)
	}
	w.there.labels[leaves] = uint8(k)
	if kind == halves {
		logChoices = w.halve(w.there, w.members, [2]int{stays, leaves}, nil)
	} else {
		w.there.recount()
	}
	return w.there.logPartitionWeight() - here.logPartitionWeight() + logSplitOdds(kind, w.there, kept, k) - logChoices
}

// merge picks a second group to join the first, and an item of each.
func (w *walker) merge(kind, kept int) float64 {
	here, k, logChoices := w.here, w.here.groups, 0.0
	gone := (kept + 1 + w.rng.IntN(k-1)) % k
	if kind == single && here.tally.sizes[gone] > 1 {
		return math.Inf(-1)
	}
	if kind == halves {
		anchors, trial := [2]int{w.anyOf(kept), w.anyOf(gone)}, w.spare(k)
		copy(trial.labels, here.labels)
		logChoices = w.halve(trial, w.membersOf(kept, gone), anchors, here.labels)
	}
	w.there = w.spare(k - 1)
	copy(w.there.labels, here.labels)
	renamed(w.there.labels, merging(k, kept, gone))
	w.there.recount()
	return w.there.logPartitionWeight() - here.logPartitionWeight() - logSplitOdds(kind, here, kept, gone) + logChoices
}

// merging is the renaming that joins two groups, and gives the last group the name that falls free.
func merging(groups, kept, gone int) []int {
	to := numerics.Range(0, groups)
	to[groups-1] = gone
	to[gone] = to[kept]
	return to
}

// logSplitOdds is how much likelier the picks that merge two groups are than those that split them.
func logSplitOdds(kind int, split *chain, first, second int) float64 {
	a, b := split.tally.sizes[first], split.tally.sizes[second]
	if kind == single {
		return math.Log((a + b) / float64(split.groups))
	}
	return math.Log((a + b) * (a + b - 1) / (a * b * float64(split.groups)))
}

// halve shares some items between the groups of two anchors: at random, and then by two sweeps of
// the heat bath. It returns the log probability of the last sweep, which is led to a target
// if one is given.
func (w *walker) halve(c *chain, members []int, anchors [2]int, target []uint8) (log float64) {
	first, second, share := c.labels[anchors[0]], c.labels[anchors[1]], w.rng.Float64()
	members = slices.DeleteFunc(members, func(item int) bool { return item == anchors[0] || item == anchors[1] })
	for _, item := range members {
		c.labels[item] = first
		if w.rng.Float64() < share {
			c.labels[item] = second
		}
	}
	c.recount()
	free := func(int, int) int {
		if w.rng.Float64()*(c.weights[first]+c.weights[second]) < c.weights[first] {
			return int(first)
		}
		return int(second)
	}
	recorded := func(item, from int) (to int) {
		if target != nil {
			to = int(target[item])
		} else {
			to = free(item, from)
		}
		log += math.Log(c.weights[to] / (c.weights[first] + c.weights[second]))
		return to
	}
	for _, choose := range []func(int, int) int{free, recorded} {
		for _, item := range members {
			c.offer(item, 1, 1<<first|1<<second, choose)
		}
	}
	c.total()
	return log
}
