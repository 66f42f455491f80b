package groups

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/assign"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/parallel"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// division is where one search has ended, with draws from the posterior around it.
type division struct {
	groups int
	energy float64
	draws  [][]uint8
}

// divisions are those of independent searches, from the least free energy up.
type divisions []division

// searchCount is even, so that two threads share the searches.
const searchCount = 6

// search makes the independent searches. They start from a fixed point with few groups, since faint ones hardly
// emerge from a single group. If the context ends, they give what they have.
func (f *solution) search(ctx context.Context, o ondo.Options) divisions {
	found := make(divisions, searchCount)
	parallel.For(o.Threads, len(found), func(_, i int) {
		b := f.newBlocked(f.labels(), simd.NewRand(o.Stream("merge-split", i)))
		found[i] = b.descend(ctx).sample(ctx)
	})
	slices.SortStableFunc(found, func(a, b division) int { return cmp.Compare(a.energy, b.energy) })
	return found
}

// descend splits groups, lets the items settle and merges groups, until some such cycles in a row have not lowered
// the free energy. A cycle that raises it is kept, since that leads out of a local optimum.
func (b *blocked) descend(ctx context.Context) *blocked {
	const settlingSweeps, idleCycles, mostCycles = 12, 7, 45
	best, labels, least := b.system, slices.Clone(b.labels), math.Inf(1)
	for cycle, last := 0, 0; cycle < min(mostCycles, last+idleCycles+1) && ctx.Err() == nil; cycle++ {
		b = b.split()
		for sweep := 0; sweep < settlingSweeps && ctx.Err() == nil; sweep++ {
			b.sweep(nil)
		}
		if ctx.Err() != nil {
			break
		}
		var energy float64
		if b, energy = b.merged(); energy < least {
			best, labels, least, last = b.system, slices.Clone(b.labels), energy, cycle
		}
	}
	return best.newBlocked(labels, b.rng)
}

// sample keeps the number of groups. It gives one draw at least.
func (b *blocked) sample(ctx context.Context) division {
	const draws = 16
	d := division{groups: b.groups}
	for len(d.draws) < draws && (d.draws == nil || ctx.Err() == nil) {
		b.drawAccount()
		b.sweep(nil)
		d.energy += b.energy(b.overlaps())
		d.draws = append(d.draws, slices.Clone(b.labels))
	}
	d.energy /= float64(len(d.draws))
	return d
}

func (found divisions) groups() []float64 {
	return lists.Map(found, func(d division) float64 { return float64(d.groups) })
}

// groupsPredictive is Student's distribution of the number of groups that another search would find.
func (found divisions) groupsPredictive() distuv.StudentsT {
	const leastSD = 0.1 // for searches that all agree
	count := float64(len(found))
	mean, sd := stat.MeanStdDev(found.groups(), nil)
	return distuv.StudentsT{Mu: mean, Sigma: max(leastSD, sd) * math.Sqrt(1+1/count), Nu: count - 1}
}

// groupsRange holds at least 95% of that, and every search's number.
func (found divisions) groupsRange() []int {
	p, groups := found.groupsPredictive(), found.groups()
	least, most := min(p.Quantile(0.025), floats.Min(groups)), max(p.Quantile(0.975), floats.Max(groups))
	if floats.Min(groups) < floats.Max(groups) {
		least, most = math.Floor(least), math.Ceil(most)
	}
	return []int{max(1, int(math.Round(least))), min(ondo.MaxSize, int(math.Round(most)))}
}

// weights rounds it to each number of groups from 1. The two ends take what lies beyond them.
func (found divisions) weights() ondo.Weights {
	p := found.groupsPredictive()
	return lists.Make(ondo.MaxSize, func(i int) ondo.Weight {
		low, high := float64(i)+0.5, float64(i)+1.5
		switch i {
		case 0:
			low = math.Inf(-1)
		case ondo.MaxSize - 1:
			high = math.Inf(1)
		}
		return ondo.Weight{Log: math.Log(max(1e-15, p.CDF(high)-p.CDF(low)))}
	})
}

// dissent is how often a search places an item elsewhere when all the others are of one mind about it.
func (found divisions) dissent(e ensemble) float64 {
	var trials, misses float64
	for item := range e.labels[0] {
		var first int
		var agreeing [ondo.MaxSize]int
		for _, d := range found {
			own := lists.Column(e.labels[first:first+len(d.draws)], item)
			if first += len(own); slices.Min(own) == slices.Max(own) {
				agreeing[own[0]]++
			}
		}
		switch most := slices.Max(agreeing[:]); most {
		case len(found):
			trials += float64(most)
		case len(found) - 1:
			group := uint8(slices.Index(agreeing[:], most))
			elsewhere := lists.Count(e.labels, func(labels []uint8) bool { return labels[item] != group })
			trials, misses = trials+1, misses+float64(elsewhere*len(found))/float64(len(e.labels))
		}
	}
	return misses / (trials + 1)
}

// ensemble has the draws of all the searches alike, in the groups of the best. Those that another search has in
// excess join the ones that they overlap most.
func (found divisions) ensemble() (e ensemble) {
	lead := found[0]
	for _, d := range found {
		k := max(lead.groups, d.groups)
		overlaps, to := make([]float64, k*k), make([]int, k)
		for i, labels := range d.draws {
			for item, name := range lead.draws[i%len(lead.draws)] {
				overlaps[int(labels[item])*k+int(name)]++
			}
		}
		new(assign.Solver).Best(to, slices.Clone(overlaps))
		for r, name := range to {
			if name >= lead.groups {
				to[r] = floats.MaxIdx(overlaps[r*k:][:lead.groups])
			}
		}
		for _, labels := range d.draws {
			e.labels = append(e.labels, renamed(slices.Clone(labels), to))
			e.weights = append(e.weights, 1/float64(len(found)*len(d.draws)))
		}
	}
	return e
}
