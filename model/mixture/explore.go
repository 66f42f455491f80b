package mixture

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// partition is an allocation whose labels count the clusters from 0, where a collapsed chain has settled.
type partition struct {
	*allocation
	// score estimates, from below, what [mode.bound] bounds: the log density plus the labels' entropy.
	score float64
}

// explorer searches for modes by annealed collapsed Gibbs sampling. Variational Bayes cannot where
// clusters have few rows for their parameters, since nearly every partition is then a fixed point.
type explorer struct {
	*collapser
	// system has the rows that are searched, which may be a sample.
	system *system
	alphas []float64
	// found is indexed by phase; the best comes first.
	found [][]partition
	// ends holds, by phase, the scores to which the starts led.
	ends [][]float64
	// rounds multiplies the number of attempts to improve on the best.
	rounds int
}

const (
	// mostStarts is for each search and phase. On classic tables of 5 to 20 columns, the best mode drew
	// at worst one start in thirty, and four searches are made.
	mostStarts = 24
	// startsWork bounds the cost of a phase's starts, in the units of [ondo.Coster].
	startsWork, sweepsPerStart = 1e8, 20
	// A chain cools over coolingSweeps, from an inverse temperature above leastBeta, at which nothing
	// of its start is left. It is then scored every stageSweeps, for up to mostStages.
	leastBeta                              = 0.3
	coolingSweeps, stageSweeps, mostStages = 14, 4, 8
)

// explorerStarts is how many starts a collapsed search of k clusters is worth.
func (s *system) explorerStarts(k int) int {
	// The more rows for each parameter, the fewer modes are left that variational Bayes cannot find.
	scarcity := min(1, float64(rowsPerParameter*k*s.size)/float64(s.rows))
	wanted := int(mostStarts * math.Pow(scarcity, 1.5))
	affordable := int(startsWork / (sweepsPerStart * s.collapsedCost(k)))
	return min(wanted, max(2, affordable))
}

func (s *system) newExplorer(limit int, rng *simd.Rand) *explorer {
	return &explorer{
		collapser: newCollapser(newWorkspace(s.data, s.prior, limit), limit, rng),
		system:    s, alphas: s.meanAlphas(limit), rounds: 1,
	}
}

// explore searches the phases of up to limit clusters, until more stop helping. Variational modes,
// which may be those of all the rows, are among its starts.
func (e *explorer) explore(ctx context.Context, limit int, modes [][]*mode) {
	e.found, e.ends = make([][]partition, limit), make([][]float64, limit)
	if e.system.explorerStarts(limit) == 0 {
		return
	}
	best, highest := 0, math.Inf(-1)
	for k := 1; k <= min(limit, best+thorough.patience) && ctx.Err() == nil; k++ {
		if k == 1 {
			e.try(ctx, e.fresh(1), 1)
		} else {
			if k <= len(modes) && len(modes[k-1]) > 0 {
				e.try(ctx, e.drawnFrom(modes[k-1][0].stats), 1)
			}
			e.begin(ctx, k)
			e.improve(ctx, k)
		}
		if found := e.found[k-1]; len(found) > 0 {
			evidence := e.system.evidence(&mode{found[0].stats, found[0].score})
			if evidence > highest {
				best, highest = k, evidence
			}
		}
	}
	// A good mode of one phase often shows as a better one's subset.
	for k := limit; k > 2; k-- {
		for j := 0; j < k && len(e.found[k-1]) > 0 && e.system.explorerStarts(k-1) > 0; j++ {
			e.try(ctx, e.dissolved(e.found[k-1][0].allocation, j), 1)
		}
	}
}

// begin makes fresh starts, and adds a cluster to the best partitions of the phase below.
func (e *explorer) begin(ctx context.Context, k int) {
	for i := range e.system.explorerStarts(k) {
		var score float64
		if below := e.found[k-2]; i%2 == 1 && len(below) > 0 {
			score = e.try(ctx, e.grown(below[0].allocation), 1)
		} else {
			score = e.try(ctx, e.fresh(k), leastBeta+(1-leastBeta)*e.rng.Float64())
		}
		e.ends[k-1] = append(e.ends[k-1], score)
	}
}

// improve is iterated local search: it replaces one cluster of the best partition by a new one,
// until that has failed many times in a row.
func (e *explorer) improve(ctx context.Context, k int) {
	patience := e.rounds * e.system.explorerStarts(k) / 2
	for failures := 0; failures < patience && len(e.found[k-1]) > 0 && ctx.Err() == nil; failures++ {
		best := e.found[k-1][0]
		if fewer := e.dissolved(best.allocation, e.rng.IntN(k)); fewer != nil {
			e.try(ctx, e.grown(fewer), 1)
		}
		// Scores are noisy, by about a nat.
		if e.found[k-1][0].score > best.score+2 {
			failures = 0
		}
	}
}

// try runs a chain from a start, which may be nil, and keeps where it ends if that is near the best.
// It returns the score there.
func (e *explorer) try(ctx context.Context, start *allocation, beta float64) (score float64) {
	if start == nil || ctx.Err() != nil {
		return math.Inf(-1)
	}
	phase, worth := e.count(start.stats)-1, math.Inf(-1)
	if found := e.found[phase]; len(found) > 0 {
		worth = found[0].score - modeGap
	}
	for sweep := 0; beta < 1 && sweep < coolingSweeps && ctx.Err() == nil; sweep++ {
		cooled := beta + (1-beta)*float64(sweep)/coolingSweeps
		e.sweep(start, sweepPlan{alphas: e.alphas[:phase+1], beta: cooled, resumes: sweep > 0})
	}
	score = e.settle(ctx, start, e.alphas[:phase+1], worth)
	if !(score > worth) {
		return math.Inf(-1)
	}
	found := append(e.found[phase], partition{start, score})
	slices.SortStableFunc(found, func(a, b partition) int { return cmp.Compare(b.score, a.score) })
	worth = found[0].score - modeGap
	e.found[phase] = slices.DeleteFunc(found, func(p partition) bool { return p.score < worth })
	return score
}

