package field

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// Pseudolikelihood is the gradient and information matrix, in the terms of a [Stencil], of the log probability
// of each site's state given its neighbours, summed over sites (Besag 1975). Maximising it learns a prior from
// configurations with no partition function.
type Pseudolikelihood struct{ gradient, information []float64 }

// neighbourhood is what some sites see around them.
type neighbourhood struct {
	counts [MaxWideStates + 1][Rings]uint8
	own    uint8
	sites  float64
}

// neighbourhoods groups the sites, by a random hash of what they see.
func (c *WideChain) neighbourhoods() (found []neighbourhood) {
	var codes [MaxWideStates + 1][Rings + 1]uint64
	source := rand.NewPCG(1, 1)
	for k := range c.States {
		for ring := range codes[k] {
			codes[k][ring] = source.Uint64()
		}
	}
	index := map[uint64]int{}
	find := func(at int) int {
		code := codes[c.state[at]][Rings]
		for _, t := range c.taps {
			code += codes[min(c.state[at+t.offset], MaxWideStates)][t.ring]
		}
		i, seen := index[code]
		if !seen {
			i, found = len(found), append(found, neighbourhood{own: c.state[at]})
			index[code] = i
			for _, t := range c.taps {
				found[i].counts[min(c.state[at+t.offset], MaxWideStates)][t.ring]++
			}
		}
		return i
	}
	// Most sites lie inside a region of one state, and need no hash. This holds their indices plus one.
	var interior [MaxWideStates]int
	for y := range c.Height {
		for x, own := range c.Row(y) {
			at, i := c.first(y)+x, interior[own]-1
			if !c.uniform(at) {
				i = find(at)
			} else if i < 0 {
				i = find(at)
				interior[own] = i + 1
			}
			found[i].sites++
		}
	}
	return found
}

// Pseudolikelihood measures the chain's configuration at a stencil.
func (c *WideChain) Pseudolikelihood(s Stencil) Pseudolikelihood {
	q, rings, n := c.States, len(s.Couplings), len(s.Couplings)+len(s.Bias)
	p := Pseudolikelihood{make([]float64, n), make([]float64, n*n)}
	// It is a multinomial logistic regression. A state's features are its counts by ring, and 1 for its own bias.
	found := c.neighbourhoods()
	weights, mean := stateWeights(found, s, q), make([]float64, n)
	for i := range found {
		seen, shares := &found[i], weights[i*q:][:q]
		clear(mean)
		scale := 1 / floats.Sum(shares)
		for k, weight := range shares {
			p.addState(mean, seen, k, rings, scale*weight)
		}
		for a, m := range mean {
			p.gradient[a] -= seen.sites * m
			row, scale := p.information[a*n+a:][:n-a], seen.sites*m
			for b, other := range mean[a:][:len(row)] {
				row[b] -= scale * other
			}
		}
		for ring, count := range seen.counts[seen.own][:rings] {
			p.gradient[ring] += seen.sites * float64(count)
		}
		if s.Bias != nil {
			p.gradient[rings+int(seen.own)] += seen.sites
		}
	}
	return p
}

// stateWeights gives those of every state in each neighbourhood, over that of its own.
func stateWeights(found []neighbourhood, s Stencil, states int) []float64 {
	const most = 500 // nats, so that their sum is finite
	weights := make([]float64, len(found)*states)
	for i := range found {
		logs := weights[i*states:][:states]
		copy(logs, s.Bias)
		for k := range logs {
			for ring, coupling := range s.Couplings {
				logs[k] += coupling * float64(found[i].counts[k][ring])
			}
		}
		own := logs[found[i].own]
		for k, log := range logs {
			logs[k] = min(log-own, most)
		}
	}
	simd.Exp(weights, weights)
	return weights
}

// addState adds a state's share of the features' mean, and of their second moment to the upper triangle of the
// information.
func (p Pseudolikelihood) addState(mean []float64, seen *neighbourhood, k, rings int, share float64) {
	n, counts, weight := len(mean), seen.counts[k][:rings], share*seen.sites
	bias := rings + k
	if bias < n {
		mean[bias] = share
		p.information[bias*n+bias] += weight
	}
	if seen.counts[k] == [Rings]uint8{} {
		return
	}
	for a, count := range counts {
		mean[a] += share * float64(count)
		row, scale := p.information[a*n:][:n], weight*float64(count)
		for b := a; b < rings; b++ {
			row[b] += scale * float64(counts[b])
		}
		if bias < n {
			row[bias] += scale
		}
	}
}

// NewtonStep takes a step of Newton's method, of at most half a nat in any term. Each
// term has a standard normal prior, which keeps it finite on a clean image.
func (s Stencil) NewtonStep(parts []Pseudolikelihood) Stencil {
	terms := slices.Concat(s.Couplings, s.Bias)
	n := len(terms)
	gradient, information := floats.ScaleTo(make([]float64, n), -1, terms), make([]float64, n*n)
	for i := range n {
		information[i*n+i] = 1
	}
	for _, p := range parts {
		floats.Add(gradient, p.gradient)
		floats.Add(information, p.information)
	}
	var factor mat.Cholesky
	var step mat.VecDense
	if !factor.Factorize(mat.NewSymDense(n, information)) ||
		factor.SolveVecTo(&step, mat.NewVecDense(n, gradient)) != nil {
		return s
	}
	floats.AddScaled(terms, min(1, 0.5/step.Norm(math.Inf(1))), step.RawVector().Data)
	improved := Stencil{Couplings: terms[:len(s.Couplings):len(s.Couplings)]}
	if s.Bias != nil {
		improved.Bias = terms[len(s.Couplings):]
	}
	return improved
}
