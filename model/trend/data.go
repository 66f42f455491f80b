package trend

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// spacing says what one step is.
type spacing struct {
	// unit is its length in the series' own time.
	unit float64
	// whole is true if every gap is a whole number of steps.
	whole bool
}

// findSpacing takes a step to be the usual gap, or the least if all are multiples of that.
func findSpacing(times []float64) spacing {
	var gaps []float64
	for i := 1; i < len(times); i++ {
		// A run of equal gaps needs no sorting, and is the common case.
		if gap := times[i] - times[i-1]; gap > 0 && (gaps != nil || gap != times[1]-times[0]) {
			if gaps == nil && times[1] > times[0] {
				gaps = slices.Repeat([]float64{times[1] - times[0]}, i-1)
			}
			gaps = append(gaps, gap)
		}
	}
	if gaps == nil {
		if len(times) < 2 || times[1] == times[0] {
			return spacing{1, true}
		}
		return spacing{times[1] - times[0], true}
	}
	slices.Sort(gaps)
	usual := gaps[len(gaps)/2]
	for _, unit := range []float64{usual, max(gaps[0], usual/4)} {
		// The slack is for times that were rounded, such as months as 1990.083.
		if !slices.ContainsFunc(gaps, func(gap float64) bool { return math.Abs(gap/unit-max(1, math.Round(gap/unit))) > 0.03 }) {
			return spacing{unit, true}
		}
	}
	return spacing{usual, false}
}

// knots are distinct times, in steps from the first, with the mean of the values at
// each and their number. Values are measured from the series' centre.
type knots struct{ time, value, count []float64 }

func (k knots) len() int { return len(k.time) }

func (k *knots) add(time, value, count float64) {
	k.time = append(k.time, time)
	k.value = append(k.value, value)
	k.count = append(k.count, count)
}

func newKnots(capacity int) knots {
	return knots{make([]float64, 0, capacity), make([]float64, 0, capacity), make([]float64, 0, capacity)}
}

// observed leaves out the knots of no count, and gives the index of each that is left.
func (k knots) observed() (seen knots, index func(int) int) {
	if !slices.Contains(k.count, 0) {
		return k, func(i int) int { return i }
	}
	seen, at := newKnots(k.len()), make([]int, 0, k.len())
	for i, count := range k.count {
		if count > 0 {
			seen.add(k.time[i], k.value[i], count)
			at = append(at, i)
		}
	}
	return seen, func(i int) int { return at[i] }
}

// extended has some more steps with no values.
func (k knots) extended(steps int) knots {
	k = knots{slices.Clip(k.time), slices.Clip(k.value), slices.Clip(k.count)}
	for range steps {
		k.add(k.time[k.len()-1]+1, 0, 0)
	}
	return k
}

// data is a series as the recursions take it.
type data struct {
	spacing spacing
	// all has a knot for every time, and seen for those with a value; seenAt finds
	// one of those in all.
	all, seen knots
	seenAt    func(int) int
	// firstRow gives each knot's first row, and then the number of rows; it is nil if
	// no time repeats.
	firstRow []int
	// plain is true if seen has one value at every step.
	plain bool
	// values counts those that are not missing. within is their sum of squares about
	// their knots, and logCounts the sum of the logarithms of the knots' counts.
	values            int
	within, logCounts float64
	// withinAt is the part of within at each knot of all that has several values.
	withinAt map[int]float64
	// reach is the greatest distance of a value from the centre.
	centre, reach, roughNoise float64
	constant                  bool
}

// leastTimes is the fewest at which noise can be told from a line.
const leastTimes = 3

