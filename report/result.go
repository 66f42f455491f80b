package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/internal/spelling"
)

// resultView puts a result into words and grids, for the summary and the page alike.
// Each method gives an empty string, or nil, for what the result lacks.
type resultView struct{ *ondo.Result }

// Subject names the model and its data.
func (v resultView) Subject() string {
	subject := cmp.Or(v.Model, "draws")
	if v.Data != nil && len(v.Data.Files) > 0 {
		subject += ": " + prose.Some(v.Data.Files, 2)
	}
	return subject
}

// Extent says how much data was used.
func (v resultView) Extent() string {
	switch {
	case v.Data != nil && v.Data.Unit != "":
		return prose.Count(v.N, v.Data.Unit)
	case v.Data != nil && len(v.Data.Columns) > 0:
		return prose.Count(v.N, "row") + " of " + prose.Some(v.Data.Columns, 8)
	case v.N > 0:
		return prose.Count(v.N, "observation")
	}
	return ""
}

// Alarm heads the warnings of a result that is not trusted.
func (v resultView) Alarm() string {
	switch {
	case v.Partial:
		return "Partial result: not to be trusted"
	case !v.Trusted:
		return "Not to be trusted"
	}
	return ""
}

// Settings lists the hyperparameters as name=value.
func (v resultView) Settings() (settings []string) {
	for _, name := range slices.Sorted(maps.Keys(v.Hyper)) {
		settings = append(settings, spelling.Hyphenated(name)+"="+settingWords(v.Hyper[name]))
	}
	return settings
}

func settingWords(s ondo.Setting) string {
	if len(s.Numbers) == 0 {
		return s.String()
	}
	return strings.Join(lists.Map(s.Numbers, plain), ",")
}

// candidateWords reads as "3 components", "1 component", "rank 3" or "ranking".
func candidateWords(c ondo.Candidate) string {
	if c.Name != "" {
		return c.Name
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(c.Hyper)) {
		noun, plural := strings.CutSuffix(spelling.Hyphenated(name), "s")
		if plural && len(c.Hyper[name].Numbers) == 1 {
			words = append(words, prose.Count(int(c.Hyper[name].Numbers[0]), noun))
		} else if word := c.Hyper[name].Word; word != "" {
			words = append(words, word)
		} else {
			words = append(words, spelling.Hyphenated(name)+" "+settingWords(c.Hyper[name]))
		}
	}
	return strings.Join(words, ", ")
}

// ranked lists the candidates from the best.
func (v resultView) ranked() []ondo.Candidate {
	return slices.SortedStableFunc(slices.Values(v.Candidates), func(x, y ondo.Candidate) int {
		return cmp.Compare(cost(x), cost(y))
	})
}

// cost is minus a candidate's log posterior probability, but for a constant.
func cost(c ondo.Candidate) float64 { return c.FreeEnergy.Value - c.LogPrior }

// Parsimonious reports whether the candidates' prior probabilities differ.
func (v resultView) Parsimonious() bool {
	return slices.ContainsFunc(v.Candidates, func(c ondo.Candidate) bool { return c.LogPrior != 0 })
}

// Choice names the best of several candidates.
func (v resultView) Choice() string {
	if len(v.Candidates) < 2 {
		return ""
	}
	return candidateWords(v.ranked()[0])
}

// Odds weighs the choice against the runner-up.
func (v resultView) Odds() string {
	if len(v.Candidates) < 2 {
		return ""
	}
	ranked := v.ranked()
	best, next := ranked[0].FreeEnergy, ranked[1].FreeEnergy
	gap := cost(ranked[1]) - cost(ranked[0])
	if se := math.Hypot(best.SE, next.SE); se >= ondo.RoughError {
		return fmt.Sprintf("a lead of %s ± %s nats over %s", fixed(gap, 0), fixed(se, 0), candidateWords(ranked[1]))
	}
	if ranked[0].Bound || ranked[1].Bound {
		return fmt.Sprintf("a lead of %s nats over the bound for %s", fixed(gap, 1), candidateWords(ranked[1]))
	}
	odds := compact(math.Exp(gap), 2)
	if gap > math.Log(1e6) {
		odds = "over a million"
	} else if gap > math.Log(100) {
		rounded, _ := strconv.Atoi(odds)
		odds = prose.Grouped(rounded)
	}
	words := fmt.Sprintf("odds of %s to 1 against %s", odds, candidateWords(ranked[1]))
	if gap < 2*math.Hypot(best.SE, next.SE) {
		words += ", which is a tie within the sampling error"
	}
	return words
}

