// Package hmm fits hidden Markov models. Their outputs are those of package family: columns of any kind, which
// may be correlated, autoregressive or heavy-tailed.
//
// A fit has three steps.
//
//  1. A structure is learnt for each number of states: the outputs' distribution and its prior (structure.go).
//     learn.go goes through the numbers, and restructure.go weighs other structures.
//  2. Baum-Welch, in its variational form and with restarts, finds the posterior's main mode and a bound on the free
//     energy (variational.go, moves.go).
//  3. Gibbs sampling from there gives the error bars (gibbs.go, mergesplit.go), and the engine bridge the free
//     energy itself (bridge.go).
//
// chain.go holds the recursions over the states, segments.go and messages.go run them on vectors, and tiles.go gives
// them the rows' densities.
// [Predict] applies a fit to new rows, and [Decoder] serves those who know the parameters.
//
// When the states are chosen, sizes below that of the best bound are measured if they are within 7 nats. Larger
// ones, whose bounds are looser, are measured if within 28, up to the first that is 7 nats behind, or 3.5 on costly
// data with no tolerance. The covariances' prior is learnt from the spread within the states, so it does not assume
// that they persist.
package hmm

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
)

const modelName = "hmm"

const (
	statesName   = "states"
	familyName   = "family"
	lagsName     = "lags"
	alphaName    = "alpha"
	stayName     = "stay"
	forecastName = "forecast"
)

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: statesName, Kind: ondo.Size, Doc: "the number of hidden states (default: chosen by free energy)"},
		{Name: familyName, Kind: ondo.Choice,
			Choices: []string{learntFamily, string(Gaussian), string(Poisson), string(Categorical)},
			Doc:     "one plain distribution for every column (default learnt: the outputs are chosen by free energy)"},
		{Name: lagsName, Zero: true, Given: true,
			Doc: "the number of earlier rows on which continuous outputs depend (default: chosen by free energy)"},
		{Name: alphaName, Doc: "the Dirichlet prior's count for a move to each other state (default 1)"},
		{Name: stayName, Doc: "its count for staying in a state (default 1)"},
		{Name: forecastName, Zero: true, Given: true, Doc: "number of steps to forecast (default 0)"},
	}
}

// Column is one output, as numbers with NaN where one is missing, or as text with "".
type Column struct {
	Name   string
	Values []float64
	Text   []string
	// Kind, unless empty, is one of [family.SequenceKinds], and says how to model the column.
	Kind family.ColumnKind
}

func (c Column) rows() int { return len(c.Values) + len(c.Text) }

func (c Column) check(rows int) error {
	switch {
	case c.rows() != rows || c.Values != nil && c.Text != nil:
		return ondo.Invalid("the column %q must hold numbers or text for each of the %d rows", c.Name, rows)
	case slices.ContainsFunc(c.Values, func(x float64) bool { return math.IsInf(x, 0) }):
		return ondo.Invalid("the column %q holds an infinite value", c.Name)
	}
	return nil
}

func (c Column) isEmpty() bool {
	return lists.Count(c.Values, math.IsNaN) == len(c.Values) && cmp.Or(c.Text...) == ""
}

// Data is one or more sequences, end to end, with a row for each step.
type Data struct {
	Columns []Column
	// Starts gives the first row of each sequence, from 0; nil means one sequence.
	Starts []int
	// Sequences, Times and Rows, if set, only label the results: with each sequence's
	// name, and each row's time and its place in the file, from 0.
	Sequences, Times []string
	Rows             []int
	// Clock, if it has Times, places the rows in figures and gives forecasts their times. Its Times rise within
	// each sequence, and it needs no values.
	Clock ondo.Series
	// Continues says that the first sequence of a prediction's data follows straight on from the fit's last.
	Continues bool
}

// check returns the data with their Starts set.
func (d Data) check() (Data, error) {
	rows := d.Columns[0].rows()
	for _, c := range d.Columns {
		if err := c.check(rows); err != nil {
			return d, err
		}
	}
	if d.Starts == nil {
		d.Starts = []int{0}
	}
	bounds := append(slices.Clone(d.Starts), rows)
	if bounds[0] != 0 || !slices.IsSorted(bounds) || len(slices.Compact(bounds)) <= len(d.Starts) {
		return d, ondo.Invalid("the sequences must start at row 0 and then at later and later rows")
	}
	for _, length := range []int{len(d.Times), len(d.Rows), len(d.Clock.Times)} {
		if length != 0 && length != rows {
			return d, ondo.Invalid("times and row numbers must be given for each of the %d rows, or for none", rows)
		}
	}
	return d, nil
}

// Model is sequences.
type Model struct {
	data     Data
	rows     int
	segments *segments
	// tables is by the family asked for.
	tables map[Family]func() (*family.Data, error)
	// sizes, unless nil, holds the structures that a fit has learnt.
	sizes *sizes
	// bounded is true for a fit that will measure its sizes, in a limited time.
	bounded bool
	cache   *sizesCache
	chains  *sync.Pool
}

// New takes sequences.
func New(data Data) (*Model, error) {
	if len(data.Columns) == 0 || data.Columns[0].rows() < 2 {
		return nil, ondo.Invalid("a hidden Markov model needs at least two rows")
	}
	data, err := data.check()
	if err != nil {
		return nil, err
	}
	if empty := slices.IndexFunc(data.Columns, Column.isEmpty); empty >= 0 {
		return nil, ondo.Invalid("the column %q is empty", data.Columns[empty].Name)
	}
	m := newModel(data, data.Columns[0].rows())
	for _, asked := range []Family{"", Gaussian, Poisson, Categorical} {
		m.tables[asked] = sync.OnceValues(func() (*family.Data, error) { return m.newTable(asked) })
	}
	return m, nil
}

func newModel(data Data, rows int) *Model {
	return &Model{
		data: data, rows: rows, segments: newSegments(rows, data.Starts),
		tables: map[Family]func() (*family.Data, error){}, cache: &sizesCache{known: map[request]*sizes{}},
		chains: &sync.Pool{New: func() any { return &chain{} }},
	}
}

// requestOf allows any number of states.
func (m *Model) requestOf(settings ondo.Settings) (request, error) {
	lags, ahead := settings.Number(lagsName, -1), settings.Number(forecastName, 0)
	switch {
	case lags != math.Trunc(lags) || lags > family.MaxLags:
		return request{}, ondo.Invalid("`lags` cannot be %g: give a whole number up to %d", lags, family.MaxLags)
	case ahead != math.Trunc(ahead) || ahead > MaxForecast:
		return request{}, errForecast(ahead)
	}
	return request{familyOf(settings), int(lags), 1, min(ondo.MaxSize, m.rows)}, nil
}

// sizesFor gives the structures for some settings, which are learnt now unless a fit has done that.
func (m *Model) sizesFor(settings ondo.Settings) (*sizes, error) {
	r, err := m.requestOf(settings)
	if err != nil {
		return nil, err
	}
	if z := m.sizes; z != nil && z.family == r.family && z.lags == r.lags {
		return z, nil
	}
	return m.learn(context.Background(), r, 1)
}

// Name implements [ondo.Model].
func (*Model) Name() string { return modelName }

// Hypers implements [ondo.Model].
func (*Model) Hypers() []ondo.Hyper { return hypers() }

// At implements [ondo.Model].
func (m *Model) At(settings ondo.Settings) (ondo.System, error) { return m.at(settings) }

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
	return New(data)
}
