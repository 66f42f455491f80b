package hmm

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// structure is all that is learnt of the outputs' distribution and its prior, for one number of states.
type structure struct {
	family.Autoregression
	// Wild is true if a row can come from a fixed wide background, whatever the state.
	Wild bool `json:"wild,omitempty"`
	// logPrior is what the choice of the structure costs. It is part of the free energy.
	logPrior float64
}

// key tells apart the structures that differ in more than some numbers.
func (st structure) key() string {
	codings := lists.Map(st.Codings, func(c family.Coding) string {
		return fmt.Sprint(c.Kind, c.Transform.Side, c.Dispersion > 0)
	})
	return fmt.Sprint(codings, st.Diagonal, st.Tails > 0, st.Lags, st.Wild)
}

// layout is the rows as some codings and lags see them.
type layout struct {
	table *family.Data
	// rows and background, which is the table's, are in the order of the places.
	rows       *family.Rows
	background func() []float64
	places     []int
	// inputs is the number of a row's features.
	inputs int
	// passCost and updateCost are those of [family.Rows].
	passCost, updateCost float64
}

func (m *Model) newLayout(table *family.Data, a family.Autoregression) *layout {
	l := &layout{table: table, places: m.segments.places}
	l.rows = table.EncodeLagged(a, m.data.Starts).Moved(l.places)
	l.background = sync.OnceValue(func() []float64 { return family.Moved(table.Background(), l.places) })
	l.inputs, l.passCost, l.updateCost = l.rows.Size(), l.rows.PassCost(), l.rows.UpdateCost()
	return l
}

// rowWeights are each row's probability of not being wild, and its mean precision under Student's t.
type rowWeights struct{ tame, precisions []float64 }

// encoding is a structure on some rows. It does not change once made.
type encoding struct {
	structure
	*layout
	// weights are those of an earlier fit, for guesses that are made without parameters.
	weights   rowWeights
	emissions *sync.Pool
}

func (l *layout) encode(st structure, weights rowWeights) *encoding {
	if !st.Wild {
		weights.tame = l.table.Weights
	}
	if st.Tails == 0 {
		weights.precisions = l.table.Weights
	}
	return &encoding{st, l, weights, &sync.Pool{New: func() any { return st.NewEmission() }}}
}

// isLinear reports whether a row's log density is the product of eta with its features.
func (e *encoding) isLinear() bool { return e.Tails == 0 && !e.Wild && !e.rows.HasGaps() }

// withEmission lends the family of one state's outputs.
func (e *encoding) withEmission(use func(*family.LaggedEmission)) {
	emission := e.emissions.Get().(*family.LaggedEmission)
	use(emission)
	e.emissions.Put(emission)
}

// logOutputs is the log marginal likelihood of one state's outputs.
func (e *encoding) logOutputs(stats []float64) (log float64) {
	e.withEmission(func(emission *family.LaggedEmission) { log = emission.LogMarginal(stats) })
	return log
}

// row sets room to one's features. They are only a guess unless the encoding is linear.
func (e *encoding) row(row int, room []float64) []float64 {
	e.rows.Features(room, e.places[row])
	floats.Scale(e.weights.tame[row]*min(1, e.weights.precisions[row]), room)
	return room
}

// canBeWild reports whether some column holds amounts. A background for labels would only be another state.
func canBeWild(table *family.Data) bool {
	return slices.ContainsFunc(table.Variables, func(v *family.Variable) bool { return !v.IsLabel() })
}

// logLagsPrior gives a half to no lags, and l of them a share of the rest that falls as 1/l².
func logLagsPrior(lags int) float64 {
	return -math.Ln2 - math.Log(float64(max(1, lags*(lags+1))))
}
