package alignment

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/search"
)

// The ends of the search for the time. By the last, no trace of descent is left.
const leastTime, mostTime = 1e-6, 10

// learner moves some of a system's hyperparameters, in coordinates that the data fix
// almost independently: the time, deletions a site, the ratio of insertions to
// deletions, and a fragment's mean length beyond one.
type learner struct {
	*system
	spans []ondo.Span
	ring  transfer.Semiring
	// balanced is true if the insertion rate follows the deletion rate.
	balanced bool
	lattices *sync.Pool
}

func (s *system) newLearner(learnt []string, ring transfer.Semiring) *learner {
	l := &learner{system: s, ring: ring}
	free := func(name string) bool { return slices.Contains(learnt, name) }
	l.balanced = !free(insertionName) && s.asked[insertionName].Numbers == nil
	for _, span := range []ondo.Span{
		{Name: timeName, Low: leastTime, High: mostTime, Start: s.time, Points: 8},
		{Name: deletionName, Low: 1e-7, High: 4, Start: s.deletion * s.time, Points: 6},
		{Name: insertionName, Low: 0.01, High: 1e6, Start: s.insertion / (s.deletion - s.insertion), Points: 5},
		{Name: fragmentName, Low: 0.01, High: 1000, Start: s.fragment / (1 - s.fragment), Points: 5, Zero: true},
		{Name: transitionsName, Low: 0.01, High: 1000, Start: s.transitions, Points: 5},
	} {
		if free(span.Name) {
			l.spans = append(l.spans, span)
		}
	}
	return l
}

// confine makes costs sum over a band only.
func (l *learner) confine(b band) {
	l.lattices = &sync.Pool{New: func() any { return l.newLattice(b) }}
}

func (l *learner) evolutionAt(point []float64) evolution {
	e := l.evolution
	for i, span := range l.spans {
		switch x := point[i]; span.Name {
		case timeName:
			e.time = x
		case deletionName:
			e.deletion = x / e.time
		case insertionName:
			e.insertion = e.deletion * x / (1 + x)
		case fragmentName:
			e.fragment = x / (1 + x)
		case transitionsName:
			e.transitions = x
		}
	}
	if l.balanced {
		e.insertion = e.deletion * balance(l.meanLength(), e.fragment)
	}
	return e
}

func (l *learner) cost(ctx context.Context, point []float64) float64 {
	e := l.evolutionAt(point)
	if e.insertion >= e.deletion {
		return math.Inf(1)
	}
	banded := l.lattices.Get().(*lattice)
	defer l.lattices.Put(banded)
	return -banded.at(e, 1).logTotal(ctx, l.ring)
}

// learn searches within the band that matters, which is many times faster, and
// checks on the whole lattice that the band still holds everything where it ends.
func (l *learner) learn(ctx context.Context, threads int) evolution {
	e := l.evolution
	for round := range 6 {
		guesses := []evolution{e}
		if round == 0 && slices.ContainsFunc(l.spans, func(s ondo.Span) bool { return s.Name == fragmentName }) {
			// Short fragments would never show the way round a long insertion and a long deletion.
			guesses = append(guesses, e)
			guesses[1].fragment = 0.98
		}
		bands := make([]band, len(guesses))
		parallel.For(threads, len(guesses), func(_, i int) { bands[i] = l.whole().at(guesses[i], 1).likely(ctx) })
		if ctx.Err() != nil {
			break
		}
		bands[0].join(bands[len(bands)-1])
		l.confine(bands[0])
		best := search.Minimise(ctx, &ondo.Search{Spans: l.spans, Cost: l.cost, Precision: 1e-5}, threads).Best
		if ctx.Err() != nil || math.IsInf(best.Cost, 1) {
			break
		}
		// Few long gaps and many short ones can be separate optima, of which the grid may pick the worse.
		if point := l.start(); len(point) > 1 {
			if cost := l.descend(ctx, point, 0, threads); cost < best.Cost {
				best.Point, best.Cost = point, cost
			}
		}
		e = l.evolutionAt(best.Point)
		if l.wholeTotal(ctx, e)+best.Cost < 1e-3 {
			break
		}
		for i, x := range best.Point {
			l.spans[i].Start = x
		}
	}
	return e
}

