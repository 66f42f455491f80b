package image

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// An impulse gives a pixel a colour that has nothing to do with its level. Colours are classed by how many of
// their channels are at the darkest sample and how many at the lightest, and within a class all are equally
// likely. A grey image thus has three classes: pepper, salt, and any value between.
type byClass [classBase * classBase]float64

const (
	// A class is its dark channels times classBase, plus its light ones.
	classBase = 4
	// between is the class with no channel at either end.
	between = 0
)

// impulses has the share of all pixels that are struck and left in each class.
type impulses byClass

func (p *impulses) rate() float64 { return floats.Sum(p[:]) }

func (m *model) impulseClass(c colour) (class int) {
	for _, sample := range c[:m.Channels] {
		class += m.channelClass(sample)
	}
	return class
}

func (m *model) channelClass(sample float64) int {
	switch sample {
	case m.low:
		return classBase
	case m.high:
		return 1
	}
	return between
}

func (m *model) impulseClasses() (classes []int) {
	for dark := range m.Channels + 1 {
		for light := range m.Channels + 1 - dark {
			classes = append(classes, dark*classBase+light)
		}
	}
	return classes
}

// evenImpulses shares a rate equally among the classes.
func (m *model) evenImpulses(rate float64) *impulses {
	p, classes := &impulses{}, m.impulseClasses()
	for _, class := range classes {
		p[class] = rate / float64(len(classes))
	}
	return p
}

// logStruck gives, by class, the log probability that a pixel is struck and left with a given colour.
func (n *noise) logStruck() (logs byClass) {
	inner := max(1, (n.high-n.low)/n.step-1)
	for _, class := range n.impulseClasses() {
		dark, light := class/classBase, class%classBase
		ways := combin.Binomial(n.Channels, dark) * combin.Binomial(n.Channels-dark, light)
		logs[class] = math.Log(n.impulses[class]/float64(ways)) - float64(n.Channels-dark-light)*math.Log(inner)
	}
	return logs
}

// findUnstruck sets the probability that each pixel is no impulse, given its mean.
func (s *strip) findUnstruck() {
	chances := s.unstruck[:s.padded]
	if s.impulses == nil {
		copy(chances, s.regressors[:])
		return
	}
	s.logUnstruck(chances)
	simd.Apply(simd.MapSub, chances, chances, s.struck[:])
	simd.Apply(simd.MapLogistic, chances, chances, chances)
}

// strikes counts impulses among some pixels.
type strikes struct {
	struck byClass
	pixels float64
}

// strikes counts the pixels whose four neighbours have one label and are near its colour. Impulses strike those
// as often as any, whereas fine detail and clipped highlights, which the levels miss too, come in clusters.
func (n *noise) strikes(r region, labels chain) (s strikes) {
	const beside = 0.25 // the weight beside an extreme sample; at 0, dense impulses would leave no pixel to count
	chances, usual := make([]float64, r.area()), slices.Repeat([]float64{1}, r.area())
	for part := range n.strips(r, labels.Row) {
		part.takeLabels()
		part.findUnstruck()
		for x, site := range part.sites[:part.length] {
			chances[site], usual[site] = 1-part.unstruck[x], part.unstruck[x]
			if part.classes[x] != between {
				usual[site] = beside
			}
		}
	}
	for site, i := range r.pixels(n.Data) {
		// The edges of the region are mirrors.
		x, y := site%r.width, site/r.width
		left, right := mirror(x-1, r.width), mirror(x+1, r.width)
		up, down := mirror(y-1, r.height), mirror(y+1, r.height)
		k := labels.Row(y)[left]
		if n.missing(i) || k != labels.Row(y)[right] || k != labels.Row(up)[x] || k != labels.Row(down)[x] {
			continue
		}
		weight := usual[y*r.width+left] * usual[y*r.width+right] * usual[up*r.width+x] * usual[down*r.width+x]
		s.struck[n.impulseClass(n.colour(i))] += weight * chances[site]
		s.pixels += weight
	}
	return s
}

// mirror reflects an index that is one beyond either end.
func mirror(i, length int) int {
	i = max(i, -i)
	return max(0, min(i, 2*(length-1)-i))
}

// fitImpulses fits the rates to the present labels. Their sum is the rate given, if that is positive.
func (s *patches) fitImpulses(given float64) {
	parts := make([]strikes, len(s.all))
	s.each(func(i int, p *patch) { parts[i] = s.noise.strikes(p.region, p.labels) })
	// Half an impulse is added, and half a pixel that is none, so that no rate is 0 or 1.
	fitted, pixels := s.noise.evenImpulses(0.5), 1.0
	for _, part := range parts {
		floats.Add(fitted[:], part.struck[:])
		pixels += part.pixels
	}
	if given > 0 {
		pixels = fitted.rate() / given
	}
	floats.Scale(1/pixels, fitted[:])
	s.noise.impulses = fitted
}
