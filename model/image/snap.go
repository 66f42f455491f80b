package image

import (
	"context"
	"math"
	"slices"
)

const (
	// Levels this many standard deviations apart leave no doubt which a pixel shows.
	plainGap = 7
	// leastSpeckle is the rate of flips that is not put down to fine detail.
	leastSpeckle = 0.01
)

// snapped is the image rounded to its levels, if slight noise lies on top of flips; otherwise
// it is nil. Gaussian noise alone would take every flipped pixel for the truth.
func (m *model) snapped(ctx context.Context, regions []region, candidates []candidate, w wishes) *model {
	var n *noise
	for _, c := range candidates {
		if c.noise.plain() {
			n = c.noise
		}
	}
	if n == nil || w.noise != auto || m.colours != nil && len(m.colours) <= w.most {
		return nil
	}
	whiten := n.whitener()
	d := *m.Data
	d.Samples = make([]uint16, len(m.Samples))
	for i := range d.whole().area() {
		c, least := colourOf(m.pixel(i)), math.Inf(1)
		for _, level := range n.levels {
			if gap := whiten(c.minus(level)).square(); gap < least {
				least = gap
				for j := range d.Channels {
					d.pixel(i)[j] = d.sample(level[j])
				}
			}
		}
	}
	rounded := &model{&d, takeCensus(&d)}
	if len(rounded.colours) != len(n.levels) || rounded.flipCandidate(ctx, regions, w).noise.rate < leastSpeckle {
		return nil
	}
	return rounded
}

// plain reports whether the noise is Gaussian, and slight beside the gaps between levels.
func (n *noise) plain() bool {
	whiten := n.whitener()
	for i, level := range n.levels {
		if slices.ContainsFunc(n.levels[:i], func(other colour) bool { return whiten(level.minus(other)).square() < plainGap*plainGap }) {
			return false
		}
	}
	return !n.flips && len(n.levels) > 1
}