// CandidateGrid lists every candidate.
func (v resultView) CandidateGrid() *grid {
	if len(v.Candidates) < 2 {
		return nil
	}
	lag := "behind"
	if v.Parsimonious() {
		lag = "behind, with prior"
	}
	share := "probability"
	if v.ranked()[0].Bound {
		share = "share by bounds"
	}
	g, least := newGrid("Candidates", "candidate", "free energy", lag, share), cost(v.ranked()[0])
	for _, c := range v.Candidates {
		behind := "best"
		if gap := cost(c) - least; gap > 0 {
			behind = fixed(gap, 2)
		}
		energy := nats(c.FreeEnergy)
		if c.Bound {
			energy += " or less"
		}
		g.add(candidateWords(c), energy, behind, percent(c.Probability))
		g.Shares = append(g.Shares, c.Probability)
	}
	if v.phasesRecount() || v.HasRoughOdds() {
		last := len(g.Head) - 1
		g.Head, g.Words, g.Shares = g.Head[:last], g.Words[:last], nil
		g.Rows = lists.Map(g.Rows, func(row []string) []string { return row[:last] })
	}
	return g
}

// phasesRecount reports whether the phases count what the candidates do but with other probabilities, as when some
// of a model's parts may be unused. Only the phases' are then shown, since they are the answer.
func (v resultView) phasesRecount() bool {
	return v.Phase != nil && slices.ContainsFunc(v.Candidates, func(c ondo.Candidate) bool {
		for _, size := range c.Hyper {
			if p, named := v.Phase.Probabilities[size.String()]; named && math.Abs(p-c.Probability) > 1e-6 {
				return !v.ranked()[0].Bound
			}
		}
		return false
	})
}

// Energy is the free energy with its error.
func (v resultView) Energy() string {
	if v.FreeEnergy == nil {
		return ""
	}
	switch {
	case v.Approximation == nil:
		return nats(*v.FreeEnergy)
	case v.Approximation.Bound:
		return "at most " + nats(*v.FreeEnergy)
	}
	return "about " + nats(*v.FreeEnergy)
}

// Basis names the approximation, if any, that gave the free energy.
func (v resultView) Basis() string {
	if v.Approximation == nil || v.Approximation.Method == "" {
		return ""
	}
	return ", by " + v.Approximation.Method
}

// Learning says which hyperparameters were learnt, and how.
func (v resultView) Learning() string {
	if v.Tuning == nil {
		return ""
	}
	var names []string
	for _, name := range v.Tuning.Learnt {
		names = append(names, spelling.Hyphenated(name))
		if slices.Contains(v.Tuning.Boundary, name) {
			names[len(names)-1] += " (at the end of its range)"
		}
	}
	words := strings.Join(names, ", ") + " by " + string(v.Tuning.Method)
	if v.ABIC != nil {
		words += "; ABIC " + nats(*v.ABIC)
	}
	return words
}

// Finding is the verdict's name, and Sentence its explanation.
func (v resultView) Finding() string {
	if v.Phase == nil {
		return ""
	}
	return strings.ReplaceAll(string(v.Phase.Verdict), "-", " a ")
}

func (v resultView) Sentence() string {
	if v.Phase == nil {
		return ""
	}
	return v.Phase.Summary
}

// PhaseGrid gives the probability of each named phase.
func (v resultView) PhaseGrid() *grid {
	if v.Phase == nil || len(v.Phase.Probabilities) < 2 {
		return nil
	}
	g := newGrid("Phases", "phase", "probability")
	for _, key := range slices.SortedFunc(maps.Keys(v.Phase.Probabilities), naturally) {
		p := v.Phase.Probabilities[key]
		if se := v.Phase.Errors[key]; se >= 0.0005 { // it shows in tenths of a percent
			g.add(key, fixed(100*p, 1)+"%"+plusMinus+fixed(100*se, 1))
		} else {
			g.add(key, percent(p))
		}
		g.Shares = append(g.Shares, p)
	}
	return g
}

// TransitionGrid gives the nearest transition along each axis.
func (v resultView) TransitionGrid() *grid {
	if v.Phase == nil || len(v.Phase.Transitions) == 0 {
		return nil
	}
	g := newGrid("Nearest transitions", "along", "now", "at", "between", "phases", "kind")
	for _, t := range v.Phase.Transitions {
		now, phases, kind := settingWords(v.Hyper[t.Along]), "", t.Kind
		if t.Along == ondo.Rows {
			now = strconv.Itoa(v.N)
		}
		if _, isPower := ondo.PoweredPrior(t.Along); isPower && now == "" {
			now = "1"
		}
		if t.Below != "" || t.Above != "" {
			phases = t.Below + " → " + t.Above
		}
		if t.Claim != "" {
			phases = t.Claim + ": " + phases
		}
		if t.Extrapolated {
			kind += ", forecast"
		}
		g.add(spelling.Hyphenated(t.Along), now, compact(t.At[t.Along], 3),
			compact(t.Interval[0], 3)+" and "+compact(t.Interval[1], 3), phases, kind)
	}
	return g
}

