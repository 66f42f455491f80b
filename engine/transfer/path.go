package transfer

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Picker chooses the index of one of several weights, which are not negative.
type Picker func(weights []float64) int

// Draw picks in proportion to the weights.
func Draw(rng *rand.Rand) Picker {
	return func(weights []float64) int { return numerics.Choose(weights, rng.Float64()) }
}

// Traceable is a [Chain] whose paths can be read back from its forward messages.
type Traceable interface {
	Chain
	// Trace sets path[step] to a state for each step of a block, last first. Later
	// steps are already set. pick chooses among the ways to reach them; in
	// MaxProduct it takes the greatest, which a chain may do for itself.
	Trace(ring Semiring, b Block, pick Picker, path []int)
}

// Best gives the path of greatest weight, and the logarithm of that weight.
func (s *Solver) Best(ctx context.Context, c Traceable) (path []int, logWeight float64, err error) {
	steps, _ := c.Shape()
	path = make([]int, steps)
	logWeight, err = s.Replay(ctx, c, MaxProduct, func(b Block) { c.Trace(MaxProduct, b, floats.MaxIdx, path) })
	return path, logWeight, err
}

// Sample draws independent paths in proportion to their weights.
func (s *Solver) Sample(ctx context.Context, c Traceable, rng *rand.Rand, count int) ([][]int, error) {
	steps, _ := c.Shape()
	paths, picks := make([][]int, count), make([]Picker, count)
	for i := range paths {
		// With a stream each, the paths do not depend on where blocks end.
		paths[i], picks[i] = make([]int, steps), Draw(rand.New(rand.NewPCG(rng.Uint64(), rng.Uint64())))
	}
	_, err := s.Replay(ctx, c, SumProduct, func(b Block) {
		for i, path := range paths {
			c.Trace(SumProduct, b, picks[i], path)
		}
	})
	return paths, err
}
