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
	uniforms          []float64
	// pairs sums the moves, or their expected number over their weights.
	pairs simd.Sums
	// earlier and divisors are room for a tile's messages, and for one number at each of its places.
	earlier, divisors []float64
}

func (c *chain) set(s *system, eta []float64) {
	c.use(s)
	c.weigh(eta)
	c.setMoves(eta)
	if len(c.earlier) != (1+c.states)*tile {
		c.earlier, c.divisors = simd.Aligned((1+c.states)*tile), simd.Aligned(tile)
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

// startFrom follows set. It gives the states their probabilities at a row that starts a sequence, whatever it holds.
func (c *chain) startFrom(row int, probabilities []float64) {
	local := c.local.from(c.places[row])
	for state, p := range probabilities {
		local[(1+state)*tile] = max(p, simd.LeastTransition*simd.LeastTransition) / c.forward.Restart[state]
	}
}

// filter runs the forward recursion. It gives the log-likelihood, or the log joint density of the best path.
func (c *chain) filter(best bool) (log float64) {
	g := c.model.segments
	c.forward.Best = best
	c.forward.solve(g, c.local, nil)
	for index := range g.tiles() {
		log += simd.InnerProduct(c.logPredictive(index), g.present[index*tile:])
	}
	return log
}

// logPredictive follows filter. It gives the log density at each of a tile's places, given the rows before it.
func (c *chain) logPredictive(index int) []float64 {
	logs := c.divisors[:len(c.model.segments.rowsIn(index))]
	simd.Log(logs, c.forward.tile(index)[:len(logs)])
	simd.Add(logs, c.logScales[index*tile:])
	return logs
}

// smooth is the forward-backward algorithm.
func (c *chain) smooth() (logLik float64) {
	logLik = c.filter(false)
	c.backward.Best, c.backward.Picks = false, false
	c.backward.solve(c.model.segments, c.local, nil)
	return logLik
}

// trace follows filter. It leaves in the backward messages a path that is drawn, or the best one if rng is nil.
func (c *chain) trace(rng *simd.Rand) {
	c.uniforms = numerics.Resize(c.uniforms, len(c.model.segments.present))
	if rng != nil {
		rng.Uniforms(c.uniforms[:len(c.model.segments.rows)])
	}
	c.backward.Best, c.backward.Picks = rng == nil, true
	c.backward.solve(c.model.segments, c.forward.matrix, c.uniforms)
}

// sharesIn follows smooth or trace. It gives each state's share of each of a tile's places, and leaves in divisors
// the sums by which it normalised them.
func (c *chain) sharesIn(index int) []float64 {
	later, width := c.backward.tile(index), len(c.model.segments.rowsIn(index))
	if c.backward.Picks {
		copy(c.divisors, later)
		return later[tile:]
	}
	// Both messages hold the local weights.
	shares := c.shares[:c.states*tile]
	simd.Map(simd.MapMul, shares, operand(c.forward.tile(index)[tile:]), operand(later[tile:]))
	simd.Map(simd.MapDiv, shares, operand(shares), operand(c.local.tile(index)[tile:]))
	simd.Combine(c.divisors, c.backward.Restart, shares, 1, c.states, width)
	simd.Normalise(shares, c.divisors, c.states, width)
	return shares
}

// addPairs follows sharesIn.
func (c *chain) addPairs(index int) {
	g, before := c.model.segments, &c.forward
	if c.backward.Picks {
		before = &c.backward
	}
	before.earlier(c.earlier, index)
	// The first row of a sequence gets an infinite divisor, and so no move.
	divisors := c.divisors[:len(g.rowsIn(index))]
	simd.Map(simd.MapMul, divisors, operand(divisors), operand(c.earlier))
	simd.Map(simd.MapDiv, divisors, operand(divisors), operand(g.follows[index*tile:]))
	simd.Normalise(c.earlier[tile:], divisors, c.states, len(divisors))
	c.pairs.Add(c.earlier[tile:], c.backward.tile(index)[tile:], c.states, c.states, len(divisors))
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
	g, k := c.model.segments, c.states
	logLik = c.smooth()
	for index := range g.tiles() {
		shares := c.sharesIn(index)
		for column, row := range g.rowsIn(index) {
			if row < 0 {
				continue
			}
			for state, own := 0, dst[row*k:][:k]; state < len(own); state++ {
				own[state] = shares[state*tile+column]
			}
		}
	}
	return logLik
}

// path is filter and trace, and gives each row's state.
func (c *chain) path(rng *simd.Rand) (path []int, log float64) {
	g, labels := c.model.segments, numerics.Range(0.0, c.states)
	path, log = make([]int, c.Len()), c.filter(rng == nil)
	c.trace(rng)
	for index := range g.tiles() {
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

// weighRows follows smooth.
func (c *chain) weighRows() rowWeights { return c.rowWeights(c.sharesIn) }
