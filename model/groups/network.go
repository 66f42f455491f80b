package groups

import (
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// outcome is what passed between two items, as one of them sees it. A link is half won
// and half lost, so that sums over both ends count it once; extra, which is the draws
// or the count beyond one, is halved likewise.
type outcome struct {
	won, lost, extra float64
	// sent or received is 1 for a link that runs one way.
	sent, received float64
	// muted is half of what a link's power falls short of 1; see [matchLink].
	muted float64
}

func (o *outcome) add(more *outcome) {
	o.won, o.lost, o.extra = o.won+more.won, o.lost+more.lost, o.extra+more.extra
	o.sent, o.received, o.muted = o.sent+more.sent, o.received+more.received, o.muted+more.muted
}

// reversed is the outcome as the other item sees it.
func (o outcome) reversed() outcome {
	o.won, o.lost, o.sent, o.received = o.lost, o.won, o.received, o.sent
	return o
}

// count is the number of links or games.
func (o outcome) count() float64 { return o.won + o.lost + 2*o.extra }

// network is the pairs that have met. Each has two ends, which are the links of its two items.
type network struct {
	*field.Links
	kind  Kind
	items int
	// outcomes lists the distinct ones, and ends how many ends have each. outcomeOf
	// indexes them by end, and is nil if there is only one.
	outcomes  []outcome
	ends      []float64
	outcomeOf []int32
	// met is the number of links or of decided games, and extra that of the rest. oneWay counts links.
	met, extra, oneWay float64
	// correction is nil for games.
	correction *correction
}

func newNetwork(kind Kind, items int, m *merger) *network {
	edge := func(i int) field.Edge { return field.Edge{A: m.pairs[i].A, B: m.pairs[i].B} }
	links, atA := field.NewLinks(items, len(m.pairs), edge)
	n, known := &network{Links: links, kind: kind, items: items}, map[outcome]int32{}
	if kind == Links {
		n.correction = n.newCorrection()
	}
	for i, p := range m.pairs {
		o := outcome{won: float64(p.Count), lost: float64(p.Losses), extra: float64(p.Draws) / 2}
		if kind == Links {
			o = outcome{
				won: 0.5, lost: 0.5, extra: float64(p.Count-1) / 2, muted: float64(1-n.correction.powers[atA[i]]) / 2,
				sent: float64(max(0, m.senses[i])), received: float64(max(0, -m.senses[i])),
			}
		}
		n.record(atA[i], o, known)
		n.record(n.Back[atA[i]], o.reversed(), known)
		n.met, n.extra, n.oneWay = n.met+o.won+o.lost, n.extra+2*o.extra, n.oneWay+o.sent+o.received
	}
	return n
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
	if len(n.outcomes) == 2 && !ok {
		n.outcomeOf = make([]int32, len(n.Neighbour))
	}
	n.ends[index]++
	if index > 0 {
		n.outcomeOf[end] = index
	}
}

func (n *network) outcome(end int32) *outcome {
	if n.outcomeOf == nil {
		return &n.outcomes[0]
	}
	return &n.outcomes[n.outcomeOf[end]]
}

// mass and spared are those of the correction, and zero for games.
func (n *network) mass(item int) float64 {
	if n.correction == nil {
		return 0
	}
	return n.correction.masses[item]
}

func (n *network) spared(end int32) float64 {
	if n.correction == nil {
		return 0
	}
	return float64(n.correction.spared[end])
}

// density is the share of pairs that are linked, kept short of 0 and 1.
func (n *network) density() float64 { return (n.met + 0.5) / (n.possible() + 1) }

// possible is the number of pairs of items.
func (n *network) possible() float64 { return float64(n.items) * float64(n.items-1) / 2 }

// degreeOdds is the log Bayes factor, in one group, for items that each have a mass against items that are alike.
func (n *network) degreeOdds() float64 {
	p := n.density()
	return n.correction.atOne + n.correction.occam - n.met*math.Log(p) - (n.possible()-n.met)*math.Log1p(-p)
}

func (n *network) pairs() float64 { return float64(len(n.Neighbour) / 2) }

func (n *network) squaredDegrees() (sum float64) {
	for item := range n.items {
		sum += n.Degree(item) * n.Degree(item)
	}
	return sum
}

func (n *network) componentNotes() (notes []string) {
	sizes := n.Components()
	slices.Sort(sizes)
	alone, _ := slices.BinarySearch(sizes, 2)
	if parts := len(sizes) - alone; parts > 1 {
		meaning := "no link joins them, which counts as evidence for groups"
		if n.kind == Wins {
			meaning = "no game joins them, so it is a guess which groups of different parts are the same, " +
				"and who would win"
		}
		notes = append(notes, fmt.Sprintf("The pairs fall into %d disconnected parts, "+
			"the largest two of %d and %d items: %s.", parts, sizes[len(sizes)-1], sizes[len(sizes)-2], meaning))
	}
	if alone > 0 {
		notes = append(notes, fmt.Sprintf("Kept %s with no link or game.", prose.Count(alone, "item")))
	}
	return notes
}
