package ensemble

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// Replica is the part of a Markov chain that every ensemble needs.
type Replica interface {
	Explore(beta float64)
	LogLikelihood() float64
	Draw() []float64
}

// NewReplica starts a replica from a draw, or from the prior if that is nil.
type NewReplica func(rng *rand.Rand, start []float64) Replica

// Pilot is a quick annealing of independent runs, which chooses its own steps. It
// gives an ensemble its first ladder and its starts.
type Pilot struct {
	*Ladder
	// Draws holds each rung's last state in each run.
	Draws [][][]float64
	// Cold is set by [Survey].
	Cold *ColdChains
}

// pilotMoves is the number at each rung, after as many to settle there.
const pilotMoves = 4

// Survey is [Cool], after which every other run goes back from a cold start to the prior. The two halves lag on
// opposite sides of a first-order transition, so runs that start from them disagree until they have crossed it.
func Survey[R Replica](ctx context.Context, s ondo.System, newReplica func(*rand.Rand, []float64) R,
	spacing float64, runs int, o ondo.Options,
) (*Pilot, error) {
	p, err := Cool(ctx, newReplica, ondo.InverseTemperature(s), spacing, runs, o)
	if err != nil {
		return nil, err
	}
	start := func(rng *rand.Rand, draw []float64) Replica { return newReplica(rng, draw) }
	p.Cold = newColdChains(ctx, s, start, p.Draws[len(p.Betas)-1][:runs/2], o)
	parallel.For(o.Threads, runs/2, func(_, i int) {
		run, replica := 2*i+1, newReplica(o.Stream("heating", i), p.Cold.chains[i].Draw())
		for rung := len(p.Betas) - 1; rung > 0 && ctx.Err() == nil; rung-- {
			p.samples[rung][run], p.Draws[rung][run] = settle(ctx, replica, p.Betas[rung]), replica.Draw()
		}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	p.Measure(p.samples, o.Threads)
	return p, nil
}

// Cool anneals from the prior to an inverse temperature. It leaves the gaps unmeasured.
func Cool[R Replica](ctx context.Context, newReplica func(*rand.Rand, []float64) R,
	top, spacing float64, runs int, o ondo.Options,
) (*Pilot, error) {
	p := &Pilot{Ladder: &Ladder{Spacing: spacing}}
	replicas := make([]R, runs)
	for beta := 0.0; ctx.Err() == nil; {
		sample, draws := make(Sample, runs), make([][]float64, runs)
		parallel.For(o.Threads, runs, func(_, run int) {
			if beta == 0 {
				replicas[run] = newReplica(o.Stream("pilot", run), nil)
			}
			sample[run], draws[run] = settle(ctx, replicas[run], beta), replicas[run].Draw()
		})
		p.Betas, p.Draws, p.samples = append(p.Betas, beta), append(p.Draws, draws), append(p.samples, sample)
		if beta == top {
			break
		}
		// Steps grow as the rungs run out.
		step := spacing / spread(sorted(sample)) * math.Exp2(float64(max(0, len(p.Betas)-mostRungs*3/4))/4)
		if beta > 0 {
			step = min(step, beta*math.Exp2(float64(1+len(p.Betas)/32)))
		}
		if beta += min(step, top/2); beta > top-min(step, top/2)/4 {
			beta = top
		}
	}
	return p, ctx.Err()
}

// LogLiks lists what the runs saw at all the rungs, in rising order.
func (p *Pilot) LogLiks() []float64 { return sorted(slices.Concat(p.samples...)) }

func sorted(sample Sample) (logLiks []float64) {
	for _, point := range slices.Concat(sample...) {
		logLiks = append(logLiks, point.LogLik)
	}
	slices.Sort(logLiks)
	return logLiks
}

// settle moves a replica at one rung, and returns what it saw there.
func settle(ctx context.Context, r Replica, beta float64) (seen []Point) {
	// A likelihood that is zero on most of the prior needs many tries.
	for try := 0; beta > 0 && try < 1000 && !(r.LogLikelihood() > math.Inf(-1)) && ctx.Err() == nil; try++ {
		r.Explore(0)
	}
	for move := 0; move < 2*pilotMoves && ctx.Err() == nil; move++ {
		if r.Explore(beta); move >= pilotMoves || beta == 0 {
			logLik := r.LogLikelihood()
			if math.IsNaN(logLik) {
				logLik = math.Inf(-1)
			}
			seen = append(seen, Point{LogLik: logLik, Count: 1})
		}
	}
	return seen
}

// spread is the standard deviation of sorted values, if they are normal. It looks
// mostly at the upper half, since the lower may hold runs that are stuck, or the
// long tail of a wide prior.
func spread(sorted []float64) float64 {
	first, _ := slices.BinarySearch(sorted, -math.MaxFloat64)
	if sorted = sorted[first:]; len(sorted) < 2 {
		return 1e6
	}
	quantile := func(p float64) float64 { return sorted[int(p*float64(len(sorted)-1)+0.5)] }
	upper := (quantile(0.9) - quantile(0.3)) / 1.8
	if upper > 0 {
		return upper
	}
	return (quantile(0.9) - quantile(0.03)) / 3
}
