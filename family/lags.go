package family

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/linalg"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// Autoregression is a [Design] for rows in order of time, in which each block of continuous columns also
// depends on its own earlier rows. Like a design it is a value.
//
// Each group has its own coefficients, with the conjugate prior of Litterman's (1986) form. That of a column on
// its own value l steps before is normal about a centre that the groups share, and the others about 0. All have
// about the precision l times Pull. The centres are themselves normal about 0, with precision l.
type Autoregression struct {
	Design
	Lags int `json:"lags,omitempty"`
	// Pull is 1, and the centres are 0, if there is only one group and no correlated block.
	Pull float64 `json:"pull,omitempty"`
	// Histories has an entry for each coding, which is empty unless that is lagged.
	Histories []History `json:"histories,omitempty"`
}

// History is what is known of one column's dependence on its past, in standard units.
type History struct {
	// Pilot holds the coefficients of one autoregression for all the rows, about their Mean, and PilotNoise its
	// variance. They stand in for earlier values that are missing, so that every row has a density and orders can
	// be compared.
	Mean       float64   `json:"mean,omitempty"`
	Pilot      []float64 `json:"pilot,omitempty"`
	PilotNoise float64   `json:"pilot_noise,omitempty"`
	// Centres are those of the prior, and Noise the typical variance by which it is scaled.
	Centres []float64 `json:"centres,omitempty"`
	Noise   float64   `json:"noise,omitempty"`
}

// MaxLags bounds the order.
const MaxLags = 24

// MaxRegressors bounds the order times the columns of a block.
const MaxRegressors = 200

// WithLags makes an autoregression, with its prior still to be learnt. starts gives each sequence's first row.
// The order is 0 if no column can have lags, and is cut to suit [MaxRegressors].
func (d *Data) WithLags(design Design, lags int, starts []int) Autoregression {
	if design.Correlatable() == 0 || lags == 0 {
		return Autoregression{Design: design}
	}
	if !design.Diagonal {
		lags = min(lags, MaxRegressors/design.Correlatable())
	}
	a := Autoregression{Design: design, Lags: lags, Pull: 1, Histories: make([]History, len(design.Codings))}
	for i, c := range design.Codings {
		if c.canCorrelate() {
			a.Histories[i] = newHistory(d.encode(c), d.Len(), lags, starts)
		}
	}
	return a
}

// pilotReach is the number of spreads at which the pilot cuts values off, so that a wild one does not decide it.
const pilotReach = 5

// newHistory fits the pilot by least squares.
func newHistory(column *encoded, rows, lags int, starts []int) History {
	const leastNoise = 1e-10
	values := lists.Map(column.values[:rows], func(y float64) float64 { return min(max(y, -pilotReach), pilotReach) })
	mean := floats.Sum(values) / max(1, floats.Sum(column.present))
	floats.AddConst(-mean, values)
	squares, count := laggedSquares(values, column.present, lags, starts)
	// The ridge is the prior's, at the noise of the previous fit.
	h := History{Mean: mean, Pilot: make([]float64, lags), PilotNoise: 1}
	for pass := 0; pass < 3 && count > float64(lags); pass++ {
		factor := slices.Clone(squares)
		for l := range lags {
			factor[linalg.Index(l, l)] += float64(l+1) * h.PilotNoise
		}
		factor[linalg.Index(lags, lags)] += h.PilotNoise
		linalg.Cholesky(factor, lags+1)
		copy(h.Pilot, factor[linalg.Size(lags):])
		linalg.Backward(factor, h.Pilot)
		h.PilotNoise = max(leastNoise, math.Pow(factor[linalg.Index(lags, lags)], -2)/(count+1-float64(lags)))
	}
	h.Centres, h.Noise = slices.Clone(h.Pilot), h.PilotNoise
	return h
}

// laggedSquares sums the packed products of the lags and then the value, over the first rows that have them all.
func laggedSquares(values, present []float64, lags int, starts []int) (squares []float64, count float64) {
	const mostRows = 20_000
	squares = make([]float64, linalg.Size(lags+1))
	window, run := make([]float64, lags+1), 0
	for row := 0; row < len(values) && count < mostRows; row++ {
		if _, isFirst := slices.BinarySearch(starts, row); isFirst || present[row] == 0 {
			run = 0
		}
		newest := window[lags]
		copy(window[1:lags], window)
		window[0], window[lags] = newest, values[row]
		if run += int(present[row]); run <= lags {
			continue
		}
		for a, x := range window {
			linalg.AddScaled(squares[linalg.Size(a):], x, window[:a+1])
		}
		count++
	}
	return squares, count
}

// release is the square of the share of a shift in the column's level that the lags do not carry over.
func (h History) release() float64 { return math.Pow(1-floats.Sum(h.Pilot), 2) }

