package groups

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// cluster is k-means on the items' directions, with the best of a few tries on a sample.
func (s *spectrum) cluster(groups, dimensions int, rng *rand.Rand) []uint8 {
	items := len(s.rows) / s.width
	points := make([][]float64, min(items, 200*groups))
	for i := range points {
		points[i] = s.direction(make([]float64, dimensions), i*items/len(points))
	}
	var best numerics.Centres
	least := math.Inf(1)
	for range 3 {
		if centres, scatter := numerics.KMeans(points, groups, 15, rng.Float64); scatter < least {
			best, least = centres, scatter
		}
	}
	labels, point := make([]uint8, items), make([]float64, dimensions)
	for item := range labels {
		r, _ := best.Nearest(s.direction(point, item))
		labels[item] = uint8(r)
	}
	return labels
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
