package groups

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// Describe implements [ondo.Describer].
func (s *system) Describe(result *ondo.Result, chains [][][]float64, r ondo.Request) {
	switch {
	case s.lik.variants[len(s.lik.variants)-1].corrected:
		result.Approximation = &ondo.Approximation{Method: "taking degrees as known where they are corrected for"}
	case s.key.home == Either:
		result.Approximation = &ondo.Approximation{Method: "weighing the home advantage under a ranking"}
	case s.key.direction == Either:
		result.Approximation = &ondo.Approximation{Method: "Laplace's approximation for a ranking of senders"}
	}
	if e, err := s.ensemble(r.Context, chains); err == nil && e.labels != nil {
		s.summarise(e, r.Stream("cycles", 0)).describe(result, r)
	}
}

// Describe implements [ondo.Describer].
func (f *solution) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	const strongOdds = 3 // nats, or 20 to 1
	polished := f.polish(r.Context, r.Threads)
	if polished.moved > 10*settledBeliefs && r.Context.Err() == nil {
		result.Trusted = false
		result.Warn(ondo.Warn("not_settled", "The items' probabilities have not settled: they still move by %.2g "+
			"a sweep. Try fewer groups, or `engine=exchange`.", polished.moved).With("change", polished.moved))
	}
	if f.excess() > strongOdds {
		result.Warn(ondo.Warn("spare_groups", "Fewer groups have a free energy %.0f nats lower. Belief propagation "+
			"takes the rates that it has fitted as known, so here its probabilities are too sure: leave out `groups`.",
			f.excess()).With("nats", f.excess()))
	}
	polished.summary(r.Stream("cycles", 0)).describe(result, r)
}

// doubtful is the probability below which an item's group is reported as in doubt.
const doubtful = 0.9

// rounded keeps about the digits of a float32.
func rounded(x float64) float64 { return math.Round(x*1e6) / 1e6 }

func (sum *summary) row(item int) []float32 { return sum.probabilities[item*sum.groups:][:sum.groups] }

func (sum *summary) groupName(r int) string {
	if r < sum.named() {
		return sum.data.Evidence.Names[r]
	}
	return strconv.Itoa(r + 1)
}

func (sum *summary) groupNames() []string {
	return lists.Make(sum.groups, sum.groupName)
}

func (sum *summary) describe(result *ondo.Result, r ondo.Request) {
	sum.choose(result, r)
	e := sum.estimate()
	e.GroupsRange = sum.groupsRange
	if sum.kind == Wins {
		sum.describeGames(result, e, r)
	} else {
		sum.describeGroups(result, e, r)
		sum.describeLinks(result, e)
	}
	if r.Detail {
		result.Tables = append(result.Tables, sum.itemTable())
	}
	result.SetEstimate(e)
}

// describeGroups leads with the groups.
func (sum *summary) describeGroups(result *ondo.Result, e *Estimate, r ondo.Request) {
	result.Findings = append(result.Findings, sum.finding(e.ExpectedAccuracy))
	result.Tables = append(result.Tables, sum.groupTables(e)...)
	if r.Detail {
		result.Figures = append(result.Figures, sum.figures(e.Between)...)
	}
}

func (sum *summary) groupTables(e *Estimate) (tables []ondo.Table) {
	if sum.groups > 1 {
		tables = append(tables, sum.groupTable(e.Between))
	}
	if items := sum.inDoubt(); items != nil {
		tables = append(tables, sum.doubtTable(items))
	}
	return tables
}

func (sum *summary) describeLinks(result *ondo.Result, e *Estimate) {
	result.Fitted = sum.fitted(new(forecaster))
	if len(sum.lik.variants) > 1 && sum.corrected > 0.5 {
		result.AddFinding("Degrees vary more than groups explain, so they are corrected for.")
	}
	if sum.lik.direction == nil || sum.groups == 1 {
		return
	}
	e.Direction = new(rounded(min(1, sum.directed)))
	if sum.directed <= 0.5 {
		result.AddFinding("The links' direction is not used: groups explain it no better than chance, or than " +
			"each item's own tendency to send or receive.")
		return
	}
	result.AddFinding("The links' direction depends on the groups, and helps to place the items.")
	t := ondo.Table{Name: "direction", Title: "The share of one-way links between two groups that run from the row's"}
	t.Columns = []ondo.Column{{Name: "group", Text: sum.groupNames()}}
	for r := range sum.groups {
		e.Sends = append(e.Sends, lists.Make(sum.groups, func(s int) float64 {
			return math.Round(sum.lik.sendShare(sum.tally, r, s)*1e4) / 1e4
		}))
	}
	for s := range sum.groups {
		t.AddColumn("to "+sum.groupName(s), lists.Column(e.Sends, s))
	}
	result.Tables = append(result.Tables, t)
}

