package mixture

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ondo-bayes/ondo"
)

func BenchmarkGibbsSweep(b *testing.B) {
	for _, rows := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			s := must(must(New(simulated("3:0,0/2:3,0/1:0,3", Unit, rows, 1))).at(ondo.Settings{components: ondo.Number(3)}))
			chain := s.NewChain(rand.New(rand.NewPCG(1, 1)), 0)
			for b.Loop() {
				chain.Sweep()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(3*rows*b.N), "ns/row/component")
		})
	}
}
