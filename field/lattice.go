package field

import (
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// board is a field that can be swept a site to a bit: two states on a periodic lattice
// with even sides, strengths of one size, and at most two different local terms.
type board struct {
	*simd.Board
	size   float64
	biases [2]float64
	// base is the log weight that no satisfied edge and no site in state 1 would give.
	base float64
	// onsager is true if there is no field and no frustration.
	onsager bool
}

// chequered reports whether the field is a lattice with only local terms and strengths,
// whose sites can be coloured like a chessboard.
func (f *Field) chequered() bool {
	g := f.Graph
	return g.width > 0 && f.Couplings == nil && !f.global() && (!g.periodic || g.width%2 == 0 && g.height%2 == 0)
}

// newBoard is nil if the field is not of that kind.
func (f *Field) newBoard() *board {
	b := &board{size: math.Abs(f.strength(0)), base: f.Constant}
	if !f.Graph.periodic || f.States != 2 || slices.ContainsFunc(f.Strength, func(s float64) bool { return math.Abs(s) != b.size }) {
		return nil
	}
	b.onsager = f.symmetric && !f.frustrated()
	bias := func(site int) float64 { return f.Site(site)[1] - f.Site(site)[0] }
	b.biases = [2]float64{bias(0), bias(0)}
	for site := range f.Graph.sites {
		if b.biases[1] == b.biases[0] {
			b.biases[1] = bias(site)
		} else if !slices.Contains(b.biases[:], bias(site)) {
			return nil
		}
		b.base += f.Site(site)[0] + min(0, f.strength(2*site)) + min(0, f.strength(2*site+1))
	}
	b.Board = simd.NewBoard(f.Graph.width, f.Graph.height, func(site int) (class uint8, right, down bool) {
		return uint8(slices.Index(b.biases[:], bias(site))), f.strength(2*site) < 0, f.strength(2*site+1) < 0
	})
	return b
}

// moves gives the sweeps in one call of [Chain.Explore], which cost little more than preparing for one, and how
// often it adds a cluster move, which costs as much as 200. Where the critical point is known, the work goes there.
// The figures come from the energy's autocorrelation on 64 x 64 sites.
func (b *board) moves(beta float64) (sweeps int, clusterShare float64) {
	switch distance := math.Abs(beta*b.size - math.Log(1+math.Sqrt2)); {
	case !b.onsager:
		return 4, 1.0 / 32
	case distance < 0.04:
		return 4, 1.0 / 8
	case distance < 0.2:
		return 4, 1.0 / 256
	}
	return 2, 1.0 / 256
}

// packed is a chain's configuration on a board.
type packed struct {
	*simd.Spins
	beta float64
	// ahead is true if the chain's bytes are out of date, and loaded if these bits are not.
	ahead, loaded bool
}

func (c *Chain) boardSweeps(b *board, beta float64, sweeps int) {
	if c.bits.Spins == nil {
		c.bits = packed{Spins: b.NewSpins(), beta: math.NaN()}
	}
	if !c.bits.loaded {
		c.bits.Load(c.state)
	}
	if beta != c.bits.beta {
		var probabilities [10]float64
		for i := range probabilities {
			if probabilities[i] = probabilities[i%5]; i < 5 || b.biases[0] != b.biases[1] {
				probabilities[i] = 1 / (1 + math.Exp(-beta*(b.biases[i/5]+b.size*float64(2*(i%5)-4))))
			}
		}
		c.bits.SetProbabilities(&probabilities)
	}
	for range sweeps {
		c.bits.Sweep(c.rng)
	}
	c.bits.beta, c.bits.ahead, c.bits.loaded, c.logWeight = beta, true, true, math.NaN()
}

func (b *board) logWeight(s *simd.Spins) float64 {
	satisfied, ones := s.Tally()
	return b.base + b.size*float64(satisfied) + b.biases[0]*float64(ones[0]) + b.biases[1]*float64(ones[1])
}

// rows is a lattice with one strength, laid out to be swept by vectors along its rows.
type rows struct {
	// logs holds the logarithms of a [simd.Row]'s Local for each row and parity of the
	// column, block apart, and weights that Local at beta 1. Often only one is needed.
	logs, weights func() []float32
	stride, block int
	// outside is a row of no neighbours.
	outside []uint8
}

// slack is the room that vectors need after a row.
const slack = 72

// newRows is nil if the field is not of that kind.
func (f *Field) newRows() *rows {
	if len(f.Strength) != 1 || f.States < 2 || f.States > simd.RowStates {
		return nil
	}
	width := f.Graph.width
	r := &rows{stride: simd.RowSites((width + 1) / 2), outside: slices.Repeat([]uint8{simd.NoNeighbour}, width+slack)}
	if f.States == 2 {
		clear(r.outside)
	}
	if len(f.Local) > 0 || f.States == 2 && !f.Graph.periodic {
		r.block = simd.RowPlanes(f.States) * r.stride
	}
	r.logs = sync.OnceValue(func() []float32 { return r.layOut(f) })
	r.weights = sync.OnceValue(func() []float32 {
		local := r.layOut(f)
		simd.RoughExp(local, local, 1)
		return local
	})
	return r
}

func (r *rows) layOut(f *Field) []float32 {
	if r.block == 0 {
		return make([]float32, f.States*r.stride)
	}
	local := make([]float32, 2*f.Graph.height*r.block)
	for row := range f.Graph.height {
		for column := range f.Graph.width {
			logs, at := f.Site(row*f.Graph.width+column), (2*row+column%2)*r.block
			if f.States == 2 {
				// The zeros beyond an edge are no neighbours, so their pull is taken back.
				local[at+simd.RowPlace(column/2, 0, 2, r.stride)] = float32(logs[1] - logs[0] + f.Strength[0]*f.Graph.missing(row, column))
				continue
			}
			peak := slices.Max(logs)
			for x, log := range logs {
				local[at+simd.RowPlace(column/2, x, f.States, r.stride)] = float32(log - peak)
			}
		}
	}
	return local
}

// missing counts the neighbours that a site of a lattice lacks.
func (g *Graph) missing(row, column int) (count float64) {
	for _, atEdge := range [...]bool{row == 0, row == g.height-1, column == 0, column == g.width-1} {
		if atEdge && !g.periodic {
			count++
		}
	}
	return count
}

// localAt gives the function that returns a block of local weights at a beta.
func (r *rows) localAt(beta float64) func(index int) []float32 {
	if beta == 1 || r.block == 0 {
		weights := r.weights()
		return func(index int) []float32 { return weights[index*r.block:] }
	}
	logs, weights := r.logs(), make([]float32, r.block)
	return func(index int) []float32 {
		simd.RoughExp(weights, logs[index*r.block:][:r.block], beta)
		return weights
	}
}

func (c *Chain) rowSweep(r *rows, beta float64) {
	f, g, state := c.field, c.field.Graph, c.own()
	if c.line == nil {
		c.line, c.drawn = slices.Clone(r.outside), slices.Clone(r.outside)
	}
	beside := func(row int) []uint8 {
		switch {
		case 0 <= row && row < g.height:
			return state[row*g.width:]
		case g.periodic:
			return state[(row+g.height)%g.height*g.width:]
		}
		return r.outside
	}
	work, local := simd.Row{Dst: c.drawn, States: f.States, Stride: r.stride}, r.localAt(beta)
	work.SetStrength(beta * f.Strength[0])
	for colour := range 2 {
		for row := range g.height {
			first, line := (row+colour)%2, state[row*g.width:]
			if copy(c.line[1:], line[:g.width]); g.periodic {
				c.line[0], c.line[g.width+1] = line[g.width-1], line[0]
			}
			work.Own, work.Local = c.line[first:], local(2*row+first)
			work.Above, work.Below = beside(row - 1)[first:], beside(row + 1)[first:]
			c.rng.DrawRow(&work, (g.width-first+1)/2)
			copy(line[first:g.width], work.Dst)
		}
	}
	c.logWeight = math.NaN()
}
