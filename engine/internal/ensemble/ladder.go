package ensemble

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/internal/trace"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

const (
	mostRungs = 512
	// cellWidth is that of a rung's histogram, over the widest gap beside the rung.
	cellWidth = 0.2
	// widestGap is the most that a gap is taken to measure.
	widestGap = 5
)

// Ladder is inverse temperatures that rise from 0, with what is known of the gaps
// between them.
type Ladder struct {
	Betas []float64
	// Spacing is the width wanted of a gap: its step in beta times the standard
	// deviation of the log-likelihood, if that is normal.
	Spacing float64
	// Gaps and samples are set by Measure.
	Gaps    []Gap
	samples []Sample
}

// Gap is what lies between two neighbouring rungs.
type Gap struct {
	// Logs is the log ratio of their normalisers: from all the runs, and then with
	// each left out.
	Logs []float64
	// Width and Logs are zero if a side has no samples. Guess then comes from the
	// other, and is zero if that has none either.
	Width, Guess float64
}

// Cells gives the width of each rung's histogram.
func (l *Ladder) Cells() []float64 {
	widths := make([]float64, len(l.Betas))
	for i, beta := range l.Betas {
		widths[i] = cellWidth / max(beta-l.Betas[max(0, i-1)], l.Betas[min(len(widths)-1, i+1)]-beta)
	}
	return widths
}

// Measure weighs the gaps from each rung's sample.
func (l *Ladder) Measure(samples []Sample, threads int) {
	l.samples, l.Gaps = samples, make([]Gap, len(l.Betas)-1)
	parallel.For(threads, len(l.Gaps), func(_, i int) {
		l.Gaps[i] = bridge(samples[i], samples[i+1], l.Betas[i+1]-l.Betas[i])
	})
}

// bridge is Bennett's acceptance ratio on histograms.
func bridge(hot, cold Sample, step float64) Gap {
	gap := Gap{Logs: make([]float64, 1+len(hot))}
	// The ratio of these two averages is the one sought at any shift, and varies
	// least when the shift is its logarithm.
	up := func(shift float64, accept func(float64) float64) *trace.Tally {
		return hot.Tally(trace.NewTally(len(hot)), func(logLik float64) float64 { return accept(step*logLik - shift) })
	}
	down := func(shift float64, accept func(float64) float64) *trace.Tally {
		return cold.Tally(trace.NewTally(len(hot)), func(logLik float64) float64 { return accept(shift - step*logLik) })
	}
	metropolis := func(logRatio float64) float64 { return min(0, logRatio) }
	barker := func(logRatio float64) float64 { return min(0, logRatio) - math.Log1p(math.Exp(-math.Abs(logRatio))) }
	plain := func(logRatio float64) float64 { return logRatio }
	shift := up(0, plain).Average(-1).Log
	if hot.Count() == 0 || math.IsInf(shift, 0) {
		shift = -down(0, plain).Average(-1).Log
	}
	if gap.Guess = shift; hot.Count() == 0 || cold.Count() == 0 {
		return gap
	}
	for range 8 {
		there, back, old := up(shift, barker), down(shift, barker), shift
		for i := range gap.Logs {
			gap.Logs[i] = old + there.Average(i-1).Log - back.Average(i-1).Log
		}
		if shift = gap.Logs[0]; math.Abs(shift-old) < 0.3 {
			break
		}
	}
	for i, log := range gap.Logs {
		if math.IsInf(log, 0) { // one run alone has found where the likelihood is positive
			gap.Logs[i] = shift - widestGap
		}
	}
	accepted := math.Exp((up(shift, metropolis).Average(-1).Log + down(shift, metropolis).Average(-1).Log) / 2)
	gap.Guess = gap.Logs[0]
	gap.Width = min(widestGap, 2*math.Sqrt2*math.Erfcinv(min(1, accepted))) + 1e-6
	return gap
}

// Measured reports whether every gap has been weighed.
func (l *Ladder) Measured() bool {
	return l.Gaps != nil && !slices.ContainsFunc(l.Gaps, func(g Gap) bool { return g.Width == 0 })
}

// LogTotal is a rung's log normaliser over the prior's, leaving a run out unless
// without is negative.
func (l *Ladder) LogTotal(rung, without int) (total float64) {
	for _, gap := range l.Gaps[:rung] {
		total += gap.Logs[1+without]
	}
	return total
}

// At weighs any inverse temperature up to the top, from the nearest rung. It
// implements [Scheme].
func (l *Ladder) At(beta float64) []ondo.Weight {
	rung := l.Nearest(beta)
	if !l.Measured() {
		return nil
	}
	sample, step := l.samples[rung], beta-l.Betas[rung]
	tally := sample.Tally(trace.NewTally(len(sample)), func(logLik float64) float64 { return step * logLik })
	return Weights(tally, len(sample), func(without int) float64 { return l.LogTotal(rung, without) })
}

// Nearest is the rung closest to an inverse temperature, by ratio.
func (l *Ladder) Nearest(beta float64) int {
	above, _ := slices.BinarySearch(l.Betas, beta)
	if above == len(l.Betas) || above > 0 && beta == 0 || above > 1 && beta*beta < l.Betas[above]*l.Betas[above-1] {
		return above - 1
	}
	return above
}

// Better returns a ladder of evenly wide gaps, or nil if this one is worth keeping.
func (l *Ladder) Better() *Ladder {
	if !l.Measured() {
		return nil
	}
	widths := make([]float64, len(l.Gaps))
	for i, gap := range l.Gaps {
		widths[i] = gap.Width
	}
	reach := floats.CumSum(slices.Clone(widths), widths)
	total := reach[len(reach)-1]
	betas := make([]float64, min(mostRungs, max(3, 1+int(math.Ceil(total/l.Spacing)))))
	// A first gap that is wide because much of the prior is impossible cannot be narrowed.
	widest := floats.Max(widths[min(len(widths)-1, l.impossible()):])
	if widest < 1.5*max(l.Spacing, total/float64(len(betas)-1)) && 3*len(l.Betas) <= 4*len(betas)+3 {
		return nil
	}
	if l.impossible() > 0 {
		floats.AddConst(min(0, l.Spacing-widths[0]), reach)
		widths[0], total = reach[0], reach[len(reach)-1]
		betas = betas[:min(len(betas), max(3, 1+int(math.Ceil(total/l.Spacing))))]
	}
	for i := 1; i < len(betas)-1; i++ {
		wanted := total * float64(i) / float64(len(betas)-1)
		gap, _ := slices.BinarySearch(reach, wanted)
		low, high, part := l.Betas[gap], l.Betas[gap+1], 1-(reach[gap]-wanted)/widths[gap]
		switch {
		case low > 0:
			betas[i] = low * math.Pow(high/low, part)
		case widths[gap] > 2*l.Spacing:
			// The prior is far off, by an unknown number of decades.
			betas[i] = high * math.Pow(1e-3, 1-part)
		default:
			betas[i] = high * part
		}
	}
	betas[len(betas)-1] = l.Betas[len(l.Betas)-1]
	return &Ladder{Betas: betas, Spacing: l.Spacing}
}

// impossible is 1 if the first gap owes most of its width to draws from the prior
// that have no likelihood, and otherwise 0.
func (l *Ladder) impossible() int {
	possible := l.samples[0].Tally(trace.NewTally(len(l.samples[0])), func(logLik float64) float64 { return 0 * logLik })
	if width := 2 * math.Sqrt2 * math.Erfcinv(math.Exp(possible.Average(-1).Log)); min(widestGap, width) > 0.7*l.Gaps[0].Width {
		return 1
	}
	return 0
}
