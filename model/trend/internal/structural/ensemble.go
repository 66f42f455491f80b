package structural

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// draw is one of a column's posterior over scenarios, forms, hyperparameters and the rows of the changes.
type draw struct {
	Model
	*setting
	// own and fit are what it was drawn about.
	own *problem
	fit *fit
}

// draws are stratified and in antithetic pairs, so that a few go far. Long series get fewer, down to the mode alone:
// their hyperparameters are well known. The probabilities of the scenarios and forms are raised to a power.
func (p *Posterior) draws(column int, power float64) []draw {
	const mostPairs, work = 12, 3e7
	s, candidates := p.search, p.candidates(column)
	rowCost := cost(candidates[0].fit.dynamics().shape)
	pairs := int(min(mostPairs, work/rowCost/float64(s.len()*len(s.columns))))
	if pairs == 0 {
		return []draw{p.mode(column)}
	}
	shares := lists.Map(candidates, func(c candidate) float64 { return math.Pow(c.share, power) })
	floats.Scale(1/floats.Sum(shares), shares)
	rng := rand.New(rand.NewPCG(1, 1))
	var draws []draw
	var top float64
	for pair := range pairs {
		c := candidates[numerics.Choose(shares, (float64(pair)+0.5)/float64(pairs))]
		own, normals := c.pools[column], lists.Map(c.fit.places, func(int) float64 { return rng.NormFloat64() })
		if pair == 0 || draws[len(draws)-1].fit != c.fit {
			top = own.logJoint(c.fit, &c.fit.Model)
		}
		for range 2 {
			floats.Scale(-1, normals)
			moved := *own.problem
			moved.changes = c.changes.drawn(len(draws), 2*pairs)
			draws = append(draws, draw{own.drawHypers(c.fit, normals, top), moved.setting(c.fit), own.problem, c.fit})
		}
	}
	return draws
}

func (p *Posterior) mode(column int) draw {
	own := p.scenarios[0].pools[column]
	return draw{own.best.Model, own.setting(own.best), own.problem, own.best}
}

// drawHypers turns standard normal numbers into hyperparameters. A variance's posterior falls far faster on one side
// than Laplace's normal does, so the step is scaled until the density has fallen by as much as the normal's, as in
// implicit sampling (Chorin, Morzfeld and Tu 2010).
func (p *problem) drawHypers(f *fit, normals []float64, top float64) Model {
	const longest = 1.25
	step := slices.Clone(normals)
	linalg.Backward(f.factor, step)
	trial := f.moved(step, 1)
	fall := top - p.logJoint(f, &trial)
	if math.IsNaN(fall) {
		return f.Model
	}
	return f.moved(step, min(longest, math.Sqrt(floats.Dot(normals, normals)/2/max(fall, 1e-9))))
}

// drawn moves each change to one of some quantiles of its profile. Each takes them in an order of its own.
func (c changes) drawn(index, count int) changes {
	// This is prime to every count.
	const stride = 29
	for process, list := range c {
		c[process] = lists.Make(len(list), func(k int) change {
			x, shares := list[k], slices.Clone(list[k].profile.logs)
			numerics.Probabilities(shares)
			x.row = x.profile.first + numerics.Choose(shares, (float64((index+k*k)*stride%count)+0.5)/float64(count))
			return x
		})
	}
	return c
}

// Path is the level of one model at each row, in the data's units.
type Path struct {
	Mean, SD []float64
	// Season is what the seasons add to the level, or nil.
	Season []float64
}

func (m *Model) path(parts *parts) Path {
	n := len(parts.level)
	path := Path{Mean: make([]float64, n), SD: make([]float64, n)}
	for row, z := range parts.level {
		scatter, sd := parts.scatter[row], parts.levelSD[row]
		path.Mean[row] = m.Coding.typical(z, scatter)
		path.SD[row] = (m.Coding.typical(z+sd, scatter) - m.Coding.typical(z-sd, scatter)) / 2
	}
	if m.Form.seasons() > 0 {
		path.Season = m.seasonOf(parts, path.Mean, parts.seasons[:]...)
	}
	return path
}

// seasonOf gives what some seasons add to the level's values.
func (m *Model) seasonOf(parts *parts, values []float64, seasons ...[]float64) []float64 {
	return lists.Make(len(values), func(row int) float64 {
		z := parts.level[row]
		for _, season := range seasons {
			if season != nil {
				z += season[row]
			}
		}
		return m.Coding.typical(z, parts.scatter[row]) - values[row]
	})
}

// Summary is a column's posterior.
type Summary struct {
	// Paths are equally likely, and Best is that of the best model, which has a list in Seasons for each of its own.
	Paths   []Path
	Best    Path
	Seasons [][]float64
	// Ending is the state after the last row.
	Ending *Ending
}

// Summarise smooths a column under each of some draws. If the context has ended, there may be fewer.
func (p *Posterior) Summarise(ctx context.Context, column int) Summary {
	s, own := p.search, p.scenarios[0].pools[column]
	best := p.partsOf(own.problem, own.best)
	summary := Summary{Best: own.best.path(best), Ending: &Ending{Time: s.times[s.len()-1], Rows: s.len()}}
	for _, season := range best.seasons {
		if season != nil {
			summary.Seasons = append(summary.Seasons, own.best.seasonOf(best, summary.Best.Mean, season))
		}
	}
	draws := p.draws(column, 1)
	for _, d := range draws {
		if len(draws) == 1 {
			summary.Paths = []Path{summary.Best}
		} else {
			summary.Paths = append(summary.Paths, d.path(s.smoothParts(&d.Model, d.setting)))
		}
		if ctx.Err() != nil {
			break
		}
	}
	draws = p.draws(column, forecastPower)
	for _, d := range draws {
		summary.Ending.Particles = append(summary.Ending.Particles, p.newParticle(d, 1/float64(len(draws))))
		if ctx.Err() != nil {
			break
		}
	}
	return summary
}

// forecastPower tempers the rivals' probabilities in forecasts. None is true of a real series, and the posterior
// then settles on one faster than its forecasts deserve.
const forecastPower = 0.5
