package hmc

import (
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
)

const (
	// mostDivergent is the share of moves that may diverge in a trusted result.
	mostDivergent = 0.005
	// A prior is vague if it is this many times wider than one observation would leave it.
	vagueWidth = 20
)

// Describe implements [ondo.Describer]: it says how the posterior was reached, and
// what there is to beware of.
func (s *sampler) Describe(result *ondo.Result, chains [][][]float64, _ ondo.Request) {
	r, v := s.route, s.survey
	report := &ondo.Gradient{From: "reference", Climbs: len(v.search.summits), Modes: len(v.modes), Divergences: int(r.divergences.Load())}
	switch {
	case !s.ladder:
		report.From = ""
	case r.fromPrior():
		report.From, report.Modes = "prior", 0
	}
	if r.symmetry != nil {
		report.Labellings = math.Round(math.Exp(min(700, r.symmetry.logCount())))
		result.Findings = append(result.Findings, fmt.Sprintf("The posterior is the same under %.6g relabellings of %s. The free energy counts them all, "+
			"and those parameters' summaries average over them: look at sorted or other label-free quantities.", report.Labellings, prose.Some(r.symmetry.arrays(r.space.coordinates), 5)))
	}
	if share := 1 / (1 + v.rivals); share < 0.9 && !r.fromPrior() {
		result.Findings = append(result.Findings, fmt.Sprintf("The posterior has several modes, of which the heaviest holds about %.0f%%. "+
			"Each is drawn in proportion to its probability, so a mean may lie between them.", 10*math.Ceil(10*share-0.5)))
	}
	if result.Sampling != nil {
		result.Sampling.Gradient = report
	}
	distrust := func(warning string) { result.Trusted, result.Warnings = false, append(result.Warnings, warning) }
	if moves := float64(r.moves.Load()); float64(report.Divergences) > mostDivergent*moves {
		distrust(fmt.Sprintf("%d of %.0f trajectories (%.1f%%, above %.1f%%) diverged even with steps 16 times as short, so a narrow part of the posterior may be missing. "+
			"Try priors that keep scales away from 0, or write a hierarchy as a scale times standard effects.", report.Divergences, moves, 100*float64(report.Divergences)/moves, 100*mostDivergent))
	}
	switch {
	case r.fromPrior() || v.modes == nil:
	case v.uncharted > mostUncharted:
		distrust("The posterior has more modes than could be charted, and no ladder from the prior was there to visit the rest. Try narrower priors, with the engine hmc.")
	case !v.search.settled:
		distrust(fmt.Sprintf("Few of %d searches found the highest mode, so there may be a higher one, and no ladder from the prior was there to find it. Try narrower priors, with the engine hmc.", report.Climbs))
	}
	if doubt := v.switches.doubt(slices.Concat(chains...)); doubt != "" {
		distrust(doubt)
	}
	if !s.ladder && s.wantsLadder {
		result.Warnings = append(result.Warnings, "There is no free energy: the prior is too vague to temper from, and no reference could be fitted to the discrete nodes.")
	}
	if vague := v.vagueArrays(slices.Concat(chains...)); vague != nil && result.FreeEnergy != nil {
		report.Vague = vague
		advice := "Give priors that you believe."
		if result.ElpdLOO != nil {
			advice = "Compare models by elpd_loo, or give priors that you believe."
		}
		result.Warnings = append(result.Warnings, fmt.Sprintf("The free energy is driven by the vague prior of %s: making it ten times as wide would add about 2.3 nats for each parameter, "+
			"and hardly change the estimates. %s", prose.Some(vague, 5), advice))
	}
}

// vagueArrays names those whose prior is far wider than the data could call for. A
// funnel's leaves owe their width to their parents, and are not named.
func (v *survey) vagueArrays(draws [][]float64) (names []string) {
	s := v.space
	if len(draws) < 8 {
		return nil
	}
	hasLeaves := s.arraysOf(v.search.funnel.leaves)
	column := make([]float64, min(200, len(draws)))
	for j, prior := range v.prior.spreads {
		name := s.coordinates[j].Array
		if hasLeaves[name] || slices.Contains(names, name) {
			continue
		}
		for i := range column {
			column[i] = draws[i*len(draws)/len(column)][j]
		}
		// A prior as wide as the estimate is far from 0 is not vague, however exact the data.
		if prior > vagueWidth*math.Sqrt(float64(max(1, s.system.Len())))*spread(column) && prior > 5*math.Abs(quantile(column, 0.5)) {
			names = append(names, name)
		}
	}
	return names
}
