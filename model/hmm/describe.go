package hmm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// Estimate is what a fit says of the states, which are in order of their first output's mean.
type Estimate struct {
	// Parameters are the posterior means, and OutputNames heads the entries of a row of their Outputs.
	Parameters
	OutputNames []string `json:"output_names"`
	// Structure is what was learnt of the outputs' distribution.
	Structure Structure `json:"structure"`
	// Correlations has a matrix for each state, over the columns of [Structure.Correlated].
	Correlations [][][]float64 `json:"correlations,omitzero"`
	// Shares is each state's share of the rows, and Path the state of each row, from 1.
	Shares []float64 `json:"shares"`
	Path   []float64 `json:"path"`
	// Wild lists the rows, by their place in the file from 0, that are more probably wild than not.
	Wild     []int      `json:"wild_rows,omitzero"`
	Forecast []Forecast `json:"forecast,omitzero"`
}

// statistic collects one figure of each parameter from a result.
func (s *system) statistic(result *ondo.Result, of func(ondo.Parameter) float64) Parameters {
	all := lists.Map(result.Draws.Names, func(name string) float64 { return of(result.Parameters[name]) })
	k, each := s.states, len(s.outputNames())
	return Parameters{
		Outputs:     slices.Collect(slices.Chunk(all[:k*each], each)),
		Transitions: slices.Collect(slices.Chunk(all[k*each:][:k*k], k)), Start: all[k*(each+k):][:k],
	}
}

// summary is what is known of the hidden states.
type summary struct {
	*system
	Estimate
	sd Parameters
	rowStates
}

// rowStates is what some draws say of the rows.
type rowStates struct {
	// marginals is by row, and wild, unless nil, has each row's probability of being so.
	marginals, wild []float64
}

// averageStates averages over draws, so that it counts the uncertainty of the parameters. It also gives each
// draw's probabilities at the last row.
func (s *system) averageStates(draws [][]float64, r ondo.Request) (rowStates, [][]float64) {
	// A fixed number of groups keeps the sum the same on any number of threads.
	const groups = 2
	var marginals, tame [groups][]float64
	last := make([][]float64, len(draws))
	parallel.For(r.Threads, groups, func(_, group int) {
		own := make([]float64, s.Len()*s.states)
		marginals[group], tame[group] = make([]float64, len(own)), make([]float64, s.Len())
		for i := group; i < len(draws) && r.Context.Err() == nil; i += groups {
			s.with(draws[i], func(c *chain) {
				c.marginals(own)
				if s.Wild {
					floats.Add(tame[group], c.weighRows().tame[:s.Len()])
				}
			})
			floats.Add(marginals[group], own)
			last[i] = slices.Clone(own[len(own)-s.states:])
		}
	})
	floats.Add(marginals[0], marginals[1])
	floats.Scale(1/float64(len(draws)), marginals[0])
	if !s.Wild {
		return rowStates{marginals[0], nil}, last
	}
	floats.Add(tame[0], tame[1])
	wild := lists.Map(tame[0], func(sum float64) float64 { return max(0, 1-sum/float64(len(draws))) })
	return rowStates{marginals[0], wild}, last
}

// viterbi gives the most probable path, from 1, at the mean probabilities and the mean eta of the outputs.
func (s *system) viterbi(draws [][]float64, mean Parameters) []float64 {
	centre := numerics.Average(s.zeros(), draws)
	s.setMoves(centre, mean)
	var best []int
	s.with(centre, func(c *chain) { best, _ = c.path(nil) })
	return lists.Map(best, func(state int) float64 { return float64(state + 1) })
}

