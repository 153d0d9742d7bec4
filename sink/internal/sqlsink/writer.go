package sqlsink

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/flatfeed/flatfeed/etl"
)

// windowBytes is large enough to hide a round trip, and small enough for several batches to be in memory.
const windowBytes = 1 << 20

// ErrUnexpected says that the table was not as it had been looked up, or that the database passed over a row.
var ErrUnexpected = errors.New("a row was not as expected")

// A Fault is the kind of an error in writing a window.
type Fault uint8

// The faults.
const (
	Fatal      Fault = iota // of the connection, the rights or the machine
	RowFault                // a row's values have caused it
	Duplicated              // a row fault that another writer's new row may have caused
	Deadlock                // the statement was ended so that another writer could go on, and the transaction lasts
)

// WindowRows is a dialect's half of writing by windows.
type WindowRows interface {
	// Find starts a window: it sets a savepoint, at the latest before anything is written, and does the window's search.
	Find(ctx context.Context, w *Window) error
	// Apply writes runs in order. One that changes another number of rows than it has fails with [ErrUnexpected].
	// With an error it returns the index of the row at fault, or [AnyRow].
	Apply(ctx context.Context, w *Window, runs []Run) (int, error)
	// Copy starts a window, and inserts so many encoded rows. It is called only with [Traits.Copies].
	Copy(ctx context.Context, encoded []byte, rows int) error
	// Undo goes back to the window's savepoint.
	Undo(ctx context.Context) error
	// Classify is not asked about [ErrUnexpected].
	Classify(err error) Fault
	// Explain words the refusal of the window's one row, once that is undone. It fails if the row is not at fault after all.
	Explain(ctx context.Context, w *Window, failure error) (Refusal, error)
}

// Traits are what a table allows in writing by windows.
type Traits struct {
	// Copies says that rows may be inserted together with no look-up, since the table refuses a key that it has.
	Copies bool
	// TakesHints says that a row which differs from the stored one needs nothing else of that.
	TakesHints bool
	// SelfReferring says that the table has a foreign key to itself.
	SelfReferring bool
	// Unreadable says that the role may not read the table.
	Unreadable bool
	// Singly has the outcomes whose rows must each have a statement.
	Singly [etl.Deleted + 1]bool
}

// A WindowWriter writes rows in windows. Each is looked up as a set, worked out here in file order, and
// its net changes written as sets, all under a savepoint. If the database then disagrees, for a constraint
// or because of another writer, the window is undone and narrowed down to the row at fault.
type WindowWriter struct {
	session Session
	load    *Load
	rows    WindowRows
	traits  Traits
	window  Window
	planner planner
	guess   guess
	// stride is how many rows the next window may have. Zero sets no limit.
	stride int
	// copied counts the bytes of the batches that were simply copied. Batches grow with it, so that the server never waits for a larger one.
	copied int
}

// NewWindowWriter returns the Write and BatchSize of a [Writer]. Rows may also be a [Judge].
func NewWindowWriter(session Session, load *Load, rows WindowRows, traits Traits) *WindowWriter {
	w := &WindowWriter{session: session, load: load, rows: rows, traits: traits}
	w.window = Window{Load: load, askedAt: make(map[uint64]int), seed: maphash.MakeSeed()}
	w.traits.Copies = traits.Copies && load.CanInsertBlindly() && !traits.SelfReferring && !traits.Singly[etl.Created]
	w.planner = planner{load: load, traits: &w.traits, defaults: make([]etl.Value, len(load.Columns))}
	w.planner.judge, _ = rows.(Judge)
	for at, c := range load.Spec.Columns {
		if load.Schema.Table.Columns[load.Schema.Table.Index(c.Name)].HasDefault {
			w.planner.defaults[at] = etl.Keep
		}
	}
	w.guess.uniform = !load.Spec.Operations.Updates()
	return w
}

// A guess is whether the next batch is uniform, and so can be written with no look-up:
// its rows are all new and sound, or in a load that deletes, all there.
type guess struct {
	uniform bool
	// probed says that the first batch has come.
	probed bool
	// failures counts the wrong guesses, and backoff is how many batches must be uniform before the next guess.
	failures, backoff int
}

