package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/internal/window"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

const (
	// bulkAfter is how many rows must be new before the next are taken to be new too.
	bulkAfter = 16
	// Cache sizes are in KiB of pages, each of which takes twice its size in memory.
	smallCache, leastLargeCache, largeCache = 2_000, 10_000, 38_000
	// manyMisses is how many pages one batch must read for the cache to be too small.
	manyMisses = 100
)

// A writer writes one row at a time, since SQLite has no round trips.
// It holds the file's write lock, so there is no other writer to reckon with.
type writer struct {
	statements
	session    *session
	table      *schema
	references []reference
	// guarded says that a write may have to be undone although it has not failed, or has failed only in part.
	guarded bool
	// insertsBlindly says that a row may be inserted with no look-up, and insertsInBulk that many may be.
	insertsBlindly, insertsInBulk bool
	// copiedTriggers name the temporary triggers that the load has made.
	copiedTriggers []string
	// cache is the size that the load has set, if any.
	cache int
	// streak counts the latest rows that were all created.
	streak int
	// mayHold says that new rows could be held back, and pending is set once they are.
	// tooFew is the streak at which the table last proved too large for a filter of its keys.
	mayHold bool
	tooFew  int
	pending *pending

	// batch is being written, and pinned is the copy of its encoded rows.
	batch  *etl.Batch
	pinned []byte
	// stored and values are memory for one stored row.
	stored []byte
	values []etl.Value
}

func (t *table) NewWriter(ctx context.Context, load *sqlsink.Load) (sqlsink.Writer, error) {
	w := &writer{statements: statements{conn: t.session.conn, load: load}, session: t.session, table: t.schema, references: t.loadedReferences(load)}
	if t.resolvesConflicts {
		w.abort = "OR ABORT "
	}
	referrers := len(t.common.Referrers)
	load.HasSideEffects = t.common.HasTriggers || (len(t.references) > 0 && referrers > 0)
	w.guarded = t.firesTriggers || (t.defersKeys && len(t.references)+referrers > 0)
	isUntyped := func(c *sqlsink.Column) bool { return c.Equals == untypedEquals }
	load.KeyMayRepeat = slices.ContainsFunc(load.Columns[:load.Keys], isUntyped)
	w.insertsBlindly = load.CanInsertBlindly() && !t.common.HasTriggers && !load.KeyMayRepeat
	w.insertsInBulk = w.insertsBlindly && !t.checksGeneratedTypes && len(t.references) == 0
	w.mayHold = w.insertsBlindly && w.isPredictable() && t.session.native != nil
	if err := w.prepare(); err != nil {
		return nil, classified(err)
	}
	return w, w.replaceTriggers(ctx)
}

// isPredictable reports whether the table takes any new row of the load whose key it lacks and whose parents are there, now or later.
func (w *writer) isPredictable() bool {
	t := w.table
	load := w.load
	// A default could be an orphan, and a cascade could come round to the parent.
	comesRound := func(referrer *sqlsink.Link) bool { return referrer.Cascades || referrer.Own }
	if len(w.references) < len(t.references) || (len(t.references) > 0 && slices.ContainsFunc(t.common.Referrers, comesRound)) {
		return false
	}
	// A column of a type that is not known may give text back as a number.
	changesKind := func(c *sqlsink.Column) bool { return c.Type == etl.String && c.Narrow != nil }
	return load.Keys > 0 && load.ExactKey && len(t.indexes) == 1 && !t.hasExpressions && !slices.ContainsFunc(load.Columns[:load.Keys], changesKind)
}

// BatchSize leaves the size to the pipeline, unless there is a snapshot: that sifts a large batch on another goroutine.
func (w *writer) BatchSize() int {
	if w.load.SnapshotSize > 0 {
		return 256 << 10
	}
	return 0
}

func (w *writer) Close(ctx context.Context, committing bool) error {
	w.pending.close()
	if w.cache > 0 {
		_ = w.setCache(smallCache) // the memory is otherwise freed on closing
	}
	return w.restoreTriggers(ctx, committing)
}

