package field

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
)

// MaxConfigurations is the most that [Field.Enumerate] sums.
const MaxConfigurations = 1 << 24

// Configurations is their number, or +Inf.
func (f *Field) Configurations() float64 {
	return math.Pow(float64(f.States), float64(f.Graph.sites))
}

// Each visits every configuration, changing one site at a time. visit must not
// change or keep the state.
func (f *Field) Each(ctx context.Context, visit func(state []uint8, logPrior, logWeight float64)) error {
	if f.Configurations() > MaxConfigurations {
		return ondo.Invalid("%d sites of %d states are too many to enumerate", f.Graph.sites, f.States)
	}
	c, b := f.NewChain(rand.NewPCG(0, 0), make([]uint8, f.Graph.sites)), f.bonds()
	// A reflected Gray code: each site runs up through its states, and then down.
	directions := slices.Repeat([]int{1}, f.Graph.sites)
	for step := 1; ; step++ {
		visit(c.state, f.logPriorOf(c.counts), c.LogLikelihood())
		site := 0
		for ; site < len(directions) && uint(int(c.state[site])+directions[site]) >= uint(f.States); site++ {
			directions[site] = -directions[site]
		}
		if site == len(directions) {
			return nil
		}
		c.score(b, site)
		c.move(site, int(c.state[site])+directions[site])
		if step%4096 == 0 {
			if c.changed(); ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
}

// Solution is the exact distribution at one temperature.
type Solution struct {
	// Weight holds the log partition function, and the moments of the log weight.
	ondo.Weight
	// Sites[site*States+x] is the probability of a state, and
	// Pairs[(edge*States+a)*States+b] that of an edge's two.
	Sites, Pairs []float64
	// Best is a most probable configuration.
	Best []uint8
}

// Enumerate sums over every configuration.
func (f *Field) Enumerate(ctx context.Context, beta float64) (*Solution, error) {
	s, peak, centre := new(Solution), math.Inf(-1), 0.0
	err := f.Each(ctx, func(state []uint8, logPrior, logWeight float64) {
		if log := logPrior + beta*logWeight; log > peak {
			peak, centre, s.Best = log, logWeight, append(s.Best[:0], state...)
		}
	})
	if err != nil {
		return nil, err
	}
	q, edges := f.States, f.Graph.edges()
	s.Sites, s.Pairs = make([]float64, f.Graph.sites*q), make([]float64, len(edges)*q*q)
	var total, first, second float64
	err = f.Each(ctx, func(state []uint8, logPrior, logWeight float64) {
		weight, offset := math.Exp(logPrior+beta*logWeight-peak), logWeight-centre
		total, first, second = total+weight, first+weight*offset, second+weight*offset*offset
		for site, x := range state {
			s.Sites[site*q+int(x)] += weight
		}
		for i, e := range edges {
			s.Pairs[(i*q+int(state[e.A]))*q+int(state[e.B])] += weight
		}
	})
	floats.Scale(1/total, s.Sites)
	floats.Scale(1/total, s.Pairs)
	first /= total
	s.Weight = ondo.Weight{Log: peak + math.Log(total), Mean: centre + first, Variance: max(0, second/total-first*first)}
	return s, err
}
