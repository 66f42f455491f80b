package hmm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Parameters fix a hidden Markov model, in the data's units.
type Parameters struct {
	// Start and each row of Transitions sum to 1. A zero counts as 2^-120.
	Start       []float64   `json:"start"`
	Transitions [][]float64 `json:"transitions"`
	// Outputs has a row for each state. Under a [Family] it holds, for each column in turn, the mean and
	// standard deviation, the rate, or the probability of each category in sorted order.
	Outputs [][]float64 `json:"outputs"`
}

// etaOf gives the natural parameters of a plain structure.
func (s *system) etaOf(p Parameters) ([]float64, error) {
	invalid := ondo.Invalid("the parameters do not make a model of %d states with the outputs %q",
		s.states, s.outputNames())
	isDistribution := func(p []float64) bool {
		return len(p) == s.states && slices.Min(p) >= 0 && math.Abs(floats.Sum(p)-1) < 1e-6
	}
	if len(p.Transitions) != s.states || len(p.Outputs) != s.states || !isDistribution(p.Start) {
		return nil, invalid
	}
	eta := s.zeros()
	for state, moves := range p.Transitions {
		outputs := s.Natural(p.Outputs[state])
		if !isDistribution(moves) || outputs == nil || !numerics.Finite(floats.Sum(outputs)) {
			return nil, invalid
		}
		_, own := s.part(eta, state)
		copy(own, outputs)
	}
	s.setMoves(eta, p)
	return eta, nil
}

func (s *system) setMoves(eta []float64, p Parameters) {
	family.Categorical{}.Natural(eta[:s.states], p.Start)
	for state, probabilities := range p.Transitions {
		moves, _ := s.part(eta, state)
		family.Categorical{}.Natural(moves, probabilities)
	}
}

// Decoder finds the states at known parameters, for one goroutine.
type Decoder struct {
	system *system
	eta    []float64
	chain  chain
}

// NewDecoder fixes the parameters. With an empty family each column has the one that a fit gives it, and it is an
// error if that fit needs more than families; [Predict] serves any fit.
func (m *Model) NewDecoder(asked Family, p Parameters) (*Decoder, error) {
	settings := ondo.Settings{statesName: ondo.Number(float64(len(p.Start)))}
	if asked != "" {
		settings[familyName] = ondo.Word(string(asked))
	}
	if err := settings.Check(hypers()); err != nil {
		return nil, err
	}
	design, table, err := m.plainDesign(asked, settings)
	if err != nil {
		return nil, err
	}
	st := structure{Autoregression: family.Autoregression{Design: design}}
	s := m.newSystem(m.newLayout(table, st.Autoregression).encode(st, rowWeights{}), len(p.Start))
	eta, err := s.etaOf(p)
	if err != nil {
		return nil, err
	}
	return &Decoder{system: s, eta: eta}, nil
}

func (m *Model) plainDesign(asked Family, settings ondo.Settings) (d family.Design, table *family.Data, err error) {
	if table, err = m.tables[asked](); err != nil {
		return d, nil, err
	}
	st := structure{Autoregression: family.Autoregression{Design: family.NewDesign(table.Plainest())}}
	if st.Diagonal = true; asked == "" {
		s, err := m.at(settings)
		if err != nil {
			return d, nil, err
		}
		st = s.structure
	}
	if !st.IsPlain() || st.Wild {
		return d, nil, ondo.Invalid("the outputs are more than independent columns of one family each: name a family")
	}
	st.Diagonal = true
	return st.With(st.Codings), table, nil
}

// Marginals is the forward-backward algorithm. It gives the probability of each state at
// each row, row by row, in dst if that has room.
func (d *Decoder) Marginals(ctx context.Context, dst []float64) (marginals []float64, logLik float64, err error) {
	d.chain.set(d.system, d.eta)
	marginals = numerics.Resize(dst, d.system.Len()*d.system.states)
	return marginals, d.chain.marginals(marginals), ctx.Err()
}

// Viterbi gives the most probable states, from 0, and their log joint density with the data.
func (d *Decoder) Viterbi(ctx context.Context) (path []int, logJoint float64, err error) {
	d.chain.set(d.system, d.eta)
	path, logJoint = d.chain.path(nil)
	return path, logJoint, ctx.Err()
}
