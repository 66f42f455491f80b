package trend

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/simd"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// marginals is what the Cauchy smoother's backward pass finds, at the knots shown.
type marginals struct {
	*cauchy
	lattice   *lattice
	shown     knots
	summaries []loss.Summary
	// low and high are nil unless intervals are wanted.
	low, high []float64
	future    [][2]float64
	// jumps holds the probability that the step to each observed knot is a change.
	jumps   []float64
	windows []window
	work    [2][]float64
}

func (c *cauchy) marginals(ctx context.Context, intervals bool) (*marginals, error) {
	g, err := c.refine(ctx)
	if err != nil {
		return nil, err
	}
	m := &marginals{cauchy: c, lattice: c.lattice(g), shown: c.shown(), jumps: make([]float64, c.seen.len())}
	m.summaries, m.work = make([]loss.Summary, m.shown.len()), [2][]float64{simd.Aligned(m.lattice.width), make([]float64, 2*m.lattice.width)}
	if intervals {
		m.low, m.high = make([]float64, m.shown.len()), make([]float64, m.shown.len())
	}
	solver := transfer.Solver{Memory: latticeMemory}
	if _, err := solver.Replay(ctx, m.lattice, transfer.SumProduct, m.lattice.backward(m.visit)); err != nil {
		return nil, err
	}
	m.windows = append([]window{}, findWindows(m.jumps)...)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.windows = m.windows
	return m, nil
}

func (m *marginals) visit(k link) {
	l, knot := m.lattice, m.seenAt(k.knot)
	g := loss.Grid{Low: float64(l.cells[k.knot].first) * l.pitch, Step: l.pitch, Density: k.marginal}
	if m.summaries[knot] = g.Summary(); m.low != nil {
		m.low[knot], m.high[knot] = g.Quantile(0.025), g.Quantile(0.975)
	}
	for other := 0; k.knot == 0 && other < knot; other++ {
		m.beyond(g, knot, other)
	}
	if k.after == nil {
		for other := knot + 1; other < m.shown.len(); other++ {
			m.beyond(g, knot, other)
		}
		return
	}
	m.jumps[k.knot+1] = m.jump(k)
	for other := knot + 1; other < m.seenAt(k.knot+1); other++ {
		m.between(k, other)
	}
}

// jump is the probability that the next step is a change: longer than the noise's
// standard deviation, and than 19 steps in 20.
func (m *marginals) jump(k link) float64 {
	l, gap := m.lattice, m.lattice.gap(k.knot+1)
	from, to := l.cells[k.knot+1], l.cells[k.knot]
	short := int(min(1e15, max(math.Sqrt(m.noise), 12.7*m.scale*gap)/l.pitch))
	taps, least := m.work[1][:copy(m.work[1], l.between(kernel{gap: gap}, from, to))], to.first-(from.first+from.count-1)
	clear(taps[min(len(taps), max(0, -short-least)):min(len(taps), max(0, short-least+1))])
	far := m.work[0][:to.count]
	simd.Toeplitz(far, k.after, taps, false)
	return floats.Dot(far, k.before) / floats.Sum(k.marginal)
}

// between summarises a knot with no value, on the cells of its observed neighbours.
func (m *marginals) between(k link, knot int) {
	l, time := m.lattice, m.shown.time[knot]
	here, next := l.cells[k.knot], l.cells[k.knot+1]
	runs := []cells{here, next}
	slices.SortFunc(runs, func(a, b cells) int { return a.first - b.first })
	// The level can wander beyond them by some widths of a step.
	margin := int(min(mostCells, 8*m.scale*l.gap(k.knot+1)/l.pitch))
	if span := max(runs[0].count, runs[1].first+runs[1].count-runs[0].first); span < 4*mostCells {
		runs = []cells{{runs[0].first - margin, simd.Whole(span + 2*margin)}}
	}
	var levels, weights []float64
	for _, run := range runs {
		forward, back := make([]float64, run.count), make([]float64, run.count)
		simd.Toeplitz(forward, k.before, l.between(kernel{gap: time - l.time[k.knot]}, here, run), false)
		simd.Toeplitz(back, k.after, l.between(kernel{gap: l.time[k.knot+1] - time}, next, run), false)
		for j := range forward {
			levels, weights = append(levels, float64(run.first+j)*l.pitch), append(weights, forward[j]*back[j])
		}
	}
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, levels, weights) }
	if g := (loss.Grid{Low: levels[0], Step: l.pitch, Density: weights}); len(runs) == 1 {
		m.summaries[knot], quantile = g.Summary(), g.Quantile
	} else {
		m.summaries[knot] = loss.OfAtoms(levels, weights)
	}
	if m.low != nil {
		m.low[knot], m.high[knot] = quantile(0.025), quantile(0.975)
	}
}

