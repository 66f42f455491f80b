package hmm

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Family is a kind of output.
type Family string

// The families.
const (
	Gaussian    Family = "gaussian"
	Poisson     Family = "poisson"
	Categorical Family = "categorical"
)

// MaxCategories bounds those of one column.
const MaxCategories = 256

// output is how one column is modelled.
type output struct {
	conjugate
	Column
	family Family
	// A Gaussian column is measured from centre in units of unit. rounding is the
	// variance, in those units, that rounding took from its values.
	centre, unit, rounding float64
	// categories are sorted, and codes gives each row's, or NaN.
	categories []string
	codes      []float64
}

func (c Column) present() []float64 { return slices.DeleteFunc(slices.Clone(c.Values), math.IsNaN) }

func (c Column) isCounts() bool {
	return c.Text == nil && !slices.ContainsFunc(c.Values, func(x float64) bool { return x < 0 || x > 1e12 || x-math.Trunc(x) > 0 })
}

func (c Column) isBinary() bool {
	return !slices.ContainsFunc(c.Values, func(x float64) bool { return x != 0 && x != 1 && !math.IsNaN(x) })
}

func newOutput(c Column, family Family) (*output, error) {
	o := &output{Column: c, family: family, codes: c.Values}
	switch {
	case family == Categorical:
		return o, o.categorise()
	case c.Text != nil:
		return nil, ondo.Invalid("the column %q holds text, so its family must be categorical", c.Name)
	case family == Gaussian:
		return o, o.standardise()
	case !c.isCounts():
		return nil, ondo.Invalid("the column %q does not hold counts, so its family cannot be poisson", c.Name)
	}
	values := c.present()
	o.conjugate = exponential(stat.Mean(values, nil) + 1/float64(len(values)))
	return o, nil
}

func (o *output) categorise() error {
	if o.Text != nil {
		o.categories, o.codes = enumerate(o.Text, func(word string) bool { return word == "" })
	} else {
		var numbers []float64
		numbers, o.codes = enumerate(o.Values, math.IsNaN)
		for _, x := range numbers {
			o.categories = append(o.categories, ondo.Number(x).String())
		}
	}
	if len(o.categories) > MaxCategories {
		return ondo.Invalid("the column %q has %d different values, and a categorical one may have %d", o.Name, len(o.categories), MaxCategories)
	}
	o.conjugate = dirichlet(slices.Repeat([]float64{1}, len(o.categories)))
	return nil
}

// enumerate sorts the distinct cells, and gives each cell's place among them.
func enumerate[Cell cmp.Ordered](cells []Cell, missing func(Cell) bool) (distinct []Cell, codes []float64) {
	places := map[Cell]float64{}
	for _, cell := range cells {
		if !missing(cell) {
			places[cell] = 0
		}
	}
	distinct, codes = slices.Sorted(maps.Keys(places)), make([]float64, len(cells))
	for place, cell := range distinct {
		places[cell] = float64(place)
	}
	for row, cell := range cells {
		if codes[row] = places[cell]; missing(cell) {
			codes[row] = math.NaN()
		}
	}
	return distinct, codes
}

// fewRows is the length below which the prior of a mean is much widened. A prior that is centred
// and scaled by a few rows predicts them better than a state that has to learn them, so each row
// of noise would get a state. Half of this length left that fault in some tables of 40 columns.
const fewRows = 40

// standardise sets the prior from quantiles of a sample, which neither an outlier nor a
// change of units upsets. Small steps between neighbours measure the noise within a state.
func (o *output) standardise() error {
	const sampled, share, normalStep = 4096, 0.2, 0.2533 * math.Sqrt2
	all := o.present()
	var values, steps []float64
	for i, stride := 0, 1+len(all)/sampled; i < len(all); i += stride {
		if values = append(values, all[i]); i > 0 && all[i] != all[i-1] {
			steps = append(steps, math.Abs(all[i]-all[i-1]))
		}
	}
	slices.Sort(values)
	slices.Sort(steps)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, values, nil) }
	o.centre = quantile(0.5)
	spread := max(quantile(0.98)-o.centre, o.centre-quantile(0.02)) / 2
	if o.unit = cmp.Or(spread, math.Abs(o.centre), 1); steps != nil {
		o.unit = stat.Quantile(share, stat.Empirical, steps, nil) / normalStep
	}
	widening := 1 + math.Pow(fewRows/float64(len(all)), 2)
	o.conjugate = normalGamma{count: min(1, math.Pow(o.unit/spread, 2)) / widening, power: 1, scale: 0.25}
	if distinct := slices.Compact(slices.Clone(values)); len(distinct) < len(values) {
		resolution := o.unit
		for i := 1; i < len(distinct); i++ {
			resolution = min(resolution, distinct[i]-distinct[i-1])
		}
		o.rounding = math.Pow(resolution/o.unit, 2) / 12
	}
	if far := max(slices.Max(all)-o.centre, o.centre-slices.Min(all)); !(far/o.unit < 1e40) {
		return ondo.Invalid("the column %q has a value %.3g from the others, which differ by about %.3g: correct it, or leave it empty", o.Name, far, o.unit)
	}
	return nil
}

// encode writes the features of each row, stride apart, and leaves zeros where one is
// missing. It returns the part of the log-likelihood that no parameter touches.
func (o *output) encode(features []float64, stride int) (logConstant float64) {
	logUnit := math.Log(o.unit)
	for row, x := range o.codes {
		switch f := features[row*stride:]; {
		case math.IsNaN(x):
		case o.family == Gaussian:
			z := (x - o.centre) / o.unit
			f[0], f[1], f[2] = 1, z, z*z+o.rounding
			logConstant -= logUnit
		case o.family == Poisson:
			f[0], f[1] = 1, x
			logConstant -= numerics.LogGamma(x + 1)
		default:
			f[int(x)] = 1
		}
	}
	return logConstant
}

// names are those of the parameters that a user sees.
func (o *output) names() []string {
	switch o.family {
	case Gaussian:
		return []string{"mean", "sd"}
	case Poisson:
		return []string{"rate"}
	}
	return o.categories
}

// shown appends the parameters in the data's units, and stored undoes that.
func (o *output) shown(dst, theta []float64) []float64 {
	if o.family == Gaussian {
		return append(dst, o.centre+o.unit*theta[0], o.unit*math.Sqrt(theta[1]))
	}
	return append(dst, theta...)
}

func (o *output) stored(theta, shown []float64) {
	for i := range theta {
		theta[i] = max(shown[i], tiny)
	}
	if o.family == Gaussian {
		theta[0], theta[1] = (shown[0]-o.centre)/o.unit, math.Pow(shown[1]/o.unit, 2)
	}
}

// level orders states: it is their mean output, given the sums of their features.
func (o *output) level(sums []float64) float64 {
	if o.family != Categorical {
		return sums[1] / (sums[0] + tiny)
	}
	var total, count float64
	for code, n := range sums {
		total, count = total+float64(code)*n, count+n
	}
	return total / (count + tiny)
}
