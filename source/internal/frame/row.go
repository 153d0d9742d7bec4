package frame

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Row is a row of a file that is not blank.
type Row struct {
	// Cells are nil if the row's quoting is broken. A sheet's rows may end at their last filled cell.
	Cells []string
	Line  int64
	// Gap says that a blank line stands above the row.
	Gap bool
	// Stops says that the row matches stop_at.
	Stops bool
}

// Filled returns the number of cells that are not blank.
func (r Row) Filled() (n int) {
	for _, cell := range r.Cells {
		if !isBlank(cell) {
			n++
		}
	}
	return n
}

// Extent returns the number of cells up to the last that is not empty.
func (r Row) Extent() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1] == "" {
		n--
	}
	return n
}

// Alone returns the one cell that is filled, or "" if several are.
func (r Row) Alone() string {
	if r.Filled() != 1 {
		return ""
	}
	_, cell := r.first()
	return cell
}

// cell returns a cell without the spaces around it, or "" past the row's end.
func (r Row) cell(column int) string {
	if column >= len(r.Cells) {
		return ""
	}
	return strings.TrimSpace(r.Cells[column])
}

// first returns the first cell that is filled, or "".
func (r Row) first() (column int, cell string) {
	column = slices.IndexFunc(r.Cells, func(cell string) bool { return !isBlank(cell) })
	if column < 0 {
		return 0, ""
	}
	return column, r.cell(column)
}

// hasValue is not inlined, since its many copies would add kilobytes to every program.
//
//go:noinline
func (r Row) hasValue() bool {
	return slices.ContainsFunc(r.Cells, func(cell string) bool { return kindOf(cell).isValue() })
}

func isBlank(cell string) bool {
	return cell == "" || ((cell[0] <= ' ' || cell[0] >= utf8.RuneSelf) && strings.TrimSpace(cell) == "")
}

// most reports whether something holds for more than half of the rows.
func most(rows []Row, holds func(Row) bool) bool {
	n := 0
	for _, row := range rows {
		if holds(row) {
			n++
		}
	}
	return 2*n > len(rows)
}

// all is not inlined, as [Row.hasValue] is not.
//
//go:noinline
func all(rows []Row, holds func(Row) bool) bool {
	return !slices.ContainsFunc(rows, func(row Row) bool { return !holds(row) })
}

func hasEvenGaps(rows []Row) bool {
	const fewest = 5
	return len(rows) >= fewest && all(rows[1:], func(row Row) bool { return row.Gap })
}

// withoutEvenGaps forgets the blank lines of a file that has one after every row, where they set nothing apart.
func withoutEvenGaps(rows []Row) []Row {
	if !hasEvenGaps(rows) {
		return rows
	}
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].Gap = false
	}
	return rows
}

// NoBreakSpaces are dropped around a cell, as spaces and tabs are.
const NoBreakSpaces = "\u00a0\u202f\u2007"

// Trim drops the spaces around a cell.
func Trim(cell string) string {
	const ascii = 0x80
	if cell == "" {
		return ""
	}
	first := cell[0]
	last := cell[len(cell)-1]
	if first > ' ' && last > ' ' && first|last < ascii {
		return cell
	}
	return strings.Trim(cell, " \t"+NoBreakSpaces)
}
