package image

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// pottsField is the Potts field on a region, whose local terms may be nil.
func pottsField(r region, levels int, coupling float64, local []float32) *field.Field {
	spec := field.Spec{States: levels, Strength: []float64{coupling}, Local: make([]float64, len(local))}
	for i, term := range local {
		spec.Local[i] = float64(term)
	}
	// Neither can fail: the region has pixels, and every term is finite.
	spec.Graph, _ = field.NewLattice(r.width, r.height, false)
	f, _ := field.New(spec)
	return f
}

// priorChain samples the Potts prior with cluster moves. Its beta is the coupling, and
// its log weight the number of neighbours that agree.
func priorChain(r region, levels int, rng *rand.Rand) *field.Chain {
	return pottsField(r, levels, 1, nil).NewChain(rng, nil)
}

// critical is the coupling above which one level of the Potts prior takes over the image.
func critical(levels int) float64 { return math.Log(1 + math.Sqrt(float64(levels))) }

const (
	// A learnt coupling lies between one that does nothing and one that lets almost no neighbours differ.
	weakest, strongest = 0.01, 8
	// The steps of matchAgreement, for an answer and for a candidate. The last third are averaged.
	finalMatchSteps, trialMatchSteps = 160, 96
)

// matchAgreement finds the coupling of greatest evidence, as Iba does: the one at which
// neighbours agree as often in the posterior as in the prior. If joint, the ground state
// stands for the posterior.
func (s *patches) matchAgreement(joint bool, steps int) float64 {
	// A minimum cut costs many sweeps, and the gain is low so that the chains keep up with the coupling.
	const cutEvery, gain = 16, 0.1
	averaged := steps / 3
	levels, edges := len(s.noise.levels), 0.0
	chains := make([]*field.Chain, len(s.all))
	posterior, prior := make([]float64, len(chains)), make([]float64, len(chains))
	for i, p := range s.all {
		chains[i] = priorChain(p.region, levels, p.rng)
		edges += float64(2*p.area() - p.width - p.height)
	}
	coupling, mean := critical(levels), 0.0
	for step := range steps {
		s.each(func(i int, p *patch) {
			if joint && step%cutEvery == 0 {
				best := make([]uint8, p.area())
				_ = s.noise.groundState(s.ctx, best, p.region, coupling) // the caller sees the context end
				for y := range p.height {
					copy(p.labels.Row(y), best[y*p.width:])
				}
			}
			p.labels.SetPrior(potts(coupling))
			if !joint {
				p.labels.sweep(1, localSweeps)
			}
			chains[i].Cluster(coupling)
			posterior[i], prior[i] = p.labels.agreements(), chains[i].LogLikelihood()
		})
		if s.noise.tabled() || step%8 == 0 { // without a table it costs many sweeps
			s.fitNoise()
		}
		// The logarithm of the prior's disagreements is nearly linear in the coupling.
		excess := math.Log((edges + 1 - floats.Sum(prior)) / (edges + 1 - floats.Sum(posterior)))
		coupling = min(max(coupling+gain*excess, weakest), strongest)
		if step >= steps-averaged {
			mean += coupling / float64(averaged)
		}
	}
	return mean
}

// logEvidence gives each run's estimate of the log marginal likelihood, by thermodynamic integration. With no
// coupling the pixels are independent; from there its derivative is the excess of agreements in the posterior
// over the prior. The coupling is raised and then lowered, so that the chains' lag behind it cancels.
func (s system) logEvidence(ctx context.Context, runs, steps int, o ondo.Options) []float64 {
	l, coupling, beta := s.noise.likelihoods(s.noise.whole(), nil), s.prior.Couplings[0], s.beta()
	var start float64
	for site, greatest := range l.greatest {
		var sum float64
		for _, local := range l.Local[site*l.States:][:l.States] {
			sum += math.Exp(beta * float64(local))
		}
		start += beta*float64(greatest) + math.Log(sum/float64(l.States))
	}
	logs := make([]float64, runs)
	parallel.For(o.Threads, runs, func(_, run int) {
		rng := o.Stream("evidence", run)
		posterior, prior := chain{l.NewChain(rng)}, priorChain(l.region, l.States, rng)
		logs[run] = start
		for step := 0; step < 2*steps && coupling > 0 && ctx.Err() == nil; step++ {
			now := coupling * (float64(min(step, 2*steps-1-step)) + 0.5) / float64(steps)
			posterior.SetPrior(potts(now))
			posterior.sweep(beta, 2)
			prior.Cluster(beta * now)
			logs[run] += (posterior.agreements() - prior.LogLikelihood()) * beta * coupling / float64(2*steps)
		}
	})
	return logs
}
