package postgres

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
)

const (
	savepoint = "SAVEPOINT flatfeed_rows"
	// copyRows is how many rows are worth a COPY, which cannot share a round trip.
	copyRows    = 200
	copyHeader  = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

// save returns the calls that start a window.
func (w *writer) save() []call {
	calls := []call{{sql: "RELEASE " + savepoint}, {sql: savepoint, done: func(int64) { w.saved = true }}}
	if !w.saved {
		return calls[1:]
	}
	return calls
}

// Undo implements [sqlsink.WindowRows].
func (w *writer) Undo(ctx context.Context) error {
	return w.session.run(ctx, call{sql: "ROLLBACK TO " + savepoint})
}

// BeginGroup implements [sqlsink.Grouper]. The server remembers 64 subtransactions that have written,
// and past that every connection has to look them up in a table.
func (w *writer) BeginGroup() { w.saved = false }

// EndGroup implements [sqlsink.Grouper].
func (w *writer) EndGroup(ctx context.Context, undo bool) error {
	var calls []call
	if w.saved {
		calls = append(calls, call{sql: "RELEASE " + savepoint})
	}
	if undo {
		calls = append(calls, call{sql: "ROLLBACK TO " + savepoint})
	}
	w.saved = true
	return w.session.run(ctx, calls...)
}

// Copy implements [sqlsink.WindowRows].
func (w *writer) Copy(ctx context.Context, encoded []byte, rows int) error {
	return w.copy(ctx, w.save(), encoded, rows)
}

// copy inserts encoded rows. The calls that start the window, if any are given, share its round trip.
func (w *writer) copy(ctx context.Context, saving []call, encoded []byte, rows int) error {
	statements := ""
	for _, c := range saving {
		statements += c.sql + "; "
	}
	statements += "COPY " + w.table.place.id.SQL() + " (" + sqlsink.Names(w.load.Columns) + ") FROM STDIN (FORMAT binary)"
	w.saved = true
	w.created = true
	return w.session.do(ctx, func(ctx context.Context) error {
		data := io.MultiReader(strings.NewReader(copyHeader), bytes.NewReader(encoded), strings.NewReader(copyTrailer))
		tag, err := w.session.conn.PgConn().CopyFrom(ctx, data, statements)
		if err == nil && tag.RowsAffected() != int64(rows) {
			return sqlsink.ErrUnexpected
		}
		return err
	})
}

// DeleteKeys implements [sqlsink.KeyDeleter].
func (w *writer) DeleteKeys(ctx context.Context, keys [][]cell.Cell) error {
	return w.session.run(ctx, w.statements.call(etl.Deleted, keys, chainLink{}))
}

// Apply implements [sqlsink.WindowRows].
func (w *writer) Apply(ctx context.Context, window *sqlsink.Window, runs []sqlsink.Run) (int, error) {
	s := &script{session: w.session}
	saving := w.unsent
	chains := w.findChains(runs)
	for i := range runs {
		run := &runs[i]
		link := chains.next(run)
		w.created = w.created || run.Outcome == etl.Created
		if run.Outcome != etl.Created || len(run.Rows) < copyRows || !w.copies || slices.ContainsFunc(run.Rows[0], cell.Cell.IsKeep) {
			s.add(sqlsink.AnyRow, saving...)
			s.addRun(window, run, w.statements.call(run.Outcome, run.Rows, link))
			saving = nil
			continue
		}
		if culprit, err := s.flush(ctx); err != nil {
			return culprit, err
		}
		w.buffer = w.buffer[:0]
		for _, row := range run.Rows {
			w.buffer = cell.Join(wireOrder.AppendUint16(w.buffer, uint16(len(row))), row)
		}
		if err := w.copy(ctx, saving, w.buffer, len(run.Rows)); err != nil {
			return sqlsink.AnyRow, err
		}
		saving = nil
	}
	culprit, err := s.flush(ctx)
	// A trigger may have moved a row from where it was noted to be.
	w.chains = w.chains && !errors.Is(err, sqlsink.ErrUnexpected)
	return culprit, err
}

// A script gathers calls, to make as many as it can in one round trip.
type script struct {
	session *session
	calls   []call
	// rows has the row that each call is for, or [sqlsink.AnyRow].
	rows []int
	// unexpected is the first call that did not do what it was to, counted from 1.
	unexpected int
}

func (s *script) add(row int, calls ...call) {
	for _, c := range calls {
		s.calls = append(s.calls, c)
		s.rows = append(s.rows, row)
	}
}

// addRun adds the statement of a run, and watches that it does what the run says.
func (s *script) addRun(window *sqlsink.Window, run *sqlsink.Run, c call) {
	if run.Trial {
		s.add(run.Index, call{sql: "SAVEPOINT flatfeed_trial"})
	}
	want := int64(len(run.Rows))
	same := true
	if run.Outcome == etl.Unchanged {
		want = int64(min(len(run.Expected), 1))
		c.row = func(values [][]byte) { same = window.IsExpected(run, appendCells(nil, values)) }
	}
	number := len(s.calls) + 1
	c.done = func(rows int64) {
		if (rows != want || !same) && s.unexpected == 0 {
			s.unexpected = number
		}
	}
	s.add(run.Index, c)
	if run.Trial {
		s.add(run.Index, call{sql: "ROLLBACK TO flatfeed_trial"}, call{sql: "RELEASE flatfeed_trial"})
	}
}

// flush makes the calls. If that fails, it returns the row at fault.
func (s *script) flush(ctx context.Context) (int, error) {
	failed, err := s.session.send(ctx, s.calls)
	if s.unexpected > 0 && (err == nil || classify(err) != sqlsink.Fatal) {
		return s.rows[s.unexpected-1], sqlsink.ErrUnexpected
	}
	if err != nil {
		return s.rows[failed], err
	}
	s.calls = s.calls[:0]
	s.rows = s.rows[:0]
	return 0, nil
}
