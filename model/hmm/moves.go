package hmm

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// merging gives the state whose outputs are most like those of one, and the nats that
// pooling their outputs would cost.
func (e *estimate) merging(state int) (partner int, cost float64) {
	cost = math.Inf(1)
	for other := range e.states {
		lost := e.poolingCost(e.sums, state, other)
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
				return e.splitMerged(freed, spare, o.Stream("move", i))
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

// splitMerged merges a spare state into its like and splits another, on a path drawn from the estimate,
// as in Ueda and others' SMEM algorithm. States that follow each other may gain only if both are
// split, so half of the moves free the sparest state too, for the split to go on into.
func (e *estimate) splitMerged(freed int, spare []int, rng *rand.Rand) *estimate {
	var paths [][]int
	e.with(e.expected(e.sums), func(c *chain) { paths, _ = c.solver.Sample(context.Background(), c, rng, 1) })
	path := paths[0]
	e.merge(path, freed)
	second := spare[0]
	if second == freed {
		second = spare[1]
	}
	twice, way := e.states > 3 && rng.IntN(2) == 0, randomWay(rng)
	if twice {
		e.merge(path, second)
		way = bySurroundings
	}
	// Half of the choices favour the states with many rows.
	divided := (freed + 1 + rng.IntN(e.states-1)) % e.states
	if rng.IntN(2) == 0 {
		divided = path[rng.IntN(len(path))]
	}
	e.split(path, divided, freed, way, rng)
	if twice {
		links, _ := e.part(e.sums, divided)
		links = slices.Clone(links)
		links[divided] = 0
		next := floats.MaxIdx(links)
		for row := 1; row < len(path); row++ {
			if path[row] == next && (path[row-1] == freed || path[row-1] == second) {
				path[row] = second
			}
		}
	}
	return e.newEstimate(e.sumsOf(path))
}

// merge gives a state's rows to its like.
func (e *estimate) merge(path []int, state int) {
	partner, _ := e.merging(state)
	for row := range path {
		if path[row] == state {
			path[row] = partner
		}
	}
}

// bisected starts from one state, and splits a random row's until there are enough.
func (s *system) bisected(rng *rand.Rand) *estimate {
	path := make([]int, s.Len())
	for state := 1; state < s.states; state++ {
		s.split(path, path[rng.IntN(len(path))], state, randomWay(rng), rng)
	}
	return s.newEstimate(s.sumsOf(path))
}

// The ways in which two states can differ.
const (
	byTime = iota
	// byNeighbour is by the state before or after.
	byNeighbour
	// bySurroundings is by the outputs of the rows around.
	bySurroundings
	byOutputs
)

func randomWay(rng *rand.Rand) int { return min(byOutputs, rng.IntN(byOutputs+2)) }

// split gives some of one state's rows to a free state.
func (s *system) split(path []int, divided, freed, way int, rng *rand.Rand) {
	var rows []int
	for row, state := range path {
		if state == divided {
			rows = append(rows, row)
		}
	}
	if rows != nil {
		keys := s.splitKeys(path, rows, way, rng)
		cut := (keys[rng.IntN(len(rows))] + keys[rng.IntN(len(rows))]) / 2
		for i, row := range rows {
			if keys[i] > cut {
				path[row] = freed
			}
		}
	}
}

// splitKeys orders some rows in one of the ways.
func (s *system) splitKeys(path, rows []int, way int, rng *rand.Rand) []float64 {
	keys := make([]float64, len(rows))
	switch way {
	case byTime:
		for i, row := range rows {
			keys[i] = float64(row)
		}
	case byNeighbour:
		ranks, step := rng.Perm(s.states), 2*rng.IntN(2)-1
		for i, row := range rows {
			keys[i] = float64(ranks[path[min(max(row+step, 0), len(path)-1)]])
		}
	case bySurroundings:
		running := append([]float64{0}, s.contrasts(numerics.Range(0, len(path)), rng)...)
		floats.CumSum(running, running)
		reach := 2 << rng.IntN(5)
		for i, row := range rows {
			from, to := max(0, row-reach), min(len(path), row+reach)
			keys[i] = (running[to] - running[from]) / float64(to-from)
		}
	default:
		return s.contrasts(rows, rng)
	}
	return keys
}

// contrasts says how much likelier each of some rows is under one short stretch's outputs than under another's.
func (s *system) contrasts(rows []int, rng *rand.Rand) []float64 {
	difference, contrasts := s.outputsNear(rows, rng), make([]float64, len(rows))
	floats.Sub(difference, s.outputsNear(rows, rng))
	for i, row := range rows {
		contrasts[i] = floats.Dot(difference, s.features[row*s.inputs:][:s.inputs])
	}
	return contrasts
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
