package groups

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// Estimators implements [ondo.Estimating].
func (*system) Estimators() []ondo.Estimator { return []ondo.Estimator{ondo.Mode, ondo.MAP} }

// Describe implements [ondo.Describer].
func (s *system) Describe(result *ondo.Result, chains [][][]float64, r ondo.Request) {
	e := s.sampled(chains)
	if chains == nil && s.Solvable() {
		var err error
		if e, err = s.enumerated(r.Context); err != nil {
			return
		}
	}
	if e.labels != nil {
		s.summarise(e, r.Stream("cycles", 0)).describe(result, r)
	}
}

// Describe implements [ondo.Describer].
func (f *solution) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	polished := f.polish(r.Context, r.Threads)
	if polished.moved > 10*settledBeliefs && r.Context.Err() == nil {
		result.Trusted = false
		result.Warnings = append(result.Warnings, fmt.Sprintf("The items' probabilities have not settled: they still move by %.2g a sweep. "+
			"Try fewer groups, or --engine exchange.", polished.moved))
	}
	if f.excess() > 3 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("Fewer groups have a free energy %.0f nats lower. Belief propagation takes the rates "+
			"that it has fitted as known, so here its probabilities are too sure: leave out --groups.", f.excess()))
	}
	polished.summary(r.Stream("cycles", 0)).describe(result, r)
}

const (
	// doubtful is the probability below which an item's group is in doubt.
	doubtful = 0.9
	// mostListed bounds the probabilities that are in the result itself.
	mostListed = 500_000
)

func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

func (sum *summary) row(item int) []float32 { return sum.probabilities[item*sum.groups:][:sum.groups] }

func (sum *summary) groupName(r int) string {
	if r < sum.named() {
		return sum.data.Evidence.Names[r]
	}
	return strconv.Itoa(r + 1)
}

func (sum *summary) groupNames() (names []string) {
	for r := range sum.groups {
		names = append(names, sum.groupName(r))
	}
	return names
}

func (sum *summary) describe(result *ondo.Result, r ondo.Request) {
	labels := sum.choose(result, r)
	certainty, named := make([]float64, sum.items), make(map[string]int, sum.items)
	for item, label := range labels {
		certainty[item], named[sum.data.Names[item]] = rounded(float64(sum.row(item)[label])), int(label)+1
	}
	result.Estimate = map[string]any{
		"labels": named, "items": sum.items, "sizes": sum.tally.sizes, "expected_accuracy": floats.Sum(certainty) / float64(sum.items),
	}
	if sum.named() > 0 {
		result.Estimate["names"] = sum.groupNames()
	}
	if len(sum.probabilities) <= mostListed {
		listed := make(map[string][]float64, sum.items)
		for item, name := range sum.data.Names {
			listed[name] = make([]float64, sum.groups)
			for r, p := range sum.row(item) {
				listed[name][r] = rounded(float64(p))
			}
		}
		result.Estimate["probabilities"] = listed
	}
	if signal, sharp := sum.signal(); !math.IsInf(signal, 1) {
		result.Estimate["signal"], result.Estimate["threshold_applies"] = signal, sharp
	}
	result.Findings = append(result.Findings, sum.finding(labels, certainty))
	between := sum.between()
	result.Estimate["between"] = slices.Collect(slices.Chunk(between, sum.groups))
	if sum.groups > 1 {
		result.Tables = append(result.Tables, sum.groupTable(labels, certainty, between))
	}
	if table, ok := sum.doubtTable(labels, certainty); ok {
		result.Tables = append(result.Tables, table)
	}
	if sum.kind == Wins {
		sum.describeGames(result, r)
	} else if result.Estimate["degree_correction"] = rounded(min(1, sum.corrected)); len(sum.lik.variants) > 1 && sum.corrected > 0.5 {
		result.Findings = append(result.Findings, "Degrees vary more than groups explain, so they are corrected for.")
	}
	if r.Detail {
		result.Tables = append(result.Tables, sum.itemTable(labels, certainty))
		result.Figures = append(result.Figures, sum.figures(labels, certainty, between)...)
	}
}

// choose gives the labels that were asked for, and notes where the other estimator differs.
// On a large network that is sought only on request.
func (sum *summary) choose(result *ondo.Result, r ondo.Request) []uint8 {
	chosen := modes(sum.probabilities, sum.groups)
	if sum.groups == 1 || r.Estimator != ondo.MAP && sum.items > mostForecast {
		return chosen
	}
	other, difference := sum.mostProbable(), ondo.Disagreement{Estimator: ondo.MAP, Of: sum.items}
	if r.Estimator == ondo.MAP {
		chosen, other, difference.Estimator = other, chosen, ondo.Mode
	}
	for item, row := 0, sum.row; item < sum.items; item++ {
		if chosen[item] != other[item] {
			difference.Count++
			if gap := math.Abs(float64(row(item)[chosen[item]] - row(item)[other[item]])); gap > difference.Largest {
				difference.Largest, difference.Row = gap, item
			}
		}
	}
	result.Disagreements = append(result.Disagreements, difference)
	return chosen
}

