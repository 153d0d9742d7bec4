package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

func (x *tx) Write(ctx context.Context, b *etl.Batch) error {
	if done, err := x.copyAll(ctx, b); done || err != nil {
		return err
	}
	rows, hints := x.snapshot.Sift(b, func(i int) ([]byte, int) {
		row := b.Encoded(i, i+1)[2:]
		if x.Compared < len(x.columns) {
			row = row[:length(row, x.Compared)]
		}
		return row, length(row, x.Keys)
	})
	x.hints = nil
	if x.hintable && !x.keeps.Load() {
		x.hints = hints
	}
	if err := x.writeRows(ctx, b, rows); err != nil {
		return err
	}
	var outcomes [etl.Rejected + 1]int
	for i := range b.Len() {
		outcomes[b.Outcome(i)]++
	}
	x.created = x.created || outcomes[etl.Created] > 0
	x.hopeful = false
	if outcomes[etl.Created] == b.Len() {
		x.wary--
		x.hopeful = x.wary <= 0
	}
	if !x.load.Mode.Updates() || !x.exactKey || x.reactive || x.opaque {
		return nil
	}
	due, err := x.snapshot.Due(b, outcomes[etl.Unchanged], func(most int64) (int64, error) { return x.estimate(ctx, most) })
	if due {
		err = x.scan(ctx)
	}
	return err
}

// copyAll copies a batch with no look-up, where its rows are likely all new and sound. It reports whether they were.
func (x *tx) copyAll(ctx context.Context, b *etl.Batch) (bool, error) {
	if !x.copies || !sqltable.Creates(x.load.Mode) || x.recursive || x.singly[etl.Created] || x.keeps.Load() || (x.room >= 0 && x.room < int64(b.Len())) {
		return false, nil
	}
	// A key is not enforced across a table's heirs, as it is across its partitions.
	if x.schema.Parts && x.schema.Kind != "p" && x.Keys > 0 {
		return false, nil
	}
	if !x.hopeful && !x.probed && b.Len() > 1000 {
		n, err := sqltable.Count(ctx, x.session, x.schema.place.sql(), 1)
		x.hopeful = n == 0
		if err != nil {
			return false, err
		}
	}
	x.probed = true
	if !x.hopeful {
		return false, nil
	}
	if err := x.copy(ctx, true, b.Encoded(0, b.Len()), b.Len()); err != nil {
		x.setbacks++
		x.hopeful = false
		x.wary = 1 << min(x.setbacks, 10)
		return false, x.retreat(ctx, err)
	}
	for i := range b.Len() {
		b.Decide(i, etl.Absent)
	}
	x.room = x.room - int64(b.Len())
	x.created = true
	return true, nil
}

// retreat undoes the window that failed, unless the fault is no row's.
func (x *tx) retreat(ctx context.Context, failure error) error {
	if !x.saved || (!isRowFault(failure) && !isDeadlock(failure)) || ctx.Err() != nil {
		return failure
	}
	_, err := x.session.Exec(ctx, "ROLLBACK TO "+savepoint)
	return err
}

