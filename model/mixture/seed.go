package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// seedRows bounds the rows that k-means looks at.
const seedRows = 400

// seedParts divides rows into parts by k-means++, and returns the parts' stats,
// scaled to stand for all the rows given. A missing cell counts as 0.
func (d *data) seedParts(rows []int, parts int, rng *simd.Rand) []float64 {
	count := min(len(rows), max(seedRows, 30*parts))
	points, chosen := make([]float64, count*d.inputs), make([]int, count)
	for i := range chosen {
		if chosen[i] = rows[i]; count < len(rows) {
			chosen[i] = rows[rng.IntN(len(rows))]
		}
		d.gather(points[i*d.inputs:], 1, chosen[i], nil)
	}
	stats, features := make([]float64, parts*d.size), make([]float64, d.size)
	for i, part := range kMeans(points, d.inputs, parts, rng) {
		d.features(features, chosen[i], nil)
		floats.AddScaled(d.part(stats, part), float64(len(rows))/float64(count), features)
	}
	return stats
}

// kMeans labels points, whose first coordinate is 1, after a few of Lloyd's steps.
func kMeans(points []float64, width, parts int, rng *simd.Rand) []int {
	count := len(points) / width
	labels, distances := make([]int, count), slices.Repeat([]float64{math.MaxFloat64 / 1e10}, count)
	claim := func(part int, centre []float64) {
		for i := range labels {
			distance := 0.0
			for a, x := range points[i*width:][:width] {
				distance += (x - centre[a]) * (x - centre[a])
			}
			if distance < distances[i] {
				labels[i], distances[i] = part, distance
			}
		}
	}
	for part := range parts {
		claim(part, points[rng.Choose(distances, floats.Sum(distances))*width:][:width])
	}
	for range 2 {
		sums := make([]float64, parts*width)
		for i, part := range labels {
			floats.Add(sums[part*width:][:width], points[i*width:][:width])
			distances[i] = math.Inf(1)
		}
		for part := range parts {
			if centre := sums[part*width:][:width]; centre[0] > 0 {
				floats.Scale(1/centre[0], centre)
				claim(part, centre)
			}
		}
	}
	return labels
}
