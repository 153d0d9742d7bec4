package sqlsink

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/keyset"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

const (
	// absentTable holds, for the time of one removal, the keys of the rows that go.
	absentTable = "flatfeed_absent"
	// keysAtOnce and keyBytesAtOnce bound the keys of one statement.
	keysAtOnce     = 20_000
	keyBytesAtOnce = 4 << 20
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
	// kept gets their keys at the end, once the snapshot's memory is free. A [comparison] adds the keys that it writes.
	kept keyset.Set
	// unsure says that it is not known which stored row some row of the file means.
	unsure bool
}

func (a *absentRows) close() {
	// These fail only to remove a temporary file.
	_ = a.stored.spool.Close()
	_ = a.found.spool.Close()
	_ = a.kept.Close()
}

// A keyList holds keys, each with the hash of its row. A long one is in a temporary file.
type keyList struct {
	spool  fsutil.Spool
	length int64
	record []byte
	err    error
}

const recordHeader = 4 + 8

func (l *keyList) add(key []byte, rowHash uint64) {
	l.record = binary.LittleEndian.AppendUint32(l.record[:0], uint32(len(key)))
	l.record = binary.LittleEndian.AppendUint64(l.record, rowHash)
	l.record = append(l.record, key...)
	_, err := l.spool.Write(l.record)
	l.err = cmp.Or(l.err, err)
	l.length++
}

// each calls visit with every key, which expires when it returns.
func (l *keyList) each(visit func(key []byte, rowHash uint64) error) error {
	content, err := l.spool.Reader()
	if err = cmp.Or(l.err, err); err != nil {
		return Temporary(err)
	}
	reader := bufio.NewReaderSize(content, 64<<10)
	header := make([]byte, recordHeader)
	for range l.length {
		if _, err := io.ReadFull(reader, header); err != nil {
			return err
		}
		size := int(binary.LittleEndian.Uint32(header))
		l.record = slices.Grow(l.record[:0], size)[:size]
		if _, err := io.ReadFull(reader, l.record); err != nil {
			return err
		}
		if err := visit(l.record, binary.LittleEndian.Uint64(header[4:])); err != nil {
			return err
		}
	}
	return nil
}

