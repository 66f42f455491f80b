package groups

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exact"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/stats/search"
)

// Plan implements [ondo.Planner].
func (m *model) Plan(task ondo.Task) ondo.Plan {
	plan := m.plan(task)
	if m.maySearch(task, plan.Settings) {
		plan.Tuning.Learn = func(ctx context.Context) (*ondo.Learnt, error) {
			return m.chooseMethod(ctx, plan.Settings, task.Options)
		}
	}
	return plan
}

// plan weighs each number of groups by its free energy.
func (m *model) plan(task ondo.Task) ondo.Plan {
	// The bias's sign only renames the groups, unless they are named. Beyond 4, one of two groups has under a
	// thousandth of the items.
	bias := ondo.Span{Name: "bias", High: 4, Start: usualBias, Linear: true, Points: 5}
	if m.named() > 0 {
		bias.Low, bias.Points = -4, 7
	}
	spans := []ondo.Span{bias}
	for _, name := range []string{"shape", ondo.Temperature} {
		spans = append(spans, ondo.Span{Name: name, Low: 1.0 / 16, High: 256, Start: 1})
	}
	plan := ondo.Plan{
		Settings:   m.implied(task.Settings),
		Engines:    func(s ondo.System) []ondo.Engine { return []ondo.Engine{s.(*system).engine()} },
		Size:       ondo.SizePlan{Largest: m.largest, LogPrior: logSizePrior},
		Tuning:     ondo.TuningPlan{Spans: spans},
		Estimators: []ondo.Estimator{ondo.Mode, ondo.MAP},
		Verdict:    ondo.VerdictPlan{Stability: m.stability},
		Notes:      m.notes,
	}
	if m.kind == Links && task.Tolerance == 0 {
		// Correcting for degrees approximates the free energy by more than this, and real networks mix slowly. The
		// items' probabilities keep their usual draws.
		plan.Tolerance, plan.Effective = 0.1, 400
	}
	return plan
}

// usualBias is where learning starts. Zero would be a stationary point.
const usualBias = 0.5

// implied makes the sizes biased if a bias is given, and keeps every group that is named.
func (m *model) implied(s ondo.Settings) ondo.Settings {
	const unnamed = 3 // groups that are tried beyond those
	if _, given := s["bias"]; given && s["sizes"].Word == "" {
		s = s.With("sizes", ondo.Word(Biased))
	}
	if _, given := s["groups"]; !given && s["structure"].Word == InRanking {
		return s.With("groups", ondo.Number(1))
	}
	if groups := s["groups"]; m.named() > 0 && groups.Numbers == nil && groups.To == 0 {
		s = s.With("groups", ondo.Range(m.named(), min(ondo.MaxSize, m.named()+unnamed)))
	}
	return s
}

// engine picks the most exact one that is quick. On the way from the prior, clear groups among a few dozen items
// appear in a first-order transition, which replica exchange hardly crosses. The bounds are rough ones on cost.
func (s *system) engine() ondo.Engine {
	jumpIsQuick := s.items <= 150 && s.Cost() <= 60_000
	exchangeIsQuick := s.items <= 40 && s.met <= 300 && s.groups <= 8
	switch {
	case s.labellings.Configurations() <= quickEnumeration:
		return exact.Engine{}
	case s.items <= 12:
		return exchange.Engine{}
	case jumpIsQuick && s.canJump() && s.beta == 1:
		return jump.Engine{}
	case exchangeIsQuick:
		return exchange.Engine{}
	}
	return meanfield.Belief
}

// logSizePrior is a Poisson distribution with mean 1/2. Among a few dozen items, a flat prior would split a true
// group about one time in five.
func logSizePrior(groups int) float64 {
	return -float64(groups-1)*math.Ln2 - numerics.LogGamma(float64(groups+1))
}

// logSizeTotal normalises it.
var logSizeTotal = math.Log(2 * math.Expm1(0.5))

// largest lets belief propagation look ahead. Past a dozen groups it leaves the search to the caller, who can report
// progress and keep time.
func (m *model) largest(ctx context.Context, settings ondo.Settings, o ondo.Options) (ondo.System, error) {
	first, err := m.At(settings)
	if err != nil {
		return nil, err
	}
	s := first.(*system)
	_, last, err := s.lookAhead(ctx, mostJumped, o)
	// If time ran out, the sizes that were solved are still worth reporting.
	if err != nil && (ctx.Err() == nil || last < 2) {
		return nil, err
	}
	return s.resized(last), nil
}

// patience is how many more groups than the best are tried.
const patience = 2

