package image

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// Learning looks at about learningPixels, which bounds its cost, in 16 patches or so.
const learningPixels, patchSide = 170_000, 104

// patchRegions chooses where to learn. Of a large image, every other patch is the one least
// like those before it, so that a rare level is seen; the rest are evenly spread.
func (m *model) patchRegions(s *shading) []region {
	if m.whole().area() <= learningPixels {
		return m.whole().split(2 * patchSide)
	}
	const blockSide = 6 // its mean has a sixth of a pixel's noise
	var all []region
	var ranges [][2]colour // the darkest and lightest block in each channel
	for _, patch := range m.whole().split(patchSide) {
		means := m.blockMeans(patch, blockSide, s)
		if means == nil {
			continue
		}
		low, high := means[0], means[0]
		for _, mean := range means {
			for j, x := range mean {
				low[j], high[j] = min(low[j], x), max(high[j], x)
			}
		}
		all, ranges = append(all, patch), append(ranges, [2]colour{low, high})
	}
	chosen := make([]region, min(len(all), learningPixels/all[0].area()))
	novelty := slices.Repeat([]float64{math.MaxFloat64}, len(all))
	for n := range chosen {
		next := floats.MaxIdx(novelty)
		if even := (2*n + 1) * len(all) / (2 * len(chosen)); n%2 == 0 && novelty[even] >= 0 {
			next = even
		}
		chosen[n], novelty[next] = all[next], -1
		for i, r := range ranges {
			novelty[i] = min(novelty[i], r[0].minus(ranges[next][0]).square()+r[1].minus(ranges[next][1]).square())
		}
	}
	return chosen
}

// spreadRegions are about so many pixels in all, in patches that are evenly spread from edge to edge,
// less those with no seen pixel.
func (m *model) spreadRegions(pixels, side int) (regions []region) {
	if m.whole().area() <= pixels {
		return m.whole().split(2 * side)
	}
	width, height := min(side, m.Width), min(side, m.Height)
	count := float64(pixels) / float64(width*height)
	down := int(math.Round(math.Sqrt(count * float64(m.Height) / float64(m.Width))))
	down = min(max(down, 1), m.Height/height, int(count))
	across := min(int(count)/down, m.Width/width)
	for j := range down {
		for i := range across {
			left, top := i*(m.Width-width)/max(1, across-1), j*(m.Height-height)/max(1, down-1)
			r := region{left, top, width, height}
			if m.blockMeans(r, side, nil) != nil {
				regions = append(regions, r)
			}
		}
	}
	if regions == nil {
		return m.patchRegions(nil)
	}
	return regions
}

// patches are parts of an image, each with a chain of labels, from which the noise and the prior are learnt
// by stochastic EM (Celeux and Diebolt 1985). Once ctx ends they do no more work, and what they return
// means nothing.
type patches struct {
	ctx     context.Context
	options ondo.Options
	noise   *noise
	all     []*patch
}

type patch struct {
	*likelihoods
	labels chain
	rng    *rand.Rand
}

func newPatches(ctx context.Context, n *noise, regions []region, o ondo.Options) *patches {
	s := &patches{ctx: ctx, options: o, noise: n}
	for i, r := range regions {
		s.all = append(s.all, &patch{likelihoods: n.likelihoods(r, nil), rng: o.Stream("patch", i)})
	}
	return s
}

func (s *patches) each(do func(i int, p *patch)) {
	parallel.For(s.options.Threads, len(s.all), func(_, i int) {
		if s.ctx.Err() == nil {
			do(i, s.all[i])
		}
	})
}

// restart labels every patch afresh.
func (s *patches) restart(prior field.Stencil) {
	s.each(func(_ int, p *patch) { p.labels = startChain(p.Wide, prior, 1, p.rng) })
}

// thinned keeps an even share of the patches' quarters, if they have more boundaries than a prior needs. It is
// those that tell of the prior, and that cost time. Each level keeps the quarter that has most of it.
func (s *patches) thinned() *patches {
	const enough = 6000 // pairs of pixels across a boundary
	var quarters []region
	var richest, most [MaxLevels]int
	boundaries := 0
	for _, p := range s.all {
		boundaries += p.labels.boundaries()
		for _, q := range (region{0, 0, p.width, p.height}).split(patchSide / 2) {
			for k, size := range p.labels.sizes(q) {
				if size > most[k] {
					richest[k], most[k] = len(quarters), size
				}
			}
			quarters = append(quarters, region{p.left + q.left, p.top + q.top, q.width, q.height})
		}
	}
	if 2*boundaries < 3*enough {
		return s
	}
	kept := append(lists.Scatter(len(quarters), 1+len(quarters)*enough/boundaries), richest[:len(s.noise.levels)]...)
	slices.Sort(kept)
	regions := lists.Map(slices.Compact(kept), func(i int) region { return quarters[i] })
	thinned := newPatches(s.ctx, s.noise.clone(), regions, s.options)
	thinned.restart(potts(searchCoupling))
	return thinned
}

func (s *patches) sample(prior field.Stencil, sweeps int) {
	s.each(func(_ int, p *patch) {
		p.labels.SetPrior(prior)
		p.labels.sweep(1, sweeps)
	})
}

func (s *patches) setNoise(n *noise) {
	s.noise = n
	s.each(func(_ int, p *patch) { n.likelihoods(p.region, p.likelihoods) })
}

func (s *patches) residuals() *residuals {
	parts := make([]*residuals, len(s.all))
	s.each(func(i int, p *patch) { parts[i] = s.noise.residuals(p.region, p.labels) })
	all := &residuals{}
	for _, part := range parts {
		if part != nil { // or else the context has ended
			all.merge(part)
		}
	}
	return all
}

// fitNoise fits the levels, and the rate or the covariance, to the present labels. It returns the levels' sizes.
func (s *patches) fitNoise() []float64 {
	m := s.residuals()
	s.noise.maximise(m)
	s.setNoise(s.noise)
	return m.counts[:len(s.noise.levels)]
}

// settleNoise takes steps of EM at a fixed prior, and returns the levels' sizes.
func (s *patches) settleNoise(prior field.Stencil, steps, sweeps int) (counts []float64) {
	for range steps {
		s.sample(prior, sweeps)
		counts = s.fitNoise()
	}
	return counts
}
