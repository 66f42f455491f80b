package hmm

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// system is the posterior of the parameters under one structure, with the states summed out.
//
// Given the states, and any precisions, missing cells and wild rows, the model is one exponential family. Its natural
// parameters, eta, and its sufficient statistics, stats, hold the first state's part, then for each state that of
// its moves and its outputs, and last any for wild rows. A draw is eta. If it is a chain's, its log-likelihood
// follows, or NaN, and the stats of a path that was drawn with it.
type system struct {
	model *Model
	*encoding
	states      int
	alpha, stay float64
	factors     []factor
	// given holds the settings that were asked for, and known the nearest optimum that was learnt, if any.
	given ondo.Settings
	known *approximation
}

// newSystem has the default prior of the moves.
func (m *Model) newSystem(e *encoding, states int) *system {
	s := &system{model: m, encoding: e, states: states, alpha: 1, stay: 1}
	s.factors = s.listFactors()
	return s
}

// Below leastCount the draws of a probability underflow, and above mostCount rounding hides the data.
const leastCount, mostCount = 0.01, 1e9

func (m *Model) at(settings ondo.Settings) (*system, error) {
	z, err := m.sizesFor(settings)
	if err != nil {
		return nil, err
	}
	s := &system{
		model: m, states: int(settings.Number(statesName, 2)), given: settings,
		alpha: settings.Number(alphaName, 1), stay: settings.Number(stayName, 1),
	}
	if min(s.alpha, s.stay) < leastCount || max(s.alpha, s.stay) > mostCount {
		return nil, ondo.Invalid("`alpha` and `stay` must be from 0.01 to 1e9")
	}
	s.known = z.nearest(s.states)
	s.encoding = s.known.encoding
	s.factors = s.listFactors()
	return s, nil
}

// size is the length of eta, and of stats.
func (s *system) size() int { return s.factors[len(s.factors)-1].to }

func (s *system) zeros() []float64 { return make([]float64, s.size()) }

// part gives one state's part of eta or of stats.
func (s *system) part(all []float64, state int) (moves, outputs []float64) {
	own := all[s.states+state*(s.states+s.inputs):][:s.states+s.inputs]
	return own[:s.states], own[s.states:]
}

// wildPart gives that for tame and wild rows, which is empty if none can be wild.
func (s *system) wildPart(all []float64) []float64 {
	return all[s.states*(1+s.states+s.inputs) : s.size()]
}

// imputedOf gives the stats in a chain's draw.
func (s *system) imputedOf(draw []float64) []float64 { return draw[s.size()+1:] }

// permute sets dst to eta or stats in which each state is the one that order names.
func (s *system) permute(dst, all []float64, order []int) {
	for state, old := range order {
		moves, outputs := s.part(dst, state)
		oldMoves, oldOutputs := s.part(all, old)
		for next, oldNext := range order {
			moves[next] = oldMoves[oldNext]
		}
		dst[state] = all[old]
		copy(outputs, oldOutputs)
	}
	copy(s.wildPart(dst), s.wildPart(all))
}

// statsOf counts a path's features. They are only a guess if more than the states is hidden.
func (s *system) statsOf(path []int) []float64 {
	stats, starts := s.zeros(), s.model.data.Starts
	for row, state := range path {
		moves := stats
		if len(starts) > 0 && starts[0] == row {
			starts = starts[1:]
		} else {
			moves, _ = s.part(stats, path[row-1])
		}
		moves[state]++
	}
	shares := make([]float64, len(path)*s.states)
	for row, state := range path {
		shares[row*s.states+state] = 1
	}
	s.guessOutputs(stats, shares)
	return stats
}

// guessOutputs is [tiles.guess].
func (s *system) guessOutputs(stats, shares []float64) {
	c := s.model.chains.Get().(*chain)
	defer s.model.chains.Put(c)
	c.use(s)
	c.guess(stats, shares)
}

// with lends a chain that is set to eta.
func (s *system) with(eta []float64, use func(*chain)) {
	c := s.model.chains.Get().(*chain)
	defer s.model.chains.Put(c)
	c.set(s, eta)
	use(c)
}

// Len implements [ondo.System].
func (s *system) Len() int { return s.model.rows }

// Settings implements [ondo.System]. It has a family and lags only if they were asked for, since it must give the
// same model at another number of states.
func (s *system) Settings() ondo.Settings {
	settings := ondo.Settings{}
	maps.Copy(settings, s.given)
	settings[statesName] = ondo.Number(float64(s.states))
	settings[alphaName], settings[stayName] = ondo.Number(s.alpha), ondo.Number(s.stay)
	return settings
}

// Cost implements [ondo.Coster]: a part for drawing the parameters, and one for each row, with its vector work.
func (s *system) Cost() float64 {
	k := float64(s.states)
	perRow := 3 + k*(0.5+k/12)
	if s.Tails > 0 {
		perRow += 1.5 * k
	}
	if s.Wild {
		perRow += k / 2
	}
	pass := float64(s.Len())*perRow + (k+1)*s.passCost
	if g := s.model.segments; g.keptTiles(s.states) < g.tiles() {
		pass *= 2 // the rows come from far memory, and are weighed twice
	}
	return k*(100*k+s.updateCost) + pass
}

// within is the number of passes that some nanoseconds of work allow.
func (s *system) within(least, most int, work float64) int {
	return min(most, max(least, int(work/s.Cost())))
}

// LogLikelihood implements [ondo.Density].
func (s *system) LogLikelihood(draw []float64) (log float64) {
	if len(draw) > s.size() && !math.IsNaN(draw[s.size()]) {
		return draw[s.size()]
	}
	s.with(draw, func(c *chain) { log = c.filter(false) })
	if math.IsNaN(log) {
		return math.Inf(-1)
	}
	return log
}

// Phases implements [ondo.Phased]: each number of states is a phase.
func (s *system) Phases() (names []ondo.PhaseName) {
	for k := 1; k <= s.states; k++ {
		names = append(names, ondo.PhaseName{Key: strconv.Itoa(k), Words: prose.Count(k, "state"), Order: float64(k)})
	}
	return names
}

// PhaseOf implements [ondo.Phased].
func (s *system) PhaseOf([]float64) int { return s.states - 1 }

// Observations implements [ondo.Observer]. A word counts as its place in sorted order.
func (s *system) Observations() (values []float64) {
	for row := range s.Len() {
		for _, column := range s.table.Columns {
			values = append(values, column[row])
		}
	}
	return slices.DeleteFunc(values, math.IsNaN)
}
