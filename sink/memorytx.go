package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A memoryTx works on a copy of the list of rows, and never changes a row in place.
type memoryTx struct {
	memory *Memory
	turn   *turn
	load   etl.Load

	table   etl.Table
	rows    [][]etl.Value // nil where one was deleted
	live    int64
	cleared int64
	// columns has the place in the table of each of the load's columns.
	columns []int
	// uniques starts with the load's key, if it has one.
	uniques []uniqueIndex
	links   []link
	stored  []etl.Value
	block   []etl.Value // from which new rows are cut
}

type uniqueIndex struct {
	columns []int
	rows    map[Key]int
}

func (t *memoryTx) start() error {
	old := t.memory.state()
	if err := t.shape(old.table); err != nil {
		return err
	}
	source := t.table.Index(string(etl.SourceFile))
	var gone [][]etl.Value
	for _, row := range old.rows {
		if missing := len(t.table.Columns) - len(row); missing > 0 {
			row = slices.Concat(row, make([]etl.Value, missing))
		}
		if t.load.Mode == etl.Replace || (t.load.Mode == etl.ReplaceFile && string(row[source]) == t.load.Header.File) {
			gone = append(gone, row)
		} else {
			t.rows = append(t.rows, row)
		}
	}
	t.live = int64(len(t.rows))
	t.cleared = int64(len(gone))

	if len(t.load.Key) > 0 {
		t.addUnique(t.load.Table.Key)
	}
	t.addUnique(t.table.Key)
	for _, column := range t.table.Columns {
		if column.Unique {
			t.addUnique([]string{column.Name})
		}
	}
	if err := t.link(); err != nil {
		return err
	}
	for i, row := range t.rows {
		t.index(nil, row, i)
	}
	for _, row := range gone {
		if child, _ := t.orphaned(row, nil, false); child != "" {
			return fmt.Errorf("clearing the table would leave rows of %s without their parent", child)
		}
	}
	return nil
}

// shape works out the table: the one that is there, with any columns that the load adds.
func (t *memoryTx) shape(old etl.Table) error {
	t.table = old
	if old.Columns == nil {
		t.table.Key = t.load.Table.Key
		t.table.FromHeader = t.load.Table.FromHeader
	}
	t.table.Columns = append(make([]etl.TableColumn, 0, len(t.load.Table.Columns)), old.Columns...)
	for _, column := range t.load.Table.Columns {
		i := old.Index(column.Name)
		switch {
		case i >= 0 && old.Columns[i].Type == column.Type:
		case i >= 0 || (old.Columns != nil && !old.FromHeader):
			return fmt.Errorf("%w: another load has made it meanwhile, without the %s column %q", etl.ErrContradiction, column.Type, column.Name)
		default:
			// What is the pipeline's alone must not outlive it.
			column.From = ""
			column.Value = ""
			column.KeepIfEmpty = false
			column.Transform = nil
			column.Validate = nil
			t.table.Columns = append(t.table.Columns, column)
		}
	}
	for _, column := range t.load.Columns {
		t.columns = append(t.columns, t.table.Index(column.Name))
	}
	return nil
}

func (t *memoryTx) addUnique(names []string) {
	var columns []int
	for _, name := range names {
		columns = append(columns, t.table.Index(name))
	}
	if len(columns) > 0 && !slices.ContainsFunc(t.uniques, func(u uniqueIndex) bool { return slices.Equal(u.columns, columns) }) {
		t.uniques = append(t.uniques, uniqueIndex{columns, make(map[Key]int, len(t.rows))})
	}
}

func (t *memoryTx) Write(_ context.Context, b *etl.Batch) error {
	for i := range b.Len() {
		t.apply(b, i)
	}
	return nil
}

func (t *memoryTx) apply(b *etl.Batch, i int) {
	row := b.Row(i)
	at := len(t.rows)
	old := []etl.Value(nil)
	match := etl.Absent
	if len(t.load.Key) > 0 {
		key, _ := keyAt(row, t.load.Key)
		if place, found := t.uniques[0].rows[key]; found {
			at = place
			old = t.rows[place]
			t.stored = t.stored[:0]
			for _, column := range t.columns {
				t.stored = append(t.stored, old[column])
			}
			match = t.load.Compare(t.stored, row)
		}
	}
	outcome := b.Decide(i, match)
	if outcome == etl.Unchanged || outcome == etl.Rejected {
		return
	}
	var next []etl.Value
	if outcome != etl.Deleted {
		next = t.merge(old, row, b.Len()-i)
	}
	if refusal := t.check(old, next, at); refusal.Code != "" {
		b.Reject(i, refusal.Code, refusal.Column, refusal.Detail)
		return
	}
	if old == nil {
		t.rows = append(t.rows, nil)
		t.live++
	} else if next == nil {
		t.live--
	}
	t.rows[at] = next
	t.index(old, next, at)
}

func (t *memoryTx) merge(old, row []etl.Value, rowsLeft int) []etl.Value {
	width := len(t.table.Columns)
	if len(t.block) < width {
		t.block = make([]etl.Value, width*min(rowsLeft, 256))
	}
	next := t.block[:width:width]
	t.block = t.block[width:]
	copy(next, old)
	for i, v := range row {
		if v != etl.Keep {
			next[t.columns[i]] = v
		}
	}
	return next
}

// check holds a change to the constraints, in the order in which they count. Next is nil for a row to delete.
func (t *memoryTx) check(old, next []etl.Value, at int) Refusal {
	if column := t.unknownParent(next); column != "" {
		return Refusal{reject.UnknownReference, column, "no row of the parent table has this value"}
	}
	for _, unique := range t.uniques {
		if next == nil {
			break
		}
		if key, set := keyAt(next, unique.columns); set {
			if other, taken := unique.rows[key]; taken && other != at {
				return Refusal{reject.DuplicateObject, t.table.Columns[unique.columns[0]].Name, "another row has this value, which must be unique"}
			}
		}
	}
	if child, column := t.orphaned(old, next, true); child != "" {
		return Refusal{reject.ConstraintViolation, column, "rows of " + child + " still refer to this one"}
	}
	if old == nil && t.load.MaxRows > 0 && t.live >= t.load.MaxRows {
		return Refusal{reject.HardLimitExceeded, "", fmt.Sprintf("the table has its %d rows (max_rows)", t.load.MaxRows)}
	}
	return Refusal{}
}

// index follows the change of the row at a place from old to next, either of which may be nil.
func (t *memoryTx) index(old, next []etl.Value, at int) {
	for _, unique := range t.uniques {
		if old != nil {
			if key, set := keyAt(old, unique.columns); set {
				delete(unique.rows, key)
			}
		}
		if next != nil {
			if key, set := keyAt(next, unique.columns); set {
				unique.rows[key] = at
			}
		}
	}
	for i := range t.links {
		t.links[i].count(old, -1)
		t.links[i].count(next, +1)
	}
}

func (t *memoryTx) Cleared() int64 { return t.cleared }

func (t *memoryTx) Commit(context.Context) error {
	t.memory.committed.Store(&snapshot{t.table, slices.DeleteFunc(t.rows, func(row []etl.Value) bool { return row == nil })})
	t.turn.release()
	return nil
}

func (t *memoryTx) Rollback(context.Context) error {
	t.turn.release()
	return nil
}
