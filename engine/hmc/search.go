package hmc

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// search looks for a posterior's modes by climbing from many starts.
type search struct {
	space     *space
	hierarchy hierarchy
	funnel    *funnel
	symmetry  symmetry
	starts    []state
	// summits are where the climbs ended, the highest first.
	summits []summit
	// basins holds the highest summit of each, in its own labelling, the heaviest first.
	basins []summit
	// settled is false if so few climbs found the best that there may well be a better.
	settled bool
}

type summit struct {
	state
	height float64
	// weight is a guess at the log mass of a basin.
	weight float64
	// fresh is true if the climb owed nothing to an earlier one.
	fresh bool
	// arrived is false if it was still rising at its end.
	arrived bool
	// beyond, if not nil, is where it went on to, and was lost in rounding error.
	beyond *state
}

const (
	// searchWork buys the first climbs, of about climbCost evaluations each, and
	// mostSearchWork bounds them all.
	searchWork     = 6e6
	mostSearchWork = 6e8
	climbCost      = 100
	mostClimbs     = 1500
	mostBasins     = 256
	// hitsWanted is how many fresh climbs should reach the best summit. Another with as
	// wide a basin then has a chance of about exp(-hitsWanted) to be missed.
	hitsWanted = 8
	// shallow is the deepest valley that does not part two modes.
	shallow = 1
)

// newSearch climbs from the prior, and then from changes to the best mode, until
// several climbs have found that mode on their own. If the context ends after the first
// climbs, it returns those with the error.
func newSearch(ctx context.Context, s *space, p *prior) (_ *search, err error) {
	count := int(min(48, max(12, searchWork/climbCost/s.cost)))
	h := &search{space: s}
	if h.starts, err = p.starts(ctx, s, 0, count); err != nil {
		return nil, err
	}
	h.hierarchy = findHierarchy(ctx, s, h.starts[0].x)
	h.funnel = h.hierarchy.funnel(s, h.starts[0].x, 5)
	h.climbFrom(ctx, h.starts, true)
	h.climbFrom(ctx, h.hops(count/2), false)
	most := int(min(mostClimbs, max(4*float64(count), mostSearchWork/climbCost/s.cost)))
	for round, tried := 1, count; ctx.Err() == nil && !s.rough() && tried < most; round++ {
		h.screen(ctx, round)
		// Any sign of a second mode buys one more round.
		if hits, others := h.hits(); hits >= hitsWanted && (round > 1 || others == 0) || h.misleading() && (round > 1 || s.cost > searchWork/climbCost/12) {
			break
		}
		more := min(max(count, tried/2), most-tried)
		h.climbFrom(ctx, p.screened(ctx, s, tried, more), true)
		h.climbFrom(ctx, h.hops(count), false)
		tried += more
	}
	if ctx.Err() != nil {
		return h, ctx.Err()
	}
	if err := h.checkFinite(ctx); err != nil {
		return nil, err
	}
	hits, _ := h.hits()
	h.settled = s.rough() || h.misleading() || hits >= hitsWanted/2
	return h, h.conclude(ctx, p)
}

// repeated is the search at another temperature. It climbs only from where the first ended,
// and from some other states.
func (h *search) repeated(ctx context.Context, s *space, p *prior, others []state) (*search, error) {
	there := &search{space: s, hierarchy: h.hierarchy, funnel: h.funnel, starts: h.starts, settled: h.settled}
	for _, basin := range h.basins {
		others = append(others, basin.state)
	}
	there.climbFrom(ctx, others, false)
	return there, there.conclude(ctx, p)
}

// conclude finds the labellings, and sorts the summits into basins.
func (h *search) conclude(ctx context.Context, p *prior) error {
	s := h.space
	h.funnel = h.hierarchy.funnel(s, h.summits[0].x, 2)
	h.rank()
	e := s.borrow()
	defer s.giveBack(e)
	if best := h.summits[0]; s.smooth > 0 {
		h.symmetry = findSymmetry(s, best.x, h.starts, func(x []float64) bool { return h.apart(e, best, summit{state: state{x: x}, height: best.height}) })
	}
	h.gather(e, p)
	return ctx.Err()
}

// mostTypical is the most coordinates for which a summit is taken to be near the draws.
const mostTypical = 40

// misleading reports whether the highest summits may be far from all the mass, in the
// neck of a funnel. Annealed walkers are then the better guide.
func (h *search) misleading() bool {
	rising := 0
	for _, s := range h.summits[:min(4, len(h.summits))] {
		if !s.arrived {
			rising++
		}
	}
	return !h.space.rough() && (h.space.smooth > mostTypical || rising > 1)
}

// hits counts the fresh climbs that reached the best summit or a relabelling of it, and
// the climbs of any kind that ended elsewhere.
func (h *search) hits() (hits, others int) {
	e, best := h.space.borrow(), h.summits[0]
	defer h.space.giveBack(e)
	for _, s := range h.summits {
		switch lag := best.height - s.height; {
		case lag > 0.05 && (lag > h.space.window() || h.apart(e, best, s)):
			others++
		case s.fresh:
			hits++
		}
	}
	return hits, others
}

