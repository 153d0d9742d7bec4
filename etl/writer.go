package etl

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl/internal/cellerr"
)

// firstRun is the fewest rows that a look-up in the load's own table searches for at once.
const firstRun = 16

// A batchWriter gives batches to the sink. It first does what needs them in file
// order: look-ups, and for a sync the keys of the rejected rows.
type batchWriter struct {
	plan *plan
	tx   Tx
	// encoder is the sink's, if rows can be encoded only here.
	encoder     Encoder
	finders     []*finder
	selfLookups []*selfLookup
	// judge is set if a column has rules for what its look-up finds, and judgeErr once one of them has failed the load.
	judge    *worker
	judgeErr error
	// runLength is how many rows the next run of a look-up in the load's own table may have.
	runLength int
	// unreadableKey is the line of the first rejected row whose key could not be read, in a sync.
	unreadableKey int64
	copy          copier
}

// newBatchWriter opens the load's look-ups, and completes the plan with what only the Tx can tell.
func (p *Pipeline) newBatchWriter(ctx context.Context, pl *plan, tx Tx) (*batchWriter, error) {
	w := &batchWriter{plan: pl, tx: tx, runLength: firstRun}
	encoder, _ := As[Encoder](tx)
	if pl.hasLookups() || pl.corrections != nil {
		w.encoder = encoder
	} else {
		pl.encoder = encoder
	}
	pl.recycles = p.mayRecycle(pl)
	w.copy.needed = pl.recycles
	for i := range pl.load.Columns {
		if pl.columns[i].looksUp() {
			if err := w.openLookup(ctx, i); err != nil {
				return nil, err
			}
		}
	}
	var err error
	if slices.ContainsFunc(pl.load.Columns, func(c TableColumn) bool { return c.looksUp() && c.Validate != nil }) {
		w.judge, err = p.newWorker(ctx, pl, nil)
	}
	return w, err
}

func (w *batchWriter) openLookup(ctx context.Context, column int) error {
	planned := &w.plan.columns[column]
	tx, ok := As[LookupTx](w.tx)
	if !ok {
		return planned.bad("lookup", "the sink has no look-ups%s", unwrapHint)
	}
	f, err := openFinder(ctx, tx, w.plan, column, planned.Lookup)
	if err != nil {
		return err
	}
	planned.lookup = f.table
	if !f.table.Own {
		w.finders = append(w.finders, f)
		return nil
	}
	self, err := openSelfLookup(ctx, tx, w.plan, f)
	w.selfLookups = append(w.selfLookups, self)
	return err
}

func (w *batchWriter) write(ctx context.Context, b *Batch) error {
	if w.plan.corrections != nil {
		w.plan.corrections.dropLoaded(b)
	}
	if w.plan.load.Sync {
		if err := w.listInvalidKeys(ctx, b); err != nil {
			return err
		}
	}
	for _, f := range w.finders {
		if err := f.search(ctx, b, b.valid); err != nil {
			return err
		}
	}
	if len(w.finders) > 0 {
		b.valid = slices.DeleteFunc(b.valid, func(row int32) bool { return !w.lookUp(b, row, w.finders...) })
	}
	var err error
	if len(w.selfLookups) > 0 {
		err = w.writeRuns(ctx, b)
	} else {
		err = w.give(ctx, b)
	}
	if w.judge != nil {
		sortFaults(b.warnings)
	}
	if err == nil && w.plan.taken != nil {
		err = w.plan.taken.settle(b)
	}
	return err
}

// lookUp gives a row what the finders have found for it, and reports whether it goes on to the sink.
func (w *batchWriter) lookUp(b *Batch, row int32, finders ...*finder) bool {
	for _, f := range finders {
		if why, ok := f.replace(b, row); !ok && b.outcomes[row] != Rejected {
			b.refuseRow(row, why)
		}
		if w.judge != nil && w.judgeErr == nil && b.outcomes[row] != Rejected {
			w.judgeErr = w.judge.validateFound(b, row, f.column)
		}
	}
	if b.outcomes[row] != Rejected {
		return true
	}
	if w.plan.load.Sync {
		w.listKey(b, row)
	}
	return false
}

