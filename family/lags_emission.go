package family

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// LaggedEmission is the conjugate family of a whole row under an [Autoregression], given the rows before it. Its
// methods are those of a [Family], on one group's stats. It serves one goroutine.
//
// With the coefficients integrated out, a block's stats reduce to their Schur complement, and those are the stats
// of the plain design. So an [Emission] does the rest.
type LaggedEmission struct {
	model Autoregression
	layout
	// inner has no rounding if there are lags, since that belongs to the whole rows.
	inner *Emission
	// regressions has one for each block.
	regressions       []*lagRegression
	reduced, innerEta []float64
}

// lagRegression is that of one block on its lags.
type lagRegression struct {
	columns, regressors int
	// precisions and centres are the prior's, for each regressor. The centre is that of its own column.
	precisions, centres []float64
	logPrecisions       float64
	rounding            []float64
	// factor is the Cholesky factor of the coefficients' posterior precision. slopes has a row for 1 and for each
	// column: its cross products with the regressors, whitened by that factor, and later its coefficients.
	factor       []float64
	slopes, room [][]float64
	noise        []float64
}

// NewEmission needs an autoregression whose prior has been learnt.
func (a Autoregression) NewEmission() *LaggedEmission {
	e := a.blankEmission()
	if a.Lags > 0 {
		e.inner.design.Codings = lists.Map(a.Codings, Coding.key)
	}
	e.inner.setPriors()
	return e
}

func (a Autoregression) blankEmission() *LaggedEmission {
	e := &LaggedEmission{model: a, layout: a.layout(), inner: a.Design.blankEmission()}
	e.reduced, e.innerEta = make([]float64, e.inner.size), make([]float64, e.inner.size)
	e.regressions = lists.Map(e.blocks, func(b blockLayout) *lagRegression {
		d, q := len(b.members), b.regressors
		row := func(int) []float64 { return make([]float64, q) }
		return &lagRegression{
			columns: d, regressors: q, precisions: row(0), centres: row(0), noise: make([]float64, d),
			factor: make([]float64, linalg.Size(q)), slopes: lists.Make(d+1, row), room: lists.Make(d+1, row),
			rounding: lists.Map(b.members, func(member int) float64 { return a.Codings[member].Rounding }),
		}
	})
	e.setLagPriors(a)
	return e
}

func (e *LaggedEmission) setLagPriors(a Autoregression) {
	for i, g := range e.regressions {
		g.logPrecisions = 0
		for r := range g.regressors {
			h, lag := a.Histories[e.blocks[i].members[r%g.columns]], r/g.columns
			g.precisions[r], g.centres[r] = a.Pull*float64(lag+1)*h.Noise, h.Centres[lag]
			g.logPrecisions += math.Log(g.precisions[r])
		}
	}
}

// Size is the number of features.
func (e *LaggedEmission) Size() int { return e.size }

// reduce sets the inner stats, and returns what the coefficients add to the log marginal likelihood.
func (e *LaggedEmission) reduce(stats []float64, rounded bool) (log float64) {
	copy(e.reduced, stats[:e.plain])
	for i, g := range e.regressions {
		products, reduced := e.blocks[i].products(stats), e.inner.blocks[i].products(e.reduced)
		copy(reduced, products)
		for a := 0; rounded && a < g.columns; a++ {
			reduced[linalg.Index(a+1, a+1)] += g.rounding[a] * products[0]
		}
		log += g.reduce(reduced, products)
	}
	return log
}

func (g *lagRegression) reduce(reduced, products []float64) float64 {
	d := g.columns
	for r, precision := range g.precisions {
		row, own := products[linalg.Size(1+d+r):], 1+r%d
		for c := range d + 1 {
			g.slopes[c][r] = row[c]
		}
		copy(g.factor[linalg.Size(r):], row[1+d:][:r+1])
		g.factor[linalg.Index(r, r)] += precision
		g.slopes[own][r] += precision * g.centres[r]
		reduced[linalg.Index(own, own)] += precision * g.centres[r] * g.centres[r]
	}
	if !linalg.Cholesky(g.factor, g.regressors) {
		return math.NaN()
	}
	for c, slopes := range g.slopes {
		linalg.Forward(g.factor, slopes)
		for other := range c + 1 {
			reduced[linalg.Index(c, other)] -= linalg.Dot(slopes, g.slopes[other])
		}
	}
	return float64(d) / 2 * (g.logPrecisions - linalg.LogDet(g.factor, g.regressors))
}

// LogMarginal is as for a [Family].
func (e *LaggedEmission) LogMarginal(stats []float64) float64 {
	if e.model.Lags == 0 {
		return e.inner.LogMarginal(stats)
	}
	return e.reduce(stats, true) + e.inner.LogMarginal(e.reduced)
}

// Expected is as for a [Family].
func (e *LaggedEmission) Expected(eta, stats []float64) {
	if e.model.Lags == 0 {
		e.inner.independent.Expected(eta, stats)
		e.inner.expectNormal(eta, stats)
		return
	}
	e.reduce(stats, true)
	e.inner.independent.Expected(e.innerEta, e.reduced)
	e.inner.expectNormal(e.innerEta, e.reduced)
	copy(eta, e.innerEta[:e.plain])
	for i, g := range e.regressions {
		products := e.blocks[i].products(eta)
		g.expand(products, e.inner.blocks[i].products(e.innerEta))
		g.addUncertainty(products)
	}
}

