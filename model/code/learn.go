package code

import (
	"context"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
)

// Symbols with no error at all would take these to zero. The noise and amplitude are
// relative to the symbols' size.
const leastFlip, leastNoise, leastAmplitude = 1e-9, 1e-4, 1e-4

// Search implements [ondo.Searcher]. The channel is learnt at temperature 1 whatever
// the temperature of decoding, which would otherwise only undo it.
func (m *Model) Search(settings ondo.Settings, method ondo.Tuning, o ondo.Options) (*ondo.Search, error) {
	if method == ondo.LOO {
		return nil, ondo.Invalid("a code cannot be tuned by %s; it can by %s, %s", method, ondo.Evidence, ondo.Joint)
	}
	s, err := m.at(settings)
	if err != nil {
		return nil, err
	}
	return &ondo.Search{Settings: func(ctx context.Context, _ []float64) (ondo.Settings, error) {
		return s.learn(ctx, settings, method, o.Threads).settings(), ctx.Err()
	}}, nil
}

// fitted is the most likely channel if the symbols have a given correlation with
// what was sent.
func (s *system) fitted(settings ondo.Settings, correlation float64) channel {
	c, power, mean := s.channel, s.squares/s.count, correlation/s.count
	if settings[flipName].Auto {
		c.flip = min(max((1-mean)/2, leastFlip), 0.5-leastAmplitude)
	}
	if settings[amplitudeName].Auto {
		c.amplitude = max(mean, leastAmplitude*math.Sqrt(power))
	}
	if settings[noiseVarName].Auto {
		c.noise = math.Sqrt(max(power-2*c.amplitude*mean+c.amplitude*c.amplitude, leastNoise*leastNoise*power))
	}
	return c
}

// learn is the EM algorithm, whose only statistic is the expected correlation. It
// starts from the best codeword's, which is the joint estimate and an upper bound,
// and takes secant steps towards the fixed point.
func (s *system) learn(ctx context.Context, settings ondo.Settings, method ondo.Tuning, threads int) channel {
	best := s.logMean(ctx, threads, transfer.MaxProduct, 1) + float64(s.bits())*math.Ln2
	here := best
	var before, lastStep float64
	for round := 0; method == ondo.Evidence && round < 60 && ctx.Err() == nil; round++ {
		gain := s.fitted(settings, here).gain()
		h := gain / 4096
		step := (s.logMean(ctx, threads, transfer.SumProduct, gain+h)-s.logMean(ctx, threads, transfer.SumProduct, gain-h))/(2*h) - here
		next := here + step
		if slope := (step - lastStep) / (here - before); round > 0 && slope < 0 {
			next = max(here-step/slope, min(next, here/2))
		}
		before, lastStep, here = here, step, min(next, best)
		// The product is about the free energy that the step gained.
		if math.Abs((s.fitted(settings, here).gain()-gain)*(here-before)) < 1e-4 {
			break
		}
	}
	return s.fitted(settings, here)
}
