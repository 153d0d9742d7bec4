package etl

import (
	"context"
	"slices"
)

// A selfLookup is a look-up in the table that is being loaded. A row must see what the rows
// before it did, so a batch is written in runs: each ends before a row that depends on it.
type selfLookup struct {
	*finder
	// by is the position in the load of the column that is looked in, or noColumn if the file does not fill it.
	by int
	// oldValues finds, by the load's key, the value of that column which a row may take away.
	oldValues *finder
	// blind says that rows may take values away, and there is no way to find which.
	blind bool
	// touched has the values that the rows of this run bring or take away.
	touched map[string]bool
}

func openSelfLookup(ctx context.Context, tx LookupTx, pl *plan, f *finder) (*selfLookup, error) {
	load := &pl.load
	s := &selfLookup{finder: f, by: indexOf(load.Columns, f.table.By.Name), touched: make(map[string]bool)}
	if s.by != noColumn && load.Columns[s.by].looksUp() {
		s.by = noColumn
	}
	key := slices.DeleteFunc(slices.Clone(load.Key), func(column int) bool { return pl.columns[column].scope != Null })
	changesStoredRows := load.Operations.Updates() || load.Operations.Deletes()
	switch {
	case !changesStoredRows || slices.Equal(key, []int{s.by}):
	case len(key) != 1 || load.Columns[key[0]].looksUp():
		s.blind = true
	default:
		byKey := Lookup{Table: f.target.Lookup.Table, By: load.Columns[key[0]].Name, Take: f.table.By.Name}
		var err error
		s.oldValues, err = openFinder(ctx, tx, pl, key[0], byKey)
		return s, err
	}
	return s, nil
}

// begin starts a run of at most these rows.
func (s *selfLookup) begin(ctx context.Context, b *Batch, rows []int32) error {
	clear(s.touched)
	if s.oldValues != nil {
		if err := s.oldValues.search(ctx, b, rows); err != nil {
			return err
		}
	}
	return s.search(ctx, b, rows)
}

// mustWait reports whether the rows of the run so far may change what a row's look-up finds.
func (s *selfLookup) mustWait(values []Value) bool {
	key := values[s.column]
	if !key.IsSet() {
		return false
	}
	_, found := s.answer(key)
	return s.blind || s.touched[foldKey(key)] || (!found && s.by == noColumn)
}

// add notes a row that has joined the run.
func (s *selfLookup) add(values []Value) {
	if s.by != noColumn {
		s.touched[foldKey(values[s.by])] = true
	}
	if s.oldValues != nil && values[s.oldValues.column].IsSet() {
		old, _ := s.oldValues.answer(values[s.oldValues.column])
		s.touched[foldKey(old)] = true
	}
}
