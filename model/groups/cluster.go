package groups

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// cluster is k-means on the items' directions, with the best of a few tries on a sample.
func (s *spectrum) cluster(groups, dimensions int, rng *rand.Rand) []uint8 {
	items := len(s.rows) / s.width
	points := make([][]float64, min(items, 200*groups))
	for i := range points {
		points[i] = s.direction(make([]float64, dimensions), i*items/len(points))
	}
	var best [][]float64
	least := math.Inf(1)
	for range 3 {
		if centres, scatter := kMeans(points, groups, rng); scatter < least {
			best, least = centres, scatter
		}
	}
	labels, point := make([]uint8, items), make([]float64, dimensions)
	for item := range labels {
		r, _ := nearest(best, s.direction(point, item))
		labels[item] = uint8(r)
	}
	return labels
}

func nearest(centres [][]float64, point []float64) (index int, least float64) {
	least = math.Inf(1)
	for r, centre := range centres {
		squares := 0.0
		for j, x := range centre[:len(point)] {
			squares += (x - point[j]) * (x - point[j])
		}
		if squares < least {
			index, least = r, squares
		}
	}
	return index, least
}

// kMeans seeds each centre in proportion to the squared distance from those before.
func kMeans(points [][]float64, groups int, rng *rand.Rand) (centres [][]float64, scatter float64) {
	distances := slices.Repeat([]float64{4}, len(points))
	for range groups {
		at, left := 0, rng.Float64()*floats.Sum(distances)
		for ; at < len(points)-1 && left >= distances[at]; at++ {
			left -= distances[at]
		}
		centres = append(centres, slices.Clone(points[at]))
		for i, point := range points {
			_, squares := nearest(centres[len(centres)-1:], point)
			distances[i] = min(distances[i], squares)
		}
	}
	sums, counts := mat.NewDense(groups, len(points[0]), nil), make([]float64, groups)
	for step, before := 0, math.Inf(1); step < 15; step, before = step+1, scatter {
		sums.Zero()
		clear(counts)
		scatter = 0
		for _, point := range points {
			r, squares := nearest(centres, point)
			floats.Add(sums.RawRowView(r), point)
			counts[r], scatter = counts[r]+1, scatter+squares
		}
		for r, centre := range centres {
			if counts[r] > 0 {
				floats.ScaleTo(centre, 1/counts[r], sums.RawRowView(r))
			}
		}
		if scatter > 0.998*before {
			break
		}
	}
	return centres, scatter
}

// axes gives the direction in which each group's items spread most.
func (s *spectrum) axes(labels []uint8, groups, dimensions int) [][]float64 {
	members, axes := make([][]float64, groups), make([][]float64, groups)
	point, stride := make([]float64, dimensions), 1+len(labels)/(2000*groups)
	for item := 0; item < len(labels); item += stride {
		members[labels[item]] = append(members[labels[item]], s.direction(point, item)...)
	}
	for r, rows := range members {
		if axes[r] = make([]float64, dimensions); len(rows) > dimensions {
			var covariance mat.SymDense
			stat.CovarianceMatrix(&covariance, mat.NewDense(len(rows)/dimensions, dimensions, rows), nil)
			_, vectors := eigen(mat.DenseCopyOf(&covariance))
			mat.Col(axes[r], 0, vectors)
		}
	}
	return axes
}
