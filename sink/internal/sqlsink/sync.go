package sqlsink

import (
	"context"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/keyset"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// absentRows works out which stored rows a file lacks, in bounded memory.
//
// Keys are known as the table spells them, so the database alone decides which row a file's key
// means. Only rows that were there before the load can be absent.
type absentRows struct {
	// stored has the rows that were in scope.
	stored keyList
	// found has the stored rows that the file has, but for those that the snapshot has matched.
	found keyList
	// rejected has the keys of the rejected rows, as the file spells them.
	rejected keyList
	// kept gets their keys at the end, once the snapshot's memory is free. A [comparison] adds the keys that it writes.
	kept keyset.Set
	// unsure says that it is not known which stored row some row of the file means.
	unsure bool
}

func (a *absentRows) close() {
	a.stored.close()
	a.found.close()
	a.rejected.close()
	_ = a.kept.Close() // it fails only to remove a temporary file
}

// listStored lists the rows that the file may turn out to lack. The same pass takes the snapshot.
func (x *tx) listStored(ctx context.Context) error {
	load := x.load
	load.absent = new(absentRows)
	columns := load.Keys
	if load.canSnapshot() {
		rows, err := x.estimate(ctx, maxSnapshotRows)
		if err != nil {
			return err
		}
		if err := x.snapshot.allocate(rows, load); err != nil {
			return err
		}
		columns = load.Compared
	}
	mark := load.Spec.Mark
	marked := -1
	if mark != nil {
		marked = slices.Index(load.Order, mark.Column)
	}
	var cells []cell.Cell
	return x.scan(ctx, max(columns, marked+1), func(row []byte) {
		rowHash := x.snapshot.add(load.prefix(row, columns), load.Keys)
		cells = cell.Split(cells[:0], row, max(load.Keys, marked+1))
		if mark != nil && load.Columns[marked].ValueOf(cells[marked], &load.memory) != mark.Present {
			return
		}
		// No file can have a row whose key is NULL, so none lacks it.
		if !slices.ContainsFunc(cells[:load.Keys], func(c cell.Cell) bool { return !c.IsSet() }) {
			load.absent.stored.add(row[:cell.Length(row, load.Keys)], rowHash)
		}
	})
}

// listRejected notes the keys of a batch's rejected rows, since the file does not lack those.
func (x *tx) listRejected(b *etl.Batch) {
	load := x.load
	for _, i := range x.rows {
		if b.Outcome(i) == etl.Rejected {
			load.absent.rejected.add(load.prefix(Cells(b, i), load.Keys), 0)
		}
	}
	var key []byte
	for _, values := range b.RejectedKeys() {
		key = key[:0]
		for k, v := range values {
			key = load.Columns[k].appendCell(key, v)
		}
		load.absent.rejected.add(key, 0)
	}
}

// findRejected finds the stored rows of the rejected ones.
func (x *tx) findRejected(ctx context.Context) error {
	load := x.load
	return load.absent.rejected.inRows(load.Keys, func(keys [][]cell.Cell) error {
		search := load.search(load.Keys, keys, func(_ int, row []byte) { load.Found(row) })
		search.Unreadable = func() { load.absent.unsure = true }
		return x.session.Find(ctx, search)
	})
}

// findAbsent lists the stored rows that the file lacks. The caller closes the list.
func (x *tx) findAbsent() (*keyList, error) {
	rows := x.load.absent
	var unmatched keyList
	defer unmatched.close()
	err := x.snapshot.listUnmatched(&rows.stored, &unmatched)
	x.snapshot.close()
	if err == nil {
		err = rows.found.each(func(key []byte) error { return rows.kept.Add(string(key)) })
	}
	if err != nil {
		return nil, err
	}
	absent := new(keyList)
	err = unmatched.each(func(key []byte) error {
		kept, err := rows.kept.Has(string(key))
		if !kept {
			absent.add(key, 0)
		}
		return err
	})
	if err != nil {
		absent.close()
		return nil, err
	}
	return absent, nil
}

// FindAbsent implements [etl.Syncer].
func (x *tx) FindAbsent(ctx context.Context) (etl.Removal, error) {
	if err := x.findRejected(ctx); err != nil {
		return etl.Removal{}, err
	}
	rows := x.load.absent
	absent, err := x.findAbsent()
	if err != nil {
		return etl.Removal{}, err
	}
	x.removal = x.newRemoval(absent)
	if job := x.sink.job; job != nil && absent.length > 0 && !rows.unsure && x.load.Spec.Mark == nil {
		job.removals = append(job.removals, x.removal)
	}
	// A list that is never applied is closed with its file, when that is collected.
	return etl.Removal{Rows: absent.length, InScope: rows.stored.length, Unsure: rows.unsure, Apply: x.removal.apply}, nil
}
