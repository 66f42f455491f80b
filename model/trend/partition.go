package trend

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// partitions is the set of all ways to cut some knots into segments. A knot's count is
// its precision times noise.
type partitions struct {
	knots
	noise, rate float64
	// variance and sloped are the prior of one segment; see [simd.LinePoint].
	variance, sloped float64
	// merge lets improbable starts that are close together count as one.
	merge bool
}

const (
	// exactKnots is the longest series in which no starts are merged.
	exactKnots = 2000
	// Starts are thinned every thinEvery knots, and a checkpoint kept every stretch.
	thinEvery = 32
	stretch   = 256
	// Starts may merge if they are closer than a 2^mergeShift-th of their age, unless
	// their share of the weight is above unmerged.
	mergeShift = 3
	unmerged   = 1e-3
)

// frontier is the forward message: each possible start of the current segment, with
// the regression since then and the weight of all that went before.
type frontier struct {
	lines  simd.Lines
	starts []int32
	// both and sloped are the starts' weights at the last knot, which sum to total, or
	// in the max-product ring have it as their greatest.
	both, sloped []float64
	total        float64
	// log is the logarithm of the weight of all partitions so far, without the factors
	// that they share.
	log float64
	// If recording is set, mergers lists those since the frontier was copied.
	recording bool
	mergers   []merger
}

// merger says that from a knot on, one start stands for another too, which then had
// some share of their weight.
type merger struct {
	knot, kept, dropped int32
	share               float64
}

func (f *frontier) copyFrom(other *frontier) {
	f.lines.CopyFrom(&other.lines)
	f.starts, f.log, f.mergers = append(f.starts[:0], other.starts...), other.log, f.mergers[:0]
}

// advance takes in knot i. The ring says whether partitions are summed or the best kept.
func (p *partitions) advance(f *frontier, ring transfer.Semiring, i int, logOdds float64) {
	count, fresh := len(f.starts), simd.Line{Time: p.time[i], Value: p.value[i], Log: f.log}
	if i > 0 {
		fresh.Log += logOdds
	}
	f.lines.Resize(count + 1)
	f.lines.Set(count, fresh)
	if f.starts = append(f.starts, int32(i)); len(f.both) < simd.Whole(count+1) {
		f.both, f.sloped = simd.Aligned(2*simd.Whole(count+1)), simd.Aligned(2*simd.Whole(count+1))
	}
	point := simd.LinePoint{Time: p.time[i], Value: p.value[i], Weight: p.count[i] / p.noise, Variance: p.variance, Reference: f.log, Sloped: p.sloped}
	sum, greatest := f.lines.Extend(point, f.both, f.sloped)
	if f.total = sum; ring == transfer.MaxProduct {
		f.total = greatest
	}
	if f.log += math.Log(f.total); (i+1)%thinEvery == 0 {
		p.thin(f, ring, i, logOdds)
	}
}

// thin drops the starts that are too far behind to recover: a rival can always start
// afresh, for the price of a change and of a new level and slope. It keeps both and
// sloped in step.
func (p *partitions) thin(f *frontier, ring transfer.Semiring, i int, logOdds float64) {
	lost := f.total * max(0x1p-290, 1e-10*math.Exp(min(0, logOdds))/(1+p.variance*float64(p.len())/p.noise))
	kept, heaviest := 0, 0.0
	for c, start := range f.starts {
		weight, line := f.both[c], f.lines.At(c)
		if weight < lost {
			continue
		}
		sloped := f.sloped[c]
		shift := max(0, bits.Len(uint(i-int(start)))-1-mergeShift)
		if last := kept - 1; p.merge && kept > 0 && f.starts[last]>>shift == start>>shift && min(weight, f.both[last]) < unmerged*f.total {
			// The heavier of the two stands for both.
			together, own, dropped := ring.Plus(weight, f.both[last]), weight, f.starts[last]
			if kept--; weight < heaviest {
				start, dropped = dropped, start
				line, sloped, own = f.lines.At(last), f.sloped[last], f.both[last]
			}
			if f.recording {
				f.mergers = append(f.mergers, merger{int32(i), start, dropped, 1 - own/together})
			}
			line.Log += math.Log(together / own)
			heaviest, weight, sloped = max(heaviest, weight), together, sloped*together/own
		} else {
			heaviest = weight
		}
		f.lines.Set(kept, line)
		f.starts[kept], f.both[kept], f.sloped[kept] = start, weight, sloped
		kept++
	}
	f.lines.Resize(kept)
	f.starts = f.starts[:kept]
}

