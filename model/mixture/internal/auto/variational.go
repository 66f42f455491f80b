package auto

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/family"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// optimum is a variational posterior on its way down. Its slices are replaced, and never changed.
type optimum struct {
	*Model
	// stats give the parameters' distribution, and next is the plain update from them.
	stats, next []float64
	// bound is the variational free energy, and logPrior that of the structure. gain is what the last step took off.
	bound, logPrior, gain float64
}

// energy is what a search makes least.
func (o *optimum) energy() float64 { return o.bound - o.logPrior }

// on is the optimum with another model of the same structure and data.
func (o *optimum) on(m *Model) *optimum {
	copied := *o
	copied.Model = m
	return &copied
}

func byEnergy(a, b *optimum) int { return cmp.Compare(a.energy(), b.energy()) }

// leastSize is the expected number of rows below which a cluster counts as empty.
const leastSize = 0.5

// evaluate returns the optimum at some stats. Its bound is +Inf if no rows could give them.
func (w *Worker) evaluate(stats []float64, visit visitor) *optimum {
	o, eta := &optimum{Model: w.Model, stats: stats, next: w.NewVector(), gain: math.Inf(1)}, w.NewVector()
	o.bound = w.Expected(eta, stats)
	if !math.IsNaN(o.bound) {
		o.bound -= w.pass(o.next, eta, visit)
	}
	if !numerics.Finite(o.bound) {
		o.bound, o.next, o.gain = math.Inf(1), stats, 0
	}
	return o
}

// emptying reports whether the next step would leave a cluster without rows.
func (o *optimum) emptying() bool { return floats.Min(o.Parts(o.next).Weights) < leastSize }

// climb takes up to so many steps of variational EM, or until one gains less than the precision. It adds
// Nesterov's momentum for as long as the bound falls.
func (w *Worker) climb(ctx context.Context, o *optimum, steps int, precision float64) *optimum {
	w.Use(o.Model)
	previous, run := o.next, 0.0
	for ; steps > 0 && o.gain >= precision && !o.emptying() && ctx.Err() == nil; steps-- {
		stats := slices.Clone(o.next)
		momentum := run / (run + 2)
		floats.Scale(1+momentum, stats)
		floats.AddScaled(stats, -momentum, previous)
		w.keepNonNegative(stats, o.next)
		stepped := w.evaluate(stats, nil)
		stepped.logPrior, stepped.gain = o.logPrior, o.bound-stepped.bound
		switch {
		case stepped.gain > 0 && (run == 0 || !stepped.emptying()):
			previous, o, run = o.next, stepped, run+1
		case run > 0:
			run = 0
		default:
			settled := *o
			settled.gain = 0
			return &settled
		}
	}
	return o
}

// keepNonNegative takes the momentum out of the counts that it would make negative.
func (w *Worker) keepNonNegative(stats, plain []float64) {
	parts, plainParts := w.Parts(stats), w.Parts(plain)
	restore := func(counts, plain []float64) {
		for i, count := range counts {
			if count < 0 {
				counts[i] = plain[i]
			}
		}
	}
	for j := range w.Clusters() {
		restore(w.Cluster(stats, j)[:w.own.Counts()], w.Cluster(plain, j))
	}
	restore(parts.Shared[:w.shared.Counts()], plainParts.Shared)
	restore(parts.Wild, plainParts.Wild)
}

// settle evaluates some stats under priors that are learnt from them, or under the model's own if it is held.
func (w *Worker) settle(m *Model, stats []float64, held bool) *optimum {
	if !held {
		s := m.Structure
		s.Own, s.Shared = s.Own.Learn(m.Parts(stats).Own), s.Shared.Learn(m.Parts(stats).Shared)
		m = m.with(s)
	}
	w.Use(m)
	o := w.evaluate(stats, nil)
	if logPrior := m.logPrior(stats); numerics.Finite(logPrior) {
		o.logPrior = logPrior
	} else {
		o.bound = math.Inf(1)
	}
	return o
}

