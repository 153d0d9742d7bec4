package frame

import (
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// A Shape says what the number of a row's cells means.
type Shape uint8

// The shapes of rows.
const (
	Counted Shape = iota // the rows of a table have the same number of fields
	Short                // they may have fewer than the header
	Open                 // the number means nothing, as in a sheet
)

// fits reports whether a row has the fields of a header, but for empty ones at the end.
func (s Shape) fits(row, header Row) bool {
	fields := len(row.Cells)
	switch s {
	case Open:
		return true
	case Short:
		return row.Extent() <= len(header.Cells)
	default:
		return fields == len(header.Cells) || (fields >= header.Extent() && row.Extent() <= header.Extent())
	}
}

// A Head is where the header stands among a file's first rows.
type Head struct {
	// First is the index of its first row, and Body that of the row below its last.
	First, Body int
	// Names are its cells, joined if it has several rows. They are nil if its quoting is broken.
	Names []string
	// Named counts the wanted headers among them.
	Named int
	// Doubt is why a table must not be made from this header.
	Doubt error
}

// FindHeader finds the header among a file's first rows, of which there must be one at least.
//
// It is the first row to name the most of the wanted headers. If none names any, it
// is the first row that is no part of a preamble.
func (f *Frame) FindHeader(rows []Row, shape Shape, want etl.Want) Head {
	head := f.mostNamed(rows, want)
	if head.Named > 0 || rejectfile.IsHeader(head.Names) {
		return head
	}
	var doubt error
	if !f.HasSkipRows {
		var found int
		found, doubt = searchHeader(withoutEvenGaps(rows), shape)
		head = f.headAt(rows, f.firstOfHeader(rows, found))
	}
	if !want.Others {
		return head // the load fails for the headers that it needs, and says which
	}
	head.Doubt = doubt
	if doubt != nil || f.HasHeader || f.HeaderRows > 1 {
		return head
	}
	top := rows[head.First]
	body := Body(rows[head.Body:])
	if isData(top, body) {
		head.Doubt = Refusal("header", "line %d looks like a row of data, not a header: set header to false if the file has none, or to true if this is it", top.Line)
	} else if shape != Counted || top.Extent() < len(top.Cells) {
		head.Doubt = doubtLabel(top, body)
	}
	return head
}

// doubtLabel returns an error if a header is only a label and its value, above rows that are fuller and so have no header.
func doubtLabel(top Row, body []Row) error {
	if top.Filled() != 2 || top.cell(0) == "" || !isLabelled(top) || !most(body, func(row Row) bool { return row.Filled() > 2 }) {
		return nil
	}
	return Refusal("header", "line %d looks like a label and its value, not a header: if the file has none, set header to false, "+
		"and pass over such lines with skip_rows; if this is it, set header to true", top.Line)
}

// Body returns the sample of the rows under a header.
func Body(rows []Row) []Row {
	rows = rows[:min(len(rows), Sample)]
	if stop := slices.IndexFunc(rows, func(row Row) bool { return row.Stops }); stop >= 0 {
		return rows[:stop]
	}
	return rows
}

// Stopped reports whether stop_at ends the [Body] of the rows under a header.
func Stopped(rows []Row) bool {
	n := len(Body(rows))
	return n < len(rows) && rows[n].Stops
}

func (f *Frame) mostNamed(rows []Row, want etl.Want) Head {
	wanted := make(map[string]bool, len(want.Headers))
	for _, header := range want.Headers {
		wanted[colname.Fold(header)] = true
	}
	candidates := min(len(rows), Top)
	if f.HasSkipRows {
		candidates = 1
	}
	best := f.headAt(rows, 0)
	for i := 0; i < candidates && best.Named < len(wanted); i++ {
		head := f.headAt(rows, i)
		head.Named = countNamed(head.Names, wanted, want.Others)
		if head.Named > best.Named || rejectfile.IsHeader(head.Names) {
			best = head
		}
		if rejectfile.IsHeader(best.Names) {
			break
		}
	}
	return best
}

// countNamed counts each wanted header once. With cleaned, a cell also names the column that would be made from it.
func countNamed(cells []string, wanted map[string]bool, cleaned bool) int {
	named := make(map[string]bool)
	for _, cell := range cells {
		if len(named) == len(wanted) {
			break
		}
		name := colname.Fold(cell)
		if !wanted[name] && cleaned {
			name = colname.Fold(colname.Clean(cell))
		}
		if wanted[name] && name != "" {
			named[name] = true
		}
	}
	return len(named)
}

// firstOfHeader returns where a header of several rows starts, given one of them. It ends above the first row with a value.
func (f *Frame) firstOfHeader(rows []Row, found int) int {
	last := found
	for last-found+1 < f.HeaderRows && last+1 < len(rows) && isNames(rows[last+1]) {
		last++
	}
	first := last - f.HeaderRows + 1
	if first < 0 || slices.ContainsFunc(rows[first+1:found+1], func(row Row) bool { return row.Gap }) {
		return found
	}
	return first
}

func (f *Frame) headAt(rows []Row, first int) Head {
	body := min(first+f.HeaderRows, len(rows))
	return Head{First: first, Body: body, Names: join(rows[first:body])}
}

// join makes one name of the cells of each column. A cell that has others under it
// also stands over the blank ones to its right, as Q1 does over Budget and Actual.
func join(rows []Row) []string {
	names := rows[len(rows)-1].Cells
	for _, upper := range slices.Backward(rows[:len(rows)-1]) {
		if names == nil || upper.Cells == nil {
			return nil
		}
		lower := Row{Cells: names}
		names = make([]string, max(len(upper.Cells), len(lower.Cells)))
		spanning := ""
		for i := range names {
			if upper.cell(i) != "" || lower.cell(i) == "" {
				spanning = upper.cell(i)
			}
			names[i] = strings.TrimSpace(spanning + " " + lower.cell(i))
			if lower.cell(i) == "" {
				spanning = ""
			}
		}
	}
	return names
}
