package sink

import (
	"context"
	"iter"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A Store holds rows by key, for [Keyed]. It may be an [etl.Describer] too, and an
// [etl.Capable] that answers for Undo, Scope and EmptyText.
type Store interface {
	// Begin starts a load. Nothing may last unless it commits.
	Begin(ctx context.Context, load etl.Load) (StoreTx, error)
}

// A StoreTx is one load into a [Store]. Rows have the values of [etl.Load.Columns],
// in that order and in their plain form: see [etl.Type.Parse]. A stored row's
// other columns must be left as they are.
//
// It may also be a [TableClearer], a [FileClearer], a [Lister], an [Enforcer], a [Defaulter]
// and an [etl.LookupTx]. A load that needs one of them is refused otherwise.
// As an [etl.LedgerTx], it keeps a job's ledger.
type StoreTx interface {
	// Find returns the rows that have these keys, as earlier calls of Apply left them.
	Find(ctx context.Context, keys []Key) (map[Key][]etl.Value, error)
	// Apply makes all the changes, in order. Several may have the same key.
	Apply(ctx context.Context, changes iter.Seq[Change]) error
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
}

// A TableClearer is a [StoreTx] that can do [etl.Replace].
type TableClearer interface {
	// Clear removes every row, and returns how many there were.
	Clear(ctx context.Context) (int64, error)
}

// A FileClearer is a [StoreTx] that can do [etl.ReplaceFile].
type FileClearer interface {
	// ClearFile removes the rows whose [etl.SourceFile] is file, and returns how many there were.
	ClearFile(ctx context.Context, file string) (int64, error)
}

// A Lister is a [StoreTx] that can do [etl.Sync]. The rows that the file lacks then come to
// Apply, to be deleted or marked, once List has returned.
type Lister interface {
	// List calls each for every stored row, in any order, and returns its first error.
	// It may leave out the rows that are not in [etl.Load.Scope], and may reuse the slice.
	List(ctx context.Context, each func(row []etl.Value) error) error
}

// An Enforcer is a [StoreTx] that holds rows to unique columns, references and a row limit, by [Change.Refuse].
type Enforcer interface {
	// Enforce is called first if the load has any of those. It returns an error for one that the store cannot keep.
	Enforce(ctx context.Context) error
}

// A Defaulter is a [StoreTx] whose table has defaults. A new row takes one where its cell is
// to be kept: see [etl.Keep]. In any other store such a cell is [etl.Null].
type Defaulter interface {
	// Defaults returns the default of each of the load's columns. For one that the store works
	// out only as it creates a row, it returns [etl.Keep], which [Change.Row] then has there.
	Defaults(ctx context.Context) ([]etl.Value, error)
}

// A Change is one row to create, update or delete.
type Change struct {
	// Outcome is [etl.Created], [etl.Updated] or [etl.Deleted].
	Outcome etl.Outcome
	Key     Key
	// Row is the row as it is to be, or as it was if it is deleted. It has no [etl.Keep],
	// unless a [Defaulter] asks for that. It is valid until Apply returns, and must not be changed.
	Row []etl.Value

	refuser refuser
	// index is the row's number in its batch.
	index int
}

// A refuser is told of the changes that a store refuses. An [etl.Batch] is one.
type refuser interface {
	Reject(index int, code reject.Code, column, detail string)
}

// Refuse rejects the change's row, which the store must then leave as it was.
// It has to be called before the next change is taken, since that may depend on this one.
// A row that a sync removes is offered again after the others, and fails the load if it stays refused.
func (c Change) Refuse(code reject.Code, column, detail string) {
	c.refuser.Reject(c.index, code, column, detail)
}
