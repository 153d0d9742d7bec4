// Package sink has the simple outputs of a pipeline, and the means to write your own.
//
// [Memory] behaves as a database would, for tests. [CSVFile] and [JSONLFile] write
// files for other programs. [Func] and [Each] hand rows to your code, and [Keyed]
// makes a sink that does every mode out of a store that finds and changes rows by
// key. Package sinktest holds any sink to the contract.
package sink

import (
	"context"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
)

// Func is a sink that hands each batch to a function, in file order and from one
// goroutine. It cannot undo what the function did, so a load that fails may have
// delivered some rows, and it cannot clear. In a keyed mode the function has to
// give each row an outcome; keys and constraints are then its own to enforce.
type Func func(ctx context.Context, b *etl.Batch) error

// Begin implements [etl.Sink].
func (f Func) Begin(context.Context, etl.Load) (etl.Tx, error) { return funcTx{f}, nil }

type funcTx struct{ write Func }

func (t funcTx) Write(ctx context.Context, b *etl.Batch) error { return t.write(ctx, b) }
func (funcTx) Commit(context.Context) error                    { return nil }
func (funcTx) Rollback(context.Context) error                  { return nil }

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
