package factor

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// MaxSampled bounds the cells times the rank of a matrix that can be sampled.
const MaxSampled = 4000

// sampled is a system that is small enough for replica exchange. A draw has the scores and
// then the loadings of each component in turn.
type sampled struct {
	*system
	// sums and counts are by cell, row after row. For the gaussian family a sum is
	// divided by its count.
	sums, counts []float64
	// constant is the part of the log-likelihood that no parameter touches.
	constant float64
}

// repeated has a likelihood that is a product over the repeats.
type repeated struct{ *sampled }

// withSampling adds what the sampling engines need, where they can serve.
func (s *system) withSampling() ondo.System {
	m := s.model
	if s.rank == 0 || m.Rows*m.Columns > MaxSampled/s.rank || s.family == Gaussian && s.view.centre != nil {
		return s
	}
	small := &sampled{system: s, sums: make([]float64, m.Rows*m.Columns), counts: make([]float64, m.Rows*m.Columns)}
	Matrix{Dense: m.counts()}.each(func(i, j int, count float64) { small.counts[i*m.Columns+j] = count })
	m.each(func(i, j int, sum float64) {
		if small.sums[i*m.Columns+j] = sum; s.family == Gaussian {
			small.sums[i*m.Columns+j] /= small.counts[i*m.Columns+j]
		}
	})
	if s.family == Gaussian {
		small.constant = -(m.observed*math.Log(2*math.Pi*s.noise) + s.view.within/s.noise) / 2
	} else {
		small.constant = -s.tallies.logFactorials
	}
	if m.repeats > 1 {
		return repeated{small}
	}
	return small
}

// Singular implements [ondo.Singular].
func (*sampled) Singular() {}

// Cost implements [ondo.Coster].
func (s *sampled) Cost() float64 {
	return float64(s.rank * (2*len(s.sums) + 12*(s.model.Rows+s.model.Columns)))
}

// fitted sets dst to a draw's mean of each cell.
func (s *sampled) fitted(dst, draw []float64) []float64 {
	clear(dst)
	for h := range s.rank {
		c := s.component(draw, h)
		for i, score := range c[byRow] {
			row := dst[i*s.model.Columns:][:len(c[byColumn])]
			for j, loading := range c[byColumn] {
				row[j] += score * loading
			}
		}
	}
	return dst
}

// leastRate keeps the logarithm finite under priors of tiny shape.
const leastRate = 1e-300

// logLikelihood is that of some fitted cells.
func (s *sampled) logLikelihood(fitted []float64) float64 {
	total := s.constant
	for at, x := range fitted {
		switch {
		case s.family == Gaussian:
			total -= s.counts[at] * (s.sums[at] - x) * (s.sums[at] - x) / (2 * s.noise)
		case s.sums[at] > 0:
			total += s.sums[at]*math.Log(x+leastRate) - s.counts[at]*x
		default:
			total -= s.counts[at] * x
		}
	}
	return total
}

// RowReader implements [ondo.Pointwise].
func (s repeated) RowReader(draws [][]float64) func(first, count int, dst []float64) {
	fitted, logs := make([]float64, len(s.sums)), make([]float64, len(s.sums))
	return func(first, count int, dst []float64) {
		cells, constants := make([][]float64, count), make([]float64, count)
		for r := range cells {
			cells[r] = make([]float64, len(s.sums))
			s.model.data.Repeats[first+r].each(func(i, j int, x float64) {
				if cells[r][i*s.model.Columns+j] = x; s.family == Poisson && x > 1 {
					constants[r] -= numerics.LogGamma(x + 1)
				}
			})
		}
		for d, draw := range draws {
			for at, x := range s.fitted(fitted, draw) {
				if logs[at] = math.Log(2 * math.Pi * s.noise); s.family == Poisson {
					logs[at] = math.Log(x + leastRate)
				}
			}
			for r, values := range cells {
				total := constants[r]
				for at, x := range values {
					switch {
					case math.IsNaN(x):
					case s.family == Poisson:
						total += x*logs[at] - fitted[at]
					default:
						total -= (logs[at] + (x-fitted[at])*(x-fitted[at])/s.noise) / 2
					}
				}
				dst[d*ondo.Block+r] = total
			}
		}
	}
}

