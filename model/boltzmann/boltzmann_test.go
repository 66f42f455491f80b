package boltzmann

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/hmc"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/internal/seeded"
)

func simulate(t *testing.T, name string, s ondo.Settings, rows int, seed uint64) ondo.Simulation[ondo.Matrix] {
	t.Helper()
	draw, err := truth(name, s, ondo.Options{Seed: seed})
	if err != nil {
		t.Fatal(err)
	}
	return draw(rows, rand.New(rand.NewPCG(seed, 1)))
}

func try(ctx context.Context, data ondo.Matrix, o fit.Options) (*ondo.Result, error) {
	m, err := New(data)
	if err != nil {
		return nil, err
	}
	return fit.Run(ctx, m, o)
}

func fitted(t *testing.T, data ondo.Matrix, o fit.Options) *ondo.Result {
	t.Helper()
	result, err := try(t.Context(), data, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func estimateOf(result *ondo.Result) *Estimate {
	e, _ := ondo.EstimateOf[Estimate](result)
	return e
}

// misses gives each coupling's distance from a reference, in its standard deviations.
func misses(result *ondo.Result, reference [][]float64) (zs []float64) {
	e := estimateOf(result)
	for a, couplings := range e.Couplings {
		for b, coupling := range couplings[:a] {
			if sd := e.CouplingsSD[a][b]; sd > 0 {
				zs = append(zs, (coupling-reference[a][b])/sd)
			}
		}
	}
	return zs
}

func rms(x []float64) float64 { return floats.Norm(x, 2) / math.Sqrt(float64(len(x))) }

func blank(data ondo.Matrix, share float64, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 2))
	for _, column := range data.Columns {
		for i := range column {
			if rng.Float64() < share {
				column[i] = math.NaN()
			}
		}
	}
}

func randomMachine(visible, hidden int, coupled bool, scale float64, seed uint64) machine {
	m, rng := newMachine(visible, coupled), rand.New(rand.NewPCG(seed, 3))
	for range hidden {
		m = m.grown(make([]float64, 1+visible))
	}
	for term := range m.terms {
		m.terms[term] = scale * rng.NormFloat64()
	}
	return m
}

// asField is the machine as an Ising model.
func asField(m machine) *field.Field {
	var edges []field.Edge
	var couplings []float64
	m.links(func(term, unit, other int) {
		if other >= 0 {
			edges = append(edges, field.Edge{A: int32(unit), B: int32(other)})
			couplings = append(couplings, m.terms[term])
		}
	})
	_, fields := m.matrix()
	graph, _ := field.NewGraph(m.units(), edges)
	f, _ := field.New(field.Ising(graph, couplings, fields))
	return f
}

func ofRows(visible int, rows ...row) *model {
	return &model{names: make([]string, visible), distinct: rows, counts: slices.Repeat([]float64{1}, len(rows))}
}

func TestEnumerationMatchesTheField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		visible, hidden := rapid.IntRange(2, 7).Draw(t, "visible"), rapid.IntRange(0, 2).Draw(t, "hidden")
		m := randomMachine(visible, hidden, rapid.Bool().Draw(t, "coupled"), 1, rapid.Uint64().Draw(t, "seed"))
		want, _ := asField(m).Enumerate(t.Context(), 1)
		e, _ := enumerate(m)
		if math.Abs(e.logZ-want.Log) > 1e-9 {
			t.Fatalf("log Z %v, want %v", e.logZ, want.Log)
		}
		empty := ofRows(visible, row{missing: 1<<visible - 1}).complete(m, nil).at(m, 1)
		if math.Abs(empty.logWeight()-want.Log) > 1e-9 {
			t.Fatalf("an empty row weighs %v, want %v", empty.logWeight(), want.Log)
		}
		direct := m.sumProducts(empty.weighted)
		if !floats.EqualApprox(direct, e.means()[0], 1e-9) {
			t.Fatalf("an empty row has the means %v, want %v", direct, e.means()[0])
		}
		for term, mean := range direct {
			step := m.zeros()
			step[term] = 1
			derivative := (e.logRatio(m.moved(1e-5, step)) - e.logRatio(m.moved(-1e-5, step))) / 2e-5
			if math.Abs(mean-derivative) > 1e-7 {
				t.Fatalf("mean product %d is %v, but the derivative of log Z is %v", term, mean, derivative)
			}
		}
		if !floats.EqualApprox(e.covariance(t.Context()), m.scatter(t.Context(), empty.incomplete(), 1), 1e-9) {
			t.Fatal("the transform's covariance is not the direct one")
		}
	})
}

