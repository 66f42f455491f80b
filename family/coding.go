package family

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Coding is one way to model a column.
type Coding struct {
	// Column is the place of the variable in its [Data].
	Column    int        `json:"column"`
	Variable  *Variable  `json:"variable"`
	Kind      ColumnKind `json:"kind"`
	Transform Transform  `json:"transform,omitzero"`
	// Dispersion is the size of a negative binomial count, whose variance is mean + mean²/size. It is 0 for Poisson's.
	Dispersion float64 `json:"dispersion,omitempty"`
	// Unused counts the levels of an ordinal scale that lie above the variable's, or if negative below them.
	Unused int `json:"unused,omitempty"`
	// Rounding is the variance, after the transform, of a value within its step. It is 0 unless some group is so
	// narrow that a density would overstate the step's probability; the log density is then averaged over the step.
	Rounding float64 `json:"rounding,omitempty"`
}

// IsNormal reports whether the coding has a continuous part.
func (c Coding) IsNormal() bool { return c.canCorrelate() || c.Kind == Tied }

// canCorrelate reports whether the column can be in a multivariate normal.
func (c Coding) canCorrelate() bool {
	return c.Kind == Continuous || c.Kind == Rounded || c.Kind == Filled
}

func (c Coding) bounds() Range {
	if c.Kind == Tied || c.Kind == Filled {
		return c.Variable.Rest
	}
	return c.Variable.Range
}

func (c Coding) curve() curve { return c.Transform.on(c.bounds()) }

// Levels are the values that an ordinal or categorical coding allows.
func (c Coding) Levels() []float64 {
	v := c.Variable
	if c.Unused == 0 {
		return v.Levels
	}
	return lists.Make(len(v.Levels)+max(c.Unused, -c.Unused), func(i int) float64 {
		return v.Levels[0] + float64(i+min(0, c.Unused))*(v.Levels[1]-v.Levels[0])
	})
}

// Pole is the value at which the coding's power transform would end.
func (c Coding) Pole() float64 { return c.curve().pole() }

// Untransform gives the value of a normal coding whose transform is y, and the transform's slope there.
func (c Coding) Untransform(y float64) (x, slope float64) { return c.curve().invert(y) }

// discrete is the family of the coding's discrete part, or nil. A binomial or a negative binomial has the
// form of a categorical family, whose two features count successes and failures.
func (c Coding) discrete(concentration float64) Family {
	// The prior mean of a count is the column's, and its prior is about exponential.
	mean := c.Variable.Range.Mean + leastMean
	switch {
	case c.Kind == Nominal:
		prior := make(Categorical, len(c.Variable.Levels))
		for level := range prior {
			prior[level] = concentration
		}
		return prior
	case c.Kind == Count && c.Dispersion == 0:
		return Poisson{Events: 1, Rows: 1 / mean}
	case c.Kind == Count:
		return Categorical{1 + c.Dispersion/mean, 1}
	case c.Kind == Ordinal || c.Kind == Tied:
		return Categorical{1, 1}
	case c.Kind == Positive:
		return c.Variable.positiveFamily()
	case c.Kind == Angle:
		return VonMises{}
	}
	return nil
}

// leastMean is the prior mean of counts that are nearly all 0.
const leastMean = 0.02

// logPrior is that of the coding among its rivals, for so many rows. A continuous parameter is charged Occam's
// factor: the width of its posterior, which falls as the root of the rows, over that of its prior.
func (c Coding) logPrior(rows float64) float64 {
	log, occam := c.logKindPrior(), math.Log1p(rows/4)/2
	if c.IsNormal() || c.Kind == Count || c.mayHaveUnused() {
		log -= math.Ln2
	}
	if c.Transform.Side != 0 {
		log -= math.Log(2*float64(len(powers))) + occam
	}
	if c.Dispersion != 0 {
		log -= occam
	}
	if c.Kind == Filled {
		log -= occam
	}
	if (c.Kind == Filled || c.Kind == Tied) && slices.Contains(c.Variable.Kinds[1:], Filled) {
		// The value of any row could have been the one that repeats.
		log -= math.Log(rows)
	}
	if c.Kind == Angle && len(c.Variable.Kinds) > 1 {
		log += logAnglePrior
	}
	return log
}

// mayHaveUnused reports whether the coding is of a scale with even steps, which could go on past the rows' values.
func (c Coding) mayHaveUnused() bool { return c.Kind == Ordinal && !c.Variable.IsLabel() }

// logKindPrior gives amounts a half for being continuous, and an eighth for each other kind. Which kinds could give
// the values depends on their units, so that has no part in it.
func (c Coding) logKindPrior() float64 {
	switch {
	case c.Variable.IsLabel():
		return 0
	case c.canCorrelate():
		return -math.Ln2
	}
	return -3 * math.Ln2
}

// encoded is a column as a coding sees it. Its slices are padded with zeros to whole tiles.
type encoded struct {
	// discrete has a row for each feature of the discrete part.
	discrete [][]float64
	// levels, for a nominal column, says which of those is 1, counted from 1. It is 0 if none is.
	levels []float64
	// values are those of the continuous part, and 0 where present is 0.
	values, present []float64
	// offsets is the part of each row's log density that no parameter touches.
	offsets []float64
}

const (
	// impossible is the offset of a value that the coding cannot give. Only a background can explain its row.
	impossible = -1e4
	// farthest is the number of spreads from the centre beyond which a group's sums would be all rounding error.
	farthest = 1e8
)

