package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	savepoint = "SAVEPOINT flatfeed_rows"
	// copyRows is how many rows are worth a COPY, which cannot share a round trip.
	copyRows = 200
	// largeSnapshot is the size of that of a table with many times a batch's rows.
	largeSnapshot = 2 << 20
	copyHeader    = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	// anyRow stands in for the row at fault where the server does not tell.
	anyRow = -1
)

// errMissed says that the table was not as it had been looked up, or that the server passed over a row.
var errMissed = errors.New("postgres: a row was not as expected")

// save returns the calls that start a window.
func (x *tx) save() []call {
	calls := []call{{sql: "RELEASE " + savepoint}, {sql: savepoint, done: func(int64) { x.saved = true }}}
	if !x.saved {
		return calls[1:]
	}
	return calls
}

// copy inserts rows that are encoded one after the other. It can start a window first, in the same round trip.
func (x *tx) copy(ctx context.Context, starts bool, encoded []byte, rows int) error {
	before := ""
	if starts {
		for _, c := range x.save() {
			before += c.sql + "; "
		}
		x.saved = true
	}
	return x.session.do(ctx, func(ctx context.Context) error {
		data := io.MultiReader(strings.NewReader(copyHeader), bytes.NewReader(encoded), strings.NewReader("\xff\xff"))
		tag, err := x.session.conn.PgConn().CopyFrom(ctx, data, before+"COPY "+x.schema.place.sql()+" ("+x.names(x.all)+") FROM STDIN (FORMAT binary)")
		if err == nil && tag.RowsAffected() != int64(rows) {
			return errMissed
		}
		return err
	})
}

func (x *tx) names(places []int) string {
	return x.list(places, ", ", func(_ int, c *column) string { return c.quoted })
}

// A script gathers calls, to make as many as it can in one round trip.
type script struct {
	*tx
	calls []call
	// rows has the row that each call is for, or anyRow.
	rows []int
	// missed is the first call that did not do what it was to, counted from 1.
	missed int
}

// apply carries steps out. If that fails, it returns the row at fault, or anyRow.
func (x *tx) apply(ctx context.Context, steps []step) (row int, err error) {
	if len(steps) == 0 {
		return 0, nil
	}
	s := &script{tx: x, calls: x.window.unsent, rows: slices.Repeat([]int{anyRow}, len(x.window.unsent))}
	// Where the order of rows can be seen, only neighbours are written together.
	if !x.reactive && !x.recursive && !slices.ContainsFunc(steps, func(s step) bool { return s.trial }) {
		slices.SortStableFunc(steps, func(a, b step) int { return (a.round-b.round)*int(etl.Rejected) + int(a.outcome) - int(b.outcome) })
	}
	for starts := x.window.unsent != nil; len(steps) > 0; starts = false {
		n := 1
		for n < len(steps) && x.together(&steps[0], &steps[n]) {
			n++
		}
		run := steps[:n]
		steps = steps[n:]
		if run[0].outcome != etl.Created || n < copyRows || !x.copies || slices.ContainsFunc(run[0].cells, cell.isKeep) {
			s.add(run)
			continue
		}
		if starts {
			s.calls = nil
			s.rows = nil
		} else if row, err := s.flush(ctx); err != nil {
			return row, err
		}
		x.buffer = x.buffer[:0]
		for i := range run {
			x.buffer = join(wireOrder.AppendUint16(x.buffer, uint16(len(x.all))), run[i].cells, x.all)
		}
		if err := x.copy(ctx, starts, x.buffer, n); err != nil {
			return anyRow, err
		}
	}
	return s.flush(ctx)
}

// together reports whether one statement can do two steps.
func (x *tx) together(a, b *step) bool {
	return a.outcome == b.outcome && a.round == b.round && !a.trial && !b.trial && a.outcome != etl.Unchanged && !x.singly[a.outcome] &&
		(a.outcome != etl.Created || !x.keeps.Load() || slices.EqualFunc(a.cells, b.cells, func(a, b cell) bool { return a.isKeep() == b.isKeep() }))
}

func (s *script) flush(ctx context.Context) (row int, err error) {
	failed, err := s.session.send(ctx, s.calls)
	if s.missed > 0 && (err == nil || isRowFault(err)) {
		failed = s.missed - 1
		err = errMissed
	}
	if err != nil {
		return s.rows[failed], err
	}
	s.calls = s.calls[:0]
	s.rows = s.rows[:0]
	return 0, nil
}