func TestPopulationMatchesEnumeration(t *testing.T) {
	// The ferromagnet has two modes, of unequal weight, that sweeps alone would not join.
	magnet := newMachine(12, true)
	magnet.links(func(term, _, other int) { magnet.terms[term] = map[bool]float64{true: 0.04, false: 0.4}[other < 0] })
	for _, m := range []machine{randomMachine(9, 2, true, 0.5, 1), randomMachine(8, 3, false, 1, 2), magnet} {
		p := newPopulation(m, learningRuns, 2000, ondo.Options{}).annealed(t.Context(), m)
		e, _ := enumerate(m)
		gaps := e.means()[0]
		for _, mean := range p.means() {
			floats.AddScaled(gaps, -1.0/learningRuns, mean)
		}
		if worst := floats.Norm(gaps, math.Inf(1)); worst > 0.04 || math.Abs(p.logZ()-e.logZ) > 0.05 {
			t.Errorf("a mean is off by %v; log Z %v, want %v", worst, p.logZ(), e.logZ)
		}
	}
}

func TestCountedCovarianceMatchesTheSum(t *testing.T) {
	m := randomMachine(7, 0, true, 0.5, 1)
	patterns := m.draw(333, rand.New(rand.NewPCG(1, 2)))
	distinct, shares := count(patterns)
	floats.Scale(1.0/333, shares)
	counted := m.countedCovariance(t.Context(), patterns, 2)
	summed := m.scatter(t.Context(), []weighted{{distinct, shares}}, 1)
	if !floats.EqualApprox(counted, summed, 1e-12) {
		t.Errorf("counted %.3f, summed %.3f", counted, summed)
	}
}

func TestEnginesAgree(t *testing.T) {
	s := simulate(t, "sparse:6", ondo.Settings{CouplingScale: ondo.Number(0.25)}, 600, 1)
	blank(s.Data, 0.05, 1)
	exact := fitted(t, s.Data, fit.Options{})
	spread := func(r *ondo.Result) float64 { return floats.Sum(slices.Concat(estimateOf(r).CouplingsSD...)) }
	for _, o := range []fit.Options{
		{Engine: MonteCarlo{}, Tolerance: 1}, {Engine: meanfield.Variational}, {Engine: hmc.Engine{}},
	} {
		got := fitted(t, s.Data, o)
		gap, apart := got.FreeEnergy.Value-exact.FreeEnergy.Value, rms(misses(got, estimateOf(exact).Couplings))
		sds := spread(got) / spread(exact)
		t.Logf("%s: free energy %+.2f ± %.2f, couplings %.2f sd apart, sds x%.3f",
			got.Engine, gap, got.FreeEnergy.SE, apart, sds)
		if !got.Trusted || math.Abs(gap) > 0.5+3*got.FreeEnergy.SE || apart > 0.25 || math.Abs(sds-1) > 0.06 {
			t.Errorf("%s differs from exact; warnings %q", got.Engine, got.Warnings)
		}
	}
}

