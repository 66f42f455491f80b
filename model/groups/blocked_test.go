package groups

import (
	"context"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// eachKindOfLink visits a small network in three groups, under each part of the likelihood.
func eachKindOfLink(t *testing.T, visit func(name string, b *blocked)) {
	for name, settings := range map[string]ondo.Settings{
		"plain":     {"degrees": ondo.Word(Plain), "direction": ondo.Word(Ignored), "sizes": ondo.Word(Equal)},
		"corrected": {"degrees": ondo.Word(Corrected), "direction": ondo.Word(Ignored), "shape": ondo.Number(0.3)},
		"directed":  {"degrees": ondo.Word(Corrected), "direction": ondo.Word(Used)},
		"counted":   {"degrees": ondo.Word(Plain), "direction": ondo.Word(Used)},
	} {
		rng := ondo.Options{}.Stream("links", 0)
		d := randomLinks(8, rng, func(i, j int) float64 { return 0.9 - 0.7*float64((i+j)%2) },
			func(i, _ int) float64 { return 0.1 + 0.8*float64(i%2) })
		for i := 0; name == "counted" && i < len(d.Pairs); i++ {
			d.Counted, d.Pairs[i].Count = true, 1+d.Pairs[i].A%2*int32(rng.IntN(9))
		}
		labels := []uint8{0, 1, 2, 0, 1, 2, 0, 1}
		visit(name, at(t, newModel(t, d), 3, settings).newBlocked(labels, simd.NewRand(rng)))
	}
}

func TestBlockedSweepsMatchEnumeration(t *testing.T) {
	const sweeps = 20_000
	addTogether := func(sums []float64, labels []uint8, weight float64) {
		for at := range sums {
			if labels[at/8] == labels[at%8] {
				sums[at] += weight
			}
		}
	}
	eachKindOfLink(t, func(name string, b *blocked) {
		want, got := make([]float64, 64), make([]float64, 64)
		e, _ := b.ensemble(t.Context(), nil)
		for i, labels := range e.labels {
			addTogether(want, labels, e.weights[i])
		}
		for range sweeps {
			b.sweep(nil)
			addTogether(got, b.labels, 1.0/sweeps)
		}
		if gap := floats.Distance(got, want, math.Inf(1)); gap > 0.025 {
			t.Errorf("%s: the chances that two items share a group are out by %.3f", name, gap)
		}
	})
}

func TestAMergerGainsWhatARecountSays(t *testing.T) {
	eachKindOfLink(t, func(name string, b *blocked) {
		merged := b.resized(2).newBlocked(renamed(slices.Clone(b.labels), merging(3, 0, 1)), b.rng)
		want := b.energy(overlaps{entropy: 1.5}) - merged.energy(overlaps{})
		if got := b.mergeGain(pairing{kept: 0, gone: 1, entropy: 1.5}); math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: gain %v, want %v", name, got, want)
		}
		want = merged.lik.under(b.variant, merged.tally)
		if b.tally.join(0, 1); math.Abs(b.lik.under(b.variant, b.tally)-want) > 1e-9 {
			t.Errorf("%s: the joined tally differs from a recount", name)
		}
	})
}

func TestManyGroupsAreFoundWithHonestDoubt(t *testing.T) {
	d, truth := simulated(t, "planted,items=420,ratio=0.025", 14, 2400, 1)
	result := run(t, d, fit.Options{Detail: true})
	e, right := estimateOf(result), accuracy(d, truth, result)
	if result.Engine != "merge-split" || chosen(result) != 14 || !result.Trusted || result.FreeEnergy != nil {
		t.Fatalf("%d groups by %s; %v", chosen(result), result.Engine, result.Warnings)
	}
	if right < 0.97 || math.Abs(right-e.ExpectedAccuracy) > 0.02 || e.GroupsRange[0] > 14 || e.GroupsRange[1] < 14 {
		t.Errorf("%.3f are right, of %.3f expected, in %v groups", right, e.ExpectedAccuracy, e.GroupsRange)
	}
}

func TestSearchesHeedTheContextButNotTheThreads(t *testing.T) {
	start, _ := at(t, newModel(t, ring(60, 0)), 2, nil).propagate(t.Context(), ondo.Options{})
	one := start.search(t.Context(), ondo.Options{Threads: 1})
	if !reflect.DeepEqual(one, start.search(t.Context(), ondo.Options{Threads: 3})) {
		t.Error("the threads change the searches")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if cut := start.search(ctx, ondo.Options{})[0]; cut.groups != 2 || len(cut.draws) != 1 {
		t.Errorf("a search that was stopped has %d groups and %d draws", cut.groups, len(cut.draws))
	}
}

func TestSearchesThatDifferLeaveDoubt(t *testing.T) {
	ending := func(labels ...uint8) division {
		return division{groups: int(slices.Max(labels)) + 1, draws: [][]uint8{labels}}
	}
	// The second has other names, the third moves an item, and the fourth splits a group.
	found := divisions{
		ending(0, 0, 0, 1, 1, 1), ending(1, 1, 1, 0, 0, 0), ending(0, 0, 1, 1, 1, 1), ending(0, 0, 0, 1, 1, 2),
	}
	e := found.ensemble()
	same := []uint8{0, 0, 0, 1, 1, 1}
	if !reflect.DeepEqual(e.labels, [][]uint8{same, same, {0, 0, 1, 1, 1, 1}, same}) {
		t.Errorf("the aligned labels are %v", e.labels)
	}
	// Five items give four trials each and one gives a miss, with one more trial for the prior.
	if got := found.dissent(e); numerics.Significant(1/got, 6) != 22 {
		t.Errorf("dissent %v, want 1/22", got)
	}
	if w := found.weights(); math.Abs(w.LogTotal()) > 1e-9 || math.Abs(w.Probability(1)-0.521367) > 1e-6 {
		t.Errorf("2 groups have the probability %v", w.Probability(1))
	}
	// 2.25 ± 3.18 × 0.5 × √1.25
	if got := found.groupsRange(); !slices.Equal(got, []int{1, 5}) {
		t.Errorf("range %v, want 1 to 5", got)
	}
}
