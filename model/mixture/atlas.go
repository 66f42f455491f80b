package mixture

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// atlas is the [jump.Atlas] of a mixture. Its slices are indexed by phase.
type atlas struct {
	system *system
	search *search
	// references stand at the search's modes; shares are their chances in Enter.
	references [][]*reference
	shares     [][]float64
	guesses    []float64

	strays        strays
	logNormaliser float64
	// lessons counts the times that Learn has looked in vain.
	lessons int
}

// Survey implements [jump.System].
func (s *system) Survey(ctx context.Context, o ondo.Options) (jump.Atlas, error) {
	modes, phases := s.modes, len(s.Phases())
	if modes == nil {
		var err error
		if modes, err = s.findModes(ctx, phases, o); err != nil {
			return nil, err
		}
	}
	a := &atlas{
		system: s, search: s.newSearch(phases, o), logNormaliser: s.logNormaliser(),
		references: make([][]*reference, phases), shares: make([][]float64, phases), guesses: make([]float64, phases),
	}
	a.search.modes = make([][]*mode, phases)
	copy(a.search.modes, modes)
	a.chart(numerics.Range(0, phases))
	best, w := a.search.modes[s.bestSize(a.search.modes)-1][0], a.search.exact.works[0]
	a.strays = newStrays(w, meanEta(w, best.stats, a.search.exact.alpha))
	return a, ctx.Err()
}

// chart makes the references of some phases, and guesses every phase's weight.
func (a *atlas) chart(phases []int) {
	f := a.search
	best := f.modes[f.bestSize(f.modes)-1][0].bound
	var tasks [][2]int
	for _, phase := range slices.Backward(phases) {
		a.references[phase] = make([]*reference, len(f.modes[phase]))
		for i := range f.modes[phase] {
			tasks = append(tasks, [2]int{phase, i})
		}
	}
	parallel.For(len(f.rough), len(tasks), func(worker, task int) {
		phase, i := tasks[task][0], tasks[task][1]
		exact := climber{f.exact.works[worker : worker+1], f.exact.alpha, 1}
		m := f.modes[phase][i]
		a.references[phase][i] = a.system.newReference(m, exact, f.rough[worker], m.bound > best-4*modeGap)
	})
	below := math.Inf(-1)
	for phase, references := range a.references {
		// With a spare cluster of a few rows, the phase below weighs about this much.
		below += math.Log(float64(a.system.components()-phase) * min(f.exact.alpha, 1) / 2)
		a.guesses[phase], a.shares[phase] = math.Inf(-1), nil
		for _, r := range references {
			a.shares[phase] = append(a.shares[phase], r.logMass)
		}
		if len(references) > 0 {
			a.guesses[phase] = numerics.Softmax(a.shares[phase])
		}
		// References that hold next to none of their phase would only waste passes.
		if a.guesses[phase] < below-modeGap {
			a.references[phase] = nil
		}
		below = max(below, a.guesses[phase])
		a.guesses[phase] = below
	}
}

func (a *atlas) Guess(phase int) (logWeight float64, charted bool) {
	return a.guesses[phase], len(a.references[phase]) > 0
}

// Hops spends about as long on births as on the sweep, and less on the other hops.
func (a *atlas) Hops() []float64 {
	return []float64{birthOrDeath: min(32, 2+float64(a.system.rows)/400), splitOrMerge: 0.15, sproutOrPrune: 0.4}
}

// Learn climbs from the states of the stuck walkers, until that has often failed.
func (a *atlas) Learn(ctx context.Context, stuck []jump.Walker) (changed []int) {
	f := a.search
	for _, w := range stuck {
		if ctx.Err() != nil || a.lessons >= 24 {
			break
		}
		stats := slices.Clone(w.(*walker).now.stats)
		phase := f.count(stats) - 1
		before := f.modes[phase]
		f.finish(stats)
		isNew := func(m *mode) bool {
			return !slices.ContainsFunc(before, func(old *mode) bool { return math.Abs(old.bound-m.bound) < 0.3 })
		}
		if slices.ContainsFunc(f.modes[phase], isNew) {
			changed = append(changed, phase)
		} else {
			f.modes[phase] = before
			a.lessons++
		}
	}
	changed = slices.Compact(slices.Sorted(slices.Values(changed)))
	a.chart(changed)
	return changed
}

// Idle implements [jump.System]: an empty component's weight shrinks as 1/n.
func (s *system) Idle(phase int) float64 {
	return floats.Sum(slices.Sorted(slices.Values(s.alpha))[:s.components()-phase-1])
}

// Against implements [jump.System]. With equal alphas, a mixture's records serve
// any smaller one: each partition is only counted a different number of times.
func (s *system) Against(other ondo.System) *jump.Reweighting {
	base, ok := other.(*system)
	if !ok || base.data != s.data || s.components() > base.components() || s.symmetric != base.symmetric ||
		!s.symmetric && s.components() != base.components() {
		return nil
	}
	r := &jump.Reweighting{Key: fmt.Sprint(s.prior, s.settings[alphaName])}
	for k := 1; k <= base.components(); k++ {
		r.Phases = append(r.Phases, s.logNormaliser()-base.logNormaliser()+logFalling(s.components(), k)-logFalling(base.components(), k))
	}
	f, samePrior := sync.OnceValue(func() family { return newFamily(s.data, s.prior) }), s.prior == base.prior
	shifts := make([]float64, base.components())
	for slot, old := range base.alpha {
		shifts[slot] = numerics.LogGamma(old) - numerics.LogGamma(s.alpha[slot%s.components()])
	}
	r.Record = func(record []float64) (ratio float64) {
		if !samePrior {
			ratio = -record[0]
		}
		for cluster := range slices.Chunk(record[1:], 1+s.size) {
			slot, stats := int(cluster[0]), cluster[1:]
			if alpha, old := s.alpha[slot%s.components()], base.alpha[slot]; alpha != old {
				ratio += numerics.LogGamma(stats[0]+alpha) - numerics.LogGamma(stats[0]+old) + shifts[slot]
			}
			if !samePrior {
				ratio += f().logMarginal(stats)
			}
		}
		return ratio
	}
	return r
}

// Completer implements [jump.System].
func (s *system) Completer(seed *rand.Rand) func([]float64) []float64 {
	f, rng := newFamily(s.data, s.prior), simd.NewRand(seed)
	return func(record []float64) []float64 {
		flat, slot := s.newDraw(), 0
		d := s.view(flat)
		for cluster := range slices.Chunk(record[1:], 1+s.size) {
			if !s.symmetric {
				slot = int(cluster[0])
			}
			copy(s.part(d.stats, slot), cluster[1:])
			slot++
		}
		s.complete(d, f, rng)
		return flat
	}
}
