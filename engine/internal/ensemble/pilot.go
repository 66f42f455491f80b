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

// Pilot is a quick annealing of independent runs, which chooses its own steps. It
// gives an ensemble its first ladder and its starts.
type Pilot struct {
	*Ladder
	// LogLiks holds what the runs saw at each rung, in rising order.
	LogLiks [][]float64
	// Draws holds each rung's last state in each run.
	Draws [][][]float64
}

// pilotMoves is the number at each rung, after as many to settle there.
const pilotMoves = 4

// Survey anneals from the prior to an inverse temperature.
func Survey[R Replica](ctx context.Context, newReplica func(*rand.Rand, []float64) R, top, spacing float64, runs int, o ondo.Options) (*Pilot, error) {
	p := &Pilot{Ladder: &Ladder{Spacing: spacing}}
	replicas := make([]R, runs)
	var samples []Sample
	for beta := 0.0; ctx.Err() == nil; {
		sample, draws := make(Sample, runs), make([][]float64, runs)
		parallel.For(o.Threads, runs, func(_, run int) {
			if beta == 0 {
				replicas[run] = newReplica(o.Stream("pilot", run), nil)
			}
			sample[run], draws[run] = settle(replicas[run], beta), replicas[run].Draw()
		})
		var logLiks []float64
		for _, point := range slices.Concat(sample...) {
			logLiks = append(logLiks, point.LogLik)
		}
		slices.Sort(logLiks)
		p.Betas, p.LogLiks, p.Draws, samples = append(p.Betas, beta), append(p.LogLiks, logLiks), append(p.Draws, draws), append(samples, sample)
		if beta == top {
			p.Measure(samples, o.Threads)
			break
		}
		// Steps grow as the rungs run out.
		step := spacing / spread(logLiks) * math.Exp2(float64(max(0, len(p.Betas)-mostRungs*3/4))/4)
		if beta > 0 {
			step = min(step, beta*math.Exp2(float64(1+len(p.Betas)/32)))
		}
		if beta += min(step, top/2); beta > top-min(step, top/2)/4 {
			beta = top
		}
	}
	return p, ctx.Err()
}

// settle moves a replica at one rung, and returns what it saw there.
func settle(r Replica, beta float64) (seen []Point) {
	// A likelihood that is zero on most of the prior needs many tries.
	for try := 0; beta > 0 && try < 1000 && !(r.LogLikelihood() > math.Inf(-1)); try++ {
		r.Explore(0)
	}
	for move := range 2 * pilotMoves {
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