// add adds the statement of steps that go together.
func (s *script) add(run []step) {
	first := &run[0]
	want := int64(len(run))
	rows := make([][]cell, len(run))
	for i := range run {
		rows[i] = run[i].cells
	}
	c := s.statement(first.outcome, rows)
	row := anyRow
	if len(run) == 1 {
		row = first.row
	}
	if first.trial {
		s.calls = append(s.calls, call{sql: "SAVEPOINT flatfeed_trial"})
		s.rows = append(s.rows, row)
	}
	same := true
	number := len(s.calls) + 1
	if first.outcome == etl.Unchanged {
		want = int64(min(len(first.expected), 1))
		c.row = func(values [][]byte) {
			same = len(first.expected) >= len(values) && slices.EqualFunc(values, first.expected[:len(values)], func(v []byte, c cell) bool {
				return (v != nil) == c.isSet() && bytes.Equal(v, c.value())
			})
		}
	}
	c.done = func(rows int64) {
		if (rows != want || !same) && s.missed == 0 {
			s.missed = number
		}
	}
	s.calls = append(s.calls, c)
	s.rows = append(s.rows, row)
	if first.trial {
		s.calls = append(s.calls, call{sql: "ROLLBACK TO flatfeed_trial"}, call{sql: "RELEASE flatfeed_trial"})
		s.rows = append(s.rows, row, row)
	}
}

// statement takes one row's values as they are, and those of several as arrays.
func (x *tx) statement(outcome etl.Outcome, rows [][]cell) (c call) {
	places := x.key
	single := len(rows) == 1
	var kept []int
	if outcome == etl.Created || outcome == etl.Updated {
		places = x.all
		if x.keeps.Load() {
			kept = slices.DeleteFunc(slices.Clone(x.all), func(at int) bool {
				return !slices.ContainsFunc(rows, func(row []cell) bool { return row[at].isKeep() })
			})
		}
	}
	if len(kept) > 0 && (single || outcome == etl.Created) {
		places = slices.DeleteFunc(slices.Clone(places), func(at int) bool { return slices.Contains(kept, at) })
		kept = nil
	}
	if single {
		for _, at := range places {
			c.args = append(c.args, rows[0][at].value())
		}
	} else {
		c.args = x.arrays(places, rows)
	}
	if len(kept) > 0 {
		// One more array says, as text, which cells of each row are to be kept.
		marks := make([][]cell, len(rows))
		for i, row := range rows {
			mark := bytes.Repeat([]byte{'-'}, len(row))
			for _, at := range kept {
				if row[at].isKeep() {
					mark[at] = 'k'
				}
			}
			marks[i] = []cell{appendCell(nil, mark)}
		}
		c.args = append(c.args, (&column{oid: pgtype.TextOID}).array(marks, 0))
	}
	// A join's best plan depends on the size of the set unless the table is large, and rows that leave columns out come in too many shapes to prepare.
	usual := len(kept) == 0 && (len(places) == len(x.all) || outcome == etl.Deleted || outcome == etl.Unchanged)
	c.reused = usual && (single || outcome == etl.Created || x.snapshot.Size() > largeSnapshot)
	name := outcome.String()
	if single {
		name += " one"
	}
	if c.sql = x.statements[name]; c.sql == "" || !usual {
		c.sql = x.spell(outcome, places, kept, single)
		if usual {
			x.statements[name] = c.sql
		}
	}
	return c
}

func (x *tx) spell(outcome etl.Outcome, places, kept []int, single bool) string {
	table := x.schema.place.sql()
	from := fromRow
	set := ""
	if !single && len(places) > 0 {
		// In a FROM, each array would first be stored as a table of its own.
		from = fromSet
		set = "(SELECT " + x.list(places, ", ", func(n int, c *column) string { return fmt.Sprintf("unnest($%d::%s[]) AS c%[1]d", n, c.wire) })
		if len(kept) > 0 {
			set += fmt.Sprintf(", unnest($%d::text[]) AS kept", len(places)+1)
		}
		set += ") AS s"
	}
	switch outcome {
	case etl.Created:
		if len(places) == 0 {
			return "INSERT INTO " + table + " DEFAULT VALUES"
		}
		if !single {
			set = " FROM " + set
		}
		return "INSERT INTO " + table + " (" + x.names(places) + ") OVERRIDING SYSTEM VALUE SELECT " + x.list(places, ", ", from) + set
	case etl.Deleted:
		if !single {
			set = " USING " + set
		}
		return "DELETE FROM " + table + " AS t" + set + x.whereKey(from)
	case etl.Updated:
		var changes, unused []string
		for n, at := range places {
			c := &x.columns[at]
			value := from(n+1, c)
			if slices.Contains(kept, at) {
				value = fmt.Sprintf("CASE substr(s.kept, %d, 1) WHEN 'k' THEN t.%s ELSE %s END", at+1, c.quoted, value)
			}
			if slices.Contains(x.assigned, at) {
				changes = append(changes, c.quoted+" = "+value)
			} else if at >= x.Keys {
				// The server has to be able to tell each parameter's type.
				unused = append(unused, " AND (true OR "+value+" IS NULL)")
			}
		}
		if !single {
			set = " FROM " + set
		}
		return "UPDATE " + table + " AS t SET " + strings.Join(changes, ", ") + set + x.whereKey(from) + strings.Join(unused, "")
	default:
		return x.selectStored() + x.whereKey(from)
	}
}
