package gibbs

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// mixedShare leaves each run about ten independent draws of its slowest coordinate.
	mixedShare = 0.1
	// stuckError is about the nats by which runs that had hardly left their first mode have been too high.
	stuckError = 1
)

// unmixedError is the error of a free energy that its jackknife cannot see. The runs start at one
// mode, so until they have mixed they agree on a figure that lacks part of the others.
func unmixedError(runs [][][]float64) float64 {
	return stuckError * max(0, betweenShare(runs)-mixedShare) / (1 - mixedShare)
}

// widen adds an independent error to a jackknife.
func widen(without []float64, se float64, rng *rand.Rand) {
	step := se / math.Sqrt(float64(len(without)-1))
	for i, run := range rng.Perm(len(without)) {
		without[run] += float64(1-2*(i%2)) * step
	}
}

// betweenShare is the greatest share of a coordinate's variance that lies between the runs.
func betweenShare(runs [][][]float64) (greatest float64) {
	all := slices.Concat(runs...)
	values := make([]float64, len(all))
	for i := range all[0] {
		for at, point := range all {
			values[at] = point[i]
		}
		mean, variance := stat.PopMeanVariance(values, nil)
		between, rest := 0.0, values
		for _, run := range runs {
			if len(run) > 0 {
				between += float64(len(run)) * math.Pow(stat.Mean(rest[:len(run)], nil)-mean, 2)
			}
			rest = rest[len(run):]
		}
		greatest = max(greatest, between/float64(len(all))/variance)
	}
	return greatest
}
