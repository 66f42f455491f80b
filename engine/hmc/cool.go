package hmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// stage is a chart for the rungs near one power of the likelihood.
type stage struct {
	beta  float64
	chart *chart
	draws []state
	// spread is that of the log-likelihood.
	spread float64
}

// schedule is stages from the prior's reach to the posterior.
type schedule []stage

const (
	stageRatio = 2.5
	// rungSteps bounds a trajectory on a ladder from the prior, where swaps do part
	// of the work.
	rungSteps = 12
)

// cool anneals walkers from the prior, with so many moves at each stage. They end in
// modes by breadth as well as by height, which climbs know nothing of. From a vague
// prior they set out from the search's starts, and are cold at once.
func cool(ctx context.Context, s *space, p *prior, h *search, o ondo.Options, walkers, moves int) (stages schedule) {
	top, starts := s.powers.Likelihood, p.draws
	count := max(0, int(math.Ceil(math.Log(top/p.reach)/math.Log(stageRatio))))
	first := &normal{centre: make([]float64, s.smooth), scales: slices.Repeat([]float64{0.1}, s.smooth), longest: 10}
	if p.vague {
		starts, count = h.starts, 6
	} else {
		copy(first.scales, p.spreads)
		for _, j := range h.funnel.leaves {
			first.scales[j] = 1
		}
	}
	starts = slices.Clone(starts)
	o.Stream("starts", 0).Shuffle(len(starts), func(i, k int) { starts[i], starts[k] = starts[k], starts[i] })
	loose := *h.funnel
	loose.a, loose.b = make([]float64, len(loose.leaves)), make([]float64, len(loose.leaves))
	t := newTroupe(s, o, walkers, starts, only(&chart{funnel: &loose, normal: first, step: 0.2, mostSteps: rungSteps}, nil))
	for k := 0; k <= count && (k == 0 || ctx.Err() == nil); k++ {
		beta := top
		if k < count {
			beta = top * math.Pow(p.reach/top, 1-float64(k)/float64(count))
		}
		stages = append(stages, t.annealAt(ctx, beta, h.symmetry, moves))
	}
	return stages
}

// annealAt moves the walkers at one power of the likelihood, and fits a chart there.
func (t *troupe) annealAt(ctx context.Context, beta float64, labels symmetry, moves int) stage {
	t.powers.Likelihood = beta
	// Every labelling is sampled, so the chart has to suit them all alike.
	for _, w := range t.walkers {
		labels.scramble(w.rng, w.x)
	}
	t.rehearse(ctx, moves, true)
	t.refit(fitting{widest: 4}, false)
	t.rehearse(ctx, moves, true)
	logLiks := make([]float64, len(t.draws))
	for i, d := range t.draws {
		logLiks[i] = max(-math.MaxFloat64, possible(d.Logs.Likelihood))
	}
	return stage{beta, t.charts[0], t.states(), (quantile(logLiks, 0.9) - quantile(logLiks, 0.3)) / 1.8}
}

// hotterThan gives the stages at lower powers than beta.
func (s schedule) hotterThan(beta float64) schedule {
	return slices.DeleteFunc(slices.Clone(s), func(st stage) bool { return st.beta >= beta })
}

// ends are where the annealed walkers were last.
func (st stage) ends() []state { return slices.Clone(st.draws[len(st.draws)-troupeSize:]) }

// at is the coldest stage that is needed for a power.
func (s schedule) at(beta float64) *stage {
	k, _ := slices.BinarySearchFunc(s, beta/1.3, func(st stage, beta float64) int { return cmp.Compare(st.beta, beta) })
	return &s[min(k, len(s)-1)]
}

// gapWidth is a rung's step times the spread of the log-likelihood there.
const gapWidth = 0.75

// ladder guesses rungs from 0 to top.
func (s schedule) ladder(top float64) []float64 {
	betas := []float64{0}
	for beta := min(s[0].beta, top/2); beta < top/1.05; {
		betas = append(betas, beta)
		near := s.at(beta)
		beta *= 1 + min(2, max(0.05, gapWidth/(near.spread*near.beta)))
	}
	return append(betas, top)
}
