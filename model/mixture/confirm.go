package mixture

import (
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/engine/jump"
)

// Runs that share their references cannot see a mode that all of them lack. So the modes come from
// independent searches, which confirm one another. The mass that was found only once estimates the mass
// that was never found (Good 1953), and enters the error.

// finders records who has found a mode, up to [enoughFinders]. Searches count from 1, and walkers down from -1.
type finders []int

// Two finders vouch for a mode that every search finds. Where some do not, a better mode may be as hard to find,
// and each further finder divides that risk by riskRatio.
const enoughFinders, riskRatio = 4, 4

// earlierFit stands for all the searches of a fit with other settings, and so confirms by itself.
const earlierFit = math.MaxInt

func (f *finders) credit(finder int) {
	if !f.confirmed() && !slices.Contains(*f, finder) {
		*f = append(*f, finder)
	}
}

func (f finders) confirmed() bool { return len(f) >= enoughFinders || slices.Contains(f, earlierFit) }

// doubt is the share of a mode's mass that may stand for modes never found, after so many searches.
func (f finders) doubt(searches int) float64 {
	if f.confirmed() || len(f) >= max(2, searches) {
		return 0
	}
	return math.Pow(riskRatio, float64(1-len(f)))
}

// sighting is a walker's arrival at a mode from another.
type sighting struct {
	at     *reference
	finder int
}

// stay is some sweeps that a walker made in a phase, since it entered by one reference.
type stay struct {
	origin        *reference
	phase, sweeps int
}

func (w *walker) noteStay() {
	phase := len(w.clusters) - 1
	if last := len(w.stays) - 1; last >= 0 && w.stays[last].origin == w.origin && w.stays[last].phase == phase {
		w.stays[last].sweeps++
		return
	}
	w.stays = append(w.stays, stay{w.origin, phase, 1})
}

// coverGap is how far the log importance weight of a state may exceed the log mass of a reference that
// covers it. It is about two standard deviations above the mean for one of [divergencePerStep].
const coverGap = 4.5

func (r *reference) covers(weight float64) bool { return weight < r.logMass+coverGap }

// asFinder is the walker's own number, unless it owes its place to a single search.
func (w *walker) asFinder() int {
	if w.origin != nil && len(w.origin.finders) == 1 && !w.origin.confirmed() {
		return w.origin.finders[0]
	}
	return w.number
}

// witness notes the weight of the walker's state under a reference.
func (w *walker) witness(r *reference, weight float64) {
	seen := sighting{r, w.asFinder()}
	if !r.confirmed() && r != w.origin && r.covers(weight) && !slices.Contains(w.sightings, seen) {
		w.sightings = append(w.sightings, seen)
	}
}

const (
	// settlingSweeps let the walkers weigh the phases, and confirm what they can, before more is searched.
	settlingSweeps = 24
	// mostUnconfirmed is the error of a phase in which nothing is confirmed, unless the searches differ by more.
	mostUnconfirmed = 10
)

// Review implements [jump.Reviewer].
func (a *atlas) Review(ctx context.Context, walkers []jump.Walker, standings []jump.Standing, sweeps int) []float64 {
	for phase, standing := range standings {
		a.phases[phase].Standing = standing
	}
	var stays []stay
	for _, each := range walkers {
		w := each.(*walker)
		stays, w.stays = append(stays, w.stays...), w.stays[:0]
		for _, seen := range w.sightings {
			seen.at.credit(seen.finder)
		}
		w.sightings = w.sightings[:0]
	}
	if sweeps >= settlingSweeps && ctx.Err() == nil {
		a.adoptStates(ctx, walkers)
		a.adoptWaiting(ctx)
		a.searchFurther(ctx, stays, sweeps*len(walkers))
	}
	errors := a.owedToDoubtful(stays)
	for phase := range errors {
		errors[phase] = max(errors[phase], a.unconfirmed(phase, a.phases[phase].references))
	}
	return errors
}

// searchFurther doubles the searches if too much is unconfirmed. They may cost as much as the walkers'
// sweeps have, and number twice [mostSearches].
func (a *atlas) searchFurther(ctx context.Context, stays []stay, sweeps int) {
	highest := -1
	for phase, owed := range a.owedToDoubtful(stays) {
		if c := &a.phases[phase]; max(owed, a.unconfirmed(phase, c.found)) > c.Slack {
			highest = phase
		}
	}
	if highest < 0 {
		return
	}
	sampling := float64(sweeps) * a.Effort(highest) * sweepAndJumps * a.system.Cost()
	count := min(a.searches, 2*mostSearches-a.searches, a.affordable(a.surveyedWork+surveyWork/5+sampling))
	if count >= 2 {
		// The phase above has starts for those below.
		a.adopt(ctx, a.runSearches(ctx, count, min(highest+2, len(a.phases))))
	}
}

// owedToDoubtful gives, by phase, the error that the walkers' time there implies, by the doubt of the references
// that led to it. A reference's mass is only a guess, which may be far too low.
func (a *atlas) owedToDoubtful(stays []stay) []float64 {
	doubtful, certain := make([]float64, len(a.phases)), make([]float64, len(a.phases))
	for _, s := range stays {
		doubt := s.origin.doubt(a.phases[a.system.count(s.origin.stats)-1].searches)
		doubtful[s.phase] += doubt * float64(s.sweeps)
		certain[s.phase] += (1 - doubt) * float64(s.sweeps)
	}
	for phase, sweeps := range doubtful {
		if sweeps > 0 {
			doubtful[phase] = min(mostUnconfirmed, math.Log1p(sweeps/certain[phase]))
		}
	}
	return doubtful
}

// unconfirmed is how much the log weight may owe to modes never found, or without a usable reference.
func (a *atlas) unconfirmed(phase int, usable []*reference) float64 {
	c := &a.phases[phase]
	// References overlap, so their masses may add up to more than the whole. They may also add up to
	// less, since what the walkers reach by hops needs none.
	whole := max(c.LogWeight, totalMass(c.found))
	doubtful, certain := a.waitingShare(phase), 0.0
	for _, r := range c.found {
		share, doubt := math.Exp(r.logMass-whole), 1.0
		if slices.Contains(usable, r) {
			doubt = r.doubt(c.searches)
		}
		doubtful, certain = doubtful+share*doubt, certain+share*(1-doubt)
	}
	if sure := max(certain, 1-doubtful); doubtful < math.Exp(mostUnconfirmed)*sure {
		return math.Log1p(doubtful / sure)
	}
	return max(mostUnconfirmed, c.lead())
}

// lead is how far the heaviest mode is ahead of any that another search found, or 0 if there is none.
func (c *coverage) lead() float64 {
	for _, r := range c.found {
		if !slices.Equal(r.finders, c.found[0].finders) {
			return c.found[0].logMass - r.logMass
		}
	}
	return 0
}
