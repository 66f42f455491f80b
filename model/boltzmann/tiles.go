package boltzmann

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// line is one row of a tile, in which each column is a pattern.
func line(tile []float64, i int) []float64 { return tile[i*simd.Tile:][:simd.Tile] }

// spread writes patterns as a row of spins for each unit. Columns to spare are zero.
func spread(tile []float64, patterns []pattern, visible int) {
	for unit := range visible {
		spins := line(tile, unit)
		for w, p := range patterns {
			spins[w] = math.Float64frombits(math.Float64bits(1) | p>>unit<<63)
		}
		clear(spins[len(patterns):])
	}
}

// eachTile visits some patterns at a time, with rows for their [spins] and for each unit's drive.
func (m machine) eachTile(patterns []pattern, visit func(count int, x, drives []float64)) {
	width := 1 + m.visible
	blocks, x, drives := make([]float64, m.units()*width), simd.Aligned(width*simd.Tile), simd.Aligned(m.units()*simd.Tile)
	for unit := range m.units() {
		copy(blocks[unit*width:], m.block(unit))
	}
	floats.AddConst(1, line(x, 0))
	for some := range slices.Chunk(patterns, simd.Tile) {
		clear(line(x, 0)[len(some):])
		spread(x[simd.Tile:], some, m.visible)
		simd.Combine(drives, blocks, x, m.units(), width, simd.Tile)
		visit(len(some), x, drives)
	}
}

// logWeights is logWeight for many patterns.
func (m machine) logWeights(patterns []pattern) []float64 {
	logs, sums, factors := make([]float64, 0, len(patterns)), make([]float64, simd.Tile), make([]float64, simd.Tile)
	m.eachTile(patterns, func(count int, x, drives []float64) {
		clear(sums)
		for unit := range m.visible {
			simd.Map(simd.MapMulAdd, sums, simd.Operand{Values: line(x, 1+unit)}, simd.Operand{Values: line(drives, unit)})
		}
		for unit := m.visible; unit < m.units(); unit++ {
			addLogCosh(sums, line(drives, unit), factors)
		}
		logs = append(logs, sums[:count]...)
	})
	return logs
}

// addLogCosh adds logCosh of each drive, with room of the same length.
func addLogCosh(sums, drives, room []float64) {
	for i, drive := range drives {
		sums[i], room[i] = sums[i]+math.Abs(drive), -2*math.Abs(drive)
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

// meanProducts is the mean of addProducts over many patterns, with equal shares if they are nil.
func (m machine) meanProducts(patterns []pattern, shares []float64) []float64 {
	width := 1 + m.visible
	sums, all, means := simd.NewSums(m.units()*width), make([]float64, m.units()*width), make([]float64, len(m.terms))
	total := 1.0
	if shares == nil {
		total = float64(len(patterns))
	}
	m.eachTile(patterns, func(count int, x, values []float64) {
		copy(values, x[simd.Tile:])
		tanh(values[m.visible*simd.Tile:])
		if shares != nil {
			for i := range m.units() {
				floats.Mul(line(values, i)[:count], shares[:count])
			}
			shares = shares[count:]
		}
		sums.Add(values, x, m.units(), width, simd.Tile)
	})
	sums.Drain(all)
	m.links(func(term, unit, other int) { means[term] = all[unit*width+1+other] / total })
	return means
}

// sweeps is the number that a walker makes between reweightings.
const sweeps = 3

// sweep is the heat bath, for a tile of walkers at a time. Each pass also proposes to turn
// every unit at once, which joins the two modes of an ordered machine.
func (f *flock) sweep(m machine) {
	couplings, fields := m.matrix()
	state, drive, uniforms := simd.Aligned(m.units()*simd.Tile), simd.Aligned(simd.Tile), make([]float64, simd.Tile)
	// accept turns each drive into a spin, drawn from the heat bath.
	accept := func(offset float64) {
		for w, x := range drive {
			drive[w] = 2 * (x + offset)
		}
		simd.Exp(drive, drive)
		f.rng.Uniforms(uniforms)
		for w, u := range uniforms {
			drive[w] = math.Copysign(1, drive[w]*(1-u)-u)
		}
	}
	for walkers := range slices.Chunk(f.walkers, simd.Tile) {
		spread(state, walkers, m.visible)
		for range sweeps {
			for turn := range m.units() {
				unit := (m.visible + turn) % m.units() // the hidden ones first
				simd.Combine(drive, couplings[unit], state, 1, m.units(), simd.Tile)
				accept(fields[unit])
				copy(line(state, unit), drive)
			}
			simd.Combine(drive, fields, state, 1, m.units(), simd.Tile)
			accept(0)
			for unit := range m.units() {
				floats.Mul(line(state, unit), drive)
			}
		}
		clear(walkers)
		for unit := range m.visible {
			for w := range walkers {
				walkers[w] |= math.Float64bits(state[unit*simd.Tile+w]) >> 63 << unit
			}
		}
	}
	f.logs = m.logWeights(f.walkers)
}

// scatter sums the covariance of the products within each weighed completion, times its count.
func (m machine) scatter(ctx context.Context, completions []completion, counts []float64, threads int) *mat.SymDense {
	const tiles, band = 4, 16
	n, filled := len(m.terms), 0
	sums, deviations := make([]float64, n*n), simd.Aligned(tiles*n*simd.Tile)
	flush := func() {
		parallel.For(threads, (n+band-1)/band, func(_, task int) {
			top, block := task*band, simd.NewSums(band*band)
			for left := top; left < n && ctx.Err() == nil; left += band {
				high, wide := min(band, n-top), min(band, n-left)
				for tile := 0; tile*simd.Tile < filled; tile++ {
					block.Add(deviations[(tile*n+top)*simd.Tile:], deviations[(tile*n+left)*simd.Tile:], high, wide, simd.Tile)
				}
				for a := range high {
					block[a*wide*simd.MapWidth:].Drain(sums[(top+a)*n+left:][:wide])
				}
			}
		})
		clear(deviations)
		filled = 0
	}
	mean, deviation, x := make([]float64, n), make([]float64, n), new(spins)
	for i, c := range completions {
		if len(c.patterns) == 1 {
			continue
		}
		clear(mean)
		c.addProducts(mean, m, 1, x)
		for way, p := range c.patterns {
			root := math.Sqrt(counts[i] * c.shares[way])
			x.set(p, m.visible)
			m.addProducts(floats.ScaleTo(deviation, -root, mean), root, x)
			for term, d := range deviation {
				deviations[(filled/simd.Tile*n+term)*simd.Tile+filled%simd.Tile] = d
			}
			if filled++; filled == tiles*simd.Tile {
				flush()
			}
		}
	}
	if filled > 0 {
		flush()
	}
	return mat.NewSymDense(n, sums)
}
