package boltzmann

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/linalg"
)

// freePhase is the distribution of the visible units when a machine runs free.
type freePhase interface {
	// moveTo gives that of a machine with the same units.
	moveTo(context.Context, machine) freePhase
	// logRatio is the log partition function of a machine nearby, less that of its own.
	// It is NaN if that is too far to tell.
	logRatio(machine) float64
	// means has each independent run's mean products; an exact phase is one run.
	means() [][]float64
	// each visits patterns whose shares add up to 1.
	each(visit func(p pattern, share float64))
}

// optimiser finds the posterior mode of the terms by Fisher scoring. The length of a step is measured by
// its Newton decrement: its square in posterior standard deviations, which is twice what it should gain.
type optimiser struct {
	*learner
	machine
	prior   prior
	rng     *rand.Rand
	clamped clampedPhase
	free    freePhase
	// gradient is that of the log posterior, and freeMeans has each run's part of it.
	gradient  []float64
	freeMeans [][]float64
	// precision is the Cholesky factor of the posterior's, as it was when last measured, and travelled is
	// the way gone since, in standard deviations of one row's log weight.
	precision []float64
	travelled float64
	// meanFieldLogZ is set only by that engine.
	meanFieldLogZ float64
}

// newOptimiser starts at a machine, or at where the mean field goes from it.
func (l *learner) newOptimiser(p prior, start machine, options ondo.Options) *optimiser {
	o := &optimiser{learner: l, prior: p, rng: options.Stream("missing", 0), free: new(enumeration)}
	if l.usesMeanField() {
		start, o.meanFieldLogZ = o.meanField(start)
	}
	if !l.enumerates {
		o.free = newPopulation(start, learningRuns, firstParticles/learningRuns, options)
	}
	o.moveTo(start)
	return o
}

// population is the free phase, if that is not enumerated.
func (o *optimiser) population() *population { return o.free.(*population) }

// weight is the number of rows, tempered.
func (l *learner) weight() float64 { return l.beta * l.total }

// stepCost is roughly the nanoseconds of one step: a factorisation, and both phases.
func (o *optimiser) stepCost() float64 {
	terms := float64(len(o.terms))
	cost := 2e4 + terms*terms*terms/20 + 12*float64(len(o.clamped.patterns))*terms
	if o.enumerates {
		return cost + float64(o.visible*(o.hidden()+3)*(o.hidden()+3)<<o.visible)/4
	}
	return cost + 10*float64(o.population().size())*terms
}

// moveTo measures both phases at a machine.
func (o *optimiser) moveTo(m machine) {
	if o.clamped.patterns == nil || !o.listable() {
		o.clamped = o.complete(m, o.rng)
	}
	o.machine, o.clamped, o.free = m, o.clamped.at(m, o.task.Threads), o.free.moveTo(o.ctx, m)
	o.work += o.stepCost()
	o.gradient, o.freeMeans = o.clamped.sumProducts(m, o.task.Threads), o.free.means()
	for _, mean := range o.freeMeans {
		floats.AddScaled(o.gradient, -o.total/float64(len(o.freeMeans)), mean)
	}
	for term, precision := range o.prior.precisions(m) {
		o.gradient[term] = o.beta*o.gradient[term] - precision*m.terms[term]
	}
}

// measurePrecision, if thorough, takes off the information that the missing cells would have given (Louis
// 1982). Away from the mode, or by Monte Carlo error, that can be more than there is; it then takes off
// less, and reports false.
func (o *optimiser) measurePrecision(thorough bool) (whole bool) {
	full, n := o.information(thorough), len(o.terms)
	floats.Scale(o.weight(), full)
	for term, precision := range o.prior.precisions(o.machine) {
		// The factor outweighs rounding, however many the rows.
		full[linalg.Index(term, term)] = full[linalg.Index(term, term)]*(1+1e-10) + precision
	}
	o.precision, o.travelled = full, 0
	incomplete := o.clamped.incomplete()
	if !thorough || incomplete == nil {
		return linalg.Cholesky(full, n)
	}
	lost := o.scatter(o.ctx, incomplete, o.task.Threads)
	for _, share := range []float64{1, 0.75, 0.5, 0.25, 0} {
		o.precision = floats.AddScaledTo(make([]float64, len(full)), full, -share*o.beta, lost)
		if linalg.Cholesky(o.precision, n) {
			return share == 1
		}
	}
	return false
}

