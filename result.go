package ondo

import (
	"fmt"
	"math"
	"slices"
)

// Format is the version of the JSON form of results.
const Format = 1

// Estimate is a figure with its standard error.
type Estimate struct {
	Value float64 `json:"value"`
	SE    float64 `json:"se"`
}

// Times is the estimate of a multiple.
func (e Estimate) Times(factor float64) Estimate {
	return Estimate{e.Value * factor, e.SE * math.Abs(factor)}
}

// Result is everything learnt from one posterior. What does not apply is left
// at its zero value and out of the JSON form, which never holds NaN.
type Result struct {
	Format int    `json:"format"`
	Model  string `json:"model,omitempty"`
	Engine string `json:"engine,omitempty"`
	// N is the number of rows or observations.
	N    int    `json:"n"`
	Seed uint64 `json:"seed"`
	// Data says what was read, for a result made from a file.
	Data *Source `json:"data,omitempty"`
	// Hyper holds every hyperparameter as used.
	Hyper Settings `json:"hyper,omitempty"`
	// FreeEnergy is minus the log marginal likelihood in nats, with its Monte
	// Carlo error.
	FreeEnergy *Estimate `json:"free_energy,omitempty"`
	// Approximation is set if FreeEnergy is an approximation or a bound.
	Approximation *Approximation `json:"free_energy_approximation,omitempty"`
	// Tuning is set if hyperparameters were learnt. If that was by evidence, ABIC is
	// twice the free energy plus twice their number.
	Tuning *Tuned    `json:"tuning,omitempty"`
	ABIC   *Estimate `json:"abic,omitempty"`
	Criteria
	// Claims are in the order in which they were made. The verdict is then about them.
	Claims      []Claim      `json:"claims,omitempty"`
	Sensitivity *Sensitivity `json:"sensitivity,omitempty"`
	// Checks compare the data with replicates from the posterior predictive distribution.
	Checks     []Check              `json:"predictive_checks,omitempty"`
	Phase      *Phase               `json:"phase,omitempty"`
	Parameters map[string]Parameter `json:"parameters,omitempty"`
	// Estimate holds the model's own point estimates, such as "weights". [EstimateOf] gives them
	// with their types.
	Estimate map[string]any `json:"estimate,omitempty"`
	typed    any
	// Estimator names the loss that the estimates suit, and Disagreements say how
	// far the other estimators are from them.
	Estimator     Estimator      `json:"estimator,omitempty"`
	Disagreements []Disagreement `json:"disagreements,omitempty"`
	// Findings are what the estimates say, as sentences for a summary or report.
	Findings []string `json:"findings,omitempty"`
	// Candidates lists every size that was weighed, the chosen one included.
	Candidates []Candidate `json:"candidates,omitempty"`
	Sampling   *Sampling   `json:"sampling,omitempty"`
	// Observed lets results be compared.
	Observed *Observed `json:"observed,omitempty"`
	// Trusted is false when a figure may be wrong by more than its error bar, or
	// the tolerance was missed. Warnings then say why, and what to try.
	Trusted bool `json:"trusted"`
	// Partial marks a run that was interrupted.
	Partial bool `json:"partial,omitempty"`
	Warned

	// Draws, Tables and Figures are for files and reports, not for JSON.
	Draws *Draws `json:"-"`
	// LogLik has each row's log-likelihood, at the draws that the criteria used or at fewer, if that was asked for.
	LogLik *Draws `json:"-"`
	// Replicates are those of the predictive checks.
	Replicates []Replicates `json:"-"`
	Tables     []Table      `json:"-"`
	Figures    []Figure     `json:"-"`
	// Pictures are likewise, for a model of images.
	Pictures []Picture `json:"-"`
	// Fitted is what predictions need. It is nil for a model that makes none.
	Fitted *Fitted `json:"-"`
}

// AddFinding formats one.
func (r *Result) AddFinding(format string, args ...any) {
	r.Findings = append(r.Findings, fmt.Sprintf(format, args...))
}

// Source describes the file that a result was made from.
type Source struct {
	Files   []string `json:"files"`
	Columns []string `json:"columns,omitempty"`
	// Unit is what [Result.N] counts, such as "pixel", where that is not rows.
	Unit string `json:"unit,omitempty"`
	// Notes say what was set aside or read in a particular way.
	Notes []string `json:"notes,omitempty"`
	// Lines gives each row's line in the file, from 1, if the rows are those of one table.
	// Files count rows from 0; a person is told the line.
	Lines []int `json:"-"`
}

