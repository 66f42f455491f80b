package spins

import (
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/anneal"
)

// ground is the configuration of least energy that was found.
type ground struct {
	state  []uint8
	energy float64
	// proven is true if there is none lower. Otherwise so many of the tries reached it.
	proven bool
	hits   int
	// logCount is that of the ground states, or NaN.
	logCount float64
}

const (
	tries = 16
	// searchWork is spent on all the tries, in the units of [ondo.Coster], up to mostMoves each.
	searchWork, mostMoves = 1e9, 5000
)

// lowest finds the ground state once for all temperatures, so it uses a seed of its own.
// It is nil if the context ends.
func (g *magnet) lowest(ctx context.Context, threads int) *ground {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.ground != nil || ctx.Err() != nil {
		return g.ground
	}
	if g.solvableIn(mostTransfer / 4) {
		if state, logCount, err := g.transfer().Ground(ctx); err == nil {
			g.ground = &ground{state: state, energy: -g.LogWeight(state), proven: true, logCount: logCount}
		}
		return g.ground
	}
	best := g.improved(&ground{energy: math.Inf(1)}, g.greedy())
	if best.hits = 0; best.proven {
		g.ground = best
		return best
	}
	// At this temperature a typical bond is broken once in e^20 times.
	beta := 10 * float64(g.Graph.EdgeCount()) / g.scale
	cold := &system{magnet: g, settings: ondo.Settings{ondo.Temperature: ondo.Number(1 / beta)}, beta: beta}
	found, err := anneal.Search(ctx, cold, tries, int(min(mostMoves, max(50, searchWork/tries/g.Cost()))), ondo.Options{Threads: threads})
	if err != nil {
		return nil
	}
	for _, f := range found {
		best = g.improved(best, g.Unpack(nil, f.Draw))
	}
	g.ground = best
	return best
}

// improved quenches a configuration, and returns the better of that and the best so far.
func (g *magnet) improved(best *ground, state []uint8) *ground {
	chain := g.NewChain(ondo.Options{}.Stream("quench", 0), state)
	chain.Quench()
	energy, rounding := -g.LogWeight(chain.State()), 1e-12*g.scale
	if energy < best.energy-rounding {
		return &ground{state: chain.State(), energy: energy, proven: energy <= g.floor()+rounding, hits: 1, logCount: math.NaN()}
	}
	again := *best
	if energy <= best.energy+rounding {
		again.hits++
	}
	return &again
}

// floor is the energy if every term could be at its best.
func (g *magnet) floor() float64 {
	total := g.Constant
	for edge := range g.Graph.EdgeCount() {
		total += max(g.Pair(edge, 0, 0), g.Pair(edge, 0, 1))
	}
	for site := range g.Len() {
		total += slices.Max(g.Site(site))
	}
	return -total
}

// greedy satisfies the edges of a spanning forest, which is all of them unless they are
// frustrated, and turns each tree to suit the fields.
func (g *magnet) greedy() []uint8 {
	type link struct {
		to   int32
		flip uint8
	}
	links := make([][]link, g.Len())
	for i, e := range g.Graph.Edges() {
		if coupling := g.data.coupling(i); coupling != 0 {
			flip := uint8(math.Float64bits(coupling) >> 63)
			links[e.A], links[e.B] = append(links[e.A], link{e.B, flip}), append(links[e.B], link{e.A, flip})
		}
	}
	state, seen := make([]uint8, g.Len()), make([]bool, g.Len())
	for root := range state {
		if seen[root] {
			continue
		}
		tree, gain := []int32{int32(root)}, 0.0
		seen[root] = true
		for at := 0; at < len(tree); at++ {
			site := tree[at]
			gain += g.Site(int(site))[1-state[site]] - g.Site(int(site))[state[site]]
			for _, l := range links[site] {
				if !seen[l.to] {
					seen[l.to], state[l.to], tree = true, state[site]^l.flip, append(tree, l.to)
				}
			}
		}
		for i := 0; gain > 0 && i < len(tree); i++ {
			state[tree[i]] ^= 1
		}
	}
	return state
}
