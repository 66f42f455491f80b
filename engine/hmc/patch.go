package hmc

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// plain is the misfit up to which one normal serves a mode.
	plain       = 1.1
	mostPatches = 16
	spanWeight  = 0.08
	// patchDraws bounds the draws spent on patches, for each unit of misfit: about half
	// of what the ladder would spend on it.
	patchDraws = 1500
)

// quilt is a mixture of normals that is being fitted to a bent or skewed mode.
type quilt struct {
	normals    []*normal
	logWeights []float64
	core       []int
	fitting    fitting
	rng        *rand.Rand
	// most bounds the number of patches.
	most int
}

func (t *troupe) quilt() *quilt {
	q := &quilt{most: mostPatches, logWeights: t.logWeights, core: t.charts[0].normal.core, fitting: t.space.fitting(), rng: t.walkers[0].rng}
	if q.core == nil {
		q.core = chooseCore(t.space, t.charts[0].funnel.leaves)
	}
	for _, c := range t.charts {
		q.normals = append(q.normals, c.normal)
	}
	return q
}

// enough is the number of draws that a patch wants, and least the number that it needs.
func (q *quilt) enough() int { return 3*len(q.core) + 32 }
func (q *quilt) least() int  { return 2*len(q.core) + 8 }

// afterCut is for the first fit of a new patch.
var afterCut = fitting{widest: 2, cut: true}

// adopt makes a quilt's normals the troupe's charts.
// A last one spans all the draws, since patches have thin tails.
func (t *troupe) adopt(q *quilt, sights []sight) {
	old := t.charts[0]
	t.reference = &reference{logWeights: slices.Clone(q.logWeights), rough: t.rough, symmetry: t.symmetry}
	for _, n := range q.normals {
		t.charts = append(t.charts, old.around(old.funnel, n, true))
	}
	if whole := (fitting{}).fit(sights, q.core); whole != nil {
		floats.AddConst(math.Log1p(-spanWeight), t.logWeights)
		t.charts, t.logWeights = append(t.charts, old.around(old.funnel, whole, true)), append(t.logWeights, math.Log(spanWeight))
	}
}

// patch covers a mode with more and more normals, for as long as fresh draws show
// that to help. Each is also a chart that suits its own stretch of the mode.
func (t *troupe) patch(ctx context.Context, best *mode) *mode {
	if t.space.smooth == 0 || t.space.rough() {
		return best
	}
	q, funnel := t.quilt(), t.charts[0].funnel
	sights, most := funnel.sights(t.draws), patchDraws*min(4, best.misfit)
	for strikes := 0; strikes < 2 && best.misfit > plain && len(q.normals) < mostPatches && ctx.Err() == nil; {
		wanted := 3 * len(q.normals) * q.enough()
		if float64(wanted) > most {
			break
		}
		if moves := (wanted - len(sights)) / len(t.walkers); moves > 0 {
			t.rehearse(ctx, moves, false)
			sights = append(sights, funnel.sights(t.draws)...)
		}
		if ctx.Err() != nil {
			break
		}
		q.split(sights)
		for range 3 {
			q.improve(sights)
		}
		t.adopt(q, sights)
		t.rehearse(ctx, 16+4*len(q.normals), false)
		sights = append(sights, funnel.sights(t.draws)...)
		if next := t.weigh(t.reference); next.misfit < 0.9*t.weigh(best.reference).misfit {
			best = next
		} else if strikes++; len(q.core) < t.space.smooth {
			break
		}
	}
	return best
}

// refresh fits a patched mode anew, after a change of system.
func (t *troupe) refresh(ctx context.Context) *mode {
	q := t.quilt()
	t.rehearse(ctx, 3*len(q.normals)*q.enough()/2/len(t.walkers), false)
	sights := t.charts[0].funnel.sights(t.draws)
	for range 2 {
		q.improve(sights)
	}
	t.adopt(q, sights)
	t.rehearse(ctx, 8, false)
	return t.weigh(t.reference)
}

