package sqlsink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	// windowBytes is large enough to hide a round trip, and small enough for several batches to be in memory.
	windowBytes = 1 << 20
	// maxTries is how often one row is tried while other writers keep changing it.
	maxTries = 4
)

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
	copies  copyPolicy
	// stride is how many rows the next window may have. Zero sets no limit.
	stride int
}

// NewWindowWriter returns the Write and BatchSize of a [Writer]. Rows may also be a [Judge].
func NewWindowWriter(session Session, load *Load, rows WindowRows, traits Traits) *WindowWriter {
	w := &WindowWriter{session: session, load: load, rows: rows, traits: traits, window: Window{Load: load}}
	w.traits.Copies = traits.Copies && load.CanInsertBlindly() && !traits.SelfReferring && !traits.Singly[etl.Created]
	w.planner = planner{load: load, traits: &w.traits, defaults: make([]etl.Value, len(load.Columns))}
	w.planner.judge, _ = rows.(Judge)
	for at, c := range load.Spec.Columns {
		if load.Schema.Table.Columns[load.Schema.Table.Index(c.Name)].HasDefault {
			w.planner.defaults[at] = etl.Keep
		}
	}
	w.copies.likelyNew = !load.Spec.Operations.Updates()
	return w
}

// A copyPolicy guesses whether the next batch is all new and sound, and so can be copied with no look-up.
type copyPolicy struct {
	likelyNew bool
	// probed says that the first batch has come.
	probed bool
	// failures counts the wrong guesses, and backoff is how many batches must be all new before the next guess.
	failures, backoff int
}

func (p *copyPolicy) failed() {
	p.failures++
	p.likelyNew = false
	p.backoff = 1 << min(p.failures, 10)
}

func (p *copyPolicy) written(allNew bool) {
	if allNew {
		p.backoff--
	}
	p.likelyNew = allNew && p.backoff <= 0
}

// BatchSize is larger while rows are simply copied, since a server takes about a millisecond to start each copy.
func (w *WindowWriter) BatchSize() int {
	if w.traits.Copies && w.copies.likelyNew && w.copies.failures == 0 {
		return 3 * windowBytes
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
	w.dropUnsafeHints(hints)
	if err := w.writeWindows(ctx, b, rows, hints); err != nil {
		return err
	}
	w.copies.written(outcomes(b, etl.Created) == b.Len())
	return nil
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
	if !w.copies.likelyNew && !w.copies.probed && b.Len() > 1000 {
		stored, err := count(ctx, w.session, w.load.Schema.ID.SQL(), w.load.scope, 1)
		if err != nil {
			return false, err
		}
		w.copies.likelyNew = stored == 0
	}
	w.copies.probed = true
	if !w.copies.likelyNew {
		return false, nil
	}
	if failure := w.rows.Copy(ctx, b.Encoded(0, b.Len()), b.Len()); failure != nil {
		w.copies.failed()
		_, err := w.undo(ctx, failure)
		return false, err
	}
	for i := range b.Len() {
		b.Decide(i, etl.Absent)
	}
	w.load.Count += int64(b.Len())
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

// A narrowing is the state of the search for the rows of a batch that the database refuses.
type narrowing struct {
	rows  []int
	hints []Hint
	// suspects is how many of the first rows hold one that has failed, or 0.
	suspects int
	// sound counts the rows that were written since the last refusal.
	sound int
	// tries counts the failures of the first row by itself, and deadlocks those of any window since one was written.
	tries, deadlocks int
}

// writeWindows takes rows in windows, which narrow towards a row that the database refuses and widen again after it.
func (w *WindowWriter) writeWindows(ctx context.Context, b *etl.Batch, rows []int, hints []Hint) error {
	s := narrowing{rows: rows, hints: hints}
	for len(s.rows) > 0 {
		size := len(s.rows)
		if s.suspects > 0 {
			size = (s.suspects + 1) / 2
		} else if w.stride > 0 {
			size = min(size, w.stride)
		}
		w.window.reset(b, s.rows[:size], s.hints)
		done, culprit, failure := w.writeWindow(ctx)
		if failure == nil {
			w.advance(&s, size, done)
		} else if err := w.narrow(ctx, &s, culprit, failure); err != nil {
			return err
		}
	}
	return nil
}

// writeWindow writes the first of the window's rows, at least one, and returns how many.
// If it fails, it returns which is at fault, or [AnyRow].
func (w *WindowWriter) writeWindow(ctx context.Context) (done, culprit int, err error) {
	if err := w.rows.Find(ctx, &w.window); err != nil {
		return 0, AnyRow, err
	}
	runs, done := w.planner.plan(&w.window)
	if len(runs) > 0 {
		if culprit, err := w.rows.Apply(ctx, &w.window, runs); err != nil {
			return 0, culprit, err
		}
	}
	w.load.Count = w.planner.outcomes.Count
	return done, 0, nil
}

// advance goes on after a window of which so many rows were written.
func (w *WindowWriter) advance(s *narrowing, size, done int) {
	*s = narrowing{rows: s.rows[done:], hints: s.hints[min(done, len(s.hints)):], suspects: max(s.suspects-done, 0), sound: s.sound + done}
	if done < size {
		w.stride = 2 * done
	} else if s.suspects == 0 && size == w.stride {
		w.stride += w.stride/2 + 1
	}
}

// narrow undoes a window that failed, and chooses the next. It rejects a row that has failed by itself.
func (w *WindowWriter) narrow(ctx context.Context, s *narrowing, culprit int, failure error) error {
	fault, err := w.undo(ctx, failure)
	if err != nil {
		return err
	}
	hinted := slices.ContainsFunc(s.hints, func(h Hint) bool { return h != Unknown })
	s.hints = nil
	size := len(w.window.Rows)
	switch {
	case fault == Deadlock && s.deadlocks > 0:
		// The other writer waits for rows of earlier windows, which only the load's end releases.
		return fmt.Errorf("the load gave way to another writer: %w", failure)
	case fault == Deadlock:
		s.deadlocks++
	case hinted:
	case culprit > 0:
		// The rows before it are sound, and go first.
		s.suspects = 0
		w.stride = culprit
	case size > 1 && culprit == 0:
		s.suspects = 1
	case size > 1:
		s.suspects = size
	case w.mayPass(fault, failure, s.tries):
		s.suspects = 1
		s.tries++
	default:
		return w.reject(ctx, s, failure)
	}
	return nil
}

// mayPass reports whether a row that has failed so often before may have done so
// only because another writer changed the table after it was looked up.
func (w *WindowWriter) mayPass(fault Fault, failure error, tries int) bool {
	if fault == Duplicated {
		return w.load.Keys > 0 && w.window.Stored[0] == nil && tries == 0
	}
	return errors.Is(failure, ErrUnexpected) && tries+1 < maxTries
}

func (w *WindowWriter) reject(ctx context.Context, s *narrowing, failure error) (err error) {
	refusal := Violation("", TriggerSkipped)
	if !errors.Is(failure, ErrUnexpected) {
		if refusal, err = w.rows.Explain(ctx, &w.window, failure); err != nil {
			return err
		}
	}
	w.load.Reject(w.window.Batch, s.rows[0], refusal)
	w.stride = (min(w.stride, 4*s.sound)+s.sound)/3 + 1
	*s = narrowing{rows: s.rows[1:]}
	return nil
}
