package hmc

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// normal is a normal distribution, as a map from independent standard scores. Its
// core coordinates are correlated freely; each of the rest depends only on the core.
type normal struct {
	centre []float64
	// scales holds the conditional standard deviations, and 0 for the core.
	scales []float64
	core   []int
	// columns holds what each score of the core adds to every coordinate, and
	// inverse the rows that give those scores from the core.
	columns, inverse [][]float64
	logVolume        float64
	// longest is the largest standard deviation of the draws' scores.
	longest float64
}

func (n *normal) expand(y, scores []float64) {
	for j, scale := range n.scales {
		y[j] = n.centre[j] + scale*scores[j]
	}
	for k, j := range n.core {
		floats.AddScaled(y, scores[j], n.columns[k])
	}
}

// standardise is the inverse of expand. It uses up y.
func (n *normal) standardise(scores, y []float64) {
	floats.Sub(y, n.centre)
	// The scores hold the core side by side until its own are known.
	core := scores[:len(n.core)]
	for k, j := range n.core {
		core[k] = y[j]
	}
	for k, j := range n.core {
		y[j] = floats.Dot(n.inverse[k], core)
	}
	for _, j := range n.core {
		scores[j] = y[j]
	}
	if len(n.core) == len(y) {
		return
	}
	for k, j := range n.core {
		floats.AddScaled(y, -scores[j], n.columns[k])
	}
	for j, scale := range n.scales {
		if scale > 0 {
			scores[j] = y[j] / scale
		}
	}
}

// pull turns a gradient into one in the scores.
func (n *normal) pull(dst, gradient []float64) {
	floats.MulTo(dst, n.scales, gradient)
	for k, j := range n.core {
		dst[j] = floats.Dot(n.columns[k], gradient)
	}
}

// slope sets dst to the gradient of the log density at some scores.
func (n *normal) slope(dst, scores []float64) {
	for j, scale := range n.scales {
		if dst[j] = 0; scale > 0 {
			dst[j] = -scores[j] / scale
		}
	}
	byCore := make([]float64, len(n.core))
	for k, j := range n.core {
		floats.AddScaled(byCore, -scores[j]-floats.Dot(n.columns[k], dst), n.inverse[k])
	}
	for k, j := range n.core {
		dst[j] += byCore[k]
	}
}

// The core takes whole arrays, the smallest first. Leaves are nearly independent given
// their parents, and so are most arrays that make up much of a large system; few of
// those are worth the quadratic cost.
const (
	mostCore  = 160
	smallCore = 40
)

func arraySizes(s *space) map[string]int {
	sizes := map[string]int{}
	for _, c := range s.coordinates[:s.smooth] {
		sizes[c.Array]++
	}
	return sizes
}

// arraysOf names the arrays to which some coordinates belong.
func (s *space) arraysOf(indices []int) map[string]bool {
	names := map[string]bool{}
	for _, j := range indices {
		names[s.coordinates[j].Array] = true
	}
	return names
}

// smallFirst lists the smooth coordinates, those of small arrays first.
func smallFirst(s *space) []int {
	order, sizes := numerics.Range(0, s.smooth), arraySizes(s)
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(sizes[s.coordinates[a].Array], sizes[s.coordinates[b].Array])
	})
	return order
}

func chooseCore(s *space, leaves []int) (core []int) {
	sizes, hasLeaves := arraySizes(s), s.arraysOf(leaves)
	taken, count := map[string]bool{}, 0
	for _, j := range s.order {
		name := s.coordinates[j].Array
		if _, decided := taken[name]; !decided {
			total := count + sizes[name]
			dense := !hasLeaves[name] && (s.smooth <= mostCore || 4*sizes[name] <= s.smooth)
			if taken[name] = total <= smallCore || total <= mostCore && dense; taken[name] {
				count = total
			}
		}
		if taken[name] {
			core = append(core, j)
		}
	}
	return core
}
