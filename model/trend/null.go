package trend

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Test asks whether the path is more than a constant or, for order 2, a straight line.
type Test struct {
	// Statistic is twice the log of the ratio of marginal likelihoods.
	Statistic float64 `json:"statistic"`
	// P is the probability of so large a statistic in white noise, with its Monte
	// Carlo error. If Below is set, it is only known to be less than P.
	P     float64 `json:"p_value"`
	SE    float64 `json:"p_value_se"`
	Below bool    `json:"p_value_is_bound,omitempty"`
}

const (
	// Simulation stops at enoughBeyond statistics past the observed one, or at mostDraws.
	enoughBeyond = 400
	mostDraws    = 20_000
	// hopeless is a statistic that no draw will reach: even chi-square gives 1e-7.
	hopeless = 30
	// spectrumRows bounds the rows whose spectrum is found. The statistic depends on
	// the few largest eigenvalues, whose ratios hardly change beyond that.
	spectrumRows = 100
)

func (g *gaussian) test(r ondo.Request, knownNoise bool) Test {
	null := g.criterion(ondo.Evidence, g.order, 1, 0)
	noise := g.noise
	if !knownNoise {
		noise = max(null.squares/null.terms, 1e-24*g.reach*g.reach)
	}
	t := Test{Statistic: 2 * (null.at(noise) - g.cost(ondo.Evidence))}
	if g.step == 0 || t.Statistic <= 0 {
		return Test{P: 1}
	}
	beyond, draws := 0.0, 0.0
	if t.Statistic < hopeless {
		distribution, rng := g.nullDistribution(g.order, knownNoise), r.Stream("null", 0)
		for ; beyond < enoughBeyond && draws < mostDraws; draws++ {
			if distribution.draw(rng) >= t.Statistic {
				beyond++
			}
		}
	}
	if beyond == 0 {
		t.P, t.Below = 4.0/mostDraws, true
		return t
	}
	t.P = beyond / draws
	t.SE = math.Sqrt(t.P * (1 - t.P) / draws)
	return t
}

func (t Test) sentence(order int) string {
	plain, p := []string{1: "a constant", 2: "a straight line"}[order], fmt.Sprintf("p = %.2g", t.P)
	if t.Below {
		p = fmt.Sprintf("p < %g", t.P)
	}
	if t.P > 0.05 {
		return fmt.Sprintf("There is no sign of a trend beyond %s in white noise (%s).", plain, p)
	}
	return fmt.Sprintf("There is a trend, or correlated noise: the series is not %s in white noise (%s).", plain, p)
}

// null is the distribution of the statistic (Crainiceanu and Ruppert 2004): the
// greatest over ratios of a function of independent chi-squares, one for each
// eigenvalue of the path's covariance.
type null struct {
	knownNoise bool
	// rest counts the degrees of freedom whose eigenvalues are taken as 0.
	degrees, rest float64
	// For each ratio on a grid, shares holds the part of each chi-square that the
	// path explains, and logs what that costs.
	shares  [][]float64
	logs    []float64
	squares []float64
	size    int
	gains   []float64
}

func (d *data) nullDistribution(order int, knownNoise bool) *null {
	rows := min(d.values, spectrumRows)
	times, row := make([]float64, 0, rows), 0.0
	for i, count := range d.seen.count {
		for row += count; len(times) < rows && (float64(len(times))+0.5)*float64(d.values)/float64(rows) < row; {
			times = append(times, d.seen.time[i])
		}
	}
	eigenvalues := spectrum(times, order, d.spacing.whole)
	n := &null{knownNoise: knownNoise, degrees: float64(d.values - order), rest: float64(d.values - rows), size: len(eigenvalues)}
	n.squares = simd.Aligned(simd.Padded(n.size))
	// The grid starts where the ratio barely matters. It is finest where maxima are common.
	for ratio := 0.004 / floats.Max(eigenvalues); len(n.logs) < 32; ratio *= 1.8 + max(0, float64(len(n.logs)-20)) {
		shares, logs := simd.Aligned(len(n.squares)), 0.0
		for s, value := range eigenvalues {
			x := ratio * max(0, value)
			shares[s], logs = x/(1+x), logs+math.Log1p(x)
		}
		n.shares, n.logs = append(n.shares, shares), append(n.logs, logs)
	}
	n.gains = make([]float64, len(n.logs))
	return n
}

// spectrum gives the eigenvalues of the path's covariance at some times, once a
// polynomial below the order is projected out.
func spectrum(times []float64, order int, whole bool) []float64 {
	n := len(times)
	kernel, powers := mat.NewSymDense(n, nil), mat.NewDense(n, order, nil)
	for i, t := range times {
		powers.SetRow(i, []float64{1, t - times[n/2]}[:order])
		for j := range i {
			switch gap := t - times[j]; {
			case order == 1:
				kernel.SetSym(i, j, -gap/2)
			case whole:
				kernel.SetSym(i, j, gap*(gap*gap-1)/12)
			default:
				kernel.SetSym(i, j, gap*gap*gap/12)
			}
		}
	}
	var qr mat.QR
	var q, projected mat.Dense
	qr.Factorize(powers)
	qr.QTo(&q)
	rest := q.Slice(0, n, order, n)
	projected.Product(rest.T(), kernel, rest)
	var eigen mat.EigenSym
	eigen.Factorize(mat.NewSymDense(n-order, projected.RawMatrix().Data), false)
	return eigen.Values(nil)
}

func (n *null) draw(rng *rand.Rand) float64 {
	for s := range n.size {
		z := rng.NormFloat64()
		n.squares[s] = z * z
	}
	total := floats.Sum(n.squares)
	if n.rest > 0 {
		total += distuv.ChiSquared{K: n.rest, Src: rng}.Rand()
	}
	for i, shares := range n.shares {
		if n.gains[i] = simd.InnerProduct(shares, n.squares); !n.knownNoise {
			n.gains[i] = max(1e-300, 1-n.gains[i]/total)
		}
	}
	if !n.knownNoise {
		simd.Log(n.gains, n.gains)
		floats.Scale(-n.degrees, n.gains)
	}
	floats.Sub(n.gains, n.logs)
	at := floats.MaxIdx(n.gains)
	best := n.gains[at]
	if 0 < at && at < len(n.gains)-1 {
		// The top of a parabola through the neighbours.
		if rise, fall := best-n.gains[at-1], best-n.gains[at+1]; rise+fall > 0 {
			best += (rise - fall) * (rise - fall) / (8 * (rise + fall))
		}
	}
	return max(0, best)
}
