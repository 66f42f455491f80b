package gmrf

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Factor is Q = L D L' at some atoms, with L unit lower triangular. It maps standardised values y to the effects u
// by L'u = D⁻¹L⁻¹h + D^(-1/2) y. It serves one goroutine, and its zero value is ready for [Factor.Set].
type Factor struct {
	form  *Form
	atoms []float64
	// values holds 1/D, L⁻¹h and L D, laid out as the pattern says, and adjoints the derivatives by Q and h.
	values, adjoints []float64
	// lower holds L, and sds D^(-1/2). At the point last mapped, u holds the effects in their turns, and v is L'u.
	lower, sds, u, v, scratch []float64
	logJacobian               float64
}

// leastPivot is the share of a diagonal entry below which a pivot is only rounding error. The map is still exact
// with any other in its place.
const leastPivot = 1e-13

// Set factorises a form, unless it has just done so at the same atoms.
func (f *Factor) Set(form *Form, atoms []float64) {
	if form == f.form && slices.Equal(atoms, f.atoms) {
		return
	}
	n := len(form.order)
	f.form, f.atoms = form, append(f.atoms[:0], atoms...)
	f.values, f.lower = resized(f.values, 2*n+len(form.below)), resized(f.lower, len(form.below))
	f.sds, f.u, f.v, f.scratch = resized(f.sds, n), resized(f.u, n), resized(f.v, n), resized(f.scratch, n)
	values, from := f.values, int32(0)
	clear(values)
	for _, m := range form.monomials {
		product, coefficients := atoms[m.atoms[0]]*atoms[m.atoms[1]]*atoms[m.atoms[2]], form.coefficients[from:m.end]
		for i, at := range form.slots[from:m.end] {
			values[at] += coefficients[i] * product
		}
		from = m.end
	}
	f.factorise()
	f.solveLower(values[n : 2*n])
}

// resized has room for whole vectors.
func resized(list []float64, length int) []float64 {
	return numerics.Resize(list, simd.Whole(length))[:length]
}

func (f *Factor) factorise() {
	p, values, lower, sds, diagonals := f.form.Pattern, f.values, f.lower, f.sds, f.scratch
	scaled := values[2*len(sds):]
	copy(diagonals, values)
	var before stage
	for _, s := range p.stages {
		for j := before.columns; j < s.columns; j++ {
			pivot, diagonal := values[j], diagonals[j]
			if !(pivot > leastPivot*diagonal && diagonal > 0) {
				pivot = cmp.Or(leastPivot*math.Abs(diagonal), 1)
			}
			values[j] = 1 / pivot
		}
		for e := before.below; e < s.below; e++ {
			lower[e] = scaled[e] * values[p.below[e].column]
		}
		for _, u := range p.updates[before.updates:s.updates] {
			values[u.value] -= scaled[u.first] * lower[u.second]
		}
		before = s
	}
	whole := simd.Whole(len(sds))
	inverses := values[:whole]
	simd.Apply(simd.MapSqrt, sds[:whole], inverses, inverses)
	simd.Apply(simd.MapLog, diagonals[:whole], inverses, inverses)
	f.logJacobian = floats.Sum(diagonals) / 2
}

// solveLower multiplies x by L⁻¹.
func (f *Factor) solveLower(x []float64) {
	lower := f.lower[:len(f.form.below)]
	for e, c := range f.form.below {
		x[c.row] -= lower[e] * x[c.column]
	}
}

// solveUpper multiplies x by the inverse of L'.
func (f *Factor) solveUpper(x []float64) {
	below, lower := f.form.below, f.lower[:len(f.form.below)]
	for e := len(below) - 1; e >= 0; e-- {
		x[below[e].column] -= lower[e] * x[below[e].row]
	}
}

// LogJacobian is that of [Factor.Forward].
func (f *Factor) LogJacobian() float64 { return f.logJacobian }

