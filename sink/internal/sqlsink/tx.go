package sqlsink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/borrow"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// A tx is one load. It sorts out the rows that the table already holds, and hands the others to its writer.
type tx struct {
	borrow.Only
	sink        *sink
	session     Session
	transaction Transaction
	table       Table
	load        *Load
	writer      Writer
	marked      bool

	remover  remover
	snapshot snapshot
	// tooFew is how many more rows were expected when the table last proved too large for a pass.
	tooFew int64
	// deletion is set while rows that count as deleted are still in the table.
	deletion *deletion
	// repeats says that most of the last batch was as the table has it.
	repeats    bool
	comparison comparison
	cleared    int64
	// removal is set once a sync has found the rows that the file lacks.
	removal *removal
	// rows and hints are what the writer was last given.
	rows  []int
	hints []Hint
}

// SessionOf returns the session of a load of this package, also through wrappers, or nil.
func SessionOf(load etl.Tx) Session {
	if x, ok := etl.As[*tx](load); ok {
		return x.session
	}
	return nil
}

// prepare does all that comes between having the table and the first batch.
func (x *tx) prepare(ctx context.Context, spec *etl.Load, start Start) (err error) {
	x.table = start.Table
	x.marked = start.marked
	x.load = newLoad(spec, x.table)
	x.load.Dry = spec.DryRun || x.sink.isOpenedFor(etl.DryRun)
	x.remover = remover{session: x.session, table: x.table, load: x.load}
	if err := checkEmptyTexts(spec); err != nil {
		return err
	}
	if x.writer, err = x.table.NewWriter(ctx, x.load); err != nil {
		return err
	}
	if x.canCompare() {
		x.comparison = mayCompare
	} else if err := x.clear(ctx); err != nil {
		return err
	}
	if err := x.checkKeySpellings(ctx); err != nil {
		return err
	}
	if spec.MaxRows > 0 && spec.Operations.Creates() {
		most := spec.MaxRows
		if spec.Operations.Deletes() {
			most = allRows
		}
		if x.load.Count, err = count(ctx, x.session, start.ID.SQL(), x.load.scope, most); err != nil {
			return err
		}
	}
	if spec.Sync {
		return x.listStored(ctx)
	}
	return nil
}

// checkEmptyTexts fails if a column is to store the empty text, and holds only such text as a UUID.
func checkEmptyTexts(spec *etl.Load) error {
	for _, c := range spec.Columns {
		if c.IfEmpty != etl.EmptyText || c.Narrow == nil {
			continue
		}
		if _, err := c.Narrow(""); err != nil {
			return &etl.SettingError{Setting: "if_empty", Column: c.Name, Err: fmt.Errorf("%w: the column %q cannot hold the empty text: %w", etl.ErrContradiction, c.Name, err)}
		}
	}
	return nil
}

// clear removes the rows that the load clears, if any.
func (x *tx) clear(ctx context.Context) (err error) {
	spec := x.load.Spec
	rows := x.load.scope
	switch spec.Clear {
	case etl.ClearNothing:
		return nil
	case etl.ClearFile:
		source := &spec.Table.Columns[spec.Table.Index(string(etl.SourceFile))]
		rows = rows.having(x.table.Column(source, spec), etl.Value(spec.Header.File))
	case etl.ClearTable:
	}
	x.cleared, err = x.remover.remove(ctx, rows, "remove those first, or use CREATE_OR_UPDATE")
	return err
}

// checkKeySpellings fails if a stored key or scope is the same value as a file's could be, in a spelling by which it would not be found.
func (x *tx) checkKeySpellings(ctx context.Context) (err error) {
	columns := slices.Clone(x.load.Columns[:x.load.Keys])
	for _, value := range x.load.Spec.Scope {
		columns = append(columns, x.load.column(value.Column))
	}
	for _, c := range columns {
		if c.Misspelled == "" || err != nil {
			continue
		}
		check := func() error { return x.checkSpellings(ctx, c) }
		if rechecker, ok := x.table.(Rechecker); ok {
			err = rechecker.Recheck(ctx, c.Quoted+string(c.Type), check)
		} else {
			err = check()
		}
	}
	return err
}

func (x *tx) checkSpellings(ctx context.Context, c *Column) error {
	misspelled := false
	rows := filter{}.and(c.Misspelled)
	query := Statement{SQL: "SELECT " + c.Select(c.Quoted) + " FROM " + x.load.Schema.ID.SQL() + rows.where()}
	query.Row = func(stored []byte) { misspelled = misspelled || x.load.isMisspelled(c, stored) }
	if _, err := x.session.Run(ctx, query); err != nil || !misspelled {
		return err
	}
	const problem = "the column %q, by which rows are found, has %s values that are spelled otherwise than flatfeed spells them, so their rows would be missed: " +
		"declare its type as string, to match them as text"
	return &etl.SettingError{Setting: "type", Column: c.Name, Err: fmt.Errorf(problem, c.Name, c.Type)}
}