func (l *learner) wholeTotal(ctx context.Context, e evolution) float64 {
	if l.ring == transfer.SumProduct {
		return l.logEvidence(ctx, e)
	}
	return l.whole().at(e, 1).logTotal(ctx, l.ring)
}

// Imply implements [ondo.Implier]: an insertion rate alone fixes the deletion rate.
func (m *Model) Imply(settings ondo.Settings) ondo.Settings {
	if _, given := settings[deletionName]; given || settings[insertionName].Numbers == nil {
		return settings
	}
	// The least fragment gives the greatest balance, which no other can upset.
	kappa := balance(m.meanLength(), settings.Number(fragmentName, 0))
	return settings.With(deletionName, ondo.Number(settings.Number(insertionName, 0)/kappa))
}

// Search implements [ondo.Searcher]. Evidence is that at temperature 1.
func (m *Model) Search(settings ondo.Settings, method ondo.Tuning, o ondo.Options) (*ondo.Search, error) {
	if method == ondo.LOO {
		return nil, ondo.Invalid("an alignment cannot be tuned by %s; it can by %s, %s", method, ondo.Evidence, ondo.Joint)
	}
	s, err := m.at(settings)
	if err != nil {
		return nil, err
	}
	var learnt []string
	for name, setting := range settings {
		if setting.Auto {
			learnt = append(learnt, name)
		}
	}
	ring := transfer.SumProduct
	if method == ondo.Joint {
		ring = transfer.MaxProduct
	}
	return &ondo.Search{Settings: func(ctx context.Context, _ []float64) (ondo.Settings, error) {
		all, values := s.learnRates(ctx, learnt, ring, o.Threads).settings(), ondo.Settings{}
		for _, name := range learnt {
			values[name] = all[name]
		}
		return values, ctx.Err()
	}}, nil
}

// start is the system's own point.
func (l *learner) start() (point []float64) {
	for _, span := range l.spans {
		point = append(point, span.Start)
	}
	return point
}

// descend moves a point's coordinates from first on to a local minimum, and returns its cost.
func (l *learner) descend(ctx context.Context, point []float64, first, threads int) float64 {
	spans := slices.Clone(l.spans[first:])
	for i := range spans {
		spans[i].Start = point[first+i]
	}
	cost := func(ctx context.Context, rest []float64) float64 {
		return l.cost(ctx, slices.Concat(point[:first], rest))
	}
	found := search.Descend(ctx, &ondo.Search{Spans: spans, Cost: cost, Precision: 1e-3}, threads)
	copy(point[first:], found.Point)
	return found.Cost
}

// profile is the free energy along the time, with whatever else is learnt at its best.
type profile struct {
	// times rise, and excess is in nats above the least.
	times, excess []float64
	// low and high are the 95% interval; they are 0 and +Inf where it is open.
	best, low, high float64
}

// profile is for a learner whose first span is the time.
func (l *learner) profile(ctx context.Context, threads int) profile {
	// The walk goes by the root of twice the excess, which is nearly linear in it.
	const limit, drawn = 1.959964, 2.6
	centre := l.start()
	least := l.descend(ctx, centre, 0, threads)
	p := profile{times: []float64{centre[0]}, excess: []float64{0}, best: centre[0], high: math.Inf(1)}
	for _, side := range []struct {
		sign float64
		end  *float64
	}{{-1, &p.low}, {1, &p.high}} {
		point, root, crossed := slices.Clone(centre), 0.0, false
		step := min(1, 0.7/math.Sqrt(l.meanLength()*min(centre[0], 0.3)))
		for root < drawn && ctx.Err() == nil {
			from, before := point[0], root
			if point[0] = min(max(from*math.Exp(side.sign*step), leastTime), mostTime); math.Abs(point[0]/from-1) < 1e-9 {
				break
			}
			root = math.Sqrt(2 * max(0, l.descend(ctx, point, 1, threads)-least))
			p.times, p.excess = append(p.times, point[0]), append(p.excess, root*root/2)
			if root >= limit && !crossed {
				*side.end, crossed = from*math.Pow(point[0]/from, (limit-before)/(root-before)), true
			}
			step = min(1, step*min(2, 0.6/max(root-before, 0.01)))
		}
		if side.sign < 0 {
			slices.Reverse(p.times)
			slices.Reverse(p.excess)
		}
	}
	return p
}
