package image

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// searchCoupling is the Potts coupling under which levels are looked for. It is about the critical one for
// five levels: enough to smooth noise away, and not to lose small regions.
const searchCoupling = 1.2

// noiseChoice is the levels and the noise that were chosen, and all that was weighed.
type noiseChoice struct {
	chosen candidate
	noises []candidate
	rivals []rival
	// regions are the patches that were learnt from.
	regions []region
}

func (m *model) canFlip(t task) bool {
	return t.mayFlip() && t.fewest <= len(m.colours) && len(m.colours) <= t.mostFlipped
}

// chooseNoise finds the kind of noise, the shading and the levels.
func (m *model) chooseNoise(ctx context.Context, t task) (c noiseChoice, err error) {
	if t.noiseKind == flipNoise && !m.canFlip(t) {
		has := strconv.Itoa(len(m.colours))
		if m.colours == nil {
			has = "over " + strconv.Itoa(MaxLevels)
		}
		return c, ondo.Invalid("flip noise needs an image with as many distinct colours as levels, and this has %s",
			has)
	}
	// Flips alone explain an image of two colours, or of as few as are allowed.
	onlyFlips := t.noiseKind == flipNoise || m.canFlip(t) && len(m.colours) <= max(2, t.fewest)
	if !onlyFlips {
		c.rivals = m.chooseForm(ctx, t)
	}
	switch {
	case ctx.Err() != nil:
	case onlyFlips || c.rivals[0].form == flipForm:
		c.regions = m.patchRegions(nil)
		c.chosen = m.flipCandidate(ctx, c.regions, t)
	default:
		c.regions = m.patchRegions(c.rivals[0].noise.shading)
		c = c.withLevels(ctx, c.rivals[0], t).orUnshaded(ctx, t)
	}
	return c, ctx.Err()
}

// withLevels chooses the levels of a form.
func (c noiseChoice) withLevels(ctx context.Context, r rival, t task) noiseChoice {
	if c.noises = levelCandidates(ctx, r.noise.clone(), c.regions, t); ctx.Err() == nil {
		c.chosen = r.noise.chooseLevels(ctx, c.noises, c.regions, t)
		if r.shading != noShading && len(c.chosen.noise.levels) < len(r.noise.levels) {
			c.chosen.noise = reshaded(ctx, c.chosen.noise, t)
		}
	}
	return c
}

// orUnshaded weighs shading again, against a full search for levels, if its lead is less than its price or came
// from a few patches. It may then stand in for a faint region that the quick search among forms did not find,
// unless there is no level to spare for one.
func (c noiseChoice) orUnshaded(ctx context.Context, t task) noiseChoice {
	first := c.rivals[0]
	without := form{first.form.noise, noShading, first.impulses}
	at := slices.IndexFunc(c.rivals, func(r rival) bool { return r.form == without })
	if at <= 0 || ctx.Err() != nil || len(c.chosen.noise.levels) >= usualMost {
		return c
	}
	lead := c.rivals[at].freeEnergy() - first.freeEnergy()
	if lead > max(first.price, farBehind*first.logs.minus(c.rivals[at].logs).SE) {
		return c
	}
	flat := c.withLevels(ctx, c.rivals[at], t)
	if ctx.Err() != nil {
		return c
	}
	regions := first.noise.spreadRegions(refinedPixels, rivalSide)
	shaded, unshaded := weighNoise(ctx, c.chosen.noise, regions, t), weighNoise(ctx, flat.chosen.noise, regions, t)
	if shaded.beats(unshaded) {
		return c
	}
	flat.rivals = []rival{unshaded, shaded}
	return flat
}

// weighNoise gives the free energy of a noise as it stands.
func weighNoise(ctx context.Context, n *noise, regions []region, t task) rival {
	s := newPatches(ctx, n, regions, t.Derive("levels", len(n.levels)))
	s.restart(potts(rivalCoupling))
	return s.rival(n.seen)
}

