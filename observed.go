package ondo

// Observer is a [System] that can list the numbers whose probability its
// likelihood is: responses and not covariates, in their own units, row after row,
// with missing ones left out. Results can be compared only if these agree.
type Observer interface {
	Observations() []float64
}
