package alignment

import (
	"context"
	"fmt"
	"math"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// decisive is the evidence, in nats, that settles whether the sequences are related.
const decisive = 3

// kinship is the log likelihood ratio of common descent against chance, given the two
// lengths, so that like lengths count for nothing. Either may use the letters' own
// frequencies, so that a shared bias does not count either.
func (s *system) kinship(ctx context.Context, threads int) float64 {
	// The same gaps, after so many substitutions that no letter tells of its partner.
	const saturated = 1000
	chance, biased := s.evolution, s.evolution
	chance.time, chance.transitions = saturated, 1
	chance.insertion, chance.deletion = s.insertion*s.time/saturated, s.deletion*s.time/saturated
	biased.frequencies = s.observedFrequencies()
	price := s.price(len(s.frequencies) - 1)
	bias := -price
	for base, own := range biased.frequencies {
		bias += s.counts[1<<base] * math.Log(own/s.frequencies[base])
	}
	var descent, unrelated float64
	parallel.Do(threads,
		func() { unrelated = s.logEvidence(ctx, chance) + max(0, bias) },
		func() {
			descent = s.logEvidence(ctx, s.evolution)
			if bias > 0 {
				descent = max(descent, s.logEvidence(ctx, biased)-price)
			}
		})
	return descent - unrelated
}

// evidence is the log Bayes factor for common descent, once so many rates are learnt.
func (s *system) evidence(ctx context.Context, learnt, threads int) float64 {
	return s.kinship(ctx, threads) - s.price(learnt)
}

// price is Schwarz's, in nats, for some learnt numbers.
func (m *Model) price(learnt int) float64 { return float64(learnt) * math.Log(m.meanLength()) / 2 }

// Judge implements [ondo.Judge]. The phases are related and unrelated, and the evidence
// grows in proportion to the length.
func (s *system) Judge(r ondo.Request) *ondo.Phase {
	s = s.oriented(r.Context, r.Threads)
	ratio, price := s.kinship(r.Context, r.Threads), s.price(len(r.Learnt))
	evidence := ratio - price
	switch {
	case r.Context.Err() != nil || math.IsNaN(evidence) || math.IsInf(evidence, 0):
		return &ondo.Phase{Verdict: ondo.Unknown, Summary: "Common descent could not be weighed against chance."}
	case evidence > decisive && ratio > 2*price:
		return &ondo.Phase{Verdict: ondo.Stable, Summary: fmt.Sprintf(
			"The sequences are related: common descent leads chance by about %.0f nats, and would still lead with half their length.", evidence)}
	case evidence < -decisive && 2*ratio < price:
		return &ondo.Phase{Verdict: ondo.Stable, Summary: fmt.Sprintf(
			"The sequences show no sign of being related: chance leads common descent at these rates by about %.0f nats, so the alignment means little.", -evidence)}
	}
	phase := &ondo.Phase{Verdict: ondo.NearTransition, Summary: fmt.Sprintf(
		"Whether the sequences are related is in doubt: the evidence for common descent against chance is about %+.1f nats. Longer sequences may settle it.", evidence)}
	if ratio > 0 && price > 0 {
		even := math.Round(float64(s.Len()) * price / ratio)
		phase.Transitions = []ondo.Transition{{
			Along: ondo.Rows, At: map[string]float64{ondo.Rows: even}, Interval: [2]float64{even / 1.5, even * 1.5},
			Kind: "gradual", Below: "unrelated", Above: "related", Extrapolated: true,
		}}
	}
	return phase
}