func (h *search) climbFrom(ctx context.Context, starts []state, fresh bool) {
	first := len(h.summits)
	h.summits = append(h.summits, make([]summit, len(starts))...)
	h.space.share(len(starts), climbCost, func(e Evaluator, from, to int) {
		for i := from; i < to; i++ {
			h.summits[first+i] = climb(ctx, h.space, e, h.space.options.Stream("climb", first+i), h.funnel, starts[i])
			h.summits[first+i].fresh = fresh
		}
	})
	h.rank()
}

// rank sorts the summits by height, with the funnel as it is at the best of them.
func (h *search) rank() {
	e := h.space.borrow()
	defer h.space.giveBack(e)
	for pass := range 2 {
		for i, s := range h.summits {
			h.summits[i].height = h.height(s.state)
		}
		slices.SortStableFunc(h.summits, func(a, b summit) int { return cmp.Compare(b.height, a.height) })
		if pass == 0 {
			h.funnel = h.funnel.informed(h.space, e, h.space.options.Stream("rank", 0), [][]float64{h.summits[0].x}, h.space.powers.Likelihood, true)
		}
	}
}

// overtaken reports whether a state is far above every summit, as when no climb has got
// near the mode. The funnel was then measured in the wrong place, and is measured anew.
func (h *search) overtaken(at state) bool {
	if len(h.funnel.leaves) == 0 || h.height(at) < h.summits[0].height+h.space.window() {
		return false
	}
	h.summits, h.funnel = append(h.summits, summit{state: at}), h.hierarchy.funnel(h.space, at.x, 2)
	h.rank()
	return true
}

// height is the log density with the funnel's leaves roughly integrated out.
func (h *search) height(s state) float64 {
	var n neck
	h.funnel.condition(&n, s.x)
	return possible(s.logs.Total(h.space.powers) + n.logVolume())
}

// hops makes starts from the best mode. Some take one slice of the arrays from
// another start. Others make it a near copy of another slice, which wakes a component
// that a vague prior has left far from the data.
func (h *search) hops(count int) (starts []state) {
	s, best := h.space, h.summits[0].x
	if s.smooth == 0 || s.stopped() {
		return nil
	}
	e, rng, bySize := s.borrow(), s.options.Stream("hop", len(h.summits)), blocks(s)
	defer s.giveBack(e)
	sds, sizes := s.conditionalSDs(e, rng, best), slices.Sorted(maps.Keys(bySize))
	for i := range count {
		x, other, size := slices.Clone(best), h.starts[rng.IntN(len(h.starts))].x, sizes[i%len(sizes)]
		to := rng.IntN(size)
		from, copies := (to+1+rng.IntN(max(1, size-1)))%size, size > 1 && rng.IntN(2) == 0
		for _, b := range bySize[size] {
			switch {
			case copies:
				split(rng, x, sds, b.slices[to], b.slices[from])
			case size > 1 || rng.IntN(2) == 0:
				for _, j := range b.slices[to] {
					x[j] = other[j]
				}
			}
		}
		if logs := s.logs(e, x); numerics.Finite(logs.Total(s.powers)) {
			starts = append(starts, state{x, logs})
		}
	}
	return starts
}

// split puts two slices on either side of where the second was.
func split(rng *rand.Rand, x, sds []float64, to, from []int) {
	for p, j := range from {
		offset := min(4*sds[j], 1+math.Abs(x[j])/4) * rng.NormFloat64()
		x[to[p]], x[j] = x[j]+offset, x[j]-offset
	}
}

// apart reports whether the straight way between two summits dips below both.
func (h *search) apart(e Evaluator, a, b summit) bool {
	x := slices.Clone(a.x)
	for _, share := range []float64{0.5, 0.23, 0.81, 0.95} {
		if h.space.stopped() {
			break
		}
		for j := range h.space.smooth {
			x[j] = a.x[j] + share*(b.x[j]-a.x[j])
		}
		if h.height(state{x, h.space.logs(e, x)}) < min(a.height, b.height)-shallow {
			return true
		}
	}
	return false
}

// window is how far below the best a point may be, and still belong to a mode whose
// volume makes up for it.
func (s *space) window() float64 { return 20 + 2*float64(min(s.smooth, 20)) }

// gather sorts the summits into basins, and guesses their weights from the curvature.
func (h *search) gather(e Evaluator, p *prior) {
	s := h.space
	rng, isLeaf := s.options.Stream("gather", 0), h.funnel.marks(s.smooth)
	for i, top := range h.summits {
		if len(h.basins) == mostBasins || s.stopped() || i > 0 && top.height < h.summits[0].height-10*s.window() {
			break
		}
		h.symmetry.fold(top.x)
		if slices.ContainsFunc(h.basins[:min(8, len(h.basins))], func(b summit) bool { return !h.apart(e, b, top) }) ||
			i > 0 && h.summits[i-1].height-top.height < 0.01 && !h.apart(e, h.summits[i-1], top) {
			continue
		}
		top.weight = top.height
		sds := s.curvatureSDs(e, rng, top.x)
		for j, sd := range sds {
			if !isLeaf[j] {
				top.weight += math.Log(min(sd, max(1, p.spreads[j])))
			}
		}
		h.basins = append(h.basins, top)
	}
	slices.SortStableFunc(h.basins, func(a, b summit) int { return cmp.Compare(b.weight, a.weight) })
}
