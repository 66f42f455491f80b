package alignment

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/stats/loss"
	"github.com/ondo-bayes/ondo/stats/search"
)

// reliable is the probability from which a column is counted as such.
const reliable = 0.9

// Estimators implements [ondo.Estimating].
func (s *system) Estimators() []ondo.Estimator {
	if s.temperature == 0 {
		return []ondo.Estimator{ondo.MAP, ondo.Mode}
	}
	return []ondo.Estimator{ondo.Mode, ondo.MAP}
}

// Describe implements [ondo.Describer]. At temperature 0 the reliabilities are those at 1.
func (s *system) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	s = s.oriented(r.Context, r.Threads)
	_, power := transfer.At(s.temperature)
	var h homology
	var best partners
	var likely band
	parallel.Do(r.Threads,
		func() { h, _ = s.whole().at(s.evolution, power).homology(r.Context) },
		func() { best = s.whole().at(s.evolution, 1).best(r.Context) },
		func() {
			if slices.Contains(r.Learnt, timeName) {
				likely = s.whole().at(s.evolution, 1).likely(r.Context)
			}
		})
	alignments := map[ondo.Estimator]partners{ondo.Mode: h.mode(r.Context), ondo.MAP: best}
	if r.Context.Err() != nil {
		return
	}
	columns := alignments[r.Estimator].columns(len(s.second))
	rows, reliabilities := s.spell(columns), make([]float64, len(columns))
	var matched, alike, firm float64
	for at, c := range columns {
		if reliabilities[at] = h.reliability(c); reliabilities[at] >= reliable {
			firm++
		}
		if c.i > 0 && c.j > 0 {
			if matched++; rows[0][at] == rows[1][at] {
				alike++
			}
		}
	}
	result.Estimate = map[string]any{
		"time": s.time, "names": s.names, "aligned": rows, "reliability": reliabilities,
		"identity": alike / max(1, matched), "strand": s.strand,
	}
	if s.strand == reverse && s.choosesStrand() {
		lead := s.score(r.Context) + decisive - s.flipped().score(r.Context)
		result.Findings = append(result.Findings, fmt.Sprintf(
			"The reverse complement of %s is used: at these rates it leads the given strand by %.0f nats.",
			s.names[1], lead))
	}
	if slices.Contains(r.Learnt, timeName) {
		s.describeTime(result, r, likely)
	}
	result.Findings = append(result.Findings, fmt.Sprintf(
		"The alignment has %d columns: %.0f pair letters, %.0f%% of them alike, and %.0f hold a gap. Their mean reliability is %.2f, and %.0f%% reach %g.",
		len(columns), matched, 100*alike/max(1, matched), float64(len(columns))-matched,
		floats.Sum(reliabilities)/float64(len(columns)), 100*firm/float64(len(columns)), reliable))
	if table := doubtfulTable(rows, reliabilities); len(table.Columns[0].Numbers) > 0 {
		result.Tables = append(result.Tables, table)
	}
	if r.Detail {
		result.Tables = append(result.Tables, s.columnTable(columns, rows, reliabilities))
		result.Figures = append(result.Figures, reliabilityFigure(columns, reliabilities), s.matchFigure(h, alignments[ondo.MAP]))
	}
	comparison := loss.Comparison{Estimates: map[ondo.Estimator][]float64{}}
	for estimator, p := range alignments {
		comparison.Estimates[estimator] = numbers(p)
	}
	// The figure of matches shows where they part better than one of positions would.
	r.Detail = false
	comparison.Report(result, r)
}

func numbers(positions []int) []float64 {
	values := make([]float64, len(positions))
	for i, position := range positions {
		values[i] = float64(position)
	}
	return values
}

// describeTime gives the interval, and what the best alignment alone would say. A time means
// something only for related sequences, though many gaps can give unrelated ones a narrow interval.
func (s *system) describeTime(result *ondo.Result, r ondo.Request, b band) {
	evidence := s.evidence(r.Context, len(r.Learnt), r.Threads)
	if r.Context.Err() != nil {
		return
	}
	if evidence <= decisive {
		result.Trusted = false
		result.Warnings = append(result.Warnings, s.kinshipWarning(evidence))
	}
	if evidence < -decisive {
		delete(result.Estimate, "time")
		return
	}
	summed, best := s.newLearner(r.Learnt, transfer.SumProduct), s.newLearner(r.Learnt, transfer.MaxProduct)
	summed.confine(b)
	best.lattices = summed.lattices
	p := summed.profile(r.Context, r.Threads)
	// The best alignment's cost has a kink wherever that changes, at which a descent alone would stop.
	joint := search.Minimise(r.Context, &ondo.Search{Spans: best.spans, Cost: best.cost, Precision: 1e-3, FromStart: true}, r.Threads).Best.Point
	if r.Context.Err() != nil {
		return
	}
	result.Estimate["best_alignment_time"], result.Estimate["time_low"] = joint[0], p.low
	switch {
	case math.IsInf(p.high, 1):
		result.Findings = append(result.Findings, fmt.Sprintf("The divergence time is at least %.3g substitutions a site, with 95%% confidence.", p.low))
		result.Trusted = false
		result.Warnings = append(result.Warnings, "The time has no upper limit: these sequences fit about as well if they are unrelated, "+
			"and their alignment means little.")
	case p.best < 10*leastTime:
		result.Estimate["time_high"] = p.high
		result.Findings = append(result.Findings, fmt.Sprintf("No substitution is needed: the divergence time is below %.3g a site, with 95%% confidence.", p.high))
	default:
		result.Estimate["time_high"] = p.high
		result.Findings = append(result.Findings, fmt.Sprintf(
			"Summed over all alignments, the divergence time is %.3g substitutions a site, with a 95%% interval from %.3g to %.3g. The best alignment alone gives %.3g.",
			p.best, p.low, p.high, joint[0]))
	}
	if r.Detail {
		result.Figures = append(result.Figures, p.figure())
	}
}

