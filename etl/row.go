package etl

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/reject"
)

// A Row gives a stage or a function the cells of one row. It expires when that returns.
type Row struct{ worker *worker }

// Get is [Row.Lookup] for a name that is known to be there. In a transformer or a validator,
// one that is not gives [Null]. In Compute, Skip and a check it fails the load.
func (r Row) Get(name string) Value {
	v, ok := r.Lookup(name)
	if !ok && r.worker.inRowFunc {
		r.worker.fail(fmt.Errorf("%w: Row.Get asks for %q, which is neither a header of the file nor a column that it fills", ErrHeader, name))
	}
	return v
}

// Lookup returns the cell of a column, and whether there is one. The name is a
// loaded column's, or else any header of the file; a header that is not loaded
// is always seen as it was sent. A cell that is empty, absent or at fault is [Null].
func (r Row) Lookup(name string) (Value, bool) {
	w := r.worker
	ref := w.find(name)
	switch {
	case ref.column == noColumn && ref.field == noField:
		return Null, false
	case w.typed && w.inRowFunc && w.cell.column != nil && ref.column == w.cell.column.index && w.cell.column.own != noColumn:
		ref.column = w.cell.column.own
	case !w.typed && ref.field == noField:
		return Value(w.plan.columns[ref.column].Value), true
	case !w.typed:
		ref.column = noColumn
	}
	if ref.column != noColumn {
		w.need(ref.column)
	}
	return r.At(ref), true
}

// At is [Row.Get] for a name that a [Binder] has resolved.
func (r Row) At(ref Ref) Value {
	w := r.worker
	if ref.column == noColumn {
		return w.sentValue(ref.field)
	}
	v := w.batch.values[w.cell.row*len(w.columns)+ref.column]
	if v.isMark() {
		return w.markedValue(ref.column)
	}
	w.inputs.anySent = true
	return v
}

// Line returns the line of the file on which the row starts.
func (r Row) Line() int64 { return r.worker.cell.Line() }

// Context returns the load's context.
func (r Row) Context() context.Context { return r.worker.ctx }

// Buffer returns an empty slice in which to build a value without allocating, for [Row.Value].
// It must not be used after that, or after a call of Buffer, Get or Lookup.
func (r Row) Buffer() []byte { return r.worker.cell.arena.Buffer() }

// Value returns bytes as a value, usually those appended to [Row.Buffer].
func (r Row) Value(text []byte) Value { return Value(r.worker.cell.arena.String(text)) }

// A Ref is where a row has a cell: see [Binder].
type Ref struct{ column, field int }

// find returns what a name stands for: a column, a field, both or neither.
func (w *worker) find(name string) Ref {
	ref, known := w.refs[name]
	if !known {
		ref = w.plan.find(name)
		if w.refs == nil {
			w.refs = make(map[string]Ref)
		}
		w.refs[name] = ref
	}
	return ref
}

func (pl *plan) find(name string) Ref {
	if column := pl.index(name); column != noColumn && !pl.columns[column].headerless {
		return Ref{column, pl.sourceField(column)}
	}
	field, err := pl.newMatcher().find(name)
	if err != nil || field == noField {
		return Ref{noColumn, noField}
	}
	return Ref{slices.IndexFunc(pl.columns, func(c plannedColumn) bool { return c.field == field }), field}
}

// sentValue returns a field of the current row as it was sent.
func (w *worker) sentValue(field int) Value {
	text := w.batch.sent.row(w.cell.row)[field]
	if text == "" && w.batch.sent.omits(w.cell.row, field) {
		w.inputs.anyAbsent = true
		return Null
	}
	w.inputs.anySent = true
	if w.inRowFunc && !w.batch.sent.sound && !plain.IsText(text) {
		w.rejectUnreadable(field, text)
		return Null
	}
	if !Value(text).IsSet() || slices.Contains(w.plan.nullValues, text) {
		return Null
	}
	return Value(text)
}

// rejectUnreadable is for a field that no column takes, which a function has read and which is no text.
func (w *worker) rejectUnreadable(field int, text string) {
	w.sawFault = true
	why := *whyNotText(text)
	why.Message = w.plan.load.Header.Names[field] + ": " + why.Message
	isKnown := func(f fault) bool { return f.row == w.cell.row && f.why.Message == why.Message }
	if !slices.ContainsFunc(w.batch.faults[w.firstFault:], isKnown) {
		w.invalid(w.cell.row, wholeRow, reject.Loading, &why)
	}
}

// markedValue returns a cell of the current row that has a mark in place of a value.
func (w *worker) markedValue(column int) Value {
	v := w.batch.valuesOf(w.cell.row)[column]
	switch {
	case v == Keep:
		w.inputs.addKept(column)
		return Null
	case v == faulty && (!w.skipping || !w.isOnlyEmpty(column)):
		w.sawFault = true
	}
	w.inputs.anySent = true
	return Value(v.Text())
}

// isOnlyEmpty reports whether a cell of the current row is at fault for being empty.
func (w *worker) isOnlyEmpty(column int) bool {
	return slices.ContainsFunc(w.batch.faults[w.firstFault:], func(f fault) bool {
		return f.row == w.cell.row && f.column == column && f.why == &required
	})
}
