package groups

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// chain is a Markov chain over labellings.
type chain struct {
	*system
	rng    *rand.Rand
	labels []uint8
	tally  *tally
	logLik float64

	// cells[v][r*groups+s] is two groups' part of the log-likelihood in a variant, but for
	// a constant, and totals[v] the whole. joined[v] holds each row of cells as it would be
	// if the item that is out joined that row's group.
	cells, joined [2][]float64
	totals        [2]float64
	// with sums that item's outcomes with each group.
	with []outcome
	// Scratch space.
	logs, powers, weights, gains []float64
}

// NewReplica implements [exchange.System].
func (s *system) NewReplica(rng *rand.Rand, start []float64) exchange.Replica {
	if start != nil {
		return s.newChain(rng, s.labellings.Unpack(nil, start))
	}
	c := s.newChain(rng, make([]uint8, s.items))
	c.Explore(0)
	return c
}

func (s *system) newChain(rng *rand.Rand, labels []uint8) *chain {
	k := s.groups
	vector := func(n int) []float64 { return make([]float64, (n+7)&^7) }
	c := &chain{
		system: s, rng: rng, labels: labels, tally: newTally(k), with: make([]outcome, k),
		logs: vector(2 * k * k), powers: vector(k * k), weights: vector(2 * k), gains: vector(2 * k),
	}
	for v := range s.lik.variants {
		c.cells[v], c.joined[v] = vector(k*k), vector(k*k)
	}
	c.recount()
	return c
}

func (c *chain) LogLikelihood() float64 { return c.logLik }
func (c *chain) Draw() []float64        { return c.labellings.Pack(c.labels) }

func (c *chain) recount() {
	c.logLik = c.logLikelihood(c.labels, c.tally.count(c.network, c.labels))
}

// Explore implements [exchange.Replica].
func (c *chain) Explore(beta float64) {
	if beta > 0 || c.groups == 1 {
		c.HeatBath(beta)
		return
	}
	c.prior.draw(c.labels, c.rng)
	c.recount()
}

// HeatBath draws each label given the others, and then tries to swap two groups' names.
func (c *chain) HeatBath(beta float64) {
	if c.groups == 1 {
		return
	}
	c.sweep(beta, func() int { return pick(c.weights[:c.groups], c.rng) })
	if c.local() != nil || c.settings["sizes"].Word == Biased {
		c.swapNames(beta)
	}
}

// climb moves each item to its most probable group until none moves.
func (c *chain) climb() {
	for range 50 {
		before := c.prior.log(c.tally.sizes) + c.beta*c.logLik
		c.sweep(c.beta, func() int { return floats.MaxIdx(c.weights[:c.groups]) })
		if c.prior.log(c.tally.sizes)+c.beta*c.logLik < before+1e-9 {
			return
		}
	}
}

func (c *chain) sweep(beta float64, choose func() int) {
	k := c.groups
	clear(c.with)
	c.weigh(0, k, 0, 0)
	for v, variant := range c.lik.variants {
		copy(c.cells[v], c.joined[v])
		c.totals[v] = c.lik.under(variant, c.tally)
	}
	for item, old := range c.labels {
		clear(c.with)
		for end := c.start[item]; end < c.start[item+1]; end++ {
			c.with[c.labels[c.other[end]]].add(c.outcome(end), 1)
		}
		from, degree := int(old), c.degree(item)
		c.weigh(from, from+1, degree, -1)
		c.move(from, degree, -1)
		c.weigh(0, k, degree, 1)
		c.odds(item, beta)
		to := choose()
		c.move(to, degree, 1)
		c.labels[item] = uint8(to)
	}
	c.logLik = c.logLikelihood(c.labels, c.tally)
}

// weigh fills some rows of joined, and their gains, for the item joining (sign 1) or
// leaving (-1).
func (c *chain) weigh(first, last int, degree, sign float64) {
	k, l := c.groups, c.lik
	span := (last - first) * k
	shared := c.joined[0][first*k:][:span]
	for r := first; r < last; r++ {
		c.share(shared[(r-first)*k:][:k], c.powers[(r-first)*k:][:k], r, sign)
	}
	if l.links {
		c.expose(first, last, degree, sign)
	}
	for v := len(l.variants) - 1; v >= 0; v-- {
		joined, cells := c.joined[v][first*k:][:span], c.cells[v][first*k:][:span]
		logs, powers, gains := c.logs[v*span:][:span], c.powers[:span], c.gains[v*k+first:v*k+last]
		for r := range gains {
			gain := 0.0
			for at := r * k; at < (r+1)*k; at++ {
				joined[at] = shared[at] - powers[at]*logs[at]
				gain += joined[at] - cells[at]
			}
			gains[r] = gain
		}
	}
}

