package factor

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/fit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// numbers makes settings of one family from pairs of a name and a number.
func numbers(family Family, pairs ...any) ondo.Settings {
	settings := ondo.Settings{familyName: ondo.Word(string(family))}
	for pair := range slices.Chunk(pairs, 2) {
		settings[pair[0].(string)] = ondo.Number(pair[1].(float64))
	}
	return settings
}

func simulated(truth string, settings ondo.Settings, rows int, seed uint64) ondo.Simulation[Data] {
	return must(Truth(truth, settings, ondo.Options{Seed: seed}))(rows, rand.New(rand.NewPCG(seed, 0)))
}

func filled(rows, columns int, cell func(i, j int) float64) Data {
	m := Matrix{Rows: rows, Columns: columns, Dense: newColumns([2]int{rows, columns})}
	for j, column := range m.Dense {
		for i := range column {
			column[i] = cell(i, j)
		}
	}
	return Data{Repeats: []Matrix{m}}
}

func changed(data Data, cell func(x float64) float64) Data {
	var other Data
	for _, m := range data.Repeats {
		other.Repeats = append(
			other.Repeats,
			filled(m.Rows, m.Columns, func(i, j int) float64 { return cell(m.Dense[j][i]) }).Repeats...)
	}
	return other
}

func shifted(data Data, offset float64) Data {
	return changed(data, func(x float64) float64 { return x + offset })
}

func punctured(data Data, share float64) Data {
	rng := rand.New(rand.NewPCG(5, 5))
	return changed(data, func(x float64) float64 {
		if rng.Float64() < share {
			return math.NaN()
		}
		return x
	})
}

func fitted(t *testing.T, data Data, settings ondo.Settings) *ondo.Result {
	t.Helper()
	result := must(fit.Run(t.Context(), must(New(data)), fit.Options{Settings: settings, Detail: true}))
	if !result.Trusted {
		t.Fatalf("not trusted: %q", result.Warnings)
	}
	return result
}

func estimateOf(result *ondo.Result) *Estimate { return must(ondo.EstimateOf[Estimate](result)) }

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %.9g, want %.9g ± %g", what, got, want, within)
	}
}

func asDense(columns [][]float64) mat.Matrix {
	return mat.NewDense(len(columns), len(columns[0]), slices.Concat(columns...)).T()
}

func TestSpectrumMatchesADirectDecomposition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, data := range map[string]Data{
		"tall":         filled(300, 131, func(int, int) float64 { return rng.NormFloat64() }),
		"wide":         filled(7, 200, func(int, int) float64 { return rng.NormFloat64() }),
		"tiny":         filled(2, 2, func(int, int) float64 { return rng.NormFloat64() }),
		"equal values": filled(12, 6, func(i, j int) float64 { return float64(1 - min(1, i%6^j)) }),
		"large offset": filled(40, 9, func(int, int) float64 { return 1e9 + rng.NormFloat64() }),
	} {
		var svd mat.SVD
		columns := data.Repeats[0].Dense
		svd.Factorize(asDense(columns), mat.SVDNone)
		want, got := svd.Values(nil), newSpectrum(columns, 2)
		var scores, loadings [][]float64
		for h, d := range got.directions(len(want), 2) {
			near(t, name, math.Sqrt(got.squares[h]), want[h], 1e-10*want[h]+1e-14*want[0])
			scores, loadings = append(scores, scaled(want[h], d[byRow])), append(loadings, d[byColumn])
		}
		rebuilt := product(scores, loadings, [2]int{len(columns[0]), len(columns)})
		near(t, name+", rebuilt", floats.Distance(slices.Concat(rebuilt...), slices.Concat(columns...), math.Inf(1)), 0,
			1e-10+1e-14*want[0])
	}
}

// BenchmarkEigen finds every eigenvalue of order 500, and 20 of the vectors.
func BenchmarkEigen(b *testing.B) {
	const order = 500
	rng := rand.New(rand.NewPCG(1, 1))
	columns := filled(2*order, order, func(int, int) float64 { return rng.NormFloat64() }).Repeats[0].Dense
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			newEigen(newTiled(columns, false, 1).gram(1)).vectors(20)
		}
	})
	b.Run("gonum", func(b *testing.B) {
		for b.Loop() {
			var gram mat.SymDense
			gram.SymOuterK(1, asDense(columns).T())
			new(mat.EigenSym).Factorize(&gram, true)
		}
	})
}

func TestShrinkageHasTheKnownValues(t *testing.T) {
	rule := newShrinkage(5, 8)
	near(t, "shrunk value", rule.shrink(49, 1).value, 5.048727, 1e-6)
	near(t, "empirical value", rule.shrink(49, learnt).value, 4.978900, 1e-6)
	near(t, "empirical threshold", math.Sqrt(rule.threshold(learnt)), 5.606215, 1e-6)
	near(t, "cost at that threshold", rule.shrink(rule.learntThreshold+1e-9, learnt).cost, rule.learntThreshold, 1e-8)
	for long, tau := range map[float64]float64{10: 2.51286, 100: 0.82221} {
		rule := newShrinkage(10, long)
		near(t, "tau", rule.signal(rule.learntThreshold)/long, tau, 1e-5)
	}
	for _, scale := range []float64{0.01, 1, 1e3} {
		for _, rule := range []shrinkage{newShrinkage(5, 8), newShrinkage(6, 6)} {
			edge := rule.threshold(scale)
			near(t, "cost just over the threshold", rule.shrink(edge*(1+1e-12), scale).cost,
				rule.shrink(edge, scale).cost, 1e-6)
		}
	}
}

