package mixture

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// atlas is the [jump.Atlas] of a mixture: references at the modes that independent searches have found.
type atlas struct {
	system  *system
	options ondo.Options
	// search lends its climbers, and builders has a walker for each of its threads.
	search   *search
	builders []*walker
	phases   []coverage

	strays        strays
	logNormaliser float64
	// searches counts those made, adoptions the calls of adopt, and vainLooks the looks
	// around stuck walkers that found nothing new.
	searches, adoptions, vainLooks int
	// searchWork is what the searches have cost. surveyed of them came before sampling, and cost surveyedWork.
	searchWork, surveyedWork float64
	surveyed                 int
	// walkers counts those given to the engine.
	walkers int
}

var _ jump.Reviewer = (*atlas)(nil)

// coverage is what is known of the modes of one phase.
type coverage struct {
	jump.Standing
	// found has a reference for each mode, the heaviest first.
	found []*reference
	// ends holds the scores to which the starts of the collapsed searches led.
	ends []float64
	// unbuilt is the log mass of the modes that the last searches found, and that got none.
	unbuilt float64

	// urgent says that a walker is waiting for one of them.
	urgent bool

	// references are those that walkers use, and shares their chances in Enter.
	references []*reference
	shares     []float64
	guess      float64
	// ridge, unless nil, has directions in which Gibbs sweeps are slow.
	ridge *reference
	// collapsing is the chance that a walker makes a collapsed sweep before a plain one.
	collapsing float64
}

// candidate is a variational mode or a partition, and who found it.
type candidate struct {
	*mode
	// allocation is nil for a variational mode; for a partition, bound is its score.
	allocation *allocation
	finder     int
	// trap marks a place that a walker cannot leave without a reference, however light it is.
	trap bool
}

const (
	// rowsPerParameter is the least at which variational Bayes describes a mode.
	rowsPerParameter = 3
	// mostReferences bounds the cost of choosing among a phase's references, and mostBuilt that
	// of making them at one time.
	mostReferences, mostBuilt = 48, 24
	// firstSlack is the [jump.Standing] slack of the heaviest phase before any sampling.
	firstSlack = 0.02
)

// Survey implements [jump.System]. If the context ends, the atlas has the modes found so far.
func (s *system) Survey(ctx context.Context, o ondo.Options) (jump.Atlas, error) {
	phases := len(s.Phases())
	a := &atlas{
		system: s, options: o, search: s.newSearch(phases, o), logNormaliser: s.logNormaliser(),
		phases: make([]coverage, phases),
	}
	for phase := range a.phases {
		a.phases[phase].unbuilt = math.Inf(-1)
	}
	for range a.search.rough {
		a.builders = append(a.builders, a.newWalker(o.Stream("builder", 0)))
	}
	candidates := a.survey(ctx)
	best := a.guessStandings(candidates)
	a.surveyed, a.surveyedWork = a.searches, a.searchWork
	a.adopt(ctx, candidates, a.searches)
	if a.publish() == nil {
		return nil, cmp.Or(ctx.Err(), ondo.Invalid("the mixture's density cannot be computed with these settings"))
	}
	w := a.search.exact.works[0]
	a.strays = newStrays(w, meanEta(w, best.stats, s.meanAlpha()))
	return a, nil
}

// guessStandings sets them from the candidates alone, and returns the one with the most evidence.
func (a *atlas) guessStandings(candidates [][]candidate) (best *mode) {
	s := a.system
	weights, evidences := make([]float64, len(a.phases)), make([]float64, len(a.phases))
	for phase, found := range candidates {
		weights[phase], evidences[phase] = math.Inf(-1), math.Inf(-1)
		if phase > 0 {
			weights[phase] = weights[phase-1] + a.logSpare(phase)
		}
		for _, c := range found {
			weights[phase] = max(weights[phase], s.logMass(c.bound, phase+1))
			evidences[phase] = max(evidences[phase], s.evidence(c.mode))
			if best == nil || s.evidence(c.mode) > s.evidence(best) {
				best = c.mode
			}
		}
	}
	for phase, weight := range weights {
		// A phase may matter to this mixture, or to a smaller one that the same runs serve.
		gap := min(slices.Max(weights)-weight, slices.Max(evidences)-evidences[phase])
		a.phases[phase].Standing = jump.Standing{LogWeight: weight, Slack: firstSlack + gap/jump.GapPerSlack}
	}
	return best
}

