package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ondo-bayes/ondo"
)

// The first bytes of an xlsx workbook, and of an xls or encrypted one.
const (
	zipMagic      = "PK\x03\x04"
	compoundMagic = "\xd0\xcf\x11\xe0"
)

// load fills t.text with UTF-8 whose lines all end in a line feed.
func (t *Table) load(path string, source io.Reader) error {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return t.unreadable(err)
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	if source == nil {
		return t.invalid(0, "there is nothing to read")
	}
	size := sizeOf(source)
	if size > MaxBytes {
		return t.tooLarge()
	}
	buffered := bufio.NewReaderSize(source, 64<<10)
	// A file too short for these bytes is text, and a failure to read recurs below.
	magic, _ := buffered.Peek(len(zipMagic))
	switch {
	case string(magic) == zipMagic:
		return t.loadWorkbook(buffered, size)
	case string(magic) == compoundMagic:
		return t.invalid(0, "this is an old xls workbook, or one with a password: save it as plain xlsx or CSV")
	case t.options.Sheet != "":
		return t.invalid(0, "--sheet is for xlsx workbooks, and this is text")
	}
	return t.loadText(buffered, size)
}

func (t *Table) loadText(source io.Reader, size int64) error {
	decoder := transform.Transformer(transform.Nop)
	if name := t.options.Encoding; name != "" {
		encoding, err := htmlindex.Get(name)
		if err != nil {
			return ondo.Invalid("--encoding cannot be %q: give a name such as shift_jis, windows-1252 or utf-16le", name)
		}
		decoder = encoding.NewDecoder()
	}
	data, err := t.readAll(transform.NewReader(source, unicode.BOMOverride(decoder)), size)
	if err != nil {
		return err
	}
	replaceLoneReturns(data)
	// Nothing else refers to data, and a copy would double the memory of a large file.
	t.text = unsafe.String(unsafe.SliceData(data), len(data))
	return t.checkEncoding()
}

func (t *Table) checkEncoding() error {
	const fix = "name the file's encoding, as in --encoding shift_jis, windows-1252 or utf-16le, or save it as UTF-8"
	// UTF-16 read as UTF-8 is often valid, but every other byte is zero.
	start := t.text[:min(len(t.text), 64)]
	if strings.Count(start, "\x00") > len(start)/4 {
		return t.invalid(0, "the text is not UTF-8: %s", fix)
	}
	name := t.options.Encoding
	if name == "" {
		if utf8.ValidString(t.text) {
			return nil
		}
		name = "UTF-8"
	}
	if at := strings.IndexRune(t.text, utf8.RuneError); at >= 0 {
		return t.invalid(t.lineAt(at), "the text is not %s: %s", name, fix)
	}
	return nil
}

// lineAt is the number of the line that holds a byte of the text.
func (t *Table) lineAt(offset int) int { return 1 + strings.Count(t.text[:offset], "\n") }

// sizeOf is the size of a regular file, and 0 for any other source.
func sizeOf(source io.Reader) int64 {
	if file, ok := source.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// readAll reads up to MaxBytes, in one allocation if the expected size is right.
func (t *Table) readAll(source io.Reader, size int64) (data []byte, err error) {
	source = io.LimitReader(source, MaxBytes+1)
	if size == 0 {
		data, err = io.ReadAll(source)
	} else {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err = buffer.ReadFrom(source)
		data = buffer.Bytes()
	}
	switch {
	case err != nil:
		return nil, t.unreadable(err)
	case len(data) > MaxBytes:
		return nil, t.tooLarge()
	}
	return data, nil
}

// replaceLoneReturns turns CR line ends into LF. The CR of a CRLF stays, and is
// later trimmed as space.
func replaceLoneReturns(data []byte) {
	for {
		at := bytes.IndexByte(data, '\r')
		if at < 0 {
			return
		}
		if at+1 == len(data) || data[at+1] != '\n' {
			data[at] = '\n'
		}
		data = data[at+1:]
	}
}

func (t *Table) unreadable(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return t.invalid(0, "%w", err)
}

func (t *Table) tooLarge() error {
	return t.invalid(0, "the data are larger than the limit of %d GiB: keep fewer rows or columns", MaxBytes>>30)
}