// cells returns the pinned cells of a row.
func (w *writer) cells(i int) []byte {
	return w.pinned[len(w.batch.Encoded(0, i))+sqlsink.RowHeader : len(w.batch.Encoded(0, i+1))]
}

func (w *writer) Write(ctx context.Context, b *etl.Batch, rows []int, hints []sqlsink.Hint) error {
	if len(rows) == 0 {
		return nil
	}
	if !w.conn.InTransaction() {
		return errRolledBack
	}
	w.batch = b
	w.misses() // those of look-ups and scans do not count
	if err := w.writeRows(ctx, rows, hints); err != nil {
		return err
	}
	if w.misses() < manyMisses {
		return nil
	}
	if err := w.considerHolding(ctx, hints); err != nil {
		return err
	}
	return w.growCache()
}

// misses returns how many pages have been read from the file since the last call, as far as that is known.
func (w *writer) misses() int {
	if w.session.native == nil {
		return 0
	}
	return w.session.native.Misses()
}

func (w *writer) writeRows(ctx context.Context, rows []int, hints []sqlsink.Hint) (err error) {
	defer w.conn.Watch(ctx)()
	b := w.batch
	if w.pinned, err = w.conn.Pin(sqliteconn.Rows, b.Encoded(0, b.Len())); err != nil {
		return classified(err)
	}
	together := len(rows) == b.Len() && w.pending == nil && !w.isScattered()
	for n := 0; n < len(rows); n++ {
		// An interrupt reaches only a statement that is running.
		if n%64 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		likelyNew := w.insertsInBulk && w.streak >= bulkAfter
		if likelyNew && together {
			if n, err = w.insertMany(n); err != nil || n == len(rows) {
				break
			}
		}
		if err = w.writeRow(rows[n], hints[n], likelyNew && !together); err != nil {
			return fmt.Errorf("line %d: %w", b.Line(rows[n]), classified(err))
		}
	}
	return classified(err)
}

// insertMany creates rows from the ith on, with no look-up, and returns the first that it has not created.
func (w *writer) insertMany(i int) (int, error) {
	size := w.bulkRows()
	for !w.load.HasKeep() && w.batch.Len()-i >= size && w.load.HasRoom(size) {
		if err := w.prepareBulk(); err != nil {
			return i, err
		}
		for n := range size {
			w.bulk.Bind(1+n*len(w.load.Columns), w.cells(i+n))
		}
		failure := w.bulk.Run()
		created := int(w.conn.Changes())
		if (failure != nil && !countsRows(failure)) || created < 0 {
			return i, failure
		}
		for range created {
			w.batch.Decide(i, etl.Absent)
			i++
		}
		w.load.Count += int64(created)
		w.streak += created
		if created < size {
			break
		}
	}
	return i, nil
}

// isScattered reports whether the batch gives rowids that are mostly out of order. A statement that gives
// several saves a copy of each page that it changes, which for these costs more than a statement a row.
func (w *writer) isScattered() bool {
	isRowid := w.load.Keys > 0 && w.table.indexes[0].name == "" && w.load.Key == &w.table.indexes[0].Key
	return isRowid && w.load.IsScattered(w.batch)
}

// writeRow gives a row its outcome, and carries that out.
func (w *writer) writeRow(i int, hint sqlsink.Hint, likelyNew bool) error {
	if w.pending != nil {
		if held, err := w.hold(i, hint); held || err != nil {
			return err
		}
	}
	// Should the key be there after all, its constraint refuses the row, which is then looked up.
	done := false
	if likelyNew || (hint == sqlsink.New && w.insertsBlindly) {
		if err := w.apply(i, nil); err != nil {
			return err
		}
		done = w.batch.Outcome(i) != etl.Rejected
	}
	if !done {
		stored, err := w.lookUp(i, hint)
		if err != nil {
			return err
		}
		if err := w.apply(i, stored); err != nil {
			return err
		}
	}
	w.streak++
	if w.batch.Outcome(i) != etl.Created {
		w.streak = 0
	}
	return nil
}

