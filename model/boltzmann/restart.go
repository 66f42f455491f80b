package boltzmann

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/stats/search"
)

// size is the best machine with one number of hidden units, and the searches for it.
type size struct {
	*candidate
	searches search.Replicates
	// ends has every search's machine.
	ends []end
}

type end struct{ cost, logEvidence float64 }

func newSize(c *candidate) *size {
	s := &size{searches: search.Replicates{Same: c.sameOptimum()}}
	s.add(c)
	return s
}

func (s *size) add(found *candidate) {
	s.ends = append(s.ends, end{found.cost(), found.logEvidence()})
	if s.searches.Add(found.cost(), found.wish.spent()) || s.candidate == nil {
		s.candidate = found
	}
}

// evidenceError is how far the log evidence moves among peaks of about the best height. Along a
// ridge the height hardly changes, while the curvature in Laplace's approximation does.
func (s *size) evidenceError() float64 {
	const near = 1
	var squares, count float64
	for _, e := range s.ends {
		if e.cost < s.cost()+near {
			squares, count = squares+math.Pow(e.logEvidence-s.logEvidence(), 2), count+1
		}
	}
	return math.Sqrt(squares / max(1, count-1))
}

// cost ranks machines of one size by the height of their peak, unless their priors differ. Laplace's
// approximation would favour a low peak that happens to be flat.
func (c *candidate) cost() float64 {
	if c.wish.learnt != [2]bool{} {
		return -c.logEvidence()
	}
	return -c.wish.beta*c.logLikelihood() - c.logDensity(c.machine)
}

// sameOptimum is the difference in nats within which two searches agree. Every row multiplies
// the error of a partition function that walkers have measured.
func (c *candidate) sameOptimum() float64 {
	const exact, errors = 0.1, 3
	if p, sampled := c.free.(*population); sampled {
		return exact + errors*c.wish.beta*c.rowCount()/math.Sqrt(float64(p.size()))
	}
	return exact
}

// open reports whether another search is due. None is if the mean field has failed anyway.
func (s *size) open() bool {
	if s.wish.approximates() && s.gap > 1 {
		return false
	}
	return s.hidden() > 0 && !s.searches.Confirmed() && s.searches.Len() < s.searches.Allowed()
}

// searchAgain adds the hidden units to a machine that has none: in turn all at once from random
// starts, and one by one. A thorough search then replaces each unit for as long
// as that gains.
func (s *size) searchAgain(base *candidate) {
	o := s.wish.Derive("restart", s.hidden()).Derive("search", s.searches.Len())
	start, together := base.machine, s.hidden()
	if s.searches.Len()%2 == 0 {
		together = 1
	}
	var best *ascent
	var height float64
	for start.hidden() < s.hidden() {
		step := o.Derive("units", start.hidden())
		best, height = base.climbFrom(base.withRandomUnits(start, together, step), s.prior, math.Inf(-1), step)
		start = best.machine
	}
	for try, failed := 0, 0; s.searches.Thorough() && s.wish.enumerates && failed < replacements*s.hidden(); try++ {
		move := o.Derive("replace", try)
		start = base.withRandomUnits(best.without(best.visible+try%s.hidden()), 1, move)
		other, h := base.climbFrom(start, s.prior, height, move)
		if h > height+s.searches.Same && s.ctx.Err() == nil {
			best, height, failed = other, h, 0
		} else {
			failed++
		}
	}
	found := best.finish(base)
	if s.ctx.Err() == nil {
		s.add(found)
	}
}

// replacements is how many times each unit is replaced in vain before a search ends.
const replacements = 2

// climbFrom climbs most of the way from a machine larger than this one, and gives the height reached.
// It gives up once a few more rounds like the last would not reach the height worth having.
func (c *candidate) climbFrom(start machine, p prior, worth float64, o ondo.Options) (*ascent, float64) {
	const rounds, stepsEach, hope = 10, 4, 3
	a := c.newAscent(c.ctx, c.wish, p, start, o)
	height := a.heightBeside(c)
	for round := 0; round < rounds && !c.wish.approximates(); round++ {
		a.climb(0.02, stepsEach)
		before := height
		height = a.heightBeside(c)
		if height <= before || height+hope*(height-before) < worth {
			break
		}
	}
	return a, height
}

// withRandomUnits adds units whose couplings follow a random mixture of a few columns' covariances.
func (c *candidate) withRandomUnits(m machine, count int, o ondo.Options) machine {
	rng := o.Stream("units", 0)
	covariance := c.unexplained(m)
	for range count {
		direction := make([]float64, c.visible)
		for range 1 + rng.IntN(3) {
			column, weight := rng.IntN(c.visible), rng.NormFloat64()
			for i := range direction {
				direction[i] += weight * covariance.At(i, column)
			}
		}
		m = c.withUnit(m, widened(direction, covariance), rng)
	}
	return m
}

// without leaves out a hidden unit.
func (m machine) without(unit int) machine {
	// Every hidden unit's block has one length.
	terms := slices.Concat(m.terms[:m.starts[unit]], m.terms[m.starts[unit+1]:])
	return machine{m.visible, m.starts[:len(m.starts)-1], terms}
}
