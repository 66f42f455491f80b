package factor

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// Definition offers the model to the command line.
func Definition() ondo.Definition[Data] {
	return ondo.Definition[Data]{
		Name: modelName, Doc: "How many components a matrix holds, and the matrix without its noise", Example: "matrix.csv --centre mean --out matrix",
		Hypers: hypers(), New: func(data Data) (ondo.Model, error) { return New(data) }, Truth: Truth,
		TruthDoc: "prior (the default; 20 columns, or D with prior:D), or prior:RxD for one matrix of R by D, of which --rows repeats are drawn",
	}
}

// source draws factors from the prior. Its system has the rows of the matrix that is
// repeated, or else none.
type source struct {
	*system
	draw []float64
}

// Truth returns the distribution that a name stands for; see [Definition]. The rank is 3,
// and the noise variance and the prior scale are 1, unless the settings say otherwise.
func Truth(name string, settings ondo.Settings, o ondo.Options) (ondo.Truth[Data], error) {
	size, fromPrior := strings.CutPrefix(cmp.Or(strings.TrimSuffix(name, "prior"), "prior:20"), "prior:")
	height, width, repeats := strings.Cut(size, "x")
	if !repeats {
		height, width = "2", size
	}
	rows, rowsErr := strconv.Atoi(height)
	columns, columnsErr := strconv.Atoi(width)
	if !fromPrior || rowsErr != nil || columnsErr != nil || min(rows, columns) < 2 || max(rows, columns) > MaxShortSide {
		return nil, ondo.Invalid("the truth cannot be %q: give %s; sides are from 2 to %d", name, Definition().TruthDoc, MaxShortSide)
	}
	blank, err := New(Data{Repeats: []Matrix{{Rows: 2, Columns: 2, Dense: [][]float64{{1, 0}, {0, 1}}}}})
	if err != nil {
		return nil, err
	}
	if err := settings.Check(hypers()); err != nil {
		return nil, err
	}
	settings = blank.Imply(settings)
	for name, fallback := range map[string]float64{rankName: 3, priorScale: 1, noiseVar: 1} {
		if len(settings[name].Numbers) == 0 && (name != noiseVar || blank.family(settings) == Gaussian) {
			settings = settings.With(name, ondo.Number(fallback))
		}
	}
	s, err := blank.at(settings)
	if err != nil {
		return nil, err
	}
	if s.family == Poisson && s.scales[0] > 1e9 {
		return nil, ondo.Invalid("counts cannot be drawn with a prior-scale over 1e9")
	}
	fixed := s.resized(rows, columns, o.Stream("truth", 0))
	return func(count int, rng *rand.Rand) ondo.Simulation[Data] {
		if repeats {
			return fixed.simulate(count, rng)
		}
		fresh := s.resized(count, columns, rng)
		for h := range s.rank {
			copy(fresh.component(fresh.draw, h)[byColumn], fixed.component(fixed.draw, h)[byColumn])
		}
		return fresh.simulate(1, rng)
	}, nil
}

func (s system) resized(rows, columns int, rng *rand.Rand) source {
	s.model = &Model{cells: &cells{Matrix: Matrix{Rows: rows, Columns: columns}}}
	return source{&s, s.drawPrior(simd.NewRand(rng))}
}

func (t source) simulate(repeats int, rng *rand.Rand) ondo.Simulation[Data] {
	var scores, loadings [][]float64
	for h := range t.rank {
		c := t.component(t.draw, h)
		scores, loadings = append(scores, c[byRow]), append(loadings, c[byColumn])
	}
	var data Data
	means := product(scores, loadings, t.sides())
	denoised := factorTable("denoised", "row", nil, t.model.Rows, means)
	for j := range means {
		data.ColumnNames = append(data.ColumnNames, "x"+strconv.Itoa(j+1))
		denoised.Columns[1+j].Name = data.ColumnNames[j]
	}
	logDensity := make([]float64, repeats)
	for r := range repeats {
		m := t.model.Matrix
		m.Dense = newColumns(m.Rows, m.Columns)
		for j, column := range means {
			for i, mean := range column {
				var cell distuv.RandLogProber = distuv.Normal{Mu: mean, Sigma: math.Sqrt(t.noise), Src: rng}
				if t.family == Poisson {
					cell = distuv.Poisson{Lambda: max(mean, leastRate), Src: rng}
				}
				if m.Dense[j][i] = cell.Rand(); repeats > 1 {
					logDensity[r] += cell.LogProb(m.Dense[j][i])
				}
			}
		}
		data.Repeats = append(data.Repeats, m)
	}
	if repeats == 1 {
		logDensity = nil
	}
	return ondo.Simulation[Data]{
		Data: data, LogDensity: logDensity, Parameters: map[string]any{"rank": t.rank, "loadings": loadings},
		Hidden: []ondo.Table{factorTable("scores", "row", nil, t.model.Rows, scores), denoised},
	}
}

// On implements [ondo.Predictor].
func (s repeated) On(test ondo.Model) ondo.Pointwise {
	other, small := *s.system, *s.sampled
	other.model, small.system = test.(*Model), &other
	return repeated{&small}
}
