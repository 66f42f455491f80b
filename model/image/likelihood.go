package image

import (
	"iter"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// deepest bounds, in nats, how far one pixel can speak against a level. It keeps the exponential of
// that within a float32.
const deepest = 60

// density is a noise made ready to weigh pixels. It gives the probabilities of samples, which are whole
// steps, so that every kind of noise can be compared with every other.
type density struct {
	*noise
	*whitening
	// peak is the log probability of the mean under the covariance.
	peak float64
	// kept is the log probability that a pixel is neither flipped nor struck by an impulse.
	kept, flipped float64
	// struck is, by class, the log probability that an impulse strikes and leaves a given colour.
	struck byClass
	// lines has, by level, each channel's mean at a light of 0 and its derivative in the light.
	lines [MaxLevels][6]float64
	// whitener is the whitening as a matrix, by rows of as many channels as there are.
	whitener [9]float64
}

func (n *noise) density() *density {
	d := &density{noise: n, whitening: n.whitening()}
	for j := range n.Channels {
		d.peak += math.Log(n.step * d.inverse[j] / math.Sqrt(2*math.Pi))
		var unit colour
		unit[j] = 1
		for i := range n.Channels {
			d.whitener[i*n.Channels+j] = d.whiten(unit)[i]
		}
		for k, level := range n.levels {
			d.lines[k][2*j], d.lines[k][2*j+1] = level[j], n.shading.slope(level)[j]
		}
	}
	switch {
	case n.flips():
		d.kept, d.flipped = math.Log1p(-n.rate), math.Log(n.rate/float64(len(n.levels)-1))
	case n.impulses != nil:
		d.kept, d.struck = math.Log1p(-n.impulses.rate()), n.logStruck()
	}
	return d
}

// weigh sets a plane of logs for each level, to the log probability of each pixel. It returns the greatest.
func (s *strip) weigh() (greatest []float64) {
	for k := range s.levels {
		logs := s.plane(s.logs[:], k)
		s.takeLevel(k)
		if s.logUnstruck(logs); s.impulses != nil {
			simd.Apply(simd.MapSub, logs, logs, s.struck[:])
			simd.Apply(simd.MapSoftplus, logs, logs, logs)
			simd.Apply(simd.MapAdd, logs, logs, s.struck[:])
		}
	}
	greatest = s.scratch[:s.padded]
	copy(greatest, s.logs[:])
	for k := 1; k < len(s.levels); k++ {
		simd.Apply(simd.MapMax, greatest, greatest, s.plane(s.logs[:], k))
	}
	return greatest
}

// logUnstruck sets the log probability that each pixel is no impulse, and has its colour, given its mean.
func (s *strip) logUnstruck(logs []float64) {
	switch s.kind {
	case flipNoise:
		for x := range s.length {
			if logs[x] = s.flipped; s.at(&s.gaps, x) == (colour{}) {
				logs[x] = s.kept
			}
		}
	case poissonNoise:
		s.logPoisson(logs)
	default:
		s.logNormal(logs)
		s.logNarrow(logs)
		for i, log := range s.logTails() {
			logs[s.clippedAt[i]] = s.kept + log
		}
	}
}

// logNormal takes the density at the middle of a step for the whole step's.
func (s *strip) logNormal(logs []float64) {
	s.square()
	s.applyWith(simd.MapMul, logs, s.squares[:], -0.5)
	if s.overSpreads(logs); s.kind == poissonGaussianNoise {
		widths := s.scratch[:s.padded]
		simd.Log(widths, s.spreads[:s.padded])
		floats.AddScaled(logs, -float64(s.Channels)/2, widths)
	}
	s.applyWith(simd.MapAdd, logs, logs, s.kept+s.peak)
}

// logNarrow mends that for grey pixels whose noise is narrower than a step.
func (s *strip) logNarrow(logs []float64) {
	if s.Channels > 1 || s.whitening.root[0][0] >= s.step {
		return
	}
	near, far := s.scratch[:s.padded], s.plane(s.scratch[:], 1)
	for x, gap := range s.gaps[:s.length] {
		near[x], far[x] = (s.step/2-math.Abs(gap))/s.sd(x), (-s.step/2-math.Abs(gap))/s.sd(x)
	}
	simd.Apply(simd.MapLogPhi, near, near, near)
	simd.Apply(simd.MapLogPhi, far, far, far)
	for x := range s.length {
		if s.sd(x) < s.step {
			logs[x] = s.kept + near[x] + math.Log(-math.Expm1(far[x]-near[x]))
		}
	}
}

// beyond is how far a clipped pixel's mean lies past the edge of its range, in standard deviations.
func (s *strip) beyond(x int) float64 { return (s.step/2 - s.side(s.samples[x])*s.gaps[x]) / s.sd(x) }

// logTails gives the log probability of each clipped pixel's range, under normal noise.
func (s *strip) logTails() []float64 {
	logs := s.scratch[:simd.Whole(len(s.clippedAt))]
	for i, x := range s.clippedAt {
		logs[i] = s.beyond(x)
	}
	if len(logs) > 0 {
		simd.Apply(simd.MapLogPhi, logs, logs, logs)
	}
	return logs[:len(s.clippedAt)]
}

// likelihoods is what the pixels of a region say of their labels.
type likelihoods struct {
	region
	// Each site's local terms are its log-likelihoods less their greatest.
	*field.Wide
	greatest []float32
}

// tabled reports whether a pixel's likelihood depends on one byte alone.
func (n *noise) tabled() bool { return n.Channels == 1 && n.high < 256 && n.shading == nil }

// likelihoods reads a region. It reuses the room of l, which may be nil.
func (n *noise) likelihoods(r region, l *likelihoods) *likelihoods {
	q := len(n.levels)
	if l == nil {
		l = newLikelihoods(r, q)
	}
	if !n.tabled() {
		l.read(n.strips(r, nil))
		return l
	}
	var occurs histogram
	for _, i := range r.pixels(n.Data) {
		if !n.missing(i) {
			occurs[uint8(n.Samples[i])] = 1
		}
	}
	table := newLikelihoods(region{width: len(occurs), height: 1}, q)
	table.read(n.tallied([]histogram{occurs}))
	for site, i := range r.pixels(n.Data) {
		if sample := int(n.Samples[i]); !n.missing(i) {
			copy(l.Local[site*q:][:q], table.Local[sample*q:])
			l.greatest[site] = table.greatest[sample]
		}
	}
	return l
}

func newLikelihoods(r region, levels int) *likelihoods {
	sites := &field.Wide{Width: r.width, Height: r.height, States: levels, Local: make([]float32, r.area()*levels)}
	return &likelihoods{r, sites, make([]float32, r.area())}
}

func (l *likelihoods) read(strips iter.Seq[*strip]) {
	for s := range strips {
		greatest, sites := s.weigh(), s.sites[:s.length]
		for k := range l.States {
			logs, local, q := s.plane(s.logs[:], k), l.Local[k:], l.States
			simd.Apply(simd.MapSub, logs, logs, greatest)
			s.applyWith(simd.MapMax, logs, logs, -deepest)
			for x, site := range sites {
				local[site*q] = float32(logs[x])
			}
		}
		for x, site := range sites {
			l.greatest[site] = float32(greatest[x])
		}
	}
}
