package factor

import "math"

// mostListed bounds the cells that are listed to tell one data set from another.
const mostListed = 1e6

// Observations implements [ondo.Observer]. A large matrix gives its columns' sums in their place.
func (s *system) Observations() (values []float64) {
	if m := s.model; m.observed > mostListed {
		values = make([]float64, m.Columns)
		m.each(func(_, j int, x float64) { values[j] += x })
		return append(values, m.observed)
	}
	for _, m := range s.model.data.Repeats {
		columns := m.Whole()
		for i := range m.Rows {
			for _, column := range columns {
				if !math.IsNaN(column[i]) {
					values = append(values, column[i])
				}
			}
		}
	}
	return values
}

// Observations implements [ondo.Observer].
func (s *solution) Observations() []float64 { return s.of.Observations() }
