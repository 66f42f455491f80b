package hmm

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
)

// merging gives the state whose outputs are most like those of one, and the nats that
// pooling their outputs would cost.
func (e *estimate) merging(state int) (partner int, cost float64) {
	cost = math.Inf(1)
	for other := range e.states {
		lost := 0.0
		for column := range e.outputs {
			b := e.outputBlock(state, column)
			own, theirs := b.sumsAt.of(e.sums), e.outputBlock(other, column).sumsAt.of(e.sums)
			lost += b.logEvidence(own) + b.logEvidence(theirs) - b.logEvidence(floats.AddTo(make([]float64, len(own)), own, theirs))
		}
		if other != state && lost < cost {
			partner, cost = other, lost
		}
	}
	return partner, cost
}

// mostMoves, for each state, is more than any search has the patience for.
const mostMoves = 16

// Moves implements [meanfield.Mover]: a state that is little needed is merged into its
// like, and is then seeded afresh where the others fit badly, or takes part of another.
func (e *estimate) Moves() (moves []meanfield.Move) {
	if e.states == 1 {
		return nil
	}
	spare := e.sorted(func(state int) float64 {
		_, cost := e.merging(state)
		return cost
	})
	for i := range mostMoves * e.states {
		// Each round of moves frees more states than the one before.
		freed := spare[i/2%min(e.states, 2+i/8)]
		moves = append(moves, func(o ondo.Options) meanfield.State {
			if i%2 == 1 {
				return e.splitMerged(freed, o.Stream("move", i))
			}
			return e.reseeded(freed, o.Stream("move", i))
		})
	}
	return moves
}

func (e *estimate) reseeded(state int, rng *rand.Rand) *estimate {
	partner, _ := e.merging(state)
	moved := e.newEstimate(slices.Clone(e.sums))
	links, outputs := e.part(moved.sums, state)
	partnerLinks, partnerOutputs := e.part(moved.sums, partner)
	floats.Add(partnerLinks, links)
	floats.Add(partnerOutputs, outputs)
	var others []int
	var staying, all float64
	for other := range e.states {
		if row, _ := e.part(moved.sums, other); other != state {
			others, row[partner] = append(others, other), row[partner]+row[state]
			staying, all = staying+row[other], all+floats.Sum(row)
			row[state] = floats.Sum(row) / 50
		}
	}
	// It lasts about as long as the others do.
	clear(links)
	links[state] = min(staying/(all-staying+1), 50) * float64(e.states)
	moved.seed(state, others, 64, rng)
	return moved
}

// splitMerged merges one state into its like and splits another, on a path drawn from the estimate.
// This is the move of Ueda and others' SMEM algorithm.
func (e *estimate) splitMerged(freed int, rng *rand.Rand) *estimate {
	var paths [][]int
	e.with(e.expected(e.sums), func(c *chain) { paths, _ = c.solver.Sample(context.Background(), c, rng, 1) })
	path := paths[0]
	partner, _ := e.merging(freed)
	for row, state := range path {
		if state == freed {
			path[row] = partner
		}
	}
	// Half of the choices favour the states with many rows.
	divided := (freed + 1 + rng.IntN(e.states-1)) % e.states
	if rng.IntN(2) == 0 {
		divided = path[rng.IntN(len(path))]
	}
	var rows []int
	for row, state := range path {
		if state == divided {
			rows = append(rows, row)
		}
	}
	if rows != nil {
		keys := e.splitKeys(path, rows, rng)
		cut := (keys[rng.IntN(len(rows))] + keys[rng.IntN(len(rows))]) / 2
		for i, row := range rows {
			if keys[i] > cut {
				path[row] = freed
			}
		}
	}
	return e.newEstimate(e.sumsOf(path))
}

// splitKeys orders some rows by one of the ways in which two states can differ: in when they
// occur, in the state before or after, or in their outputs.
func (s *system) splitKeys(path, rows []int, rng *rand.Rand) []float64 {
	keys := make([]float64, len(rows))
	switch rng.IntN(5) {
	case 0:
		for i, row := range rows {
			keys[i] = float64(row)
		}
	case 1:
		ranks, step := rng.Perm(s.states), 2*rng.IntN(2)-1
		for i, row := range rows {
			keys[i] = float64(ranks[path[min(max(row+step, 0), len(path)-1)]])
		}
	default:
		// The key is how much likelier a row is under one short stretch's outputs than under another's.
		contrast := s.outputsNear(rows, rng)
		floats.Sub(contrast, s.outputsNear(rows, rng))
		for i, row := range rows {
			keys[i] = floats.Dot(contrast, s.features[row*s.inputs:][:s.inputs])
		}
	}
	return keys
}

// outputsNear gives the coefficients of a state that has seen a few consecutive ones of some rows.
func (s *system) outputsNear(rows []int, rng *rand.Rand) []float64 {
	sums := s.newSums()
	_, own := s.part(sums, 0)
	from := rng.IntN(len(rows))
	for _, row := range rows[from:min(len(rows), from+1<<rng.IntN(4))] {
		floats.Add(own, s.features[row*s.inputs:][:s.inputs])
	}
	_, coefficients := s.part(s.expected(sums), 0)
	return coefficients
}

// sumsOf counts a path's features.
func (s *system) sumsOf(path []int) []float64 {
	sums, starts := s.newSums(), s.model.data.Starts
	for row, state := range path {
		links := sums
		if len(starts) > 0 && starts[0] == row {
			starts = starts[1:]
		} else {
			links, _ = s.part(sums, path[row-1])
		}
		links[state]++
		_, outputs := s.part(sums, state)
		floats.Add(outputs, s.features[row*s.inputs:][:s.inputs])
	}
	return sums
}