func (l *Load) isMisspelled(c *Column, stored cell.Cell) bool {
	v := c.ValueOf(stored, &l.memory)
	if !v.IsSet() {
		return false
	}
	if _, err := c.Type.Parse(string(v), nil); err != nil {
		// Times have more spellings than can be read here.
		return c.Type == etl.DateTime || c.Type == etl.Date
	}
	return string(c.appendCell(l.memory.Buffer(), v)) != string(stored)
}

// Cleared implements [etl.Clearer].
func (x *tx) Cleared() int64 { return x.cleared }

// BatchSize implements [etl.BatchSizer].
func (x *tx) BatchSize() int { return x.writer.BatchSize() }

// AppendRow implements [etl.Encoder].
func (x *tx) AppendRow(b []byte, row []etl.Value) []byte { return x.load.AppendRow(b, row) }

func (x *tx) Write(ctx context.Context, b *etl.Batch) error {
	b.Encode(x)
	x.load.advance(b)
	if err := x.remover.expectDeletes(ctx, b); err != nil {
		return err
	}
	if x.comparison == mayCompare {
		if err := x.startComparison(ctx, b); err != nil {
			return err
		}
	}
	if err := x.considerSnapshot(ctx, b); err != nil {
		return err
	}
	if err := x.considerDeletion(ctx, b); err != nil {
		return err
	}
	x.sortOut(b)
	if x.comparison == comparing {
		if err := x.makeWay(ctx, b); err != nil {
			return err
		}
	}
	wait := x.snapshot.siftAhead(b, x.load)
	defer wait()
	if err := x.writer.Write(ctx, b, x.rows, x.hints); err != nil {
		return err
	}
	if x.load.Spec.Sync {
		x.listRejected(b)
	}
	x.repeats = 2*outcomes(b, etl.Unchanged) >= b.Len()
	return nil
}

// sortOut gives their outcome to the rows that the snapshot shows to be unchanged, and lists the others.
func (x *tx) sortOut(b *etl.Batch) {
	x.rows = x.rows[:0]
	x.hints = x.hints[:0]
	match := etl.Same
	if x.comparison == comparing {
		match = etl.Absent // the table counts as cleared
	}
	for i, hint := range x.snapshot.sift(b, x.load) {
		if hint == Same && !x.load.Spec.MustResolve {
			b.Decide(i, match)
			continue
		}
		x.rows = append(x.rows, i)
		x.hints = append(x.hints, hint)
	}
	if x.deletion != nil {
		x.rows = x.deletion.sortOut(b, x.load, x.rows)
		x.hints = x.hints[:len(x.rows)] // all are Unknown
	}
}

// WriteLedger implements [etl.LedgerTx].
func (x *tx) WriteLedger(ctx context.Context, entries []etl.LedgerEntry) error {
	store := x.sink.store(x.session)
	store.Marked = x.marked
	return store.Write(ctx, x.load.Schema.ID, entries)
}

// Flush implements [etl.Flusher].
func (x *tx) Flush(ctx context.Context) error {
	if err := x.endComparison(ctx); err != nil {
		return err
	}
	if err := x.endDeletion(ctx); err != nil {
		return err
	}
	if flusher, ok := x.writer.(etl.Flusher); ok {
		if err := flusher.Flush(ctx); err != nil {
			return err
		}
	}
	return x.remover.dropIndexes(ctx)
}

func (x *tx) Commit(ctx context.Context) error {
	err := x.Flush(ctx)
	if err == nil {
		err = x.closeWriter(ctx, true)
	}
	if err != nil {
		return errors.Join(err, x.Rollback(context.WithoutCancel(ctx)))
	}
	return x.end(x.transaction.Commit(ctx))
}

func (x *tx) Rollback(ctx context.Context) error {
	if x.removal != nil {
		x.removal.close()
	}
	return x.end(errors.Join(x.closeWriter(ctx, false), x.transaction.Rollback(ctx)))
}

func (x *tx) closeWriter(ctx context.Context, committing bool) error {
	writer := x.writer
	if writer == nil {
		return nil
	}
	x.writer = nil
	return writer.Close(ctx, committing)
}

// end frees what the load holds. What becomes of that does not change what became of the rows.
func (x *tx) end(err error) error {
	x.snapshot.close()
	if x.deletion != nil {
		x.deletion.close()
	}
	if x.load != nil && x.load.absent != nil {
		x.load.absent.close()
	}
	if released := x.sink.release(x.session); err != nil {
		return errors.Join(err, released)
	}
	return nil
}
