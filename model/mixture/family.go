package mixture

// A family is an exponential family of components with its conjugate prior.
//
// A component's log density at a row is the dot product of its natural
// parameters, eta, with the row's features; feature 0 is always 1. The sum of
// the features over a component's rows, stats, is all that its posterior depends
// on, and stats[0] is its size. A family may hold scratch space, and so serves
// one goroutine.
type family interface {
	// logMarginal is the log of the prior mean of exp(eta . stats). It is NaN
	// for stats that no rows could give.
	logMarginal(stats []float64) float64
	// natural sets eta to the posterior draw that the variates stand for.
	natural(eta, stats []float64, v variates)
	// mean sets eta to its posterior mean.
	mean(eta, stats []float64)
	// logPrior is the prior density at eta, against a measure that does not depend
	// on the hyperparameters.
	logPrior(eta []float64) float64
	// parameters appends what a user sees of a component, in the data's units:
	// the mean of each column, then the lower triangle of any covariance.
	parameters(dst, eta []float64) []float64
	// newPredictor serves up to the given number of clusters, in the family's goroutine.
	newPredictor(clusters int) predictor
}

// variates are the independent numbers that a conjugate draw is made from.
type variates interface {
	Gamma(shape float64) float64
	Normal() float64
}

// prior holds the hyperparameters of the components; a family uses some of them.
type prior struct {
	meanPrecision, df, scale, shape float64
}

// leastGamma keeps draws from vague priors off zero.
const leastGamma = 1e-150

func newFamily(d *data, p prior) family {
	switch d.family {
	case Gaussian:
		return newGaussian(d, p)
	case Unit:
		return independent{d, unit{d.centre, p.meanPrecision}}
	}
	return independent{d, bernoulli{p.shape}}
}
