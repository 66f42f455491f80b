// Package hmm fits hidden Markov models with Gaussian, Poisson and categorical outputs.
//
// Baum-Welch, in its variational form and with restarts, finds the posterior's main
// mode and a bound on the free energy, and Gibbs sampling from there gives the error
// bars. The engine bridge goes on to the free energy itself. [Decoder] serves those who
// know the parameters already.
package hmm

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

const modelName = "hmm"

const (
	statesName = "states"
	familyName = "family"
	alphaName  = "alpha"
	stayName   = "stay"
)

// MaxFeatures bounds the rows times the numbers kept for each: three for a Gaussian
// column, two for a Poisson one, and one for each category.
const MaxFeatures = 200_000_000

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: statesName, Kind: ondo.Size, Doc: "the number of hidden states (default: chosen by free energy)"},
		{Name: familyName, Kind: ondo.Choice, Choices: []string{string(Gaussian), string(Poisson), string(Categorical)},
			Doc: "the outputs' distribution (default: chosen for each column)"},
		{Name: alphaName, Doc: "the Dirichlet prior's count for a move to each other state (default 1)"},
		{Name: stayName, Doc: "its count for staying in a state (default 1)"},
	}
}

// Column is one output, as numbers with NaN where one is missing, or as text with "".
type Column struct {
	Name   string
	Values []float64
	Text   []string
}

func (c Column) rows() int { return len(c.Values) + len(c.Text) }

// Data is one or more sequences, end to end, with a row for each step. The columns are
// independent given the state.
type Data struct {
	Columns []Column
	// Starts gives the first row of each sequence, from 0; nil means one sequence.
	Starts []int
	// Sequences, Times and Rows, if set, only label the results: with each sequence's
	// name, and each row's time and its place in the file, from 0.
	Sequences, Times []string
	Rows             []int
}

// Model is sequences.
type Model struct {
	data Data
	rows int
	// chosen gives each column's family where none is asked for.
	chosen func() []Family
	// encodings is by the family asked for.
	encodings map[Family]func() (*encoding, error)
}

// encoding is the data as features.
type encoding struct {
	outputs []*output
	// features has inputs numbers for each row.
	features    []float64
	inputs      int
	logConstant float64
}

// New takes sequences.
func New(data Data) (*Model, error) {
	if len(data.Columns) == 0 || data.Columns[0].rows() < 2 {
		return nil, ondo.Invalid("a hidden Markov model needs at least two rows")
	}
	rows := data.Columns[0].rows()
	for _, c := range data.Columns {
		switch {
		case c.rows() != rows || c.Values != nil && c.Text != nil:
			return nil, ondo.Invalid("the column %q must hold numbers or text for each of the %d rows", c.Name, rows)
		case slices.ContainsFunc(c.Values, func(x float64) bool { return math.IsInf(x, 0) }):
			return nil, ondo.Invalid("the column %q holds an infinite value", c.Name)
		case !slices.ContainsFunc(c.Values, func(x float64) bool { return !math.IsNaN(x) }) && !slices.ContainsFunc(c.Text, func(s string) bool { return s != "" }):
			return nil, ondo.Invalid("the column %q is empty", c.Name)
		}
	}
	if data.Starts == nil {
		data.Starts = []int{0}
	}
	bounds := append(slices.Clone(data.Starts), rows)
	if bounds[0] != 0 || !slices.IsSorted(bounds) || len(slices.Compact(bounds)) <= len(data.Starts) {
		return nil, ondo.Invalid("the sequences must start at row 0 and then at later and later rows")
	}
	m := &Model{data: data, rows: rows, encodings: map[Family]func() (*encoding, error){}}
	m.chosen = sync.OnceValue(m.chooseFamilies)
	for _, family := range []Family{"", Gaussian, Poisson, Categorical} {
		m.encodings[family] = sync.OnceValues(func() (*encoding, error) { return m.encode(family) })
	}
	return m, nil
}

