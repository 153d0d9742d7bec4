package sqlsink

import (
	"hash/maphash"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// other is a stored value of which it is only known that the file has another.
const other etl.Value = "\x00other"

// A Window is a run of a batch's rows, with what the database held for them before any was written.
// Rows are known by their index in the window.
type Window struct {
	Load  *Load
	Batch *etl.Batch
	// Numbers are the rows' in the batch.
	Numbers []int
	// Rows has their cells.
	Rows [][]cell.Cell
	// Stored has the stored row of each one's key, as [etl.Batch.Resolve] takes it, or nil.
	Stored [][]etl.Value
	// StoredKeys has that row's key, as the table spells it.
	StoredKeys [][]byte
	// Leaders has, for each row, the first row of the window that has the same key.
	// Unless the load has an exact key, [WindowRows.Find] must fill in those that are not a row itself.
	Leaders []int

	hints []Hint
	// hinted says that the hints settle every row: each has a key of its own, and the table has no constraint to judge.
	hinted bool
	// refusals has the rows that are refused whatever the table holds.
	refusals map[int]Refusal
	// The rest is memory that one window leaves to the next.
	cells  []cell.Cell
	values []etl.Value
	bytes  []byte
	sent   []byte
	// askedAt has the row for which a key is looked up, by the key's hash.
	askedAt map[uint64]int
	seed    maphash.Seed
}

func (w *Window) reset(b *etl.Batch, numbers []int, hints []Hint) {
	width := len(w.Load.Columns)
	w.Batch = b
	w.Numbers = numbers
	w.hints = hints[:min(len(hints), len(numbers))]
	isOpen := func(hint Hint) bool { return hint != New && hint != Changed }
	w.hinted = w.Load.Schema.Bare && !w.Load.Spec.Operations.Deletes() && len(w.hints) == len(numbers) && !slices.ContainsFunc(w.hints, isOpen)
	w.refusals = nil
	w.Rows = w.Rows[:0]
	w.Leaders = w.Leaders[:0]
	w.cells = slices.Grow(w.cells[:0], len(numbers)*width)
	w.values = w.values[:0]
	w.bytes = w.bytes[:0]
	for n, i := range numbers {
		w.cells = cell.Split(w.cells, Cells(b, i), width)
		w.Rows = append(w.Rows, slices.Clip(w.cells[n*width:]))
		w.Leaders = append(w.Leaders, n)
	}
	w.Stored = append(w.Stored[:0], make([][]etl.Value, len(numbers))...)
	w.StoredKeys = append(w.StoredKeys[:0], make([][]byte, len(numbers))...)
}

// keep returns a copy of bytes that lasts as long as the window.
func (w *Window) keep(b []byte) []byte {
	start := len(w.bytes)
	w.bytes = append(w.bytes, b...)
	return slices.Clip(w.bytes[start:])
}

// Refuse rejects a row for one of its values, whatever the table holds. The first refusal counts.
func (w *Window) Refuse(n int, refusal Refusal) {
	if w.refusals == nil {
		w.refusals = make(map[int]Refusal)
	}
	if _, refused := w.refusals[n]; !refused {
		w.refusals[n] = refusal
	}
}

// Respell replaces a value by the database's spelling of it. It must be called before the row is found.
func (w *Window) Respell(n, column int, spelled cell.Cell) {
	load := w.Load
	w.Rows[n][column] = w.keep(spelled)
	w.Batch.Row(w.Numbers[n])[load.Order[column]] = load.Columns[column].ValueOf(spelled, &load.memory)
}

// Search returns the search for the stored rows that no hint has settled. It may have no rows.
func (w *Window) Search() Search {
	var asked []int
	var keys [][]cell.Cell
	// A key is looked up once, since a row that is updated often is slow to find. Next leads from a row to another of its key.
	next := make([]int, len(w.Rows))
	clear(w.askedAt)
	for n, row := range w.Rows {
		if w.takeHint(n) {
			continue
		}
		hash := maphash.Bytes(w.seed, w.Load.prefix(Cells(w.Batch, w.Numbers[n]), w.Load.Keys))
		if first, ok := w.askedAt[hash]; ok && cell.Equal(row[:w.Load.Keys], w.Rows[first][:w.Load.Keys]) {
			next[n] = next[first]
			next[first] = n
			continue
		}
		w.askedAt[hash] = n
		asked = append(asked, n)
		keys = append(keys, row)
	}
	return w.Load.search(w.Load.Fetched, keys, func(i int, stored []byte) {
		w.found(asked[i], stored)
		for n := next[asked[i]]; n > 0; n = next[n] {
			w.setStored(n, stored)
		}
	})
}

func (w *Window) hint(n int) Hint {
	if n < len(w.hints) {
		return w.hints[n]
	}
	return Unknown
}

// takeHint fills in a row's stored row from its hint, and reports whether it has one.
func (w *Window) takeHint(n int) bool {
	hint := w.hint(n)
	if hint == Unknown || hint == New {
		return hint == New
	}
	key := w.Load.prefix(Cells(w.Batch, w.Numbers[n]), w.Load.Keys)
	if hint == Changed {
		w.Load.Found(key)
	}
	if w.hinted {
		return true
	}
	w.setStored(n, key)
	if hint == Changed {
		for _, at := range w.Load.Order[w.Load.Keys:] {
			w.Stored[n][at] = other
		}
	}
	return true
}

func (w *Window) found(n int, stored []byte) {
	w.Load.Found(stored)
	w.setStored(n, stored)
}

// setStored records the leading cells of a row's stored row. The others are taken to be the row's own.
func (w *Window) setStored(n int, stored []byte) {
	start := len(w.values)
	w.values = w.appendStored(w.values, n, stored)
	w.Stored[n] = slices.Clip(w.values[start:])
	w.StoredKeys[n] = w.keep(stored[:cell.Length(stored, w.Load.Keys)])
}

func (w *Window) appendStored(values []etl.Value, n int, stored []byte) []etl.Value {
	w.sent = cell.Join(w.sent[:0], w.Rows[n])
	return w.Load.AppendStored(values, stored, w.sent, w.Batch.Row(w.Numbers[n]))
}

// IsExpected reports whether the fetched cells that a run of [etl.Unchanged] has found are those of the row that it expects.
func (w *Window) IsExpected(run *Run, stored []byte) bool {
	found := w.appendStored(nil, run.Index, stored)
	differs := func(at int) bool { return found[at] != run.Expected[at] }
	return run.Expected != nil && !slices.ContainsFunc(w.Load.Order[:w.Load.Fetched], differs)
}
