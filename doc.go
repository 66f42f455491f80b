// Package ondo is the shared vocabulary of Bayesian inference at finite
// temperature.
//
// A posterior is a Gibbs distribution. A [Model] is data together with the
// hyperparameters that it declares; fixing them gives a [System], which is one
// such distribution. An [Engine] samples or solves a system without knowing
// which model it came from, and everything learnt ends in a [Result].
//
// Package [github.com/ondo-bayes/ondo/fit] drives these pieces, and is where to
// start. Built-in models are under model/ and engines under engine/.
//
// Library code takes a context and a seed, returns errors, and neither prints
// nor keeps global state. One seed gives one result on a machine, whatever the
// number of threads.
package ondo
