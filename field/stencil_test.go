package field

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// listWide writes out every edge of a wide field, so that it can be enumerated.
func listWide(t *testing.T, w *Wide, s Stencil) *Field {
	spec, sites := Spec{States: w.States}, w.Width*w.Height
	var edges []Edge
	for b := range sites {
		for a := range b {
			if ring := Ring(a%w.Width-b%w.Width, a/w.Width-b/w.Width); ring >= 0 && ring < len(s.Couplings) {
				edges, spec.Strength = append(edges, Edge{int32(a), int32(b)}), append(spec.Strength, s.Couplings[ring])
			}
		}
		for k := range w.States {
			spec.Local = append(spec.Local, float64(w.Local[b*w.States+k]))
		}
		floats.Add(spec.Local[b*w.States:][:len(s.Bias)], s.Bias)
	}
	spec.Graph, _ = NewGraph(sites, edges)
	f, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestWideChainMatchesEnumeration(t *testing.T) {
	for _, c := range []struct {
		width, height, states int
		beta, spread          float64
		Stencil
	}{
		{4, 4, 2, 1, 1, Stencil{[]float64{0.7}, []float64{0, 0}}},
		{9, 2, 2, 0.6, 1, Stencil{[]float64{0.9, 0.5, -0.2, -0.1, 0.1}, []float64{0.2, -0.1}}},
		{3, 3, 3, 1.3, 1, Stencil{[]float64{0.5, 0.3, -0.2, 0.1, -0.3}, []float64{0.3, 0, -0.3}}},
		// These are swept by rows.
		{5, 3, 2, 0.8, 1, Stencil{[]float64{0.7}, nil}},
		{3, 2, 5, 1.2, 1, Stencil{[]float64{0.9}, nil}},
		// Most sites here are passed over by their prefixes.
		{10, 1, 3, 1, 5, Stencil{[]float64{1, 0, 0.5}, []float64{0, 0, 0}}},
	} {
		rng := rand.New(rand.NewPCG(1, 2))
		w := &Wide{Width: c.width, Height: c.height, States: c.states}
		for range c.width * c.height * w.States {
			w.Local = append(w.Local, float32(c.spread*rng.NormFloat64()))
		}
		exact, err := listWide(t, w, c.Stencil).Enumerate(context.Background(), c.beta)
		if err != nil {
			t.Fatal(err)
		}
		chain := w.NewChain(rng)
		chain.SetPrior(c.Scaled(0.5))
		chain.HeatBath(1)
		chain.Scale(2)
		const sweeps = 100_000
		shares, counts, mean := make([]float64, len(w.Local)), make([]float64, len(w.Local)), 0.0
		for range sweeps {
			chain.HeatBath(c.beta)
			chain.AddConditionals(shares)
			mean += addCounts(counts, chain) / sweeps
		}
		for i, p := range exact.Sites {
			within := 12*math.Sqrt(p*(1-p)/sweeps) + 3.0/sweeps
			if math.Abs(shares[i]/sweeps-p) > within || math.Abs(counts[i]/sweeps-p) > within {
				t.Errorf("%+v, entry %d: conditionals %v and counts %v, want %v", c, i, shares[i]/sweeps,
					counts[i]/sweeps, p)
			}
		}
		if math.Abs(mean-exact.Mean) > 0.05 {
			t.Errorf("%+v: mean log weight %v, want %v", c, mean, exact.Mean)
		}
	}
}

// addCounts adds one for each site's state, and returns the log weight.
func addCounts(counts []float64, c *WideChain) (logWeight float64) {
	for y := range c.Height {
		local, prior := c.LogWeights(y, 0, c.Width)
		logWeight += local + prior
		for x, k := range c.Row(y) {
			counts[(y*c.Width+x)*c.States+int(k)]++
		}
	}
	return logWeight
}

func TestPseudolikelihoodRecoversAStencil(t *testing.T) {
	truth := Stencil{[]float64{0.6, 0.3, -0.2, 0, -0.1}, []float64{0.1, 0, -0.1}}
	chain := (&Wide{Width: 250, Height: 250, States: 3, Local: make([]float32, 250*250*3)}).NewChain(rand.NewPCG(3, 4))
	chain.SetPrior(truth)
	for range 60 {
		chain.HeatBath(1)
	}
	found := truth.Scaled(0)
	for range 8 {
		chain.SetPrior(found)
		found = found.NewtonStep([]Pseudolikelihood{chain.Pseudolikelihood(found)})
	}
	if !floats.EqualApprox(found.Couplings, truth.Couplings, 0.03) ||
		!floats.EqualApprox(found.Bias, truth.Bias, 0.03) {
		t.Errorf("found %.3v, want %v", found, truth)
	}
}
