package factor

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// solution is what the variational posteriors of both families share. Its phases are the
// numbers of components that it keeps, from 0.
type solution struct {
	of     *system
	energy float64
	kept   int
}

var (
	_ ondo.Phased    = solution{}
	_ ondo.Observer  = solution{}
	_ ondo.Describer = (*gaussianSolution)(nil)
	_ ondo.Describer = (*poissonSolution)(nil)
)

func (s solution) Len() int                { return s.of.Len() }
func (s solution) Observations() []float64 { return s.of.Observations() }
func (s solution) PhaseOf([]float64) int   { return s.kept }
func (s solution) Weights() ondo.Weights   { return meanfield.InPhase(s.kept, s.of.rank+1, s.energy) }

// Settings has the rank 0 if no component has a prior scale.
func (s solution) Settings() ondo.Settings {
	if s.of.rank > 0 && s.of.scales[0] == 0 {
		return withRank(s.of.settings, 0)
	}
	return s.of.settings
}

func (s solution) Phases() (names []ondo.PhaseName) {
	for k := range s.of.rank + 1 {
		names = append(names, ondo.PhaseName{Key: fmt.Sprint(k), Words: componentWords(k), Order: float64(k)})
	}
	return names
}

func componentWords(count int) string { return prose.Count(count, "component") }

// poissonSolution is an iteration that has ended, with the components that it has in use.
type poissonSolution struct {
	solution
	meanfield.Contest
	fit  *gammaFit
	used []int
	// thorough is true if such a search found it, perhaps at another dispersion.
	thorough bool
}

// regime names the optimum that would win at other settings.
func (p *poissonSolution) regime(settings ondo.Settings) string {
	return componentWords(p.Leader(meanfield.Cooled(settings, p.Len()))) + " in use"
}

// hasSpare reports whether a component is empty, or has merged with another.
func (p *poissonSolution) hasSpare() bool { return p.kept < p.of.rank || p.fit.hasMerged(p.used) }

// gaussianSolution is a posterior mean, as a singular value decomposition.
type gaussianSolution struct {
	solution
	// values are the singular values that are kept, after shrinkage.
	values     []float64
	directions func() []component
	// centre is added to each column, if the data were centred.
	centre []float64
	// squares are those of the data's singular values if the matrix is complete, and rule is how they shrink.
	squares []float64
	rule    shrinkage
	// noiseless is true if the noise is no more than rounding.
	noiseless bool
	// An iteration may have ended at a noise and scales of its own.
	learntNoise  float64
	learntScales []float64
}

func (g *gaussianSolution) complete() bool { return g.squares != nil }

// signal is the square that a component's singular value would have without noise.
func (g *gaussianSolution) signal(h int) float64 { return g.signalAt(h, g.of.noise) }

func (g *gaussianSolution) signalAt(h int, noise float64) float64 {
	if g.complete() {
		return g.values[h] * math.Sqrt(g.squares[h])
	}
	unit := g.of.unit(noise)
	return unit * g.rule.unshrunk(g.values[h]*g.values[h]/unit)
}

// decomposed is the solution that keeps the first components of a posterior mean.
func (s *system) decomposed(mean [][]float64, energy float64, kept, threads int) *gaussianSolution {
	found := newSpectrum(mean, threads)
	g := &gaussianSolution{
		solution: solution{s, energy, kept}, directions: func() []component { return found.directions(kept, threads) },
		centre: s.gaussian.centre, rule: newShrinkage(float64(s.model.Rows), float64(s.model.Columns)),
	}
	g.values = lists.Map(found.squares[:kept], math.Sqrt)
	return g
}

// threshold is the square of the singular value above which component h is kept, if a cell's mean has the
// variance unit.
func (s *system) threshold(rule shrinkage, h int, unit float64, scalesLearnt bool) float64 {
	if scalesLearnt {
		return unit * rule.learntThreshold
	}
	return unit * rule.threshold(s.scales[min(h, len(s.scales)-1)]/math.Sqrt(unit))
}

// contenders gives the squares of the singular values that could be kept, in units of the noise. With gaps,
// they are those that a complete matrix would have shown.
func (g *gaussianSolution) contenders(scalesLearnt bool) []float64 {
	s, unit := g.of, g.of.unit(g.of.noise)
	squares := scaled(1/unit, g.squares)
	for h := 0; !g.complete() && h < g.kept; h++ {
		shown := g.rule.observed(max(g.signal(h)/unit, g.rule.faintest()))
		squares = append(squares, max(shown, 1.01*s.threshold(g.rule, h, unit, scalesLearnt)/unit))
	}
	// A rank that is not learnt, or that already holds components back, is a limit.
	if s.rank < len(squares) && (!scalesLearnt || squares[s.rank] > g.rule.learntThreshold) {
		return squares[:s.rank]
	}
	return squares
}

// regime counts the components that are kept at other settings. For another amount of
// data, it forecasts the singular values from the signals that they seem to hold.
func (g *gaussianSolution) regime(scalesLearnt bool) ondo.Regime {
	s, squares := g.of, g.contenders(scalesLearnt)
	return func(settings ondo.Settings) string {
		other, err := s.model.at(meanfield.Cooled(settings, s.Len()))
		if err != nil {
			return componentWords(g.kept)
		}
		// More repeats lower the noise, and more rows change the shape.
		more := settings.Number(ondo.Rows, float64(s.Len())) / float64(s.Len())
		rule, unit, forecastUnit := g.rule, other.unit(other.noise), s.unit(s.noise)/more
		if s.model.repeats == 1 {
			rule = newShrinkage(more*rule.rows, float64(s.model.Columns))
			unit, forecastUnit = unit*more, s.unit(s.noise)
		}
		for h, square := range squares {
			if forecastUnit*g.rule.forecast(square, more, rule) <= other.threshold(rule, h, unit, scalesLearnt) {
				return componentWords(h)
			}
		}
		return componentWords(len(squares))
	}
}

func scaled(factor float64, x []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(x)), factor, x)
}
