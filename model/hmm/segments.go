package hmm

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// A recursion over the rows waits at each step for the one before. So the rows are cut into equal segments, which
// are run side by side, one in each lane of a vector. A segment starts from a guess, and is run again from the end of
// its neighbour until the two runs agree. A chain soon forgets its start, so that is usually a few steps; at worst
// it is one whole run for each segment, and the result is the same.
const (
	tile, lanes = simd.Tile, simd.Chains
	// agreement is the relative difference at which two messages are the same. Later steps only shrink it.
	agreement = 1e-9
)

// segments gives each row its place in the tiles: the first step of every segment, then the second, and so on.
// The places that are left over are sequences of one empty row.
type segments struct {
	places []int
	// rows undoes places, and is -1 where there is no row.
	rows []int
	// firsts lists, by tile, the columns at which sequences start.
	firsts [][]int
	// By place, these are 1 where there is a row, where it follows another of its sequence, and where one follows it.
	present, follows, precedes []float64
}

func newSegments(rows int, starts []int) *segments {
	steps := simd.Padded(rows) / lanes
	g := &segments{rows: slices.Repeat([]int{-1}, steps*lanes)}
	g.places = lists.Make(rows, func(row int) int { return row%steps*lanes + row/steps })
	for row, place := range g.places {
		g.rows[place] = row
	}
	follows := slices.Repeat([]float64{1}, rows)
	g.present = family.Moved(follows, g.places)
	g.firsts = make([][]int, g.tiles())
	for _, start := range starts {
		place := g.places[start]
		follows[start], g.firsts[place/tile] = 0, append(g.firsts[place/tile], place%tile)
	}
	g.follows, g.precedes = family.Moved(follows, g.places), family.Moved(append(follows[1:], 0), g.places)
	return g
}

func (g *segments) tiles() int { return len(g.present) / tile }

// rowsIn gives the row at each of a tile's places.
func (g *segments) rowsIn(index int) []int {
	return g.rows[index*tile : min(len(g.rows), (index+1)*tile)]
}

// matrix has some numbers for each place, tile after tile.
type matrix struct {
	height int
	values []float64
}

func (m *matrix) resize(height, tiles int) {
	if m.height = height; len(m.values) < height*tiles*tile {
		m.values = simd.Aligned(height * tiles * tile)
	}
}

func (m matrix) tile(index int) []float64 { return m.values[index*m.height*tile:][:m.height*tile] }

// from starts at a place's first number; the others follow a tile apart.
func (m matrix) from(place int) []float64 { return m.tile(place / tile)[place%tile:] }

// messages are those of one direction.
type messages struct {
	matrix
	simd.Recursion
	*segments
	// entries holds the messages from which the segments start, and kept one from before a run, each as a tile's
	// first step.
	entries, kept []float64
}

// solve fills the messages. The local weights follow a first row of their matrix, and only a draw needs the uniforms.
func (m *messages) solve(g *segments, local matrix, uniforms []float64) {
	m.segments = g
	m.resize(1+len(m.Restart), g.tiles())
	if len(m.entries) != m.height*tile {
		m.entries, m.kept = simd.Aligned(m.height*tile), simd.Aligned(m.height*tile)
	}
	for row := range m.height {
		*stepOf(m.entries, row) = [lanes]float64{1, 1, 1, 1, 1, 1, 1, 1}
	}
	for turn := range g.tiles() {
		m.run(turn, local, uniforms)
	}
	for runs := 1; runs < lanes && m.handOver(); runs++ {
		for turn := range g.tiles() {
			copyStep(m.kept, m.exit(turn))
			if m.run(turn, local, uniforms); agree(m.kept, m.exit(turn)) {
				break
			}
		}
	}
}

// index is the tile that is run at a turn.
func (m *messages) index(turn int) int {
	if m.Backward {
		return m.tiles() - 1 - turn
	}
	return turn
}

// entry is the message from which a turn starts, and exit that with which it ends.
func (m *messages) entry(turn int) []float64 {
	if turn == 0 {
		return m.entries
	}
	return m.exit(turn - 1)
}

func (m *messages) exit(turn int) []float64 {
	index := m.index(turn)
	if m.Backward {
		return m.tile(index)
	}
	return m.tile(index)[len(m.rowsIn(index))-lanes:]
}

func (m *messages) run(turn int, local matrix, uniforms []float64) {
	index, links := m.index(turn), m.follows
	if m.Backward {
		links = m.precedes
	}
	if uniforms != nil {
		uniforms = uniforms[index*tile:]
	}
	weights := local.tile(index)[tile:]
	m.Run(m.tile(index), m.entry(turn), weights, links[index*tile:], uniforms, len(m.rowsIn(index)))
}

// handOver starts each segment from the end of the one before it, and reports whether that is a change.
func (m *messages) handOver() (changed bool) {
	copyStep(m.kept, m.entries)
	shiftLanes(m.entries, m.exit(m.tiles()-1), m.Backward)
	return !agree(m.kept, m.entries)
}

// stepOf is one row of the step at which some columns of a tile start.
func stepOf(columns []float64, row int) *[lanes]float64 { return (*[lanes]float64)(columns[row*tile:]) }

func heightOf(columns []float64) int { return (len(columns) + tile - 1) / tile }

func copyStep(dst, src []float64) {
	for row := range heightOf(src) {
		*stepOf(dst, row) = *stepOf(src, row)
	}
}

// shiftLanes copies a step from each segment to the next, or to the one before.
func shiftLanes(dst, src []float64, backward bool) {
	for row := range heightOf(src) {
		if to, from := stepOf(dst, row), stepOf(src, row); backward {
			copy(to[:], from[1:])
		} else {
			copy(to[1:], from[:])
		}
	}
}

func agree(a, b []float64) bool {
	for row := range heightOf(b) {
		other := stepOf(b, row)
		for lane, x := range stepOf(a, row) {
			if math.Abs(x-other[lane]) > agreement*x {
				return false
			}
		}
	}
	return true
}

// earlier sets a tile to the messages of the step before each of a tile's places.
func (m *messages) earlier(dst []float64, index int) {
	// A row's last step spills into the next row's first, which is then set.
	copy(dst[lanes:], m.tile(index))
	if index > 0 {
		copyStep(dst, m.from(index*tile-lanes))
		return
	}
	// The first segment follows nothing, and any message will do there.
	copyStep(dst, m.tile(0))
	shiftLanes(dst, m.from(len(m.rows)-lanes), false)
}
