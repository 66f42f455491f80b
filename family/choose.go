package family

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Chooser weighs the codings of one column at a time, with the rows' shares in the groups held. Its evidence only
// approximates the design's, so what it proposes should be fitted and compared. It serves one goroutine.
type Chooser struct {
	data   *Data
	design Design
	// shares and scaled have a padded row for each group: how much of each row is in it, and that times the
	// row's precision. total and totalScaled sum them over the groups.
	shares, scaled     [][]float64
	total, totalScaled []float64
	// logPrecisions is each row's total times half the log of its precision.
	logPrecisions []float64
	others        *regression
	trial         encoded
	squares       []float64
}

// NewChooser takes a padded row of shares for each group. precisions, unless nil, has each row's mean under
// Student's t.
func (d *Data) NewChooser(design Design, shares [][]float64, precisions []float64) *Chooser {
	n := d.Len()
	c := &Chooser{
		data: d, design: design.For(len(shares)), shares: shares, scaled: shares, total: padded(n), squares: padded(n),
		logPrecisions: padded(n), trial: encoded{values: padded(n), present: padded(n), offsets: padded(n)},
	}
	for _, group := range shares {
		floats.Add(c.total, group)
	}
	c.totalScaled = c.total
	if precisions != nil {
		times := func(group []float64) []float64 { return floats.MulTo(padded(n), group, precisions) }
		c.scaled, c.totalScaled = lists.Map(shares, times), times(c.total)
		simd.Log(c.logPrecisions, precisions[:n])
		floats.Mul(c.logPrecisions, c.total)
		floats.Scale(0.5, c.logPrecisions)
	}
	return c
}

// Choice is a coding with its log evidence and prior: Alone for the column by itself, and Joint given the
// design's other correlated columns.
type Choice struct {
	Coding
	Alone, Joint float64
}

// choices keeps the best by each of the two measures.
type choices struct{ alone, joint Choice }

func (c *choices) offer(choice Choice) {
	if choice.Alone > c.alone.Alone {
		c.alone = choice
	}
	if choice.Joint > c.joint.Joint {
		c.joint = choice
	}
}

// Recode searches a column's kinds and transforms, and returns the best by itself and given the others.
func (c *Chooser) Recode(now Coding) (alone, joint Choice) {
	best := c.start(now, true)
	for _, kind := range now.Variable.Kinds {
		plain := Coding{Column: now.Column, Variable: now.Variable, Kind: kind}
		switch {
		case plain.IsNormal():
			c.searchTransforms(&best, plain, now)
		case kind == Count:
			c.searchDispersions(&best, plain, now)
		case plain.mayHaveUnused():
			c.searchUnused(&best, plain)
		default:
			best.offer(c.Weigh(plain, true))
		}
	}
	return best.alone, best.joint
}

// BestAlone is a quick Recode for a column by itself, which tries each kind as plain as it can be.
func (c *Chooser) BestAlone(now Coding) Choice {
	best := c.start(now, false)
	for _, kind := range now.Variable.Kinds {
		if plain := (Coding{Column: now.Column, Variable: now.Variable, Kind: kind}); plain != now.key() {
			best.offer(c.Weigh(plain, false))
		}
	}
	return best.alone
}

// worthChange is the gain, in nats, below which a coding is kept. Smaller ones are within this approximation's error.
const worthChange = 1

func (c *Chooser) start(now Coding, joint bool) choices {
	current := c.Weigh(now, joint)
	current.Alone, current.Joint = current.Alone+worthChange, current.Joint+worthChange
	return choices{current, current}
}

// powers are those that a transform may have. The shift makes up for those between.
var powers = []float64{0, 0.25, 0.5}

