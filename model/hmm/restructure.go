package hmm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// allocation is what an optimum says of each row, which carries over to another structure.
type allocation struct {
	// shares has the probability of each state, by row.
	shares []float64
	rowWeights
}

func (l *learner) allocation(a *approximation) allocation {
	shares := make([]float64, a.Len()*a.states)
	weights := a.weights
	a.with(a.expected(a.stats), func(c *chain) {
		c.marginals(shares)
		if a.Wild || a.Tails > 0 {
			weights = c.weighRows()
		}
	})
	return allocation{shares, weights}
}

// single fits one state with the plainest outputs.
func (l *learner) single() *approximation {
	design := family.NewDesign(l.table.Plainest())
	design.Diagonal = design.Diagonal || l.family != ""
	st := l.withLags(structure{Autoregression: family.Autoregression{Design: design}}, max(0, l.lags))
	moves := []float64{float64(len(l.model.data.Starts)), float64(l.table.Len() - len(l.model.data.Starts))}
	ones := l.table.Weights
	return l.fitAllocation(st, allocation{ones, rowWeights{ones, ones}}, 1, math.Inf(1), func(s *system) []float64 {
		return append(moves, make([]float64, s.size()-len(moves))...)
	})
}

// plainer takes away all that could stand in for more states. Wild rows stay if they are no more than expected.
func (l *learner) plainer(one *approximation, diagonal bool) *approximation {
	st, codings := one.structure, slices.Clone(one.Codings)
	for i := range codings {
		codings[i].Transform, codings[i].Dispersion = family.Transform{}, 0
	}
	st.Diagonal, st.Tails = diagonal, 0
	st.Design = st.With(codings)
	if wild := one.wildPart(one.stats); st.Wild {
		st.Wild = wild[1] < 1+wild[0]*wildPrior[1]/wildPrior[0]
	}
	if st = l.withLags(st, max(0, l.lags)); st.key() == one.key() {
		return one
	}
	return l.refit(one, l.allocation(one), st, math.Inf(1))
}

func (l *learner) choosesLags(d family.Design) bool {
	return l.lags < 0 && l.family == "" && d.Correlatable() > 0
}

// withLags is a structure with an order, whose prior is still to be learnt.
func (l *learner) withLags(st structure, lags int) structure {
	st.Autoregression = l.table.WithLags(st.With(st.Codings), lags, l.model.data.Starts)
	return st
}

// refit fits another structure, starting from an optimum's moves and allocation.
func (l *learner) refit(a *approximation, given allocation, st structure, toBeat float64) *approximation {
	if st.Wild && !a.Wild {
		given.tame = l.notFarOut()
	}
	return l.fitAllocation(st, given, a.states, toBeat, func(s *system) []float64 {
		stats := s.zeros()
		copy(stats, a.stats[:a.states])
		for state := range a.states {
			from, _ := a.part(a.stats, state)
			to, _ := s.part(stats, state)
			copy(to, from)
		}
		return stats
	})
}

// fitAllocation takes a function that gives stats with only the moves in them.
func (l *learner) fitAllocation(st structure, given allocation, states int, toBeat float64,
	moves func(*system) []float64) *approximation {
	rows := l.model.newLayout(l.table, st.Autoregression)
	given.tame = withoutFollowers(given.tame, st.Lags)
	s := l.model.newSystem(rows.encode(st, given.rowWeights), states)
	stats := moves(s)
	s.guessOutputs(stats, given.shares)
	a := l.withPrior(rows, st, given.rowWeights, states, stats)
	l.work += 2 * a.Cost()
	if l.step(a); math.IsNaN(a.energy) {
		a.energy = math.Inf(1)
		return a
	}
	return l.settle(a, toBeat)
}

// withoutFollowers takes as wild, to begin with, the rows whose lags are.
func withoutFollowers(tame []float64, lags int) []float64 {
	kept := slices.Clone(tame)
	for lag := 1; lag <= lags; lag++ {
		for row := lag; row < len(tame); row++ {
			kept[row] = min(kept[row], tame[row-lag])
		}
	}
	return kept
}

// notFarOut is a first guess at the tame rows. One that is far out in any column would set its state's variance.
func (l *learner) notFarOut() []float64 {
	const farOut = 4
	tame := slices.Clone(l.table.Weights)
	for j, v := range l.table.Variables {
		for row, x := range l.table.Columns[j] {
			if !v.IsLabel() && math.Abs(x-v.Range.Centre) > farOut*max(v.Range.Spread, v.Step) {
				tame[row] = 0
			}
		}
	}
	return tame
}

// A proposal gives structures that may suit an optimum better.
type proposal func(*learner, *approximation, allocation) []structure

// Wild rows come first, since one of them can decide all the other choices.
var proposals = []proposal{
	(*learner).otherWild, (*learner).otherLags, (*learner).otherCodings, (*learner).otherCovariance,
	(*learner).otherTails,
}

