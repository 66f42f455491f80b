package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// poissonRows has loadings that sum to 1, and the gamma prior of a new row's scores.
type poissonRows struct {
	Loadings   [][]float64 `json:"loadings"`
	Shape      float64     `json:"shape"`
	MeanScores []float64   `json:"mean_scores"`
	Dispersion float64     `json:"dispersion"`
	Whole      bool        `json:"whole"`
}

func (s *system) rowModel(f factors) *poissonRows {
	return &poissonRows{
		Loadings: f.loadings, Shape: s.shapes[byRow], Dispersion: s.settings.Number(dispersionName, 1),
		MeanScores: lists.Map(f.scores, func(x []float64) float64 { return floats.Sum(x) / float64(len(x)) }),
		Whole:      s.poisson.whole,
	}
}

func (m *poissonRows) fits(columns int) bool {
	positive := len(m.MeanScores) > 0 && floats.Min(m.MeanScores) > 0 && m.Shape > 0 && m.Dispersion > 0
	return positive && len(m.MeanScores) == len(m.Loadings) && haveLength(columns, m.Loadings...) &&
		(!m.Whole || m.Dispersion >= 1)
}

// refusal says why a value cannot be a cell. It is empty for the other family.
func (m *poissonRows) refusal(x float64) string {
	switch {
	case math.IsInf(x, 0) || math.Abs(x) > 1e50:
		return "a cell must be under 1e50 in size"
	case m == nil || math.IsNaN(x):
		return ""
	case x < 0:
		return "the poisson family needs values from 0 up"
	case m.Whole && (x != math.Trunc(x) || x > 1e15):
		return "the fit was of counts"
	}
	return ""
}

// posterior is the fit's own update of the scores, with the loadings held at their means.
func (m *poissonRows) posterior() func([]float64) rowPosterior {
	const mostSteps, settled = 500, 1e-6
	law, rank := newScatter(m.Whole, m.Dispersion), len(m.Loadings)
	rng := simd.NewRand(ondo.Options{}.Stream("density", 0))
	return func(row []float64) (p rowPosterior) {
		// Only the cells above 0 have events to share.
		held, gaps := lists.Where(row, func(x float64) bool { return x > 0 }), lists.Where(row, math.IsNaN)
		loadings := lists.Map(m.Loadings, func(l []float64) []float64 { return lists.Pick(l, held) })
		cells := append(lists.Pick(row, held), make([]float64, simd.Whole(len(held))-len(held))...)
		rates := lists.Make(rank, func(h int) float64 {
			return m.Shape/m.MeanScores[h] + law.exposure()*max(0, 1-floats.Sum(lists.Pick(m.Loadings[h], gaps)))
		})
		shapes := slices.Repeat([]float64{m.Shape + law.exposure()*floats.Sum(cells)/float64(rank)}, rank)
		weights, ratios := make([]float64, rank), make([]float64, len(cells))
		for step, moved := 0, 1.0; step < mostSteps && moved > settled && len(held) > 0; step++ {
			clear(ratios)
			floats.AddConst(leastRate, ratios)
			for h := range weights {
				weights[h] = math.Exp(max(leastLog, mathext.Digamma(shapes[h]))) / rates[h]
				floats.AddScaled(ratios[:len(held)], weights[h], loadings[h])
			}
			law.ratios(ratios, cells, false)
			moved = 0
			for h, before := range shapes {
				shapes[h] = m.Shape + weights[h]*floats.Dot(loadings[h], ratios[:len(held)])
				moved = max(moved, math.Abs(shapes[h]/before-1))
			}
		}
		p.scores = floats.DivTo(shapes, shapes, rates)
		p.logDensity = (&poissonRow{m, law, cells, loadings, rates}).logDensity(p.scores, rng)
		for _, j := range gaps {
			var mean, variance float64
			for h, score := range p.scores {
				part := score * m.Loadings[h][j]
				mean, variance = mean+part, variance+part*(m.Dispersion+m.Loadings[h][j]/rates[h])
			}
			p.filled = append(p.filled, ondo.Estimate{Value: mean, SE: math.Sqrt(variance)})
		}
		return p
	}
}
