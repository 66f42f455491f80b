package phase

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// summarise puts a verdict into words. found are the surveys with a transition,
// the nearest first.
func summarise(here *ondo.Posterior, verdict ondo.Verdict, surveys, found []Survey) string {
	if len(here.Phases) == 1 {
		return "With " + here.Phases[0].Words + " fixed, there is no other phase to change to."
	}
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if leader := Leader(here.Weights); here.Phases != nil {
		say("The most probable answer is %s (%s).", here.Phases[leader].Words, prose.Chance(here.Weights.Probability(leader)))
	}
	switch verdict {
	case ondo.NearTransition:
		var changes []string
		advice := "Report the alternatives too, and say which prior you used; more data may settle it."
		for _, s := range found[:min(len(found), 3)] {
			if s.distance(*s.Nearest) <= nearness {
				changes = append(changes, s.change(here))
			}
		}
		if len(changes) == 1 && found[0].Name == ondo.Rows {
			advice = "Treat it as provisional."
		}
		say("That could easily flip: it would change %s. %s", prose.List(changes, "or"), advice)
	case ondo.Stable:
		var names []string
		for _, s := range surveys {
			names = append(names, s.words())
		}
		say("No transition is near: it holds if %s is halved or doubled.", prose.List(names, "or"))
		if len(found) > 0 {
			say("It would first change %s.", found[0].change(here))
		}
	case ondo.Unknown:
		var missed []string
		for _, s := range surveys {
			if !s.Complete {
				missed = append(missed, s.words())
			}
		}
		if len(missed) == 0 {
			missed = []string{"the data or the prior"}
		}
		say("Whether a change in %s would alter it could not be told from this run; a scan will show.", prose.List(missed, "or"))
	}
	return strings.Join(sentences, " ")
}

func (a Axis) words() string {
	if a.Name == ondo.Rows {
		return "the amount of data"
	}
	return ondo.Hyper{Name: a.Name}.Flag()
}

// change says where the nearest transition is, and what lies beyond.
func (s *Survey) change(here *ondo.Posterior) string {
	at, beyond, to := s.Nearest.At[s.Name], s.Nearest.Above, ""
	if leader := Leader(here.Weights); here.Phases != nil && here.Phases[leader].Key == beyond {
		beyond = s.Nearest.Below
	}
	if i := slices.IndexFunc(here.Phases, func(name ondo.PhaseName) bool { return name.Key == beyond }); i >= 0 {
		to = "to " + here.Phases[i].Words + " "
	}
	if s.Name == ondo.Rows {
		return fmt.Sprintf("%swith about %s rows like these (now %.0f)", to, rounded(at), s.Here)
	}
	return fmt.Sprintf("%sat %s %s (now %s)", to, s.words(), rounded(at), rounded(s.Here))
}

// rounded keeps three significant figures.
func rounded(x float64) string {
	if x = numerics.Significant(x, 3); math.Abs(x) < 1e-4 {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
