package main

// Handles to a back end's values. A Vec is Width 64-bit lanes, taken as floats or integers by each operation; a Ptr
// points into a slice of them. A [Machine] also takes a Go number for a Vec, as that float in every lane.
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

// Backend is all that an instruction set must provide. Values are immutable, except those made by Var. Nothing is
// spilled: a kernel must fit 16 vector registers on AVX2.
type Backend interface {
	// Width is the number of lanes in a Vec.
	Width() int
	// Unroll is how many independent vectors suit the register file.
	Unroll() int
	// Narrow is the back end held to four lanes at most, for short rows.
	Narrow() Backend
	// Singles is the back end for work that needs only seven digits.
	Singles() (Backend, Elements)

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
	// For runs from `from` below `to`. Each of steps in turn is taken for as long as a whole one fits.
	For(from, to Int, steps []int, body func(i Int, step int))

	Load(p Ptr, offset int) Vec
	// Fetch is Load at an index, for a value that is used before p or its memory changes.
	Fetch(p Ptr, i Int) Vec
	// LoadInt reads from a slice of int.
	LoadInt(p Ptr, offset int) Int
	Broadcast(p Ptr, offset int) Vec
	Store(p Ptr, offset int, v Vec)

	// Float and Bits are constants.
	Float(x float64) Vec
	Bits(pattern uint64) Vec
	Var(initial Vec) Vec
	Set(variable, v Vec)
	// Accumulate adds a*b to a variable.
	Accumulate(variable, a, b Vec)

	Do(op Op, a, b Vec) Vec
	// MulAdd is a*b + c, fused or not.
	MulAdd(a, b, c Vec) Vec
	Sqrt(a Vec) Vec
	Select(test Test, a, b, then, otherwise Vec) Vec

	// Shift moves bits left, or right if by is negative.
	Shift(a Vec, by int) Vec
	Rotate(a Vec, left int) Vec
	// Left and Right shift each lane by its own count; one of its size or more gives zero.
	Left(a, by Vec) Vec
	Right(a, by Vec) Vec
	// Mux takes each bit from then where the mask has a one.
	Mux(mask, then, otherwise Vec) Vec

	// Across combines all the lanes, and gives the result in each.
	Across(op Op, a Vec) Vec
	// Unzip parts the even from the odd lanes of a followed by b. Zip undoes it.
	Unzip(a, b Vec) (even, odd Vec)
	Zip(even, odd Vec) (a, b Vec)
}

// Elements is what single precision adds to a Backend. On vectors each lane is two elements of 32 bits; plain Go
// gains nothing by that, and keeps one of 64.
type Elements interface {
	// Format gives an element's size and its binary digits after the point.
	Format() (size, digits int)
	// Word is an integer constant.
	Word(x int32) Vec
	// Lookup reads a []float32 of 16 at each element's lowest four bits, which are below 8.
	Lookup(table Ptr, index Vec) Vec
	// LoadBytes gives each element a group of 2 or 4 bytes of a []uint8, from byte group*i+offset on. StoreBytes
	// writes each one's lowest group, which must be all that it has.
	LoadBytes(slice Ptr, i Int, group, offset int) Vec
	StoreBytes(slice Ptr, i Int, group int, v Vec)
	// Marks turns each even byte into 1 if it is first, 16 if it is the next, and else 0.
	// Bytes are below 8 or above 127; odd ones become one of those three.
	Marks(bytes Vec, first int) Vec
	// LoadSingles and StoreSingles are for a []float32, from element i on.
	LoadSingles(slice Ptr, i Int) Vec
	StoreSingles(slice Ptr, i Int, v Vec)
	// BroadcastSingle gives every element entry i of a []float32.
	BroadcastSingle(slice Ptr, i Int) Vec
	// Increase adds to an integer made by Index.
	Increase(i, by Int)
}

// Scaler is a Backend that multiplies by a power of two in one instruction.
type Scaler interface{ Scale(a, exponent Vec) Vec }

var _, _ Scaler = avx512{}, (*plain)(nil)

// Machine is what a kernel is written against: a Backend, with a name for each operation and numbers as operands.
type Machine struct{ Backend }

