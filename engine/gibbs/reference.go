package gibbs

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Reference is a normalised distribution of a transform's points. It serves several goroutines at once.
type Reference interface {
	Sample(rng *rand.Rand, count int) [][]float64
	LogDensity(Located) float64
}

// Located is a point within a transform's domain, with its draw.
type Located struct {
	Point, Draw []float64
	// LogPrior is the density of the point, so it includes the transform's volume.
	LogPrior float64
}

// equalMixture is nearly as good a reference as the better of its two parts.
type equalMixture [2]Reference

func (m equalMixture) Sample(rng *rand.Rand, count int) [][]float64 {
	first := (count + rng.IntN(2)) / 2
	return append(m[0].Sample(rng, first), m[1].Sample(rng, count-first)...)
}

func (m equalMixture) LogDensity(at Located) float64 {
	return numerics.LogAdd(m[0].LogDensity(at), m[1].LogDensity(at)) - math.Ln2
}

// normal is a [Reference]. It is factored in standard units, so that
// coordinates may have any scales.
type normal struct {
	mean, sd []float64
	// factor is the Cholesky factor of the correlations.
	factor  []float64
	logPeak float64
}

// fitNormal fits the points of the runs of one parity, and is nil if they are too few.
func fitNormal(runs [][][]float64, parity int) *normal {
	var halves [2][][]float64
	for run := parity; run < len(runs); run += 2 {
		halves[run/2%2] = append(halves[run/2%2], runs[run]...)
	}
	if min(len(halves[0]), len(halves[1])) < 2 {
		return nil
	}
	size := len(halves[0][0])
	q, all := &normal{mean: make([]float64, size), sd: make([]float64, size)}, slices.Concat(halves[:]...)
	values := make([]float64, len(all))
	for i := range size {
		for at, point := range all {
			values[at] = point[i]
		}
		q.mean[i], q.sd[i] = stat.MeanStdDev(values, nil)
		q.logPeak -= math.Log(q.sd[i] * math.Sqrt(2*math.Pi))
	}
	q.factor = q.correlations(halves)
	if !linalg.Cholesky(q.factor, size) {
		return nil
	}
	q.logPeak -= linalg.LogDet(q.factor, size) / 2
	return q
}

// correlations are packed, and shrunk by as much as two halves of the points disagree.
func (q *normal) correlations(halves [2][][]float64) []float64 {
	size, count := len(q.mean), float64(len(halves[0])+len(halves[1]))
	if size == 0 {
		return nil
	}
	var moments [2]mat.SymDense
	for h, half := range halves {
		standard := mat.NewDense(size, len(half), nil)
		for at, point := range half {
			standard.SetCol(at, q.standardise(point))
		}
		moments[h].SymOuterK(1/count, standard)
	}
	packed, noise, signal := make([]float64, linalg.Size(size)), 0.0, 0.0
	for i := range size {
		for j := range i {
			a, b := moments[0].At(i, j), moments[1].At(i, j)
			packed[linalg.Index(i, j)], noise, signal = a+b, noise+(a-b)*(a-b), signal+(a+b)*(a+b)
		}
	}
	floats.Scale(max(0, 1-max(noise/(signal+1e-300), float64(size)/count)), packed)
	for i := range size {
		packed[linalg.Index(i, i)] = 1
	}
	return packed
}

func (q *normal) standardise(point []float64) []float64 {
	z := floats.SubTo(make([]float64, len(point)), point, q.mean)
	floats.Div(z, q.sd)
	return z
}

func (q *normal) LogDensity(at Located) float64 {
	z := q.standardise(at.Point)
	linalg.Forward(q.factor, z)
	return q.logPeak - floats.Dot(z, z)/2
}

func (q *normal) Sample(rng *rand.Rand, count int) [][]float64 {
	points := make([][]float64, count)
	for at := range points {
		point := lists.Make(len(q.mean), func(int) float64 { return rng.NormFloat64() })
		linalg.Multiply(q.factor, point)
		floats.Mul(point, q.sd)
		floats.Add(point, q.mean)
		points[at] = point
	}
	return points
}
