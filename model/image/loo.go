package image

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// candidate is a prior and a noise, and how well they predict.
type candidate struct {
	prior field.Stencil
	noise *noise
	elpd  elpd
	// mingled is true if the boundary between two levels costs more than telling them apart gains.
	mingled bool
}

// elpd is the log probability of each pixel given all the others. It is summed over cells of
// neighbouring pixels, whose errors are not independent.
type elpd []float64

// cellSide is wider than the reach of either prior.
const cellSide = 8

// minus is how much better a predicts than b, with its standard error.
func (a elpd) minus(b elpd) ondo.Estimate {
	gaps := floats.SubTo(make([]float64, len(a)), a, b)
	if len(gaps) < 2 {
		return ondo.Estimate{Value: floats.Sum(gaps)}
	}
	return ondo.Estimate{Value: floats.Sum(gaps), SE: math.Sqrt(float64(len(gaps)) * stat.Variance(gaps, nil))}
}

// nullSD is the standard deviation of a's lead if the two were equally good. It goes by the
// cells that are behind, since a small object makes a few cells lead by a great deal.
func (a elpd) nullSD(b elpd) float64 {
	var squares float64
	for i := range a {
		squares += math.Pow(min(0, a[i]-b[i]), 2)
	}
	return math.Sqrt(2 * squares)
}

// leftOut is the log probability of a site's pixel given all the others. Dividing the
// marginal by the pixel's own likelihood leaves what the others say of its label.
func (l *likelihoods) leftOut(site int, marginals []float64) float64 {
	var odds float64
	for k, local := range l.Local[site*l.States:][:l.States] {
		if p := marginals[site*l.States+k]; local == 0 {
			odds += p
		} else {
			odds += p * math.Exp(-float64(local))
		}
	}
	return float64(l.greatest[site]) - math.Log(odds)
}

func (r region) cells() elpd { return make(elpd, (r.width/cellSide+1)*(r.height/cellSide+1)) }

func (l *likelihoods) elpd(marginals []float64) elpd {
	cells, across := l.cells(), l.width/cellSide+1
	for y := range l.height {
		for x := range l.width {
			cells[y/cellSide*across+x/cellSide] += l.leftOut(y*l.width+x, marginals)
		}
	}
	return cells
}

// weigh makes a candidate of a prior and the present noise, from some function of each patch.
func (s *patches) weigh(prior field.Stencil, of func(i int, p *patch) elpd) candidate {
	parts := make([]elpd, len(s.all))
	for i, p := range s.all {
		parts[i] = p.cells() // in case the context ends
	}
	s.each(func(i int, p *patch) { parts[i] = of(i, p) })
	return candidate{prior: prior, noise: s.noise.clone(), elpd: slices.Concat(parts...)}
}

// continued weighs a prior by carrying on the patches' own chains.
func (s *patches) continued(prior field.Stencil, sweeps int) candidate {
	return s.weigh(prior, func(_ int, p *patch) elpd {
		p.labels.SetPrior(prior)
		marginals, _ := p.labels.measure(s.ctx, 1, sweeps, region{})
		return p.elpd(marginals)
	})
}

// afresh weighs a prior by new runs. A pixel sways the labels around it, which then seem to predict it, the
// more so under a stiff prior. That bias falls as one over the number of runs, and can be taken out.
func (s *patches) afresh(prior field.Stencil, runs, sweeps int, unbiased bool) candidate {
	return s.weigh(prior, func(i int, p *patch) elpd {
		own := make([][]float64, runs)
		for run := range own {
			c := startChain(p.Wide, prior, 1, s.options.Stream("score", i*runs+run))
			own[run], _ = c.measure(s.ctx, 1, sweeps, region{})
		}
		together := p.elpd(numerics.Average(make([]float64, len(p.Local)), own))
		if unbiased {
			floats.Scale(float64(runs)/float64(runs-1), together)
			for _, marginals := range own {
				floats.AddScaled(together, -1/float64(runs*(runs-1)), p.elpd(marginals))
			}
		}
		return together
	})
}
