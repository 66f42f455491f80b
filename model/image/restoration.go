package image

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/mincut"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// restoration is the estimate of each pixel. It stands for its system in a result.
type restoration struct {
	system
	totals
	labels []uint8
	// errors holds each label's probability of being wrong, out of 65535.
	errors []uint16
	// means, for the estimate [ondo.Mean] only, is laid out as the samples.
	means []uint16
	// despeckled is nil unless there are impulses.
	despeckled *despeckler
}

var _ ondo.Describer = (*restoration)(nil)

// totals are sums over pixels.
type totals struct {
	// wrong is the expected number of wrong labels, and notMode counts those that are not the most probable.
	wrong   float64
	notMode int
	sizes   [MaxLevels]float64
	// logs sums the leave-one-out log probabilities of seen pixels.
	logs, logSquares float64
	// For each run, if there are any: its overlap with the others, and the moments of its log weight.
	overlaps, logMeans, logVariances []float64
}

func sum(parts []totals) totals {
	all := parts[0]
	for _, t := range parts[1:] {
		all.wrong, all.notMode = all.wrong+t.wrong, all.notMode+t.notMode
		all.logs, all.logSquares = all.logs+t.logs, all.logSquares+t.logSquares
		floats.Add(all.sizes[:], t.sizes[:])
		floats.Add(all.overlaps, t.overlaps)
		floats.Add(all.logMeans, t.logMeans)
		floats.Add(all.logVariances, t.logVariances)
	}
	return all
}

func (s system) newRestoration(ctx context.Context) (r *restoration, err error) {
	whole := s.noise.whole()
	r = &restoration{system: s, labels: make([]uint8, whole.area()), errors: make([]uint16, whole.area())}
	switch s.task.Estimator {
	case ondo.MAP:
		err = s.noise.groundState(ctx, r.labels, whole, s.prior.Couplings[0])
	case ondo.Mean:
		r.means = make([]uint16, len(s.noise.Samples))
	}
	if s.noise.impulses != nil {
		r.despeckled = s.noise.newDespeckler()
	}
	return r, err
}

// record estimates the pixels of a tile from the marginals of a region around it.
func (r *restoration) record(tile region, l *likelihoods, marginals []float64) totals {
	t, n := totals{}, r.noise
	for y := tile.top; y < tile.top+tile.height; y++ {
		for x := tile.left; x < tile.left+tile.width; x++ {
			i, site := y*n.Width+x, (y-l.top)*l.width+x-l.left
			shares := marginals[site*l.States:][:l.States]
			mode := floats.MaxIdx(shares)
			label := r.estimate(i, shares, mode)
			wrong := max(0, 1-shares[label])
			r.labels[i], r.errors[i] = uint8(label), uint16(math.MaxUint16*wrong+0.5)
			t.wrong += wrong
			t.sizes[label]++
			if label != mode {
				t.notMode++
			}
			if r.temperature == 1 && !n.missing(i) {
				log := l.leftOut(site, marginals)
				t.logs, t.logSquares = t.logs+log, t.logSquares+log*log
			}
		}
	}
	if r.despeckled != nil {
		r.despeckled.replace(tile, func(x, y int) colour {
			return n.expected(y*n.Width+x, marginals[((y-l.top)*l.width+x-l.left)*l.States:][:l.States])
		})
	}
	return t
}

// expected is a pixel's mean colour, given the probability of each level.
func (n *noise) expected(pixel int, shares []float64) (mean colour) {
	for k, share := range shares {
		mean = mean.plus(share, n.levels[k])
	}
	return n.shading.lit(mean, n.shading.light(pixel))
}

// estimate gives a pixel's label, and sets its mean if that is wanted.
func (r *restoration) estimate(pixel int, shares []float64, mode int) int {
	switch n := r.noise; r.task.Estimator {
	case ondo.MAP:
		return int(r.labels[pixel])
	case ondo.Median:
		return numerics.Choose(shares, 0.5)
	case ondo.Mean:
		n.quantise(r.means[pixel*n.Channels:], n.expected(pixel, shares))
	}
	return mode
}

// groundState sets the most probable labels under the Potts prior, by minimum cut (Greig, Porteous and
// Seheult 1989), or for more levels by alpha-expansion (Boykov, Veksler and Zabih 2001).
func (n *noise) groundState(ctx context.Context, labels []uint8, r region, coupling float64) error {
	problem := mincut.Potts{Width: r.width, Height: r.height, States: len(n.levels), Coupling: coupling}
	// Sites are asked for in order, so one row is kept.
	row := newLikelihoods(region{r.left, -1, r.width, 1}, len(n.levels))
	problem.Cost = func(site int, label uint8) float64 {
		if y := r.top + site/r.width; y != row.top {
			row.top = y
			clear(row.Local)
			n.likelihoods(row.region, row)
		}
		return -float64(row.Local[site%r.width*row.States+int(label)])
	}
	return problem.Minimise(ctx, labels)
}
