package sink

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A Key is the values of a row's key, as one comparable value. For a key of one
// column it is that column's value.
type Key string

// KeyOf returns the key with these values.
func KeyOf(values ...etl.Value) Key {
	if len(values) == 1 {
		return Key(values[0])
	}
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = string(v)
	}
	return Key(strings.Join(parts, keyJoint))
}

// keyJoint is in no value.
const keyJoint = "\x00"

// Values returns the key's values, in the order of the table's key.
func (k Key) Values() (values []etl.Value) {
	for part := range strings.SplitSeq(string(k), keyJoint) {
		values = append(values, etl.Value(part))
	}
	return values
}

// keyAt returns the key that a row has in some columns, and whether all of them are set.
func keyAt(row []etl.Value, columns []int) (key Key, set bool) {
	if len(columns) == 1 {
		return Key(row[columns[0]]), row[columns[0]].IsSet()
	}
	var b strings.Builder
	b.Grow(32)
	for i, column := range columns {
		if !row[column].IsSet() {
			return "", false
		}
		if i > 0 {
			b.WriteString(keyJoint)
		}
		b.WriteString(string(row[column]))
	}
	return Key(b.String()), true
}

// A Store holds rows by key. It may be an [etl.Describer] too.
type Store interface {
	// Begin starts a load. Nothing may last unless it commits.
	Begin(ctx context.Context, load etl.Load) (StoreTx, error)
}

// A StoreTx is one load into a [Store]. Rows have the values of [etl.Load.Columns],
// in that order and in their plain form: see [etl.Type.Parse]. A stored row's
// other columns must be left as they are.
//
// It may also be a [TableClearer], a [FileClearer] and an [Enforcer]. A load
// that needs one of them is refused otherwise. As an [etl.LedgerTx], it keeps a job's ledger.
type StoreTx interface {
	// Find returns the rows that have these keys, as earlier calls of Apply left them.
	Find(ctx context.Context, keys []Key) (map[Key][]etl.Value, error)
	// Apply makes all the changes, in order. Several may have the same key.
	Apply(ctx context.Context, changes iter.Seq[Change]) error
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
}

// A TableClearer is a [StoreTx] that can do [etl.Replace].
type TableClearer interface {
	// Clear removes every row, and returns how many there were.
	Clear(ctx context.Context) (int64, error)
}

// A FileClearer is a [StoreTx] that can do [etl.ReplaceFile].
type FileClearer interface {
	// ClearFile removes the rows whose [etl.SourceFile] is file, and returns how many there were.
	ClearFile(ctx context.Context, file string) (int64, error)
}

// An Enforcer is a [StoreTx] that holds rows to unique columns, references and a row limit, by [Change.Refuse].
type Enforcer interface {
	// Enforce is called first if the load has any of those. It returns an error for one that the store cannot keep.
	Enforce(ctx context.Context) error
}

// A Change is one row to create, update or delete.
type Change struct {
	// Outcome is [etl.Created], [etl.Updated] or [etl.Deleted].
	Outcome etl.Outcome
	Key     Key
	// Row is the row as it is to be, and has no [etl.Keep]. It is valid until Apply returns.
	Row []etl.Value

	batch *etl.Batch
	index int
}

// Refuse rejects the change's row, which the store must then leave as it was.
// It has to be called before the next change is taken, since that may depend on this one.
func (c Change) Refuse(code reject.Code, column, detail string) {
	c.batch.Reject(c.index, code, column, detail)
}

// Keyed makes a sink of a store. The sink decides each row's outcome by its mode
// and in file order, and passes on only the rows that change something.
func Keyed(store Store) etl.Sink { return keyed{store} }

type keyed struct{ store Store }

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
	store, err := k.store.Begin(ctx, load)
	if err != nil {
		return nil, err
	}
	tx := &keyedTx{StoreTx: store, load: load}
	if err := tx.start(ctx); err != nil {
		return nil, errors.Join(err, store.Rollback(context.WithoutCancel(ctx)))
	}
	if ledger, ok := store.(etl.LedgerTx); ok {
		return keyedLedgerTx{tx, ledger}, nil
	}
	return tx, nil
}

