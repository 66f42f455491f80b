package alignment

import (
	"context"
	"math/bits"
	"slices"

	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// complement swaps A with T and C with G, which reverses the four bits.
func (b bases) complement() bases { return bases(bits.Reverse8(uint8(b)) >> 4) }

// reverseComplement is the pair with its second sequence read on the other strand.
func (m *Model) reverseComplement() *Model {
	other := &Model{names: m.names, first: m.first, strand: reverse, other: m}
	for _, set := range slices.Backward(m.second) {
		other.second = append(other.second, set.complement())
	}
	other.count()
	return other
}

// logEvidence is the log probability of the sequences. It is remembered, since the choice
// of the strand, the free energy and the verdict all need it.
func (m *Model) logEvidence(ctx context.Context, e evolution) float64 {
	if log, known := m.logEvidences.Load(e); known {
		return log.(float64)
	}
	log := m.whole().at(e, 1).logTotal(ctx, transfer.SumProduct)
	if ctx.Err() == nil {
		m.logEvidences.Store(e, log)
	}
	return log
}

// choosesStrand is true unless the strand is given.
func (s *system) choosesStrand() bool { return s.strandSetting() == auto }

// flipped is the system at the same rates on the other strand.
func (s *system) flipped() *system {
	other := *s
	other.Model = s.other
	if s.asked[frequenciesName].Word == observed {
		other.frequencies = other.observedFrequencies()
	}
	return &other
}

// score ranks strands. The given one has the benefit of any doubt that is not decisive.
func (s *system) score(ctx context.Context) float64 {
	log := s.logEvidence(ctx, s.evolution)
	if s.strand == reverse {
		return log - decisive
	}
	return log
}

// better is whichever of two systems has the higher score, or else the first.
func better(ctx context.Context, a, b *system, threads int) *system {
	var scoreA, scoreB float64
	parallel.Do(threads, func() { scoreA = a.score(ctx) }, func() { scoreB = b.score(ctx) })
	if scoreB > scoreA {
		return b
	}
	return a
}

// oriented is the system on the strand that is given, or else that suits its rates.
func (s *system) oriented(ctx context.Context, threads int) *system {
	if !s.choosesStrand() {
		return s
	}
	return better(ctx, s, s.flipped(), threads)
}

// learnRates gives the rates of the better strand. It searches the second only if the first
// leaves room for it, since a search is slowest where the sequences are unrelated.
func (s *system) learnRates(ctx context.Context, learnt []string, ring transfer.Semiring, threads int) evolution {
	learn := func(start *system) *system {
		end := *start
		end.evolution = start.newLearner(learnt, ring).learn(ctx, threads)
		return &end
	}
	start := s.oriented(ctx, threads)
	first := learn(start)
	if !s.choosesStrand() {
		return first.evolution
	}
	if first.oriented(ctx, threads) == first && first.evidence(ctx, len(learnt), threads) > decisive {
		return first.evolution
	}
	return better(ctx, first, learn(start.flipped()), threads).evolution
}
