package ondo

// Solver is a [Sampler] that ends at one approximate posterior, such as a
// variational one, and not at draws from the true one.
type Solver interface {
	// Solved returns what stands for a system that Posterior has weighed. It has the
	// same settings, and it is the one asked for estimates, criteria and a verdict.
	Solved(System) System
}