// deal gives each draw to a patch at random, by their shares of the density there. A
// patch's draws then come from the posterior times its share, whose gradient they get.
func (q *quilt) deal(sights []sight) [][]sight {
	size := len(sights[0].y)
	hands, logs, y := make([][]sight, len(q.normals)), make([]float64, len(q.normals)), make([]float64, size)
	scores, slope := slices.Collect(slices.Chunk(make([]float64, size*len(q.normals)), size)), make([]float64, size)
	for _, seen := range sights {
		for k, n := range q.normals {
			copy(y, seen.y)
			n.standardise(scores[k], y)
			logs[k] = q.logWeights[k] - floats.Dot(scores[k], scores[k])/2 - n.logVolume
		}
		total := floats.LogSumExp(logs)
		own := pick(q.rng, logs, total)
		seen.gradient, seen.log = slices.Clone(seen.gradient), seen.log-total
		for k, n := range q.normals {
			weight := -math.Exp(logs[k] - total)
			if k == own {
				weight++
			}
			if math.Abs(weight) > 1e-4 {
				n.slope(slope, scores[k])
				floats.AddScaled(seen.gradient, weight, slope)
			}
		}
		hands[own] = append(hands[own], seen)
	}
	return hands
}

// replace makes patches of those hands that can be fitted, unless none can.
func (q *quilt) replace(hands [][]sight, f fitting) {
	var normals []*normal
	var logs []float64
	for _, hand := range hands {
		if len(hand) < q.least() {
			continue
		}
		if n := f.fit(hand, q.core); n != nil {
			normals, logs = append(normals, n), append(logs, math.Log(float64(len(hand))))
		}
	}
	if normals != nil {
		floats.AddConst(-floats.LogSumExp(logs), logs)
		q.normals, q.logWeights = normals, logs
	}
}

// improve is one step of stochastic EM.
func (q *quilt) improve(sights []sight) { q.replace(q.deal(sights), q.fitting) }

// split halves each patch that has the draws for it, and still fits poorly.
func (q *quilt) split(sights []sight) {
	var hands [][]sight
	for k, hand := range q.deal(sights) {
		logs := make([]float64, len(hand))
		for i, seen := range hand {
			logs[i] = seen.log
		}
		if len(hand) < 2*q.enough() || stat.StdDev(logs, nil) < plain/2 || len(hands)+len(q.normals)-k >= q.most {
			hands = append(hands, hand)
			continue
		}
		j := q.seam(q.normals[k], hand)
		slices.SortStableFunc(hand, func(a, b sight) int { return cmp.Compare(a.y[j], b.y[j]) })
		hands = append(hands, hand[:len(hand)/2], hand[len(hand)/2:])
	}
	q.replace(hands, afterCut)
}

// seam picks the coordinate along which a normal fails most. What the normal leaves
// of the gradient then changes its slope from one side to the other, as in a funnel, or
// has a kink in the middle, as in a bend.
func (q *quilt) seam(n *normal, hand []sight) (best int) {
	size, count := len(n.centre), float64(len(hand))
	scores, left := make([][]float64, len(hand)), make([][]float64, len(hand))
	y, squares := make([]float64, size), make([]float64, size)
	for i, seen := range hand {
		scores[i], left[i] = make([]float64, size), make([]float64, size)
		copy(y, seen.y)
		n.standardise(scores[i], y)
		n.pull(left[i], seen.gradient)
		for k, u := range scores[i] {
			left[i][k] += u
			squares[k] += left[i][k] * left[i][k]
		}
	}
	most, column := 0.0, make([]float64, len(hand))
	for _, j := range q.core[:min(len(q.core), 40)] {
		for i, seen := range hand {
			column[i] = seen.y[j]
		}
		middle, width := quantile(column, 0.5), spread(column)
		turns, kinks, gain := make([]float64, size), make([]float64, size), 0.0
		for i, x := range column {
			side := math.Copysign(1, x-middle)
			floats.AddScaled(turns, side, floats.MulTo(y, left[i], scores[i]))
			floats.AddScaled(kinks, (min(3, math.Abs(x-middle)/width)-0.8)/0.6, left[i])
		}
		for k, sum := range squares {
			gain += math.Log1p(sum/count) * (turns[k]*turns[k] + kinks[k]*kinks[k]) / (sum + 1e-300)
		}
		if gain > most {
			best, most = j, gain
		}
	}
	return best
}