// lookAhead follows the path up to some number of groups, and gives the best number and the last one solved.
func (s *system) lookAhead(ctx context.Context, most int, o ondo.Options) (best, last int, err error) {
	most = max(s.groups, min(s.items, most, mostMessages/len(s.Neighbour)))
	return search.Size(s.groups, most, patience, func(groups int) (float64, error) {
		found, err := s.resized(groups).propagate(ctx, o)
		if err != nil {
			return 0, err
		}
		return found.energy - logSizePrior(groups), nil
	})
}

// stability places the detectability threshold along the amount of data, to which the signal is proportional.
func (m *model) stability(_ ondo.System, r ondo.Request) (known ondo.Stability) {
	e, err := ondo.EstimateOf[Estimate](r.Result)
	if err == nil && e.Structure == InRanking {
		return ondo.Stability{
			Answer: "a ranking", Contested: structureInDoubt(e),
			Smooth: "It has no threshold: more games would move the strengths smoothly.",
		}
	}
	known.Contested = sizeInDoubt(r.Result)
	if err == nil && r.Result.Candidates != nil && m.named() == 0 {
		known.Contested = strings.TrimSpace(structureInDoubt(e) + " " + known.Contested)
	}
	if err != nil || e.Signal == nil {
		known.Unexamined = m.undetectable()
		return known
	}
	signal, rows := *e.Signal, float64(m.Len())
	known.Remark = fmt.Sprintf("The weakest difference between groups is %.2f times the detectability threshold.",
		signal)
	if !*e.ThresholdApplies {
		known.Smooth = "The threshold is not sharp here: the groups are sure, or they show in each item's own record."
		return known
	}
	if signal < 1 {
		known.Contested = strings.TrimSpace("The pairs alone hardly tell two of the groups apart. " + known.Contested)
	}
	phaseAt := func(n float64) string {
		if signal*n < rows {
			return "undetectable"
		}
		return "detectable"
	}
	known.Axes = []ondo.PhaseAxis{{Hyper: ondo.Hyper{Name: ondo.Rows}, Here: rows, PhaseAt: phaseAt, Gradual: true}}
	return known
}

// serious is the probability of a runner-up that has odds of 4 to 1, or less, against it.
const serious = 0.2

// structureInDoubt says so if neither the groups nor the ranking is clearly ahead.
func structureInDoubt(e *Estimate) string {
	if e.Ranking == nil || min(e.Ranking.Probability, 1-e.Ranking.Probability) < serious {
		return ""
	}
	return fmt.Sprintf("It is in doubt whether the items form groups or a ranking, whose probability is %s; "+
		"the forecasts allow for both.", prose.Chance(e.Ranking.Probability))
}

// sizeInDoubt says why the number of groups is not clear, if it is not.
func sizeInDoubt(result *ondo.Result) string {
	var reasons []string
	// The phases are the numbers of occupied groups, over all the candidates.
	shares := result.Phase.Probabilities
	keys := slices.SortedFunc(maps.Keys(shares), func(a, b string) int {
		return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b))
	})
	if len(keys) > 1 && shares[keys[1]] >= serious {
		reasons = append(reasons, fmt.Sprintf("The number of occupied groups is in doubt: %s has probability %s, "+
			"and %s has %s.", keys[0], prose.Chance(shares[keys[0]]), keys[1], prose.Chance(shares[keys[1]])))
	}
	if result.Engine == meanfield.Belief.Name() && hasRivalMinima(result.Candidates) {
		reasons = append(reasons, "The free energy goes up and down with the number of groups, "+
			"as when there are many rival solutions: take that number as a rough guide.")
	}
	return strings.Join(reasons, " ")
}

// hasRivalMinima reports whether the free energy has a second minimum that matters. One among few groups and far
// behind does not: a cycle of three, for one, gains nothing from two.
func hasRivalMinima(candidates []ondo.Candidate) bool {
	const several, nearNats = 5, 50
	isRanking := func(c ondo.Candidate) bool { return c.Hyper["structure"].Word == InRanking }
	candidates = slices.DeleteFunc(slices.Clone(candidates), isRanking)
	energy := func(i int) float64 { return candidates[max(0, min(len(candidates)-1, i))].FreeEnergy.Value }
	least, minima := math.Inf(1), 0
	for i := range candidates {
		least = min(least, energy(i))
	}
	for i, c := range candidates {
		matters := energy(i) < least+nearNats || c.Hyper.Number("groups", 1) >= several
		if matters && energy(i) <= min(energy(i-1), energy(i+1)) {
			minima++
		}
	}
	return minima > 1
}
