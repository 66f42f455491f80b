package report

import (
	"math"
	"slices"
	"strings"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/numerics"
	"github.com/ondo-bayes/ondo/internal/prose"
)

// grid is a table whose cells are ready to show, in a terminal or on a page.
type grid struct {
	Title string
	Head  []string
	Rows  [][]string
	// Words marks the columns that are aligned to the left.
	Words []bool
	// Shares, if set, gives each row a bar of a length from 0 to 1.
	Shares []float64
	// Note says what was left out.
	Note string
}

func newGrid(title string, head ...string) *grid {
	g := &grid{Title: title, Head: head, Words: make([]bool, len(head))}
	if len(head) > 0 {
		g.Words[0] = true
	}
	return g
}

func (g *grid) add(cells ...string) { g.Rows = append(g.Rows, cells) }

// gridOf rounds the top left corner of a table, turned on its side if that shows
// more of it.
func gridOf(t ondo.Table, mostRows, mostColumns int) *grid {
	t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c ondo.Column) bool { return c.FileOnly })
	rows, columns := tableLength(t), len(t.Columns)
	turn := columns > mostColumns && rows < mostColumns
	if turn {
		mostRows, mostColumns = mostColumns, mostRows+1
	}
	g := &grid{Title: t.Title, Rows: make([][]string, min(rows, mostRows))}
	for _, c := range t.Columns[:min(columns, mostColumns)] {
		g.Head, g.Words = append(g.Head, c.Name), append(g.Words, c.Text != nil)
		for i, cell := range cellsOf(c, len(g.Rows)) {
			g.Rows[i] = append(g.Rows[i], cell)
		}
	}
	var hidden []string
	if rows > mostRows {
		hidden = append(hidden, prose.Count(rows-mostRows, "more row"))
	}
	if columns > mostColumns {
		hidden = append(hidden, prose.Count(columns-mostColumns, "more column"))
	}
	if hidden != nil {
		g.Note = "… and " + strings.Join(hidden, " and ")
	}
	if turn {
		return g.turned()
	}
	return g
}

// cellsOf gives a column one number of decimals, as far as its errors allow.
func cellsOf(c ondo.Column, rows int) []string {
	cells := make([]string, rows)
	copy(cells, c.Text)
	numbers := c.Numbers[:min(rows, len(c.Numbers))]
	hasSpread := func(i int) bool { return i < len(c.Spread) && c.Spread[i] > 0 && numerics.Finite(c.Spread[i]) }
	var decimals []int
	largest, whole := 0.0, true
	for i, x := range numbers {
		if hasSpread(i) {
			decimals = append(decimals, decimalsFor(3*c.Spread[i]))
		} else if numerics.Finite(x) {
			largest, whole = max(largest, math.Abs(x)), whole && x == math.Trunc(x)
		}
	}
	slices.Sort(decimals)
	for i, x := range numbers {
		switch {
		case math.IsNaN(x):
		case hasSpread(i):
			own := decimalsFor(c.Spread[i])
			cells[i] = spread(x, c.Spread[i], max(own-1, min(own, decimals[(len(decimals)-1)/2])))
		case whole, largest >= 1e7, largest < 1e-3:
			cells[i] = plain(x)
		case x != 0 && math.Abs(x) < largest/500: // it would keep hardly a digit
			cells[i] = plain(x)
		default:
			cells[i] = fixed(x, 3-int(math.Ceil(math.Log10(largest)-0.1))+min(1, int(largest/2)))
		}
	}
	return cells
}

func (g *grid) turned() *grid {
	lines := make([][]string, len(g.Head))
	for _, row := range append([][]string{g.Head}, g.Rows...) {
		for j, cell := range row {
			lines[j] = append(lines[j], cell)
		}
	}
	turned := newGrid(g.Title, lines[0]...)
	turned.Rows, turned.Note = lines[1:], g.Note
	return turned
}

// lines lays the grid out for a terminal. Columns that would pass the width go on
// below, after the first column again.
func (g *grid) lines(room int) (lines []string) {
	const gap = "   "
	var first, block []string
	for j := range g.Head {
		column := g.aligned(j)
		if j == 0 {
			first, block = column, slices.Clone(column)
			continue
		}
		if j > 1 && width(block[0]+gap+column[0]) > room {
			lines, block = slices.Concat(lines, block, []string{""}), slices.Clone(first)
		}
		for i := range block {
			block[i] += gap + column[i]
		}
	}
	lines = append(lines, block...)
	if g.Note != "" {
		lines = append(lines, g.Note)
	}
	return lines
}

// aligned pads a column and its head to one width, with each ± under the last.
func (g *grid) aligned(j int) []string {
	widest := 36
	if j == len(g.Head)-1 {
		widest = 60 // the last column pushes no other aside
	}
	column, tails := []string{shorten(g.Head[j], widest)}, []int{0}
	for _, row := range g.Rows {
		cell := shorten(row[j], widest)
		at := strings.Index(cell, plusMinus)
		if at < 0 {
			at = len(cell)
		}
		column, tails = append(column, cell), append(tails, width(cell[at:]))
	}
	size, tail := 0, slices.Max(tails)
	for i := range column {
		if i > 0 {
			column[i] += strings.Repeat(" ", tail-tails[i])
		}
		size = max(size, width(column[i]))
	}
	for i, cell := range column {
		if g.Words[j] {
			column[i] = widths.FillRight(cell, size)
		} else {
			column[i] = widths.FillLeft(cell, size)
		}
	}
	return column
}

// grids rounds the tables that have titles.
func grids(tables []ondo.Table, mostRows, mostColumns int) (titled []*grid) {
	for _, t := range tables {
		if t.Title != "" && tableLength(t) > 0 {
			titled = append(titled, gridOf(t, mostRows, mostColumns))
		}
	}
	return titled
}

func (g *grid) withoutEmptyColumns() *grid {
	for j := len(g.Head) - 1; j > 0; j-- {
		if !slices.ContainsFunc(g.Rows, func(row []string) bool { return row[j] != "" }) {
			g.Head, g.Words = slices.Delete(g.Head, j, j+1), slices.Delete(g.Words, j, j+1)
			for i, row := range g.Rows {
				g.Rows[i] = slices.Delete(row, j, j+1)
			}
		}
	}
	return g
}
