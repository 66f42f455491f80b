package field

import (
	"math"
	"slices"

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
	// local holds a [simd.Row]'s Local for each row and parity of the column, block apart.
	local         []float32
	stride, block int
	// outside is a row of no neighbours.
	outside []uint8
}

// slack is the room that vectors need after a row.
const slack = 32

// newRows is nil if the field is not of that kind.
func (f *Field) newRows() *rows {
	if len(f.Strength) != 1 || f.States < 2 || f.States > simd.RowStates {
		return nil
	}
	width, planes := f.Graph.width, f.States
	if planes == 2 {
		planes = 1
	}
	r := &rows{stride: simd.RowSites((width + 1) / 2), outside: slices.Repeat([]uint8{simd.RowStates}, width+slack)}
	if len(f.Local) == 0 {
		r.local = make([]float32, planes*r.stride)
		return r
	}
	r.block = planes * r.stride
	r.local = make([]float32, 2*f.Graph.height*r.block)
	for row := range f.Graph.height {
		for column := range width {
			logs, at := f.Site(row*width+column), (2*row+column%2)*r.block+column/2
			if planes == 1 {
				r.local[at] = single(logs[1] - logs[0])
				continue
			}
			peak := slices.Max(logs)
			for x, log := range logs {
				r.local[at+x*r.stride] = single(log - peak)
			}
		}
	}
	return r
}

func single(x float64) float32 { return float32(max(-math.MaxFloat32, min(math.MaxFloat32, x))) }

func (c *Chain) rowSweep(r *rows, beta float64) {
	f, g, state := c.field, c.field.Graph, c.own()
	if c.line == nil {
		c.line = slices.Clone(r.outside)
	}
	beside := func(row int) []uint8 {
		if !g.periodic && (row < 0 || row == g.height) {
			return r.outside
		}
		return state[(row+g.height)%g.height*g.width:]
	}
	for colour := range 2 {
		for row := range g.height {
			first, line := (row+colour)%2, state[row*g.width:]
			if copy(c.line[1:], line[:g.width]); g.periodic {
				c.line[0], c.line[g.width+1] = line[g.width-1], line[0]
			}
			// The last vector spills into what follows the row.
			spill := (*[slack]uint8)(line[g.width : g.width+slack])
			saved := *spill
			c.rng.DrawRow(&simd.Row{
				Dst: line[first:], Own: c.line[first:], Above: beside(row - 1)[first:], Below: beside(row + 1)[first:],
				Local: r.local[(2*row+first)*r.block:], Stride: r.stride,
			}, (g.width-first+1)/2, f.States, beta, f.Strength[0])
			*spill = saved
		}
	}
	c.logWeight = math.NaN()
}
