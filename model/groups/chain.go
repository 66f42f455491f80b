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

	// cells[r*groups+s] is two groups' part of the log-likelihood in each variant, but for a
	// constant, and totals the whole. joined holds each row of cells as it would be if the
	// item that is out joined that row's group, and gains the row's change.
	cells, joined, gains [][2]float64
	totals               [2]float64
	// with sums that item's outcomes with each group.
	with []outcome
	// exposures holds log(shape + rate i) for each variant.
	exposures [2][]float64
	// Scratch space.
	shared, powers, weights []float64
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
	c := &chain{
		system: s, rng: rng, labels: labels, tally: newTally(k), with: make([]outcome, k), exposures: s.lik.exposures(),
		cells: make([][2]float64, k*k), joined: make([][2]float64, k*k), gains: make([][2]float64, k),
		shared: make([]float64, k), powers: make([]float64, k), weights: make([]float64, (k+7)&^7),
	}
	c.recount()
	return c
}

func (c *chain) LogLikelihood() float64 { return c.logLik }
func (c *chain) Draw() []float64        { return c.labellings.Pack(c.labels) }

func (c *chain) recount() {
	c.tally.count(c.network, c.labels)
	clear(c.with)
	for r := range c.groups {
		c.weigh(r, 0, 0)
	}
	copy(c.cells, c.joined)
	c.total()
}

// total sums afresh, so that rounding does not build up.
func (c *chain) total() {
	for v, variant := range c.lik.variants {
		c.totals[v] = c.lik.under(variant, c.tally)
	}
	c.logLik = floats.LogSumExp(c.totals[:len(c.lik.variants)]) + c.evidenceFor(c.labels)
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
	c.sweep(beta, func(int, int) int { return pick(c.weights[:c.groups], c.rng) })
	if !c.symmetric() {
		c.swapNames(beta)
	}
}

// climb moves each item to its most probable group until none moves.
func (c *chain) climb() {
	for range 50 {
		before := c.prior.log(c.tally.sizes) + c.beta*c.logLik
		c.sweep(c.beta, func(int, int) int { return floats.MaxIdx(c.weights[:c.groups]) })
		if c.prior.log(c.tally.sizes)+c.beta*c.logLik < before+1e-9 {
			return
		}
	}
}

// sweep offers each item every group. choose is told where the item was.
func (c *chain) sweep(beta float64, choose func(item, from int) int) {
	for item := range c.labels {
		c.offer(item, beta, math.MaxUint64, choose)
	}
	c.total()
}

// offer takes an item out, weighs the groups that are in a set of bits, and puts it in one.
func (c *chain) offer(item int, beta float64, groups uint64, choose func(item, from int) int) {
	clear(c.with)
	for end := c.start[item]; end < c.start[item+1]; end++ {
		c.with[c.labels[c.other[end]]].add(c.outcome(end), 1)
	}
	from, degree := int(c.labels[item]), c.degree(item)
	c.weigh(from, degree, -1)
	c.move(from, degree, -1)
	for r := range c.groups {
		if groups>>r&1 == 0 {
			c.gains[r] = [2]float64{-1e300, -1e300}
		} else if r != from {
			c.weigh(r, degree, 1)
		}
	}
	c.odds(item, beta)
	to := choose(item, from)
	c.move(to, degree, 1)
	c.labels[item] = uint8(to)
}

// weigh fills a row of joined, and its gain, for the item joining (sign 1) or leaving (-1).
func (c *chain) weigh(r int, degree, sign float64) {
	k, l := c.groups, c.lik
	shared, powers, joined, cells := c.shared[:k], c.powers[:k], c.joined[r*k:][:k], c.cells[r*k:][:k]
	c.share(shared, powers, r, sign)
	if !l.links {
		gain := 0.0
		for s, cell := range shared {
			joined[s][0], gain = cell, gain+cell-cells[s][0]
		}
		c.gains[r][0] = gain
		return
	}
	for v := range l.variants {
		variant, mass, table, gain := &l.variants[v], 1.0, c.exposures[v&1], 0.0
		if variant.corrected {
			mass = degree
		}
		sums, squares := variant.masses(c.tally)
		own := sums[r] + sign*mass
		for s, sum := range sums[:k] {
			product := own * sum
			if s == r {
				product = (own*own - squares[r] - sign*mass*mass) / 2
			}
			var log float64
			if i := int(product); uint(i) < uint(len(table)) {
				log = table[i]
			} else {
				log = math.Log(l.shape + variant.rate*product)
			}
			cell := shared[s] - powers[s]*log
			joined[s][v&1], gain = cell, gain+cell-cells[s][v&1]
		}
		c.gains[r][v&1] = gain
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

// move carries out what weigh has worked out for one group, and leaves in its place the way back.
func (c *chain) move(r int, degree, sign float64) {
	k, t := c.groups, c.tally
	t.place(r, degree, sign)
	joined, cells, won, extra := c.joined[r*k:][:k], c.cells, t.won, t.extra
	for s, with := range c.with[:k] {
		won[r*k+s] += sign * with.won
		if won[s*k+r] += sign * with.lost; with.extra != 0 {
			extra[r*k+s] += sign * with.extra
			extra[s*k+r] += sign * with.extra
		}
		cell := joined[s]
		joined[s], cells[r*k+s], cells[s*k+r] = cells[r*k+s], cell, cell
	}
	for v, gain := range c.gains[r] {
		c.totals[v], c.gains[r][v] = c.totals[v]+gain, -gain
	}
}

// odds turns the gains into the weights of the item's groups.
func (c *chain) odds(item int, beta float64) {
	logs, local, peak := c.weights[:c.groups], c.local(), math.Inf(-1)
	for r, gains := range c.gains {
		logLik := gains[0]
		if len(c.lik.variants) == 2 {
			logLik += softplus(c.totals[1] + gains[1] - c.totals[0] - gains[0])
		}
		if local != nil {
			logLik += local[item*len(logs)+r]
		}
		log, _ := c.prior.split(r)
		if logs[r] = beta*logLik + log; logs[r] > peak {
			peak = logs[r]
		}
	}
	for r := range logs {
		logs[r] -= peak
	}
	clear(c.weights[len(logs):])
	simd.Exp(c.weights, c.weights)
	for r, size := range c.tally.sizes {
		_, perItem := c.prior.split(r)
		logs[r] *= 1 + size*perItem
	}
}

const softplusSteps = 128

var softplusTable = func() (table [16*softplusSteps + 1]float64) {
	for i := range table {
		table[i] = math.Log1p(math.Exp(-float64(i) / softplusSteps))
	}
	return table
}()

// softplus is log(1 + exp(x)), to 2e-6.
func softplus(x float64) float64 {
	size := math.Abs(x)
	sum := (x + size) / 2
	if at := size * softplusSteps; at < float64(len(softplusTable)-1) {
		i := int(at)
		sum += softplusTable[i] + (at-float64(i))*(softplusTable[i+1]-softplusTable[i])
	}
	return sum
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
