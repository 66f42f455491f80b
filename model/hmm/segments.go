package hmm

import (
	"slices"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// A recursion over the rows waits at each step for the one before. So each block of rows is cut into equal
// segments, which are run side by side, one in each lane of a vector. A segment starts from a guess, and is run again
// from the end of its neighbour until the two runs agree. A chain soon forgets its start, so that is usually a few
// steps; at worst it is one whole run for each segment, and the result is the same.
const (
	tile, lanes = simd.Tile, simd.Chains
	// A block is small enough to stay in the cache. At a power of two, its segments' rows would share cache sets.
	blockTiles = 31
)

// segments gives each row its place in its block's tiles: the first step of every segment, then the second, and so
// on. The places that are left over are sequences of one empty row.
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
	const blockRows = blockTiles * tile
	g := &segments{rows: slices.Repeat([]int{-1}, simd.Padded(rows))}
	g.places = lists.Make(rows, func(row int) int {
		first := row / blockRows * blockRows
		steps := min(blockRows, len(g.rows)-first) / lanes
		return first + (row-first)%steps*lanes + (row-first)/steps
	})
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

// block lists the tiles of the one that holds a tile.
func (g *segments) block(index int) (from, to int) {
	from = index / blockTiles * blockTiles
	return from, min(g.tiles(), from+blockTiles)
}

// rowsIn gives the row at each of a tile's places.
func (g *segments) rowsIn(index int) []int {
	return g.rows[index*tile : min(len(g.rows), (index+1)*tile)]
}

// scatter copies some rows of a tile to dst, which has their numbers together for each row of the data.
func scatter(dst, src []float64, rows []int, height int) {
	// Four at a time need one check of the bounds.
	fours := height / 4 * 4
	for column, row := range rows {
		if row < 0 {
			continue
		}
		own := dst[row*height:][:height]
		for i := 0; i < fours; i += 4 {
			from := (*[3*tile + 1]float64)(src[i*tile+column:])
			to := (*[4]float64)(own[i:])
			to[0], to[1], to[2], to[3] = from[0], from[tile], from[2*tile], from[3*tile]
		}
		for i := fours; i < height; i++ {
			own[i] = src[i*tile+column]
		}
	}
}

// keptTiles is the number for which a recursion over some states keeps its numbers. Where all would overflow the
// cache, one block is kept, and the others are computed again when they are wanted.
func (g *segments) keptTiles(states int) int {
	const mostRows = 4096 // of tiles, in each of two or three matrices
	if g.tiles()*(1+states) > mostRows {
		return min(g.tiles(), blockTiles)
	}
	return g.tiles()
}

// matrix has some numbers for each place, tile after tile. Later tiles may take the room of earlier ones.
type matrix struct {
	height, length int
	values         []float64
}

func (m *matrix) resize(height, tiles int) {
	if m.height, m.length = height, tiles; len(m.values) < height*tiles*tile {
		m.values = simd.Aligned(height * tiles * tile)
	}
}

func (m *matrix) tile(index int) []float64 {
	if index >= m.length {
		index %= blockTiles
	}
	return m.values[index*m.height*tile:][:m.height*tile]
}

// at starts at a place's first number; the others follow a tile apart.
func (m *matrix) at(place int) []float64 { return m.tile(place / tile)[place%tile:] }
