package factor

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// masked is variational Bayes by iteration, for a gaussian matrix with missing cells.
// Each row's scores, and each column's loadings, have a covariance of their own.
type masked struct {
	*system
	// If the scales are learnt, the system's rank is the most that may be kept.
	learnNoise, learnScales bool
}

// grids are the cells' counts and sums, with one side of the matrix as the rows.
type grids struct{ counts, sums *tiled }

func (v *view) newGrids() (both [2]grids) {
	counts := v.counts()
	for side := range both {
		both[side] = grids{newTiled(counts, side == byColumn, 1), newTiled(v.Dense, side == byColumn, 1)}
	}
	return both
}

// belief is the posterior of one side.
type belief struct {
	// means is indexed by component and then item; moments by entry of the packed lower
	// triangle of the second moments, and then item.
	means, moments []float64
	// total sums the second moments, and logDets the covariances' log determinants.
	total   *mat.SymDense
	logDets float64
	// prior is a precision, and axes turns the means into the model's own components.
	prior *mat.SymDense
	axes  *mat.Dense
}

// maskedFit is a [meanfield.State].
type maskedFit struct {
	*masked
	threads int
	beliefs [2]belief
	// noise and scales stand in for the system's.
	noise, energy float64
	scales        []float64
	// shares gives the part of each component's second moment that lies in its means.
	shares []float64
	// drifts has, by component and then column, the mean score of a centred column's cells.
	drifts []float64
}

// A component whose share is below deadShare has been dropped by the posterior.
const deadShare = 1e-4

// quietestNoise is the least share of the mean square that the sums can resolve.
const quietestNoise = 1e-11

