package hmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ondo-bayes/ondo"
)

// ErrInfinite is the cause of the error for a system whose marginal likelihood diverges.
var ErrInfinite = errors.New("the marginal likelihood is infinite, so there is no posterior")

const (
	// A logarithm beyond farOut may be running away. One beyond outOfRange has: no unit is that small.
	farOut, outOfRange = 8, 100
	// stride is the step in a logarithm by which slopes are measured.
	stride = 3
	// flat is the fall in log mass over a stride that is only rounding. A gamma prior of shape
	// 0.001, whose integral is finite, falls by 0.003.
	flat = 1e-3
	// mostSuspects bounds the coordinates that are tested, those of small arrays first.
	mostSuspects = 16
	// finiteWork bounds one measure of the mass, which takes a few evaluations for each coordinate.
	finiteWork = 1e8
)

// checkFinite fails if the mass, and not only the density, grows or stays level all the way
// to the limit of precision as a scale runs away. An unbounded density, as in any centred
// hierarchy, is harmless if the other coordinates narrow fast enough.
func (h *search) checkFinite(ctx context.Context) error {
	s := h.space
	if s.smooth == 0 || float64(s.smooth)*s.cost > finiteWork {
		return nil
	}
	e := s.borrow()
	defer s.giveBack(e)
	x := h.limit(ctx, e)
	for _, j := range s.suspects(x) {
		if h.diverges(e, x, j) && !s.stopped() {
			return ondo.Invalid("%w: it grows without bound as %s nears an end of its range, "+
				"where the model fits some of the data exactly. Give it a prior that keeps away from that end, "+
				"or model the rounding of the data", ErrInfinite, s.coordinates[j].name())
		}
	}
	return nil
}

// limit follows the highest unfinished climb to the limit of precision. It is nil if that
// climb arrives first.
func (h *search) limit(ctx context.Context, e Evaluator) []float64 {
	s := h.space
	var ends []state
	for _, top := range h.summits {
		if !top.arrived {
			ends = append(ends, *cmp.Or(top.beyond, &top.state))
		}
	}
	if ends == nil {
		return nil
	}
	at := s.highest(ends)
	for round := range climbRounds {
		if s.noisy(e, at) || slices.ContainsFunc(s.suspects(at.x), func(j int) bool { return s.overflows(e, at.x, j) }) {
			return at.x
		}
		top := climb(ctx, s, e, s.options.Stream("limit", round), h.funnel, at)
		if top.arrived || s.rough() {
			break
		}
		at = *cmp.Or(top.beyond, &top.state)
	}
	return nil
}

// suspects lists the coordinates that are far enough out to be scales that run away.
func (s *space) suspects(x []float64) []int {
	far := slices.DeleteFunc(slices.Clone(s.order), func(j int) bool { return x == nil || math.Abs(x[j]) < farOut })
	return far[:min(len(far), mostSuspects)]
}

// atDepth is x with one coordinate at some distance from 0, on the same side.
func atDepth(x []float64, j int, depth float64) []float64 {
	x = slices.Clone(x)
	x[j] = depth * math.Copysign(1, x[j])
	return x
}

// overflows reports whether the density is a rising power of a scale, for ever or until
// that scale leaves the range of numbers. A location that is still far from its mode does neither.
func (s *space) overflows(e Evaluator, x []float64, j int) bool {
	if math.Abs(x[j]) < outOfRange {
		return false
	}
	at := func(depth float64) float64 { return possible(s.logs(e, atDepth(x, j, depth)).Total(s.powers)) }
	const half = outOfRange / 2
	gain, next := at(2*half)-at(half), at(3*half)-at(2*half)
	ends, endless := at(20*half)-at(2*half) < 15*gain, at(1e100) > gain*1e100/(2*half)
	return gain > 1 && math.Abs(next-gain) < gain/100 && (ends || endless)
}

// diverges measures the mass at three values of a scale, just short of where it is lost in rounding.
func (h *search) diverges(e Evaluator, x []float64, j int) bool {
	s, depth, overflows := h.space, math.Abs(x[j]), h.space.overflows(e, x, j)
	if overflows {
		depth = outOfRange
	}
	for try := 0; try < outOfRange/stride; try++ {
		if here := atDepth(x, j, depth); !s.noisy(e, state{here, s.logs(e, here)}) {
			break
		}
		depth -= stride
	}
	var masses, widths [3]float64
	for i := range masses {
		here := atDepth(x, j, depth-float64(2+i)*stride)
		widths[i] = s.logWidths(e, here, j)
		masses[i] = s.logs(e, here).Total(s.powers) + widths[i]
	}
	// Only a scale narrows the other coordinates, and only a power of it is straight in its logarithm.
	isScale := overflows || widths[0] < widths[1]-stride/4.0
	gain, earlier := masses[0]-masses[1], masses[1]-masses[2]
	if !(isScale && gain > -flat && math.Abs(gain-earlier) < 0.05) {
		return false
	}
	// A pair of tied rows gives many a mixture a spike that is infinite in theory, and yet
	// negligible beside a true mode within the range of numbers.
	best := slices.IndexFunc(h.summits, func(top summit) bool {
		return top.arrived && top.x[j]*math.Copysign(1, x[j]) < depth-4*stride
	})
	return best < 0 || h.summits[best].logs.Total(s.powers)+s.logWidths(e, h.summits[best].x, j) < masses[0]+negligible
}

// logWidths is the log volume near x with one coordinate held. It takes each other one's
// width given the rest, which by Hadamard's inequality errs on the low side.
func (s *space) logWidths(e Evaluator, x []float64, held int) (log float64) {
	here, there := s.request(x, s.powers), s.request(x, s.powers)
	e.Evaluate([]*Point{here})
	for j := 0; j < s.smooth && !s.stopped(); j++ {
		if j == held {
			continue
		}
		// The step shrinks until it is well inside the width, or is nearly rounding error.
		width, least := 1.0, 0x1p-48*math.Abs(x[j])
		for step, try := 1e-6*(1+math.Abs(x[j])), 0; try < 60; step, try = max(least, width/50), try+1 {
			there.X[j] = x[j] + step
			e.Evaluate([]*Point{there})
			width = min(1, 1/math.Sqrt(math.Abs((here.Gradient[j]-there.Gradient[j])/(there.X[j]-x[j]))))
			if !(step > max(least, width/10)) {
				break
			}
		}
		there.X[j], log = x[j], log+math.Log(width)
	}
	return log
}

// name is the coordinate as a user writes it.
func (c Coordinate) name() string {
	if len(c.Index) == 0 {
		return c.Array
	}
	return c.Array + strings.ReplaceAll(fmt.Sprint(c.Index), " ", ",")
}
