package table

import (
	"archive/zip"
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ondo-bayes/ondo/internal/infile"
)

// loadWorkbook rewrites one sheet as CSV with a line for each row, so that
// workbooks and text share every later step and line numbers are row numbers.
func (t *Table) loadWorkbook(f *infile.File) (err error) {
	data, err := f.All(MaxBytes)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return t.damaged(err)
	}
	room := uint64(MaxBytes)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return infile.TooLarge(t.file, MaxBytes)
		}
		room -= part.UncompressedSize64
	}

	// excelize trusts the indices inside a workbook, and a damaged one can make it panic.
	defer func() {
		if recover() != nil {
			err = t.damaged(errors.New("its parts do not fit together"))
		}
	}()
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		UnzipSizeLimit:    MaxBytes,
		UnzipXMLSizeLimit: MaxBytes, // no temporary files
		ShortDatePattern:  "yyyy-mm-dd",
	})
	if err != nil {
		return t.damaged(err)
	}
	defer func() { _ = book.Close() }()
	keepOnlyDateFormats(book)
	t.layout.separator, t.layout.workbook = ',', true
	return t.chooseSheet(book)
}

func (t *Table) chooseSheet(book *excelize.File) error {
	sheets := book.GetSheetList()
	if len(sheets) == 0 {
		return t.damaged(errors.New("it has no sheets"))
	}
	if t.options.Sheet != "" {
		i, err := find("sheet", t.options.Sheet, sheets)
		if err != nil {
			return t.invalid(0, "%w", err)
		}
		return t.loadSheet(book, sheets[i])
	}
	for _, sheet := range sheets {
		if visible, err := book.GetSheetVisible(sheet); err != nil || !visible {
			continue
		}
		if err := t.loadSheet(book, sheet); err != nil {
			return err
		}
		if strings.Trim(t.text, ",\n") != "" {
			if len(sheets) > 1 {
				t.note("Read sheet %q of %s; --sheet picks another.", sheet, list(sheets))
			}
			break
		}
	}
	return nil
}

// loadSheet goes through a sheet twice in step, because only stored values have
// all their digits and only shown ones tell dates and TRUE from numbers.
func (t *Table) loadSheet(book *excelize.File, sheet string) error {
	storedRows, errStored := book.Rows(sheet)
	shownRows, errShown := book.Rows(sheet)
	if err := errors.Join(errStored, errShown); err != nil {
		return t.damaged(err)
	}
	var text []byte
	points := pointSurvey{}
	for row := 1; storedRows.Next() && shownRows.Next(); row++ {
		stored, errStored := storedRows.Columns(excelize.Options{RawCellValue: true})
		shown, errShown := shownRows.Columns()
		if err := errors.Join(errStored, errShown); err != nil {
			return t.damaged(err)
		}
		for j, cell := range stored {
			if j < len(shown) && shown[j] != cell && !spellingOf(shown[j]).isNumber() {
				cell = shown[j]
			}
			points.see(j+1, row, spellingOf(cell))
			// Cells can share one long string, so the archive's size does not bound the text.
			if text = t.appendCell(text, cell); len(text) > MaxBytes {
				return infile.TooLarge(t.file, MaxBytes)
			}
		}
		text = append(bytes.TrimSuffix(text, []byte{','}), '\n')
	}
	if err := errors.Join(storedRows.Close(), shownRows.Close()); err != nil {
		return t.damaged(err)
	}
	t.text, t.layout.storedPoints = string(text), points.areStored(book, sheet)
	return nil
}

// pointSurvey holds, by column, the row of the first cell like 1.234, or 0 once
// another cell has proved that the column's points are decimal.
type pointSurvey map[int]int

func (p pointSurvey) see(column, row int, how spelling) {
	if _, seen := p[column]; how == pointOrThousands && !seen {
		p[column] = row
	} else if how == point {
		p[column] = 0
	}
}

// areStored reports whether the doubtful cells are stored numbers and not typed
// text. Asking for a cell's type loads the whole sheet, so it is a last resort.
func (p pointSurvey) areStored(book *excelize.File, sheet string) bool {
	for column, row := range p {
		cell, err := excelize.CoordinatesToCellName(column, row)
		if err != nil { // row 0
			continue
		}
		cellType, err := book.GetCellType(sheet, cell)
		if err != nil || cellType == excelize.CellTypeSharedString || cellType == excelize.CellTypeInlineString {
			return false
		}
	}
	return true
}

func (t *Table) appendCell(text []byte, cell string) []byte {
	// Stored numbers have a decimal point whatever mark the cells of text use.
	if t.options.decimal() == ',' && spellingOf(cell).mark() == '.' {
		cell = strings.Replace(cell, ".", ",", 1)
	}
	if strings.ContainsAny(cell, ",\"\n") {
		cell = `"` + strings.ReplaceAll(strings.ReplaceAll(cell, "\n", " "), `"`, `""`) + `"`
	}
	return append(append(text, cell...), ',')
}

// keepOnlyDateFormats strips currencies, percentages and rounding from the open
// copy of a workbook, so that a number which is not shown as one is a date.
func keepOnlyDateFormats(book *excelize.File) {
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return
	}
	for i := range book.Styles.CellXfs.Xf {
		if style, err := book.GetStyle(i); err != nil || !showsDate(style) {
			book.Styles.CellXfs.Xf[i].NumFmtID = nil
		}
	}
}

// formatLiterals matches the parts of a number format whose letters are not codes.
var formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].|(?i:general)`)

func showsDate(style *excelize.Style) bool {
	if style.CustomNumFmt != nil {
		return strings.ContainsAny(formatLiterals.ReplaceAllString(*style.CustomNumFmt, ""), "ymdhsYMDHS")
	}
	// The built-in date and time formats of ECMA-376, with the East Asian ones.
	return slices.ContainsFunc([][2]int{{14, 22}, {27, 36}, {45, 47}, {50, 58}}, func(ids [2]int) bool {
		return ids[0] <= style.NumFmt && style.NumFmt <= ids[1]
	})
}

func (t *Table) damaged(err error) error {
	return t.invalid(0, "this is not a readable xlsx workbook (%w): save it again as xlsx or CSV", err)
}
