package hmm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// Structure is what a fit chose for the outputs.
type Structure struct {
	Columns []ColumnModel `json:"columns"`
	// Covariance says how alike the states' covariances are: free, shrunken or tied. It is empty for one state, or
	// if no column is continuous.
	Covariance string `json:"covariance,omitempty"`
	// Correlated names the columns that have a full covariance. The others are independent given the state.
	Correlated []string `json:"correlated,omitempty"`
	// Lags is the order of the autoregression, and Tails the degrees of freedom of Student's t.
	Lags  int     `json:"lags,omitempty"`
	Tails float64 `json:"tails,omitempty"`
	// Wild is true if rows can come from a wide background.
	Wild bool `json:"wild,omitempty"`
}

// ColumnModel is how one column is modelled.
type ColumnModel struct {
	Name string            `json:"name"`
	Kind family.ColumnKind `json:"kind"`
	// Power and Pole are those of any Box-Cox transform, which is of the distance from the pole.
	Power *float64 `json:"power,omitempty"`
	Pole  *float64 `json:"pole,omitempty"`
	// Dispersion is the size of a negative binomial count, and Period a full turn of an angle.
	Dispersion float64 `json:"dispersion,omitempty"`
	Period     float64 `json:"period,omitempty"`
	// Zeros is true if a positive column has a probability of 0 too.
	Zeros bool `json:"zeros,omitempty"`
	// Fill is the value that replaces some of a filled column's.
	Fill *float64 `json:"fill,omitempty"`
}

func (s *system) describeStructure() Structure {
	d := Structure{Columns: lists.Map(s.Codings, describeCoding), Lags: s.Lags, Tails: s.Tails, Wild: s.Wild}
	for _, column := range s.correlated() {
		d.Correlated = append(d.Correlated, d.Columns[column].Name)
	}
	// A typical state's covariance takes this share from the others.
	const mostFree, leastTied = 0.1, 0.5
	switch shared := s.Strength / (s.Strength + float64(s.Len())/float64(s.states)); {
	case s.states == 1 || !slices.ContainsFunc(s.Codings, family.Coding.IsNormal):
	case shared < mostFree:
		d.Covariance = "free"
	case shared < leastTied:
		d.Covariance = "shrunken"
	default:
		d.Covariance = "tied"
	}
	return d
}

// correlated lists the columns that have a full covariance.
func (st structure) correlated() []int {
	if st.Diagonal || st.Correlatable() < 2 {
		return nil
	}
	return lists.Where(st.Codings, func(c family.Coding) bool { return c.IsNormal() && c.Kind != family.Tied })
}

func describeCoding(c family.Coding) ColumnModel {
	m := ColumnModel{Name: c.Variable.Name, Kind: c.Kind, Dispersion: c.Dispersion}
	if c.Rounding > 0 && c.Kind == family.Continuous {
		m.Kind = family.Rounded
	}
	if c.Transform.Side != 0 {
		m.Power, m.Pole = new(c.Transform.Power), new(c.Pole())
	}
	switch c.Kind {
	case family.Positive:
		m.Zeros = c.Variable.Zeros
	case family.Angle:
		m.Period = c.Variable.Period
	case family.Filled:
		m.Fill = new(c.Variable.Tie)
	}
	return m
}

// distribution names that of one column.
func (d Structure) distribution(c ColumnModel) string {
	words := "normal"
	if d.Tails > 0 {
		words = fmt.Sprintf("Student's t with %.2g degrees of freedom", d.Tails)
	}
	if c.Power != nil {
		words += " after a power transform"
	}
	switch c.Kind {
	case family.Continuous:
		return words
	case family.Rounded:
		return words + ", rounded"
	case family.Tied:
		return words + ", with one value that repeats"
	case family.Filled:
		return words + ", apart from the fill value " + spell(*c.Fill)
	case family.Positive:
		if c.Zeros {
			return "0 or else gamma, whose mean and sd leave the zeros out"
		}
		return "gamma"
	case family.Count:
		if c.Dispersion > 0 {
			return "negative binomial"
		}
		return "Poisson"
	}
	return map[family.ColumnKind]string{
		family.Ordinal: "ordinal", family.Nominal: "categorical", family.Angle: "von Mises",
	}[c.Kind]
}

// sentence says it all in words.
func (d Structure) sentence() string {
	const listed = 4
	var kinds, parts []string
	names := map[string][]string{}
	for _, c := range d.Columns {
		kind := d.distribution(c)
		if names[kind] == nil {
			kinds = append(kinds, kind)
		}
		names[kind] = append(names[kind], c.Name)
	}
	for _, kind := range kinds {
		if len(kinds) > 1 {
			kind += " (" + prose.Some(names[kind], listed) + ")"
		}
		parts = append(parts, kind)
	}
	if d.Correlated != nil {
		parts = append(parts, "correlated")
	} else if len(d.Columns) > 1 {
		parts = append(parts, "independent given the state")
	}
	if d.Lags > 0 {
		parts = append(parts, fmt.Sprint("autoregressive of order ", d.Lags))
	}
	if d.Covariance != "" {
		noun := map[bool]string{true: " covariances", false: " variances"}[d.Correlated != nil]
		parts = append(parts, d.Covariance+noun)
	}
	return "Outputs: " + strings.Join(parts, "; ") + "."
}
