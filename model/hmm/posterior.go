package hmm

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// posterior is what a fit keeps for predictions, as [ondo.Fitted.Posterior].
type posterior struct {
	Structure structure `json:"structure"`
	States    int       `json:"states"`
	// Rows is the number that were fitted, and Sequences that of their sequences.
	Rows      int `json:"rows"`
	Sequences int `json:"sequences"`
	// Draws are of eta. Last has, for each, the probabilities of the states at the last row.
	Draws [][]float64 `json:"draws"`
	Last  [][]float64 `json:"last"`
	// Recent has the end of the last sequence, for each column, with nil for a missing cell.
	Recent [][]*float64 `json:"recent"`
	Clock  clock        `json:"clock"`
}

// clock is the times of the last rows.
type clock struct {
	// Name is empty if the rows had no times, and are counted.
	Name     string        `json:"name,omitempty"`
	Times    []float64     `json:"times"`
	Calendar ondo.Calendar `json:"calendar,omitempty"`
}

func (c clock) series() ondo.Series {
	return ondo.Series{TimeName: c.Name, Times: c.Times, Calendar: c.Calendar}
}

// keep takes some draws, and their probabilities at the last row.
func (s *system) keep(draws, last [][]float64) *posterior {
	// The draws are thinned to about 10 MB of JSON.
	const leastDraws, mostNumbers = 8, 500_000
	count, times := max(leastDraws, mostNumbers/s.size()), s.model.lastClock()
	return &posterior{
		Structure: s.structure, States: s.states, Rows: s.Len(), Sequences: len(s.model.data.Starts),
		Draws: lists.Map(lists.Thin(draws, count), func(draw []float64) []float64 { return draw[:s.size()] }),
		Last:  lists.Thin(last, count), Recent: s.recent(s.model.data.Starts[len(s.model.data.Starts)-1]),
		Clock: clock{times.TimeName, times.Times, times.Calendar},
	}
}

// recent gives the last rows from a start: enough for the lags, and for filling in those that are missing.
func (e *encoding) recent(start int) [][]*float64 {
	const forFilling = 32
	from := max(start, e.table.Len()-e.Lags-forFilling)
	if e.Lags == 0 {
		from = e.table.Len() - 1
	}
	return lists.Map(e.table.Columns, func(column []float64) []*float64 {
		return lists.Map(column[from:], func(x float64) *float64 {
			if math.IsNaN(x) {
				return nil
			}
			return &x
		})
	})
}

func (m *Model) fittedColumns() []ondo.FittedColumn {
	return lists.Map(m.data.Columns, func(c Column) ondo.FittedColumn {
		return ondo.FittedColumn{Name: c.Name, Text: c.Text != nil}
	})
}

// recentColumns is Recent with NaN for a missing cell.
func (p *posterior) recentColumns() [][]float64 {
	return lists.Map(p.Recent, func(column []*float64) []float64 {
		return lists.Map(column, func(x *float64) float64 {
			if x == nil {
				return math.NaN()
			}
			return *x
		})
	})
}

// on is the fitted model of some coded columns, which the data label.
func (p *posterior) on(columns [][]float64, data Data) *system {
	variables := lists.Map(p.Structure.Codings, func(c family.Coding) *family.Variable { return c.Variable })
	m := newModel(data, len(columns[0]))
	rows := m.newLayout(family.NewData(variables, columns, nil), p.Structure.Autoregression)
	return m.newSystem(rows.encode(p.Structure, rowWeights{}), p.States)
}

// check refuses a posterior whose parts do not fit together.
func (p *posterior) check() (err error) {
	damaged := ondo.Invalid("the posterior is damaged: fit again")
	// The structure has too many parts to check one by one, and any that is amiss fails when it is first used.
	defer func() {
		if recover() != nil {
			err = damaged
		}
	}()
	if p.States < 1 || p.States > ondo.MaxSize || p.Structure.Lags > family.MaxLags || len(p.Clock.Times) == 0 ||
		len(p.Draws) == 0 || len(p.Last) != len(p.Draws) {
		return damaged
	}
	s := p.on(p.recentColumns(), Data{Starts: []int{0}})
	if slices.ContainsFunc(p.Draws, func(draw []float64) bool { return len(draw) != s.size() }) ||
		slices.ContainsFunc(p.Last, func(last []float64) bool { return len(last) != s.states }) {
		return damaged
	}
	s.outputsOf(p.Draws[0], nil)
	return nil
}

// transitions gives a draw's probabilities, by the state left.
func (s *system) transitions(eta []float64) [][]float64 {
	return lists.Make(s.states, func(state int) []float64 {
		moves, _ := s.part(eta, state)
		return family.Categorical(moves).Parameters(nil, moves)
	})
}
