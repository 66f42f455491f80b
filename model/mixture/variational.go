package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/ondo-bayes/ondo/internal/parallel"
)

// mode is a fixed point of variational Bayes, or a step towards one. It finds
// where a phase has its mass; the free energy does not rest on it.
type mode struct {
	// stats are the expected stats of each cluster.
	stats []float64
	// bound is a lower bound on the log density of the data and one labelling of
	// the clusters, less system.logNormaliser.
	bound float64
}

// climber climbs to modes, on all the rows or on a sample that stands for them.
type climber struct {
	// works has a workspace for each thread of a pass.
	works []*workspace
	alpha float64
	// scale is the number of rows that each row stands for.
	scale float64
}

// chunk is the number of tiles in one task of a pass.
const chunk = 32

// expect is workspace.expect over all the rows that the climber stands for.
func (c climber) expect(stats, eta []float64) (logLik float64) {
	tiles := c.works[0].tileCount()
	if tasks := (tiles + chunk - 1) / chunk; tasks == 1 {
		logLik = c.works[0].expect(stats, eta, 0, tiles)
	} else {
		parts, logLiks := make([]float64, tasks*len(stats)), make([]float64, tasks)
		parallel.For(len(c.works), tasks, func(worker, i int) {
			logLiks[i] = c.works[worker].expect(parts[i*len(stats):][:len(stats)], eta, i*chunk, min(tiles, (i+1)*chunk))
		})
		clear(stats)
		for part := range slices.Chunk(parts, len(stats)) {
			floats.Add(stats, part)
		}
		logLik = floats.Sum(logLiks)
	}
	floats.Scale(c.scale, stats)
	return c.scale * logLik
}

// meanEta is the posterior mean of eta, with weights that sum to about the
// number of rows.
func meanEta(w *workspace, stats []float64, alpha float64) []float64 {
	eta := make([]float64, len(stats))
	for j := range w.count(stats) {
		w.mean(w.part(eta, j), w.part(stats, j))
		eta[j*w.size] += mathext.Digamma(stats[j*w.size] + alpha)
	}
	return eta
}

// step makes one update. The bound returned is that of the stats given, and is
// NaN if they are impossible.
func (c climber) step(stats []float64) mode {
	w, bound := c.works[0], 0.0
	for part := range slices.Chunk(stats, w.size) {
		if bound += w.logMarginal(part) + sizeWeight(part[0], c.alpha); math.IsNaN(bound) || part[0] < 0 {
			return mode{stats, math.NaN()}
		}
	}
	eta, next := meanEta(w, stats, c.alpha), make([]float64, len(stats))
	return mode{next, bound + c.expect(next, eta) - dot(eta, stats)}
}

// climb takes cycles of two steps and a squared extrapolation (SQUAREM). It stops
// when it has converged, or a cluster has emptied, or it cannot hope to reach the
// bound worth. It returns nil if a cluster is empty.
func (c climber) climb(stats []float64, cycles int, worth float64) *mode {
	size := c.works[0].size
	at, longest := c.step(stats), 4.0
	for range cycles {
		first := c.step(at.stats)
		second := c.step(first.stats)
		change, curve := floats.SubTo(make([]float64, len(stats)), first.stats, at.stats), slices.Clone(second.stats)
		floats.Sub(curve, first.stats)
		floats.Sub(curve, change)
		if length := min(longest, math.Sqrt(dot(change, change)/dot(curve, curve))); length > 1.5 {
			floats.AddScaled(floats.AddScaledTo(change, at.stats, 2*length, change), length*length, curve)
			if leap := c.step(change); leap.bound >= second.bound {
				second, longest = leap, max(longest, 3*length)
			} else {
				longest = max(2, length/2)
			}
		}
		gain := second.bound - at.bound
		if at = second; smallest(at.stats, size) < 0.5 || !(gain > 0.01) || at.bound+20*gain < worth {
			break
		}
	}
	if smallest(at.stats, size) < 0.5 || math.IsNaN(at.bound) {
		return nil
	}
	return &at
}

// smallest is the size of the smallest cluster.
func smallest(stats []float64, size int) float64 {
	least := math.Inf(1)
	for part := range slices.Chunk(stats, size) {
		least = min(least, part[0])
	}
	return least
}