// share sets the part of a row that all variants share, and for links the powers of the
// exposures. Small data without extras are looked up directly.
func (c *chain) share(row, powers []float64, r int, sign float64) {
	t, l, k := c.tally, c.lik, len(row)
	won, with, table := t.won[r*k:][:k], c.with[:k], l.ofShape.table
	tabled := !l.hasExtra && float64(len(table)) > c.met
	switch {
	case tabled && l.links:
		for s := range row {
			met := 2 * (won[s] + sign*with[s].won)
			if s == r {
				met -= won[s]
			}
			row[s], powers[s] = table[int(met)]-l.empty[0], l.shape+met
		}
	case tabled:
		for s := range row {
			there, back := int(won[s]+sign*with[s].won), int(t.won[s*k+r]+sign*with[s].lost)
			if s == r {
				row[s] = -math.Ln2 * (won[s] + sign*(with[s].won+with[s].lost))
			} else {
				row[s] = table[there] + table[back] - l.ofBoth.table[there+back] - l.empty[0]
			}
		}
	default:
		for s, more := range with {
			o := t.between(r, s)
			if o.extra += 2 * sign * more.extra; r == s {
				o.won += sign * (more.won + more.lost)
			} else {
				o.won, o.lost = o.won+sign*more.won, o.lost+sign*more.lost
			}
			if row[s] = l.cell(o, r == s); l.links {
				powers[s] = l.shape + o.won + o.lost
			}
		}
	}
}

// expose sets the logarithms that [likelihood.exposed] needs for those rows, all at once.
func (c *chain) expose(first, last int, degree, sign float64) {
	at, shape := 0, c.lik.shape
	for _, v := range c.lik.variants {
		sums, squares := v.masses(c.tally)
		mass := 1.0
		if v.corrected {
			mass = degree
		}
		for r := first; r < last; r++ {
			own, row := sums[r]+sign*mass, c.logs[at:][:len(sums)]
			for s, sum := range sums {
				row[s] = shape + v.rate*own*sum
			}
			row[r] = shape + v.rate*(own*own-squares[r]-sign*mass*mass)/2
			at += len(sums)
		}
	}
	for ; at%8 != 0; at++ {
		c.logs[at] = 1
	}
	simd.Log(c.logs, c.logs[:at])
}

// move carries out what weigh has worked out for one group.
func (c *chain) move(r int, degree, sign float64) {
	k, t := c.groups, c.tally
	t.place(r, degree, sign)
	for s, with := range c.with {
		t.won[r*k+s] += sign * with.won
		t.won[s*k+r] += sign * with.lost
		t.extra[r*k+s] += sign * with.extra
		t.extra[s*k+r] += sign * with.extra
	}
	for v := range c.lik.variants {
		for s, cell := range c.joined[v][r*k:][:k] {
			c.cells[v][r*k+s], c.cells[v][s*k+r] = cell, cell
		}
		c.totals[v] += c.gains[v*k+r]
	}
}

// odds turns the gains into the weights of the item's groups.
func (c *chain) odds(item int, beta float64) {
	k := c.groups
	logs, padded := c.weights[:k], (k+7)&^7
	copy(logs, c.gains)
	if len(c.lik.variants) == 2 {
		lesser := c.logs[:padded]
		for r := range logs {
			plain, corrected := c.totals[0]+c.gains[r], c.totals[1]+c.gains[k+r]
			logs[r], lesser[r] = max(plain, corrected), -math.Abs(plain-corrected)
		}
		clear(lesser[k:])
		simd.Exp(lesser, lesser)
		for r := range lesser {
			lesser[r]++
		}
		simd.Log(lesser, lesser)
		for r := range logs {
			logs[r] += lesser[r]
		}
	}
	local, peak := c.local(), math.Inf(-1)
	for r := range logs {
		if local != nil {
			logs[r] += local[item*k+r]
		}
		log, _ := c.prior.split(r)
		if logs[r] = beta*logs[r] + log; logs[r] > peak {
			peak = logs[r]
		}
	}
	for r := range logs {
		logs[r] -= peak
	}
	clear(c.weights[k:padded])
	simd.Exp(c.weights, c.weights[:padded])
	for r, size := range c.tally.sizes {
		_, perItem := c.prior.split(r)
		logs[r] *= 1 + size*perItem
	}
}

// swapNames is a Metropolis move that single items could hardly make.
func (c *chain) swapNames(beta float64) {
	first := c.rng.IntN(c.groups)
	second := (first + 1 + c.rng.IntN(c.groups-1)) % c.groups
	swap := func() (logWeight float64) {
		for item, r := range c.labels {
			if int(r) == first || int(r) == second {
				c.labels[item] = uint8(first+second) - r
			}
		}
		c.recount()
		return c.prior.log(c.tally.sizes) + beta*c.logLik
	}
	if before := c.prior.log(c.tally.sizes) + beta*c.logLik; swap()-before < -c.rng.ExpFloat64() {
		swap()
	}
}
