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

	// DryRun does the whole load and then undoes it. The counters and rejects are
	// true, and no reject file is written. A sink that cannot undo is refused one.
	DryRun bool
	// MustExist fails the load if the table is not there.
	MustExist bool
	// OnlyListed writes only the key, the scope and Columns. Other headers are ignored.
	OnlyListed bool
	// Mapping says, by column, which header each takes, as an end user chose it from a
	// [Preview]. Unless it is nil, no other header is loaded. If there are Columns, it may name only those and the key.
	Mapping map[string]Pick
	// Scope gives every row these values, by column. The load matches, clears,
	// removes and counts only the stored rows that have them.
	Scope map[string]Value

	// Skip drops the rows for which it is true, whatever faults their other cells
	// have. If it reads a cell that is at fault, the row is rejected.
	// It is called from several goroutines at once.
	Skip func(Row) bool
	// SkipIf is Skip for code that is checked before anything is read, such as an expression.
	SkipIf Formula
	// Checks judge whole rows, after the columns' own rules.
	Checks []Check

	// Operation gives each row its own mode, under [ByRow].
	Operation Operations
	// Newer names a column. A row whose value there is empty, or less than the stored one, is skipped.
	Newer string
	// Repeats says what becomes of a row whose key this load has already taken. The default is [RepeatsLast].
	Repeats Repeats
	// Mark makes [Sync] mark the rows that the file lacks, in place of deleting them.
	Mark *Marking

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

	// MaxRejects fails a load that has more. By default only a clearing load or a sync has a
	// limit, of half its rows. Whatever the limit, a file of ten rows or more fails
	// if none of them passes validation.
	MaxRejects Limit
	// MaxRemoved fails a load that would take more stored rows away. For [Sync] the default is 20%
	// of the rows in scope, or 10 rows if that is more. For a clearing load it bounds
	// the rows cleared less those created, and there is no default.
	MaxRemoved Limit
	// Force lifts MaxRemoved, and its default.
	Force bool
	// AllowEmpty lets a file with no rows clear the table.
	AllowEmpty bool
	// CatchUp says that the input adds to an earlier load, as a reject file is known
	// to by its header: it never clears or removes anything, and never fails for its rejects.
	CatchUp bool

	// Table and OtherTables name this load's table and the others, where one file
	// feeds several. Rejects then say which table refused them, and once corrected go to that one alone.
	Table       string
	OtherTables []string
	// Origin is a word of letters and digits that a reject file keeps with each row, to say
	// which load first refused it. [RejectOrigin] reads it back.
	Origin string
	// SourceName is what [SourceFile] stores, in place of the input's name. For a reject
	// file it is the name of the file that the rows first came in, so that they are replaced with it.
	SourceName string
	// Corrections keeps the rows of a reject file from being appended twice to a table that has no key.
	Corrections Corrections

	// BeforeBegin is called once the header has been matched. Its error fails the load.
	BeforeBegin func(ctx context.Context, load Load) error
	// BeforeCommit is called when only the commit is left, to add to the
	// transaction what must last exactly if the rows do. Its error fails the load.
	BeforeCommit func(ctx context.Context, tx Tx, result Result) error
	// DeferRemoval is given the removal of a [Sync] that has passed MaxRemoved, and must apply it before its
	// [Transactor] commits. By default the load applies it.
	DeferRemoval func(Removal)
	// Progress is called after each batch, on the goroutine that called Run.
	Progress func(Progress)
	// Logger is told when the load begins and ends. It is never given a cell's value.
	Logger *slog.Logger
	// Tracer is told when the load begins and ends.
	Tracer Tracer

	// Workers is the most goroutines that transform and validate. The default is GOMAXPROCS.
	Workers int
	// ChunkSize is about how many bytes of input make a batch. The default is the
	// sink's choice, or else 64 KiB. Neither setting changes the result.
	ChunkSize int
}

// A Pick is the header that a column takes, by its text or its position. The zero Pick is none.
type Pick struct {
	// Header is matched as [Column.From] is.
	Header string `json:"header,omitempty"`
	// Position counts from 1, and tells headers of the same text apart. It is passed over if
	// the file has another text than Header there. The keys of JSON objects have no position.
	Position int `json:"position,omitempty"`
}

// A Check is a rule for a whole row. It has either Func or Rule. A row that fails it is
// rejected as INVALID_FIELD_VALUE. It passes a row if it reads a cell that is already at fault.
type Check struct {
	// Func fails the row by returning an error. It is called from several goroutines at once.
	Func func(Row) error
	// Rule fails the row by giving false. [Null] is undecided, and passes.
	Rule Formula
	// Column is the column that a failure is reported under. It may be empty.
	Column string
	// Message says what was expected. The default is the error of Func, or the text of Rule.
	Message string
	// Warn loads a row that fails, and counts it in [Counters.Warned].
	Warn bool
}

// Operations say how a row of a file of changes names its mode.
type Operations struct {
	// From is the header that has the row's operation, or the name of one of the pipeline's Columns.
	From string
	// Values has the mode for each text: [CreateOnly], [UpdateOnly], [CreateOrUpdate] or [Delete].
	// A row with any other text is rejected.
	Values map[string]Mode
}

// Repeats says what becomes of a row whose key an earlier row of the same load has taken.
type Repeats string

// The ways to treat a repeated key.
const (
	RepeatsLast   Repeats = "last"   // it is applied like any other row
	RepeatsFirst  Repeats = "first"  // it is skipped
	RepeatsReject Repeats = "reject" // it is rejected as DATA_ALREADY_EXISTS
)

// A Marking names the column in which [Sync] marks rows. Its values are read as cells of that column are.
type Marking struct {
	Column string
	// Absent is given to the stored rows that the file lacks. Present is given to every
	// row of the file, and may be [Null]. A row that does not have Present is marked already.
	Absent, Present Value
}

// A Tracer follows loads. Package telemetry has one for OpenTelemetry.
type Tracer interface {
	// StartLoad returns the context in which the load runs.
	StartLoad(ctx context.Context, info LoadInfo) context.Context
	// EndLoad is given that context, and what Run returns. The result's samples have cells, and the error may.
	EndLoad(ctx context.Context, result Result, err error)
}

// LoadInfo describes a load that is about to start.
type LoadInfo struct {
	// Table is [Pipeline.Table], which may be empty.
	Table  string
	Mode   Mode
	DryRun bool
}
