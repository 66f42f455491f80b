package engine

import (
	"context"
	"math"
	"reflect"
	"testing"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/anneal"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/engine/multicanonical"
	"github.com/ondo-bayes/ondo/engine/tempering"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/seeded"
)

var weighers = []ondo.Engine{exchange.Engine{}, exchange.Engine{Crossover: true}, tempering.Engine{}, multicanonical.Engine{}, anneal.Engine{}}

// sample runs until there are no doubts.
func sample(t *testing.T, engine ondo.Engine, s ondo.System, sweeps int, o ondo.Options) ondo.Sampler {
	t.Helper()
	sampler := must(engine.Start(t.Context(), s, o))
	for range 8 {
		sampler.Advance(t.Context(), sweeps)
		if p := sampler.Posterior(s); p != nil && p.Doubts == nil {
			return sampler
		}
		sweeps *= 2
	}
	t.Fatalf("doubts remain after %d sweeps: %+v", sweeps/2, sampler.Posterior(s))
	return nil
}

// scores gives the errors of the log total and of the mean, over their standard errors.
func scores(p *ondo.Posterior, want ondo.Weight) [2]float64 {
	log, mean := p.FreeEnergy(), p.Estimate(func(w ondo.Weights) float64 { return w[0].Mean })
	return [2]float64{(-log.Value - want.Log) / log.SE, (mean.Value - want.Mean) / mean.SE}
}

func TestCalibrationOfErrorBarsAgainstExactAnswers(t *testing.T) {
	seeds := seeded.Runs(2, 40)
	for name, c := range map[string]struct {
		known
		beta float64
	}{
		"glass": {glass(true), 2}, "levels": {glass(false), 1.5}, "first order": {crowd(16, 4), 5},
		"wide prior": {knownSpike(300, math.Inf(-1)), 1}, "forbidden half": {knownSpike(5, 1), 1},
	} {
		betas := []float64{c.beta, 0.55 * c.beta}
		wants := []ondo.Weight{c.exact(betas[0]), c.exact(betas[1])}
		for _, engine := range weighers {
			if !engine.Suits(c.at(c.beta)) {
				continue
			}
			t.Run(name+" by "+engine.Name(), func(t *testing.T) {
				t.Parallel()
				var sums, squares [4]float64
				for seed := range seeds {
					sampler := sample(t, engine, c.at(c.beta), 64, ondo.Options{Seed: uint64(seed), Threads: 1})
					for i, beta := range betas {
						for j, z := range scores(sampler.Posterior(c.at(beta)), wants[i]) {
							sums[2*i+j] += z / float64(seeds)
							squares[2*i+j] += z * z / float64(seeds)
						}
					}
				}
				t.Logf("mean scores %.2f, mean squares %.2f", sums, squares)
				for i, square := range squares {
					if allowance := 1 / math.Sqrt(float64(seeds)); !(square < 1.3+7*allowance) || math.Abs(sums[i]) > 0.2+3.5*allowance {
						t.Errorf("figure %d: scores have mean %.2f and mean square %.2f", i, sums[i], square)
					}
				}
			})
		}
	}
}

func TestLocalChainsMatchEnumeration(t *testing.T) {
	for _, engine := range []ondo.Engine{gibbs.Engine{}, gibbs.Metropolis{}, gibbs.Cluster{}} {
		for _, k := range []known{glass(true), glass(false), crowd(16, 4)} {
			if !engine.Suits(k.at(0.6)) {
				continue
			}
			want, squares := k.exact(0.6), 0.0
			for seed := range 10 {
				p := sample(t, engine, k.at(0.6), 300, ondo.Options{Seed: uint64(seed)}).Posterior(k.at(0.6))
				if squares += math.Pow(scores(p, want)[1], 2) / 10; !p.Relative {
					t.Fatal("a chain at one temperature claims a free energy")
				}
			}
			if !(squares < 3) {
				t.Errorf("%s: the scores' mean square is %.2f", engine.Name(), squares)
			}
		}
	}
}

