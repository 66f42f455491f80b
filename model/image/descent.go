package image

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/multigrid"
	"github.com/ondo-bayes/ondo/field"
)

func potts(coupling float64) field.Stencil { return field.Stencil{Couplings: []float64{coupling}} }

// blocks is a grid whose sites are squares of pixels.
type blocks struct {
	*field.WideChain
	side int
	rng  *rand.Rand
}

const (
	// widestBlock is about the size below which single pixels can turn a region by themselves.
	widestBlock = 4
	// tension is the cost in nats of each pixel's length of boundary between blocks. It is
	// low, since a false region melts more readily than a lost one forms.
	tension = 0.6
	// The prior rises from the share melt of its strength, in stages of some sweeps.
	melt        = 0.55
	stages      = 5
	stageSweeps = 5
)

func (b *blocks) Coarser() multigrid.Grid {
	if b.side >= widestBlock {
		return nil
	}
	return &blocks{b.Wide.Coarser().NewChain(b.rng), 2 * b.side, b.rng}
}

func (b *blocks) Settle(coarser multigrid.Grid) {
	if coarser == nil {
		b.relax(field.Stencil{}, 1, 1)
	} else {
		b.Refine(coarser.(*blocks).WideChain)
	}
	b.relax(potts(tension*float64(b.side)), 1, 4)
}

func (b *blocks) relax(prior field.Stencil, beta float64, sweeps int) {
	b.Aim(prior)
	b.sweep(beta, sweeps)
}

func (b *blocks) sweep(beta float64, sweeps int) {
	for range sweeps {
		b.HeatBath(beta)
	}
}

// run is one descent to single pixels, and what it then measures.
type run struct {
	blocks
	prior field.Stencil
	beta  float64
	// core is the part, in the run's own coordinates, whose energy is measured.
	core      region
	marginals []float64
	weight    ondo.Weight
}

func newRun(e *evidence, prior field.Stencil, rng *rand.Rand) *run {
	return &run{blocks: blocks{e.NewChain(rng), 1, rng}, prior: prior, beta: 1}
}

// Settle brings the prior in by stages. While it is weak, lines thinner than a block can
// form; at full strength it would let no boundary move far.
func (r *run) Settle(coarser multigrid.Grid) {
	r.Refine(coarser.(*blocks).WideChain)
	beta, strength := min(1, r.beta), melt
	r.relax(r.prior.Scaled(strength), beta, stageSweeps)
	for stage := range stages {
		next := melt + (1-melt)*float64(stage+1)/stages
		r.Scale(next / strength)
		strength = next
		r.sweep(beta, stageSweeps)
	}
	for beta < r.beta {
		beta = min(1.25*beta, r.beta)
		r.sweep(beta, stageSweeps)
	}
}

// measureEvery is the number of sweeps between measurements, which cost a few each.
const measureEvery = 6

func (r *run) Measure(ctx context.Context, sweeps int) {
	r.marginals = make([]float64, len(r.Local))
	var energies []float64
	for left := sweeps - 1; left >= 0 && ctx.Err() == nil; left-- {
		if r.HeatBath(r.beta); left%measureEvery == 0 {
			r.AddConditionals(r.marginals)
			var energy float64
			for y := range r.core.height {
				local, prior := r.LogWeights(r.core.top+y, r.core.left, r.core.left+r.core.width)
				energy += local + prior
			}
			energies = append(energies, energy)
		}
	}
	for i := range r.marginals {
		r.marginals[i] /= float64(len(energies))
	}
	if len(energies) > 1 {
		r.weight.Mean, r.weight.Variance = stat.MeanVariance(energies, nil)
	}
}

// leftOut is the log probability of a site's pixel given all the others. Dividing the
// marginal by the pixel's own likelihood leaves what the others say of its label.
func (e *evidence) leftOut(site int, marginals []float64) float64 {
	var odds float64
	for k, local := range e.Local[site*e.States:][:e.States] {
		if p := marginals[site*e.States+k]; local == 0 {
			odds += p
		} else {
			odds += p * math.Exp(-float64(local))
		}
	}
	return float64(e.tops[site]) - math.Log(odds)
}
