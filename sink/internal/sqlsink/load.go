package sqlsink

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
)

// RowHeader is the size of what an encoded row starts with: its number of cells.
const RowHeader = 2

// A Load is a load as a [Writer] needs it.
//
// Its columns are in the order in which rows are encoded: the key, the others that are compared,
// and the rest. So a row's key, and all that can make it count as changed, are each a prefix of its cells.
type Load struct {
	// Spec is the load as the pipeline gave it.
	Spec    *etl.Load
	Schema  *Schema
	Columns []*Column
	// Order has the position in a batch's rows of each of Columns.
	Order []int
	// Keys, Compared and Fetched are numbers of leading columns. Those fetched are all whose stored values matter.
	Keys, Compared, Fetched int
	// Assigned are the positions of the columns that an update sets.
	Assigned []int
	// Key is the index by which rows are found, or nil if they have no key.
	Key *Key
	// ExactKey says that rows have one key just when those cells are equal.
	ExactKey bool
	// Dry says that the load will not last, and so must move no sequence.
	Dry bool
	// HasSideEffects says that writing a row may change it, or other rows of the table. [Table.NewWriter] sets it.
	HasSideEffects bool
	// KeyMayRepeat says that a key may find several stored rows, in spite of its index. [Table.NewWriter] sets it.
	KeyMayRepeat bool
	// LooksUpOwn says that rows are looked up in the load's own table, between its batches.
	LooksUpOwn bool
	// SnapshotSize is the memory that the snapshot takes, in bytes. It is 0 until one is taken.
	SnapshotSize int
	// Count is the number of rows in scope, where there is a row limit. The writer keeps it up to date.
	Count int64

	// hasKeep is set once any row has an [etl.Keep].
	hasKeep atomic.Bool
	// written counts the rows of the batches so far, and rowsToCome is a guess at how many follow.
	written, rowsToCome int64
	scope               filter
	// absent is nil unless the load removes the rows that the file lacks.
	absent *absentRows
	memory arena.Arena
}

func newLoad(spec *etl.Load, table Table) *Load {
	l := &Load{Spec: spec, Schema: table.Schema(), Order: slices.Clone(spec.Key), Keys: len(spec.Key)}
	for _, compared := range [...]bool{true, false} {
		l.Compared = len(l.Order)
		for at := range spec.Columns {
			if spec.Columns[at].Compared() == compared && !slices.Contains(spec.Key, at) {
				l.Order = append(l.Order, at)
			}
		}
	}
	for _, at := range l.Order {
		l.Columns = append(l.Columns, table.Column(&spec.Columns[at], spec))
	}
	if l.Keys > 0 {
		l.Key = l.Schema.findKey(func(key *Key) bool { return SameSet(key.Columns, spec.Table.Key) })
	}
	l.ExactKey = l.Key == nil || l.Key.isExact(l.Columns)
	for i, c := range l.Columns {
		// A row may spell its key otherwise than the table does.
		if c.Updated() && !c.Fixed && (i >= l.Keys || !l.ExactKey) {
			l.Assigned = append(l.Assigned, i)
		}
	}
	l.Fetched = l.fetched()
	for _, value := range spec.Scope {
		l.scope = l.scope.having(l.column(value.Column), value.Value)
	}
	return l
}

func (k *Key) isExact(columns []*Column) bool {
	isLoose := func(term Term) bool { return term.Loose || !columns[indexOf(columns, term.Column)].Exact }
	return k.IsPlain() && !slices.ContainsFunc(k.Terms, isLoose)
}

func (l *Load) fetched() int {
	staysInUpdates := func(c *Column) bool { return !c.Updated() }
	switch {
	case l.Spec.MustResolve, l.Spec.Operations.Updates() && slices.ContainsFunc(l.Columns, staysInUpdates):
		return len(l.Columns)
	case l.Spec.Operations.Updates():
		return l.Compared
	}
	return l.Keys
}

// advance counts a batch. An input of unknown size is taken to be half read.
func (l *Load) advance(b *etl.Batch) {
	l.written += int64(b.Len())
	l.rowsToCome = l.written
	if done, total := b.Position(); done > 0 && total > 0 {
		l.rowsToCome = int64(float64(l.written) * float64(total-done) / float64(done))
	}
}

// column returns the column at a position in a batch's rows.
func (l *Load) column(at int) *Column { return l.Columns[slices.Index(l.Order, at)] }

// Positions returns where these columns are, or nil unless the load has them all.
func (l *Load) Positions(names []string) (positions []int) {
	for _, name := range names {
		i := indexOf(l.Columns, name)
		if i < 0 {
			return nil
		}
		positions = append(positions, i)
	}
	return positions
}

