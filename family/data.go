package family

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// Data is the rows of some variables. Any number of goroutines may use it.
type Data struct {
	Variables []*Variable
	// Columns hold NaN for a missing cell.
	Columns [][]float64
	// Weights says how many rows each stands for, and is padded with zeros to whole tiles. Total is their sum.
	Weights []float64
	Total   float64
	// Unweighted is true if each row stands for one.
	Unweighted bool
	// Background gives each row's log density as a wild one, padded likewise.
	Background func() []float64
	// encodings maps a coding's key to a function that gives its column.
	encodings sync.Map
}

// NewData keeps the columns. weights may be nil.
func NewData(variables []*Variable, columns [][]float64, weights []float64) *Data {
	d := &Data{Variables: variables, Columns: columns, Weights: padded(len(columns[0]))}
	for row := range d.Len() {
		d.Weights[row] = weightOf(weights, row)
	}
	d.Total, d.Background = floats.Sum(d.Weights), sync.OnceValue(d.background)
	d.Unweighted = !slices.ContainsFunc(weights, func(weight float64) bool { return weight != 1 })
	return d
}

// Len is the number of rows, whatever their weights.
func (d *Data) Len() int { return len(d.Columns[0]) }

// Tiles is the number of tiles that the rows take.
func (d *Data) Tiles() int { return len(d.Weights) / tile }

// RowsIn is the number of rows in a tile.
func (d *Data) RowsIn(t int) int { return min(tile, d.Len()-t*tile) }

// NewColumn makes room for a number for each row, padded as the weights are.
func (d *Data) NewColumn() []float64 { return padded(d.Len()) }

// Pick is some of the rows.
func (d *Data) Pick(rows []int) *Data {
	columns := lists.Map(d.Columns, func(column []float64) []float64 { return lists.Pick(column, rows) })
	return NewData(d.Variables, columns, lists.Pick(d.Weights, rows))
}

// Canonical sorts the rows, so that a search does not depend on their order in a file. It also joins equal rows and
// adds their weights, if that leaves at most a quarter: fewer would not repay the slower draws of a weighted row.
func (d *Data) Canonical() *Data {
	type key struct {
		first float64
		row   int
	}
	compare := func(a, b key) int {
		order := cmp.Compare(a.first, b.first)
		for j := 1; order == 0 && j < len(d.Columns); j++ {
			order = cmp.Compare(d.Columns[j][a.row], d.Columns[j][b.row])
		}
		return order
	}
	keys := lists.Make(d.Len(), func(row int) key { return key{d.Columns[0][row], row} })
	slices.SortFunc(keys, compare)
	var distinct []int
	var weights []float64
	for i, k := range keys {
		if i == 0 || compare(keys[i-1], k) != 0 {
			distinct, weights = append(distinct, k.row), append(weights, 0)
		}
		weights[len(weights)-1] += d.Weights[k.row]
	}
	if 4*len(distinct) > d.Len() {
		return d.Pick(lists.Map(keys, func(k key) int { return k.row }))
	}
	return NewData(d.Variables, d.Pick(distinct).Columns, weights)
}

// Plainest gives each column the first of its kinds.
func (d *Data) Plainest() []Coding {
	return lists.Make(len(d.Variables), func(j int) Coding {
		return Coding{Column: j, Variable: d.Variables[j], Kind: d.Variables[j].Kinds[0]}
	})
}

func (d *Data) background() []float64 {
	logs := padded(d.Len())
	for j, column := range d.Columns {
		for row, x := range column {
			if !math.IsNaN(x) {
				logs[row] += d.Variables[j].LogBackground(x)
			}
		}
	}
	return logs
}

func (d *Data) encode(c Coding) *encoded {
	// Past so many rows, keeping every part of every encoding would take three times the memory of those in use.
	const mostKept = 200_000
	if d.Len() > mostKept {
		return c.encode(d.Columns[c.Column])
	}
	encode, known := d.encodings.Load(c.key())
	if !known {
		once := sync.OnceValue(func() *encoded { return c.encode(d.Columns[c.Column]) })
		encode, _ = d.encodings.LoadOrStore(c.key(), once)
	}
	return encode.(func() *encoded)()
}

// Rows is data as a design's codings see them. It does not change once made.
type Rows struct {
	*Data
	layout
	// plainRows holds the plain features, and inputRows the blocks' inputs.
	plainRows []plainRow
	inputRows [][]float64
	// offsets is the part of each row's log density that no parameter touches, and dimensions counts its
	// continuous cells.
	offsets, dimensions []float64
	// gaps lists, by tile, the rows that lack cells of the correlated block.
	gaps [][]gap
	// patterns counts the numbered sets of absent cells.
	patterns int
	// integrals counts the columns whose posterior has no closed form.
	integrals int
}

// plainRow is one plain feature, or the indicators of a nominal column. Making those for each tile is faster than
// fetching them.
type plainRow struct {
	values []float64
	// levels, unless 0, is the number of indicators, and the values are as in [encoded.levels].
	levels int
}

