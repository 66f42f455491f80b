package groups

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// starts gives labellings from which to propagate: clusters of the spectrum, the most
// promising splits of the solution with one group fewer, and what single items suggest.
func (s *system) starts(ctx context.Context, v variant, previous *solution, o ondo.Options) (starts [][]uint8) {
	vectors, dimensions := s.vectors(ctx, o.Threads)
	clusterings, splits := 1, 2
	switch {
	case s.large():
		splits = 1
	case len(s.other)*s.groups < 50_000:
		clusterings, splits = 3, 3
	}
	for i := range clusterings {
		starts = append(starts, vectors.cluster(s.groups, min(vectors.width, dimensions+i/2*2), o.Stream("clusters", i)))
	}
	starts = append(starts, s.splits(ctx, v, previous.labels(), splits, o.Threads)...)
	if local := s.local(); local != nil && s.groups == s.named() {
		hinted, rng := make([]uint8, s.items), o.Stream("hints", 0)
		for item := range hinted {
			row := local[item*s.groups:][:s.groups]
			if hinted[item] = uint8(floats.MaxIdx(row)); floats.Max(row) == floats.Min(row) {
				hinted[item] = uint8(rng.IntN(s.groups))
			}
		}
		starts = append(starts, hinted)
	}
	for _, labels := range starts {
		s.arrange(labels)
	}
	return starts
}

// vectors gives a spectrum, and how much of it the groups need. The singular vectors of games
// come in pairs, and links spend the first on the degrees.
func (s *system) vectors(ctx context.Context, threads int) (vectors *spectrum, dimensions int) {
	if dimensions = s.groups; s.kind == Wins {
		dimensions &^= 1
	}
	width := (dimensions + band - 1) / band * band
	vectors = s.spectra.get(width, func() *spectrum { return s.spectrum(ctx, width, threads) })
	if ctx.Err() != nil {
		// It may have been cut short.
		s.spectra.forget(width)
	}
	return vectors, dimensions
}

// arrange gives the groups the names that suit the prior's shares and the items' evidence.
func (s *system) arrange(labels []uint8) {
	k, local := s.groups, s.local()
	if s.symmetric() {
		return
	}
	scores, to := make([]float64, k*k), make([]int, k)
	for item, r := range labels {
		for name := range k {
			log, _ := s.prior.split(name)
			if scores[int(r)*k+name] += log; local != nil {
				scores[int(r)*k+name] += s.beta * local[item*k+name]
			}
		}
	}
	new(assign.Solver).Best(to, scores)
	renamed(labels, to)
}

// splits halves each group, along its main axis in the spectrum and by how its items fare,
// and lists the most probable labellings that result.
func (s *system) splits(ctx context.Context, v variant, labels []uint8, most, threads int) [][]uint8 {
	type split struct {
		halves []uint8
		group  int
		score  float64
	}
	var splits []split
	old := s.groups - 1
	vectors, dimensions := s.vectors(ctx, threads)
	for _, feature := range s.features(v, labels, vectors, dimensions) {
		means, sizes, halves := make([]float64, old), make([]float64, old), slices.Clone(labels)
		for item, r := range labels {
			means[r], sizes[r] = means[r]+feature[item], sizes[r]+1
		}
		for item, r := range labels {
			if feature[item] > means[r]/sizes[r] {
				halves[item] += uint8(old)
			}
		}
		all := newTally(2*old).count(s.network, halves)
		for r := range old {
			to := slices.Concat(numerics.Range(0, old), numerics.Range(0, old))
			to[old+r] = old
			t := newTally(s.groups).addRenamed(all, to, 1)
			splits = append(splits, split{halves, r, s.beta*s.lik.under(v, t) + newSizePrior(Unknown, s.groups, 0).log(t.sizes)})
			if t.sizes[old] == 0 {
				splits = splits[:len(splits)-1]
			}
		}
	}
	slices.SortStableFunc(splits, func(a, b split) int { return cmp.Compare(b.score, a.score) })
	labellings := make([][]uint8, min(most, len(splits)))
	for i := range labellings {
		labellings[i] = slices.Clone(labels)
		for item, half := range splits[i].halves {
			if int(half) == old+splits[i].group {
				labellings[i][item] = uint8(old)
			}
		}
	}
	return labellings
}

// features are numbers for each item by which its group might be halved.
func (s *system) features(v variant, labels []uint8, vectors *spectrum, dimensions int) [][]float64 {
	measure := func(f func(item int) float64) []float64 {
		values := make([]float64, s.items)
		for item := range values {
			values[item] = f(item)
		}
		return values
	}
	axes, point := vectors.axes(labels, s.groups-1, dimensions), make([]float64, dimensions)
	features := [][]float64{measure(func(item int) float64 { return floats.Dot(axes[labels[item]], vectors.direction(point, item)) })}
	if s.kind == Wins {
		features = append(features, measure(func(item int) float64 { o := s.total(item); return (o.won + 1) / (o.won + o.lost + 2) }))
	} else if !v.corrected {
		features = append(features, measure(s.degree))
	}
	if s.lik.hasExtra {
		features = append(features, measure(func(item int) float64 { o := s.total(item); return math.Log1p(o.extra / (o.won + o.lost + 1)) }))
	}
	return features
}
