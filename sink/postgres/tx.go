package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
)

// batchSize is large enough to hide a round trip, and small enough for several batches to be in memory.
const batchSize = 1 << 20

// A tx is one load.
//
// It takes rows in windows. Each is looked up as a set (screen.go), played through
// here in file order (play.go), and its net changes written as sets (apply.go),
// all under a savepoint. If the server then disagrees, for a constraint that could
// not be foreseen or because of another writer, the window is undone and narrowed
// down to the row at fault (write.go).
type tx struct {
	session *session
	table   *table
	schema  *schema
	load    etl.Load
	// nested says that the load is a savepoint, and restore undoes its settings there.
	nested, begun bool
	restore       string
	cleared       int64
	// room is how many more rows may be created. It is negative if there is no limit.
	room int64

	plan
	// keeps is set once any row has an [etl.Keep].
	keeps    atomic.Bool
	snapshot sqltable.Snapshot
	// hopeful says that the next rows are likely all new and sound, and wary how many batches must be so before that is believed again.
	hopeful, probed bool
	wary, setbacks  int
	// saved says that a window's savepoint is still there.
	saved, created bool
	// surprised says that a row has turned out not to be as expected.
	surprised bool
	// stride is how many rows the next window may have. Zero sets no limit.
	stride int
	window window
	// hints are those of the rows still to be written, until one of them fails.
	hints  []sqltable.Hint
	buffer []byte
}

func (x *tx) Cleared() int64 { return x.cleared }

// BatchSize is larger while rows are simply copied, since the server takes about a millisecond to start each COPY.
func (x *tx) BatchSize() int {
	if x.hopeful && x.setbacks == 0 {
		return 3 * batchSize
	}
	return batchSize
}

func (x *tx) AppendRow(b []byte, row []etl.Value) []byte {
	b = wireOrder.AppendUint16(b, uint16(len(x.Order)))
	for i, at := range x.Order {
		switch v := row[at]; {
		case v.IsSet():
			start := len(b)
			b = x.columns[i].encode(append(b, 0, 0, 0, 0), v)
			wireOrder.PutUint32(b[start:], uint32(len(b)-start-4))
		case v == etl.Null:
			b = append(b, nullCell...)
		default:
			b = wireOrder.AppendUint32(b, keepLength)
			if !x.keeps.Load() {
				x.keeps.Store(true)
			}
		}
	}
	return b
}

func (x *tx) WriteLedger(ctx context.Context, entries []etl.LedgerEntry) error {
	return x.session.books("").WriteLedger(ctx, x.schema.place.Table, entries)
}

// passSequences moves the sequences of columns that the file filled past the
// values that it gave, which the table's other writers would otherwise draw again.
func (x *tx) passSequences(ctx context.Context) error {
	for _, c := range x.columns {
		if c.Sequence == "" || !x.created || x.session.dry || !x.schema.Readable || c.declared != etl.Integer {
			continue
		}
		_, err := x.session.Exec(ctx, `SELECT setval(seqrelid, least(top, seqmax)) FROM pg_sequence, (SELECT max(`+c.quoted+`)::int8 AS top FROM `+x.schema.place.sql()+`) t
			WHERE seqrelid = $1::text::oid AND top > coalesce(pg_sequence_last_value(seqrelid), seqstart - 1)
				AND (pg_sequence_last_value(seqrelid) IS NOT NULL OR top >= nextval(seqrelid))`, c.Sequence)
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *tx) Commit(ctx context.Context) error {
	s := x.session
	x.snapshot.Close()
	err := x.passSequences(ctx)
	if err == nil && x.nested {
		_, err = s.Exec(ctx, x.restore+"RELEASE flatfeed_load")
	}
	if err == nil && !x.nested {
		err = ctx.Err()
	}
	if err != nil {
		return errors.Join(err, x.Rollback(ctx))
	}
	defer s.release()
	if x.nested {
		return nil
	}
	if s.conn.PgConn().TxStatus() == 'E' {
		return errors.Join(errors.New("postgres: the transaction had already failed"), s.undo(ctx, "ROLLBACK"))
	}
	_, err = s.Exec(ctx, "COMMIT")
	// A backend that is told to end says so whether or not it has committed.
	if e, refused := errors.AsType[*pgconn.PgError](err); err == nil || (refused && e.SeverityUnlocalized == "ERROR") {
		return err
	}
	if !s.conn.IsClosed() && s.inTransaction() { // it was never sent
		return errors.Join(err, s.undo(ctx, "ROLLBACK"))
	}
	return fmt.Errorf("%w: %w", etl.ErrCommitUnknown, err)
}

func (x *tx) Rollback(ctx context.Context) error {
	defer x.session.release()
	x.snapshot.Close()
	switch {
	case !x.nested:
		return x.session.undo(ctx, "ROLLBACK")
	case x.begun:
		return x.session.undo(ctx, "ROLLBACK TO flatfeed_load; RELEASE flatfeed_load")
	}
	return nil
}
