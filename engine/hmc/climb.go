package hmc

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

const (
	climbRounds = 6
	// memory is the number of steps from which the curvature is estimated.
	memory = 12
	// settled is the gain in nats below which a climb has arrived.
	settled = 2e-3
)

// climb goes uphill from a possible state to a mode. It works in a chart, where a
// funnel's neck is no mode, and renews the chart as it goes.
func climb(ctx context.Context, s *space, e Evaluator, rng *rand.Rand, f *funnel, start state) summit {
	c := climber{e: e, point: s.request(start.x, s.powers), place: newPlace(s.smooth), at: state{slices.Clone(start.x), start.logs}}
	for round := 0; round < climbRounds && ctx.Err() == nil; round++ {
		if s.rough() {
			e.(Mover).Move(rng, c.at.x, s.powers)
			c.at.logs = s.logs(e, c.at.x)
			copy(c.point.X, c.at.x)
		}
		if s.smooth == 0 {
			continue
		}
		c.chart = s.localChart(e, rng, f, c.at.x)
		before := state{slices.Clone(c.at.x), c.at.logs}
		gain, arrived := c.ascend(ctx, 15+15*round)
		if s.noisy(e, c.at) {
			return summit{state: before, beyond: new(c.at)}
		}
		if !s.rough() && (gain < 0.1 || arrived && len(f.leaves) == 0 && gain < 100) {
			return summit{state: c.at, arrived: true}
		}
	}
	return summit{state: c.at}
}

// noisy reports whether the density at a point is mostly rounding error. Far down a
// funnel that can pass for a height of millions.
func (s *space) noisy(e Evaluator, at state) bool {
	x, here := slices.Clone(at.x), at.logs.Total(s.powers)
	for j := range s.smooth {
		x[j] *= 1 + float64(3+j%5)*0x1p-50
	}
	return math.Abs(s.logs(e, x).Total(s.powers)-here) > 0.05+1e-9*max(0, -here)
}

// climber is the limited-memory BFGS method. Unlike a library's it carries on from
// points that are impossible, which a vague prior is full of.
type climber struct {
	e     Evaluator
	chart *chart
	point *Point
	place place
	at    state
	// moves and falls are the latest changes of the scores and of minus the gradient.
	moves, falls [][]float64
}

// height is the log density in the scores, and sets its gradient.
func (c *climber) height(scores, gradient []float64) float64 {
	c.chart.expand(&c.place, c.point.X, scores)
	c.e.Evaluate([]*Point{c.point})
	height := c.point.Logs.Total(c.point.Powers) + c.chart.logVolume(&c.place)
	if c.chart.pull(&c.place, gradient, c.point); !numerics.Finite(floats.Dot(gradient, gradient)) {
		return math.Inf(-1)
	}
	return possible(height)
}

func (c *climber) ascend(ctx context.Context, steps int) (gain float64, arrived bool) {
	vector := func() []float64 { return make([]float64, len(c.place.y)) }
	scores, gradient, next, nextGradient, direction := vector(), vector(), vector(), vector(), vector()
	c.moves, c.falls = nil, nil
	here := c.height(scores, gradient)
	for step := 0; step < steps && numerics.Finite(here) && ctx.Err() == nil; step++ {
		c.direct(direction, gradient)
		slope := floats.Dot(direction, gradient)
		if !(slope > settled) {
			return gain, true
		}
		length, low, high, there := 1.0, 0.0, math.Inf(1), math.Inf(-1)
		if step == 0 {
			length = min(1, 3/floats.Norm(direction, math.Inf(1)))
		}
		// Wolfe's conditions, by bisection.
		for try := 0; try < 30; try++ {
			there = c.height(floats.AddScaledTo(next, scores, length, direction), nextGradient)
			if there < here+1e-4*length*slope {
				high = length
			} else if low = length; floats.Dot(direction, nextGradient) < 0.9*slope || try > 8 {
				break
			}
			length = min(4*length, low+(high-low)/3)
		}
		if !(there > here) {
			return gain, true
		}
		move, fall := floats.SubTo(vector(), next, scores), floats.SubTo(vector(), gradient, nextGradient)
		if floats.Dot(move, fall) > 0 {
			kept := max(0, len(c.moves)+1-memory)
			c.moves, c.falls = append(c.moves[kept:], move), append(c.falls[kept:], fall)
		}
		scores, next, gradient, nextGradient, here, gain = next, scores, nextGradient, gradient, there, gain+there-here
		copy(c.at.x, c.point.X)
		c.at.logs = c.point.Logs
	}
	return gain, false
}

// direct multiplies the gradient by the estimate of the inverse curvature.
func (c *climber) direct(direction, gradient []float64) {
	copy(direction, gradient)
	if len(c.moves) == 0 {
		return
	}
	var weights, products [memory]float64
	for i, move := range slices.Backward(c.moves) {
		products[i] = floats.Dot(move, c.falls[i])
		weights[i] = floats.Dot(move, direction) / products[i]
		floats.AddScaled(direction, -weights[i], c.falls[i])
	}
	last := len(c.moves) - 1
	floats.Scale(products[last]/floats.Dot(c.falls[last], c.falls[last]), direction)
	for i, move := range c.moves {
		floats.AddScaled(direction, weights[i]-floats.Dot(c.falls[i], direction)/products[i], move)
	}
}
