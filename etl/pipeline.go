// Package etl loads rows from a [Source] into a [Sink]: a [Pipeline] passes each
// cell through its column's [Transformer] and [Validator], writes the rows by a
// [Mode], and hands back those that it refuses.
//
// Every row is accounted for, and the table, the counters and the rejects are what
// applying the rows one at a time, top to bottom, would give. A load is all or nothing.
//
// The work itself is parallel: one goroutine cuts the input into chunks, several
// split, transform, validate and encode them, and the caller's writes them in
// order. Only a few chunks are in flight, so memory does not grow with the input.
package etl

import (
	"context"
	"log/slog"
	"time"

	"github.com/flatfeed/flatfeed/reject"
)

// A Pipeline is one load. Source, Mode and Sink are needed; every other field's
// zero value is its default. Run does not change it, so it may be run again.
type Pipeline struct {
	Source Source
	// Columns declare a new table. With none, the header does, and all is text.
	// For a table that exists, list only the columns that need more than a match by name.
	Columns []Column
	Mode    Mode
	Sink    Sink
	// Rejects takes the refused rows. With none, [Result] still counts them and has the first few.
	Rejects reject.Output

	// KeepUnlisted gives a new table the headers that Columns do not take, as text.
	KeepUnlisted bool
	// Key names the key's columns, for a key whose order is not that of Columns. It replaces [Column.Key].
	Key []string
	// MaxRows rejects the rows that would take the table past so many.
	MaxRows int64
	// Provenance adds columns that say where each row came from. [ReplaceFile] adds all of them.
	Provenance []Provenance
	// NullValues are texts that mean an empty cell, such as \N.
	NullValues []string
	// Zone is the zone of times with no offset. The default is UTC, never the machine's.
	Zone *time.Location
	// RunDate is the day that the load runs for, which places two-digit years. The default is today.
	RunDate time.Time

	// MaxRejects fails a load that has more. By default only a clearing load has a
	// limit, of half its rows. Whatever the limit, a file of ten rows or more fails
	// if none of them passes validation.
	MaxRejects Limit
	// AllowEmpty lets a file with no rows clear the table.
	AllowEmpty bool
	// CatchUp says that the input adds to an earlier load, as a reject file is known
	// to by its header: it never clears anything, and never fails for its rejects.
	CatchUp bool

	// Table and OtherTables name this load's table and the others, where one file
	// feeds several. Rejects then say which table refused them, and once corrected go to that one alone.
	Table       string
	OtherTables []string

	// BeforeBegin is called once the header has been matched. Its error fails the load.
	BeforeBegin func(ctx context.Context, load Load) error
	// BeforeCommit is called when only the commit is left, to add to the
	// transaction what must last exactly if the rows do. Its error fails the load.
	BeforeCommit func(ctx context.Context, tx Tx, result Result) error
	// Progress is called after each batch, on the goroutine that called Run.
	Progress func(Progress)
	// Logger is told when the load begins and ends. It is never given a cell's value.
	Logger *slog.Logger

	// Workers is the most goroutines that transform and validate. The default is GOMAXPROCS.
	Workers int
	// ChunkSize is about how many bytes of input make a batch. The default is the
	// sink's choice, or else 64 KiB. Neither setting changes the result.
	ChunkSize int
}
