package xlsx

import (
	"archive/zip"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"

	"github.com/flatfeed/flatfeed/internal/rejectfile"
	"github.com/flatfeed/flatfeed/reject"
)

// Rejects is the [reject.Files] format that writes workbooks. Text stays text there, so that a spreadsheet
// drops no zeros, and the cells at fault are marked. A file stays CSV if a sheet cannot hold its
// rows exactly, as with invalid bytes or past Excel's limits, and that of a JSON feed stays JSON Lines.
func Rejects() reject.Format { return rejectFormat{} }

// RejectsOfWorkbooks is [Rejects] for the inputs that are workbooks. Any other gets text.
func RejectsOfWorkbooks() reject.Format { return rejectFormat{onlyWorkbooks: true} }

// What a sheet of Excel's can hold.
const (
	sheetRows    = 1 << 20
	sheetColumns = 1 << 14
	cellLength   = 32767
	numberDigits = 15
)

// The positions of the formats in rejectStyles. That of a cell at fault is the next.
const (
	numberStyle = 0
	textStyle   = 2
	headerStyle = 4
)

type rejectFormat struct{ onlyWorkbooks bool }

func (rejectFormat) Extension() string { return "xlsx" }

func (f rejectFormat) NewEncoder(feed reject.Feed) reject.Encoder {
	header := slices.Concat(feed.Header, rejectfile.Columns(feed.Table != ""))
	if feed.JSON || (f.onlyWorkbooks && !feed.Workbook) || len(header) > sheetColumns || !fitCells(header) {
		return nil
	}
	return &rejectSheet{feed: feed, header: header, row: 1}
}

// A rejectSheet writes one reject file as a workbook.
type rejectSheet struct {
	feed   reject.Feed
	header []string
	// row is the number of the last row.
	row   int
	cells []string
}

func (s *rejectSheet) AppendRow(b []byte, r *reject.Reject) ([]byte, bool) {
	s.row++
	own := len(s.feed.Header)
	s.cells = append(s.cells[:0], r.Cells...)
	s.cells = append(s.cells, make([]string, max(own-len(r.Cells), 0))...)
	s.cells = append(s.cells, r.Column, string(r.Code), strconv.FormatInt(r.Line, 10), r.Detail+r.Note, s.feed.Table)
	if s.row > sheetRows || !fitCells(s.cells) {
		return b, false
	}
	b = fmt.Appendf(b, `<row r="%d">`, s.row)
	for field, cell := range s.cells[:len(s.header)] {
		style := textStyle
		if field < len(r.Numbers) && r.Numbers[field] && survivesAsNumber(cell) {
			style = numberStyle
		}
		if slices.ContainsFunc(r.Faults, func(f reject.Fault) bool { return f.Position == field+1 }) {
			style++
		}
		b = appendRejectCell(b, s.row, field, style, cell)
	}
	return append(b, "</row>"...), true
}

func fitCells(cells []string) bool {
	for _, cell := range cells {
		if !utf8.ValidString(cell) || (len(cell) > cellLength && len(utf16.Encode([]rune(cell))) > cellLength) {
			return false
		}
	}
	return true
}

// survivesAsNumber reports whether a spreadsheet would give a number back with the same digits.
func survivesAsNumber(cell string) bool {
	number, err := strconv.ParseFloat(cell, 64)
	digits := strings.ReplaceAll(strings.TrimLeft(cell, "-0."), ".", "")
	return err == nil && strconv.FormatFloat(number, 'f', -1, 64) == cell && len(digits) <= numberDigits
}

func appendRejectCell(b []byte, row, field, style int, cell string) []byte {
	b = append(b, `<c r="`...)
	b = appendColumnLetters(b, field)
	b = strconv.AppendInt(b, int64(row), 10)
	b = append(b, `" s="`...)
	b = strconv.AppendInt(b, int64(style), 10)
	switch {
	case cell == "":
		return append(b, `"/>`...)
	case style < textStyle:
		b = append(b, `"><v>`...)
		b = append(b, cell...)
		return append(b, "</v></c>"...)
	}
	b = append(b, `" t="inlineStr"><is><t xml:space="preserve">`...)
	b = appendCellText(b, cell)
	return append(b, "</t></is></c>"...)
}

func appendColumnLetters(b []byte, field int) []byte {
	if field >= 26 {
		b = appendColumnLetters(b, field/26-1)
	}
	return append(b, byte('A'+field%26))
}

// appendCellText escapes text for XML, and as Excel does for the characters that XML cannot hold.
func appendCellText(b []byte, text string) []byte {
	for i, r := range text {
		switch {
		case r == '<':
			b = append(b, "&lt;"...)
		case r == '>':
			b = append(b, "&gt;"...)
		case r == '&':
			b = append(b, "&amp;"...)
		case r == '\n' || r == '\t':
			b = append(b, byte(r))
		case r < ' ' || r == 0xfffe || r == 0xffff || strings.HasPrefix(text[i:], "_x"):
			b = fmt.Appendf(b, "_x%04X_", r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

func (s *rejectSheet) WriteFile(w io.Writer, rows io.Reader) error {
	header := fmt.Appendf(nil, rejectSheetStart, len(s.header), textStyle)
	for field, name := range s.header {
		header = appendRejectCell(header, 1, field, headerStyle, name)
	}
	header = append(header, "</row>"...)
	parts := []struct {
		name    string
		content io.Reader
	}{
		{"[Content_Types].xml", strings.NewReader(rejectContentTypes)},
		{"_rels/.rels", strings.NewReader(rejectRelations)},
		{"xl/workbook.xml", strings.NewReader(rejectWorkbook)},
		{"xl/_rels/workbook.xml.rels", strings.NewReader(rejectWorkbookRelations)},
		{"xl/styles.xml", strings.NewReader(rejectStyles)},
		{"xl/worksheets/sheet1.xml", io.MultiReader(strings.NewReader(string(header)), rows, strings.NewReader(rejectSheetEnd))},
	}
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	for _, part := range parts {
		entry, err := archive.Create(part.name)
		if err != nil {
			return err
		}
		if _, err := io.Copy(entry, part.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
