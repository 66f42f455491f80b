package factor

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// With gaps, a column's mean holds the mean signal of the rows that it happens to have.
// Left in, those errors would add up to one more component. So each centred column has an
// offset with a flat prior, which is integrated out together with its loadings.

// absorbOffsets corrects the sums from which one side is about to be updated.
func (f *maskedFit) absorbOffsets(side int) {
	rank, columns, counts := len(f.scales), f.gaussian.Columns, f.rows.tiles[side].counts
	moments, seen := f.posteriors[byColumn].moments, f.gaussian.seen
	entries := func(visit func(h, k, j int, moment *float64)) {
		for h, at := 0, 0; h < rank; h++ {
			for k := 0; k <= h; k, at = k+1, at+columns {
				for j := range columns {
					visit(h*columns+j, k*columns+j, j, &moments[at+j])
				}
			}
		}
	}
	switch {
	case side == byColumn:
		f.meanScores = counts.times(f.posteriors[byRow].means, f.threads)
		for at := range f.meanScores {
			f.meanScores[at] /= max(1, seen[at%columns])
		}
		entries(func(h, k, j int, moment *float64) { *moment -= seen[j] * f.meanScores[h] * f.meanScores[k] })
	case f.meanScores != nil:
		// These are minus the expected products of a column's offset and its loadings.
		cross := make([]float64, rank*columns)
		entries(func(h, k, _ int, moment *float64) {
			cross[h] += *moment * f.meanScores[k]
			if h != k {
				cross[k] += *moment * f.meanScores[h]
			}
		})
		floats.Add(f.posteriors[byRow].means, counts.times(cross, f.threads))
	}
}

// recentre moves the scores to a mean of zero, which suits their prior and which the offsets
// make up for. Plain updates would crawl there: five times as long on 2,000 rows.
func (p *sidePosterior) recentre(weights []float64) {
	items, before := len(weights), slices.Clone(p.means)
	for own := range slices.Chunk(p.means, items) {
		floats.AddConst(-floats.Dot(own, weights)/floats.Sum(weights), own)
	}
	for h, at := 0, 0; h < len(before); h += items {
		for k := 0; k <= h; k, at = k+items, at+items {
			for i := range items {
				p.moments[at+i] += p.means[h+i]*p.means[k+i] - before[h+i]*before[k+i]
			}
		}
	}
}

// recentred gives the columns' centres with the offsets that go with a fitted matrix.
func (g *gaussianData) recentred(fitted [][]float64) []float64 {
	centre := slices.Clone(g.centre)
	if centre != nil {
		for j, counts := range g.counts(g.sides()) {
			centre[j] -= g.spread[j] * floats.Dot(counts, fitted[j]) / max(1, g.seen[j])
		}
	}
	return centre
}