func TestIterationFindsTheGlobalSolution(t *testing.T) {
	data := simulated("prior:12x7", numbers(Gaussian, rankName, 2.0), 3, 1).Data
	for _, scales := range [][]float64{{1}, {0.05}, {2, 1, 0.3, 0}} {
		settings := numbers(Gaussian, rankName, 4.0, noiseVar, 1.5, ondo.Temperature, 2.0)
		s := must(must(New(data)).at(settings.With(priorScale, ondo.Number(scales...))))
		problem := (&masked{system: s}).problem()
		problem.Precision = 1e-11
		got, energy, err := meanfield.Variational.Solve(t.Context(), meanfield.Pose(s, problem), ondo.Options{})
		want := s.newAnalytic(1).solution()
		near(t, "free energy", must(energy, err), want.energy, 1e-7)
		if !floats.EqualApprox(got.(*gaussianSolution).values, want.values, 1e-4) {
			t.Errorf("scales %v: singular values %v, want %v", scales, got.(*gaussianSolution).values, want.values)
		}
	}
	model := must(New(data))
	both := ondo.Settings{noiseVar: ondo.Auto(), priorScale: ondo.Auto()}
	learntByIteration := must(must(model.newTuner(both, ondo.Options{})).withGaps(t.Context()))
	for _, name := range []string{noiseVar, priorScale} {
		got, want := learntByIteration[name].Numbers, fitted(t, data, nil).Hyper[name].Numbers
		if !floats.EqualApprox(got, want, 1e-3) {
			t.Errorf("%s is %v by iteration, and %v in closed form", name, got, want)
		}
	}
}

func TestGeneralisationCoefficient(t *testing.T) {
	const n, trials = 1e6, 1500
	rng, errors := rand.New(rand.NewPCG(1, 1)), make([]float64, trials)
	truth := func(i, j int) float64 { return float64(1+i) / float64(1+j) }
	for trial := range errors {
		data := filled(5, 8, func(i, j int) float64 { return truth(i, j) + rng.NormFloat64()/math.Sqrt(n) })
		settings := numbers(Gaussian, rankName, 3.0, noiseVar, 1/n, priorScale, 1.0)
		solved := must(must(New(data)).at(settings)).newAnalytic(1).solution()
		var scores, loadings [][]float64
		for h, d := range solved.directions() {
			scores, loadings = append(scores, scaled(solved.values[h], d[byRow])), append(loadings, d[byColumn])
		}
		errors[trial] = n / 2 * math.Pow(
			floats.Distance(slices.Concat(product(scores, loadings, [2]int{5, 8})...),
				slices.Concat(filled(5, 8, truth).Repeats[0].Dense...), 2),
			2,
		)
	}
	mean, sd := stat.MeanStdDev(errors, nil)
	near(t, "the coefficient", mean, 8, 3*sd/math.Sqrt(trials))
}

func TestRankAndNoiseAreFound(t *testing.T) {
	noisy := func(rows int, truth string) Data {
		return simulated(truth, numbers(Gaussian, noiseVar, 0.25), rows, 3).Data
	}
	rng := rand.New(rand.NewPCG(1, 1))
	pure := func(rows, columns int) Data {
		return filled(rows, columns, func(int, int) float64 { return rng.NormFloat64() / 2 })
	}
	centre, none := ondo.Settings{centreName: ondo.Word(centred)}, ondo.Settings{centreName: ondo.Word(uncentred)}
	strong := simulated("prior:60", numbers(Gaussian, noiseVar, 0.25, priorScale, 5.0), 80, 3).Data
	for name, c := range map[string]struct {
		data     Data
		settings ondo.Settings
		rank     float64
	}{
		"wide":                        {noisy(30, "prior:100"), nil, 3},
		"tall":                        {noisy(500, "prior:10"), nil, 3},
		"repeated":                    {noisy(40, "prior:8x9"), nil, 3},
		"repeated with gaps":          {punctured(noisy(40, "prior:8x9"), 0.2), nil, 3},
		"half missing":                {punctured(noisy(150, "prior:40"), 0.5), nil, 3},
		"one scale":                   {noisy(100, "prior:30"), numbers(Gaussian, priorScale, 1.0), 3},
		"one scale with gaps":         {punctured(noisy(100, "prior:30"), 0.1), numbers(Gaussian, priorScale, 1.0), 3},
		"a range":                     {noisy(100, "prior:30"), ondo.Settings{rankName: ondo.Range(2, 6)}, 3},
		"an offset":                   {shifted(noisy(200, "prior:30"), 1e8), none, 4},
		"an offset learnt":            {shifted(noisy(200, "prior:30"), 1e8), nil, 3},
		"an offset centred":           {shifted(noisy(200, "prior:30"), 1e8), centre, 3},
		"half missing, centred":       {punctured(shifted(strong, 50), 0.5), centre, 3},
		"noise":                       {pure(60, 50), nil, 0},
		"noise with gaps":             {punctured(pure(60, 50), 0.3), nil, 0},
		"few rows centred":            {pure(5, 400), centre, 0},
		"few rows, gaps, centred":     {punctured(pure(8, 400), 0.02), centre, 0},
		"noise with an offset gap":    {punctured(shifted(pure(60, 50), 1000), 0.3), none, 1},
		"an offset learnt, with gaps": {punctured(shifted(pure(60, 50), 1000), 0.3), nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			result := fitted(t, c.data, c.settings)
			near(t, "the rank", result.Hyper.Number(rankName, -1), c.rank, 0)
			near(t, "the noise", result.Hyper.Number(noiseVar, 0), 0.25, 0.035)
			if len(result.Warnings) > 0 || len(estimateOf(result).SingularValues) != int(c.rank) {
				t.Errorf("warnings %q, estimates %v", result.Warnings, estimateOf(result).SingularValues)
			}
		})
	}
}

