package boltzmann

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// machine is the terms of a Boltzmann machine. Each unit, the visible ones first, has a
// block of them: its field, and then its coupling to each earlier visible unit.
type machine struct {
	visible int
	// starts has the place of each unit's block, and then the number of terms.
	starts []int
	terms  []float64
}

// newMachine has no hidden unit, and every term zero.
func newMachine(visible int, coupled bool) machine {
	m := machine{visible: visible, starts: []int{0}}
	for unit := range visible {
		if !coupled {
			unit = 0
		}
		m = m.grown(make([]float64, 1+unit))
	}
	return m
}

// grown has one more unit.
func (m machine) grown(block []float64) machine {
	return machine{m.visible, append(slices.Clip(m.starts), len(m.terms)+len(block)), slices.Concat(m.terms, block)}
}

func (m machine) with(terms []float64) machine { return machine{m.visible, m.starts, terms} }

// moved is the machine some way along a step.
func (m machine) moved(length float64, step []float64) machine {
	return m.with(floats.AddScaledTo(make([]float64, len(step)), m.terms, length, step))
}

func (m machine) units() int               { return len(m.starts) - 1 }
func (m machine) hidden() int              { return m.units() - m.visible }
func (m machine) block(unit int) []float64 { return m.terms[m.starts[unit]:m.starts[unit+1]] }

// links calls visit for each term with the units that it joins; other is -1 for a field.
func (m machine) links(visit func(term, unit, other int)) {
	for unit := range m.units() {
		for j := range m.block(unit) {
			visit(m.starts[unit]+j, unit, j-1)
		}
	}
}

// matrix has a row of couplings for each unit.
func (m machine) matrix() (couplings [][]float64, fields []float64) {
	for unit := range m.units() {
		couplings, fields = append(couplings, make([]float64, m.units())), append(fields, m.block(unit)[0])
	}
	m.links(func(term, unit, other int) {
		if other >= 0 {
			couplings[unit][other], couplings[other][unit] = m.terms[term], m.terms[term]
		}
	})
	return couplings, fields
}

// spins is what a block multiplies: 1, and then each visible unit.
type spins [1 + MaxColumns]float64

func (x *spins) set(p pattern, visible int) {
	x[0] = 1
	for j := range visible {
		x[1+j] = float64(1 - 2*int(p>>j&1))
	}
}

// drive is a unit's field, and the pull of the earlier units.
func (m machine) drive(unit int, x *spins) float64 {
	block := m.block(unit)
	return floats.Dot(block, x[:len(block)])
}

// logCosh is the logarithm of twice the hyperbolic cosine: a hidden unit, summed out.
func logCosh(x float64) float64 { return math.Abs(x) + math.Log(1+math.Exp(-2*math.Abs(x))) }

// logWeight sums over the hidden units.
func (m machine) logWeight(x *spins) (log float64) {
	for unit := range m.visible {
		log += x[1+unit] * m.drive(unit, x)
	}
	for unit := m.visible; unit < m.units(); unit++ {
		log += logCosh(m.drive(unit, x))
	}
	return log
}

// value is a visible unit, or the mean of a hidden one.
func (m machine) value(unit int, x *spins) float64 {
	if unit < m.visible {
		return x[1+unit]
	}
	return math.Tanh(m.drive(unit, x))
}

// addProducts adds a multiple of the slope of logWeight: the product that each term
// multiplies.
func (m machine) addProducts(dst []float64, weight float64, x *spins) {
	for unit := range m.units() {
		block := dst[m.starts[unit]:m.starts[unit+1]]
		floats.AddScaled(block, weight*m.value(unit, x), x[:len(block)])
	}
}