// Rare bursts, as of neurons, put the best machine at the edge of having a second mode.
func TestMonteCarloLearnsRareBursts(t *testing.T) {
	rng, data := rand.New(rand.NewPCG(1, 1)), ondo.Matrix{Names: make([]string, 14), Columns: make([][]float64, 14)}
	for range 3000 {
		burst := rng.Float64() < 0.03
		for j := range data.Columns {
			rate := 0.01
			if burst && j < 9 {
				rate = 0.4
			}
			data.Columns[j] = append(data.Columns[j], math.Floor(rate+rng.Float64()))
		}
	}
	got := fitted(t, data, fit.Options{Engine: MonteCarlo{}})
	if apart := rms(misses(fitted(t, data, fit.Options{}), estimateOf(got).Couplings)); !got.Trusted || apart > 0.35 {
		t.Errorf("%.2f standard deviations from the exact couplings; warnings %q", apart, got.Warnings)
	}
}

func TestMeanFieldOwnsUpToStrongCouplings(t *testing.T) {
	s := simulate(t, "prior", nil, 5000, 1)
	got := fitted(t, s.Data, fit.Options{Engine: meanfield.Variational})
	if got.Trusted || !strings.Contains(got.Warnings[0], "too strong") {
		t.Errorf("trusted %v, warnings %q", got.Trusted, got.Warnings)
	}
}

func TestHiddenUnitsAreFound(t *testing.T) {
	for _, c := range []struct {
		links        string
		hidden, rows int
		engine       ondo.Engine
	}{
		{allLinks, 0, 3000, nil}, {allLinks, 1, 20_000, nil},
		{restricted, 2, 2000, nil}, {restricted, 1, 1000, MonteCarlo{}},
	} {
		settings := ondo.Settings{Links: ondo.Word(c.links), Hidden: ondo.Number(float64(c.hidden))}
		s := simulate(t, "sparse:8", settings, c.rows, 2)
		got := fitted(t, s.Data, fit.Options{Settings: settings.With(Hidden, ondo.Auto()), Engine: c.engine})
		if got.Hyper.Number(Hidden, -1) != float64(c.hidden) || !got.Trusted {
			t.Errorf("%+v: %v, excess %.1f, warnings %q", c, got.Hyper, estimateOf(got).HiddenExcess, got.Warnings)
		}
	}
}

func TestEveryEngineLearnsAHiddenUnit(t *testing.T) {
	settings := ondo.Settings{Links: ondo.Word(restricted), Hidden: ondo.Number(1), HiddenScale: ondo.Number(0.6)}
	s := simulate(t, "sparse:6", settings, 1500, 3)
	want := s.Parameters["couplings"].([][]float64)[6]
	for _, engine := range []ondo.Engine{nil, MonteCarlo{}, meanfield.Variational, hmc.Engine{}} {
		got := fitted(t, s.Data, fit.Options{Settings: settings, Engine: engine})
		couplings := estimateOf(got).Couplings[6]
		floats.Scale(math.Copysign(1, floats.Dot(couplings, want)), couplings)
		if !floats.EqualApprox(couplings, want, 0.15) {
			t.Errorf("%s: couplings %.2f, want %.2f", got.Engine, couplings, want)
		}
	}
}

func TestCalibrationOfCouplings(t *testing.T) {
	seeds := seeded.Runs(3, 30)
	for _, c := range []struct {
		truth   string
		missing float64
		engine  ondo.Engine
	}{{"sparse", 0, nil}, {"sparse:8", 0.2, nil}, {"sparse:12", 0, MonteCarlo{}}} {
		var zs []float64
		for seed := range uint64(seeds) {
			s := simulate(t, c.truth, nil, 1000, seed)
			blank(s.Data, c.missing, seed)
			got := fitted(t, s.Data, fit.Options{Engine: c.engine})
			zs = append(zs, misses(got, s.Parameters["couplings"].([][]float64))...)
		}
		covered := floats.Count(func(z float64) bool { return math.Abs(z) < 1.96 }, zs)
		t.Logf("%+v: 95%% intervals cover %d of %d", c, covered, len(zs))
		share := float64(covered) / float64(len(zs))
		if math.Abs(share-0.95) > 0.015+3*math.Sqrt(0.05/float64(len(zs))) {
			t.Errorf("%+v: coverage %v", c, share)
		}
	}
}

