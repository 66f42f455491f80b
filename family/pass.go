package family

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Pass is one goroutine's means to go over some [Rows], a tile at a time. After Begin, each tile is loaded, weighed
// and added; Drain then gives the stats. The zero value is ready, and keeps its space from one pass to the next.
//
// In its methods eta and stats hold one group after another, and a matrix with a number for each group and row
// has the groups [simd.Tile] apart.
type Pass struct {
	rows   *Rows
	groups int
	tails  float64
	eta    []float64
	// plainEta and productEta are the two parts of eta, as matrices. The products start with a constant 1.
	plainEta, productEta []float64
	// normalisers holds the constant of Student's t, by dimension.
	normalisers []float64

	// The tile in hand.
	tile, width              int
	plain, inputs, products  []float64
	exponents, scratch, gaps []float64
	// forms holds the quadratic forms: -δ/2 for a squared distance δ, or with tails 1 + δ/tails.
	forms []float64
	// scaled holds the shares times the rows' precisions.
	scaled, numerators     []float64
	plainSums, productSums simd.Sums
	// patterns has one for each numbered pattern of gaps, and the others are room for one incomplete row.
	patterns                           []pattern
	cells, whitened, weighted, imputed []float64
}

func aligned(room []float64, length int) []float64 {
	if cap(room) < length {
		return simd.Aligned(length + length/2)[:length]
	}
	return room[:length]
}

// Begin starts a pass for some groups, whose parameters SetEta gives.
func (p *Pass) Begin(rows *Rows, groups int, tails float64) {
	products := p.productsOf(rows)
	if tails != p.tails {
		p.normalisers = p.normalisers[:0]
	}
	for dimension := len(p.normalisers); tails > 0 && dimension <= rows.inputs; dimension++ {
		p.normalisers = append(p.normalisers, studentNormaliser(tails, float64(dimension)))
	}
	p.rows, p.groups, p.tails = rows, groups, tails
	p.plain, p.inputs = aligned(p.plain, rows.plain*tile), aligned(p.inputs, rows.inputs*tile)
	p.products, p.exponents = aligned(p.products, products*tile), aligned(p.exponents, tile)
	p.forms, p.scaled = aligned(p.forms, groups*tile), aligned(p.scaled, groups*tile)
	p.numerators = aligned(p.numerators, tile)
	p.scratch = aligned(p.scratch, max(tile, groups*max(products, rows.plain)))
	p.plainSums = aligned(p.plainSums, groups*rows.plain*simd.MapWidth)
	p.productSums = aligned(p.productSums, groups*products*simd.MapWidth)
	p.gaps = numerics.Resize(p.gaps, groups*rows.size)
	clear(p.gaps)
	for i := range tile {
		p.products[i] = 1
	}
	p.patterns = numerics.Resize(p.patterns, rows.patterns+1)
	p.forgetPatterns()
}

func (*Pass) productsOf(rows *Rows) int { return 1 + rows.size - rows.plain }

// SetEta gives the groups' parameters.
func (p *Pass) SetEta(eta []float64) {
	r, products := p.rows, p.productsOf(p.rows)
	p.eta = eta
	p.forgetPatterns()
	p.plainEta = numerics.Resize(p.plainEta, p.groups*r.plain)
	p.productEta = numerics.Resize(p.productEta, p.groups*products)
	constant, factor := 0.0, 1.0
	if p.tails > 0 {
		constant, factor = 1, -2/p.tails
	}
	for j := range p.groups {
		own := eta[j*r.size:][:r.size]
		copy(p.plainEta[j*r.plain:], own[:r.plain])
		p.productEta[j*products] = constant
		floats.ScaleTo(p.productEta[j*products+1:][:products-1], factor, own[r.plain:])
	}
}

// Load takes a tile's features, and returns its padded width.
func (p *Pass) Load(t int) (width int) {
	r := p.rows
	p.tile, p.width = t, simd.Padded(r.RowsIn(t))
	plain := p.plain
	for _, row := range r.plainRows {
		if row.levels > 0 {
			simd.Indicators(plain, p.of(row.values), row.levels, p.width)
		} else {
			copy(plain, p.of(row.values))
		}
		plain = plain[max(1, row.levels)*tile:]
	}
	for i, row := range r.inputRows {
		copy(p.inputs[i*tile:], p.of(row))
	}
	for _, b := range r.blocks {
		simd.Products(p.products[(1+b.from-r.plain)*tile:], p.inputs[b.input*tile:], b.width(), p.width)
	}
	if p.tails > 0 {
		simd.Affine(p.exponents[:p.width], p.of(r.dimensions), -0.5, -p.tails/2)
	}
	return p.width
}

// of is the loaded tile's part of a column.
func (p *Pass) of(column []float64) []float64 { return column[p.tile*tile:][:p.width] }

// group is one group's row of a matrix.
func (p *Pass) group(matrix []float64, j int) []float64 { return matrix[j*tile:][:p.width] }

// AddOffsets adds the part of each row's log density that is the same in every group.
func (p *Pass) AddOffsets(logs []float64) {
	simd.Add(logs[:p.width], p.of(p.rows.offsets))
	if p.tails == 0 {
		return
	}
	for i, dimension := range p.of(p.rows.dimensions) {
		logs[i] += p.normalisers[int(dimension)]
	}
}

