package sink

import (
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// unsupported is the error of a load that asks what a sink cannot do. Doing less would be a silent fault.
func unsupported(sink, what string) error {
	return fmt.Errorf("%w: %s cannot do %s", etl.ErrInvalid, sink, what)
}

// constraint names a rule of the load, other than its key, that needs the table's other rows, or is "".
func constraint(load *etl.Load) string {
	has := func(rule func(c etl.TableColumn) bool) bool { return slices.ContainsFunc(load.Table.Columns, rule) }
	switch {
	case has(func(c etl.TableColumn) bool { return c.Unique }):
		return "unique"
	case has(func(c etl.TableColumn) bool { return c.References != "" }):
		return "references"
	case load.MaxRows > 0:
		return "max_rows"
	}
	return ""
}

// appendOnly refuses a load that a sink which cannot look at its rows would get wrong.
func appendOnly(sink string, load *etl.Load) error {
	if len(load.Table.Key) > 0 {
		return unsupported(sink, "keys")
	}
	if what := constraint(load); what != "" {
		return unsupported(sink, what)
	}
	return nil
}

// places returns, for each of the table's columns, its position in the load's rows, or -1.
func places(load *etl.Load) []int {
	all := slices.Repeat([]int{-1}, len(load.Table.Columns))
	next := 0
	for i := range all {
		// The load's columns are in the table's order.
		if next < len(load.Columns) && load.Columns[next].Name == load.Table.Columns[i].Name {
			all[i] = next
			next++
		}
	}
	return all
}

// hasValues reports whether a row has each of these values.
func hasValues(row []etl.Value, values []etl.ColumnValue) bool {
	for _, v := range values {
		if row[v.Column] != v.Value {
			return false
		}
	}
	return true
}

// isRemovable reports whether a sync counts a stored row, and would remove it if the file
// lacked it: it is in scope, is not marked already, and has a whole key. The row has the load's columns.
func isRemovable(load *etl.Load, row []etl.Value) bool {
	if load.Mark != nil && row[load.Mark.Column] != load.Mark.Present {
		return false
	}
	isNull := func(column int) bool { return row[column] == etl.Null }
	return hasValues(row, load.Scope) && !slices.ContainsFunc(load.Key, isNull)
}