// CriteriaGrid gives each criterion with a line of explanation.
func (v resultView) CriteriaGrid() *grid {
	g := newGrid("", "criterion", "value", "what it is")
	g.Words[2] = true
	if v.FreeEnergy != nil {
		g.add("free energy", v.Energy(), "Minus the log marginal likelihood, with its Monte Carlo error. Lower is "+
			"better; 2.3 nats are odds of 10 to 1.")
	}
	if v.ABIC != nil {
		g.add("ABIC", nats(*v.ABIC),
			"Twice the free energy, plus twice the number of hyperparameters learnt. Lower is better.")
	}
	phase := cmp.Or(v.Phase, &ondo.Phase{})
	for _, c := range []struct {
		name  string
		value *ondo.Estimate
		words string
	}{
		{"elpd_loo", v.ElpdLOO, "How well each row is predicted from the others, summed over rows. Higher is better."},
		{"elpd_waic", v.ElpdWAIC, "The same by WAIC. The two agree unless some rows sway the fit."},
		{"p_loo", v.PLOO, "The effective number of parameters, by leaving one out."},
		{"p_waic", v.PWAIC, "The effective number of parameters, by WAIC."},
		{"DIC", v.DIC, "The mean deviance plus pD. Lower is better; elpd_loo is the more reliable guide."},
		{"pD", v.PD, "The effective number of parameters, as half the variance of the deviance."},
		{"WAIC", v.WAIC, "Watanabe's estimate of the loss on a new row. Lower is better."},
		{"ISCV", v.ISCV, "The same loss by importance-sampling cross-validation."},
		{"training loss", v.TrainingLoss, "The loss on a row that was fitted, which flatters the model."},
		{"WBIC", v.WBIC, "An approximation of the free energy that also holds for singular models."},
		{"learning coefficient", v.LearningCoefficient, "The factor of log n in the free energy: half the number of " +
			"parameters in a regular model, less in a singular one."},
		{"singular fluctuation", v.SingularFluctuation,
			"Sets the gap between training and prediction: half the number of parameters in a regular model."},
		{"specific heat", phase.SpecificHeat,
			"The variance of the log-likelihood over the posterior. It peaks at a transition."},
		{"order parameter", phase.OrderParameter, "The posterior mean of the quantity that tells the phases apart."},
	} {
		if c.value != nil {
			g.add(c.name, estimate(*c.value), c.words)
		}
	}
	if v.GroupLOO != nil {
		g.add("elpd by "+v.GroupLOO.By, estimate(v.GroupLOO.Elpd), "How well each group is predicted from the others.")
	}
	if k := v.ParetoK; k != nil && k.Repaired > 0 {
		g.add("rows repaired", strconv.Itoa(k.Repaired),
			"These were left out by moment matching or a refit. WAIC has no such repair, so prefer elpd_loo.")
	}
	if k := v.ParetoK; k != nil {
		g.add("largest Pareto k", fixed(k.Max, 2), fmt.Sprintf("Leave-one-out figures are reliable up to %.2f. Above "+
			"it: %s.", k.Threshold, prose.Count(k.Over, "row")))
	}
	if g.Rows == nil {
		return nil
	}
	return g
}

// Shown is the result's tables as a person sees them: with the file's lines for its rows.
func (v resultView) Shown() []ondo.Table {
	if v.Data == nil || v.Data.Lines == nil {
		return slices.Clone(v.Tables)
	}
	tables := slices.Clone(v.Tables)
	for i := range tables {
		tables[i].Columns = slices.Clone(tables[i].Columns)
		for j, c := range tables[i].Columns {
			if c.Rows {
				tables[i].Columns[j] = linesOf(c, v.Data.Lines)
			}
		}
	}
	return tables
}

func linesOf(rows ondo.Column, lines []int) ondo.Column {
	c := ondo.Column{Name: strings.TrimSpace(strings.TrimSuffix(rows.Name, "row") + " line"), FileOnly: rows.FileOnly}
	c.Numbers = lists.Map(rows.Numbers, func(row float64) float64 { return float64(lines[int(row)]) })
	return c
}