type keyedLedgerTx struct {
	*keyedTx
	etl.LedgerTx
}

type keyedTx struct {
	StoreTx
	load    etl.Load
	cleared int64

	// The rest is kept from batch to batch only for its memory.
	slots    map[Key]int
	distinct []Key
	slotOf   []int         // by row
	current  [][]etl.Value // by slot: the row as it stands, or nil
}

func (t *keyedTx) start(ctx context.Context) (err error) {
	name := fmt.Sprintf("the store's %T", t.StoreTx)
	if what := constraint(&t.load); what != "" {
		enforcer, ok := t.StoreTx.(Enforcer)
		if !ok {
			return unsupported(name, what+": see sink.Enforcer")
		}
		if err := enforcer.Enforce(ctx); err != nil {
			return err
		}
	}
	table, clearsTable := t.StoreTx.(TableClearer)
	file, clearsFile := t.StoreTx.(FileClearer)
	switch mode := t.load.Mode; {
	case mode == etl.Replace && clearsTable:
		t.cleared, err = table.Clear(ctx)
	case mode == etl.ReplaceFile && clearsFile:
		t.cleared, err = file.ClearFile(ctx, t.load.Header.File)
	case mode.Clears():
		err = unsupported(name, string(mode)+": see sink.TableClearer and sink.FileClearer")
	}
	return err
}

// BatchSize is large, since each batch may cost the store two round trips.
func (*keyedTx) BatchSize() int { return 256 << 10 }

func (t *keyedTx) Cleared() int64 { return t.cleared }

func (t *keyedTx) Write(ctx context.Context, b *etl.Batch) error {
	if err := t.find(ctx, b); err != nil {
		return err
	}
	next := 0
	err := t.Apply(ctx, func(yield func(Change) bool) {
		for next < b.Len() && t.change(b, next, yield) {
			next++
		}
	})
	if err == nil && next < b.Len() {
		return errors.New("the store's Apply returned before it had taken every change")
	}
	return err
}

func (t *keyedTx) find(ctx context.Context, b *etl.Batch) error {
	if t.slots == nil {
		t.slots = make(map[Key]int, b.Len())
	}
	clear(t.slots)
	t.distinct = t.distinct[:0]
	t.slotOf = t.slotOf[:0]
	t.current = t.current[:0]
	for i := range b.Len() {
		key, _ := keyAt(b.Row(i), t.load.Key)
		slot, seen := t.slots[key]
		if !seen {
			slot = len(t.distinct)
			t.slots[key] = slot
			t.distinct = append(t.distinct, key)
		}
		t.slotOf = append(t.slotOf, slot)
	}
	found, err := t.Find(ctx, t.distinct)
	if err != nil {
		return err
	}
	for _, key := range t.distinct {
		row, ok := found[key]
		if ok && len(row) != len(t.load.Columns) {
			return fmt.Errorf("the store's Find returned a row of %d values, and the load has %d columns", len(row), len(t.load.Columns))
		}
		t.current = append(t.current, row)
	}
	return nil
}

// change decides one row, and offers the store its change if it makes one.
func (t *keyedTx) change(b *etl.Batch, i int, yield func(Change) bool) (more bool) {
	slot := t.slotOf[i]
	row := b.Row(i)
	stored := t.current[slot]
	outcome := b.Decide(i, t.load.Compare(stored, row))
	if outcome == etl.Unchanged || outcome == etl.Rejected {
		return true
	}
	for column, v := range row {
		if v == etl.Keep {
			row[column] = etl.Null
			if stored != nil {
				row[column] = stored[column]
			}
		}
	}
	more = yield(Change{outcome, t.distinct[slot], row, b, i})
	if b.Outcome(i) != etl.Rejected {
		t.current[slot] = row
		if outcome == etl.Deleted {
			t.current[slot] = nil
		}
	}
	return more
}
