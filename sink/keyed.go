package sink

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/window"
)

// Keyed makes a sink of a store. The sink decides each row's outcome by its mode
// and in file order, and passes on only the rows that change something.
//
// It keeps a load within its scope by itself, but for clearing, the row limit and look-ups.
// Those are the store's, so they are refused in a scope unless the store has [etl.Capabilities.Scope].
func Keyed(store Store) etl.Sink { return keyed{store} }

type keyed struct{ store Store }

func (k keyed) Capabilities() etl.Capabilities {
	store := etl.CapabilitiesOf(k.store)
	return etl.Capabilities{Undo: store.Undo, Scope: true, Resolve: true, EmptyText: store.EmptyText}
}

func (k keyed) Describe(ctx context.Context) (*etl.Table, error) {
	if describer, ok := k.store.(etl.Describer); ok {
		return describer.Describe(ctx)
	}
	return nil, nil
}

func (k keyed) Begin(ctx context.Context, load etl.Load) (etl.Tx, error) {
	if len(load.Key) == 0 {
		return nil, unsupported("a keyed sink", "rows that have no key")
	}
	if what := scopedWork(&load); what != "" && !etl.CapabilitiesOf(k.store).Scope {
		return nil, unsupported(fmt.Sprintf("the store %T", k.store), what+" within a scope: see etl.Capabilities")
	}
	store, err := k.store.Begin(ctx, load)
	if err != nil {
		return nil, err
	}
	tx := &keyedTx{store: store, load: load, windowSize: math.MaxInt}
	for _, step := range []func(context.Context) error{tx.startSync, tx.enforce, tx.readDefaults, tx.clear} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, tx.Rollback(context.WithoutCancel(ctx)))
		}
	}
	if ledger, ok := store.(etl.LedgerTx); ok {
		return keyedLedgerTx{tx, ledger}, nil
	}
	return tx, nil
}

// scopedWork names something that the store itself would have to keep within the load's scope, or is "".
func scopedWork(load *etl.Load) string {
	looksUp := func(c etl.TableColumn) bool { return c.Lookup != etl.Lookup{} }
	switch {
	case len(load.Scope) == 0:
		return ""
	case load.Clear != etl.ClearNothing:
		return string(load.Mode)
	case load.MaxRows > 0:
		return "max_rows"
	case slices.ContainsFunc(load.Columns, looksUp):
		return "look-ups"
	}
	return ""
}

type keyedLedgerTx struct {
	*keyedTx
	etl.LedgerTx
}

type keyedTx struct {
	store   StoreTx
	load    etl.Load
	cleared int64
	// sync is nil unless the load is one.
	sync *keyedSync

	// defaults are a [Defaulter]'s. For any other store they are nil, and
	// undefaulted has the columns that its description gives a default all the same.
	defaults    []etl.Value
	undefaulted []int

	planner window.Planner
	// windowSize is the most rows to look up at once. It shrinks where windows end early.
	windowSize int
	finder     finder
	rows       []int
}

func (t *keyedTx) unsupported(what string) error {
	return unsupported(fmt.Sprintf("the store's %T", t.store), what)
}

func (t *keyedTx) startSync(context.Context) error {
	if !t.load.Sync {
		return nil
	}
	lister, ok := t.store.(Lister)
	if !ok {
		return t.unsupported("SYNC: see sink.Lister")
	}
	t.sync = &keyedSync{store: t.store, lister: lister, load: &t.load}
	return nil
}

func (t *keyedTx) enforce(ctx context.Context) error {
	what := constraint(&t.load)
	if what == "" {
		return nil
	}
	enforcer, ok := t.store.(Enforcer)
	if !ok {
		return t.unsupported(what + ": see sink.Enforcer")
	}
	return enforcer.Enforce(ctx)
}

func (t *keyedTx) readDefaults(ctx context.Context) (err error) {
	defaulter, ok := t.store.(Defaulter)
	if !ok {
		for i := range t.load.Columns {
			if t.load.Columns[i].HasDefault {
				t.undefaulted = append(t.undefaulted, i)
			}
		}
		return nil
	}
	t.defaults, err = defaulter.Defaults(ctx)
	if err != nil {
		return err
	}
	return checkWidth("Defaults", t.defaults, &t.load)
}

func checkWidth(method string, row []etl.Value, load *etl.Load) error {
	if len(row) != len(load.Columns) {
		return fmt.Errorf("the store's %s gave a row of %d values, and the load has %d columns", method, len(row), len(load.Columns))
	}
	return nil
}

func (t *keyedTx) clear(ctx context.Context) (err error) {
	table, clearsTable := t.store.(TableClearer)
	file, clearsFile := t.store.(FileClearer)
	switch {
	case t.load.Clear == etl.ClearNothing:
	case t.load.Clear == etl.ClearTable && clearsTable:
		t.cleared, err = table.Clear(ctx)
	case t.load.Clear == etl.ClearFile && clearsFile:
		t.cleared, err = file.ClearFile(ctx, t.load.Header.File)
	default:
		err = t.unsupported(string(t.load.Mode) + ": see sink.TableClearer and sink.FileClearer")
	}
	return err
}

