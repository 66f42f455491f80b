package hmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// marginals has an entry for each rough coordinate.
type marginals []marginal

// marginal is a histogram between two heavy tails. For whole numbers the value k
// stands for the cell from k to k+1.
type marginal struct {
	edges []float64
	// logMasses holds the lower tail, each bin and the upper tail.
	logMasses []float64
	// Half of a tail lies within reach of its edge.
	reach float64
	whole bool
}

// fitMarginals fits the last so many coordinates of some draws.
func fitMarginals(draws []state, count int) marginals {
	m, column := make(marginals, count), make([]float64, len(draws))
	for i := range m {
		for d, at := range draws {
			column[d] = at.x[len(at.x)-count+i]
		}
		// Values not seen may be impossible, so all together get only a small share.
		m[i] = fitMarginal(column, min(0.02, 0.1/float64(count)))
	}
	return m
}

func fitMarginal(values []float64, unseen float64) marginal {
	slices.Sort(values)
	m := marginal{whole: !slices.ContainsFunc(values, func(x float64) bool { return x != math.Floor(x) })}
	last, bins := len(values)-1, 1+int(math.Sqrt(float64(len(values)))/2)
	for b := range bins + 1 {
		if m.edges = append(m.edges, values[b*last/bins]); m.whole {
			m.edges = append(m.edges, values[b*last/bins]+1)
		}
	}
	slices.Sort(m.edges)
	m.edges = slices.Compact(m.edges)
	m.reach = max((values[last]-values[0])/4, 1e-9*math.Abs(values[0]), 1e-300)
	if m.whole {
		m.reach = max(m.reach, 0.25)
	}
	m.logMasses = slices.Repeat([]float64{unseen}, len(m.edges)+1)
	for _, x := range values {
		m.logMasses[m.bin(x)] += 1 / float64(len(values))
	}
	total := floats.Sum(m.logMasses)
	for b, mass := range m.logMasses {
		m.logMasses[b] = math.Log(mass / total)
	}
	return m
}

// bin counts the edges that are not above x.
func (m *marginal) bin(x float64) int {
	b, onEdge := slices.BinarySearch(m.edges, x)
	if onEdge {
		return b + 1
	}
	return b
}

func (all marginals) logDensity(i int, x float64) float64 {
	m := &all[i]
	b, cell := m.bin(x), 0.0
	if 0 < b && b < len(m.edges) {
		return m.logMasses[b] - math.Log(m.edges[b]-m.edges[b-1])
	}
	if m.whole {
		cell = 1
	}
	beyond := m.reach + max(m.edges[0]-x-cell, x-m.edges[len(m.edges)-1])
	return m.logMasses[b] + math.Log(m.reach/beyond/(beyond+cell))
}

func (m *marginal) draw(rng *rand.Rand) (x float64) {
	switch b, u := pick(rng, m.logMasses, 0), rng.Float64(); b {
	case 0:
		x = m.edges[0] - m.reach*u/(1-u)
	case len(m.edges):
		x = m.edges[b-1] + m.reach*u/(1-u)
	default:
		x = m.edges[b-1] + u*(m.edges[b]-m.edges[b-1])
	}
	if m.whole {
		return math.Floor(x)
	}
	return x
}
