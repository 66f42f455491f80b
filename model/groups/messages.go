package groups

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// messages is belief propagation along the pairs that have met, at given weights. It
// reaches the fixed points of field.Propagation, but works on tiles of items with vectors,
// and gathers in the same pass the sums from which the weights are learnt.
type messages struct {
	*network
	simd.Messages
	threads int
	// beliefs[item*Width+r] is the probability of a group. cavities[end*States+r] is that
	// for the item at the far end, without this pair.
	beliefs, cavities []float64
	// matrices holds, for each outcome, the weight [theirs*Width+mine] over its largest.
	matrices []float64
	// run is how many messages can be multiplied without underflow.
	run int
	// damping is the share of an old message that an update keeps.
	damping float64
	// tiles are stretches of items, in the order of their update. The lanes take some each,
	// and then send what they have worked out; so the result does not depend on threads.
	tiles    []tile
	lanes    []lane
	laneLoad int
}

type tile struct{ from, to int }

// lane is the work of one goroutine.
type lane struct {
	// sums is laid out as matrices. Times those, it is the expected count of each pair of groups.
	sums []float64
	// shift is the change in the groups' sums, and moved the total change in beliefs.
	shift *tally
	moved float64
	// rows holds a row for each end of the lane's tiles.
	rows, products, logs []float64
	at, runs, owners     []int
}

const (
	// Weights and beliefs are kept above these logarithms, so that they stay divisible.
	leastLogWeight = -300
	leastLogBelief = -345
	// largeEnds is where a network gets lanes of its own, and its starts take turns.
	largeEnds = 1 << 19
	// waves is the least number of times that the mean field is renewed in a sweep.
	waves = 128
)

func (n *network) large() bool { return len(n.other) >= largeEnds }

// newMessages starts near a labelling.
func newMessages(n *network, groups int, labels []uint8, threads int) *messages {
	if n.large() {
		// The last start's messages are a different size, and would stay mapped beside these.
		debug.FreeOSMemory()
	}
	m := &messages{network: n, Messages: simd.NewMessages(groups), threads: threads, lanes: make([]lane, 1), laneLoad: 1}
	m.beliefs, m.cavities = make([]float64, n.items*m.Width), scattered(len(n.other)*groups)
	m.matrices = slices.Repeat([]float64{1}, len(n.outcomes)*groups*m.Width)
	const doubt = 0.2
	soften := func(row []float64, label uint8) {
		for r := range row {
			row[r] = doubt / float64(groups)
		}
		row[label] += 1 - doubt
	}
	for item, label := range labels {
		soften(m.beliefs[item*m.Width:][:groups], label)
	}
	for end, other := range n.other {
		soften(m.cavities[end*groups:][:groups], labels[other])
	}
	if n.large() {
		m.lanes, m.laneLoad = make([]lane, 8), max(1, min(8, n.items/(8*waves*32)))
	}
	size := max(1, min(64, n.items/(waves*len(m.lanes)*m.laneLoad)))
	for from := 0; from < n.items; from += size {
		m.tiles = append(m.tiles, tile{from, min(n.items, from+size)})
	}
	// Files are often sorted by group.
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(m.tiles), func(i, j int) { m.tiles[i], m.tiles[j] = m.tiles[j], m.tiles[i] })
	for i := range m.lanes {
		m.lanes[i] = lane{sums: make([]float64, len(m.matrices)), shift: &tally{
			sizes: make([]float64, groups), degrees: make([]float64, groups), squares: make([]float64, groups),
		}}
	}
	return m
}

// ownTerms sets the log weights of an item's groups from everything but its pairs.
type ownTerms func(logs []float64, item int)

// sweep updates every item. After each wave it adds the changes to the groups' sums, and
// calls renew. It returns the mean change of an item's beliefs.
func (m *messages) sweep(own ownTerms, sums *tally, renew func()) (moved float64) {
	for i := range m.lanes {
		clear(m.lanes[i].sums)
		m.lanes[i].moved = 0
	}
	var wave []tile
	share := func(i int) []tile { return wave[min(len(wave), i*m.laneLoad):min(len(wave), (i+1)*m.laneLoad)] }
	update := func(_, i int) {
		m.lanes[i].rows = m.lanes[i].rows[:0]
		for _, t := range share(i) {
			m.update(&m.lanes[i], t, own)
		}
	}
	send := func(_, i int) {
		rows := m.lanes[i].rows
		for _, t := range share(i) {
			rows = m.send(t, rows)
		}
	}
	for wave = range slices.Chunk(m.tiles, len(m.lanes)*m.laneLoad) {
		if len(m.lanes) == 1 {
			update(0, 0)
			send(0, 0)
		} else {
			parallel.For(m.threads, len(m.lanes), update)
			parallel.For(m.threads, len(m.lanes), send)
		}
		for i := range m.lanes {
			shift := m.lanes[i].shift
			floats.Add(sums.sizes, shift.sizes)
			floats.Add(sums.degrees, shift.degrees)
			clear(shift.sizes)
			clear(shift.degrees)
		}
		renew()
	}
	for i := range m.lanes {
		if moved += m.lanes[i].moved; i > 0 {
			floats.Add(m.lanes[0].sums, m.lanes[i].sums)
		}
	}
	return moved / float64(2*m.items)
}

