package factor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// noisePrior is normal in the log of each column's standard deviation, with a mean and a variance that are learnt. It
// keeps a column's noise from falling to nothing (a Heywood case), and pools the columns of a short table.
type noisePrior struct {
	mean, variance float64
	// cost is what the columns' noises add to the free energy, by Laplace's approximation.
	cost float64
}

const (
	// Below this variance the prior would be equal noise, which is a rival already.
	leastNoiseSpread = 0.2 * 0.2
	// spreadCost is in nats, for having learnt that variance.
	spreadCost = 1
	// leastNoiseShare is of a column's standard deviation: a Gram matrix resolves no less.
	leastNoiseShare = 1e-5
)

func newNoisePrior(logNoise, freedoms []float64) noisePrior {
	count := float64(len(logNoise))
	p := noisePrior{mean: floats.Sum(logNoise) / count, cost: spreadCost}
	var squares float64
	for _, x := range logNoise {
		squares += (x - p.mean) * (x - p.mean)
	}
	// Each degree of freedom gives the information 2 about a log standard deviation.
	information, scatter := max(1, 2*floats.Sum(freedoms)/count), squares/count
	p.variance = max(leastNoiseSpread, positiveRoot(information, -scatter*information, scatter))
	p.cost += squares / p.variance / 2
	for _, freedom := range freedoms {
		p.cost += math.Log1p(2*freedom*p.variance) / 2
	}
	return p
}

// noiseSearch makes the free energy least over each column's noise: factor analysis, with the rank learnt too.
type noiseSearch struct {
	*chooser
	data *gaussianData
	// logSD is -Inf for a column that does not vary.
	freedoms, logSD []float64
	// root has the Gram matrix of the data, with any gaps taken as zeros, in as few rows as it can.
	root [][]float64
	// plain solves a complete matrix of this size with a noise of 1.
	plain *system
}

func (c *chooser) newNoiseSearch(data *gaussianData) *noiseSearch {
	s := &noiseSearch{chooser: c, data: data, freedoms: data.freedoms()}
	for j, column := range data.Dense {
		s.logSD = append(s.logSD, math.Log(floats.Dot(column, column)/max(1, s.freedoms[j]))/2)
	}
	return s
}

// isPromising is false only if the residuals under equal noise are as alike as chance would make them, and no
// component follows one column so closely as to hide its noise.
func (s *noiseSearch) isPromising(equal *optimum) bool {
	var logOdds float64
	for j, freedom := range s.freedoms {
		if freedom > 0 {
			deviation, ratio := math.Log(max(equal.unexplained[j]/freedom, 1e-10))/2, 2*freedom*leastNoiseSpread
			logOdds += freedom*deviation*deviation*ratio/(1+ratio) - math.Log1p(ratio)/2
		}
	}
	const slack = 10 // nats
	return logOdds > -slack || floats.Max(equal.leverage) > 0.5
}

// run gives the optima that it reaches.
func (s *noiseSearch) run(equal *optimum) []*optimum {
	s.prepare()
	optima := s.ofComplete(equal.logNoise)
	if s.gaps == nil {
		return optima
	}
	// Zeros in the gaps give only a start. Each step from there is a whole iteration, so they are few.
	const mostSteps, precision = 12, 0.05
	first := s.withGaps(bestOf(optima).logNoise, bestOf(optima))
	if other := s.withGaps(s.step(equal, 1), equal); other.energy < first.energy {
		first = other
	}
	return []*optimum{s.descend(first, s.withGaps, mostSteps, precision+1e-6*s.observed)}
}

func (s *noiseSearch) prepare() {
	s.root = s.data.Dense
	if s.Rows > s.Columns {
		s.root = gramRoot(s.root, s.options.Threads)
	}
	if s.gaps != nil {
		s.root = lists.Make(s.Columns, func(j int) []float64 {
			return scaled(math.Sqrt(float64(s.Rows)/max(1, s.data.seen[j])), s.root[j])
		})
	}
	rank := min(s.Rows, s.Columns)
	if most := s.settings[rankName].To; most > 0 {
		rank = min(rank, most)
	}
	s.plain = &system{model: s.Model, family: Gaussian, rank: rank, beta: 1, noise: 1}
}

func bestOf(optima []*optimum) *optimum {
	return optima[floats.MinIdx(lists.Map(optima, func(o *optimum) float64 { return o.energy }))]
}

