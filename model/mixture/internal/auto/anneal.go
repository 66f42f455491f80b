package auto

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/stats/bridge"
)

// This file measures how far the free energy lies below a variational bound, by annealed importance sampling
// (Neal 2001) in both directions (Crooks 2000).
//
// Let S and H be the stats and the mean eta of the variational posterior. Along its geometric path to the true one,
// at β, eta is drawn given (1-β)S + βs, and the stats s given (1-β)H + β eta: both are plain Gibbs steps. The log
// density's derivative in β is (eta-H)·(s-S), whose mean integrates to the gap.
//
// Of the k! labellings of a partition, only the one that best matches H is counted. No cluster may be empty.

// chain is the state of a Gibbs sampler.
type chain struct{ eta, stats, spare []float64 }

func (c chain) clone() chain {
	return chain{slices.Clone(c.eta), slices.Clone(c.stats), slices.Clone(c.spare)}
}

// sweep is one of Gibbs sampling at the posterior. It returns the log-likelihood of the new parameters.
func (w *Worker) sweep(c *chain, rng *random) float64 {
	w.Draw(c.eta, c.stats, rng.Rand)
	return w.reallocate(c, c.eta, rng)
}

// reallocate draws the stats, but keeps the old ones if a cluster would be empty, as Metropolis's rule would.
func (w *Worker) reallocate(c *chain, eta []float64, rng *random) (logLikelihood float64) {
	logLikelihood = w.drawPass(c.spare, eta, rng)
	if w.isOccupied(c.spare) && numerics.Finite(logLikelihood) {
		c.stats, c.spare = c.spare, c.stats
	}
	return logLikelihood
}

func (m *Model) isOccupied(stats []float64) bool { return floats.Min(m.Parts(stats).Weights) > 0 }

// path joins an optimum to the posterior.
type path struct {
	*optimum
	eta []float64
	// betas rises from 0 to 1, with a half sweep at each of those between.
	betas []float64
}

func newPath(w *Worker, o *optimum, sweeps int) *path {
	w.Use(o.Model)
	p := &path{optimum: o, eta: w.NewVector()}
	w.Expected(p.eta, o.stats)
	// The steps shorten towards the posterior, where overlapping clusters make the chain slow.
	p.betas = lists.Make(2*sweeps+2, func(i int) float64 { return 1 - math.Pow(1-float64(i)/float64(2*sweeps+1), 2) })
	return p
}

// derivative is that of the log density in β.
func (p *path) derivative(c *chain) (sum float64) {
	for i, eta := range c.eta {
		sum += (eta - p.eta[i]) * (c.stats[i] - p.stats[i])
	}
	return sum
}

// step makes half a sweep at one of the betas.
func (p *path) step(w *Worker, c *chain, i int, mixed []float64, rng *random) {
	beta := p.betas[i]
	if i%2 == 1 {
		floats.AddScaled(floats.ScaleTo(mixed, 1-beta, p.stats), beta, c.stats)
		w.Draw(c.eta, mixed, rng.Rand)
		return
	}
	floats.AddScaled(floats.ScaleTo(mixed, 1-beta, p.eta), beta, c.eta)
	w.reallocate(c, mixed, rng)
}

// forward anneals from the variational posterior, and returns its log weight, which is -Inf for a failure. ok is
// false if it did not start.
func (p *path) forward(ctx context.Context, w *Worker, rng *random) (c chain, logWeight float64, ok bool) {
	c = chain{w.NewVector(), w.NewVector(), w.NewVector()}
	w.Draw(c.eta, p.stats, rng.Rand)
	w.drawPass(c.stats, p.eta, rng)
	if !w.isOccupied(c.stats) {
		return c, math.Inf(-1), false
	}
	mixed := w.NewVector()
	for i := 1; i < len(p.betas) && ctx.Err() == nil; i++ {
		logWeight += (p.betas[i] - p.betas[i-1]) * p.derivative(&c)
		if i < len(p.betas)-1 {
			p.step(w, &c, i, mixed, rng)
		}
	}
	if p.relabel(&c) {
		logWeight = math.Inf(-1)
	}
	return c, logWeight, true
}

