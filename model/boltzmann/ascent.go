package boltzmann

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// prior is the standard deviations of couplings between visible units, and to hidden ones.
type prior struct{ direct, latent float64 }

// precisions gives a field the room to offset its unit's couplings, as sparse data need.
func (p prior) precisions(m machine) []float64 {
	precisions := make([]float64, len(m.terms))
	m.links(func(term, unit, other int) {
		switch {
		case other < 0:
			precisions[term] = 1 / (4 + float64(m.visible)/4)
		case unit < m.visible:
			precisions[term] = 1 / (p.direct * p.direct)
		default:
			precisions[term] = 1 / (p.latent * p.latent)
		}
	})
	return precisions
}

// logDensity leaves out a factor of the root of 2 pi for each term.
func (p prior) logDensity(m machine) (log float64) {
	for term, precision := range p.precisions(m) {
		log += (math.Log(precision) - precision*m.terms[term]*m.terms[term]) / 2
	}
	return log
}

// ascent climbs to the most probable terms by Fisher's scoring. Once its context ends
// it does no more work, and what it holds means nothing.
type ascent struct {
	*model
	machine
	prior
	ctx  context.Context
	wish *wishes
	rng  *rand.Rand
	free freePhase

	completions []completion
	// clamped sums the rows' log weights, and slope is that of the log posterior.
	clamped float64
	slope   []float64
	// runs has the free phase's means.
	runs [][]float64
	// curvature is the posterior's precision, as it was when last measured.
	curvature cholesky
	// travelled is the way gone since, in standard deviations of one row's log weight.
	travelled float64
	// peaked is false if the curvature at the top could not be measured.
	peaked bool
	// meanFieldLogZ is set only by that engine.
	meanFieldLogZ float64
}

// rowCount leaves out the empty rows.
func (m *model) rowCount() float64 { return floats.Sum(m.counts) }

// stepCost is roughly the nanoseconds of one step of the climb.
func (a *ascent) stepCost() float64 {
	terms := float64(len(a.terms))
	cost := terms*terms*terms/20 + 2e4
	for _, c := range a.completions {
		cost += 12 * float64(len(c.patterns)) * terms
	}
	if p, sampled := a.free.(*population); sampled {
		return cost + 10*float64(p.size())*terms
	}
	return cost + float64(a.visible*(a.hidden()+3)*(a.hidden()+3)<<a.visible)/4
}

// moveTo measures both phases at a machine.
func (a *ascent) moveTo(m machine) {
	a.machine = m
	a.free.follow(a.ctx, m)
	if a.completions == nil || !a.listable() {
		a.completions = a.complete(m, a.rng)
	}
	a.wish.work += a.stepCost()
	a.slope, a.runs = make([]float64, len(m.terms)), a.free.means()
	a.clamped = a.clamp(m, a.completions, a.slope)
	for _, mean := range a.runs {
		floats.AddScaled(a.slope, -a.rowCount()/float64(len(a.runs)), mean)
	}
	for term, precision := range a.precisions(m) {
		a.slope[term] = a.wish.beta*a.slope[term] - precision*m.terms[term]
	}
}

// covariance is that of the products. On the way up, walkers may lack a pattern that the
// data have, and would call for a vast step towards it; so the data's patterns join them.
func (a *ascent) covariance(thorough bool) *mat.SymDense {
	p, sampled := a.free.(*population)
	if !sampled {
		return a.free.(*enumeration).covariance(a.ctx)
	}
	terms := len(a.terms)
	most := 1000 + 2*terms
	if thorough {
		most = max(4*most, int(4e9)/terms/terms)
	}
	patterns := p.leading(most)
	if !thorough {
		patterns = append(patterns, a.dataPatterns(len(patterns))...)
	}
	if a.hidden() == 0 {
		return a.countedCovariance(a.ctx, patterns, a.wish.Threads)
	}
	return a.scatter(a.ctx, []completion{tally(patterns)}, []float64{1}, a.wish.Threads)
}

// dataPatterns spreads a number of patterns evenly over the rows, each with its likeliest completion.
func (a *ascent) dataPatterns(count int) (patterns []pattern) {
	due, each := a.rng.Float64(), float64(count)/a.rowCount()
	for i, c := range a.completions {
		for due += each * a.counts[i]; due >= 1; due-- {
			patterns = append(patterns, c.patterns[floats.MaxIdx(c.shares)])
		}
	}
	return patterns
}

// measureCurvature takes off what the missing cells would have told. Away from the top,
// or by Monte Carlo error, that can be more than there is; it then takes off less, and
// reports false.
func (a *ascent) measureCurvature(thorough bool) (whole bool) {
	full, precisions := a.covariance(thorough), a.precisions(a.machine)
	if a.travelled = 0; a.ctx.Err() != nil {
		full.Zero() // it is unfinished, and might not factorise
	}
	full.ScaleSym(a.wish.beta*a.rowCount(), full)
	for term, precision := range precisions {
		// The factor outweighs rounding, however many the rows.
		full.SetSym(term, term, full.At(term, term)*(1+1e-10)+precision)
	}
	if thorough && slices.ContainsFunc(a.kinds, func(r row) bool { return r.missing != 0 }) {
		lost, left := a.scatter(a.ctx, a.completions, a.counts, a.wish.Threads), mat.NewSymDense(len(precisions), nil)
		for share := 1.0; share > 0; share -= 0.25 {
			left.ScaleSym(-share*a.wish.beta, lost)
			if left.AddSym(left, full); a.curvature.factorise(left) {
				return share == 1
			}
		}
		a.curvature.factorise(full)
		return false
	}
	return a.curvature.factorise(full)
}

