package sqlite

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
	"github.com/flatfeed/flatfeed/sink/internal/sqltable"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

const (
	// Cache sizes are in KiB of pages, each of which takes twice its size in memory.
	smallCache, leastLargeCache, largeCache = 2_000, 18_000, 38_000
	// manyMisses is how many pages one batch must read for the cache to be too small.
	manyMisses = 100
)

// A tx is one load. It holds the file's write lock, so no other writer is to be reckoned with.
type tx struct {
	session *session
	table   *table
	schema  *schema
	load    etl.Load
	cleared int64
	// room is how many more rows may be created. It is negative if there is no limit.
	room int64

	sqltable.Layout
	forms []form // in the layout's order
	// keeps is set once any row has an [etl.Keep].
	keeps atomic.Bool
	statements

	// batch is being written, and cells is its pinned copy.
	batch    *etl.Batch
	cells    []byte
	stored   []byte
	snapshot sqltable.Snapshot
	// streak counts the rows in a row that were created.
	streak int
	// cache is the size that the load has set, if any.
	cache int
	// standIns name the temporary triggers that the load has made.
	standIns []string
}

func (x *tx) Cleared() int64 { return x.cleared }

// AppendRow writes a Keep as an empty blob, which no value is.
func (x *tx) AppendRow(b []byte, row []etl.Value) []byte {
	for i, at := range x.Order {
		switch v := row[at]; {
		case v.IsSet():
			b = x.forms[i].append(b, v)
		case v == etl.Null:
			b = append(b, byte(sqliteconn.Null))
		default:
			b = sqliteconn.AppendBytes(b, sqliteconn.Blob, "")
			if !x.keeps.Load() {
				x.keeps.Store(true)
			}
		}
	}
	return b
}

// rows returns the pinned cells of the rows from up to, but not including, to.
func (x *tx) rows(from, to int) []byte {
	return x.cells[len(x.batch.Encoded(0, from)):len(x.batch.Encoded(0, to))]
}

func (x *tx) Write(ctx context.Context, b *etl.Batch) (err error) {
	defer x.session.Watch(ctx)()
	x.batch = b
	if x.cells, err = x.session.Pin(b.Encoded(0, b.Len())); err != nil {
		return err
	}
	rows, hints := x.snapshot.Sift(b, func(i int) ([]byte, int) { return x.compared(b.Encoded(i, i+1)) })
	unchanged := 0
	together := len(rows) == b.Len() && !x.isScattered()
	for k := 0; k < len(rows); k++ {
		hopeful := x.bulky && x.streak >= bulkAfter
		if hopeful && together {
			if k, err = x.insertMany(k); err != nil || k == len(rows) {
				break
			}
		}
		// An interrupt reaches only a statement that is running.
		if k%64 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		i := rows[k]
		// Should the key be there after all, its constraint refuses the row.
		likelyNew := hints[k] == sqltable.New || (hopeful && !together)
		if err = x.writeOne(i, likelyNew); err == nil && likelyNew && b.Outcome(i) == etl.Rejected {
			err = x.writeOne(i, false)
		}
		if err != nil {
			break
		}
		switch x.streak++; b.Outcome(i) {
		case etl.Created:
		case etl.Unchanged:
			unchanged++
			fallthrough
		default:
			x.streak = 0
		}
	}
	if err == nil {
		err = x.growCache(ctx)
	}
	if err != nil || !x.scannable {
		return withoutValues(err)
	}
	due, err := x.snapshot.Due(b, unchanged, func(most int64) (int64, error) { return sqltable.Count(ctx, x.session, x.schema.sql(), most) })
	if due {
		err = x.scan()
	}
	return err
}

// growCache gives a larger cache to a load that has had to read many pages. One that only appends is quicker without.
func (x *tx) growCache(ctx context.Context) error {
	// A snapshot takes some of the cache's memory.
	size := max(largeCache-x.snapshot.Size()>>11, leastLargeCache)
	if x.cache == size || (x.cache == 0 && x.session.Misses() < manyMisses) {
		return nil
	}
	x.cache = size
	return x.setCache(ctx, size)
}

func (x *tx) setCache(ctx context.Context, size int) error {
	return x.session.run(ctx, "PRAGMA cache_size = -"+strconv.Itoa(size))
}

// scan takes the snapshot.
func (x *tx) scan() error {
	all, err := x.session.Prepare(x.selectSQL())
	if err != nil {
		return err
	}
	defer all.Reset()
	for {
		if more, err := all.Step(); !more {
			return err
		}
		x.stored = all.AppendColumns(x.stored[:0], 0, x.Compared)
		if !x.snapshot.Add(x.stored, sqliteconn.Length(x.stored, x.Keys)) {
			return nil
		}
	}
}

func (x *tx) WriteLedger(ctx context.Context, entries []etl.LedgerEntry) error {
	return x.session.books("").WriteLedger(ctx, jobstore.Table{Name: x.table.name}, entries)
}

func (x *tx) Commit(ctx context.Context) error {
	if err := x.standDown(ctx); err != nil {
		return errors.Join(err, x.Rollback(ctx))
	}
	return x.end(x.session.commit(ctx))
}

func (x *tx) Rollback(ctx context.Context) error {
	x.session.UseTriggers(true)
	return x.end(x.session.rollback(ctx))
}

func (x *tx) end(err error) error {
	x.snapshot.Close()
	x.session.Trim()
	if x.cache > 0 {
		_ = x.setCache(context.Background(), smallCache) // the memory is otherwise freed on closing
	}
	// What became of the connection does not change what became of the rows.
	if released := x.table.sessions.release(x.session); err != nil {
		return errors.Join(err, released)
	}
	return nil
}
