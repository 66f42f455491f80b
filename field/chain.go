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
	seen            []bool
	line, drawn     []uint8
	bits            packed
}

// NewChain starts from a copy of a configuration, or from the prior if it is nil.
func (f *Field) NewChain(seed rand.Source, start []uint8) *Chain {
	c := &Chain{field: f, rng: simd.NewRand(seed), state: make([]uint8, f.Graph.sites, f.Graph.sites+slack)}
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
func (c *Chain) State() []uint8 {
	if c.bits.ahead {
		c.bits.Store(c.state)
		c.bits.ahead = false
	}
	return c.state
}

// own is the configuration, to be changed.
func (c *Chain) own() []uint8 {
	c.bits.loaded = false
	return c.State()
}

// SetState copies a configuration.
func (c *Chain) SetState(state []uint8) {
	copy(c.state, state)
	c.changed()
}

// changed follows a move that did not keep the sums.
func (c *Chain) changed() {
	c.logWeight, c.bits.ahead, c.bits.loaded = math.NaN(), false, false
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
	switch {
	case !math.IsNaN(c.logWeight):
	case c.bits.loaded:
		c.logWeight = c.field.board().logWeight(c.bits.Spins)
	default:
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

// Explore makes the moves that suit the field: the heat bath and, at about as much cost
// again, cluster moves if it is not frustrated.
func (c *Chain) Explore(beta float64) {
	f, clusterShare := c.field, 0.25
	switch b := f.board(); {
	case b != nil:
		var sweeps int
		sweeps, clusterShare = b.moves(beta)
		c.boardSweeps(b, beta, sweeps)
	case beta == 0:
		c.Scatter()
	default:
		if c.HeatBath(beta); f.rows() != nil {
			clusterShare = 1.0 / 16
		}
	}
	if beta > 0 && f.Clusterable() && !f.frustrated() && c.rng.Float64() < clusterShare {
		c.Cluster(beta)
	}
}

// Cost is about that of [Chain.Explore] in nanoseconds, as for [ondo.Coster].
func (f *Field) Cost() float64 {
	sites, links, states := float64(f.Graph.sites), 2*float64(f.Graph.EdgeCount()), float64(f.States)
	switch {
	case f.board() != nil && f.board().onsager:
		return 400 + 0.35*sites
	case f.board() != nil:
		return 400 + 0.7*sites
	case f.rows() != nil:
		return 100 + 60*float64(f.Graph.height) + (1+0.3*states)*sites
	case f.binary != nil:
		return 50 + 3*sites + links
	case f.Couplings == nil:
		return 50 + 12*states*sites + 2*links
	}
	return 50 + 12*states*sites + states*links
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
	c.addCrowd(site)
	return scores
}

func (c *Chain) addCrowd(site int) {
	f, scores := c.field, c.scores
	if f.Crowd == nil {
		return
	}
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
	c.logWeight += c.scores[to] - c.scores[c.state[site]]
	c.set(site, uint8(to))
}

// set changes a site's state, and leaves the log weight to the caller.
func (c *Chain) set(site int, to uint8) {
	from := c.state[site]
	c.state[site] = to
	if c.counts != nil {
		c.counts[from]--
		c.counts[to]++
		c.masses[from] -= c.field.mass(site)
		c.masses[to] += c.field.mass(site)
	}
}

// HeatBath draws each site in turn from its distribution given the others.
func (c *Chain) HeatBath(beta float64) {
	if b := c.field.board(); b != nil {
		c.boardSweeps(b, beta, 1)
		return
	}
	if r := c.field.rows(); r != nil && beta*math.Abs(c.field.Strength[0]) < simd.RowStrength {
		c.rowSweep(r, beta)
		return
	}
	if c.field.binary != nil {
		c.binarySweep(beta, logistic)
		return
	}
	b := c.field.bonds()
	for site := range c.state {
		scores, total := c.score(b, site), 0.0
		peak := slices.Max(scores)
		for x, score := range scores {
			// Far below the peak a state would not be drawn in a lifetime.
			if c.weights[x] = 0; beta*(score-peak) > -60 {
				c.weights[x] = c.priorOdds(site, x) * math.Exp(beta*(score-peak))
				total += c.weights[x]
			}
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
	for site, from := range c.own() {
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
	c.own()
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