// writeRows takes rows in windows, which narrow towards a row that the server refuses and widen again after it.
func (x *tx) writeRows(ctx context.Context, b *etl.Batch, rows []int) error {
	// The first suspects of the rows hold one that has failed.
	suspects := 0
	since := 0
	tries := 0
	for len(rows) > 0 {
		n := len(rows)
		if suspects > 0 {
			n = (suspects + 1) / 2
		} else if x.stride > 0 {
			n = min(n, x.stride)
		}
		done, culprit, failure := x.writeWindow(ctx, b, rows[:n])
		if failure == nil {
			x.hints = x.hints[min(done, len(x.hints)):]
			rows = rows[done:]
			suspects = max(suspects-done, 0)
			since = since + done
			tries = 0
			if done < n {
				x.stride = 2 * done
			} else if suspects == 0 && n == x.stride {
				x.stride += x.stride/2 + 1
			}
			continue
		}
		if err := x.retreat(ctx, failure); err != nil {
			return err
		}
		x.surprised = x.surprised || errors.Is(failure, errMissed)
		hinted := slices.ContainsFunc(x.hints, func(h sqltable.Hint) bool { return h != sqltable.Unknown })
		switch x.hints = nil; {
		case hinted:
			continue
		case culprit > 0:
			// The rows before it are sound, and go first.
			suspects = 0
			x.stride = culprit
			continue
		case n > 1 && culprit == 0:
			suspects = 1
			continue
		case n > 1:
			suspects = n
			continue
		}
		tries++
		if x.mayPass(failure, tries) {
			suspects = 1
			continue
		}
		if isDeadlock(failure) {
			return fmt.Errorf("line %d: %w", b.Line(rows[0]), failure)
		}
		x.explain(failure, b, rows[0]).Reject(b, rows[0])
		rows = rows[1:]
		x.stride = (min(x.stride, 4*since)+since)/3 + 1
		suspects = 0
		since = 0
		tries = 0
	}
	return nil
}

// writeWindow writes the first of the rows, at least one, and returns how many.
// If it fails, it returns which is at fault, or anyRow.
func (x *tx) writeWindow(ctx context.Context, b *etl.Batch, rows []int) (done, culprit int, err error) {
	x.window.reset(x, b, rows)
	if err := x.screen(ctx); err != nil {
		if _, unread := errors.AsType[valueError](err); len(rows) > 1 || unread || !isRowFault(err) {
			return 0, anyRow, err
		}
		// An expression cannot take the row. That counts only if the row is to be written, as the server will then say.
		if err := x.retreat(ctx, err); err != nil {
			return 0, anyRow, err
		}
		checks := x.checks
		uniques := x.uniques
		foreseen := x.foreseen
		defer func() {
			x.checks = checks
			x.uniques = uniques
			x.foreseen = foreseen
		}()
		x.checks = nil
		x.uniques = nil
		x.foreseen = false
		x.window.reset(x, b, rows)
		if err := x.screen(ctx); err != nil {
			return 0, anyRow, err
		}
	}
	p, done := x.play(b)
	if culprit, err = x.apply(ctx, p.steps); err != nil {
		return 0, culprit, err
	}
	x.room = p.room
	return done, 0, nil
}

// estimate goes by the table's statistics and its size now, as the planner does, and counts only if there are none.
func (x *tx) estimate(ctx context.Context, most int64) (int64, error) {
	text, err := sqltable.Text(ctx, x.session, `SELECT (reltuples / relpages * pg_relation_size(oid) / current_setting('block_size')::int)::int8::text
		FROM pg_class WHERE oid = $1::text::oid AND reltuples > 0 AND relpages > 0 AND NOT relhassubclass`, x.schema.place.oid)
	if n, _ := strconv.ParseInt(text, 10, 64); err != nil || (n > 0 && n < most) {
		return n, err
	}
	// A table may be mostly dead rows.
	return sqltable.Count(ctx, x.session, x.schema.place.sql(), most)
}

// scan takes the snapshot.
func (x *tx) scan(ctx context.Context) error {
	return x.session.do(ctx, func(ctx context.Context) error {
		_, err := x.session.conn.PgConn().CopyTo(ctx, &snapshotWriter{tx: x}, "COPY ("+x.selectStored()+") TO STDOUT (FORMAT binary)")
		return err
	})
}

// A snapshotWriter takes what COPY sends, which is one message a row.
type snapshotWriter struct {
	*tx
	started bool
}

func (w *snapshotWriter) Write(message []byte) (int, error) {
	row := message
	if !w.started {
		row = row[len(copyHeader):]
		w.started = true
	}
	if len(row) > 2 {
		w.snapshot.Add(row[2:], length(row[2:], w.Keys))
	}
	return len(message), nil
}
