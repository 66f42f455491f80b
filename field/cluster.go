package field

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// forest is disjoint sets of sites. A site's parent is never above it.
type forest []int32

func (t *forest) reset(sites int) {
	*t = numerics.Resize(*t, sites)
	for i := range *t {
		(*t)[i] = int32(i)
	}
}

func (t forest) root(i int32) int32 {
	for t[i] != i {
		t[i] = t[t[i]]
		i = t[i]
	}
	return i
}

func (t forest) join(a, b int32) {
	a, b = t.root(a), t.root(b)
	t[max(a, b)] = min(a, b)
}

// number replaces each parent by the index of the site's set, and counts the sets.
func (t forest) number() (count int) {
	for i, parent := range t {
		if int(parent) == i {
			t[i] = int32(count)
			count++
		} else {
			t[i] = t[parent]
		}
	}
	return count
}

// Clusterable reports whether [Chain.Cluster] can move the field: it has only local
// terms and strengths, which for more than two states are not negative.
func (f *Field) Clusterable() bool {
	return f.Couplings == nil && !f.global() && (f.States == 2 || slices.Min(f.Strength) >= 0)
}

// Frustrated reports whether no configuration satisfies every strength. With more than
// two states, any negative strength counts.
func (f *Field) Frustrated() bool { return f.frustrated() }

func (f *Field) isFrustrated() bool {
	if f.Couplings != nil || slices.Min(f.Strength) >= 0 || f.States != 2 {
		return f.Couplings != nil || slices.Min(f.Strength) < 0
	}
	// Each site is there twice, once in each state, and an edge joins those that satisfy it.
	var sets forest
	sets.reset(2 * f.Graph.sites)
	for i, e := range f.Graph.edges() {
		if strength := f.strength(i); strength != 0 {
			var differ int32
			if strength < 0 {
				differ = 1
			}
			sets.join(2*e.A, 2*e.B+differ)
			if sets.join(2*e.A+1, 2*e.B+1-differ); sets.root(2*e.A) == sets.root(2*e.A+1) {
				return true
			}
		}
	}
	return false
}

// Cluster is Swendsen and Wang's move: it freezes satisfied edges at random, and
// draws a state for each cluster that they form. It removes the critical slowing of
// an unfrustrated field. It does nothing unless the field is Clusterable.
func (c *Chain) Cluster(beta float64) {
	f := c.field
	if !f.Clusterable() {
		return
	}
	state := c.own()
	c.clusters.reset(len(state))
	size, loose := 0.0, 1.0
	for i, e := range f.Graph.edges() {
		strength := f.strength(i)
		if math.Abs(strength) != size {
			size, loose = math.Abs(strength), math.Exp(-beta*math.Abs(strength))
		}
		if (state[e.A] == state[e.B]) == (strength > 0) && c.rng.Float64() > loose {
			c.clusters.join(e.A, e.B)
		}
	}
	// Each cluster's states all move on by one amount, in a ring.
	q, shifts := f.States, make([]int, c.clusters.number())
	if f.symmetric {
		for i := range shifts {
			shifts[i] = c.rng.IntN(q)
		}
	} else {
		logs := make([]float64, len(shifts)*q)
		for site, cluster := range c.clusters {
			for x, term := range f.Site(site) {
				logs[int(cluster)*q+(x+q-int(state[site]))%q] += beta * term
			}
		}
		for i := range shifts {
			weights := logs[i*q:][:q]
			softmax(weights)
			shifts[i] = c.rng.Choose(weights, 1)
		}
	}
	for site, cluster := range c.clusters {
		x := int(state[site]) + shifts[cluster]
		if x >= q {
			x -= q
		}
		state[site] = uint8(x)
	}
	c.changed()
}
