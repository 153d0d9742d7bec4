package sqlsink

import (
	"bytes"
	"context"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// So many rows of the first batch, at the least and at the most, tell whether the file mostly repeats the table.
const leastSample, mostSample = 30, 200

// A KeyDeleter is a [Writer] for a database in which deleting and inserting a row costs far more than reading it.
type KeyDeleter interface {
	// DeleteKeys deletes the rows that have these keys, if any. Each may have further cells, which are ignored.
	DeleteKeys(ctx context.Context, keys [][]cell.Cell) error
}

// A comparison replaces a table's rows with a file's that mostly repeats them, by leaving alone those
// that are the same. The table and the counters end up as if it had been cleared first.
type comparison uint8

const (
	noComparison comparison = iota
	// mayCompare lasts until the first batch has shown whether comparing is worth it.
	mayCompare
	comparing
)

func (x *tx) canCompare() bool {
	load := x.load
	spec := load.Spec
	_, deletesKeys := x.writer.(KeyDeleter)
	isMisspelled := func(c *Column) bool { return c.Misspelled != "" }
	return deletesKeys && spec.Clear == etl.ClearTable && load.Schema.Bare && load.Key != nil && load.Key.Primary &&
		load.Compared == len(load.Schema.Table.Columns) && spec.MaxRows == 0 && !spec.MustResolve &&
		load.canSnapshot() && !slices.ContainsFunc(load.Columns[:load.Keys], isMisspelled)
}

// giveUpComparison clears the table after all. It must be called before any row is written.
func (x *tx) giveUpComparison(ctx context.Context) error {
	x.comparison = noComparison
	return x.clear(ctx)
}

// mostlyRepeats reports whether a file that starts with this batch is large, and is likely to have most rows as the table has them.
func (x *tx) mostlyRepeats(ctx context.Context, b *etl.Batch) (bool, error) {
	sampleRows := min(b.Len(), mostSample)
	if sampleRows < leastSample || x.load.written+x.load.rowsToCome < fewRows {
		return false, nil
	}
	var keys [][]cell.Cell
	stride := b.Len() / sampleRows
	for n := range sampleRows {
		keys = append(keys, cell.Split(nil, Cells(b, n*stride), x.load.Keys))
	}
	same := 0
	err := x.session.Find(ctx, x.load.search(x.load.Compared, keys, func(n int, stored []byte) {
		if bytes.HasPrefix(Cells(b, n*stride), stored) {
			same++
		}
	}))
	return 2*same > sampleRows, err
}

func (x *tx) startComparison(ctx context.Context, b *etl.Batch) error {
	worthIt, err := x.mostlyRepeats(ctx, b)
	if err != nil {
		return err
	}
	if !worthIt {
		return x.giveUpComparison(ctx)
	}
	x.comparison = comparing
	x.snapshot.once = true
	if err := x.listStored(ctx); err != nil {
		return err
	}
	x.cleared = x.load.absent.stored.length
	return nil
}

// makeWay deletes the rows from before the load that have the keys of the rows that are about to be written.
func (x *tx) makeWay(ctx context.Context, b *etl.Batch) error {
	load := x.load
	var old, unknown [][]cell.Cell
	for n, i := range x.rows {
		key := load.prefix(Cells(b, i), load.Keys)
		switch x.hints[n] {
		case Changed:
			old = append(old, cell.Split(nil, key, load.Keys))
			x.hints[n] = New
		case Unknown:
			// The key may be that of an earlier row of the file, which must then stay.
			written, err := load.absent.kept.Has(string(key))
			if err != nil {
				return err
			}
			if !written {
				unknown = append(unknown, cell.Split(nil, key, load.Keys))
			}
		default:
		}
		if err := load.absent.kept.Add(string(key)); err != nil {
			return err
		}
	}
	if len(unknown) > 0 {
		err := x.session.Find(ctx, load.search(load.Compared, unknown, func(n int, stored []byte) {
			if !x.snapshot.wasMatched(x.snapshot.probe(load.prefix(stored, load.Keys), x.snapshot.hash(stored))) {
				old = append(old, unknown[n])
			}
		}))
		if err != nil {
			return err
		}
	}
	if len(old) == 0 {
		return nil
	}
	return x.writer.(KeyDeleter).DeleteKeys(ctx, old)
}

func deleteKeys(ctx context.Context, deleter KeyDeleter, list *keyList, width int) error {
	return list.inRows(width, func(keys [][]cell.Cell) error { return deleter.DeleteKeys(ctx, keys) })
}

// endComparison deletes the rows from before the load that no row of the file has taken the place of.
func (x *tx) endComparison(ctx context.Context) error {
	if x.comparison == noComparison {
		return nil
	}
	if x.comparison == mayCompare {
		return x.giveUpComparison(ctx)
	}
	x.comparison = noComparison
	absent, err := x.findAbsent()
	if err != nil {
		return err
	}
	defer absent.close()
	return deleteKeys(ctx, x.writer.(KeyDeleter), absent, x.load.Keys)
}