// searchTransforms looks at a mild and a strong transform of each side, and refines the best if it has promise.
func (c *Chooser) searchTransforms(best *choices, plain, now Coding) {
	// A coarse look falls short of the best transform by up to so many nats for each row.
	const coarseLoss = 0.03
	identity, r := c.Weigh(plain, true), plain.bounds()
	best.offer(identity)
	margin := 4 + coarseLoss*c.data.Total
	isNewTie := plain.Kind == Tied && now.Kind != Tied && now.Transform.Side == 0
	if isNewTie && identity.Joint < best.joint.Joint-margin {
		return
	}
	lead := Choice{Joint: math.Inf(-1)}
	try := func(t Transform) (improved bool) {
		// Any closer, and the pole would raise the density of the values at the edge without limit, or the
		// densities at the steps would add up to more than 1.
		t.Shift = max(t.Shift, r.Gaps[t.edge()], 2*plain.Variable.Step)
		trial := plain
		trial.Transform = t
		if trial == lead.Coding {
			return false
		}
		choice := c.Weigh(trial, true)
		best.offer(choice)
		if improved = choice.Joint > lead.Joint; improved {
			lead = choice
		}
		return improved
	}
	if now.Kind == plain.Kind && now.Transform.Side != 0 {
		try(now.Transform)
	} else {
		try(Transform{Side: 1, Shift: 3 * r.Spread})
		try(Transform{Side: -1, Shift: 3 * r.Spread})
		try(Transform{Side: lead.Transform.Side, Shift: r.Spread / 3})
	}
	if lead.Joint > best.joint.Joint-margin {
		refineTransform(&lead.Transform, c.data.Total, try)
	}
}

// refineTransform is a pattern search on the shift and the power. try updates lead when it improves.
func refineTransform(lead *Transform, rows float64, try func(Transform) bool) {
	// A shift's logarithm is known to about 8/√rows; past mostMoves it is heading for no transform at all.
	const mostMoves = 6
	shifted := func(factor float64) Transform { return Transform{lead.Side, lead.Shift * factor, lead.Power} }
	for step := 1.0; step == 1 || step > 4/math.Sqrt(rows); step /= 2 {
		for _, factor := range []float64{math.Exp(step), math.Exp(-step)} {
			moves := 0
			for moves < mostMoves && try(shifted(factor)) {
				moves++
			}
			if moves > 0 {
				break
			}
		}
		// A higher power with a nearer pole has about the same skew.
		if at := slices.Index(powers, lead.Power); step == 1 {
			for at+1 < len(powers) && try(Transform{lead.Side, lead.Shift / 4, powers[at+1]}) {
				at++
			}
			if at > 0 {
				try(Transform{lead.Side, lead.Shift * 4, powers[at-1]})
			}
		}
	}
}

// The sizes of a negative binomial run from nearly all zeros to nearly Poisson's.
const leastDispersion, mostDispersion, firstDispersion = 0.02, 2000, 4

func (c *Chooser) searchDispersions(best *choices, plain, now Coding) {
	best.offer(c.Weigh(plain, true))
	size := now.Dispersion
	if size == 0 {
		size = firstDispersion
	}
	improve(size, leastDispersion, mostDispersion, func(size float64) float64 {
		plain.Dispersion = size
		choice := c.Weigh(plain, true)
		best.offer(choice)
		return choice.Alone
	})
}

// searchUnused lengthens a scale at either end for as long as that helps. Nobody may have chosen its last level,
// and a binomial that is cut short there would need a second group to make up for it. Beforehand, any ends are
// as likely as those that the rows happen to reach.
func (c *Chooser) searchUnused(best *choices, plain Coding) {
	// The levels of a scale are few, and a longer one is for the counts or the normal to describe.
	const mostUnused = 3
	start := c.Weigh(plain, true)
	best.offer(start)
	for _, side := range []int{-1, 1} {
		last := start
		for plain.Unused = side; plain.Unused*side <= mostUnused; plain.Unused += side {
			choice := c.Weigh(plain, true)
			if choice.Alone <= last.Alone {
				break
			}
			best.offer(choice)
			last = choice
		}
	}
}

