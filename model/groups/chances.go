package groups

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// extraShare is the mean probability of a draw between two groups, or that a link's count
// goes on growing.
func (l *likelihood) extraShare(o outcome) float64 {
	if !l.hasExtra {
		return 0
	}
	return (l.hits + o.extra) / (l.hits + l.without + o.extra + l.misses*(o.won+o.lost))
}

// winShare is the mean probability that r beats s, in a game that is decided.
func (l *likelihood) winShare(t *tally, r, s int) float64 {
	if o := t.between(r, s); r != s {
		return (l.shape + o.won) / (2*l.shape + o.won + o.lost)
	}
	return 0.5
}

// chances gives the mean probability that an item of one group beats one of another.
func (l *likelihood) chances(t *tally) []float64 {
	chances := make([]float64, t.groups*t.groups)
	for at := range chances {
		r, s := at/t.groups, at%t.groups
		chances[at] = l.winShare(t, r, s) * (1 - l.extraShare(t.between(r, s)))
	}
	return chances
}

// drawCycle draws the chances between the occupied groups, and reports whether some beat
// each other in a cycle. That is so exactly if two of them beat equally many.
func (l *likelihood) drawCycle(t *tally, rng *rand.Rand) bool {
	var groups, beaten []int
	for r, size := range t.sizes {
		if size < 0.5 {
			continue
		}
		beaten = append(beaten, 0)
		for i, s := range groups {
			if o := t.between(r, s); (distuv.Beta{Alpha: l.shape + o.won, Beta: l.shape + o.lost, Src: rng}).Rand() > 0.5 {
				beaten[len(groups)]++
			} else {
				beaten[i]++
			}
		}
		groups = append(groups, r)
	}
	slices.Sort(beaten)
	return len(slices.Compact(beaten)) < len(groups)
}
