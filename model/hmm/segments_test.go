package hmm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// textbook runs the recursions row by row, in logarithms.
func textbook(p Parameters, data Data) (marginals []float64, logLik, logBest float64) {
	values, k := data.Columns[0].Values, len(p.Start)
	logMove := func(row, from, to int) float64 {
		weight := p.Transitions[from][to]
		if slices.Contains(data.Starts, row) {
			weight = p.Start[to]
		}
		return math.Log(weight * density(Gaussian, p.Outputs[to], values[row]))
	}
	step := func(join func([]float64) float64, term func(own, other int) float64) []float64 {
		return lists.Make(k, func(own int) float64 {
			return join(lists.Make(k, func(other int) float64 { return term(own, other) }))
		})
	}
	forward := [][]float64{append([]float64{0}, slices.Repeat([]float64{math.Inf(-1)}, k-1)...)}
	best, backward := forward[0], make([]float64, k)
	for row := range values {
		forward = append(forward,
			step(floats.LogSumExp, func(to, from int) float64 { return forward[row][from] + logMove(row, from, to) }))
		best = step(floats.Max, func(to, from int) float64 { return best[from] + logMove(row, from, to) })
	}
	logLik, marginals = floats.LogSumExp(forward[len(values)]), make([]float64, len(values)*k)
	for row := range slices.Backward(values) {
		for state := range k {
			marginals[row*k+state] = math.Exp(forward[row+1][state] + backward[state] - logLik)
		}
		backward = step(floats.LogSumExp, func(from, to int) float64 { return logMove(row, from, to) + backward[to] })
	}
	return marginals, logLik, floats.Max(best)
}

// Close states that are seldom left never forget their start, so every segment waits for the one before.
func TestSegmentsAgainstTheTextbookRecursions(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		states, rows, sequences int
		apart, stay             float64
	}{{2, 8300, 1, 0.005, 1 - 1e-7}, {3, blockTiles*tile + 1, 1, 1, 0.95},
		{20, 25_100, 2, 1, 0.95}, {7, 401, 3, 0.3, 0.999}, {4, 129, 40, 2, 0.5}} {
		p := ladder(Gaussian, c.states, c.apart, c.stay)
		data := p.simulate(Gaussian, c.rows, c.sequences, rng).Data
		d := must(must(New(data)).NewDecoder(Gaussian, p))
		want, wantLogLik, wantBest := textbook(p, d.system.model.data)
		got, logLik, _ := d.Marginals(t.Context(), nil)
		_, best, _ := d.Viterbi(t.Context())
		if !floats.EqualApprox(got, want, 1e-7) || math.Abs(logLik-wantLogLik)+math.Abs(best-wantBest) > 1e-6 {
			t.Errorf("%v: log-likelihoods %v and %v, want %v and %v; marginals differ by %v",
				c, logLik, best, wantLogLik, wantBest, floats.Distance(got, want, math.Inf(1)))
		}
		checkDrawnStats(t, d, simd.NewRand(rng))
	}
}

// checkDrawnStats compares the mean stats of drawn paths with their expectations.
func checkDrawnStats(t *testing.T, d *Decoder, rng *simd.Rand) {
	t.Helper()
	draws := min(2000, 30_000_000/(d.system.Len()*d.system.states))
	want, stats, sums, squares := d.system.zeros(), d.system.zeros(), d.system.zeros(), d.system.zeros()
	d.chain.expect(want, nil)
	for range draws {
		d.chain.impute(stats, rng)
		floats.Sub(stats, want)
		floats.Add(sums, stats)
		floats.Add(squares, floats.MulTo(stats, stats, stats))
	}
	for i, sum := range sums {
		// An event too rare to be drawn leaves no scatter, so that of spells of ten rows is added.
		if math.Abs(sum) > 4.5*math.Sqrt(squares[i]+10*min(1, math.Abs(want[i]))*float64(draws)+1) {
			t.Errorf("stat %d is %v on average, want %v", i, want[i]+sum/float64(draws), want[i])
		}
	}
}

func TestReweightingByPathsAgainstEnumeration(t *testing.T) {
	settings := sized(2).With(familyName, ondo.Word(string(Poisson)))
	s := systemOf(series(0, 1, 0, 0, 7, 9, 7, 1, 0), settings, settings)
	other := must(s.model.at(settings.With(stayName, ondo.Number(6))))
	sampler := must(gibbs.Bridge{}.Start(t.Context(), s, ondo.Options{}))
	sampler.Advance(t.Context(), 64)
	sampler.Advance(t.Context(), 600)
	got, want := sampler.Posterior(other).FreeEnergy(), other.enumerated()
	if math.Abs(got.Value-want) > 3.5*got.SE || got.SE > 0.05 {
		t.Errorf("the free energy is %v, want %v", got, want)
	}
	var gotStays, wantStays float64
	draws := slices.Concat(sampler.Draws(other, 4000)...)
	for _, draw := range draws {
		moves := other.transitions(draw)
		gotStays += (moves[0][0] + moves[1][1]) / float64(len(draws))
	}
	eachPath(2, s.Len(), func(path []int) {
		stats := other.statsOf(path)
		chance := math.Exp(want + other.logConstant() + other.logMarginal(stats))
		for state := range 2 {
			moves, _ := other.part(stats, state)
			wantStays += chance * (6 + moves[state]) / (7 + floats.Sum(moves))
		}
	})
	if math.Abs(gotStays-wantStays) > 0.015 {
		t.Errorf("the chances of staying sum to %v on average, want %v", gotStays, wantStays)
	}
}
