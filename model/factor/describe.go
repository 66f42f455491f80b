package factor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
)

// Loadings go into the JSON up to mostInJSON numbers, and the fitted matrix into a table
// up to mostDenoised cells.
const (
	mostInJSON   = 200_000
	mostDenoised = 10_000_000
)

// portrait is a posterior mean as a user sees it: the sum over components of score times
// loading, and then any centring undone.
type portrait struct {
	*system
	scores, loadings [][]float64
	centre           []float64
}

func (l *lowRank) describe(result *ondo.Result, r ondo.Request) {
	p, view := portrait{system: l.of, centre: l.centre}, l.of.view
	observed, shares := []float64{}, []float64{}
	for h, d := range l.directions() {
		sign := math.Copysign(1, floats.Max(d[byColumn])+floats.Min(d[byColumn]))
		p.scores, p.loadings = append(p.scores, scaled(sign*l.values[h], d[byRow])), append(p.loadings, scaled(sign, d[byColumn]))
		if shares = append(shares, l.values[h]*l.values[h]*view.coverage()/view.squares); l.complete {
			observed = append(observed, math.Sqrt(l.squares[h]))
		}
	}
	columns := []ondo.Column{{Name: "singular value", Numbers: l.values}, {Name: "share", Numbers: shares}}
	if l.complete {
		columns = slices.Insert(columns, 1, ondo.Column{Name: "before shrinkage", Numbers: observed})
	}
	p.describe(result, columns, r)
	if result.Estimate["singular_values"] = append([]float64{}, l.values...); view.centre != nil {
		result.Estimate["centre"], result.Estimate["spread"] = l.centre, view.spread
	}
	noise := fmt.Sprintf("noise of standard deviation %.3g", math.Sqrt(l.of.noise))
	if len(l.values) == 0 {
		result.Findings = append(result.Findings, fmt.Sprintf("No component stands out of %s in the %s.", noise, p.words()))
	} else {
		result.Findings = append(result.Findings, fmt.Sprintf("The %s holds %s, with %.3g%% of its sum of squares, and %s.",
			p.words(), componentWords(len(l.values)), 100*floats.Sum(shares), noise))
	}
	if l.exact {
		result.Warnings = append(result.Warnings, "What the components leave is no more than rounding, so the noise variance and the free energy "+
			"mean little. Some columns may be sums or copies of others, or have a large offset that --centre mean would remove.")
	} else if slices.Contains(r.Learnt, noiseVar) {
		result.Warnings = append(result.Warnings, p.unequalNoise(l)...)
	}
}

func (p portrait) words() string {
	words := fmt.Sprintf("%d × %d matrix", p.model.Rows, p.model.Columns)
	if p.model.repeats > 1 {
		words += fmt.Sprintf(" (observed %d times)", p.model.repeats)
	}
	return words
}

// unequalNoise warns if the columns' residuals differ in size far more than by chance.
// The model then spends components on the noisiest.
func (p portrait) unequalNoise(l *lowRank) []string {
	v, rank := p.view, len(p.scores)
	sample := min(v.Rows, max(200, 4*rank))
	if sample < 30+2*rank || v.spread != nil && floats.Max(v.spread) != floats.Min(v.spread) {
		return nil
	}
	counts := map[[2]int]float64{}
	for _, gap := range v.gaps {
		if int(gap.Row) < sample {
			counts[[2]int{int(gap.Row), int(gap.Column)}] = gap.Value
		}
	}
	var sizes []float64
	lone := slices.ContainsFunc(p.loadings, func(loading []float64) bool { return floats.Max(loading) > 0.99 }) && v.Columns > 2
	for j, fitted := range product(p.scores, p.loadings, [2]int{sample, v.Columns}) {
		if p.centre != nil {
			floats.AddConst((p.centre[j]-v.centre[j])/v.spread[j], fitted)
		}
		var squares, seen float64
		for i, x := range fitted {
			if count := float64(v.repeats) - counts[[2]int{i, j}]; count > 0 {
				squares, seen = squares+count*math.Pow(v.Dense[j][i]/count-x, 2), seen+1
			}
		}
		if seen >= 30 {
			sizes = append(sizes, squares/seen)
		}
	}
	slices.Sort(sizes)
	if !lone && (len(sizes) < 2 || sizes[len(sizes)-1] < 16*sizes[len(sizes)/10] || len(l.values) == v.Columns) {
		return nil
	}
	return []string{"The columns seem to differ in their noise or their units, while the model gives all the same noise. " +
		"That can add components. Try --centre standard."}
}