// ofComplete descends from equal noise, from no components and from many. A component that is dropped leaves no
// gradient, so the ranks beside the best are then forced in turn, for as long as that gains.
func (s *noiseSearch) ofComplete(equal []float64) []*optimum {
	const mostSteps, free = 300, -1
	precision := 1e-4 + 1e-10*s.observed
	descend := func(start []float64, rank int) *optimum {
		solve := func(logNoise []float64, _ *optimum) *optimum { return s.complete(logNoise, rank) }
		return s.descend(solve(s.bounded(start), nil), solve, mostSteps, precision)
	}
	low := slices.Clone(s.logSD)
	floats.AddConst(-1, low)
	starts := [][]float64{equal, s.logSD, low}
	optima := make([]*optimum, len(starts))
	parallel.For(s.options.Threads, len(starts), func(_, i int) { optima[i] = descend(starts[i], free) })
	for tried := map[int]bool{}; !tried[len(bestOf(optima).signals)] && s.ctx.Err() == nil; {
		best, beside := bestOf(optima), make([]*optimum, 2)
		rank := len(best.signals)
		tried[rank] = true
		ranks := []int{max(0, rank-1), min(s.plain.rank, rank+1)}
		parallel.For(s.options.Threads, len(ranks), func(_, i int) {
			beside[i] = descend(descend(best.logNoise, ranks[i]).logNoise, free)
		})
		optima = append(optima, beside...)
	}
	return optima
}

// descend takes steps until they gain less than the precision, and shortens one that loses.
func (s *noiseSearch) descend(at *optimum, solve func([]float64, *optimum) *optimum, steps int, precision float64,
) *optimum {
	const longest, shortest = 8.0, 0.2
	for length := 1.0; steps > 0 && length > shortest && s.ctx.Err() == nil && at.leverage != nil; steps-- {
		next := solve(s.step(at, length), at)
		switch gain := at.energy - next.energy; {
		case !(gain > -precision):
			length /= 3
		case gain < precision && length <= 2:
			return bestOf([]*optimum{at, next})
		case gain < precision:
			length = 1
		default:
			at, length = next, min(longest, 1.5*length)
		}
	}
	return at
}

// step moves each log noise towards the size of its column's residuals. EM would crawl where the leverage is high;
// this divides by the row sums of the Hessian, which bound it.
func (s *noiseSearch) step(o *optimum, length float64) []float64 {
	prior, next := newNoisePrior(o.logNoise, s.freedoms), slices.Clone(o.logNoise)
	for j, x := range next {
		freedom := max(1, s.freedoms[j])
		wanted := max(0.1*freedom, freedom+(x-prior.mean)/prior.variance)
		gradient := freedom * math.Log(max(o.unexplained[j]/wanted, 1e-12))
		move := gradient / (2*freedom*max(0.01, 1-o.leverage[j]) + 1/prior.variance)
		next[j] += max(-2, min(2, length*move))
	}
	return s.bounded(next)
}

// bounded holds each noise within what can be resolved. A column that does not vary says nothing of its own.
func (s *noiseSearch) bounded(logNoise []float64) []float64 {
	within := slices.Clone(logNoise)
	var sum, count float64
	for j, logSD := range s.logSD {
		if !math.IsInf(logSD, -1) {
			within[j] = max(within[j], logSD+math.Log(leastNoiseShare))
			sum, count = sum+within[j], count+1
		}
	}
	for j, logSD := range s.logSD {
		if math.IsInf(logSD, -1) {
			within[j] = sum / count
		}
	}
	return within
}

// complete solves in closed form. Unless the rank is negative, it keeps that many of the components
// that stand above the noise, whether or not they pay.
func (s *noiseSearch) complete(logNoise []float64, rank int) *optimum {
	columns := lists.Make(s.Columns, func(j int) []float64 { return scaled(math.Exp(-logNoise[j]), s.root[j]) })
	whole := &cells{Matrix: Matrix{Rows: s.Rows, Columns: s.Columns, Dense: columns}, repeats: 1}
	whole.observed = float64(s.Rows) * float64(s.Columns)
	data := &gaussianData{cells: whole, centre: s.data.centre, seen: s.data.seen}
	if s.gaps != nil {
		data.seen = slices.Repeat([]float64{float64(s.Rows)}, s.Columns)
	}
	data.added = s.data.added + floats.Dot(data.freedoms(), logNoise) + newNoisePrior(logNoise, s.freedoms).cost
	data.spectrum = func(threads int) *spectrum { return newSpectrum(columns, threads) }
	plain := *s.plain
	plain.gaussian, plain.scales = data, slices.Repeat([]float64{learnt}, plain.rank)
	a := plain.newAnalytic(1)
	if rank >= 0 {
		plain.scales = nil
		for _, square := range a.squares[:min(rank, len(a.squares))] {
			plain.scales = append(plain.scales, math.Sqrt(a.signal(max(square, a.edge()))/a.short/a.long))
		}
	}
	return a.optimum(logNoise)
}

// withGaps has an infinite free energy if the iteration fails.
func (s *noiseSearch) withGaps(logNoise []float64, from *optimum) *optimum {
	o, err := s.solve(s.whitened(s.data, logNoise), logNoise, from)
	if err != nil {
		return &optimum{energy: math.Inf(1), logNoise: logNoise}
	}
	o.energy += newNoisePrior(logNoise, s.freedoms).cost
	return o
}
