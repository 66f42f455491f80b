package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/ondo-bayes/ondo/internal/seeded"
)

func TestTileKernelsMatchLoops(t *testing.T) {
	onEveryPath(t, func(t *testing.T) { rapid.Check(t, checkTileKernels) })
}

func checkTileKernels(t *rapid.T) {
	r := NewRand(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	k, p := rapid.IntRange(1, 8).Draw(t, "k"), rapid.IntRange(1, 8).Draw(t, "p")
	n := Step * rapid.IntRange(1, Tile/Step).Draw(t, "steps")
	near := func(what string, got, want float64) {
		if !(math.Abs(got-want) <= 1e-9*(1+math.Abs(want))) {
			t.Fatalf("%s: %v, want %v", what, got, want)
		}
	}
	x, c := Aligned(p*Tile), Aligned(k*p)
	r.Normals(x)
	r.Normals(c)

	squares, scores := Aligned(p*(p+1)/2*Tile), Aligned(k*Tile)
	Products(squares, x, p, n)
	Combine(scores, c, x, k, p, n)
	weights, peak, total := slices.Clone(scores), Aligned(n), Aligned(n)
	peaks, totals := Softmax(weights, peak, total, k, n)
	chosen, labels := slices.Clone(weights), Aligned(n)
	r.Pick(chosen, total, labels, k, n)
	Normalise(weights, total, k, n)
	indicated, fromOne := Aligned(k*Tile), Aligned(n)
	Affine(fromOne, labels, 1, 1)
	Indicators(indicated, fromOne, k, n)
	for j := range k {
		if !slices.Equal(indicated[j*Tile:][:n], chosen[j*Tile:][:n]) {
			t.Fatalf("row %d does not indicate its label", j)
		}
	}
	sums, gotSums, wantSums := NewSums(k*p), Aligned(k*p), Aligned(k*p)
	sums.Add(weights, x, k, p, n)
	sums.Drain(gotSums)

	logSum := 0.0
	for i := range n {
		for a := range p {
			for b := range a + 1 {
				near("product", squares[(a*(a+1)/2+b)*Tile+i], x[a*Tile+i]*x[b*Tile+i])
			}
		}
		sum := 0.0
		for j := range k {
			sum += math.Exp(scores[j*Tile+i])
		}
		logSum += math.Log(sum)
		near("log total", peak[i]+math.Log(total[i]), math.Log(sum))
		for j := range k {
			score := 0.0
			for a := range p {
				score += c[j*p+a] * x[a*Tile+i]
				wantSums[j*p+a] += weights[j*Tile+i] * x[a*Tile+i]
			}
			near("score", scores[j*Tile+i], score)
			near("weight", weights[j*Tile+i], math.Exp(score)/sum)
			near("indicator", chosen[j*Tile+i], map[bool]float64{true: 1}[labels[i] == float64(j)])
		}
	}
	near("log sum", peaks+math.Log(totals), logSum)
	for i := range wantSums {
		near("sum", gotSums[i], wantSums[i])
	}
}

func TestPickFollowsTheWeights(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		r, want := NewRand(rand.NewPCG(1, 1)), []float64{0.5, 0, 0.2, 0.3}
		weights, total, labels := Aligned(4*Tile), slices.Repeat([]float64{2}, Tile), Aligned(Tile)
		var counts [4]float64
		const rounds = 500
		for range rounds {
			for i := range weights {
				weights[i] = 2 * want[i/Tile]
			}
			r.Pick(weights, total, labels, 4, Tile)
			for _, label := range labels {
				counts[int(label)]++
			}
		}
		for j, p := range want {
			if math.Abs(counts[j]-p*rounds*Tile) > 4*math.Sqrt(p*(1-p)*rounds*Tile) {
				t.Errorf("row %d was picked %v times in %d", j, counts[j], rounds*Tile)
			}
		}
	})
}
