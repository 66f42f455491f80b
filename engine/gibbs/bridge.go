package gibbs

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/bridge"
)

// Bridgeable is what [Bridge] needs of a system.
type Bridgeable interface {
	ondo.Density
	trace.Collapsible
	// Transform finds the posterior's main mode, and coordinates around it.
	Transform(context.Context, ondo.Options) (Transform, error)
}

// Transform gives coordinates in which a posterior is roughly normal.
type Transform interface {
	// NewChain starts a chain near the mode. Its draws lie within the transform's domain.
	NewChain(rng *rand.Rand, index int) Chain
	// Warnings say why the mode may not be the main one.
	Warnings() []ondo.Warning
	// Point gives a draw's coordinates.
	Point(draw []float64) []float64
	// Draw undoes Point, or returns nil outside the domain. logVolume is the logarithm
	// of the Jacobian, times the number of copies of the domain that symmetry makes.
	Draw(point []float64) (draw []float64, logVolume float64)
	// Conditionals imputes the hidden variables for each draw, and mixes the posteriors given them.
	Conditionals(draws [][]float64, rng *rand.Rand) Reference
}

// Bridge is the engine named "bridge": a system's own chains, and a free energy by
// bridge sampling (Meng and Wong, 1996) between them and a reference that is fitted to them.
//
// It suits a posterior whose modes the chains move between, and costs far less than a
// ladder of temperatures. A mode that no chain visits is left out.
type Bridge struct {
	// MostWork is as for an [Engine]. Bounded runs give what they can: poor overlap widens the error, and
	// other settings are reweighted however roughly.
	MostWork float64
}

// Name implements [ondo.Engine].
func (Bridge) Name() string { return "bridge" }

// Suits implements [ondo.Engine].
func (Bridge) Suits(s ondo.System) bool {
	_, ok := s.(Bridgeable)
	return ok && ondo.InverseTemperature(s) == 1
}

// Start implements [ondo.Engine].
func (e Bridge) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	transform, err := s.(Bridgeable).Transform(ctx, o)
	if err != nil {
		return nil, err
	}
	runs := newSampler(s, o, transform.NewChain)
	runs.mostWork, runs.Stretch = e.MostWork, e.MostWork > 0
	return &bridged{sampler: runs, system: s.(Bridgeable), transform: transform, options: o}, nil
}

type bridged struct {
	*sampler
	system    Bridgeable
	transform Transform
	options   ondo.Options
	// logTotals holds the log marginal likelihood, and then the same with each run left out.
	logTotals []float64
	overlap   float64
	// weighed is the length of the runs when they were last weighed.
	weighed int
}

var _ ondo.Describer = (*bridged)(nil)

// Plan allows short runs, since they start at the mode.
func (b *bridged) Plan() ondo.RunPlan { return b.plan(16) }

func (b *bridged) Advance(ctx context.Context, sweeps int) {
	b.sampler.Advance(ctx, sweeps)
	// Weighing starts anew each time, so it waits for the runs to grow. Those that were cut short are weighed with few
	// proposals, or not again.
	const leastGrowth = 1.25
	hasGrown := float64(b.sweeps) > leastGrowth*float64(b.weighed)
	if hasGrown && ctx.Err() == nil || b.logTotals == nil && b.sweeps > b.weighed {
		b.weigh(ctx)
		b.weighed = b.sweeps
	}
}

func (b *bridged) locate(point []float64) (at Located, inside bool) {
	draw, logVolume := b.transform.Draw(point)
	if draw == nil {
		return at, false
	}
	return Located{Point: point, Draw: draw, LogPrior: b.system.LogPrior(draw) + logVolume}, true
}

