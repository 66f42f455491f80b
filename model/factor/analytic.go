package factor

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
)

// Problem implements meanfield.System.
func (s *system) Problem(ctx context.Context, _ meanfield.Method, _ ondo.Options) (*meanfield.Problem, error) {
	switch {
	case s.family == Poisson:
		return s.newGamma(false).problem(), ctx.Err()
	case s.view.gaps != nil:
		return (&masked{system: s}).problem(), ctx.Err()
	}
	solve := func(_ int, o ondo.Options) meanfield.State { return s.newAnalytic(o.Threads).solution(o.Threads) }
	return &meanfield.Problem{Start: solve}, ctx.Err()
}

// analytic is a fully observed gaussian matrix.
type analytic struct {
	*system
	shrinkage
	// rows is one less than the matrix has if centring has taken a degree of freedom.
	rows, freedom float64
	// squares are those of the singular values of the cells' means.
	squares []float64
	// tails[h] is the sum of the squares from h on.
	tails []float64
}

func (s *system) newAnalytic(threads int) *analytic {
	a := &analytic{system: s, rows: float64(s.view.Rows), freedom: s.view.freedom()}
	if s.view.centre != nil {
		a.rows--
	}
	a.shrinkage = newShrinkage(a.rows, float64(s.view.Columns))
	a.squares = slices.Clone(s.view.spectrum(threads).squares[:int(a.short)])
	floats.Scale(math.Pow(float64(s.view.repeats), -2), a.squares)
	a.tails = make([]float64, len(a.squares)+1)
	for h, square := range slices.Backward(a.squares) {
		a.tails[h] = a.tails[h+1] + square
	}
	return a
}

// unit is the variance of a cell's mean.
func (s *system) unit(noise float64) float64 { return noise / (s.beta * s.view.coverage()) }

// solve gives the free energy, and the components. Those of a learnt scale end with the
// last that is kept.
func (a *analytic) solve(noise float64, scales []float64) (energy float64, components []shrunk) {
	unit := a.unit(noise)
	root, twice := math.Sqrt(unit), a.beta*(a.freedom*math.Log(2*math.Pi*noise)+a.view.within/noise)
	for h, scale := range scales {
		square := 0.0
		if h < len(a.squares) {
			square = a.squares[h] / unit
		}
		if scale != learnt {
			scale /= root
		} else if square <= a.learntThreshold {
			break
		}
		c := a.shrink(square, scale)
		twice, components = twice+c.cost, append(components, shrunk{c.value * root, c.scale * root, c.cost - square})
	}
	return (twice+a.tails[min(len(components), len(a.squares))]/unit)/2 + a.beta*a.view.logJacobian, components
}

// noiseSpan holds the noise variance of least free energy.
func (a *analytic) noiseSpan(threads int) ondo.Span {
	// Past this rank a lower noise only raises the free energy.
	most := int(math.Ceil(a.short*a.long/(a.short+a.long))) - 1
	repeats, least := float64(a.view.repeats), a.view.within
	if least == 0 {
		least = repeats * a.tails[most]
	}
	low, high := max(least/a.freedom/2, a.leastNoise(threads)), 2*a.view.squares/a.freedom
	return ondo.Span{Name: noiseVar, Low: min(low, high/2), High: high, Points: int(min(400, max(20, 12*math.Log(high/low))))}
}

// leastNoise is the variance below which rounding would be taken for components.
func (a *analytic) leastNoise(threads int) float64 {
	return a.view.spectrum(threads).floor * a.beta / float64(a.view.repeats) / a.long * 30
}

func (a *analytic) solution(threads int) *lowRank {
	energy, components := a.solve(a.noise, a.scales)
	solved := a.newLowRank(energy)
	for _, c := range components {
		if c.value > 0 {
			solved.values = append(solved.values, c.value)
		}
	}
	solved.squares, solved.rows, solved.complete = a.squares, a.rows, true
	solved.exact = a.noise < 1.5*a.leastNoise(threads)
	solved.directions = func() []direction { return a.view.spectrum(threads).directions(len(solved.values), threads) }
	return solved
}
