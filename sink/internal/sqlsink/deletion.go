package sqlsink

import (
	"context"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	// scansPerDelete is about how many keys a pass reads in the time that it saves on one deleted row.
	scansPerDelete = 8
	// deletesAtOnce bounds the memory in which SQLite lists the rows of one statement.
	deletesAtOnce = 1_000_000
)

// A deletion serves a load that deletes much of a table. It judges the file's rows by a snapshot of the stored keys, and
// deletes at the end, in the table's own order. In the file's order, each row could cost a page that is not in the cache.
type deletion struct {
	// snapshot has the stored keys. Those that are matched are to go.
	snapshot snapshot
	stored   keyList
}

// canDeleteLate reports whether the load only deletes, and nothing can tell when a row goes or refuse that it does.
func (x *tx) canDeleteLate() bool {
	load := x.load
	_, deletesKeys := x.writer.(KeyDeleter)
	return load.Spec.Operations == etl.OpDelete && !load.Spec.MustResolve && !load.LooksUpOwn && !load.KeyMayRepeat &&
		load.canTellRows() && load.needsOnlyKeys() && (deletesKeys || x.sink.syntax.FreeTemporary)
}

// considerDeletion starts a deletion before a batch, if its keys are in no order and enough rows are still to come.
func (x *tx) considerDeletion(ctx context.Context, b *etl.Batch) error {
	if x.deletion != nil || !x.canDeleteLate() || !x.expectsMany() || !x.load.IsScattered(b) {
		return nil
	}
	stored, worthIt, err := x.isWorthAPass(ctx, scansPerDelete)
	if !worthIt {
		return err
	}
	d := new(deletion)
	x.deletion = d
	if err := d.snapshot.allocate(stored, x.load); err != nil {
		return err
	}
	err = x.scan(ctx, x.load.Keys, func(key []byte) { d.stored.add(key, d.snapshot.add(key, x.load.Keys)) })
	d.snapshot.store()
	return err
}

// sortOut gives their outcome to the rows whose keys the snapshot has, and returns the others.
func (d *deletion) sortOut(b *etl.Batch, load *Load, rows []int) []int {
	others := rows[:0]
	for _, i := range rows {
		key := load.prefix(Cells(b, i), load.Keys)
		switch found := d.find(key, d.snapshot.hash(key)); {
		case found == nil:
			others = append(others, i)
		case found.tag&matched != 0:
			b.Decide(i, etl.Absent)
		default:
			found.tag |= matched
			b.Decide(i, etl.Same)
		}
	}
	return others
}

// find returns the slot of a stored key, or nil.
func (d *deletion) find(key []byte, rowHash uint64) *slot {
	s := &d.snapshot
	p := s.probe(key, rowHash)
	for ; s.slots[p.at].tag != 0; p.at = s.next(p.at) {
		if found := &s.slots[p.at]; found.tag&^matched == p.want.tag && found.row == p.want.row {
			return found
		}
	}
	return nil
}

// endDeletion deletes the rows that have been counted as deleted.
func (x *tx) endDeletion(ctx context.Context) error {
	d := x.deletion
	if d == nil {
		return nil
	}
	x.deletion = nil
	defer d.close()
	// A removal that has been applied is empty again.
	r := x.newRemoval(new(keyList))
	defer r.close()
	err := d.stored.inBlocks(func(keys []listedKey) error {
		for _, key := range keys {
			if found := d.find(key.cells, key.rowHash); found != nil && found.tag&matched != 0 {
				r.keys.add(key.cells, 0)
			}
		}
		if r.keys.length < deletesAtOnce {
			return nil
		}
		return r.apply(ctx)
	})
	if err != nil {
		return err
	}
	return r.apply(ctx)
}

func (d *deletion) close() {
	d.snapshot.close()
	d.stored.close()
}