// newton gives the step that a slope calls for, and its squared length in posterior
// standard deviations.
func (a *ascent) newton(slope []float64) (step []float64, square float64) {
	step = slices.Clone(slope)
	a.curvature.solve(step)
	return step, floats.Dot(step, slope)
}

// noise is the part of newton's square that the scatter of some runs explains.
func (a *ascent) noise(runs [][]float64) (square float64) {
	count, scale := float64(len(runs)), a.wish.beta*a.rowCount()
	for i := 1; i < len(runs); i += 2 {
		_, gap := a.newton(floats.SubTo(make([]float64, len(a.terms)), runs[i], runs[i-1]))
		square += gap * scale * scale / (count * count)
	}
	return square
}

// advance takes as much of a step as gains, and returns that share.
func (a *ascent) advance(step []float64, square, longest float64) float64 {
	for length := longest; length > 1e-4*longest && a.ctx.Err() == nil; length /= 2 {
		next := a.moved(length, step)
		ratio := a.free.logRatio(next)
		if math.IsNaN(ratio) {
			continue
		}
		likelihood := a.clamp(next, a.completions, nil) - a.clamped - a.rowCount()*ratio
		gain := a.wish.beta*likelihood + a.logDensity(next) - a.logDensity(a.machine)
		if gain > 0.2*length*square && a.venture(next, step, square) {
			return length
		}
	}
	a.moveTo(a.machine)
	return 0
}

// venture moves, and comes back if the slope there is far steeper the other way. Walkers
// cannot foresee a mode that a step creates, until their sweeps fall into it.
func (a *ascent) venture(next machine, step []float64, square float64) bool {
	p, sampled := a.free.(*population)
	if !sampled {
		a.moveTo(next)
		return true
	}
	before, back := *a, p.mark()
	if a.moveTo(next); floats.Dot(a.slope, step) > -2*square {
		return true
	}
	*a = before
	back()
	return false
}

// climb stops when the square of the step that is left is below enough, or is lost in noise.
func (a *ascent) climb(enough float64, limit int) {
	exact := a.wish.enumerates
	length, longest := 1.0, 1.0
	if !exact {
		longest = 0.7 // a whole step would add as much noise as it takes away
	}
	for i := 0; i < limit && a.ctx.Err() == nil; i++ {
		if exact || a.curvature.upper == nil || a.travelled > 1 || length < 0.05 {
			a.measureCurvature(false)
		}
		step, square := a.newton(a.slope)
		if square < enough+2.5*a.noise(a.runs) {
			return
		}
		divergence := square / a.wish.beta / a.rowCount()
		if length = a.advance(step, square, min(longest, 1/math.Sqrt(divergence))); length == 0 && exact {
			return
		}
		a.travelled += length * math.Sqrt(divergence)
	}
}

// How many walkers a population has: at first, for each row in the end, and at most.
const (
	firstWalkers  = 4096
	walkersPerRow = 8
	mostWalkers   = 1 << 18
)

// learn climbs, and returns the noise that is left in the terms. A population grows as the
// top nears, and its last steps shrink so as to average their noise.
func (a *ascent) learn() (noise float64) {
	if a.wish.enumerates {
		a.climb(1e-3, 200)
		a.peaked = a.measureCurvature(true)
		return 0
	}
	a.climb(1, 60)
	a.enlarge(func() { a.climb(1, 12) })
	a.measureCurvature(false)
	const steps = 10
	averages := make([][]float64, len(a.runs))
	for i := range averages {
		averages[i] = make([]float64, len(a.terms))
	}
	for i := 0; i < steps && a.ctx.Err() == nil; i++ {
		for run, mean := range a.runs {
			floats.AddScaled(averages[run], 1/float64(steps), mean)
		}
		step, square := a.newton(a.slope)
		a.advance(step, square, 1.4/float64(i+2))
	}
	a.peaked = a.measureCurvature(true)
	return a.noise(averages)
}

// enlarge doubles a population until it suits the number of rows.
func (a *ascent) enlarge(then func()) {
	p, sampled := a.free.(*population)
	for sampled && p.size() < min(mostWalkers, int(walkersPerRow*a.wish.beta*a.rowCount())) && a.ctx.Err() == nil {
		p.multiply(2)
		a.moveTo(a.machine)
		then()
	}
}

// variances are the terms', under the normal approximation.
func (a *ascent) variances() []float64 { return a.curvature.inverseDiagonal(a.wish.Threads) }

// leastScale is the narrowest prior that is learnt.
const leastScale = 0.01

// rescale moves the scales that are learnt towards the greatest evidence, by MacKay's
// rule, and reports whether they have settled.
func (a *ascent) rescale() bool {
	var squares, determined [2]float64
	variances, precisions := a.variances(), a.precisions(a.machine)
	a.links(func(term, unit, other int) {
		if kind := min(1, unit/a.visible); other >= 0 {
			squares[kind] += a.terms[term] * a.terms[term]
			determined[kind] += 1 - variances[term]*precisions[term]
		}
	})
	settled := true
	for kind, scale := range []*float64{&a.direct, &a.latent} {
		if a.wish.learnt[kind] && determined[kind] > 0 {
			next := min(max(math.Sqrt(squares[kind]/determined[kind]), leastScale), 10)
			if math.Abs(math.Log(next / *scale)) > 0.02 {
				*scale, settled = next, false
			}
		}
	}
	return settled
}
