package groups

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// The priors on the groups' sizes.
const (
	// Equal gives every labelling one probability (Iba's equation 22).
	Equal = "equal"
	// Biased gives the groups shares from exp(bias) down to exp(-bias) (equation 23).
	Biased = "biased"
	// Unknown gives every list of sizes one probability (equation 24).
	Unknown = "unknown"
	// Similar is Unknown with less weight on groups of an item or two, which cost so little
	// there that they leave the number of groups in doubt however clear the data.
	Similar = "similar"
)

// sizePrior is a prior on labellings that depends only on the groups' sizes.
type sizePrior struct {
	groups int
	// logShares is nil if they are unknown, and Dirichlet with the concentration.
	logShares     []float64
	concentration float64
}

func newSizePrior(name string, groups int, bias float64) sizePrior {
	p := sizePrior{groups: groups, concentration: map[string]float64{Unknown: 1, Similar: 4}[name]}
	if p.concentration == 0 {
		p.logShares = make([]float64, groups)
		if name == Biased && groups > 1 {
			floats.Span(p.logShares, bias, -bias)
		}
		floats.AddConst(-floats.LogSumExp(p.logShares), p.logShares)
	}
	return p
}

// log is the log probability of one labelling with the given sizes.
func (p sizePrior) log(sizes []float64) float64 {
	if p.logShares != nil {
		return floats.Dot(p.logShares, sizes)
	}
	all := p.concentration * float64(p.groups)
	total := numerics.LogGamma(all) - numerics.LogGamma(all+floats.Sum(sizes)) - float64(p.groups)*numerics.LogGamma(p.concentration)
	for _, size := range sizes {
		total += numerics.LogGamma(p.concentration + size)
	}
	return total
}

// slope is the derivative of log in one group's size, but for a constant.
func (p sizePrior) slope(group int, size float64) float64 {
	if p.logShares != nil {
		return p.logShares[group]
	}
	return mathext.Digamma(p.concentration + max(0, size))
}

// split gives the odds that an item joins a group, as exp(log) times (1 + size*perItem).
func (p sizePrior) split(group int) (log, perItem float64) {
	if p.logShares != nil {
		return p.logShares[group], 0
	}
	return 0, 1 / p.concentration
}

// logRenamings is the log of the prior's sum over all renamings of the groups from first
// on, over its value at these names. It is exact for two groups and for equal shares.
func (p sizePrior) logRenamings(sizes []float64, first int) (total float64) {
	for place := first; place < p.groups; place++ {
		swaps := slices.Repeat([]float64{0}, p.groups-place)
		for i := 1; i < len(swaps) && p.logShares != nil; i++ {
			swaps[i] = (sizes[place+i] - sizes[place]) * (p.logShares[place] - p.logShares[place+i])
		}
		total += floats.LogSumExp(swaps)
	}
	return total
}

// draw fills in a labelling, and returns its sizes.
func (p sizePrior) draw(labels []uint8, rng *rand.Rand) []float64 {
	shares, sizes := make([]float64, p.groups), make([]float64, p.groups)
	for r := range shares {
		if p.logShares != nil {
			shares[r] = math.Exp(p.logShares[r])
		} else {
			shares[r] = distuv.Gamma{Alpha: p.concentration, Beta: 1, Src: rng}.Rand()
		}
	}
	for item := range labels {
		labels[item] = uint8(numerics.Choose(shares, rng.Float64()))
		sizes[labels[item]]++
	}
	return sizes
}
