// Package sqlsink is the engine of the database sinks. It has all that a load and a job do in
// any SQL database: making, growing and clearing a table, file order, the row limit, scope,
// removal, look-ups, and the job's tables. A [Dialect] adds what is one database's own.
//
// Names are quoted with double quotes, and a condition names a table's columns without the table.
package sqlsink

import (
	"context"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/sink/internal/cell"
	"github.com/flatfeed/flatfeed/sink/internal/jobstore"
)

// A Dialect connects to one database. It is safe for concurrent use.
type Dialect interface {
	// Syntax always returns the same value.
	Syntax() *Syntax
	// Connect returns a session that holds no lock.
	Connect(ctx context.Context) (Session, error)
	// ConnectJob returns a session that holds the lock of a job and a scope until it is closed.
	// It waits for the lock, unless access is [etl.NoWait]. It is not called for [etl.Shared].
	ConnectJob(ctx context.Context, job, scope string, access etl.Access) (Session, error)
}

// Syntax is what the engine must know to write a database's SQL.
type Syntax struct {
	// Store is the SQL of the flatfeed_* tables.
	Store jobstore.Dialect
	// ColumnType spells the type of a [Builder]'s new column. Indexed says that it is part of an index.
	ColumnType func(c *etl.Column, indexed bool) string
	// PrimaryKey is the words that start the key's constraint in a new table.
	PrimaryKey string
	// SystemColumns are names that no column can have. A header's column gets a _ after such a name.
	SystemColumns []string
	// ReferencesByName says that a foreign key names its parent without a schema.
	ReferencesByName bool
	// DropTemporary is the words that drop a temporary table, before its name.
	DropTemporary string
	// FreeTemporary says that it takes no right to make a temporary table.
	FreeTemporary bool
}

// A TableID is the same for every spelling of one table, whether or not it exists.
type TableID = jobstore.Table

// A Session is a connection, for one goroutine at a time. An error whose cause may pass is
// marked by [Temporary], and no error quotes a value.
type Session interface {
	jobstore.DB
	Catalog
	Runner
	// Begin starts a transaction, or a savepoint if one is open.
	Begin(ctx context.Context) (Transaction, error)
	// BeginLoad is Begin, and then waits for the load's turn at a table. That lasts until the outermost transaction ends.
	BeginLoad(ctx context.Context, name string, turn Turn) (Start, error)
	// Close rolls back any transaction of the session's own, and releases its lock and its connection.
	Close() error
}

// A Catalog reads tables. To make them, a session is also a [Builder] or a [Definer].
type Catalog interface {
	// Resolve returns the identity of a table, as a user names it.
	Resolve(ctx context.Context, name string) (TableID, error)
	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, name string) (Table, error)
}

// A Builder makes and grows tables step by step, inside the transaction.
type Builder interface {
	// Create makes a table, from what CREATE TABLE has between its parentheses. If the table is
	// from a header, it also calls [jobstore.Store.RememberHeaderTable].
	Create(ctx context.Context, id TableID, table *etl.Table, definitions string) error
	// AddColumn adds a column that may be NULL. Parent is "", or what follows REFERENCES.
	AddColumn(ctx context.Context, id TableID, name, typeName, parent string) error
	// AddIndex adds an index on one column.
	AddIndex(ctx context.Context, id TableID, column string, unique bool) error
}

// A Definer makes or grows a table in one step, for a database whose changes of the schema do not
// roll back. It undoes a change by itself when the transaction in which it was asked for is rolled back.
type Definer interface {
	Define(ctx context.Context, change *Change) error
}

// A Change is a new table, or the columns that a table gains.
type Change struct {
	ID TableID
	// Table is the whole table, as it is to be.
	Table   *etl.Table
	IsNew   bool
	Columns []NewColumn
}

// A NewColumn is a column to be made.
type NewColumn struct {
	*etl.Column
	// NeedsIndex asks for an index that is not unique. IsIndexed says that the column is in that or any other.
	NeedsIndex, IsIndexed bool
	// Parent and ParentColumn are what it refers to, unless ParentColumn is "".
	Parent       TableID
	ParentColumn string
}

// A KeyTabler is a [Session] that has its own way to make the temporary table for a removal's keys.
type KeyTabler interface {
	// CreateKeyTable makes an empty table whose columns are as those of another's key.
	CreateKeyTable(ctx context.Context, name string, key []*Column, from TableID) error
}

