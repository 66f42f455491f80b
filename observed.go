package ondo

// Observer is a [System] that can list the numbers whose probability its
// likelihood is: responses and not covariates, in their own units, row after row,
// with missing ones left out. Results can be compared only if these agree.
type Observer interface {
	Observations() []float64
}

// Observed is what a result keeps of its data, so that it can be compared with others.
type Observed struct {
	// Count and Digest are those of [Observer.Observations]. They are empty if the
	// observations are not known, as for another sampler's draws.
	Count  int    `json:"count,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Predicted counts the rows that have a leave-one-out density. Residuals holds
	// those log densities less their mean; many are folded into fewer sums with random
	// signs, which keeps the distance between two results.
	Predicted int       `json:"predicted,omitempty"`
	Residuals []float32 `json:"loo_residuals,omitempty"`
}
