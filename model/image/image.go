// Package image restores a noisy image, or segments it, into a few levels.
//
// The hidden labels are a field on the pixels. Its prior is Potts's, or one with
// couplings across 5x5 squares; the noise flips labels, or scatters each level's colour as a Gaussian or as
// counts do, perhaps with impulses and under smooth shading. All of that is learnt from the one image.
//
// A fit (plan.go) learns from patches of the image (patches.go): first the form of the noise and the shading,
// by free energy (rivals.go); then the levels (levels.go) and the prior (prior.go, evidence.go), by how well they
// predict each pixel from the others (loo.go).
// An engine (multigrid.go, meanfield.go) then gives the whole image's marginals,
// from which it is restored (restoration.go).
//
// The form of the noise is chosen one change at a time on about 24,000 pixels, each rival with as many levels as it
// needs, and an added part must lead by twice what chance would give. The shading's nodes are a twentieth of the
// longer side apart, and at least 16 pixels. Levels and prior are learnt on about 170,000 pixels, in patches chosen
// so that a rare level is seen; the prior on fewer, if they have many boundaries.
package image

import (
	"maps"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/field"
)

// The hyperparameters.
const (
	Levels   = "levels"
	Prior    = "prior"
	Coupling = "coupling"
	Noise    = "noise"
	Flip     = "flip"
	NoiseVar = "noise_var"
	Impulses = "impulses"
	Shading  = "shading"
)

// The words of Prior, Noise and Shading.
const (
	auto                 = "auto"
	pottsPrior           = "potts"
	widePrior            = "wide"
	flipNoise            = "flip"
	gaussianNoise        = "gaussian"
	poissonNoise         = "poisson"
	poissonGaussianNoise = "poisson-gaussian"
	noShading            = "none"
	gainShading          = "gain"
	offsetShading        = "offset"
)

// Limits on the input.
const (
	MaxPixels = ondo.MaxPixels
	MaxLevels = field.MaxWideStates
)

// Data is an image.
type Data ondo.Raster

func (d *Data) pixel(i int) []uint16 { return d.Samples[i*d.Channels:][:d.Channels] }

func (d *Data) colour(i int) (c colour) {
	for j, sample := range d.pixel(i) {
		c[j] = float64(sample)
	}
	return c
}

// quantise writes the nearest samples that the file can hold.
func (d *Data) quantise(dst []uint16, c colour) {
	for j := range d.Channels {
		dst[j] = d.sample(c[j])
	}
}

func (d *Data) sample(x float64) uint16 { return uint16(min(max(x, 0), d.white()) + 0.5) }

func (d *Data) missing(i int) bool { return d.Missing != nil && d.Missing[i] }

func (d *Data) white() float64 {
	if d.Deep {
		return 65535
	}
	return 255
}

func (d *Data) whole() region { return region{0, 0, d.Width, d.Height} }

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: Levels, Kind: ondo.Size, Doc: "the number of levels, at most 16"},
		{Name: Prior, Kind: ondo.Choice, Choices: []string{auto, pottsPrior, widePrior},
			Doc: "couplings between nearest neighbours, or across 5x5 squares (default: by how well each predicts)"},
		{Name: Coupling, Zero: true, Below: 50,
			Doc: "the Potts prior's reward, in nats, for each pair of neighbours that agree (default auto)"},
		{Name: Noise, Kind: ondo.Choice,
			Choices: []string{auto, flipNoise, gaussianNoise, poissonNoise, poissonGaussianNoise},
			Doc:     "the kind of noise (default: told from the data)"},
		{Name: Flip, Below: 1, Doc: "the probability that a pixel shows another level (default auto)"},
		{Name: NoiseVar, Doc: "the variance of Gaussian noise, in the file's own units (default auto)"},
		{Name: Impulses, Zero: true, Below: 1,
			Doc: "the share of pixels that show a value unrelated to their level, such as salt and pepper " +
				"(default auto, or 0 if the noise is given)"},
		{Name: Shading, Kind: ondo.Choice, Choices: []string{auto, noShading, gainShading, offsetShading},
			Doc: "a smooth field that multiplies the levels, or is added to them (default: by free energy)"},
		{Name: ondo.Temperature,
			Doc: "the temperature of likelihood and prior alike, applied once they are learnt (default 1)"},
	}
}

// Definition offers the model to the command line.
func Definition() ondo.Definition[Data] {
	return ondo.Definition[Data]{
		Name: "image", Doc: "Restore a noisy image, or segment it into a few levels",
		Example: "noisy.png --out restored", Hypers: hypers(), New: New, Engines: []ondo.Engine{Multigrid{}},
		Truth: truth, TruthDoc: truthDoc, MostRows: mostSide,
		GeneralEngines: []string{"meanfield", "belief"},
	}
}

// model is an image of which nothing has been learnt yet.
type model struct {
	*Data
	palette
}

// New checks an image, and keeps its slices.
func New(d Data) (ondo.Model, error) {
	pixels := d.Width * d.Height
	switch {
	case d.Width < 1 || d.Height < 1 || d.Width > MaxPixels/d.Height:
		return nil, ondo.Invalid("an image needs from 1 to %d pixels, and this is %dx%d", MaxPixels, d.Width, d.Height)
	case d.Channels != 1 && d.Channels != 3, len(d.Samples) != pixels*d.Channels,
		d.Missing != nil && len(d.Missing) != pixels:
		return nil, ondo.Invalid("an image needs one sample, or three, for each pixel")
	}
	m := &model{&d, newPalette(&d)}
	switch {
	case m.seen == 0:
		return nil, ondo.Invalid("every pixel is transparent, so there is nothing to restore")
	case len(m.colours) == 1:
		return nil, ondo.Invalid("every pixel has the same value, so there is nothing to restore")
	case m.high > d.white():
		return nil, ondo.Invalid("a sample is %v, which is too large for 8 bits", m.high)
	}
	return m, nil
}

func (*model) Name() string         { return "image" }
func (*model) Hypers() []ondo.Hyper { return hypers() }

// At checks the settings. Its system suits no engine; those of the model that the plan learns do.
func (m *model) At(s ondo.Settings) (ondo.System, error) {
	_, err := m.newTask(ondo.Task{Settings: s})
	return unlearnt{m.seen, maps.Clone(s)}, err
}

type unlearnt struct {
	pixels   int
	settings ondo.Settings
}

func (u unlearnt) Len() int                { return u.pixels }
func (u unlearnt) Settings() ondo.Settings { return u.settings }
