package field

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// beliefs is a distribution for each site, and the mean field that the global terms
// make of them.
type beliefs struct {
	// Sites[site*States+x] is the probability of a state.
	Sites []float64

	field          *Field
	bonds          *bonds
	beta           float64
	counts, masses []float64
	logs           []float64
}

func (f *Field) newBeliefs(beta float64, start []float64) beliefs {
	q := f.States
	b := beliefs{
		Sites: slices.Clone(start), field: f, bonds: f.bonds(), beta: beta,
		counts: make([]float64, q), masses: make([]float64, q), logs: make([]float64, q),
	}
	if start == nil {
		b.Sites = slices.Repeat([]float64{1 / float64(q)}, q*f.Graph.sites)
	}
	for site := range f.Graph.sites {
		b.tally(site, 1)
	}
	return b
}

// RandomBeliefs is a start for [Field.MeanField] or [Field.Propagation] that breaks
// the symmetry between states.
func (f *Field) RandomBeliefs(rng *rand.Rand) []float64 {
	start := make([]float64, f.States*f.Graph.sites)
	for row := range slices.Chunk(start, f.States) {
		for x := range row {
			row[x] = rng.ExpFloat64()
		}
		floats.Scale(1/floats.Sum(row), row)
	}
	return start
}

func (b *beliefs) row(site int) []float64 { return b.Sites[site*len(b.logs):][:len(b.logs)] }

// tally adds a site to the global sums, or takes it out.
func (b *beliefs) tally(site int, sign float64) {
	if b.field.global() {
		for x, p := range b.row(site) {
			b.counts[x] += sign * p
			b.masses[x] += sign * p * b.field.mass(site)
		}
	}
}

// open takes a site out of the global sums, and returns the log weights of its states
// from every term but its edges'.
func (b *beliefs) open(site int) []float64 {
	f := b.field
	b.tally(site, -1)
	for x, term := range f.Site(site) {
		if f.Crowd != nil {
			term += f.mass(site) * floats.Dot(f.Crowd[x*f.States:][:f.States], b.masses)
		}
		if b.logs[x] = b.beta * term; f.Shares != nil {
			b.logs[x] += math.Log(f.priorOdds(x, max(0, b.counts[x])))
		}
	}
	return b.logs
}

// settle gives an open site new probabilities, and returns their largest change.
func (b *beliefs) settle(site int, probabilities []float64) (change float64) {
	row := b.row(site)
	for x, p := range probabilities {
		if moved := math.Abs(p - row[x]); moved > change {
			change = moved
		}
		row[x] = p
	}
	b.tally(site, 1)
	return change
}

// ownTerms is the mean of every term of the log weight but the edges'.
func (b *beliefs) ownTerms() float64 {
	f := b.field
	total, masses := f.Constant, make([]float64, f.States)
	for site := range f.Graph.sites {
		row := b.row(site)
		total += floats.Dot(row, f.Site(site))
		if f.Crowd != nil {
			for x, p := range row {
				total += f.mass(site) * p * floats.Dot(f.Crowd[x*f.States:][:f.States], masses)
			}
			floats.AddScaled(masses, f.mass(site), row)
		}
	}
	return total
}

func entropy(probabilities []float64) (total float64) {
	for _, p := range probabilities {
		if p > 0 {
			total -= p * math.Log(p)
		}
	}
	return total
}

// MeanField is the naive mean field: the sites are taken as independent.
type MeanField struct{ beliefs }

// MeanField starts from probabilities laid out as Sites, or from equal ones if nil.
func (f *Field) MeanField(beta float64, start []float64) *MeanField {
	return &MeanField{f.newBeliefs(beta, start)}
}

// addLink adds beta times the mean of a link's term to a site's log weights.
func (m *MeanField) addLink(logs []float64, link int32, beta float64) {
	b := m.bonds
	for other, p := range m.row(int(b.neighbour[link])) {
		if b.strength != nil {
			logs[other] += beta * b.strength[link] * p
			continue
		}
		for x, term := range b.matrices[b.matrix[link]][other*len(logs):][:len(logs)] {
			logs[x] += beta * p * term
		}
	}
}

// Step updates each site in turn, and returns the largest change of a probability.
func (m *MeanField) Step() (change float64) {
	for site := range m.field.Graph.sites {
		logs := m.open(site)
		for link := m.bonds.start[site]; link < m.bonds.start[site+1]; link++ {
			m.addLink(logs, link, m.beta)
		}
		softmax(logs)
		change = max(change, m.settle(site, logs))
	}
	return change
}

// Estimate gives a lower bound on the log partition function, and the mean log weight.
func (m *MeanField) Estimate() (logZ, mean float64) {
	mean = m.ownTerms()
	for site := range m.field.Graph.sites {
		clear(m.logs)
		for link := m.bonds.start[site]; link < m.bonds.start[site+1]; link++ {
			m.addLink(m.logs, link, 0.5)
		}
		mean += floats.Dot(m.logs, m.row(site))
	}
	return m.beta*mean + m.field.logPriorOf(m.counts) + entropy(m.Sites), mean
}