// receive appends a tile's incoming messages to the lane's rows and returns them. It sets
// the lane's logs to the items' unnormalised beliefs, and returns the log of their scale.
func (m *messages) receive(l *lane, t tile, own ownTerms) (rows []float64, logScale float64) {
	first, k, w := int(m.start[t.from]), m.States, m.Width
	l.at = numerics.Resize(l.at, int(m.start[t.to])-first)
	for i := 0; m.outcomeOf != nil && i < len(l.at); i++ {
		l.at[i] = int(m.outcomeOf[first+i]) * k * w
	}
	held := len(l.rows)
	l.rows = slices.Grow(l.rows, len(l.at)*w)[:held+len(l.at)*w]
	rows = l.rows[held:]
	m.Receive(rows, m.cavities[first*k:], m.matrices, l.at)

	l.runs, l.owners = append(l.runs[:0], 0), append(l.owners[:0], 0)
	for item := t.from; item < t.to; item++ {
		last := int(m.start[item+1]) - first
		for at := l.owners[len(l.owners)-1]; at < last; at += m.run {
			l.runs = append(l.runs, min(last, at+m.run))
		}
		l.owners = append(l.owners, last)
	}
	l.products, l.logs = numerics.Resize(l.products, (len(l.runs)-1)*w), numerics.Resize(l.logs, (t.to-t.from)*w)
	m.Multiply(l.products, rows, l.runs)
	simd.Log(l.products, l.products)
	run := 0
	for i, last := range l.owners[1:] {
		logs := l.logs[i*w:][:k]
		for own(logs, t.from+i); l.runs[run] < last; run++ {
			for r, log := range l.products[run*w:][:k] {
				logs[r] += log
			}
		}
		peak := logs[0]
		for _, log := range logs {
			if log > peak {
				peak = log
			}
		}
		for r, log := range logs {
			if logs[r] = log - peak; logs[r] < leastLogBelief {
				logs[r] = leastLogBelief
			}
		}
		for r := k; r < w; r++ {
			l.logs[i*w+r] = math.Inf(-1)
		}
		logScale += peak
	}
	simd.Exp(l.logs, l.logs)
	return rows, logScale
}

// update renews a tile's beliefs, and leaves its outgoing cavities in the lane's rows.
func (m *messages) update(l *lane, t tile, own ownTerms) {
	k, w := m.States, m.Width
	rows, _ := m.receive(l, t, own)
	m.Normalise(l.logs)
	sizes, degrees, moved := l.shift.sizes[:k], l.shift.degrees[:k], 0.0
	for item := t.from; item < t.to; item++ {
		beliefs, degree := m.beliefs[item*w:][:k], m.degree(item)
		for r, belief := range l.logs[(item-t.from)*w:][:k] {
			change := belief - beliefs[r]
			beliefs[r], sizes[r], degrees[r], moved = belief, sizes[r]+change, degrees[r]+change*degree, moved+math.Abs(change)
		}
	}
	l.moved += moved
	m.Divide(rows, l.logs, l.owners)
	m.Tally(l.sums, m.cavities[int(m.start[t.from])*k:], rows, l.at)
	m.Normalise(rows)
}

// send hands a tile's cavities to the far ends, and returns the rows that are left.
func (m *messages) send(t tile, rows []float64) []float64 {
	k, w, kept := m.States, m.Width, m.damping
	for _, back := range m.back[m.start[t.from]:m.start[t.to]] {
		cavity := m.cavities[int(back)*k:][:k]
		if kept == 0 {
			for r, p := range rows[:k] { //nolint:staticcheck // A call of copy costs more than these few numbers.
				cavity[r] = p
			}
		} else {
			for r, p := range rows[:k] {
				cavity[r] = p + kept*(cavity[r]-p)
			}
		}
		rows = rows[w:]
	}
	return rows
}

// logPartition is Bethe's, for the matrices as they are scaled. It is stationary in the
// messages, so that it is accurate before they have quite settled.
func (m *messages) logPartition(own ownTerms) float64 {
	k, w, totals := m.States, m.Width, make([]float64, len(m.lanes))
	parallel.For(m.threads, len(m.lanes), func(_, i int) {
		l, total := &m.lanes[i], 0.0
		var sums []float64
		for at := i; at < len(m.tiles); at += len(m.lanes) {
			t := m.tiles[at]
			l.rows, sums = l.rows[:0], sums[:0]
			rows, logScale := m.receive(l, t, own)
			for row := range slices.Chunk(l.logs, w) {
				sums = append(sums, 1/floats.Sum(row))
			}
			first := m.start[t.from]
			for j, back := range m.back[first:m.start[t.to]] {
				if back > first+int32(j) {
					sum, row := 0.0, rows[j*w:][:k]
					for r, p := range m.cavities[int(back)*k:][:k] {
						sum += p * row[r]
					}
					sums = append(sums, sum)
				}
			}
			simd.Log(sums, sums)
			total += logScale - floats.Sum(sums)
		}
		totals[i] = total
	})
	return floats.Sum(totals)
}
