package exchange

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// refusalWanted is the share of swaps refused on a tuned ladder.
	refusalWanted = 0.4
	mostRungs     = 256
)

// firstLadder runs from 0, then geometrically, up to top.
func firstLadder(top float64) []float64 {
	ladder := make([]float64, 12)
	floats.LogSpan(ladder[1:], top*1e-7, top)
	ladder[len(ladder)-1] = top
	return ladder
}

// tuned reports whether a ladder with these refusal rates is worth keeping.
func tuned(refusals []float64) bool {
	wanted := rungsFor(floats.Sum(refusals))
	return len(refusals)+1 == mostRungs || floats.Max(refusals) < 0.62 && 2*(len(refusals)+1) <= 3*wanted
}

func rungsFor(barrier float64) int {
	return min(mostRungs, max(3, 1+int(math.Ceil(barrier/refusalWanted))))
}

// retune spaces rungs evenly in the cumulative refusal rate.
func retune(ladder, refusals []float64) []float64 {
	// A rate near 1 hides how wide a gap is. This is its width for a normal
	// log-likelihood, and equals the rate where that is small.
	widths := make([]float64, len(refusals))
	for i, rate := range refusals {
		widths[i] = 2/math.Sqrt(math.Pi)*math.Erfinv(min(rate, 0.999)) + 1e-6
	}
	reach := floats.CumSum(slices.Clone(widths), widths)
	total := reach[len(reach)-1]
	tuned := make([]float64, rungsFor(total))
	for i := 1; i < len(tuned)-1; i++ {
		wanted := total * float64(i) / float64(len(tuned)-1)
		gap, _ := slices.BinarySearch(reach, wanted)
		low, high, part := ladder[gap], ladder[gap+1], 1-(reach[gap]-wanted)/widths[gap]
		switch {
		case low > 0:
			tuned[i] = low * math.Pow(high/low, part)
		case refusals[gap] > 0.7:
			// The prior is far off, by an unknown number of decades.
			tuned[i] = high * math.Pow(1e-3, 1-part)
		default:
			tuned[i] = high * part
		}
	}
	tuned[len(tuned)-1] = ladder[len(ladder)-1]
	return tuned
}

// nearest is the rung closest to a power, by ratio.
func nearest(ladder []float64, beta float64) int {
	above, _ := slices.BinarySearch(ladder, beta)
	if above == len(ladder) || above > 1 && beta*beta < ladder[above]*ladder[above-1] {
		return above - 1
	}
	return above
}