// Weigh gives a coding's evidence, and only if asked that given the other columns.
func (c *Chooser) Weigh(coding Coding, joint bool) Choice {
	coding = coding.key()
	e := c.encode(coding)
	alone := coding.logPrior(c.data.Total) + simd.InnerProduct(c.total, e.offsets)
	if discrete := coding.discrete(c.design.Concentration); discrete != nil {
		stats := make([]float64, len(e.discrete))
		for _, group := range c.shares {
			for i, feature := range e.discrete {
				stats[i] = simd.InnerProduct(group, feature)
			}
			alone += discrete.LogMarginal(stats)
		}
	}
	if !coding.IsNormal() {
		return Choice{coding, alone, alone}
	}
	groups := c.moments(e)
	alone += c.normalEvidence(coding, groups) + simd.InnerProduct(c.logPrecisions, e.present)
	if !joint || !coding.canCorrelate() {
		return Choice{coding, alone, alone}
	}
	return Choice{coding, alone, alone + c.regression().gain(coding, e, groups)}
}

// encode keeps no encoding that has a parameter, since few of those are tried twice.
func (c *Chooser) encode(coding Coding) *encoded {
	values := c.data.Columns[coding.Column]
	switch {
	case coding.Dispersion != 0 || coding.Unused != 0:
		return coding.encode(values)
	case coding.Transform.Side == 0:
		return c.data.encode(coding)
	}
	coding.encodeNormal(&c.trial, values)
	untransformed := c.data.encode(Coding{Column: coding.Column, Variable: coding.Variable, Kind: coding.Kind})
	c.trial.discrete = untransformed.discrete
	if coding.Kind == Tied {
		floats.AddScaled(c.trial.offsets, -math.Log(coding.Variable.Step), untransformed.discrete[0])
	}
	return &c.trial
}

// moments are one group's, of one column: its rows, and with their precisions their weight, sum and squares about
// their mean.
type moments struct{ count, weight, sum, within float64 }

func (m moments) mean() float64 { return m.sum / (m.weight + leastShare) }

func (c *Chooser) moments(e *encoded) []moments {
	floats.MulTo(c.squares, e.values, e.values)
	return lists.Make(len(c.shares), func(j int) moments {
		m := moments{count: simd.InnerProduct(c.shares[j], e.present), sum: simd.InnerProduct(c.scaled[j], e.values)}
		m.weight = simd.InnerProduct(c.scaled[j], e.present)
		m.within = max(0, simd.InnerProduct(c.scaled[j], c.squares)-m.sum*m.mean())
		return m
	})
}

// normalGamma has an inverse gamma variance, and a normal mean with that variance over rows.
type normalGamma struct{ rows, shape, scale float64 }

func (g normalGamma) logNormaliser() float64 {
	return numerics.LogGamma(g.shape) - g.shape*math.Log(g.scale) - math.Log(g.rows)/2
}

// normalEvidence is that of a block of one column, with a prior that is estimated from the moments. The groups'
// variances are either as alike as the design has them, or free.
func (c *Chooser) normalEvidence(coding Coding, groups []moments) float64 {
	var all moments
	var between, rounding float64
	for _, m := range groups {
		all.count, all.within = all.count+m.count, all.within+m.within
		between += m.mean() * m.mean() / float64(len(groups))
		if step := coding.stepVariance(m.mean()); m.count > 1 && m.within < narrowest*step*m.count {
			rounding = max(rounding, step)
		}
	}
	scale := max(all.within/max(1, all.count-float64(len(groups)))+rounding, coding.stepVariance(0))
	meanPrecision := scale / max(scale, between)
	evidence := func(df float64) (log float64) {
		prior, effective := normalGamma{rows: meanPrecision, shape: df / 2, scale: df * scale / 2}, 0.0
		for _, m := range groups {
			rows := meanPrecision + m.weight
			squares := m.within + rounding*m.weight + m.sum*m.mean()*meanPrecision/rows
			posterior := normalGamma{rows: rows, shape: (df + m.count) / 2, scale: prior.scale + squares/2}
			log += posterior.logNormaliser() - m.count*log2Pi/2
			effective += m.count * df / (m.count + df)
		}
		return log - float64(len(groups))*prior.logNormaliser() + c.design.logScalePrior(1, 0, effective)
	}
	if c.design.Pooled {
		return evidence(c.design.df(1))
	}
	centre := logCentrePrior(meanPrecision, lists.Map(groups, func(m moments) float64 { return m.count }))
	return centre + max(evidence(c.design.df(1)), evidence(c.design.topDF(1)))
}

