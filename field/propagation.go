package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Propagation is belief propagation: the mean field whose clusters are the edges. It
// is exact on a tree. Global terms enter as a naive mean field.
type Propagation struct {
	beliefs
	// Damping is the share of an old message that an update keeps.
	Damping float64

	// cavities holds, for each link of a site, the neighbour's distribution without
	// that edge. back is the same edge's link at the neighbour.
	cavities []float64
	back     []int32
	// forward is the link of each edge at its A.
	forward []int32
	// An edge's weights, over their largest: for strengths those of agreeing and of
	// differing, by link; otherwise as bonds.matrices.
	factors  [][2]float64
	matrices [][]float64
	incoming []float64
}

// faintest is the least weight of a state in a message, which keeps it divisible.
const faintest = 1e-100

// Propagation starts from probabilities laid out as Sites, or from equal ones if nil.
func (f *Field) Propagation(beta float64, start []float64) *Propagation {
	p := &Propagation{beliefs: f.newBeliefs(beta, start)}
	b, q := p.bonds, f.States
	p.cavities, p.back, p.forward = make([]float64, len(b.half)*q), make([]int32, len(b.half)), make([]int32, len(b.half)/2)
	for link, half := range b.half {
		copy(p.cavities[link*q:], p.row(int(b.neighbour[link])))
		if half%2 == 0 {
			p.forward[half/2] = int32(link)
		}
	}
	for link, half := range b.half {
		if half%2 == 1 {
			p.back[link], p.back[p.forward[half/2]] = p.forward[half/2], int32(link)
		}
	}
	p.temper()
	return p
}

// Retarget keeps the messages for another field, of the same graph and states, as a
// step of learning needs.
func (p *Propagation) Retarget(f *Field, beta float64) {
	p.beliefs = f.newBeliefs(beta, p.Sites)
	p.temper()
}

func (p *Propagation) temper() {
	weight := func(log float64) float64 { return max(faintest, math.Exp(p.beta*log)) }
	p.factors, p.matrices = make([][2]float64, len(p.bonds.strength)), nil
	for link, strength := range p.bonds.strength {
		p.factors[link] = [2]float64{weight(min(0, strength)), weight(min(0, -strength))}
	}
	for _, logs := range p.bonds.matrices {
		peak, matrix := slices.Max(logs), make([]float64, len(logs))
		for i, log := range logs {
			matrix[i] = weight(log - peak)
		}
		p.matrices = append(p.matrices, matrix)
	}
}

// receive sets dst to the weights that a link gives its site's states.
func (p *Propagation) receive(dst []float64, link int) {
	cavity := p.cavities[link*len(dst):][:len(dst)]
	if p.matrices == nil {
		agree, differ := p.factors[link][0], p.factors[link][1]
		for x, probability := range cavity {
			dst[x] = max(faintest, agree*probability+differ*(1-probability))
		}
		return
	}
	// The partner of a matrix is its transpose.
	matrix := p.matrices[p.bonds.matrix[link]^1]
	for x := range dst {
		sum := 0.0
		for other, weight := range matrix[x*len(cavity):][:len(cavity)] {
			sum += weight * cavity[other]
		}
		dst[x] = sum
	}
}

// Step updates the messages from each site in turn, and returns the largest change
// of a site's probability.
func (p *Propagation) Step() (change float64) {
	q := p.field.States
	for site := range p.field.Graph.sites {
		from, to := int(p.bonds.start[site]), int(p.bonds.start[site+1])
		p.incoming = numerics.Resize(p.incoming, (to-from)*q)
		logs := p.open(site)
		p.absorb(logs, from, to)
		softmax(logs)
		change = max(change, p.settle(site, logs))
		for link := from; link < to; link++ {
			weights, total := p.incoming[(link-from)*q:][:q], 0.0
			for x, weight := range weights {
				weights[x] = logs[x] / weight
				total += weights[x]
			}
			cavity, scale := p.cavities[int(p.back[link])*q:][:q], (1-p.Damping)/total
			for x, weight := range weights {
				cavity[x] = p.Damping*cavity[x] + scale*weight
			}
		}
	}
	return change
}

// absorb adds the logarithms of a site's messages to logs. It multiplies them, and
// takes a logarithm only when a product is about to underflow.
func (p *Propagation) absorb(logs []float64, from, to int) {
	q := len(logs)
	for link := from; link < to; link++ {
		p.receive(p.incoming[(link-from)*q:][:q], link)
	}
	for x := range logs {
		product := 1.0
		for at := x; at < len(p.incoming); at += q {
			if product *= p.incoming[at]; product < faintest {
				logs[x], product = logs[x]+math.Log(product), 1
			}
		}
		logs[x] += math.Log(product)
	}
}

// Cavities gives the distributions of an edge's two ends without that edge. They are
// to be read only, and only until the next step.
func (p *Propagation) Cavities(edge int) (a, b []float64) {
	q, link := p.field.States, int(p.forward[edge])
	return p.cavities[int(p.back[link])*q:][:q], p.cavities[link*q:][:q]
}

// Pair sets dst[a*States+b] to the probability that an edge's ends are in those states.
func (p *Propagation) Pair(dst []float64, edge int) {
	first, second := p.Cavities(edge)
	link := p.forward[edge]
	for a, pa := range first {
		for b, pb := range second {
			var weight float64
			switch {
			case p.matrices != nil:
				weight = p.matrices[p.bonds.matrix[link]^1][a*len(second)+b]
			case a == b:
				weight = p.factors[link][0]
			default:
				weight = p.factors[link][1]
			}
			dst[a*len(second)+b] = pa * pb * weight
		}
	}
	floats.Scale(1/floats.Sum(dst), dst)
}

// Estimate gives Bethe's approximation to the log partition function, and the mean
// log weight. Both hold only once the steps have converged.
func (p *Propagation) Estimate() (logZ, mean float64) {
	f, q := p.field, p.field.States
	mean, logZ = p.ownTerms(), f.logPriorOf(p.counts)+entropy(p.Sites)
	pair, a, b := make([]float64, q*q), make([]float64, q), make([]float64, q)
	for edge := range p.forward {
		p.Pair(pair, edge)
		clear(a)
		clear(b)
		for i, probability := range pair {
			mean += probability * f.Pair(edge, uint8(i/q), uint8(i%q))
			a[i/q] += probability
			b[i%q] += probability
		}
		logZ += entropy(pair) - entropy(a) - entropy(b)
	}
	return logZ + p.beta*mean, mean
}
