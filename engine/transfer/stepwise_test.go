package transfer

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Operator is a chain given one step at a time. A path x weighs the product over
// steps t of local_t(x_t) and, from step 1 on, T_t(x_(t-1), x_t). Weights are not
// logarithms, and are already raised to the power that [At] gives.
type Operator interface {
	// Shape gives the numbers of steps and of states.
	Shape() (steps, states int)
	// Local sets dst to the local weights of a step, divided by a factor that keeps
	// them in range, and returns the factor's logarithm. Those of step 0 include
	// the weights of starting there.
	Local(step int, dst []float64) (logFactor float64)
	// Carry sets dst[j] to the ring's sum over i of src[i] T_step(i, j).
	Carry(ring Semiring, step int, dst, src []float64)
	// CarryBack sets dst[i] to the sum over j of T_step(i, j) src[j].
	CarryBack(step int, dst, src []float64)
	// Into sets dst[i] to T_step(i, state).
	Into(step, state int, dst []float64)
}

// Stepwise is the [Reversible] and [Traceable] chain of an [Operator]. Each of its
// messages, and each row of its marginals, sums to one. If no path has any weight,
// the logarithm of the total is -Inf and the marginals are zero.
type Stepwise struct {
	Operator
	scratch []float64
}

// Over makes a chain of an operator.
func Over(o Operator) *Stepwise {
	_, states := o.Shape()
	return &Stepwise{o, make([]float64, states)}
}

// normalise scales weights to sum to one, and returns what they summed to.
func normalise(weights []float64) float64 {
	sum := floats.Sum(weights)
	if sum < 0x1p-1022 {
		clear(weights)
		return 0
	}
	floats.Scale(1/sum, weights)
	return sum
}

// Forward implements [Chain].
func (c *Stepwise) Forward(ring Semiring, b Block) (logShare float64) {
	for step := b.From; step < b.To; step++ {
		row := b.Row(step)
		logShare += c.Local(step, row)
		if step > 0 {
			c.Carry(ring, step, c.scratch, b.Row(step-1))
			floats.Mul(row, c.scratch)
		}
		logShare += math.Log(normalise(row))
	}
	if steps, _ := c.Shape(); b.To == steps && ring == MaxProduct {
		logShare += math.Log(floats.Max(b.Row(steps - 1)))
	}
	return logShare
}

// Backward implements [Reversible].
func (c *Stepwise) Backward(b Block, carry []float64) {
	if steps, _ := c.Shape(); b.To == steps {
		floats.AddConst(1, carry)
	}
	for step := b.To - 1; step >= b.From; step-- {
		row := b.Row(step)
		floats.Mul(row, carry)
		normalise(row)
		if step > 0 {
			c.Local(step, c.scratch)
			floats.Mul(c.scratch, carry)
			normalise(c.scratch)
			c.CarryBack(step, carry, c.scratch)
		}
	}
}

// Trace implements [Traceable].
func (c *Stepwise) Trace(_ Semiring, b Block, pick Picker, path []int) {
	for step := b.To - 1; step >= b.From; step-- {
		weights := b.Row(step)
		if step+1 < len(path) {
			c.Into(step+1, path[step+1], c.scratch)
			floats.Mul(c.scratch, weights)
			weights = c.scratch
		}
		path[step] = pick(weights)
	}
}
