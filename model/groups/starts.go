package groups

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/assign"
)

// starts gives labellings from which to propagate: clusters of the spectrum, the most
// promising splits of the solution with one group fewer, and what single items suggest.
func (s *system) starts(v variant, previous *solution, o ondo.Options) (starts [][]uint8) {
	// The singular vectors of games come in pairs, and links spend the first on the degrees.
	dimensions := s.groups
	if s.kind == Wins {
		dimensions = s.groups &^ 1
	}
	width := (dimensions + band - 1) / band * band
	vectors := s.spectra.get(width, func() *spectrum { return s.spectrum(width, o.Threads) })
	clusterings, splits := 1, 2
	switch {
	case s.large():
		splits = 1
	case len(s.other)*s.groups < 50_000:
		clusterings, splits = 3, 3
	}
	for i := range clusterings {
		starts = append(starts, vectors.cluster(s.groups, min(width, dimensions+i/2*2), o.Stream("clusters", i)))
	}
	proposed := s.splits(v, previous.labels(), vectors, dimensions)
	starts = append(starts, proposed[:min(splits, len(proposed))]...)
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
	for item, r := range labels {
		labels[item] = uint8(to[r])
	}
}

// cluster is k-means on the items' directions, with the best of a few tries on a sample.
func (s *spectrum) cluster(groups, dimensions int, rng *rand.Rand) []uint8 {
	items := len(s.rows) / s.width
	points := make([][]float64, min(items, 200*groups))
	for i := range points {
		points[i] = s.direction(make([]float64, dimensions), i*items/len(points))
	}
	var best [][]float64
	least := math.Inf(1)
	for range 3 {
		if centres, scatter := kMeans(points, groups, rng); scatter < least {
			best, least = centres, scatter
		}
	}
	labels, point := make([]uint8, items), make([]float64, dimensions)
	for item := range labels {
		r, _ := nearest(best, s.direction(point, item))
		labels[item] = uint8(r)
	}
	return labels
}

func nearest(centres [][]float64, point []float64) (index int, least float64) {
	least = math.Inf(1)
	for r, centre := range centres {
		squares := 0.0
		for j, x := range centre[:len(point)] {
			squares += (x - point[j]) * (x - point[j])
		}
		if squares < least {
			index, least = r, squares
		}
	}
	return index, least
}

// kMeans seeds each centre in proportion to the squared distance from those before.
func kMeans(points [][]float64, groups int, rng *rand.Rand) (centres [][]float64, scatter float64) {
	distances := slices.Repeat([]float64{4}, len(points))
	for range groups {
		at, left := 0, rng.Float64()*floats.Sum(distances)
		for ; at < len(points)-1 && left >= distances[at]; at++ {
			left -= distances[at]
		}
		centres = append(centres, slices.Clone(points[at]))
		for i, point := range points {
			_, squares := nearest(centres[len(centres)-1:], point)
			distances[i] = min(distances[i], squares)
		}
	}
	sums, counts := mat.NewDense(groups, len(points[0]), nil), make([]float64, groups)
	for step, before := 0, math.Inf(1); step < 15; step, before = step+1, scatter {
		sums.Zero()
		clear(counts)
		scatter = 0
		for _, point := range points {
			r, squares := nearest(centres, point)
			floats.Add(sums.RawRowView(r), point)
			counts[r], scatter = counts[r]+1, scatter+squares
		}
		for r, centre := range centres {
			if counts[r] > 0 {
				floats.ScaleTo(centre, 1/counts[r], sums.RawRowView(r))
			}
		}
		if scatter > 0.998*before {
			break
		}
	}
	return centres, scatter
}

// splits halves each group, along its main axis in the spectrum and by how its items fare,
// and lists the labellings from the most probable down.
func (s *system) splits(v variant, labels []uint8, vectors *spectrum, dimensions int) [][]uint8 {
	type split struct {
		halves []uint8
		group  int
		score  float64
	}
	var splits []split
	old := s.groups - 1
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
			to := slices.Concat(identity(old), identity(old))
			to[old+r] = old
			t := newTally(s.groups).addRenamed(all, to, 1)
			splits = append(splits, split{halves, r, s.beta*s.lik.under(v, t) + newSizePrior(Unknown, s.groups, 0).log(t.sizes)})
			if t.sizes[old] == 0 {
				splits = splits[:len(splits)-1]
			}
		}
	}
	slices.SortStableFunc(splits, func(a, b split) int { return cmp.Compare(b.score, a.score) })
	labellings := make([][]uint8, min(3, len(splits)))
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

// axes gives the direction in which each group's items spread most.
func (s *spectrum) axes(labels []uint8, groups, dimensions int) [][]float64 {
	members, axes := make([][]float64, groups), make([][]float64, groups)
	point, stride := make([]float64, dimensions), 1+len(labels)/(2000*groups)
	for item := 0; item < len(labels); item += stride {
		members[labels[item]] = append(members[labels[item]], s.direction(point, item)...)
	}
	for r, rows := range members {
		if axes[r] = make([]float64, dimensions); len(rows) > dimensions {
			var covariance mat.SymDense
			stat.CovarianceMatrix(&covariance, mat.NewDense(len(rows)/dimensions, dimensions, rows), nil)
			_, vectors := eigen(mat.DenseCopyOf(&covariance))
			mat.Col(axes[r], 0, vectors)
		}
	}
	return axes
}
