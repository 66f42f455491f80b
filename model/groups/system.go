package groups

import (
	"context"
	"math"
	"slices"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exact"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// system is the posterior over labellings into a number of groups, some of which may be empty. A draw is a
// packed labelling.
type system struct {
	*model
	settings ondo.Settings
	key      systemKey
	groups   int
	beta     float64
	lik      *likelihood
	prior    sizePrior
	// local[item*groups+r] is the evidence about single items; it gives nil if there is none.
	local func() []float64
	// labellings is the space of draws.
	labellings field.Space
}

var _ interface {
	ondo.Density
	ondo.Describer
	ondo.Observer
	ondo.Parameterised
	exact.System
	exchange.System
	jump.System
	meanfield.System
} = (*system)(nil)

func (m *model) newSystem(settings ondo.Settings, groups int) *system {
	key := systemKey{
		likelihoodKey{
			settings["degrees"].Word, settings["direction"].Word, settings["home"].Word, settings.Number("shape", 1),
		},
		settings["sizes"].Word, settings.Number("bias", 0), 1 / settings.Number(ondo.Temperature, 1),
	}
	lik := m.likelihoods.get(key.likelihoodKey, func() *likelihood { return newLikelihood(m, key.likelihoodKey) })
	return &system{
		model: m, settings: settings.With("groups", ondo.Number(float64(groups))), key: key, groups: groups,
		beta: key.beta, lik: lik, prior: newSizePrior(key.sizes, groups, key.bias),
		local:      sync.OnceValue(func() []float64 { return m.evidence(groups) }),
		labellings: field.NewSpace(m.items, groups),
	}
}

// symmetric reports whether renaming the groups changes no weight.
func (s *system) symmetric() bool { return s.named() == 0 && s.key.sizes != Biased }

func (s *system) resized(groups int) *system { return s.newSystem(s.settings, groups) }

func (s *system) Settings() ondo.Settings { return s.settings }

// Cost is that of half a sweep, as the engines count it.
func (s *system) Cost() float64 {
	return float64(len(s.Neighbour)) + float64(s.items*(40+6*s.groups*s.groups))
}

// Observations implements [ondo.Observer], with the items of each pair and its outcome.
func (s *system) Observations() []float64 {
	numbers := make([]float64, 0, len(s.Neighbour))
	for item := range int32(s.items) {
		for end := s.Start[item]; end < s.Start[item+1]; end++ {
			if s.Neighbour[end] < item {
				continue
			}
			numbers = append(numbers, float64(item)*float64(s.items)+float64(s.Neighbour[end]))
			o := s.outcome(end)
			if s.kind == Wins || s.extra > 0 {
				numbers = append(numbers, o.won, o.lost, o.extra)
			}
			if s.lik.direction != nil {
				numbers = append(numbers, o.sent-o.received)
			}
		}
	}
	return slices.Concat(append([][]float64{numbers}, s.data.Evidence.Columns...)...)
}

// Phases implements [ondo.Phased]: they are the numbers of groups that are occupied.
func (s *system) Phases() []ondo.PhaseName { return groupPhases(s.groups) }

func groupPhases(most int) []ondo.PhaseName {
	phases := make([]ondo.PhaseName, most)
	for i := range phases {
		phases[i] = ondo.PhaseName{Key: strconv.Itoa(i + 1), Words: prose.Count(i+1, "group"), Order: float64(i + 1)}
	}
	return phases
}

func (s *system) PhaseOf(draw []float64) int { return occupied(s.sizesOf(draw)) - 1 }

func (s *system) sizesOf(draw []float64) []float64 {
	sizes := make([]float64, s.groups)
	for _, r := range s.labellings.Unpack(nil, draw) {
		sizes[r]++
	}
	return sizes
}

// LogPrior and LogLikelihood implement [ondo.Density].
func (s *system) LogPrior(draw []float64) float64 { return s.prior.log(s.sizesOf(draw)) }

func (s *system) LogLikelihood(draw []float64) float64 {
	labels := s.labellings.Unpack(nil, draw)
	return s.logLikelihood(labels, newTally(s.groups).count(s.network, labels))
}

func (s *system) logLikelihood(labels []uint8, t *tally) float64 {
	total, _ := s.lik.log(t)
	return total + s.evidenceFor(labels)
}

func (s *system) evidenceFor(labels []uint8) (total float64) {
	if local := s.local(); local != nil {
		for item, r := range labels {
			total += local[item*s.groups+int(r)]
		}
	}
	return total
}

// Parameters are those that renaming the groups leaves alone.
func (s *system) Parameters(chains [][][]float64) *ondo.Draws {
	draws := &ondo.Draws{Names: []string{"effective_groups", "log_likelihood"}}
	t, labels := newTally(s.groups), make([]uint8, s.items)
	for _, chain := range chains {
		var values [][]float64
		for _, draw := range chain {
			t.count(s.network, s.labellings.Unpack(labels, draw))
			effective := float64(s.items) * float64(s.items) / floats.Dot(t.sizes, t.sizes)
			// Rounding keeps a constant from looking like a quantity that does not mix.
			values = append(values, []float64{effective, rounded(s.logLikelihood(labels, t))})
		}
		draws.Chains = append(draws.Chains, values)
	}
	return draws
}

// The most labellings that are enumerated if asked, which takes seconds, and by choice, which is instant.
const mostEnumeration, quickEnumeration = 1 << 22, 1 << 16

// Solvable implements [exact.System].
func (s *system) Solvable() bool { return s.labellings.Configurations() <= mostEnumeration }

// enumerate visits every labelling, with its log weight and log-likelihood.
func (s *system) enumerate(ctx context.Context, visit func(labels []uint8, t *tally, logWeight, logLik float64)) error {
	t := newTally(s.groups)
	return s.labellings.Each(ctx, func(labels []uint8) {
		logLik := s.logLikelihood(labels, t.count(s.network, labels))
		visit(labels, t, s.prior.log(t.sizes)+s.beta*logLik, logLik)
	})
}

// Solve implements [exact.System].
func (s *system) Solve(ctx context.Context) (ondo.Weights, error) {
	weights := slices.Repeat(ondo.Weights{{Log: math.Inf(-1)}}, s.groups)
	return weights, s.enumerate(ctx, func(_ []uint8, t *tally, logWeight, logLik float64) {
		w := &weights[occupied(t.sizes)-1]
		w.Log = numerics.LogAdd(w.Log, logWeight)
		share, offset := math.Exp(logWeight-w.Log), logLik-w.Mean
		w.Mean, w.Variance = w.Mean+share*offset, (1-share)*(w.Variance+share*offset*offset)
	})
}
