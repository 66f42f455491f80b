package groups

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// excluded is a log weight of zero that can still be added and subtracted.
const excluded = -1e300

// terms are parts of the log-likelihood: one for each variant, and then the flows between groups.
type terms [3]float64

const flowTerm = 2

// offer takes an item out, weighs the groups that are in a set of bits, and puts it in one.
func (c *chain) offer(item int, beta float64, groups uint64, choose func(item, from int) int) {
	clear(c.with)
	clear(c.sparedWith)
	for end := c.Start[item]; end < c.Start[item+1]; end++ {
		s := c.labels[c.Neighbour[end]]
		c.with[s].add(c.outcome(end))
		c.sparedWith[s] += c.spared(end)
	}
	from, mass := int(c.labels[item]), c.mass(item)
	c.weigh(from, mass, -1)
	c.move(from, mass, -1)
	for r := range c.groups {
		if groups>>r&1 == 0 {
			c.gains[r] = terms{excluded, excluded}
		} else if r != from {
			c.weigh(r, mass, 1)
		}
	}
	c.odds(item, beta)
	to := choose(item, from)
	c.move(to, mass, 1)
	c.labels[item] = uint8(to)
}

// weigh fills a row of joined, and its gain, for the item joining (sign 1) or leaving (-1).
func (c *chain) weigh(r int, mass, sign float64) {
	k, l := c.groups, c.lik
	joined, cells := c.joined[r*k:][:k], c.cells[r*k:][:k]
	c.weighShared(joined, r, sign)
	for v := 0; l.links && v < len(l.variants); v++ {
		if l.variants[v].corrected {
			c.weighCorrected(joined, v, r, mass, sign)
		} else {
			c.weighPlain(joined, r, sign)
		}
	}
	if l.direction != nil {
		c.weighFlows(joined, r, sign)
	}
	var first, second, flows float64
	for s := range joined {
		now, before := &joined[s], &cells[s]
		first, second, flows = first+now[0]-before[0], second+now[1]-before[1], flows+now[flowTerm]-before[flowTerm]
	}
	c.gains[r] = terms{first, second, flows}
}

// weighShared sets the part of a row that all variants share, and the numbers of links.
func (c *chain) weighShared(row []terms, r int, sign float64) {
	t, l, k := c.tally, c.lik, len(row)
	for s := range row {
		more := &c.with[s]
		won, lost, extra := t.won[r*k+s]+sign*more.won, sign*more.lost, t.extra[r*k+s]
		if s != r {
			lost, extra = lost+t.won[s*k+r], 2*extra
		}
		cell := 0.0
		if l.hasExtra || !l.links {
			cell = l.cell(won, lost, extra+2*sign*more.extra, s == r)
		}
		row[s][0], row[s][1], c.links[s] = cell, cell, won+lost
	}
}

func (c *chain) weighPlain(row []terms, r int, sign float64) {
	sizes := c.tally.sizes
	own := sizes[r] + sign
	for s, links := range c.links {
		pairs := own * sizes[s]
		if s == r {
			pairs = own * (own - 1) / 2
		}
		row[s][0] += c.lik.linked.log(links, pairs-links)
	}
}

func (c *chain) weighCorrected(row []terms, v, r int, mass, sign float64) {
	t, l, k := c.tally, c.lik, len(row)
	own, scales := t.masses[r]+sign*mass, c.scales
	for s, spared := range t.spared[r*k:][:k] {
		exposure := own*t.masses[s] - spared - sign*c.sparedWith[s]
		if s == r {
			exposure = (own*own-spared-sign*mass*mass)/2 - sign*c.sparedWith[s]
		}
		scales[s] = l.shape + max(0, exposure)
	}
	simd.Log(c.logScales, scales)
	for s, links := range c.links {
		muted := t.muted[r*k+s]
		if s != r {
			muted *= 2
		}
		row[s][v] += l.factored(links-muted-2*sign*c.with[s].muted, c.logScales[s])
	}
}

func (c *chain) weighFlows(row []terms, r int, sign float64) {
	sent, k := c.tally.sent, len(row)
	for s := range row {
		if s != r {
			row[s][flowTerm] = c.lik.flow(sent[r*k+s]+sign*c.with[s].sent, sent[s*k+r]+sign*c.with[s].received)
		}
	}
}

// move carries out what weigh has worked out for one group, and leaves in its place the way back.
func (c *chain) move(r int, mass, sign float64) {
	k, t := c.groups, c.tally
	t.place(r, mass, sign)
	joined, cells := c.joined[r*k:][:k], c.cells
	for s := range joined {
		there, back := r*k+s, s*k+r
		if with := &c.with[s]; with.won+with.lost+with.extra > 0 {
			t.link(r, s, with, c.sparedWith[s], sign)
		}
		cell := joined[s]
		joined[s], cells[there], cells[back] = cells[there], cell, cell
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
		if d := c.lik.direction; d != nil {
			flows := c.totals[flowTerm] + gains[flowTerm]
			logLik += max(flows, d.rival) + softplus(-math.Abs(flows-d.rival))
		}
		if local != nil {
			logLik += local[item*len(logs)+r]
		}
		logs[r] = beta*logLik + c.prior.logShares[r]
		if logs[r] > peak {
			peak = logs[r]
		}
	}
	for r := range logs {
		logs[r] -= peak
	}
	clear(c.weights[len(logs):])
	simd.Exp(c.weights, c.weights)
	if !c.prior.known() {
		perItem := 1 / c.prior.concentration
		for r, size := range c.tally.sizes {
			logs[r] *= 1 + size*perItem
		}
	}
}

// softplusSteps to a nat keep linear interpolation within 2e-6, and past 16 nats the rest is below that too.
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