// regression is that of any column on the design's correlated ones, within the groups.
type regression struct {
	columns []int
	// weighted holds each of those times the rows' weights, means its mean in each group, and spreads its
	// root sum of squares within them.
	weighted, means [][]float64
	spreads         []float64
	// inverse is that of their correlation matrix, in full.
	inverse, cross, solved []float64
}

func (c *Chooser) regression() *regression {
	if c.others != nil {
		return c.others
	}
	r := &regression{}
	var factor []float64
	for _, coding := range c.design.Codings {
		if !coding.canCorrelate() || c.design.Diagonal {
			continue
		}
		e := c.data.encode(coding)
		groups := c.moments(e)
		spread := r.correlate(e, groups)
		// The ridge is a row's worth, which keeps more columns than rows from being singular.
		factor = append(append(factor, r.cross...), 1+min(1e-3, 1/c.data.Total))
		r.columns, r.spreads = append(r.columns, coding.Column), append(r.spreads, spread)
		r.weighted = append(r.weighted, floats.MulTo(padded(c.data.Len()), c.totalScaled, e.values))
		r.means = append(r.means, lists.Map(groups, moments.mean))
	}
	d := len(r.columns)
	r.inverse, r.solved, c.others = make([]float64, d*d), make([]float64, d), r
	linalg.Cholesky(factor, d)
	linalg.Inverse(r.inverse, factor, d)
	return r
}

// correlate sets cross to a column's correlations with those so far, and returns its spread.
func (r *regression) correlate(e *encoded, groups []moments) (spread float64) {
	for _, m := range groups {
		spread += m.within
	}
	spread = math.Sqrt(spread) + leastShare
	r.cross = numerics.Resize(r.cross, len(r.columns))
	for a := range r.cross {
		product := simd.InnerProduct(r.weighted[a], e.values)
		for j, m := range groups {
			product -= m.sum * r.means[a][j]
		}
		r.cross[a] = product / (spread * r.spreads[a])
	}
	return spread
}

// gain is what the other columns add to one's log evidence, under Zellner's g-prior with the best g.
func (r *regression) gain(coding Coding, e *encoded, groups []moments) float64 {
	d, own := len(r.columns), slices.Index(r.columns, coding.Column)
	regressors, rows := float64(d), 0.0
	for _, m := range groups {
		rows += max(0, m.count-1)
	}
	if own >= 0 {
		regressors--
	}
	if regressors == 0 || rows < regressors+2 {
		return 0
	}
	spread := r.correlate(e, groups)
	if own >= 0 {
		r.cross[own] = 0
	}
	for a := range d {
		r.solved[a] = floats.Dot(r.inverse[a*d:][:d], r.cross)
	}
	explained := floats.Dot(r.solved, r.cross)
	if own >= 0 {
		explained -= r.solved[own] * r.solved[own] / r.inverse[own*d+own]
	}
	left := min(1, max(1-explained, coding.stepVariance(0)*rows/(spread*spread)))
	g := max(0, (1-left)/regressors/(left/(rows-regressors))-1)
	return ((rows-regressors)*math.Log1p(g) - rows*math.Log1p(g*left)) / 2
}
