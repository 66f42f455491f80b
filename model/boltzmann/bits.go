package boltzmann

import (
	"context"
	"math/bits"

	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/parallel"
)

// countedCovariance is that of the products over equally weighted patterns, for a machine
// with no hidden units. Each product is then a sign, so a word holds it for 64 patterns.
func (m machine) countedCovariance(ctx context.Context, patterns []pattern, threads int) *mat.SymDense {
	n, words := len(m.terms), (len(patterns)+63)/64
	signs, means := make([]uint64, n*words), make([]float64, n)
	mean := func(negative int) float64 { return 1 - 2*float64(negative)/float64(len(patterns)) }
	for term, p := range m.products() {
		negative := 0
		for i, units := range patterns {
			sign := bits.OnesCount64(units&p.mask) & 1
			signs[term*words+i/64] |= uint64(sign) << (i % 64)
			negative += sign
		}
		means[term] = mean(negative)
	}
	covariance := mat.NewSymDense(n, nil)
	parallel.For(threads, n, func(_, a int) {
		for b := a; b < n && ctx.Err() == nil; b++ {
			covariance.SetSym(a, b, mean(differences(signs[a*words:][:words], signs[b*words:]))-means[a]*means[b])
		}
	})
	return covariance
}

func differences(a, b []uint64) (count int) {
	for i, word := range b[:len(a)] {
		count += bits.OnesCount64(a[i] ^ word)
	}
	return count
}