// newton gives the step that a gradient calls for, and its decrement.
func (o *optimiser) newton(gradient []float64) (step []float64, decrement float64) {
	step = slices.Clone(gradient)
	linalg.Solve(o.precision, step)
	return step, floats.Dot(step, gradient)
}

// noise is the part of the decrement that the scatter of some runs' free means explains.
func (o *optimiser) noise(runs [][]float64) (decrement float64) {
	scale := o.weight() / float64(len(runs))
	for i := 1; i < len(runs); i += 2 {
		_, gap := o.newton(floats.SubTo(o.zeros(), runs[i], runs[i-1]))
		decrement += gap * scale * scale
	}
	return decrement
}

// lineSearch halves a step until it gains enough, takes it, and returns its length.
func (o *optimiser) lineSearch(step []float64, decrement, longest float64) float64 {
	// A whole step on a quadratic gains half of what the gradient promises; Armijo's rule asks for less.
	const armijo, shortest = 0.2, 1e-4
	before := *o
	for length := longest; length > shortest*longest && o.ctx.Err() == nil; length /= 2 {
		next := o.moved(length, step)
		ratio := o.free.logRatio(next)
		if math.IsNaN(ratio) {
			continue
		}
		likelihood := o.clamped.at(next, o.task.Threads).logWeight() - o.clamped.logWeight() - o.total*ratio
		gain := o.beta*likelihood + o.prior.logDensity(next) - o.prior.logDensity(o.machine)
		if !(gain > armijo*length*decrement) {
			continue
		}
		// Particles cannot foresee a mode that a step creates, until their sweeps fall into it. The
		// gradient is then far steeper the other way, and the step is undone.
		o.moveTo(next)
		if o.enumerates || floats.Dot(o.gradient, step) > -2*decrement {
			return length
		}
		*o = before
	}
	o.moveTo(o.machine)
	return 0
}

// optimise takes up to limit steps, and stops when the decrement is below enough, or is lost in noise.
func (o *optimiser) optimise(enough float64, limit int) {
	// The noise is measured from four pairs of runs, so chance often doubles it. A step that had to be
	// cut to under stalled shows that the precision is out of date.
	const noiseMargin, stalled = 2.5, 0.05
	length, longest := 1.0, 1.0
	if !o.enumerates {
		longest = 0.7 // a whole step would add as much noise as it takes away
	}
	for i := 0; i < limit && o.ctx.Err() == nil; i++ {
		outdated := o.precision == nil || o.travelled > 1 || length < stalled
		if o.enumerates || outdated {
			o.measurePrecision(false)
		}
		step, decrement := o.newton(o.gradient)
		if decrement < enough+noiseMargin*o.noise(o.freeMeans) {
			return
		}
		distance := math.Sqrt(decrement / o.weight())
		length = o.lineSearch(step, decrement, min(longest, 1/distance))
		if length == 0 && o.enumerates {
			return
		}
		o.travelled += length * distance
	}
}

// converge optimises to the end. A population grows as the mode nears, and its last steps shrink so as to
// average their noise (Robbins and Monro 1951); it returns each run's free means, averaged over those.
func (o *optimiser) converge() (averages [][]float64) {
	if o.enumerates {
		o.optimise(1e-3, 200)
		return nil
	}
	o.optimise(1, 60)
	for o.enlarge() {
		o.optimise(1, 12)
	}
	o.measurePrecision(false)
	const steps = 10
	averages = slices.Collect(slices.Chunk(make([]float64, learningRuns*len(o.terms)), len(o.terms)))
	for i := 0; i < steps && o.ctx.Err() == nil; i++ {
		for run, mean := range o.freeMeans {
			floats.AddScaled(averages[run], 1.0/steps, mean)
		}
		step, decrement := o.newton(o.gradient)
		o.lineSearch(step, decrement, 1.4/float64(i+2))
	}
	return averages
}

// enlarge doubles a population that is too small for the number of rows, and reports whether it did.
func (o *optimiser) enlarge() bool {
	wanted := min(mostParticles, int(particlesPerRow*o.weight()))
	if o.enumerates || o.population().size() >= wanted || o.ctx.Err() != nil {
		return false
	}
	o.population().double()
	o.moveTo(o.machine)
	return true
}
