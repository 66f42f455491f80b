package field

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Pseudolikelihood is the slope and curvature, in the terms of a [Stencil], of the
// log probability of each site's state given its neighbours, summed over sites.
// Maximising it learns a prior from configurations with no partition function.
type Pseudolikelihood struct{ slope, curvature []float64 }

// neighbourhood is what some sites see around them.
type neighbourhood struct {
	counts [MaxWideStates + 1][Rings]uint8
	own    uint8
	sites  float64
}

// neighbourhoods groups the sites, by a random sum over what they see.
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
			code += codes[c.state[at+t.offset]][t.ring]
		}
		i, seen := index[code]
		if !seen {
			i, found = len(found), append(found, neighbourhood{own: c.state[at]})
			index[code] = i
			for _, t := range c.taps {
				found[i].counts[c.state[at+t.offset]][t.ring]++
			}
		}
		return i
	}
	var calm [MaxWideStates]int // index + 1
	for y := range c.Height {
		for x, own := range c.Row(y) {
			var i int
			at := c.first(y) + x
			if !c.calm(at) {
				i = find(at)
			} else if i = calm[own] - 1; i < 0 {
				i = find(at)
				calm[own] = i + 1
			}
			found[i].sites++
		}
	}
	return found
}

// Pseudolikelihood measures the chain's configuration, at the stencil that it was
// aimed with.
func (c *WideChain) Pseudolikelihood(s Stencil) Pseudolikelihood {
	rings, n := len(s.Couplings), len(s.Couplings)+len(s.Bias)
	p := Pseudolikelihood{make([]float64, n), make([]float64, n*n)}
	odds, mean, offset := make([]float64, c.States), make([]float64, n), make([]float64, n)
	for _, seen := range c.neighbourhoods() {
		add := func(dst []float64, k int, weight float64) {
			for ring, count := range seen.counts[k][:rings] {
				dst[ring] += weight * float64(count)
			}
			if s.Bias != nil {
				dst[rings+k] += weight
			}
		}
		for k := range odds {
			odds[k] = float64(c.bias[k])
			for ring, coupling := range s.Couplings {
				odds[k] += coupling * float64(seen.counts[k][ring])
			}
			odds[k] = math.Exp(odds[k])
		}
		floats.Scale(1/floats.Sum(odds), odds)
		clear(mean)
		for k, share := range odds {
			add(mean, k, share)
		}
		add(p.slope, int(seen.own), seen.sites)
		floats.AddScaled(p.slope, -seen.sites, mean)
		for k, share := range odds {
			if weight := share * seen.sites; weight > 1e-6 {
				floats.ScaleTo(offset, -1, mean)
				add(offset, k, 1)
				for a, x := range offset {
					for b := a; b < n; b++ {
						p.curvature[a*n+b] += weight * x * offset[b]
					}
				}
			}
		}
	}
	return p
}

// Improved takes a step of Newton's method, of at most half a nat in any term. Each
// term has a standard normal prior, which keeps it finite on a clean image.
func (s Stencil) Improved(parts []Pseudolikelihood) Stencil {
	terms := append(append([]float64{}, s.Couplings...), s.Bias...)
	n := len(terms)
	slope, curvature := floats.ScaleTo(make([]float64, n), -1, terms), make([]float64, n*n)
	for i := range n {
		curvature[i*n+i] = 1
	}
	for _, p := range parts {
		floats.Add(slope, p.slope)
		floats.Add(curvature, p.curvature)
	}
	var factor mat.Cholesky
	var step mat.VecDense
	if !factor.Factorize(mat.NewSymDense(n, curvature)) || factor.SolveVecTo(&step, mat.NewVecDense(n, slope)) != nil {
		return s
	}
	floats.AddScaled(terms, min(1, 0.5/step.Norm(math.Inf(1))), step.RawVector().Data)
	improved := Stencil{Couplings: terms[:len(s.Couplings):len(s.Couplings)]}
	if s.Bias != nil {
		improved.Bias = terms[len(s.Couplings):]
	}
	return improved
}
