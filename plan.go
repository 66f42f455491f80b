package ondo

import "context"

// Planner is a [Model] that declares how it is best fitted.
type Planner interface {
	// Plan is cheap: the work is in the functions that it returns.
	Plan(Task) Plan
}

// Task is what a user asked of a fit. Whatever was left out is zero.
type Task struct {
	Options
	Settings  Settings
	Tuning    Tuning
	Estimator Estimator
	// Engine is a name.
	Engine string
	// Tolerance, if positive, asks for a free energy however costly.
	Tolerance float64
}

// Plan is all that package fit knows of a model beyond its densities. Every field may be left out.
// The systems passed to its functions come from the model's At, or are a [Posterior.Solution].
type Plan struct {
	// Settings, unless nil, replace the task's: a list with an entry for each component may fix a
	// [Size], and a [Choice] may decide what is learnt.
	Settings Settings
	// Engines lists those to prefer for a system, in order. The first that suits is used, and failing
	// that the first of the general ones.
	Engines func(System) []Engine
	Refine  Refinement
	Size    SizePlan
	Tuning  TuningPlan
	// Tolerance, unless 0, is the default standard error of the free energy, for up to 1,000 rows.
	Tolerance float64
	// Effective, unless 0, is the number of effective draws wanted, in place of the 400 of the default tolerance.
	Effective float64
	// Bounded is true if the engine's limit is where a fit should end. Error bars that are then still wide, and
	// draws that are few, are reported as they are, and the result is trusted.
	Bounded bool

	// Estimators lists those that the system's [Describer] obeys, the default first. If there are none,
	// a [Parameterised] system is estimated from its draws.
	Estimators []Estimator
	// Maximise then adds the estimator [MAP]: it finds the most probable draw, starting from some
	// chains. If the context ends it returns the best so far.
	Maximise func(ctx context.Context, s System, chains [][][]float64) []float64
	// LeaveOneOut gives elpd_loo without draws: the log density of each row given all the others,
	// or NaN for a row that has none. It may return nil.
	LeaveOneOut func(context.Context, System) []float64
	// Groups divides the rows by something that the user names, for cross-validation by group.
	Groups func(by string) ([]Group, error)
	// Singular gives WBIC and a learning coefficient to a system that is not [Pointwise], as when
	// every row has parameters of its own.
	Singular bool

	Verdict VerdictPlan

	// Columns names those in use, if not all are. Notes say what was set aside, and why.
	Columns, Notes []string
}

// Group is some rows that are left out together.
type Group struct {
	Name string
	Rows []int
}

// Refinement names the engines that take over from one that gives only a bound on the free energy.
// Each starts from the [Posterior.Solution] of that bound.
type Refinement struct {
	// Measure gives the true free energy of the sizes that are in contention.
	Measure Engine
	// Draw samples the best size, if that was not measured.
	Draw Engine
}

// SizePlan says how a [Size] is chosen. Sizes are added for as long as the best is among the largest.
type SizePlan struct {
	// Largest returns the system at the largest size to weigh at first, which is otherwise 4. The size
	// is 1 in the settings.
	Largest func(context.Context, Settings, Options) (System, error)
	// LogPrior is the log prior odds of a size against 1. It is for a model in which one too large
	// costs so little free energy that chance would often choose it.
	LogPrior func(size int) float64
	// Noun, unless empty, is what the size counts, for a reader who would not know it by its setting's name.
	Noun string
}

// TuningPlan says how hyperparameters that are [Auto] are learnt. By default the model is solved
// at each value, or if it is sampled its runs are reweighted.
type TuningPlan struct {
	// Methods lists those that Search or Learn can follow. The default search follows [Evidence],
	// and [LOO] where there is an elpd_loo.
	Methods []Tuning
	// Spans says where hyperparameters can lie. Any other is searched for around its default.
	Spans []Span
	// Search poses a shorter search for the settings that are Auto, sizes apart, as when some can be
	// profiled out in closed form.
	Search func(Settings, Tuning, Options) (*Search, error)
	// Learn settles all the hyperparameters together, sizes included, for a model that cannot be
	// solved afresh at each of their values.
	Learn func(context.Context) (*Learnt, error)
}

// VerdictPlan says what the verdict looks along. By default that is the amount of data and every
// numeric hyperparameter, by reweighting or by about eight short fits for each.
type VerdictPlan struct {
	// Stability gives what the model knows of its transitions, in place of that search.
	Stability func(System, Request) Stability
	// Sharpness, for a system with no named phases, is how many times a peak must stand above the
	// specific heat a factor of two away in temperature, where the usual ratio is too low.
	Sharpness float64
	// Interpolates is true if the system could fit some of its rows exactly. A likelihood with a power above 1 may
	// then have no posterior, so it cannot stand for more data.
	Interpolates bool
	// Hierarchical is true if the rows depend on random effects. The likelihood's power then stands for more or less
	// data on the same groups, and not for more or fewer groups.
	Hierarchical bool
	// Extent names the [Size] that makes the system larger. A scan along it and the temperature places a
	// transition where the sizes' [Phase.Binder] cross.
	Extent string
	// Theory gives the values of one hyperparameter at which the named engine's posterior is known
	// to change phase, with the others as in the settings. A scan draws them beside those measured.
	Theory func(along string, settings Settings, engine string) []float64
}
