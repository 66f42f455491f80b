package hmc

import (
	"context"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// probeWork buys a cheap system's probe more sweeps than the least.
const probeWork = 4e6

// Probe implements [ondo.Prober]. It carries the modes or the schedule over to the
// target, in place of a new survey.
func (s *sampler) Probe(ctx context.Context, target ondo.System, o ondo.Options) ondo.Sampler {
	old := s.route
	system, ok := target.(System)
	if !ok || !old.space.matches(system) {
		return nil
	}
	there := newSpace(system, o)
	labels := old.symmetry
	var modes []*mode
	var stages schedule
	for _, stage := range old.schedule {
		if stage.draws = there.reweighed(stage.draws); len(stage.draws) == 0 {
			return nil
		}
		stages = append(stages, stage)
	}
	if stages == nil {
		for i, m := range old.modes {
			if starts := there.reweighed(m.draws); len(starts) > 0 {
				t := newTroupe(there, o.Derive("mode", i), troupeSize, starts, m.chart)
				t.confinement = labels
				t.rehearse(ctx, 4, true)
				modes = append(modes, t.finish(ctx, 0.25))
			}
		}
	}
	if stages == nil && modes == nil || !there.respects(labels, s.survey.search.summits[0].x) {
		return nil
	}
	probe, err := newSampler(ctx, s.survey, newRoute(there, modes, labels, stages), s.ladder, o)
	if err != nil {
		return nil
	}
	probe.Advance(ctx, min(256, max(48, probe.sweepsFor(probeWork))))
	return probe
}

// reweighed evaluates some of another system's states, and keeps the possible ones.
func (s *space) reweighed(states []state) (kept []state) {
	var points []*Point
	for _, at := range states[max(0, len(states)-3*troupeSize):] {
		points = append(points, &Point{X: at.x, Powers: s.powers})
	}
	s.evaluate(points)
	for _, p := range points {
		if finite(p.Logs.Total(s.powers)) {
			kept = append(kept, state{p.X, p.Logs})
		}
	}
	return kept
}

// respects reports whether another system's symmetry holds here too: a hyperparameter
// may belong to one label alone.
func (s *space) respects(labels symmetry, x []float64) bool {
	if labels == nil {
		return true
	}
	e, rng := s.borrow(), s.options.Stream("respects", 0)
	defer s.giveBack(e)
	x = slices.Clone(x)
	before := s.logs(e, x)
	for range 8 {
		if labels.scramble(rng, x); !before.near(s.logs(e, x)) {
			return false
		}
	}
	return true
}
