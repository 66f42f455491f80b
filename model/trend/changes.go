package trend

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// Change is a change that is more probable than not.
type Change struct {
	// Row is the most probable first row of the new segment, counting from 0, and Time
	// its time: a number, or a date as the file spells it.
	Row  int `json:"row"`
	Time any `json:"time"`
	// Probability is that of a change somewhere from the row Earliest to Latest.
	Probability float64 `json:"probability"`
	Earliest    int     `json:"earliest_row"`
	Latest      int     `json:"latest_row"`
	// Size is the jump in level, and Slope the change of slope for each step.
	Size    float64 `json:"size"`
	SizeSD  float64 `json:"size_sd"`
	Slope   float64 `json:"slope_change"`
	SlopeSD float64 `json:"slope_change_sd"`
}

// window is some knots, from first to last, among which one change may lie.
type window struct {
	first, peak, last int
	probability       float64
}

// findWindows gathers the probabilities of a change at each knot into windows of at
// least a third, the narrowest first. A change of uncertain place is then one change.
func findWindows(at []float64) []window {
	sums := make([]float64, len(at)+1)
	for i, p := range at {
		sums[i+1] = sums[i] + p
	}
	claimed := make([]bool, len(at))
	var windows []window
	// Doubtful windows come last, so that they take nothing from wider sure ones.
	for _, least := range []float64{0.5, 1.0 / 3} {
		for width := 1; width <= max(2, len(at)/4); width += (width + 1) / 2 {
			seeds := seedWindows(sums, claimed, width, least)
			for i := range seeds {
				seeds[i].grow(at, claimed)
			}
			windows = append(windows, seeds...)
		}
	}
	slices.SortFunc(windows, func(a, b window) int { return a.first - b.first })
	return windows
}

// seedWindows claims the free windows of a width that hold enough probability.
func seedWindows(sums []float64, claimed []bool, width int, least float64) []window {
	var found []window
	free := 0
	for last, taken := range claimed {
		if free++; taken {
			free = 0
		}
		if free >= width && sums[last+1]-sums[last+1-width] >= least {
			found = append(found, window{first: last + 1 - width, last: last, probability: sums[last+1] - sums[last+1-width]})
		}
	}
	slices.SortStableFunc(found, func(a, b window) int { return cmp.Compare(b.probability, a.probability) })
	seeds := found[:0]
	for _, w := range found {
		if !claimed[w.first] && !claimed[w.last] {
			for i := w.first; i <= w.last; i++ {
				claimed[i] = true
			}
			seeds = append(seeds, w)
		}
	}
	return seeds
}

// grow takes in the tails of a window, until it holds one change or is several times as wide.
func (w *window) grow(at []float64, claimed []bool) {
	reach := 2*(w.last-w.first) + 8
	low, high := max(1, w.first-reach), min(len(at)-1, w.last+reach)
	// A side is judged by its next few knots, so that one dip does not end it.
	side := func(from, by, end int) (sum float64) {
		for i := from; (end-i)*by >= 0 && (i-from)*by < 4 && !claimed[i]; i += by {
			sum += at[i]
		}
		return sum
	}
	for w.probability < 0.99 {
		before, after := side(w.first-1, -1, low), side(w.last+1, 1, high)
		if max(before, after) < 0.02/float64(reach) {
			break
		}
		next := w.first - 1
		if before < after {
			next = w.last + 1
		}
		w.first, w.last, w.probability, claimed[next] = min(w.first, next), max(w.last, next), w.probability+at[next], true
	}
	w.peak, w.probability = w.first+slices.Index(at[w.first:], slices.Max(at[w.first:w.last+1])), min(1, w.probability)
}

// change places a window among the rows. index finds its knots among all.
func (m *Model) change(w window, index func(int) int) Change {
	row := func(knot int) int { from, _ := m.rows(index(knot)); return from }
	return Change{
		Row: m.series.Row(row(w.peak)), Time: m.timeOf(row(w.peak)), Probability: w.probability,
		Earliest: m.series.Row(row(w.first)), Latest: m.series.Row(row(w.last)),
	}
}

// judge gives the verdict along the hyperparameter that the odds of a change are
// proportional to. A change is in doubt if a factor of two would make them even.
func (s *system) judge(windows []window, index func(int) int, along string) *ondo.Phase {
	doubt := func(w window) float64 { return math.Abs(w.probability - 0.5) }
	if len(windows) > 0 {
		if w := slices.MinFunc(windows, func(a, b window) int { return cmp.Compare(doubt(a), doubt(b)) }); doubt(w) < 1.0/6 {
			even := s.settings.Number(along, 0) * (1 - w.probability) / w.probability
			return &ondo.Phase{
				Verdict: ondo.NearTransition,
				Summary: fmt.Sprintf("The change near %v is in doubt, with probability %.2f: a factor of two in %s would decide it either way.",
					s.timeText(s.change(w, index).Time), w.probability, flag(along)),
				Transitions: []ondo.Transition{{Along: along, At: map[string]float64{along: even}, Interval: [2]float64{even / 1.25, even * 1.25}, Kind: "gradual"}},
			}
		}
	}
	return &ondo.Phase{Verdict: ondo.Stable, Summary: fmt.Sprintf("No change is near even odds, so a factor of two in %s would not alter the list.", flag(along))}
}

func probable(windows []window) []window {
	return slices.DeleteFunc(slices.Clone(windows), func(w window) bool { return w.probability < 0.5 })
}