// UsedBy returns a copy that also says what a model's plan uses of the file, and what it sets aside.
func (s Source) UsedBy(plan Plan) *Source {
	s.Notes = slices.Concat(s.Notes, plan.Notes)
	if plan.Columns != nil {
		s.Columns = plan.Columns
	}
	return &s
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

// Approximation says in what way a free energy is not the true one.
type Approximation struct {
	// Bound is true if it is never below the true one.
	Bound bool `json:"bound"`
	// Method names the approximation, as "Laplace's approximation".
	Method string `json:"method"`
	// Incomparable is true if it ranks only settings of the same model.
	Incomparable bool `json:"incomparable,omitempty"`
}

// Criteria measure how well a posterior predicts.
type Criteria struct {
	// ElpdLOO and ElpdWAIC follow R's loo: sums over rows, with the sampling error.
	ElpdLOO  *Estimate `json:"elpd_loo,omitempty"`
	ElpdWAIC *Estimate `json:"elpd_waic,omitempty"`
	// PLOO and PWAIC are the effective numbers of parameters.
	PLOO  *Estimate `json:"p_loo,omitempty"`
	PWAIC *Estimate `json:"p_waic,omitempty"`
	// WAIC, ISCV and TrainingLoss are Watanabe's losses, per row.
	WAIC         *Estimate `json:"waic,omitempty"`
	ISCV         *Estimate `json:"iscv,omitempty"`
	TrainingLoss *Estimate `json:"training_loss,omitempty"`
	// SingularFluctuation is half the functional variance, with the sampling error.
	SingularFluctuation *Estimate `json:"singular_fluctuation,omitempty"`
	// WBIC and LearningCoefficient carry Monte Carlo errors.
	WBIC                *Estimate `json:"wbic,omitempty"`
	LearningCoefficient *Estimate `json:"learning_coefficient,omitempty"`
	ParetoK             *ParetoK  `json:"pareto_k,omitempty"`
	// DIC is the mean deviance plus PD, half its variance. Both carry Monte Carlo errors.
	DIC *Estimate `json:"dic,omitempty"`
	PD  *Estimate `json:"p_d,omitempty"`
	// GroupLOO is set if groups of rows were left out together.
	GroupLOO *GroupLOO `json:"group_loo,omitempty"`
}

// GroupLOO is cross-validation that leaves out one group of rows at a time.
type GroupLOO struct {
	By     string `json:"by"`
	Groups int    `json:"groups"`
	// Elpd adds up the log density of each group given the others, with the sampling error.
	Elpd Estimate `json:"elpd"`
	// Refits counts the groups that reweighting could not leave out.
	Refits int `json:"refits"`
}

// Check is a posterior predictive check of one statistic of an observed variable.
type Check struct {
	Variable  string  `json:"variable"`
	Statistic string  `json:"statistic"`
	Observed  float64 `json:"observed"`
	// Replicated holds 95% of the replicates' values, and P is the share above the observed, with ties halved.
	Replicated [2]float64 `json:"replicated"`
	P          float64    `json:"p"`
}

// ParetoK summarises the tail indices that say whether leave-one-out figures
// can be believed.
type ParetoK struct {
	Max       float64 `json:"max"`
	Threshold float64 `json:"threshold"`
	// Over counts the rows above the threshold; Rows lists the worst of them,
	// counting from 0.
	Over int   `json:"over"`
	Rows []int `json:"rows,omitempty"`
	// Repaired counts the rows that were above it, and whose terms came from moment matching or a refit instead.
	Repaired int `json:"repaired,omitempty"`
}

// Candidate is one size that was weighed.
type Candidate struct {
	Hyper Settings `json:"hyper"`
	// Name, unless empty, says that in words.
	Name       string   `json:"name,omitempty"`
	FreeEnergy Estimate `json:"free_energy"`
	// LogPrior is zero unless the model declares [SizePlan.LogPrior].
	LogPrior float64 `json:"log_prior,omitempty"`
	// Probability is its posterior share.
	Probability float64 `json:"probability"`
	// Bound is true if the free energy is only an upper bound, and the share only a guide.
	Bound bool `json:"bound,omitempty"`
}

// Verdict says whether the answer could change.
type Verdict string

// The verdicts. Near means within a factor of two along some axis.
const (
	Stable         Verdict = "stable"
	NearTransition Verdict = "near-transition"
	Unknown        Verdict = "unknown"
)

// Phase describes where a posterior stands among its phases.
type Phase struct {
	Verdict Verdict `json:"verdict,omitempty"`
	// Summary is the verdict as sentences for a reader who knows no physics.
	Summary string `json:"summary,omitempty"`
	// Probabilities of the phases that the model names, and their errors.
	Probabilities map[string]float64 `json:"probabilities,omitempty"`
	Errors        map[string]float64 `json:"probabilities_se,omitempty"`
	// OrderParameter is the posterior mean of the quantity that tells phases apart.
	OrderParameter *Estimate `json:"order_parameter,omitempty"`
	// OrderName says what it is, where the model names no phases.
	OrderName string `json:"order_name,omitempty"`
	// Moments and Binder, their cumulant, are set if the order parameter vanishes by symmetry in one phase.
	Moments *OrderMoments `json:"order_moments,omitempty"`
	Binder  *Estimate     `json:"binder_cumulant,omitempty"`
	// SpecificHeat is the variance of the log-likelihood over temperature squared.
	SpecificHeat *Estimate `json:"specific_heat,omitempty"`
	// Susceptibilities are, by axis, minus the second derivative of the free energy
	// in the logarithm of a scale, or in a real hyperparameter itself.
	Susceptibilities map[string]Estimate `json:"susceptibilities,omitempty"`
	// Transitions holds the nearest one found along each axis, the nearest first.
	Transitions []Transition `json:"transitions,omitempty"`
}

// OrderMoments are the means of an order parameter's second and fourth powers.
type OrderMoments struct {
	Second Estimate `json:"second"`
	Fourth Estimate `json:"fourth"`
	// Critical, unless 0, is what theory says that Second is at the transition, for a system of this size.
	Critical float64 `json:"critical_second,omitempty"`
}

// Binder is Binder's (1981) cumulant: 2/3 at full order, and 0 for a normal order parameter.
func Binder(second, fourth float64) float64 { return 1 - fourth/(3*second*second) }

// Transition is a point at which a posterior changes phase.
type Transition struct {
	Along    string             `json:"along"`
	At       map[string]float64 `json:"at"`
	Interval [2]float64         `json:"interval"`
	// Kind is "jump" or "gradual", or "unknown" if the runs that found it did not mix.
	Kind string `json:"kind"`
	// Below and Above name the phases on each side, where the model names them.
	Below string `json:"below,omitempty"`
	Above string `json:"above,omitempty"`
	// By is "binder_cumulant" or "order_parameter" if that placed it, and not a peak or a change of phase.
	By string `json:"by,omitempty"`
	// Extrapolated marks a forecast to an amount of data that was not fitted.
	Extrapolated bool `json:"extrapolated,omitempty"`
	// Claim is set if the phases are those of a fit's claim.
	Claim string `json:"claim,omitempty"`
}

// Sampling says how much work a sampler did.
type Sampling struct {
	// Runs is the number of independent runs, and Sweeps the length of each.
	Runs   int `json:"runs"`
	Sweeps int `json:"sweeps"`
	// Draws is the number that the summaries use.
	Draws     int     `json:"draws"`
	Tolerance float64 `json:"tolerance,omitempty"`
	// RoundTrips counts journeys between the ends of a ladder of temperatures or
	// phases, in all runs together.
	RoundTrips int `json:"round_trips,omitempty"`
	// Ladder holds the inverse temperatures of replica exchange, and SwapRates
	// the acceptance between neighbours.
	Ladder    []float64 `json:"ladder,omitempty"`
	SwapRates []float64 `json:"swap_rates,omitempty"`
	// Gradient is set by Hamiltonian Monte Carlo.
	Gradient *Gradient `json:"gradient,omitempty"`
}

// Replicates are draws of an observed variable from the posterior predictive distribution.
type Replicates struct {
	Variable string
	// Names are those of its elements, which Observed and each of the Draws has a value for.
	Names    []string
	Observed []float64
	Draws    [][]float64
}

// Draws are equally weighted posterior draws in chains of equal length.
type Draws struct {
	Names []string
	// Chains is indexed by chain, then iteration, then parameter.
	Chains [][][]float64
	// Symmetric names the arrays that are symmetric in their last two indices, and of
	// which Names holds one triangle.
	Symmetric []string
	// LogPriors gives, for each variable with a [PriorPower], the log density of its prior as written at each draw,
	// chain after chain.
	LogPriors map[string][]float64
}

// Gradient says how Hamiltonian Monte Carlo reached a posterior.
type Gradient struct {
	// From is where the ladder starts: "prior" or "reference"; empty if there is none.
	From string `json:"ladder_from,omitempty"`
	// Climbs counts the searches for modes, and Modes those that the reference covers.
	Climbs int `json:"climbs"`
	Modes  int `json:"modes,omitempty"`
	// Labellings is the number of equal copies of each mode, if there are several.
	Labellings float64 `json:"labellings,omitempty"`
	// Divergences counts trajectories at the posterior that failed even with shorter steps.
	Divergences int `json:"divergences"`
	// Vague names the parameters whose wide priors drive the free energy.
	Vague []string `json:"vague_priors,omitempty"`
}
