package etl

import (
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
	ctx     context.Context
	plan    *plan
	columns []workerColumn
	rules   rowRules
	// loadedBy has the columns that each field fills.
	loadedBy [][]int
	// refs remembers what the names given to Row.Lookup stand for.
	refs map[string]Ref
	// spare takes turns with a batch's rows, in a reject file.
	spare Rows

	batch *Batch
	// The tile is the batch's rows from up to, but not including, to.
	from, to int
	// rows lists those of them that have not been skipped, and spareRows takes turns with it.
	rows, spareRows []int
	// failedSteps has the tile's cells in which a step has failed, once for each step.
	failedSteps []place
	// noted has a mark for each cell of the tile whose source has said something of it.
	noted []Value
	// undecided lists the tile's rows in which Skip or a check has met a cell at fault.
	undecided []int
	// err is the first error that fails the load.
	err error

	cell Cell
	// firstFault is the position of the tile's first fault among the batch's.
	firstFault int
	call
}

// A place is a cell of a batch.
type place struct{ row, column int }

// A call is what is known of the caller's function that is running.
type call struct {
	// typed says that a Row gives cells transformed and typed.
	typed bool
	// inRowFunc says that it is Compute, Skip or a check.
	inRowFunc bool
	// skipping says that it is Skip, to which a required cell that is empty is only empty.
	skipping bool
	// sawFault says that it has read a cell at fault.
	sawFault bool
	inputs   inputs
}

// newWorker takes over the stages that have been prepared already, and prepares the others.
func (p *Pipeline) newWorker(ctx context.Context, pl *plan, prepared map[string]stages) (*worker, error) {
	w := &worker{ctx: ctx, plan: pl, columns: make([]workerColumn, len(pl.columns))}
	w.cell.worker = w
	for i := range pl.columns {
		column := &pl.columns[i]
		s, ready := prepared[column.Name]
		if !ready || column.headerless || column.scope != Null {
			var err error
			if s, err = p.prepare(column); err != nil {
				return nil, err
			}
		}
		w.columns[i] = newWorkerColumn(pl, i, s)
	}
	for i := range w.columns {
		if own := w.columns[i].own; own != noColumn {
			w.columns[own].faultsUnder = i
		}
	}
	return w, w.bindRowFuncs(p)
}

// process fills a batch from its chunk.
func (w *worker) process(b *Batch) (err error) {
	defer w.catchPanic(&err)
	if w.err != nil {
		return w.err
	}
	w.batch = b
	w.cell = Cell{arena: b.arena, worker: w}
	b.reset()
	if err := b.chunk.Split(&b.sent); err != nil {
		return err
	}
	if rejectFile := w.plan.rejectFile; rejectFile != nil {
		rejectFile.restore(b, &w.spare)
		if rejectFile.misfit != nil && len(b.sent.lines) > 0 {
			return rejectFile.misfit
		}
	}
	rows := len(b.sent.lines)
	b.makeRoom(rows)
	step := max(tileCells/max(len(w.columns), 1), 8)
	for w.from = 0; w.from < rows && w.err == nil; w.from += step {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		w.to = min(w.from+step, rows)
		w.processTile()
	}
	b.arena = w.cell.arena
	if w.cell.kept {
		b.noteKept()
	}
	return w.err
}

// catchPanic, when deferred, turns the panic of a caller's function into an error.
func (w *worker) catchPanic(err *error) {
	if recovered := recover(); recovered != nil {
		*err = w.locate(panicError(recovered))
	}
}

// processTile takes the tile's rows through their steps, types and computations, their rules and the checks.
// Skip comes first, with only the columns that it reads, so that a skipped row costs little.
func (w *worker) processTile() {
	firstKept := len(w.batch.keptInputs)
	firstWarning := len(w.batch.warnings)
	w.startTile()
	w.skip()
	for column := range w.columns {
		w.need(column)
	}
	sortKeptInputs(w.batch.keptInputs[firstKept:])
	w.readOperations()
	for _, scope := range w.plan.load.Scope {
		w.holdToScope(&w.columns[scope.Column])
	}
	for i := range w.columns {
		if column := &w.columns[i]; column.validate != nil && !column.looksUp() && w.err == nil {
			w.validate(column)
		}
	}
	w.check()

	w.cell.column = nil
	if w.err == nil {
		w.collect(w.firstFault, firstWarning)
	}
}

