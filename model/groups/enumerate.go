package groups

import (
	"context"
	"math"

	"github.com/ondo-bayes/ondo"
)

// Numbers of labellings: the most that are enumerated if asked, and by choice.
const (
	mostEnumeration  = 1 << 22
	quickEnumeration = 1 << 16
)

// Solvable implements exact.System.
func (s *system) Solvable() bool { return s.labellings.Configurations() <= mostEnumeration }

// enumerate visits every labelling, with its log weight and log-likelihood.
func (s *system) enumerate(ctx context.Context, visit func(labels []uint8, t *tally, logWeight, logLik float64)) error {
	t := newTally(s.groups)
	return s.labellings.Each(ctx, func(labels []uint8, _, _ float64) {
		logLik := s.logLikelihood(labels, t.count(s.network, labels))
		visit(labels, t, s.prior.log(t.sizes)+s.beta*logLik, logLik)
	})
}

// Solve implements exact.System.
func (s *system) Solve(ctx context.Context) (ondo.Weights, error) {
	weights := make(ondo.Weights, s.groups)
	for i := range weights {
		weights[i].Log = math.Inf(-1)
	}
	return weights, s.enumerate(ctx, func(_ []uint8, t *tally, logWeight, logLik float64) {
		w := &weights[occupied(t.sizes)-1]
		w.Log = logAdd(w.Log, logWeight)
		share, offset := math.Exp(logWeight-w.Log), logLik-w.Mean
		w.Mean += share * offset
		w.Variance = (1 - share) * (w.Variance + share*offset*offset)
	})
}

func logAdd(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }
