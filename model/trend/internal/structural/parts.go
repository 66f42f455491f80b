package structural

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// parts are a model's smoothed ones at each row, in its transform's units.
type parts struct {
	level, levelSD []float64
	// seasons has an entry for each of the form's, which is nil if that is none.
	seasons [mostSeasons][]float64
	// scatter is the standard deviation of the noise and the autoregression together.
	scatter []float64
	// jumps gives the sizes of the events that have any, by row.
	jumps map[int]jump
}

type jump struct{ level, slope float64 }

func (s *search) smoothParts(m *Model, given *setting) *parts {
	p, n := newPass(m, given), s.len()
	out := &parts{
		level: make([]float64, n), levelSD: make([]float64, n), scatter: make([]float64, n), jumps: map[int]jump{},
	}
	// Each part keeps its covariance with the state, and then its predicted mean. The first is the level.
	picks, targets, from := [][2]int{{level, level + 1}}, [][]float64{out.level}, p.moving
	for i, season := range m.Form.Seasons {
		if to := from + season.waves(m.Whole); to > from {
			out.seasons[i] = make([]float64, n)
			picks, targets, from = append(picks, [2]int{from, to}), append(targets, out.seasons[i]), to
		}
	}
	each, picked, shifts := p.padded()+1, p.newVector(), map[int]event{}
	back := smoother{keeps: len(picks) * each}
	back.keep = func(dst []float64, f *filter) {
		for i, pick := range picks {
			clear(picked)
			copy(picked[pick[0]:], f.loadings[pick[0]:pick[1]])
			f.covariance.times(dst[i*each:], picked)
			dst[(i+1)*each-1] = dot(f.mean, picked[:pick[1]])
		}
	}
	for _, e := range given.events {
		if e.level > 0 || e.slope > 0 {
			shifts[e.row] = e
		}
	}
	steady := p.noise
	if p.lags > 0 {
		steady += p.lagged
	}
	s.smooth(&back, p, &m.Form, n, func() {
		row := back.row
		for i, target := range targets {
			target[row] = back.kept[(i+1)*each-1] + dot(back.kept[i*each:], back.score[:p.size()])
		}
		out.levelSD[row] = math.Sqrt(back.varianceLeft(back.kept[level], back.kept))
		out.scatter[row] = math.Sqrt(back.size*steady + p.leastNoise)
		if len(shifts) > 0 && shifts[row].row > 0 {
			j := back.jumps(s.gap(row))
			out.jumps[row] = jump{shifts[row].level * j.levelScore, shifts[row].slope * j.slopeScore}
		}
	})
	return out
}

// typical is the value that stands for a transformed one with some scatter: its median, or if values are rounded
// their mean, which is a rate of counts or of events.
func (c *Coding) typical(z, scatter float64) float64 {
	const reach, mostLevels = 5, 40
	if c.IsBinary() {
		return c.Origin + c.Step*normalBelow((z-c.apply(c.Origin+c.Step/2))/scatter)
	}
	if !c.isRounded() {
		return c.invert(z)
	}
	low, high := c.written(c.invert(z-reach*scatter)), c.invert(z+reach*scatter)
	if !c.Coarse || high-low > mostLevels*c.Step {
		total := 0.0
		for i, node := range quadratureNodes {
			total += quadratureWeights[i] * c.bounded(c.invert(z+node*scatter))
		}
		return total / floats.Sum(quadratureWeights)
	}
	mean := low
	for edge := low + c.Step/2; edge < high+c.Step; edge += c.Step {
		mean += c.Step * normalBelow((z-c.apply(edge))/scatter)
	}
	return mean
}

// These average over a normal distribution by the midpoint rule, which minds a kink less than Gauss's does.
var (
	quadratureNodes   = lists.Make(24, func(i int) float64 { return (float64(i) - 11.5) * 0.35 })
	quadratureWeights = lists.Map(quadratureNodes, func(z float64) float64 { return 0.35 * normalDensity(z) })
)

// bounded keeps a value within the support's range.
func (s *Support) bounded(y float64) float64 {
	if s.IsBinary() {
		return min(max(y, s.Origin), s.Origin+s.Step)
	}
	if s.Floor {
		return max(0, y)
	}
	return y
}

// written is a value as the file would have it.
func (s *Support) written(y float64) float64 {
	if s.Coarse {
		y = s.Origin + s.Step*math.Round((y-s.Origin)/s.Step)
	}
	return s.bounded(y)
}

// Band is the interval of so many standard deviations about a path's value, if that is normal after the transform.
func (c *Coding) Band(value, sd, reach float64) (low, high float64) {
	low, high = value-reach*sd, value+reach*sd
	if c.Power == logarithm && value > 0 {
		factor := math.Exp(reach * math.Asinh(sd/value))
		low, high = value/factor, value*factor
	} else if c.Power == root && value > 0 {
		step := reach * sd / (2 * value)
		low, high = value*math.Pow(max(0, 1-step), 2), value*math.Pow(1+step, 2)
	}
	return c.bounded(low), c.bounded(high)
}
