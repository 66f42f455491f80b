package mixture

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Runs that share their references cannot see a mode that all of them lack. So the modes come from
// independent searches, and a mode is confirmed once it has been found twice. The mass that was found
// only once estimates the mass that was never found (Good 1953), and enters the error.

// finders records who has found a mode. Searches count from 1, and walkers down from -1.
type finders struct {
	first     int
	confirmed bool
}

// earlierFit stands for all the searches of a fit with other settings, and so confirms by itself.
const earlierFit = math.MaxInt

func (f *finders) credit(finder int) {
	if f.first == 0 {
		f.first = finder
	}
	f.confirmed = f.confirmed || finder != f.first || finder == earlierFit
}

// sighting is a walker's arrival at a mode from another.
type sighting struct {
	at     *reference
	finder int
}

// coverGap is how far the log importance weight of a state may exceed the log mass of a reference that
// covers it. It is about two standard deviations above the mean for one of [divergencePerStep].
const coverGap = 4.5

func (r *reference) covers(weight float64) bool { return weight < r.logMass+coverGap }

// asFinder is the walker's own number, unless it owes its place to a single search.
func (w *walker) asFinder() int {
	if w.origin != nil && !w.origin.confirmed {
		return w.origin.first
	}
	return w.number
}

// witness notes the weight of the walker's state under a reference.
func (w *walker) witness(r *reference, weight float64) {
	seen := sighting{r, w.asFinder()}
	if !r.confirmed && r != w.origin && r.covers(weight) && !slices.Contains(w.sightings, seen) {
		w.sightings = append(w.sightings, seen)
	}
}

// atBound returns the reference of the variational mode with a bound, or nil.
func atBound(references []*reference, bound float64) *reference {
	for _, r := range references {
		if slices.ContainsFunc(r.reachedFrom, func(known float64) bool { return math.Abs(known-bound) < sameBound }) {
			return r
		}
	}
	return nil
}

// coverTries is how many states near a candidate are tried, since one in ten falls outside by chance.
const coverTries = 3

// covering returns the reference that covers a candidate, or nil. Even then the references may serve the
// candidate, by drawing it about as often as the phase holds it. It replaces the walker's state.
func (w *walker) covering(phase *coverage, c candidate) (r *reference, served bool) {
	if len(phase.found) == 0 {
		return nil, false
	}
	if r := atBound(phase.found, c.bound); r != nil && c.allocation == nil {
		return r, true
	}
	k := w.count(c.stats)
	for try := range coverTries {
		switch {
		case c.allocation == nil:
			w.allocate(w.now, meanEta(w.workspace, c.stats, w.system.meanAlpha()), nil, w.rng)
		case try == 0:
			w.reorder(w.now, c.allocation, numerics.Range(0, k))
		default:
			w.collapser().measure(w.now, w.system.meanAlphas(k), 2)
		}
		w.relabel(k)
		r := phase.found[floats.MaxIdx(w.fitReferences(phase.found, w.now))]
		weight := w.weightUnder(r)
		if r.covers(weight) {
			return r, true
		}
		logShare := r.logMass - totalMass(phase.found)
		served = served || weight-logShare < phase.LogWeight+coverGap/2
	}
	return nil, served
}

// firstSearches is the number made before any sampling. On a large table each takes passes over all
// the rows, and small clusters have less weight.
func (a *atlas) firstSearches() int {
	if a.search.sampled() || a.system.explorerStarts(len(a.phases)) < 2 {
		return 2
	}
	return 4
}

// survey makes the searches that come before any sampling, and lists their candidates by phase.
func (a *atlas) survey(ctx context.Context) [][]candidate {
	near, ok := jump.AtlasOf(a.options.Near).(*atlas)
	if ok && near.system.data == a.system.data {
		// What changes with the settings is mostly the weights of the modes. One search looks for new ones.
		candidates := a.runSearches(ctx, 1, len(a.phases))
		for phase := range min(len(a.phases), len(near.phases)) {
			candidates[phase] = append(candidates[phase], a.carriedOver(ctx, near.phases[phase].references)...)
		}
		return candidates
	}
	candidates := a.runSearches(ctx, a.firstSearches(), len(a.phases))
	for ctx.Err() == nil {
		a.guessStandings(candidates)
		count, phases := a.furtherSearches(candidates)
		if count == 0 {
			break
		}
		for phase, more := range a.runSearches(ctx, count, phases) {
			candidates[phase] = append(candidates[phase], more...)
		}
	}
	return candidates
}

