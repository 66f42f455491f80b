package ondo

import (
	"context"
	"math/rand/v2"
)

// Model is data, and a family of posteriors for them.
type Model interface {
	Name() string
	Hypers() []Hyper
	// At fixes the hyperparameters; those left out take their defaults. It is
	// called often, with settings that have passed [Settings.Check], none of them
	// Auto and every Size given.
	At(Settings) (System, error)
}

// Sizer is a [Model] that can tell how far a [Size] is worth trying.
type Sizer interface {
	// Largest returns the system at the largest size worth weighing.
	Largest(context.Context, Settings, Options) (System, error)
}

// Parsimonious is a [Model] whose sizes are not equally likely beforehand, because one
// too large costs it so little free energy that chance would often choose it.
type Parsimonious interface {
	// LogSizePrior is the log prior odds of a size against 1.
	LogSizePrior(size int) float64
}

// Subsetter is a [Model] that can be fitted to some of its rows, which makes the
// amount of data an axis.
type Subsetter interface {
	Len() int
	Subset(rows []int) (Model, error)
}

// Implier is a [Model] in which some settings imply others: a list with an entry
// for each component fixes a [Size], and a [Choice] decides what is learnt.
type Implier interface {
	// Imply returns the settings with those added.
	Imply(Settings) Settings
}

// System is one Gibbs distribution: prior times likelihood^(1/temperature).
//
// A draw from it is a slice in a layout of the system's choosing. What else a
// system can do decides which engines suit it and what a result holds; see the
// interfaces below and the System type of each engine. Its methods may be called
// from several goroutines at once.
type System interface {
	// Len is the number of observations.
	Len() int
	// Settings holds every hyperparameter as used.
	Settings() Settings
}

// Parameterised is a [System] whose draws are summarised and diagnosed.
type Parameterised interface {
	// Parameters names the quantities that a user sees, and computes them from
	// chains of draws.
	Parameters(chains [][][]float64) *Draws
}

// InverseTemperature is the power of a system's likelihood.
func InverseTemperature(s System) float64 { return 1 / s.Settings().Number(Temperature, 1) }

// Density is a [System] that can weigh a draw. That lets one run serve nearby
// hyperparameters of the kinds [Scale] and [Real]. Both logarithms may be -Inf.
// LogLikelihood includes every constant, and LogPrior all that depend on the
// hyperparameters.
type Density interface {
	System
	LogPrior(draw []float64) float64
	LogLikelihood(draw []float64) float64
}

// Block is the number of rows that [Pointwise] gives at a time.
const Block = 128

// Pointwise is a [System] whose likelihood is a product over rows, which gives
// it the predictive criteria.
type Pointwise interface {
	// RowReader returns a function, for one goroutine, that sets dst[d*Block+i] to
	// the log-likelihood of row first+i under draws[d], for i below count. first
	// is a multiple of Block.
	RowReader(draws [][]float64) func(first, count int, dst []float64)
}

// Phased is a [System] that names its phases.
type Phased interface {
	// Phases lists them by rising order parameter.
	Phases() []PhaseName
	// PhaseOf gives the index of a draw's phase.
	PhaseOf(draw []float64) int
}

// PhaseName names one phase.
type PhaseName struct {
	// Key is its name in a result, and Words its name in a sentence.
	Key, Words string
	// Order is the value of the order parameter in it.
	Order float64
}

// Describer is a [System] with estimates, tables and figures of its own.
type Describer interface {
	// Describe adds them to a result whose Draws and Parameters are set. chains is
	// nil if the engine makes no draws.
	Describe(result *Result, chains [][][]float64, r Request)
}

// Request is what a user wants of a [Describer].
type Request struct {
	Options
	// Context ends when long work should stop; the result is then marked partial.
	Context context.Context
	// Detail asks for figures, and for tables with a row for each observation.
	Detail bool
	// Estimator is one that an [Estimating] system lists. For another system it is
	// empty unless the user chose one.
	Estimator Estimator
	// Peak holds the parameters at a [Maximiser]'s most probable draw, if the user
	// chose an estimator.
	Peak []float64
	// Posterior is the engine's measure of the system; nil if there is none.
	Posterior *Posterior
	// Learnt names the hyperparameters that were learnt from the data, by Tuning.
	Learnt []string
	Tuning Tuning
	// Result is all but the verdict. It is set for a [Judge] only.
	Result *Result
}

// Coster is a [System] that knows roughly how many nanoseconds one pass over its
// data takes. Engines size their work by it, and not by the clock, so that a
// seed fixes a result.
type Coster interface{ Cost() float64 }

// Cost is the system's own estimate, or a guess from its length.
func Cost(s System) float64 {
	if coster, ok := s.(Coster); ok {
		return coster.Cost()
	}
	return 50 + 10*float64(s.Len())
}

// Options are what every computation takes.
type Options struct {
	Seed uint64
	// Threads is the number to use; zero means every processor.
	Threads int
	// Near, unless nil, is at work on a system with slightly different settings. An engine
	// may start from what it has found.
	Near Sampler
}

// Stream returns the random numbers for one purpose and index. Different
// purposes, indices and seeds give independent streams.
func (o Options) Stream(purpose string, index int) *rand.Rand {
	return rand.New(rand.NewPCG(o.Derive(purpose, index).Seed, uint64(index)))
}

// Derive returns options with a seed of their own, for one part of a job.
func (o Options) Derive(purpose string, index int) Options {
	mix := func(x uint64) { // SplitMix64
		z := (o.Seed ^ x) + 0x9e3779b97f4a7c15
		z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		o.Seed = z ^ z>>31
	}
	for _, letter := range purpose {
		mix(uint64(letter))
	}
	mix(uint64(index))
	return o
}

// Preferrer is a [System] that names the engine to use unless another is asked for.
type Preferrer interface{ Engine() string }

// LikelihoodSharer is a [Density] that can tell when another system differs from it only in
// the prior, so that reweighting the other's draws needs no pass over the data.
type LikelihoodSharer interface{ SharesLikelihood(other System) bool }

// Singular is a [System] that has WBIC and a learning coefficient although it is not
// [Pointwise], as when every row has parameters of its own.
type Singular interface{ Singular() }

// Elusive is a [System] with no named phases, whose transitions the usual search for a
// peak of the specific heat would misjudge.
type Elusive interface {
	// Sharpness is how many times a peak must stand above the specific heat a factor of
	// two away in temperature.
	Sharpness() float64
	// Qualify amends the verdict of that search, and its words.
	Qualify(*Phase)
}

// Sharpness is that of an [Elusive] system, and otherwise zero.
func Sharpness(s System) float64 {
	if elusive, ok := s.(Elusive); ok {
		return elusive.Sharpness()
	}
	return 0
}
