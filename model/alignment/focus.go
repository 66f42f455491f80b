package alignment

import "math"

// span is the cells of a diagonal with i from low to high.
type span struct{ low, high int }

// focus is some cells of diagonal d, and those of the next that a match from before d may reach.
type focus struct {
	d          int
	here, next span
}

// sources gives the cells of a diagonal that lead to the focus, or all if there is none.
func (l *lattice) sources(d int) span {
	f := l.focus
	if f == nil {
		return span{l.low[d], l.high[d]}
	}
	return span{max(l.low[d], min(f.here.low, f.next.low)-(f.d-d)), min(l.high[d], max(f.here.high, f.next.high-1))}
}

// negligible is the probability below which the backward pass drops a cell, with every
// alignment through it. That leaves a narrow strip, and the forward messages that are
// computed again need only lead to that.
const negligible = 1e-17

// above narrows a span to the cells whose probability, given from its first on, is over a bound.
func (s span) above(bound float64, probabilities []float64) span {
	first := s.low
	for s.low <= s.high && probabilities[s.low-first] <= bound {
		s.low++
	}
	for s.low <= s.high && probabilities[s.high-first] <= bound {
		s.high--
	}
	if s.low > s.high {
		return noCells
	}
	return s
}

var noCells = span{math.MaxInt32, -1}

func (s span) width() int { return max(0, s.high-s.low+1) }