// Draw is as for a [Family].
func (e *LaggedEmission) Draw(eta, stats []float64, v Variates) {
	if e.model.Lags == 0 {
		e.inner.Draw(eta, stats, v)
		return
	}
	e.reduce(stats, true)
	e.inner.Draw(e.innerEta, e.reduced, v)
	copy(eta, e.innerEta[:e.plain])
	for i, g := range e.regressions {
		inner, normal := e.inner.blocks[i].products(e.innerEta), e.inner.normals[i]
		normal.unpack(inner)
		g.perturb(normal.factor, v)
		g.expand(e.blocks[i].products(eta), inner)
	}
}

// perturb adds noise to the whitened slopes, given the Cholesky factor of the columns' precision.
func (g *lagRegression) perturb(precision []float64, v Variates) {
	for r := range g.regressors {
		for a := range g.noise {
			g.noise[a] = v.Normal()
		}
		linalg.Backward(precision, g.noise)
		for a, noise := range g.noise {
			g.slopes[1+a][r] += noise
		}
	}
}

// expand sets eta to the inner quadratic form, applied to 1 and the columns less their regressions on the lags.
func (g *lagRegression) expand(eta, inner []float64) {
	d := g.columns
	for _, slopes := range g.slopes {
		linalg.Backward(g.factor, slopes)
	}
	// room is the form's symmetric matrix times the slopes.
	for c, room := range g.room {
		clear(room)
		for other, slopes := range g.slopes {
			linalg.AddScaled(room, symmetricEntry(inner, c, other), slopes)
		}
	}
	copy(eta, inner)
	for r := range g.regressors {
		row := eta[linalg.Size(1+d+r):][:2+d+r]
		clear(row)
		for c, room := range g.room {
			row[c] = -2 * room[r]
			linalg.AddScaled(row[1+d:], 2*g.slopes[c][r], room[:r+1])
		}
		row[1+d+r] /= 2
	}
	for a, variance := range g.rounding {
		eta[0] += variance * eta[linalg.Index(a+1, a+1)]
	}
}

// symmetricEntry is one of the symmetric matrix whose quadratic form has these packed coefficients.
func symmetricEntry(form []float64, a, b int) float64 {
	if a == b {
		return form[linalg.Index(a, a)]
	}
	return form[productIndex(a, b)] / 2
}

// addUncertainty adds the part of the mean of eta that comes from the coefficients' variance. It spends the factor.
func (g *lagRegression) addUncertainty(eta []float64) {
	d, q := g.columns, g.regressors
	linalg.InvertFactor(g.factor, q)
	for r := range q {
		for s := range r {
			eta[linalg.Index(1+d+r, 1+d+s)] -= float64(d) * linalg.InverseEntry(g.factor, q, r, s)
		}
		eta[linalg.Index(1+d+r, 1+d+r)] -= float64(d) / 2 * linalg.InverseEntry(g.factor, q, r, r)
	}
}

// LogPrior is as for a [Family]. The blocks' measure is Lebesgue's in their [Coordinates].
func (e *LaggedEmission) LogPrior(eta []float64) float64 {
	log := e.inner.independent.LogPrior(eta)
	for i, g := range e.regressions {
		log += g.logPrior(e.inner.normals[i], e.blocks[i].products(eta))
	}
	return log
}

// logPrior is Wishart's density of the precision's factor, times the normal one of the whitened coefficients.
func (g *lagRegression) logPrior(normal *NormalWishart, eta []float64) float64 {
	d, q := float64(g.columns), float64(g.regressors)
	log := linalg.Dot(normal.added, eta) - normal.priorNormaliser + d/2*g.logPrecisions +
		d*(math.Ln2*(1-normal.DF/2)-(1+q)/2*log2Pi-(d-1)/4*math.Log(math.Pi))
	for r, precision := range g.precisions {
		lag, own, centre := 1+g.columns+r, 1+r%g.columns, g.centres[r]
		log += precision * (eta[linalg.Index(lag, lag)] + centre*(eta[linalg.Index(lag, own)]+
			centre*eta[linalg.Index(own, own)]))
	}
	normal.unpack(eta)
	for a, variance := range g.rounding {
		log -= (normal.DF-1-float64(a))*math.Log(normal.factor[linalg.Index(a, a)]) +
			normal.MeanPrecision*variance*eta[linalg.Index(a+1, a+1)]
	}
	return log
}

// innerAt gives the plain design's eta for rows whose lags are the mean of those in some stats. It leaves the
// terms that do not bear on the parameters as they were.
func (e *LaggedEmission) innerAt(eta, stats []float64) []float64 {
	if e.model.Lags == 0 {
		return eta
	}
	inner := slices.Clone(eta[:e.inner.size])
	for i, b := range e.blocks {
		own, form, sums := e.inner.blocks[i].products(inner), b.products(eta), b.products(stats)
		copy(own, form)
		for lag := 1 + len(b.members); lag < b.width() && sums[0] > leastShare; lag++ {
			for a := range b.members {
				own[linalg.Size(a+1)] += form[linalg.Index(lag, a+1)] * sums[linalg.Size(lag)] / sums[0]
			}
		}
	}
	return inner
}
