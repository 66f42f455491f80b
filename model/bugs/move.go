package bugs

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/engine/hmc"
	"github.com/ondo-bayes/ondo/internal/bugs/dist"
	"github.com/ondo-bayes/ondo/internal/tape"
)

const (
	// mostTried is the most values for which a discrete node's move tries every one.
	mostTried = 16
	// penalty is what an impossible term costs while a move looks for a possible state.
	penalty = 1e12
)

// blanket is what changes with one rough coordinate.
type blanket struct {
	nodes []tape.ID
	terms []term
	// width is about that of the coordinate's prior.
	width float64
}

func (c *compiled) findBlankets() []blanket {
	users, termsOf := map[tape.ID][]tape.ID{}, map[tape.ID][]term{}
	affected := make([]bool, c.graph.Len())
	for _, id := range c.inputs[c.smooth:] {
		affected[id] = true
	}
	for _, id := range c.graph.Reach(idsOf(c.terms)...) {
		for _, operand := range c.graph.Operands(id) {
			if affected[operand] {
				affected[id], users[operand] = true, append(users[operand], id)
			}
		}
	}
	for _, t := range c.terms {
		if affected[t.id] {
			termsOf[t.id] = append(termsOf[t.id], t)
		}
	}
	blankets, seenBy := make([]blanket, len(c.inputs)-c.smooth), make([]int32, c.graph.Len())
	for i, width := range c.priorWidths() {
		b := blanket{nodes: []tape.ID{c.inputs[c.smooth+i]}, width: width}
		for next := 0; next < len(b.nodes); next++ {
			b.terms = append(b.terms, termsOf[b.nodes[next]]...)
			for _, user := range users[b.nodes[next]] {
				if seenBy[user] != int32(i+1) {
					seenBy[user], b.nodes = int32(i+1), append(b.nodes, user)
				}
			}
		}
		blankets[i] = b
	}
	return blankets
}

// priorWidths measures the rough coordinates' spread, within bounds from which a slice soon adjusts.
func (c *compiled) priorWidths() []float64 {
	const draws = 32
	e, rng := evaluator{compiled: c}, streamOf(nil, 0)
	columns, x := make([][]float64, len(c.inputs)-c.smooth), make([]float64, len(c.inputs))
	for range draws {
		e.DrawPrior(rng, x)
		for i := range columns {
			columns[i] = append(columns[i], x[c.smooth+i])
		}
	}
	widths := make([]float64, len(columns))
	for i, column := range columns {
		slices.Sort(column)
		least, most := 1e-6, 1e4
		if c.owners[c.smooth+i].Family.Discrete {
			least, most = 4, 1e3
		}
		if widths[i] = min(max(2*(column[draws*3/4]-column[draws/4]), least), most); math.IsNaN(widths[i]) {
			widths[i] = most
		}
	}
	return widths
}

// site is a rough coordinate that is being moved.
type site struct {
	*state
	blanket
	powers [observed + 1]float64
	// lost is true if the move started from an impossible state.
	lost bool
}

func (s *site) set(x float64) {
	s.Set(s.nodes[0], x)
	s.Forget(s.nodes)
}

// density is the logarithm of the part of the target that the coordinate changes.
func (s *site) density() (log float64) {
	for i := range s.blanket.terms {
		t := &s.blanket.terms[i]
		power := s.powers[t.role()]
		if power == 0 {
			continue
		}
		switch x := finite(s.Value(t.id)); {
		case s.lost:
			log += power * max(x, -penalty)
		case math.IsInf(x, -1):
			return x
		default:
			log += power * x
		}
	}
	return log
}

func (s *site) at(x float64) float64 {
	s.set(x)
	return s.density()
}

// Move implements [hmc.Mover].
func (e *evaluator) Move(rng *rand.Rand, x []float64, powers hmc.Powers) {
	s := site{state: e.borrow(), powers: [...]float64{smooth: powers.Prior, rough: 1, observed: powers.Likelihood}}
	defer s.release()
	s.load(x)
	for i, b := range e.blankets() {
		s.blanket, s.lost = b, false
		v, here, density := e.owners[e.smooth+i], s.Value(b.nodes[0]), s.density()
		if s.lost = math.IsInf(density, -1); s.lost {
			if here-here != 0 {
				here = 0
			}
			density = s.at(here)
		}
		within := dist.Interval{Low: math.Inf(-1), High: math.Inf(1)}
		if v.Family.Discrete && !s.labelsAreParents {
			within = s.interval(v.within)
		}
		switch {
		case v.Family.Discrete && v.Family.Rank > 0:
			s.swap(rng, e.blankets(), i)
		case within.High-within.Low < mostTried && !s.lost:
			s.gibbs(rng, here, density, math.Ceil(within.Low), within.High)
		case v.Family.Discrete:
			s.set(math.Floor(slice(rng, here+rng.Float64(), density, b.width, func(u float64) float64 { return s.at(math.Floor(u)) })))
		default:
			s.set(slice(rng, here, density, b.width, s.at))
		}
	}
	s.store(x, e.smooth)
}

func (s *site) gibbs(rng *rand.Rand, here, density, first, last float64) {
	var room [mostTried]float64
	logs := room[:0]
	for k := first; k <= last; k++ {
		if k == here {
			logs = append(logs, density)
		} else {
			logs = append(logs, s.at(k))
		}
	}
	s.set(first + float64(max(0, dist.ChooseByLogs(rng, logs))))
}

// swap offers to exchange one element of a sample with another, which keeps their sum.
func (s *site) swap(rng *rand.Rand, blankets []blanket, i int) {
	v := s.owners[s.smooth+i]
	other := blankets[i-slices.Index(v.inputs, s.nodes[0])+rng.IntN(len(v.inputs))]
	mine := s.blanket
	s.blanket.terms = slices.Clip(mine.terms)
	for _, t := range other.terms {
		if !slices.ContainsFunc(mine.terms, func(known term) bool { return known.node == t.node }) {
			s.blanket.terms = append(s.blanket.terms, t)
		}
	}
	exchange := func() {
		a, b := s.Value(mine.nodes[0]), s.Value(other.nodes[0])
		s.Set(other.nodes[0], a)
		s.Forget(other.nodes)
		s.set(b)
	}
	density := s.density()
	if exchange(); !(s.density()-density > -rng.ExpFloat64()) {
		exchange()
	}
}

// slice is Neal's sampler with stepping out. Its width is a random share of the one
// given, so that it suits posteriors both as wide as the prior and far narrower.
func slice(rng *rand.Rand, x, density, width float64, at func(float64) float64) float64 {
	const steps = 8
	level := density - rng.ExpFloat64()
	width *= math.Exp2(1 - 5*rng.Float64())
	low := x - width*rng.Float64()
	high, leftward := low+width, rng.IntN(steps)
	for i := 0; i < leftward && at(low) > level; i++ {
		low -= width
	}
	for i := leftward + 1; i < steps && at(high) > level; i++ {
		high += width
	}
	for range 200 {
		switch next := low + (high-low)*rng.Float64(); {
		case at(next) > level:
			return next
		case next < x:
			low = next
		default:
			high = next
		}
	}
	return x
}
