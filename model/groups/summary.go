package groups

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// summary is a posterior whose groups have fixed names, whichever engine it came from.
type summary struct {
	*system
	// probabilities[item*groups+r] is that of a group, and tally is the expected one.
	probabilities []float32
	tally         *tally
	// corrected is the probability that degrees are corrected for, and cycle that some
	// groups beat each other in a cycle.
	corrected, cycle float64
	// beats[i*items+j] is the probability that i would beat j. It is nil for links, and
	// for more than mostForecast items.
	beats []float64
	// top is the most probable labelling seen, under any names.
	top []uint8
}

// mostForecast bounds the items for which every pair is forecast.
const mostForecast = 1000

// ensemble is labellings with weights that sum to one.
type ensemble struct {
	labels  [][]uint8
	weights []float64
}

// sampled weighs draws equally.
func (s *system) sampled(chains [][][]float64) (e ensemble) {
	draws := slices.Concat(chains...)
	for _, draw := range draws {
		e.labels, e.weights = append(e.labels, s.labellings.Unpack(nil, draw)), append(e.weights, 1/float64(len(draws)))
	}
	return e
}

// enumerated lists every labelling that has any weight to speak of.
func (s *system) enumerated(ctx context.Context) (e ensemble, err error) {
	peak := math.Inf(-1)
	err = s.enumerate(ctx, func(labels []uint8, _ *tally, logWeight, _ float64) {
		if peak = max(peak, logWeight); logWeight > peak-30 {
			e.labels, e.weights = append(e.labels, slices.Clone(labels)), append(e.weights, logWeight)
		}
	})
	total := floats.LogSumExp(e.weights)
	for i, log := range e.weights {
		e.weights[i] = math.Exp(log - total)
	}
	return e, err
}

// summarise renames each labelling to agree best with the others, and averages them.
func (s *system) summarise(e ensemble, rng *rand.Rand) *summary {
	k, t, best := s.groups, newTally(s.groups), math.Inf(-1)
	sum := &summary{system: s, tally: newTally(k)}
	if s.kind == Wins && s.items <= mostForecast {
		sum.beats = make([]float64, s.items*s.items)
	}
	for i, labels := range e.labels {
		t.count(s.network, labels)
		if log := s.prior.log(t.sizes) + s.beta*s.logLikelihood(labels, t); log > best {
			best, sum.top = log, labels
		}
		_, corrected := s.lik.log(t)
		if sum.corrected += e.weights[i] * corrected; s.kind == Wins {
			sum.addGames(labels, t, e.weights[i], rng)
		}
	}
	reference := make([]float64, s.items*k)
	for item, r := range sum.top {
		reference[item*k+int(r)] = 1
	}
	const passes = 3
	var solver assign.Solver
	for pass := 1; pass <= passes; pass++ {
		next := make([]float64, len(reference))
		for i, labels := range e.labels {
			to := s.match(&solver, labels, reference)
			for item, r := range labels {
				next[item*k+to[r]] += e.weights[i]
			}
			if pass == passes {
				sum.tally.addRenamed(t.count(s.network, labels), to, e.weights[i])
			}
		}
		reference = next
	}
	for _, p := range reference {
		sum.probabilities = append(sum.probabilities, float32(p))
	}
	return sum.sorted()
}

// match gives the names under which a labelling agrees most with some probabilities. Groups
// that evidence names keep theirs.
func (s *system) match(solver *assign.Solver, labels []uint8, reference []float64) []int {
	k := s.groups
	scores, to := make([]float64, k*k), make([]int, k)
	for item, r := range labels {
		for name, p := range reference[item*k:][:k] {
			scores[int(r)*k+name] += p
		}
	}
	for r := range min(k, s.named()) {
		scores[r*k+r] += float64(2 * s.items)
	}
	solver.Best(to, scores)
	return to
}

func (sum *summary) addGames(labels []uint8, t *tally, weight float64, rng *rand.Rand) {
	if sum.lik.drawCycle(t, rng) {
		sum.cycle += weight
	}
	if sum.beats == nil {
		return
	}
	chances := sum.lik.chances(t)
	floats.Scale(weight, chances)
	for i, r := range labels {
		row, own := sum.beats[i*sum.items:][:len(labels)], chances[int(r)*sum.groups:]
		for j, s := range labels {
			row[j] += own[s]
		}
	}
}

// summary takes the beliefs of different items as independent.
func (f *solution) summary(rng *rand.Rand) *summary {
	const tries = 2000
	k := f.groups
	sum := &summary{system: f.system, probabilities: f.beliefs, tally: f.tally, top: f.labels()}
	if f.variant.corrected {
		sum.corrected = 1
	}
	for try := 0; try < tries && f.kind == Wins; try++ {
		if f.lik.drawCycle(f.tally, rng) {
			sum.cycle += 1.0 / tries
		}
	}
	if f.kind == Wins && f.items <= mostForecast {
		chances := f.lik.chances(f.tally)
		sum.beats = make([]float64, f.items*f.items)
		for at, p := range f.beliefs {
			row, own := sum.beats[at/k*f.items:][:f.items], chances[at%k*k:][:k]
			for j := range row {
				for s, q := range f.beliefs[j*k:][:k] {
					row[j] += float64(p*q) * own[s]
				}
			}
		}
	}
	return sum.sorted()
}

// sorted numbers the groups that have no names: those of links from the largest down, and
// those of games from the most successful, with the empty ones last.
func (sum *summary) sorted() *summary {
	k, old := sum.groups, sum.tally
	merits := slices.Clone(old.sizes)
	for r := 0; r < k && sum.kind == Wins; r++ {
		if merits[r] = -1; old.sizes[r] >= 0.5 {
			won, lost := 1.0, 1.0
			for s := range k {
				won, lost = won+old.won[r*k+s], lost+old.won[s*k+r]
			}
			merits[r] = won / (won + lost)
		}
	}
	order, to := numerics.Range(0, k), make([]int, k)
	slices.SortStableFunc(order[min(k, sum.named()):], func(a, b int) int { return cmp.Compare(merits[b], merits[a]) })
	for place, r := range order {
		to[r] = place
	}
	probabilities := make([]float32, len(sum.probabilities))
	for first := 0; first < len(probabilities); first += k {
		for r, p := range sum.probabilities[first:][:k] {
			probabilities[first+to[r]] = min(1, p)
		}
	}
	sum.probabilities, sum.tally = probabilities, newTally(k).addRenamed(old, to, 1)
	sum.tally.smooth = old.smooth
	return sum
}

// mostProbable climbs from the best labelling seen, and names it as the summary does.
func (sum *summary) mostProbable() []uint8 {
	c := sum.newChain(nil, slices.Clone(sum.top))
	c.climb()
	reference := make([]float64, len(sum.probabilities))
	for at, p := range sum.probabilities {
		reference[at] = float64(p)
	}
	to := sum.match(new(assign.Solver), c.labels, reference)
	for item, r := range c.labels {
		c.labels[item] = uint8(to[r])
	}
	return c.labels
}
