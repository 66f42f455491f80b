package groups

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// summary is a posterior whose groups have fixed names, whichever engine it came from.
type summary struct {
	*system
	// probabilities[item*groups+r] is that of a group, and tally is the expected one.
	probabilities []float32
	tally         *tally
	// corrected is the probability that degrees are corrected for, directed that the groups set the
	// links' direction, and cycle that some groups beat each other in a cycle.
	corrected, directed, cycle float64
	// beats[i*items+j] is the probability that i would beat j. It is nil for links, and
	// for more than mostForecast items.
	beats []float64
	// top is the most probable labelling seen, under any names.
	top []uint8
	// groupsRange is as in an [Estimate].
	groupsRange []int
	// labels are those reported, and certainty their probabilities; see [summary.choose].
	labels    []uint8
	certainty []float64
}

// mostForecast bounds the items for which every pair is forecast, at a quadratic cost for each draw.
const mostForecast = 1000

// ensemble is labellings with weights that sum to one.
type ensemble struct {
	labels  [][]uint8
	weights []float64
}

// ensemble weighs draws equally. With none, it lists every labelling that has any weight to speak of, if it can.
func (s *system) ensemble(ctx context.Context, chains [][][]float64) (e ensemble, err error) {
	if chains != nil || !s.Solvable() {
		draws := slices.Concat(chains...)
		for _, draw := range draws {
			e.labels = append(e.labels, s.labellings.Unpack(nil, draw))
		}
		e.weights = slices.Repeat([]float64{1 / float64(len(draws))}, len(draws))
		return e, nil
	}
	const negligible = 30 // nats: even mostEnumeration such labellings weigh under a millionth
	peak := math.Inf(-1)
	err = s.enumerate(ctx, func(labels []uint8, _ *tally, logWeight, _ float64) {
		peak = max(peak, logWeight)
		if logWeight > peak-negligible {
			e.labels, e.weights = append(e.labels, slices.Clone(labels)), append(e.weights, logWeight)
		}
	})
	numerics.Softmax(e.weights)
	return e, err
}

// summarise undoes label switching: it renames each labelling to agree best with the others, and averages them.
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
		sum.corrected += e.weights[i] * corrected
		sum.directed += e.weights[i] * s.lik.directed(t)
		if s.kind == Wins {
			sum.addGames(labels, t, e.weights[i], rng)
		}
	}
	reference := make([]float64, s.items*k)
	for item, r := range sum.top {
		reference[item*k+int(r)] = 1
	}
	const passes = 3 // the first agrees with the top labelling, and each later one with the last average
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
	sum.probabilities = lists.Convert[float32](reference)
	return sum.sorted()
}

// match gives the names under which a labelling agrees most with some probabilities. Groups
// that evidence names keep theirs.
func (s *system) match(solver *assign.Solver, labels []uint8, reference []float64) []int {
	k := s.groups
	overlaps, to := make([]float64, k*k), make([]int, k)
	for item, r := range labels {
		for name, p := range reference[item*k:][:k] {
			overlaps[int(r)*k+name] += p
		}
	}
	for r := range min(k, s.named()) {
		overlaps[r*k+r] += float64(2 * s.items)
	}
	solver.Best(to, overlaps)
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
	const tries = 2000 // which give the probability of a cycle to about 0.01
	k := f.groups
	sum := &summary{system: f.system, probabilities: f.beliefs, tally: f.tally, top: f.labels()}
	sum.directed = f.lik.directed(f.tally)
	if f.variant.corrected {
		sum.corrected = 1
	}
	if f.kind != Wins {
		return sum.sorted()
	}
	for range tries {
		if f.lik.drawCycle(f.tally, rng) {
			sum.cycle += 1.0 / tries
		}
	}
	if f.items <= mostForecast {
		beliefs := mat.NewDense(f.items, k, lists.Convert[float64](f.beliefs))
		var beats mat.Dense
		beats.Product(beliefs, mat.NewDense(k, k, f.lik.chances(f.tally)), beliefs.T())
		sum.beats = beats.RawMatrix().Data
	}
	return sum.sorted()
}

// modes gives each item's most probable group.
func modes(probabilities []float32, groups int) []uint8 {
	labels := make([]uint8, 0, len(probabilities)/groups)
	for row := range slices.Chunk(probabilities, groups) {
		labels = append(labels, uint8(slices.Index(row, slices.Max(row))))
	}
	return labels
}

// sorted numbers the groups that have no names: those of links from the largest down, and
// those of games from the most successful, with the empty ones last.
func (sum *summary) sorted() *summary {
	k, old := sum.groups, sum.tally
	merits := slices.Clone(old.sizes)
	for r := 0; r < k && sum.kind == Wins; r++ {
		merits[r] = -1
		if !isEmpty(old.sizes[r]) {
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
	sum.probabilities, sum.tally = probabilities, old.renamed(to, k)
	return sum
}

// mostProbable finds a local mode from the best labelling seen, and names it as the summary does.
func (sum *summary) mostProbable() []uint8 {
	c := sum.newChain(nil, slices.Clone(sum.top))
	c.maximise()
	return renamed(c.labels, sum.match(new(assign.Solver), c.labels, lists.Convert[float64](sum.probabilities)))
}
