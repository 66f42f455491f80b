package bugs

import (
	"math"
	"math/rand/v2"
)

const (
	// mostTried is the most values for which a discrete node's move tries every one.
	mostTried = 16
	// A slice steps out by at most mostSteps widths, and shrinks at most mostShrinks times.
	mostSteps   = 6
	mostShrinks = 200
)

type stage uint8

const (
	_ stage = iota // not yet chosen
	enumerating
	steppingDown
	steppingUp
	shrinking
	settled
	swapping
)

// site is a rough coordinate in the middle of its move. Between calls of advance, its
// density is measured at its value.
type site struct {
	*blanket
	value, density float64
	stage          stage
	// tried is true if the value is one that this stage asked for.
	tried bool

	// A Gibbs move goes from low to high. It has so far chosen origin, whose score is level.
	// A slice is the values from low to high whose density is above level, around origin.
	origin, level, low, high float64
	// start is the value that a Gibbs move need not try again.
	start float64
	// next is the point of the slice that is being tried; a discrete value is its floor.
	next, step        float64
	down, up, shrinks int
	discrete          bool
}

func (p *site) startGibbs(first, last float64) {
	p.stage, p.start, p.low, p.high, p.level = enumerating, p.value, first, last, math.Inf(-1)
	p.origin = p.value
}

// startSlice begins Neal's sampler with stepping out. Its step is a random share of the
// prior's width, so that it suits posteriors both as wide as the prior and far narrower.
func (p *site) startSlice(rng *rand.Rand, discrete bool) {
	p.stage, p.discrete, p.origin, p.level = steppingDown, discrete, p.value, p.density-rng.ExpFloat64()
	if p.step = p.width * math.Exp2(1-5*rng.Float64()); discrete {
		p.origin, p.step = p.origin+rng.Float64(), max(p.step, 2)
	}
	p.low = p.origin - p.step*rng.Float64()
	p.high, p.down = p.low+p.step, rng.IntN(mostSteps)
	p.up = mostSteps - 1 - p.down
}

// advance takes in the last density, and sets the next value to try, or the last.
func (p *site) advance(rng *rand.Rand) {
	if p.stage == enumerating {
		p.enumerate(rng)
		return
	}
	inside := p.density > p.level
	if p.stage == steppingDown && p.stepOut(&p.low, &p.down, -p.step, inside) || p.stage == steppingUp && p.stepOut(&p.high, &p.up, p.step, inside) ||
		p.stage != shrinking {
		return
	}
	switch p.shrinks++; {
	case !p.tried:
	case inside:
		p.stage = settled
		return
	case p.shrinks > mostShrinks:
		p.try(p.origin)
		p.stage = settled
		return
	case p.next < p.origin:
		p.low = p.next
	default:
		p.high = p.next
	}
	p.try(p.low + (p.high-p.low)*rng.Float64())
}

func (p *site) try(next float64) {
	if p.next, p.value, p.tried = next, next, true; p.discrete {
		p.value = math.Floor(next)
	}
}

// stepOut reports whether there is an end to try, and otherwise goes to the next stage.
func (p *site) stepOut(end *float64, left *int, step float64, inside bool) bool {
	if p.tried && inside {
		*end, *left = *end+step, *left-1
	}
	if *left == 0 || p.tried && !inside {
		p.stage, p.tried = p.stage+1, false
		return false
	}
	p.try(*end)
	return true
}

// enumerate keeps the value whose density, plus Gumbel noise, is the largest.
func (p *site) enumerate(rng *rand.Rand) {
	if score := p.density - math.Log(rng.ExpFloat64()); score > p.level {
		p.origin, p.level = p.value, score
	}
	if p.low == p.start {
		p.low++
	}
	if p.value, p.low = p.low, p.low+1; p.value > p.high {
		p.value, p.stage = p.origin, settled
	}
}
