// Package field is the Ising and Potts field, on a lattice or any graph.
//
// Each site is in one of Q states, and at inverse temperature beta a
// configuration x has the weight prior(x) exp(beta LogWeight(x)). A [Spec] gives
// the terms of both. A [Field] is sampled by a [Chain], solved by
// [Field.Enumerate], and approximated by [MeanField] and [Propagation].
package field

import (
	endian "encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// MaxStates is the most states that a site can have.
const MaxStates = 256

// Spec lists the terms of a field; any may be left out. The field keeps the
// slices, which must then not change.
type Spec struct {
	Graph  *Graph
	States int

	// Constant is added to the log weight.
	Constant float64

	// Local holds rows of a log weight for each state. A site uses the row given by
	// its Class, such as its pixel value, or if Class is nil its own row.
	Local []float64
	Class []uint16

	// Strength is added for each edge whose ends agree. It has an entry for each
	// edge, or one for all.
	Strength []float64
	// Couplings is the general form, in place of Strength: an edge adds
	// Couplings[Kind[edge]][x[A]*States+x[B]]. A nil Kind is all zeros.
	Couplings [][]float64
	Kind      []int32

	// Crowd couples every pair of sites i < j, joined or not, by
	// Mass[i] Mass[j] Crowd[x[i]*States+x[j]]. It is symmetric. A nil Mass is all ones.
	Crowd []float64
	Mass  []float64

	// Shares is the prior probability of each state; if it is nil, the prior weighs
	// every configuration 1. With a Concentration the shares are unknown, and
	// Dirichlet with parameters Concentration times Shares. The prior is never tempered.
	Shares        []float64
	Concentration float64
}

// Field is a checked [Spec]. It is safe for concurrent use.
type Field struct {
	Spec
	// symmetric is true if renaming the states changes no weight.
	symmetric bool
	bonds     func() *bonds
	// binary is nil unless there are two states and only local and pair terms.
	binary func() *binary
	// board and rows give nil unless the field is a lattice that they can sweep.
	board      func() *board
	rows       func() *rows
	frustrated func() bool
}

// bonds is the pair terms, by link.
type bonds struct {
	*links
	// Either strength is set, or matrices[matrix[link]][theirs*States+mine] is the term.
	strength []float64
	matrix   []int32
	matrices [][]float64
}

// New checks a spec.
func New(s Spec) (*Field, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.Couplings == nil && len(s.Strength) == 0 {
		s.Strength = []float64{0}
	}
	f := &Field{Spec: s, symmetric: s.isSymmetric()}
	f.bonds = sync.OnceValue(f.bond)
	if s.States == 2 && !f.global() {
		f.binary = sync.OnceValue(f.reduce)
	}
	f.board, f.rows, f.frustrated = func() *board { return nil }, func() *rows { return nil }, sync.OnceValue(f.isFrustrated)
	if f.chequered() {
		f.board, f.rows = sync.OnceValue(f.newBoard), sync.OnceValue(f.newRows)
	}
	return f, nil
}

// Ising is the spec whose log weight is the sum of J s s over edges and of h s over
// sites, where s is -1 in state 0 and +1 in state 1. couplings has an entry for each
// edge or one for all, and fields one for each site or none.
func Ising(g *Graph, couplings, fields []float64) Spec {
	s := Spec{Graph: g, States: 2, Strength: make([]float64, len(couplings))}
	for i, coupling := range couplings {
		s.Strength[i] = 2 * coupling
		s.Constant -= coupling
	}
	if len(couplings) == 1 {
		s.Constant *= float64(g.EdgeCount())
	}
	for _, h := range fields {
		s.Local = append(s.Local, -h, h)
	}
	return s
}

func (s Spec) check() error {
	if s.Graph == nil || s.States < 1 || s.States > MaxStates {
		return ondo.Invalid("a field needs a graph, and from 1 to %d states", MaxStates)
	}
	sites, edges, square := s.Graph.sites, s.Graph.EdgeCount(), s.States*s.States
	wrong := func(have, want int) bool { return have != 0 && have != want }
	switch {
	case s.Class == nil && wrong(len(s.Local), sites*s.States),
		s.Class != nil && (len(s.Class) != sites || int(slices.Max(s.Class)) >= len(s.Local)/s.States):
		return ondo.Invalid("a field needs a row of local weights for each site or class")
	case len(s.Strength) > 0 && s.Couplings != nil, len(s.Strength) != 1 && wrong(len(s.Strength), edges):
		return ondo.Invalid("a field needs one strength, one for each edge, or couplings in their place")
	case s.Couplings != nil && len(s.Couplings) == 0, wrong(len(s.Kind), edges),
		slices.ContainsFunc(s.Kind, func(k int32) bool { return k < 0 || int(k) >= len(s.Couplings) }),
		slices.ContainsFunc(s.Couplings, func(m []float64) bool { return len(m) != square }):
		return ondo.Invalid("a field needs a square matrix of couplings for each kind of edge")
	case wrong(len(s.Mass), sites), s.Crowd != nil && (len(s.Crowd) != square || !slices.Equal(s.Crowd, transpose(s.Crowd, s.States))):
		return ondo.Invalid("a field's crowd needs a symmetric matrix, and a mass for each site")
	case s.Shares != nil && (len(s.Shares) != s.States || !(slices.Min(s.Shares) > 0)), s.Concentration < 0, s.Concentration > 0 && s.Shares == nil:
		return ondo.Invalid("a field's prior needs a positive share for each state")
	}
	for _, terms := range append([][]float64{{s.Constant, s.Concentration}, s.Local, s.Strength, s.Crowd, s.Mass, s.Shares}, s.Couplings...) {
		if slices.ContainsFunc(terms, func(x float64) bool { return x-x != 0 }) {
			return ondo.Invalid("a field's terms must be finite")
		}
	}
	return nil
}

func transpose(matrix []float64, n int) []float64 {
	turned := make([]float64, len(matrix))
	for i, x := range matrix {
		turned[i%n*n+i/n] = x
	}
	return turned
}

func (s Spec) isSymmetric() bool {
	for i, x := range s.Local {
		if x != s.Local[i-i%s.States] {
			return false
		}
	}
	return s.Couplings == nil && s.Crowd == nil && s.Shares == nil
}

// Symmetric reports whether the field has only a Strength, so that renaming the
// states changes no weight.
func (f *Field) Symmetric() bool { return f.symmetric }

// global reports whether some term depends on the sizes of the groups.
func (f *Field) global() bool { return f.Crowd != nil || f.Shares != nil }

func (f *Field) bond() *bonds {
	b := &bonds{links: f.Graph.links()}
	if f.Couplings == nil {
		b.strength = make([]float64, len(b.half))
		for link, half := range b.half {
			b.strength[link] = f.strength(int(half / 2))
		}
		return b
	}
	for _, matrix := range f.Couplings {
		b.matrices = append(b.matrices, transpose(matrix, f.States), matrix)
	}
	b.matrix = make([]int32, len(b.half))
	for link, half := range b.half {
		b.matrix[link] = 2*f.kind(int(half/2)) + half%2
	}
	return b
}

// term is a link's log weight.
func (b *bonds) term(link int32, mine, theirs uint8, states int) float64 {
	switch {
	case b.strength == nil:
		return b.matrices[b.matrix[link]][int(theirs)*states+int(mine)]
	case mine == theirs:
		return b.strength[link]
	}
	return 0
}

func (f *Field) strength(edge int) float64 { return f.Strength[min(edge, len(f.Strength)-1)] }

func (f *Field) kind(edge int) int32 {
	if len(f.Kind) == 0 {
		return 0
	}
	return f.Kind[edge]
}

func (f *Field) mass(site int) float64 {
	if len(f.Mass) == 0 {
		return 1
	}
	return f.Mass[site]
}

// Pair is an edge's log weight when its A is in state a and its B in state b.
func (f *Field) Pair(edge int, a, b uint8) float64 {
	switch {
	case f.Couplings != nil:
		return f.Couplings[f.kind(edge)][int(a)*f.States+int(b)]
	case a == b:
		return f.strength(edge)
	}
	return 0
}

var noLocal [MaxStates]float64

// Site is a site's log weight in each state. The caller must not change it.
func (f *Field) Site(site int) []float64 {
	switch {
	case len(f.Local) == 0:
		return noLocal[:f.States]
	case f.Class != nil:
		site = int(f.Class[site])
	}
	return f.Local[site*f.States:][:f.States]
}

// LogWeight is minus a configuration's energy.
func (f *Field) LogWeight(state []uint8) float64 {
	total := f.Constant
	if len(f.Local) > 0 {
		for site, x := range state {
			total += f.Site(site)[x]
		}
	}
	switch {
	case f.Graph.width > 0 && len(f.Strength) == 1:
		total += f.Strength[0] * float64(f.Graph.agreements(state))
	case f.Couplings == nil:
		// A branch on whether the ends agree could not be predicted.
		for i, e := range f.Graph.edges() {
			total += f.strength(i) * float64((uint32(state[e.A]^state[e.B])-1)>>31)
		}
	default:
		for i, e := range f.Graph.edges() {
			total += f.Pair(i, state[e.A], state[e.B])
		}
	}
	if f.Crowd != nil {
		masses := make([]float64, f.States)
		for site, x := range state {
			for other, mass := range masses {
				total += f.mass(site) * mass * f.Crowd[int(x)*f.States+other]
			}
			masses[x] += f.mass(site)
		}
	}
	return total
}

// agreements counts a lattice's edges whose ends agree.
func (g *Graph) agreements(state []uint8) (count int) {
	same := func(a, b []uint8) {
		for ; len(b) >= 8; a, b = a[8:], b[8:] {
			const low = 0x7f7f7f7f7f7f7f7f
			differ := endian.LittleEndian.Uint64(a) ^ endian.LittleEndian.Uint64(b)
			count += bits.OnesCount64(^(differ&low + low | differ | low))
		}
		for i, x := range b {
			count += int((uint32(a[i]^x) - 1) >> 31)
		}
	}
	same(state, state[g.width:])
	if g.along(g.height) == g.height {
		same(state, state[g.sites-g.width:])
	}
	for row := range slices.Chunk(state, g.width) {
		same(row, row[1:])
		if g.along(g.width) == g.width {
			same(row, row[g.width-1:])
		}
	}
	return count
}

// LogPrior is the logarithm of a configuration's prior weight.
func (f *Field) LogPrior(state []uint8) (total float64) {
	if f.Shares == nil {
		return 0
	}
	counts := make([]float64, f.States)
	for _, x := range state {
		counts[x]++
	}
	return f.logPriorOf(counts)
}

func (f *Field) logPriorOf(counts []float64) (total float64) {
	if f.Shares == nil {
		return 0
	}
	rising := func(from, steps float64) float64 {
		return numerics.LogGamma(from+steps) - numerics.LogGamma(from)
	}
	for x, count := range counts {
		if f.Concentration > 0 {
			total += rising(f.Concentration*f.Shares[x], count)
		} else {
			total += count * math.Log(f.Shares[x])
		}
	}
	if f.Concentration > 0 {
		total -= rising(f.Concentration, float64(f.Graph.sites))
	}
	return total
}

// priorOdds is in proportion to the prior probability that a site is in a state
// that count others are in.
func (f *Field) priorOdds(state int, count float64) float64 {
	switch {
	case f.Shares == nil:
		return 1
	case f.Concentration > 0:
		return f.Concentration*f.Shares[state] + count
	}
	return f.Shares[state]
}

// LogPriorMass is the logarithm of the partition function at beta 0.
func (f *Field) LogPriorMass() float64 {
	if f.Shares != nil {
		return 0
	}
	return float64(f.Graph.sites) * math.Log(float64(f.States))
}
