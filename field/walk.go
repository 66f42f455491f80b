package field

import "math"

// Walk is a Metropolis sweep under prior x exp(weight(log weight)), as multicanonical
// sampling needs.
func (c *Chain) Walk(_ float64, weight func(logWeight float64) float64) {
	c.own()
	if c.field.binary != nil {
		c.binaryWalk(weight)
		return
	}
	b, now := c.field.bonds(), weight(c.LogLikelihood())
	for site, from := range c.state {
		if to, logOdds := c.propose(b, site); to != int(from) {
			if next := weight(c.logWeight + c.scores[to] - c.scores[from]); c.rng.Accept(logOdds + next - now) {
				c.move(site, to)
				now = next
			}
		}
	}
}

func (c *Chain) binaryWalk(weight func(float64) float64) {
	b, state, now := c.field.binary(), c.state, weight(c.LogLikelihood())
	for first := 0; first < len(state); first += noiseBatch {
		for i, threshold := range c.thresholds(exponential, first) {
			logWeight := c.logWeight + b.flipGain(state, first+i)
			if next := weight(logWeight); next-now > threshold {
				state[first+i] ^= 1
				c.logWeight, now = logWeight, next
			}
		}
	}
}

// Recombine is a crossover with a chain of the same field at another temperature. Each
// connected cluster of sites at which they differ is offered in trade. Its surroundings
// agree, so what one gains by the trade the other loses, and it is refused only by the
// difference of their temperatures.
func (c *Chain) Recombine(partner any, beta, partnerBeta float64) {
	other := partner.(*Chain)
	f, mine, theirs := c.field, c.own(), other.own()
	// Renaming the states costs nothing, and offers the clusters that now agree.
	if shift := c.rng.IntN(f.States); f.symmetric && shift > 0 {
		for site, x := range mine {
			mine[site] = uint8((int(x) + shift) % f.States)
		}
	}
	b := f.bonds()
	c.seen = append(c.seen[:0], make([]bool, len(mine))...)
	for seed := range mine {
		if c.seen[seed] || mine[seed] == theirs[seed] {
			continue
		}
		c.clusters = append(c.clusters[:0], int32(seed))
		cluster := c.clusters
		c.seen[seed] = true
		gain := 0.0
		for at := 0; at < len(cluster); at++ {
			site := cluster[at]
			gain += f.Site(int(site))[theirs[site]] - f.Site(int(site))[mine[site]]
			for link := b.start[site]; link < b.start[site+1]; link++ {
				next, share := b.neighbour[link], 1.0
				if mine[next] != theirs[next] {
					if share = 0.5; !c.seen[next] {
						cluster, c.seen[next] = append(cluster, next), true
					}
				}
				gain += share * (b.term(link, theirs[site], theirs[next], f.States) - b.term(link, mine[site], mine[next], f.States))
			}
		}
		c.clusters = cluster
		c.trade(other, cluster, gain, beta, partnerBeta)
	}
}

// trade offers a cluster whose local and pair terms would gain the chain so much.
func (c *Chain) trade(other *Chain, cluster []int32, gain, beta, otherBeta float64) {
	gains, logOdds := [2]float64{gain, -gain}, 0.0
	swap := func() {
		for _, site := range cluster {
			mine, theirs := c.state[site], other.state[site]
			if c.counts != nil {
				gains[0] += c.crowdGain(int(site), theirs)
				gains[1] += other.crowdGain(int(site), mine)
				logOdds += math.Log(c.priorOdds(int(site), int(theirs)) / c.priorOdds(int(site), int(mine)) *
					other.priorOdds(int(site), int(mine)) / other.priorOdds(int(site), int(theirs)))
			}
			c.set(int(site), theirs)
			other.set(int(site), mine)
		}
	}
	// Global terms are found by making the trade.
	if c.counts != nil {
		swap()
	}
	accepted := c.rng.Float64()*(1+math.Exp(-logOdds-beta*gains[0]-otherBeta*gains[1])) < 1
	if accepted {
		c.logWeight += gains[0]
		other.logWeight += gains[1]
	}
	if accepted == (c.counts == nil) {
		swap()
	}
}

// crowdGain is the change of the crowd's term if a site changes its state.
func (c *Chain) crowdGain(site int, to uint8) float64 {
	clear(c.scores)
	c.addCrowd(site)
	return c.scores[to] - c.scores[c.state[site]]
}
