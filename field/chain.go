package field

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// Chain is one configuration and the moves that change it. Each move leaves the
// distribution at its beta unchanged. It is the replica that the sampling engines
// need, and is for one goroutine at a time.
type Chain struct {
	field *Field
	rng   *simd.Rand
	state []uint8
	// logWeight is NaN when it has to be computed anew.
	logWeight float64
	// counts and masses are those of each state, if the field has global terms.
	counts, masses  []float64
	scores, weights []float64
	noise           []float64
	clusters        forest
}

// NewChain starts from a copy of a configuration, or from the prior if it is nil.
func (f *Field) NewChain(seed rand.Source, start []uint8) *Chain {
	c := &Chain{field: f, rng: simd.NewRand(seed), state: make([]uint8, f.Graph.sites)}
	c.scores, c.weights = make([]float64, f.States), make([]float64, f.States)
	if start == nil {
		c.Scatter()
	} else {
		c.SetState(start)
	}
	return c
}

// Resume is NewChain from a draw, or from the prior if it is nil.
func (f *Field) Resume(seed rand.Source, draw []float64) *Chain {
	if draw == nil {
		return f.NewChain(seed, nil)
	}
	return f.NewChain(seed, f.Unpack(nil, draw))
}

// State is the configuration. It is to be read only, and only until the next move.
func (c *Chain) State() []uint8 { return c.state }

// SetState copies a configuration.
func (c *Chain) SetState(state []uint8) {
	copy(c.state, state)
	c.changed()
}

// changed follows a move that did not keep the sums.
func (c *Chain) changed() {
	c.logWeight = math.NaN()
	if f := c.field; f.global() {
		c.counts, c.masses = make([]float64, f.States), make([]float64, f.States)
		for site, x := range c.state {
			c.counts[x]++
			c.masses[x] += f.mass(site)
		}
	}
}

// LogLikelihood is the configuration's [Field.LogWeight].
func (c *Chain) LogLikelihood() float64 {
	if math.IsNaN(c.logWeight) {
		c.logWeight = c.field.LogWeight(c.state)
	}
	return c.logWeight
}

// Draw is the configuration, packed by [Field.Pack].
func (c *Chain) Draw() []float64 { return c.field.Pack(c.State()) }

// Scatter draws afresh from the prior.
func (c *Chain) Scatter() {
	f := c.field
	total := 0.0
	for x := range c.weights {
		c.weights[x] = f.priorOdds(x, 0)
		total += c.weights[x]
	}
	for site := range c.state {
		if f.Shares == nil {
			c.state[site] = uint8(c.rng.IntN(f.States))
			continue
		}
		x := c.rng.Choose(c.weights, total)
		if c.state[site] = uint8(x); f.Concentration > 0 {
			c.weights[x]++
			total++
		}
	}
	c.changed()
}

// Explore makes the moves that suit the field.
func (c *Chain) Explore(beta float64) {
	if beta == 0 {
		c.Scatter()
		return
	}
	c.HeatBath(beta)
}

// score sets c.scores to the log weight of each state of a site, up to a constant,
// given the others.
func (c *Chain) score(b *bonds, site int) []float64 {
	f, scores := c.field, c.scores
	copy(scores, f.Site(site))
	from, to := b.start[site], b.start[site+1]
	if b.strength != nil {
		for link := from; link < to; link++ {
			scores[c.state[b.neighbour[link]]] += b.strength[link]
		}
	} else {
		for link := from; link < to; link++ {
			row := b.matrices[b.matrix[link]][int(c.state[b.neighbour[link]])*len(scores):][:len(scores)]
			for x, term := range row {
				scores[x] += term
			}
		}
	}
	if f.Crowd != nil {
		own := f.mass(site)
		for other, mass := range c.masses {
			if other == int(c.state[site]) {
				mass -= own
			}
			for x, term := range f.Crowd[other*len(scores):][:len(scores)] {
				scores[x] += own * mass * term
			}
		}
	}
	return scores
}

// priorOdds is that of one state of a site, given the others.
func (c *Chain) priorOdds(site, x int) float64 {
	if c.counts == nil {
		return 1
	}
	if x == int(c.state[site]) {
		return c.field.priorOdds(x, c.counts[x]-1)
	}
	return c.field.priorOdds(x, c.counts[x])
}

// move changes the state of the site that was scored last.
func (c *Chain) move(site, to int) {
	from := c.state[site]
	c.state[site] = uint8(to)
	c.logWeight += c.scores[to] - c.scores[from]
	if c.counts != nil {
		c.counts[from]--
		c.counts[to]++
		c.masses[from] -= c.field.mass(site)
		c.masses[to] += c.field.mass(site)
	}
}

// HeatBath draws each site in turn from its distribution given the others.
func (c *Chain) HeatBath(beta float64) {
	if c.field.binary != nil {
		c.binarySweep(beta, logistic)
		return
	}
	b := c.field.bonds()
	for site := range c.state {
		scores, total := c.score(b, site), 0.0
		peak := slices.Max(scores)
		for x, score := range scores {
			c.weights[x] = c.priorOdds(site, x) * math.Exp(beta*(score-peak))
			total += c.weights[x]
		}
		c.move(site, c.rng.Choose(c.weights, total))
	}
}

// Metropolis proposes another state for each site in turn.
func (c *Chain) Metropolis(beta float64) {
	if c.field.binary != nil {
		c.binarySweep(beta, exponential)
		return
	}
	b := c.field.bonds()
	for site, from := range c.state {
		to, logOdds := c.propose(b, site)
		if c.rng.Accept(logOdds + beta*(c.scores[to]-c.scores[from])) {
			c.move(site, to)
		}
	}
}

// propose scores a site and picks a state, with the log ratio of its prior to that
// of the present one. It may pick the present one, which keeps sweeps from cycling.
func (c *Chain) propose(b *bonds, site int) (to int, logOdds float64) {
	c.score(b, site)
	to = c.rng.IntN(c.field.States)
	if c.field.Shares != nil {
		logOdds = math.Log(c.priorOdds(site, to) / c.priorOdds(site, int(c.state[site])))
	}
	return to, logOdds
}

// Quench moves each site to its best state, until none moves: a local maximum of
// the log weight.
func (c *Chain) Quench() {
	c.State()
	for b, moved := c.field.bonds(), true; moved; {
		moved = false
		for site, from := range c.state {
			scores := c.score(b, site)
			if best := slices.Max(scores); best-scores[from] > 1e-12*math.Abs(best) {
				c.move(site, slices.Index(scores, best))
				moved = true
			}
		}
	}
}