func (sum *summary) estimate() *Estimate {
	e := &Estimate{
		Labels: make(map[string]int, sum.items), Probabilities: map[string][]float64{}, Items: sum.items,
		Sizes: sum.tally.sizes, ExpectedAccuracy: floats.Sum(sum.certainty) / float64(sum.items),
		Between: slices.Collect(slices.Chunk(sum.between(), sum.groups)),
	}
	for item, name := range sum.data.Names {
		e.Labels[name] = int(sum.labels[item]) + 1
		if len(sum.probabilities) <= mostListed {
			e.Probabilities[name] = lists.Map(sum.row(item), func(p float32) float64 { return rounded(float64(p)) })
		}
	}
	if sum.named() > 0 {
		e.Names = sum.groupNames()
	}
	if signal, sharp := sum.signal(); !math.IsInf(signal, 1) {
		e.Signal, e.ThresholdApplies = &signal, &sharp
	}
	if sum.kind == Links {
		e.DegreeCorrection = new(rounded(min(1, sum.corrected)))
	}
	return e
}

// choose sets the labels that were asked for, and notes where the other estimator differs. On a large network
// that is sought only on request.
func (sum *summary) choose(result *ondo.Result, r ondo.Request) {
	sum.labels = modes(sum.probabilities, sum.groups)
	if sum.groups > 1 && (r.Estimator == ondo.MAP || sum.items <= mostForecast) {
		other, difference := sum.mostProbable(), ondo.Disagreement{Estimator: ondo.MAP, Of: sum.items}
		if r.Estimator == ondo.MAP {
			sum.labels, other, difference.Estimator = other, sum.labels, ondo.Mode
		}
		for item, label := range sum.labels {
			if label != other[item] {
				difference.Count++
			}
			if gap := math.Abs(float64(sum.row(item)[label] - sum.row(item)[other[item]])); gap > difference.Largest {
				difference.Largest, difference.Row = gap, item
			}
		}
		result.Disagreements = append(result.Disagreements, difference)
	}
	for item, label := range sum.labels {
		sum.certainty = append(sum.certainty, rounded(float64(sum.row(item)[label])))
	}
}

func (sum *summary) inDoubt() []int {
	return lists.Where(sum.certainty, func(p float64) bool { return p < doubtful })
}

func (sum *summary) finding(accuracy float64) string {
	amount := prose.Count(int(sum.met), "link")
	if sum.kind == Wins {
		amount = prose.Count(int(sum.met+sum.extra), "game")
	}
	subject := fmt.Sprintf("The %s, with %s,", prose.Count(sum.items, "item"), amount)
	if sum.groups == 1 {
		return subject + " form one group."
	}
	found := prose.Count(sum.groups, "group")
	if span := sum.groupsRange; span != nil && span[0] < span[1] {
		found = fmt.Sprintf("about %s (%d to %d)", found, span[0], span[1])
	}
	if spare := sum.groups - occupied(sum.sizesOf(sum.labellings.Pack(sum.labels))); spare > 0 {
		found += fmt.Sprintf(", of which %d would be no item's likeliest", spare)
	}
	return fmt.Sprintf("%s fall into %s. Expect %.1f%% of them to be placed rightly, "+
		"with %d in doubt (under %g%% sure).", subject, found, 100*accuracy, len(sum.inDoubt()), 100*doubtful)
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

func (sum *summary) groupTable(between [][]float64) ondo.Table {
	k := sum.groups
	title, prefix := "Groups, and an item's links to each", "to "
	if sum.kind == Wins {
		title, prefix = "Who beats whom: the probability that an item of one group beats one of another", "beats "
	}
	// Each group is shown by a sure item that has met many others.
	examples, merits := make([]string, k), make([]float64, k)
	for item, r := range sum.labels {
		if merit := sum.certainty[item] * (1 + 0.01*math.Log1p(sum.Degree(item))); merit > merits[r] {
			examples[r], merits[r] = sum.data.Names[item], merit
		}
	}
	table := ondo.Table{Name: "groups", Title: title, Columns: []ondo.Column{
		{Name: "group", Text: sum.groupNames()}, {Name: "items", Numbers: sum.tally.sizes},
		{Name: "such as", Text: examples},
	}}
	for s := range k {
		rates := lists.Map(between, func(row []float64) float64 { return math.Round(row[s]*1e4) / 1e4 })
		table.AddColumn(prefix+sum.groupName(s), rates)
	}
	return table
}

// doubtTable lists the few of some items whose group is least sure.
func (sum *summary) doubtTable(items []int) ondo.Table {
	const mostRows = 10
	slices.SortStableFunc(items, func(a, b int) int { return cmp.Compare(sum.certainty[a], sum.certainty[b]) })
	t := ondo.NewTable("doubtful", "The most doubtful items",
		"item", "group", "probability", "or group", "its probability")
	for _, item := range items[:min(mostRows, len(items))] {
		others := slices.Clone(sum.row(item))
		others[sum.labels[item]] = -1
		second := slices.Index(others, slices.Max(others))
		t.AddRow(sum.data.Names[item], sum.groupName(int(sum.labels[item])), sum.certainty[item],
			sum.groupName(second), rounded(float64(others[second])))
	}
	return t
}

func (sum *summary) itemTable() ondo.Table {
	names := sum.groupNames()
	t := ondo.Table{Name: "items", Columns: []ondo.Column{
		{Name: "item", Text: sum.data.Names},
		{Name: "group", Text: lists.Map(sum.labels, func(r uint8) string { return names[r] })},
		{Name: "probability", Numbers: sum.certainty},
	}}
	for r, name := range names {
		t.AddColumn("p_"+name, lists.Make(sum.items, func(i int) float64 { return rounded(float64(sum.row(i)[r])) }))
	}
	return t
}
