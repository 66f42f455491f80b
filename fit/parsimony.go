package fit

import (
	"slices"

	"github.com/ondo-bayes/ondo"
)

// logPrior is that of a candidate's size, but for a constant.
func (f *Fit) logPrior(c candidate) float64 {
	if model, ok := f.model.(ondo.Parsimonious); ok && f.size != "" {
		return model.LogSizePrior(int(c.system.Settings().Number(f.size, 1)))
	}
	return 0
}

// score is a candidate's log posterior probability, but for a constant.
func (f *Fit) score(c candidate) float64 { return c.posterior.Weights.LogTotal() + f.logPrior(c) }

// weighted is a candidate's posterior, times the prior probability of its size.
func (f *Fit) weighted(c candidate) *ondo.Posterior {
	if logPrior := f.logPrior(c); logPrior != 0 {
		return shifted(c.posterior, logPrior)
	}
	return c.posterior
}

// shifted is a copy of a posterior, with a number added to every log weight.
func shifted(posterior *ondo.Posterior, by float64) *ondo.Posterior {
	scaled := func(w ondo.Weights) ondo.Weights {
		w = slices.Clone(w)
		for phase := range w {
			w[phase].Log += by
		}
		return w
	}
	p := *posterior
	p.Weights, p.Jackknife = scaled(p.Weights), slices.Clone(p.Jackknife)
	for run, w := range p.Jackknife {
		p.Jackknife[run] = scaled(w)
	}
	return &p
}
