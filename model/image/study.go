package image

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/multigrid"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// study learns from patches of an image, each with a chain of labels. Once its context
// ends it does no more work, and what it returns means nothing.
type study struct {
	ctx     context.Context
	options ondo.Options
	noise   *noise
	patches []*patch
}

type patch struct {
	*evidence
	labels *field.WideChain
	rng    *rand.Rand
}

func newStudy(ctx context.Context, n *noise, regions []region, o ondo.Options) *study {
	s := &study{ctx: ctx, options: o, noise: n}
	for i, r := range regions {
		s.patches = append(s.patches, &patch{evidence: n.observe(r, nil), rng: o.Stream("patch", i)})
	}
	return s
}

func (s *study) each(do func(i int, p *patch)) {
	parallel.For(s.options.Threads, len(s.patches), func(_, i int) {
		if s.ctx.Err() == nil {
			do(i, s.patches[i])
		}
	})
}

// restart labels every patch afresh.
func (s *study) restart(prior field.Stencil) {
	s.each(func(_ int, p *patch) {
		r := newRun(p.evidence, prior, p.rng)
		multigrid.Descend(r)
		p.labels = r.WideChain
	})
}

func (s *study) sample(prior field.Stencil, sweeps int) {
	s.each(func(_ int, p *patch) { (&blocks{WideChain: p.labels}).relax(prior, 1, sweeps) })
}

// fitNoise fits the noise to the present labels, and returns the levels' sizes.
func (s *study) fitNoise() []float64 {
	parts := make([]residuals, len(s.patches))
	s.each(func(i int, p *patch) { parts[i] = s.noise.measure(p.region, p.labels) })
	counts := s.noise.improve(parts)
	s.each(func(_ int, p *patch) { s.noise.observe(p.region, p.evidence) })
	return counts
}

// fitPrior is stochastic EM: labels are drawn from the posterior, and the prior and the
// noise fitted to them, the prior by pseudo-likelihood. The evidence would hold a
// real image's coupling near the critical one, so as to explain why it has several
// regions; the pseudo-likelihood asks only how smooth they are.
func (s *study) fitPrior(prior field.Stencil, steps int) field.Stencil {
	parts := make([]field.Pseudolikelihood, len(s.patches))
	mean, averaged := prior.Scaled(0), max(1, steps/4)
	for step := range steps {
		s.sample(prior, 4)
		s.each(func(i int, p *patch) { parts[i] = p.labels.Pseudolikelihood(prior) })
		if s.ctx.Err() != nil {
			break
		}
		if prior = prior.Improved(parts); step%3 == 2 {
			s.fitNoise()
		}
		if step >= steps-averaged {
			floats.AddScaled(mean.Couplings, 1/float64(averaged), prior.Couplings)
			floats.AddScaled(mean.Bias, 1/float64(averaged), prior.Bias)
		}
	}
	return mean
}

// score is how well each pixel is predicted from all the others, as log probabilities
// summed over cells of neighbouring pixels, whose errors are not independent.
type score []float64

const cellSide = 8

// lead is how much better than another the score is, with its standard error.
func (a score) lead(b score) ondo.Estimate {
	gaps := floats.SubTo(make([]float64, len(a)), a, b)
	if len(gaps) < 2 {
		return ondo.Estimate{Value: floats.Sum(gaps)}
	}
	return ondo.Estimate{Value: floats.Sum(gaps), SE: math.Sqrt(float64(len(gaps)) * stat.Variance(gaps, nil))}
}

// chance is the standard deviation of the lead if the two were equally good. It goes by the
// cells that are behind, since a small object makes a few cells lead by a great deal.
func (a score) chance(b score) float64 {
	var squares float64
	for i := range a {
		squares += math.Pow(min(0, a[i]-b[i]), 2)
	}
	return math.Sqrt(2 * squares)
}

// score averages some runs, which start afresh or, if there are none, from the patches' labels.
func (s *study) score(prior field.Stencil, runs, sweeps int) score {
	together, _ := s.scores(prior, runs, sweeps, false)
	return together
}

// fairScore takes out a bias. A pixel sways the labels around it, which then seem to predict
// it, the more so under a stiff prior; and that falls as one over the number of runs.
func (s *study) fairScore(prior field.Stencil, runs, sweeps int) score {
	together, alone := s.scores(prior, runs, sweeps, true)
	for i := range together {
		together[i] -= (alone[i]/float64(runs) - together[i]) / float64(runs-1)
	}
	return together
}

// scores gives that of the runs together and, if asked, the sum of their own.
func (s *study) scores(prior field.Stencil, runs, sweeps int, singly bool) (together, alone score) {
	parts, singles := make([]score, len(s.patches)), make([]score, len(s.patches))
	for i, p := range s.patches {
		parts[i] = make(score, (p.width/cellSide+1)*(p.height/cellSide+1))
		singles[i] = slices.Clone(parts[i])
	}
	s.each(func(i int, p *patch) {
		marginals := make([]float64, len(p.Local))
		for index := range max(1, runs) {
			r := &run{blocks: blocks{WideChain: p.labels}, beta: 1}
			if runs > 0 {
				r = newRun(p.evidence, prior, s.options.Stream("score", i*runs+index))
				multigrid.Descend(r)
			} else {
				r.Aim(prior)
			}
			r.Measure(s.ctx, sweeps)
			floats.AddScaled(marginals, 1/float64(max(1, runs)), r.marginals)
			if singly {
				singles[i].add(p.evidence, r.marginals)
			}
		}
		parts[i].add(p.evidence, marginals)
	})
	return slices.Concat(parts...), slices.Concat(singles...)
}

func (a score) add(e *evidence, marginals []float64) {
	for y := range e.height {
		cells := a[y/cellSide*(e.width/cellSide+1):]
		for x := range e.width {
			cells[x/cellSide] += e.leftOut(y*e.width+x, marginals)
		}
	}
}

// trial is a prior, and the noise that goes with it, that has been scored.
type trial struct {
	name  string
	prior field.Stencil
	noise *noise
	score score
}

func (s *study) try(name string, prior field.Stencil) trial {
	return trial{name, prior, s.noise.clone(), s.score(prior, 2, 18)}
}

// strengthen scales a prior up or down for as long as that predicts better, and returns
// all that it tried, the best first.
func (s *study) strengthen(first trial) []trial {
	const most = 4
	tried := []trial{first}
	for _, factor := range []float64{1 / 1.15, 1.15} {
		for range most {
			next := s.try(first.name, tried[0].prior.Scaled(factor))
			if lead := next.score.lead(tried[0].score); !(lead.Value > lead.SE*0.5) {
				tried = append(tried, next)
				break
			}
			tried = slices.Insert(tried, 0, next)
		}
		if tried[0].prior.Couplings[0] != first.prior.Couplings[0] {
			break
		}
	}
	return tried
}