// inChunks calls visit with the keys, of so many cells each, many at a time.
func (l *keyList) inChunks(cells int, visit func(keys [][]cell.Cell) error) error {
	var chunk []byte
	held := 0
	flush := func() error {
		keys := slices.Collect(slices.Chunk(cell.Split(nil, chunk, held*cells), cells))
		chunk = chunk[:0]
		held = 0
		return visit(keys)
	}
	err := l.each(func(key []byte, _ uint64) error {
		chunk = append(chunk, key...)
		held++
		if held < keysAtOnce && len(chunk) < keyBytesAtOnce {
			return nil
		}
		return flush()
	})
	if err != nil || held == 0 {
		return err
	}
	return flush()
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
		if err := x.allocateSnapshot(rows); err != nil {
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

// keepRejected finds the stored rows of a batch's rejected rows, since the file does not lack those.
func (x *tx) keepRejected(ctx context.Context, b *etl.Batch) error {
	load := x.load
	var keys [][]cell.Cell
	for _, i := range x.rows {
		if b.Outcome(i) == etl.Rejected {
			keys = append(keys, cell.Split(nil, Cells(b, i), load.Keys))
		}
	}
	for _, values := range b.RejectedKeys() {
		key := make([]cell.Cell, len(values))
		for k, v := range values {
			key[k] = load.Columns[k].appendCell(nil, v)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil
	}
	search := load.search(load.Keys, keys, func(_ int, row []byte) { load.Found(row) })
	search.Unreadable = func() { load.absent.unsure = true }
	return x.session.Find(ctx, search)
}

// findAbsent lists the stored rows that the file lacks. The caller closes the list's spool.
func (x *tx) findAbsent() (*keyList, error) {
	rows := x.load.absent
	var unmatched keyList
	defer unmatched.spool.Close()
	x.snapshot.store()
	err := rows.stored.each(func(key []byte, rowHash uint64) error {
		if !x.snapshot.wasMatched(key, rowHash) {
			unmatched.add(key, 0)
		}
		return nil
	})
	x.snapshot.close()
	if err == nil {
		err = rows.found.each(func(key []byte, _ uint64) error { return rows.kept.Add(string(key)) })
	}
	if err != nil {
		return nil, err
	}
	absent := new(keyList)
	err = unmatched.each(func(key []byte, _ uint64) error {
		kept, err := rows.kept.Has(string(key))
		if !kept {
			absent.add(key, 0)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, absent.spool.Close())
	}
	return absent, nil
}

// FindAbsent implements [etl.Syncer].
func (x *tx) FindAbsent(context.Context) (etl.Removal, error) {
	rows := x.load.absent
	absent, err := x.findAbsent()
	if err != nil {
		return etl.Removal{}, err
	}
	// A list that is never applied is closed with its file, when that is collected.
	return etl.Removal{Rows: absent.length, InScope: rows.stored.length, Unsure: rows.unsure, Apply: func(ctx context.Context) error {
		return errors.Join(x.removeAbsent(ctx, absent), absent.spool.Close())
	}}, nil
}

// removeAbsent deletes or marks rows. Their keys go into a temporary table, so that one statement takes them all.
func (x *tx) removeAbsent(ctx context.Context, absent *keyList) error {
	if absent.length == 0 {
		return nil
	}
	load := x.load
	key := load.Columns[:load.Keys]
	err := x.createAbsentTable(ctx, key)
	if err != nil {
		return err
	}
	err = absent.inChunks(load.Keys, func(keys [][]cell.Cell) error { return x.session.Insert(ctx, absentTable, key, keys) })
	if err != nil {
		return err
	}
	collated := Join(key, ", ", func(_ int, c *Column) string { return c.Quoted + load.Key.collation(c.Name) })
	rows := load.scope.and(load.Key.Predicate).and("(" + collated + ") IN (SELECT " + Names(key) + " FROM " + absentTable + ")")
	if load.Spec.Mark == nil {
		_, err = x.remover.remove(ctx, rows, "remove those first, or use mark")
	} else {
		err = x.table.Removing(ctx, func() error { return x.mark(ctx, rows) })
	}
	if err != nil {
		return err
	}
	_, err = x.session.Exec(ctx, x.sink.syntax.DropTemporary+" "+absentTable)
	return err
}

func (x *tx) createAbsentTable(ctx context.Context, key []*Column) error {
	id := x.load.Schema.ID
	if tabler, ok := x.session.(KeyTabler); ok {
		return tabler.CreateKeyTable(ctx, absentTable, key, id)
	}
	_, err := x.session.Exec(ctx, "CREATE TEMPORARY TABLE "+absentTable+" AS SELECT "+Names(key)+" FROM "+id.SQL()+" LIMIT 0")
	return err
}

// collation returns the COLLATE clause with which the index holds a bare column, if any.
func (k *Key) collation(column string) string {
	for _, term := range k.Terms {
		if term.Column == column {
			return term.Collate
		}
	}
	return ""
}

// mark marks rows as absent.
func (x *tx) mark(ctx context.Context, rows filter) error {
	load := x.load
	mark := load.Spec.Mark
	all := rows
	assignments := Join(mark.Writes, ", ", func(_ int, write etl.ColumnValue) (param string) {
		c := load.column(write.Column)
		all, param = all.with(c, write.Value)
		return c.Quoted + " = " + param
	})
	update := Statement{SQL: "UPDATE " + load.Schema.ID.SQL() + " SET " + assignments + rows.where(), Args: all.args}
	if _, err := x.session.Run(ctx, update); err != nil {
		return err
	}
	return x.remover.checkGone(ctx, rows.having(load.column(mark.Column), mark.Present))
}
