package hmc

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A funnel is given up if its chart's misfit is over badMisfit, and that without it is
// under bareShare of that.
const badMisfit, bareShare = 5, 0.6

// rethink tries other changes of variables for the troupe's one chart, on its last rehearsal.
func (t *troupe) rethink() {
	s, own := t.space, t.charts[0]
	if s.stopped() {
		return
	}
	least := misfit(own.normal, own.funnel.sights(t.draws))
	offer := func(f *funnel, share float64) {
		sights := f.sights(t.draws)
		if n := s.fitting().fit(sights, own.normal.core); n != nil && misfit(n, sights) < share*least {
			t.reference, least = only(own.around(f, n, true), t.symmetry), misfit(n, sights)
		}
	}
	// Leaves are taken one at a time, which can do harm where their prior is multivariate.
	if least > badMisfit && len(own.funnel.leaves) > 0 && !s.rough() {
		offer(new(funnel).linked(s, t.walkers[0].x, own.normal.core), bareShare)
	}
	if bent := t.charts[0].funnel.bent(t.draws, own.normal.core); bent.bends != nil {
		offer(bent, 1)
	}
}

// misfit is the standard deviation of the log ratio of the density to a normal's.
func misfit(n *normal, sights []sight) float64 {
	ratios, y, scores := make([]float64, len(sights)), make([]float64, len(n.centre)), make([]float64, len(n.centre))
	for i, seen := range sights {
		copy(y, seen.y)
		n.standardise(scores, y)
		ratios[i] = seen.log + floats.Dot(scores, scores)/2
	}
	return stat.StdDev(ratios, nil)
}