// chooseLevels takes the simplest candidate that predicts well. Mingled levels may only follow the noise and
// so seem to predict it, and must also have a lower free energy than the choice among fewer.
func (m *model) chooseLevels(ctx context.Context, candidates []candidate, regions []region, t task) candidate {
	freeEnergy := func(at int) float64 { return weighNoise(ctx, candidates[at].noise, regions, t).freeEnergy() }
	best, least := simplest(candidates, m.seen), math.NaN()
	for at := best; at > 0 && candidates[at].mingled; {
		if math.IsNaN(least) {
			least = freeEnergy(best)
		}
		at = simplest(candidates[:at], m.seen)
		if f := freeEnergy(at); f < least {
			best, least = at, f
		}
	}
	return candidates[best]
}

// simplest is the index of the first candidate that no later one clearly beats: by twice
// what chance would give, after paying BIC's price for each further level.
func simplest(candidates []candidate, pixels int) int {
	return slices.IndexFunc(candidates, func(c candidate) bool {
		return !slices.ContainsFunc(candidates, func(other candidate) bool {
			price := parameterPrice(other.noise.parameters()-c.noise.parameters(), pixels)
			return price > 0 && other.elpd.minus(c.elpd).Value > price+2*other.elpd.nullSD(c.elpd)
		})
	})
}

// guessFlips takes the image's own colours as the levels. It puts every difference between
// neighbours down to noise.
func (m *model) guessFlips(regions []region, t task) *noise {
	n := &noise{model: m, levels: m.colours, kind: flipNoise, given: t.flip > 0, rate: t.flip}
	if !n.given {
		differ, pairs, chance := 0.0, 1.0, 1-1/float64(len(m.colours))
		m.neighbours(regions, func(a, b int) {
			pairs++
			if m.colour(a) != m.colour(b) {
				differ++
			}
		})
		// The bounds keep the guess away from no noise and from nothing but noise.
		n.rate = max(1e-3, chance*(1-math.Sqrt(max(0.01, 1-differ/pairs/chance))))
	}
	return n
}

func (m *model) flipCandidate(ctx context.Context, regions []region, t task) candidate {
	s := newPatches(ctx, m.guessFlips(regions, t), regions, t.Options)
	s.restart(potts(searchCoupling))
	s.fitNoise()
	return s.continued(potts(searchCoupling), 2*measureEvery)
}

// mostLevels lowers a limit to the image's number of colours.
func (m *model) mostLevels(limit int) int { return min(limit, cmp.Or(len(m.colours), MaxLevels)) }

// seed makes a first guess at some levels, and at a covariance that puts every difference between
// neighbours down to noise.
func (n *noise) seed(regions []region, t task, levels int) {
	n.given, n.covariance = t.noiseVar > 0, matrix{{t.noiseVar}, {1: t.noiseVar}, {2: t.noiseVar}}
	if !n.given {
		squares, pairs := matrix{}, 1.0
		n.neighbours(regions, func(a, b int) {
			x, y := n.colour(a), n.colour(b)
			if n.impulses == nil || n.impulseClass(x) == between && n.impulseClass(y) == between {
				squares.addOuter(1/n.spread(x), x.minus(y), n.Channels)
				pairs++
			}
		})
		n.covariance = matrix{}.plus(0.5/pairs, squares)
	}
	n.seedLevels(regions, levels)
}

