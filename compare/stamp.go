package compare

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
)

// mostResiduals bounds the numbers that a result carries. Folding rows into so many
// sums moves the standard error of a difference by about 3%.
const mostResiduals = 512

// Stamp makes a result's record of its observations, and of each row's leave-one-out
// log density, which is NaN for a row that has none. Either may be nil.
func Stamp(observations, leftOut []float64) *ondo.Observed {
	if len(observations) == 0 && len(leftOut) == 0 {
		return nil
	}
	o := &ondo.Observed{Count: len(observations)}
	if len(observations) > 0 {
		hash, bytes := sha256.New(), make([]byte, 0, 8*1024)
		for part := range slices.Chunk(observations, 1024) {
			for _, x := range part {
				bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(x+0)) // -0 is 0
			}
			hash.Write(bytes)
			bytes = bytes[:0]
		}
		o.Digest = hex.EncodeToString(hash.Sum(nil)[:12])
	}
	predicted := slices.DeleteFunc(slices.Clone(leftOut), math.IsNaN)
	mean := stat.Mean(predicted, nil)
	if math.IsNaN(mean) || math.IsInf(mean, 0) {
		return o
	}
	// The signs are the same in every result.
	sums, signs := make([]float64, min(len(leftOut), mostResiduals)), ondo.Options{}.Stream("signs", 0)
	for row, log := range leftOut {
		residual := log - mean
		if row >= len(sums) && signs.Uint64()&1 == 1 {
			residual = -residual
		}
		if !math.IsNaN(residual) {
			sums[row%len(sums)] += residual
		}
	}
	for _, sum := range sums {
		o.Residuals = append(o.Residuals, float32(min(max(sum, -math.MaxFloat32), math.MaxFloat32)))
	}
	o.Predicted = len(predicted)
	return o
}

// pairedError is the standard error of the difference of two sums over the same rows.
func pairedError(a, b *ondo.Observed) float64 {
	squares, n := 0.0, float64(a.Predicted)
	for i, x := range a.Residuals {
		squares += math.Pow(float64(x)-float64(b.Residuals[i]), 2)
	}
	return math.Sqrt(squares * n / max(1, n-1))
}
