package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// longestStep is in positions.
const longestStep = 3

// descend goes down to a local minimum by Newton's method, with derivatives from
// differences. Coordinates that are infinite, or pressed against an end, stay.
func (s *searcher) descend(ctx context.Context, here site) site {
	for range 60 {
		free, gradient, hessian := s.derivatives(ctx, here)
		if len(free) == 0 {
			break
		}
		step := newtonStep(gradient, hessian)
		promised, next := -floats.Dot(step, gradient)/2, here
		for shrink := 1.0; shrink > 1e-3 && next.cost >= here.cost && shrink*promised > s.precision/100; shrink /= 3 {
			at := slices.Clone(here.at)
			for i, j := range free {
				at[j] = min(max(at[j]+shrink*step[i], s.low[j]), s.high[j])
			}
			next = s.evaluate(ctx, at)[0]
		}
		gain := here.cost - next.cost
		if gain > 0 {
			here = next
		}
		// A short step that gains what it promised leaves almost nothing.
		if !(gain > s.precision) || math.Abs(gain-promised) < s.precision && floats.Norm(step, 2) < 0.05 {
			break
		}
	}
	return here
}

// derivatives are those in the coordinates that are free to move.
func (s *searcher) derivatives(ctx context.Context, here site) (free []int, gradient []float64, hessian *mat.SymDense) {
	var finite []int
	var points [][]float64
	for j, x := range here.at {
		if math.IsInf(x, 0) {
			continue
		}
		// Near an end, both differences are taken on the inner side.
		h := cmp.Or(s.Spans[j].Step, min(1, max(0.005, 3*math.Sqrt(s.precision))))
		near, far := h, -h
		if x-h < s.low[j] {
			far = 2 * h
		} else if x+h > s.high[j] {
			near, far = -h, -2*h
		}
		finite, points = append(finite, j), append(points, moved(here.at, j, x+near), moved(here.at, j, x+far))
	}
	sides := s.evaluate(ctx, points...)
	var curvature []float64
	var nears []site
	for i, j := range finite {
		near, far, x := sides[2*i], sides[2*i+1], here.at[j]
		a, b := near.at[j]-x, far.at[j]-x
		slopeA, slopeB := (near.cost-here.cost)/a, (far.cost-here.cost)/b
		second := 2 * (slopeA - slopeB) / (a - b)
		slope := slopeA - second*a/2
		if math.IsNaN(slope) || math.IsInf(slope, 0) || x == s.low[j] && slope > 0 || x == s.high[j] && slope < 0 {
			continue
		}
		free, gradient, curvature, nears = append(free, j), append(gradient, slope), append(curvature, second), append(nears, near)
	}
	if free == nil {
		return nil, nil, nil
	}
	hessian, points = mat.NewSymDense(len(free), nil), nil
	for a := range free {
		for b, k := range free[:a] {
			points = append(points, moved(nears[a].at, k, nears[b].at[k]))
		}
	}
	corners := s.evaluate(ctx, points...)
	for a, j := range free {
		hessian.SetSym(a, a, curvature[a])
		for b, k := range free[:a] {
			if twist := corners[0].cost - nears[a].cost - nears[b].cost + here.cost; !math.IsInf(twist, 0) {
				hessian.SetSym(a, b, twist/((nears[a].at[j]-here.at[j])*(nears[b].at[k]-here.at[k])))
			}
			corners = corners[1:]
		}
	}
	return free, gradient, hessian
}

// newtonStep goes downhill along each principal direction, whatever its curvature.
func newtonStep(gradient []float64, hessian *mat.SymDense) []float64 {
	step := make([]float64, len(gradient))
	var eigen mat.EigenSym
	if !eigen.Factorize(hessian, true) {
		return step
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	for i, curvature := range eigen.Values(nil) {
		direction := mat.Col(nil, i, &vectors)
		if slope := floats.Dot(direction, gradient); slope != 0 {
			floats.AddScaled(step, -slope/max(curvature, math.Abs(slope)/longestStep), direction)
		}
	}
	return step
}
