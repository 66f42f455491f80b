//go:build !linux

package groups

// scattered makes a slice that will be read or written at random.
func scattered(n int) []float64 { return make([]float64, n) }