func (m *masked) problem() *meanfield.Problem {
	empty, rank := &maskedFit{masked: m, noise: m.noise}, m.rank
	if !m.learnScales {
		rank = len(slices.DeleteFunc(slices.Clone(m.scales), func(c float64) bool { return c == 0 }))
	}
	// What is to be learnt starts, in every search, at what the spectrum suggests.
	var noise float64
	var scales []float64
	p := meanfield.Problem{
		Precision: 1e-6 + 1e-8*m.view.observed, Rounds: 200, Cost: m.stepCost(rank),
		Start: func(_ int, o ondo.Options) meanfield.State {
			first := empty.regrown(0, rank, o.Threads)
			noise, scales = first.noise, slices.Clone(first.scales)
			return first
		},
	}
	if rank > 0 {
		p.Restart = func(_ context.Context, thorough bool) *meanfield.Problem {
			again := p
			again.Cost = m.stepCost(len(scales))
			again.Start = func(_ int, o ondo.Options) meanfield.State { return m.random(noise, scales, o) }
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
	rows, columns := m.view.Rows, m.view.Columns
	return float64(rows*columns*rank*(rank+3))/6 + float64((rows+columns)*(100+rank*rank*(10+rank))) + 2e4
}

// random starts from loadings that are drawn from their prior.
func (m *masked) random(noise float64, scales []float64, o ondo.Options) *maskedFit {
	f := &maskedFit{masked: m, threads: o.Threads, noise: noise, scales: slices.Clone(scales), energy: math.Inf(1)}
	rng, loadings := o.Stream("loadings", 0), newColumns(m.view.Columns, len(scales))
	for h, loading := range loadings {
		for j := range loading {
			loading[j] = math.Sqrt(f.scales[h]) * rng.NormFloat64()
		}
	}
	f.begin(loadings)
	return f
}

// regrown keeps the first components, and adds up to a rank from what they leave
// unexplained. If the scales are learnt it adds only the first and those that stand out.
func (f *maskedFit) regrown(keep, rank, threads int) *maskedFit {
	g := &maskedFit{masked: f.masked, threads: threads, noise: f.noise, energy: math.Inf(1)}
	rows, columns := float64(f.view.Rows), float64(f.view.Columns)
	loadings := f.components(byColumn)[:keep]
	g.scales = slices.Clone(f.scales[:keep])
	if rank > keep {
		residual, counts := product(f.components(byRow)[:keep], loadings, f.sides()), f.view.counts()
		for j, column := range residual {
			floats.SubTo(column, f.view.Dense[j], floats.MulTo(column, column, counts[j]))
			if f.view.centre != nil {
				floats.AddScaled(column, -floats.Sum(column)/max(1, f.view.seen[j]), counts[j])
			}
			floats.Scale(1/f.view.coverage(), column)
		}
		left := newSpectrum(residual, threads)
		count := min(rank-keep, len(left.squares))
		if f.learnScales {
			threshold := newShrinkage(rows, columns).learntThreshold * floats.Sum(left.squares) / rows / columns
			count = min(count, max(1, slices.IndexFunc(left.squares, func(x float64) bool { return x <= threshold })))
		}
		for h, d := range left.directions(count, threads) {
			scale := math.Sqrt((left.squares[h] + left.floor + 1e-200) / rows / columns)
			g.scales = append(g.scales, scale)
			loadings = append(loadings, floats.ScaleTo(make([]float64, len(d[byColumn])), math.Sqrt(columns*scale), d[byColumn]))
		}
		if keep == 0 && f.learnNoise {
			g.noise = f.leastNoise() + floats.Sum(left.squares[count:])/rows/columns*min(1, f.view.coverage())/4
		}
	}
	for !f.learnScales && len(loadings) < rank {
		loadings, g.scales = append(loadings, make([]float64, f.view.Columns)), append(g.scales, f.system.scales[0])
	}
	g.begin(loadings)
	return g
}

func (m *masked) leastNoise() float64 { return quietestNoise * m.view.squares / m.view.observed }

// begin starts from loadings that are taken as known.
func (f *maskedFit) begin(loadings [][]float64) {
	if len(loadings) == 0 {
		return
	}
	b := &f.beliefs[byColumn]
	b.means, b.prior = slices.Concat(loadings...), mat.NewSymDense(len(loadings), nil)
	for h, first := range loadings {
		for _, second := range loadings[:h+1] {
			b.moments = append(b.moments, floats.MulTo(make([]float64, len(first)), first, second)...)
		}
		b.prior.SetSym(h, h, 1/f.scales[h])
	}
	f.beliefs[byRow].prior = b.prior
}

// update sets one side's posterior given the other's, and returns the expected squared
// error less the data's own sum of squares.
func (f *maskedFit) update(side int) (misfit float64) {
	b, other, g := &f.beliefs[side], f.beliefs[1-side], f.view.grids()[side]
	rank, items, weight := len(f.scales), f.sides()[side], f.beta/f.noise
	b.means, b.moments = g.sums.times(other.means, f.threads), g.counts.times(other.moments, f.threads)
	if f.view.centre != nil {
		f.absorbOffsets(side)
	}
	sums := make([][2]float64, tilesOf(items))
	parallel.For(f.threads, len(sums), func(_, t int) {
		matrix, pull, mean := make([]float64, rank*rank), make([]float64, rank), make([]float64, rank)
		for i := t * tile; i < min(items, (t+1)*tile); i++ {
			for h, at := 0, i; h < rank; h++ {
				for k := 0; k <= h; k, at = k+1, at+items {
					x := b.prior.At(h, k) + weight*b.moments[at]
					matrix[h*rank+k], matrix[k*rank+h] = x, x
				}
				pull[h] = b.means[h*items+i]
			}
			sums[t][0] -= invert(matrix, rank)
			for h, at := 0, i; h < rank; h++ {
				mean[h] = weight * floats.Dot(matrix[h*rank:][:rank], pull)
				b.means[h*items+i] = mean[h]
				for k := 0; k <= h; k, at = k+1, at+items {
					moment := matrix[h*rank+k] + mean[h]*mean[k]
					sums[t][1] += float64(1+min(1, h-k)) * moment * b.moments[at]
					b.moments[at] = moment
				}
			}
			sums[t][1] -= 2 * floats.Dot(mean, pull)
		}
	})
	if f.view.centre != nil && side == byRow {
		b.recentre(items)
	}
	b.total, b.logDets = mat.NewSymDense(rank, nil), 0
	for _, sum := range sums {
		b.logDets, misfit = b.logDets+sum[0], misfit+sum[1]
	}
	for h, at := 0, 0; h < rank; h++ {
		for k := 0; k <= h; k, at = k+1, at+items {
			b.total.SetSym(h, k, floats.Sum(b.moments[at:][:items]))
		}
	}
	return misfit
}

// invert replaces a positive definite matrix by its inverse, and returns its log determinant.
func invert(a []float64, n int) (logDet float64) {
	for k := range n {
		row, pivot := a[k*n:][:n], a[k*n+k]
		logDet, row[k] = logDet+math.Log(pivot), 1
		for j := range row {
			row[j] /= pivot
		}
		for i := range n {
			if other := a[i*n:][:n]; i != k {
				factor := other[k]
				other[k] = 0
				for j, x := range row {
					other[j] -= factor * x
				}
			}
		}
	}
	return logDet
}

// components gives one side's posterior means, the strongest first.
func (f *maskedFit) components(side int) [][]float64 {
	b, items := f.beliefs[side], f.sides()[side]
	if b.axes == nil {
		return nil
	}
	var turned mat.Dense
	turned.Mul(b.axes, mat.NewDense(len(f.scales), items, b.means))
	return slices.Collect(slices.Chunk(turned.RawMatrix().Data, items))
}

// Step implements [meanfield.State].
func (f *maskedFit) Step() float64 {
	before, misfit, divergence := f.energy, f.view.squares, 0.0
	if len(f.scales) > 0 {
		f.update(byRow)
		misfit += f.update(byColumn)
		if divergence = f.align(); math.IsNaN(divergence) {
			f.energy = divergence
			return divergence
		}
		f.measureShares()
	}
	if f.learnNoise {
		f.noise = max(misfit/f.view.freedom(), f.leastNoise())
	}
	f.energy = (f.beta*(f.view.freedom()*math.Log(2*math.Pi*f.noise)+misfit/f.noise)+divergence)/2 + f.beta*f.view.logJacobian
	// A learnt scale takes for ever to reach zero, so a move has to drop its component.
	rounding := 1e-14 * f.beta * f.view.squares / f.noise
	if math.Abs(before-f.energy) < rounding || f.learnScales && f.alive() < len(f.scales) {
		return 0
	}
	return min(before-f.energy, math.MaxFloat64)
}

func (f *maskedFit) measureShares() {
	f.shares = slices.Repeat([]float64{1}, len(f.scales))
	for side, b := range f.beliefs {
		for h, means := range f.components(side) {
			f.shares[h] *= floats.Dot(means, means) / mat.Inner(b.axes.RowView(h), b.total, b.axes.RowView(h))
		}
	}
}

// alive counts the components that the posterior keeps, which come first.
func (f *maskedFit) alive() (count int) {
	for count < len(f.shares) && f.shares[count] > deadShare {
		count++
	}
	return count
}

// FreeEnergy implements [meanfield.State].
func (f *maskedFit) FreeEnergy() float64 { return f.energy }

// Moves implements [meanfield.Mover]. They drop the weakest component, or start it anew.
func (f *maskedFit) Moves() (moves []meanfield.Move) {
	offer := func(keep, rank int) {
		moves = append(moves, func(o ondo.Options) meanfield.State { return f.regrown(keep, rank, o.Threads) })
	}
	switch alive, rank := f.alive(), len(f.scales); {
	case alive < rank && f.learnScales:
		offer(alive, alive)
	case !f.learnScales && rank > 0:
		offer(min(alive, rank-1), rank)
	case f.learnScales:
		if rank > 0 {
			offer(rank-1, rank-1)
		}
		if rank < f.rank {
			offer(rank, f.rank)
		}
	}
	return moves
}

// Solution implements [meanfield.State].
func (f *maskedFit) Solution() meanfield.Solution {
	solved, alive := f.newLowRank(f.energy), min(f.alive(), f.view.Rows, f.view.Columns)
	solved.learnt = ondo.Settings{noiseVar: ondo.Number(f.noise), priorScale: ondo.Number(slices.Clone(f.scales[:alive])...)}
	solved.exact = f.noise < 1.5*f.leastNoise()
	mean := product(f.components(byRow)[:alive], f.components(byColumn)[:alive], f.sides())
	solved.centre = f.view.recentred(mean)
	solved.decompose(mean, alive, f.threads)
	return solved
}

// product multiplies the components out, by column.
func product(scores, loadings [][]float64, sides [2]int) [][]float64 {
	columns := newColumns(sides[byRow], sides[byColumn])
	for j, column := range columns {
		for h, score := range scores {
			floats.AddScaled(column, loadings[h][j], score[:len(column)])
		}
	}
	return columns
}
