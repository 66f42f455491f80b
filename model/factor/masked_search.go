package factor

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
)

// problem starts from the spectrum of the data, and is repeated from random loadings.
func (m *masked) problem() *meanfield.Problem {
	rank := m.rank
	if !m.learnScales {
		rank = m.positiveScales()
	}
	// What is to be learnt starts, in every search, at what the spectrum suggests.
	var noise float64
	var scales []float64
	p := meanfield.Problem{
		Precision: 1e-6 + 1e-8*m.gaussian.observed, Cost: m.stepCost(rank),
		Rounds: 200, // enough to add or drop every component in turn
		Start: func(_ int, o ondo.Options) meanfield.State {
			first := m.start(nil, m.noise, nil, o.Threads).regrown(0, rank, o.Threads)
			noise, scales = first.noise, slices.Clone(first.scales)
			return first
		},
	}
	if rank > 0 {
		p.Restart = func(_ context.Context, thorough bool) *meanfield.Problem {
			again := p
			again.Cost = m.stepCost(len(scales))
			again.Start = func(_ int, o ondo.Options) meanfield.State { return m.fromPrior(noise, scales, o) }
			if thorough {
				again.Starts, again.Finalists = 6, 3
			}
			return &again
		}
	}
	return &p
}

// stepCost is in rough nanoseconds: the sums over the cells, and an inverse for each row and column.
func (m *masked) stepCost(rank int) float64 {
	rows, columns := len(m.gaussian.condensed().weights), m.model.Columns
	return float64(rows*columns*rank*(rank+3))/6 + float64((rows+columns)*(100+rank*rank*(10+rank))) + 2e4
}

func (m *masked) fromPrior(noise float64, scales []float64, o ondo.Options) *maskedFit {
	rng, loadings := o.Stream("loadings", 0), newColumns([2]int{m.model.Columns, len(scales)})
	for h, loading := range loadings {
		for j := range loading {
			loading[j] = math.Sqrt(scales[h]) * rng.NormFloat64()
		}
	}
	return m.start(loadings, noise, scales, o.Threads)
}

var _ meanfield.Mover = (*maskedFit)(nil)

// Moves implements [meanfield.Mover]. They drop the weakest component, or start it anew.
func (f *maskedFit) Moves() (moves []meanfield.Move) {
	offer := func(keep, rank int) {
		if keep >= 0 {
			moves = append(moves, func(o ondo.Options) meanfield.State { return f.regrown(keep, rank, o.Threads) })
		}
	}
	switch rank := len(f.scales); {
	case !f.learnScales:
		offer(min(f.alive, rank-1), rank)
	case f.alive < rank:
		offer(f.alive, f.alive)
	default:
		offer(rank-1, rank-1)
		if rank < f.rank {
			offer(rank, f.rank)
		}
	}
	return moves
}

// regrown keeps the first components, and adds up to a rank from what they leave
// unexplained. If the scales are learnt it adds only the first and those that stand out:
// adding all took 4 to 40 times as long.
func (f *maskedFit) regrown(keep, rank, threads int) *maskedFit {
	loadings, scales, noise := f.components(byColumn)[:keep], slices.Clone(f.scales[:keep]), f.noise
	if rank == keep {
		return f.start(loadings, noise, scales, threads)
	}
	rows, columns := float64(f.model.Rows), float64(f.model.Columns)
	left := newSpectrum(f.residual(keep), threads)
	count := min(rank-keep, len(left.squares))
	if f.learnScales {
		threshold := newShrinkage(rows, columns).learntThreshold * floats.Sum(left.squares) / rows / columns
		count = min(count, max(1, slices.IndexFunc(left.squares, func(x float64) bool { return x <= threshold })))
	}
	for h, d := range left.directions(count, threads) {
		scale := math.Sqrt((left.squares[h] + left.floor + 1e-200) / rows / columns)
		loadings, scales = append(loadings, scaled(math.Sqrt(columns*scale), d[byColumn])), append(scales, scale)
	}
	if keep == 0 && f.learnNoise {
		// The guess is low on purpose: too high a noise would shrink weak components away for good.
		noise = f.leastNoise() + floats.Sum(left.squares[count:])/rows/columns*min(1, f.gaussian.coverage())/4
	}
	for !f.learnScales && len(loadings) < rank {
		loadings, scales = append(loadings, make([]float64, f.model.Columns)), append(scales, f.system.scales[0])
	}
	return f.start(loadings, noise, scales, threads)
}

// residual is what the first components leave, with missing cells as zero and the rest scaled up to match.
func (f *maskedFit) residual(rank int) [][]float64 {
	g, columns := f.gaussian, f.mean(rank)
	for j, counts := range g.counts(g.sides()) {
		column := columns[j]
		floats.SubTo(column, g.Dense[j], floats.MulTo(column, column, counts))
		if g.centre != nil {
			floats.AddScaled(column, -floats.Sum(column)/max(1, g.seen[j]), counts)
		}
		floats.Scale(1/g.coverage(), column)
	}
	return columns
}