// lookUp returns the stored row of a row's key, or nil.
func (w *writer) lookUp(i int, hint sqlsink.Hint) ([]etl.Value, error) {
	load := w.load
	if load.Keys == 0 {
		return nil, nil
	}
	if hint == sqlsink.Same {
		return w.batch.Row(i), nil
	}
	cells := w.cells(i)
	w.find.Bind(1, cells[:cell.Length(cells, load.Keys)])
	if found, err := w.find.Step(); !found {
		return nil, err
	}
	w.stored = w.find.AppendRow(w.stored[:0])
	w.find.Reset()
	load.Found(w.stored)
	w.values = load.AppendStored(w.values[:0], w.stored, cells, w.batch.Row(i))
	return w.values, nil
}

// apply does what a row asks, given the stored row of its key.
func (w *writer) apply(i int, stored []etl.Value) error {
	b := w.batch
	outcome := b.Resolve(i, stored)
	statement, err := w.bind(i, outcome, stored)
	if statement == nil || err != nil {
		return err
	}
	// A row past the limit is tried all the same, since its other faults come first.
	full := outcome == etl.Created && !w.load.HasRoom(1)
	refusal, err := w.attempt(statement, i, full)
	switch {
	case err != nil:
		return err
	case refusal.Code != "":
		w.load.Reject(b, i, refusal)
	case full:
		window.RejectFull(b, i)
	case outcome == etl.Created:
		w.load.Count++
	case outcome == etl.Deleted:
		w.load.Count--
	}
	return nil
}

// bind returns the statement that gives the ith row its outcome, ready to run, or nil if that changes nothing.
func (w *writer) bind(i int, outcome etl.Outcome, stored []etl.Value) (sqliteconn.Stmt, error) {
	if outcome == etl.Skipped {
		unmarked := w.load.Spec.Unmarked(stored)
		if unmarked == nil {
			return nil, nil
		}
		return w.updateKeeping, w.session.bind(w.updateKeeping, w.load.Unmarking(w.stored, unmarked))
	}
	statement, err := w.forRow(outcome, w.batch.Row(i))
	if statement != nil {
		statement.Bind(1, w.cells(i))
	}
	return statement, err
}

// attempt runs the statement of the ith row, and leaves no trace of it if it is refused, or only a trial.
func (w *writer) attempt(statement sqliteconn.Stmt, i int, trial bool) (refusal sqlsink.Refusal, err error) {
	guarded := w.guarded || trial
	if guarded {
		if err := w.savepoint.Run(); err != nil {
			return refusal, err
		}
	}
	failure := w.run(statement, i)
	if failure != nil && (!w.conn.InTransaction() || !isRowFault(failure)) {
		return refusal, failure
	}
	if guarded && (failure != nil || trial) {
		err = w.undo.Run()
	}
	if guarded && err == nil {
		err = w.release.Run()
	}
	if failure == nil || err != nil {
		return refusal, err
	}
	return w.explain(failure, i)
}

// run runs the statement of the ith row. It also fails if a trigger skips the row, or a deferred foreign key would fail the commit.
func (w *writer) run(statement sqliteconn.Stmt, i int) error {
	switch err := statement.Run(); {
	case err != nil:
		return err
	case w.conn.Changes() == 0:
		return errSkipped
	case !w.guarded:
		return nil
	case w.session.native != nil && w.session.native.HasOrphans():
		return errOrphan
	case w.session.native != nil || !w.table.defersKeys:
		return nil
	}
	// SQL cannot ask whether a commit would fail, so the row's own references are looked up.
	refusal, err := w.findOrphan(i)
	if err == nil && refusal.Code != "" {
		return errOrphan
	}
	return err
}

// growCache gives a larger cache to a load that has had to read many pages. One that only appends is quicker without.
func (w *writer) growCache() error {
	// A snapshot takes some of the cache's memory.
	size := max(largeCache-w.load.SnapshotSize>>11, leastLargeCache)
	if w.pending != nil && w.pending.filter != nil {
		size = leastLargeCache
	}
	if w.cache == size {
		return nil
	}
	w.cache = size
	return w.setCache(size)
}

func (w *writer) setCache(size int) error {
	return w.session.setPragma("cache_size", strconv.Itoa(-size))
}
