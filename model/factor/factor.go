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
package factor

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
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
	rankName    = "rank"
	familyName  = "family"
	centreName  = "centre"
	noiseVar    = "noise_var"
	priorScale  = "prior_scale"
	rowShape    = "row_shape"
	columnShape = "column_shape"
)

// The choices of centring.
const (
	uncentred    = "none"
	centred      = "mean"
	standardised = "standard"
)

const defaultShape = 0.5

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: rankName, Kind: ondo.Size, Doc: "number of components, or a range (default: chosen by free energy)"},
		{
			Name: familyName, Kind: ondo.Choice, Choices: []string{string(Gaussian), string(Poisson)},
			Doc: "gaussian, or poisson for counts (default: poisson for a sparse file of counts, else gaussian)",
		},
		{
			Name: centreName, Kind: ondo.Choice, Choices: []string{uncentred, centred, standardised},
			Doc: "gaussian: none (the default), mean to centre each column, or standard to scale it too",
		},
		{Name: noiseVar, Learnt: true, Doc: "gaussian: variance of the noise (default auto)"},
		{
			Name: priorScale, List: true, Zero: true,
			Doc: "prior size of a component's part of a cell; gaussian: or one for each (default: auto, or from the data if a rank is given)",
		},
		{Name: rowShape, Doc: "poisson: shape of the gamma prior of the scores (default 0.5)"},
		{Name: columnShape, Doc: "poisson: shape of the gamma prior of the loadings (default 0.5)"},
		{Name: ondo.Temperature, Doc: "the likelihood is raised to 1/temperature (default 1)"},
	}
}

// Model is a matrix to be factorised.
type Model struct {
	data Data
	*cells
	views map[string]func() *view
	// tallies is the data as the poisson family sees them, or why it cannot.
	tallies func() (*tallies, error)
}

// New makes a model of some data. It keeps their dense columns, and does not change them.
func New(data Data) (*Model, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	data.Repeats = slices.Clone(data.Repeats)
	for r := range data.Repeats {
		data.Repeats[r].Entries = merged(slices.Clone(data.Repeats[r].Entries))
	}
	m := &Model{data: data, cells: newCells(data.Repeats), views: map[string]func() *view{}}
	switch {
	case m.squares == 0:
		return nil, ondo.Invalid("every cell is zero or missing, or too small to square, so there is nothing to factorise")
	case !(1e-100 < m.squares/m.observed && m.squares/m.observed < 1e100):
		return nil, ondo.Invalid("the cells must be finite, with a root mean square between 1e-50 and 1e50: change their units")
	}
	for _, centring := range []string{uncentred, centred, standardised} {
		m.views[centring] = sync.OnceValue(func() *view { return newView(data.Repeats, m.cells, centring) })
	}
	m.tallies = sync.OnceValues(m.newTallies)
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
		for _, r := range chosen {
			data.Repeats = append(data.Repeats, m.data.Repeats[r])
		}
		return New(data)
	}
	whole, part := m.data.Repeats[0], Matrix{Rows: len(chosen), Columns: m.Columns}
	places := make(map[int][]int32, len(chosen))
	for to, from := range chosen {
		places[from], data.RowNames = append(places[from], int32(to)), append(data.RowNames, rowName(m.data.RowNames, from))
	}
	for _, e := range whole.Entries {
		for _, to := range places[int(e.Row)] {
			part.Entries = append(part.Entries, Entry{to, e.Column, e.Value})
		}
	}
	for _, column := range whole.Dense {
		picked := make([]float64, len(chosen))
		for to, from := range chosen {
			picked[to] = column[from]
		}
		part.Dense = append(part.Dense, picked)
	}
	data.Repeats = []Matrix{part}
	return New(data)
}

// Imply implements [ondo.Implier]. A list of prior scales fixes the rank; and if the rank
// is open the scale is learnt, which finds the rank with it.
func (*Model) Imply(settings ondo.Settings) ondo.Settings {
	rank, ranked := settings[rankName]
	scale, scaled := settings[priorScale]
	switch {
	case !ranked && len(scale.Numbers) > 1:
		return settings.With(rankName, ondo.Number(float64(len(scale.Numbers))))
	case !scaled && (!ranked || rank.Auto && rank.To == 0):
		return settings.With(priorScale, ondo.Auto())
	}
	return settings
}

// system is the model at fixed hyperparameters.
type system struct {
	model    *Model
	settings ondo.Settings
	family   Family
	rank     int
	beta     float64
	// scales has the prior scale of each component.
	scales []float64
	// view and noise are the gaussian family's.
	view  *view
	noise float64
	// tallies and shapes, by side, are the poisson family's.
	tallies *tallies
	shapes  [2]float64
}

