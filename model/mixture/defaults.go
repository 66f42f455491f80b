package mixture

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

const (
	usualScale = 0.5
	// The default mean precision is the default scale over this, which keeps the
	// prior of the means equally wide however tight the clusters.
	scalePerPrecision = 50
	pilotRows         = 1000
	pilotSize         = 8
)

// defaultUnitPrecision makes the prior of the means about as wide as the data are
// far from the origin, to one significant figure.
func (m *Model) defaultUnitPrecision() float64 {
	square := 0.0
	for _, column := range m.columns {
		mean, sd := moments(column)
		square += (mean*mean + sd*sd) / float64(len(m.columns))
	}
	return math.Pow10(-int(math.Ceil(math.Log10(1 + square))))
}

// chooseScale is the default prior scale. The usual one would swamp clusters that
// are very tight for their distance apart, or for the reach of an outlier, and
// merge them. So it is lowered, by powers of ten, to what a quick fit finds within
// a typical cluster. It depends on neither units nor seed.
func (m *Model) chooseScale() float64 {
	full := m.layouts[Gaussian]()
	rows := make([]int, min(m.Len(), max(pilotRows, 10*full.size)))
	for i := range rows {
		// The golden ratio spreads the rows without falling in step with a sorted file.
		_, place := math.Modf(float64(i) * math.Phi)
		rows[i] = (i*m.Len() + int(place*float64(m.Len()))) / len(rows)
	}
	pilot := &Model{columns: pickRows(m.columns, rows)}
	// Rounding gives every cluster this much variance, in the coarsest column.
	floor := 1e-12
	for j, column := range pilot.columns {
		floor = max(floor, math.Pow(resolution(column)/full.spread[j], 2)/12)
	}
	s := &system{data: full.holding(pilot.columns), model: pilot, alpha: []float64{1}}
	power := 0
	for {
		scale := 5 / math.Pow10(1-power)
		s.prior = prior{meanPrecision: scale / scalePerPrecision, df: float64(full.columns + 2), scale: scale}
		modes, _ := s.findModes(context.Background(), pilotSize, ondo.Options{Threads: 1}) // fails only if cancelled
		wanted := max(floor, s.typicalScale(modes[s.bestSize(modes)-1][0].stats, floor))
		lower := int(math.Round(math.Log10(min(wanted, scale) / usualScale)))
		if lower >= power {
			return scale
		}
		power = lower
	}
}

// typicalScale is the median, over rows, of the largest prior scale that would not
// swamp the row's cluster. Clusters that sit on ties say nothing.
func (s *system) typicalScale(stats []float64, floor float64) float64 {
	type cluster struct{ size, scale float64 }
	var clusters []cluster
	total := 0.0
	for part := range slices.Chunk(slices.Clone(stats), s.size) {
		size := part[0]
		if size < float64(s.columns+2) || !cholesky(part, s.columns+1) {
			continue
		}
		least := math.Inf(1)
		for a := 1; a <= s.columns; a++ {
			least = min(least, math.Pow(part[packed(a, a)], -2)/size)
		}
		if least > floor/2 {
			geometricMean := math.Exp(-2*logDiagonal(part, 1, s.columns+1)/float64(s.columns)) / size
			clusters, total = append(clusters, cluster{size, min(20*geometricMean, size*least/8)}), total+size
		}
	}
	slices.SortFunc(clusters, func(a, b cluster) int { return cmp.Compare(a.scale, b.scale) })
	seen := 0.0
	for _, c := range clusters {
		if seen += c.size; seen >= total/2 {
			return c.scale
		}
	}
	return usualScale
}

// resolution is the smallest gap between different values of a column, or 0.
func resolution(column []float64) float64 {
	var sample []float64
	for i := 0; i < len(column); i += 1 + len(column)/2000 {
		if !math.IsNaN(column[i]) {
			sample = append(sample, column[i])
		}
	}
	slices.Sort(sample)
	sample = slices.Compact(sample)
	least := math.Inf(1)
	for i := 1; i < len(sample); i++ {
		least = min(least, sample[i]-sample[i-1])
	}
	if math.IsInf(least, 1) {
		return 0
	}
	return least
}
