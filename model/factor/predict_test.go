package factor

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	predictions "github.com/ondo-bayes/ondo/predict"
)

func rowsOf(data Data, from, count int) Data {
	return filled(count, data.Repeats[0].Columns, func(i, j int) float64 { return data.Repeats[0].Dense[j][from+i] })
}

func predicted(t *testing.T, result *ondo.Result, data Data) *ondo.Prediction {
	return must(predictions.Run(t.Context(), Definition(), result, &data, ondo.PredictOptions{}))
}

func TestANewRowHasTheNormalDensityOfItsCells(t *testing.T) {
	data := traits(3, 300, 1)
	result := fitted(t, data, nil)
	m := result.Fitted.Posterior.(stored).Gaussian
	var covariance mat.SymDense
	covariance.SymOuterK(1, asDense(m.Loadings))
	for j, sd := range m.NoiseSD {
		covariance.SetSym(j, j, covariance.At(j, j)+m.Widening*sd*sd)
	}
	joint, _ := distmv.NewNormal(m.Centre, &covariance, nil)
	row := rowsOf(data, 0, 1)
	row.Repeats[0].Dense[0][0] = math.NaN()
	held, values := numerics.Range(1, 14), lists.Column(row.Repeats[0].Dense, 0)[1:]
	marginal, _ := joint.MarginalNormal(held, nil)
	conditional, _ := joint.ConditionNormal(held, values, nil)
	var variance mat.SymDense
	conditional.CovarianceMatrix(&variance)
	got := predicted(t, result, row)
	near(t, "the log density", got.LogDensity[0], marginal.LogProb(values), 1e-9)
	near(t, "the filled cell", *got.Filled[0].Value, conditional.Mean(nil)[0], 1e-9)
	near(t, "its sd", got.Filled[0].SD, math.Sqrt(variance.At(0, 0)), 1e-9)
}

func TestPredictionsMatchTheFitAndTheirErrors(t *testing.T) {
	bursty := numbers(Poisson, priorScale, 8.0, dispersionName, 3.0)
	tables := map[Family]Data{Gaussian: traits(3, 1000, 1), Poisson: simulated("", bursty, 1000, 1).Data}
	for family, data := range tables {
		old, fresh := rowsOf(data, 0, 300), rowsOf(data, 300, 700)
		result := fitted(t, old, numbers(family))
		want := tableOf(result.Tables, "scores")
		got := slices.Concat(predicted(t, result, old).Estimate.(*Scores).Scores...)
		near(t, "the scores' relative error", floats.Distance(got, want, 2)/floats.Norm(want, 2), 0, 0.05)
		var squares []float64
		for _, cell := range predicted(t, result, punctured(fresh, 0.2)).Filled {
			j := slices.Index(result.Fitted.Posterior.(stored).Columns, cell.Column)
			squares = append(squares, math.Pow((fresh.Repeats[0].Dense[j][cell.Row]-*cell.Value)/cell.SD, 2))
		}
		near(t, "the squared error over the variance", stat.Mean(squares, nil), 1, 0.2)
	}
}

func TestPredictRefusesWhatTheFamilyCannotHold(t *testing.T) {
	counts := simulated("", numbers(Poisson), 40, 1).Data
	result := fitted(t, counts, numbers(Poisson, rankName, 2.0))
	for _, data := range []Data{shifted(counts, 0.5), shifted(counts, -1), traits(0, 5, 1), {}} {
		_, err := predictions.Run(t.Context(), Definition(), result, &data, ondo.PredictOptions{})
		if _, ok := errors.AsType[*ondo.InputError](err); !ok {
			t.Errorf("error %v", err)
		}
	}
}

func TestANewRowOfCountsHasTheDensityOfQuadrature(t *testing.T) {
	loadings, row := [][]float64{{0.5, 0.3, 0.15, 0.05}, {0.2, 0.1, 0.3, 0.4}}, []float64{7, 0, math.NaN(), 3}
	for _, c := range []struct {
		shape, dispersion float64
		whole             bool
	}{{0.5, 1, true}, {0.2, 3, true}, {2, 1.5, false}} {
		m := &poissonRows{loadings, c.shape, []float64{12, 5}, c.dispersion, c.whole}
		law := newScatter(c.whole, c.dispersion)
		// The midpoint rule over the quantiles of the two priors
		const steps = 120
		score := func(h, step int) float64 {
			return distuv.Gamma{Alpha: c.shape, Beta: c.shape / m.MeanScores[h]}.Quantile((float64(step) + 0.5) / steps)
		}
		first, logs := lists.Make(steps, func(i int) float64 { return score(0, i) }), []float64{}
		for step := range steps {
			second := score(1, step)
			logs = append(logs, lists.Map(first, func(x float64) (log float64) {
				for _, j := range []int{0, 1, 3} {
					own, _ := cellUnder(law, x*loadings[0][j]+second*loadings[1][j], row[j])
					log += own
				}
				return log
			})...)
		}
		got := m.posterior()(row).logDensity
		near(t, "the log density", got.Value, numerics.LogMeanExp(logs), 3*got.SE)
		near(t, "its error", got.SE, 0, wantedError)
		near(t, "that of no cells", m.posterior()(slices.Repeat(row[2:3], 4)).logDensity.Value, 0, 3*wantedError)
	}
}
