package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// BenchmarkKernels runs every kernel on the active path. tools/instructions counts its instructions on arm64.
func BenchmarkKernels(b *testing.B) {
	const n, rows = 1024, 8
	r := NewRand(rand.NewPCG(1, 1))
	x, y, z, dst := Aligned(8*n), Aligned(8*n), Aligned(8*n), Aligned(8*n)
	for name, run := range map[string]func(){
		"functions": func() { Exp(dst, x[:n]); Log(dst, x[:n]); Affine(dst[:n], x, 2, 1); r.Normals(dst[:n]) },
		"lanewise": func() {
			for op := range mapKernels {
				Map(MapOp(op), dst[:n], Operand{Values: x}, Operand{Values: y})
			}
			MapReduce(new([MapWidth]float64), Operand{Values: x}, Operand{Values: y}, n)
		},
		"tile": func() {
			Products(dst, x, rows, Tile)
			Indicators(dst, x, rows, Tile)
			Combine(dst, y, x, rows, rows, Tile)
			Sums(dst).Add(x, y, rows, rows, Tile)
			Softmax(y, dst, z, 2, Tile)
			Softmax(x, dst, z, rows, Tile)
			Normalise(y, z, rows, Tile)
			r.Pick(x, z, dst, rows, Tile)
			r.Gammas(dst[:Tile], slices.Repeat([]float64{4}, Tile))
		},
		"factor": func() {
			UpdateDot(dst[:n], x, y, z, 0.5, -0.5)
			AddRows(dst[:Tile], y[:rows], x)
			Gammas(dst, z, x[:n])
			for _, withLogs := range []bool{false, true} {
				Ratios(x[:n], y, withLogs)
				RisingRatios(z[:n], y, 2, withLogs)
			}
			pairs := NewPairs(Tile, lanes, func(k int) (int, int) { return k, k / 2 })
			pairs.Dots(dst, x, y)
			pairs.Spread(dst, z, x, x, y)
		},
		"strip": func() {
			strip, summary := Strip(dst[:64*StripWidth]), &StripSummary{}
			strip.Load(summary, x)
			strip.Densities(z, summary)
			stripWeights(summary.flat(), strip, strip.Rows())
			stripReciprocals(summary.flat(), z, strip.Rows())
			stripExchange(strip, slices.Repeat([]int{0, StripWidth}, Tile), 2*Tile)
			LogProducts(dst, x[:Step], y[:Tile], 2)
			InnerProduct(x[:n], y)
		},
		"trend": func() {
			Toeplitz(dst[:Tile], x[:Tile], y, false)
			Toeplitz(dst[:Tile], x[:Tile], y, true)
			Bell(dst[:n], x, 1, -4, 8.0/n)
			SumRows(dst[:Tile], x[:rows], y)
			AddOuter(dst, x[:rows], y[:Tile])
			MixRows(x[:n], y[:n], 0.6, 0.8, -0.8, 0.6)
			var lines Lines
			lines.Resize(Tile)
			lines.Extend(LinePoint{Time: 1, Value: 1, Weight: 1, Variance: 1, Sloped: 0.5}, dst, z)
		},
		"messages": func() {
			m, at, ends := NewMessages(3), make([]int, Tile), []int{0, 4, 8, 12, 16, 20, 24, 28, 32}
			m.Receive(dst, x, y, at)
			m.Tally(z, x, dst, at)
			m.Multiply(z, dst, ends)
			m.Divide(dst, z, ends)
			normaliseRows(dst, Tile, m.Width)
		},
		"lattice": func() {
			l := Lattice{Plane: Tile, Span: Tile, Matrix: [9]float64(z)}
			run := &Run{N: Tile, From: [3][]float64{x, y, z}, X: x, Y: y}
			l.Fill(false, dst, run)
			l.Fill(true, dst, run)
			l.Join(dst, run, z[n:], 1, 0)
		},
		"markov":  func() { runMarkov(dst, x, y, z) },
		"trellis": func() { runTrellis(dst, x, y) },
		"spins":   func() { runSpins(r) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				// Kernels that work in place would otherwise drift into slow subnormal numbers.
				b.StopTimer()
				for _, v := range [][]float64{x, y, z} {
					r.Uniforms(v)
				}
				b.StartTimer()
				run()
			}
		})
	}
}

func runMarkov(dst, before, matrix, local []float64) {
	for variant := range 4 {
		r := Recursion{Matrix: matrix, Restart: matrix[:5], Best: variant%2 == 1, Picks: variant >= 2}
		r.Run(dst, before, local, before, matrix, Tile)
	}
}

func runTrellis(dst, before, evidence []float64) {
	NewTrellis(6, []uint{0o171, 0o132}).Forward(LogBest, dst[:64*Step], before, evidence)
	t := NewTrellis(6, []uint{0o171, 0o133})
	messages := dst[:t.States*Step]
	t.Forward(LogBest, messages, before, evidence)
	for _, a := range []Arithmetic{LogSum, ScaledSum} {
		t.Forward(a, messages, before, evidence)
		t.Backward(a, messages, slices.Clone(before[:t.States]), evidence)
	}
}

func runSpins(r *Rand) {
	const n = 256
	spins := NewBoard(64, 64, func(int) (uint8, bool, bool) { return 0, false, false }).NewSpins()
	spins.SetProbabilities(&[10]float64{0.1, 0.3, 0.5, 0.7, 0.9})
	spins.Sweep(r)
	sites, local := make([]uint8, 2*n+2), make([]float32, RowStates*n)
	RoughExp(local, local, 1)
	for _, states := range []int{2, 3, 4, 8, RowStates} {
		row := &Row{Own: sites, Above: sites, Below: sites, Local: local, States: states, Stride: n}
		row.Dst = make([]uint8, 2*n)
		row.SetStrength(1)
		r.DrawRow(row, n)
	}
	triangle := NewSpinGraph([]int32{0, 2, 4, 6}, []int32{1, 2, 0, 2, 0, 1}, []float64{1, 1, 1, 1, 1, 1})
	triangle.NewAnnealer(rand.New(rand.NewPCG(1, 1))).Sweep()
}