// logSpare is about how much more a phase weighs than the one below, by a spare cluster of a few rows.
func (a *atlas) logSpare(phase int) float64 {
	return math.Log(float64(a.system.components()-phase) * min(a.system.meanAlpha(), 1) / 2)
}

// adopt credits each candidate to the reference that covers it, or gives it a new one if it is heavy
// enough. The candidates are those of so many searches, or with none, the states of walkers.
func (a *atlas) adopt(ctx context.Context, candidates [][]candidate, searches int) {
	a.adoptions++
	parallel.For(len(a.builders), len(candidates), func(worker, task int) {
		// The largest take the longest.
		phase := len(candidates) - 1 - task
		*a.builders[worker].rng = *simd.NewRand(a.options.Derive("adoption", a.adoptions).Stream("phase", phase))
		a.builders[worker].resetSlots()
		unbuilt := a.adoptInPhase(ctx, worker, phase, candidates[phase])
		if searches > 0 {
			a.phases[phase].unbuilt = unbuilt - math.Log(float64(searches))
		}
	})
}

// adoptInPhase returns the log mass of the candidates that are left without a reference.
func (a *atlas) adoptInPhase(ctx context.Context, worker, phase int, candidates []candidate) (unbuilt float64) {
	c, built, unbuilt := &a.phases[phase], 0, math.Inf(-1)
	// A variational reference is the cheaper to draw from, so it has the first chance to cover a mode.
	slices.SortStableFunc(candidates, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(x.kind(), y.kind()), cmp.Compare(y.bound, x.bound))
	})
	for _, candidate := range candidates {
		logMass := a.system.logMass(candidate.bound, phase+1)
		logShare := logMass - max(c.LogWeight, totalMass(c.found))
		if logShare < -modeGap && candidate.allocation != nil || ctx.Err() != nil && len(c.found) > 0 {
			continue
		}
		cover, served := a.builders[worker].covering(c, candidate)
		if cover != nil {
			cover.credit(candidate.finder)
		}
		if served {
			continue
		}
		// A variational bound leaves out the mode's widths, so it is no guide to the mass.
		light := candidate.allocation != nil && !candidate.trap && logShare < math.Log(min(c.Slack, 1)/4)
		var r *reference
		if !light && built < mostBuilt {
			r = a.build(ctx, worker, candidate, c.Slack)
			built++
		}
		if r == nil {
			unbuilt = logSum2(unbuilt, logMass)
			continue
		}
		// Climbs that stalled at different points of a ridge end at one.
		if known := atBound(c.found, r.bound); known != nil && candidate.allocation == nil {
			known.reachedFrom = append(known.reachedFrom, candidate.bound)
			known.credit(candidate.finder)
			continue
		}
		r.credit(candidate.finder)
		c.found, c.urgent = append(c.found, r), c.urgent || candidate.trap
	}
	slices.SortStableFunc(c.found, func(x, y *reference) int { return cmp.Compare(y.logMass, x.logMass) })
	return unbuilt
}

func (c candidate) kind() int {
	if c.allocation == nil {
		return 0
	}
	return 1
}

func (a *atlas) build(ctx context.Context, worker int, c candidate, slack float64) *reference {
	if c.allocation != nil {
		return a.builders[worker].marginalReference(ctx, partition{c.allocation, c.bound})
	}
	f := a.search
	exact := climber{f.exact.works[worker : worker+1], f.exact.alpha, 1}
	return a.system.newReference(ctx, c.mode, exact, f.rough[worker], slack < 4.0*modeGap/jump.GapPerSlack)
}

func logSum2(a, b float64) float64 {
	if math.IsInf(a, -1) {
		return b
	}
	return a + numerics.Softplus(b-a)
}

// totalMass is the logarithm of the references' masses together.
func totalMass(references []*reference) float64 {
	total := math.Inf(-1)
	for _, r := range references {
		total = logSum2(total, r.logMass)
	}
	return total
}