func TestDrawnCompletionsMatchListedOnes(t *testing.T) {
	m := randomMachine(24, 1, true, 0.15, 4)
	partial, rng := row{seen: 0xa5000, missing: 0x3ff}, rand.New(rand.NewPCG(1, 1))
	data := ofRows(24, partial, row{missing: 0xfffff})
	want, mean := ofRows(24, partial).complete(m, nil).at(m, 1).rowLogs[0], 0.0
	for range 200 {
		mean += math.Exp(data.complete(m, rng).at(m, 1).rowLogs[0]-want) / 200
	}
	if data.listable() || math.Abs(mean-1) > 0.05 {
		t.Errorf("drawn completions weigh %v of the listed ones", mean)
	}
}

func TestScaleIsLearnt(t *testing.T) {
	s := simulate(t, "prior:12", ondo.Settings{CouplingScale: ondo.Number(0.2)}, 20_000, 5)
	got := fitted(t, s.Data, fit.Options{Settings: ondo.Settings{CouplingScale: ondo.Auto()}})
	if scale := got.Hyper.Number(CouplingScale, 0); math.Abs(scale-0.2) > 0.06 || got.Tuning == nil {
		t.Errorf("scale %v, tuning %+v", scale, got.Tuning)
	}
}

func TestCodingAndThreadsChangeNothing(t *testing.T) {
	s := simulate(t, "sparse:5", nil, 200, 6)
	want := fitted(t, s.Data, fit.Options{Engine: MonteCarlo{}, Threads: 1})
	floats.AddConst(1e9, s.Data.Columns[0])
	floats.AddConst(-7, s.Data.Columns[1])
	got := fitted(t, s.Data, fit.Options{Engine: MonteCarlo{}, Threads: 3})
	if !reflect.DeepEqual(got.Estimate, want.Estimate) {
		t.Errorf("got %v, want %v", got.Estimate, want.Estimate)
	}
}

func TestDegenerateColumnsStayFinite(t *testing.T) {
	s := simulate(t, "sparse:4", nil, 300, 7)
	s.Data.Columns[1], s.Data.Columns[2] = s.Data.Columns[0], make([]float64, 300)
	for _, engine := range []ondo.Engine{nil, MonteCarlo{}, meanfield.Variational} {
		got := fitted(t, s.Data, fit.Options{Engine: engine, Detail: true})
		if couplings := estimateOf(got).Couplings; floats.HasNaN(slices.Concat(couplings...)) ||
			!(couplings[0][1] > 1.5 && couplings[0][1] < 5) {
			t.Errorf("%s: couplings %.2f", got.Engine, couplings)
		}
	}
}

func TestRefusals(t *testing.T) {
	good := simulate(t, "sparse:30", nil, 20, 8).Data
	ternary, choose := [][]float64{{0, 1, 1}, {0, 1, 2}}, ondo.Settings{Hidden: ondo.Auto()}
	for want, c := range map[string]struct {
		ondo.Matrix
		fit.Options
	}{
		`"b" is not binary`: {Matrix: ondo.Matrix{Names: []string{"a", "b"}, Columns: ternary}},
		"from 2 to 64":      {Matrix: ondo.Matrix{Names: []string{"a"}, Columns: [][]float64{{0, 1}}}},
		"at most 16":        {good, fit.Options{Settings: ondo.Settings{Hidden: ondo.Number(17)}}},
		"too rough":         {good, fit.Options{Engine: meanfield.Variational, Settings: choose}},

		"that can are montecarlo, meanfi": {good, fit.Options{Engine: hmc.Engine{}}},
	} {
		if _, err := try(t.Context(), c.Matrix, c.Options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, engine := range []ondo.Engine{nil, meanfield.Variational} {
		if _, err := try(ctx, good, fit.Options{Engine: engine}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v after cancelling", err)
		}
	}
}
