package groups

import (
	"fmt"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// outcome is what passed between two items, as one of them sees it. A link is half won
// and half lost, so that sums over both ends count it once; extra, which is the draws
// or the count beyond one, is halved likewise.
type outcome struct{ won, lost, extra float64 }

func (o *outcome) add(more outcome) {
	o.won, o.lost, o.extra = o.won+more.won, o.lost+more.lost, o.extra+more.extra
}

// network lists each item's ends of the pairs: those of item i are from start[i] below
// start[i+1].
type network struct {
	kind  Kind
	items int
	start []int32
	// other is the item at the far end, and back the same pair's end there.
	other, back []int32
	// outcomes lists the distinct ones, and ends how many ends have each. outcomeOf
	// indexes them by end, and is nil if there is only one.
	outcomes  []outcome
	ends      []float64
	outcomeOf []int32
	// met is the number of links or of decided games, and extra that of the rest.
	met, extra float64
}

func newNetwork(kind Kind, items int, pairs []Pair) (*network, error) {
	if len(pairs) == 0 {
		return nil, ondo.Invalid("no two different items have a link or a game")
	}
	n := &network{kind: kind, items: items, start: make([]int32, items+1), other: make([]int32, 2*len(pairs)), back: make([]int32, 2*len(pairs))}
	for _, p := range pairs {
		n.start[p.A+1]++
		n.start[p.B+1]++
	}
	for i := range items {
		n.start[i+1] += n.start[i]
	}
	next, known := slices.Clone(n.start), map[outcome]int32{}
	for _, p := range pairs {
		here, there := next[p.A], next[p.B]
		next[p.A], next[p.B] = here+1, there+1
		n.other[here], n.other[there], n.back[here], n.back[there] = p.B, p.A, there, here
		o := outcome{0.5, 0.5, float64(p.Count-1) / 2}
		if kind == Wins {
			o = outcome{float64(p.Count), float64(p.Losses), float64(p.Draws) / 2}
		}
		n.record(here, o, known)
		n.record(there, outcome{o.lost, o.won, o.extra}, known)
		n.met, n.extra = n.met+o.won+o.lost, n.extra+2*o.extra
	}
	return n, nil
}

func (n *network) record(end int32, o outcome, known map[outcome]int32) {
	if len(n.outcomes) > 0 && o == n.outcomes[0] {
		n.ends[0]++
		return
	}
	index, ok := known[o]
	if !ok {
		index, n.outcomes, n.ends = int32(len(n.outcomes)), append(n.outcomes, o), append(n.ends, 0)
		known[o] = index
	}
	if n.ends[index]++; index > 0 {
		if n.outcomeOf == nil {
			n.outcomeOf = make([]int32, len(n.other))
		}
		n.outcomeOf[end] = index
	}
}

func (n *network) outcome(end int32) outcome {
	if n.outcomeOf == nil {
		return n.outcomes[0]
	}
	return n.outcomes[n.outcomeOf[end]]
}

// degree is the number of others that an item has met.
func (n *network) degree(item int) float64 { return float64(n.start[item+1] - n.start[item]) }

// total is the sum of an item's outcomes.
func (n *network) total(item int) (sum outcome) {
	for end := n.start[item]; end < n.start[item+1]; end++ {
		sum.add(n.outcome(end))
	}
	return sum
}

// parts gives the sizes of the connected parts that have a pair, largest first, and the
// number of items that have none.
func (n *network) parts() (sizes []int, alone int) {
	seen := make([]bool, n.items)
	var queue []int32
	for first := range seen {
		if n.degree(first) == 0 {
			alone++
		} else if !seen[first] {
			queue, seen[first] = append(queue[:0], int32(first)), true
			for at := 0; at < len(queue); at++ {
				for _, other := range n.other[n.start[queue[at]]:n.start[queue[at]+1]] {
					if !seen[other] {
						queue, seen[other] = append(queue, other), true
					}
				}
			}
			sizes = append(sizes, len(queue))
		}
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	return sizes, alone
}

func (n *network) partsNotes() (notes []string) {
	sizes, alone := n.parts()
	if len(sizes) > 1 {
		meaning := "no link joins them, which counts as evidence for groups"
		if n.kind == Wins {
			meaning = "no game joins them, so it is a guess which groups of different parts are the same, and who would win"
		}
		notes = append(notes, fmt.Sprintf("The pairs fall into %d disconnected parts, the largest two of %d and %d items: %s.",
			len(sizes), sizes[0], sizes[1], meaning))
	}
	if alone > 0 {
		notes = append(notes, fmt.Sprintf("Kept %s with no link or game.", prose.Count(alone, "item")))
	}
	return notes
}
