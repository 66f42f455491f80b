package hmm

import (
	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
)

// mode is where Baum-Welch ended.
type mode struct {
	*system
	meanfield.Method
	sums   []float64
	energy float64
}

// Weights implements [meanfield.Weighed].
func (m *mode) Weights() ondo.Weights { return meanfield.InPhase(m.states-1, m.states, m.energy) }

// Describe implements [ondo.Describer].
func (m *mode) Describe(result *ondo.Result, chains [][][]float64, r ondo.Request) {
	m.system.Describe(result, chains, r)
	result.Findings = append(result.Findings, "The free energy is a bound, which overstates the odds against more states; --engine bridge measures it.")
}