func (p *guess) failed() {
	p.failures++
	p.uniform = false
	p.backoff = 1 << min(p.failures, 10)
}

func (p *guess) written(uniform bool) {
	if uniform {
		p.backoff--
	}
	p.uniform = uniform && p.backoff <= 0
}

// BatchSize implements [Writer].
func (w *WindowWriter) BatchSize() int {
	const small, large = windowBytes / 4, 3 * windowBytes
	isFirst := w.load.written == 0
	switch {
	case isFirst && w.load.Spec.Clear == etl.ClearTable:
		return large // enough to show whether a comparison is worth it
	case isFirst:
		return small // the server is waiting
	case w.traits.Copies && w.guess.uniform && w.guess.failures == 0:
		return min(small+w.copied/2, large) // a server takes about a millisecond to start each copy
	case w.load.SnapshotSize > 0:
		return 5 * windowBytes / 3 // most rows will not be sent
	}
	return windowBytes
}

// Write implements [Writer].
func (w *WindowWriter) Write(ctx context.Context, b *etl.Batch, rows []int, hints []Hint) error {
	if len(rows) == 0 {
		return nil
	}
	if len(rows) == b.Len() {
		if copied, err := w.tryCopy(ctx, b); copied || err != nil {
			return err
		}
	}
	usual := etl.Created
	if w.load.Spec.Operations == etl.OpDelete {
		usual = etl.Deleted
		w.assumeStored(hints)
	} else {
		w.dropUnsafeHints(hints)
	}
	if err := w.writeWindows(ctx, b, narrowing{rows: rows, hints: hints}, new(group)); err != nil {
		return err
	}
	w.guess.written(outcomes(b, usual) == b.Len())
	return nil
}

// assumeStored has rows deleted with no look-up, where they are likely all there. The number that are deleted tells if they were.
func (w *WindowWriter) assumeStored(hints []Hint) {
	load := w.load
	if !w.guess.uniform || !w.traits.TakesHints || !load.ExactKey || load.HasSideEffects || load.Spec.MustResolve {
		return
	}
	for n := range hints {
		hints[n] = Changed
	}
}

// dropUnsafeHints leaves the hints that are certain, and those that the database would show to be wrong.
func (w *WindowWriter) dropUnsafeHints(hints []Hint) {
	load := w.load
	spec := load.Spec
	if w.traits.TakesHints && spec.Operations.Creates() && !spec.MustResolve && spec.MaxRows == 0 && load.Compared > load.Keys && !load.HasKeep() {
		return
	}
	for n, hint := range hints {
		if hint != Same {
			hints[n] = Unknown
		}
	}
}

// tryCopy copies a batch with no look-up, where its rows are likely all new and sound. It reports whether they were.
func (w *WindowWriter) tryCopy(ctx context.Context, b *etl.Batch) (bool, error) {
	if !w.traits.Copies || w.load.HasKeep() || !w.load.HasRoom(b.Len()) {
		return false, nil
	}
	if !w.guess.uniform && !w.guess.probed && w.load.written+w.load.rowsToCome > 2000 {
		stored, err := count(ctx, w.session, w.load.Schema.ID.SQL(), w.load.scope, 1)
		if err != nil {
			return false, err
		}
		w.guess.uniform = stored == 0
	}
	w.guess.probed = true
	if !w.guess.uniform {
		return false, nil
	}
	if failure := w.rows.Copy(ctx, b.Encoded(0, b.Len()), b.Len()); failure != nil {
		w.guess.failed()
		_, err := w.undo(ctx, failure)
		return false, err
	}
	for i := range b.Len() {
		b.Decide(i, etl.Absent)
	}
	w.load.Count += int64(b.Len())
	w.copied = min(w.copied+len(b.Encoded(0, b.Len())), 8*windowBytes)
	return true, nil
}

// undo undoes the window that failed, and says what kind of fault that was. It fails if the fault is no row's.
func (w *WindowWriter) undo(ctx context.Context, failure error) (Fault, error) {
	fault := RowFault
	if errors.Is(failure, ErrUnexpected) {
		w.planner.surprised = true
	} else {
		fault = w.rows.Classify(failure)
	}
	if fault == Fatal || ctx.Err() != nil {
		return Fatal, failure
	}
	return fault, w.rows.Undo(ctx)
}
