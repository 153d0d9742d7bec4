package etl

import (
	"context"
	"errors"
)

// A LedgerEntry is one fact that a job keeps about a table, such as the content
// of a file that went into it. A destination stores it without reading it.
type LedgerEntry struct {
	// Key tells the entry from the table's others, whichever job made them. It is
	// text of at most 600 bytes.
	Key string
	// Value is JSON text.
	Value string
	// Once says that the entry must not replace another: see [LedgerTx].
	Once bool
}

// ErrEntered is the error of a [LedgerEntry] that is to be made once, and is there already.
var ErrEntered = errors.New("the ledger already has this entry")

// A Ledger is a [Conn] that remembers what was loaded, so that each file loads
// exactly once. The transactions of its sinks must be [LedgerTx].
type Ledger interface {
	// ReadLedger returns the values that a table has under these keys, and leaves
	// out the keys that have none. A table that was dropped has none at all.
	ReadLedger(ctx context.Context, table string, keys []string) (map[string]string, error)
}

// A LedgerTx is a [Tx] that commits its table's ledger entries with its rows.
type LedgerTx interface {
	// WriteLedger stores entries, each in place of any other with its key. For one
	// marked Once it returns [ErrEntered] if the key is there, after waiting for
	// any other transaction that has written it. It may be called before Write too.
	WriteLedger(ctx context.Context, entries []LedgerEntry) error
}

// A LedgerPruner is a [Ledger] from which a job can remove the entries that it no longer needs.
type LedgerPruner interface {
	// ScanLedger returns up to limit of a table's entries whose keys start with prefix and are greater than after.
	// Keys are compared and sorted byte by byte.
	ScanLedger(ctx context.Context, table, prefix, after string, limit int) ([]LedgerEntry, error)
	// RemoveLedger removes entries. It is called outside any load.
	RemoveLedger(ctx context.Context, table string, keys []string) error
}

// An Execution is a job's execution record, as a [History] stores it.
type Execution struct {
	// ID is ASCII. Compared byte by byte, that of a later execution is greater.
	ID string
	// Record is JSON text.
	Record string
}

// A History is a [Conn] that keeps the records of its job.
type History interface {
	// AddExecution stores a record, unless one with its ID is there.
	AddExecution(ctx context.Context, e Execution) error
	// Executions returns the newest records whose ID is less than before, newest
	// first, and no more than limit. An empty before starts from the newest of all.
	Executions(ctx context.Context, before string, limit int) ([]Execution, error)
}

// A HistoryPruner is a [History] that can remove old records.
type HistoryPruner interface {
	// PruneExecutions removes the records whose ID is less than before.
	PruneExecutions(ctx context.Context, before string) error
}

// A StateKeeper is a [Conn] that keeps small settings of its job, such as whether it is active.
type StateKeeper interface {
	// State returns the value of a key, or "" if it has none.
	State(ctx context.Context, key string) (string, error)
	// SetState stores a value under a key, which is text of at most 600 bytes. An empty value removes the key.
	SetState(ctx context.Context, key, value string) error
}

// A StateLister is a [StateKeeper] that can list its keys, which a job needs to keep the notifications that it owes.
type StateLister interface {
	// ListState returns the values, by key, of all the keys that start with prefix.
	ListState(ctx context.Context, prefix string) (map[string]string, error)
}

// A Restricter is a [Destination] that cannot do every load, and says so when a job is checked.
type Restricter interface {
	// Restrict returns why the table of this name cannot take a pipeline, and the
	// setting at fault as a definition spells it: table, mode, key, unique,
	// references or max_rows. It touches nothing. The pipeline has no Source or Sink.
	Restrict(table string, p Pipeline) (setting string, err error)
}