// weigh tries each run against a reference from the runs of the other parity, since
// one fitted to the same draws would bias the ratio.
func (b *bridged) weigh(ctx context.Context) {
	points, located := make([][][]float64, b.Runs()), make([][]Located, b.Runs())
	logLiks := make([][]float64, b.Runs())
	parallel.For(b.threads, b.Runs(), func(_, run int) {
		draws, logs := b.Kept(run)
		for _, i := range lists.Thin(numerics.Range(0, len(draws)), max(leastWeighed, len(draws)/drawsPerWeighed)) {
			if at, inside := b.locate(b.transform.Point(draws[i])); inside {
				points[run], located[run] = append(points[run], at.Point), append(located[run], at)
				logLiks[run] = append(logLiks[run], logs[i])
			}
		}
	})
	references := [2]Reference{b.reference(ctx, points, 1), b.reference(ctx, points, 0)}
	if references[0] == nil || references[1] == nil {
		return
	}
	in, out := make([]bridge.Side, b.Runs()), make([]bridge.Side, b.Runs())
	parallel.For(b.threads, b.Runs(), func(_, run int) {
		q, rng := references[run%2], b.options.Stream("reference", run)
		for i, at := range located[run] {
			out[run].Add(q.LogDensity(at) - at.LogPrior - logLiks[run][i])
		}
		in[run] = b.propose(ctx, q, rng, max(len(points[run])/2, b.sweeps/sweepsPerProposal))
	})
	b.logTotals, b.overlap = estimate(in, out)
	unseen := unmixedError(points)
	if b.mostWork > 0 && b.overlap < leastOverlap {
		unseen = math.Hypot(unseen, stuckError)
	}
	widen(b.logTotals[1:], unseen, b.options.Stream("unmixed", 0))
}

const (
	// Weighing a draw costs about as much as a sweep on short data, and neighbours are alike. So a run with more than
	// leastWeighed draws is thinned.
	leastWeighed, drawsPerWeighed = 128, 3
	// Proposals are independent, and so worth more than the chain's draws. They keep growing in
	// number once those are thinned.
	sweepsPerProposal = 8
	// proposalBatch is the number of proposals between looks at the context, and the least made.
	proposalBatch = 8
	// Each conditional costs a product for each parameter at every point. So many of them take
	// about as long as the rest of a point's work on short data.
	mostConditionals = 256
	// leastOverlap is the effective draws that must tie the two sides, or the error is itself a guess.
	leastOverlap = 10
)

// reference is fitted to the runs of one parity, and is nil if they are too short.
func (b *bridged) reference(ctx context.Context, points [][][]float64, parity int) Reference {
	fitted := fitNormal(points, parity)
	if fitted == nil {
		return nil
	}
	var draws [][]float64
	for run := parity; run < b.Runs(); run += 2 {
		kept, _ := b.Kept(run)
		draws = append(draws, kept...)
	}
	// Long data make each conditional too narrow to be worth its sweep.
	chosen := lists.Thin(draws, min(mostConditionals, len(draws)/4, int(roundWork*10/b.cost)))
	if len(chosen) < proposalBatch || ctx.Err() != nil {
		return fitted
	}
	return equalMixture{fitted, b.transform.Conditionals(chosen, b.options.Stream("conditionals", parity))}
}

// propose weighs some draws of a reference by the posterior.
func (b *bridged) propose(ctx context.Context, q Reference, rng *rand.Rand, count int) (side bridge.Side) {
	for side.Attempts == 0 || side.Attempts < count && ctx.Err() == nil {
		for _, point := range q.Sample(rng, proposalBatch) {
			logRatio := math.Inf(-1)
			if at, inside := b.locate(point); inside {
				logRatio = b.system.LogLikelihood(at.Draw) + at.LogPrior - q.LogDensity(at)
			}
			side.Add(logRatio)
		}
	}
	return side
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

// Describe implements [ondo.Describer]. The transform's warnings are no part of the posterior's, since
// longer runs would not clear them.
func (b *bridged) Describe(result *ondo.Result, _ [][][]float64, _ ondo.Request) {
	if warnings := b.transform.Warnings(); warnings != nil {
		result.Trusted = false
		result.Warn(warnings...)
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
	if b.overlap < leastOverlap && b.mostWork == 0 {
		p.Warnings = append(p.Warnings, ondo.Warn("poor_overlap",
			"The posterior is too far from normal for its free energy to be measured from these runs.").
			With("overlap", b.overlap))
	}
	return p
}
