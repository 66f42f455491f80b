package simd

import "math"

// RowStates is the most that a [Row] can have. As a byte it stands for no neighbour.
const RowStates = 16

// RowStrength bounds beta times the size of a [Row]'s strength.
const RowStrength = 50

// Row is one row of a Potts lattice, a byte to a site, from the first of the sites to be
// drawn. Those are every other one, in whole vectors, so each slice needs some slack.
type Row struct {
	// Own starts a site earlier, and does not overlap Dst.
	Dst, Own, Above, Below []uint8
	// Local holds, Stride apart, each state's log weights less each site's largest. For
	// two states it holds only those of the second, less the first.
	Local  []float32
	Stride int
}

// RowSites rounds a number of sites up to that which [Rand.DrawRow] draws.
func RowSites(n int) int { return (n + lanes - 1) &^ (lanes - 1) }

// DrawRow is the heat bath, where each neighbour that agrees adds strength to the log
// weight. Its probabilities are right to seven digits.
func (r *Rand) DrawRow(row *Row, n, states int, beta, strength float64) {
	n = RowSites(n)
	dst, own, above, below := row.Dst[:2*n], row.Own[:2*n+1], row.Above[:2*n], row.Below[:2*n]
	beta *= math.Log2E
	if states == 2 {
		isingRow(dst, own, above, below, row.Local[:n], r.state[:], beta, 8*beta*strength, n)
		return
	}
	var sums [RowStates * lanes]float64
	pottsRow(dst, own, above, below, row.Local[:(states-1)*row.Stride+n], r.state[:], beta, 8*beta*strength, n, sums[:states*lanes], states, row.Stride)
}