func padded(rows int) []float64 { return simd.Aligned((rows + tile - 1) / tile * tile) }

func (c Coding) encode(values []float64) *encoded {
	e := &encoded{offsets: padded(len(values))}
	if c.IsNormal() {
		e.values, e.present = padded(len(values)), padded(len(values))
		c.encodeNormal(e, values)
	}
	if discrete := c.discrete(1); discrete != nil {
		_, features := discrete.Shape()
		for range features {
			e.discrete = append(e.discrete, padded(len(values)))
		}
		c.encodeDiscrete(e, values)
	}
	if c.Kind == Count {
		c.countOffsets(e)
	}
	return e
}

func (c Coding) encodeNormal(e *encoded, values []float64) {
	c.curve().apply(e.values, e.offsets, values)
	isTied, tie := c.Kind == Tied || c.Kind == Filled, c.Variable.Tie
	for row, x := range values {
		switch {
		case math.Abs(e.values[row]) < farthest && !(isTied && x == tie):
			e.present[row] = 1
		case math.IsNaN(x) || isTied && x == tie:
			e.values[row], e.offsets[row], e.present[row] = 0, 0, 0
		default:
			e.values[row], e.offsets[row], e.present[row] = 0, impossible, 0
		}
	}
	if c.Kind == Filled {
		c.encodeFilled(e, values)
	}
}

func (c Coding) encodeDiscrete(e *encoded, values []float64) {
	v, levels, logStep := c.Variable, c.Levels(), 0.0
	if !v.IsLabel() {
		logStep = math.Log(v.Step)
	}
	var logOrders []float64
	if c.Kind == Nominal {
		e.levels = padded(len(values))
	}
	if c.Kind == Ordinal {
		logOrders = lists.Make(len(levels), func(level int) float64 { return logChoose(level, len(levels)-1-level) })
	}
	for row, x := range values {
		switch {
		case math.IsNaN(x):
		case c.Kind == Tied && x == v.Tie:
			e.discrete[0][row], e.offsets[row] = 1, -logStep
		case c.Kind == Tied:
			e.discrete[1][row] = 1
		case c.Kind == Count:
			c.encodeCount(e, row, x)
		case c.Kind == Positive:
			c.encodePositive(e, row, x)
		case c.Kind == Angle:
			c.encodeAngle(e, row, x)
		default:
			c.encodeLevel(e, row, v.level(levels, x), logOrders)
			e.offsets[row] -= logStep
		}
	}
}

func (c Coding) encodeCount(e *encoded, row int, x float64) {
	if !isCount(x) {
		e.offsets[row] = impossible
		return
	}
	e.discrete[0][row], e.discrete[1][row] = cmp.Or(c.Dispersion, 1), x
}

// countOffsets sets those of the rows that have a count.
func (c Coding) countOffsets(e *encoded) {
	logGamma := func(plus float64) []float64 {
		shifted := slices.Clone(e.discrete[1])
		floats.AddConst(plus, shifted)
		simd.Apply(simd.MapLogGamma, shifted, shifted, shifted)
		return shifted
	}
	// A row without one has the count 0, at which these terms cancel.
	floats.Sub(e.offsets, logGamma(1))
	if c.Dispersion > 0 {
		floats.Add(e.offsets, logGamma(c.Dispersion))
		floats.AddConst(-numerics.LogGamma(c.Dispersion), e.offsets)
	}
}

// encodeLevel takes, for each level of an ordinal coding, its binomial coefficient's logarithm.
func (c Coding) encodeLevel(e *encoded, row, level int, logOrders []float64) {
	switch {
	case level < 0:
		e.offsets[row] = impossible
	case c.Kind == Nominal:
		e.discrete[level][row], e.levels[row] = 1, float64(level+1)
	default:
		above := len(logOrders) - 1 - level
		e.discrete[0][row], e.discrete[1][row] = float64(level), float64(above)
		e.offsets[row] = logOrders[level]
	}
}

// logChoose is the logarithm of the number of orders of so many successes and failures.
func logChoose(successes, failures int) float64 {
	return -numerics.LogBeta(float64(successes+1), float64(failures+1)) - math.Log(float64(successes+failures+1))
}

// Words says what the kind does not: a count's distribution, a tie's value, and any transform.
func (c Coding) Words() string {
	var parts []string
	switch {
	case c.Kind == Count && c.Dispersion == 0:
		return "Poisson"
	case c.Kind == Count:
		return fmt.Sprintf("negative binomial of size %.3g", c.Dispersion)
	case c.Unused != 0:
		levels := c.Levels()
		return fmt.Sprintf("on a scale from %.12g to %.12g", levels[0], levels[len(levels)-1])
	case c.Kind == Tied:
		parts = append(parts, fmt.Sprintf("often %g", c.Variable.Tie))
	}
	if t := c.Transform; t.Side != 0 {
		// The pole is shown to a hundredth of its distance from the data.
		scale := math.Pow10(2 - int(math.Floor(math.Log10(t.Shift))))
		pole := math.Round(c.Pole()*scale) / scale
		distance := strings.Replace(fmt.Sprintf("x - %.12g", pole), "- -", "+ ", 1)
		if t.Side < 0 {
			distance = fmt.Sprintf("%.12g - x", pole)
		}
		if t.Power == 0 {
			parts = append(parts, "log("+distance+")")
		} else {
			parts = append(parts, fmt.Sprintf("(%s)^%g", distance, t.Power))
		}
	}
	return strings.Join(parts, ", else ")
}