func (m *Model) encode(asked Family) (*encoding, error) {
	e := &encoding{}
	for i, c := range m.data.Columns {
		family := asked
		if family == "" {
			family = m.chosen()[i]
		}
		o, err := newOutput(c, family)
		if err != nil {
			return nil, err
		}
		_, features := o.shape()
		e.outputs, e.inputs = append(e.outputs, o), e.inputs+features
	}
	if m.rows*e.inputs > MaxFeatures {
		return nil, ondo.Invalid("%d rows of %d features are over the limit of %d in all: use fewer rows, columns or categories", m.rows, e.inputs, MaxFeatures)
	}
	e.features = make([]float64, m.rows*e.inputs)
	at := 0
	for _, o := range e.outputs {
		_, features := o.shape()
		e.logConstant += o.encode(e.features[at:], e.inputs)
		at += features
	}
	return e, nil
}

func (m *Model) chooseFamilies() (families []Family) {
	for _, c := range m.data.Columns {
		switch {
		case c.Text != nil || c.isBinary():
			families = append(families, Categorical)
		case c.isCounts() && bestBound(c, Poisson) < bestBound(c, Gaussian):
			families = append(families, Poisson)
		default:
			families = append(families, Gaussian)
		}
	}
	return families
}

// bestBound is the least variational free energy of a column's first values under a
// family. Whole numbers are a unit apart, so a density and a probability compare.
func bestBound(c Column, family Family) float64 {
	const rows, states = 1000, 4
	values, best := c.present(), math.Inf(1)
	m, err := New(Data{Columns: []Column{{Values: values[:min(len(values), rows)]}}})
	for k := 1; k <= states && err == nil; k++ {
		var s *system
		if s, err = m.at(ondo.Settings{familyName: ondo.Word(string(family)), statesName: ondo.Number(float64(k))}); err == nil {
			_, bound, _ := meanfield.Variational.Solve(context.Background(), scout{s}, ondo.Options{Threads: 1})
			best = min(best, bound)
		}
	}
	return best
}

// Name implements [ondo.Model].
func (*Model) Name() string { return modelName }

// Hypers implements [ondo.Model].
func (*Model) Hypers() []ondo.Hyper { return hypers() }

// At implements [ondo.Model].
func (m *Model) At(settings ondo.Settings) (ondo.System, error) { return m.at(settings) }

// LogSizePrior implements [ondo.Parsimonious] by a Poisson distribution with mean 1. A spare state
// costs so little free energy on a short series that a flat prior would leave the number to chance.
func (*Model) LogSizePrior(states int) float64 { return -numerics.LogGamma(float64(states + 1)) }

// Largest implements [ondo.Sizer]: it goes two states past the best bound.
func (m *Model) Largest(ctx context.Context, settings ondo.Settings, o ondo.Options) (ondo.System, error) {
	best, least := 0, math.Inf(1)
	for k := 1; ; k++ {
		s, err := m.at(settings.With(statesName, ondo.Number(float64(k))))
		if err != nil || k == min(ondo.MaxSize, m.rows) {
			return s, err
		}
		if k == best+2 {
			return s, nil
		}
		_, bound, err := meanfield.Variational.Solve(ctx, scout{s}, o.Derive("largest", k))
		if err != nil {
			return nil, err
		}
		if cost := bound - m.LogSizePrior(k); cost < least {
			best, least = k, cost
		}
	}
}

// Len implements [ondo.Subsetter].
func (m *Model) Len() int { return m.rows }

// Subset implements [ondo.Subsetter]. Scattered rows would lose the chain, so it takes
// as many in a row: the first if those are given, and otherwise from a place that they fix.
func (m *Model) Subset(rows []int) (ondo.Model, error) {
	from := 0
	for i, row := range rows {
		from += row - i
	}
	from %= m.rows - len(rows) + 1
	to, data := from+len(rows), Data{Starts: []int{0}}
	for _, c := range m.data.Columns {
		if c.Text != nil {
			c.Text = c.Text[from:to]
		} else {
			c.Values = c.Values[from:to]
		}
		data.Columns = append(data.Columns, c)
	}
	for _, start := range m.data.Starts {
		if from < start && start < to {
			data.Starts = append(data.Starts, start-from)
		}
	}
	part, err := New(data)
	if err != nil {
		return nil, err
	}
	part.chosen = m.chosen
	return part, nil
}