// HasKeep reports whether any row so far has a [cell.Keep].
func (l *Load) HasKeep() bool { return l.hasKeep.Load() }

// AppendRow implements [etl.Encoder].
func (l *Load) AppendRow(b []byte, row []etl.Value) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(len(l.Order)))
	for i, at := range l.Order {
		v := row[at]
		if v == etl.Keep && !l.hasKeep.Load() {
			l.hasKeep.Store(true)
		}
		b = l.Columns[i].appendCell(b, v)
	}
	return b
}

// Cells returns the cells of a batch's row, one after the other.
func Cells(b *etl.Batch, row int) []byte { return b.Encoded(row, row+1)[RowHeader:] }

// prefix returns a row's leading cells.
func (l *Load) prefix(cells []byte, n int) []byte {
	if n == len(l.Columns) {
		return cells
	}
	return cells[:cell.Length(cells, n)]
}

// WhereKey returns the condition that finds a row by its key, given SQL for each of the key's values.
func (l *Load) WhereKey(values []string) string { return l.Key.Match(l.Columns[:l.Keys], values) }

// search returns the search for the leading columns of the rows that have these keys.
func (l *Load) search(columns int, keys [][]cell.Cell, found func(i int, row []byte)) Search {
	return Search{
		Select: Selected(l.Columns[:columns]), From: l.Schema.ID.SQL(), Columns: l.Columns[:l.Keys], Rows: keys, Found: found,
		Where: l.WhereKey, ByExpression: l.Key != nil && l.Key.hasExpression(),
	}
}

// AppendStored appends a stored row as [etl.Batch.Resolve] takes it. Stored has its fetched cells,
// and sent and row are the cells and the values of a row with the same key. Only the cells that differ are decoded.
func (l *Load) AppendStored(values []etl.Value, stored, sent []byte, row []etl.Value) []etl.Value {
	start := len(values)
	values = append(values, row...)
	if bytes.HasPrefix(sent, stored) {
		return values
	}
	for i := 0; len(stored) > 0; i++ {
		old := stored[:cell.Length(stored, 1)]
		size := cell.Length(sent, 1)
		if !bytes.Equal(old, sent[:size]) {
			values[start+l.Order[i]] = l.Columns[i].ValueOf(old, &l.memory)
		}
		stored = stored[len(old):]
		sent = sent[size:]
	}
	return values
}

// Unmarking returns the cells of the update that gives a row what [etl.Load.Unmarked] has returned. Stored starts with the row's key.
func (l *Load) Unmarking(stored []byte, unmarked []etl.Value) []byte {
	l.hasKeep.Store(true)
	cells := slices.Clone(l.prefix(stored, l.Keys))
	for _, at := range l.Order[l.Keys:] {
		v := etl.Keep
		if slices.ContainsFunc(l.Spec.Mark.Writes, func(write etl.ColumnValue) bool { return write.Column == at }) {
			v = unmarked[at]
		}
		cells = l.column(at).appendCell(cells, v)
	}
	return cells
}

// Found must be told of each stored row that a writer finds for a row of the file. Its cells start with its key.
func (l *Load) Found(stored []byte) {
	if l.absent != nil {
		l.absent.found.add(stored[:cell.Length(stored, l.Keys)], 0)
	}
}

// IsScattered reports whether a batch starts with keys that neither mostly rise nor mostly fall.
func (l *Load) IsScattered(b *etl.Batch) bool {
	const sample = 64
	falls := 0
	for i := 1; i < min(b.Len(), sample); i++ {
		row := b.Row(i)
		above := b.Row(i - 1)
		differs := slices.IndexFunc(l.Spec.Key, func(at int) bool { return row[at] != above[at] })
		if differs >= 0 && row[l.Spec.Key[differs]] < above[l.Spec.Key[differs]] {
			falls++
		}
	}
	return falls > sample/4 && falls < sample*3/4
}

// HasRoom reports whether so many more rows may be created.
func (l *Load) HasRoom(rows int) bool {
	return l.Spec.MaxRows == 0 || l.Count+int64(rows) <= l.Spec.MaxRows
}

// CanInsertBlindly reports whether a row may be inserted with no look-up, since the table would refuse it if its key were there.
func (l *Load) CanInsertBlindly() bool {
	creates := l.Spec.Operations.Creates() && !l.Spec.Operations.Deletes()
	return creates && !l.Spec.MustResolve && (l.Key == nil || l.Key.Predicate == "")
}
