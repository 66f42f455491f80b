package factor

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// gamma is variational Bayes for the poisson family (Cemgil 2009). Every score and loading has a
// gamma posterior, whose shape is the prior's plus the counts that it takes.
type gamma struct {
	*system
	learnScale bool
	// thorough asks for more starts and moves than the cost of a pass would allow.
	thorough bool
	// exhausted is the least free energy at which an earlier thorough search ran out of moves, and last that at
	// which this search last asked for some.
	exhausted, last float64
	// floor holds the prior's shape for each item: the rows, then the columns.
	floor []float64
	// scratch holds workspaces.
	scratch sync.Pool
}

func (s *system) newGamma(learnScale bool) *gamma {
	floor := slices.Concat(slices.Repeat(s.shapes[:1], s.model.Rows), slices.Repeat(s.shapes[1:], s.model.Columns))
	return &gamma{system: s, learnScale: learnScale, floor: floor, exhausted: math.Inf(1)}
}

// exposure is that of one cell, tempered.
func (s *system) exposure() float64 { return s.beta * s.scatter.exposure() }

// events is roughly the number that the components share.
func (s *system) events() float64 { return s.exposure() * s.poisson.total }

type workspace struct {
	*pass
	logs, weights, spare []float64
}

// eachComponent shares the components among the threads, if they are long.
func (g *gamma) eachComponent(w *workspace, do func(h int)) {
	const long = 2048 // weights, below which starting a goroutine would cost as much as the work
	parallel.For(parallel.Threads(w.threads, g.rank*len(g.floor)/(2*long)), g.rank, func(_, h int) { do(h) })
}

func (g *gamma) zeros() []float64 { return make([]float64, g.rank*len(g.floor)) }

// part gives one component of a factor, with its two sides end to end.
func (g *gamma) part(factor []float64, h int) []float64 {
	return factor[h*len(g.floor):][:len(g.floor)]
}

func (g *gamma) borrow(threads int, use func(*workspace)) {
	w, ok := g.scratch.Get().(*workspace)
	if !ok {
		w = &workspace{g.poisson.newPass(g.scatter, g.rank, threads), g.zeros(), g.zeros(), g.zeros()}
	}
	use(w)
	g.scratch.Put(w)
}

// point is a posterior, with what one pass over the data says of it.
type point struct {
	shapes, means []float64
	// priorMean is that of a score or a loading.
	priorMean float64
	// next holds the shapes after the pass, and entropy is that of its sharing of the counts.
	next            []float64
	energy, entropy float64
}

// expose sets one side's rates to the prior's plus the other side's means over the cells
// that were observed, and its means to match.
func (g *gamma) expose(rates, means, shapes component, side int, mean float64) {
	own, other, prior := rates[side], means[1-side], g.shapes[side]/mean
	all := prior + g.exposure()*float64(g.poisson.repeats)*floats.Sum(other)
	for i := range own {
		own[i] = all
	}
	exposure := g.exposure()
	for _, gap := range g.poisson.gaps {
		at := [2]int32{gap.Row, gap.Column}
		own[at[side]] = max(prior, own[at[side]]-exposure*gap.Value*other[at[1-side]])
	}
	if g.poisson.gaps == nil {
		floats.ScaleTo(means[side], 1/all, shapes[side])
	} else {
		floats.DivTo(means[side], shapes[side], own)
	}
}

// balance sets the rates, in w.weights, and the means that are best for some shapes,
// starting from the means given. It returns the part of the free energy that depends on
// them, less the logs of the rates. Updating the sides in turn would crawl along the scaling
// that the likelihood is blind to, so the size of both sides of a component is solved for at once.
func (g *gamma) balance(w *workspace, p *point) float64 {
	prior := [2]float64{g.shapes[byRow] / p.priorMean, g.shapes[byColumn] / p.priorMean}
	energies, weights := make([]float64, g.rank), make([]float64, g.rank)
	g.eachComponent(w, func(h int) {
		rates, means, shapes := g.component(w.weights, h), g.component(p.means, h), g.component(p.shapes, h)
		g.expose(rates, means, shapes, byRow, p.priorMean)
		g.expose(rates, means, shapes, byColumn, p.priorMean)
		sizes := [2]float64{floats.Sum(means[byRow]), floats.Sum(means[byColumn])}
		exposure := float64(g.poisson.repeats)
		for _, gap := range g.poisson.gaps {
			exposure -= gap.Value * means[byRow][gap.Row] * means[byColumn][gap.Column] / (sizes[0] * sizes[1])
		}
		exposure = g.exposure() * max(exposure, 1e-12)
		first, second := floats.Sum(shapes[byRow]), floats.Sum(shapes[byColumn])
		u := positiveRoot(exposure*prior[0]/prior[1], prior[0]+exposure*(second-first)/prior[1], first)
		best := [2]float64{u, second / (prior[1] + exposure*u)}
		for side := range best {
			floats.Scale(best[side]/sizes[side], means[side])
			floats.Scale(sizes[side]/best[side], rates[side])
			weights[h] += g.shapes[side] * best[side]
		}
		energies[h] = exposure*best[0]*best[1] - first - second
	})
	energy, weighted := floats.Sum(energies), floats.Sum(weights)
	if g.learnScale {
		p.priorMean = weighted / (float64(g.rank) * floats.Sum(g.floor))
	}
	for side, items := range g.model.sides() {
		shape := g.shapes[side]
		energy += float64(g.rank*items) * (numerics.LogGamma(shape) - shape*math.Log(shape/p.priorMean))
	}
	return energy + weighted/p.priorMean
}

