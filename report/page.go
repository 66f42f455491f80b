package report

import (
	"bytes"
	"embed"
	"encoding/base64"
	"html/template"
	"image"
	"image/png"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/ondo-bayes/ondo/phase"

	"github.com/ondo-bayes/ondo"
)

// What a table on a page shows at most.
const (
	pageRows    = 100
	pageColumns = 24
	// A table that is only there to be searched may be longer.
	searchedRows = 3000
)

// Every file of the folder is a template under its own name, and may use the
// parts in parts.html.
//
//go:embed templates
var templateFiles embed.FS

//go:embed page.js
var pageScript string

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"draw":   drawAll,
		"script": func() template.JS { return template.JS(pageScript) },
		"show":   showPictures,
		"grids":  func(tables []ondo.Table) []*grid { return grids(tables, pageRows, pageColumns) },
		"number": numberHTML,
		"cells":  cellsHTML,
		"share":  func(p float64) string { return fixed(100*p, 1) },
	}).ParseFS(templateFiles, "templates/*"))
})

// numberHTML sets any error apart from its number.
func numberHTML(text string) template.HTML {
	value, spread, hasSpread := strings.Cut(template.HTMLEscapeString(text), plusMinus)
	if hasSpread {
		value += `<span class="error"> ± ` + spread + "</span>"
	}
	return template.HTML(value)
}

// cellsHTML writes a row of a grid. A template took most of the time of a report with long tables.
func cellsHTML(row []string, words []bool) template.HTML {
	var cells strings.Builder
	for j, cell := range row {
		if words[j] {
			cells.WriteString(`<td class="words">` + template.HTMLEscapeString(cell) + "</td>")
		} else {
			cells.WriteString("<td>" + string(numberHTML(cell)) + "</td>")
		}
	}
	return template.HTML(cells.String())
}

// Page is an account of anything but one result, such as an experiment.
type Page struct {
	Title string
	// Introduction has a string for each paragraph.
	Introduction []string
	Sections     []Section
}

// Section is a part of a page. Only the tables that have titles are shown.
type Section struct {
	Title    string
	Text     []string
	Pictures []ondo.Picture
	Figures  []ondo.Figure
	Tables   []ondo.Table
}

// HTML writes the page as one file that needs no other.
func (p Page) HTML(w io.Writer) error { return templates().ExecuteTemplate(w, "page.html", p) }

// Summary writes the page's text and tables for a terminal.
func (p Page) Summary(w io.Writer) error {
	var s screen
	for _, section := range append([]Section{{Title: p.Title, Text: p.Introduction}}, p.Sections...) {
		s.wrap("", section.Title)
		for _, paragraph := range section.Text {
			s.wrap("  ", paragraph)
		}
		for _, g := range grids(section.Tables, terminalRows, terminalColumns) {
			s.grid(g)
		}
		s.gap()
	}
	return s.writeTo(w)
}

// resultPage is what result.html shows.
type resultPage struct {
	resultView
	// Drawings lead the page. Physics are the figures of the search for transitions, which follow.
	Drawings, Physics []*drawing
	Traces            []trace
	// Lookups are the tables in which rows can be found by name.
	Lookups     []*grid
	Diagnostics []ondo.Figure
	// ParameterGrid has every parameter, and Prediction the leave-one-out figure.
	ParameterGrid *grid
	Prediction    string
}

func resultHTML(w io.Writer, r *ondo.Result, drawings []*drawing) error {
	v := resultView{r}
	page := resultPage{resultView: v, Diagnostics: v.diagnosticFigures(), Traces: v.traces()}
	for _, d := range drawings {
		if d.Name == phase.FigureName {
			page.Physics = append(page.Physics, d)
		} else {
			page.Drawings = append(page.Drawings, d)
		}
	}
	for _, t := range v.Shown() {
		named := slices.ContainsFunc(t.Columns, func(c ondo.Column) bool { return c.Text != nil })
		if t.Title == "" && named || t.Title != "" && tableLength(t) > pageRows {
			t.Title = t.Name + ".csv"
			page.Lookups = append(page.Lookups, gridOf(t, searchedRows, pageColumns))
		}
	}
	page.ParameterGrid = v.parameterGrid("", v.parameterNames(), searchedRows)
	if r.ElpdLOO != nil {
		page.Prediction = estimate(*r.ElpdLOO)
	}
	return templates().ExecuteTemplate(w, "result.html", page)
}

// PNG writes an image.
func PNG(w io.Writer, picture image.Image) error {
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, picture)
}

// dataURL holds a picture, for a page or a figure.
func dataURL(picture image.Image) template.URL {
	var file bytes.Buffer
	_ = PNG(&file, picture) // only an empty picture, or the writer, could fail
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
}

// mostShown bounds the side of a picture on a page.
const mostShown = 768

// shownPicture is a picture as a page has it.
type shownPicture struct {
	ondo.Picture
	Source template.URL
	// Step is the distance between the pixels that are shown.
	Step int
	// Small and Wide say how to lay it out.
	Small, Wide bool
}

// showPictures takes those that have titles. A large one is thinned and not averaged,
// which would hide its noise.
func showPictures(pictures []ondo.Picture) (shown []shownPicture) {
	for _, p := range pictures {
		if p.Title == "" {
			continue
		}
		from := p.Shown
		if from == nil {
			from = p.Image
		}
		bounds := from.Bounds()
		side := max(bounds.Dx(), bounds.Dy())
		step := (side + mostShown - 1) / mostShown
		thinned := image.NewRGBA(image.Rect(0, 0, (bounds.Dx()+step-1)/step, (bounds.Dy()+step-1)/step))
		for y := range thinned.Rect.Dy() {
			for x := range thinned.Rect.Dx() {
				thinned.Set(x, y, from.At(bounds.Min.X+x*step, bounds.Min.Y+y*step))
			}
		}
		shown = append(shown, shownPicture{p, dataURL(thinned), step, side <= mostShown/3, bounds.Dx() > 2*bounds.Dy()})
	}
	return shown
}
