package auto

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// small is a table of so few rows that every allocation can be listed.
type small struct {
	name    string
	columns [][]float64
	weights []float64
	kinds   []family.ColumnKind
	// adjust changes a structure in which every column is the clusters' own.
	adjust func(*Structure)
}

var (
	nan      = math.NaN()
	heights  = []float64{-1.2, -0.7, -1, 0.9, 1.4, 0.6}
	widths   = []float64{0.3, -0.8, -0.4, 0.2, 1.1, 0.9}
	ratings  = []float64{1, 2, 1, 4, 3, 4}
	counts   = []float64{0, 1, 0, 5, 3, 7}
	twoKinds = []family.ColumnKind{family.Continuous, family.Continuous}
)

func oneColumn(name string, values []float64, kind family.ColumnKind, adjust func(*Structure)) small {
	return small{name: name, columns: [][]float64{values}, kinds: []family.ColumnKind{kind}, adjust: adjust}
}

func twoColumns(name string, second []float64, adjust func(*Structure)) small {
	return small{name: name, columns: [][]float64{heights, second}, kinds: twoKinds, adjust: adjust}
}

var smalls = []small{
	twoColumns("correlated", widths, nil),
	twoColumns("diagonal", widths, func(s *Structure) { s.Own.Diagonal = true }),
	twoColumns("nearly tied", widths, func(s *Structure) { s.Own.Strength = 200 }),
	twoColumns("heavy tails", widths, func(s *Structure) { s.Own.Tails = 3 }),
	twoColumns("missing cells", []float64{0.3, nan, -0.4, 0.2, nan, 0.9}, func(s *Structure) { s.Own.Tails = 5 }),
	twoColumns("shared", widths, func(s *Structure) {
		s.Own, s.Shared = s.Own.With(s.Own.Codings[:1]), s.Shared.With(s.Own.Codings[1:])
	}),
	twoColumns("wild", []float64{0.3, -0.8, -0.4, 0.2, 1.1, 9}, func(s *Structure) { s.Background = true }),
	oneColumn("skewed", []float64{1, 1.2, 1.5, 3, 5, 9}, family.Continuous, func(s *Structure) {
		s.Own.Codings[0].Transform = family.Transform{Side: 1, Shift: 0.5}
	}),
	oneColumn("rounded", ratings, family.Rounded, func(s *Structure) { s.Own.Codings[0].Rounding = 0.06 }),
	oneColumn("tied", []float64{0, 0, 0, 1.5, 2.5, 4}, family.Tied, nil),
	oneColumn("Poisson", counts, family.Count, nil),
	oneColumn("negative binomial", counts, family.Count, func(s *Structure) { s.Own.Codings[0].Dispersion = 3 }),
	oneColumn("ordinal", ratings, family.Ordinal, nil),
	oneColumn("an unused level", ratings, family.Ordinal, func(s *Structure) { s.Own.Codings[0].Unused = -1 }),
	{
		name: "mixed", columns: [][]float64{heights, {0, 1, 0, 2, 2, 1}, {0, 0, 1, 1, 1, 1}},
		kinds: []family.ColumnKind{family.Continuous, family.Nominal, family.Nominal},
	},
	{
		name: "weights", columns: [][]float64{{-1, 0.2, 1.3}, {0.5, nan, -0.2}}, weights: []float64{3, 2, 1},
		kinds: twoKinds, adjust: func(s *Structure) { s.Own.Tails = 4 },
	},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c small) model(k int) *Model {
	variables := lists.Make(len(c.columns), func(j int) *family.Variable {
		return must(family.NewVariable("x", c.columns[j], c.weights, nil, c.kinds[j]))
	})
	data := family.NewData(variables, c.columns, c.weights)
	s := Structure{Own: family.NewDesign(data.Plainest()), Shared: family.NewDesign(nil), Alpha: []float64{2}}
	s = s.withClusters(k)
	s.Own.Strength, s.Own.MeanPrecision = 4, 0.7
	if c.adjust != nil {
		c.adjust(&s)
	}
	s.Own, s.Shared = s.Own.WithUnitScales(), s.Shared.WithUnitScales()
	return s.On(data)
}

// subsetMarginals gives the marginal likelihood of every subset of the rows, by averaging over draws from the prior.
func subsetMarginals(design family.Design, data *family.Data) []float64 {
	const draws = 100_000
	emission, rng := design.NewEmission(), simd.NewRand(rand.New(rand.NewPCG(1, 2)))
	eta, none, logs := make([]float64, emission.Size()), make([]float64, emission.Size()), simd.Aligned(tile)
	sums, products := make([]float64, 1<<data.Len()), make([]float64, 1<<data.Len())
	if len(design.Codings) == 0 {
		return slices.Repeat([]float64{1}, len(sums))
	}
	var pass family.Pass
	pass.Begin(data.Encode(design), 1, design.Tails)
	pass.Load(0)
	for range draws {
		emission.Draw(eta, none, rng)
		pass.SetEta(eta)
		pass.Weigh(logs)
		pass.AddOffsets(logs)
		simd.Exp(logs, logs[:data.Len()])
		products[0] = 1
		for subset := 1; subset < len(products); subset++ {
			products[subset] = products[subset&(subset-1)] * logs[bits.TrailingZeros(uint(subset))]
		}
		floats.AddScaled(sums, 1.0/draws, products)
	}
	return sums
}

