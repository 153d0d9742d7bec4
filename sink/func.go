// Package sink has the simple outputs of a pipeline, and the means to write your own.
//
// [Memory] behaves as a database would, for tests. [CSVFile] and [JSONLFile] write
// files for other programs. [Func] and [Each] hand rows to your code, and [Keyed]
// makes a sink that does every mode out of a store that finds and changes rows by
// key. [Wrap] adds to any sink. Package sinktest holds any sink to the contract.
package sink

import (
	"context"

	"github.com/flatfeed/flatfeed/etl"
)

// Func is a sink that hands each batch to a function, in file order and from one
// goroutine. In a keyed mode the function has to give each row an outcome, and keys
// and constraints are then its own to enforce.
//
// It cannot clear, and cannot undo what the function did. After a failure the result counts
// the earlier batches as delivered, and the first rows of the last one that have an outcome.
type Func func(ctx context.Context, b *etl.Batch) error

// Begin implements [etl.Sink].
func (f Func) Begin(context.Context, etl.Load) (etl.Tx, error) { return funcTx{f}, nil }

// Capabilities implements [etl.Capable].
func (Func) Capabilities() etl.Capabilities {
	return etl.Capabilities{Immediate: true, EmptyText: true}
}

type funcTx struct{ write Func }

func (t funcTx) Write(ctx context.Context, b *etl.Batch) error { return t.write(ctx, b) }
func (funcTx) Commit(context.Context) error                    { return nil }
func (funcTx) Rollback(context.Context) error                  { return nil }
