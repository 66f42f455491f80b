package mixture

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/simd"
)

// collapser makes collapsed Gibbs sweeps: it redraws each row's cluster given the other rows',
// with the parameters integrated out (Neal 2000, algorithm 3). Given the parameters, a cluster
// with few rows for its columns fits its own rows so much better than any other that none can
// leave or join. A sweep empties no cluster, and keeps the imputed cells.
//
// Rows are weighed a block at a time, and again after each move.
type collapser struct {
	*workspace
	predictor        predictor
	rng              *simd.Rand
	densities        []float64
	row, rowFeatures []float64
	// logWeights holds the prior's for a row that joins each cluster, and ownWeights for one of its own.
	logWeights, ownWeights []float64
	uniforms               [block]float64
}

func newCollapser(w *workspace, clusters int, rng *simd.Rand) *collapser {
	return &collapser{
		workspace: w, predictor: w.newPredictor(clusters), rng: rng,
		densities: simd.Aligned(clusters * tile),
		row:       make([]float64, w.inputs), rowFeatures: make([]float64, w.size),
		logWeights: make([]float64, clusters), ownWeights: make([]float64, clusters),
	}
}

// collapsedCost is that of a sweep of k clusters in which a few rows in a hundred move, in the units of
// [ondo.Coster].
func (d *data) collapsedCost(k int) float64 {
	rows, size := float64(d.rows), float64(d.size)
	return float64(k) * (size*(0.1*rows+2*float64(d.columns)) + 20*rows)
}

// A rowTable has a number for each row and cluster. It is indexed by tile, then cluster, then row.
type rowTable []float64

func (d *data) newRowTable(clusters int) rowTable { return make(rowTable, d.tileCount()*clusters*tile) }

// from starts at a row's number for the first of k clusters; the others follow a tile apart.
func (t rowTable) from(row, k int) []float64 { return t[row/tile*k*tile+row%tile:] }

// sweepPlan says what a collapsed sweep samples, and what it records.
type sweepPlan struct {
	// alphas has an entry for each cluster.
	alphas []float64
	// The density is the posterior's to the power beta, times, unless base is nil, that of
	// independent labels with these log weights to the power 1-beta.
	beta float64
	base rowTable
	// backward visits the rows from the last, which makes the sweep that reverses a forward one.
	backward bool
	// resumes says that the collapser's last sweep was of this allocation, which has not changed since.
	resumes bool
	// marginals, unless nil, gains each row's conditional probabilities.
	marginals rowTable
}

// sweep needs labels that count the clusters from 0. It returns minus the sum of the log
// conditional probabilities of the labels drawn, which estimates their entropy from below.
func (c *collapser) sweep(a *allocation, plan sweepPlan) (entropy float64) {
	if !plan.resumes {
		c.prepare(a, plan.alphas)
	}
	chance, loaded := newLogProduct(), -1
	blocks := (c.rows + block - 1) / block
	for step := range blocks {
		first := inOrder(step, blocks, plan.backward) * block
		if first/tile != loaded {
			loaded = first / tile
			c.predictor.load(c.completeTile(loaded, a.imputed))
		}
		c.sweepBlock(a, first, &plan, &chance)
	}
	return -chance.log()
}

func (c *collapser) prepare(a *allocation, alphas []float64) {
	for j, alpha := range alphas {
		c.predictor.reset(j, c.part(a.stats, j))
		c.logWeights[j], c.ownWeights[j] = math.Log(a.stats[j*c.size]+alpha), math.Log(a.stats[j*c.size]-1+alpha)
	}
}

func inOrder(step, count int, backward bool) int {
	if backward {
		return count - 1 - step
	}
	return step
}

func (c *collapser) sweepBlock(a *allocation, first int, plan *sweepPlan, chance *logProduct) {
	k, labels := len(plan.alphas), a.labels[first:min(first+block, c.rows)]
	c.predictor.logDensities(c.densities, 0, k, first%tile, labels)
	c.weighBlock(first, labels, plan)
	c.rng.Uniforms(c.uniforms[:])
	for step := range labels {
		i := inOrder(step, len(labels), plan.backward)
		from := int(labels[i])
		if a.stats[from*c.size] == 1 {
			if plan.marginals != nil {
				plan.marginals.from(first+i, k)[from*tile]++
			}
			continue
		}
		if plan.marginals != nil {
			marginals := plan.marginals.from(first+i, k)
			for j := range k {
				marginals[j*tile] += c.scores[j*tile+i] / c.total[i]
			}
		}
		to := c.choose(i, from, k)
		chance.times(c.scores[to*tile+i] / c.total[i])
		if to == from {
			continue
		}
		c.move(a, first+i, to, plan.alphas)
		c.predictor.logDensities(c.densities, from, from+1, first%tile, labels)
		c.predictor.logDensities(c.densities, to, to+1, first%tile, labels)
		c.weighBlock(first, labels, plan)
	}
}

