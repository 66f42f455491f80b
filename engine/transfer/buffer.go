package transfer

import "github.com/ondo-bayes/ondo/internal/simd"

// buffer is scratch space that starts on a cache line.
type buffer []float64

func (b *buffer) sized(n int) []float64 {
	if len(*b) < n {
		*b = simd.Aligned(n)
	}
	return (*b)[:n]
}
