package simd

import "math"

// RowStates is the most that a [Row] can have.
const RowStates = 16

// NoNeighbour is the byte that stands beyond the edge of a lattice of over two states.
const NoNeighbour = 0x80

// fewStates is the most for which two sites are drawn from each element of a vector.
const fewStates = 4

// RowStrength bounds the size of a [Row]'s strength.
const RowStrength = 15

// Row is one row of a Potts lattice, a byte to a site, from the first of the sites to be
// drawn. Those are every other one, in whole vectors, so each slice needs some slack.
type Row struct {
	// Own starts a site earlier. Dst overlaps none of them.
	Dst, Own, Above, Below []uint8
	// Local holds each state's weight over the site's largest; see [RowPlace]. For two
	// states it holds only the odds of a 1, and what lies beyond an edge counts as a 0.
	Local          []float32
	States, Stride int

	powers [2 * lanes]float32
	sums   [RowStates * lanes]float64
}

// SetStrength gives what each neighbour that agrees adds to the log weight.
func (row *Row) SetStrength(strength float64) {
	power, factor := math.Exp(max(0, -4*strength)), math.Exp(strength)
	if row.States == 2 {
		power, factor = math.Exp(-4*strength), factor*factor
	}
	for count := range 5 {
		row.powers[count] = float32(power)
		power *= factor
	}
}

// RowSites rounds a number of sites up to that which [Rand.DrawRow] draws.
func RowSites(n int) int { return (n + 4*lanes - 1) &^ (4*lanes - 1) }

// RowPlanes is the length of a [Row]'s Local, in strides.
func RowPlanes(states int) int {
	if states == 2 {
		return 1
	}
	return states
}

// RowPlace is where a [Row]'s Local has a state of one of the sites to be drawn. stride
// comes from [RowSites].
func RowPlace(site, state, states, stride int) int {
	if states <= fewStates {
		return (site%2*RowPlanes(states)+state)*stride/2 + site/2
	}
	return state*stride + site
}

// RoughExp sets dst to exp(scale src), to about seven digits and within 2^-120 and
// 2^120. The length is a multiple of RowSites(1).
func RoughExp(dst, src []float32, scale float64) {
	roughExp2(dst[:len(src)], src, scale*math.Log2E, len(src))
}

// DrawRow is the heat bath for n sites. Its probabilities are right to six decimal places.
func (r *Rand) DrawRow(row *Row, n int) {
	padded := RowSites(n)
	dst, own, above, below := row.Dst[:2*padded], row.Own[:2*padded+2], row.Above[:2*padded], row.Below[:2*padded]
	local := row.Local[:RowPlanes(row.States)*row.Stride]
	switch {
	case row.States <= fewStates:
		fewStateRows[row.States](dst, own, above, below, local, row.powers[:], r.state[:], row.Stride/2, (n+1)/2)
	case row.States <= 8:
		pottsRow(dst, own, above, below, local, row.powers[:], r.state[:], row.sums[:], row.States, row.Stride, n)
	default:
		widePottsRow(dst, own, above, below, local, row.powers[:], r.state[:], row.sums[:], row.States, row.Stride, n)
	}
}

var fewStateRows = [...]func(dst, own, above, below []uint8, local, powers []float32, state []float64, stride, n int){
	2: twoStateRow, 3: threeStateRow, 4: fourStateRow,
}
