package image

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// Multigrid is the engine named "multigrid". It makes independent runs from coarse blocks down to single
// pixels, a tile at a time, and keeps their marginals but no draws.
type Multigrid struct{}

// Name implements [ondo.Engine].
func (Multigrid) Name() string { return "multigrid" }

// Suits implements [ondo.Engine].
func (Multigrid) Suits(s ondo.System) bool {
	_, ok := s.(system)
	return ok
}

// A tile is sampled with a margin, across which a label has all but no influence. It adds about a fifth.
const tileSide, margin = 320, 16

// Start implements [ondo.Engine].
func (Multigrid) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	r, err := s.(system).newRestoration(ctx)
	// Stiff boundaries move slowly, so that many short runs are worth more than a few long ones.
	// A run's cost is in its pixels and, past a few, its levels.
	const termsInAll, fewLevels, fewestRuns, mostRuns = 12e6, 3, 8, 24
	runs := min(max(termsInAll/len(r.labels)/max(fewLevels, len(r.noise.levels)), fewestRuns), mostRuns)
	return &sampler{system: r.system, restored: r, runs: runs, options: o}, err
}

type sampler struct {
	system
	restored  *restoration
	runs      int
	options   ondo.Options
	posterior *ondo.Posterior
}

// Plan gives a small image longer runs for the same work. Only a free energy needs more, up to a limit.
func (s *sampler) Plan() ondo.RunPlan {
	const updatesEach, longest, mostUpdates = 1.5e6, 600, 8e9
	first := min(max(updatesEach/s.noise.whole().area(), 2*measureEvery), longest)
	if s.task.Tolerance > 0 {
		return ondo.RunPlan{First: first, Most: max(first, mostUpdates/s.runs/s.noise.whole().area())}
	}
	return ondo.RunPlan{First: first, Most: first}
}

// Advance makes the runs anew, since a tile's are not kept.
func (s *sampler) Advance(ctx context.Context, sweeps int) {
	if s.posterior != nil && sweeps <= s.posterior.Sampling.Sweeps {
		return
	}
	tiles := s.noise.whole().split(tileSide)
	parts, atOnce := make([]totals, len(tiles)), max(1, parallel.Threads(s.options.Threads, len(tiles)*s.runs)/s.runs)
	parallel.For(atOnce, len(tiles), func(_, i int) {
		if ctx.Err() == nil {
			parts[i] = s.sampleTile(ctx, i, tiles[i], sweeps)
		}
	})
	logEvidence, relative := make([]float64, s.runs), s.task.Tolerance == 0
	if !relative {
		logEvidence = s.logEvidence(ctx, s.runs, sweeps, s.options)
	}
	if ctx.Err() != nil {
		return
	}
	all := sum(parts)
	s.restored.totals = all
	meanWithout := func(run int) ondo.Weights {
		mean := func(x []float64) float64 {
			if run < 0 {
				return floats.Sum(x) / float64(len(x))
			}
			return floats.Sum(slices.Concat(x[:run], x[run+1:])) / float64(len(x)-1)
		}
		return ondo.Weights{{Log: mean(logEvidence), Mean: mean(all.logMeans), Variance: mean(all.logVariances)}}
	}
	s.posterior = &ondo.Posterior{
		Weights: meanWithout(-1), Beta: s.beta(), Relative: relative, Solution: s.restored,
		Sampling: ondo.Sampling{Runs: s.runs, Sweeps: sweeps},
	}
	s.posterior.Jackknife = lists.Make(s.runs, meanWithout)
}

// sampleTile makes every run on one tile, and records its pixels.
func (s *sampler) sampleTile(ctx context.Context, index int, tile region, sweeps int) totals {
	l := s.noise.likelihoods(tile.padded(s.noise.Data, margin), nil)
	inner := region{tile.left - l.left, tile.top - l.top, tile.width, tile.height}
	own, weights := make([][]float64, s.runs), make([]ondo.Weight, s.runs)
	parallel.For(s.options.Threads, s.runs, func(_, run int) {
		c := startChain(l.Wide, s.prior, s.beta(), s.options.Stream("descent", index*s.runs+run))
		own[run], weights[run] = c.measure(ctx, s.beta(), sweeps, inner)
	})
	if ctx.Err() != nil {
		return totals{}
	}
	const bandRows = 32
	marginals, runs := make([]float64, len(l.Local)), float64(s.runs)
	parts := make([]totals, (tile.height+bandRows-1)/bandRows)
	parallel.For(s.options.Threads, len(parts), func(_, i int) {
		band := region{tile.left, tile.top + i*bandRows, tile.width, min(bandRows, tile.height-i*bandRows)}
		overlaps := make([]float64, s.runs)
		for y := band.top - l.top; y < band.top-l.top+band.height; y++ {
			from, length := (y*l.width+inner.left)*l.States, inner.width*l.States
			rows := lists.Map(own, func(run []float64) []float64 { return run[from:][:length] })
			mean := numerics.Average(marginals[from:][:length], rows)
			for run, mine := range rows {
				overlaps[run] += (runs*floats.Dot(mine, mean) - floats.Dot(mine, mine)) / (runs - 1)
			}
		}
		parts[i] = s.restored.record(band, l, marginals)
		parts[i].overlaps = overlaps
	})
	t := sum(parts)
	for _, w := range weights {
		t.logMeans, t.logVariances = append(t.logMeans, w.Mean), append(t.logVariances, w.Variance)
	}
	return t
}

func (s *sampler) Posterior(target ondo.System) *ondo.Posterior {
	if target != s.system && target != s.restored {
		return nil
	}
	return s.posterior
}

func (*sampler) Draws(ondo.System, int) [][][]float64 { return nil }
