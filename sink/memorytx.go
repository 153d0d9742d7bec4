package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// A memoryTx is one load into a [Memory]. It holds the table's lock until it ends.
type memoryTx struct {
	memory *Memory
	load   etl.Load
	// draft is nil once the load has ended.
	draft *draft
	// columns has the position in the table of each of the load's columns.
	columns []int
	cleared int64
	// inScope counts the rows in scope.
	inScope int64
	// absent has, in a sync, the keys of the removable rows that the file has not had so far,
	// and removable is how many there were at first.
	absent    map[Key]bool
	removable int64

	planner window.Planner
	// keepAll leaves every default to the draft.
	keepAll []etl.Value
	loaded  []etl.Value // reused by asLoaded
	block   []etl.Value // from which new rows are cut
}

func (m *Memory) begin(ctx context.Context, load etl.Load) (*memoryTx, error) {
	if err := m.writeLock().take(ctx); err != nil {
		return nil, err
	}
	tx := &memoryTx{memory: m, load: load, keepAll: slices.Repeat([]etl.Value{etl.Keep}, len(load.Columns))}
	if err := tx.start(); err != nil {
		m.writeLock().release()
		return nil, err
	}
	return tx, nil
}

func (t *memoryTx) start() (err error) {
	t.draft, err = newDraft(t.memory, &t.load)
	if err != nil {
		return err
	}
	for _, column := range t.load.Columns {
		t.columns = append(t.columns, t.draft.table.Index(column.Name))
	}
	t.absent = make(map[Key]bool)
	var cleared []int
	for at, stored := range t.draft.rows {
		row := t.asLoaded(stored)
		switch {
		case !hasValues(row, t.load.Scope):
		case t.clears(stored):
			cleared = append(cleared, at)
		default:
			t.inScope++
		}
		if t.load.Sync && isRemovable(&t.load, row) {
			key, _ := keyAt(row, t.load.Key)
			t.absent[key] = true
		}
	}
	t.removable = int64(len(t.absent))
	t.cleared = int64(len(cleared))
	if child, orphaned := t.draft.deleteAll(cleared); orphaned {
		return fmt.Errorf("clearing the table would leave rows of %s without their parent", child)
	}
	return nil
}

// clears reports whether the load begins by removing a stored row that is in scope.
func (t *memoryTx) clears(stored []etl.Value) bool {
	if t.load.Clear == etl.ClearFile {
		source := t.draft.table.Index(string(etl.SourceFile))
		return string(stored[source]) == t.load.Header.File
	}
	return t.load.Clear == etl.ClearTable
}

// asLoaded returns the load's columns of a stored row, which may be nil. The result expires at the next call.
func (t *memoryTx) asLoaded(stored []etl.Value) []etl.Value {
	if stored == nil {
		return nil
	}
	t.loaded = t.loaded[:0]
	for _, column := range t.columns {
		t.loaded = append(t.loaded, stored[column])
	}
	return t.loaded
}

func (t *memoryTx) Write(_ context.Context, b *etl.Batch) error {
	for _, key := range b.RejectedKeys() {
		delete(t.absent, KeyOf(key...))
	}
	// A look-up costs no round trip, so each row is a window of its own.
	one := window.Window{Batch: b, Rows: make([]int, 1), Stored: make([][]etl.Value, 1), Defaults: t.keepAll}
	for i := range b.Len() {
		at := t.locate(b.Row(i))
		one.Rows[0] = i
		one.Stored[0] = t.asLoaded(t.draft.row(at))
		one.Count = t.inScope
		for step := range t.planner.Steps(one) {
			next := t.asStored(t.draft.row(at), step.New, b.Len()-i)
			if refusal := t.draft.check(at, next); refusal.Code != "" {
				b.Reject(i, refusal.Code, refusal.Column, refusal.Detail)
			} else if !step.Trial {
				t.draft.set(at, next)
			}
		}
		t.inScope = t.planner.Count
	}
	return nil
}

// locate returns the position of the stored row with a row's key, or else that of a new row. It notes that the file has the key.
func (t *memoryTx) locate(row []etl.Value) int {
	if len(t.load.Key) > 0 {
		key, _ := keyAt(row, t.load.Key)
		delete(t.absent, key)
		if at, found := t.draft.find(key); found {
			return at
		}
	}
	return len(t.draft.rows)
}

// asStored returns a row of the load with all of the table's columns: the others are those of old,
// or defaults if that is nil. It returns nil for a nil row.
func (t *memoryTx) asStored(old, row []etl.Value, rowsLeft int) []etl.Value {
	if row == nil {
		return nil
	}
	width := len(t.draft.table.Columns)
	if len(t.block) < width {
		t.block = make([]etl.Value, width*min(rowsLeft, 256))
	}
	next := t.block[:width:width]
	t.block = t.block[width:]
	for i := range next {
		next[i] = etl.Keep
	}
	copy(next, old)
	for i, v := range row {
		next[t.columns[i]] = v
	}
	t.draft.fillDefaults(next)
	return next
}

func (t *memoryTx) Cleared() int64 { return t.cleared }

func (t *memoryTx) FindAbsent(context.Context) (etl.Removal, error) {
	if t.load.Mark == nil && len(t.absent) > 0 {
		t.memory.removing = append(t.memory.removing, t)
	}
	return etl.Removal{Rows: int64(len(t.absent)), InScope: t.removable, Apply: t.removeAbsent}, nil
}

// removeAbsent takes a transaction of its own if the load has committed, as one among several that commit together has.
func (t *memoryTx) removeAbsent(ctx context.Context) error {
	if t.draft != nil {
		t.endRemoving()
		return t.remove(t.absent)
	}
	later, err := t.memory.begin(ctx, t.load)
	if err != nil {
		return err
	}
	t.endRemoving()
	if err := later.remove(t.absent); err != nil {
		later.end()
		return err
	}
	return later.Commit(ctx)
}

func (t *memoryTx) endRemoving() {
	t.memory.removing = slices.DeleteFunc(t.memory.removing, func(sync *memoryTx) bool { return sync == t })
}

// removes reports whether a stored row is one that the sync is to delete.
func (t *memoryTx) removes(stored []etl.Value) bool {
	key, _ := keyAt(t.asLoaded(stored), t.load.Key)
	return t.absent[key]
}

func (t *memoryTx) remove(keys map[Key]bool) error {
	var positions []int
	for key := range keys {
		if at, found := t.draft.find(key); found {
			positions = append(positions, at)
		}
	}
	if t.load.Mark != nil {
		return t.mark(positions)
	}
	if child, orphaned := t.draft.deleteAll(positions); orphaned {
		return fmt.Errorf("removing the rows that the file lacks would leave rows of %s without their parent: mark keeps such rows", child)
	}
	return nil
}

func (t *memoryTx) mark(positions []int) error {
	for _, at := range positions {
		next := slices.Clone(t.draft.rows[at])
		for _, write := range t.load.Mark.Writes {
			next[t.columns[write.Column]] = write.Value
		}
		if refusal := t.draft.check(at, next); refusal.Code != "" {
			return fmt.Errorf("marking a row that the file lacks: %s: %w", refusal.Column, refusal)
		}
		t.draft.set(at, next)
	}
	return nil
}

func (t *memoryTx) Commit(context.Context) error {
	t.memory.committed.Store(t.draft.finish())
	t.end()
	return nil
}

func (t *memoryTx) Rollback(context.Context) error {
	t.endRemoving()
	t.end()
	return nil
}

func (t *memoryTx) end() {
	t.draft = nil
	t.memory.writeLock().release()
}