func (sum *summary) finding(labels []uint8, certainty []float64) string {
	noun := map[Kind]string{Links: "link", Wins: "game"}[sum.kind]
	amount := sum.met
	if sum.kind == Wins {
		amount += sum.extra
	}
	subject := fmt.Sprintf("The %s, with %s,", prose.Count(sum.items, "item"), prose.Count(int(amount), noun))
	if sum.groups == 1 {
		return subject + " form one group."
	}
	unsure, sizes := 0, make([]float64, sum.groups)
	for item, p := range certainty {
		if sizes[labels[item]]++; p < doubtful {
			unsure++
		}
	}
	found := prose.Count(sum.groups, "group")
	if spare := sum.groups - occupied(sizes); spare > 0 {
		found += fmt.Sprintf(" (no item is likeliest to be in %d of them)", spare)
	}
	return fmt.Sprintf("%s fall into %s. Expect %.1f%% of them to be placed rightly, with %d in doubt (under %g%% sure).",
		subject, found, 100*floats.Sum(certainty)/float64(sum.items), unsure, 100*doubtful)
}

// between gives, for games, the probability that an item of one group beats one of another;
// for links, how many an item of one group has with another group, counts included.
func (sum *summary) between() []float64 {
	if sum.kind == Wins {
		return sum.lik.chances(sum.tally)
	}
	k, t := sum.groups, sum.tally
	between := make([]float64, k*k)
	for at := range between {
		if size := t.sizes[at/k]; size > 1e-6 {
			between[at] = 2 * (t.won[at] + t.extra[at]) / size
		}
	}
	return between
}

func (sum *summary) groupTable(labels []uint8, certainty, between []float64) ondo.Table {
	k := sum.groups
	title, prefix := "Groups, and an item's links to each", "to "
	if sum.kind == Wins {
		title, prefix = "Who beats whom: the probability that an item of one group beats one of another", "beats "
	}
	// Each group is shown by a sure item that has met many others.
	examples, merits := make([]string, k), make([]float64, k)
	for item, r := range labels {
		if merit := certainty[item] * (1 + 0.01*math.Log1p(sum.degree(item))); merit > merits[r] {
			examples[r], merits[r] = sum.data.Names[item], merit
		}
	}
	table := ondo.Table{Name: "groups", Title: title, Columns: []ondo.Column{
		{Name: "group", Text: sum.groupNames()}, {Name: "items", Numbers: sum.tally.sizes}, {Name: "such as", Text: examples},
	}}
	for s := range k {
		column := ondo.Column{Name: prefix + sum.groupName(s)}
		for r := range k {
			column.Numbers = append(column.Numbers, math.Round(between[r*k+s]*1e4)/1e4)
		}
		table.Columns = append(table.Columns, column)
	}
	return table
}

// doubtTable lists the few items whose group is least sure.
func (sum *summary) doubtTable(labels []uint8, certainty []float64) (ondo.Table, bool) {
	const most = 10
	var items []int
	for item, p := range certainty {
		if p < doubtful {
			items = append(items, item)
		}
	}
	slices.SortStableFunc(items, func(a, b int) int { return cmp.Compare(certainty[a], certainty[b]) })
	columns := []ondo.Column{{Name: "item"}, {Name: "group"}, {Name: "probability"}, {Name: "or group"}, {Name: "its probability"}}
	for _, item := range items[:min(most, len(items))] {
		others := slices.Clone(sum.row(item))
		others[labels[item]] = -1
		second := slices.Index(others, slices.Max(others))
		columns[0].Text, columns[1].Text = append(columns[0].Text, sum.data.Names[item]), append(columns[1].Text, sum.groupName(int(labels[item])))
		columns[2].Numbers, columns[3].Text = append(columns[2].Numbers, certainty[item]), append(columns[3].Text, sum.groupName(second))
		columns[4].Numbers = append(columns[4].Numbers, rounded(float64(others[second])))
	}
	return ondo.Table{Name: "doubtful", Title: "The most doubtful items", Columns: columns}, items != nil
}

func (sum *summary) itemTable(labels []uint8, certainty []float64) ondo.Table {
	groups, names := ondo.Column{Name: "group", Text: make([]string, sum.items)}, sum.groupNames()
	for item, r := range labels {
		groups.Text[item] = names[r]
	}
	columns := []ondo.Column{{Name: "item", Text: sum.data.Names}, groups, {Name: "probability", Numbers: certainty}}
	for r, name := range names {
		column := ondo.Column{Name: "p_" + name, Numbers: make([]float64, sum.items)}
		for item := range column.Numbers {
			column.Numbers[item] = rounded(float64(sum.row(item)[r]))
		}
		columns = append(columns, column)
	}
	return ondo.Table{Name: "items", Columns: columns}
}
