package structural

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Forecast is of one value to come, which lies from Low to High with probability 0.95. Value is its median, or if
// values are rounded its mean.
type Forecast struct{ Value, Low, High float64 }

// component is a normal distribution of a transformed value.
type component struct {
	*Coding
	weight, mean, sd float64
}

// Forecasts looks ahead to some times, in steps. Each particle allows for shifts on the way, at its own rate.
func (e *Ending) Forecasts(ctx context.Context, times []float64) (forecasts []Forecast) {
	// Far ahead, the shifts and the wandering leave nothing of the differences between the particles.
	const particleSteps = 24_000
	particles := lists.Thin(e.Particles, max(2, particleSteps/max(1, len(times))))
	filters := lists.Map(particles, func(p *Particle) *filter { return p.filter.clone() })
	last, outliers := e.Time, e.outlying()
	for _, time := range times {
		if ctx.Err() != nil {
			break
		}
		var mixture []component
		for i, p := range particles {
			filters[i].predict(time - last)
			mixture = p.appendComponents(mixture, filters[i], time, time-e.Time)
		}
		forecasts, last = append(forecasts, summarise(mixture, outliers)), time
	}
	return forecasts
}

// outlying is the share of the rows that were outliers.
func (e *Ending) outlying() (share float64) {
	for _, p := range e.Particles {
		share += p.Weight * max(0, p.Outliers-outlierShare(0, e.Rows))
	}
	return share
}

// appendComponents adds the predictions with no shift in so many steps, and with some.
func (p *Particle) appendComponents(mixture []component, f *filter, time, steps float64) []component {
	mean, variance := f.expect(p.wavesAt(time))
	if p.Widening > 0 {
		variance *= p.Widening
	} else if f.tails > 0 {
		variance *= p.widening()
	}
	expected := p.Rate * steps
	some := -math.Expm1(-expected)
	each := p.LevelJumps + p.SlopeJumps*steps*steps/3
	return append(mixture,
		component{&p.Coding, p.Weight * (1 - some), mean, math.Sqrt(variance)},
		component{&p.Coding, p.Weight * some, mean, math.Sqrt(variance + each*expected/some)})
}

// widening gives the normal distribution the 95% interval of Student's t. From 4 degrees of freedom on that is
// also the variance of t, to which sums of them tend.
func (p *Particle) widening() float64 {
	return math.Pow(distuv.StudentsT{Sigma: 1, Nu: p.Form.Tails}.Quantile(1-tail)/distuv.UnitNormal.Quantile(1-tail), 2)
}

// seenWidening moves that towards what would have covered 95% of the past errors, given their standardised squares.
// Only a few degrees of freedom are tried, whose intervals differ by a factor of up to three.
func (p *Particle) seenWidening(squares []float64) float64 {
	// The form counts for as many rows as put one outside the interval.
	weight := float64(len(squares)) / (float64(len(squares)) + 1/(2*tail))
	seen := numerics.Quantile(lists.Thin(squares, sampledRows), 1-2*tail)
	seen /= math.Pow(distuv.UnitNormal.Quantile(1-tail), 2)
	return math.Pow(seen, weight) * math.Pow(p.widening(), 1-weight)
}

// tail is the probability on each side of an interval.
const tail = 0.025

func summarise(mixture []component, outliers float64) Forecast {
	const reach, halvings = 3, 28
	low, high, total, mean := math.Inf(1), math.Inf(-1), 0.0, 0.0
	support := mixture[0].Support
	for _, c := range mixture {
		low, high = min(low, c.invert(c.mean-reach*c.sd)), max(high, c.invert(c.mean+reach*c.sd))
		total, mean = total+c.weight, mean+c.weight*c.typical(c.mean, c.sd)
	}
	quantile := func(share float64) float64 {
		// This scale suits values of any size and sign, where the bounds may be many powers of ten apart.
		centre, unit := mixture[0].invert(mixture[0].mean), max(support.Step, 1e-300)
		valueAt := func(x float64) float64 { return centre + unit*math.Sinh(x) }
		below, above := numerics.Bisect(math.Asinh((low-centre)/unit), math.Asinh((high-centre)/unit), halvings,
			func(x float64) bool { return probabilityBelow(mixture, valueAt(x)) < share*total })
		return valueAt((below + above) / 2)
	}
	// Outliers to come fall outside, so the other values must do so less often.
	rest := max(tail/5, (tail-outliers/2)/(1-outliers))
	f := Forecast{Value: mean / total, Low: support.written(quantile(rest)), High: support.written(quantile(1 - rest))}
	if !support.isRounded() {
		f.Value = support.bounded(quantile(0.5))
	}
	return f
}

func probabilityBelow(mixture []component, y float64) (total float64) {
	var coding *Coding
	var z float64
	for _, c := range mixture {
		if coding == nil || c.Transform != coding.Transform {
			coding, z = c.Coding, c.apply(y)
		}
		total += c.weight * normalBelow((z-c.mean)/c.sd)
	}
	return total
}
