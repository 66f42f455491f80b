package field

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// pottsRows sweeps a [WideChain] whose prior is Potts's, by vectors along its rows.
type pottsRows struct {
	simd.Row
	rng *simd.Rand
	// weights holds a Row's Local for each row and parity of the column, at beta. That is 0 if they are out of date.
	weights []float32
	beta    float64
}

// strength is the coupling times beta, and reports whether the rows can be swept with it.
func (c *WideChain) strength(beta float64) (float64, bool) {
	if len(c.prior.Couplings) == 0 {
		return 0, c.prior.Bias == nil
	}
	strength := beta * c.prior.Couplings[0]
	return strength, len(c.prior.Couplings) == 1 && c.prior.Bias == nil && math.Abs(strength) <= simd.RowStrength
}

func (c *WideChain) sweepRows(strength float64) {
	r := &c.rows
	if r.beta != c.beta {
		c.layOutRows()
	}
	r.SetStrength(strength)
	// A row's second colour follows the next row's first, so the weights are read in one pass.
	for y := range c.Height + 1 {
		if y < c.Height {
			c.drawRow(y, y%2)
		}
		if y > 0 {
			c.drawRow(y-1, y%2)
		}
	}
	c.logitsKnown = false
}

// drawRow draws every other site, from a first column.
func (c *WideChain) drawRow(y, first int) {
	r, at := &c.rows, c.first(y)+first
	r.Own, r.Above, r.Below = c.state[at-1:], c.state[at-c.stride:], c.state[at+c.stride:]
	r.Local = r.weights[(2*y+first)*r.States*r.Stride:]
	r.rng.DrawRow(&r.Row, (c.Width-first+1)/2)
	copy(c.Row(y)[first:], r.Dst)
}

func (c *WideChain) layOutRows() {
	r, q := &c.rows, c.States
	if r.weights == nil {
		// The kernel for two states knows no frame, so they get a third that has no weight.
		r.States, r.Stride = max(q, 3), simd.RowSites((c.Width+1)/2)
		r.Dst, r.weights = make([]uint8, c.Width+rowSlack), make([]float32, 2*c.Height*r.States*r.Stride)
		r.rng = simd.NewRand(&c.rng)
	}
	block, apart := r.States*r.Stride, simd.RowPlace(0, 1, r.States, r.Stride)
	for y := range c.Height {
		logs, local := r.weights[2*y*block:][:2*block], c.Local[y*c.Width*q:]
		clear(logs)
		for x := range c.Width {
			place, terms := x%2*block+simd.RowPlace(x/2, 0, r.States, r.Stride), local[x*q:][:q]
			for _, term := range terms {
				logs[place] = term
				place += apart
			}
			for range r.States - q {
				logs[place] = -math.MaxFloat32
				place += apart
			}
		}
		simd.RoughExp(logs, logs, c.beta)
	}
	r.beta = c.beta
}
