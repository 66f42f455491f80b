package hmc

import (
	"context"
	"time"

	"github.com/ondo-bayes/ondo"
)

const (
	// grace is how long a run may overstay its context, well inside the two seconds that
	// a user is promised.
	grace = 400 * time.Millisecond
	// graceSweeps is enough for the diagnostics to be defined.
	graceSweeps = 16
)

// unfinished gives what can be had when the context has ended a survey: short plain
// chains in the best mode so far, which are never trusted.
func (v *survey) unfinished(ended context.Context) (ondo.Sampler, error) {
	if v.search == nil {
		return nil, ended.Err()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ended), grace)
	defer cancel()
	s := v.space
	s.ctx = ctx
	last := stage{beta: s.powers.Likelihood, draws: []state{v.search.summits[0].state}}
	if v.modes != nil {
		last.chart, last.draws = v.modes[0].charts[0], v.modes[0].draws
	} else {
		e := s.borrow()
		last.chart = s.localChart(e, s.options.Stream("unfinished", 0), v.search.funnel, last.draws[0].x)
		s.giveBack(e)
	}
	v.modes, v.rivals = nil, 0
	chains, err := newSampler(ctx, v, newRoute(v, schedule{last}), false)
	if err != nil {
		return nil, ended.Err()
	}
	chains.unfinished = true
	chains.Advance(ctx, graceSweeps)
	if chains.Posterior(s.system) == nil {
		return nil, ended.Err()
	}
	return chains, nil
}
