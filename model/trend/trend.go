// Package trend separates a series into a path and noise, exactly, under one of
// three priors on the path: Gaussian steps, Cauchy steps, or straight segments. The
// default, auto, is segments after outliers and seasons are set aside, at a noise
// level that allows for correlation.
package trend

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
)

const modelName = "trend"

// The priors.
const (
	Auto     = "auto"
	Gaussian = "gaussian"
	Cauchy   = "cauchy"
	Segments = "segments"
)

// The hyperparameters.
const (
	priorName  = "prior"
	orderName  = "order"
	noiseVar   = "noise_var"
	stepVar    = "step_var"
	stepScale  = "step_scale"
	changeRate = "change_rate"
	forecast   = "forecast"
)

// MaxForecast is the most steps ahead.
const MaxForecast = 100_000

func hypers() []ondo.Hyper {
	return []ondo.Hyper{
		{Name: priorName, Kind: ondo.Choice, Choices: []string{Auto, Gaussian, Cauchy, Segments},
			Doc: "auto (the default) finds the changes that a person would; gaussian smooths; cauchy smooths and jumps; segments is straight pieces in white noise"},
		{Name: orderName, Kind: ondo.Real, Given: true,
			Doc: "1 for a level, 2 for a level and a slope (default 2 for auto and segments, else 1)"},
		{Name: noiseVar, Zero: true, Learnt: true, Doc: "variance of the noise (default auto)"},
		{Name: stepVar, Zero: true, Learnt: true, Doc: "gaussian: variance of one step of the level, or for order 2 of the slope (default auto)"},
		{Name: stepScale, Learnt: true, Doc: "cauchy: scale of one step of the level (default auto)"},
		{Name: changeRate, Below: 1, Learnt: true, Doc: "auto and segments: probability of a change at each time (default auto)"},
		{Name: forecast, Zero: true, Given: true, Doc: "number of steps to forecast (default 0)"},
	}
}

// Model is a series.
type Model struct {
	series ondo.Series
	*data
	// cleanOnce gives what the prior auto works on.
	cleanOnce func() *cleaned
}

// New checks a series, and keeps it without copying.
func New(series ondo.Series) (*Model, error) {
	if series.Times != nil && (len(series.Times) != len(series.Values) || !slices.IsSorted(series.Times) ||
		slices.ContainsFunc(series.Times, func(t float64) bool { return math.IsNaN(t) || math.IsInf(t, 0) })) {
		return nil, ondo.Invalid("a series needs a finite time for each value, in order")
	}
	return newModel(series, findSpacing(series.Times))
}

func newModel(series ondo.Series, spacing spacing) (*Model, error) {
	d, err := newData(series, spacing)
	if err != nil {
		return nil, err
	}
	m := &Model{series: series, data: d}
	m.cleanOnce = sync.OnceValue(m.newCleaned)
	return m, nil
}

// Name implements [ondo.Model].
func (*Model) Name() string { return modelName }

// Hypers implements [ondo.Model].
func (*Model) Hypers() []ondo.Hyper { return hypers() }

// Len implements [ondo.Subsetter].
func (m *Model) Len() int { return len(m.series.Values) }

// Subset implements [ondo.Subsetter]. The rows keep their times, and a step its length.
func (m *Model) Subset(rows []int) (ondo.Model, error) {
	return newModel(m.series.Pick(slices.Sorted(slices.Values(rows))), m.spacing)
}

// Imply implements [ondo.Implier]: the size of a step names its prior.
func (*Model) Imply(settings ondo.Settings) ondo.Settings {
	return settings.With(priorName, ondo.Word(priorOf(settings)))
}

func priorOf(settings ondo.Settings) string {
	prior := Auto
	if _, ok := settings[stepVar]; ok {
		prior = Gaussian
	} else if _, ok := settings[stepScale]; ok {
		prior = Cauchy
	}
	return cmp.Or(settings[priorName].Word, prior)
}

// ownHyper is the one that each prior has besides the noise.
var ownHyper = map[string]string{Auto: changeRate, Segments: changeRate, Gaussian: stepVar, Cauchy: stepScale}

