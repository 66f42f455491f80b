package drawfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ondo-bayes/ondo"
)

// maxLine is the longest line in bytes: MaxColumns cells at full precision.
const maxLine = 32 * MaxColumns

// spreadsheetError matches a first cell that would otherwise pass for a comment.
var spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)

// line is a header or a draw.
type line struct {
	text   string
	number int
}

// file is one input.
type file struct {
	name string
	// config holds the settings in the comments above the header.
	config config
	layout *layout

	scanner *bufio.Scanner
	// lines counts all that were read, and begun says whether any had content.
	lines int
	begun bool
	// draws counts those that were kept, and digest identifies them.
	draws  int
	digest uint64
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

func (f *file) open(r io.Reader) {
	const buffer = 256 << 10
	f.scanner = bufio.NewScanner(transform.NewReader(bufio.NewReaderSize(r, buffer), unicode.BOMOverride(transform.Nop)))
	f.scanner.Buffer(nil, maxLine)
	f.scanner.Split(lineSplitter())
}

// lineSplitter ends lines at LF, CRLF or CR. It remembers how far it has looked,
// since a long line arrives in many pieces.
func lineSplitter() bufio.SplitFunc {
	seen := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		for _, ending := range []byte("\n\r") {
			if at := bytes.IndexByte(data[seen:end], ending); at >= 0 {
				end = seen + at
			}
		}
		if rest := string(data[end:min(end+2, len(data))]); len(data) == 0 || !atEOF && (rest == "" || rest == "\r") {
			seen = end
			return 0, nil, nil
		}
		seen = 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

// next reads about size bytes of lines, and at least sampleLines of them, passing
// over comments and empty lines. It returns none at the end of the file.
func (f *file) next(size int) ([]line, error) {
	var lines []line
	for (size > 0 || len(lines) < sampleLines) && len(lines) <= MaxDraws && f.scanner.Scan() {
		f.lines++
		text := f.scanner.Text()
		switch content := strings.TrimLeft(text, separators+`"`); {
		case content == "":
		case content[0] == '#' && !spreadsheetError.MatchString(content), strings.HasPrefix(content, "sep="):
			if !f.begun {
				f.config.add(content)
			}
		default:
			f.begun = true
			lines, size = append(lines, line{text, f.lines}), size-len(text)
		}
	}
	switch err := f.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, f.invalid(f.lines+1, "the line is longer than the limit of %d MB", maxLine/1_000_000)
	case err != nil:
		return nil, f.unreadable(err)
	}
	return lines, nil
}

// invalid is an error at a line of the file, or about all of it if line is 0.
func (f *file) invalid(line int, format string, args ...any) error {
	place := f.name
	if line > 0 {
		place = fmt.Sprintf("%s, line %d", place, line)
	}
	return ondo.Invalid("%s: %w", place, fmt.Errorf(format, args...))
}

func (f *file) unreadable(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return f.invalid(0, "%w", err)
}
