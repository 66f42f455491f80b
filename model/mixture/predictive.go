package mixture

import (
	"math"
	"slices"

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
	// statistics sets dst[j*tile+i], for the listed clusters, to a statistic of row offset+i of the tile,
	// for a block of rows. It may write to the row of dst that follows the last cluster there can be.
	statistics(dst []float64, clusters []int, offset int, labels []float64)
	// lines turn that statistic into the log density of the row given the cluster's other rows, less the
	// row's own offset.
	lines(j int) (others, own line)
}

type line struct{ intercept, slope float64 }

func (l line) at(x float64) float64 { return l.intercept + l.slope*x }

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
	// places says, by cluster, where statistics corrects its own rows.
	places []int
	// joinings caches joining by size; 0 is not yet known.
	joinings []float64
}

func (g *gaussian) newPredictor(clusters int) predictor {
	return &studentPredictor{
		gaussian: g, products: newFeatures(g.size), growths: make([]float64, clusters*g.size),
		inverses: make([]float64, clusters*g.inputs*g.inputs), logDets: make([]float64, clusters),
		counts: make([]float64, clusters), direction: make([]float64, g.inputs), joinings: make([]float64, g.rows+1),
		places: slices.Repeat([]int{clusters * tile}, clusters),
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

// statistics are the logarithms of 1+h, and for the cluster's own rows of 1-h.
func (p *studentPredictor) statistics(dst []float64, clusters []int, offset int, labels []float64) {
	for _, j := range clusters {
		simd.Combine(dst[j*tile:], p.part(p.growths, j), p.products[offset:], 1, p.size, block)
		p.places[j] = j * tile
	}
	// Rows of other clusters are sent to a spare place, which avoids a branch that cannot be predicted.
	for i, label := range labels {
		at := p.places[int(label)] + i
		// Rounding can take 1-h to zero.
		dst[at] = math.Abs(2-dst[at]) + leastGamma
	}
	for _, j := range clusters {
		simd.Log(dst[j*tile:], dst[j*tile:][:block])
		p.places[j] = len(p.places) * tile
	}
}

func (p *studentPredictor) lines(j int) (others, own line) {
	count, level := p.counts[j], -p.logDets[j]/2
	others = line{level + p.joining(count), -(p.df + count + 1) / 2}
	return others, line{level + p.joining(count-1), (p.df + count - 1) / 2}
}

// quadraticPredictor is the predictor of a family with independent columns, in which a row's log
// density is linear in the inputs and the cells' squares.
type quadraticPredictor struct {
	independent
	predict cellPredictor
	// width is the number of those terms.
	width int
	terms []float64
	// coefficients holds two rows for each cluster: for the rows of others, and for its own.
	coefficients []float64
	both         []float64
}

func (f independent) newPredictor(clusters int) predictor {
	width := f.inputs
	if f.family != Bernoulli { // whose cells are their own squares
		width += f.columns
	}
	return &quadraticPredictor{
		independent: f, predict: f.cellPredictor(f.rows), width: width, terms: newFeatures(width),
		coefficients: make([]float64, 2*clusters*width), both: simd.Aligned(2 * tile),
	}
}

func (p *quadraticPredictor) reset(j int, stats []float64) {
	for side, own := range [2]bool{false, true} {
		coefficients := p.coefficients[(2*j+side)*p.width:][:p.width]
		clear(coefficients)
		for c, presence := range p.presence {
			square, slope, intercept := p.predict(c, stats[presence], stats[1+c], own)
			if p.width > p.inputs {
				coefficients[p.inputs+c] = square
			}
			coefficients[1+c] = slope
			coefficients[presence] += intercept
		}
	}
}

func (p *quadraticPredictor) update(j int, stats, _ []float64, _ float64) { p.reset(j, stats) }

func (p *quadraticPredictor) load(inputs []float64, width int) {
	copy(p.terms, inputs)
	for c := range p.width - p.inputs {
		cells := inputs[(1+c)*tile:][:width]
		floats.MulTo(p.terms[(p.inputs+c)*tile:][:width], cells, cells)
	}
}

// statistics are the log densities themselves.
func (p *quadraticPredictor) statistics(dst []float64, clusters []int, offset int, labels []float64) {
	for _, j := range clusters {
		simd.Combine(p.both, p.coefficients[2*j*p.width:], p.terms[offset:], 2, p.width, block)
		row := dst[j*tile:][:block]
		copy(row, p.both)
		for i, label := range labels {
			side := 0
			if label == float64(j) {
				side = tile
			}
			row[i] = p.both[side+i]
		}
	}
}

func (*quadraticPredictor) lines(int) (others, own line) { return line{0, 1}, line{0, 1} }