// system is what the priors' systems share.
type system struct {
	*Model
	settings ondo.Settings
	order    int
	noise    float64
}

// Len implements [ondo.System].
func (s *system) Len() int { return s.Model.Len() }

// Settings implements [ondo.System].
func (s *system) Settings() ondo.Settings { return s.settings }

// Observations implements [ondo.Observer]. The first values are left out where the
// free energy takes them as given.
func (s *system) Observations() []float64 {
	values := slices.DeleteFunc(slices.Clone(s.series.Values), math.IsNaN)
	if ownHyper[priorOf(s.settings)] == changeRate {
		return values
	}
	return values[s.order:]
}

// Solvable implements exact.System.
func (*system) Solvable() bool { return true }

// checkSettings gives the prior and the order, and refuses what does not go with them.
func checkSettings(settings ondo.Settings) (prior string, order int, err error) {
	prior, usual := priorOf(settings), 1.0
	if ownHyper[prior] == changeRate {
		usual = 2
	}
	for _, name := range []string{stepVar, stepScale, changeRate} {
		if _, given := settings[name]; given && name != ownHyper[prior] {
			return "", 0, ondo.Invalid("the prior %s has no %s; its own setting is %s", prior, flag(name), flag(ownHyper[prior]))
		}
	}
	switch x, ahead := settings.Number(orderName, usual), settings.Number(forecast, 0); {
	case x != 1 && x != 2:
		err = ondo.Invalid("order cannot be %g: give 1 or 2", x)
	case x == 2 && prior == Cauchy:
		err = ondo.Invalid("the prior cauchy has only order 1; for changes of slope use the prior segments")
	case ahead != math.Trunc(ahead) || ahead > MaxForecast:
		err = ondo.Invalid("forecast cannot be %g: give a whole number of steps up to %d", ahead, MaxForecast)
	case settings.Number(noiseVar, 1) == 0 && prior != Gaussian:
		err = ondo.Invalid("noise-var can be 0 only with the prior gaussian")
	default:
		order = int(x)
	}
	return prior, order, err
}

func flag(name string) string { return ondo.Hyper{Name: name}.Flag() }

// At implements [ondo.Model]. A hyperparameter that is left out takes a rough value.
func (m *Model) At(settings ondo.Settings) (ondo.System, error) {
	prior, order, err := checkSettings(settings)
	if err != nil {
		return nil, err
	}
	used := ondo.Settings{
		priorName: ondo.Word(prior), orderName: ondo.Number(float64(order)), noiseVar: ondo.Number(m.roughNoise),
		ownHyper[prior]: ondo.Number(map[string]float64{
			stepVar: m.roughNoise / 10, stepScale: math.Sqrt(m.roughNoise) / 100, changeRate: 1 / float64(m.seen.len()),
		}[ownHyper[prior]]),
	}
	maps.Copy(used, settings)
	s, own := &system{Model: m, settings: used, order: order, noise: used.Number(noiseVar, 0)}, used.Number(ownHyper[prior], 0)
	if prior == Gaussian {
		return newGaussian(s, own)
	}
	if least := m.leastNoise(); s.noise < least {
		return nil, ondo.Invalid("noise-var %g is lost in rounding beside these values: give at least %.2g", s.noise, 1.1*least)
	}
	if prior == Cauchy {
		return newCauchy(s, own)
	}
	return newSegments(s, own, prior == Auto), nil
}

// Search implements [ondo.Searcher].
func (m *Model) Search(settings ondo.Settings, tuning ondo.Tuning, _ ondo.Options) (*ondo.Search, error) {
	prior, order, err := checkSettings(settings)
	switch {
	case err != nil:
		return nil, err
	case prior == Gaussian:
		return m.searchGaussian(settings, order, tuning), nil
	case tuning == ondo.LOO:
		return nil, ondo.Invalid("only the prior gaussian can be tuned by loo")
	case prior == Auto && tuning != ondo.Evidence:
		return nil, ondo.Invalid("the prior auto sets its own noise level; --tune %s needs another --prior", tuning)
	case prior == Auto:
		return m.searchAuto(settings, order), nil
	}
	return m.searchBoth(settings, ownHyper[prior], tuning), nil
}
