package etl

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
	"github.com/flatfeed/flatfeed/reject"
)

// tileCells is how many cells are taken through all stages before the next are:
// column by column, so that branches repeat, and few enough to stay in the processor's cache.
const tileCells = 1024

// wholeRow stands in for the field or column of a fault that is no one cell's.
const wholeRow = -1

// A worker turns chunks into batches, on one goroutine.
type worker struct {
	ctx        context.Context
	plan       *plan
	nullValues []string
	columns    []workerColumn
	// loadedBy has the columns that each field fills.
	loadedBy [][]int

	batch      *Batch
	cell       Cell
	validating bool
	// noted has a mark for each cell of the tile whose source has said something of it.
	noted []Value
	spare Rows
	// places remembers what the names given to Row.Lookup stand for.
	places map[string]place
}

func newWorker(ctx context.Context, pl *plan, nullValues []string, prepared map[string]stages) *worker {
	w := &worker{ctx: ctx, plan: pl, nullValues: nullValues, columns: make([]workerColumn, len(pl.fields))}
	w.cell.worker = w
	for i := range w.columns {
		w.columns[i].init(pl, i, prepared[pl.load.Columns[i].Name])
	}
	return w
}

// process fills a batch from its chunk.
func (w *worker) process(b *Batch) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = w.locate(panicError(recovered))
		}
	}()
	w.batch = b
	w.cell.column = nil
	b.reset()
	if err := b.chunk.Split(&b.sent); err != nil {
		return err
	}
	if resent := w.plan.resent; resent != nil {
		b.passed = resent.restore(&w.spare, &b.sent)
		b.sent, w.spare = w.spare, b.sent
		if resent.misfit != nil && len(b.sent.lines) > 0 {
			return resent.misfit
		}
	}
	rows := len(b.sent.lines)
	notes := b.sent.notes
	b.values = resized(b.values, rows*len(w.columns))
	b.valid = slices.Grow(b.valid, rows)
	step := max(tileCells/len(w.columns), 8)
	for from := 0; from < rows; from += step {
		to := min(from+step, rows)
		n := 0
		for n < len(notes) && notes[n].row < to {
			n++
		}
		if err := w.tile(from, to, notes[:n]); err != nil {
			return err
		}
		notes = notes[n:]
	}
	b.outcomes = zeroed(b.outcomes, len(b.valid))
	return nil
}

// locate says where a stage was when it failed.
func (w *worker) locate(err error) error {
	if w.cell.column == nil {
		return err
	}
	marked := &cellerr.Error{Err: err, Cell: w.cell.text, Cells: slices.Clone(w.batch.sent.row(w.cell.row))}
	return fmt.Errorf("line %d, column %q: %w", w.cell.Line(), w.cell.column.name, marked)
}

func (w *worker) tile(from, to int, notes []note) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	earlier := len(w.batch.faults)
	w.note(from, to, notes)
	w.validating = false
	for i := range w.columns {
		if err := w.fill(&w.columns[i], from, to); err != nil {
			return w.locate(err)
		}
	}
	w.validating = true
	for i := range w.columns {
		if column := &w.columns[i]; column.validate != nil {
			if err := w.validate(column, from, to); err != nil {
				return w.locate(err)
			}
		}
	}
	w.cell.column = nil
	w.collect(from, to, w.batch.faults[earlier:])
	return nil
}

// note applies what the source said of the tile's cells.
func (w *worker) note(from, to int, notes []note) {
	w.noted = w.noted[:0]
	if len(notes) == 0 {
		return
	}
	if w.loadedBy == nil {
		w.loadedBy = make([][]int, len(w.plan.load.Header.Names))
		for column, field := range w.plan.fields {
			if field != noField {
				w.loadedBy[field] = append(w.loadedBy[field], column)
			}
		}
	}
	w.noted = zeroed(w.noted, (to-from)*len(w.columns))
	for _, n := range notes {
		if n.field == wholeRow {
			w.fault(n.row, wholeRow, reject.Loading, reject.InvalidFieldValue, n.fault)
			continue
		}
		for _, column := range w.loadedBy[n.field] {
			mark := Keep
			if n.fault != "" {
				mark = w.fault(n.row, column, reject.Loading, reject.InvalidFieldValue, n.fault)
			}
			w.noted[(n.row-from)*len(w.columns)+column] = mark
		}
	}
}

// fault records what is wrong with a cell, and returns the value that marks it.
func (w *worker) fault(row, column int, stage reject.Stage, code reject.Code, detail string) Value {
	w.batch.faults = append(w.batch.faults, fault{row, column, stage, code, detail})
	return faulty
}

// collect puts the tile's faults in order, and hands the other rows to the sink.
func (w *worker) collect(from, to int, faults []fault) {
	slices.SortStableFunc(faults, func(a, b fault) int {
		return cmp.Or(a.row-b.row, int(a.stage)-int(b.stage), a.column-b.column)
	})
	b := w.batch
	encoder := w.plan.encoder
	for row := from; row < to; row++ {
		if len(faults) > 0 && faults[0].row == row {
			faults = faults[faultsOfFirstRow(faults):]
			continue
		}
		b.valid = append(b.valid, int32(row))
		if encoder != nil {
			b.encoded = encoder.AppendRow(b.encoded, b.valuesOf(row))
			b.ends = append(b.ends, len(b.encoded))
		}
	}
}

func faultsOfFirstRow(faults []fault) int {
	n := 1
	for n < len(faults) && faults[n].row == faults[0].row {
		n++
	}
	return n
}

// A place is where Row.Lookup finds a name: a column of the load, a field, both or neither.
type place struct{ column, field int }

func (w *worker) lookup(row int, name string) (Value, bool) {
	at, known := w.places[name]
	if !known {
		at = w.plan.place(name)
		if w.places == nil {
			w.places = make(map[string]place)
		}
		w.places[name] = at
	}
	var v Value
	switch {
	case at.column >= 0 && w.validating:
		v = w.batch.valuesOf(row)[at.column]
	case at.field != noField:
		if text := w.batch.sent.row(row)[at.field]; !slices.Contains(w.nullValues, text) {
			v = Value(text)
		}
	case at.column >= 0:
		v = Value(w.columns[at.column].constant)
	default:
		return Null, false
	}
	if !v.IsSet() {
		return Null, true
	}
	return v, true
}

func (pl *plan) place(name string) place {
	if column := indexOf(pl.load.Columns, name); column >= 0 {
		return place{column, pl.fields[column]}
	}
	field, err := (&matcher{headers: pl.load.Header.Names}).find(name)
	if err != nil || field == noField {
		return place{-1, noField}
	}
	return place{slices.Index(pl.fields, field), field}
}
