package code

import (
	"cmp"
	"math"

	"github.com/ondo-bayes/ondo"
)

// channel says how symbols are corrupted: by flips, or by Gaussian noise.
type channel struct {
	flips                  bool
	flip, noise, amplitude float64
}

// channelOf takes what is not set from the symbols alone, as a first guess.
func (m *Model) channelOf(settings ondo.Settings) (channel, error) {
	word := cmp.Or(settings[noiseName].Word, map[bool]string{true: flipNoise, false: gaussianNoise}[m.hard])
	if word == flipNoise && !m.hard {
		return channel{}, ondo.Invalid("flip noise gives only 0 and 1, or 1 and -1, and these symbols have other values")
	}
	c := channel{flips: word == flipNoise, flip: settings.Number(flipName, 0.05), amplitude: settings.Number(amplitudeName, m.magnitudes/m.count)}
	c.noise = math.Sqrt(settings.Number(noiseVarName, math.Pow(m.magnitudes/m.count/2, 2)))
	if !(c.gain()*m.magnitudes < 1e100) {
		return c, ondo.Invalid("the noise is too small beside the amplitude and the symbols")
	}
	return c, c.refuseUnused(settings)
}

func (c channel) refuseUnused(settings ondo.Settings) error {
	used := c.settings()
	for _, name := range []string{flipName, noiseVarName, amplitudeName} {
		if settings[name].Numbers != nil && used[name].Numbers == nil {
			return ondo.Invalid("%s noise has no %s: flip takes --flip, and gaussian --noise-var and --amplitude", used[noiseName], name)
		}
	}
	return nil
}

func (c channel) settings() ondo.Settings {
	if c.flips {
		return ondo.Settings{noiseName: ondo.Word(flipNoise), flipName: ondo.Number(c.flip)}
	}
	return ondo.Settings{noiseName: ondo.Word(gaussianNoise), noiseVarName: ondo.Number(c.noise * c.noise), amplitudeName: ondo.Number(c.amplitude)}
}

// A codeword's log-likelihood is offset plus gain times its correlation with the symbols.
func (c channel) gain() float64 {
	if c.flips {
		return math.Log((1-c.flip)/c.flip) / 2
	}
	return c.amplitude / (c.noise * c.noise)
}

func (c channel) offset(count, squares float64) float64 {
	if c.flips {
		return count * math.Log(c.flip*(1-c.flip)) / 2
	}
	variance := c.noise * c.noise
	return -((squares+count*c.amplitude*c.amplitude)/variance + count*math.Log(2*math.Pi*variance)) / 2
}
