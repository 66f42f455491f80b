package hmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo"
)

// troupe is walkers that tune one chart together.
type troupe struct {
	space   *space
	walkers []*walker
	chart   *chart
	powers  Powers
	// confinement, if not nil, keeps the walkers in one labelling.
	confinement symmetry
	// draws holds those of the last rehearsal, with their gradients.
	draws []*Point
}

const (
	troupeSize = 8
	// agreementWanted is the mean of exp(-|change of energy|), and means that about
	// 85% of moves are accepted.
	agreementWanted = 0.7
)

func newTroupe(s *space, o ondo.Options, size int, starts []state, c *chart) *troupe {
	t := &troupe{space: s, chart: c, powers: s.powers}
	for i := range size {
		t.walkers = append(t.walkers, newWalker(s, o.Stream("walker", i), starts[i*len(starts)/size]))
	}
	return t
}

// rehearse moves every walker some times, tuning the step.
func (t *troupe) rehearse(ctx context.Context, moves int, hasty bool) {
	s := t.space
	t.chart = new(*t.chart)
	aim := goal{powers: t.powers, share: 1, chart: t.chart}
	if t.confinement != nil {
		aim.reference = &reference{charts: []*chart{t.chart}, logWeights: []float64{0}, symmetry: t.confinement}
	}
	for _, w := range t.walkers {
		w.goal, w.hasty = aim, hasty
	}
	t.draws = nil
	for move := 0; move < moves && (move == 0 || ctx.Err() == nil); move++ {
		points := make([]*Point, len(t.walkers))
		s.share(len(t.walkers), 1+t.chart.steps(), func(e Evaluator, from, to int) {
			new(crew).move(s, e, t.walkers[from:to])
			for i := from; i < to; i++ {
				points[i] = s.request(t.walkers[i].x, t.powers)
			}
			e.Evaluate(points[from:to])
		})
		t.draws = append(t.draws, points...)
		t.tuneStep(move)
	}
}

// steps is the usual number in a trajectory.
func (c *chart) steps() float64 {
	return min(float64(c.mostSteps), math.Ceil(math.Pi/2*c.normal.longest/c.step))
}

func (t *troupe) tuneStep(move int) {
	sum, count := 0.0, 0.0
	for _, w := range t.walkers {
		if !math.IsNaN(w.acceptance) {
			sum, count = sum+w.acceptance, count+1
		}
	}
	switch c := t.chart; {
	case count == 0:
		c.step /= 2
	case sum < 0.02*count:
		c.step /= 5
	default:
		c.step = min(2, c.step*math.Exp(2*(sum/count-agreementWanted)/math.Sqrt(1+float64(move)/2)))
	}
}

// refit fits the chart to the last rehearsal. A mode's chart is correlated and
// located; one for several modes at once is neither.
func (t *troupe) refit(f fitting, oneMode bool) {
	s, e := t.space, t.space.borrow()
	defer s.giveBack(e)
	if s.smooth == 0 {
		return
	}
	var some [][]float64
	for _, w := range t.walkers[:4] {
		some = append(some, w.x)
	}
	funnel := t.chart.funnel.informed(s, e, t.walkers[0].rng, some, t.powers.Likelihood, oneMode)
	seen := sample{mat.NewDense(s.smooth, len(t.draws), nil), mat.NewDense(s.smooth, len(t.draws), nil)}
	var n neck
	y, gradient := make([]float64, s.smooth), make([]float64, s.smooth)
	for i, p := range t.draws {
		copy(y, p.X)
		copy(gradient, p.Gradient)
		funnel.standardise(&n, y)
		funnel.pull(&n, p.X, gradient, 1)
		seen.draws.SetCol(i, y)
		seen.gradients.SetCol(i, gradient)
	}
	var core []int
	if oneMode {
		core = chooseCore(s, funnel.leaves)
	}
	if fitted := f.fit(seen, core); fitted != nil {
		t.chart = &chart{funnel: funnel, normal: fitted, step: min(1.5, max(0.3, t.chart.step)), mostSteps: t.chart.mostSteps, curved: oneMode}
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
