package image

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// despeckler replaces impulses. Levels cannot tell those from fine detail, so it has a model of its own: a pixel
// that was not struck is near one of its neighbours, or the mean of two opposite ones, by Student's t with 3
// degrees of freedom. Mean field gives each pixel's probability of being such a one.
type despeckler struct {
	*density
	// scale is that of Student's t, and top the probability of its centre times that of no impulse.
	scale, top float64
	// samples is the result, laid out as the image's.
	samples []uint16
}

func (n *noise) newDespeckler() *despeckler {
	var gaps []float64
	n.neighbours(n.spreadRegions(rivalPixels, rivalSide), func(a, b int) {
		if x, y := n.colour(a), n.colour(b); n.impulseClass(x) == between && n.impulseClass(y) == between {
			gaps = append(gaps, math.Sqrt(x.minus(y).square()/float64(n.Channels)))
		}
	})
	// The nearest of several neighbours is nearer than a typical one.
	const nearer = 0.75
	d := &despeckler{density: n.density(), scale: n.step, samples: make([]uint16, len(n.Samples))}
	if gaps != nil {
		d.scale = max(n.step, nearer*numerics.Median(gaps))
	}
	channels := float64(n.Channels)
	d.top = math.Exp(d.kept) * math.Gamma((3+channels)/2) / math.Gamma(1.5) *
		math.Pow(n.step/d.scale/math.Sqrt(3*math.Pi), channels)
	return d
}

// likeness is the probability that a pixel is no impulse, and lies so far from a guess.
func (d *despeckler) likeness(gap colour) float64 {
	fall := 1 / (1 + gap.square()/(3*d.scale*d.scale))
	if d.Channels == 1 {
		return d.top * fall * fall
	}
	return d.top * fall * fall * fall
}

// guess is the mean of the neighbours at two offsets, which may be the same, with its prior weight.
type guess struct {
	a, b   int
	weight float64
}

const guessesEach = 12

// guesses weighs a diagonal neighbour by half, and a pair by twice the product of its two.
func guesses(stride int) (all [guessesEach]guess) {
	for i, a := range []int{1, stride, stride - 1, stride + 1} {
		w := 1 / float64(1+i/2)
		all[3*i], all[3*i+1], all[3*i+2] = guess{a, a, w}, guess{-a, -a, w}, guess{a, -a, 2 * w * w}
	}
	return all
}

// speckled is a region with a frame. sound is each pixel's probability of being seen and no impulse, and trust its
// weight as a neighbour.
type speckled struct {
	colours      []colour
	sound, trust []float64
	guesses      [guessesEach]guess
}

func (s *speckled) weight(at int, g guess) float64 {
	if g.a == g.b {
		return g.weight * s.trust[at+g.a]
	}
	return g.weight * s.trust[at+g.a] * s.trust[at+g.b]
}

func (s *speckled) guessed(at int, g guess) colour {
	return colour{}.plus(0.5, s.colours[at+g.a].plus(1, s.colours[at+g.b]))
}

// despeckleRounds of mean field are enough, and are also how far a pixel's influence reaches.
const despeckleRounds = 3

// settle finds which pixels of a region are sound.
func (d *despeckler) settle(r region) *speckled {
	type seenPixel struct {
		at            int
		struck, trust float64
		likeness      [guessesEach]float32
	}
	stride, seen := r.width+2, make([]seenPixel, 0, r.area())
	size := stride * (r.height + 2)
	s := &speckled{make([]colour, size), make([]float64, size), make([]float64, size), guesses(stride)}
	var struck byClass
	for class, log := range d.struck {
		struck[class] = math.Exp(log)
	}
	for site, i := range r.pixels(d.Data) {
		if at := stride + 1 + site + site/r.width*2; !d.missing(i) {
			s.colours[at], s.trust[at] = d.colour(i), 1
			class := d.impulseClass(s.colours[at])
			if class != between {
				s.trust[at] = 0.05 // or neighbouring salt or pepper would vouch for each other
			}
			seen = append(seen, seenPixel{at: at, struck: struck[class], trust: s.trust[at]})
		}
	}
	for i := range seen {
		for j, g := range &s.guesses {
			seen[i].likeness[j] = float32(d.likeness(s.colours[seen[i].at].minus(s.guessed(seen[i].at, g))))
		}
	}
	for range despeckleRounds {
		for i := range seen {
			p, like, total := &seen[i], 0.0, 1e-100
			for j, g := range &s.guesses {
				weight := s.weight(p.at, g)
				like, total = like+weight*float64(p.likeness[j]), total+weight
			}
			s.sound[p.at] = like / (like + total*p.struck)
		}
		for i := range seen {
			s.trust[seen[i].at] = seen[i].trust * s.sound[seen[i].at]
		}
	}
	return s
}

// replace writes the expected colour of a region's pixels had no impulse struck. byLevels gives what the levels
// expect of one, which counts where no neighbour is sound.
func (d *despeckler) replace(r region, byLevels func(x, y int) colour) {
	const levelsWeight, negligible = 0.01, 1e-3
	around := r.padded(d.Data, despeckleRounds+1)
	s := d.settle(around)
	for y := r.top; y < r.top+r.height; y++ {
		for x := r.left; x < r.left+r.width; x++ {
			at := (y-around.top+1)*(around.width+2) + x - around.left + 1
			c := s.colours[at]
			if struck := 1 - s.sound[at]; struck > negligible {
				sum, total := colour{}.plus(levelsWeight, byLevels(x, y)), levelsWeight
				for _, g := range &s.guesses {
					sum, total = sum.plus(s.weight(at, g), s.guessed(at, g)), total+s.weight(at, g)
				}
				c = c.plus(-struck, c).plus(struck/total, sum)
			}
			d.quantise(d.samples[(y*d.Width+x)*d.Channels:], c)
		}
	}
}
