package simd

import "math/bits"

// Trellis runs the recursions of a shift register, in logarithms, which must be
// finite. A step puts a new bit above the state to fill the register, and drops the
// lowest bit to leave the next state. Each output is the parity of some of the
// register's bits; its evidence is added to the log weight if that is even, and
// subtracted if it is odd. Sums are good to 1e-10 a step.
type Trellis struct {
	States, Outputs int
	signs, later    []float64
}

// LeastMemory is the fewest bits in the state of a [Trellis].
const LeastMemory = 4

// NewTrellis takes the bits in a state, and each output's mask of the register.
func NewTrellis(memory int, masks []uint) *Trellis {
	if memory < LeastMemory {
		panic("simd: a trellis needs LeastMemory bits")
	}
	states := 1 << memory
	t := &Trellis{States: states, Outputs: len(masks), signs: Aligned(2 * states * len(masks)), later: Aligned(states)}
	for c, mask := range masks {
		for register := range 2 * states {
			t.signs[t.place(c, register)] = float64(1 - 2*(bits.OnesCount(uint(register)&mask)&1))
		}
	}
	return t
}

// place sorts the signs by output, newest bit, oldest bit and then the rest.
func (t *Trellis) place(output, register int) int {
	half := t.States >> 1
	return output*2*t.States + register&t.States + register&1*half + register>>1&(half-1)
}

// Lead is by how much the log weight of the step into a state is greater from the
// odd state before it than from the even one.
func (t *Trellis) Lead(state int, evidence []float64) (lead float64) {
	even, half := t.place(0, 2*state), t.States>>1
	for _, e := range evidence[:t.Outputs] {
		lead += e * (t.signs[even+half] - t.signs[even])
		even += 2 * t.States
	}
	return lead
}

// Forward fills one or more messages from the one before them. It takes the
// greatest term in place of each sum if best is true.
func (t *Trellis) Forward(best bool, messages, before, evidence []float64) {
	kernel, steps := trellisSum, len(messages)/t.States
	if best {
		kernel = trellisMax
	}
	evidence = evidence[:steps*t.Outputs]
	kernel(messages[:t.States], before[:t.States], evidence, t.signs, 1, t.Outputs, t.States/2)
	kernel(messages[t.States:], messages, evidence[t.Outputs:], t.signs, steps-1, t.Outputs, t.States/2)
}

// Backward turns messages into marginal probabilities, none below 2^-300 of the
// greatest. carry enters as the backward message of the last of them, and leaves as
// that of the step before the first.
func (t *Trellis) Backward(messages, carry, evidence []float64) {
	steps := len(messages) / t.States
	trellisBackward(messages, carry[:t.States], t.later, evidence[:steps*t.Outputs], t.signs, steps, t.Outputs, t.States/2)
}
