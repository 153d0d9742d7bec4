// Package rejectfile holds what the writers and the readers of reject files must agree on.
package rejectfile

import (
	"slices"
	"strings"
)

// The columns that follow a row's own.
const (
	Column = "reject_column"
	Reason = "reject_reason"
	Line   = "reject_line"
	Detail = "reject_detail"
	Table  = "reject_table" // only where a file feeds several tables
)

// Sheet names the sheet of a reject file that is a workbook. Its cells are not guarded, since a text cell never runs.
const Sheet = "flatfeed rejects"

// Columns returns the added columns, in order.
func Columns(withTable bool) []string {
	if withTable {
		return []string{Column, Reason, Line, Detail, Table}
	}
	return []string{Column, Reason, Line, Detail}
}

// Index returns the position of an added column in a header, or -1. A feed may have a
// column of the same name, and that stands before those that were added.
func Index(header []string, column string) int {
	for i, name := range slices.Backward(header) {
		if strings.EqualFold(name, column) {
			return i
		}
		if column == Table && strings.EqualFold(name, Column) {
			break
		}
	}
	return -1
}

// IsHeader reports whether a header is a reject file's.
func IsHeader(header []string) bool {
	return !slices.ContainsFunc(Columns(false), func(column string) bool { return Index(header, column) < 0 })
}

// Guard puts a ' before a cell that a spreadsheet would run as a formula.
func Guard(cell string) string {
	if runs(cell) {
		return "'" + cell
	}
	return cell
}

// Unguard undoes exactly what Guard does.
func Unguard(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && runs(rest) {
		return rest
	}
	return cell
}

// runs looks past leading apostrophes, so that a cell which came with one is told from a guarded one.
func runs(cell string) bool {
	for _, c := range []byte(cell) {
		switch c {
		case '\'':
		case '=', '+', '-', '@', '\t', '\r':
			return !isNegativeNumber(cell)
		default:
			return false
		}
	}
	return false
}

func isNegativeNumber(cell string) bool {
	number, negative := strings.CutPrefix(cell, "-")
	whole, fraction, point := strings.Cut(number, ".")
	return negative && isDigits(whole) && (!point || isDigits(fraction))
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// EscapeKey returns a JSON feed's own key as a reject file has it. One that could
// be taken for an added key, or for an escaped one, gets a leading _.
func EscapeKey(key string) string {
	if isAdded(strings.TrimLeft(key, "_")) {
		return "_" + key
	}
	return key
}

// UnescapeKey undoes exactly what EscapeKey does.
func UnescapeKey(key string) string {
	if isAdded(strings.TrimLeft(key, "_")) {
		return strings.TrimPrefix(key, "_")
	}
	return key
}

func isAdded(name string) bool {
	return slices.ContainsFunc(Columns(true), func(column string) bool { return strings.EqualFold(name, column) })
}
