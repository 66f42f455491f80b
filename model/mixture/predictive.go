package mixture

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// block is the number of rows whose predictive densities are computed together.
const block = simd.Step

// A predictor keeps the clusters' posterior predictive densities current while rows move
// between them. It serves one goroutine.
type predictor interface {
	// reset makes cluster j the one with these stats.
	reset(j int, stats []float64)
	// update notes that the row with these inputs has joined cluster j, or with sign -1
	// left it. The stats already show that.
	update(j int, stats, inputs []float64, sign float64)
	// load takes the inputs of a tile.
	load(inputs []float64, width int)
	// logDensities sets dst[j*tile+i], for the clusters from..to-1, to the log density of row
	// offset+i of the tile given the cluster's other rows, less the row's own offset.
	logDensities(dst []float64, from, to, offset int, labels []float64)
}

// newFeatures makes room for a tile of features, from which a block can be taken at any offset.
func newFeatures(count int) []float64 { return simd.Aligned((count + 1) * tile) }

// studentPredictor is the predictor of the Gaussian family. A row's density depends on it only
// through its leverage h = x'A⁻¹x, where x is (1, cells) and A is the stats plus the prior:
// the row multiplies det A by 1+h on joining, and by 1-h on leaving.
type studentPredictor struct {
	*gaussian
	products []float64
	// growths holds each cluster's coefficients of 1+h, which is linear in the features.
	growths []float64
	// inverses holds each A⁻¹ in full.
	inverses, logDets, counts []float64
	direction                 []float64
	// joinings caches joining by size; 0 is not yet known.
	joinings []float64
}

func (g *gaussian) newPredictor(clusters int) predictor {
	return &studentPredictor{
		gaussian: g, products: newFeatures(g.size), growths: make([]float64, clusters*g.size),
		inverses: make([]float64, clusters*g.inputs*g.inputs), logDets: make([]float64, clusters),
		counts: make([]float64, clusters), direction: make([]float64, g.inputs), joinings: make([]float64, g.rows+1),
	}
}

func (p *studentPredictor) inverse(j int) []float64 {
	return p.inverses[j*p.inputs*p.inputs:][:p.inputs*p.inputs]
}

func (p *studentPredictor) reset(j int, stats []float64) {
	p.factorise(stats)
	p.logDets[j], p.counts[j] = -2*logDiagonal(p.factor, 0, p.inputs), stats[0]
	invert(p.factor, p.inputs)
	inverse := p.inverse(j)
	clear(inverse)
	for c := range p.inputs {
		row := p.factor[triangle(c):][:c+1]
		for a, x := range row {
			floats.AddScaled(inverse[a*p.inputs:][:c+1], x, row)
		}
	}
	p.pack(j)
}

func (p *studentPredictor) pack(j int) {
	inverse, growth := p.inverse(j), p.part(p.growths, j)
	for a := range p.inputs {
		row := growth[triangle(a):][:a+1]
		for b, x := range inverse[a*p.inputs:][:a] {
			row[b] = 2 * x
		}
		row[a] = inverse[a*p.inputs+a]
	}
	growth[0]++
}

// safeGrowth bounds the change of a determinant that is made by a rank-one update, which loses
// as many digits as the change has.
const safeGrowth = 1e5

// update is Sherman and Morrison's.
func (p *studentPredictor) update(j int, stats, inputs []float64, sign float64) {
	inverse := p.inverse(j)
	for a := range p.direction {
		p.direction[a] = floats.Dot(inverse[a*p.inputs:][:p.inputs], inputs)
	}
	growth := 1 + sign*floats.Dot(p.direction, inputs)
	if !(1/safeGrowth < growth && growth < safeGrowth) {
		p.reset(j, stats)
		return
	}
	for a, x := range p.direction {
		floats.AddScaled(inverse[a*p.inputs:][:p.inputs], -sign*x/growth, p.direction)
	}
	p.logDets[j] += math.Log(growth)
	p.counts[j] = stats[0]
	p.pack(j)
}