// Parameters implements [ondo.Parameterised]. The factors themselves are not identified, so
// they are the singular values of the product, or the components' expected counts in order.
func (s *sampled) Parameters(chains [][][]float64) *ondo.Draws {
	name, count := "count", s.rank
	if s.family == Gaussian {
		name, count = "singular_value", s.singularValues()
	}
	out, fitted := &ondo.Draws{}, make([]float64, len(s.sums))
	for h := range count {
		out.Names = append(out.Names, fmt.Sprintf("%s[%d]", name, h+1))
	}
	for _, chain := range chains {
		rows := make([][]float64, len(chain))
		for d, draw := range chain {
			if s.family == Gaussian {
				var svd mat.SVD
				svd.Factorize(mat.NewDense(s.model.Rows, s.model.Columns, s.fitted(fitted, draw)), mat.SVDNone)
				rows[d] = svd.Values(nil)[:count]
				continue
			}
			for h := range s.rank {
				c := s.component(draw, h)
				rows[d] = append(rows[d], floats.Sum(c[byRow])*floats.Sum(c[byColumn]))
			}
			slices.Sort(rows[d])
			slices.Reverse(rows[d])
		}
		out.Chains = append(out.Chains, rows)
	}
	return out
}

// singularValues is the number that a draw of the gaussian family has.
func (s *sampled) singularValues() int {
	return min(s.model.Rows, s.model.Columns, floats.Count(func(c float64) bool { return c > 0 }, s.scales))
}

// Describe implements [ondo.Describer], with the posterior mean.
func (s *sampled) Describe(result *ondo.Result, chains [][][]float64, r ondo.Request) {
	draws := slices.Concat(chains...)
	switch {
	case draws == nil:
	case s.family == Poisson:
		s.describeCounts(result, s.matched(draws), r)
	default:
		mean, fitted := newColumns(s.model.Rows, s.model.Columns), make([]float64, len(s.sums))
		for _, draw := range draws {
			for at, x := range s.fitted(fitted, draw) {
				mean[at%s.model.Columns][at/s.model.Columns] += x / float64(len(draws))
			}
		}
		l := s.newLowRank(0)
		l.decompose(mean, s.singularValues(), 1)
		l.describe(result, r)
		result.Findings = append(result.Findings, "The exact posterior drops no component, so weak ones may be noise: compare ranks by their free energy.")
	}
}

// matched averages poisson draws, with loadings that sum to 1 and with each draw's
// components matched to the average so far.
func (s *sampled) matched(draws [][]float64) (components []direction) {
	var matcher assign.Solver
	mean, order, likeness := make([]float64, len(draws[0])), make([]int, s.rank), make([]float64, s.rank*s.rank)
	for h := range s.rank {
		components = append(components, s.component(mean, h))
	}
	for _, draw := range draws {
		for at := range likeness {
			to, from := components[at/s.rank], s.component(draw, at%s.rank)
			likeness[at] = floats.Dot(to[byRow], from[byRow]) * floats.Dot(to[byColumn], from[byColumn])
		}
		matcher.Best(order, likeness)
		for h, to := range components {
			from := s.component(draw, order[h])
			total := floats.Sum(from[byColumn])
			floats.AddScaled(to[byRow], total/float64(len(draws)), from[byRow])
			floats.AddScaled(to[byColumn], 1/total/float64(len(draws)), from[byColumn])
		}
	}
	return components
}

// Judge implements [ondo.Judge]. It declines, since each point would need a run of its own.
func (*sampled) Judge(ondo.Request) *ondo.Phase {
	return &ondo.Phase{Verdict: ondo.Unknown, Summary: "No transition was looked for. The boundaries known for this model are those of " +
		"variational Bayes, which the engine meanfield checks; a scan will show those of the exact posterior."}
}
