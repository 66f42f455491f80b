package groups

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/fit"
)

// ring links items that lie near each other on a circle of uneven density. No groups are true
// there, so many divisions are local optima. The items are numbered in an order that a seed sets.
func ring(items int, order uint64) Data {
	rng, places := rand.New(rand.NewPCG(1, 1)), make([]float64, items)
	d := Data{Kind: Links}
	for item := range places {
		places[item] = math.Pow(rng.Float64(), 1.5)
		d.Names = append(d.Names, ondo.Number(float64(item)).String())
	}
	names := rand.New(rand.NewPCG(order, 2)).Perm(items)
	for a := range items {
		for b := range a {
			gap := math.Abs(places[a] - places[b])
			if rng.Float64() < 0.005+0.5*math.Exp(-min(gap, 1-gap)/0.02) {
				d.Pairs = append(d.Pairs, Pair{A: int32(names[a]), B: int32(names[b]), Count: 1})
			}
		}
	}
	return d
}

func TestTheOrderOfItemsDoesNotChangeTheOptimum(t *testing.T) {
	var energies []float64
	for order := range uint64(3) {
		got := run(t, ring(200, order), fit.Options{Settings: withGroups(4), Engine: meanfield.Belief})
		energies = append(energies, got.FreeEnergy.Value)
		if math.Abs(got.FreeEnergy.Value-energies[0]) > 0.2 || !got.Trusted {
			t.Errorf("free energies %v, warnings %q", energies, got.Warnings)
		}
	}
}