func tableOf(tables []ondo.Table, name string) (cells []float64) {
	at := slices.IndexFunc(tables, func(t ondo.Table) bool { return t.Name == name })
	for _, column := range tables[at].Columns[1:] {
		cells = append(cells, column.Numbers...)
	}
	return cells
}

func TestTheDenoisedMatrixFillsInMissingCells(t *testing.T) {
	truth := simulated("prior:40", nil, 200, 1)
	want := tableOf(truth.Hidden, "denoised")
	for _, centring := range []string{uncentred, standardised} {
		got := tableOf(fitted(t, punctured(truth.Data, 0.3), ondo.Settings{centreName: ondo.Word(centring)}).Tables,
			"denoised")
		if loss := math.Pow(floats.Distance(got, want, 2), 2) / float64(len(want)); loss > 0.2 {
			t.Errorf("%s: the squared error is %.3f of the noise's", centring, loss)
		}
	}
}

func TestUnitsChangeOnlyTheJacobian(t *testing.T) {
	data := simulated("", nil, 50, 1).Data
	for centring, values := range map[string]float64{uncentred: 1000, centred: 980, standardised: 980} {
		settings := ondo.Settings{centreName: ondo.Word(centring)}
		plain := fitted(t, data, settings)
		tiny := fitted(t, changed(data, func(x float64) float64 { return x * 1e-20 }), settings)
		near(t, centring, tiny.FreeEnergy.Value, plain.FreeEnergy.Value+values*math.Log(1e-20), 1e-5)
	}
}

func TestVerdictAndWarnings(t *testing.T) {
	single := func(value float64) Data {
		return filled(50, 80, func(_, _ int) float64 { return value / math.Sqrt(50*80) })
	}
	threshold := math.Sqrt(newShrinkage(50, 80).learntThreshold)
	wanted := map[float64]ondo.Verdict{1.02: ondo.NearTransition, 0.98: ondo.NearTransition, 3: ondo.Stable}
	for factor, want := range wanted {
		if got := fitted(t, single(factor*threshold), numbers(Gaussian, noiseVar, 1.0)).Phase; got.Verdict != want {
			t.Errorf("at %g of the threshold: %s: %s", factor, got.Verdict, got.Summary)
		}
	}
	boundaries := must(New(single(2*threshold))).theory(noiseVar, ondo.Settings{priorScale: ondo.Auto()}, "meanfield")
	if !floats.EqualApprox(boundaries, []float64{4}, 1e-6) {
		t.Errorf("boundaries %v, want 4", boundaries)
	}
	if got := fitted(
		t,
		single(1),
		nil,
	).Warnings; len(got) == 0 ||
		!strings.Contains(got[len(got)-1], "no more than rounding") {
		t.Errorf("warnings %q", got)
	}
}

func TestCondensedRowsTakeTheSameSteps(t *testing.T) {
	data := punctured(shifted(traits(3, 400, 1), 2), 0.02)
	for _, centring := range []string{uncentred, standardised} {
		s := must(must(New(data)).at(numbers(Gaussian, rankName, 3.0).With(centreName, ondo.Word(centring))))
		m := &masked{s, true, true}
		few, all := m.fromPrior(1, s.scales, ondo.Options{}), m.fromPrior(1, s.scales, ondo.Options{})
		if all.rows = s.gaussian.allRows(); len(few.rows.weights) > 200 {
			t.Fatalf("%d rows are left", len(few.rows.weights))
		}
		for range 60 {
			few.Step()
			all.Step()
			near(t, "the free energy", few.energy, all.energy, 1e-6)
		}
		got, want := slices.Concat(few.mean(3)...), slices.Concat(all.mean(3)...)
		near(t, "the fitted cells", floats.Distance(got, want, 2), 0, 1e-3)
	}
}
