// Package structural is the structural time series model (Harvey 1989), with changes and outliers.
//
// After a transform, a column is a level, plus seasons, plus an autoregression, plus noise. The level may wander and
// have a slope, and at a change the level, the slope or the size of all the disturbances jumps. A [Form] says which
// parts there are. Given the form, its hyperparameters and the changes, the Kalman filter gives the likelihood.
//
//  1. column.go and form.go say what is modelled, and under what priors.
//  2. filter.go, pass.go and smoother.go are the recursions, over symmetric.go, dynamics.go, rounding.go and basis.go.
//  3. scoring.go integrates out one form's hyperparameters, by Fisher scoring and Laplace's approximation, and
//     outliers.go finds its outliers. forms.go searches among the forms, and periods.go proposes seasons.
//  4. shifts.go and variance.go weigh a change at every row, and search.go compares sets of changes.
//  5. posterior.go averages over all that was found, through the draws of ensemble.go. forecast.go and extend.go
//     carry those past the last row.
//
// Nothing depends on a seed, a clock or the number of threads.
//
// The search keeps all rivals within 3 nats of the best, and past 3,000 rows starts on the last 2,000. A forecast
// mixes up to 24 tempered draws. It allows for shifts at the rate and of the sizes that were seen, plus a third of a
// small one in a span of the series, and for outliers at the rate that was seen.
package structural
