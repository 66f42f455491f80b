package boltzmann

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// population is the free phase by Monte Carlo. As the machine changes, its walkers are
// reweighted, resampled and swept, which keeps distant modes in proportion where sweeps
// alone would not.
type population struct {
	machine
	threads int
	flocks  []*flock
}

// flock is one independent run.
type flock struct {
	rng     *simd.Rand
	walkers []pattern
	// logs has the walkers' log weights, and logZ estimates the log partition function.
	logs []float64
	logZ float64
}

// flocks is the usual number of them.
const flocks = 8

// newPopulation starts at the machine like m whose terms are all zero.
func newPopulation(m machine, count, size int, o ondo.Options) *population {
	p := &population{machine: m.with(make([]float64, len(m.terms))), threads: o.Threads}
	for i := range count {
		rng := o.Stream("flock", i)
		f := &flock{rng: simd.NewRand(rng), walkers: make([]pattern, size), logZ: float64(m.units()) * math.Ln2}
		for w := range f.walkers {
			f.walkers[w] = rng.Uint64() >> (64 - m.visible)
		}
		f.logs, p.flocks = p.logWeights(f.walkers), append(p.flocks, f)
	}
	return p
}

func (p *population) size() int { return len(p.flocks) * len(p.flocks[0].walkers) }

func (p *population) logZ() (mean float64) {
	for _, f := range p.flocks {
		mean += f.logZ / float64(len(p.flocks))
	}
	return mean
}

func (p *population) inParallel(do func(i int, f *flock)) {
	parallel.For(p.threads, len(p.flocks), func(_, i int) { do(i, p.flocks[i]) })
}

// reweighted is a population's view of another machine.
type reweighted struct {
	// For each flock: its walkers' shares, and the logarithm of their mean weight.
	shares [][]float64
	logs   []float64
	// effective is the share of the walkers that still count.
	effective float64
}

// reweigh raises each walker's change of weight to a power.
func (p *population) reweigh(m machine, power float64) reweighted {
	r := reweighted{shares: make([][]float64, len(p.flocks)), logs: make([]float64, len(p.flocks))}
	p.inParallel(func(i int, f *flock) {
		r.shares[i] = m.logWeights(f.walkers)
		floats.Sub(r.shares[i], f.logs)
		floats.Scale(power, r.shares[i])
		r.logs[i] = numerics.Softmax(r.shares[i]) - math.Log(float64(len(f.walkers)))
	})
	for _, shares := range r.shares {
		r.effective += 1 / floats.Dot(shares, shares) / float64(p.size())
	}
	return r
}

func (r reweighted) logMean() float64 {
	return floats.LogSumExp(r.logs) - math.Log(float64(len(r.logs)))
}

// leastEffective bounds how far the walkers are reweighted at once.
const leastEffective = 0.6

func (p *population) logRatio(m machine) float64 {
	if r := p.reweigh(m, 1); r.effective > leastEffective {
		return r.logMean()
	}
	return math.NaN()
}

// bridge is the log partition function of another population's machine, less that of
// this one's, by way of the distribution halfway between. Their hidden units may differ.
func (p *population) bridge(other *population) float64 {
	return p.reweigh(other.machine, 0.5).logMean() - other.reweigh(p.machine, 0.5).logMean()
}

// follow anneals, in as many stages as the distance needs.
func (p *population) follow(ctx context.Context, target machine) {
	for share := 1.0; ctx.Err() == nil; {
		next := target
		if share < 1 {
			next = p.moved(share, floats.SubTo(make([]float64, len(p.terms)), target.terms, p.terms))
		}
		r := p.reweigh(next, 1)
		if r.effective < leastEffective {
			share /= 2
			continue
		}
		p.machine = next
		p.inParallel(func(i int, f *flock) {
			f.logZ += r.logs[i]
			f.resample(r.shares[i])
			f.sweep(next)
		})
		if share == 1 {
			return
		}
		share = min(1, 1.2*share/(1-share))
	}
}

// mark returns a function that goes back to the present machine and walkers.
func (p *population) mark() func() {
	machine, saved := p.machine, make([]flock, len(p.flocks))
	for i, f := range p.flocks {
		saved[i] = *f
	}
	return func() {
		p.machine = machine
		for i, f := range p.flocks {
			*f = saved[i]
		}
	}
}

// multiply repeats every walker. The next sweeps part the copies.
func (p *population) multiply(times int) {
	for _, f := range p.flocks {
		f.walkers, f.logs = slices.Repeat(f.walkers, times), slices.Repeat(f.logs, times)
	}
}

// resample is systematic, so that equal shares change nothing.
func (f *flock) resample(shares []float64) {
	old, size := f.walkers, float64(len(shares))
	f.walkers = make([]pattern, len(old))
	from, ahead := 0, shares[0]*size-f.rng.Float64()
	for to := range f.walkers {
		for ; ahead < 0 && from+1 < len(old); ahead += shares[from] * size {
			from++
		}
		f.walkers[to] = old[from]
		ahead--
	}
}

func (p *population) means() [][]float64 {
	means := make([][]float64, len(p.flocks))
	p.inParallel(func(i int, f *flock) {
		means[i] = p.meanProducts(f.walkers, nil)
	})
	return means
}

// leading takes walkers until it has so many distinct patterns.
func (p *population) leading(most int) (walkers []pattern) {
	for seen := map[pattern]bool{}; len(walkers) < p.size() && len(seen) < most; {
		walker := p.flocks[len(walkers)%len(p.flocks)].walkers[len(walkers)/len(p.flocks)]
		walkers, seen[walker] = append(walkers, walker), true
	}
	return walkers
}

// tally merges the patterns that repeat.
func tally(patterns []pattern) completion {
	all, places := completion{}, map[pattern]int{}
	for _, p := range patterns {
		if _, known := places[p]; !known {
			places[p], all.patterns, all.shares = len(places), append(all.patterns, p), append(all.shares, 0)
		}
		all.shares[places[p]] += 1 / float64(len(patterns))
	}
	return all
}

func (p *population) each(visit func(pattern, float64)) {
	for _, f := range p.flocks {
		for _, walker := range f.walkers {
			visit(walker, 1/float64(p.size()))
		}
	}
}
