package main

import "math"

// Handles to a back end's values. A Vec is Width 64-bit lanes, taken as floats
// or integers by each operation; a Ptr points into a slice of them.
type (
	Vec any
	Int any
	Ptr any
)

// Op is a lane-wise operation on two vectors.
type Op int

// Min and Max give their second operand if either is NaN.
const (
	Add Op = iota
	Sub
	Mul
	Div
	Min
	Max
	AddInt
	And
	Or
	Xor
)

// Test is a comparison of floats, false if either is NaN.
type Test int

// The comparisons.
const (
	Less Test = iota
	Equal
)

// lanes is the width of the widest back end. State and partial sums that live in
// memory have this many lanes on every back end.
const lanes = 8

// Machine is what a kernel is written against. Values are immutable, except
// those made by Var. Nothing is spilled: a kernel must fit 16 vector registers
// on AVX2.
type Machine interface {
	// Width is the number of lanes in a Vec.
	Width() int
	// Unroll is how many independent vectors suit the register file.
	Unroll() int
	// Narrow is the machine held to four lanes at most, for short rows.
	Narrow() Machine

	// Slice, Count and Scalar read parameters; Scalar broadcasts a float.
	Slice(name string) Ptr
	Count(name string) Int
	Scalar(name string) Vec

	// Index returns a*scale + offset; a may be nil, for a constant.
	Index(a Int, scale, offset int) Int
	Times(a, b Int) Int
	At(p Ptr, i Int) Ptr
	// Advance and Stride move a pointer made by At.
	Advance(p Ptr, by int)
	Stride(p Ptr, by Int)
	// For runs from `from` below `to`. Each of steps in turn is taken for as long
	// as a whole one fits.
	For(from, to Int, steps []int, body func(i Int, step int))

	Load(p Ptr, offset int) Vec
	Broadcast(p Ptr, offset int) Vec
	Store(p Ptr, offset int, v Vec)

	Bits(pattern uint64) Vec
	Var(initial Vec) Vec
	Set(variable, v Vec)
	// Accumulate adds a*b to a variable.
	Accumulate(variable, a, b Vec)

	Do(op Op, a, b Vec) Vec
	// MulAdd is a*b + c, fused or not.
	MulAdd(a, b, c Vec) Vec
	Sqrt(a Vec) Vec
	// Shift moves bits left, or right if by is negative.
	Shift(a Vec, by int) Vec
	Rotate(a Vec, left int) Vec
	Select(test Test, a, b, then, otherwise Vec) Vec

	// Across combines all the lanes, and gives the result in each.
	Across(op Op, a Vec) Vec
	// Unzip parts the even from the odd lanes of a followed by b. Zip undoes it.
	Unzip(a, b Vec) (even, odd Vec)
	Zip(even, odd Vec) (a, b Vec)
}

// Scaler is a Machine that multiplies by a power of two in one instruction.
type Scaler interface {
	Scale(a, exponent Vec) Vec
}

func constant(m Machine, x float64) Vec { return m.Bits(math.Float64bits(x)) }

func literal(m Machine, n int) Int { return m.Index(nil, 0, n) }

// each loops from 0 below n by step, which divides n.
func each(m Machine, n Int, step int, body func(i Int)) {
	m.For(literal(m, 0), n, []int{step}, func(i Int, _ int) { body(i) })
}

// several makes n values, one for each unrolled vector.
func several(n int, value func(u int) Vec) []Vec {
	values := make([]Vec, n)
	for u := range values {
		values[u] = value(u)
	}
	return values
}
