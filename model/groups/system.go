package groups

import (
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/exact"
	"github.com/ondo-bayes/ondo/engine/exchange"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/field"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// system is the posterior over labellings into a number of groups, some of which may be
// empty. A draw is a labelling, packed by the field.
type system struct {
	*model
	settings ondo.Settings
	groups   int
	beta     float64
	lik      *likelihood
	prior    sizePrior
	// local[item*groups+r] is the evidence about single items; it gives nil if there is none.
	local func() []float64
	// labellings is the space of draws.
	labellings *field.Field
}

func (m *model) newSystem(settings ondo.Settings, groups int) *system {
	key := likelihoodKey{settings["degrees"].Word, settings.Number("shape", 1)}
	return &system{
		model: m, settings: settings.With("groups", ondo.Number(float64(groups))), groups: groups, beta: 1 / settings.Number(ondo.Temperature, 1),
		lik:   m.likelihoods.get(key, func() *likelihood { return newLikelihood(m, key.degrees, key.shape) }),
		prior: newSizePrior(settings["sizes"].Word, groups, settings.Number("bias", 0)),
		local: sync.OnceValue(func() []float64 { return m.evidence(groups) }), labellings: m.space(groups),
	}
}

// space is a field with no terms. It cannot fail, since the data have been checked.
func (m *model) space(groups int) *field.Field {
	graph, _ := field.NewGraph(m.items, nil)
	labellings, _ := field.New(field.Spec{Graph: graph, States: groups})
	return labellings
}

// symmetric reports whether renaming the groups changes no weight.
func (s *system) symmetric() bool { return s.named() == 0 && s.settings["sizes"].Word != Biased }

func (s *system) resized(groups int) *system { return s.newSystem(s.settings, groups) }

func (s *system) Settings() ondo.Settings { return s.settings }

// Cost is that of half a sweep, as the engines count it.
func (s *system) Cost() float64 {
	return float64(len(s.other)) + float64(s.items*(40+6*s.groups*s.groups))
}

// Engine implements [ondo.Preferrer]. On the way from the prior, clear groups among a few dozen
// items appear in a first-order transition, which replica exchange hardly crosses.
func (s *system) Engine() string {
	switch {
	case s.labellings.Configurations() <= quickEnumeration:
		return exact.Engine{}.Name()
	case s.items <= 12:
		return exchange.Engine{}.Name()
	case s.canJump() && s.beta == 1 && s.items <= 150 && s.Cost() <= 60_000:
		return jump.Engine{}.Name()
	case s.items <= 40 && s.met <= 300 && s.groups <= 8:
		return exchange.Engine{}.Name()
	}
	return meanfield.Belief.Name()
}

// Approximation implements [ondo.Approximate].
func (s *system) Approximation(string) *ondo.Approximation {
	if slices.ContainsFunc(s.lik.variants, func(v variant) bool { return v.corrected }) && s.groups > 1 {
		return &ondo.Approximation{Method: "taking degrees as known where they are corrected for"}
	}
	return nil
}

// Observations implements [ondo.Observer], with the items of each pair and its outcome.
func (s *system) Observations() []float64 {
	numbers := make([]float64, 0, len(s.other))
	for item := range int32(s.items) {
		for end := s.start[item]; end < s.start[item+1]; end++ {
			if o := s.outcome(end); s.other[end] > item {
				if numbers = append(numbers, float64(item)*float64(s.items)+float64(s.other[end])); s.outcomeOf != nil {
					numbers = append(numbers, o.won, o.lost, o.extra)
				}
			}
		}
	}
	return slices.Concat(append([][]float64{numbers}, s.data.Evidence.Columns...)...)
}

// Phases implements [ondo.Phased]: they are the numbers of groups that are occupied.
func (s *system) Phases() []ondo.PhaseName {
	phases := make([]ondo.PhaseName, s.groups)
	for i := range phases {
		phases[i] = ondo.PhaseName{Key: strconv.Itoa(i + 1), Words: prose.Count(i+1, "group"), Order: float64(i + 1)}
	}
	return phases
}

func (s *system) PhaseOf(draw []float64) int { return occupied(s.sizesOf(draw)) - 1 }

func occupied(sizes []float64) (groups int) {
	for _, size := range sizes {
		if size >= 0.5 {
			groups++
		}
	}
	return max(1, groups)
}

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
	draws := &ondo.Draws{Names: []string{"effective_groups", "log_likelihood"}, Chains: make([][][]float64, len(chains))}
	t, labels := newTally(s.groups), make([]uint8, s.items)
	for c, chain := range chains {
		for _, draw := range chain {
			t.count(s.network, s.labellings.Unpack(labels, draw))
			squares := 0.0
			for _, size := range t.sizes {
				squares += size * size
			}
			// Rounding keeps a constant from looking like a quantity that does not mix.
			logLik := math.Round(s.logLikelihood(labels, t)*1e6) / 1e6
			draws.Chains[c] = append(draws.Chains[c], []float64{float64(s.items) * float64(s.items) / squares, logLik})
		}
	}
	return draws
}
