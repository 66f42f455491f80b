package hmc

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// hierarchy says which coordinates are normal given which others. It is read off
// the prior's gradient, so a system need not declare it.
type hierarchy struct {
	leaves []int
	// children gives, for a coordinate, the places in leaves of those that depend on it.
	children map[int][]int
}

// hierarchyWork bounds the search, which takes two evaluations for each coordinate.
const hierarchyWork = 2e10

// perBase is the number of finite differences that share one evaluation at their base,
// which makes its cost negligible.
const perBase = 32

var priorOnly = Powers{Prior: 1}

// findHierarchy picks leaves that do not depend on each other, the least connected first.
func findHierarchy(ctx context.Context, s *space, x []float64) hierarchy {
	if 2*float64(s.smooth)*s.cost > hierarchyWork {
		return hierarchy{}
	}
	neighbours := make([][]int, s.smooth)
	s.shareInMultiples(perBase, s.smooth, 2, func(e Evaluator, from, to int) {
		if s.stopped() {
			return
		}
		here, near, far := s.request(x, priorOnly), s.request(x, priorOnly), s.request(x, priorOnly)
		e.Evaluate([]*Point{here})
		for j := from; j < to && ctx.Err() == nil; j++ {
			step := 1 + math.Abs(x[j])
			near.X[j], far.X[j] = x[j]+step, x[j]-2*step
			e.Evaluate([]*Point{near, far})
			near.X[j], far.X[j] = x[j], x[j]
			fall, rise := here.Gradient[j]-near.Gradient[j], far.Gradient[j]-here.Gradient[j]
			if straight := fall > 0 && math.Abs(rise-2*fall) < 1e-6*fall; !straight {
				continue
			}
			for k, g := range here.Gradient {
				if k != j && (near.Gradient[k] != g || far.Gradient[k] != g) {
					neighbours[j] = append(neighbours[j], k)
				}
			}
		}
	})
	var order []int
	for j := range neighbours {
		if neighbours[j] != nil {
			order = append(order, j)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(neighbours[a]), len(neighbours[b])) })
	h, isLeaf := hierarchy{children: map[int][]int{}}, make([]bool, s.smooth)
	for _, j := range order {
		if h.children[j] == nil && !slices.ContainsFunc(neighbours[j], func(k int) bool { return isLeaf[k] }) {
			for _, k := range neighbours[j] {
				h.children[k] = append(h.children[k], len(h.leaves))
			}
			h.leaves, isLeaf[j] = append(h.leaves, j), true
		}
	}
	return h
}

// funnel linearises the leaves' priors some way from x towards the neck, where
// they matter most: a scale with an upper bound is a plain logarithm only there.
func (h hierarchy) funnel(s *space, x []float64, depth float64) *funnel {
	if len(h.leaves) == 0 {
		return &funnel{}
	}
	e := s.borrow()
	defer s.giveBack(e)
	deeper := slices.Clone(x)
	for _, t := range h.linearise(s, e, x).logPrecisions.terms {
		if math.Abs(t.slope) > 0.05 {
			deeper[t.parent] = x[t.parent] + math.Copysign(depth, t.slope)/max(1, math.Abs(t.slope))
		}
	}
	return h.linearise(s, e, deeper)
}

// linearise leaves out the leaves whose precision is fixed, or cannot be measured.
func (h hierarchy) linearise(s *space, e Evaluator, x []float64) *funnel {
	here, moved := s.request(x, priorOnly), s.request(x, priorOnly)
	for _, j := range h.leaves {
		moved.X[j] += 1 + math.Abs(x[j])
	}
	normal := func(leaf int) (mean, logPrecision float64) {
		j := h.leaves[leaf]
		precision := (here.Gradient[j] - moved.Gradient[j]) / (moved.X[j] - x[j])
		return x[j] + here.Gradient[j]/precision, math.Log(precision)
	}
	e.Evaluate([]*Point{here, moved})
	means, logs := make([]float64, len(h.leaves)), make([]float64, len(h.leaves))
	for i := range h.leaves {
		means[i], logs[i] = normal(i)
	}
	meanTerms, logTerms := make([][]term, len(h.leaves)), make([][]term, len(h.leaves))
	for _, parent := range slices.Sorted(maps.Keys(h.children)) {
		if s.stopped() {
			return &funnel{}
		}
		step := 1e-3 * (1 + math.Abs(x[parent]))
		here.X[parent], moved.X[parent] = x[parent]+step, x[parent]+step
		e.Evaluate([]*Point{here, moved})
		here.X[parent], moved.X[parent] = x[parent], x[parent]
		for _, i := range h.children[parent] {
			mean, log := normal(i)
			if math.Abs(mean-means[i]) > 1e-11*(1+math.Abs(mean)+math.Abs(x[h.leaves[i]])) {
				meanTerms[i] = append(meanTerms[i], term{parent: int32(parent), slope: (mean - means[i]) / step})
			}
			if math.Abs(log-logs[i]) > 1e-7 {
				logTerms[i] = append(logTerms[i], term{parent: int32(parent), slope: (log - logs[i]) / step})
			}
		}
	}
	f := &funnel{}
	for i, j := range h.leaves {
		if logTerms[i] != nil && numerics.Finite(means[i]+logs[i]) {
			f.means.add(means[i], meanTerms[i], x)
			f.logPrecisions.add(logs[i], logTerms[i], x)
			f.leaves = append(f.leaves, j)
		}
	}
	f.a, f.b = make([]float64, len(f.leaves)), make([]float64, len(f.leaves))
	return f
}

// add appends the function that has a value at x, and the given slopes.
func (l *linear) add(value float64, terms []term, x []float64) {
	for _, t := range terms {
		t.leaf = int32(len(l.constants))
		l.terms = append(l.terms, t)
		value -= t.slope * x[t.parent]
	}
	l.constants = append(l.constants, value)
}