// levelCandidates keeps the shading, the impulses and the growth of a noise. It starts with too many levels
// and merges them two at a time. That finds a thin or rare level, which EM from a start of the right size
// would spend on half of a large one. The candidates come fewest levels first.
func levelCandidates(ctx context.Context, n *noise, regions []region, t task) (found []candidate) {
	const spareLevels, steps, sweeps = 3, 3, 3 // each size starts where the last ended, so a few steps will do
	most := n.mostLevels(t.most)
	n.seed(regions, t, min(MaxLevels, most+spareLevels))
	s, prior := newPatches(ctx, n, regions, t.Options), potts(searchCoupling)
	s.restart(prior)
	for {
		counts := s.settleNoise(prior, steps, sweeps)
		if len(n.levels) <= most {
			_, _, cost := s.cheapestMerger(counts, searchCoupling)
			found = slices.Insert(found, 0, s.continued(prior, 2*measureEvery))
			found[0].mingled = cost < 0
		}
		// Flips under slight noise are looked for among the fewest levels, however badly those predict.
		mayRound := n.shading == nil && t.mayFlip()
		if len(n.levels) <= t.fewest || ctx.Err() != nil || !mayRound && tooFew(found) {
			return found
		}
		s.merge(counts, searchCoupling)
	}
}

// tooFew reports whether the last merger, of levels that were not mingled, lost so much that no further one
// could be chosen.
func tooFew(found []candidate) bool {
	if len(found) < 2 || found[1].mingled {
		return false
	}
	loss := found[1].elpd.minus(found[0].elpd)
	return loss.Value > parameterPrice(found[0].noise.Channels, found[0].noise.seen)+farBehind*loss.SE
}

// seedLevels picks colours of small blocks, each as far as can be from those before it,
// so that a rare level gets one, and then moves each to the mean of its nearest blocks.
func (n *noise) seedLevels(regions []region, count int) {
	var means []colour
	for _, r := range regions {
		side := min(widestBlock, 1+r.area()/100) // a tiny image needs tiny blocks
		means = append(means, n.blockMeans(r, side, n.shading)...)
	}
	n.levels = nil
	gaps, nearest := slices.Repeat([]float64{math.MaxFloat64}, len(means)), make([]int, len(means))
	for k := range count {
		seed := means[floats.MaxIdx(gaps)]
		for i, mean := range means {
			if gap := n.separation(mean, seed); gap < gaps[i] {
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

// cheapestMerger is the pair of levels whose loss of fit (Ward's criterion), less the boundary between them
// that goes, is least. Without the boundary, a simulated image lost one of its four levels at one seed in two.
// Of the mergers that gain, that which loses least fit goes first: a faint level is ragged until EM has settled it.
func (s *patches) cheapestMerger(counts []float64, coupling float64) (kept, gone int, least float64) {
	var shared [MaxLevels][MaxLevels]float64
	for _, p := range s.all {
		for y := range p.height {
			row, above := p.labels.Row(y), p.labels.Row(max(0, y-1))
			for x, k := range row {
				shared[k][above[x]]++
				shared[k][row[max(0, x-1)]]++
			}
		}
	}
	levels, least, leastMisfit := s.noise.levels, math.Inf(1), math.Inf(1)
	for b := range levels {
		for a := range b {
			gap := s.noise.separation(levels[a], levels[b])
			misfit := counts[a] * counts[b] / max(1, counts[a]+counts[b]) * gap / 2
			cost := misfit - 0.5*coupling*(shared[a][b]+shared[b][a])
			if least >= 0 && cost < least || cost < 0 && misfit < leastMisfit {
				least, leastMisfit, kept, gone = cost, misfit, a, b
			}
		}
	}
	return kept, gone, least
}

// merge joins two levels.
func (s *patches) merge(counts []float64, coupling float64) {
	n := s.noise
	kept, gone, _ := s.cheapestMerger(counts, coupling)
	share := counts[gone] / max(1, counts[kept]+counts[gone])
	n.levels[kept] = n.levels[kept].plus(share, n.levels[gone].minus(n.levels[kept]))
	n.levels = slices.Delete(n.levels, gone, gone+1)
	renamed := slices.Insert(numerics.Range(0, len(n.levels)), gone, kept)
	s.each(func(_ int, p *patch) {
		old := p.labels
		p.likelihoods = n.likelihoods(p.region, nil)
		p.labels = chain{p.NewChain(p.rng)}
		for y := range p.height {
			row := p.labels.Row(y)
			for x, k := range old.Row(y) {
				row[x] = uint8(renamed[k])
			}
		}
	})
}
