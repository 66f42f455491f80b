package boltzmann

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/hmc"
	"github.com/ondo-bayes/ondo/internal/assign"
)

// mostSampled bounds the columns of a machine whose every gradient enumerates them.
const mostSampled = 12

// posterior is the distribution of the terms, with no approximation. A draw is the terms.
type posterior struct {
	*taught
	settings ondo.Settings
	scales   prior
}

func (t *taught) newPosterior(s ondo.Settings) *posterior {
	return &posterior{t, s, prior{s.Number(CouplingScale, t.direct), s.Number(HiddenScale, t.latent)}}
}

func (p *posterior) Settings() ondo.Settings { return p.settings }

// Cost implements [ondo.Coster].
func (p *posterior) Cost() float64 {
	return 20*float64(p.units()*len(p.kinds)) + float64((p.visible+20*p.hidden())<<(p.visible+1))
}

// Coordinates implements [hmc.System]. A hidden unit's terms are one slice, so that the
// engine finds that units can be swapped and negated.
func (p *posterior) Coordinates() (coordinates []hmc.Coordinate) {
	p.links(func(term, unit, other int) {
		if unit < p.visible {
			coordinates = append(coordinates, hmc.Coordinate{Array: fmt.Sprint("term", term)})
		} else {
			coordinates = append(coordinates, hmc.Coordinate{Array: "w", Index: []int{unit - p.visible + 1, other + 2}})
		}
	})
	return coordinates
}

// Parameters implements [ondo.Parameterised]. Hidden units are matched to the learnt ones.
func (p *posterior) Parameters(chains [][][]float64) *ondo.Draws {
	draws := &ondo.Draws{Symmetric: []string{"J"}}
	p.links(func(_, unit, other int) {
		if other < 0 {
			draws.Names = append(draws.Names, fmt.Sprintf("h[%d]", unit+1))
		} else {
			draws.Names = append(draws.Names, fmt.Sprintf("J[%d,%d]", other+1, unit+1))
		}
	})
	for _, chain := range chains {
		matched := make([][]float64, len(chain))
		for i, draw := range chain {
			matched[i] = p.with(draw).matched(p.machine).terms
		}
		draws.Chains = append(draws.Chains, matched)
	}
	return draws
}

// matched has its hidden units in the order, and with the signs, nearest to another's.
func (m machine) matched(to machine) machine {
	count, sorted := m.hidden(), m.with(slices.Clone(m.terms))
	places, scores := make([]int, count), make([]float64, count*count)
	for i := range scores {
		scores[i] = math.Abs(floats.Dot(m.block(m.visible+i/count), to.block(m.visible+i%count)))
	}
	new(assign.Solver).Best(places, scores)
	for from, place := range places {
		block := m.block(m.visible + from)
		floats.ScaleTo(sorted.block(m.visible+place), math.Copysign(1, floats.Dot(block, to.block(m.visible+place))), block)
	}
	return sorted
}

// RowReader implements [ondo.Pointwise].
func (p *posterior) RowReader(draws [][]float64) func(first, count int, dst []float64) {
	logs, x := map[row][]float64{}, new(spins)
	logZs := make([]float64, len(draws))
	for d, draw := range draws {
		logZs[d] = enumerate(p.with(draw)).logZ
	}
	return func(first, count int, dst []float64) {
		for i, r := range p.rows[first:][:count] {
			if logs[r] == nil {
				c := r.list()
				for d, draw := range draws {
					logs[r] = append(logs[r], c.weigh(p.with(draw), x)-logZs[d])
				}
			}
			for d, log := range logs[r] {
				dst[d*ondo.Block+i] = log
			}
		}
	}
}

// NewEvaluator implements [hmc.System].
func (p *posterior) NewEvaluator() hmc.Evaluator {
	return &evaluator{p, p.complete(p.machine, nil), p.scales.precisions(p.machine)}
}

type evaluator struct {
	*posterior
	ways  []completion
	pulls []float64
}

func (e *evaluator) DrawPrior(rng *rand.Rand, x []float64) {
	for term, precision := range e.pulls {
		x[term] = rng.NormFloat64() / math.Sqrt(precision)
	}
}

func (e *evaluator) Evaluate(points []*hmc.Point) {
	for _, point := range points {
		m := e.with(point.X)
		free := enumerate(m)
		clear(point.Gradient)
		point.Logs = hmc.Logs{
			Prior:      e.scales.logDensity(m) - float64(len(m.terms))*math.Log(2*math.Pi)/2,
			Likelihood: e.clamp(m, e.ways, point.Gradient) - e.rowCount()*free.logZ,
		}
		if point.Gradient == nil {
			continue
		}
		for term, mean := range free.means()[0] {
			point.Gradient[term] = point.Powers.Likelihood*(point.Gradient[term]-e.rowCount()*mean) - point.Powers.Prior*e.pulls[term]*m.terms[term]
		}
	}
}

// Describe implements [ondo.Describer].
func (p *posterior) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	if result.Draws == nil {
		return
	}
	draws := slices.Concat(result.Draws.Chains...)
	means, sds, column := make([]float64, len(p.terms)), make([]float64, len(p.terms)), make([]float64, len(draws))
	for term := range means {
		for d, draw := range draws {
			column[d] = draw[term]
		}
		means[term], sds[term] = stat.MeanStdDev(column, nil)
	}
	p.describe(result, p.with(means), p.with(sds), r.Detail)
}
