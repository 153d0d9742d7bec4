package sqlite

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strconv"

	"modernc.org/memory"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/sqlsink"
	"github.com/flatfeed/flatfeed/sink/sqlite/internal/sqliteconn"
)

const (
	// pendingBytes and pendingRows bound the rows that are held back.
	pendingBytes = 40 << 20
	pendingRows  = 400_000
	// hintedBytes is in place of pendingBytes beside a snapshot, which takes memory too.
	hintedBytes = 16 << 20
	// filterBytes is the size of a filter that errs about once in a thousand at five million keys.
	filterBytes = 16 << 20
	// scansPerInsert is how many times the rows that a load has created the table may have, for a pass over its keys to be worth it.
	scansPerInsert = 20
)

// pending holds new rows back, to insert them in the order of their keys. In the order of a file
// whose keys are random, each row would cost reading and writing a page, once the table outgrows the cache.
//
// A row's outcome is due at once. So this is only for a table that can refuse a row for nothing but its
// key and its references, and only for rows whose key it certainly lacks and whose parents are there.
type pending struct {
	// memory is outside Go's heap, so that statements can be bound to rows.
	memory memory.Allocator
	seed   maphash.Seed
	// filter is a Bloom filter of the keys of the table and of rows. Without one, the snapshot says which rows are new.
	filter []byte
	// rows has the cells of the rows, and byKey their position in entries by their key's hash.
	rows    []byte
	entries []pendingRow
	byKey   map[uint64]int32
}

// A pendingRow is where a row is. Its end is 0 once it has been inserted ahead of the others.
type pendingRow struct {
	// rank sorts as the start of its key does.
	rank       uint64
	start, end uint32
}

func newPending() *pending { return &pending{seed: maphash.MakeSeed(), byKey: make(map[uint64]int32)} }

// allocate makes room for so many bytes of rows.
func (p *pending) allocate(size int) error {
	block, err := p.memory.Malloc(size)
	p.rows = slices.Clip(block)[:0]
	return err
}

func (p *pending) close() {
	if p != nil {
		_ = p.memory.Close() // it fails only for memory that is not mapped
	}
}

func (p *pending) hash(key []byte) uint64 { return maphash.Bytes(p.seed, key) }

// note puts a key's hash in the filter. It reports whether that may have been there before.
func (p *pending) note(hash uint64) (seen bool) {
	word := p.filter[(hash>>24)%(filterBytes/8)*8:]
	old := binary.LittleEndian.Uint64(word)
	bits := uint64(1)<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
	binary.LittleEndian.PutUint64(word, old|bits)
	return old&bits == bits
}

// rank orders cells about as SQLite does. Where it does not, rows are only inserted a little more slowly.
func rank(key cell.Cell) uint64 {
	v := sqliteconn.Value(key.Payload())
	if v.Kind() == sqliteconn.Int {
		return uint64(v.Int()) ^ 1<<63
	}
	var start [8]byte
	copy(start[:], v.Bytes())
	return binary.BigEndian.Uint64(start[:])
}

// considerHolding starts to hold rows back. It is called after a batch for which many pages had to be read.
func (w *writer) considerHolding(ctx context.Context, hints []sqlsink.Hint) error {
	switch {
	case !w.mayHold || w.load.LooksUpOwn:
	case slices.Contains(hints, sqlsink.New):
		if w.pending == nil {
			w.pending = newPending()
			return w.pending.allocate(hintedBytes)
		}
	case w.streak >= max(w.batch.Len(), 2*w.tooFew):
		return w.considerFilter(ctx)
	}
	return nil
}

