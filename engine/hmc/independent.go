package hmc

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/gmrf"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// independent is the [Field] of a hierarchy: effects whose prior means and log precisions are affine in other
// coordinates. Its atoms are 1, the means, and then the precisions.
type independent struct {
	target               *target
	effects              []int
	means, logPrecisions affine
	pattern              *gmrf.Pattern
}

func (f *independent) Effects() []int { return f.effects }
func (f *independent) Cost() float64  { return f.pattern.Work() }

func (f *independent) Atoms(dst, x []float64) []float64 {
	n := len(f.effects)
	dst = numerics.Resize(dst, 1+2*n)
	dst[0] = 1
	f.means.at(dst[1:], x)
	f.logPrecisions.at(dst[1+n:], x)
	simd.Exp(dst[1+n:], dst[1+n:])
	return dst
}

func (f *independent) Backprop(gradient, x, byAtom []float64) {
	n := len(f.effects)
	byLog := f.Atoms(nil, x)[1+n:]
	floats.Mul(byLog, byAtom[1+n:])
	f.means.backprop(gradient, byAtom[1:])
	f.logPrecisions.backprop(gradient, byLog)
}

// rows gives each effect's prior, and its likelihood from the derivatives at x, unless that is nil.
func (f *independent) rows(x, slopes, curvatures []float64) (rows []gmrf.Row) {
	for i, j := range f.effects {
		effect := gmrf.Affine{Effects: []gmrf.Part{{Effect: int32(i), Coefficient: 1}}}
		prior := gmrf.Row{Weight: int32(1 + len(f.effects) + i), Scale: 1, Left: effect}
		likelihood := gmrf.Row{Left: effect}
		prior.Left.Offset = []gmrf.Part{{Atom: int32(1 + i), Coefficient: -1}}
		if x != nil {
			likelihood = gmrf.Quadratic(effect, x[j], slopes[i], curvatures[i])
		}
		rows = append(rows, prior, likelihood)
	}
	return rows
}

func (f *independent) Approximate(rng *rand.Rand, beta float64, draws [][]float64) *gmrf.Form {
	const groups = 8 // effects seldom share an observation, so few groups will do
	form := f.pattern.NewForm()
	for _, x := range draws {
		curvatures, slopes := f.target.curvature(rng, x, Powers{0, beta}, f.effects, groups)
		form.Add(f.rows(x, slopes, curvatures), 1/float64(len(draws)))
	}
	return form
}

// affine is a sparse affine function of the coordinates, with a row for each effect.
type affine struct {
	constants []float64
	entries   []entry
}

// entry is one of a sparse matrix.
type entry struct {
	row, column int32
	value       float64
}

// addRow appends the function that has a value at x, and the given derivatives.
func (f *affine) addRow(value float64, derivatives []entry, x []float64) {
	for _, e := range derivatives {
		e.row = int32(len(f.constants))
		f.entries = append(f.entries, e)
		value -= e.value * x[e.column]
	}
	f.constants = append(f.constants, value)
}

func (f *affine) at(dst, x []float64) {
	copy(dst, f.constants)
	for _, e := range f.entries {
		dst[e.row] += e.value * x[e.column]
	}
}

func (f *affine) backprop(gradient, byRow []float64) {
	for _, e := range f.entries {
		gradient[e.column] += e.value * byRow[e.row]
	}
}
