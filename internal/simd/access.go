//go:build !race

package simd

import "unsafe"

// cell is how the generated Go reaches an element. Like the assembly, it leaves lengths
// to the wrappers; a build with the race detector checks every index.
func cell(s []float64, i int) *float64 {
	return (*float64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s)), 8*i))
}
