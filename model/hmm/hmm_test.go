package hmm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/internal/seeded"
	"github.com/ondo-bayes/ondo/internal/simd"
)

var families = []Family{Gaussian, Poisson, Categorical}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sized(states int) ondo.Settings { return ondo.Settings{statesName: ondo.Number(float64(states))} }

func run(t *testing.T, data Data, o fit.Options) *ondo.Result {
	t.Helper()
	result := must(fit.Run(t.Context(), must(New(data)), o))
	if _, err := json.Marshal(result); err != nil {
		t.Fatal(err)
	}
	return result
}

// systemOf is that which a fit with some settings has at others.
func systemOf(data Data, asked, at ondo.Settings) *system {
	return must(must(must(New(data)).learnt(context.Background(), asked, 1)).at(at))
}

func series(values ...float64) Data { return Data{Columns: []Column{{Name: "x", Values: values}}} }

func eachPath(states, rows int, visit func([]int)) {
	path := make([]int, rows)
	for code := range int(math.Pow(float64(states), float64(rows))) {
		for row := range path {
			path[row], code = code%states, code/states
		}
		visit(path)
	}
}

func density(family Family, parameters []float64, x float64) float64 {
	switch {
	case math.IsNaN(x):
		return 1
	case family == Gaussian:
		return distuv.Normal{Mu: parameters[0], Sigma: parameters[1]}.Prob(x)
	case family == Poisson:
		return distuv.Poisson{Lambda: parameters[0]}.Prob(x)
	}
	return parameters[int(x)]
}

// parametersOf shows one eta.
func (s *system) parametersOf(eta []float64) Parameters {
	k, each := s.states, len(s.outputNames())
	shown := s.shown(slices.Concat(eta, []float64{0}, s.zeros()), 0)
	return Parameters{shown[k*(each+k):], s.transitions(eta), slices.Collect(slices.Chunk(shown[:k*each], each))}
}

// enumeratePaths lists the marginals, the expected stats, and the log weights of all paths and of the best.
func (s *system) enumeratePaths(family Family, p Parameters) (figures []float64, best []int) {
	var total, greatest float64
	marginals, stats := make([]float64, s.Len()*s.states), s.zeros()
	eachPath(s.states, s.Len(), func(path []int) {
		weight := 1.0
		for row, state := range path {
			from := p.Start
			if !slices.Contains(s.model.data.Starts, row) {
				from = p.Transitions[path[row-1]]
			}
			weight *= from[state] * density(family, p.Outputs[state], s.model.data.Columns[0].Values[row])
		}
		total += weight
		if weight > greatest {
			greatest, best = weight, slices.Clone(path)
		}
		for row, state := range path {
			marginals[row*s.states+state] += weight
		}
		floats.AddScaled(stats, weight, s.statsOf(path))
	})
	figures = slices.Concat(marginals, stats)
	floats.Scale(1/total, figures)
	return append(figures, math.Log(total), math.Log(greatest)), best
}

func TestRecursionsAgainstEnumeration(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial, shape := range slices.Repeat([][2]int{{1, 4}, {2, 9}, {3, 6}, {4, 5}, {5, 4}, {9, 3}, {17, 3}}, 3) {
		states, rows, family := shape[0], shape[1], families[trial/7]
		data := series(1, 0, math.NaN(), 2, 1, 0, 2, 2, 1)
		data.Columns[0].Values = data.Columns[0].Values[:rows]
		if trial%2 == 0 {
			data.Starts = []int{0, rows - 1 - trial%4/2}
		}
		for row := 0; family == Gaussian && row < rows; row++ {
			data.Columns[0].Values[row] += rng.NormFloat64()
		}
		m := must(New(data))
		s := must(m.at(sized(states).With(familyName, ondo.Word(string(family)))))
		eta := s.zeros()
		s.drawEta(eta, s.zeros(), simd.NewRand(rng))
		p := s.parametersOf(eta)
		d, gotStats := must(m.NewDecoder(family, p)), s.zeros()
		want, best := d.system.enumeratePaths(family, p)
		got, logLik, _ := d.Marginals(t.Context(), nil)
		path, logJoint, _ := d.Viterbi(t.Context())
		d.chain.expect(gotStats, nil)
		got = append(append(got, gotStats...), logLik, logJoint)
		if !floats.EqualApprox(got, want, 1e-8) || !slices.Equal(path, best) {
			t.Errorf("%s, %d states: got %v and %v, want %v and %v", family, states, got, path, want, best)
		}
	}
}

