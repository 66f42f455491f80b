// Package factor explains a matrix as a product of two thin ones.
//
// In the gaussian family a cell is that product plus normal noise, and the factors have
// normal priors. In the poisson family a cell is a count whose mean is the product, and
// the factors have gamma priors. Missing cells are left out of the likelihood, and a
// matrix may be observed repeatedly.
//
// The default engine is variational Bayes, which for a fully observed gaussian matrix
// has a global solution in closed form. Small matrices can also be sampled, for the exact
// free energy. At a temperature other than 1 only the likelihood is tempered.
//
// The data are in data.go, and as each family needs them in gaussian.go and counts.go. There are four
// solvers: the closed form (analytic.go), an iteration for gaussian matrices with gaps (masked.go), one for
// counts (gamma.go), and a Markov chain (sampled.go). plan.go and tuning.go choose among them and learn
// the rank. choice.go weighs column means (means.go) and a noise for each column (noise.go), and
// dispersion.go has the counts and amounts that scatter more than Poisson's.
//
// The gamma solver tries ranks in growing steps, until a component stays empty or the bound rises (twice, below rank
// 6), and a sparse matrix costs it only the cells that are not zero. The columns' noises descend from three starts,
// and then from the ranks beside the best. Laplace's approximation sums them out, and their learnt spread costs one
// nat.
package factor

import (
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
)

const modelName = "factor"

// Family is the distribution of a cell.
type Family string

// The families.
const (
	Gaussian Family = "gaussian"
	Poisson  Family = "poisson"
)

// The hyperparameters' names.
const (
	rankName       = "rank"
	familyName     = "family"
	centreName     = "centre"
	noiseName      = "noise"
	noiseVar       = "noise_var"
	dispersionName = "dispersion"
	priorScale     = "prior_scale"
	rowShape       = "row_shape"
	columnShape    = "column_shape"
)

// The choices of centring.
const (
	uncentred    = "none"
	centred      = "mean"
	standardised = "standard"
)

// The choices of noise.
const equalNoise, columnNoise = "equal", "columns"

// weighed leaves a choice to the free energy.
const weighed = "auto"

// defaultShape is that of Jeffreys's prior for a Poisson mean.
const defaultShape = 0.5

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: rankName, Kind: ondo.Size, Doc: "number of components, or a range (default: chosen by free energy)"},
		{
			Name: familyName, Kind: ondo.Choice, Choices: []string{string(Gaussian), string(Poisson)},
			Doc: "gaussian, or poisson for counts and other values from 0 up " +
				"(default: poisson for a sparse file of counts, else gaussian)",
		},
		{
			Name: centreName, Kind: ondo.Choice, Choices: []string{uncentred, centred, standardised, weighed},
			Doc: "gaussian: none, mean to centre each column, or standard to scale it too " +
				"(default: auto, which weighs mean against none)",
		},
		{
			Name: noiseName, Kind: ondo.Choice, Choices: []string{equalNoise, columnNoise, weighed},
			Doc: "gaussian: equal in every cell, or columns for a variance in each column " +
				"(default: auto, or equal if the centring or the variance is given)",
		},
		{Name: noiseVar, Learnt: true, Doc: "gaussian: variance of the noise (default auto)"},
		{
			Name: priorScale, List: true, Zero: true,
			Doc: "prior size of a component's part of a cell; gaussian: or one for each " +
				"(default: auto, or from the data if a rank is given)",
		},
		{
			Name: dispersionName,
			Doc:  "poisson: a cell's variance over its mean (default: auto, or 1 for counts if a rank is given)",
		},
		{Name: rowShape, Doc: "poisson: shape of the gamma prior of the scores (default 0.5)"},
		{Name: columnShape, Doc: "poisson: shape of the gamma prior of the loadings (default 0.5)"},
		{Name: ondo.Temperature, Doc: "the likelihood is raised to 1/temperature (default 1)"},
	}
}

// Definition offers the model to the command line.
func Definition() ondo.Definition[Data] {
	return ondo.Definition[Data]{
		Name: modelName, Doc: "How many components a matrix holds, and the matrix without its noise",
		Example: "matrix.csv --out matrix", Hypers: hypers(), Truth: Truth, TruthDoc: truthDoc,
		New: func(data Data) (ondo.Model, error) { return New(data) }, Predict: predict,
		GeneralEngines: []string{"meanfield", "exchange", "tempering", "anneal"},
	}
}

// Model is a matrix to be factorised.
type Model struct {
	data Data
	*cells
	// Each family's form of the data is made when it is first wanted: the gaussian one's by centring.
	gaussians map[string]func() *gaussianData
	poisson   func() (*countData, error)
	moments   func() []moments
	// chosen, once the centring and the noise have been weighed, stands in for the gaussians.
	chosen *choice
	// starts has, by rank, the poisson optima that were found in learning the settings.
	starts map[int]*poissonSolution
}

var (
	_ ondo.Planner   = (*Model)(nil)
	_ ondo.Subsetter = (*Model)(nil)
)

// New makes a model of some data. It keeps their dense columns, and does not change them.
func New(data Data) (*Model, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	data.Repeats = slices.Clone(data.Repeats)
	for r := range data.Repeats {
		data.Repeats[r].Entries = merged(slices.Clone(data.Repeats[r].Entries))
	}
	m := &Model{data: data, cells: newCells(data.Repeats), gaussians: map[string]func() *gaussianData{}}
	switch {
	case m.squares == 0:
		return nil, ondo.Invalid("every cell is zero or missing, or too small to square, " +
			"so there is nothing to factorise")
	case !(1e-100 < m.meanSquare() && m.meanSquare() < 1e100):
		return nil, ondo.Invalid("the cells must be finite, with a root mean square between 1e-50 and 1e50: " +
			"change their units")
	}
	for _, centring := range []string{uncentred, centred, standardised} {
		m.gaussians[centring] = sync.OnceValue(func() *gaussianData { return m.centredData(centring) })
	}
	m.poisson, m.moments = sync.OnceValues(m.newCountData), sync.OnceValue(m.newMoments)
	return m, nil
}

// Name implements [ondo.Model].
func (*Model) Name() string { return modelName }

// Hypers implements [ondo.Model].
func (*Model) Hypers() []ondo.Hyper { return hypers() }

// Len implements [ondo.Subsetter]. It counts the repeats, or the rows of a single matrix.
func (m *Model) Len() int {
	if m.repeats > 1 {
		return m.repeats
	}
	return m.Rows
}

// Subset implements [ondo.Subsetter].
func (m *Model) Subset(chosen []int) (ondo.Model, error) {
	data := Data{ColumnNames: m.data.ColumnNames}
	if m.repeats > 1 {
		if len(chosen) < 2 {
			return nil, ondo.Invalid("n counts the repeats of this matrix, and must be at least 2")
		}
		data.RowNames = m.data.RowNames
		data.Repeats = lists.Pick(m.data.Repeats, chosen)
		return New(data)
	}
	whole, part := m.data.Repeats[0], Matrix{Rows: len(chosen), Columns: m.Columns}
	places := make(map[int][]int32, len(chosen))
	for to, from := range chosen {
		places[from] = append(places[from], int32(to))
		data.RowNames = append(data.RowNames, m.data.name(byRow, from))
	}
	for _, e := range whole.Entries {
		for _, to := range places[int(e.Row)] {
			part.Entries = append(part.Entries, Entry{to, e.Column, e.Value})
		}
	}
	for _, column := range whole.Dense {
		part.Dense = append(part.Dense, lists.Pick(column, chosen))
	}
	data.Repeats = []Matrix{part}
	return New(data)
}
