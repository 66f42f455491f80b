package hmm

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// smoothed is the mean over the draws of what they say of the new rows.
type smoothed struct {
	// marginals is by row. logDensity is of each row given those before it, and wild is its probability of being so.
	marginals, logDensity, wild []float64
	// last has each draw's probabilities at the last row.
	last [][]float64
}

// smooth returns early if the context ends.
func (r *newRows) smooth(ctx context.Context, threads int) smoothed {
	// A fixed number of groups keeps the sums the same on any number of threads.
	const groups = 2
	rows, k, draws := r.own.Len(), r.own.states, r.fitted.Draws
	var sums [groups]smoothed
	last := make([][]float64, len(draws))
	parallel.For(threads, groups, func(_, group int) {
		sum := smoothed{
			marginals: make([]float64, rows*k), wild: make([]float64, rows),
			logDensity: slices.Repeat([]float64{-math.MaxFloat64}, rows),
		}
		f := &filter{newRows: r, shares: make([]float64, r.whole.Len()*k)}
		for i := group; i < len(draws) && ctx.Err() == nil; i += groups {
			f.run(draws[i], r.fitted.Last[i])
			f.addTo(sum)
			last[i] = slices.Clone(f.shares[len(f.shares)-k:])
		}
		sums[group] = sum
	})
	mean, share := sums[0], 1/float64(len(draws))
	floats.Scale(share, floats.AddTo(mean.marginals, mean.marginals, sums[1].marginals))
	floats.Scale(share, floats.AddTo(mean.wild, mean.wild, sums[1].wild))
	for row, log := range sums[1].logDensity {
		mean.logDensity[row] = numerics.LogAdd(mean.logDensity[row], log) + math.Log(share)
		if !slices.ContainsFunc(r.own.table.Columns, func(column []float64) bool { return !math.IsNaN(column[row]) }) {
			mean.logDensity[row] = 0 // exactly, for an empty row
		}
	}
	mean.last = last
	return mean
}

// filter works on the whole of the rows, for one draw at a time.
type filter struct {
	*newRows
	chain chain
	// shares has each state's probability at each row.
	shares []float64
}

// run is given the states' probabilities at the fit's last row.
func (f *filter) run(eta, last []float64) {
	c := &f.chain
	if c.set(f.whole, eta); f.history > 0 {
		c.known, c.knownRow = last, f.history-1
	}
	c.marginals(f.shares)
}

func (f *filter) addTo(sum smoothed) {
	floats.Add(sum.marginals, f.shares[f.history*f.whole.states:])
	g := f.whole.model.segments
	for index := range g.tiles() {
		for column, log := range f.chain.logPredictive(index) {
			if row := g.rowsIn(index)[column] - f.history; row >= 0 {
				sum.logDensity[row] = numerics.LogAdd(sum.logDensity[row], log)
			}
		}
	}
	if f.whole.Wild {
		tame := f.chain.weighRows().tame[f.history:f.whole.Len()]
		floats.Add(sum.wild, lists.Map(tame, func(chance float64) float64 { return 1 - chance }))
	}
}
