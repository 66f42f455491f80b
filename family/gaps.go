package family

import (
	"slices"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// This file is the part of a [Pass] for rows that lack cells of the correlated block. Those that lack the same cells
// share most of the algebra, and what is left is done for all the groups at once.

// pattern is the distribution of some absent cells in each group, given a row's other inputs.
type pattern struct {
	// absent is nil until the rest has been set for the pass's eta.
	absent []int
	groups []factored
	// whitening takes the inputs to each group's whitened means. It has a row for each input, and a column for each
	// group and absent cell. cross is alike, and sums the products of the inputs with those cells.
	whitening, cross []float64
	// added is true if cross holds anything.
	added bool
}

func (p *Pass) forgetPatterns() {
	for i := range p.patterns {
		p.patterns[i].absent, p.patterns[i].added = nil, false
	}
}

// patternOf gives a gap's. Those that have no number share one place.
func (p *Pass) patternOf(g gap) *pattern {
	t := &p.patterns[g.pattern]
	if !slices.Equal(t.absent, g.columns) {
		p.drainPattern(t)
		p.setPattern(t, g.columns)
	}
	return t
}

func (p *Pass) setPattern(t *pattern, absent []int) {
	b, count := p.rows.blocks[0], len(absent)
	width := simd.Whole(p.groups * count)
	t.absent, t.groups = absent, numerics.Resize(t.groups, p.groups)
	t.whitening, t.cross = aligned(t.whitening, b.width()*width), aligned(t.cross, b.width()*width)
	clear(t.whitening)
	clear(t.cross)
	for j := range t.groups {
		eta := b.products(p.eta[j*p.rows.size:])
		t.groups[j].set(eta, absent)
		for input := range b.width() {
			own := t.whitening[input*width+j*count:][:count]
			for m, a := range absent {
				own[m] = eta[productIndex(a+1, input)]
			}
			linalg.Forward(t.groups[j].factor, own)
		}
	}
}

// drainPattern moves the cross products to the stats.
func (p *Pass) drainPattern(t *pattern) {
	if !t.added {
		return
	}
	b, width := p.rows.blocks[0], simd.Whole(p.groups*len(t.absent))
	for j := range p.groups {
		stats := b.products(p.gaps[j*p.rows.size:])
		for m, a := range t.absent {
			for input := range b.width() {
				stats[productIndex(a+1, input)] += t.cross[input*width+j*len(t.absent)+m]
			}
		}
	}
	clear(t.cross)
	t.added = false
}

// whiten takes a loaded row's inputs into cells, and its whitened means into whitened.
func (p *Pass) whiten(g gap) *pattern {
	t := p.patternOf(g)
	p.cells = numerics.Resize(p.cells, p.rows.blocks[0].width())
	for input := range p.cells {
		p.cells[input] = p.inputs[input*tile+g.row%tile]
	}
	p.whitened = aligned(p.whitened, simd.Whole(p.groups*len(g.columns)))
	simd.SumRows(p.whitened, p.cells, t.whitening)
	return t
}

// weighGap integrates a row's missing cells out of its forms and log densities.
func (p *Pass) weighGap(g gap, logs []float64) {
	t, count, factor := p.whiten(g), len(g.columns), 0.5
	if p.tails > 0 {
		factor = -1 / p.tails
	}
	for j := range t.groups {
		whitened := p.whitened[j*count:][:count]
		p.forms[j*tile+g.row%tile] += factor * linalg.Dot(whitened, whitened)
		logs[j*tile+g.row%tile] += t.groups[j].logNormaliser
	}
}

// addGap adds the part that a row's missing cells have in the stats.
func (p *Pass) addGap(g gap, shares []float64, rng *simd.Rand) {
	t, count := p.whiten(g), len(g.columns)
	p.imputed, p.weighted = numerics.Resize(p.imputed, count), aligned(p.weighted, len(p.whitened))
	clear(p.weighted)
	for j := range t.groups {
		at := j*tile + g.row%tile
		if shares[at] < leastShare {
			continue
		}
		f, stats := &t.groups[j], p.rows.blocks[0].products(p.gaps[j*p.rows.size:])
		whitened, weighted := p.whitened[j*count:][:count], p.weighted[j*count:][:count]
		if rng == nil {
			linalg.Backward(f.factor, whitened)
			linalg.AddScaled(weighted, p.scaled[at], whitened)
			f.addSquares(stats, p.scaled[at], whitened)
			f.addCovariance(stats, shares[at])
			continue
		}
		// Each of the rows that this one stands for has its own cells, and so its own precision.
		p.scaled[at] = 0
		for range int(shares[at]) {
			precision := 1.0
			if p.tails > 0 {
				precision = rng.Gamma(-p.exponents[g.row%tile]) * 2 / (p.tails * p.forms[at])
			}
			f.draw(p.imputed, whitened, precision, rng)
			linalg.AddScaled(weighted, precision, p.imputed)
			f.addSquares(stats, precision, p.imputed)
			p.scaled[at] += precision
		}
	}
	simd.AddOuter(t.cross, p.cells, p.weighted)
	t.added = true
}