func (s *system) kinshipWarning(evidence float64) string {
	strands := "this strand"
	if s.choosesStrand() {
		strands = "either strand"
	}
	if evidence < -decisive {
		return "The sequences look unrelated on " + strands + ", so they have no divergence time, " +
			"and their alignment means little."
	}
	return "The sequences may be unrelated on " + strands + ". The divergence time holds only if they are related."
}

func (p profile) figure() ondo.Figure {
	ends := []float64{p.times[0], p.times[len(p.times)-1]}
	return ondo.Figure{
		Name: "time", Title: "The divergence time", Caption: "Lower is better. At each time, whatever else is learnt takes its best value.",
		X: ondo.Axis{Label: "substitutions a site", Log: ends[1] > 10*ends[0]}, Y: ondo.Axis{Label: "free energy, nats above the least"},
		Layers: []ondo.Layer{
			{Mark: ondo.Line, X: p.times, Y: p.excess},
			{Mark: ondo.Dashed, Label: "95% interval", Group: ondo.Neutral, X: ends, Y: []float64{1.92, 1.92}},
		},
	}
}

// doubtfulTable lists the longest stretches of unreliable columns.
func doubtfulTable(rows [2]string, reliabilities []float64) ondo.Table {
	const listed, spelt = 8, 24
	var stretches [][2]int
	for at, p := range reliabilities {
		if last := len(stretches) - 1; p < reliable && last >= 0 && stretches[last][1] == at {
			stretches[last][1]++
		} else if p < reliable {
			stretches = append(stretches, [2]int{at, at + 1})
		}
	}
	slices.SortStableFunc(stretches, func(a, b [2]int) int { return b[1] - b[0] - (a[1] - a[0]) })
	c := []ondo.Column{{Name: "from column"}, {Name: "to"}, {Name: "least reliability"}, {Name: "first"}, {Name: "second"}}
	for _, s := range stretches[:min(len(stretches), listed)] {
		for i, value := range []float64{float64(s[0] + 1), float64(s[1]), slices.Min(reliabilities[s[0]:s[1]])} {
			c[i].Numbers = append(c[i].Numbers, value)
		}
		for i, row := range rows {
			text := row[s[0]:s[1]]
			if len(text) > spelt {
				text = text[:spelt] + "…"
			}
			c[3+i].Text = append(c[3+i].Text, text)
		}
	}
	return ondo.Table{Name: "doubtful", Title: "The longest doubtful stretches", Columns: c}
}

// columnTable leaves a gap's letter and position empty. Positions are in the sequences as given.
func (m *Model) columnTable(columns []column, rows [2]string, reliabilities []float64) ondo.Table {
	t := ondo.Table{Name: "columns", Columns: []ondo.Column{
		{Name: "first_position"}, {Name: "first"}, {Name: "second_position"}, {Name: "second"}, {Name: "reliability", Numbers: reliabilities},
	}}
	for at, c := range columns {
		for which, position := range []float64{float64(c.i), float64(c.j)} {
			if position == 0 {
				position = math.NaN()
			}
			if which == 1 && m.strand == reverse {
				position = float64(len(m.second)+1) - position
			}
			places, text := &t.Columns[2*which], &t.Columns[2*which+1]
			places.Numbers, text.Text = append(places.Numbers, position), append(text.Text, strings.Trim(rows[which][at:at+1], "-"))
		}
	}
	return t
}

func reliabilityFigure(columns []column, reliabilities []float64) ondo.Figure {
	line, gaps := ondo.Layer{Mark: ondo.Line, Y: reliabilities}, ondo.Layer{Mark: ondo.Points, Label: "gap", Group: 1}
	for at, c := range columns {
		if line.X = append(line.X, float64(at+1)); c.i == 0 || c.j == 0 {
			gaps.X, gaps.Y = append(gaps.X, float64(at+1)), append(gaps.Y, reliabilities[at])
		}
	}
	return ondo.Figure{
		Name: "reliability", Title: "The reliability of each column",
		Caption: "The probability that a column's two letters descend from one or, at a gap, that its letter has no partner.",
		X:       ondo.Axis{Label: "column"}, Y: ondo.Axis{Label: "probability", Max: 1}, Layers: []ondo.Layer{line, gaps},
	}
}

func (s *system) matchFigure(h homology, best partners) ondo.Figure {
	cloud, line := ondo.Layer{Mark: ondo.Points, Label: "possible matches"}, ondo.Layer{Mark: ondo.Line, Label: "best alignment", Group: 1}
	for _, m := range h.matches {
		if m.probability > 0.02 {
			cloud.X, cloud.Y = append(cloud.X, float64(m.i)), append(cloud.Y, float64(m.j-m.i))
			cloud.Opacity = append(cloud.Opacity, m.probability)
		}
	}
	for i, j := range best {
		if j > 0 {
			line.X, line.Y = append(line.X, float64(i+1)), append(line.Y, float64(j-i-1))
		}
	}
	return ondo.Figure{
		Name: "matches", Title: "All the alignments", Caption: "Darker matches are more probable. A step is a gap; where there are several levels, the data do not choose.",
		X: ondo.Axis{Label: "position in " + s.names[0]}, Y: ondo.Axis{Label: "shift of the partner in " + s.names[1], Whole: true},
		Layers: []ondo.Layer{cloud, line},
	}
}
