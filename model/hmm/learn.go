package hmm

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/family"
)

// This file finds a structure for each number of states. Lags, tails and transforms can each stand in for states
// that are lacking, and states for them, so states are added both to plain outputs and to the best single state.
// The search uses no seed and the default prior of the moves, so the model depends on the data alone.

// request is what a user has fixed that bears on the structures.
type request struct {
	family Family
	// lags is negative if it is to be chosen.
	lags int
	// least and most bound the number of states.
	least, most int
}

// sizes holds the best optimum that was found for each number of states, from 1.
type sizes struct {
	request
	optima []*approximation
}

// cost is what a search makes least. A bound is tight for an empty state, and some nats loose for one that
// overlaps others, which is the better start for a measurement.
func (a *approximation) cost() float64 {
	const looseness = 4
	return a.FreeEnergy() - logSizePrior(a.states) + looseness*a.emptyStates()
}

// leader is the best optimum among the sizes that are allowed, or the largest if it is smaller than those.
func (z *sizes) leader() *approximation {
	return slices.MinFunc(z.optima[min(z.least, len(z.optima))-1:], byCost)
}

func byCost(a, b *approximation) int {
	if a.cost() < b.cost() {
		return -1
	}
	return 1
}

// nearest gives the optimum for a number of states. Sizes that were not searched get the largest that was.
func (z *sizes) nearest(states int) *approximation { return z.optima[min(states, len(z.optima))-1] }

// sizesCache keeps what has been learnt for each request.
type sizesCache struct {
	sync.Mutex
	known map[request]*sizes
}

// learn searches, unless that has been done. If the context ends it returns what it has.
func (m *Model) learn(ctx context.Context, r request, threads int) (*sizes, error) {
	table, err := m.tables[r.family]()
	if err != nil {
		return nil, err
	}
	m.cache.Lock()
	defer m.cache.Unlock()
	if known := m.cache.known[r]; known != nil {
		return known, nil
	}
	l := &learner{
		sizes: &sizes{request: r}, ctx: ctx, model: m, table: table, options: ondo.Options{Threads: threads},
		searched: map[searchKey]bool{},
	}
	l.run()
	if ctx.Err() == nil {
		m.cache.known[r] = l.sizes
	}
	return l.sizes, nil
}

type learner struct {
	*sizes
	ctx      context.Context
	model    *Model
	table    *family.Data
	options  ondo.Options
	searched map[searchKey]bool
	// work counts the nanoseconds that passes over the rows are expected to have taken.
	work float64
}

type searchKey struct {
	states    int
	structure string
}

const (
	// patience is the number of sizes that are tried past the best.
	patience = 2
	// margin is how far behind the best, in nats, a bound may be and its size still matter.
	margin = 30
	// A user would notice noticedWork, and mostWork, some seconds, ends the search for better structures.
	noticedWork, mostWork = 2e8, 5e9
)

func (l *learner) stopped() bool { return l.ctx.Err() != nil || l.work > mostWork }

func (l *learner) run() {
	one := l.restructure(l.single())
	l.optima = []*approximation{one}
	if l.most == 1 {
		return
	}
	plain := l.plainer(one, one.Diagonal)
	l.offer(l.restructure(l.ascend(plain, course{hopes: 8, grace: noticedWork})))
	if one.correlated() != nil {
		// A few rows of many columns can pass their states off as correlation.
		if best := l.ascend(l.plainer(one, true), course{}); best.cost() < l.leader().cost()+margin {
			l.offer(l.restructure(best))
		}
	}
	switch {
	case plain.key() != one.key():
		l.ascend(one, course{hopes: 2, flexible: true})
	case l.leader().states == 1 && l.choosesLags(one.Design):
		// States may differ in nothing but their dependence on the past.
		l.ascend(l.refit(one, l.allocation(one), l.withLags(one.structure, 1), math.Inf(1)), course{})
	}
	for l.improveNeighbours() {
	}
	l.dropStale()
}

// dropStale forgets the largest sizes if only a poorer structure was tried for them, so that they take a better one.
func (l *learner) dropStale() {
	leader := l.leader()
	for top := len(l.optima); top > leader.states+patience && l.optima[top-1].cost() > leader.cost()+margin; top-- {
		l.optima = l.optima[:top-1]
	}
}

// offer keeps an optimum if it is the best of its size, which is at most one past the largest.
func (l *learner) offer(a *approximation) {
	switch {
	case a.states > len(l.optima):
		l.optima = append(l.optima, a)
	case a.cost() < l.optima[a.states-1].cost():
		l.optima[a.states-1] = a
	}
}

// course is the manner of an ascent.
type course struct {
	// The gains of further states can rise, as in a cycle. So an ascent that is behind goes on if hopes times its
	// last gain would overtake the leader, or with any gain until the work is past grace.
	hopes, grace float64
	// flexible lets the structure change on the way, and not only the columns' kinds.
	flexible bool
}