// Draws must be from the posterior too, and not only the histograms.
func TestDrawsFollowThePosterior(t *testing.T) {
	k := glass(true)
	s, want := k.at(1).(fieldSystem), k.exact(1)
	for _, engine := range weighers {
		var count, mean float64
		for _, chain := range sample(t, engine, s, 512, ondo.Options{}).Draws(s, 4000) {
			for _, draw := range chain {
				count, mean = count+1, mean+s.LogWeight(s.Unpack(nil, draw))
			}
		}
		if count < 500 || math.Abs(mean/count-want.Mean) > 0.15*math.Sqrt(want.Variance) {
			t.Errorf("%s: %.0f draws have mean %.3f, not %.3f", engine.Name(), count, mean/count, want.Mean)
		}
	}
}

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	s := glass(true).at(1)
	for _, engine := range weighers {
		one, three := sample(t, engine, s, 40, ondo.Options{Threads: 1}), sample(t, engine, s, 40, ondo.Options{Threads: 3})
		if !reflect.DeepEqual(one.Posterior(s), three.Posterior(s)) || !reflect.DeepEqual(one.Draws(s, 50), three.Draws(s, 50)) {
			t.Errorf("%s differs", engine.Name())
		}
	}
}

func TestAConstantLikelihoodIsExact(t *testing.T) {
	k := knownField(field.Spec{Graph: must(field.NewLattice(3, 1, false)), States: 2, Constant: 1.5})
	for _, engine := range weighers {
		got := sample(t, engine, k.at(2), 64, ondo.Options{}).Posterior(k.at(2)).FreeEnergy()
		if math.Abs(got.Value+k.exact(2).Log) > 1e-9 {
			t.Errorf("%s: %v", engine.Name(), got)
		}
	}
}

func TestAnEndedContextStopsTheRuns(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	s := glass(true).at(1)
	for _, engine := range weighers {
		if _, err := engine.Start(ended, s, ondo.Options{}); err == nil {
			t.Errorf("%s started", engine.Name())
		}
		sampler := sample(t, engine, s, 64, ondo.Options{})
		before := sampler.Posterior(s)
		if sampler.Advance(ended, 1<<30); !reflect.DeepEqual(before, sampler.Posterior(s)) {
			t.Errorf("%s lost its result", engine.Name())
		}
	}
}

func TestDensityOfStatesCountsEachLevel(t *testing.T) {
	s, counts := glass(false).at(1.5).(fieldSystem), map[float64]float64{}
	if err := s.Each(t.Context(), func(_ []uint8, _, logWeight float64) { counts[-logWeight]++ }); err != nil {
		t.Fatal(err)
	}
	var result ondo.Result
	sample(t, multicanonical.Engine{}, s, 2000, ondo.Options{}).(ondo.Describer).Describe(&result, nil, ondo.Request{})
	columns := result.Tables[0].Columns
	for i, energy := range columns[0].Numbers {
		if got, se := columns[1].Numbers[i], columns[2].Numbers[i]; math.Abs(got-math.Log(counts[energy])) > 4*se || energy <= 0 && se > 0.05 {
			t.Errorf("energy %g: log count %.3f ± %.3f, not %.3f", energy, got, se, math.Log(counts[energy]))
		}
	}
	if len(columns[0].Numbers) < len(counts)/2 {
		t.Errorf("only the levels %v", columns[0].Numbers)
	}
}

func TestSearchFindsTheGroundState(t *testing.T) {
	s := glass(true).at(8).(fieldSystem)
	want, found := s.LogWeight(must(s.Enumerate(t.Context(), 1)).Best), 0
	for _, f := range must(anneal.Search(t.Context(), s, 8, 500, ondo.Options{})) {
		if math.Abs(s.LogWeight(s.Unpack(nil, f.Draw))-want) < 1e-9 {
			found++
		}
	}
	if found < 2 {
		t.Errorf("%d of 8 tries found it", found)
	}
}
