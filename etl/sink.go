package etl

import (
	"context"
	"time"
)

// A Sink is where rows go: one table. Package sink has the simple ones, helpers
// for writing your own, and a suite that holds them to this contract.
type Sink interface {
	// Begin starts a load. It makes the table if need be, and does the clearing
	// that the mode asks for. None of that may last unless the load commits.
	Begin(ctx context.Context, load Load) (Tx, error)
}

// A Tx is one load into a [Sink]. Its methods are called from one goroutine:
// Write for each batch in file order, and then exactly one of Commit and Rollback.
type Tx interface {
	// Write applies the rows as if one at a time, and gives each its outcome by
	// [Batch.Decide] or [Batch.Reject]. A row left with none counts as created, or
	// in a keyed mode fails the load. An error is for faults that are no row's.
	Write(ctx context.Context, b *Batch) error
	// Commit makes the load last. If it fails, it leaves nothing behind, or else returns [ErrCommitUnknown].
	Commit(ctx context.Context) error
	// Rollback undoes the load. Its context is never cancelled.
	Rollback(ctx context.Context) error
}

// A Describer is a [Sink] whose table may already exist. Types, lengths and the
// key are then taken from it, and a pipeline that contradicts them fails.
type Describer interface {
	// Describe returns nil if there is no table yet.
	Describe(ctx context.Context) (*Table, error)
}

// A Clearer is a [Tx] that can do the modes that clear. Any other is refused them.
type Clearer interface {
	// Cleared returns the number of stored rows that the load removed before it wrote.
	Cleared() int64
}

// An Encoder is a [Tx] that has its rows turned into bytes in parallel, and finds them in [Batch.Encoded].
type Encoder interface {
	// AppendRow appends one row to b. It is called from several goroutines, beside Write.
	AppendRow(b []byte, row []Value) []byte
}

// A BatchSizer is a [Tx] that wants larger or smaller batches, as one with a round trip for each may.
type BatchSizer interface {
	// BatchSize returns about how many bytes of input make a batch. It is asked again
	// after each Write, and its answer holds for the batches that have yet to be read.
	BatchSize() int
}

// A Load tells a [Sink] what is coming. The sink must not change it.
type Load struct {
	// Mode is [Append] where a clearing mode was given a file that never clears.
	Mode Mode
	// Table is the table as it is to be: the one to create, or the existing one
	// with the pipeline's settings, and with any columns that it is to gain.
	Table Table
	// Columns are those of the table that the rows have, in the rows' order. From
	// is the header that fills each, as the file spells it. The table's other
	// columns keep their stored values, or take their defaults in a new row.
	Columns []TableColumn
	// Key has the positions in Columns of the key. It is empty if the rows have none.
	Key []int
	// MaxRows is the most rows that the table may hold. Zero sets no limit.
	MaxRows int64
	// Zone is the zone in which times with no offset were read.
	Zone *time.Location

	// Header is the input's. [ReplaceFile] clears the rows whose [SourceFile] is its File.
	Header Header
	// RejectFile says that the input is a reject file. Header has only the rows' own names.
	RejectFile bool
}

// Compare returns what a stored row is to an incoming one of the same key. Both
// have the load's Columns, and stored is nil if there is no such row.
func (l *Load) Compare(stored, row []Value) Match {
	if stored == nil {
		return Absent
	}
	for i, v := range row {
		if v != stored[i] && v != Keep && !l.Columns[i].IsProvenance() {
			return Different
		}
	}
	return Same
}
