// Package anneal is simulated annealing, as a search and as a sampler.
//
// [Search] looks for the greatest likelihood. The engine cools many replicas from the
// prior, each on its own, and weighs them by the work done on the way (Jarzynski, 1997;
// Neal, 2001), which makes up for cooling too fast and gives the free energy.
package anneal

import (
	"context"
	"fmt"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/internal/ensemble"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

const (
	// The replicas are in groups, which the jackknife leaves out in turn.
	groups, groupSize = 16, 48
	replicas          = groups * groupSize
	// leastEfficiency is the share of the replicas that must stay effective.
	leastEfficiency = 0.3
)

// Engine is the engine named "anneal". It suits what [exchange.Engine] suits.
type Engine struct{}

// Name implements [ondo.Engine].
func (Engine) Name() string { return "anneal" }

// Suits implements [ondo.Engine].
func (Engine) Suits(s ondo.System) bool { return exchange.Replicas(s) != nil }

// Start implements [ondo.Engine].
func (Engine) Start(ctx context.Context, s ondo.System, o ondo.Options) (ondo.Sampler, error) {
	pilot, err := ensemble.Survey(ctx, exchange.Replicas(s), ondo.InverseTemperature(s), 1, groups, o)
	if err != nil {
		return nil, err
	}
	return &sampler{system: s, options: o, ladder: pilot.Ladder}, nil
}

// sampler holds the slowest annealing so far. A longer run starts again.
type sampler struct {
	*trace.Trace
	system  ondo.System
	options ondo.Options
	ladder  *ensemble.Ladder
	sweeps  int
	paths   []path
}

// path is one replica's way down, by rung.
type path struct {
	logWeights, logLiks []float64
	draw                []float64
}

func (s *sampler) Plan() (first, most int) {
	return trace.Plan(exchange.MoveCost(s.system)*replicas, 4*len(s.ladder.Betas))
}

// between is a part of the way from one rung to the next.
func between(low, high, part float64) float64 {
	if low == 0 {
		return high * part * part
	}
	return low * math.Pow(high/low, part)
}

// cool takes a replica down the ladder in about the given number of moves. It calls
// step before each change of temperature, and arrive at each rung.
func cool(r exchange.Replica, betas []float64, moves int, step func(rise float64), arrive func()) {
	each, beta := (moves+len(betas)-2)/(len(betas)-1), 0.0
	arrive()
	for rung, high := range betas[1:] {
		for move := 1; move <= each; move++ {
			next := between(betas[rung], high, float64(move)/float64(each))
			step(next - beta)
			beta = next
			r.Explore(beta)
		}
		arrive()
	}
}

func (s *sampler) Advance(ctx context.Context, sweeps int) {
	if sweeps <= s.sweeps {
		return
	}
	paths, o := make([]path, replicas), s.options.Derive("sweeps", sweeps)
	parallel.For(o.Threads, len(paths), func(_, i int) {
		if ctx.Err() != nil {
			return
		}
		r, p, logWeight := exchange.Replicas(s.system)(o.Stream("anneal", i), nil), &paths[i], 0.0
		cool(r, s.ladder.Betas, sweeps, func(rise float64) { logWeight += rise * r.LogLikelihood() }, func() {
			p.logWeights, p.logLiks = append(p.logWeights, logWeight), append(p.logLiks, r.LogLikelihood())
		})
		p.draw = r.Draw()
	})
	if ctx.Err() != nil {
		return
	}
	s.sweeps, s.paths, s.Trace = sweeps, paths, trace.New(s.system, groups, s.options)
	top := len(s.ladder.Betas) - 1
	for i, p := range paths {
		s.AddWeighted(i%groups, p.logWeights[top], p.logLiks[top], p.draw)
	}
}

func (s *sampler) tally(beta float64) *trace.Tally {
	t, rung := trace.NewTally(groups), s.ladder.Nearest(beta)
	for i, p := range s.paths {
		t.Add(i%groups, p.logWeights[rung]+(beta-s.ladder.Betas[rung])*p.logLiks[rung], p.logLiks[rung])
	}
	return t
}

func (s *sampler) Posterior(target ondo.System) *ondo.Posterior {
	if s.paths == nil {
		return nil
	}
	p := ensemble.Weigh(s.Trace, s.system, target, func(beta float64) []ondo.Weight {
		return ensemble.Weights(s.tally(beta), groups, func(int) float64 { return 0 })
	})
	if p == nil {
		return nil
	}
	p.Sampling = ondo.Sampling{Runs: replicas, Sweeps: s.sweeps}
	if share := s.tally(ondo.InverseTemperature(s.system)).Efficiency(); share < leastEfficiency {
		p.Doubts = append(p.Doubts, fmt.Sprintf("The cooling was too fast: the %d replicas weigh as only %.0f.", replicas, share*replicas))
	}
	return p
}
