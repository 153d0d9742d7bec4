package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

// largeSnapshot is the size of that of a table with many times a batch's rows.
const largeSnapshot = 2 << 20

// statements spell a load's writes. One row's values are sent as they are, and those of several as arrays.
type statements struct {
	load        *sqlsink.Load
	dryDefaults []dryDefault
	// sent has, by outcome, the positions of the columns that a statement needs.
	sent [etl.Unchanged + 1][]int
	// usual has the statements for rows with no Keep, once they have been spelled.
	usual map[shape]string
}

type shape struct {
	outcome etl.Outcome
	single  bool
	step    chainStep
}

func newStatements(load *sqlsink.Load, dryDefaults []dryDefault) statements {
	s := statements{load: load, dryDefaults: dryDefaults, usual: make(map[shape]string)}
	all := leading(load.Columns).positions
	key := all[:load.Keys]
	s.sent[etl.Created] = all
	s.sent[etl.Updated] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(key, load.Assigned))))
	s.sent[etl.Deleted] = key
	s.sent[etl.Unchanged] = key
	return s
}

// call returns the statement that gives rows an outcome. For [etl.Unchanged] it reads the one row.
func (s *statements) call(outcome etl.Outcome, rows [][]cell.Cell, link chainLink) (c call) {
	form := shape{outcome, len(rows) == 1, link.step}
	positions := s.sent[outcome]
	kept := s.keptColumns(positions, rows)
	isUsual := len(kept) == 0
	if !isUsual && (form.single || outcome == etl.Created) {
		positions = slices.DeleteFunc(slices.Clone(positions), func(at int) bool { return slices.Contains(kept, at) })
		kept = nil
	}
	if form.single {
		for _, at := range positions {
			c.args = append(c.args, rows[0][at].Payload())
		}
	} else {
		c.args = pick(s.load, positions).arrays(rows)
	}
	if len(kept) > 0 {
		c.args = append(c.args, keepMarks(rows))
	}
	if link.step != unchained {
		c.args = append(c.args, link.setting)
	}
	if !isUsual {
		// Rows that leave columns out come in too many shapes to prepare.
		c.sql = s.spell(form, positions, kept, len(rows))
		return c
	}
	if s.usual[form] == "" {
		s.usual[form] = s.spell(form, positions, nil, len(rows))
	}
	c.sql = s.usual[form]
	// A join's best plan depends on the size of the set, unless the table is large.
	c.reused = form.single || outcome == etl.Created || s.load.SnapshotSize > largeSnapshot
	return c
}

// keptColumns returns those of some columns in which any row has a Keep.
func (s *statements) keptColumns(positions []int, rows [][]cell.Cell) (kept []int) {
	if !s.load.HasKeep() {
		return nil
	}
	for _, at := range positions {
		if slices.ContainsFunc(rows, func(row []cell.Cell) bool { return row[at].IsKeep() }) {
			kept = append(kept, at)
		}
	}
	return kept
}

// keepMarks returns the array that has a text for each row, with a k for each cell that is to be kept.
func keepMarks(rows [][]cell.Cell) []byte {
	marks := make([][]cell.Cell, len(rows))
	for i, row := range rows {
		text := cell.AppendHeader(nil, len(row))
		for _, c := range row {
			mark := byte('-')
			if c.IsKeep() {
				mark = 'k'
			}
			text = append(text, mark)
		}
		marks[i] = []cell.Cell{text}
	}
	return array(pgtype.TextOID, marks, 0)
}

func (s *statements) spell(form shape, positions, kept []int, rows int) string {
	load := s.load
	table := load.Schema.ID.SQL()
	set := pick(load, positions)
	values := sqlsink.Params(set.columns)
	source := func(string) string { return "" }
	if !form.single {
		values = set.values()
		marks := ""
		if len(kept) > 0 {
			marks = fmt.Sprintf(", unnest($%d::text[]) AS flatfeed_kept", len(positions)+1)
		}
		source = func(word string) string { return " " + word + " " + set.table(marks) }
	}
	where := ""
	if form.outcome != etl.Created {
		where = " WHERE " + load.WhereKey(values)
	}
	if form.step == continuesChain {
		where += fmt.Sprintf(atPlace, len(positions)+1)
	}
	if form.step != unchained && form.outcome == etl.Updated {
		where += fmt.Sprintf(notePlace, len(positions)+1)
	}
	switch form.outcome {
	case etl.Created:
		if len(positions) == 0 {
			source = func(string) string { return fmt.Sprintf(" FROM generate_series(1, %d)", rows) }
		}
		return "INSERT INTO " + table + s.inserted(set.columns, values) + source("FROM")
	case etl.Deleted:
		if key := codecOf(load.Columns[0]); !form.single && load.Keys == 1 && load.Key.IsPlain() && key.fromWire("") == "" {
			// The server sorts the keys, and walks the index once.
			return "DELETE FROM " + table + " WHERE " + load.WhereKey([]string{"ANY ($1::" + key.wire + "[])"})
		}
		return "DELETE FROM " + table + " AS t" + source("USING") + where
	case etl.Updated:
		return "UPDATE " + table + " AS t SET " + s.assignments(positions, kept, values) + source("FROM") + where
	default:
		return "SELECT " + sqlsink.Selected(load.Columns[:load.Fetched]) + " FROM " + table + where
	}
}

// inserted spells the columns of an insert, and the list of their values.
func (s *statements) inserted(columns []*sqlsink.Column, values []string) string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	for _, d := range s.dryDefaults {
		if !slices.Contains(names, d.column) {
			names = append(names, d.column)
			values = append(values, d.sql)
		}
	}
	if len(names) == 0 {
		return " SELECT"
	}
	return " (" + sqlsink.QuoteAll(names) + ") OVERRIDING SYSTEM VALUE SELECT " + strings.Join(values, ", ")
}

func (s *statements) assignments(positions, kept []int, values []string) string {
	var assignments []string
	for n, at := range positions {
		name := s.load.Columns[at].Quoted
		switch {
		case slices.Contains(kept, at):
			assignments = append(assignments, fmt.Sprintf("%s = CASE substr(s.flatfeed_kept, %d, 1) WHEN 'k' THEN t.%[1]s ELSE %[3]s END", name, at+1, values[n]))
		case slices.Contains(s.load.Assigned, at):
			assignments = append(assignments, name+" = "+values[n])
		}
	}
	return strings.Join(assignments, ", ")
}
