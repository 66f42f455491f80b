package image

import (
	"context"
	"maps"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/mincut"
)

// taught is an image with its prior and noise.
type taught struct {
	trial
	wishes     wishes
	trials     []trial
	candidates []candidate
}

func (*taught) Name() string         { return "image" }
func (*taught) Hypers() []ondo.Hyper { return hypers() }

// sortLevels keeps them from dark to light, in case two have crossed.
func (t *taught) sortLevels() {
	before, bias := t.noise.levels, t.prior.Bias
	t.noise, t.prior = t.noise.clone(), t.prior.Scaled(1)
	slices.SortFunc(t.noise.levels, byBrightness)
	for k := range bias {
		t.prior.Bias[k] = bias[slices.Index(before, t.noise.levels[k])]
	}
}

func (t *taught) settings(asked ondo.Settings) ondo.Settings {
	s := ondo.Settings{
		Levels: ondo.Number(float64(len(t.noise.levels))), Prior: ondo.Word(t.name),
		ondo.Temperature: ondo.Number(asked.Number(ondo.Temperature, 1)),
	}
	if t.name == pottsPrior {
		s[Coupling] = ondo.Number(t.prior.Couplings[0])
	}
	if t.noise.flips {
		s[Noise], s[Flip] = ondo.Word(flipNoise), ondo.Number(t.noise.rate)
	} else {
		s[Noise], s[NoiseVar] = ondo.Word(gaussianNoise), ondo.Number(asked.Number(NoiseVar, t.noise.variance()))
	}
	return s
}

// At takes only the settings that were learnt, at any temperature: the levels and the
// noise would have to be learnt again for others.
func (t *taught) At(s ondo.Settings) (ondo.System, error) {
	own := t.settings(t.wishes.Settings).With(ondo.Temperature, ondo.Number(s.Number(ondo.Temperature, 1)))
	if !maps.EqualFunc(s, own, func(a, b ondo.Setting) bool { return a.String() == b.String() }) {
		return nil, ondo.Invalid("the image was learnt at other settings")
	}
	return &system{taught: t, outline: outline{t.noise.seen, own}, beta: 1 / own.Number(ondo.Temperature, 1)}, nil
}

// system is the posterior of the labels.
type system struct {
	*taught
	outline
	beta float64
}

// Observations implements [ondo.Observer], with one number for each pixel to save room.
func (s *system) Observations() []float64 {
	samples := make([]float64, 0, s.noise.seen)
	for i := range s.noise.whole().area() {
		if c := colourOf(s.noise.pixel(i)); !s.noise.missing(i) {
			samples = append(samples, c[0]+c[1]*(1<<16)+c[2]*(1<<32))
		}
	}
	return samples
}

// Estimators implements [ondo.Estimating].
func (*system) Estimators() []ondo.Estimator {
	return []ondo.Estimator{ondo.Mode, ondo.MAP, ondo.Mean, ondo.Median}
}

// Judge implements [ondo.Judge].
func (*system) Judge(ondo.Request) *ondo.Phase {
	return &ondo.Phase{
		Verdict: ondo.Unknown,
		Summary: "An image is not searched for transitions, which would restore it many times over. To see how the answer depends on the prior, scan over coupling or temperature.",
	}
}

// groundState is the most probable labelling under the Potts prior.
func (n *noise) groundState(ctx context.Context, r region, coupling float64) ([]uint8, error) {
	likelihood, logs, labels := n.likelihood(), make([]float64, len(n.levels)), make([]uint8, r.area())
	problem := mincut.Potts{Width: r.width, Height: r.height, States: len(logs), Coupling: coupling}
	last, top := -1, 0.0
	problem.Cost = func(site int, label uint8) float64 {
		i := (r.top+site/r.width)*n.Width + r.left + site%r.width
		if n.missing(i) {
			return 0
		}
		if site != last {
			likelihood(logs, colourOf(n.pixel(i)))
			last, top = site, slices.Max(logs)
		}
		return min(top-logs[label], deepest)
	}
	return labels, problem.Minimise(ctx, labels)
}
