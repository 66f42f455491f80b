package gibbs

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
)

// Marginaliser is a chain that can also move its parameters with the hidden variables summed out. Gibbs sampling
// creeps along directions in which those say much more than the data do, and such a move does not.
type Marginaliser interface {
	Chain
	// Point gives a draw's coordinates.
	Point(draw []float64) []float64
	// SweepWith is Sweep with a proposal to add a step to the point, which it judges by Metropolis's rule.
	SweepWith(step []float64) (logLik float64, accepted bool)
}

// evolving proposes steps by differential evolution (ter Braak and Vrugt 2008). It takes the difference of two
// batch means, and not of two draws: averaging removes the directions that mix well, and leaves the slow ones.
type evolving struct {
	Marginaliser
	rng *rand.Rand
	// means are those of all the runs, and nil until they have some.
	means [][]float64
	// logScale is tuned by Robbins and Monro's rule, ever more slowly.
	logScale, proposals float64
}

func (e *evolving) Sweep() float64 {
	const wantedAcceptance = 0.25
	if len(e.means) < 2 {
		return e.Marginaliser.Sweep()
	}
	from := e.rng.IntN(len(e.means))
	to := (from + 1 + e.rng.IntN(len(e.means)-1)) % len(e.means)
	step := floats.SubTo(make([]float64, len(e.means[to])), e.means[to], e.means[from])
	floats.Scale(math.Exp(e.logScale), step)
	logLik, accepted := e.SweepWith(step)
	surplus := -wantedAcceptance
	if accepted {
		surplus++
	}
	e.proposals++
	e.logScale += surplus / math.Sqrt(e.proposals)
	return logLik
}

// evolve gives the chains new batch means each time that the runs have doubled. A system that needs no more than a
// first look is spared the proposals.
func (s *sampler) evolve() {
	const leastSweeps, batchesEach = 64, 2
	if _, ok := s.chains[0].(*evolving); !ok || s.sweeps < max(leastSweeps, 2*s.evolved) {
		return
	}
	means := make([][][]float64, len(s.chains))
	parallel.For(s.threads, len(s.chains), func(_, run int) {
		draws, _ := s.Kept(run)
		for batch := range slices.Chunk(draws, len(draws)/batchesEach+1) {
			points := lists.Map(batch, s.chains[run].(*evolving).Point)
			means[run] = append(means[run], numerics.Average(make([]float64, len(points[0])), points))
		}
	})
	all := slices.Concat(means...)
	for _, chain := range s.chains {
		chain.(*evolving).means = all
	}
	s.evolved = s.sweeps
}
