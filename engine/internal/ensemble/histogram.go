package ensemble

import (
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
)

// Histogram stands for any number of log-likelihoods. It keeps the count, mean and
// variance within narrow cells, so that the average of a smooth function is right to
// third order in their width.
type Histogram struct {
	perWidth float64
	index    map[uint64]int32
	cells    []cell
}

// cell sums the offsets from its first value, so that a level stays exact.
type cell struct{ anchor, count, first, second float64 }

// Add counts a value. NaN counts as -Inf.
func (h *Histogram) Add(logLik float64) {
	if math.IsNaN(logLik) {
		logLik = math.Inf(-1)
	}
	key := math.Float64bits(math.Floor(logLik * h.perWidth))
	at, known := h.index[key]
	if !known {
		if h.index == nil {
			h.index = map[uint64]int32{}
		}
		at, h.cells = int32(len(h.cells)), append(h.cells, cell{anchor: logLik})
		h.index[key] = at
	}
	c := &h.cells[at]
	if c.count++; logLik != c.anchor {
		offset := logLik - c.anchor
		c.first += offset
		c.second += offset * offset
	}
}

// Point is a log-likelihood that was seen Count times.
type Point struct {
	LogLik, Count float64
	// Level is true if exactly that value was seen, but for rounding.
	Level bool
}

// Rounding is the relative difference below which two log-likelihoods are one.
const Rounding = 1e-10

// appendPoints gives each cell as one point, or as two with its mean and variance.
func (h *Histogram) appendPoints(points []Point) []Point {
	for _, c := range h.cells {
		mean := c.first / c.count
		sd := math.Sqrt(max(0, c.second/c.count-mean*mean))
		if mean += c.anchor; sd <= Rounding*(1+math.Abs(mean)) {
			points = append(points, Point{c.anchor, c.count, true})
		} else {
			points = append(points, Point{mean - sd, c.count / 2, false}, Point{mean + sd, c.count / 2, false})
		}
	}
	return points
}

// Sample is what each run saw of one bin: a rung, or a range of the log-likelihood.
type Sample [][]Point

// Count is the number of values in all the runs.
func (s Sample) Count() (count float64) {
	for _, points := range s {
		for _, p := range points {
			count += p.Count
		}
	}
	return count
}

// Tally adds the points to a tally, weighted by a function of the log-likelihood.
func (s Sample) Tally(t *trace.Tally, logWeight func(logLik float64) float64) *trace.Tally {
	for run, points := range s {
		for _, p := range points {
			t.AddMany(run, p.Count, logWeight(p.LogLik), p.LogLik)
		}
	}
	return t
}

// Weights lists what a tally shows: of all the runs, and then with each left out.
// logTotal gives the term to add to the log of the mean weight.
func Weights(t *trace.Tally, runs int, logTotal func(without int) float64) []ondo.Weight {
	weights := make([]ondo.Weight, 1+runs)
	for i := range weights {
		weights[i] = t.Average(i - 1)
		weights[i].Log += logTotal(i - 1)
	}
	return weights
}
