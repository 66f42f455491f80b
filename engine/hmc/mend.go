package hmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// mendDraws are taken from a ladder to mend its reference, with up to mostMended patches.
	mendDraws  = 4000
	mostMended = 40
	// mendCells bounds the numbers in those draws.
	mendCells = 5_000_000
)

// mend fits one reference to draws from a ladder, which has weighed the modes against
// each other and has lingered wherever the old reference was too thin. It is nil if they
// give nothing better.
func (v *survey) mend(ctx context.Context, old *reference, draws [][]float64, round int) *mode {
	s := v.space
	if len(draws) == 0 {
		return nil
	}
	points, starts := make([]*Point, len(draws)), make([]state, len(draws))
	for i, x := range draws {
		points[i] = s.request(x[:len(s.coordinates)], s.powers)
		old.symmetry.fold(points[i].X)
	}
	s.evaluate(points)
	if ctx.Err() != nil {
		return nil
	}
	for i, p := range points {
		starts[i] = state{p.X, p.Logs}
	}
	t := newTroupe(s, s.options.Derive("mend", round), troupeSize, starts, old)
	q, sights, p := t.quilt(), old.charts[0].funnel.sights(points), newPlace(s.smooth)
	if len(sights) < 3*q.enough() {
		return nil
	}
	// Patches do little for what lies outside the core, and each slows every move.
	if q.most = len(old.charts); len(q.core) == s.smooth {
		q.most = mostMended
	}
	hands := make([][]sight, len(old.charts))
	for i, seen := range sights {
		total := old.logMixture(&p, points[i].X)
		k := pick(q.rng, p.parts, total)
		hands[k] = append(hands[k], seen)
	}
	q.replace(hands, afterCut)
	for before := 0; len(q.normals) > before && ctx.Err() == nil; {
		before = len(q.normals)
		q.improve(sights)
		q.split(sights)
		q.improve(sights)
	}
	q.improve(sights)
	t.adopt(q, sights)
	t.rehearse(ctx, 16+2*len(q.normals), false)
	// The parts that the ladder has seen too little of stay as they were.
	r := &reference{charts: t.charts, logWeights: slices.Clone(t.logWeights), symmetry: t.symmetry}
	for k, hand := range hands {
		if len(hand) < q.least() {
			r.charts, r.logWeights = append(r.charts, old.charts[k]), append(r.logWeights, math.Log(float64(len(hand)+4)/float64(len(sights))))
		}
	}
	floats.AddConst(-floats.LogSumExp(r.logWeights), r.logWeights)
	if mended := t.weigh(r); mended.misfit < t.weigh(old).misfit {
		return mended
	}
	return nil
}
