package mixture

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/model/mixture/internal/auto"
)

const (
	// learntAlpha keeps clusters of a few rows from being cheap, as Frühwirth-Schnatter (2006) advises: those are
	// for the background to explain.
	learntAlpha = 3
	// learntTolerance is well under the error of Laplace's approximation, and moves odds by a fifth.
	learntTolerance = 0.2
	// mostPointwise bounds the rows that the criteria go over, which weights can make many.
	mostPointwise = 2_000_000
)

// learningPlan learns the family for every size, and hands over to a [learntModel].
func (m *Model) learningPlan(task ondo.Task) ondo.Plan {
	return ondo.Plan{
		Settings: task.Settings.With(familyName, ondo.Word(string(Auto))), Columns: m.table.Names, Notes: m.notes,
		Tuning: ondo.TuningPlan{
			Methods: ondo.Tunings(),
			Learn:   func(ctx context.Context) (*ondo.Learnt, error) { return m.learn(ctx, task) },
		},
	}
}

func (m *Model) learn(ctx context.Context, task ondo.Task) (*ondo.Learnt, error) {
	l, goal, err := m.newLearnt(task)
	if err != nil {
		return nil, err
	}
	table := withoutZeroWeights(m.table)
	l.data = family.NewData(m.variables, table.Columns, table.Weights)
	l.sizes = auto.Learn(ctx, l.data, goal, task.Threads)
	if l.size.To == 0 && l.size.Numbers == nil {
		l.size = ondo.Range(1, l.sizes.Len())
	}
	return &ondo.Learnt{Model: l, Settings: learntSettings(l.size, goal.Alpha)}, nil
}

func learntSettings(size ondo.Setting, alpha float64) ondo.Settings {
	return ondo.Settings{components: size, alphaName: ondo.Number(alpha), familyName: ondo.Word(string(Auto))}
}

// newLearnt reads what a task asks for.
func (m *Model) newLearnt(task ondo.Task) (*learntModel, auto.Goal, error) {
	l, goal := &learntModel{Model: m}, auto.Goal{Patient: task.Tolerance > 0}
	used := ondo.Settings{familyName: ondo.Word(string(Auto)), components: {}, clusters: {}, alphaName: {}}
	if err := checkUsed(task.Settings, used); err != nil {
		return nil, goal, err
	}
	if alpha := task.Settings[alphaName]; alpha.Auto || len(alpha.Numbers) > 1 {
		return nil, goal, ondo.Invalid("under the family auto, `alpha` is one number")
	}
	l.size, l.exact = task.Settings[clusters]
	if !l.exact {
		l.size = task.Settings[components]
	}
	goal.Alpha, goal.Most = task.Settings.Number(alphaName, learntAlpha), largestOf(l.size)
	l.spare = !l.exact && goal.Most > 0
	if l.exact {
		goal.Least = cmp.Or(l.size.From, goal.Most)
	}
	if l.exact && goal.Most > m.Len() {
		return nil, goal, tooManyClusters(m.Len(), goal.Most)
	}
	return l, goal, nil
}

// learntModel is a table whose family has been learnt for each number of clusters. Its size is called components,
// as in a result.
type learntModel struct {
	*Model
	// data leaves out the rows of weight 0.
	data  *family.Data
	sizes *auto.Sizes
	size  ondo.Setting
	// spare is true if the size counts components that may be empty, and exact if clusters were asked for.
	spare, exact bool
}

// Plan implements [ondo.Planner].
func (l *learntModel) Plan(task ondo.Task) ondo.Plan {
	plan := ondo.Plan{
		Engines:   func(ondo.System) []ondo.Engine { return []ondo.Engine{auto.Engine{}} },
		Tolerance: learntTolerance, Bounded: task.Tolerance == 0, Verdict: ondo.VerdictPlan{Stability: unlessRough},
	}
	if !l.spare {
		plan.Size.LogPrior, plan.Size.Noun = auto.LogSizePrior, "cluster"
	}
	if l.exact && l.size.Numbers != nil {
		plan.Verdict.Stability = givenClusters
	}
	return plan
}

// unlessRough asks for the default search, unless the odds are too rough for it to tell anything.
func unlessRough(_ ondo.System, r ondo.Request) ondo.Stability {
	if r.Result.FreeEnergy.SE < ondo.RoughError && !r.Result.HasRoughOdds() {
		return ondo.Stability{Refit: true}
	}
	return ondo.Stability{
		Answer: "about " + prose.Count(int(math.Round(r.Result.Phase.OrderParameter.Value)), "cluster"),
		Unexamined: "The odds between the numbers are lost in the search's error. " +
			"If a few groups would serve you better, ask for them with `clusters`.",
	}
}

// At implements [ondo.Model].
func (l *learntModel) At(settings ondo.Settings) (ondo.System, error) {
	k, alpha := settings.Number(components, 1), settings.Number(alphaName, learntAlpha)
	s := &learntSystem{model: l, target: auto.Target{Sizes: l.sizes, Components: int(k), Spare: l.spare, Alpha: alpha}}
	s.settings = learntSettings(ondo.Number(k), alpha)
	if l.exact {
		s.settings[clusters] = s.settings[components]
	}
	if s.Len() > mostPointwise {
		return s, nil
	}
	return pointwiseSystem{s, l.data, true}, nil
}

// learntSystem is a [learntModel] at one size.
type learntSystem struct {
	model    *learntModel
	target   auto.Target
	settings ondo.Settings
}

var _ interface {
	auto.System
	ondo.Observer
	ondo.Parameterised
	ondo.Describer
} = (*learntSystem)(nil)

func (s *learntSystem) Len() int                { return int(s.model.data.Total) }
func (s *learntSystem) Settings() ondo.Settings { return s.settings }
func (s *learntSystem) Target() auto.Target     { return s.target }
func (s *learntSystem) Observations() []float64 { return observations(s.model.table) }

// Cost implements [ondo.Coster]. The engine limits the draws itself.
func (*learntSystem) Cost() float64 { return 1 }

// Phases implements [ondo.Phased].
func (s *learntSystem) Phases() []ondo.PhaseName {
	return clusterPhases(min(s.target.Components, s.target.Len()))
}

// PhaseOf implements [ondo.Phased].
func (*learntSystem) PhaseOf(draw []float64) int { return auto.ClustersOf(draw) - 1 }

// pointwiseSystem adds the criteria, on some rows.
type pointwiseSystem struct {
	*learntSystem
	rows *family.Data
	// learntFrom is true if the family was learnt from those rows.
	learntFrom bool
}

var _ interface {
	ondo.Pointwise
	ondo.Predictor
} = pointwiseSystem{}

// On implements [ondo.Predictor].
func (s pointwiseSystem) On(test ondo.Model) ondo.Pointwise {
	table := test.(*Model).table
	return pointwiseSystem{s.learntSystem, family.NewData(s.model.variables, table.Columns, table.Weights), false}
}

// RowReader implements [ondo.Pointwise]. Leaving a row out of the draws does not leave it out of the family, so
// each is charged its share of what that has gained.
func (s pointwiseSystem) RowReader(draws [][]float64) func(first, count int, dst []float64) {
	sample, charge := s.target.Sample(draws), 0.0
	if s.learntFrom {
		charge = sample.LearntNumbers(s.rows.Total) / s.rows.Total
	}
	read, original := sample.RowReader(), originalRows(s.rows.Weights[:s.rows.Len()])
	return func(first, count int, dst []float64) {
		read(s.rows.Pick(original(numerics.Range(first, count))), dst)
		floats.AddConst(-charge, dst)
	}
}