// The sides of a matrix.
const (
	byRow = iota
	byColumn
)

func (s *system) Len() int                { return s.model.Len() }
func (s *system) Settings() ondo.Settings { return s.settings }

// Engine implements [ondo.Preferrer].
func (*system) Engine() string { return meanfield.Variational.Name() }

// Iterable implements meanfield.System.
func (*system) Iterable(m meanfield.Method) bool { return m == meanfield.Variational }

// sides gives the numbers of rows and columns.
func (s *system) sides() [2]int { return [2]int{s.model.Rows, s.model.Columns} }

// At implements [ondo.Model].
func (m *Model) At(settings ondo.Settings) (ondo.System, error) {
	s, err := m.at(settings)
	if err != nil {
		return nil, err
	}
	return s.withSampling(), nil
}

func (m *Model) at(given ondo.Settings) (s *system, err error) {
	s = &system{model: m, family: m.family(given), rank: int(given.Number(rankName, 1))}
	s.settings = ondo.Settings{rankName: ondo.Number(float64(s.rank)), familyName: ondo.Word(string(s.family))}
	use := func(name string, fallback float64) float64 {
		if s.settings[name] = given[name]; len(given[name].Numbers) == 0 {
			s.settings[name] = ondo.Number(fallback)
		}
		return s.settings[name].Numbers[0]
	}
	if s.beta = 1 / use(ondo.Temperature, 1); s.beta < 1e-12 || s.beta > 1e12 {
		return nil, ondo.Invalid("the temperature must be from 1e-12 to 1e12")
	}
	if s.family == Gaussian {
		s.settings[centreName] = ondo.Word(cmp.Or(given[centreName].Word, uncentred))
		if s.view, err = m.gaussianView(s.settings[centreName].Word); err != nil {
			return nil, err
		}
		s.noise = use(noiseVar, s.view.squares/s.view.observed)
		use(priorScale, math.Sqrt(s.view.squares/s.view.observed))
	} else {
		if s.tallies, err = m.tallies(); err != nil {
			return nil, err
		}
		s.shapes = [2]float64{use(rowShape, defaultShape), use(columnShape, defaultShape)}
		use(priorScale, m.total/m.observed/float64(s.rank))
	}
	for _, hyper := range hypers() {
		_, isGiven := given[hyper.Name]
		if _, used := s.settings[hyper.Name]; isGiven && !used {
			return nil, ondo.Invalid("%s does not apply to the %s family", hyper.Flag(), s.family)
		}
	}
	return s, s.readScales()
}

func (s *system) readScales() error {
	s.scales = s.settings[priorScale].Numbers
	extreme := func(x float64) bool { return x != 0 && (x < 1e-75 || x > 1e75) }
	switch {
	case s.family == Poisson && (len(s.scales) > 1 || s.scales[0] == 0):
		return ondo.Invalid("the poisson family takes one prior-scale, above 0")
	case s.family == Poisson && (min(s.shapes[0], s.shapes[1]) < 1e-4 || max(s.shapes[0], s.shapes[1]) > 1e8):
		return ondo.Invalid("the shapes must be from 0.0001 to 1e8")
	case slices.ContainsFunc(s.scales, extreme) || extreme(math.Sqrt(s.noise)):
		return ondo.Invalid("prior-scale and the root of noise-var must be from 1e-75 to 1e75")
	case len(s.scales) == 1:
		s.scales = slices.Repeat(s.scales, s.rank)
	case len(s.scales) != s.rank:
		return ondo.Invalid("prior-scale has %d values, so the rank must be %[1]d", len(s.scales))
	}
	// The strongest component does best with the widest prior.
	s.scales = slices.Sorted(slices.Values(s.scales))
	slices.Reverse(s.scales)
	return nil
}

func (m *Model) family(given ondo.Settings) Family {
	if word := given[familyName].Word; word != "" {
		return Family(word)
	}
	if m.Dense == nil {
		if _, err := m.tallies(); err == nil {
			return Poisson
		}
	}
	return Gaussian
}

func (m *Model) gaussianView(centring string) (*view, error) {
	if m.Rows*m.Columns > MaxCells || min(m.Rows, m.Columns) > MaxShortSide {
		return nil, ondo.Invalid("the matrix is %d by %d; the gaussian family takes up to %d cells, with a shorter side of up to %d",
			m.Rows, m.Columns, MaxCells, MaxShortSide)
	}
	if m.Dense == nil {
		if err := CheckSparse(m.Rows, m.Columns, len(m.Entries), true); err != nil {
			return nil, err
		}
	}
	v := m.views[centring]()
	if v.squares == 0 {
		return nil, ondo.Invalid("no column varies, so nothing is left after centring")
	}
	return v, nil
}
