package groups

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// confusable is the share of the smaller of two groups that must be in doubt between them
// for the threshold to matter. Small groups with many links can be sure below it.
const confusable = 0.03

// mostDirect is the share of two groups' contrast that may show in an item's own degree or
// record. With more, the groups are told apart gradually, with no threshold.
const mostDirect = 0.1

// signal is the least, over pairs of groups, of the strength with which they are told apart.
// The detectability threshold is 1 (Kesten and Stigum's bound). For two equal groups it is
// (c_in - c_out)^2 / 2(c_in + c_out). Pairs to which the threshold applies come first, and
// sharp says whether there is one.
func (sum *summary) signal() (least float64, sharp bool) {
	k, t := sum.groups, sum.tally
	confusion := make([]float64, k*k)
	for item := range sum.items {
		for r, p := range sum.row(item) {
			for s, q := range sum.row(item)[:r] {
				confusion[r*k+s] += float64(p * q)
			}
		}
	}
	least = math.Inf(1)
	for r := range k {
		for s := range r {
			if smaller := min(t.sizes[r], t.sizes[s]); smaller >= 0.5 {
				signal, direct := sum.pairSignal(r, s)
				if applies := confusion[r*k+s] >= confusable*smaller && direct < mostDirect; applies && !sharp || applies == sharp && signal < least {
					least, sharp = signal, applies
				}
			}
		}
	}
	return least, sharp
}

// pairSignal is the growth of the difference between two groups along the pairs, squared,
// over the growth of noise. direct is the share that shows in one item's own totals.
func (sum *summary) pairSignal(r, s int) (signal, direct float64) {
	t, l, v := sum.tally, sum.lik, sum.lik.variants[0]
	if sum.corrected > 0.5 {
		v = l.variants[len(l.variants)-1]
	}
	shares, _ := v.masses(t)
	shares = floats.ScaleTo(make([]float64, sum.groups), 1/floats.Sum(shares), shares)
	own := shares[r] / (shares[r] + shares[s])
	var reach float64
	var means [2]float64
	for other, share := range shares {
		a, b := t.between(r, other), t.between(s, other)
		// weight is how much more often than on average the two meet the other.
		weight := 1.0
		var contrast float64
		if l.links {
			_, _, first := l.slopes(v, t, r, other)
			_, _, second := l.slopes(v, t, s, other)
			weight, contrast = own*first+(1-own)*second, first-second
		} else {
			contrast = 2 * (l.winShare(t, r, other) - l.winShare(t, s, other)) * math.Sqrt(sum.met/float64(len(sum.other)/2))
		}
		signal, reach, means[0] = signal+share*contrast*contrast, reach+share*weight, means[0]+share*contrast
		if l.hasExtra {
			// The arcsine root makes a share's variance one for each trial.
			angle := func(o outcome) float64 { return 2 * math.Asin(math.Sqrt(l.extraShare(o))) }
			trials := (sum.extra + l.misses*sum.met) / float64(len(sum.other)/2)
			contrast = math.Sqrt(trials) * weight * (angle(a) - angle(b))
			signal, means[1] = signal+share*contrast*contrast, means[1]+share*contrast
		}
	}
	return sum.branching(v.corrected || !l.links) * signal / reach * shares[r] * (1 - own), floats.Dot(means[:], means[:]) / signal
}

// branching is the number of further pairs that a pair leads to.
func (n *network) branching(uneven bool) float64 {
	squares, total := 0.0, float64(len(n.other))
	for item := range n.items {
		squares += n.degree(item) * n.degree(item)
	}
	if uneven {
		return squares/total - 1
	}
	return min(squares/total-1, total/float64(n.items))
}