// publish puts the references that were found to use, in the phases where they add enough to be worth
// the measurements that the change voids, and returns those phases.
func (a *atlas) publish() (changed []int) {
	below := math.Inf(-1)
	for phase := range a.phases {
		c := &a.phases[phase]
		below += a.logSpare(phase)
		wanted := slices.Clone(c.found[:min(len(c.found), mostReferences)])
		fresh := slices.DeleteFunc(slices.Clone(wanted), c.inUse)
		// References that hold next to none of their phase would only waste passes.
		first := len(c.references) == 0 && totalMass(wanted) > below-modeGap
		if first || c.urgent || totalMass(fresh) > c.LogWeight+math.Log(min(c.Slack, 1)/2) {
			c.use(wanted)
			changed = append(changed, phase)
		}
		c.collapsing = a.collapsingIn(phase)
		c.guess = max(totalMass(c.references), min(below, c.LogWeight))
		below = c.guess
	}
	return changed
}

// collapsingIn is twice the share of a phase that needs collapsed sweeps, since masses are only guesses.
func (a *atlas) collapsingIn(phase int) (chance float64) {
	c := &a.phases[phase]
	switch {
	case !a.system.variationalSuits(phase + 1):
		return 1
	case len(c.references) == 0 && phase > 0:
		return a.phases[phase-1].collapsing
	}
	for _, r := range c.references {
		if r.corrections != nil {
			chance += 2 * math.Exp(r.logMass-c.LogWeight)
		}
	}
	return min(1, chance)
}

func (c *coverage) inUse(r *reference) bool { return slices.Contains(c.references, r) }

func (c *coverage) use(references []*reference) {
	least := references[0].logMass - modeGap
	c.references = slices.DeleteFunc(references, func(r *reference) bool { return r.logMass < least })
	c.shares, c.ridge, c.urgent = nil, nil, false
	for _, r := range c.references {
		c.shares = append(c.shares, r.logMass)
		if c.ridge == nil && r.slow > 0 {
			c.ridge = r
		}
	}
	numerics.Softmax(c.shares)
}

// variationalSuits reports whether variational modes of k clusters can stand as references.
// It is their covariances that let clusters fit their own rows too well.
func (s *system) variationalSuits(k int) bool {
	return k == 1 || s.rows >= rowsPerParameter*k*(s.size-s.inputs)
}

// Guess implements [jump.Atlas].
func (a *atlas) Guess(phase int) (logWeight float64, charted bool) {
	return a.phases[phase].guess, len(a.phases[phase].references) > 0
}

// Hops spends about as long on births as on the sweep, and less on the other hops.
func (a *atlas) Hops() []float64 {
	return []float64{birthOrDeath: min(32, 2+float64(a.system.rows)/400), splitOrMerge: 0.15, sproutOrPrune: 0.4}
}

// Effort implements [jump.Reviewer]. Each sweep is followed by about half an annealed path.
func (a *atlas) Effort(phase int) float64 {
	c := &a.phases[phase]
	steps := 0.0
	for i, r := range c.references {
		steps += c.shares[i] * float64(r.steps)
	}
	return 1 + (c.collapsing+steps/2)*a.system.collapsedCost(phase+1)/(3*a.system.Cost())
}

// mostVainLooks ends the looks around stuck walkers, each of which costs as much as many sweeps.
const mostVainLooks = 24

// Learn makes references where walkers are stuck, and puts to use what has been found since the last round.
func (a *atlas) Learn(ctx context.Context, stuck []jump.Walker) (changed []int) {
	for _, each := range stuck {
		if ctx.Err() != nil || a.vainLooks >= mostVainLooks {
			break
		}
		w := each.(*walker)
		phase := len(w.clusters) - 1
		known, candidates := len(a.phases[phase].found), make([][]candidate, phase+1)
		if trap := a.trapOf(ctx, w); trap.mode != nil {
			candidates[phase] = []candidate{trap}
			a.adopt(ctx, candidates, 0)
		}
		if len(a.phases[phase].found) == known {
			a.vainLooks++
		}
	}
	return a.publish()
}

// trapOf is the mode in which a walker is stuck. It has none if that is far too light.
func (a *atlas) trapOf(ctx context.Context, w *walker) (trap candidate) {
	if !a.search.sampled() {
		trap = w.asCandidate()
	}
	k := len(w.clusters)
	if trap.mode == nil {
		worth := a.phases[k-1].LogWeight - a.system.logMass(0, k) - 2*modeGap
		if m := a.search.exact.climb(ctx, slices.Clone(w.now.stats), 100, worth); m != nil && m.bound > worth {
			trap = candidate{mode: m, finder: w.asFinder()}
		}
	}
	trap.trap = true
	return trap
}
