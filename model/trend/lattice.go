package trend

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// cells are a run of the points of a lattice: whole vectors of them.
type cells struct{ first, count int }

// lattice is the Cauchy smoother as a chain. Levels are multiples of pitch, and each
// knot keeps only the cells where its level can be, so the cost does not depend on the
// range of the series.
type lattice struct {
	knots
	noise, scale, pitch float64
	cells               []cells
	width               int

	// taps holds the kernel at the offsets from -reach to reach, for a gap. Offsets
	// beyond it are computed when they are needed.
	taps    []float64
	reach   int
	tapsFor kernel
	far     []float64
	scratch [3][]float64
}

// kernel names one form of the step's distribution.
type kernel struct {
	gap float64
	// density is for the best path, which needs the density at the points themselves.
	density bool
}

// newLattice covers a range of levels at each knot.
func newLattice(k knots, noise, scale, pitch float64, ranges [][2]float64) *lattice {
	l := &lattice{knots: k, noise: noise, scale: scale, pitch: pitch, cells: make([]cells, k.len())}
	for i, r := range ranges {
		first, last := int(math.Floor(r[0]/pitch)), int(math.Ceil(r[1]/pitch))
		count := simd.Whole(last - first + 1)
		l.cells[i], l.width = cells{first - (count-(last-first+1))/2, count}, max(l.width, count)
	}
	l.reach = 2 * l.width
	l.taps, l.far = make([]float64, 2*l.reach+1), make([]float64, 2*l.width)
	for i := range l.scratch {
		l.scratch[i] = simd.Aligned(l.width)
	}
	return l
}

// fill sets dst to the kernel from an offset on. Sampling a narrow Cauchy density would
// lose or multiply its mass, so sums use the density with every frequency above the
// lattice's removed. That is exact for functions that the lattice resolves.
func (l *lattice) fill(dst []float64, k kernel, from int) {
	width := l.scale * k.gap / l.pitch
	mass := [2]float64{-math.Expm1(-math.Pi * width), 1 + math.Exp(-math.Pi*width)}
	if k.density {
		mass = [2]float64{1, 1}
	}
	for i := range dst {
		offset := float64(from + i)
		dst[i] = mass[(from+i)&1] * width / (math.Pi * (width*width + offset*offset))
	}
}

// between is the kernel as [simd.Toeplitz] takes it, from some cells to others.
func (l *lattice) between(k kernel, from, to cells) []float64 {
	least, count := to.first-(from.first+from.count-1), from.count+to.count-1
	if l.tapsFor.gap == 0 {
		l.fill(l.taps, k, -l.reach)
		l.tapsFor = k
	}
	if k == l.tapsFor && -l.reach <= least && least+count <= l.reach {
		return l.taps[l.reach+least:][:count]
	}
	if len(l.far) < count {
		l.far = make([]float64, count)
	}
	l.fill(l.far[:count], k, least)
	return l.far[:count]
}

func (l *lattice) gap(i int) float64 { return l.time[i] - l.time[i-1] }

// weigh multiplies a message by a factor and by a knot's likelihood, without its
// constant. It returns the ring's sum of the result.
func (l *lattice) weigh(ring transfer.Semiring, i int, message []float64, factor float64) float64 {
	precision := math.Sqrt(l.count[i] / l.noise)
	sum, greatest := simd.Bell(message, message, factor, (float64(l.cells[i].first)*l.pitch-l.value[i])*precision, l.pitch*precision)
	if ring == transfer.MaxProduct {
		return greatest
	}
	return sum
}

// Shape implements [transfer.Chain].
func (l *lattice) Shape() (steps, width int) { return l.len(), l.width }

// Forward implements [transfer.Chain]. The sum is the density of the other values given
// the first; the greatest is the joint density of the values and the path.
func (l *lattice) Forward(ring transfer.Semiring, b transfer.Block) float64 {
	sums, best := innovations{product: 1}, ring == transfer.MaxProduct
	// Each message is divided by the total of the one before, which saves a pass.
	total := 1.0
	for i := b.From; i < b.To; i++ {
		row, unit := b.Row(i)[:l.cells[i].count], 1.0
		if i == 0 {
			fillOnes(row)
		} else {
			simd.Toeplitz(row, b.Row(i - 1)[:l.cells[i-1].count], l.between(kernel{l.gap(i), best}, l.cells[i-1], l.cells[i]), best)
		}
		if total = l.weigh(ring, i, row, 1/total); i == b.To-1 {
			floats.Scale(1/total, row)
		}
		if i == 0 && !best {
			unit = l.pitch
		} else if i > 0 && best {
			unit = 1 / l.pitch
		}
		sums.add(0, total*unit*math.Sqrt(l.count[i]/(2*math.Pi*l.noise)), 0)
	}
	return sums.logVariances()
}

// Trace implements [transfer.Traceable]. States are counted within each knot's cells.
func (l *lattice) Trace(ring transfer.Semiring, b transfer.Block, pick transfer.Picker, path []int) {
	for i := b.To - 1; i >= b.From; i-- {
		weights := b.Row(i)[:l.cells[i].count]
		if i+1 < len(path) {
			next := cells{l.cells[i+1].first + path[i+1], 1}
			floats.Mul(weights, l.between(kernel{l.gap(i + 1), ring == transfer.MaxProduct}, next, l.cells[i]))
		}
		path[i] = pick(weights)
	}
}

func fillOnes(x []float64) {
	for j := range x {
		x[j] = 1
	}
}

// link is what the backward pass knows at a knot.
type link struct {
	knot int
	// marginal is its posterior, up to a factor. It may be overwritten.
	marginal []float64
	// before is its forward message, and after the next knot's backward message times
	// that knot's likelihood; after is nil at the last knot.
	before, after []float64
}

// backward returns a function that visits the knots of each block, last first.
func (l *lattice) backward(visit func(link)) func(transfer.Block) {
	var after []float64
	total := 1.0
	return func(b transfer.Block) {
		for i := b.To - 1; i >= b.From; i-- {
			before := b.Row(i)[:l.cells[i].count]
			back, marginal := l.scratch[0][:len(before)], l.scratch[1][:len(before)]
			if after == nil {
				fillOnes(back)
			} else {
				simd.Toeplitz(back, after, l.between(kernel{gap: l.gap(i + 1)}, l.cells[i+1], l.cells[i]), false)
			}
			visit(link{i, floats.MulTo(marginal, before, back), before, after})
			after, total = back, l.weigh(transfer.SumProduct, i, back, 1/total)
			l.scratch[0], l.scratch[2] = l.scratch[2], l.scratch[0]
		}
	}
}
