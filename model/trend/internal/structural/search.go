package structural

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo/internal/lists"
)

const (
	// A longer series has its forms searched on the last firstRows, and then revised on them all.
	firstRows = 2000
	// The work is bounded by about a second, or for many rows in proportion to them.
	leastWork, workPerRow = 1e9, 1.2e4
	// Scenarios within window nats of the best have their neighbours tried, as in Occam's window (Madigan and
	// Raftery 1994), until there are mostScenarios.
	window, mostScenarios = 3, 24
)

// Fit searches the forms and the changes. It fails if a column does not vary, or if the context ends: a search
// that is cut short would be sure of whatever it had tried.
func Fit(ctx context.Context, series Series, o Options) (*Posterior, error) {
	var columns []*column
	for i, values := range series.Columns {
		c, err := newColumn(series.Names[i], values)
		if err != nil {
			return nil, err
		}
		if o.Noise > 0 {
			c.coded, c.conjugates = map[float64]*coded{identity: c.coded[identity]}, nil
		}
		columns = append(columns, c)
	}
	s := newSearch(ctx, series, columns, o)
	starts := lists.Map(columns, s.firstFit)
	if first := s.len() - firstRows; first > firstRows/2 {
		series.Times = series.Times[first:]
		tail := newSearch(ctx, series, lists.Map(columns, func(c *column) *column { return c.from(first) }), o)
		for i, f := range tail.withoutChanges(lists.Map(tail.columns, tail.firstFit)).best() {
			starts[i].Form, starts[i].Hypers = f.Form, f.Hypers
		}
	}
	s.run(starts)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.newPosterior(), nil
}

// firstFit is a level that wanders, with any seasons that were given.
func (s *search) firstFit(c *column) *fit {
	f := &fit{Model: Model{Form: Form{Power: identity, LevelWanders: true}, Hypers: priorMeans}, outliers: c.far}
	for i, period := range s.Periods {
		f.Form.Seasons[i] = s.widened(Season{Period: period})
	}
	return f
}

// withoutChanges starts a search, with the forms of the scenario that has none.
func (s *search) withoutChanges(starts []*fit) *scenario {
	s.limit = max(leastWork, workPerRow*float64(s.len())) * math.Sqrt(float64(len(s.columns)))
	none := s.newScenario(changes{}, starts)
	none.explore(allMoves, 0.5)
	return none
}

func (s *search) run(starts []*fit) {
	none := s.withoutChanges(starts)
	s.power = none.independence()
	none.weigh()
	s.scenarios = []*scenario{none}
	s.startFromSegments(none)
	for x := s.nextToExpand(); x != nil && s.affords(x); x = s.nextToExpand() {
		s.expand(x)
	}
}

// affords lets the leader alone go past the limits, since a change that it lacks would be reported as none. No forms
// are searched then, so that costs little.
func (s *search) affords(x *scenario) bool {
	if x == s.leader() {
		return s.spent < 1.5*s.limit && s.ctx.Err() == nil
	}
	return !s.stopped() && len(s.scenarios) < mostScenarios
}

func (s *search) leader() *scenario {
	return slices.MaxFunc(s.scenarios, func(a, b *scenario) int { return cmp.Compare(a.logWeight, b.logWeight) })
}

func (s *search) nextToExpand() (next *scenario) {
	least := s.leader().logWeight - window
	for _, x := range s.scenarios {
		if !x.expanded && x.logWeight > least {
			next, least = x, x.logWeight
		}
	}
	return next
}

// expand tries a scenario with more changes of each process, and without each that is in any doubt.
func (s *search) expand(x *scenario) {
	// A wandering part hides much of a shift that it stands for. A variance's profile leaves that part out.
	const hidden = 10
	x.expanded = true
	static := lists.Map(x.pools, (*pool).bestStatic)
	isStatic := slices.Equal(static, x.best())
	if more, odds := x.additions(Shifts, x.best()); odds > -window || !isStatic && odds > -hidden {
		s.consider(more, x.best(), false)
	}
	if len(x.changes[Rescalings]) < mostRescalings && !s.stopped() {
		if more, odds := x.additions(Rescalings, x.best()); odds > -window {
			s.consider(more, x.best(), false)
		}
	}
	if !isStatic && !s.stopped() {
		if more, odds := x.additions(Shifts, static); odds > 0 {
			s.consider(more, static, false)
		}
	}
	s.dropEach(x)
}

