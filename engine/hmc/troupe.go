package hmc

import (
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// troupe is walkers that tune a reference together. Its symmetry, if any, keeps them
// in one labelling.
type troupe struct {
	*reference
	space   *space
	walkers []*walker
	powers  Powers
	// draws holds those of the last rehearsal, with their gradients.
	draws []*Point
	// fits counts the refits, and effort the evaluations.
	fits   int
	effort float64
}

const (
	troupeSize = 8
	// agreementWanted is the mean of exp(-|change of energy|), and means that about
	// 85% of moves are accepted.
	agreementWanted = 0.7
)

// only is the reference of one chart.
func only(c *chart, labels symmetry) *reference {
	return &reference{charts: []*chart{c}, logWeights: []float64{0}, symmetry: labels}
}

func newTroupe(s *space, o ondo.Options, size int, starts []state, r *reference) *troupe {
	t := &troupe{space: s, reference: r, powers: s.powers}
	for i := range size {
		t.walkers = append(t.walkers, newWalker(s, o.Stream("walker", i), starts[i*len(starts)/size]))
	}
	return t
}

// rehearse moves every walker some times, tuning the step.
func (t *troupe) rehearse(ctx context.Context, moves int, hasty bool) {
	s := t.space
	t.reference = new(*t.reference)
	t.charts = slices.Clone(t.charts)
	for k, c := range t.charts {
		t.charts[k] = new(*c)
	}
	aim := goal{powers: t.powers, share: 1, reference: t.reference}
	for _, w := range t.walkers {
		w.goal, w.hasty = aim, hasty
	}
	t.draws = nil
	for move := 0; move < moves && (move == 0 || ctx.Err() == nil); move++ {
		points := make([]*Point, len(t.walkers))
		s.shareBatches(len(t.walkers), 1+t.steps(), func(e Evaluator, from, to int) {
			new(crew).move(s, e, t.walkers[from:to])
			for i := from; i < to; i++ {
				points[i] = s.request(t.walkers[i].x, t.powers)
			}
			e.Evaluate(points[from:to])
		})
		t.draws, t.effort = append(t.draws, points...), t.effort+float64(len(points))*(2+t.steps())
		for part := range t.charts {
			t.tuneStep(part, move)
		}
	}
}

// steps is the usual number in a trajectory.
func (c *chart) steps() float64 {
	return min(float64(c.mostSteps), math.Ceil(math.Pi/2*c.normal.longest/c.step))
}

func (t *troupe) tuneStep(part, move int) {
	sum, count, flown := 0.0, 0.0, 0
	for _, w := range t.walkers {
		if w.flight.part != part {
			continue
		}
		if flown++; !math.IsNaN(w.acceptance) {
			sum, count = sum+w.acceptance, count+1
		}
	}
	switch c := t.charts[part]; {
	case flown == len(t.walkers) && count == 0:
		c.step /= 2
	case flown == len(t.walkers) && sum < 0.02*count:
		c.step /= 5
	case count > 0:
		gain := 2 * math.Sqrt(float64(flown)/float64(len(t.walkers))/(1+float64(move)/2))
		c.step = min(2, c.step*math.Exp(gain*(sum/count-agreementWanted)))
	}
}

// refit fits one chart to the last rehearsal. A mode's chart is correlated and
// located; one for several modes at once is neither.
func (t *troupe) refit(f fitting, oneMode bool) {
	s, e := t.space, t.space.borrow()
	defer s.giveBack(e)
	if s.smooth == 0 || s.stopped() {
		return
	}
	var some [][]float64
	for _, w := range t.walkers[:4] {
		some = append(some, w.x)
	}
	old := t.charts[0]
	funnel := old.funnel.informed(s, e, t.walkers[0].rng, some, t.powers.Likelihood, oneMode)
	var core []int
	if oneMode {
		// Links are measured once the walkers have left the summit, and then now and again.
		if core, t.fits = chooseCore(s, funnel.leaves), t.fits+1; t.fits%3 == 2 && !s.rough() {
			funnel = funnel.linked(s, t.walkers[0].x, core)
		}
	}
	if fitted := f.fit(funnel.sights(t.draws), core); fitted != nil {
		t.reference = only(old.around(funnel, fitted, oneMode), t.symmetry)
	}
}

// level is the mean log density of the walkers.
func (t *troupe) level() (mean float64) {
	for _, w := range t.walkers {
		mean += w.logs.Total(t.powers) / float64(len(t.walkers))
	}
	return mean
}

// catchUp puts walkers that lag far behind the others where one of those is.
func (t *troupe) catchUp() {
	levels := make([]float64, len(t.walkers))
	for i, w := range t.walkers {
		levels[i] = possible(w.logs.Total(t.powers))
	}
	usual := quantile(levels, 0.7)
	leader := t.walkers[slices.Index(levels, usual)]
	for i, w := range t.walkers {
		if levels[i] < usual-t.space.window()-float64(t.space.smooth) {
			w.state = state{slices.Clone(leader.x), leader.logs}
		}
	}
}

func (t *troupe) states() (states []state) {
	for _, p := range t.draws {
		states = append(states, state{p.X, p.Logs})
	}
	return states
}
