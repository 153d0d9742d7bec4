// Package heading tells a table's header from the titles above it, in delimited text and in sheets.
package heading

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

const (
	// Top is how many rows may hold the header.
	Top = 20
	// Sample is how many rows under the header show what its rows are like.
	Sample = 100
)

// Find returns which of a file's first rows that are not blank is the header,
// and how many of the wanted headers it names.
//
// That is a reject file's header, or else the first row to name the most. If none
// names any, leading rows with one filled cell are titles where most rows have several.
func Find(rows [][]string, want etl.Want) (index, named int) {
	wanted := make(map[string]int, len(want.Headers)) // the last row that named each, from 1
	for _, header := range want.Headers {
		wanted[colname.Fold(header)] = 0
	}
	for i, row := range rows[:min(len(rows), Top)] {
		n := countNamed(row, wanted, i+1, want.Others)
		if rejectfile.IsHeader(row) {
			return i, n
		}
		if n > named {
			index = i
			named = n
		}
		if named == len(wanted) {
			break
		}
	}
	if named > 0 {
		return index, named
	}
	several := 0
	for _, row := range rows {
		if Filled(row) > 1 {
			several++
		}
	}
	for i, row := range rows[:min(len(rows), Top)] {
		if Filled(row) > 1 {
			// The titles themselves have no vote, or three of them would outvote a short table.
			if several > 1 && several*2 > len(rows)-i {
				return i, 0
			}
			break
		}
	}
	return 0, 0
}

func countNamed(row []string, wanted map[string]int, stamp int, cleaned bool) (n int) {
	if len(wanted) == 0 {
		return 0
	}
	for _, cell := range row {
		name := colname.Fold(cell)
		if _, ok := wanted[name]; !ok && cleaned {
			name = colname.Fold(colname.Clean(cell))
		}
		if last, ok := wanted[name]; ok && last != stamp {
			wanted[name] = stamp
			n++
		}
	}
	return n
}

// Filled returns the number of cells that are not blank.
func Filled(row []string) (n int) {
	for _, cell := range row {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// Doubt returns an error if the row that Find chose for a new table may be a title of several cells,
// such as a label and a date: it looks like one, a wider row with no number in it follows, and so
// do more wider rows. A header with a blank name or two is not doubted. Line gives a row's line.
func Doubt(rows [][]string, index int, line func(row int) int64) error {
	width := Filled(rows[index])
	wider := func(row []string) bool { return Filled(row) > width }
	rival := index + 1 + slices.IndexFunc(rows[index+1:], wider)
	if rival == index || rival >= Top || slices.ContainsFunc(rows[rival], colname.IsNumeric) {
		return nil
	}
	isLabel := func(cell string) bool { return colname.IsNumeric(cell) || strings.HasSuffix(cell, ":") }
	if 2*width > Filled(rows[rival]) && !slices.ContainsFunc(rows[index], isLabel) {
		return nil
	}
	below := rows[rival+1:]
	n := 0
	for _, row := range below {
		if wider(row) {
			n++
		}
	}
	if n*2 <= len(below) {
		return nil
	}
	return fmt.Errorf("line %d may be a title, and line %d the header; say how many lines stand above the header with skip_rows", line(index), line(rival))
}
