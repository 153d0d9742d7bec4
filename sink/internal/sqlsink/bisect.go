package sqlsink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	// maxTries is how often one row is tried while other writers keep changing it.
	maxTries = 4
	// A group of windows is ended when it has maxGroup, and is written again as one if it has at least minGroup.
	minGroup, maxGroup = 4, 20
)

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
// They are not grouped if g is nil.
func (w *WindowWriter) writeWindows(ctx context.Context, b *etl.Batch, s narrowing, g *group) error {
	for len(s.rows) > 0 {
		size := len(s.rows)
		if s.suspects > 0 {
			size = (s.suspects + 1) / 2
		} else if w.stride > 0 {
			size = min(size, w.stride)
		}
		w.window.reset(b, s.rows[:size], s.hints)
		done, culprit, failure := w.writeWindow(ctx)
		if failure != nil {
			left := len(s.rows)
			if err := w.narrow(ctx, &s, culprit, failure); err != nil {
				return err
			}
			w.beginGroup(g, len(s.rows) < left)
			continue
		}
		if err := w.extendGroup(ctx, g, s.rows[:done]); err != nil {
			return err
		}
		w.advance(&s, size, done)
	}
	return w.endGroup(ctx, g)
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

// A Grouper is a [WindowRows] for a database in which each savepoint that has written stays a burden to other
// connections until the transaction ends. The windows that narrow down refusals are then undone, and written again as one.
type Grouper interface {
	// BeginGroup is called after Undo. It keeps that savepoint, and later windows set theirs inside it.
	BeginGroup()
	// EndGroup releases the group's savepoint, or goes back to it.
	EndGroup(ctx context.Context, undo bool) error
}

// A group is the windows that were written since a failure.
type group struct {
	// refused says that the database has refused a row meanwhile. Other failures would only come again.
	open, refused bool
	windows       int
	// rows are theirs, and count is the load's Count before them.
	rows  []int
	count int64
}

// beginGroup is called after each failure.
func (w *WindowWriter) beginGroup(g *group, refused bool) {
	grouper, ok := w.rows.(Grouper)
	if !ok || g == nil {
		return
	}
	if !g.open {
		grouper.BeginGroup()
		*g = group{open: true, rows: g.rows[:0], count: w.load.Count}
	}
	g.refused = g.refused || refused
}

// extendGroup adds a window's rows to the group, if there is one.
func (w *WindowWriter) extendGroup(ctx context.Context, g *group, rows []int) error {
	if g == nil || !g.open {
		return nil
	}
	g.rows = append(g.rows, rows...)
	g.windows++
	if g.windows < maxGroup {
		return nil
	}
	return w.endGroup(ctx, g)
}

func (w *WindowWriter) endGroup(ctx context.Context, g *group) error {
	if g == nil || !g.open {
		return nil
	}
	g.open = false
	again := g.refused && g.windows >= minGroup
	if err := w.rows.(Grouper).EndGroup(ctx, again); err != nil || !again {
		return err
	}
	stride := w.stride
	w.stride = 0
	w.load.Count = g.count
	err := w.writeWindows(ctx, w.window.Batch, narrowing{rows: g.rows}, nil)
	w.stride = stride
	return err
}
