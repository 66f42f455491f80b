package mixture

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/simd"
)

const tile = simd.Tile

// data are the rows as one family sees them, in tiles for the vector kernels.
// They do not change once made.
type data struct {
	family        Family
	rows, columns int
	// A cell is stored as (value - centre)/spread, or 0 if it is missing.
	centre, spread []float64
	// tiles is indexed by tile, then input, then row. The inputs are 1, the cells,
	// and any indicators of presence; all are 0 past the last row.
	tiles  []float64
	inputs int
	// size is the number of features: the inputs, or for Gaussians their products.
	size int
	// presence gives, by column, the input that is 1 where it has a value.
	presence []int
	// offsets is the part of each row's log density that no parameter touches.
	offsets []float64
	offset  float64

	// gaps lists the incomplete rows of a Gaussian mixture; gapsFrom gives each
	// tile's first, and missing counts their missing cells.
	gaps     []gap
	gapsFrom []int
	missing  int
}

// gap is an incomplete row. Its imputed values start at index first.
type gap struct {
	row, first int
	columns    []int
}

// moments gives the mean and the standard deviation, dividing by n, of the
// values that are present.
func moments(column []float64) (mean, sd float64) {
	count, squares := 0.0, 0.0
	for _, x := range column {
		if !math.IsNaN(x) {
			count++
			step := x - mean
			mean += step / count
			squares += step * (x - mean)
		}
	}
	return mean, math.Sqrt(squares / max(count, 1))
}

func newData(family Family, columns [][]float64) *data {
	centre, spread := make([]float64, len(columns)), slices.Repeat([]float64{1}, len(columns))
	presence, inputs := make([]int, len(columns)), 1+len(columns)
	for j, column := range columns {
		if family != Bernoulli {
			mean, sd := moments(column)
			if centre[j] = mean; family == Gaussian && sd > 0 {
				spread[j] = sd
			}
		}
		if family != Gaussian && slices.ContainsFunc(column, math.IsNaN) {
			presence[j] = inputs
			inputs++
		}
	}
	d := &data{family: family, columns: len(columns), centre: centre, spread: spread, presence: presence, inputs: inputs, size: inputs}
	if family == Gaussian {
		d.size = triangle(inputs)
	}
	return d.holding(columns)
}

// holding returns data with the same features and units, but other rows.
func (d *data) holding(columns [][]float64) *data {
	other := *d
	d = &other
	d.rows, d.gaps, d.missing, d.offset = len(columns[0]), nil, 0, 0
	d.tiles, d.offsets = simd.Aligned(d.tileCount()*d.inputs*tile), make([]float64, d.rows)
	d.gapsFrom = make([]int, d.tileCount()+1)
	logSpread := make([]float64, d.columns)
	simd.Log(logSpread, d.spread)
	for i := range d.rows {
		cells := d.cells(i)
		cells[0] = 1
		var absent []int
		for j, column := range columns {
			if math.IsNaN(column[i]) {
				absent = append(absent, j)
				continue
			}
			x := (column[i] - d.centre[j]) / d.spread[j]
			cells[(1+j)*tile], cells[d.presence[j]*tile] = x, 1
			if d.offsets[i] -= logSpread[j]; d.family == Unit {
				d.offsets[i] -= (x*x + log2Pi) / 2
			}
		}
		d.offset += d.offsets[i]
		if d.family == Gaussian && absent != nil {
			d.gaps = append(d.gaps, gap{i, d.missing, absent})
			d.missing += len(absent)
		}
		d.gapsFrom[i/tile+1] = len(d.gaps)
	}
	return d
}

func (d *data) tileCount() int { return (d.rows + tile - 1) / tile }

// tile returns a tile's inputs and its number of rows.
func (d *data) tile(t int) (inputs []float64, rows int) {
	return d.tiles[t*d.inputs*tile:][:d.inputs*tile], min(tile, d.rows-t*tile)
}

func (d *data) gapsIn(t int) []gap { return d.gaps[d.gapsFrom[t]:d.gapsFrom[t+1]] }

// cells starts at a row's first input; the others follow a tile apart.
func (d *data) cells(row int) []float64 { return d.tiles[row/tile*d.inputs*tile+row%tile:] }

// gather copies a row's inputs to dst, stride apart, with any imputed values.
func (d *data) gather(dst []float64, stride, row int, imputed []float64) {
	cells := d.cells(row)
	for a := range d.inputs {
		dst[a*stride] = cells[a*tile]
	}
	if g := d.gapOf(row); g != nil && imputed != nil {
		for m, j := range g.columns {
			dst[(1+j)*stride] = imputed[g.first+m]
		}
	}
}

// gapOf is nil for a complete row.
func (d *data) gapOf(row int) *gap {
	if d.missing == 0 {
		return nil
	}
	gaps := d.gapsIn(row / tile)
	if at, found := slices.BinarySearchFunc(gaps, row, func(g gap, row int) int { return g.row - row }); found {
		return &gaps[at]
	}
	return nil
}

// features sets dst to one row's features.
func (d *data) features(dst []float64, row int, imputed []float64) {
	d.gather(dst, 1, row, imputed)
	if d.family != Gaussian {
		return
	}
	// From the end, so that each input is read before it is overwritten.
	for a := d.inputs - 1; a >= 1; a-- {
		for b, x := a, dst[a]; b >= 0; b-- {
			dst[packed(a, b)] = x * dst[b]
		}
	}
}

// pickRows returns the given rows of each column.
func pickRows(columns [][]float64, rows []int) [][]float64 {
	picked := make([][]float64, len(columns))
	for j, column := range columns {
		picked[j] = make([]float64, len(rows))
		for i, row := range rows {
			picked[j][i] = column[row]
		}
	}
	return picked
}
