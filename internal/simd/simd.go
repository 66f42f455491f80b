// Package simd holds vector kernels and bulk random numbers.
//
// Each kernel is written once, in the generator under gen/, and runs as AVX-512,
// AVX2, NEON or plain Go, whichever is the widest that the processor has. The variable
// ONDO_SIMD (avx2, neon or go) asks for a path no wider. Paths agree to rounding.
//
// Wrappers check lengths, because the assembly does not. A destination may be
// its source, but may not otherwise overlap it.
package simd

//go:generate go run -C gen . ..

import (
	"math"
	"os"
	"slices"
	"unsafe"
)

// Path is an instruction set. Each architecture numbers its own, narrowest first.
type Path int

// Go is the path that every processor has.
const Go Path = 0

func (p Path) String() string { return pathNames[p] }

func (p Path) width() int { return pathWidths[p] }

// lanes is the width of the widest path.
const lanes = 8

var path = choosePath()

// Active is the path in use.
func Active() Path { return path }

func choosePath() Path {
	if asked := slices.Index(pathNames, os.Getenv("ONDO_SIMD")); asked >= 0 {
		return min(Path(asked), widest())
	}
	return widest()
}

// Whole rounds a length up to whole vectors.
func Whole(n int) int { return (n + lanes - 1) &^ (lanes - 1) }

// checkMultiple returns a length that a kernel takes in steps of unit.
func checkMultiple(n, unit int) int {
	if n%unit != 0 {
		panic("simd: a length is not in whole vectors")
	}
	return n
}

func sumLanes(v *[lanes]float64) float64 {
	return ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]))
}

// Aligned makes a slice that starts on a cache line, which vector loads then
// never straddle.
func Aligned(n int) []float64 {
	const line = 64
	padded := make([]float64, n+lanes)
	skip := int(-uintptr(unsafe.Pointer(&padded[0]))%line) / 8
	return padded[skip : skip+n : skip+n]
}

// These let the generated Go do without imports.
func toBits(x float64) uint64   { return math.Float64bits(x) }
func fromBits(u uint64) float64 { return math.Float64frombits(u) }
func sqrt(x float64) float64    { return math.Sqrt(x) }

// scale is x 2^k for a whole k within twice the exponent's range.
func scale(x, k float64) float64 {
	whole := int(k)
	return x * fromBits(uint64(whole>>1+1023)<<52) * fromBits(uint64(whole-whole>>1+1023)<<52)
}
