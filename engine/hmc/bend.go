package hmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// bend stretches one tail of a coordinate and shrinks the other. It straightens a skewed
// marginal, such as that of the logarithm of a scale that may be near 0, in whose long
// tail a walker would stick.
type bend struct {
	at int
	// Far from the centre, in units of reach, the slopes are 1 - lean and 1 + lean.
	centre, reach, lean float64
}

// curl is the state of a bend at one point: its slope, and that of the slope's logarithm.
type curl struct{ slope, growth float64 }

func (b bend) curl(u float64) curl {
	root := math.Sqrt(1 + u*u)
	slope := 1 + b.lean*u/root
	return curl{slope, b.lean / (root * root * root * slope * b.reach)}
}

func (b bend) expand(y float64) (x float64, c curl) {
	u := (y - b.centre) / b.reach
	return y + b.reach*b.lean*(math.Sqrt(1+u*u)-1), b.curl(u)
}

func (b bend) standardise(x float64) (y float64, c curl) {
	v, rest := (x-b.centre)/b.reach+b.lean, 1-b.lean*b.lean
	u := (v - b.lean*math.Sqrt(v*v+rest)) / rest
	return b.centre + b.reach*u, b.curl(u)
}

const (
	// leastBendGain is in nats for each draw, and well above what chance gives a normal.
	leastBendGain = 0.025
	// A coordinate that the others pin down more times than this lies on a ridge, which a
	// bend would curve.
	mostPinned = 3
)

// fitBend makes some values most like a normal's, and reports whether that is worth a bend.
func fitBend(at int, values []float64) (best bend, worth bool) {
	b, straight := bend{at: at, centre: quantile(values, 0.5), reach: 2 * spread(values)}, make([]float64, len(values))
	most := leastBendGain - math.Log(stat.StdDev(values, nil))
	for _, b.lean = range []float64{-0.9, -0.8, -0.65, -0.5, -0.3, 0.3, 0.5, 0.65, 0.8, 0.9} {
		logSlopes := 0.0
		for i, x := range values {
			var c curl
			straight[i], c = b.standardise(x)
			logSlopes += math.Log(c.slope)
		}
		if fit := -math.Log(stat.StdDev(straight, nil)) - logSlopes/float64(len(values)); fit > most {
			best, most, worth = b, fit, true
		}
	}
	return best, worth
}

// bent is the funnel with bends fitted to some draws, in coordinates of the core that are no leaves.
func (f *funnel) bent(points []*Point, core []int) *funnel {
	bent := *f
	bent.bends = nil
	sights := bent.sights(points)
	values, slopes := make([]float64, len(points)), make([]float64, len(points))
	for _, j := range core {
		for i, seen := range sights {
			values[i], slopes[i] = points[i].X[j], seen.gradient[j]
		}
		if slices.Contains(f.leaves, j) || !(spread(values)*spread(slopes) < mostPinned) {
			continue
		}
		if b, worth := fitBend(j, values); worth {
			bent.bends = append(bent.bends, b)
		}
	}
	return &bent
}
