package meanfield

import (
	"maps"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// Contender is a variational [State] that lies in a phase. The best of each phase
// is remembered, to tell at which settings another would win.
type Contender interface {
	// Rival describes the state as it is now, whatever steps follow.
	Rival() Rival
}

// Rival is what is kept of a state.
type Rival struct {
	// Phase indexes the solution's [ondo.Phased.Phases].
	Phase int
	// Bound is the free energy at other settings, with the hidden variables'
	// distribution held as it is. That needs no pass over the data.
	Bound func(ondo.Settings) float64
}

// Contested is a [Solution] that wants to know its rivals. Embed a [Contest].
type Contested interface{ contest() *Contest }

// Contest holds the best state that a search saw in each phase, the winner first.
type Contest struct{ rivals []Rival }

func (c *Contest) contest() *Contest { return c }

// Leader is the phase whose state has the least bound at some settings.
func (c *Contest) Leader(settings ondo.Settings) int {
	if len(c.rivals) == 1 {
		return c.rivals[0].Phase
	}
	leader, least := c.rivals[0].Phase, c.rivals[0].Bound(settings)
	for _, r := range c.rivals[1:] {
		// States that tie are one optimum, on the edge between two names.
		if bound := r.Bound(settings); bound < least-tie {
			leader, least = r.Phase, bound
		}
	}
	return leader
}

// tie is a difference in nats that decides nothing.
const tie = 0.05

type rival struct {
	Rival
	energy float64
}

func (s *search) remember(runs ...*run) {
	for _, r := range runs {
		if contender, ok := r.State.(Contender); ok {
			now := contender.Rival()
			if known, ok := s.rivals[now.Phase]; !math.IsNaN(r.energy) && (!ok || r.energy < known.energy) {
				s.rivals[now.Phase] = rival{now, r.energy}
			}
		}
	}
}

// contest tells the solution of its rivals.
func (s *search) contest() {
	contested, ok := s.solution.(Contested)
	if !ok {
		return
	}
	rivals := []Rival{s.runs[0].State.(Contender).Rival()}
	for _, phase := range slices.Sorted(maps.Keys(s.rivals)) {
		if phase != rivals[0].Phase {
			rivals = append(rivals, s.rivals[phase].Rival)
		}
	}
	contested.contest().rivals = rivals
}