func (p *studentPredictor) load(inputs []float64, width int) {
	simd.Products(p.products, inputs, p.inputs, width)
}

// joining is the log density of a row of no leverage, given so many others whose A has determinant 1.
func (p *studentPredictor) joining(count float64) float64 {
	known := &p.joinings[int(count)]
	if *known == 0 {
		df, d, weight := p.df+count+1, float64(p.columns), p.meanPrecision+count
		*known = numerics.LogGamma(df/2) - numerics.LogGamma((df-d)/2) - d/2*math.Log(math.Pi) +
			(df-d)/2*math.Log1p(1/weight) + math.Log(weight)/2
	}
	return *known
}

func (p *studentPredictor) logDensities(dst []float64, from, to, offset int, labels []float64) {
	simd.Combine(dst[from*tile:], p.growths[from*p.size:], p.products[offset:], to-from, p.size, block)
	for j := from; j < to; j++ {
		row, label, count := (*[block]float64)(dst[j*tile:]), float64(j), p.counts[j]
		// Index 1 is for the cluster's own rows. Looking up avoids a branch that cannot be predicted.
		var own [block]uint8
		for i, l := range labels {
			if l == label {
				own[i] = 1
			}
		}
		shifts, signs := [2]float64{0, 2}, [2]float64{1, -1}
		for i, growth := range row {
			row[i] = shifts[own[i]&1] + signs[own[i]&1]*growth
			if row[i] < leastGamma { // by rounding, or in the padding
				row[i] = leastGamma
			}
		}
		simd.Log(row[:], row[:])
		levels := [2]float64{p.joining(count) - p.logDets[j]/2, p.joining(count-1) - p.logDets[j]/2}
		powers := [2]float64{-(p.df + count + 1) / 2, (p.df + count - 1) / 2}
		for i, logGrowth := range row {
			row[i] = levels[own[i]&1] + powers[own[i]&1]*logGrowth
		}
	}
}

// quadraticPredictor is the predictor of a family with independent columns, in which a row's log
// density is linear in the inputs and the cells' squares.
type quadraticPredictor struct {
	independent
	// width is the number of those terms.
	width int
	terms []float64
	// coefficients holds two rows for each cluster: for the rows of others, and for its own.
	coefficients []float64
	both         []float64
}

func (f independent) newPredictor(clusters int) predictor {
	width := f.inputs + f.columns
	return &quadraticPredictor{
		independent: f, width: width, terms: newFeatures(width),
		coefficients: make([]float64, 2*clusters*width), both: simd.Aligned(2 * tile),
	}
}

func (p *quadraticPredictor) reset(j int, stats []float64) {
	for side, own := range [2]bool{false, true} {
		coefficients := p.coefficients[(2*j+side)*p.width:][:p.width]
		clear(coefficients)
		for c, presence := range p.presence {
			square, slope, intercept := p.predict(c, stats[presence], stats[1+c], own)
			coefficients[p.inputs+c], coefficients[1+c] = square, slope
			coefficients[presence] += intercept
		}
	}
}

func (p *quadraticPredictor) update(j int, stats, _ []float64, _ float64) { p.reset(j, stats) }

func (p *quadraticPredictor) load(inputs []float64, width int) {
	copy(p.terms, inputs)
	for c := range p.columns {
		cells := inputs[(1+c)*tile:][:width]
		floats.MulTo(p.terms[(p.inputs+c)*tile:][:width], cells, cells)
	}
}

func (p *quadraticPredictor) logDensities(dst []float64, from, to, offset int, labels []float64) {
	for j := from; j < to; j++ {
		simd.Combine(p.both, p.coefficients[2*j*p.width:], p.terms[offset:], 2, p.width, block)
		copy(dst[j*tile:][:block], p.both)
		for i, label := range labels {
			if label == float64(j) {
				dst[j*tile+i] = p.both[tile+i]
			}
		}
	}
}