// weigh balances a point, and gives its free energy with the counts shared as its shapes
// say, but for the entropy of that. It leaves in w.logs the mean log of each weight, and in
// w.weights the exponential of that.
func (g *gamma) weigh(w *workspace, p *point) float64 {
	energy := g.balance(w, p) + g.beta*g.scatter.constant(g.poisson)
	energies := make([]float64, g.rank)
	g.eachComponent(w, func(h int) {
		logs, weights, spare := g.part(w.logs, h), g.part(w.weights, h), g.part(w.spare, h)
		shapes := g.part(p.shapes, h)
		simd.Gammas(logs, spare, shapes)
		simd.Log(weights, weights)
		floats.Sub(logs, weights)
		energies[h] = floats.Dot(shapes, weights) - floats.Sum(spare)
		for i, x := range logs {
			spare[i] = x
			if x < leastLog {
				spare[i] = leastLog
			}
		}
		simd.Exp(weights, spare)
	})
	return energy + floats.Sum(energies)
}

// leastLog keeps the product of two weights, and a count over that, in range.
const leastLog = -200

// visit makes the point with the given shapes. Its energy is set only if asked for.
func (g *gamma) visit(w *workspace, shapes []float64, from *point, withEnergy bool) *point {
	p := &point{shapes: shapes, means: slices.Clone(from.means), priorMean: from.priorMean}
	energy := g.weigh(w, p)
	logLik := g.pass(w, p, w.weights, withEnergy)
	if withEnergy {
		var taken, takenNext float64
		for h := range g.rank {
			logs, next := g.part(w.logs, h), g.part(p.next, h)
			for i, x := range g.part(shapes, h) {
				taken, takenNext = taken+(x-g.floor[i])*logs[i], takenNext+(next[i]-g.floor[i])*logs[i]
			}
		}
		p.energy, p.entropy = energy+taken-logLik, logLik-takenNext
	}
	return p
}

// pass shares the counts by the given weights, and sets the point's next shapes.
func (g *gamma) pass(w *workspace, p *point, weights []float64, withLogs bool) (logLik float64) {
	p.next = g.zeros()
	logLik = w.share(p.next, weights, withLogs)
	for next := range slices.Chunk(p.next, len(g.floor)) {
		floats.AddScaledTo(next, g.floor, g.beta, next)
	}
	return g.beta * logLik
}

// extrapolate carries on the change from one point's next shapes to another's. It takes their ratio to the power of
// the momentum by Padé's approximant, which spares a logarithm and an exponential.
func (g *gamma) extrapolate(w *workspace, before, now *point, momentum float64) []float64 {
	all := g.zeros()
	g.eachComponent(w, func(h int) {
		shapes, old, next := g.part(all, h), g.part(before.next, h), g.part(now.next, h)
		for i, least := range g.floor {
			sum, change := next[i]+old[i], momentum*(next[i]-old[i])
			shapes[i] = max(least, next[i]*(sum+change)/(sum-change))
		}
	})
	return all
}

var (
	_ meanfield.Mover     = (*gammaFit)(nil)
	_ meanfield.Contender = (*gammaFit)(nil)
)

// gammaFit is a [meanfield.State].
type gammaFit struct {
	*gamma
	threads    int
	before, at *point
	momentum   float64
}

const (
	// A step is passesEach passes, of which only the last needs the logarithms.
	passesEach = 4
	// The momentum starts low and adapts: its distance from 1 shrinks after a step that gains, and grows
	// faster after one that does not. The warm-up has no free energy to spoil, and can be bolder.
	firstMomentum, leastMomentum, mostMomentum, warmUpMomentum = 0.6, 0.3, 0.995, 0.8
	afterGain, afterLoss                                       = 0.7, 3
)

