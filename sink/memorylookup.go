package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// LookupTable implements [etl.LookupTx].
func (t *memoryTx) LookupTable(_ context.Context, lookup etl.Lookup) (etl.LookupTable, error) {
	if t.memory.database == nil {
		return etl.LookupTable{}, unsupported("a sink.Memory on its own", "look-ups: take the tables from a sink.Database")
	}
	own := lookup.Table == t.memory.name
	parent := t.memory.database.snapshots()[lookup.Table]
	if own {
		parent = &t.draft.snapshot
	}
	if parent == nil {
		return etl.LookupTable{}, fmt.Errorf("there is no table %q to look up in", lookup.Table)
	}
	table := &parent.table
	for _, name := range []string{lookup.By, lookup.Take} {
		if table.Index(name) < 0 {
			return etl.LookupTable{}, fmt.Errorf("the table %q has no column %q", lookup.Table, name)
		}
	}
	by := table.Index(lookup.By)
	take := table.Index(lookup.Take)
	scope := t.scopeIn(table)
	columns := uniqueWithin(table, by, scope)
	if columns == nil {
		return etl.LookupTable{}, fmt.Errorf("%s.%s is not unique, so a look-up by it could find several rows", lookup.Table, lookup.By)
	}

	var index *uniqueIndex
	if own {
		index = t.draft.indexOn(columns)
	} else {
		index = indexRows(parent.rows, columns)
	}
	wanted := make([]etl.Value, len(table.Columns))
	for _, v := range scope {
		wanted[v.Column] = v.Value
	}
	removing := t.memory.database.Table(lookup.Table).removing
	isLeaving := func(row []etl.Value) bool {
		return slices.ContainsFunc(removing, func(sync *memoryTx) bool { return sync.removes(row) })
	}
	find := func(_ context.Context, values []etl.Value, found func(int, etl.Value)) error {
		for i, v := range values {
			wanted[by] = v
			key, ok := keyAt(wanted, columns)
			at, there := index.rows[key]
			if ok && there && hasValues(parent.rows[at], scope) && !isLeaving(parent.rows[at]) {
				found(i, parent.rows[at][take])
			}
		}
		return nil
	}
	return etl.LookupTable{By: table.Columns[by], Take: table.Columns[take], Own: own, Find: find}, nil
}

// scopeIn returns the part of the load's scope that a table has columns for, by their positions there.
func (t *memoryTx) scopeIn(table *etl.Table) (scope []etl.ColumnValue) {
	for _, v := range t.load.Scope {
		if at := table.Index(t.load.Columns[v.Column].Name); at >= 0 {
			scope = append(scope, etl.ColumnValue{Column: at, Value: v.Value})
		}
	}
	return scope
}

// uniqueWithin returns a unique set of a table's columns that is made of one column and any of the scope's, or nil.
func uniqueWithin(table *etl.Table, column int, scope []etl.ColumnValue) []int {
	if table.Columns[column].Unique {
		return []int{column}
	}
	isOther := func(at int) bool {
		return at != column && !slices.ContainsFunc(scope, func(v etl.ColumnValue) bool { return v.Column == at })
	}
	for _, names := range append([][]string{table.Key}, table.Unique...) {
		var columns []int
		for _, name := range names {
			columns = append(columns, table.Index(name))
		}
		if slices.Contains(columns, column) && !slices.ContainsFunc(columns, isOther) {
			return columns
		}
	}
	return nil
}

func indexRows(rows [][]etl.Value, columns []int) *uniqueIndex {
	index := &uniqueIndex{columns, make(map[Key]int, len(rows))}
	for at, row := range rows {
		if key, ok := keyAt(row, columns); ok {
			index.rows[key] = at
		}
	}
	return index
}
