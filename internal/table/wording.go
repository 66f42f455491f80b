package table

import (
	"fmt"
	"strconv"
	"strings"
)

// quote shows a cell or a name in a message, shortened and with control
// characters escaped.
func quote(text string) string {
	const longest = 40
	count := 0
	for at := range text {
		if count++; count > longest {
			return strconv.Quote(text[:at] + "…")
		}
	}
	return strconv.Quote(text)
}

// list quotes the first few names, and counts the rest.
func list(names []string) string {
	const most = 8
	var items []string
	for _, name := range names[:min(len(names), most)] {
		items = append(items, quote(name))
	}
	if len(names) > most {
		items = append(items, fmt.Sprintf("%d more", len(names)-most))
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func lineRange(first, last int) string {
	if first >= last {
		return fmt.Sprintf("line %d", first)
	}
	return fmt.Sprintf("lines %d to %d", first, last)
}