// SingleMachine is a Machine in single precision.
type SingleMachine struct {
	Machine
	Elements
}

func (m Machine) narrow() Machine { return Machine{m.Narrow()} }

func (m Machine) single() SingleMachine {
	backend, elements := m.Singles()
	return SingleMachine{Machine{backend}, elements}
}

func (m Machine) vec(v Vec) Vec {
	switch x := v.(type) {
	case int:
		return m.Float(float64(x))
	case float64:
		return m.Float(x)
	}
	return v
}

func (m Machine) Var(initial Vec) Vec    { return m.Backend.Var(m.vec(initial)) }
func (m Machine) Do(op Op, a, b Vec) Vec { return m.Backend.Do(op, m.vec(a), m.vec(b)) }
func (m Machine) MulAdd(a, b, c Vec) Vec { return m.Backend.MulAdd(m.vec(a), m.vec(b), m.vec(c)) }
func (m Machine) Add(a, b Vec) Vec       { return m.Do(Add, a, b) }
func (m Machine) Sub(a, b Vec) Vec       { return m.Do(Sub, a, b) }
func (m Machine) Mul(a, b Vec) Vec       { return m.Do(Mul, a, b) }
func (m Machine) Div(a, b Vec) Vec       { return m.Do(Div, a, b) }
func (m Machine) Min(a, b Vec) Vec       { return m.Do(Min, a, b) }
func (m Machine) Max(a, b Vec) Vec       { return m.Do(Max, a, b) }
func (m Machine) AddInt(a, b Vec) Vec    { return m.Do(AddInt, a, b) }
func (m Machine) And(a, b Vec) Vec       { return m.Do(And, a, b) }
func (m Machine) Or(a, b Vec) Vec        { return m.Do(Or, a, b) }
func (m Machine) Xor(a, b Vec) Vec       { return m.Do(Xor, a, b) }

func (m Machine) Select(test Test, a, b, then, otherwise Vec) Vec {
	return m.Backend.Select(test, m.vec(a), m.vec(b), m.vec(then), m.vec(otherwise))
}

func (m Machine) literal(n int) Int               { return m.Index(nil, 0, n) }
func (m Machine) loadAt(slice Ptr, i Int) Vec     { return m.Load(m.At(slice, i), 0) }
func (m Machine) storeAt(slice Ptr, i Int, v Vec) { m.Store(m.At(slice, i), 0, v) }

// cursor is a copy of a pointer, which may be moved.
func (m Machine) cursor(p Ptr) Ptr { return m.At(p, m.literal(0)) }

// take loads from a cursor, and moves that on.
func (m Machine) take(cursor Ptr, stride Int) Vec {
	v := m.Load(cursor, 0)
	m.Stride(cursor, stride)
	return v
}

// put stores at a cursor, and moves that on.
func (m Machine) put(cursor Ptr, stride Int, v Vec) {
	m.Store(cursor, 0, v)
	m.Stride(cursor, stride)
}

// advance moves several cursors alike.
func (m Machine) advance(by int, cursors ...Ptr) {
	for _, p := range cursors {
		m.Advance(p, by)
	}
}

// each loops from 0 below n by step, which divides n.
func (m Machine) each(n Int, step int, body func(i Int)) {
	m.For(m.literal(0), n, []int{step}, func(i Int, _ int) { body(i) })
}

func (m Machine) variables(n int, initial float64) []Vec {
	return several(n, func(int) Vec { return m.Var(initial) })
}

// several makes n values, one for each unrolled vector.
func several(n int, value func(u int) Vec) []Vec {
	values := make([]Vec, n)
	for u := range values {
		values[u] = value(u)
	}
	return values
}

// addProduct combines a*b with a variable under plus, or starts the variable if that is nil.
func (m Machine) addProduct(plus Op, sum *Vec, a, b Vec) {
	switch {
	case *sum == nil:
		*sum = m.Var(m.Mul(a, b))
	case plus == Add:
		m.Accumulate(*sum, a, b)
	default:
		m.Set(*sum, m.Do(plus, *sum, m.Mul(a, b)))
	}
}
