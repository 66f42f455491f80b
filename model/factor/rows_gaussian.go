package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// gaussianRows is the model as factor analysis states it: a row is the centre, plus standard normal factors times
// the loadings, plus noise. All is in the data's units.
type gaussianRows struct {
	Centre   []float64   `json:"centre"`
	Loadings [][]float64 `json:"loadings"`
	NoiseSD  []float64   `json:"noise_sd"`
	// Widening is the factor by which the error of the centre and the loadings widens a new row's noise variance.
	Widening float64 `json:"widening"`
	// ScoreSD takes each factor to the scale of the fit's scores, and Rotation is their varimax.
	ScoreSD  []float64   `json:"score_sd"`
	Rotation [][]float64 `json:"rotation"`
}

func (g *gaussianSolution) rowModel(f factors) *gaussianRows {
	data, learntEach := g.of.gaussian, float64(g.kept)
	m := &gaussianRows{Centre: make([]float64, f.Columns)}
	if g.centre != nil {
		m.Centre, learntEach = g.centre, learntEach+1
	}
	m.Widening = 1 + learntEach*float64(f.Columns)/data.observed
	spread := lists.Make(f.Columns, data.spreadOf)
	m.NoiseSD = scaled(math.Sqrt(g.of.noise), spread)
	for h, direction := range f.loadings {
		sd := math.Sqrt(g.signal(h) / g.rule.rows)
		loading := scaled(sd, direction)
		floats.Mul(loading, spread)
		m.Loadings, m.ScoreSD = append(m.Loadings, loading), append(m.ScoreSD, sd)
	}
	correlations, _ := m.correlations()
	m.Rotation = varimax(correlations)
	return m
}

// correlations gives those of the columns with each factor, and the share of each column's variance that is noise.
func (m *gaussianRows) correlations() (correlations [][]float64, uniquenesses []float64) {
	sds := lists.Make(len(m.NoiseSD), func(j int) float64 {
		return math.Hypot(m.NoiseSD[j], floats.Norm(lists.Column(m.Loadings, j), 2))
	})
	over := func(x []float64) []float64 { return floats.DivTo(make([]float64, len(x)), x, sds) }
	return lists.Map(m.Loadings, over), lists.Map(over(m.NoiseSD), func(x float64) float64 { return x * x })
}

// factorScores rotates scores that are on the scale of the fit's.
func (m *gaussianRows) factorScores(scores [][]float64) [][]float64 {
	standard := lists.Make(len(scores), func(h int) []float64 { return scaled(1/max(m.ScoreSD[h], 1e-150), scores[h]) })
	return combined(m.Rotation, standard)
}

func (m *gaussianRows) fits(columns int) bool {
	rank := len(m.Loadings)
	return haveLength(columns, m.Centre, m.NoiseSD) && haveLength(columns, m.Loadings...) &&
		len(m.ScoreSD) == rank && len(m.Rotation) == rank && haveLength(rank, m.Rotation...) &&
		m.Widening > 0 && !slices.ContainsFunc(m.NoiseSD, func(sd float64) bool { return !(sd > 0) })
}

// posterior is a Bayesian regression of a row's cells on their loadings.
func (m *gaussianRows) posterior() func([]float64) rowPosterior {
	rank, noise := len(m.Loadings), scaled(math.Sqrt(m.Widening), m.NoiseSD)
	whitened := lists.Make(len(noise), func(j int) []float64 { return scaled(1/noise[j], lists.Column(m.Loadings, j)) })
	logNoise := lists.Map(noise, func(sd float64) float64 { return math.Log(2*math.Pi)/2 + math.Log(sd) })
	// The factor of the precision is kept for as long as rows have the same gaps.
	var factor []float64
	var factored []int
	return func(row []float64) (p rowPosterior) {
		gaps := lists.Where(row, math.IsNaN)
		if factor == nil || !slices.Equal(gaps, factored) {
			factor, factored = scoresPrecision(whitened, row, rank), gaps
		}
		mean := make([]float64, rank)
		residual := func(j int) float64 { return (row[j]-m.Centre[j])/noise[j] - linalg.Dot(mean, whitened[j]) }
		products := make([]float64, rank)
		for j, x := range row {
			if !math.IsNaN(x) {
				linalg.AddScaled(products, residual(j), whitened[j])
			}
		}
		copy(mean, products)
		linalg.Solve(factor, mean)
		p.logDensity.Value = -(linalg.Dot(mean, mean) + linalg.LogDet(factor, rank)) / 2
		for j, x := range row {
			if !math.IsNaN(x) {
				p.logDensity.Value -= residual(j)*residual(j)/2 + logNoise[j]
			}
		}
		for _, j := range gaps {
			spread := slices.Clone(whitened[j])
			linalg.Forward(factor, spread)
			p.filled = append(p.filled, ondo.Estimate{
				Value: m.Centre[j] + noise[j]*linalg.Dot(mean, whitened[j]),
				SE:    noise[j] * math.Sqrt(1+linalg.Dot(spread, spread)),
			})
		}
		p.scores = floats.MulTo(mean, mean, m.ScoreSD)
		return p
	}
}

// scoresPrecision is the Cholesky factor of the precision of the factors, given the cells that a row has.
func scoresPrecision(whitened [][]float64, row []float64, rank int) []float64 {
	precision := make([]float64, linalg.Size(rank))
	for h := range rank {
		precision[linalg.Index(h, h)] = 1
		for j, loadings := range whitened {
			if !math.IsNaN(row[j]) {
				linalg.AddScaled(precision[linalg.Index(h, 0):], loadings[h], loadings[:h+1])
			}
		}
	}
	linalg.Cholesky(precision, rank)
	return precision
}
