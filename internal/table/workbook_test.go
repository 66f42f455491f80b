package table

import (
	"archive/zip"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workbook has an empty first sheet, a second with the rows from the cell
// corner on, and a third with one column.
func workbook(t *testing.T, corner string, rows [][]any, formats map[string]string) string {
	t.Helper()
	book := excelize.NewFile()
	for _, sheet := range []string{"Data", "More"} {
		_, err := book.NewSheet(sheet)
		must(t, err)
	}
	must(t, book.SetSheetCol("More", "A1", &[]any{"w", 4, 9}))
	column, first, err := excelize.CellNameToCoordinates(corner)
	must(t, err)
	for i, row := range rows {
		cell, err := excelize.CoordinatesToCellName(column, first+i)
		must(t, err)
		must(t, book.SetSheetRow("Data", cell, &row))
		for j, value := range row {
			if x, ok := value.(float64); ok && len(fmt.Sprint(x)) > 15 { // by default, excelize writes only 15 digits
				cell, err := excelize.CoordinatesToCellName(column+j, first+i)
				must(t, err)
				must(t, book.SetCellFloat("Data", cell, x, 17, 64))
			}
		}
	}
	for cell, format := range formats {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		must(t, err)
		must(t, book.SetCellStyle("Data", cell, cell, style))
	}
	buffer, err := book.WriteToBuffer()
	must(t, err)
	return buffer.String()
}

func TestWorkbooks(t *testing.T) {
	day := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	mixed := workbook(t, "B2", [][]any{
		{"Survey, 2024"},
		{},
		{"day", "x", "ok", "z", "remark"},
		{day, 0.30000000000000004, true, 1.234, "a \"b\",\nc"},
		{day.AddDate(0, 0, 1), 1234.5, false},
		{day.AddDate(0, 0, 2), 0.25, true, "5"},
	}, map[string]string{"B5": "yyyy-mm-dd", "C5": "0.0", "C6": `#,##0 "days"`, "C7": "0%"})
	typed := workbook(t, "A1", [][]any{{"x"}, {2.75}, {"2,5"}}, nil)
	checkReadings(t, []reading{
		{"stored values", mixed, Options{}, "x[0.30000000000000004 1234.5 0.25] z[1.234 NaN 5]", `"day" and "remark" as text`},
		{"first filled sheet", mixed, Options{Columns: []string{"ok"}}, "ok[1 0 1]", `Read sheet "Data"`},
		{"sheet by name", mixed, Options{Sheet: "more"}, "w[4 9]", ""},
		{"sheet by number", mixed, Options{Sheet: "3"}, "w[4 9]", ""},
		{"decimal commas typed as text", typed, Options{Decimal: "comma"}, "x[2.75 2.5]", "decimal commas"},
	})

	table, err := Read("-", strings.NewReader(mixed), Options{})
	must(t, err)
	if lines, days := table.Lines(), table.Text(1); !slices.Equal(lines, []int{5, 6, 7}) || days[0] != "2024-03-01" {
		t.Errorf("got days %q on lines %v", days, lines)
	}
	_, err = readNumeric(workbook(t, "A1", [][]any{{"x"}, {356}, {"1.468"}}, nil), Options{})
	checkRefusal(t, err, "line 3", "--decimal")
	_, err = readNumeric(workbook(t, "A1", [][]any{{"About"}, {"A cover sheet"}}, nil), Options{})
	checkRefusal(t, err, "--sheet", `"More"`)
	_, err = readNumeric(mixed, Options{Sheet: "Date"})
	checkRefusal(t, err, `did you mean "Data"`)
}

func TestArchivesThatAreRefused(t *testing.T) {
	for want, size := range map[string]uint64{"limit of 1 GiB": MaxBytes + 1, "not a readable xlsx": 0} {
		var file strings.Builder
		archive := zip.NewWriter(&file)
		_, err := archive.CreateRaw(&zip.FileHeader{Name: "data.xml", UncompressedSize64: size})
		must(t, err)
		must(t, archive.Close())
		_, err = readNumeric(file.String(), Options{})
		checkRefusal(t, err, want)
	}
}
