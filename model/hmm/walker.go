package hmm

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/ondo-bayes/ondo/internal/simd"
)

const (
	// sweepsPerJump makes the merge-split moves about half of the work.
	sweepsPerJump = 4
	// With more than mostJumpRows rows for each state, a split that is drawn row by row is hardly ever accepted.
	mostJumpRows = 100
)

// walker draws the parameters given the states, and all the states given the parameters.
type walker struct {
	*mode
	seed          *rand.Rand
	rng           *simd.Rand
	imputed, draw []float64
	sweeps        int
}

func (m *mode) newWalker(seed *rand.Rand) *walker {
	return &walker{mode: m, seed: seed, rng: simd.NewRand(seed), imputed: slices.Clone(m.sums)}
}

// jumps reports whether the chains make merge-split moves.
func (s *system) jumps() bool { return s.states > 2 && s.Len() <= mostJumpRows*s.states }

func (w *walker) Sweep() (logLik float64) {
	w.sweeps++
	if w.jumps() && w.sweeps%sweepsPerJump == 0 {
		var paths [][]int
		w.with(w.coefficients(w.draw), func(c *chain) { paths, _ = c.solver.Sample(context.Background(), c, w.seed, 1) })
		w.imputed = w.sumsOf(w.mergeSplit(paths[0], w.rng))
	}
	w.draw = w.sample(w.imputed, w.rng)
	w.with(w.coefficients(w.draw), func(c *chain) { logLik = c.impute(w.imputed, w.rng) })
	return logLik
}

func (w *walker) Draw() []float64 { return w.permuted(w.draw, w.labelling(w.draw)) }
