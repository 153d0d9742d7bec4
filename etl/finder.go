package etl

import (
	"context"
	"fmt"
	"strings"

	"github.com/flatfeed/flatfeed/internal/text/arena"
	"github.com/flatfeed/flatfeed/reject"
)

// A finder does one column's look-ups, on the writing goroutine.
type finder struct {
	column   int
	table    *LookupTable
	target   *TableColumn
	notFound refusal
	// convert reads a Take as the column's type. It is nil where that changes nothing.
	convert converter
	texts   arena.Arena

	// keys are those of the last search, positions has the place of each among them, and takes has the answers.
	keys      []Value
	positions map[Value]int32
	takes     []Value
}

func openFinder(ctx context.Context, tx LookupTx, pl *plan, column int, lookup Lookup) (*finder, error) {
	target := &pl.columns[column].TableColumn
	table, err := tx.LookupTable(ctx, lookup)
	if err != nil {
		return nil, fmt.Errorf("the lookup of column %q: %w", target.Name, err)
	}
	f := &finder{
		column:    column,
		table:     &table,
		target:    target,
		notFound:  refusal{reject.UnknownReference, target.Name, notLookedUp(lookup)},
		positions: make(map[Value]int32),
	}
	if table.Take.Type != target.Type || target.Type == Decimal {
		f.convert = target.Type.converter(target.Precision, target.Scale, pl.load.Zone)
	}
	return f, nil
}

// search asks the table for the cells of some rows.
func (f *finder) search(ctx context.Context, b *Batch, rows []int32) error {
	f.keys = f.keys[:0]
	clear(f.positions)
	for _, row := range rows {
		key := b.valuesOf(int(row))[f.column]
		if _, listed := f.positions[key]; !listed && key.IsSet() {
			f.positions[key] = int32(len(f.keys))
			f.keys = append(f.keys, key)
		}
	}
	f.takes = resized(f.takes, len(f.keys))
	for i := range f.takes {
		f.takes[i] = faulty
	}
	if len(f.keys) == 0 {
		return nil
	}
	err := f.table.Find(ctx, f.keys, func(i int, take Value) { f.takes[i] = take })
	if err != nil {
		return fmt.Errorf("the lookup of column %q: %w", f.target.Name, err)
	}
	return nil
}

// answer returns what the last search found for a key, and whether it found a row.
func (f *finder) answer(key Value) (Value, bool) {
	take := f.takes[f.positions[key]]
	return take, take != faulty
}

// replace puts what was found for a row in place of its cell, or says why the row is refused.
func (f *finder) replace(b *Batch, row int32) (why refusal, ok bool) {
	cell := &b.valuesOf(int(row))[f.column]
	if !cell.IsSet() {
		return refusal{}, true
	}
	take, found := f.answer(*cell)
	*cell = faulty
	if !found {
		return f.notFound, false
	}
	if take == EmptyText && f.target.Type != String {
		take = Null
	}
	if take == Null && (f.target.Required || f.target.Key) {
		return refusal{reject.MissingFieldValue, f.target.Name, &lookedUpNothing}, false
	}
	take, err := f.target.read(take, f.convert, &f.texts)
	if err != nil {
		return refusal{reject.InvalidFieldValue, f.target.Name, violationOfType(err)}, false
	}
	*cell = take
	return refusal{}, true
}

// foldKey makes keys equal that a table's collation may hold to be.
func foldKey(key Value) string { return strings.ToLower(strings.TrimSpace(string(key))) }
