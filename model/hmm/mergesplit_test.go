package hmm

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/internal/simd"
)

func TestMergeSplitKeepsThePosteriorOfPaths(t *testing.T) {
	const states, moves = 3, 400_000
	data := series(0.1, 0.4, 5, 5.5, 0.2)
	data.Starts = []int{0, 3}
	settings := sized(states).With(stayName, ondo.Number(3)).With(familyName, ondo.Word(string(Gaussian)))
	s := must(must(New(data)).at(settings))
	rng, path, seen := simd.NewRand(rand.NewPCG(1, 1)), make([]int, s.Len()), map[[5]int]float64{}
	for range moves {
		path = s.mergeSplit(path, rng)
		seen[[5]int(path)] += 1.0 / moves
	}
	energy, distance := s.enumerated(), 0.0
	eachPath(states, s.Len(), func(path []int) {
		want := math.Exp(energy + s.logConstant() + s.logMarginal(s.statsOf(path)))
		distance += math.Abs(seen[[5]int(path)]-want) / 2
	})
	if distance > 0.025 {
		t.Errorf("the total variation distance is %.3f", distance)
	}
}

// A spare state can share either of two regimes. With Gibbs sampling alone it stays in the first.
func TestASpareStateMovesBetweenRegimes(t *testing.T) {
	data := ladder(Gaussian, 2, 8, 0.9).simulate(Gaussian, 200, 1, rand.New(rand.NewPCG(1, 1))).Data
	measure := func(seed uint64, sweeps int) ondo.Estimate {
		o := fit.Options{Seed: seed, Settings: sized(3), Engine: gibbs.Bridge{}, Sweeps: sweeps}
		return must(fit.Weigh(t.Context(), must(New(data)), o)).Posterior().FreeEnergy()
	}
	long := measure(0, 3000)
	for seed := uint64(1); seed <= 4; seed++ {
		short := measure(seed, 100)
		if math.Abs(short.Value-long.Value) > 3*math.Hypot(short.SE, long.SE) || long.SE > 0.1 {
			t.Errorf("seed %d: short runs give %v, and long ones %v", seed, short, long)
		}
	}
}