// settle sweeps until the score stops rising, or cannot hope to reach worth, and returns it.
func (c *collapser) settle(ctx context.Context, a *allocation, alphas []float64, worth float64) float64 {
	score := math.Inf(-1)
	for stage := 0; stage < mostStages && ctx.Err() == nil; stage++ {
		before := score
		score = c.measure(a, alphas, stageSweeps)
		if gain := score - before; gain < 0.5 || score+4*gain < worth {
			break
		}
	}
	return score
}

// measure makes some sweeps, and returns their mean score.
func (c *collapser) measure(a *allocation, alphas []float64, sweeps int) (score float64) {
	c.impute(a)
	for sweep := range sweeps {
		score += c.sweep(a, sweepPlan{alphas: alphas, beta: 1, resumes: sweep > 0}) + collapsed(c.family, a.stats, alphas)
	}
	return score/float64(sweeps) + c.imputationEntropy(a)
}

// drawnFrom draws an allocation under the clusters with these stats. It is nil if one is left empty.
func (e *explorer) drawnFrom(stats []float64) *allocation {
	a := newAllocation(e.data, len(e.alphas))
	e.allocate(a, meanEta(e.workspace, stats, e.alphas[0]), nil, e.rng)
	return e.unlessEmpty(a)
}

func (e *explorer) unlessEmpty(a *allocation) *allocation {
	if smallest(a.stats, e.size) == 0 {
		return nil
	}
	return a
}

// dissolved shares the rows of cluster j among the others.
func (e *explorer) dissolved(a *allocation, j int) *allocation {
	return e.drawnFrom(slices.Delete(slices.Clone(a.stats), j*e.size, (j+1)*e.size))
}

// fresh divides all the rows into k clusters.
func (e *explorer) fresh(k int) *allocation {
	a := newAllocation(e.data, len(e.alphas))
	e.divide(a, numerics.Range(0, e.rows), numerics.Range(0.0, k))
	e.recount(a, k)
	return e.unlessEmpty(a)
}

// grown adds a cluster: a part of another, or the neighbours of a row.
func (e *explorer) grown(parent *allocation) *allocation {
	a, k := parent.clone(), e.count(parent.stats)
	if e.rng.Float64() < 0.5 {
		// A large cluster is the more likely to hold two.
		label := a.labels[e.rng.IntN(e.rows)]
		rows := slices.DeleteFunc(numerics.Range(0, e.rows), func(row int) bool { return a.labels[row] != label })
		e.divide(a, rows, []float64{label, float64(k)})
	} else {
		for _, row := range e.neighbours(a) {
			a.labels[row] = float64(k)
		}
	}
	e.recount(a, k+1)
	return e.unlessEmpty(a)
}

// divide gives each row the label of the nearest of some random ones, or at times any label, which
// leaves it to the annealing to break the symmetry.
func (e *explorer) divide(a *allocation, rows []int, labels []float64) {
	if e.rng.Float64() < 0.25 {
		for _, row := range rows {
			a.labels[row] = labels[e.rng.IntN(len(labels))]
		}
		return
	}
	columns, nearest := e.someColumns(), slices.Repeat([]float64{math.Inf(1)}, len(rows))
	for _, label := range labels {
		for i, distance := range e.distances(rows, rows[e.rng.IntN(len(rows))], columns) {
			if distance < nearest[i] {
				nearest[i], a.labels[rows[i]] = distance, label
			}
		}
	}
}

// neighbours lists the rows nearest to one, which is often one that a explains badly. Their number
// is of any order of magnitude.
func (e *explorer) neighbours(a *allocation) []int {
	rows, centre := numerics.Range(0, e.rows), e.rng.IntN(e.rows)
	if e.rng.Float64() < 0.5 {
		centre = newStrays(e.workspace, meanEta(e.workspace, a.stats, e.alphas[0])).draw(e.rng)
	}
	floats.Argsort(e.distances(rows, centre, e.someColumns()), rows)
	count := math.Pow(1+float64(e.rows)/float64(e.count(a.stats)+1), e.rng.Float64())
	return rows[:int(count)]
}

// someColumns is a random subset of any size, since clusters that differ in a few columns are
// hidden by distances in all.
func (e *explorer) someColumns() []int {
	columns := numerics.Range(0, e.columns)
	count := 1 + e.rng.IntN(e.columns)
	for i := range count {
		j := i + e.rng.IntN(e.columns-i)
		columns[i], columns[j] = columns[j], columns[i]
	}
	return columns[:count]
}

// distances gives each row's squared distance from the centre, along some columns.
func (d *data) distances(rows []int, centre int, columns []int) []float64 {
	distances, from := make([]float64, len(rows)), d.cells(centre)
	for i, row := range rows {
		cells := d.cells(row)
		for _, j := range columns {
			gap := cells[(1+j)*tile] - from[(1+j)*tile]
			distances[i] += gap * gap
		}
	}
	return distances
}
