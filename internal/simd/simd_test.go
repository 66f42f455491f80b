package simd

import (
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

// onEveryPath runs a test on each path that the processor has.
func onEveryPath[T interface{ Run(string, func(T)) bool }](t T, test func(T)) {
	defer func(saved Path) { path = saved }(path)
	for path = Go; path <= widest(); path++ {
		t.Run(path.String(), test)
	}
}

// bigExp sums the series of exp(x/2^20) in 300 bits and squares it back.
func bigExp(x float64) *big.Float {
	number := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(300) }
	small, term, sum := number(x/(1<<20)), number(1), number(1)
	for i := 1.0; i < 22; i++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), number(i)))
	}
	for range 20 {
		sum.Mul(sum, sum)
	}
	return sum
}

func ulp(x float64) float64 { return math.Nextafter(math.Abs(x), math.Inf(1)) - math.Abs(x) }

func TestExpIsWithinAnUlp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	xs := []float64{0, 709.78, 709.79, -708.4, -740, -745.1, -745.2, 1e-300}
	for range 1001 {
		xs = append(xs, rng.Float64()*1460-748, rng.NormFloat64())
	}
	onEveryPath(t, func(t *testing.T) {
		got := make([]float64, len(xs))
		Exp(got, xs)
		for i, x := range xs {
			if want, _ := bigExp(x).Float64(); got[i] != want && !(math.Abs(got[i]-want) <= ulp(want)) {
				t.Fatalf("exp(%v) = %v, want %v", x, got[i], want)
			}
		}
		special := []float64{math.Inf(-1), math.Inf(1), math.NaN()}
		Exp(special, special)
		if special[0] != 0 || !math.IsInf(special[1], 1) || !math.IsNaN(special[2]) {
			t.Errorf("exp of -Inf, Inf, NaN = %v", special)
		}
	})
}

func TestLogIsWithinAnUlp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	xs := []float64{5e-324, 1e-310, 0x1p-1022, math.MaxFloat64, 1 + 0x1p-52, 1 - 0x1p-53}
	for range 1001 {
		xs = append(xs, math.Ldexp(1+rng.Float64(), rng.IntN(2090)-1070), 0.5+rng.Float64())
	}
	onEveryPath(t, func(t *testing.T) {
		got := make([]float64, len(xs))
		Log(got, xs)
		for i, x := range xs {
			below, above := bigExp(got[i]-ulp(got[i])), bigExp(got[i]+ulp(got[i]))
			if below.Cmp(big.NewFloat(x)) > 0 || above.Cmp(big.NewFloat(x)) < 0 {
				t.Fatalf("log(%v) = %v", x, got[i])
			}
		}
		s := []float64{0, math.Inf(1), -1, math.NaN(), 1}
		Log(s, s)
		if !math.IsInf(s[0], -1) || !math.IsInf(s[1], 1) || !math.IsNaN(s[2]) || !math.IsNaN(s[3]) || s[4] != 0 {
			t.Errorf("log of 0, Inf, -1, NaN, 1 = %v", s)
		}
	})
}

func TestUniformsAreXoshiro(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		r := NewRand(rand.NewPCG(3, 4))
		start, got := r.state, make([]float64, 10*lanes)
		r.Uniforms(got[:3*lanes])
		r.Uniforms(got[3*lanes:])
		for lane := range lanes {
			a, b := toBits(start[lane]), toBits(start[lanes+lane])
			c, d := toBits(start[2*lanes+lane]), toBits(start[3*lanes+lane])
			for i := lane; i < len(got); i += lanes {
				if want := (float64((bits.RotateLeft64(a+d, 23)+a)>>12) + 0.5) / (1 << 52); got[i] != want {
					t.Fatalf("uniform %d = %v, want %v", i, got[i], want)
				}
				a, b, c, d = a^d^b, b^c^a, c^a^b<<17, bits.RotateLeft64(d^b, 45)
			}
		}
	})
}

func TestDrawsFollowTheirDistributions(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		r := NewRand(rand.NewPCG(5, 6))
		check := func(name string, xs []float64, cdf func(float64) float64) {
			slices.Sort(xs)
			for i := 0; i < len(xs); i += 20 {
				if gap := math.Abs(cdf(xs[i]) - float64(i)/float64(len(xs))); gap > 2/math.Sqrt(float64(len(xs))) {
					t.Fatalf("%s: Kolmogorov distance %v", name, gap)
				}
			}
		}
		xs := make([]float64, 100003)
		r.Normals(xs)
		check("normal", xs, distuv.UnitNormal.CDF)
		for _, shape := range []float64{0.05, 1, 2.5, 300} {
			for i := range xs {
				xs[i] = r.Gamma(shape)
			}
			check("gamma", xs, distuv.Gamma{Alpha: shape, Beta: 1}.CDF)
			tiles := xs[:len(xs)/Tile*Tile]
			for tile := range slices.Chunk(tiles, Tile) {
				r.Gammas(tile, slices.Repeat([]float64{shape}, Tile))
			}
			check("gammas", tiles, distuv.Gamma{Alpha: shape, Beta: 1}.CDF)
		}
	})
}

func TestGammaSqueezeIsABound(t *testing.T) {
	for _, d := range []float64{2.0 / 3, 1, 5, 100, 1e4} {
		for root := 0.5; root < 4; root += 0.003 {
			x, v := (root-1)*math.Sqrt(9*d), root*root*root
			if exact := math.Exp(x*x/2 + d*(1-v+math.Log(v))); 1-x*x*x*x/(54*d) > exact+1e-9 {
				t.Fatalf("d=%v, root=%v: the squeeze exceeds the acceptance probability %v", d, root, exact)
			}
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	onEveryPath(b, func(b *testing.B) {
		r, src, dst := NewRand(rand.NewPCG(1, 1)), Aligned(1024), Aligned(1024)
		r.Uniforms(src)
		loop := func(f func(float64) float64) func() {
			return func() {
				for i, x := range src {
					dst[i] = f(x)
				}
			}
		}
		for name, f := range map[string]func(){
			"exp": func() { Exp(dst, src) }, "log": func() { Log(dst, src) },
			"math.Exp": loop(math.Exp), "math.Log": loop(math.Log),
			"uniform": func() { r.Uniforms(dst) }, "normal": func() { r.Normals(dst) },
		} {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					f()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(src)), "ns/element")
			})
		}
	})
}
