package trend

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/simd"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// gaussian is the system whose differences of some order are normal.
type gaussian struct {
	*system
	step float64
	// smoothed gives the mean and variance at every knot, forecasts included.
	smoothed func() (mean, variance []float64)
}

func newGaussian(s *system, step float64) (*gaussian, error) {
	switch {
	case s.noise == 0 && step == 0:
		return nil, ondo.Invalid("noise-var and step-var cannot both be 0")
	case s.noise == 0 && s.values > s.seen.len():
		return nil, ondo.Invalid("noise-var cannot be 0 when times repeat")
	case !(1e-100 < (s.noise+step)/(s.reach*s.reach) && (s.noise+step)/(s.reach*s.reach) < 1e100):
		return nil, ondo.Invalid("noise-var and step-var are out of all proportion to the values, which span %g", 2*s.reach)
	}
	g := &gaussian{system: s, step: step}
	g.smoothed = sync.OnceValues(func() ([]float64, []float64) { return s.smooth(s.shown(), s.order, s.noise, step) })
	return g, nil
}

// smooth works at a scale of 1, where products of variances are safe.
func (d *data) smooth(k knots, order int, noise, step float64) (mean, variance []float64) {
	if order == 1 {
		return smoothLevel(k, noise, func(i int) float64 { return step * (k.time[i] - k.time[i-1]) })
	}
	scale := noise + step
	mean, variance = slopeModel{noise / scale, step / scale, d.spacing.whole}.smooth(k)
	for i := range variance {
		variance[i] *= scale
	}
	return mean, variance
}

// quadratic is a criterion as a function of a factor on both variances:
// (squares/factor + terms log(2 pi factor) + logs)/2.
type quadratic struct{ squares, terms, logs float64 }

func (q quadratic) at(factor float64) float64 {
	return (q.squares/factor + q.terms*math.Log(2*math.Pi*factor) + q.logs) / 2
}

// criterion is what a tuning makes least, at variances that sum to 1. The evidence
// is that of the other values given the first of each of the first order times.
func (d *data) criterion(tuning ondo.Tuning, order int, noise, step float64) quadratic {
	if tuning == ondo.LOO {
		var q quadratic
		d.leaveOut(order, noise, step, func(count, squares, variance float64) {
			q = quadratic{q.squares + squares/variance, q.terms + count, q.logs + count*math.Log(variance)}
		})
		return q
	}
	var sums innovations
	switch {
	case order == 2:
		sums = slopeModel{noise, step, d.spacing.whole}.filter(d.seen, d.plain)
	case d.plain:
		sums = filterPlainLevel(d.seen.value, noise, step)
	default:
		sums = filterLevel(d.seen, noise, step)
	}
	steps, repeats := float64(d.seen.len()-order), float64(d.values-d.seen.len())
	q := quadratic{sums.squares, steps + repeats, sums.logVariances()}
	if repeats > 0 {
		q.squares, q.logs = q.squares+d.within/noise, q.logs+repeats*math.Log(noise)+d.logCounts
	}
	if tuning == ondo.Joint {
		// The least of the two sums of squares is that of the innovations.
		q.terms, q.logs = float64(d.values)+steps, float64(d.values)*math.Log(noise)+steps*math.Log(step)
	}
	return q
}

// leaveOut visits each observed knot with the squared errors of predicting each of
// its values from all the others, and the variance of those predictions.
func (d *data) leaveOut(order int, noise, step float64, visit func(count, squares, variance float64)) {
	noise = max(noise, faintNoise*step)
	mean, variance := d.smooth(d.seen, order, noise, step)
	for i, count := range d.seen.count {
		miss, free := d.seen.value[i]-mean[i], 1-variance[i]/noise
		visit(count, (count*miss*miss+d.withinAt[d.seenAt(i)])/(free*free), noise/free)
	}
}

// faintNoise, as a share of a step's variance, stands for none where leverages are needed.
const faintNoise = 1e-7

