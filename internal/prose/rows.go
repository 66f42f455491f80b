package prose

import (
	"regexp"
	"strconv"
)

// Row names a row of the data, counted from 0, in a sentence. Code that knows where the
// data came from can then put the place there, with [ReplaceRows].
func Row(row int) string { return "row " + strconv.Itoa(row+1) + " of the data" }

var rowWords = regexp.MustCompile(`\brow (\d{1,9}) of the data\b`)

// ReplaceRows rewrites what [Row] wrote in a text. place gets each row, counted from 0.
func ReplaceRows(text string, place func(row int) string) string {
	return rowWords.ReplaceAllStringFunc(text, func(words string) string {
		number, _ := strconv.Atoi(rowWords.FindStringSubmatch(words)[1]) // it is digits
		return place(number - 1)
	})
}
