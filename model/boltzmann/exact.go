package boltzmann

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// freePhase is the distribution of the visible units when a machine runs free.
type freePhase interface {
	// follow makes it that of a machine with the same units.
	follow(context.Context, machine)
	// logRatio is the log partition function of a machine nearby, less that of its own.
	// It is NaN if that is too far to tell.
	logRatio(machine) float64
	// means has each independent run's mean products; an exact one is one run.
	means() [][]float64
	// each visits patterns whose shares add up to 1.
	each(visit func(p pattern, share float64))
}

// Enumeration is the default up to usualExact visible units, and possible up to mostExact.
const (
	usualExact = 16
	mostExact  = 22
)

// enumeration is the exact free phase. A product of units is one of Walsh's functions of
// the pattern, so one transform gives the means of them all.
type enumeration struct {
	machine
	logZ   float64
	shares []float64
	// drives has each hidden unit's, by pattern.
	drives [][]float64
}

func enumerate(m machine) *enumeration {
	e := &enumeration{machine: m, shares: make([]float64, 1<<m.visible)}
	for range m.hidden() {
		e.drives = append(e.drives, make([]float64, len(e.shares)))
	}
	tables := append([][]float64{e.shares}, e.drives...)
	for term, p := range m.products() {
		tables[p.group][p.mask] = m.terms[term]
	}
	for _, table := range tables {
		walsh(table)
	}
	for _, drives := range e.drives {
		addLogCosh(e.shares, drives, make([]float64, len(drives)))
	}
	e.logZ = numerics.Softmax(e.shares)
	return e
}

// product is the visible units in mask, times hidden unit group-1 unless group is 0.
type product struct {
	group int
	mask  pattern
}

func (m machine) products() []product {
	products := make([]product, len(m.terms))
	m.links(func(term, unit, other int) {
		if unit < m.visible {
			products[term].mask = 1 << unit
		} else {
			products[term].group = 1 + unit - m.visible
		}
		if other >= 0 {
			products[term].mask |= 1 << other
		}
	})
	return products
}

// walsh is the Walsh-Hadamard transform, in place.
func walsh(x []float64) {
	for i := 0; i < len(x); i += 4 {
		v := (*[4]float64)(x[i:])
		a, b, c, d := v[0]+v[1], v[0]-v[1], v[2]+v[3], v[2]-v[3]
		*v = [4]float64{a + c, b + d, a - c, b - d}
	}
	for half := 4; half < len(x); half *= 2 {
		for both := range slices.Chunk(x, 2*half) {
			low, high := both[:half], both[half:][:half]
			for i, a := range low {
				low[i], high[i] = a+high[i], a-high[i]
			}
		}
	}
}

// moments gives the mean of every product of visible units times those of some groups.
func (e *enumeration) moments(hiddenMeans [][]float64, groups ...int) []float64 {
	table := slices.Clone(e.shares)
	for _, group := range groups {
		if group > 0 {
			floats.Mul(table, hiddenMeans[group-1])
		}
	}
	walsh(table)
	return table
}

func (e *enumeration) hiddenMeans() (means [][]float64) {
	for _, drives := range e.drives {
		mean := slices.Clone(drives)
		tanh(mean)
		means = append(means, mean)
	}
	return means
}

func (e *enumeration) follow(_ context.Context, m machine) { *e = *enumerate(m) }
func (e *enumeration) logRatio(m machine) float64          { return enumerate(m).logZ - e.logZ }

func (e *enumeration) means() [][]float64 {
	mean, hidden, group := make([]float64, len(e.terms)), e.hiddenMeans(), -1
	var moments []float64
	for term, p := range e.products() {
		if p.group != group {
			group, moments = p.group, e.moments(hidden, p.group)
		}
		mean[term] = moments[p.mask]
	}
	return [][]float64{mean}
}

// covariance is that of the products, which is one row's Fisher information.
func (e *enumeration) covariance(ctx context.Context) *mat.SymDense {
	mean, hidden, products := e.means()[0], e.hiddenMeans(), e.products()
	covariance, bounds := mat.NewSymDense(len(mean), nil), append([]int{0}, e.starts[e.visible:]...)
	for high := 0; high <= e.hidden() && ctx.Err() == nil; high++ {
		for low := range high + 1 {
			moments := e.moments(hidden, low, high)
			for a := bounds[low]; a < bounds[low+1]; a++ {
				for b := max(a, bounds[high]); b < bounds[high+1]; b++ {
					covariance.SetSym(a, b, moments[products[a].mask^products[b].mask]-mean[a]*mean[b])
				}
			}
		}
	}
	return covariance
}

func (e *enumeration) each(visit func(pattern, float64)) {
	for p, share := range e.shares {
		visit(pattern(p), share)
	}
}