// studentNormaliser is the log of the ratio of the constants of Student's density and the normal one.
func studentNormaliser(tails, dimension float64) float64 {
	return numerics.LogGamma((tails+dimension)/2) - numerics.LogGamma(tails/2) - dimension/2*math.Log(tails/2)
}

// Weigh sets logs to each group's log density at the loaded rows, less their offsets. Missing cells and the rows'
// precisions are integrated out.
func (p *Pass) Weigh(logs []float64) {
	r := p.rows
	simd.Combine(logs, p.plainEta, p.plain, p.groups, r.plain, p.width)
	if r.blocks == nil {
		return
	}
	simd.Combine(p.forms, p.productEta, p.products, p.groups, p.productsOf(r), p.width)
	for _, g := range r.gaps[p.tile] {
		p.weighGap(g, logs)
	}
	for j := range p.groups {
		if p.tails == 0 {
			simd.Add(p.group(logs, j), p.group(p.forms, j))
			continue
		}
		simd.Log(p.scratch, p.group(p.forms, j))
		simd.Apply(simd.MapMulAdd, p.group(logs, j), p.scratch, p.exponents)
	}
}

// Forms is what Weigh leaves for Add. A caller that keeps it may load the tile again and put it back, and need not
// weigh twice.
func (p *Pass) Forms() []float64 { return p.forms[:p.groups*tile] }

// Add takes in the rows that were weighed, given how many of each are in each group. Their precisions and missing
// cells are drawn, which needs whole numbers of rows, or averaged over if rng is nil.
func (p *Pass) Add(shares []float64, rng *simd.Rand) {
	r := p.rows
	p.plainSums.Add(shares, p.plain, p.groups, r.plain, p.width)
	if r.blocks == nil {
		return
	}
	p.setNumerators(rng)
	for j := range p.groups {
		p.scale(p.group(p.scaled, j), p.group(shares, j), p.group(p.forms, j), rng)
	}
	for _, g := range r.gaps[p.tile] {
		p.addGap(g, shares, rng)
	}
	p.productSums.Add(p.scaled, p.products, p.groups, p.productsOf(r), p.width)
}

// setNumerators gives each row's precision times its form: a gamma variable, or its mean. A draw serves whichever
// group has the row.
func (p *Pass) setNumerators(rng *simd.Rand) {
	if p.tails == 0 {
		return
	}
	numerators := p.numerators[:p.width]
	simd.Affine(numerators, p.exponents, -1, 0)
	if rng != nil && p.rows.Unweighted {
		rng.Gammas(p.scratch[:p.width], numerators)
		copy(numerators, p.scratch)
	}
	simd.Affine(numerators, numerators, 2/p.tails, 0)
}

// scale multiplies one group's shares by the rows' precisions, which are gamma variables given the forms.
func (p *Pass) scale(scaled, shares, forms []float64, rng *simd.Rand) {
	switch {
	case p.tails == 0:
		copy(scaled, shares)
	case rng == nil || p.rows.Unweighted:
		simd.Apply(simd.MapMul, scaled, shares, p.numerators)
		simd.Apply(simd.MapDiv, scaled, scaled, forms)
	default:
		clear(scaled)
		for i, count := range shares {
			if count > 0 {
				scaled[i] = rng.Gamma(-count*p.exponents[i]) * 2 / (p.tails * forms[i])
			}
		}
	}
}

// AddUnweighed is Add for a first guess, before there are parameters. It is given each row's precision, and takes
// a missing cell as standard normal.
func (p *Pass) AddUnweighed(shares, precisions []float64) {
	r := p.rows
	p.plainSums.Add(shares, p.plain, p.groups, r.plain, p.width)
	for j := range p.groups {
		floats.MulTo(p.group(p.scaled, j), p.group(shares, j), p.of(precisions))
	}
	p.productSums.Add(p.scaled, p.products, p.groups, p.productsOf(r), p.width)
	for _, g := range r.gaps[p.tile] {
		for j := range p.groups {
			for _, a := range g.columns {
				r.blocks[0].products(p.gaps[j*r.size:])[linalg.Index(a+1, a+1)] += shares[j*tile+g.row%tile]
			}
		}
	}
}

// Drain sets the stats to all that was added.
func (p *Pass) Drain(stats []float64) {
	r, products := p.rows, p.productsOf(p.rows)
	for i := range p.patterns {
		p.drainPattern(&p.patterns[i])
	}
	copy(stats, p.gaps)
	sums := p.scratch[:p.groups*r.plain]
	clear(sums)
	p.plainSums.Drain(sums)
	for j := range p.groups {
		copy(stats[j*r.size:], sums[j*r.plain:][:r.plain])
	}
	sums = p.scratch[:p.groups*products]
	clear(sums)
	p.productSums.Drain(sums)
	for j := range p.groups {
		floats.Add(stats[j*r.size+r.plain:][:products-1], sums[j*products+1:][:products-1])
	}
}

// Scaled is the shares that were last added for a group, times the rows' precisions. It is nil if no column
// is continuous.
func (p *Pass) Scaled(j int) []float64 {
	if p.rows.blocks == nil {
		return nil
	}
	return p.group(p.scaled, j)
}

// Distance gives the squared Mahalanobis distance of a weighed row from a group, and its dimension.
func (p *Pass) Distance(j, i int) (distance, dimension float64) {
	form, dimension := p.forms[j*tile+i], p.rows.dimensions[p.tile*tile+i]
	if p.tails == 0 {
		return max(0, -2*form), dimension
	}
	return max(0, p.tails*(form-1)), dimension
}
