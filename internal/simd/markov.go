package simd

// Chains is the number of Markov chains that a [Recursion] runs side by side. A tile's columns hold one step of
// each, then the next step of each, and so on.
const Chains = lanes

// LeastTransition keeps products of weights clear of subnormal numbers.
const LeastTransition = 0x1p-120

// Recursion passes messages along chains in which any state can follow any other.
//
// A tile of messages has a row of totals, and then a row for each state. Each message is the one before, over its
// total, times Matrix, times the local weights. Those must be from 2^-420 to about 1.
type Recursion struct {
	// Matrix has a row for each state of the message before. Restart stands for the product where a chain is cut.
	// Their entries are from [LeastTransition] to about 1.
	Matrix, Restart []float64
	// Best takes the greatest term in place of each sum, and Backward goes from the last step to the first.
	Best, Backward bool
	// Picks replaces each message by the indicator of one state: the best, or one drawn in proportion to its weight.
	Picks bool
}

// Run fills n columns of a tile of messages. before starts at the message that precedes them, in a tile of its
// own. links is 1 at each step that follows the one before, and 0 at a cut. Only a draw reads the uniforms.
func (r *Recursion) Run(messages, before, local, links, uniforms []float64, n int) {
	checkColumns(n)
	kernel, states := markovSum, len(r.Restart)
	switch {
	case r.Picks && r.Best:
		kernel = markovTrace
	case r.Picks:
		kernel, uniforms = markovDraw, uniforms[:n]
	case r.Best:
		kernel = markovMax
	}
	messages, before, local = messages[:(1+states)*Tile], before[:states*Tile+Chains], local[:states*Tile]
	matrix, links := r.Matrix[:states*states], links[:n]
	// The kernel goes through a step's columns, and then skips to the start of the next.
	first, skip := 0, 0
	if r.Backward {
		first, skip = n-Chains, -2*Chains
	}
	second, later := first+Chains+skip, n/Chains-1
	kernel(messages, before, local, links, uniforms, matrix, r.Restart, first, 0, skip, 1, states)
	kernel(messages, messages, local, links, uniforms, matrix, r.Restart, second, first, skip, later, states)
}
