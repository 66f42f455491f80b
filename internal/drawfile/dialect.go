package drawfile

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// separators are tried in this order. A space stands for any run of blanks.
const separators = "\t;|, "

// dialect is the way that a file writes cells.
type dialect struct {
	separator    byte
	decimalComma bool
}

// sniff picks the dialect that reads the most text as numbers, at the start of
// some lines. Counting characters and not cells keeps "-1,5;-2,5" from being cut
// at its commas.
func sniff(lines []line) dialect {
	const enough = 4096
	best, bestScore := dialect{separator: ','}, 0
	for _, separator := range []byte(separators) {
		for _, d := range []dialect{{separator, false}, {separator, true}} {
			score := 0
			for _, l := range lines {
				for _, cell := range d.split(nil, l.text[:min(len(l.text), enough)]) {
					if _, ok := d.number(cell); ok {
						score += len(cell)
					}
				}
			}
			if score > bestScore {
				best, bestScore = d, score
			}
		}
	}
	return best
}

// split appends the cells of a line, without their quotes and padding.
func (d dialect) split(cells []string, text string) []string {
	if d.separator == ' ' {
		text = strings.TrimSpace(strings.ReplaceAll(text, "\t", " "))
	}
	for start := 0; start <= len(text); {
		for start < len(text) && text[start] == ' ' {
			start++
		}
		end := start
		if end < len(text) && text[end] == '"' {
			end += 1 + strings.IndexByte(text[end+1:], '"')
		}
		for end < len(text) && text[end] != d.separator {
			end++
		}
		cell := text[start:end]
		if cell != "" && (cell[0] <= '"' || cell[len(cell)-1] <= '"') {
			cell = strings.Trim(cell, "\" \t")
		}
		cells, start = append(cells, cell), end+1
	}
	return cells
}

// number reads a cell. One that marks a missing value is NaN.
func (d dialect) number(cell string) (float64, bool) {
	if d.decimalComma {
		if strings.Contains(cell, ".") {
			return 0, false
		}
		cell = strings.Replace(cell, ",", ".", 1)
	}
	x, err := strconv.ParseFloat(cell, 64)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return x, true
	}
	return math.NaN(), cell == "" || cell == "NA" || strings.EqualFold(cell, "-nan")
}

// extent is the number of cells without the empty ones at the end.
func extent(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