// beyond summarises a knot outside the observed ones from the marginal at the nearest.
// Its level has no mean or variance, so it takes that knot's estimates, and half of a
// 68% interval for its standard deviation.
func (m *marginals) beyond(g loss.Grid, nearest, knot int) {
	width := m.scale * math.Abs(m.shown.time[knot]-m.shown.time[nearest])
	m.summaries[knot] = m.summaries[nearest]
	m.summaries[knot].SD = (spread(g, width, 0.8413) - spread(g, width, 0.1587)) / 2
	if m.low != nil {
		m.low[knot], m.high[knot] = spread(g, width, 0.025), spread(g, width, 0.975)
	}
	if knot >= m.all.len() {
		noisy := blurred(g, math.Sqrt(m.noise))
		m.future = append(m.future, [2]float64{spread(noisy, width, 0.025), spread(noisy, width, 0.975)})
	}
}

// blurred is the distribution after normal noise is added.
func blurred(g loss.Grid, sd float64) loss.Grid {
	margin := int(5 * sd / g.Step)
	wide := loss.Grid{Low: g.Low - float64(margin)*g.Step, Step: g.Step, Density: make([]float64, simd.Whole(len(g.Density)+2*margin))}
	taps := make([]float64, len(wide.Density)+len(g.Density))
	for i := range taps {
		taps[i] = distuv.UnitNormal.Prob(float64(i-len(g.Density)+1-margin) * g.Step / sd)
	}
	simd.Toeplitz(wide.Density, g.Density, taps, false)
	return wide
}

// spread is a quantile after a Cauchy step is added.
func spread(g loss.Grid, width, p float64) float64 {
	tail, total := width*math.Tan(math.Pi*(p-0.5)), floats.Sum(g.Density)
	low, high := g.Low+tail, g.Low+g.Step*float64(len(g.Density))+tail
	for range 16 {
		middle, below := (low+high)/2, 0.0
		for j, weight := range g.Density {
			below += weight * (0.5 + math.Atan((middle-g.Low-g.Step*float64(j))/width)/math.Pi)
		}
		if below < p*total {
			low = middle
		} else {
			high = middle
		}
	}
	return (low + high) / 2
}

// Describe implements [ondo.Describer].
func (c *cauchy) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	m, err := c.marginals(r.Context, r.Detail)
	if err != nil {
		return
	}
	p := portrait{Comparison: loss.Of(m.summaries), low: m.low, high: m.high, future: m.future, changes: []Change{}}
	if r.Estimator == ondo.MAP || r.Detail && c.seen.len() <= comparedKnots {
		best, err := c.best(r.Context)
		if err != nil {
			return
		}
		path, seen := make([]float64, m.shown.len()), 0
		for knot := range path {
			if seen+1 < len(best) && c.seenAt(seen+1) == knot {
				seen++
			}
			path[knot] = best[seen]
		}
		p.Estimates[ondo.MAP] = path
	}
	for _, w := range probable(m.windows) {
		change, before, after := c.change(w, c.seenAt), m.summaries[c.seenAt(w.first-1)], m.summaries[c.seenAt(w.last)]
		change.Size, change.SizeSD = after.Median-before.Median, math.Hypot(before.SD, after.SD)
		p.changes, p.changeKnots = append(p.changes, change), append(p.changeKnots, c.seenAt(w.peak))
	}
	c.describe(result, r, p)
	result.Estimate["grid"] = map[string]any{"step": c.grid.pitch, "points": m.lattice.width}
	if c.grid.change > c.tolerance() {
		result.Trusted = false
		result.Warnings = append(result.Warnings, fmt.Sprintf("The free energy had not settled on the finest grid, of %d points. "+
			"The level hardly moves at this step-scale, so the prior segments suits the series better.", m.lattice.width))
	}
}