// describeCounts gives loadings that sum to 1, so that a score is an expected count.
func (s *system) describeCounts(result *ondo.Result, components []direction, r ondo.Request) {
	size := func(d direction) float64 { return floats.Sum(d[byRow]) * floats.Sum(d[byColumn]) }
	slices.SortStableFunc(components, func(a, b direction) int { return cmp.Compare(size(b), size(a)) })
	p, counts := portrait{system: s}, []float64{}
	for _, d := range components {
		total := floats.Sum(d[byColumn])
		p.scores, p.loadings, counts = append(p.scores, scaled(total, d[byRow])), append(p.loadings, scaled(1/total, d[byColumn])), append(counts, size(d))
	}
	weights := scaled(1/floats.Sum(counts), counts)
	p.describe(result, []ondo.Column{{Name: "expected count", Numbers: counts}, {Name: "share", Numbers: weights}}, r)
	result.Estimate["weights"] = weights
	finding := fmt.Sprintf("The counts of the %s are shared among %s", p.words(), componentWords(len(components)))
	if empty := s.rank - len(components); empty > 0 {
		finding += fmt.Sprintf(", with %d more left empty", empty)
	}
	result.Findings = append(result.Findings, finding+".")
	if dispersion := p.dispersion(); dispersion > 2 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("The counts scatter about the fit %.3g times as much, in variance, as Poisson counts would. "+
			"The rank may be too low; and if the counts are burstier than Poisson, a rank that is chosen will be too high.", dispersion))
	}
	if r.Detail {
		result.Figures = slices.Insert(result.Figures, 0, sharesFigure(weights, s.rank))
	}
}

// dispersion is Pearson's statistic for each cell, over the cells of a sample of rows that
// expect at least one count.
func (p portrait) dispersion() float64 {
	m := p.model
	rows := min(m.Rows, max(2, 200_000/m.Columns))
	expected, seen := product(p.scores, p.loadings, [2]int{rows, m.Columns}), newColumns(rows, m.Columns)
	m.each(func(i, j int, x float64) {
		if i < rows {
			seen[j][i] = x
		}
	})
	for _, gap := range m.gaps {
		if int(gap.Row) < rows {
			expected[gap.Column][gap.Row] *= 1 - gap.Value/float64(m.repeats)
		}
	}
	var statistic, count float64
	for j, column := range expected {
		for i, x := range column {
			if x *= float64(m.repeats); x >= 1 {
				statistic, count = statistic+(seen[j][i]-x)*(seen[j][i]-x)/x, count+1
			}
		}
	}
	return statistic / max(count, 20)
}

// describe adds what both families give. columns are the family's own in the table of
// components.
func (p portrait) describe(result *ondo.Result, columns []ondo.Column, r ondo.Request) {
	m := p.model
	result.Estimate = map[string]any{"rank": len(p.scores)}
	if len(p.loadings)*m.Columns <= mostInJSON {
		if result.Estimate["loadings"] = append([][]float64{}, p.loadings...); m.data.ColumnNames != nil {
			result.Estimate["columns"] = m.data.ColumnNames
		}
	}
	numbers, leaders := ondo.Column{Name: "component"}, ondo.Column{Name: "largest loadings"}
	for h, loading := range p.loadings {
		numbers.Text, leaders.Text = append(numbers.Text, strconv.Itoa(h+1)), append(leaders.Text, p.leaders(loading))
	}
	if len(p.loadings) > 0 {
		result.Tables = append(result.Tables,
			ondo.Table{Name: "components", Title: "Components", Columns: slices.Concat([]ondo.Column{numbers}, columns, []ondo.Column{leaders})})
	}
	if !r.Detail {
		return
	}
	result.Tables = append(result.Tables, factorTable("loadings", "column", m.data.ColumnNames, m.Columns, p.loadings),
		factorTable("scores", "row", m.data.RowNames, m.Rows, p.scores))
	if m.Rows*m.Columns <= mostDenoised {
		denoised := factorTable("denoised", "row", m.data.RowNames, m.Rows, p.denoised(p.sides()))
		for j := range m.Columns {
			denoised.Columns[1+j].Name = nameOf(m.data.ColumnNames, j)
		}
		result.Tables = append(result.Tables, denoised)
	}
	result.Figures = append(result.Figures, p.figures()...)
}

// denoised is the posterior mean of the first rows and columns, in the data's units.
func (p portrait) denoised(sides [2]int) [][]float64 {
	columns := product(p.scores, p.loadings, sides)
	for j := 0; p.centre != nil && j < len(columns); j++ {
		floats.Scale(p.view.spread[j], columns[j])
		floats.AddConst(p.centre[j], columns[j])
	}
	return columns
}

// largest gives the places of the values that are furthest from zero, the furthest first.
func largest(values []float64, count int) (places []int) {
	for j, x := range values {
		at, _ := slices.BinarySearchFunc(places, math.Abs(x), func(place int, size float64) int {
			return cmp.Or(cmp.Compare(size, math.Abs(values[place])), -1)
		})
		if at < count {
			places = slices.Insert(places[:min(len(places), count-1)], at, j)
		}
	}
	return places
}

func (p portrait) leaders(loading []float64) string {
	var names []string
	for _, j := range largest(loading, 3) {
		names = append(names, fmt.Sprintf("%s (%.2g)", nameOf(p.model.data.ColumnNames, j), loading[j]))
	}
	return strings.Join(names, ", ")
}

func factorTable(name, item string, names []string, items int, components [][]float64) ondo.Table {
	label := nameOf
	if item == "row" {
		label = rowName
	}
	labels := ondo.Column{Name: item, Text: make([]string, items)}
	for i := range items {
		labels.Text[i] = label(names, i)
	}
	table := ondo.Table{Name: name, Columns: []ondo.Column{labels}}
	for h, values := range components {
		table.Columns = append(table.Columns, ondo.Column{Name: "component" + strconv.Itoa(h+1), Numbers: values})
	}
	return table
}
