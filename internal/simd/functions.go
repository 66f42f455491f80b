package simd

// Exp sets dst[i] to the exponential of src[i], within an ulp.
func Exp(dst, src []float64) {
	whole := len(src) &^ (lanes - 1)
	exp(dst[:len(src)], src, whole)
	if whole < len(src) {
		var rest [lanes]float64
		copy(rest[:], src[whole:])
		exp(rest[:], rest[:], lanes)
		copy(dst[whole:len(src)], rest[:])
	}
}

// Log sets dst[i] to the natural logarithm of src[i], within an ulp.
func Log(dst, src []float64) {
	whole := len(src) &^ (lanes - 1)
	log(dst[:len(src)], src, whole)
	if whole < len(src) {
		var rest [lanes]float64
		copy(rest[:], src[whole:])
		log(rest[:], rest[:], lanes)
		copy(dst[whole:len(src)], rest[:])
	}
}
