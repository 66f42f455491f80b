package simd

// The kernels here work on tiles: row-major matrices whose rows are Tile apart,
// small enough to stay in the first-level cache. Only the first n columns are
// used, where n is a multiple of Step.
const (
	Tile = 128
	Step = 32
)

// Padded rounds a number of columns up to a multiple of Step.
func Padded(n int) int { return (n + Step - 1) &^ (Step - 1) }

func checkColumns(n int) {
	if uint(n) > Tile || n%Step != 0 {
		panic("simd: a tile's columns must be a multiple of Step, at most Tile")
	}
}

// Products sets the rows of dst to the products of rows a >= b of src, in the
// order of a packed lower triangle.
func Products(dst, src []float64, rows, n int) {
	checkColumns(n)
	products(dst[:rows*(rows+1)/2*Tile], src[:rows*Tile], rows, n)
}

// Indicators sets the rows of dst to 1 where src holds the row's number, counted from 1, and to 0 elsewhere.
func Indicators(dst, src []float64, rows, n int) {
	checkColumns(n)
	indicators(dst[:rows*Tile], src[:n], rows, n)
}

// Combine sets dst to coefficients times src, where coefficients is a dense
// row-major matrix of outputs by inputs.
func Combine(dst, coefficients, src []float64, outputs, inputs, n int) {
	checkColumns(n)
	combine(dst[:outputs*Tile], coefficients[:outputs*inputs], src[:inputs*Tile], outputs, inputs, n)
}

// Sums gathers dot products over many tiles. It keeps each sum as a vector, and
// adds the lanes only once, in Drain.
type Sums []float64

// NewSums makes room for n sums.
func NewSums(n int) Sums { return Aligned(n * lanes) }

// Add adds the dot product of row a of left and row b of right to sum a*rights+b.
func (s Sums) Add(left, right []float64, lefts, rights, n int) {
	checkColumns(n)
	accumulate(s[:lefts*rights*lanes], left[:lefts*Tile], right[:rights*Tile], lefts, rights, n)
}

// Drain adds the first len(dst) sums to dst and resets them.
func (s Sums) Drain(dst []float64) {
	for i := range dst {
		dst[i] += sumLanes((*[lanes]float64)(s[i*lanes:]))
	}
	clear(s[:len(dst)*lanes])
}

// Softmax turns each column of logs into weights exp(log - peak), to a
// relative 1e-10 and never below 2^-300, and stores the column's peak and total
// weight. It returns the sum of the peaks and the product of the totals, which
// is finite for up to 255 rows.
func Softmax(logs, peak, total []float64, rows, n int) (peaks, totals float64) {
	checkColumns(n)
	summary := [2 * lanes]float64{lanes: 1, 1, 1, 1, 1, 1, 1, 1}
	if rows == 2 {
		softmaxPair(logs[:rows*Tile], peak[:n], total[:n], summary[:], n)
	} else {
		softmax(logs[:rows*Tile], peak[:n], total[:n], summary[:], rows, n)
	}
	p := summary[lanes:]
	return sumLanes((*[lanes]float64)(summary[:])), ((p[0] * p[1]) * (p[2] * p[3])) * ((p[4] * p[5]) * (p[6] * p[7]))
}

// Pick draws one row of each column in proportion to its weight. It replaces
// the weights by 1 there and 0 elsewhere, and stores the row's number in labels.
func (r *Rand) Pick(weights, total, labels []float64, rows, n int) {
	checkColumns(n)
	r.Uniforms(labels[:n])
	_ = weights[rows*Tile-1]
	pick(weights, total[:n], labels, rows, n)
}

// Normalise divides each column of weights by its total.
func Normalise(weights, total []float64, rows, n int) {
	checkColumns(n)
	normalise(weights[:rows*Tile], total[:n], rows, n)
}
