package image

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// impute takes each pixel at its label, and a clipped one at its expected value beyond the edge, as in the
// Tobit model.
func (s *strip) impute() {
	s.takeLabels()
	s.findUnstruck()
	clear(s.unseen[:])
	if s.kind == poissonNoise {
		for _, x := range s.clippedAt {
			s.gaps[x] = s.poissonBeyond(s.side(s.samples[x]), s.samples[x], s.means[x]) - s.means[x]
		}
		return
	}
	for i, log := range s.logTails() {
		x := s.clippedAt[i]
		z, sd := -s.beyond(x), s.sd(x)
		hazard := math.Exp(-z*z/2-log) / math.Sqrt(2*math.Pi)
		s.gaps[x], s.unseen[x] = s.side(s.samples[x])*sd*hazard, sd*sd*max(0, 1+z*hazard-hazard*hazard)
	}
}

// bands of brightness are enough to show how the variance grows.
const bands = 32

// residuals are the sufficient statistics of the levels and their noise.
type residuals struct {
	// By level: its pixels, and the weights and the weighted gaps of those that are no impulses.
	counts, weights [MaxLevels]float64
	sums            [MaxLevels]colour
	// squares is that of the gaps, each over its spread, and kept counts them.
	squares       matrix
	kept, flipped float64
	// By band, for Poisson-Gaussian noise: the pixels, and the sums of their brightness and whitened squares.
	inBand, brightness, whitened [bands]float64
}

func (n *noise) residuals(r region, labels chain) *residuals {
	m, strips := &residuals{}, n.strips(r, labels.Row)
	if n.tabled() {
		histograms := make([]histogram, len(n.levels))
		for y := range r.height {
			for x, k := range labels.Row(y) {
				if i := (r.top+y)*n.Width + r.left + x; !n.missing(i) {
					histograms[k][uint8(n.Samples[i])]++
				}
			}
		}
		strips = n.tallied(histograms)
	}
	for s := range strips {
		if n.flips() {
			m.addFlips(s)
		} else {
			m.add(s)
		}
	}
	return m
}

func (m *residuals) addFlips(s *strip) {
	for x, k := range s.labels[:s.length] {
		if m.counts[k] += s.counts[x]; s.at(&s.samples, x) != s.levels[k] {
			m.flipped += s.counts[x]
		}
	}
}

func (m *residuals) add(s *strip) {
	s.impute()
	weights, weighted := s.plane(s.logs[:], 0), s.plane(s.logs[:], 1)
	simd.Apply(simd.MapMul, weights, s.counts[:], s.unstruck[:])
	if m.kept += floats.Sum(weights[:s.length]); s.kind == poissonGaussianNoise {
		m.addBands(s, weights[:s.length])
	}
	s.overSpreads(weights)
	m.squares[0][0] += floats.Dot(weights[:s.length], s.unseen[:s.length])
	for i := range s.Channels {
		simd.Apply(simd.MapMul, weighted, weights, s.plane(s.gaps[:], i))
		for j := range s.Channels {
			m.squares[i][j] += floats.Dot(weighted[:s.length], s.plane(s.gaps[:], j)[:s.length])
		}
	}
	gains := s.regressors[:s.padded]
	if s.shading.word() == gainShading {
		gains = weighted
		s.applyWith(simd.MapAdd, gains, s.lights(), 1)
	}
	if s.kind != poissonNoise { // whose variance grows with the gain
		simd.Apply(simd.MapMul, weights, weights, gains)
	}
	for x, k := range s.labels[:s.length] {
		m.counts[k] += s.counts[x]
		m.weights[k] += weights[x] * gains[x]
		for j := range s.Channels {
			m.sums[k][j] += weights[x] * s.gaps[j*stripLength+x]
		}
	}
}

// addBands takes the number of each pixel's kind that are no impulses.
func (m *residuals) addBands(s *strip, kept []float64) {
	s.square()
	for x, count := range kept {
		band := min(int(bands*s.brightness[x]), bands-1)
		m.inBand[band] += count
		m.brightness[band] += count * s.brightness[x]
		m.whitened[band] += count * (s.squares[x] + s.unseen[x]*s.inverse[0]*s.inverse[0])
	}
}

func (m *residuals) merge(part *residuals) {
	m.flipped, m.kept, m.squares = m.flipped+part.flipped, m.kept+part.kept, m.squares.plus(1, part.squares)
	for k := range m.sums {
		m.counts[k], m.weights[k] = m.counts[k]+part.counts[k], m.weights[k]+part.weights[k]
		m.sums[k] = m.sums[k].plus(1, part.sums[k])
	}
	floats.Add(m.inBand[:], part.inBand[:])
	floats.Add(m.brightness[:], part.brightness[:])
	floats.Add(m.whitened[:], part.whitened[:])
}

// maximise moves the levels, and the rate or the covariance, to what is most likely for some labels.
func (n *noise) maximise(m *residuals) {
	if n.flips() {
		if !n.given {
			// Jeffreys's prior keeps the rate above 0, and it stays short of that of pure chance.
			n.rate = min((m.flipped+0.5)/(floats.Sum(m.counts[:])+1), 0.99*(1-1/float64(len(n.levels))))
		}
		return
	}
	squares, sd := m.squares, n.root()[0][0]
	for k, weight := range m.weights[:len(n.levels)] {
		if !(weight > 1e-6) {
			continue
		}
		level := n.levels[k].plus(1/weight, m.sums[k])
		// A level that is always clipped would drift without end. Under shading, part of one may be.
		reach := 2 * sd * math.Sqrt(n.spread(level))
		if n.shading != nil {
			reach += n.high - n.low
		}
		level[0] = min(max(level[0], n.low-reach), n.high+reach)
		n.levels[k] = level
		squares.addOuter(-1/weight, m.sums[k], n.Channels)
	}
	if !n.given {
		n.covariance = matrix{}.plus(1/max(m.kept, 1), squares)
	}
}

// fitGrowth maximises the likelihood over the growth and the scale of the covariance together.
func (n *noise) fitGrowth(m *residuals) {
	profile := func(growth float64) (scale, misfit float64) {
		for band, count := range m.inBand {
			if count > 0 {
				spread := 1 + growth*m.brightness[band]/count
				scale, misfit = scale+m.whitened[band]/spread, misfit+count*math.Log(spread)
			}
		}
		return scale, misfit + m.kept*math.Log(scale)
	}
	before, least := profile(n.growth)
	after := before
	for _, growth := range floats.LogSpan(make([]float64, 64), 0.05, 500) {
		if scale, misfit := profile(growth); misfit < least {
			n.growth, after, least = growth, scale, misfit
		}
	}
	if before > 0 {
		n.covariance = matrix{}.plus(after/before, n.covariance)
	}
}