// writeRuns writes a batch in runs of rows whose look-ups do not depend on each other.
func (w *batchWriter) writeRuns(ctx context.Context, b *Batch) error {
	all := b.valid
	defer func() { b.valid = all }()
	finders := make([]*finder, len(w.selfLookups))
	for i, self := range w.selfLookups {
		finders[i] = self.finder
	}
	var run []int32
	for rest := all; len(rest) > 0 || len(b.rejectedKeys) > 0; {
		candidates := rest[:min(len(rest), w.runLength)]
		for _, self := range w.selfLookups {
			if err := self.begin(ctx, b, candidates); err != nil {
				return err
			}
		}
		run = run[:0]
		taken := 0
		for _, row := range candidates {
			values := b.valuesOf(int(row))
			mustWait := func(self *selfLookup) bool { return self.mustWait(values) }
			if len(run) > 0 && slices.ContainsFunc(w.selfLookups, mustWait) {
				break
			}
			taken++
			if w.lookUp(b, row, finders...) {
				run = append(run, row)
				for _, self := range w.selfLookups {
					self.add(values)
				}
			}
		}
		rest = rest[taken:]
		w.runLength = max(2*taken, firstRun)
		b.valid = run
		if err := w.give(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// give hands the sink the rows that are in the batch now.
func (w *batchWriter) give(ctx context.Context, b *Batch) error {
	if w.judgeErr != nil || (b.Len() == 0 && len(b.rejectedKeys) == 0) {
		return w.judgeErr
	}
	if w.plan.encoder == nil {
		b.ends = b.ends[:0]
	}
	if w.encoder != nil {
		b.Encode(w.encoder)
	}
	err := w.tx.Write(ctx, b)
	b.rejectedKeys = nil
	if b.encoderHidden {
		return errors.New("the sink asked for encoded rows, and is no Encoder" + unwrapHint)
	}
	if err != nil {
		return &cellerr.Error{Err: err, Cells: slices.Clone(b.sent.cells)}
	}
	return nil
}

// listInvalidKeys tells a sync the keys of the rows that failed validation.
func (w *batchWriter) listInvalidKeys(ctx context.Context, b *Batch) error {
	if len(b.sent.malformed) > 0 {
		w.cannotReadKey(b.sent.malformed[0].line)
	}
	var rows []int32
	for _, f := range b.faults {
		if len(rows) == 0 || rows[len(rows)-1] != int32(f.row) {
			rows = append(rows, int32(f.row))
		}
		// A key that breaks a rule may be a stored one, mistyped.
		if f.column != wholeRow && !f.ofCheck && w.plan.columns[f.column].Key && w.plan.columns[f.column].scope == Null {
			w.cannotReadKey(b.sent.lines[f.row])
		}
	}
	for _, f := range w.finders {
		if !f.target.Key {
			continue
		}
		if err := f.search(ctx, b, rows); err != nil {
			return err
		}
		for _, row := range rows {
			f.replace(b, row) // a cell that is not found is left as faulty
		}
	}
	for _, row := range rows {
		w.listKey(b, row)
	}
	return nil
}

func (w *batchWriter) listKey(b *Batch, row int32) {
	values := b.valuesOf(int(row))
	key := make([]Value, len(w.plan.load.Key))
	for i, column := range w.plan.load.Key {
		key[i] = Value(w.copy.text(string(values[column])))
		lookup := w.plan.columns[column].lookup
		if (!key[i].IsSet() && key[i] != EmptyText) || (lookup != nil && lookup.Own) {
			w.cannotReadKey(b.sent.lines[row])
			return
		}
	}
	b.rejectedKeys = append(b.rejectedKeys, key)
}

func (w *batchWriter) cannotReadKey(line int64) {
	if w.unreadableKey == 0 || line < w.unreadableKey {
		w.unreadableKey = line
	}
}

// whyNotRemove says why a sync cannot be sure which rows are gone. It is empty if it can.
func (w *batchWriter) whyNotRemove() string {
	if w.unreadableKey == 0 {
		return ""
	}
	return fmt.Sprintf("nothing was removed, since the key of the rejected row on line %d cannot be read, and may be that of a stored row", w.unreadableKey)
}