// backward anneals from a posterior draw, by the same steps in reverse.
func (p *path) backward(ctx context.Context, w *Worker, c chain, rng *random) (logWeight float64) {
	mixed := w.NewVector()
	for i := len(p.betas) - 1; i > 0 && ctx.Err() == nil; i-- {
		if i < len(p.betas)-1 {
			p.step(w, &c, i, mixed, rng)
		}
		logWeight -= (p.betas[i] - p.betas[i-1]) * p.derivative(&c)
	}
	return logWeight
}

// relabel gives the clusters the labels that best match the optimum's, and reports whether they had others.
func (p *path) relabel(c *chain) (changed bool) {
	k := p.Clusters()
	fits, order := make([]float64, k*k), make([]int, k)
	for at := range fits {
		fits[at] = linalg.Dot(p.Cluster(p.eta, at/k), p.Cluster(c.stats, at%k)) +
			p.Parts(p.eta).Weights[at/k]*p.Parts(c.stats).Weights[at%k]
	}
	new(assign.Solver).Best(order, fits)
	if slices.IsSorted(order) {
		return false
	}
	c.eta, c.stats = p.permuted(c.eta, order), p.permuted(c.stats, order)
	return true
}

// run is one independent sampler: a chain at the posterior, and annealing to and from it.
type run struct {
	rng               *random
	chain             chain
	forward, backward bridge.Side
	// kept holds the chain's stats at every stride-th sweep, and logLikelihoods has one for every sweep.
	kept           [][]float64
	stride         int
	logLikelihoods []float64
	rounds         int
}

// mostKept bounds a run's kept stats, and keptNumbers their length in all.
const mostKept, keptNumbers = 256, 1_000_000

// round anneals forward, advances the chain by as many sweeps, and anneals back from there.
func (r *run) round(ctx context.Context, w *Worker, p *path) {
	end, logWeight, started := p.forward(ctx, w, r.rng)
	if r.stride == 0 {
		r.chain, r.stride = end, 1
		if !started {
			r.chain.stats = slices.Clone(p.stats)
		}
	}
	for sweep := 0; sweep < len(p.betas)/2-1 && (ctx.Err() == nil || r.kept == nil); sweep++ {
		r.logLikelihoods = append(r.logLikelihoods, w.sweep(&r.chain, r.rng))
		if len(r.logLikelihoods)%r.stride == 0 {
			p.relabel(&r.chain)
			r.keep()
		}
	}
	p.relabel(&r.chain)
	backward := p.backward(ctx, w, r.chain.clone(), r.rng)
	if ctx.Err() == nil {
		r.forward.Add(logWeight)
		r.backward.Add(backward)
		r.rounds++
	}
}

// keep stores the chain's stats, and halves the store when it is full.
func (r *run) keep() {
	r.kept = append(r.kept, slices.Clone(r.chain.stats))
	if most := 2 * min(mostKept/2, max(8, keptNumbers/len(r.chain.stats)/2)); len(r.kept) == most {
		for i := range most / 2 {
			r.kept[i] = r.kept[2*i+1]
		}
		r.kept, r.stride = r.kept[:most/2], 2*r.stride
	}
}

// gap estimates how far the free energy is below the bound. measured is false if no annealing has succeeded.
func gap(runs []*run) (value, se float64, measured bool) {
	var forward, backward bridge.Side
	for _, r := range runs {
		forward.Join(r.forward)
		backward.Join(r.backward)
	}
	if len(forward.LogRatios) < 2 || len(backward.LogRatios) < 2 {
		return 0, 0, false
	}
	low, high := bridge.OneSided([]bridge.Side{forward}), -bridge.OneSided([]bridge.Side{backward})
	forwards := lists.Map(runs, func(r *run) bridge.Side { return r.forward })
	ratio := bridge.Bennett(forwards, lists.Map(runs, func(r *run) bridge.Side { return r.backward }), (low+high)/2)
	// Each direction alone errs to its own side, so they bracket the truth even where they do not overlap.
	bracket := math.Hypot((high-low)/2, stat.StdDev(backward.LogRatios, nil))
	if !(math.Sqrt(ratio.Variance) < bracket) && high > low {
		return (low + high) / 2, bracket, true
	}
	return ratio.Value, math.Sqrt(ratio.Variance), numerics.Finite(ratio.Variance)
}