// Judge implements [ondo.Judge]. It reads the signal and the candidates from the result.
func (s *system) Judge(r ondo.Request) *ondo.Phase {
	p, rows := &ondo.Phase{Verdict: ondo.Stable}, float64(s.Len())
	signal, found := r.Result.Estimate["signal"].(float64)
	applies, _ := r.Result.Estimate["threshold_applies"].(bool)
	switch {
	case !found:
		p.Verdict, p.Summary = ondo.Unknown, s.blindness()
	case signal >= 2:
		p.Summary = fmt.Sprintf("The groups' signal is %.1f times the detectability threshold: they would still be seen with half the data.", signal)
	case !applies:
		p.Summary = "There is no sharp detectability threshold here: the groups are sure, or they show in each item's own record."
	case signal >= 1:
		p.Verdict, p.Summary = ondo.NearTransition, fmt.Sprintf("The data are near the detectability threshold: the weakest difference between groups "+
			"is %.2f times it, and would vanish with %.0f%% of the data.", signal, 100/signal)
	default:
		p.Verdict, p.Summary = ondo.NearTransition, fmt.Sprintf("The weakest difference between groups is below the detectability threshold, at %.2f of it: "+
			"the pairs alone hardly tell those two groups apart.", signal)
	}
	if at := rows / signal; applies && signal > 0.1 {
		p.Transitions = []ondo.Transition{{
			Along: ondo.Rows, At: map[string]float64{ondo.Rows: math.Round(at)}, Interval: [2]float64{math.Floor(at), math.Ceil(at)},
			Kind: "gradual", Below: "undetectable", Above: "detectable", Extrapolated: true,
		}}
	}
	// The phases are the numbers of occupied groups, over all the candidates.
	shares := r.Result.Phase.Probabilities
	keys := slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	if len(keys) > 1 && shares[keys[1]] >= 0.2 {
		p.Verdict = ondo.NearTransition
		p.Summary += fmt.Sprintf(" The number of occupied groups is in doubt: %s has probability %s, and %s has %s.",
			keys[0], prose.Chance(shares[keys[0]]), keys[1], prose.Chance(shares[keys[1]]))
	}
	if r.Result.Engine == meanfield.Belief.Name() && isRough(r.Result.Candidates) {
		p.Verdict = ondo.NearTransition
		p.Summary += " The free energy goes up and down with the number of groups, as when there are many rival solutions: take that number as a rough guide."
	}
	return p
}

// isRough reports whether the free energy has a second minimum, among many groups or not far
// behind the best.
func isRough(candidates []ondo.Candidate) bool {
	const many, near = 5, 50
	least, minima := math.Inf(1), 0
	for _, c := range candidates {
		least = min(least, c.FreeEnergy.Value)
	}
	for i, c := range candidates {
		before, after := candidates[max(0, i-1)].FreeEnergy.Value, candidates[min(len(candidates)-1, i+1)].FreeEnergy.Value
		if energy := c.FreeEnergy.Value; energy <= min(before, after) && (energy < least+near || c.Hyper.Number("groups", 1) >= many) {
			minima++
		}
	}
	return minima > 1
}

// blindness says which groups the data could not show. Below the threshold their strength
// cannot be learnt, so neither can the distance to it.
func (s *system) blindness() string {
	const preface = "With one group, the distance to the detectability threshold cannot be learnt. "
	branching := s.branching(true)
	if s.kind == Wins {
		// Three equal groups in a cycle have the signal branching (2p - 1)^2 / 3.
		edge := math.Sqrt(3 / (branching * s.met / float64(len(s.other)/2)))
		if !(edge < 1) {
			return preface + "These games are too few to show even a cycle that is always obeyed."
		}
		return preface + fmt.Sprintf("These games could not show a cycle of three groups in which the favourite wins under %.0f%% of the time.", 50+50*edge)
	}
	if branching <= 1 {
		return preface + "These links are too few to show even groups that never link to each other."
	}
	return preface + fmt.Sprintf("These links could not show two equal groups that link to each other over %.2f times as often as within.",
		(math.Sqrt(branching)-1)/(math.Sqrt(branching)+1))
}
