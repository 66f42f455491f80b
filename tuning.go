package ondo

import "context"

// Tuning names a way to learn the hyperparameters that are [Auto].
type Tuning string

// The ways of tuning.
const (
	// Evidence makes the free energy least.
	Evidence Tuning = "evidence"
	// LOO makes the leave-one-out predictions best.
	LOO Tuning = "loo"
	// Joint maximises over the hidden variables where Evidence sums. It is the
	// zero-temperature way, and often has no maximum.
	Joint Tuning = "joint"
)

// Tunings lists them all, the default first.
func Tunings() []Tuning { return []Tuning{Evidence, LOO, Joint} }

// Tuned says how hyperparameters were learnt.
type Tuned struct {
	Method Tuning   `json:"method"`
	Learnt []string `json:"learnt"`
	// Boundary lists those whose best value is at an end of their range.
	Boundary []string `json:"boundary,omitempty"`
	// Degenerate is true if joint maximisation has no global maximum.
	Degenerate bool `json:"degenerate,omitempty"`
}

// CrossValidated is a [System] that can leave rows out without draws. That gives
// it elpd_loo and the tuning [LOO].
type CrossValidated interface {
	// LeaveOneOut gives the log density of each row given all the others, NaN for a
	// row that has none, or nil if it cannot at these settings.
	LeaveOneOut(context.Context) []float64
}

// Grounded is a [System] that knows its ground state, which gives it the tuning [Joint].
type Grounded interface {
	// GroundEnergy is the least, over the hidden variables, of minus the log joint
	// density of them and the data. It is NaN if it cannot be had.
	GroundEnergy(context.Context) float64
}

// Span is the range in which one number is searched for.
type Span struct {
	// Name is that of a hyperparameter, or words for another quantity.
	Name      string
	Low, High float64
	// Start, if within the span, is a first guess.
	Start float64
	// Linear spaces values by differences; otherwise Low is positive and they are
	// spaced by ratios.
	Linear bool
	// Zero and Infinite add those values beyond the ends.
	Zero, Infinite bool
	// Points is the size of the grid that looks for separate optima. If zero, there
	// is one for each factor of four.
	Points int
	// Step, if set, is that of the differences that give derivatives, in factors of two. A
	// sharp minimum needs a short one.
	Step float64
}

// Spanner is an exactly solved [Model] that knows where its hyperparameters can lie.
// Otherwise they are searched for within a factor of a million of their defaults.
type Spanner interface {
	// Span may return false to leave a hyperparameter to that rule.
	Span(name string, settings Settings) (Span, bool)
}

// Searcher is a [Model] with a shorter way to learn hyperparameters than to be
// solved at each: it profiles some out in closed form, or has its own optimiser.
type Searcher interface {
	// Search is for the settings that are Auto, sizes apart. It may be nil, which
	// leaves them to the general search.
	Search(Settings, Tuning, Options) (*Search, error)
}

// Search is a function to be minimised over a box.
type Search struct {
	// Spans are what is left to search; none if Settings does all the work.
	Spans []Span
	// Cost is in nats, and NaN or +Inf where a point is impossible. It may be called
	// from several goroutines at once, and is not called if there are no spans.
	Cost func(ctx context.Context, point []float64) float64
	// Settings gives every learnt hyperparameter at the best point.
	Settings func(ctx context.Context, point []float64) (Settings, error)
	// Method, if set, names a rule of the model's own that replaces the tuning asked for.
	Method Tuning
	// Precision is the least gain in cost worth another step; zero means 1e-7.
	Precision float64
	// FromStart spares the grid over the whole box, where costs are dear and the spans' starts good.
	FromStart bool
}

// Approximation says in what way a free energy is not the true one.
type Approximation struct {
	// Bound is true if it is never below the true one.
	Bound bool `json:"bound"`
	// Method names the approximation, as "Laplace's approximation".
	Method string `json:"method"`
	// Incomparable is true if it ranks only settings of the same model.
	Incomparable bool `json:"incomparable,omitempty"`
}

// Approximate is a [System] whose free energy may be an approximation or a bound.
type Approximate interface {
	// Approximation is nil if the named engine gives the true free energy.
	Approximation(engine string) *Approximation
}

// Judge is a [System] that gives its own verdict, in place of a search along every
// hyperparameter that solves the model about eight times for each.
type Judge interface {
	// Judge returns nil to have that search after all. To decline, it returns the
	// verdict [Unknown] with a summary that says what to run instead.
	Judge(Request) *Phase
}