// carriedOver follows the heaviest modes of a system with other settings to where they are in this one.
func (a *atlas) carriedOver(ctx context.Context, references []*reference) (candidates []candidate) {
	w := a.builders[0]
	for _, r := range references[:min(len(references), 2*modesKept)] {
		k, c := w.count(r.stats), candidate{finder: earlierFit}
		if r.corrections == nil {
			c.mode = a.search.exact.climb(ctx, r.stats, 100, math.Inf(-1))
		} else {
			c.allocation = newAllocation(w.data, k)
			w.allocateCorrected(c.allocation, r.eta, r.corrections, nil, w.rng)
			if smallest(c.allocation.stats, w.size) > 0 {
				score := w.collapser().settle(ctx, c.allocation, a.system.meanAlphas(k), math.Inf(-1))
				c.mode = &mode{c.allocation.stats, score}
			}
		}
		if c.mode != nil {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

const (
	// Before sampling, searches end at mostSearches, or when they have cost surveyWork.
	mostSearches, surveyWork = 32, 1.5e9
	// climbPasses is about what the variational part of a search costs for each phase.
	climbPasses = 300
	// A start that ends within hitGap of the best score has reached that mode, for all that one can tell.
	hitGap = 3
)

// furtherSearches says how many more to make before sampling, and of how many phases. Where few starts reach
// the best mode, there may be a better one that fewer still would reach. So searches go on until as many starts
// have reached it as one search makes, or fewer in a phase that is behind.
func (a *atlas) furtherSearches(candidates [][]candidate) (count, phases int) {
	for phase, c := range a.phases {
		if len(c.ends) == 0 || a.search.sampled() {
			continue
		}
		best, hits := typicalBest(candidates[phase], c.ends), 0.0
		for _, score := range c.ends {
			if score > best-hitGap {
				hits++
			}
		}
		gap := (c.Slack - firstSlack) * jump.GapPerSlack
		if (hits+1)*(1+gap*gap/8) < float64(a.system.explorerStarts(phase+1)) {
			// The phase above has starts for those below.
			phases = min(phase+2, len(a.phases))
		}
	}
	if phases == 0 {
		return 0, 0
	}
	return max(0, min(a.searches, mostSearches-a.searches, a.affordable(surveyWork))), phases
}

// typicalBest is the mean of the few highest scores, which their noise inflates less than the highest.
func typicalBest(candidates []candidate, ends []float64) float64 {
	scores := slices.Clone(ends)
	for _, c := range candidates {
		scores = append(scores, c.bound)
	}
	slices.Sort(scores)
	return stat.Mean(scores[max(0, len(scores)-3-len(ends)/24):], nil)
}

// affordable is the number of further searches at which all would have cost so much.
func (a *atlas) affordable(work float64) int {
	return int((work/a.searchWork - 1) * float64(a.searches))
}

// runSearches makes some more independent searches of the first phases, and lists their candidates by phase.
func (a *atlas) runSearches(ctx context.Context, count, phases int) [][]candidate {
	found, explorers := make([][]candidate, count), make([]*explorer, count)
	outer, inner := a.options.Threads, 1
	if a.search.sampled() {
		outer, inner = 1, a.options.Threads
	}
	parallel.For(outer, count, func(_, i int) {
		number := a.searches + i + 1
		o := a.options.Derive("search", number)
		o.Threads = inner
		if number == 1 || ctx.Err() == nil {
			found[i], explorers[i] = a.searchOnce(ctx, number, phases, o)
		}
	})
	a.searches += count
	for _, e := range slices.DeleteFunc(explorers, func(e *explorer) bool { return e == nil }) {
		a.searchWork += e.work + climbPasses*float64(phases)*a.system.Cost()
		for phase, ends := range e.ends {
			a.phases[phase].ends = append(a.phases[phase].ends, ends...)
		}
	}
	byPhase := make([][]candidate, phases)
	for _, c := range slices.Concat(found...) {
		phase := a.system.count(c.stats) - 1
		byPhase[phase] = append(byPhase[phase], c)
	}
	return byPhase
}

// searchOnce is one search: by variational Bayes, and then by collapsed sampling.
func (a *atlas) searchOnce(ctx context.Context, number, phases int, o ondo.Options) ([]candidate, *explorer) {
	var candidates []candidate
	s := a.system
	f := s.newSearch(phases, o)
	if number == 1 && s.modes != nil {
		f.modes = make([][]*mode, phases)
		copy(f.modes, s.modes)
	} else if number == 1 || s.variationalSuits(2) {
		f.run(ctx, phases)
	} else {
		f.run(ctx, 1)
	}
	e := f.sampleSystem().newExplorer(phases, simd.NewRand(o.Stream("explorer", 0)))
	// Searches after sampling has begun are the more patient, since the others have not been enough.
	if a.surveyed > 0 {
		e.rounds = 1 + number/a.surveyed
	}
	e.explore(ctx, phases, f.modes)
	// One cluster has one partition, for which variational Bayes is exact but for missing cells.
	for _, partitions := range e.found[1:] {
		var free []partition
		for _, p := range partitions {
			if !f.sampled() && e.needsCollapsing(p.allocation, s) {
				candidates = append(candidates, candidate{mode: &mode{p.stats, p.score}, allocation: p.allocation, finder: number})
			} else {
				free = append(free, p)
			}
		}
		f.tryPartitions(ctx, free)
	}
	for _, m := range slices.Concat(f.modes...) {
		// Without time for a marginal reference, a narrow one is better than none.
		if f.sampled() || s.variationalSuits(s.count(m.stats)) || ctx.Err() != nil {
			candidates = append(candidates, candidate{mode: m, finder: number})
		}
	}
	return candidates, e
}

// leastHeld is the number of held moves in a sweep at which a variational reference is a tenth too narrow.
const leastHeld = 0.1

// needsCollapsing reports whether variational Bayes and plain sweeps would misjudge a partition's mode.
func (c *collapser) needsCollapsing(a *allocation, s *system) bool {
	k := c.count(a.stats)
	return !s.variationalSuits(k) || k > 1 && c.held(a, s.meanAlphas(k)) > leastHeld
}

const (
	// settlingSweeps let the walkers weigh the phases, and confirm what they can, before more is searched.
	settlingSweeps = 24
	// mostUnconfirmed is the error of a phase in which nothing is confirmed.
	mostUnconfirmed = 10
)

// Review implements [jump.Reviewer]. While too much is unconfirmed it makes more searches, which may
// cost as much as the sampling has, up to twice [mostSearches].
func (a *atlas) Review(ctx context.Context, walkers []jump.Walker, standings []jump.Standing, sweeps int) []float64 {
	for phase, standing := range standings {
		a.phases[phase].Standing = standing
	}
	for _, each := range walkers {
		w := each.(*walker)
		for _, seen := range w.sightings {
			seen.at.credit(seen.finder)
		}
		w.sightings = w.sightings[:0]
	}
	a.adoptStates(ctx, walkers, sweeps)

	highest := -1
	for phase := range a.phases {
		if c := &a.phases[phase]; c.unconfirmed(func(r *reference) bool { return r.confirmed }) > c.Slack {
			highest = phase
		}
	}
	// The phase above has starts for those below.
	phases := min(highest+2, len(a.phases))
	sampling := float64(sweeps*len(walkers)) * 3 * a.system.Cost() * a.Effort(max(0, highest))
	affordable := a.affordable(a.surveyedWork + surveyWork/5 + sampling)
	if count := min(affordable, a.searches, 2*mostSearches-a.searches); highest >= 0 && count >= 2 && sweeps >= settlingSweeps && ctx.Err() == nil {
		a.adopt(ctx, a.runSearches(ctx, count, phases), count)
	}

	errors := make([]float64, len(a.phases))
	for phase := range a.phases {
		c := &a.phases[phase]
		errors[phase] = c.unconfirmed(func(r *reference) bool { return r.confirmed && c.inUse(r) })
	}
	return errors
}

// unconfirmed is how much the log weight owes to modes that are not sound.
func (c *coverage) unconfirmed(sound func(*reference) bool) float64 {
	var doubtful, certain []*reference
	for _, r := range c.found {
		if sound(r) {
			certain = append(certain, r)
		} else {
			doubtful = append(doubtful, r)
		}
	}
	// References overlap, so their masses may add up to more than the whole. They may also add up to
	// less, since what the walkers reach by hops needs none.
	whole := max(c.LogWeight, totalMass(c.found))
	share := math.Exp(totalMass(doubtful)-whole) + math.Exp(c.unbuilt-c.LogWeight)
	rest := max(1-share, math.Exp(totalMass(certain)-whole))
	return min(mostUnconfirmed, math.Log1p(share/rest))
}

// adoptStates looks for modes into which walkers have strayed. Those that hold a small part of their
// phase are passed over: most of a phase with a spare cluster lies in such places.
func (a *atlas) adoptStates(ctx context.Context, walkers []jump.Walker, sweeps int) {
	const leastLogShare = -2.5
	if a.search.sampled() || sweeps < settlingSweeps || ctx.Err() != nil {
		return
	}
	states := make([]candidate, len(walkers))
	parallel.For(a.options.Threads, len(walkers), func(_, i int) { states[i] = walkers[i].(*walker).asCandidate() })
	candidates := make([][]candidate, len(a.phases))
	for _, c := range states {
		if c.mode == nil {
			continue
		}
		if k := a.system.count(c.stats); a.system.logMass(c.bound, k) > a.phases[k-1].LogWeight+leastLogShare {
			candidates[k-1] = append(candidates[k-1], c)
		}
	}
	a.adopt(ctx, candidates, 0)
}

// asCandidate is the walker's state as a partition. It has no mode if it needs no marginal reference.
func (w *walker) asCandidate() candidate {
	w.compactLabels()
	if !w.collapser().needsCollapsing(w.now, w.system) {
		return candidate{}
	}
	state := w.now.clone()
	score := w.collapser().measure(state, w.system.meanAlphas(len(w.clusters)), 2)
	return candidate{mode: &mode{state.stats, score}, allocation: state, finder: w.asFinder()}
}
