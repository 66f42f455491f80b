package groups

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// betaBinomial is the likelihood of trials in a given order, whose chance has a beta prior.
type betaBinomial struct {
	hits, misses, none         float64
	ofHits, ofMisses, ofTrials logGammas
}

// newBetaBinomial has a prior with given odds, whose smaller parameter is the shape. Its tables go up to some
// numbers of hits and of misses, which come in steps.
func newBetaBinomial(shape, odds, mostHits, mostMisses, step float64) betaBinomial {
	b := betaBinomial{hits: shape * max(1, odds), misses: shape * max(1, 1/odds)}
	b.ofHits, b.ofMisses = newLogGammas(b.hits, 1, mostHits), newLogGammas(b.misses, step, mostMisses)
	b.ofTrials, b.none = newLogGammas(b.hits+b.misses, step, mostHits+mostMisses), numerics.LogBeta(b.hits, b.misses)
	return b
}

func (b *betaBinomial) log(hits, misses float64) float64 {
	return b.ofHits.at(hits) + b.ofMisses.at(misses) - b.ofTrials.at(hits+misses) - b.none
}

func (b *betaBinomial) gradient(hits, misses float64) (inHits, inMisses float64) {
	trials := mathext.Digamma(b.hits + b.misses + hits + misses)
	return mathext.Digamma(b.hits+hits) - trials, mathext.Digamma(b.misses+misses) - trials
}

// draw gives the logs of a chance from its posterior, and of its complement.
func (b *betaBinomial) draw(hits, misses float64, rng *simd.Rand) (logHit, logMiss float64) {
	return drawBeta(b.hits+hits, b.misses+misses, rng)
}

func drawBeta(hits, misses float64, rng *simd.Rand) (logHit, logMiss float64) {
	odds := rng.LogGamma(hits) - rng.LogGamma(misses)
	logMiss = -numerics.Softplus(odds)
	return odds + logMiss, logMiss
}

// mean is that of the chance, after the trials.
func (b *betaBinomial) mean(hits, misses float64) float64 {
	return (b.hits + hits) / (b.hits + b.misses + hits + misses)
}

// mostLogGammas bounds a table to 128 kB, so that it stays in the cache.
const mostLogGammas = 1 << 14

// logGammas is the log gamma function from an offset, with a table of its first steps.
type logGammas struct {
	offset, perStep float64
	table           []float64
}

func newLogGammas(offset, step, most float64) logGammas {
	g := logGammas{offset, 1 / step, make([]float64, int(min(mostLogGammas, most/step+1)))}
	for i := range g.table {
		g.table[i] = numerics.LogGamma(offset + step*float64(i))
	}
	return g
}

func (g *logGammas) at(x float64) float64 {
	if i := int(x * g.perStep); uint(i) < uint(len(g.table)) && float64(i) == x*g.perStep {
		return g.table[i]
	}
	return logGamma(g.offset + x)
}

// logGamma takes Stirling's series where its next term is under 1e-11, which halves the time.
func logGamma(x float64) float64 {
	const large, logRootTwoPi = 1000, 0.9189385332046727
	if x < large {
		return numerics.LogGamma(x)
	}
	return (x-0.5)*math.Log(x) - x + logRootTwoPi + 1/(12*x)
}