// begin starts from some shapes. In the first passes the counts are shared by the means
// and not by the mean logs, which would shut a small weight out for good: sparse priors then ended up to
// 65 nats higher.
func (g *gamma) begin(shapes []float64, mean float64, warmUp, threads int) *gammaFit {
	f := &gammaFit{gamma: g, threads: threads, momentum: firstMomentum}
	f.at = &point{next: shapes, means: slices.Clone(shapes), priorMean: mean}
	f.before = f.at
	g.borrow(threads, func(w *workspace) {
		for range warmUp {
			shapes := g.extrapolate(w, f.before, f.at, warmUpMomentum)
			p := &point{shapes: shapes, means: f.at.means, priorMean: f.at.priorMean}
			g.balance(w, p)
			g.pass(w, p, p.means, false)
			f.before, f.at = f.at, p
		}
		f.before, f.at = f.at, g.visit(w, f.at.next, f.at, true)
	})
	return f
}

// Step implements [meanfield.State]. It uses Nesterov's momentum, and takes the step again
// without if the free energy would rise. Plain steps took up to 2.7 times as long on small tables.
func (f *gammaFit) Step() (gain float64) {
	f.borrow(f.threads, func(w *workspace) {
		before, at := f.before, f.at
		for i := range passesEach {
			before, at = at, f.visit(w, f.extrapolate(w, before, at, f.momentum), at, i == passesEach-1)
		}
		if at.energy <= f.at.energy {
			f.momentum = min(mostMomentum, 1-afterGain*(1-f.momentum))
		} else {
			before = f.visit(w, f.at.next, f.at, false)
			at, f.momentum = f.visit(w, before.next, before, true), max(leastMomentum, 1-afterLoss*(1-f.momentum))
		}
		gain, f.before, f.at = f.at.energy-at.energy, before, at
	})
	if math.Abs(gain) < 1e-14*(f.events()+f.beta*math.Abs(f.scatter.constant(f.poisson))) {
		return 0 // only rounding is left
	}
	return gain
}

// FreeEnergy implements [meanfield.State].
func (f *gammaFit) FreeEnergy() float64 { return f.at.energy }

// allocated gives the counts that each component takes.
func (g *gamma) allocated(shapes []float64) []float64 {
	counts := make([]float64, g.rank)
	for h := range counts {
		counts[h] = max(0, floats.Sum(g.component(shapes, h)[byColumn])-g.shapes[byColumn]*float64(g.model.Columns))
	}
	return counts
}

// emptyCost is an empty component's factor of log n in the free energy: one of its sides
// has to shrink.
func emptyCost(sides [2]int, shapes [2]float64) float64 {
	return min(float64(sides[byRow])*shapes[byRow], float64(sides[byColumn])*shapes[byColumn])
}

// inUse lists the components that are not empty, the largest first.
func (g *gamma) inUse(shapes []float64) []int {
	counts, order := g.allocated(shapes), make([]int, g.rank)
	floats.ArgsortStable(counts, order)
	// An empty one still holds some counts, the more the larger the shapes. But one with a twentieth of
	// an even share is in use, and one with under half a count is not.
	least := emptyCost(g.model.sides(), g.shapes)
	for side, items := range g.model.sides() {
		least += float64(items) * max(0, 2*g.shapes[side]-1)
	}
	least = max(0.5, min(least, g.events()/float64(20*g.rank)))
	empty, _ := slices.BinarySearch(counts[:g.rank-1], least)
	slices.Reverse(order)
	return order[:g.rank-empty]
}

// Solution implements [meanfield.State].
func (f *gammaFit) Solution() meanfield.Solution {
	used := f.inUse(f.at.next)
	return &poissonSolution{solution: solution{f.system, f.at.energy, len(used)}, fit: f, used: used}
}

// Rival implements [meanfield.Contender].
func (f *gammaFit) Rival() meanfield.Rival {
	at := f.at
	return meanfield.Rival{Phase: len(f.inUse(at.next)), Bound: func(settings ondo.Settings) (energy float64) {
		s, err := f.model.at(settings)
		if err != nil {
			return math.NaN()
		}
		other, ratio := s.newGamma(false), s.beta/f.beta
		p := &point{shapes: f.zeros(), means: slices.Clone(at.means), priorMean: math.Sqrt(s.scales[0])}
		for h := range f.rank {
			own := floats.SubTo(f.part(p.shapes, h), f.part(at.next, h), f.floor)
			floats.AddScaledTo(own, other.floor, ratio, own)
		}
		f.borrow(f.threads, func(w *workspace) { energy = other.weigh(w, p) })
		return energy - ratio*at.entropy
	}}
}
