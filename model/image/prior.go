package image

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/field"
)

func (c candidate) priorKind() string {
	if len(c.prior.Couplings) > 1 {
		return widePrior
	}
	return pottsPrior
}

// sorted has the levels from dark to light, in case two have crossed.
func (c candidate) sorted() candidate {
	sorted := candidate{prior: c.prior.Scaled(1), noise: c.noise.clone(), elpd: c.elpd}
	slices.SortFunc(sorted.noise.levels, byBrightness)
	for k := range c.prior.Bias {
		sorted.prior.Bias[k] = c.prior.Bias[slices.Index(c.noise.levels, sorted.noise.levels[k])]
	}
	return sorted
}

// The steps of EM for one coupling, and for the wide prior's five, which are much alike and settle slowly.
const pottsSteps, wideSteps = 12, 36

// choosePrior returns the priors that it tried, the chosen one first.
func (s *patches) choosePrior(t task) []candidate {
	coupling := max(0, t.coupling)
	switch {
	case len(s.noise.levels) == 1:
	case t.coupling >= 0:
		s.restart(potts(coupling))
		s.settleNoise(potts(coupling), pottsSteps, localSweeps)
	case t.Tuning != ondo.LOO:
		s.restart(potts(searchCoupling))
		coupling = s.matchAgreement(t.Tuning == ondo.Joint, finalMatchSteps)
	default:
		return s.crossValidateThinned(t.priorKind)
	}
	return []candidate{{prior: potts(coupling), noise: s.noise}}
}

// A prior that is farBehind standard errors behind another will not catch up by being scaled, or weighed again.
// One that is farAhead leads by more than the bias of few runs could give it.
const farBehind, farAhead = 4, 10

// crossValidateThinned chooses the prior on as few pixels as will do. The noise needs them all, since a
// photograph's differs from place to place.
func (s *patches) crossValidateThinned(kind string) []candidate {
	const steps, sweeps = 3, 3
	if s.restart(potts(searchCoupling)); s.ctx.Err() != nil {
		return nil
	}
	thinned := s.thinned()
	tried := thinned.crossValidate(kind)
	if thinned != s {
		s.setNoise(tried[0].noise)
		s.settleNoise(tried[0].prior, steps, sweeps)
	}
	return tried
}

// crossValidate fits each prior of the kind allowed, and scales it to predict best.
func (s *patches) crossValidate(kind string) (tried []candidate) {
	var firsts []candidate
	if kind != widePrior {
		firsts = append(firsts, s.try(s.fitPrior(potts(searchCoupling), pottsSteps)))
	}
	if kind != pottsPrior {
		start := field.Stencil{Couplings: make([]float64, field.Rings), Bias: make([]float64, len(s.noise.levels))}
		start.Couplings[0], start.Couplings[1] = 0.75, 0.75 // the eight nearest pixels
		firsts = append(firsts, s.try(s.fitPrior(start, wideSteps)))
	}
	for i, first := range firsts {
		if behind := firsts[len(firsts)-1-i].elpd.minus(first.elpd); behind.Value > farBehind*behind.SE {
			tried = append(tried, first)
		} else {
			tried = simplerUnlessBeaten(tried, s.rescale(first))
		}
	}
	if kind == widePrior {
		return tried
	}
	return s.withRagged(tried, firsts[0])
}

// simplerUnlessBeaten joins two lists, each of which has its best first. The richer prior must lead by twice
// what chance would give, or the seed would choose between them.
func simplerUnlessBeaten(simpler, richer []candidate) []candidate {
	if simpler == nil || richer[0].elpd.minus(simpler[0].elpd).Value > 2*richer[0].elpd.nullSD(simpler[0].elpd) {
		return append(richer, simpler...)
	}
	return append(simpler, richer...)
}

func (s *patches) try(prior field.Stencil) candidate {
	return s.afresh(prior, 2, 3*measureEvery, false)
}

// fitPrior is stochastic EM: labels are drawn from the posterior, and the prior and the noise fitted to
// them, the prior by pseudo-likelihood (Besag 1975). The evidence would hold a real image's coupling near
// the critical one, so as to explain why it has several regions; the pseudo-likelihood asks only how smooth
// they are. The last quarter of the steps are averaged.
func (s *patches) fitPrior(prior field.Stencil, steps int) field.Stencil {
	parts := make([]field.Pseudolikelihood, len(s.all))
	mean, averaged := prior.Scaled(0), steps/4
	for step := range steps {
		s.sample(prior, localSweeps)
		s.each(func(i int, p *patch) { parts[i] = p.labels.Pseudolikelihood(prior) })
		if s.ctx.Err() != nil {
			break
		}
		prior = prior.NewtonStep(parts)
		if step%3 == 2 { // the noise has all but settled already
			s.fitNoise()
		}
		if step >= steps-averaged {
			floats.AddScaled(mean.Couplings, 1/float64(averaged), prior.Couplings)
			floats.AddScaled(mean.Bias, 1/float64(averaged), prior.Bias)
		}
	}
	return mean
}

// rescale weakens a prior, or else strengthens it, for as long as that gains half a standard error. It
// returns all that it tried, the best first.
func (s *patches) rescale(first candidate) []candidate {
	const stride, mostStrides = 1.15, 4 // up to a factor of 1.75
	s.setNoise(first.noise)
	tried := []candidate{first}
	for _, factor := range []float64{1 / stride, stride} {
		for range mostStrides {
			next := s.try(tried[0].prior.Scaled(factor))
			if gain := next.elpd.minus(tried[0].elpd); !(gain.Value > gain.SE/2) {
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

// withRagged adds the coupling of greatest evidence, for an image that is as ragged as the Potts prior's own
// draws. EM comes down from a smooth start too slowly to reach it, which leaves the probabilities of error too
// low. An image is not ragged if a prior somewhat weaker, and at most just ordered, predicts clearly worse.
func (s *patches) withRagged(tried []candidate, smooth candidate) []candidate {
	s.setNoise(smooth.noise.clone())
	weaker := potts(min(0.85*smooth.prior.Couplings[0], 1.1*critical(len(s.noise.levels))))
	s.settleNoise(weaker, 5, localSweeps)
	rough := s.continued(weaker, 6*measureEvery).elpd
	if behind, lead := smooth.elpd.minus(rough), tried[0].elpd.minus(rough); behind.Value > 2*behind.SE ||
		lead.Value > farAhead*lead.SE {
		return tried
	}
	ragged := s.try(potts(s.matchAgreement(false, trialMatchSteps)))
	if s.beats(tried[0], ragged) {
		return append(tried, ragged)
	}
	return slices.Insert(tried, 0, ragged)
}

// beats charges the first candidate a nat for each further parameter, as AIC does. The two may differ much in
// their errors and little in their predictions, so a close contest is weighed again, without the bias that
// favours the first.
func (s *patches) beats(a, b candidate) bool {
	const runs, updatesEach, longest = 4, 2e6, 150
	lead := a.elpd.minus(b.elpd)
	if -farBehind*lead.SE < lead.Value && lead.Value < farAhead*lead.SE {
		sweeps := min(max(updatesEach/s.noise.whole().area(), 4*measureEvery), longest)
		again := func(c candidate) elpd {
			s.setNoise(c.noise)
			return s.afresh(c.prior, runs, sweeps, true).elpd
		}
		lead = again(a).minus(again(b))
	}
	return lead.Value > float64(len(a.prior.Couplings)+len(a.prior.Bias)-1)
}