// Forward turns standardised values into the effects, which lie at some places of x.
func (f *Factor) Forward(x []float64, places []int) {
	n := len(f.u)
	for j, effect := range f.form.order {
		f.v[j] = f.values[j]*f.values[n+j] + f.sds[j]*x[places[effect]]
	}
	copy(f.u, f.v)
	f.solveUpper(f.u)
	for j, effect := range f.form.order {
		x[places[effect]] = f.u[j]
	}
}

// Inverse undoes Forward.
func (f *Factor) Inverse(x []float64, places []int) {
	p, n := f.form.Pattern, len(f.u)
	for j, effect := range p.order {
		f.u[j] = x[places[effect]]
	}
	u, v, lower := f.u, f.v, f.lower[:len(p.below)]
	copy(v, u)
	for e, c := range p.below {
		v[c.column] += lower[e] * u[c.row]
	}
	for j, effect := range p.order {
		x[places[effect]] = (v[j] - f.values[j]*f.values[n+j]) / f.sds[j]
	}
}

// Backprop turns a gradient in the effects into one in the standardised values, at the point last mapped. It sets
// byAtom to the derivatives that reach the atoms but the first, with those of the log Jacobian.
func (f *Factor) Backprop(gradient []float64, places []int, byAtom []float64) {
	p, n, byV := f.form.Pattern, len(f.u), f.scratch
	f.adjoints = numerics.Resize(f.adjoints, len(f.values))
	for j, effect := range p.order {
		byV[j] = gradient[places[effect]]
	}
	f.solveLower(byV)
	byH := floats.MulTo(f.adjoints[n:2*n], byV, f.values[:n])
	f.solveUpper(byH)
	inverses, w, u, byLower := f.values[:n], f.values[n:2*n], f.u, f.adjoints[2*n:][:len(p.below)]
	for j, effect := range p.order {
		gradient[places[effect]] = byV[j] * f.sds[j]
		f.adjoints[j] = -(byV[j]*(w[j]*inverses[j]+f.v[j]) + 1) * inverses[j] / 2
	}
	for e, c := range p.below {
		byLower[e] = -(u[c.row]*byV[c.column] + byH[c.row]*w[c.column]) * inverses[c.column]
	}
	f.undoElimination()
	f.toAtoms(byAtom)
}

// undoElimination takes the derivatives by D, and by L over D, back to those by Q.
func (f *Factor) undoElimination() {
	p, adjoints, lower := f.form.Pattern, f.adjoints, f.lower
	byLower := adjoints[2*len(f.u):]
	for at, s := range slices.Backward(p.stages) {
		var before stage
		if at > 0 {
			before = p.stages[at-1]
		}
		// A pivot's derivative is minus its column times the mean of the column's before and after the updates.
		for half := range 2 {
			for e := before.below; e < s.below; e++ {
				adjoints[p.below[e].column] -= lower[e] * byLower[e] / 2
			}
			for i := before.updates; i < s.updates && half == 0; i++ {
				u := p.updates[i]
				adjoint := adjoints[u.value]
				byLower[u.first] -= adjoint * lower[u.second]
				byLower[u.second] -= adjoint * lower[u.first]
			}
		}
	}
}

func (f *Factor) toAtoms(byAtom []float64) {
	atoms, adjoints, from := f.atoms, f.adjoints, int32(0)
	clear(byAtom)
	for _, m := range f.form.monomials {
		sum, coefficients := 0.0, f.form.coefficients[from:m.end]
		for i, at := range f.form.slots[from:m.end] {
			sum += coefficients[i] * adjoints[at]
		}
		a, b, c := m.atoms[0], m.atoms[1], m.atoms[2]
		byAtom[c] += sum * atoms[a] * atoms[b]
		// The atoms are in order, and the first is a constant.
		if b != 0 {
			byAtom[b] += sum * atoms[a] * atoms[c]
		}
		if a != 0 {
			byAtom[a] += sum * atoms[b] * atoms[c]
		}
		from = m.end
	}
}
