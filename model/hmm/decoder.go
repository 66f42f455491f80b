package hmm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Parameters fix a hidden Markov model, in the data's units.
type Parameters struct {
	// Start and each row of Transitions sum to 1. A zero counts as 2^-120.
	Start       []float64
	Transitions [][]float64
	// Outputs has a row for each state. For each column in turn it holds the mean and
	// standard deviation, the rate, or the probability of each category in sorted order.
	Outputs [][]float64
}

// parameters shows a draw.
func (s *system) parameters(draw []float64) Parameters {
	p := Parameters{Start: draw[:s.states], Outputs: make([][]float64, s.states)}
	for state := range s.states {
		links, _ := s.part(draw, state)
		p.Transitions = append(p.Transitions, links)
		for column, o := range s.outputs {
			p.Outputs[state] = o.shown(p.Outputs[state], s.outputBlock(state, column).drawAt.of(draw))
		}
	}
	return p
}

// drawOf undoes parameters.
func (s *system) drawOf(p Parameters) ([]float64, error) {
	draw := s.newDraw()
	distribution := func(dst, src []float64) bool {
		for i := range min(len(dst), len(src)) {
			dst[i] = max(src[i], tiny)
		}
		return len(src) == s.states && slices.Min(src) >= 0 && math.Abs(floats.Sum(src)-1) < 1e-6
	}
	ok := len(p.Transitions) == s.states && len(p.Outputs) == s.states && distribution(draw[:s.states], p.Start)
	for state := 0; ok && state < s.states; state++ {
		links, outputs := s.part(draw, state)
		shown := p.Outputs[state]
		ok = distribution(links, p.Transitions[state]) && len(shown) == len(outputs)
		for column := 0; ok && column < len(s.outputs); column++ {
			theta := s.outputBlock(state, column).drawAt.of(draw)
			s.outputs[column].stored(theta, shown)
			shown = shown[len(theta):]
		}
	}
	if !ok || math.IsNaN(0*floats.Sum(s.coefficients(draw))) {
		return nil, ondo.Invalid("the parameters do not make a model of %d states with %d output parameters each", s.states, s.drawEach-s.states)
	}
	return draw, nil
}

// Decoder finds the states at known parameters, for one goroutine.
type Decoder struct{ chain *chain }

// NewDecoder fixes the parameters. An empty family is chosen for each column.
func (m *Model) NewDecoder(family Family, p Parameters) (*Decoder, error) {
	settings := ondo.Settings{statesName: ondo.Number(float64(len(p.Start)))}
	if family != "" {
		settings[familyName] = ondo.Word(string(family))
	}
	if err := settings.Check(hypers()); err != nil {
		return nil, err
	}
	s, err := m.at(settings)
	if err != nil {
		return nil, err
	}
	draw, err := s.drawOf(p)
	if err != nil {
		return nil, err
	}
	c := s.newChain()
	c.set(s.coefficients(draw))
	return &Decoder{c}, nil
}

// Marginals is the forward-backward algorithm. It gives the probability of each state at
// each row, row by row, in dst if that has room.
func (d *Decoder) Marginals(ctx context.Context, dst []float64) (marginals []float64, logLikelihood float64, err error) {
	size := d.chain.Len() * d.chain.states
	marginals = numerics.Resize(dst, size)
	logLikelihood, err = d.chain.marginals(ctx, marginals, false)
	return marginals, logLikelihood, err
}

// Viterbi gives the most probable states, from 0, and their log joint density with the data.
func (d *Decoder) Viterbi(ctx context.Context) (path []int, logJoint float64, err error) {
	return d.chain.solver.Best(ctx, d.chain)
}
