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
	rank, columns, counts := len(f.scales), f.view.Columns, f.view.grids()[side].counts
	moments := f.beliefs[byColumn].moments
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
		f.drifts = counts.times(f.beliefs[byRow].means, f.threads)
		for at := range f.drifts {
			f.drifts[at] /= max(1, f.view.seen[at%columns])
		}
		entries(func(h, k, j int, moment *float64) { *moment -= f.view.seen[j] * f.drifts[h] * f.drifts[k] })
	case f.drifts != nil:
		// These are minus the expected products of a column's offset and its loadings.
		pulls := make([]float64, rank*columns)
		entries(func(h, k, _ int, moment *float64) {
			if pulls[h] += *moment * f.drifts[k]; h != k {
				pulls[k] += *moment * f.drifts[h]
			}
		})
		floats.Add(f.beliefs[byRow].means, counts.times(pulls, f.threads))
	}
}

// recentre moves the scores to a mean of zero, which suits their prior and which the offsets
// make up for. Plain updates would crawl there.
func (b *belief) recentre(items int) {
	before := slices.Clone(b.means)
	for own := range slices.Chunk(b.means, items) {
		floats.AddConst(-floats.Sum(own)/float64(items), own)
	}
	for h, at := 0, 0; h < len(before); h += items {
		for k := 0; k <= h; k, at = k+items, at+items {
			for i := range items {
				b.moments[at+i] += b.means[h+i]*b.means[k+i] - before[h+i]*before[k+i]
			}
		}
	}
}

// recentred gives the columns' centres with the offsets that go with a fitted matrix.
func (v *view) recentred(fitted [][]float64) []float64 {
	centre := slices.Clone(v.centre)
	if centre != nil {
		for j, counts := range v.counts() {
			centre[j] -= v.spread[j] * floats.Dot(counts, fitted[j]) / max(1, v.seen[j])
		}
	}
	return centre
}