// Describe implements [ondo.Describer].
func (s *system) Describe(result *ondo.Result, chains [][][]float64, r ondo.Request) {
	s.addChoices(result.Hyper)
	if chains == nil {
		return
	}
	// Long data leave less uncertainty in the parameters, and need fewer draws.
	all := slices.Concat(chains...)
	draws := lists.Thin(all, s.within(8, 400, 2e7))
	p := summary{system: s, sd: s.statistic(result, func(p ondo.Parameter) float64 { return p.SD })}
	p.Estimate.Parameters = s.statistic(result, func(p ondo.Parameter) float64 { return p.Mean })
	var last [][]float64
	p.rowStates, last = s.averageStates(draws, r)
	if r.Context.Err() != nil {
		return
	}
	viterbi := s.viterbi(all, p.Estimate.Parameters)
	paths := map[ondo.Estimator][]float64{ondo.Mode: likeliest(p.marginals, s.states), ondo.MAP: viterbi}
	p.Path, p.OutputNames, p.Structure = paths[r.Estimator], s.outputNames(), s.describeStructure()
	p.Shares, p.Wild = make([]float64, s.states), p.wildRows()
	for row := range slices.Chunk(p.marginals, s.states) {
		floats.AddScaled(p.Shares, 1/float64(s.Len()), row)
	}
	correlations := p.addCorrelations(draws)
	kept := s.keep(draws, last)
	result.Fitted = &ondo.Fitted{Columns: s.model.fittedColumns(), Posterior: kept}
	if steps := int(s.given.Number(forecastName, 0)); steps > 0 {
		p.Forecast = kept.forecast(r.Context, steps, r.Options)
	}
	result.SetEstimate(new(p.Estimate))
	p.addFindings(result)
	p.warnOfStates(result)
	p.addTables(result, correlations, r.Detail)
	if r.Detail {
		drawn := picture{s, p.Path, p.marginals, p.Outputs, p.Forecast}
		result.Figures = append(result.Figures, drawn.figures()...)
	}
	axis, positions := s.model.positions(s.Len())
	comparison := loss.Comparison{
		Estimates: paths, X: positions, XLabel: axis.Label, Dates: axis.Dates, YLabel: "state",
	}
	comparison.Report(result, r)
	if result.Approximation != nil && s.states > 1 {
		result.AddFinding("The free energy is a bound, which is looser for more states; `engine=bridge` measures it.")
	}
}

// addChoices adds the settings that were chosen with the structure.
func (s *system) addChoices(hyper ondo.Settings) {
	if plain := s.plainFamily(); plain != "" && familyOf(hyper) == "" {
		hyper[familyName] = ondo.Word(string(plain))
	}
	if _, given := hyper[lagsName]; given || s.Lags > 0 {
		hyper[lagsName] = ondo.Number(float64(s.Lags))
	}
}

// likeliest gives each row's most probable state, from 1.
func likeliest(marginals []float64, states int) []float64 {
	return lists.Make(len(marginals)/states, func(row int) float64 {
		return float64(floats.MaxIdx(marginals[row*states:][:states]) + 1)
	})
}

func (p summary) wildRows() []int {
	return lists.Map(lists.Where(p.wild, func(chance float64) bool { return chance > 0.5 }), p.model.fileRow)
}

func (p summary) addFindings(result *ondo.Result) {
	result.AddFinding("%s", p.Structure.sentence())
	if p.Lags > 0 {
		result.AddFinding("With lags, a state's mean and spread are those of one step, given earlier rows that are " +
			"typical of it.")
	}
	if k := p.states; k > 1 {
		right := 0.0
		for row, state := range p.Path {
			right += p.marginals[row*k+int(state)-1]
		}
		result.AddFinding(
			"The decoded path changes state in %d of the rows, and is expected to be right in %.1f%% of all.",
			len(p.model.spells(p.Path))-len(p.model.data.Starts), 100*right/float64(p.Len()))
		result.Findings = append(result.Findings, p.model.lastState(p.marginals)...)
	} else if _, given := p.given[lagsName]; p.Lags > 0 && !given {
		result.AddFinding("Autoregression accounts for the persistence. For regimes that do so instead, give `lags=0`.")
	}
	if wild := lists.Where(p.wild, func(chance float64) bool { return chance > 0.5 }); wild != nil {
		result.AddFinding("%s, unlike any state: %s.", prose.Count(len(wild), "wild row"),
			prose.Some(lists.Map(wild, p.model.place), listedPlaces))
	}
}

// warnOfStates names those that are no regime of their own.
func (p summary) warnOfStates(result *ondo.Result) {
	modes, advice := likeliest(p.marginals, p.states), "fewer `states`"
	if p.Lags > 0 {
		advice += ", or `lags=0`"
	}
	for state, share := range p.Shares {
		held := lists.Count(modes, func(mode float64) bool { return int(mode) == state+1 })
		if rows := share * float64(p.Len()); math.Round(rows) <= 1 {
			result.Warn(ondo.Warn("empty_state", "State %d holds about %.1f rows: it is empty or fits an outlier, and "+
				"its parameters are mostly the prior's.", state+1, rows).With("state", state+1).With("rows", rows))
		} else if held <= 1 {
			result.Warn(ondo.Warn("indistinct_state", "State %d is the most probable in %s, so the data do not tell "+
				"it from the others. Try %s.", state+1, prose.Count(held, "row"), advice).With("state", state+1))
		}
	}
}
