package xlsx

import (
	"context"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/frame"
)

// Format reads .xlsx and .xlsm files, with the default [Options]. Hand it to [source.Formats].
var Format = settings{area: wholeSheet}.format()

// Options say how the sheet is read that [source.Sheet] names. The zero value suits most workbooks.
type Options struct {
	// Range is the only cells to read, such as B4:F20. Without the last row, as in B4:F, it goes to the sheet's end.
	Range string
	// Merged says what to do with merged cells. By default, any that span rows of data fail the load.
	Merged Merged
	// KeepSpaces keeps the spaces around a text.
	KeepSpaces bool
}

// Merged is a way of reading merged cells.
type Merged string

// The ways of reading merged cells.
const (
	MergedFill  Merged = "fill"  // each of the cells has the value
	MergedFirst Merged = "first" // only the first has, and the others are empty
)

// New returns [Format] with other options. Its error is an [etl.SettingError].
func New(options Options) (source.Format, error) {
	s := settings{Options: options, area: wholeSheet}
	if options.Merged != "" && options.Merged != MergedFill && options.Merged != MergedFirst {
		return source.Format{}, frame.Refusal("xlsx.merged", "merged must be fill or first, not %q", options.Merged)
	}
	if options.Range != "" {
		var ok bool
		s.area, ok = parseArea(options.Range)
		if !ok {
			return source.Format{}, frame.Refusal("xlsx.range", "range %q is not a top left and a bottom right cell, such as B4:F20, or B4:F for all rows from 4", options.Range)
		}
	}
	return s.format(), nil
}

// settings are options that have been checked.
type settings struct {
	Options
	area area
}

func (s settings) format() source.Format {
	return source.Format{
		Name:       "xlsx",
		Extensions: []string{"xlsx", "xlsm"},
		Open: func(ctx context.Context, content *io.SectionReader, common source.Settings) (etl.Reader, error) {
			return open(ctx, content, common, s)
		},
	}
}

// An area is a rectangle of cells. Its columns count from 0 and its rows from 1, and both ends are in it.
type area struct {
	left, right int
	top, bottom int64
}

var wholeSheet = area{left: 0, right: math.MaxInt32, top: 1, bottom: math.MaxInt64}

// parseArea reads two corners, of which either may leave out its row.
func parseArea(text string) (a area, ok bool) {
	from, to, _ := strings.Cut(strings.ReplaceAll(text, "$", ""), ":")
	var fromOK, toOK bool
	a.left, a.top, fromOK = parseCorner(from, wholeSheet.top)
	a.right, a.bottom, toOK = parseCorner(to, wholeSheet.bottom)
	return a, fromOK && toOK && a.left <= a.right && a.top <= a.bottom
}

func parseCorner(address string, otherwise int64) (column int, row int64, ok bool) {
	const mostLetters = 3
	letters := strings.TrimRight(address, "0123456789")
	column = columnOf(letters)
	if column < 0 || len(letters) > mostLetters || !strings.EqualFold(columnName(column), letters) {
		return 0, 0, false
	}
	if letters == address {
		return column, otherwise, true
	}
	row, err := strconv.ParseInt(address[len(letters):], 10, 48)
	return column, row, err == nil && row > 0
}

// clip returns the cells of a row that are in the area's columns.
func (a area) clip(r row) row {
	for len(r.cells) > 0 && r.cells[0].column < a.left {
		r.cells = r.cells[1:]
	}
	for len(r.cells) > 0 && r.cells[len(r.cells)-1].column > a.right {
		r.cells = r.cells[:len(r.cells)-1]
	}
	return r
}

func columnName(column int) (name string) {
	for column++; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