// A Runner runs statements whose parameters and results are cells.
type Runner interface {
	// Run returns the number of rows that the statement changed.
	Run(ctx context.Context, s Statement) (int64, error)
	// Count returns the number of rows that a query gives.
	Count(ctx context.Context, s Statement) (int64, error)
	// Find does a search. A value that the database cannot read leaves the transaction usable.
	Find(ctx context.Context, s Search) error
	// Insert adds rows to a temporary table.
	Insert(ctx context.Context, table string, columns []*Column, rows [][]cell.Cell) error
}

// A Statement is SQL whose parameters are spelled by [Codec.Param].
type Statement struct {
	SQL  string
	Args []cell.Cell
	// Row, if set, is given the cells of each row, one after the other. They expire when it returns.
	Row func(row []byte)
	// Results, if set, are the columns that a query selects, for a dialect that has a quicker way to read some.
	Results []*Column
}

// A Search finds at most one stored row for each of many sets of values.
type Search struct {
	// Select is the list of results, and From the table.
	Select, From string
	// Where returns the condition, given SQL for a value of each of Columns.
	Where   func(values []string) string
	Columns []*Column
	// ByExpression says that the condition is that of an index on an expression.
	ByExpression bool
	// Rows has the sets of values. Each may have further cells, which are ignored.
	Rows [][]cell.Cell
	// Found is given what was found for one of Rows, as [Statement.Row] is.
	Found func(i int, row []byte)
	// Unreadable, if set, is told that the database could not read the values of one of Rows.
	Unreadable func()
}

// A Transaction is ended by exactly one of its methods.
type Transaction interface {
	// Commit rolls back if it fails, or else returns [etl.ErrCommitUnknown].
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
}

// A Turn says which other loads of its table a load may run beside. The zero value is none.
// A dialect may give a load more than it asks for.
type Turn struct {
	// Scope, if set, lets it run beside loads of other scopes.
	Scope string
	// Shared lets it run beside other shared loads.
	Shared bool
	// Optimistic says that a shared load fails with [etl.ErrConflict] rather than wait long for a row, so that none deadlock.
	Optimistic bool
	// Deletes says that it also takes turns with the loads of tables that refer to this one.
	Deletes bool
	// Dry says that the load will be rolled back.
	Dry bool
}

// A Start is a load's transaction, and its table as it is once the load has its turn.
type Start struct {
	Transaction
	ID TableID
	// Table is nil if there is none yet.
	Table Table
	// marked says that the ledger knows the table as it is.
	marked bool
}

// A Table is one that exists, as a session found it.
type Table interface {
	Schema() *Schema
	// Column says how the values of a column travel, when they are of the type that c has.
	Column(c *etl.TableColumn, load *etl.Load) *Column
	// NewWriter prepares a load. It is called before the table is cleared.
	NewWriter(ctx context.Context, load *Load) (Writer, error)
	// Removing calls remove, whose statements pass over the table and delete or mark many of its rows.
	Removing(ctx context.Context, remove func() error) error
}

// An Estimator is a [Table] that can tell its size without counting.
type Estimator interface {
	// Estimate returns about how many rows there are, or 0 if that is not known.
	Estimate(ctx context.Context) (int64, error)
}

// A Rechecker is a [Table] that can tell whether anyone else has written since the session last looked.
type Rechecker interface {
	// Recheck calls check, unless the check of this name has passed and only the session's own loads have written since.
	Recheck(ctx context.Context, name string, check func() error) error
}

// An Indexer is a [Table] that can have an index for the time of a transaction, with no other user noticing.
type Indexer interface {
	// IndexReferrer indexes the child's columns of a foreign key, until drop is called or the transaction is rolled back.
	IndexReferrer(ctx context.Context, link *Link) (drop func(context.Context) error, err error)
}

// A Writer applies a load's rows to its table. It may also be an [etl.Flusher].
// [NewWindowWriter] makes one for a database that has round trips.
type Writer interface {
	// Write gives some rows of a batch their outcomes, in file order, and carries those out. Hints has one for each of rows.
	Write(ctx context.Context, b *etl.Batch, rows []int, hints []Hint) error
	// BatchSize is that of [etl.BatchSizer].
	BatchSize() int
	// Close is called once, before the transaction ends.
	Close(ctx context.Context, committing bool) error
}

// Temporary marks an error whose cause may pass, so that the same load may succeed later.
func Temporary(err error) error { return temporary{err} }

type temporary struct{ error }

func (temporary) Temporary() bool { return true }
func (t temporary) Unwrap() error { return t.error }
