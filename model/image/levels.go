package image

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
)

// searchCoupling is the Potts coupling under which levels are looked for.
const searchCoupling = 1.2

// candidate is one number of levels, with its kind of noise.
type candidate struct {
	noise *noise
	score score
}

// neighbours calls visit for each pair of seen pixels side by side in the regions.
func (m *model) neighbours(regions []region, visit func(a, b int)) {
	for _, r := range regions {
		for site, i := range r.pixels(m.Data) {
			if m.missing(i) {
				continue
			}
			if (site+1)%r.width != 0 && !m.missing(i+1) {
				visit(i, i+1)
			}
			if site+r.width < r.area() && !m.missing(i+m.Width) {
				visit(i, i+m.Width)
			}
		}
	}
}

// guessNoise puts every difference between neighbours down to noise.
func (m *model) guessNoise(regions []region, flips bool, given float64) *noise {
	n := &noise{model: m, flips: flips, given: given > 0, rate: given}
	var differ float64
	pairs := 1.0
	m.neighbours(regions, func(a, b int) {
		d := colourOf(m.pixel(a)).minus(colourOf(m.pixel(b)))
		for j := range m.Channels {
			n.covariance[j] = n.covariance[j].plus(d[j], d)
		}
		if pairs++; d != (colour{}) {
			differ++
		}
	})
	for j := range m.Channels {
		if n.covariance[j] = (colour{}).plus(0.5/pairs, n.covariance[j]); n.given {
			n.covariance[j] = colour{}
			n.covariance[j][j] = given
		}
	}
	if chance := 1 - 1/float64(len(m.colours)); flips && !n.given {
		n.rate = max(1e-3, chance*(1-math.Sqrt(max(0.01, 1-differ/pairs/chance))))
	}
	return n
}

// seedLevels picks colours of small blocks, each as far as can be from those before it,
// so that a rare level gets one, and then moves each to the mean of its nearest blocks.
func (n *noise) seedLevels(regions []region, count int) {
	var means []colour
	for _, r := range regions {
		for _, block := range r.split(min(4, 1+r.area()/100)) {
			if mean, seen := block.mean(n.Data); seen > 0 {
				means = append(means, mean)
			}
		}
	}
	whiten := n.whitener()
	gaps, nearest := slices.Repeat([]float64{math.MaxFloat64}, len(means)), make([]int, len(means))
	for k := range count {
		seed := means[floats.MaxIdx(gaps)]
		for i, mean := range means {
			if gap := whiten(mean.minus(seed)).square(); gap < gaps[i] {
				gaps[i], nearest[i] = gap, k
			}
		}
		n.levels = append(n.levels, seed)
	}
	sizes := make([]float64, count)
	for i, k := range nearest {
		sizes[k]++
		n.levels[k] = n.levels[k].plus(1/sizes[k], means[i].minus(n.levels[k]))
	}
}

// flipCandidate takes the image's own colours as the levels.
func (m *model) flipCandidate(ctx context.Context, regions []region, w wishes) candidate {
	n := m.guessNoise(regions, true, w.flip)
	n.levels = m.colours
	s := newStudy(ctx, n, regions, w.Options)
	s.restart(potts(searchCoupling))
	s.fitNoise()
	return candidate{n, s.score(potts(searchCoupling), 0, 2*measureEvery)}
}

// gaussianCandidates starts with too many levels and merges them two at a time. That
// finds a thin or rare level, which EM from a start of the right size would spend on
// half of a large one. The candidates come fewest levels first.
func (m *model) gaussianCandidates(ctx context.Context, regions []region, w wishes) (found []candidate) {
	n := m.guessNoise(regions, false, w.noiseVar)
	n.seedLevels(regions, min(MaxLevels, w.most+3))
	s, prior := newStudy(ctx, n, regions, w.Options), potts(searchCoupling)
	s.restart(prior)
	for ctx.Err() == nil {
		var counts []float64
		for range 3 {
			s.sample(prior, 3)
			counts = s.fitNoise()
		}
		if len(n.levels) <= w.most {
			found = slices.Insert(found, 0, candidate{n.clone(), s.score(prior, 0, 2*measureEvery)})
		}
		if len(n.levels) <= w.fewest || ctx.Err() != nil {
			break
		}
		s.merge(counts)
	}
	return found
}

