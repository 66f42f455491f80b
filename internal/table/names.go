package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// nameColumns gives every column a distinct name.
func (t *Table) nameColumns() {
	given := map[string]bool{}
	for j := range t.columns {
		c := &t.columns[j]
		if j < len(t.layout.names) {
			c.name = norm.NFC.String(strings.Join(strings.Fields(t.layout.names[j]), " "))
		}
		if c.unnamed = c.name == ""; c.unnamed {
			c.name = "V" + strconv.Itoa(j+1)
		}
		given[c.name] = true
	}
	var renamed []string
	uses := map[string]int{}
	for j := range t.columns {
		c := &t.columns[j]
		name := c.name
		if uses[name]++; uses[name] == 1 {
			continue
		}
		for c.name = fmt.Sprintf("%s_%d", name, uses[name]); given[c.name]; {
			uses[name]++
			c.name = fmt.Sprintf("%s_%d", name, uses[name])
		}
		renamed = append(renamed, c.name)
	}
	if len(renamed) > 0 {
		t.note("Numbered the repeats of a column's name: %s.", list(renamed))
	}
}

// Find looks a column up by name, ignoring case and spaces, or by its number
// from 1. The error suggests the name that was meant.
func (t *Table) Find(name string) (column int, err error) {
	column, err = find("column", name, t.Names())
	if err != nil {
		return 0, t.invalid(0, "%w", err)
	}
	return column, nil
}

// find looks up a column or a sheet. An exact name wins over a loose one, and
// either over a number.
func find(what, name string, names []string) (int, error) {
	if i := slices.Index(names, strings.TrimSpace(name)); i >= 0 {
		return i, nil
	}
	wanted := fold(name)
	var matches []string
	for _, candidate := range names {
		if fold(candidate) == wanted {
			matches = append(matches, candidate)
		}
	}
	number, err := strconv.Atoi(wanted)
	switch {
	case len(matches) == 1:
		return slices.Index(names, matches[0]), nil
	case len(matches) > 1:
		return 0, fmt.Errorf("%s %q matches %s: give the exact name", what, name, list(matches))
	case err == nil && 1 <= number && number <= len(names):
		return number - 1, nil
	}
	if meant := nearest(wanted, names); meant != "" && err != nil {
		return 0, fmt.Errorf("there is no %s %q: did you mean %q?", what, name, meant)
	}
	return 0, fmt.Errorf("there is no %s %q, only %s", what, name, list(names))
}

// fold removes differences of case, spacing and character width.
func fold(name string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFKC.String(name)), ""))
}

// nearest is the name that the folded one is a typo or the start of, or "".
func nearest(wanted string, names []string) (meant string) {
	letters := []rune(wanted)
	allowed := (len(letters) + 1) / 3
	best := allowed + 1
	for _, name := range names {
		folded := fold(name)
		distance := editDistance(letters, []rune(folded))
		if len(letters) >= 3 && strings.HasPrefix(folded, wanted) {
			distance = min(distance, allowed)
		}
		if distance < best {
			meant, best = name, distance
		}
	}
	return meant
}

// editDistance is Levenshtein's.
func editDistance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