// logConstant sums the rows' offsets.
func (s *system) logConstant() (log float64) {
	for _, place := range s.places {
		log += s.rows.Features(make([]float64, s.inputs), place)
	}
	return log
}

// enumerated is the exact free energy.
func (s *system) enumerated() float64 {
	var logs []float64
	eachPath(s.states, s.Len(), func(path []int) {
		logs = append(logs, s.logConstant()+s.logMarginal(s.statsOf(path)))
	})
	return -floats.LogSumExp(logs)
}

func TestDefaultOddsAgainstEnumeration(t *testing.T) {
	data := series(0.1, 1.2, -0.3, 0.4, 7.5, 9.1, 7.2, 1.1, 0.2)
	settings := ondo.Settings{statesName: ondo.Range(1, 3)}
	for _, c := range run(t, data, fit.Options{Settings: settings}).Candidates {
		want := systemOf(data, settings, c.Hyper).enumerated()
		if c.Bound || math.Abs(c.FreeEnergy.Value-want) > 3.5*c.FreeEnergy.SE+1e-6 || c.FreeEnergy.SE > 0.3 {
			t.Errorf("%v: free energy %v (bound: %v), want %v", c.Hyper, c.FreeEnergy, c.Bound, want)
		}
	}
}

func TestFreeEnergyAgainstEnumeration(t *testing.T) {
	data := series(0, 1, 0, 0, 7, 9, 7, 1, 0)
	data.Starts = []int{0, 5}
	for i, family := range families {
		states := 2 + i%2
		settings := sized(states).With(familyName, ondo.Word(string(family))).With(stayName, ondo.Number(2))
		s := systemOf(data, settings, settings)
		want := s.enumerated()
		o := fit.Options{Settings: settings, Engine: gibbs.Bridge{}, Sweeps: 1000}
		sampled := must(fit.Weigh(t.Context(), s.model, o)).Posterior().FreeEnergy()
		if math.Abs(sampled.Value-want) > 3.5*sampled.SE || sampled.SE > 0.1 {
			t.Errorf("%s: free energy %v, want %v", family, sampled, want)
		}
		bound := run(t, data, fit.Options{Settings: settings})
		if bound.FreeEnergy.Value < want || bound.FreeEnergy.Value > want+5 || bound.Approximation == nil {
			t.Errorf("%s: bound %v on %v", family, bound.FreeEnergy, want)
		}
	}
}

func TestStatesAndFamilyAreFound(t *testing.T) {
	for i, family := range families {
		s := ladder(family, 3, 3, 0.93).simulate(family, 1200, 1+20*i, rand.New(rand.NewPCG(2, 0)))
		result := run(t, s.Data, fit.Options{Detail: true})
		if result.Hyper.Number(statesName, 0) != 3 || result.Hyper[familyName].Word != string(family) ||
			!result.Trusted {
			t.Fatalf("%s: got %v, %v", family, result.Hyper, result.Warnings)
		}
		path := must(ondo.EstimateOf[Estimate](result)).Path
		if wrong := floats.Distance(path, s.Hidden[0].Columns[0].Numbers, 1); wrong > 90 {
			t.Errorf("%s: the path is off by %v", family, wrong)
		}
	}
}

// The states overlap, so error bars that took them as known would be far too small.
func TestCalibrationOfErrorBars(t *testing.T) {
	truths := map[string]float64{"mean[1]": 0, "mean[2]": 1.3, "transition[1,1]": 0.9, "transition[2,2]": 0.9}
	coverage := map[string]*seeded.Coverage{}
	for name := range truths {
		coverage[name] = new(seeded.Coverage)
	}
	for seed := range uint64(seeded.Runs(seeded.LeastRuns, 200)) {
		s := ladder(Gaussian, 2, 1.3, 0.9).simulate(Gaussian, 800, 1, rand.New(rand.NewPCG(seed, 1)))
		f := must(fit.Weigh(t.Context(), must(New(s.Data)), fit.Options{Settings: sized(2)}))
		parameters := f.Result(t.Context()).Parameters
		for name, truth := range truths {
			coverage[name].Add(ondo.Estimate{Value: parameters[name].Mean, SE: parameters[name].SD}, truth)
		}
	}
	for name, c := range coverage {
		c.Check(t, name)
	}
}