// relearn takes a step in every hyperparameter.
func (w *Worker) relearn(o *optimum) *optimum {
	if o.emptying() {
		return w.settle(o.Model, o.stats, false)
	}
	w.Use(o.Model)
	own, shared := w.ownDistances[:], w.sharedDistances[:]
	stepped := w.evaluate(o.next, func(w *Worker, s span, _ int) {
		own[s.index].Add(&w.ownPass, w.shares)
		shared[s.index].Add(&w.sharedPass, w.tame)
	})
	s := o.Structure
	s.Own.Tails, s.Shared.Tails = family.BetterTails(s.Own.Tails, own), family.BetterTails(s.Shared.Tails, shared)
	if stepped.emptying() {
		stepped = o
	}
	return w.settle(o.with(s), stepped.next, false)
}

// allocation is the rows' shares in some clusters. What is left of a row's weight is wild.
type allocation struct {
	shares [][]float64
	// ownPrecisions and sharedPrecisions are each row's mean under Student's t.
	ownPrecisions, sharedPrecisions []float64
}

// allocation gives an optimum's, without one cluster unless that is negative.
func (w *Worker) allocation(o *optimum, without int) allocation {
	w.Use(o.Model)
	eta, k := w.NewVector(), o.Clusters()
	w.Expected(eta, o.stats)
	if without >= 0 {
		w.Parts(eta).Weights[without] = -math.MaxFloat32
	}
	a := allocation{ownPrecisions: o.data.NewColumn(), sharedPrecisions: o.data.NewColumn()}
	a.shares = lists.Make(k, func(int) []float64 { return o.data.NewColumn() })
	w.pass(w.NewVector(), eta, func(w *Worker, _ span, t int) {
		own, shared := a.ownPrecisions[t*tile:][:w.width], a.sharedPrecisions[t*tile:][:w.width]
		for j, shares := range a.shares {
			copy(shares[t*tile:], w.Share(j))
			if o.Own.Tails > 0 {
				floats.Add(own, w.ownPass.Scaled(j))
			}
		}
		if o.Shared.Tails > 0 {
			copy(shared, w.sharedPass.Scaled(0))
		}
		for i, tame := range w.tame[:w.width] {
			own[i], shared[i] = meanPrecision(own[i], tame), meanPrecision(shared[i], tame)
		}
	})
	if without >= 0 {
		a.shares = slices.Delete(a.shares, without, without+1)
	}
	return a
}

// meanPrecision is 1 for a row that has none.
func meanPrecision(scaled, share float64) float64 {
	if !(scaled > 0) {
		return 1
	}
	return scaled / share
}

// tame is the rows' shares in all the clusters.
func (a allocation) tame() []float64 {
	total := slices.Clone(a.shares[0])
	for _, shares := range a.shares[1:] {
		floats.Add(total, shares)
	}
	return total
}

// statsOf sums an allocation's features under a model, whose priors may be still unlearnt.
func (w *Worker) statsOf(m *Model, a allocation) []float64 {
	stats := m.NewVector()
	w.inSpans(m, stats, func(w *Worker, s span, stats []float64) float64 {
		w.begin(m)
		for t := s.from; t < s.to; t++ {
			w.Load(t)
			for j, shares := range a.shares {
				copy(w.Share(j), shares[t*tile:])
			}
			w.count(m, stats, m.data.Weights[t*tile:][:w.width])
			w.ownPass.AddUnweighed(w.shares, a.ownPrecisions)
			w.sharedPass.AddUnweighed(w.tame, a.sharedPrecisions)
		}
		w.drain(m, stats)
		return 0
	})
	return stats
}

// carry takes an optimum to other rows.
func (w *Worker) carry(o *optimum, to *Model, held bool) *optimum {
	w.Use(o.Model)
	eta, stats := w.NewVector(), w.NewVector()
	w.Expected(eta, o.stats)
	w.Use(to)
	w.pass(stats, eta, nil)
	return w.settle(to, stats, held)
}