func (p *partitions) logOdds() float64 { return math.Log(p.rate / (1 - p.rate)) }

// logShared is the part of every partition's log weight that the recursion leaves out.
func (p *partitions) logShared() float64 {
	n := float64(p.len())
	log := (n-1)*math.Log1p(-p.rate) - n*math.Log(2*math.Pi*p.noise)/2
	for _, count := range p.count {
		if count != 1 {
			log += math.Log(count) / 2
		}
	}
	return log
}

// sum is the forward pass: the log marginal likelihood, and a frontier for each stretch.
func (p *partitions) sum(ctx context.Context) (log float64, checkpoints []frontier) {
	var f frontier
	logOdds := p.logOdds()
	checkpoints = make([]frontier, (p.len()+stretch-1)/stretch)
	for i := range p.len() {
		if i%stretch == 0 {
			if checkpoints[i/stretch].copyFrom(&f); ctx.Err() != nil {
				break
			}
		}
		p.advance(&f, transfer.SumProduct, i, logOdds)
	}
	return f.log + p.logShared(), checkpoints
}

// best is the most probable partition, and its log joint density with the data.
func (p *partitions) best(ctx context.Context) (pieces []piece, log float64) {
	var f frontier
	logOdds, leader := p.logOdds(), 0
	from, sloped := make([]int32, p.len()), make([]bool, p.len())
	for i := range p.len() {
		if i%stretch == 0 && ctx.Err() != nil {
			break
		}
		if p.advance(&f, transfer.MaxProduct, i, logOdds); leader >= len(f.starts) || f.both[leader] != f.total {
			leader = slices.Index(f.both, f.total)
		}
		from[i], sloped[i] = f.starts[leader], 2*f.sloped[leader] > f.total
	}
	for to := p.len(); to > 0; to = int(from[to-1]) {
		pieces = append(pieces, piece{int(from[to-1]), to, sloped[to-1], 1})
	}
	slices.Reverse(pieces)
	return pieces, f.log + p.logShared()
}

// negligible is a probability of a change that is not followed back.
const negligible = 1e-12

// marginals gives the probability that a segment starts at each knot, and visits every
// possible segment, from the last end to the first.
func (p *partitions) marginals(ctx context.Context, checkpoints []frontier, visit func(piece)) []float64 {
	starts := make([]float64, p.len()+1)
	starts[p.len()] = 1
	f := frontier{recording: true}
	// A stretch's messages, one after another.
	var from []int32
	var both, sloped []float64
	var ends [stretch + 1]int
	logOdds := p.logOdds()
	for s := len(checkpoints) - 1; s >= 0 && ctx.Err() == nil; s-- {
		first, last := s*stretch, min(p.len(), (s+1)*stretch)
		for !p.merge && last > first && starts[last] < negligible {
			last--
		}
		f.copyFrom(&checkpoints[s])
		from, both, sloped = from[:0], both[:0], sloped[:0]
		var totals [stretch]float64
		for i := first; i < last; i++ {
			p.advance(&f, transfer.SumProduct, i, logOdds)
			from, both, sloped = append(from, f.starts...), append(both, f.both[:len(f.starts)]...), append(sloped, f.sloped[:len(f.starts)]...)
			ends[i-first+1], totals[i-first] = len(from), f.total
		}
		for to := last; to > first; to-- {
			scale := starts[to] / totals[to-first-1]
			for c := ends[to-first-1]; c < ends[to-first] && starts[to] >= negligible; c++ {
				if weight := scale * both[c]; weight > negligible/1000 {
					starts[from[c]] += weight
					visit(piece{int(from[c]), to, false, weight - scale*sloped[c]})
					visit(piece{int(from[c]), to, true, scale * sloped[c]})
				}
			}
			// What a start has gained since a merger is shared out again.
			for ; len(f.mergers) > 0 && int(f.mergers[len(f.mergers)-1].knot) == to-1; f.mergers = f.mergers[:len(f.mergers)-1] {
				m := f.mergers[len(f.mergers)-1]
				starts[m.dropped] = m.share * starts[m.kept]
				starts[m.kept] -= starts[m.dropped]
			}
		}
	}
	starts[0] = 0
	return starts[:p.len()]
}