// searchGaussian searches the ratio of the variances, with their scale in closed
// form; or the one of them that is not given.
func (m *Model) searchGaussian(settings ondo.Settings, order int, tuning ondo.Tuning) *ondo.Search {
	length := m.seen.time[m.seen.len()-1] - m.seen.time[0]
	// Below this ratio the whole path bends by a hundredth of its standard error.
	least := 1e-2 * math.Pow(length, float64(1-2*order)) / float64(m.values)
	ends := tuning != ondo.Joint
	span := ondo.Span{Name: "step_var over noise_var", Low: least, High: 1e5, Zero: ends, Infinite: ends}
	noise, step := settings.Number(noiseVar, math.NaN()), settings.Number(stepVar, math.NaN())
	if top := 16 * m.reach * m.reach; noise > 0 {
		span = ondo.Span{Name: stepVar, Low: least * noise, High: max(top, noise), Zero: ends}
	} else if step > 0 {
		span = ondo.Span{Name: noiseVar, Low: 1e-5 * min(step, top), High: top, Zero: ends}
	}
	span.Points = 3 + int(math.Log2(span.High/span.Low)/float64(order+1))
	solve := func(x float64) (cost, atNoise, atStep float64) {
		switch {
		case noise > 0:
			atNoise, atStep = noise, x
		case step > 0:
			atNoise, atStep = x, step
		case noise == 0 || math.IsInf(x, 1):
			atStep = 1
		default:
			atNoise, atStep = 1, x
		}
		scale := atNoise + atStep
		atNoise, atStep = atNoise/scale, atStep/scale
		q := m.criterion(tuning, order, atNoise, atStep)
		switch {
		case noise > 0:
			return q.at(scale), noise, x
		case step > 0:
			return q.at(scale), x, step
		}
		// Values that fit exactly are still rounded.
		scale = max(q.squares/q.terms, 1e-24*m.reach*m.reach)
		return q.at(scale), scale * atNoise, scale * atStep
	}
	search := &ondo.Search{
		Cost: func(_ context.Context, x []float64) float64 { cost, _, _ := solve(x[0]); return cost },
		Settings: func(_ context.Context, x []float64) (ondo.Settings, error) {
			_, noise, step := solve(append(x, 0)[0])
			return ondo.Settings{noiseVar: ondo.Number(noise), stepVar: ondo.Number(step)}, nil
		},
		Precision: 1e-7 * max(1, float64(m.values)/1000),
	}
	if noise != 0 && step != 0 {
		search.Spans = []ondo.Span{span}
	}
	return search
}

func (g *gaussian) cost(tuning ondo.Tuning) float64 {
	scale := g.noise + g.step
	return g.criterion(tuning, g.order, g.noise/scale, g.step/scale).at(scale)
}

// Solve implements exact.System.
func (g *gaussian) Solve(ctx context.Context) (ondo.Weights, error) {
	return ondo.Weights{{Log: -g.cost(ondo.Evidence)}}, ctx.Err()
}

// LeaveOneOut implements [ondo.CrossValidated].
func (g *gaussian) LeaveOneOut(context.Context) []float64 {
	noise := max(g.noise, faintNoise*g.step)
	mean, variance := g.smoothed()
	if noise != g.noise {
		mean, variance = g.smooth(g.all, g.order, noise, g.step)
	}
	logs, spreads := make([]float64, g.Len()), make([]float64, g.Len())
	for knot := range g.all.len() {
		free := 1 - variance[knot]/noise
		for row, to := g.rows(knot); row < to; row++ {
			miss := g.series.Values[row] - g.centre - mean[knot]
			logs[row], spreads[row] = miss*miss/(noise*free), 2*math.Pi*noise/free
		}
	}
	simd.Log(spreads, spreads)
	for row, spread := range spreads {
		logs[row] = -(logs[row] + spread) / 2
	}
	return logs
}

// Estimators implements [ondo.Estimating]. They all agree.
func (*gaussian) Estimators() []ondo.Estimator {
	return []ondo.Estimator{ondo.Mean, ondo.Median, ondo.Mode, ondo.MAP}
}

// Judge implements [ondo.Judge].
func (*gaussian) Judge(ondo.Request) *ondo.Phase {
	return &ondo.Phase{Verdict: ondo.Stable, Summary: "The posterior is normal: it has one peak, which moves smoothly with the data and the variances."}
}

// Describe implements [ondo.Describer].
func (g *gaussian) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	mean, variance := g.smoothed()
	sd := make([]float64, len(variance))
	for i, v := range variance {
		sd[i] = math.Sqrt(v)
	}
	g.describe(result, r, portrait{
		Comparison: loss.Comparison{Estimates: map[ondo.Estimator][]float64{r.Estimator: mean}, SD: sd}, noise: g.noise,
	})
	if g.noise == 0 {
		result.Findings = append(result.Findings, "The noise variance is 0, so the path goes through every value.")
	}
	if r.Tuning == ondo.Evidence && slices.Contains(r.Learnt, stepVar) && (g.noise > 0 || slices.Contains(r.Learnt, noiseVar)) {
		test := g.test(r, !slices.Contains(r.Learnt, noiseVar))
		result.Estimate["trend_test"] = test
		result.Findings = slices.Insert(result.Findings, 0, test.sentence(g.order))
	}
}