// merge joins the two levels for which that costs least: the loss of fit, less the
// boundary between them that goes.
func (s *study) merge(counts []float64) {
	n := s.noise
	var shared [MaxLevels][MaxLevels]float64
	for _, p := range s.patches {
		for y := range p.height {
			row, above := p.labels.Row(y), p.labels.Row(max(0, y-1))
			for x, k := range row {
				shared[k][above[x]]++
				shared[k][row[max(0, x-1)]]++
			}
		}
	}
	whiten, least := n.whitener(), math.Inf(1)
	var kept, gone int
	for b := range n.levels {
		for a := range b {
			misfit := counts[a] * counts[b] / max(1, counts[a]+counts[b]) * whiten(n.levels[a].minus(n.levels[b])).square() / 2
			if cost := misfit - 0.5*searchCoupling*(shared[a][b]+shared[b][a]); cost < least {
				least, kept, gone = cost, a, b
			}
		}
	}
	n.levels[kept] = n.levels[kept].plus(counts[gone]/max(1, counts[kept]+counts[gone]), n.levels[gone].minus(n.levels[kept]))
	n.levels = slices.Delete(n.levels, gone, gone+1)
	s.each(func(_ int, p *patch) {
		old := p.labels
		p.evidence = n.observe(p.region, nil)
		p.labels = p.NewChain(p.rng)
		for y := range p.height {
			row := p.labels.Row(y)
			for x, k := range old.Row(y) {
				if row[x] = k; int(k) == gone {
					row[x] = uint8(kept)
				} else if int(k) > gone {
					row[x]--
				}
			}
		}
	})
}

// simplest is the index of the first candidate that no later one clearly beats: by twice
// what chance would give, after paying BIC's price for each further level.
func simplest(candidates []candidate, pixels int) int {
	return slices.IndexFunc(candidates, func(c candidate) bool {
		return !slices.ContainsFunc(candidates, func(other candidate) bool {
			price := float64(other.noise.parameters()-c.noise.parameters()) / 2 * math.Log(float64(pixels))
			return price > 0 && other.score.lead(c.score).Value > price+2*other.score.chance(c.score)
		})
	})
}

// parameters counts what was fitted.
func (n *noise) parameters() int {
	if n.flips {
		return len(n.levels)*n.Channels + 1
	}
	return len(n.levels)*n.Channels + n.Channels*(n.Channels+1)/2
}

// chooseNoise finds the levels and the kind of noise. It also returns all that it weighed.
func (m *model) chooseNoise(ctx context.Context, regions []region, w wishes) (chosen candidate, all []candidate, err error) {
	canFlip := w.noise != gaussianNoise && w.fewest <= len(m.colours) && len(m.colours) <= w.most
	if w.noise == flipNoise && !canFlip {
		return chosen, nil, ondo.Invalid("flip noise needs an image with as many distinct colours as levels, and this has %s", m.colourCount())
	}
	// With one size allowed, flips explain an image of just that many colours.
	if !canFlip || w.noise != flipNoise && w.fewest < len(m.colours) && len(m.colours) > 2 {
		if m.colours != nil {
			w.most = min(w.most, len(m.colours))
		}
		all = m.gaussianCandidates(ctx, regions, w)
	}
	if ctx.Err() != nil {
		return chosen, nil, ctx.Err()
	}
	if all != nil {
		chosen = all[simplest(all, m.seen)]
	}
	if canFlip {
		flips := m.flipCandidate(ctx, regions, w)
		if all = append(all, flips); chosen.noise == nil || flips.score.lead(chosen.score).Value > 0 {
			chosen = flips
		}
	}
	return chosen, all, ctx.Err()
}
