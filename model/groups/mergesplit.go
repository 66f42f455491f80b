package groups

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// split starts new groups, half as many again, each from part of an old one around some item. That item is picked
// now by its links and now alone, to find both dense cores and sparse fringes.
func (b *blocked) split() *blocked {
	const leastNew, leastAround = 2, 3
	groups := b.groups + b.groups/2 + leastNew
	for fresh := b.groups; fresh < groups; fresh++ {
		item := int32(b.rng.IntN(b.items))
		if b.rng.IntN(2) == 0 {
			item = b.Neighbour[b.rng.IntN(len(b.Neighbour))]
		}
		old := b.labels[item]
		leaving := b.claim(nil, b.around(item), old, uint8(fresh))
		if len(leaving) < leastAround || b.rng.IntN(2) == 0 {
			b.spread(leaving, old, uint8(fresh))
		}
	}
	return b.resized(groups).newBlocked(b.labels, b.rng)
}

// claim moves those of some items that are in one group to another, and appends them to a list.
func (b *blocked) claim(moved, items []int32, from, to uint8) []int32 {
	for _, item := range items {
		if b.labels[item] == from {
			b.labels[item], moved = to, append(moved, item)
		}
	}
	return moved
}

// spread grows a new group, breadth first, until it has half of the old one.
func (b *blocked) spread(moved []int32, from, to uint8) {
	half := (len(moved) + bytes.Count(b.labels, []byte{from})) / 2
	for at := 0; at < len(moved) && len(moved) < half; at++ {
		moved = b.claim(moved, b.Neighbour[b.Start[moved[at]]:b.Start[moved[at]+1]], from, to)
	}
	// A group may have few links within it.
	for len(moved) < half {
		moved = b.claim(moved, []int32{int32(b.rng.IntN(b.items))}, from, to)
	}
}

// around lists an item, or at random one that it is linked to, with all its neighbours.
func (b *blocked) around(item int32) []int32 {
	if degree := int(b.Degree(int(item))); degree > 0 && b.rng.IntN(2) == 0 {
		item = b.Neighbour[int(b.Start[item])+b.rng.IntN(degree)]
	}
	return append([]int32{item}, b.Neighbour[b.Start[item]:b.Start[item+1]]...)
}

// overlaps says, at r*width+s, how much the items of r resemble those of s.
type overlaps struct {
	// entropies sums minus the log probability of r, given r or s; and logOdds those of s against r.
	entropies, logOdds []float64
	// entropy sums minus the log probability of each item's group.
	entropy float64
}

// overlaps measures them in one sweep.
func (b *blocked) overlaps() overlaps {
	w := b.width
	o := overlaps{entropies: make([]float64, b.groups*w), logOdds: make([]float64, b.groups*w)}
	both, own := make([]float64, w), make([]float64, b.groups)
	b.sweep(func(r int) {
		own[r] += b.logs[r]
		o.entropy += math.Log(floats.Sum(b.odds[:b.groups])) - b.logs[r]
		copy(both, b.odds)
		floats.AddConst(b.odds[r], both)
		simd.Log(both, both)
		floats.Add(o.entropies[r*w:][:w], both)
		floats.Add(o.logOdds[r*w:][:w], b.logs)
	})
	for r, log := range own {
		floats.AddConst(-log, o.entropies[r*w:][:w])
		floats.AddConst(-log, o.logOdds[r*w:][:w])
	}
	return o
}

// pairing is two groups, with the entropy that is lost by joining them and the fall in free energy.
type pairing struct {
	kept, gone    int
	entropy, gain float64
}

