package quadrature

import (
	"math"
	"testing"
)

func batched(f func(Point) float64) Integrand {
	return func(points *[Batch]Point, logs *[Batch]float64) {
		for i, p := range points {
			logs[i] = f(p)
		}
	}
}

func normal(x, mean, sd float64) float64 {
	return -math.Pow((x-mean)/sd, 2)/2 - math.Log(sd*math.Sqrt(2*math.Pi))
}

// logGamma is the log density of the logarithm of a gamma variable.
func logGamma(x, shape float64) float64 {
	norm, _ := math.Lgamma(shape)
	return shape*x - math.Exp(x) - norm
}

func TestDensitiesIntegrateToOne(t *testing.T) {
	for name, c := range map[string]struct {
		dims int
		f    func(Point) float64
	}{
		"normal":      {1, func(p Point) float64 { return normal(p[0], 0, 1) }},
		"narrow, far": {1, func(p Point) float64 { return normal(p[0], 50, 1e-6) }},
		"wide":        {1, func(p Point) float64 { return normal(p[0], -3e5, 1e4) }},
		"skewed":      {1, func(p Point) float64 { return logGamma(p[0], 0.3) }},
		"plateau":     {1, func(p Point) float64 { return logGamma(p[0], 0.001) }},
		"large count": {1, func(p Point) float64 { return logGamma(p[0], 1e5) }},
		"Cauchy":      {1, func(p Point) float64 { return -math.Log(math.Pi * (1 + (p[0]-30)*(p[0]-30))) }},
		"corner":      {1, func(p Point) float64 { return -math.Abs(p[0]-0.3) - math.Ln2 }},
		"two modes": {1, func(p Point) float64 {
			return math.Log(0.7*math.Exp(normal(p[0], 0, 1)) + 0.3*math.Exp(normal(p[0], 4, 0.4)))
		}},
		"ridge":  {2, func(p Point) float64 { return normal(p[0], 1, 10) + normal(p[1], 3*p[0], 0.01) }},
		"funnel": {2, func(p Point) float64 { return logGamma(p[1], 2) + normal(p[0], 0, math.Exp(-p[1]/2)) }},
		"three": {3, func(p Point) float64 {
			return normal(p[0], 0, 2) + logGamma(p[1]-p[0], 3) + normal(p[2], p[0]-p[1], 0.1)
		}},
	} {
		r, within := New(c.dims, batched(c.f)), tolerance/5
		if name == "corner" {
			within = tolerance
		}
		for _, start := range []Point{{}, {2, -1, 1}, {-3, 0.5, 0}} {
			if log, converged := r.LogIntegral(start); !converged || math.Abs(log) > within {
				t.Errorf("%s from %v: the log integral is %g, converged %t", name, start, log, converged)
			}
		}
	}
}

func TestADivergentIntegralIsReported(t *testing.T) {
	improper := New(1, batched(func(p Point) float64 { return -math.Log1p(p[0]*p[0]) / 4 }))
	if log, converged := improper.LogIntegral(Point{}); converged {
		t.Errorf("the log integral is %g", log)
	}
}
