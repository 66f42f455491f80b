package boltzmann

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
)

const truthDoc = "sparse (the default: about three couplings a unit) or prior; sparse:30 has 30 columns in place of 10"

func truth(name string, s ondo.Settings, o ondo.Options) (ondo.Truth[ondo.Matrix], error) {
	kind, count, _ := strings.Cut(cmp.Or(name, "sparse"), ":")
	visible, err := strconv.Atoi(cmp.Or(count, "10"))
	hidden := int(s.Number(Hidden, 0))
	switch {
	case kind != "sparse" && kind != "prior", err != nil, visible < 2, visible > MaxColumns:
		return nil, ondo.Invalid("there is no truth %q: give sparse or prior, perhaps with from 2 to %d columns, as in sparse:30", name, MaxColumns)
	case hidden > MaxHidden:
		return nil, ondo.Invalid("a machine can have at most %d hidden units", MaxHidden)
	}
	m := newMachine(visible, s[Links].Word != restricted)
	for range hidden {
		m = m.grown(make([]float64, 1+visible))
	}
	m.randomise(kind == "sparse", prior{s.Number(CouplingScale, defaultCouplingScale), s.Number(HiddenScale, defaultHiddenScale)}, o.Stream("truth", 0))
	return func(rows int, rng *rand.Rand) ondo.Simulation[ondo.Matrix] {
		couplings, fields := m.matrix()
		patterns := m.draw(rows, rng)
		simulation := ondo.Simulation[ondo.Matrix]{Parameters: map[string]any{"couplings": couplings, "fields": fields}}
		for unit := range visible {
			column := make([]float64, rows)
			for i, p := range patterns {
				column[i] = float64(^p >> unit & 1)
			}
			simulation.Data.Names, simulation.Data.Columns = append(simulation.Data.Names, fmt.Sprint("s", unit+1)), append(simulation.Data.Columns, column)
		}
		return simulation
	}, nil
}

// randomise draws the terms from the prior or, if sparse, gives a few of them about its scale.
func (m machine) randomise(sparse bool, p prior, rng *rand.Rand) {
	precisions := p.precisions(m)
	m.links(func(term, unit, other int) {
		scale, share := 1/math.Sqrt(precisions[term]), 3/float64(m.visible)
		if unit >= m.visible {
			share *= 2
		}
		switch {
		case !sparse:
			m.terms[term] = scale * rng.NormFloat64()
		case other < 0:
			m.terms[term] = 0.3 * rng.NormFloat64()
		case rng.Float64() < share:
			m.terms[term] = math.Copysign(scale*(0.5+0.5*rng.Float64()), rng.NormFloat64())
		}
	})
}

// draw is exact if the patterns can be enumerated. Otherwise it takes the rows from a
// larger population, which is annealed and then swept until few are akin.
func (m machine) draw(rows int, rng *rand.Rand) []pattern {
	if m.visible > mostExact-2 {
		p := newPopulation(m, 1, max(2*rows, firstWalkers), ondo.Options{Seed: rng.Uint64()})
		for range 8 {
			p.follow(context.Background(), m)
		}
		walkers := p.flocks[0].walkers
		rng.Shuffle(len(walkers), func(i, j int) { walkers[i], walkers[j] = walkers[j], walkers[i] })
		return walkers[:rows]
	}
	patterns, below := make([]pattern, rows), enumerate(m).shares
	floats.CumSum(below, below)
	for i := range patterns {
		place, _ := slices.BinarySearch(below, rng.Float64())
		patterns[i] = pattern(min(place, len(below)-1))
	}
	return patterns
}
