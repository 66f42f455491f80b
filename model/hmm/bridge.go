package hmm

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/gibbs"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Transform implements [gibbs.Bridgeable]. Of the labellings of a draw, the transform holds the one
// most like the mode, so that it is one of k! copies.
func (s *system) Transform(ctx context.Context, o ondo.Options) (gibbs.Transform, error) {
	found, warnings, err := meanfield.Variational.Confirm(ctx, s, o)
	if err != nil {
		return nil, err
	}
	best := found.(*mode)
	best.warnings = warnings
	return best, nil
}

// Transform implements [gibbs.Bridgeable], without a new search.
func (m *mode) Transform(context.Context, ondo.Options) (gibbs.Transform, error) { return m, nil }

// Warnings implements [gibbs.Transform].
func (m *mode) Warnings() []ondo.Warning { return m.warnings }

func (s *system) newCoordinates(stats []float64) family.Coordinates {
	coordinates := &family.Joined{}
	s.eachFactor(func(f factor) { coordinates.Add(f.Coordinates(stats[f.from:f.to]), f.from) })
	return coordinates
}

// Point implements [gibbs.Transform].
func (m *mode) Point(draw []float64) []float64 {
	return m.coordinates.Point(make([]float64, 0, m.size()), draw)
}

// Draw implements [gibbs.Transform].
func (m *mode) Draw(point []float64) (draw []float64, logVolume float64) {
	draw = m.zeros()
	_, logJacobian := m.coordinates.Natural(draw, point)
	if !(logJacobian > math.Inf(-1)) || !numerics.Finite(floats.Sum(draw)) || !slices.IsSorted(m.labelling(draw)) {
		return nil, 0
	}
	return draw, logJacobian + numerics.LogGamma(float64(m.states+1))
}

// conditionals is an equal mixture of the parameters' posteriors given several paths
// (Frühwirth-Schnatter 2004, Econometrics Journal 7, 143). Unlike a normal distribution, it
// follows a posterior that has several modes, or a state that is sometimes empty.
type conditionals struct {
	*mode
	// paths holds each path's stats. features has a row for each of those, with a column for each path, and a last
	// row of their log marginal likelihoods.
	paths    [][]float64
	features []float64
}

// Conditionals implements [gibbs.Transform].
func (m *mode) Conditionals(draws [][]float64, _ *rand.Rand) gibbs.Reference {
	width := simd.Whole(len(draws))
	q := &conditionals{mode: m, paths: lists.Map(draws, m.imputedOf), features: simd.Aligned((m.size() + 1) * width)}
	for path, stats := range q.paths {
		for i, x := range stats {
			q.features[i*width+path] = x
		}
		q.features[m.size()*width+path] = m.logMarginal(stats)
	}
	return q
}

// Sample implements [gibbs.Reference].
func (q *conditionals) Sample(seed *rand.Rand, count int) [][]float64 {
	points, rng, eta := make([][]float64, count), simd.NewRand(seed), q.zeros()
	for i := range points {
		q.drawEta(eta, q.paths[rng.IntN(len(q.paths))], rng)
		points[i] = q.Point(eta)
	}
	return points
}

// LogDensity implements [gibbs.Reference].
func (q *conditionals) LogDensity(at gibbs.Located) float64 {
	logs := make([]float64, simd.Whole(len(q.paths)))
	simd.SumRows(logs, append(slices.Clip(at.Draw), -1), q.features)
	// The reference is of one labelling, and the prior of them all.
	logCopies := math.Log(float64(len(q.paths))) + numerics.LogGamma(float64(q.states+1))
	return numerics.Softmax(logs[:len(q.paths)]) - logCopies + at.LogPrior
}
