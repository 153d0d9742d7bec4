package sqlite

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

const (
	// bulkAfter is how many rows must be new before the next are taken to be new too.
	bulkAfter = 16
	// bulkCells is about how many values one statement inserts.
	bulkCells = 1024
)

// insertMany creates rows from the ith on, with no look-up, and returns the first
// that it has not created. OR FAIL stops at a row that a constraint refuses, and
// keeps those before it.
func (x *tx) insertMany(i int) (_ int, err error) {
	b := x.batch
	n := max(bulkCells/len(x.Order), 1)
	for !x.keeps.Load() && b.Len()-i >= n && (x.room < 0 || x.room >= int64(n)) {
		if x.bulk == nil {
			row := "(?" + strings.Repeat(", ?", len(x.names)-1) + ")"
			sql := "INSERT OR FAIL INTO " + x.schema.sql() + " (" + strings.Join(x.names, ", ") + ") VALUES " + row + strings.Repeat(", "+row, n-1)
			if x.bulk, err = x.session.Prepare(sql); err != nil {
				return i, err
			}
		}
		x.bulk.Bind(1, x.rows(i, i+n))
		if err = x.bulk.Run(); err != nil && !countsRows(err) {
			return i, err
		}
		created := int(x.session.Changes())
		for range created {
			b.Decide(i, etl.Absent)
			i++
		}
		x.room -= int64(created)
		if created < n {
			break
		}
	}
	return i, nil
}

// isScattered reports whether the batch gives rowids that are mostly out of order. A statement that gives
// several saves a copy of each page that it changes, which for these costs more than a statement a row.
func (x *tx) isScattered() bool {
	if x.Keys != 1 || x.schema.keyIndex(x.load.Table.Key) != nil {
		return false
	}
	const sample = 64
	back := 0
	for i := 1; i < min(x.batch.Len(), sample); i++ {
		if x.batch.Row(i)[x.Order[0]].Int() < x.batch.Row(i - 1)[x.Order[0]].Int() {
			back++
		}
	}
	return back > sample/4 && back < sample*3/4
}

// writeOne gives a row its outcome, and carries that out. One that is taken to be new is not looked up.
func (x *tx) writeOne(i int, isNew bool) (err error) {
	b := x.batch
	cells := x.rows(i, i+1)
	match := etl.Absent
	if !isNew {
		if match, err = x.lookUp(cells, b.Row(i)); err != nil {
			return err
		}
	}
	outcome := b.Decide(i, match)
	keeps := x.keeps.Load() && slices.Contains(b.Row(i), etl.Keep)
	var s *sqliteconn.Stmt
	switch {
	case outcome == etl.Created && keeps:
		if s, err = x.insertKeeping(b.Row(i)); err != nil {
			return err
		}
	case outcome == etl.Created:
		s = x.insert
	case outcome == etl.Updated && keeps:
		s = x.updateKeeping
	case outcome == etl.Updated:
		s = x.update
	case outcome == etl.Deleted:
		s = x.remove
	default:
		return nil
	}
	s.Bind(1, cells)
	// A row past the limit is tried all the same, since its other faults come first.
	full := outcome == etl.Created && x.room == 0
	refusal, err := x.attempt(s, i, full)
	switch {
	case err != nil:
		return fmt.Errorf("line %d: %w", b.Line(i), withoutValues(err))
	case refusal.Code != "":
		refusal.Reject(b, i)
	case full:
		sqltable.Full(x.load.MaxRows).Reject(b, i)
	case outcome == etl.Created:
		x.room--
	}
	return nil
}

// attempt runs the statement of the ith row, and leaves no trace of it if it is refused, or only a trial.
func (x *tx) attempt(s *sqliteconn.Stmt, i int, trial bool) (refusal sqltable.Refusal, err error) {
	guarded := x.guarded || trial
	if guarded {
		if err := x.savepoint.Run(); err != nil {
			return refusal, err
		}
	}
	failure := s.Run()
	switch {
	case failure != nil && (!x.session.InTransaction() || !isRowFault(failure)):
		return refusal, failure
	case failure == nil && x.session.Changes() == 0:
		failure = errSkipped
	case failure == nil && x.guarded && x.session.HasOrphans():
		failure = errOrphan
	}
	if guarded {
		if failure != nil || trial {
			err = x.undo.Run()
		}
		if err == nil {
			err = x.release.Run()
		}
	}
	if failure == nil || err != nil {
		return refusal, err
	}
	return x.explain(failure, i)
}

// compared returns a row without its provenance, and the length of its key.
func (x *tx) compared(cells []byte) ([]byte, int) {
	if x.Compared < len(x.Order) {
		cells = cells[:sqliteconn.Length(cells, x.Compared)]
	}
	return cells, sqliteconn.Length(cells, x.Keys)
}

// lookUp returns what the table holds under a row's key.
func (x *tx) lookUp(cells []byte, row []etl.Value) (etl.Match, error) {
	if x.Keys == 0 {
		return etl.Absent, nil
	}
	cells, keyLength := x.compared(cells)
	x.find.Bind(1, cells[:keyLength])
	if found, err := x.find.Step(); !found {
		return etl.Absent, err
	}
	defer x.find.Reset()
	if !x.load.Mode.Updates() {
		return etl.Different, nil
	}
	x.stored = x.find.AppendColumns(x.stored[:0], 0, x.Compared)
	if bytes.Equal(x.stored, cells) {
		return etl.Same, nil
	}
	// Other programs spell values in their own ways.
	rest := x.stored
	for i, at := range x.Order[:x.Compared] {
		var old, sent sqliteconn.Cell
		old, rest = sqliteconn.Cut(rest)
		sent, cells = sqliteconn.Cut(cells)
		switch t := x.load.Columns[at].Type; {
		case bytes.Equal(old, sent), row[at] == etl.Keep, i < x.Keys && x.exactKey:
		case old.Kind() == sqliteconn.Null, sent.Kind() == sqliteconn.Null:
			return etl.Different, nil
		case old.Kind() == sent.Kind() && (t == etl.String || old.Kind() == sqliteconn.Int || (old.Kind() == sqliteconn.Float && old.Float() != sent.Float())):
			return etl.Different, nil
		case !sqltable.SameValue(t, storedText(old, t), row[at]):
			return etl.Different, nil
		}
	}
	return etl.Same, nil
}
