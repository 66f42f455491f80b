package simd

// MapWidth divides the length of all that Map and MapReduce take.
const MapWidth = lanes

// MapOp is an operation of [Map].
type MapOp uint8

// Operand is a vector, or MapWidth values that are repeated.
type Operand struct {
	Values   []float64
	Repeated bool
}

// At is one entry.
func (o Operand) At(i int) float64 {
	if o.Repeated {
		i %= MapWidth
	}
	return o.Values[i]
}

// step checks that the operand has n entries.
func (o Operand) step(n int) int {
	if o.Repeated {
		_ = o.Values[MapWidth-1]
		return 0
	}
	_ = o.Values[:n:len(o.Values)]
	return 1
}

// Map sets dst[i] to an operation on a[i] and b[i]; one on a single operand ignores b.
func Map(op MapOp, dst []float64, a, b Operand) {
	mapKernels[op](dst, a.Values, b.Values, len(dst), a.step(len(dst)), b.step(len(dst)))
}

// MapReduce adds a[i] b[i] to sums[i%MapWidth], for i below n.
func MapReduce(sums *[MapWidth]float64, a, b Operand, n int) {
	mapReduce(sums[:], a.Values, b.Values, n, a.step(n), b.step(n))
}

// Apply is [Map] for operands that are not repeated.
func Apply(op MapOp, dst, a, b []float64) { Map(op, dst, Operand{Values: a}, Operand{Values: b}) }

// Add adds src to dst, whose length is [Whole].
func Add(dst, src []float64) { Apply(MapAdd, dst, dst, src) }

// Affine sets dst, whose length is [Whole], to src times a factor plus a constant.
func Affine(dst, src []float64, factor, constant float64) {
	affine(dst, src[:len(dst)], factor, constant, checkMultiple(len(dst), lanes))
}
