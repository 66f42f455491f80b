package image

import (
	"iter"
	"math"
	"sync"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// stripLength is the most pixels of a strip, and the distance between the planes of one of its arrays.
const stripLength = simd.Tile

// strip is some seen pixels, laid out for vector kernels. An array of colours has a plane for each channel.
type strip struct {
	*density
	// length counts the pixels, and padded is that in whole vectors. What lies between means nothing.
	length, padded int
	// sites gives each pixel's place in its region, and counts how many pixels it stands for.
	sites   [stripLength]int
	counts  [stripLength]float64
	labels  [stripLength]uint8
	samples [3 * stripLength]float64
	// regressors has a plane of ones and one of lights, in which a level's mean is linear.
	regressors [2 * stripLength]float64
	// clippedAt lists the pixels that are clipped. struck has the entry of [density.struck] for each one's class.
	clippedAt []int
	classes   [stripLength]int
	struck    [stripLength]float64

	// These depend on the level that each pixel is taken to have.
	means, gaps, whitened        [3 * stripLength]float64
	brightness, spreads, squares [stripLength]float64
	// unseen is the variance of a clipped pixel's gap, and unstruck the probability that a pixel is no impulse.
	unseen, unstruck [stripLength]float64

	logs    [MaxLevels * stripLength]float64
	scratch [2 * stripLength]float64
}

// spareStrips saves clearing a strip for each small patch, which would take as long as weighing it.
var spareStrips = sync.Pool{New: func() any {
	s := &strip{}
	for x := range stripLength {
		s.regressors[x] = 1
	}
	return s
}}

// stripsOf yields the strips that fill makes. That sets the next pixel's entries and calls done.
func (n *noise) stripsOf(fill func(s *strip, done func())) iter.Seq[*strip] {
	return func(yield func(*strip) bool) {
		s, wanted := spareStrips.Get().(*strip), true
		defer spareStrips.Put(s)
		s.density, s.length = n.density(), 0
		flush := func() {
			if s.length > 0 && wanted {
				s.classify()
				wanted = yield(s)
			}
			s.length = 0
		}
		fill(s, func() {
			if s.length++; s.length == stripLength {
				flush()
			}
		})
		flush()
	}
}

// strips yields the seen pixels of a region. labels gives those of one of its rows, or is nil.
func (n *noise) strips(r region, labels func(y int) []uint8) iter.Seq[*strip] {
	return n.stripsOf(func(s *strip, done func()) {
		lights, row := make([]float64, r.width), make([]uint8, r.width)
		for y := range r.height {
			if n.shading.alongRow(lights, r.left, r.top+y); labels != nil {
				row = labels(y)
			}
			first := (r.top+y)*n.Width + r.left
			for x, light := range lights {
				if n.missing(first + x) {
					continue
				}
				at := s.length
				s.sites[at], s.counts[at], s.labels[at], s.regressors[stripLength+at] = y*r.width+x, 1, row[x], light
				for j, sample := range n.pixel(first + x) {
					s.samples[j*stripLength+at] = float64(sample)
				}
				done()
			}
		}
	})
}

// histogram counts grey samples of one byte.
type histogram [256]int32

// tallied yields one pixel for each entry that is not empty, whose site is its sample. There is a histogram for
// each label, and no shading.
func (n *noise) tallied(histograms []histogram) iter.Seq[*strip] {
	return n.stripsOf(func(s *strip, done func()) {
		for k := range histograms {
			for sample, count := range &histograms[k] {
				if at := s.length; count > 0 {
					s.sites[at], s.counts[at], s.labels[at] = sample, float64(count), uint8(k)
					s.samples[at], s.regressors[stripLength+at] = float64(sample), 0
					done()
				}
			}
		}
	})
}

// classify notes what depends on the samples alone.
func (s *strip) classify() {
	s.padded, s.clippedAt = simd.Padded(s.length), s.clippedAt[:0]
	if s.Channels == 1 {
		for x, sample := range s.samples[:s.length] {
			if sample == s.low || sample == s.high {
				s.clippedAt = append(s.clippedAt, x)
			}
		}
	}
	if s.impulses == nil {
		return
	}
	clear(s.classes[:])
	for j := range s.Channels {
		for x, sample := range s.samples[j*stripLength:][:s.length] {
			s.classes[x] += s.channelClass(sample)
		}
	}
	for x, class := range s.classes[:s.length] {
		s.struck[x] = s.density.struck[class]
	}
}

func (s *strip) plane(array []float64, j int) []float64 { return array[j*stripLength:][:s.padded] }

func (s *strip) lights() []float64 { return s.plane(s.regressors[:], 1) }

// at is one pixel of an array of colours.
func (s *strip) at(array *[3 * stripLength]float64, x int) colour {
	if s.Channels == 1 {
		return colour{array[x]}
	}
	return colour{array[x], array[stripLength+x], array[2*stripLength+x]}
}

// applyWith is [simd.Apply] with one number for b.
func (s *strip) applyWith(op simd.MapOp, dst, a []float64, b float64) {
	repeated := s.scratch[stripLength:][:simd.MapWidth]
	for i := range repeated {
		repeated[i] = b
	}
	simd.Map(op, dst, simd.Operand{Values: a}, simd.Operand{Values: repeated, Repeated: true})
}

// takeLevel takes every pixel to have one level.
func (s *strip) takeLevel(k int) {
	simd.Combine(s.means[:], s.lines[k][:], s.regressors[:], s.Channels, 2, s.padded)
	s.compare()
}

// takeLabels takes each pixel to have the level of its label.
func (s *strip) takeLabels() {
	lights := s.lights()
	for j := range s.Channels {
		means := s.plane(s.means[:], j)
		for x, k := range s.labels[:s.length] {
			means[x] = s.lines[k][2*j] + lights[x]*s.lines[k][2*j+1]
		}
	}
	s.compare()
}

// compare sets the gaps from the means, and the noise's spread there.
func (s *strip) compare() {
	for j := range s.Channels {
		simd.Apply(simd.MapSub, s.plane(s.gaps[:], j), s.plane(s.samples[:], j), s.plane(s.means[:], j))
	}
	if s.kind == poissonGaussianNoise {
		brightness, spreads := s.brightness[:s.padded], s.spreads[:s.padded]
		s.sumChannels(brightness, s.means[:], 1/float64(s.Channels)/(s.high-s.low))
		s.applyWith(simd.MapSub, brightness, brightness, s.low/(s.high-s.low))
		s.applyWith(simd.MapMax, brightness, brightness, 0)
		s.applyWith(simd.MapMin, brightness, brightness, 1)
		s.applyWith(simd.MapMul, spreads, brightness, s.growth)
		s.applyWith(simd.MapAdd, spreads, spreads, 1)
	}
}

// sumChannels sets dst, which starts a plane, to a multiple of the sum of an array's planes.
func (s *strip) sumChannels(dst, array []float64, multiple float64) {
	factors := s.scratch[stripLength:][:3]
	factors[0], factors[1], factors[2] = multiple, multiple, multiple
	simd.Combine(dst[:stripLength], factors, array, 1, s.Channels, s.padded)
}

// square sets the squared length of each whitened gap.
func (s *strip) square() {
	simd.Combine(s.whitened[:], s.whitener[:], s.gaps[:], s.Channels, s.Channels, s.padded)
	for j := range s.Channels {
		whitened := s.plane(s.whitened[:], j)
		simd.Apply(simd.MapSquare, whitened, whitened, whitened)
	}
	s.sumChannels(s.squares[:], s.whitened[:], 1)
}

// sd is the standard deviation of a grey pixel.
func (s *strip) sd(x int) float64 {
	if s.kind == poissonGaussianNoise {
		return math.Sqrt(s.spreads[x]) * s.whitening.root[0][0]
	}
	return s.whitening.root[0][0]
}

// overSpreads divides a plane by the spreads.
func (s *strip) overSpreads(plane []float64) {
	if s.kind == poissonGaussianNoise {
		simd.Apply(simd.MapDiv, plane, plane, s.spreads[:])
	}
}
