package simd

import "math"

// RowStates is the most that a [Row] can have. As a byte it stands for no neighbour.
const RowStates = 16

// RowStrength bounds the size of a [Row]'s strength.
const RowStrength = 15

// Row is one row of a Potts lattice, a byte to a site, from the first of the sites to be
// drawn. Those are every other one, in whole vectors, so each slice needs some slack.
type Row struct {
	// Own starts a site earlier. Dst overlaps none of them.
	Dst, Own, Above, Below []uint8
	// Local holds, Stride apart, each state's weights over each site's largest.
	Local          []float32
	States, Stride int

	powers [2 * lanes]float32
	sums   [RowStates * lanes]float64
}

// SetStrength gives what each neighbour that agrees adds to the log weight.
func (row *Row) SetStrength(strength float64) {
	power, factor := math.Exp(max(0, -4*strength)), math.Exp(strength)
	for count := range 5 {
		row.powers[count] = float32(power)
		power *= factor
	}
}

// RowSites rounds a number of sites up to that which [Rand.DrawRow] draws.
func RowSites(n int) int { return (n + 2*lanes - 1) &^ (2*lanes - 1) }

// RoughExp sets dst to exp(scale src), for products that are not positive, to about seven
// digits and never below 2^-120. The length is a multiple of RowSites(1).
func RoughExp(dst, src []float32, scale float64) {
	roughExp2(dst[:len(src)], src, scale*math.Log2E, len(src))
}

// DrawRow is the heat bath for n sites. Its probabilities are right to six decimal places.
func (r *Rand) DrawRow(row *Row, n int) {
	n = RowSites(n)
	dst, own, above, below := row.Dst[:2*n], row.Own[:2*n+2], row.Above[:2*n], row.Below[:2*n]
	local := row.Local[:(row.States-1)*row.Stride+n]
	if row.States <= 8 {
		pottsRow(dst, own, above, below, local, row.powers[:], r.state[:], row.sums[:], row.States, row.Stride, n)
	} else {
		widePottsRow(dst, own, above, below, local, row.powers[:], r.state[:], row.sums[:], row.States, row.Stride, n)
	}
}