func newData(s ondo.Series, spacing spacing) (*data, error) {
	d := &data{spacing: spacing, all: newKnots(len(s.Values)), withinAt: map[int]float64{}}
	low, high := math.Inf(1), math.Inf(-1)
	for _, y := range s.Values {
		if y < low {
			low = y
		}
		if y > high {
			high = y
		}
	}
	d.centre, d.reach, d.constant = low/2+high/2, high/2-low/2, low == high
	if d.constant {
		d.reach = max(1, math.Abs(low))
	}
	d.gather(s)
	switch d.seen, d.seenAt = d.all.observed(); {
	case d.seen.len() < leastTimes:
		return nil, ondo.Invalid("a trend needs values at %d different times or more, and this series has %d", leastTimes, d.seen.len())
	case !(1e-100 < d.reach && d.reach < 1e100):
		return nil, ondo.Invalid("the values span %g, whose square cannot be held: give them in other units", 2*d.reach)
	}
	last := d.seen.len() - 1
	d.plain = spacing.whole && d.values == last+1 && d.seen.time[last]-d.seen.time[0] == float64(last)
	d.roughNoise = max(d.seen.roughness(), d.leastNoise())
	return d, nil
}

// gather makes the knots.
func (d *data) gather(s ondo.Series) {
	k, time := &d.all, 0.0
	for row, y := range s.Values {
		gap := 1.0
		if row > 0 && s.Times != nil {
			if gap = s.Times[row] - s.Times[row-1]; gap == d.spacing.unit {
				gap = 1
			} else if gap /= d.spacing.unit; d.spacing.whole {
				gap = math.Round(gap)
			}
		}
		if row == 0 || time+gap > time {
			time += gap
			if k.add(time-1, 0, 0); d.firstRow != nil {
				d.firstRow = append(d.firstRow, row)
			}
		} else if d.firstRow == nil {
			for earlier := range row {
				d.firstRow = append(d.firstRow, earlier)
			}
		}
		if i := k.len() - 1; !math.IsNaN(y) {
			d.values++
			offset := y - d.centre - k.value[i]
			if k.count[i]++; k.count[i] == 1 {
				k.value[i] = offset
				continue
			}
			k.value[i] += offset / k.count[i]
			square := offset * offset * (1 - 1/k.count[i])
			d.within, d.withinAt[i] = d.within+square, d.withinAt[i]+square
			d.logCounts += math.Log(k.count[i] / (k.count[i] - 1))
		}
	}
	if d.firstRow != nil {
		d.firstRow = append(d.firstRow, len(s.Values))
	}
}

// rows are those of a knot of all.
func (d *data) rows(knot int) (from, to int) {
	if d.firstRow == nil {
		return knot, knot + 1
	}
	return d.firstRow[knot], d.firstRow[knot+1]
}

// leastNoise is the variance below which sums of squares are mostly rounding.
func (d *data) leastNoise() float64 {
	return 1e-14 * d.reach * d.reach * max(100, float64(d.seen.len()))
}

// bend is a knot's distance from the line through those at some lag on each side, scaled
// to have the variance of white noise.
func (k knots) bend(i, lag int) float64 {
	share := (k.time[i] - k.time[i-lag]) / (k.time[i+lag] - k.time[i-lag])
	miss := k.value[i] - (1-share)*k.value[i-lag] - share*k.value[i+lag]
	return miss * math.Sqrt(k.count[i]/(1+share*share+(1-share)*(1-share)))
}

// roughness is the variance that white noise would need to make the knots so jagged.
// It is measured at a few thousand of them.
func (k knots) roughness() float64 {
	var squares, count float64
	for i := 1; i < k.len()-1; i += 1 + k.len()/4096 {
		bend := k.bend(i, 1)
		squares, count = squares+bend*bend, count+1
	}
	return squares / count
}

// logWithin is the log density of the values about their knots' means, such that
// each mean then counts as one value of variance noise/count.
func (d *data) logWithin(noise float64) float64 {
	repeats := float64(d.values - d.seen.len())
	if repeats == 0 {
		return 0
	}
	return -(d.within/noise + repeats*math.Log(2*math.Pi*noise) + d.logCounts) / 2
}

func median(x []float64) float64 {
	slices.Sort(x)
	return (x[(len(x)-1)/2] + x[len(x)/2]) / 2
}