// past is a column's latest values, the newest first, with the variance of each that the pilot filled in.
type past struct{ values, variances []float64 }

func (h History) newPast() past {
	return past{slices.Repeat([]float64{h.Mean}, len(h.Pilot)), slices.Repeat([]float64{1}, len(h.Pilot))}
}

func (p past) push(value, variance float64) {
	copy(p.values[1:], p.values)
	copy(p.variances[1:], p.variances)
	p.values[0], p.variances[0] = value, variance
}

// predict gives the pilot's forecast. Its variance stops at that of the whole column.
func (h History) predict(p past) (mean, variance float64) {
	for l, coefficient := range h.Pilot {
		mean, variance = mean+coefficient*(p.values[l]-h.Mean), variance+coefficient*coefficient*p.variances[l]
	}
	return h.Mean + mean, max(h.PilotNoise, min(1, h.PilotNoise+variance))
}

// lagged gives a row of values for each lag. It lowers each row's precision to the share of the pilot's variance
// that is noise, and returns the past that follows the last row.
func (h History) lagged(column *encoded, rows int, starts []int, precisions []float64) ([][]float64, past) {
	lags := lists.Make(len(h.Pilot), func(int) []float64 { return padded(rows) })
	var p past
	for row := range rows {
		if len(starts) > 0 && starts[0] == row {
			p, starts = h.newPast(), starts[1:]
		}
		for l, x := range p.values {
			lags[l][row] = x
		}
		mean, variance := h.predict(p)
		precisions[row] = min(precisions[row], h.PilotNoise/variance)
		if column.present[row] > 0 {
			mean, variance = column.values[row], 0
		}
		p.push(mean, variance)
	}
	return lags, p
}

// layout gives each block that has lags more inputs: all its columns one step before, then two, and so on.
func (a Autoregression) layout() layout {
	l := a.Design.layout()
	l.size, l.inputs = l.plain, 0
	for i := range l.blocks {
		b := &l.blocks[i]
		if a.Codings[b.members[0]].canCorrelate() {
			b.regressors = a.Lags * len(b.members)
		}
		b.from, b.input = l.size, l.inputs
		l.size, l.inputs = l.size+linalg.Size(b.width()), l.inputs+b.width()
	}
	return l
}

// EncodeLagged lays the rows out for an autoregression.
func (d *Data) EncodeLagged(a Autoregression, starts []int) *Rows {
	r := d.Encode(a.Design)
	plain, inputRows := r.layout, r.inputRows
	r.layout, r.inputRows = a.layout(), nil
	for i, b := range r.blocks {
		inputs := inputRows[plain.blocks[i].input:][:len(b.members)+1]
		if b.regressors > 0 {
			inputs = r.withLags(a, b, inputs, starts)
		}
		r.inputRows = append(r.inputRows, inputs...)
	}
	return r
}

// withLags adds the lags to a block's inputs, and scales each row by the root of its precision.
func (r *Rows) withLags(a Autoregression, b blockLayout, inputs [][]float64, starts []int) [][]float64 {
	roots, d := slices.Clone(inputs[0]), len(b.members)
	inputs = append(lists.Map(inputs, slices.Clone), make([][]float64, b.regressors)...)
	columns := lists.Map(lists.Pick(a.Codings, b.members), r.encode)
	for m, member := range b.members {
		lags, _ := a.Histories[member].lagged(columns[m], r.Len(), starts, roots)
		for l, values := range lags {
			inputs[1+(l+1)*d+m] = values
		}
	}
	for row, precision := range roots {
		if 0 < precision && precision < 1 {
			roots[row] = math.Sqrt(precision)
			for _, column := range columns {
				r.offsets[row] += column.present[row] * math.Log(roots[row])
			}
		}
	}
	for _, input := range inputs {
		floats.Mul(input, roots)
	}
	return inputs
}

// Features sets one row's, with 0 for a missing cell, and returns its offset. If the design has no tails and
// the rows no gaps, a row's log density is that plus their product with eta.
func (r *Rows) Features(dst []float64, row int) (offset float64) {
	plain := dst[:r.plain]
	clear(plain)
	for _, feature := range r.plainRows {
		if x := feature.values[row]; feature.levels == 0 {
			plain[0] = x
		} else if x > 0 {
			plain[int(x)-1] = 1
		}
		plain = plain[max(1, feature.levels):]
	}
	for _, b := range r.blocks {
		inputs, at := r.inputRows[b.input:][:b.width()], b.from
		for a, left := range inputs {
			for _, right := range inputs[:a+1] {
				dst[at] = left[row] * right[row]
				at++
			}
		}
	}
	return r.offsets[row]
}

// HasGaps reports whether some row lacks only part of the correlated block.
func (r *Rows) HasGaps() bool {
	return slices.ContainsFunc(r.gaps, func(gaps []gap) bool { return gaps != nil })
}
