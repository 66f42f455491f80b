package image

import (
	"math"
	"slices"
)

// noise is the levels' colours, and how a pixel departs from its level's.
type noise struct {
	*model
	levels []colour
	// kind is a word of [Noise]. Flips show another level with probability rate. The other kinds scatter a
	// pixel around its level's colour, with a covariance that all levels share, but for their [noise.spread].
	// Poisson noise has no use for it in its likelihood.
	kind       string
	rate       float64
	covariance matrix
	// given is true if the rate or the covariance is not to be learnt.
	given bool
	// growth is the variance that Poisson-Gaussian noise gains from the darkest sample to the lightest,
	// as a multiple of that at the darkest.
	growth float64
	// impulses and shading are nil if there are none. Copies share them, so they are replaced and never changed.
	impulses *impulses
	shading  *shading
}

func (n *noise) flips() bool { return n.kind == flipNoise }

// root is the lower Cholesky factor of the covariance. No direction is narrower than
// the rounding of samples allows.
func (n *noise) root() (root matrix) {
	for i := range n.Channels {
		for j := range i + 1 {
			rest := n.covariance[i][j]
			for k := range j {
				rest -= root[i][k] * root[j][k]
			}
			if j < i {
				root[i][j] = rest / root[j][j]
			} else {
				root[i][i] = math.Sqrt(max(rest, n.step*n.step/(2*math.Pi)))
			}
		}
	}
	return root
}

// whitening is the map under which noise of some covariance is standard normal.
type whitening struct {
	root    matrix
	inverse colour // of the diagonal
}

func (n *noise) whitening() *whitening {
	w := &whitening{root: n.root()}
	for i := range n.Channels {
		w.inverse[i] = 1 / w.root[i][i]
	}
	return w
}

func (w *whitening) whiten(c colour) colour {
	first := c[0] * w.inverse[0]
	second := (c[1] - w.root[1][0]*first) * w.inverse[1]
	return colour{first, second, (c[2] - w.root[2][0]*first - w.root[2][1]*second) * w.inverse[2]}
}

// brightness places a colour between the darkest sample, at 0, and the lightest, at 1.
func (m *model) brightness(c colour) float64 {
	return min(max((c.sum()/float64(m.Channels)-m.low)/(m.high-m.low), 0), 1)
}

// spread multiplies the covariance of pixels around a mean.
func (n *noise) spread(mean colour) float64 {
	if n.growth == 0 {
		return 1
	}
	return 1 + n.growth*n.brightness(mean)
}

// separation is the squared distance between two levels, in standard deviations of the noise midway.
func (n *noise) separation(a, b colour) (squares float64) {
	gap := a.minus(b)
	middle := b.plus(0.5, gap)
	if n.kind != poissonNoise {
		return n.whitening().whiten(gap).square() / n.spread(middle)
	}
	for j := range n.Channels {
		squares += gap[j] * gap[j] / (n.step * n.step * n.expectedCount(middle[j]))
	}
	return squares
}

// side is 1 for a clipped grey sample that may stand for anything lighter, and -1 for anything darker.
func (m *model) side(sample float64) float64 {
	if sample == m.high {
		return 1
	}
	return -1
}

// parameters counts what was fitted, but for the shading.
func (n *noise) parameters() int {
	count := len(n.levels) * n.Channels
	switch n.kind {
	case flipNoise:
		count++
	case gaussianNoise:
		count += n.Channels * (n.Channels + 1) / 2
	case poissonGaussianNoise:
		count += n.Channels*(n.Channels+1)/2 + 1
	}
	if n.impulses != nil {
		count += len(n.impulseClasses())
	}
	return count
}

func (n *noise) clone() *noise {
	copied := *n
	copied.levels = slices.Clone(n.levels)
	return &copied
}

// variance is that of the covariance, averaged over the channels.
func (n *noise) variance() (mean float64) {
	for _, row := range n.root() {
		mean += row.square() / float64(n.Channels)
	}
	return mean
}
