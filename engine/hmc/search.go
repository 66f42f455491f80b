package hmc

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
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
	// basins holds the highest summit of each that could matter, in its own labelling.
	basins []summit
}

type summit struct {
	state
	height float64
	// hits counts the climbs that ended in a basin.
	hits int
}

const (
	// searchWork buys the first climbs, of about climbCost evaluations each.
	searchWork = 1.5e7
	climbCost  = 100
	mostBasins = 12
	// shallow is the deepest valley that does not part two modes.
	shallow = 1
)

// newSearch climbs from the prior, and then from changes to the best mode. Any sign
// of a second mode buys several times as many climbs.
func newSearch(ctx context.Context, s *space, p *prior) (_ *search, err error) {
	count := int(min(64, max(12, searchWork/climbCost/s.cost)))
	h := &search{space: s}
	if h.starts, err = p.starts(ctx, s, 0, count); err != nil {
		return nil, err
	}
	h.hierarchy = findHierarchy(ctx, s, h.starts[0].x)
	h.funnel = h.hierarchy.funnel(s, h.starts[0].x, 5)
	h.climbFrom(ctx, h.starts)
	h.climbFrom(ctx, h.hops(count/2))
	for round := 1; round <= 3 && h.unsettled(round) && ctx.Err() == nil; round++ {
		more, _ := p.starts(ctx, s, round*2*count, 2*count)
		h.climbFrom(ctx, more)
		h.climbFrom(ctx, h.hops(count))
	}
	h.funnel = h.hierarchy.funnel(s, h.summits[0].x, 2)
	h.rank()
	e := s.borrow()
	defer s.giveBack(e)
	if best := h.summits[0]; s.smooth > 0 {
		h.symmetry = findSymmetry(s, best.x, h.starts, func(x []float64) bool { return h.apart(e, best, summit{state: state{x: x}, height: best.height}) })
	}
	h.gather(e)
	return h, ctx.Err()
}

// unsettled reports whether another round of climbs is due: one if any ended lower
// than the best, and more while few have reached it.
func (h *search) unsettled(round int) bool {
	level := slices.IndexFunc(h.summits, func(s summit) bool { return s.height < h.summits[0].height-shallow })
	return level >= 0 && !h.space.rough() && (round == 1 && 10*level < 9*len(h.summits) || level < 6)
}

func (h *search) climbFrom(ctx context.Context, starts []state) {
	first := len(h.summits)
	h.summits = append(h.summits, make([]summit, len(starts))...)
	h.space.share(len(starts), climbCost, func(e Evaluator, from, to int) {
		for i := from; i < to; i++ {
			h.summits[first+i].state = climb(ctx, h.space, e, h.space.options.Stream("climb", first+i), h.funnel, starts[i])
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
	if s.smooth == 0 {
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
		if logs := s.logs(e, x); finite(logs.Total(s.powers)) {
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

// gather sorts the summits into basins.
func (h *search) gather(e Evaluator) {
	for _, s := range h.summits {
		if s.height < h.summits[0].height-h.space.window() {
			return
		}
		h.symmetry.fold(s.x)
		basin := slices.IndexFunc(h.basins, func(b summit) bool { return !h.apart(e, b, s) })
		if s.hits = 1; basin >= 0 {
			h.basins[basin].hits++
		} else if len(h.basins) < mostBasins {
			h.basins = append(h.basins, s)
		}
	}
}
