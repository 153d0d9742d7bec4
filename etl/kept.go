package etl

import (
	"slices"
	"sort"

	"github.com/flatfeed/flatfeed/reject"
)

// A row may leave a stored value as it is, by an absent JSON key or by KeepIfEmpty. A computation
// sees such a cell as empty, so its result must not be stored beside the value that was kept.

// inputs is what a computation has read of its row.
type inputs struct {
	// anySent and anyAbsent say that it has read a cell which the row has, and one which it leaves out.
	anySent, anyAbsent bool
	// kept lists the columns in which it has met [Keep].
	kept []int
}

func (in *inputs) reset() { *in = inputs{kept: in.kept[:0]} }

func (in *inputs) addKept(column int) {
	in.anyAbsent = true
	if !slices.Contains(in.kept, column) {
		in.kept = append(in.kept, column)
	}
}

// A keptInput says that a row's value in one column was computed without the stored value of another.
type keptInput struct{ row, computed, input int }

func sortKeptInputs(kept []keptInput) {
	if len(kept) < 2 {
		return // without the allocations of package sort
	}
	sort.SliceStable(kept, func(i, j int) bool { return kept[i].row < kept[j].row })
}

// mayComputeFromKept reports whether an update may keep a stored value that a computation reads.
func (pl *plan) mayComputeFromKept(mark string) bool {
	isComputed := func(c TableColumn) bool { return c.isComputed() && c.Name != mark }
	keeps := func(c plannedColumn) bool { return c.KeepIfEmpty }
	mayKeep := pl.load.Header.JSON || slices.ContainsFunc(pl.columns, keeps)
	return mayKeep && pl.load.Operations.Updates() && slices.ContainsFunc(pl.load.Columns, isComputed)
}

// guardKept returns what a computation's result is to be: [Keep] if it is empty and
// the row leaves out all that it read. Otherwise it notes the kept cells, for Resolve.
func (w *worker) guardKept(c *workerColumn, result Value) Value {
	if !w.inputs.anyAbsent {
		return result
	}
	if !w.inputs.anySent && !result.IsSet() && c.IfEmpty == Null {
		return Keep
	}
	for _, input := range w.inputs.kept {
		w.noteKept(c.index, input)
	}
	return result
}

// noteKept notes the stored columns that a kept input stands for.
func (w *worker) noteKept(computed, input int) {
	column := &w.columns[input]
	switch stored := len(w.plan.load.Columns); {
	case column.faultsUnder < stored:
		w.batch.keptInputs = append(w.batch.keptInputs, keptInput{w.cell.row, computed, column.faultsUnder})
	case column.computation != nil:
		for _, used := range column.computation.columns {
			if w.batch.valuesOf(w.cell.row)[used] == Keep {
				w.noteKept(computed, used)
			}
		}
	}
}

// computedWithoutStored returns why a row may not update a stored one, if it would
// change a computed column without a stored value that the computation reads.
func (b *Batch) computedWithoutStored(i int, stored []Value) (why refusal, found bool) {
	row := int(b.valid[i])
	values := b.Row(i)
	first, _ := slices.BinarySearchFunc(b.keptInputs, row, func(k keptInput, row int) int { return k.row - row })
	for _, kept := range b.keptInputs[first:] {
		if kept.row != row {
			break
		}
		if stored[kept.input].IsSet() && b.plan.mayChange(kept.computed, stored, values) {
			return refusal{reject.MissingFieldValue, b.plan.columns[kept.input].Name, neededToCompute(b.plan.columns[kept.computed].Name)}, true
		}
	}
	return refusal{}, false
}

// mayChange reports whether an update changes a computed column, or for one that is not stored, any that may use it.
func (pl *plan) mayChange(computed int, stored, row []Value) bool {
	changes := func(column int) bool {
		c := &pl.columns[column]
		return c.isComputed() && c.Updated() && row[column] != Keep && row[column] != stored[column]
	}
	if computed < len(row) {
		return changes(computed)
	}
	for column := range row {
		if changes(column) {
			return true
		}
	}
	return false
}
