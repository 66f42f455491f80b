package hmm

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// system is the posterior of the parameters, with the states summed out.
//
// A draw holds the probabilities of the first state and then, for each state, those of
// the next and its outputs' parameters. Sums of features, and their coefficients, are
// laid out likewise.
type system struct {
	model *Model
	*encoding
	states      int
	alpha, stay float64
	blocks      []block
	// drawEach and sumsEach are the lengths of one state's parts.
	drawEach, sumsEach int
	chains             *sync.Pool
}

// block is a conjugate distribution, with its places in a draw and among the sums.
type block struct {
	conjugate
	drawAt, sumsAt span
}

type span struct{ from, to int }

func (s span) of(all []float64) []float64 { return all[s.from:s.to] }

func (m *Model) at(settings ondo.Settings) (*system, error) {
	e, err := m.encodings[Family(settings[familyName].Word)]()
	if err != nil {
		return nil, err
	}
	k := int(settings.Number(statesName, 2))
	s := &system{model: m, encoding: e, states: k, alpha: settings.Number(alphaName, 1), stay: settings.Number(stayName, 1)}
	if min(s.alpha, s.stay) < 0.01 || max(s.alpha, s.stay) > 1e9 {
		return nil, ondo.Invalid("alpha and stay must be from 0.01 to 1e9")
	}
	var last block
	add := func(c conjugate) {
		parameters, features := c.shape()
		last = block{c, span{last.drawAt.to, last.drawAt.to + parameters}, span{last.sumsAt.to, last.sumsAt.to + features}}
		s.blocks = append(s.blocks, last)
	}
	add(dirichlet(slices.Repeat([]float64{1}, k)))
	for state := range k {
		links := slices.Repeat([]float64{s.alpha}, k)
		links[state] = s.stay
		add(dirichlet(links))
		for _, o := range e.outputs {
			add(o.conjugate)
		}
	}
	s.drawEach, s.sumsEach = last.drawAt.to/k-1, last.sumsAt.to/k-1
	s.chains = &sync.Pool{New: func() any { return s.newChain() }}
	return s, nil
}

func (s *system) newDraw() []float64 { return make([]float64, s.states*(1+s.drawEach)) }
func (s *system) newSums() []float64 { return make([]float64, s.states*(1+s.sumsEach)) }

// part gives one state's part of a draw or of the sums: for its links, and its outputs.
func (s *system) part(all []float64, state int) (links, outputs []float64) {
	each := len(all)/s.states - 1
	own := all[s.states+state*each:][:each]
	return own[:s.states], own[s.states:]
}

// outputBlock is the block of one state's output in one column.
func (s *system) outputBlock(state, column int) block {
	return s.blocks[2+state*(1+len(s.outputs))+column]
}

// permuted gives a draw or sums in which each state is the one that order names.
func (s *system) permuted(all []float64, order []int) []float64 {
	moved := make([]float64, len(all))
	for state, old := range order {
		links, outputs := s.part(moved, state)
		oldLinks, oldOutputs := s.part(all, old)
		for next, oldNext := range order {
			links[next] = oldLinks[oldNext]
		}
		moved[state] = all[old]
		copy(outputs, oldOutputs)
	}
	return moved
}

func (s *system) coefficients(draw []float64) []float64 {
	coefficients := s.newSums()
	for _, b := range s.blocks {
		b.coefficients(b.sumsAt.of(coefficients), b.drawAt.of(draw))
	}
	return coefficients
}

// sample draws the parameters, given the sums of the features.
func (s *system) sample(sums []float64, rng *simd.Rand) []float64 {
	draw := s.newDraw()
	for _, b := range s.blocks {
		b.sample(b.drawAt.of(draw), b.sumsAt.of(sums), rng)
	}
	return draw
}

// with lends a chain that has the given coefficients.
func (s *system) with(coefficients []float64, use func(*chain)) {
	c := s.chains.Get().(*chain)
	defer s.chains.Put(c)
	c.set(coefficients)
	use(c)
}

func (s *system) Len() int { return s.model.rows }

// Settings leaves the family out if the columns differ in it.
func (s *system) Settings() ondo.Settings {
	settings := ondo.Settings{statesName: ondo.Number(float64(s.states)), alphaName: ondo.Number(s.alpha), stayName: ondo.Number(s.stay)}
	if family := s.outputs[0].family; !slices.ContainsFunc(s.outputs, func(o *output) bool { return o.family != family }) {
		settings[familyName] = ondo.Word(string(family))
	}
	return settings
}

// Cost implements [ondo.Coster].
func (s *system) Cost() float64 {
	return float64(100*s.states*s.drawEach + s.model.rows*(15+s.states*s.sumsEach/6))
}

// LogPrior implements [ondo.Density].
func (s *system) LogPrior(draw []float64) (log float64) {
	for _, b := range s.blocks {
		log += b.logPrior(b.drawAt.of(draw))
	}
	return log
}

// LogLikelihood implements [ondo.Density].
func (s *system) LogLikelihood(draw []float64) (log float64) {
	s.with(s.coefficients(draw), func(c *chain) { log, _ = c.solver.LogTotal(context.Background(), c, transfer.SumProduct) })
	return log
}

// SharesLikelihood implements [ondo.LikelihoodSharer].
func (s *system) SharesLikelihood(other ondo.System) bool {
	same, ok := other.(interface{ own() *system })
	return ok && same.own().model == s.model && same.own().states == s.states && other.Settings()[familyName].Word == s.Settings()[familyName].Word
}

func (s *system) own() *system { return s }

// Phases implements [ondo.Phased]: each number of states is a phase.
func (s *system) Phases() []ondo.PhaseName {
	names := make([]ondo.PhaseName, s.states)
	for i := range names {
		names[i] = ondo.PhaseName{Key: strconv.Itoa(i + 1), Words: fmt.Sprintf("%d states", i+1), Order: float64(i + 1)}
	}
	names[0].Words = "1 state"
	return names
}

// PhaseOf implements [ondo.Phased].
func (s *system) PhaseOf([]float64) int { return s.states - 1 }

// Observations implements [ondo.Observer]. A category counts as its place in sorted order.
func (s *system) Observations() (values []float64) {
	for row := range s.Len() {
		for _, o := range s.outputs {
			if x := o.codes[row]; o.Text == nil && !math.IsNaN(x) {
				values = append(values, o.Values[row])
			} else if !math.IsNaN(x) {
				values = append(values, x)
			}
		}
	}
	return values
}