func (e *encoded) plainRows() []plainRow {
	if e.levels != nil {
		return []plainRow{{e.levels, len(e.discrete)}}
	}
	return lists.Map(e.discrete, func(values []float64) plainRow { return plainRow{values: values} })
}

// Encode lays the rows out for a design.
func (d *Data) Encode(design Design) *Rows {
	r := &Rows{Data: d, layout: design.layout(), offsets: padded(d.Len()), dimensions: padded(d.Len())}
	var columns []*encoded
	for _, coding := range design.Codings {
		column := *d.encode(coding)
		r.plainRows = append(r.plainRows, column.plainRows()...)
		floats.Add(r.offsets, column.offsets)
		if column.present != nil {
			floats.Add(r.dimensions, column.present)
		}
		// Most columns have the same cells present, and a long table has no room for a copy for each.
		if last := len(columns) - 1; last >= 0 && slices.Equal(column.present, columns[last].present) {
			column.present = columns[last].present
		}
		column.offsets, column.discrete, columns = nil, nil, append(columns, &column)
	}
	r.integrals = lists.Count(design.Codings, func(c Coding) bool { return c.Kind == Positive || c.Kind == Angle })
	r.gaps = make([][]gap, d.Tiles())
	for _, b := range r.blocks {
		members := lists.Pick(columns, b.members)
		present := members[0].present
		if len(members) > 1 {
			present = r.findGaps(members)
		}
		r.plainRows, r.inputRows = append(r.plainRows, plainRow{values: present}), append(r.inputRows, present)
		for _, column := range members {
			r.inputRows = append(r.inputRows, column.values)
		}
	}
	return r
}

// findGaps notes the incomplete rows of the correlated block, and returns the presence of the block.
func (r *Rows) findGaps(members []*encoded) (present []float64) {
	present = padded(r.Len())
	for _, column := range members {
		floats.Add(present, column.present)
	}
	// Only the first mostPatterns sets of absent cells are numbered, since in a wide table few recur.
	const mostPatterns = 64
	var patterns [][]int
	for row, count := range present {
		present[row] = min(count, 1)
		if count > 0 && count < float64(len(members)) {
			absent := lists.Where(members, func(column *encoded) bool { return column.present[row] == 0 })
			pattern := 1 + slices.IndexFunc(patterns, func(other []int) bool { return slices.Equal(other, absent) })
			if pattern == 0 && len(patterns) < mostPatterns {
				patterns = append(patterns, absent)
				pattern, r.patterns = len(patterns), len(patterns)
			}
			r.gaps[row/tile] = append(r.gaps[row/tile], gap{row: row, columns: absent, pattern: pattern})
		}
	}
	return present
}

// Moved gives a padded column in which each row has a new place, within the padded width of the last tile.
func Moved(column []float64, places []int) []float64 {
	moved := padded(len(places))
	for row, place := range places {
		moved[place] = column[row]
	}
	return moved
}

// Moved is the rows with their features at new places. Their [Data] stay in the old order.
func (r *Rows) Moved(places []int) *Rows {
	moved, move := *r, func(column []float64) []float64 { return Moved(column, places) }
	moved.plainRows = lists.Map(r.plainRows, func(p plainRow) plainRow { return plainRow{move(p.values), p.levels} })
	moved.inputRows = lists.Map(r.inputRows, move)
	moved.offsets, moved.dimensions, moved.gaps = move(r.offsets), move(r.dimensions), make([][]gap, len(r.gaps))
	for _, g := range slices.Concat(r.gaps...) {
		g.row = places[g.row]
		moved.gaps[g.row/tile] = append(moved.gaps[g.row/tile], g)
	}
	return &moved
}

// Size is the number of features.
func (r *Rows) Size() int { return r.size }

// Cost is roughly the nanoseconds that one group takes in a pass, with its parameters' update.
func (r *Rows) Cost() float64 { return r.PassCost() + r.UpdateCost() }

// PassCost is the part of Cost that goes on the rows.
func (r *Rows) PassCost() float64 {
	cost := float64(len(r.Weights)) * (1.5 + 0.06*float64(r.size))
	for _, gaps := range r.gaps {
		for _, g := range gaps {
			cost += 60 + 6*float64(len(g.columns)*(r.inputs+len(g.columns)*len(g.columns)/4))
		}
	}
	return cost
}

// UpdateCost is the part that goes on the parameters.
func (r *Rows) UpdateCost() float64 {
	cost := 40*float64(r.plain) + unimodalCost*float64(r.integrals)
	for _, b := range r.blocks {
		d := float64(b.width() - 1)
		cost += 150 + 60*d + 8*d*d + 0.4*d*d*d
	}
	return cost
}

// Counts is the number of leading features whose sums cannot be negative.
func (r *Rows) Counts() int { return r.plain }