func (w *worker) startTile() {
	w.firstFault = len(w.batch.faults)
	w.typed = true
	w.undecided = w.undecided[:0]
	w.failedSteps = w.failedSteps[:0]
	w.rows = resized(w.rows, w.to-w.from)
	for i := range w.rows {
		w.rows[i] = w.from + i
	}
	for i := range w.columns {
		w.columns[i].progress = waiting
	}
	// A skipped row must not keep the values of an earlier chunk, and with them its memory.
	clear(w.batch.values[w.from*len(w.columns) : w.to*len(w.columns)])
	w.applyNotes()
}

// fail ends the load, once the pass that is under way has ended.
func (w *worker) fail(err error) {
	if w.err == nil {
		w.err = w.locate(err)
	}
}

// failsLoad reports whether the error of a caller's function is no fault of the row, and if so fails the load.
func (w *worker) failsLoad(err error) bool {
	switch {
	case IsFatal(err):
		w.fail(err)
	case w.ctx.Err() != nil: // a call that was cut short says nothing of the row
		w.fail(fmt.Errorf("%w: %w", w.ctx.Err(), err))
	}
	return w.err != nil
}

// locate says where a caller's function was when it failed.
func (w *worker) locate(err error) error {
	if w.cell.column == nil && !w.inRowFunc {
		return err
	}
	marked := &cellerr.Error{Err: err, Cell: w.cell.text, Cells: slices.Clone(w.batch.sent.row(w.cell.row))}
	if w.cell.column == nil {
		return fmt.Errorf("line %d: %w", w.cell.Line(), marked)
	}
	return fmt.Errorf("line %d, column %q: %w", w.cell.Line(), w.cell.column.Name, marked)
}

// applyNotes applies what the source said of the tile's cells.
func (w *worker) applyNotes() {
	w.noted = w.noted[:0]
	notes := w.batch.sent.notesOf(w.from, w.to)
	if len(notes) == 0 {
		return
	}
	if w.loadedBy == nil {
		w.loadedBy = w.plan.loadedBy()
	}
	w.noted = zeroed(w.noted, (w.to-w.from)*len(w.columns))
	for _, n := range notes {
		switch n.field {
		case notData:
			why := described(reject.NotData, n.rule, n.fault)
			w.batch.faults = append(w.batch.faults, fault{row: n.row, column: wholeRow, stage: reject.Loading, code: reject.NotData, why: why})
		case wholeRow:
			w.invalid(n.row, wholeRow, reject.Loading, unreadable(n.fault))
		default:
			w.applyCellNote(n)
		}
	}
}

func (w *worker) applyCellNote(n note) {
	columns := w.loadedBy[n.field]
	for _, column := range columns {
		mark := Keep
		if n.fault != "" {
			mark = w.invalid(n.row, w.columns[column].faultsUnder, reject.Loading, unreadable(n.fault))
		}
		w.noted[(n.row-w.from)*len(w.columns)+column] = mark
	}
	if n.fault != "" && len(columns) == 0 && w.plan.readsAsSent(n.field) {
		w.invalid(n.row, wholeRow, reject.Loading, unreadable(w.plan.load.Header.Names[n.field]+": "+n.fault))
	}
}

// invalid records what is wrong with a cell, and returns the value that marks it.
func (w *worker) invalid(row, column int, stage reject.Stage, why *reject.Violation) Value {
	w.batch.faults = append(w.batch.faults, fault{row: row, column: column, stage: stage, code: reject.InvalidFieldValue, why: why})
	return faulty
}

// breaksRule records that the current row has failed a validator or a check.
func (w *worker) breaksRule(column int, why *reject.Violation, onlyWarns bool) {
	broken := fault{row: w.cell.row, column: column, stage: reject.FilterRow, code: reject.InvalidFieldValue, why: why}
	broken.ofCheck = w.cell.column == nil
	if onlyWarns {
		w.batch.warnings = append(w.batch.warnings, broken)
	} else {
		w.batch.faults = append(w.batch.faults, broken)
	}
}
