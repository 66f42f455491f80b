package ondo

import "context"

// Prober is a [Sampler] that can take a quick look at a system of the same size which
// reweighting does not reach, by starting from what it has learnt.
type Prober interface {
	// Probe returns a sampler that has made its short runs, or nil if it cannot. If
	// relative is true, its posterior may be [Posterior.Relative].
	Probe(ctx context.Context, s System, relative bool, o Options) Sampler
}

// Gradient says how Hamiltonian Monte Carlo reached a posterior.
type Gradient struct {
	// From is where the ladder starts: "prior" or "reference"; empty if there is none.
	From string `json:"ladder_from,omitempty"`
	// Climbs counts the searches for modes, and Modes those that the reference covers.
	Climbs int `json:"climbs"`
	Modes  int `json:"modes,omitempty"`
	// Labellings is the number of equal copies of each mode, if there are several.
	Labellings float64 `json:"labellings,omitempty"`
	// Divergences counts trajectories at the posterior that failed even with shorter steps.
	Divergences int `json:"divergences"`
	// Vague names the parameters whose wide priors drive the free energy.
	Vague []string `json:"vague_priors,omitempty"`
}
