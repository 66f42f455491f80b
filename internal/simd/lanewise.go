package simd

// MapWidth divides the length of all that Map and MapReduce take.
const MapWidth = lanes

// MapOp is an operation of [Map].
type MapOp uint8

// The operations. Comparisons give 1 or 0, and a product is 0 if either factor is,
// whatever the other.
const (
	MapNeg MapOp = iota
	MapSquare
	MapSqrt
	// MapExp gives 0 in place of a subnormal number.
	MapExp
	MapLog
	MapLog1p
	// MapSoftplus is log(1 + exp(a)).
	MapSoftplus
	MapLogistic
	// MapTanh has an absolute error of an ulp of 1.
	MapTanh
	// MapLogGamma is +Inf at 0 and below, and MapDigamma NaN. Near their roots the error
	// is absolute, and under 1e-13.
	MapLogGamma
	MapDigamma
	// MapSin and MapCos have an absolute error of an ulp of 1, or of their operand if that is larger.
	MapSin
	MapCos
	// MapLogPhi is the logarithm of the normal distribution function, to a relative 1e-9.
	MapLogPhi
	// MapShare is exp(a - b), or 0 if that is NaN.
	MapShare
	// MapRequire is 0 if a is at least 0, and otherwise -Inf.
	MapRequire
	MapAdd
	MapSub
	MapMul
	MapDiv
	// MapMin and MapMax give b if either is NaN.
	MapMin
	MapMax
	MapLess
	MapAtMost
	MapEqual
	// MapMulAdd adds the product to the destination.
	MapMulAdd
)

var mapKernels = [...]func(dst, a, b []float64, n, stepA, stepB int){
	mapNeg, mapSquare, mapSqrt, mapExp, mapLog, mapLog1p, mapSoftplus, mapLogistic, mapTanh, mapLogGamma, mapDigamma,
	mapSin, mapCos, mapLogPhi, mapShare, mapRequire,
	mapAdd, mapSub, mapMul, mapDiv, mapMin, mapMax, mapLess, mapAtMost, mapEqual, mapMulAdd,
}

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
