package hmm

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// agreement is the relative difference at which two messages are the same. Later steps only shrink it.
const agreement = 1e-9

// messages are those of one direction.
type messages struct {
	matrix
	simd.Recursion
	*segments
	// from and to bound the tiles of the block in hand.
	from, to int
	// entries holds the messages from which its segments start, and kept one from before a run, each as a tile's
	// first step.
	entries, kept []float64
}

func (m *messages) use(g *segments, tiles int) {
	m.segments = g
	m.resize(1+len(m.Restart), tiles)
	if len(m.entries) != m.height*tile {
		m.entries, m.kept = simd.Aligned(m.height*tile), simd.Aligned(m.height*tile)
	}
}

// solve fills the block that holds a tile. Blocks come in the messages' order. The local weights follow a first row
// of their matrix, and only a draw needs the uniforms, which are the block's.
func (m *messages) solve(index int, local *matrix, uniforms []float64) {
	m.enter(index)
	turns := m.to - m.from
	for turn := range turns {
		m.run(turn, local, uniforms)
	}
	for runs := 1; runs < lanes && m.handOver(); runs++ {
		for turn := range turns {
			copyStep(m.kept, m.exit(turn))
			if m.run(turn, local, uniforms); agree(m.kept, m.exit(turn)) {
				break
			}
		}
	}
}

// checkpoint appends the entries of the block that was last solved.
func (m *messages) checkpoint(dst []float64) []float64 {
	for row := range m.height {
		dst = append(dst, stepOf(m.entries, row)[:]...)
	}
	return dst
}

// replay is solve for a block whose entries are known, from the checkpoints of them all.
func (m *messages) replay(index int, local *matrix, checkpoints []float64) {
	m.from, m.to = m.block(index)
	for row := range m.height {
		copy(stepOf(m.entries, row)[:], checkpoints[(index/blockTiles*m.height+row)*lanes:])
	}
	for turn := range m.to - m.from {
		m.run(turn, local, nil)
	}
}

// enter turns to a block. Its first segment starts from the end of the block before, and the others from a guess.
func (m *messages) enter(index int) {
	from, to := m.block(index)
	first, last, isFirstBlock := 0, lanes-1, from == 0
	if m.Backward {
		first, last, isFirstBlock = last, first, to == m.tiles()
	}
	for row := range m.height {
		entry := stepOf(m.entries, row)
		*entry = [lanes]float64{1, 1, 1, 1, 1, 1, 1, 1}
		if !isFirstBlock {
			entry[first] = stepOf(m.exit(m.to-m.from-1), row)[last]
		}
	}
	m.from, m.to = from, to
}

// index is the tile that is run at a turn.
func (m *messages) index(turn int) int {
	if m.Backward {
		return m.to - 1 - turn
	}
	return m.from + turn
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

func (m *messages) run(turn int, local *matrix, uniforms []float64) {
	index, links := m.index(turn), m.follows
	if m.Backward {
		links = m.precedes
	}
	if uniforms != nil {
		uniforms = uniforms[(index-m.from)*tile:]
	}
	weights := local.tile(index)[tile:]
	m.Run(m.tile(index), m.entry(turn), weights, links[index*tile:], uniforms, len(m.rowsIn(index)))
}

// handOver starts each segment from the end of the one before it, and reports whether that is a change.
func (m *messages) handOver() (changed bool) {
	copyStep(m.kept, m.entries)
	for row := range m.height {
		if entry, exit := stepOf(m.entries, row), stepOf(m.exit(m.to-m.from-1), row); m.Backward {
			copy(entry[:], exit[1:])
		} else {
			copy(entry[1:], exit[:])
		}
	}
	return !agree(m.kept, m.entries)
}

// later sets a tile to the backward messages of the step after each of a tile's places.
func (m *messages) later(dst []float64, index int) {
	// A row's last step takes the next row's first, and is then set.
	copy(dst, m.tile(index)[lanes:])
	copyStep(dst[len(m.rowsIn(index))-lanes:], m.entry(m.to-1-index))
}

// stepOf is one row of the step at which some columns of a tile start.
func stepOf(columns []float64, row int) *[lanes]float64 { return (*[lanes]float64)(columns[row*tile:]) }

func heightOf(columns []float64) int { return (len(columns) + tile - 1) / tile }

func copyStep(dst, src []float64) {
	for row := range heightOf(src) {
		*stepOf(dst, row) = *stepOf(src, row)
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