// weighBlock leaves each cluster's weight for the rows of a block in c.scores.
func (c *collapser) weighBlock(first int, labels []float64, plan *sweepPlan) {
	k := len(plan.alphas)
	for j := range k {
		scores, logWeight := (*[block]float64)(c.scores[j*tile:]), c.logWeights[j]
		for i, density := range (*[block]float64)(c.densities[j*tile:]) {
			scores[i] = plan.beta * (density + logWeight)
		}
		if plan.base != nil {
			floats.AddScaled(scores[:], 1-plan.beta, plan.base.from(first, k)[j*tile:][:block])
		}
	}
	for i, label := range labels {
		j := int(label)
		c.scores[j*tile+i] += plan.beta * (c.ownWeights[j] - c.logWeights[j])
	}
	simd.Softmax(c.scores, c.peak, c.total, k, block)
}

// choose draws a cluster for row i of the block. It looks first at its present one, where most stay.
func (c *collapser) choose(i, present, k int) int {
	left := c.uniforms[i]*c.total[i] - c.scores[present*tile+i]
	for j := 0; j < k && left > 0; j++ {
		if j != present {
			if left -= c.scores[j*tile+i]; left <= 0 {
				return j
			}
		}
	}
	return present
}

func (c *collapser) move(a *allocation, row, to int, alphas []float64) {
	c.gather(c.row, 1, row, a.imputed)
	c.features(c.rowFeatures, row, a.imputed)
	from := int(a.labels[row])
	left, joined := c.part(a.stats, from), c.part(a.stats, to)
	floats.Sub(left, c.rowFeatures)
	floats.Add(joined, c.rowFeatures)
	c.predictor.update(from, left, c.row, -1)
	c.predictor.update(to, joined, c.row, 1)
	c.logWeights[from], c.ownWeights[from] = c.ownWeights[from], math.Log(left[0]-1+alphas[from])
	c.logWeights[to], c.ownWeights[to] = math.Log(joined[0]+alphas[to]), c.logWeights[to]
	a.labels[row] = float64(to)
}

// impute redraws the missing cells given the labels.
func (c *collapser) impute(a *allocation) {
	if c.missing == 0 {
		return
	}
	eta := make([]float64, len(a.stats))
	for j := range c.count(eta) {
		c.natural(c.part(eta, j), c.part(a.stats, j), c.rng)
	}
	for _, g := range c.gaps {
		c.condition(c.part(eta, int(a.labels[g.row])), c.cells(g.row), g.columns)
		c.drawMissing(a.imputed[g.first:][:len(g.columns)], c.rng)
	}
	c.recount(a, c.count(eta))
}

// imputationEntropy is minus the log density of the imputed cells, under the clusters' mean parameters.
func (c *collapser) imputationEntropy(a *allocation) (entropy float64) {
	if c.missing == 0 {
		return 0
	}
	eta := meanEta(c.workspace, a.stats, 1)
	for _, g := range c.gaps {
		own := c.part(eta, int(a.labels[g.row]))
		c.features(c.rowFeatures, g.row, nil)
		entropy += dot(own, c.rowFeatures) + c.condition(own, c.cells(g.row), g.columns)
		c.features(c.rowFeatures, g.row, a.imputed)
		entropy -= dot(own, c.rowFeatures)
	}
	return entropy
}

// heldGain is the log density that a row has to gain by being in its cluster's stats, to count as held
// there: a plain sweep then lets it go twenty times less often than it should.
const heldGain = 3

// held is the expected number of such rows that leave their clusters in a collapsed sweep. It leaves out
// pairs, which splits and merges make and undo.
func (c *collapser) held(a *allocation, alphas []float64) (moves float64) {
	k, plan := len(alphas), sweepPlan{alphas: alphas, beta: 1}
	c.prepare(a, alphas)
	included := make([]float64, k*tile)
	for first := 0; first < c.rows; first += block {
		if first%tile == 0 {
			c.predictor.load(c.completeTile(first/tile, a.imputed))
		}
		labels := a.labels[first:min(first+block, c.rows)]
		c.predictor.logDensities(included, 0, k, first%tile, nil)
		c.predictor.logDensities(c.densities, 0, k, first%tile, labels)
		c.weighBlock(first, labels, &plan)
		for i, label := range labels {
			own := int(label)*tile + i
			if a.stats[int(label)*c.size] > 2 && included[own]-c.densities[own] > heldGain {
				moves += 1 - c.scores[own]/c.total[i]
			}
		}
	}
	return moves
}
