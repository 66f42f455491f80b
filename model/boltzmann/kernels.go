package boltzmann

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// line is one row of a tile, in which each column is a pattern.
func line(tile []float64, i int) []float64 { return tile[i*simd.Tile:][:simd.Tile] }

// unpack writes patterns as a row of spins for each unit. Columns to spare are zero.
func unpack(tile []float64, patterns []pattern, visible int) {
	for unit := range visible {
		spins := line(tile, unit)
		for w, p := range patterns {
			spins[w] = math.Float64frombits(math.Float64bits(1) | p>>unit<<63)
		}
		clear(spins[len(patterns):])
	}
}

// eachTile visits some patterns at a time. x has a row of ones and then their spins, and inputs has each
// unit's block times x.
func (m machine) eachTile(patterns []pattern, visit func(first, count int, x, inputs []float64)) {
	width := 1 + m.visible
	blocks := make([]float64, m.units()*width)
	for unit := range m.units() {
		copy(blocks[unit*width:], m.block(unit))
	}
	x, inputs := simd.Aligned(width*simd.Tile), simd.Aligned(m.units()*simd.Tile)
	floats.AddConst(1, line(x, 0))
	for first := 0; first < len(patterns); first += simd.Tile {
		count := min(simd.Tile, len(patterns)-first)
		clear(line(x, 0)[count:])
		unpack(x[simd.Tile:], patterns[first:][:count], m.visible)
		simd.Combine(inputs, blocks, x, m.units(), width, simd.Tile)
		visit(first, count, x, inputs)
	}
}

// logWeights sums over the hidden units.
func (m machine) logWeights(patterns []pattern) []float64 {
	logs, sums, room := make([]float64, len(patterns)), make([]float64, simd.Tile), make([]float64, simd.Tile)
	m.eachTile(patterns, func(first, _ int, x, inputs []float64) {
		clear(sums)
		for unit := range m.visible {
			spins, own := line(x, 1+unit), line(inputs, unit)
			simd.Apply(simd.MapMulAdd, sums, spins, own)
		}
		for unit := m.visible; unit < m.units(); unit++ {
			addLogCosh(sums, line(inputs, unit), room)
		}
		copy(logs[first:], sums)
	})
	return logs
}

// addLogCosh adds logCosh of each input, with room of the same length.
func addLogCosh(sums, inputs, room []float64) {
	for i, input := range inputs {
		sums[i], room[i] = sums[i]+math.Abs(input), -2*math.Abs(input)
	}
	simd.Exp(room, room)
	floats.AddConst(1, room)
	simd.Log(room, room)
	floats.Add(sums, room)
}

// tanh works in place.
func tanh(x []float64) {
	floats.Scale(2, x)
	simd.Exp(x, x)
	for i, odds := range x {
		x[i] = 1 - 2/(1+odds)
	}
}

// sumProducts is the gradient of the patterns' summed log weights: the product that each term multiplies.
// Weights that are nil count as 1.
func (m machine) sumProducts(w weighted) []float64 {
	width := 1 + m.visible
	sums, all, products := simd.NewSums(m.units()*width), make([]float64, m.units()*width), m.zeros()
	m.eachTile(w.patterns, func(first, count int, x, values []float64) {
		copy(values, x[simd.Tile:])
		tanh(values[m.visible*simd.Tile:])
		for unit := 0; w.weights != nil && unit < m.units(); unit++ {
			floats.Mul(line(values, unit)[:count], w.weights[first:][:count])
		}
		sums.Add(values, x, m.units(), width, simd.Tile)
	})
	sums.Drain(all)
	m.links(func(term, unit, other int) { products[term] = all[unit*width+1+other] })
	return products
}

// sweeps between reweightings have only to part the copies that resampling made.
const sweeps = 3

// sweep is Gibbs sampling, for a tile of particles at a time. Each pass also offers to turn
// every unit at once, which joins the two modes of an ordered machine.
func (m machine) sweep(all []pattern, rng *simd.Rand) {
	couplings, fields := m.matrix()
	state, spins, uniforms := simd.Aligned(m.units()*simd.Tile), simd.Aligned(simd.Tile), make([]float64, simd.Tile)
	// draw sets spins, whose log odds are twice the field plus the weighted state.
	draw := func(field float64, weights []float64) {
		simd.Combine(spins, weights, state, 1, m.units(), simd.Tile)
		for w, x := range spins {
			spins[w] = 2 * (x + field)
		}
		simd.Exp(spins, spins)
		rng.Uniforms(uniforms)
		for w, u := range uniforms {
			spins[w] = math.Copysign(1, spins[w]*(1-u)-u)
		}
	}
	for particles := range slices.Chunk(all, simd.Tile) {
		unpack(state, particles, m.visible)
		for range sweeps {
			for turn := range m.units() {
				unit := (m.visible + turn) % m.units() // the hidden ones first
				draw(fields[unit], couplings[unit])
				copy(line(state, unit), spins)
			}
			draw(0, fields)
			for unit := range m.units() {
				floats.Mul(line(state, unit), spins)
			}
		}
		clear(particles)
		for unit := range m.visible {
			for w := range particles {
				particles[w] |= math.Float64bits(state[unit*simd.Tile+w]) >> 63 << unit
			}
		}
	}
}