// enumerate gives the log marginal likelihood given that no cluster is empty, by listing every allocation.
func enumerate(m *Model) float64 {
	var rows []int
	for row := range m.data.Len() {
		rows = append(rows, slices.Repeat([]int{row}, int(m.data.Weights[row]))...)
	}
	data := family.NewData(m.data.Variables, m.data.Pick(rows).Columns, nil)
	own, shared := subsetMarginals(m.Own, data), subsetMarginals(m.Shared, data)
	k, sources := m.Clusters(), m.Clusters()
	if m.Background {
		sources++
	}
	var joint, prior float64
	for code := range int(math.Pow(float64(sources), float64(len(rows)))) {
		subsets, sizes, likelihood := make([]int, k+1), make([]float64, k+1), 1.0
		for row := range rows {
			j := code % sources
			subsets[j], sizes[j], code = subsets[j]|1<<row, sizes[j]+1, code/sources
			if j == k {
				likelihood *= math.Exp(data.Background()[row])
			}
		}
		if slices.Contains(sizes[:k], 0) {
			continue
		}
		chance := math.Exp(family.Categorical(m.Alpha).LogMarginal(sizes[:k]))
		if m.Background {
			chance *= math.Exp(wildPrior.LogMarginal([]float64{floats.Sum(sizes[:k]), sizes[k]}))
		}
		for _, subset := range subsets[:k] {
			likelihood *= own[subset]
		}
		joint, prior = joint+chance*likelihood*shared[len(shared)-1-subsets[k]], prior+chance
	}
	return math.Log(joint / prior)
}

// measured anneals from a variational optimum, and leaves out the prior of the structure.
func measured(t *testing.T, m *Model, rounds int, seed uint64) (*measure, ondo.Estimate) {
	t.Helper()
	var w Worker
	a := allocation{ownPrecisions: m.data.Weights, sharedPrecisions: m.data.Weights}
	a.shares = lists.Make(m.Clusters(), func(int) []float64 { return m.data.NewColumn() })
	for row, weight := range m.data.Weights[:m.data.Len()] {
		a.shares[row*m.Clusters()/m.data.Len()][row] = weight
	}
	o := w.climb(t.Context(), w.settle(m, w.statsOf(m, a), true), 4, 1e-3)
	o.logPrior = 0
	size := newMeasure(o)
	size.begin(&w, 8, rand.New(rand.NewPCG(seed, 1)))
	for _, r := range size.runs {
		for range rounds {
			r.round(t.Context(), &w, size.path)
		}
	}
	size.update()
	return size, ondo.Estimate{Value: size.logEvidence(), SE: size.gap.SE}
}

// enumerationError is about that of the averages over the prior.
const enumerationError = 0.02

func TestEveryFamilyMatchesEnumeration(t *testing.T) {
	for _, c := range smalls {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for k := 1; k <= 3; k++ {
				m := c.model(k)
				size, got := measured(t, m, 300*k*k, 1)
				want := enumerate(m)
				if math.Abs(got.Value-want) > 4*math.Hypot(got.SE, enumerationError) || got.SE > 0.06 {
					t.Errorf("%d clusters: %v, want %v", k, got, want)
				}
				if bound := size.logEvidence() - size.gap.Value; k == 1 && bound > want+4*enumerationError {
					t.Errorf("the bound %v is above %v", bound, want)
				}
			}
		})
	}
}

func TestErrorBarsCover(t *testing.T) {
	m := smalls[3].model(2)
	want, covered := enumerate(m), 0
	for seed := range uint64(100) {
		if _, got := measured(t, m, 8, seed); math.Abs(got.Value-want) < 2*got.SE {
			covered++
		}
	}
	if covered < 88 {
		t.Errorf("%d of 100 within two standard errors", covered)
	}
}

func TestReweightingReachesAnotherAlpha(t *testing.T) {
	m := smalls[3].model(2)
	other := m.Structure
	other.Alpha = []float64{0.2, 0.2}
	// One seed's error is about half of the shift.
	const seeds = 20
	got, want := 0.0, enumerate(m.with(other))-enumerate(m)
	for seed := range uint64(seeds) {
		size, here := measured(t, m, 200, seed)
		got += (size.logEvidenceAt(0.2) - here.Value) / seeds
	}
	if math.Abs(got-want) > math.Abs(want)/3 {
		t.Errorf("the evidence moves by %v, want %v", got, want)
	}
}

func TestOccupancyIsADistribution(t *testing.T) {
	for _, rows := range []int{1, 7, 300, 1_000_000} {
		for _, background := range []bool{false, true} {
			if total := floats.LogSumExp(LogOccupied(4, 0.5, rows, background)); math.Abs(total) > 1e-9 {
				t.Errorf("%d rows: the log of the total is %v", rows, total)
			}
		}
	}
	// All three rows have the first label, or all the second.
	want := math.Log(2) + numerics.LogBeta(4, 1)
	if got := LogOccupied(2, 1, 3, false)[1]; math.Abs(got-want) > 1e-12 {
		t.Errorf("one of two is occupied with log probability %v, want %v", got, want)
	}
}
