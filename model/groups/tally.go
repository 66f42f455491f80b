package groups

import "gonum.org/v1/gonum/floats"

// tally is all that the likelihood needs to know of a labelling.
type tally struct {
	groups int
	// won[r*groups+s], extra, sent and muted sum the outcomes of r's items with s's.
	won, extra, sent, muted []float64
	// spared sums likewise the products of masses that are not exposure: part of each link's, and each item's with
	// itself. It is that of the corrected variant, unless the tally is smooth.
	spared []float64
	// masses sums the items'.
	sizes, masses []float64
	// smooth is set in a mean field, whose masses and spared are those of its own variant.
	smooth bool
}

func newTally(groups int) *tally {
	square := func() []float64 { return make([]float64, groups*groups) }
	return &tally{
		groups: groups, won: square(), extra: square(), sent: square(), muted: square(), spared: square(),
		sizes: make([]float64, groups), masses: make([]float64, groups),
	}
}

func (t *tally) matrices() [5][]float64 {
	return [...][]float64{t.won, t.extra, t.sent, t.muted, t.spared}
}

// count replaces the tally by that of a labelling.
func (t *tally) count(n *network, labels []uint8) *tally {
	for _, matrix := range t.matrices() {
		clear(matrix)
	}
	clear(t.sizes)
	clear(t.masses)
	for item, r := range labels {
		t.place(int(r), n.mass(item), 1)
		for end := n.Start[item]; end < n.Start[item+1]; end++ {
			at := int(r)*t.groups + int(labels[n.Neighbour[end]])
			t.add(at, n.outcome(end), 1)
			t.spared[at] += n.spared(end)
		}
	}
	return t
}

// add counts an outcome as its own end sees it.
func (t *tally) add(at int, o *outcome, times float64) {
	t.won[at] += times * o.won
	t.extra[at] += times * o.extra
	t.sent[at] += times * o.sent
	t.muted[at] += times * o.muted
}

// link counts, at both ends, what passed between an item of r and some of s.
func (t *tally) link(r, s int, o *outcome, spared, times float64) {
	there, back, reversed := r*t.groups+s, s*t.groups+r, o.reversed()
	t.add(there, o, times)
	t.add(back, &reversed, times)
	t.spared[there] += times * spared
	t.spared[back] += times * spared
}

// place adds some share of an item to a group's sums.
func (t *tally) place(group int, mass, share float64) {
	t.sizes[group] += share
	t.masses[group] += share * mass
	t.spared[group*t.groups+group] += share * mass * mass
}

// addRenamed adds a multiple of another tally, whose group r becomes to[r].
func (t *tally) addRenamed(other *tally, to []int, times float64) {
	own := t.matrices()
	for r, first := range to {
		t.sizes[first] += times * other.sizes[r]
		t.masses[first] += times * other.masses[r]
		for i, matrix := range other.matrices() {
			for s, second := range to {
				own[i][first*t.groups+second] += times * matrix[r*other.groups+s]
			}
		}
	}
}

// renamed is a copy with some number of groups, in which group r has become to[r].
func (t *tally) renamed(to []int, groups int) *tally {
	result := newTally(groups)
	result.addRenamed(t, to, 1)
	result.smooth = t.smooth
	return result
}

// join empties one group into another.
func (t *tally) join(kept, gone int) {
	k := t.groups
	pour := func(sums []float64, to, from int) { sums[to], sums[from] = sums[to]+sums[from], 0 }
	pour(t.sizes, kept, gone)
	pour(t.masses, kept, gone)
	for _, matrix := range t.matrices() {
		for s := range k {
			pour(matrix, kept*k+s, gone*k+s)
		}
		for r := range k {
			pour(matrix, r*k+kept, r*k+gone)
		}
	}
}

// isEmpty takes a group's expected size.
func isEmpty(size float64) bool { return size < 0.5 }

func occupied(sizes []float64) int { return max(1, len(sizes)-floats.Count(isEmpty, sizes)) }

// between is what passed between two groups, with extra and muted counted whole. Within one group, everything is
// won, and as much is received as sent.
func (t *tally) between(r, s int) outcome {
	there, back := r*t.groups+s, s*t.groups+r
	o := outcome{
		won: t.won[there], extra: t.extra[there], muted: t.muted[there], sent: t.sent[there], received: t.sent[back],
	}
	if r != s {
		o.lost, o.extra, o.muted = t.won[back], o.extra+t.extra[back], o.muted+t.muted[back]
	}
	return o
}