// considerFilter reads the table's keys into a filter, unless they are too many.
func (w *writer) considerFilter(ctx context.Context) error {
	w.tooFew = w.streak
	load := w.load
	most := w.streak * scansPerInsert
	from := " FROM " + load.Schema.ID.SQL()
	stored, err := w.session.Count(ctx, sqlsink.Statement{SQL: "SELECT 1" + from + " LIMIT " + strconv.Itoa(most)})
	if err != nil || stored == int64(most) {
		return err
	}
	if err := w.Flush(ctx); err != nil {
		return err
	}
	w.mayHold = false
	w.pending.close()
	p := newPending()
	w.pending = p
	if p.filter, err = p.memory.Calloc(filterBytes); err != nil {
		return err
	}
	if err := p.allocate(pendingBytes); err != nil {
		return err
	}
	keys := sqlsink.Statement{SQL: "SELECT " + sqlsink.Selected(load.Columns[:load.Keys]) + from, Row: func(key []byte) { p.note(p.hash(key)) }}
	_, err = w.session.Run(ctx, keys)
	return err
}

// hold holds a row back if it is certainly new, and reports whether it did.
// Otherwise the row is to be written now, and any row of its key is in the table by then.
func (w *writer) hold(i int, hint sqlsink.Hint) (bool, error) {
	p := w.pending
	cells := w.cells(i)
	hash := p.hash(cells[:cell.Length(cells, w.load.Keys)])
	// The hint is certain, since there is no other writer.
	isNew := hint == sqlsink.New
	if p.filter != nil {
		isNew = !p.note(hash)
	}
	if !isNew {
		n, held := p.byKey[hash]
		if !held {
			return false, nil
		}
		delete(p.byKey, hash)
		err := w.insertPending(p.entries[n : n+1])
		p.entries[n].end = 0
		return false, err
	}
	if w.load.HasKeep() || !w.load.HasRoom(1) || len(cells) > cap(p.rows) {
		return false, nil
	}
	if w.batch.Decide(i, etl.Absent) != etl.Created {
		return true, nil
	}
	if refusal, err := w.findOrphan(i); refusal.Code != "" || err != nil {
		return false, err
	}
	if len(p.entries) == pendingRows || len(p.rows)+len(cells) > cap(p.rows) {
		if err := w.flushPending(); err != nil {
			return false, err
		}
	}
	w.load.Count++
	p.byKey[hash] = int32(len(p.entries))
	p.entries = append(p.entries, pendingRow{rank(cells[:cell.Length(cells, 1)]), uint32(len(p.rows)), uint32(len(p.rows) + len(cells))})
	p.rows = append(p.rows, cells...)
	return true, nil
}

func (w *writer) flushPending() error {
	p := w.pending
	entries := slices.DeleteFunc(p.entries, func(e pendingRow) bool { return e.end == 0 })
	slices.SortFunc(entries, func(a, b pendingRow) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return compareKeys(p.rows[a.start:], p.rows[b.start:], w.load.Keys)
	})
	err := w.insertPending(entries)
	p.entries = p.entries[:0]
	p.rows = p.rows[:0]
	clear(p.byKey)
	return err
}

// compareKeys orders rows by so many leading cells.
func compareKeys(a, b []byte, keys int) (order int) {
	for ; keys > 0 && order == 0; keys-- {
		left := cell.Cell(a[:cell.Length(a, 1)])
		right := cell.Cell(b[:cell.Length(b, 1)])
		order = cmp.Or(cmp.Compare(rank(left), rank(right)), bytes.Compare(left.Payload(), right.Payload()))
		a = a[len(left):]
		b = b[len(right):]
	}
	return order
}

func (w *writer) insertPending(entries []pendingRow) error {
	for size := w.bulkRows(); len(entries) >= size; entries = entries[size:] {
		if err := w.prepareBulk(); err != nil {
			return err
		}
		for n, e := range entries[:size] {
			w.bulk.Bind(1+n*len(w.load.Columns), w.pending.rows[e.start:e.end])
		}
		if err := w.bulk.Run(); err != nil {
			return err
		}
	}
	for _, e := range entries {
		w.insert.Bind(1, w.pending.rows[e.start:e.end])
		if err := w.insert.Run(); err != nil {
			return err
		}
	}
	return nil
}

// Flush implements [etl.Flusher].
func (w *writer) Flush(ctx context.Context) error {
	if w.pending == nil {
		return nil
	}
	defer w.conn.Watch(ctx)()
	return classified(w.flushPending())
}