// BatchSize is large, since each batch may cost the store two round trips.
func (*keyedTx) BatchSize() int { return 256 << 10 }

func (t *keyedTx) Cleared() int64 { return t.cleared }

func (t *keyedTx) LookupTable(ctx context.Context, lookup etl.Lookup) (etl.LookupTable, error) {
	tables, ok := t.store.(etl.LookupTx)
	if !ok {
		return etl.LookupTable{}, t.unsupported("look-ups: see etl.LookupTx")
	}
	return tables.LookupTable(ctx, lookup)
}

func (t *keyedTx) FindAbsent(ctx context.Context) (etl.Removal, error) {
	return t.sync.findAbsent(ctx)
}

func (t *keyedTx) Commit(ctx context.Context) error {
	t.sync.forgetKeys()
	return t.store.Commit(ctx)
}

func (t *keyedTx) Rollback(ctx context.Context) error {
	t.sync.forgetKeys()
	t.sync.forgetRows()
	return t.store.Rollback(ctx)
}

func (t *keyedTx) Write(ctx context.Context, b *etl.Batch) error {
	if t.sync != nil {
		if err := t.sync.addRejected(ctx, b.RejectedKeys()); err != nil {
			return err
		}
	}
	for next := 0; next < b.Len(); {
		size := min(t.windowSize, b.Len()-next)
		t.rows = t.rows[:0]
		for i := range size {
			t.rows = append(t.rows, next+i)
		}
		if err := t.writeWindow(ctx, b); err != nil {
			return err
		}
		done := t.planner.Done
		if done < size || size == t.windowSize {
			t.windowSize = 2 * done
		}
		next += done
	}
	return nil
}

var errStoppedShort = errors.New("the store's Apply returned before it had taken every change")

// writeWindow writes the first of t.rows, at least one.
func (t *keyedTx) writeWindow(ctx context.Context, b *etl.Batch) error {
	keys, stored, err := t.finder.find(ctx, t.store, b, t.rows)
	if err != nil {
		return err
	}
	if t.sync != nil {
		if err := t.sync.add(keys, stored); err != nil {
			return err
		}
	}
	// The row limit is the store's to enforce, so no count reaches it here.
	rows := window.Window{Batch: b, Rows: t.rows, Stored: stored, Defaults: t.defaults, Count: math.MinInt64 / 2}
	failure := errStoppedShort
	err = t.store.Apply(ctx, func(yield func(Change) bool) {
		for step := range t.planner.Steps(rows) {
			if err := t.checkDefaults(b, step); err != nil {
				failure = err
				return
			}
			change := Change{Outcome: step.Outcome, Key: keys[step.Index], Row: step.New, refuser: b, index: step.Row}
			if step.New == nil {
				change.Row = step.Old
			}
			if !yield(change) {
				return
			}
			if t.sync != nil && b.Outcome(step.Row) != etl.Rejected {
				t.sync.count(step)
			}
		}
		failure = nil
	})
	if err != nil {
		return err
	}
	return failure
}

// checkDefaults keeps NULL from being stored in place of a default that the store has no way to give.
func (t *keyedTx) checkDefaults(b *etl.Batch, step window.Step) error {
	for _, column := range t.undefaulted {
		if step.Outcome == etl.Created && b.Row(step.Row)[column] == etl.Keep {
			what := fmt.Sprintf("line %d, which leaves %q to its default: see sink.Defaulter", b.Line(step.Row), t.load.Columns[column].Name)
			return t.unsupported(what)
		}
	}
	return nil
}

// A finder asks a store for the rows of a window, each key once. It keeps its fields only for their memory.
type finder struct {
	asked          map[Key]bool
	keys, distinct []Key
	stored         [][]etl.Value
}

// find returns the key and the stored row of each of a batch's rows. They expire at the next call.
func (f *finder) find(ctx context.Context, store StoreTx, b *etl.Batch, rows []int) ([]Key, [][]etl.Value, error) {
	if f.asked == nil {
		f.asked = make(map[Key]bool, len(rows))
	}
	f.keys = f.keys[:0]
	f.distinct = f.distinct[:0]
	f.stored = f.stored[:0]
	for _, i := range rows {
		key, _ := keyAt(b.Row(i), b.Load().Key)
		f.keys = append(f.keys, key)
		if !f.asked[key] {
			f.asked[key] = true
			f.distinct = append(f.distinct, key)
		}
	}
	clear(f.asked)
	found, err := store.Find(ctx, f.distinct)
	if err != nil {
		return nil, nil, err
	}
	for _, key := range f.keys {
		row, ok := found[key]
		if ok {
			if err := checkWidth("Find", row, b.Load()); err != nil {
				return nil, nil, err
			}
		}
		f.stored = append(f.stored, row)
	}
	return f.keys, f.stored, nil
}
