package gibbs

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/bridge"
)

// Charted is what [Bridge] needs of a system.
type Charted interface {
	ondo.Density
	// Chart finds the posterior's main mode.
	Chart(context.Context, ondo.Options) (Chart, error)
}

// Chart is coordinates in which a posterior is roughly normal.
type Chart interface {
	// NewChain starts a chain near the mode. Its draws lie within the chart.
	NewChain(rng *rand.Rand, index int) Chain
	// Doubts say why the mode may not be the main one.
	Doubts() []string
	// Point gives a draw's coordinates.
	Point(draw []float64) []float64
	// Draw undoes Point, or returns nil outside the chart. logVolume is the logarithm
	// of the Jacobian, times the number of copies of the chart that symmetry makes.
	Draw(point []float64) (draw []float64, logVolume float64)
}

// Bridge is the engine named "bridge": a system's own chains, and a free energy by
// bridge sampling between them and a normal distribution that is fitted to them.
//
// It suits a posterior with one mode, symmetries apart, and costs far less than a
// ladder of temperatures. A mode that no chain visits is left out.
type Bridge struct{}

// Name implements [ondo.Engine].
func (Bridge) Name() string { return "bridge" }

// Suits implements [ondo.Engine].
func (Bridge) Suits(s ondo.System) bool {
	_, ok := s.(Charted)
	return ok && ondo.InverseTemperature(s) == 1
}

// Start implements [ondo.Engine].
func (Bridge) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	chart, err := s.(Charted).Chart(ctx, o)
	if err != nil {
		return nil, err
	}
	chains := make([]Chain, trace.Runs(ondo.Cost(s)))
	for i := range chains {
		chains[i] = chart.NewChain(o.Stream("chain", i), i)
	}
	runs := &sampler{Trace: trace.New(s, len(chains), o), cost: ondo.Cost(s), threads: o.Threads, chains: chains}
	return &bridged{sampler: runs, system: s.(Charted), chart: chart, options: o}, nil
}

type bridged struct {
	*sampler
	system  Charted
	chart   Chart
	options ondo.Options
	// logTotals holds the log marginal likelihood, and then the same with each run left out.
	logTotals []float64
	overlap   float64
	// weighed is the length of the runs when they were last weighed.
	weighed int
}

// Plan allows short runs, since they start at the mode.
func (b *bridged) Plan() (first, most int) { return trace.Plan(2*b.cost*float64(len(b.chains)), 16) }

func (b *bridged) Advance(ctx context.Context, sweeps int) {
	b.sampler.Advance(ctx, sweeps)
	// Runs that were cut short are weighed with few proposals, or not again.
	if b.sweeps > b.weighed && (ctx.Err() == nil || b.logTotals == nil) {
		b.weigh(ctx)
		b.weighed = b.sweeps
	}
}

// weigh tries each run against a reference from the runs of the other parity, since
// one fitted to the same draws would bias the ratio.
func (b *bridged) weigh(ctx context.Context) {
	const leastProposals = 8
	points, logPosteriors := make([][][]float64, b.Runs()), make([][]float64, b.Runs())
	parallel.For(b.threads, b.Runs(), func(_, run int) {
		draws, logLiks := b.Kept(run)
		for i, draw := range draws {
			point := b.chart.Point(draw)
			if inside, logVolume := b.chart.Draw(point); inside != nil {
				points[run], logPosteriors[run] = append(points[run], point), append(logPosteriors[run], logLiks[i]+b.system.LogPrior(draw)+logVolume)
			}
		}
	})
	references := [2]*reference{fitReference(points, 1), fitReference(points, 0)}
	if references[0] == nil || references[1] == nil {
		return
	}
	in, out := make([]bridge.Side, b.Runs()), make([]bridge.Side, b.Runs())
	parallel.For(b.threads, b.Runs(), func(_, run int) {
		q, rng := references[run%2], b.options.Stream("reference", run)
		for i, point := range points[run] {
			out[run].Add(q.logDensity(point) - logPosteriors[run][i])
		}
		// Proposals are independent, and so worth more than the chain's draws.
		for i := 0; i < leastProposals || i < len(points[run])/2 && ctx.Err() == nil; i++ {
			proposal, logReference := q.draw(rng)
			logRatio := math.Inf(-1)
			if draw, logVolume := b.chart.Draw(proposal); draw != nil {
				logRatio = b.system.LogLikelihood(draw) + b.system.LogPrior(draw) + logVolume - logReference
			}
			in[run].Add(logRatio)
		}
	})
	b.logTotals, b.overlap = estimate(in, out)
}

// estimate gives a log ratio and its jackknife. Where the two sides hardly overlap,
// the truth is only known to lie between their one-sided estimates. The jackknife is
// then spread to span them, and the lower is taken, which cannot win a comparison wrongly.
func estimate(in, out []bridge.Side) (logTotals []float64, overlap float64) {
	low, high := bridge.OneSided(in), -bridge.OneSided(out)
	if math.IsInf(low, -1) {
		low = high - math.Abs(high)
	}
	ratio := bridge.Bennett(in, out, low)
	logTotals = append([]float64{ratio.Value}, ratio.Without...)
	if ratio.Overlap >= 1 && ratio.Variance < math.Inf(1) {
		return logTotals, ratio.Overlap
	}
	logTotals[0] = low
	for run := range in {
		logTotals[1+run] = low + float64(1-2*(run%2))*max(1, (high-low)/2)/math.Sqrt(float64(len(in)))
	}
	return logTotals, ratio.Overlap
}

// Describe implements [ondo.Describer]. The chart's doubts are no part of the posterior's, since
// longer runs would not clear them.
func (b *bridged) Describe(result *ondo.Result, _ [][][]float64, _ ondo.Request) {
	if doubts := b.chart.Doubts(); doubts != nil {
		result.Trusted, result.Warnings = false, append(result.Warnings, doubts...)
	}
}

func (b *bridged) Posterior(target ondo.System) *ondo.Posterior {
	if b.logTotals == nil {
		return nil
	}
	p := b.Trace.Posterior(target, func(without int) float64 { return b.logTotals[1+without] })
	if p == nil {
		return nil
	}
	p.Sampling = ondo.Sampling{Runs: len(b.chains), Sweeps: b.sweeps}
	if b.overlap < 10 {
		p.Doubts = append(p.Doubts, "The posterior is too far from normal for its free energy to be measured from these runs.")
	}
	return p
}
