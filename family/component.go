package family

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// Component is one group's distribution, as its parameters give it.
type Component struct {
	// Marginals has an entry for each of the design's codings.
	Marginals []Marginal
	// correlated lists the codings of the correlated block, and covariance is theirs after their transforms, packed.
	correlated []int
	covariance []float64
}

// Marginal is the distribution of one column in one group.
type Marginal struct {
	Coding
	// Mean and Variance are in the data's units. Under Student's t they are those of the normal with its scale.
	Mean, Variance float64
	// Location and Scale are the mean and standard deviation of a continuous part, after the transform.
	Location, Scale float64
	// Probabilities are those of the levels of a categorical column. For a tied one, the first is the tie's.
	Probabilities []float64
	// place is the column's in the correlated block, or -1.
	place int
}

// Component reads one group's parameters from a draw of its eta.
func (e *Emission) Component(eta []float64) Component {
	c := Component{Marginals: make([]Marginal, len(e.design.Codings))}
	for i, coding := range e.design.Codings {
		c.Marginals[i] = Marginal{Coding: coding, place: -1}
	}
	for i, b := range e.blocks {
		mean, covariance := e.normals[i].moments(b.products(eta))
		for a, member := range b.members {
			m := &c.Marginals[member]
			m.Location, m.Scale = mean[a], math.Sqrt(covariance[linalg.Index(a, a)])
			m.Mean, m.Variance = m.curve().moments(m.Location, m.Scale*m.Scale)
			if len(b.members) > 1 {
				m.place, c.correlated, c.covariance = a, b.members, covariance
			}
		}
	}
	for i := range c.Marginals {
		c.Marginals[i].readDiscrete(eta[e.discrete[i]:])
	}
	return c
}

// moments gives the mean and the packed covariance that eta stands for, in standard units.
func (g *NormalWishart) moments(eta []float64) (mean, covariance []float64) {
	d := g.columns
	mean = append(mean, g.unpack(eta)...)
	linalg.Backward(g.factor, mean)
	linalg.InvertFactor(g.factor, d)
	root := g.root[:d*d]
	clear(root)
	for a := range d {
		copy(root[a*d:], g.factor[linalg.Size(a):][:a+1])
	}
	covariance = make([]float64, linalg.Size(d))
	linalg.Gram(covariance, root, d)
	return mean, covariance
}

// readDiscrete takes in the discrete part, whose eta comes first.
func (m *Marginal) readDiscrete(eta []float64) {
	v := m.Variable
	switch m.Kind {
	case Nominal:
		m.Probabilities = Categorical(v.Levels).Parameters(nil, eta[:len(v.Levels)])
		m.Mean = linalg.Dot(m.Probabilities, v.Levels)
		for level, p := range m.Probabilities {
			m.Variance += p * math.Pow(v.Levels[level]-m.Mean, 2)
		}
	case Ordinal:
		levels := m.Levels()
		p, trials := math.Exp(eta[0]), len(levels)-1
		for level := range levels {
			log := logChoose(level, trials-level) + float64(level)*eta[0] + float64(trials-level)*eta[1]
			m.Probabilities = append(m.Probabilities, math.Exp(log))
		}
		m.Mean = linalg.Dot(m.Probabilities, levels)
		m.Variance = math.Pow(levels[trials]-levels[0], 2) * p * (1 - p) / float64(trials)
	case Count:
		m.Mean, m.Variance = -eta[0], -eta[0]
		if m.Dispersion > 0 {
			m.Mean = m.Dispersion * math.Exp(min(eta[1]-eta[0], largestLog))
			m.Variance = m.Mean + m.Mean*m.Mean/m.Dispersion
		}
	case Tied:
		p, offset := math.Exp(eta[0]), m.Mean-v.Tie
		m.Probabilities = []float64{p, 1 - p}
		m.Mean, m.Variance = v.Tie+(1-p)*offset, (1-p)*(m.Variance+p*offset*offset)
	}
}

// Correlation is that of two codings' columns, after their transforms.
func (c Component) Correlation(a, b int) float64 {
	x, y := &c.Marginals[a], &c.Marginals[b]
	switch {
	case a == b:
		return 1
	case x.place < 0 || y.place < 0:
		return 0
	}
	return c.covariance[productIndex(x.place, y.place)] / (x.Scale * y.Scale)
}

// Imputed calls back with each missing cell of the correlated block, in a row of the tile that was last weighed: its
// coding's index, and its mean and variance in a group given the row's other cells. It does nothing for a row that
// has all those cells, or none.
func (p *Pass) Imputed(design Design, j, row int, cell func(coding int, mean, variance float64)) {
	gaps := p.rows.gaps[p.tile]
	at, found := slices.BinarySearchFunc(gaps, row, func(g gap, row int) int { return g.row - row })
	if !found {
		return
	}
	f, count := &p.whiten(gaps[at]).groups[j], len(gaps[at].columns)
	means := p.whitened[j*count:][:count]
	linalg.Backward(f.factor, means)
	// Under Student's t, a row that is far out in its other cells is likely to be so in these.
	widening := 1.0
	if distance, dimension := p.Distance(j, row%tile); p.tails > 0 {
		widening = (p.tails + distance) / max(1, p.tails+dimension-2)
	}
	for m, a := range gaps[at].columns {
		member := p.rows.blocks[0].members[a]
		variance := widening * f.covariances()[linalg.Index(m, m)]
		mean, variance := design.Codings[member].curve().moments(means[m], variance)
		cell(member, mean, variance)
	}
}

// Natural is the inverse of Component, for a design whose columns are each normal with no transform, or of two
// levels. It takes their means and covariances in the data's units.
func (e *Emission) Natural(eta, means []float64, covariance func(a, b int) float64) {
	for i, c := range e.design.Codings {
		if levels := c.Variable.Levels; c.Kind == Nominal {
			second := (means[i] - levels[0]) / (levels[1] - levels[0])
			Categorical{}.Natural(eta[e.discrete[i]:][:2], []float64{1 - second, second})
		}
	}
	for i, b := range e.blocks {
		g, parameters := e.normals[i], lists.Pick(means, b.members)
		g.centre, g.spread = g.centre[:0], g.spread[:0]
		for a, member := range b.members {
			r := e.design.Codings[member].Variable.Range
			g.centre, g.spread = append(g.centre, r.Centre), append(g.spread, r.Spread)
			for _, other := range b.members[:a+1] {
				parameters = append(parameters, covariance(member, other))
			}
		}
		g.Natural(b.products(eta), parameters)
	}
}

// Deviate is the value that lies so many standard deviations from the middle, after any transform.
func (m Marginal) Deviate(z float64) float64 {
	if !m.canCorrelate() {
		return m.Mean + z*math.Sqrt(m.Variance)
	}
	x, _ := m.Untransform(m.Location + z*m.Scale)
	return x
}