// restructure goes round the proposals until none lowers the bound.
func (l *learner) restructure(a *approximation) *approximation {
	// A gain of less than leastGain is within the error of the learnt priors.
	const mostRounds, leastGain = 6, 0.1
	if l.family != "" || l.ctx.Err() != nil {
		return a
	}
	given := l.allocation(a)
	for turn, left := 0, len(proposals); left > 0 && turn < mostRounds*len(proposals); turn++ {
		if l.ctx.Err() != nil || l.stopped() && a.states > 1 {
			return a
		}
		best := a
		for _, rival := range l.refitEach(a, given, proposals[turn%len(proposals)](l, a, given)) {
			if rival.cost() < best.cost()-leastGain {
				best = rival
			}
		}
		if left--; best != a {
			a, given, left = best, l.allocation(best), len(proposals)
		}
	}
	l.searched[searchKey{a.states, a.key()}] = true
	// The weights that the optimum itself gives are the best guess for later starts.
	a.system = l.model.newSystem(a.encode(a.structure, given.rowWeights), a.states)
	return a
}

// refitEach fits some structures side by side. Each gives up once it cannot beat the optimum.
func (l *learner) refitEach(a *approximation, given allocation, structures []structure) []*approximation {
	rivals, works := make([]*approximation, len(structures)), make([]float64, len(structures))
	parallel.For(l.options.Threads, len(structures), func(_, i int) {
		own := *l
		own.work = 0
		rivals[i] = own.refit(a, given, structures[i], a.energy)
		works[i] = own.work
	})
	l.work += floats.Sum(works)
	return rivals
}

func (l *learner) otherWild(a *approximation, _ allocation) []structure {
	if !canBeWild(l.table) {
		return nil
	}
	st := a.structure
	st.Wild = !st.Wild
	return []structure{l.withLags(st, st.Lags)}
}

func (l *learner) otherTails(a *approximation, _ allocation) []structure {
	const firstTails = 8
	st := a.structure
	switch {
	case !slices.ContainsFunc(st.Codings, family.Coding.IsNormal):
		return nil
	case st.Tails > 0:
		st.Tails = 0
		return []structure{l.withLags(st, st.Lags)}
	}
	st.Tails = firstTails
	structures := []structure{l.withLags(st, st.Lags)}
	if st.Wild {
		st.Wild = false
		structures = append(structures, l.withLags(st, st.Lags))
	}
	return structures
}

func (l *learner) otherCovariance(a *approximation, _ allocation) []structure {
	st := a.structure
	if st.Correlatable() < 2 || st.Correlatable() > family.MaxCorrelated {
		return nil
	}
	st.Diagonal = !st.Diagonal
	return []structure{l.withLags(st, st.Lags)}
}

// otherLags steps the order. One state also tries the orders that take in a year of quarters, a week and a year
// of months, and later optima that have no lags try its choice.
func (l *learner) otherLags(a *approximation, _ allocation) (structures []structure) {
	// Past mostRegressors the passes cost too much, and past rowsPerRegressor the coefficients are not determined.
	const mostRegressors, rowsPerRegressor = 40, 5
	if l.lags >= 0 {
		return nil
	}
	st, orders := a.structure, []int{0, a.Lags - 1, a.Lags + 1}
	switch {
	case a.states == 1 && a.Lags == 0:
		orders = []int{1, 2, 4, 7, 12}
	case a.Lags == 0:
		orders = []int{1, max(1, l.optima[0].Lags)}
	}
	if st.Correlatable() == 0 {
		st.Design = st.With(l.table.Plainest())
	}
	columns := st.Correlatable()
	if st.Diagonal {
		columns = min(columns, 1)
	}
	for _, lags := range slices.Compact(orders) {
		if 0 < columns && lags <= family.MaxLags && lags*columns <= min(mostRegressors, a.Len()/rowsPerRegressor) {
			structures = append(structures, l.withLags(st, lags))
		}
	}
	return structures
}

// tameShares gives a padded row of the shares for each state, without the wild rows.
func (l *learner) tameShares(states int, given allocation) [][]float64 {
	return lists.Make(states, func(state int) []float64 {
		own := l.table.NewColumn()
		for row := range l.table.Len() {
			own[row] = given.shares[row*states+state] * given.tame[row]
		}
		return own
	})
}

func (l *learner) otherCodings(a *approximation, given allocation) (structures []structure) {
	for _, design := range l.table.Recodings(a.Design, l.tameShares(a.states, given), given.precisions) {
		st := a.structure
		st.Design = design
		structures = append(structures, l.withLags(st, max(st.Lags, l.lags)))
	}
	return structures
}

// rekind weighs only the columns' other kinds, each as plain as it can be. Counts that one state takes as
// continuous, say, may be Poisson within each of several.
func (l *learner) rekind(a *approximation) *approximation {
	if !slices.ContainsFunc(l.table.Variables, func(v *family.Variable) bool { return len(v.Kinds) > 1 }) {
		return a
	}
	given, st := l.allocation(a), a.structure
	chooser := l.table.NewChooser(a.Design, l.tameShares(a.states, given), nil)
	best := lists.Map(a.Codings, func(c family.Coding) family.Coding { return chooser.BestAlone(c).Coding })
	st.Design = st.With(best)
	if st.SameCodings(a.Design) {
		return a
	}
	rival := l.refit(a, given, l.withLags(st, max(st.Lags, l.lags)), a.energy)
	return slices.MinFunc([]*approximation{rival, a}, byCost)
}