func TestAwkwardSeries(t *testing.T) {
	base := ladder(Gaussian, 2, 4, 0.95).simulate(Gaussian, 300, 1, rand.New(rand.NewPCG(3, 0))).Data.Columns[0].Values
	for name, c := range map[string]struct {
		change func(row int, x float64) float64
		asked  ondo.Settings
		states float64
	}{
		"other units":  {func(_ int, x float64) float64 { return 1e9 + x/1000 }, nil, 2},
		"rounded":      {func(_ int, x float64) float64 { return math.Round(x) }, nil, 2},
		"constant":     {func(int, float64) float64 { return 2.5 }, nil, 1},
		"empty states": {func(_ int, x float64) float64 { return x }, sized(6), 6},
		"one outlier": {func(row int, x float64) float64 {
			return map[bool]float64{true: 1e9, false: x}[row == 100]
		}, nil, 2},
		"missing": {func(row int, x float64) float64 {
			return map[bool]float64{true: math.NaN(), false: x}[row%3 == 0]
		}, nil, 2},
	} {
		values := make([]float64, len(base))
		for row, x := range base {
			values[row] = c.change(row, x)
		}
		result := run(t, series(values...), fit.Options{Settings: c.asked, Engine: meanfield.Variational})
		if result.Hyper.Number(statesName, 0) != c.states || result.Estimate == nil {
			t.Errorf("%s: got %v", name, result.Hyper)
		}
	}
}

func TestThePathCountsRowsFromZero(t *testing.T) {
	for _, rows := range [][]int{nil, {2, 0, 1}} {
		data, want := series(1, 5, 2), []float64{0, 1, 2}
		data.Rows = rows
		if rows != nil {
			want = []float64{2, 0, 1}
		}
		tables := run(t, data, fit.Options{Settings: sized(1), Detail: true}).Tables
		path := tables[slices.IndexFunc(tables, func(table ondo.Table) bool { return table.Name == "path" })]
		if got := path.Columns[0].Numbers; !slices.Equal(got, want) {
			t.Errorf("the rows are %v, want %v", got, want)
		}
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	data := ladder(Poisson, 2, 2, 0.9).simulate(Poisson, 200, 2, rand.New(rand.NewPCG(4, 0))).Data
	few := ondo.Settings{statesName: ondo.Range(1, 3)}
	one := run(t, data, fit.Options{Settings: few, Threads: 1})
	three := run(t, data, fit.Options{Settings: few, Threads: 3})
	if !slices.Equal(must(json.Marshal(one)), must(json.Marshal(three))) {
		t.Error("the results differ")
	}
}

func TestRefusals(t *testing.T) {
	_, short := New(series(1))
	_, empty := New(series(math.NaN(), math.NaN()))
	_, disordered := New(Data{Columns: series(1, 2, 3).Columns, Starts: []int{0, 3}})
	_, fractions := must(New(series(1.5, 2))).At(ondo.Settings{familyName: ondo.Word(string(Poisson))})
	twice := Parameters{[]float64{2}, [][]float64{{1}}, [][]float64{{1}}}
	_, unnormalised := must(New(series(1, 2))).NewDecoder(Poisson, twice)
	for i, err := range []error{short, empty, disordered, fractions, unnormalised} {
		if !errors.As(err, new(*ondo.InputError)) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func BenchmarkPasses(b *testing.B) {
	const rows = 100_000
	for _, states := range []int{4, 16} {
		p := ladder(Gaussian, states, 2, 0.95)
		d := must(must(New(p.simulate(Gaussian, rows, 1, rand.New(rand.NewPCG(1, 1))).Data)).NewDecoder(Gaussian, p))
		marginals, stats, rng := make([]float64, rows*states), d.system.zeros(), simd.NewRand(rand.NewPCG(1, 1))
		for name, pass := range map[string]func(){
			"marginals": func() { _, _, _ = d.Marginals(b.Context(), marginals) },
			"viterbi":   func() { _, _, _ = d.Viterbi(b.Context()) },
			"expect":    func() { d.system.with(d.eta, func(c *chain) { c.expect(stats, nil) }) },
			"impute":    func() { d.system.with(d.eta, func(c *chain) { c.filter(false); c.impute(stats, rng) }) },
		} {
			b.Run(fmt.Sprint(name, states), func(b *testing.B) {
				for b.Loop() {
					pass()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/step")
			})
		}
	}
}

func BenchmarkFit(b *testing.B) {
	m := must(New(ladder(Gaussian, 4, 2, 0.95).simulate(Gaussian, 10_000, 1, rand.New(rand.NewPCG(1, 0))).Data))
	for b.Loop() {
		must(fit.Run(b.Context(), m, fit.Options{Threads: 1}))
	}
}