// ascend adds states for as long as that helps and could overtake the leader, and returns the best optimum that
// has several.
func (l *learner) ascend(from *approximation, c course) (best *approximation) {
	bestStates, bestCost := from.states, from.cost()
	for last := from; last.states < l.most; {
		next := l.search(last, last.states+1)
		gain, gap := last.cost()-next.cost(), next.cost()-l.leader().cost()
		if c.flexible && gap < margin && gain > 0 {
			next = l.restructure(next)
		} else if !c.flexible && gain > 0 {
			next = l.rekind(next)
		}
		l.offer(next)
		if best == nil || next.cost() < best.cost() || next.states <= l.least {
			best = next
		}
		if next.cost() < bestCost {
			bestStates, bestCost = next.states, next.cost()
		}
		isPast := next.states >= bestStates+patience
		isHopeless := gap > margin+c.hopes*max(0, gain) && (gain < 0 || l.work > c.grace)
		if l.stopped() || next.states >= l.least && (isPast || isHopeless) {
			break
		}
		last = next
	}
	return best
}

// improveNeighbours gives the leader's structure to the sizes around it, and reports whether the leader changed.
func (l *learner) improveNeighbours() bool {
	leader := l.leader()
	for states := max(2, l.least, leader.states-1); states <= min(l.most, leader.states+patience); states++ {
		if l.stopped() {
			break
		}
		if states == leader.states || l.searched[searchKey{states, leader.key()}] {
			continue
		}
		found := l.search(leader, states)
		if found.cost() < leader.cost() {
			found = l.restructure(found)
		}
		if l.offer(found); l.leader() != leader {
			return true
		}
	}
	return false
}

// search finds an optimum with some states under the structure of another, and learns its prior.
func (l *learner) search(from *approximation, states int) *approximation {
	// The states' variances are left nearly free, so that one that differs can be found.
	const looseStrength = 2
	st := from.structure
	st.Pooled, st.Strength = false, looseStrength
	l.searched[searchKey{states, st.key()}] = true
	s := l.model.newSystem(from.encode(st, from.weights), states)
	o := l.options.Derive("search", states)
	p := s.problem(l.ctx, false)
	p.Starts, p.Finalists, p.Limit, p.Rounds, p.Precision = (p.Starts+3)/2, 1, 40, 2, min(1, 30*p.Precision)
	p.Start = s.startsFrom(from, o)
	l.work += float64(p.Starts*p.Trial+p.Rounds*p.Limit) * s.Cost()
	found, _, err := meanfield.Variational.Solve(l.ctx, meanfield.Pose(s, p), o)
	if err != nil {
		return l.relearn(s.start(2, o.Stream("start", 0)))
	}
	return l.settle(s.approximate(found.(*mode).stats), math.Inf(1))
}

// settle takes turns between the priors and the states, until the bound stops falling or cannot reach toBeat.
func (l *learner) settle(a *approximation, toBeat float64) *approximation {
	const mostRounds, steps, hopes = 20, 4, 3
	precision := max(0.1, 30*a.precision())
	for range mostRounds {
		next := l.relearn(a)
		for i := 0; i < steps && next.states > 1 && l.step(next) > precision/steps; i++ {
		}
		gain := a.energy - next.energy
		if !(gain > 0) && a.energy < math.Inf(1) {
			break
		}
		if a = next; gain < precision || a.energy-hopes*gain > toBeat || l.ctx.Err() != nil {
			break
		}
	}
	return a
}

func (l *learner) step(a *approximation) float64 {
	l.work += a.Cost()
	return a.Step()
}

// relearn takes a step in every hyperparameter, and then one in the states.
func (l *learner) relearn(a *approximation) *approximation {
	st, stats := a.structure, a.stats
	if st.Tails > 0 {
		stats, st.Tails = a.betterTails()
	}
	next := l.withPrior(a.layout, st, a.weights, a.states, stats)
	l.step(next)
	return next
}

// withPrior learns a structure's prior from some stats. A family that is asked for keeps its uniform Dirichlet
// priors, and a Poisson or categorical one has nothing to learn.
func (l *learner) withPrior(rows *layout, st structure, w rowWeights, states int, stats []float64) *approximation {
	s := l.model.newSystem(rows.encode(st, w), states)
	if l.family != "" && !slices.ContainsFunc(st.Codings, family.Coding.IsNormal) {
		return s.approximate(stats)
	}
	var outputs []float64
	for state := range states {
		_, own := s.part(stats, state)
		outputs = append(outputs, own...)
	}
	st.Autoregression = st.Learn(outputs)
	st.logPrior = st.LogPrior(outputs, l.table.Total)
	if l.choosesLags(st.Design) {
		st.logPrior += logLagsPrior(st.Lags)
	}
	if l.family == "" && canBeWild(l.table) {
		st.logPrior -= math.Ln2
	}
	return l.model.newSystem(rows.encode(st, w), states).approximate(stats)
}

// betterTails takes a step in the states, and gives its stats with better degrees of freedom.
func (a *approximation) betterTails() (stats []float64, tails float64) {
	distances := make([]family.Distances, 1)
	stats = a.zeros()
	a.with(a.expected(a.stats), func(c *chain) {
		c.expect(stats, func(int) { distances[0].Add(&c.pass, c.shares) })
	})
	return stats, family.BetterTails(a.Tails, distances)
}