// dropEach weighs the scenarios that lack one of the weakest changes. Other hyperparameters, or another form, may
// make up for much of what it explains.
func (s *search) dropEach(x *scenario) {
	const sure, mostTried = 20, 6
	type place struct {
		process Process
		at      int
		odds    float64
		// spikes are the rows that could be outliers in its place.
		spikes []int
	}
	var places []place
	for process, list := range x.changes {
		for at, c := range list {
			p := place{process: Process(process), at: at, odds: x.logOdds(Process(process), c)}
			if p.process == Shifts {
				p.spikes = s.briefSegment(list, at)
			}
			if p.spikes != nil {
				p.odds = min(p.odds, 0)
			}
			places = append(places, p)
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.odds, b.odds) })
	for _, p := range places[:min(len(places), mostTried)] {
		if p.odds > sure && x.changes.count() > 2 || s.stopped() {
			return
		}
		fewer := x.changes.clone()
		fewer[p.process] = slices.Delete(fewer[p.process], p.at, p.at+1)
		s.consider(fewer, lists.Map(x.pools, func(own *pool) *fit {
			start := *own.best
			start.outliers = union(start.outliers, own.present(slices.Clone(p.spikes)))
			return &start
		}), p.spikes != nil)
		x.changes[p.process][p.at].weighed = true
	}
}

// consider fits a scenario, unless one that is known covers it and it is not to be fitted again.
func (s *search) consider(c changes, starts []*fit, again bool) {
	// One that is far behind may be so only because its changes are a row or two out.
	leader := s.leader()
	isKnown := func(x *scenario) bool {
		return x.covers(c) && (x.logWeight > leader.logWeight-3*window || x.changes.sameRows(c))
	}
	if slices.ContainsFunc(s.scenarios, isKnown) && !again {
		return
	}
	x := s.newScenario(c, starts)
	x.place(true)
	x.settle([]move{(*pool).staticForms, leader.forms})
	if x.logWeight > leader.logWeight-2*window && !x.repeats() {
		x.settle(nearMoves)
	}
	if x.logWeight > leader.logWeight-window && !x.repeats() {
		x.settle(allMoves)
	}
	s.keep(x)
}

// repeats reports whether a known scenario has these changes, has tried these forms and is about as good, so that
// a search from here would only find it again.
func (x *scenario) repeats() bool {
	const slack = 0.5
	hasTried := func(known, own *pool) bool { return known.find(own.best.Form) != nil }
	return slices.ContainsFunc(x.scenarios, func(known *scenario) bool {
		return known.covers(x.changes) && known.logWeight > x.logWeight-slack &&
			slices.EqualFunc(known.pools, x.pools, hasTried)
	})
}

// forms is a move to the best form of a column in this scenario, and in the one with no changes.
func (x *scenario) forms(p *pool) []Form {
	return []Form{x.pools[p.index].best.Form, x.scenarios[0].pools[p.index].best.Form}
}

// settle alternates between the forms and the changes.
func (x *scenario) settle(moves []move) {
	const mostRounds, share = 3, 0.3
	for range mostRounds {
		count := x.changes.count()
		improved := x.explore(moves, share)
		pools := x.pools
		if !improved && !x.hasUnlikely() && len(pools) == 1 {
			break
		}
		x.place(false)
		isKnown := slices.ContainsFunc(x.scenarios, func(other *scenario) bool { return other.covers(x.changes) })
		if x.pools[0] == pools[0] || isKnown && x.changes.count() < count {
			break
		}
	}
	x.weigh()
}

func (x *scenario) hasUnlikely() bool {
	for process, list := range x.changes {
		if slices.ContainsFunc(list, func(c change) bool { return x.logOdds(Process(process), c) < -window }) {
			return true
		}
	}
	return false
}

// keep adds a scenario, or if another stands for the same changes keeps the heavier.
func (s *search) keep(x *scenario) {
	at := slices.IndexFunc(s.scenarios, func(other *scenario) bool {
		return other.covers(x.changes) || x.covers(other.changes)
	})
	if at < 0 {
		s.scenarios = append(s.scenarios, x)
	} else if old := s.scenarios[at]; x.logWeight > old.logWeight {
		s.scenarios[at] = x
		if x.logWeight < old.logWeight+1 && old.expanded {
			s.scenarios[at] = old
		}
	}
}

// independence is the power that makes the evidence of correlated columns as variable as that of independent ones,
// as for a composite likelihood (Ribatet, Cooley and Davison 2012). It is 1/c for c copies of a column.
func (x *scenario) independence() float64 {
	if len(x.pools) == 1 {
		return 1
	}
	errors := lists.Map(x.pools, func(p *pool) []float64 {
		standardised := make([]float64, x.len())
		p.eachPrediction(p.best, func(row int, now *prediction) {
			standardised[row] = now.miss * now.precision * math.Sqrt(now.variance)
		})
		return standardised
	})
	squares := float64(len(errors))
	for i, a := range errors {
		for _, b := range errors[:i] {
			if r := stat.Correlation(a, b, nil); !math.IsNaN(r) {
				squares += 2 * (r*r - (1-r*r)/float64(x.len()))
			}
		}
	}
	return min(1, float64(len(errors))/squares)
}
