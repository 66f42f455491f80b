package hmm

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// chain is the hidden states of all the sequences, for one goroutine.
type chain struct {
	tiles
	forward, backward messages
	// checkpoints has the forward entries of every block, and held is a tile of the block that was last run.
	checkpoints []float64
	held        int
	// known, unless nil, has the states' probabilities at knownRow, which starts a sequence, whatever that holds.
	known    []float64
	knownRow int
	// rng draws the path that is being traced, and uniforms holds its numbers for a block.
	rng      *simd.Rand
	uniforms []float64
	// pairs sums the moves, or their expected number over their weights.
	pairs simd.Sums
	// later and divisors are room for a tile's messages, and for one number at each of its places.
	later, divisors []float64
}

func (c *chain) set(s *system, eta []float64) {
	c.use(s)
	c.setEta(eta)
	c.setMoves(eta)
	c.forward.use(s.model.segments, c.local.length)
	c.backward.use(s.model.segments, min(c.local.length, blockTiles))
	c.known, c.knownRow = nil, 0
	if len(c.later) != (1+c.states)*tile {
		c.later, c.divisors = simd.Aligned((1+c.states)*tile), simd.Aligned(tile)
		c.pairs = simd.NewSums(c.states * c.states)
	}
}

func (c *chain) setMoves(eta []float64) {
	k, forward, backward := c.states, &c.forward.Recursion, &c.backward.Recursion
	forward.Matrix, forward.Restart = numerics.Resize(forward.Matrix, k*k), numerics.Resize(forward.Restart, k)
	backward.Matrix, backward.Restart = numerics.Resize(backward.Matrix, k*k), numerics.Resize(backward.Restart, k)
	for from := range k {
		logs, _ := c.part(eta, from)
		copy(forward.Matrix[from*k:], logs)
	}
	simd.Exp(forward.Matrix, forward.Matrix)
	simd.Exp(forward.Restart, eta[:k])
	for from := range k {
		forward.Restart[from], backward.Restart[from] = max(forward.Restart[from], simd.LeastTransition), 1
		for to := range k {
			weight := max(forward.Matrix[from*k+to], simd.LeastTransition)
			forward.Matrix[from*k+to], backward.Matrix[to*k+from] = weight, weight
		}
	}
	backward.Backward = true
}

// weighBlock sets the local weights of the block that holds a tile.
func (c *chain) weighBlock(index int) {
	from, to := c.model.segments.block(index)
	for i := from; i < to; i++ {
		c.weigh(i)
	}
	if place := c.places[c.knownRow]; from <= place/tile && place/tile < to {
		local := c.local.at(place)
		for state, p := range c.known {
			local[(1+state)*tile] = max(p, simd.LeastTransition*simd.LeastTransition) / c.forward.Restart[state]
		}
	}
	c.held = index
}

// recall follows filter. It computes a tile's local weights and forward messages again if they were not kept.
func (c *chain) recall(index int) {
	if c.local.length < c.model.segments.tiles() && index/blockTiles != c.held/blockTiles {
		c.weighBlock(index)
		c.forward.replay(index, &c.local, c.checkpoints)
	}
}

// filter runs the forward recursion. It gives the log-likelihood, or the log joint density of the best path.
func (c *chain) filter(best bool) (log float64) {
	g := c.model.segments
	c.forward.Best, c.checkpoints = best, c.checkpoints[:0]
	for index := range g.tiles() {
		if from, _ := g.block(index); index == from {
			c.weighBlock(index)
			c.forward.solve(index, &c.local, nil)
			c.checkpoints = c.forward.checkpoint(c.checkpoints)
		}
		log += simd.InnerProduct(c.logPredictive(index), g.present[index*tile:])
	}
	return log
}

// logPredictive follows filter. It gives the log density at each of a tile's places, given the rows before it.
func (c *chain) logPredictive(index int) []float64 {
	c.recall(index)
	logs := c.divisors[:len(c.model.segments.rowsIn(index))]
	simd.Log(logs, c.forward.tile(index)[:len(logs)])
	simd.Add(logs, c.logScales.tile(index))
	return logs
}

// smooth runs the forward recursion, and has sharesIn give the states' probabilities.
func (c *chain) smooth() (logLik float64) {
	c.backward.Best, c.backward.Picks = false, false
	return c.filter(false)
}

// trace follows filter, and has sharesIn give a path that is drawn, or the best one if rng is nil.
func (c *chain) trace(rng *simd.Rand) {
	c.backward.Best, c.backward.Picks, c.rng = rng == nil, true, rng
}

