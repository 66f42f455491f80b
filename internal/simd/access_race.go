//go:build race

package simd

func cell(s []float64, i int) *float64 { return &s[i] }
