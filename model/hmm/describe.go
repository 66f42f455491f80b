package hmm

import (
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// outputNames heads the entries of a row of [Parameters.Outputs].
func (s *system) outputNames() (names []string) {
	for _, o := range s.outputs {
		for _, name := range o.names() {
			if o.family == Categorical {
				name = "P(" + name + ")"
			}
			if len(s.outputs) > 1 {
				name = o.Name + " " + name
			}
			names = append(names, name)
		}
	}
	return names
}

// Parameters implements [ondo.Parameterised]. Outputs are indexed by state, then by
// column if there are several, then by category.
func (s *system) Parameters(chains [][][]float64) *ondo.Draws {
	draws := &ondo.Draws{Chains: make([][][]float64, len(chains))}
	for state := 1; state <= s.states; state++ {
		for column, o := range s.outputs {
			index := strconv.Itoa(state)
			if len(s.outputs) > 1 {
				index += "," + strconv.Itoa(column+1)
			}
			for i, name := range o.names() {
				if o.family == Categorical {
					draws.Names = append(draws.Names, fmt.Sprintf("probability[%s,%d]", index, i+1))
				} else {
					draws.Names = append(draws.Names, name+"["+index+"]")
				}
			}
		}
	}
	for at := range s.states * s.states {
		draws.Names = append(draws.Names, fmt.Sprintf("transition[%d,%d]", at/s.states+1, at%s.states+1))
	}
	for state := range s.states {
		draws.Names = append(draws.Names, fmt.Sprintf("start[%d]", state+1))
	}
	for c, chain := range chains {
		for _, draw := range chain {
			p := s.parameters(draw)
			draws.Chains[c] = append(draws.Chains[c], slices.Concat(slices.Concat(p.Outputs...), slices.Concat(p.Transitions...), p.Start))
		}
	}
	return draws
}

// summarise gives the posterior means and standard deviations, from the shown draws.
func (s *system) summarise(draws [][]float64) (mean, sd Parameters) {
	means, sds, values := make([]float64, len(draws[0])), make([]float64, len(draws[0])), make([]float64, len(draws))
	for at := range means {
		for i, draw := range draws {
			values[i] = draw[at]
		}
		means[at], sds[at] = stat.PopMeanStdDev(values, nil)
	}
	unpack := func(all []float64) Parameters {
		k := s.states
		outputs, links := all[:len(all)-k*k-k], all[len(all)-k*k-k:len(all)-k]
		return Parameters{all[len(all)-k:], slices.Collect(slices.Chunk(links, k)), slices.Collect(slices.Chunk(outputs, len(outputs)/k))}
	}
	return unpack(means), unpack(sds)
}

// Estimators implements [ondo.Estimating].
func (*system) Estimators() []ondo.Estimator { return []ondo.Estimator{ondo.Mode, ondo.MAP} }

// portrait is what is known of the hidden states.
type portrait struct {
	*system
	mean, sd Parameters
	// marginals is by row, and path holds the estimated states, from 1.
	marginals, path []float64
}

// averageMarginals averages over draws, so that it counts the doubt about the parameters.
// Long data leave less of that, and need fewer.
func (s *system) averageMarginals(draws [][]float64, r ondo.Request) []float64 {
	const groups = 2
	count := min(len(draws), s.within(8, 400, 2e7))
	var sums [groups][]float64
	parallel.For(r.Threads, groups, func(_, group int) {
		sums[group] = make([]float64, s.Len()*s.states)
		for i := group; i < count; i += groups {
			// The caller looks at the context.
			s.with(s.coefficients(draws[i*len(draws)/count]), func(c *chain) { _, _ = c.marginals(r.Context, sums[group], true) })
		}
	})
	floats.Add(sums[0], sums[1])
	floats.Scale(1/float64(count), sums[0])
	return sums[0]
}

// Describe implements [ondo.Describer]. Viterbi's path is that at the posterior mean.
func (s *system) Describe(result *ondo.Result, chains [][][]float64, r ondo.Request) {
	if chains == nil {
		return
	}
	p := portrait{system: s, marginals: s.averageMarginals(slices.Concat(chains...), r)}
	p.mean, p.sd = s.summarise(slices.Concat(result.Draws.Chains...))
	centre, err := s.drawOf(p.mean)
	var best []int
	if err == nil {
		s.with(s.coefficients(centre), func(c *chain) { best, _, err = c.solver.Best(r.Context, c) })
	}
	if err != nil {
		return
	}
	paths := map[ondo.Estimator][]float64{ondo.Mode: make([]float64, s.Len()), ondo.MAP: make([]float64, s.Len())}
	p.path = paths[r.Estimator]
	shares, right := make([]float64, s.states), 0.0
	for row, mode, viterbi := 0, paths[ondo.Mode], paths[ondo.MAP]; row < s.Len(); row++ {
		marginals := p.marginals[row*s.states:][:s.states]
		mode[row], viterbi[row] = float64(floats.MaxIdx(marginals)+1), float64(best[row]+1)
		floats.AddScaled(shares, 1/float64(s.Len()), marginals)
		right += marginals[int(p.path[row])-1]
	}
	result.Estimate = map[string]any{
		"start": p.mean.Start, "transitions": p.mean.Transitions, "outputs": p.mean.Outputs, "output_names": s.outputNames(),
		"shares": shares, "path": p.path,
	}
	result.Tables = append(result.Tables, p.stateTable(shares))
	if s.states > 1 {
		result.Tables = append(result.Tables, p.transitionTable())
		result.Findings = append(result.Findings, fmt.Sprintf("The decoded path changes state in %d of the rows, and is expected to be right in %.1f%% of all.",
			p.changes(), 100*right/float64(s.Len())))
	}
	for state, share := range shares {
		if rows := share * float64(s.Len()); rows < 1.5 {
			result.Warnings = append(result.Warnings, fmt.Sprintf("State %d holds about %.1f rows: it is empty or fits an outlier, and its parameters are mostly the prior's.", state+1, rows))
		}
	}
	if r.Detail {
		result.Tables, result.Figures = append(result.Tables, p.pathTable()), append(result.Figures, p.figures()...)
	}
	loss.Comparison{Estimates: paths, XLabel: "step, from 0", YLabel: "state"}.Report(result, r)
}

func (p portrait) changes() (count int) {
	for row := 1; row < p.Len(); row++ {
		if p.path[row] != p.path[row-1] {
			if _, starts := slices.BinarySearch(p.model.data.Starts, row); !starts {
				count++
			}
		}
	}
	return count
}

// estimates makes a column of a table from one of a matrix.
func estimates(name string, at int, mean, sd [][]float64) ondo.Column {
	c := ondo.Column{Name: name}
	for state := range mean {
		c.Numbers, c.Spread = append(c.Numbers, mean[state][at]), append(c.Spread, sd[state][at])
	}
	return c
}

func (p portrait) stateTable(shares []float64) ondo.Table {
	t := ondo.Table{Name: "states", Title: "States", Columns: []ondo.Column{{Name: "state", Numbers: numerics.Range(1.0, p.states)}, {Name: "share", Numbers: shares}}}
	if p.states > 1 {
		stay := ondo.Column{Name: "mean stay"}
		for state, links := range p.mean.Transitions {
			stay.Numbers = append(stay.Numbers, 1/(1-links[state]))
		}
		t.Columns = append(t.Columns, stay)
	}
	for at, name := range p.outputNames() {
		t.Columns = append(t.Columns, estimates(name, at, p.mean.Outputs, p.sd.Outputs))
	}
	return t
}

func (p portrait) transitionTable() ondo.Table {
	t := ondo.Table{Name: "transitions", Title: "Transition probabilities", Columns: []ondo.Column{{Name: "from", Numbers: numerics.Range(1.0, p.states)}}}
	for to := range p.states {
		t.Columns = append(t.Columns, estimates(fmt.Sprint("to ", to+1), to, p.mean.Transitions, p.sd.Transitions))
	}
	return t
}

func (p portrait) pathTable() ondo.Table {
	data := p.model.data
	t := ondo.Table{Name: "path", Columns: []ondo.Column{{Name: "row", Numbers: numerics.Range(0.0, p.Len())}}}
	for i, row := range data.Rows {
		t.Columns[0].Numbers[i] = float64(row)
	}
	if len(data.Starts) > 1 {
		names := ondo.Column{Name: "sequence"}
		for i, end := range append(slices.Clone(data.Starts[1:]), p.Len()) {
			name := strconv.Itoa(i + 1)
			if i < len(data.Sequences) {
				name = data.Sequences[i]
			}
			names.Text = append(names.Text, slices.Repeat([]string{name}, end-data.Starts[i])...)
		}
		t.Columns = append(t.Columns, names)
	}
	if data.Times != nil {
		t.Columns = append(t.Columns, ondo.Column{Name: "time", Text: data.Times})
	}
	t.Columns = append(t.Columns, ondo.Column{Name: "state", Numbers: p.path})
	for state := range p.states {
		c := ondo.Column{Name: fmt.Sprint("probability_", state+1), Numbers: make([]float64, p.Len())}
		for row := range c.Numbers {
			c.Numbers[row] = p.marginals[row*p.states+state]
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}
