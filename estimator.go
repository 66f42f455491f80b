package ondo

import "context"

// Estimator names a point estimate by the loss that it makes least.
type Estimator string

// The estimators.
const (
	// MAP is the most probable whole: best if only an answer right everywhere counts.
	MAP Estimator = "map"
	// Mode is each part's most probable value: it gets the most parts right.
	Mode Estimator = "mode"
	// Mean makes the squared error least.
	Mean Estimator = "mean"
	// Median makes the absolute error least.
	Median Estimator = "median"
)

// Estimators lists them all.
func Estimators() []Estimator { return []Estimator{MAP, Mode, Mean, Median} }

// Estimating is a [Describer] that obeys [Request.Estimator]. A [Parameterised]
// system that is not one has its parameters estimated from the draws.
type Estimating interface {
	// Estimators lists those that it can give, the default first.
	Estimators() []Estimator
}

// Maximiser is a [Parameterised] system that can find its most probable draw,
// which gives it the estimator [MAP].
type Maximiser interface {
	// Maximise climbs from the chains of draws. If the context ends, it returns
	// that error with the best draw so far.
	Maximise(ctx context.Context, chains [][][]float64) ([]float64, error)
}

// Disagreement says how far another estimator is from the one reported.
type Disagreement struct {
	Estimator Estimator `json:"estimator"`
	// Count is the number of places, out of Of, where the two differ by more than a
	// posterior standard deviation or, for labels, at all.
	Count int `json:"count"`
	Of    int `json:"of"`
	// Largest is the greatest difference, and Row where it is, counting from 0.
	Largest float64 `json:"largest"`
	Row     int     `json:"row"`
}
