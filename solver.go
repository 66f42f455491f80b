package ondo

// Solver is a [Sampler] that ends at one approximate posterior, such as a
// variational one, and not at draws from the true one.
type Solver interface {
	// Solved returns what stands for a system that Posterior has weighed. It has the
	// same settings, and it is the one asked for estimates, criteria and a verdict.
	Solved(System) System
}

// Preferrer is a [System] that names the engine to use unless another is asked for.
type Preferrer interface{ Engine() string }

// LikelihoodSharer is a [Density] that can tell when another system differs from it only in
// the prior, so that reweighting the other's draws needs no pass over the data.
type LikelihoodSharer interface{ SharesLikelihood(other System) bool }

// Singular is a [System] that has WBIC and a learning coefficient although it is not
// [Pointwise], as when every row has parameters of its own.
type Singular interface{ Singular() }