// pairings lists each group with the few that its items would join most readily, the best first.
func (b *blocked) pairings(o overlaps) (found []pairing) {
	const partners = 2
	k, w := b.groups, b.width
	listed := map[[2]int]bool{}
	for r := range k {
		odds := o.logOdds[r*w:][:k]
		for s, size := range b.tally.sizes {
			if s == r || isEmpty(size) || isEmpty(b.tally.sizes[r]) {
				odds[s] = excluded
			}
		}
		for range partners {
			s := floats.MaxIdx(odds)
			if pair := [2]int{min(r, s), max(r, s)}; odds[s] > excluded && !listed[pair] {
				p := pairing{kept: pair[0], gone: pair[1], entropy: o.entropies[r*w+s] + o.entropies[s*w+r]}
				p.gain = b.mergeGain(p)
				listed[pair], found = true, append(found, p)
			}
			odds[s] = excluded
		}
	}
	slices.SortStableFunc(found, func(p, q pairing) int { return cmp.Compare(q.gain, p.gain) })
	return found
}

// merged joins groups for as long as that lowers the free energy, or they are too many, and drops those that are
// empty. It also gives that free energy.
func (b *blocked) merged() (*blocked, float64) {
	for {
		o := b.overlaps()
		to := b.join(b.pairings(o))
		names, groups := make([]int, b.groups), 0
		for r, size := range b.tally.sizes {
			if !isEmpty(size) {
				names[r], groups = groups, groups+1
			}
		}
		if groups == b.groups {
			return b, b.energy(o)
		}
		b = b.resized(groups).newBlocked(renamed(renamed(b.labels, to), names), b.rng)
	}
}

// energy estimates the free energy, with the prior on the number of groups, just after the overlaps were measured.
// The labels' entropy is taken as the sum of that of each given all else, so the estimate errs upwards.
func (b *blocked) energy(o overlaps) float64 {
	logLik, _ := b.lik.log(b.tally)
	return -logLik - b.logPartitionPrior(b.tally.sizes) - o.entropy
}

// join carries out in the tally the pairings that gain, each group in one at most, and gives the renaming.
func (b *blocked) join(pairings []pairing) []int {
	to, joined := numerics.Range(0, b.groups), make([]bool, b.groups)
	for _, p := range pairings {
		if joined[p.kept] || joined[p.gone] {
			continue
		}
		if occupied(b.tally.sizes) > ondo.MaxSize || p.gain > 0 && b.mergeGain(p) > 0 {
			to[p.gone], joined[p.kept], joined[p.gone] = p.kept, true, true
			b.tally.join(p.kept, p.gone)
		}
	}
	return to
}

// mergeGain is the fall in free energy. It is the log of Jain and Neal's (2004) acceptance ratio, with the last
// sweep as the split's proposal.
func (b *blocked) mergeGain(p pairing) float64 {
	t, l, v, first, second := b.tally, b.lik, &b.variant, p.kept, p.gone
	// joining is the change from pooling some cells.
	joining := func(within bool, cells ...[2]int) (gain float64) {
		var all outcome
		var exposed float64
		for _, cell := range cells {
			o, exposure := t.between(cell[0], cell[1]), v.exposure(t, cell[0], cell[1])
			gain -= l.pair(v, o, exposure, cell[0] == cell[1])
			if b.directed && cell[0] != cell[1] {
				gain -= l.flow(o.sent, o.received)
			}
			all.add(&o)
			exposed += exposure
		}
		if b.directed && !within {
			gain += l.flow(all.sent, all.received)
		}
		return gain + l.pair(v, all, exposed, within)
	}
	gain := joining(true, [2]int{first, first}, [2]int{first, second}, [2]int{second, second})
	before, after := []float64{t.sizes[first], t.sizes[second]}, []float64{t.sizes[first] + t.sizes[second]}
	for s, size := range t.sizes {
		if s != first && s != second && !isEmpty(size) {
			gain += joining(false, [2]int{first, s}, [2]int{second, s})
			before, after = append(before, size), append(after, size)
		}
	}
	return gain + b.logPartitionPrior(after) - b.logPartitionPrior(before) - p.entropy
}

// logPartitionPrior is that of a number of groups with these sizes, under any names.
func (s *system) logPartitionPrior(sizes []float64) float64 {
	k := len(sizes)
	return logSizePrior(k) + newSizePrior(s.key.sizes, k, 0).log(sizes) + numerics.LogGamma(float64(k+1))
}