// solveBack runs the backward recursion on the block that holds a tile.
func (c *chain) solveBack(index int) {
	c.recall(index)
	if !c.backward.Picks {
		c.backward.solve(index, &c.local, nil)
		return
	}
	from, to := c.model.segments.block(index)
	if c.uniforms = numerics.Resize(c.uniforms, (to-from)*tile); c.rng != nil {
		c.rng.Uniforms(c.uniforms)
	}
	c.backward.solve(index, &c.forward.matrix, c.uniforms)
}

// sharesIn follows smooth or trace, and takes the tiles from the last to the first. It gives each state's share of
// each place, and leaves in divisors the sums by which it normalised them.
func (c *chain) sharesIn(index int) []float64 {
	if _, to := c.model.segments.block(index); index == to-1 {
		c.solveBack(index)
	}
	own, width := c.backward.tile(index), len(c.model.segments.rowsIn(index))
	if c.backward.Picks {
		copy(c.divisors, own)
		return own[tile:]
	}
	// Both messages hold the local weights.
	shares := c.shares[:c.states*tile]
	simd.Apply(simd.MapMul, shares, c.forward.tile(index)[tile:], own[tile:])
	simd.Apply(simd.MapDiv, shares, shares, c.local.tile(index)[tile:])
	simd.Combine(c.divisors, c.backward.Restart, shares, 1, c.states, width)
	simd.Normalise(shares, c.divisors, c.states, width)
	return shares
}

// addPairs follows sharesIn.
func (c *chain) addPairs(index int) {
	g, own := c.model.segments, &c.forward
	if c.backward.Picks {
		own = &c.backward
	}
	c.backward.later(c.later, index)
	// The last row of a sequence gets an infinite divisor, and so no move.
	divisors := c.divisors[:len(g.rowsIn(index))]
	simd.Apply(simd.MapMul, divisors, divisors, c.later)
	simd.Apply(simd.MapDiv, divisors, divisors, g.precedes[index*tile:])
	simd.Normalise(c.later[tile:], divisors, c.states, len(divisors))
	c.pairs.Add(own.tile(index)[tile:], c.later[tile:], c.states, c.states, len(divisors))
}

// count follows smooth or trace, and sets the stats. It takes the arguments of [tiles.gather].
func (c *chain) count(stats []float64, rng *simd.Rand, visit func(index int)) {
	g, k := c.model.segments, c.states
	clear(stats)
	c.gather(stats, rng, visit, func(index int) []float64 {
		shares := c.sharesIn(index)
		c.addPairs(index)
		for _, column := range g.firsts[index] {
			for state := range k {
				stats[state] += shares[state*tile+column]
			}
		}
		return shares
	})
	for state := range k {
		moves, _ := c.part(stats, state)
		if c.pairs[state*k*lanes:].Drain(moves); !c.backward.Picks {
			floats.Mul(moves, c.forward.Matrix[state*k:][:k])
		}
	}
}

// expect is the E step: it sets stats to their expectations.
func (c *chain) expect(stats []float64, visit func(index int)) (logLik float64) {
	logLik = c.smooth()
	c.count(stats, nil, visit)
	return logLik
}

// impute follows filter. It draws all that is hidden, and sets stats to those of the draw.
func (c *chain) impute(stats []float64, rng *simd.Rand) {
	c.trace(rng)
	c.count(stats, rng, nil)
}

// marginals sets dst, by row, to the probability of each state.
func (c *chain) marginals(dst []float64) (logLik float64) {
	g := c.model.segments
	logLik = c.smooth()
	for index := g.tiles() - 1; index >= 0; index-- {
		if from, to := g.block(index); index == to-1 {
			// Writing the block's rows in order brings them into the cache far sooner than scattering does.
			clear(dst[from*tile*c.states : min(c.Len(), to*tile)*c.states])
		}
		scatter(dst, c.sharesIn(index), g.rowsIn(index), c.states)
	}
	return logLik
}

// path is filter and trace, and gives each row's state.
func (c *chain) path(rng *simd.Rand) (path []int, log float64) {
	g, labels := c.model.segments, numerics.Range(0.0, c.states)
	path, log = make([]int, c.Len()), c.filter(rng == nil)
	c.trace(rng)
	for index := g.tiles() - 1; index >= 0; index-- {
		rows, shares := g.rowsIn(index), c.sharesIn(index)
		simd.Combine(c.divisors, labels, shares, 1, c.states, len(rows))
		for column, row := range rows {
			if row >= 0 {
				path[row] = int(c.divisors[column])
			}
		}
	}
	return path, log
}

// drawPath draws the states at eta.
func (s *system) drawPath(eta []float64, rng *rand.Rand) (path []int) {
	s.with(eta, func(c *chain) { path, _ = c.path(simd.NewRand(rng)) })
	return path
}

// weighRows follows marginals.
func (c *chain) weighRows() rowWeights { return c.rowWeights(c.sharesIn) }
