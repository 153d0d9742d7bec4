// Package job loads the files that are delivered to a location into the tables of
// a destination: each exactly once, in the order of their dates, through crashes
// and with two runners at a time.
//
// A [Job] is a plain value. [Job.Run] makes one execution of it and returns its
// [Record]; [Job.Check] finds its mistakes without touching anything.
package job

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// A Job says which files go into which tables. Name, Location, Destination and
// Files are needed; every other field's zero value is its default. No method
// changes it or closes what it holds, and all may be called from several goroutines.
type Job struct {
	// Name is what the ledger, the history, the lock and the reject files go by.
	Name string
	// Location is where files are delivered. A job that is only given an [Input] or pushed rows needs none.
	Location source.Location
	// Destination has the tables. Files load exactly once if its connections are
	// an [etl.Ledger], and otherwise at least once.
	Destination etl.Destination
	// Tables declares tables by name. One that exists needs no declaration, and
	// one that is neither declared nor there is made from the file's header.
	Tables map[string]Table
	// Files are loaded in this order.
	Files []File
	// After is what becomes of a file once it is loaded. The default is to keep it.
	After After
	// Rejects says where refused rows go.
	Rejects Rejects
	// Vars are the values of {{var:X}} and {X}.
	Vars map[string]string
	// Zone is the zone of the run date and of times with no offset. The default is UTC, never the machine's.
	Zone *time.Location
	// Atomic makes all the loads of one date one transaction: if one fails, all do. What
	// an [etl.Sync] removes then waits for the end, and goes in reverse order, children first.
	// The destination's connections must be an [etl.Transactor].
	Atomic bool
	// KeepHistory is how long records and idempotency keys are kept. The default is for ever.
	KeepHistory time.Duration
	// AdHoc says that the job stands for whichever file and mode its caller names this time. A file is
	// then compared with the table's last one whatever its name, loads again under
	// another keyed mode, and may clear the table although it is an [Input].
	AdHoc bool

	// Logger is told of each execution and load. It is never given a cell's value.
	Logger *slog.Logger
	// Progress is called after each batch of a load, on the goroutine that called Run.
	Progress func(Progress)
	// Observe is called when an execution has started, with the status [Running],
	// and again with its final record, once the job's lock has been released. It is
	// called for pushed rows too, but not for a dry run, nor for a quiet run that
	// finds nothing. The execution waits for it, and its context is never cancelled.
	Observe func(ctx context.Context, record Record)
	// Recipients names those who must be told of a final record. Each name is stored
	// with the record, and is in [Job.Owed] until [Job.Delivered] is called, so it must hold no secret.
	Recipients func(Record) []string
	// Tracer follows executions, their files and their loads.
	Tracer Tracer
}

// A Tracer follows a job. Each Start method returns the context for the work inside it, which
// the End method is then given. Package telemetry has one for OpenTelemetry.
type Tracer interface {
	etl.Tracer
	// StartExecution is called for runs, pushes and deadlines.
	StartExecution(ctx context.Context, record Record) context.Context
	// EndExecution is given the final record. An execution that leaves no record ends as [Skipped], with no files.
	EndExecution(ctx context.Context, record Record)
	// StartFile is called for a file that is not skipped, before its first load.
	StartFile(ctx context.Context, name string) context.Context
	// EndFile is called after its last. In an atomic job, the loads may yet be undone.
	EndFile(ctx context.Context, file FileRecord)
}

// A Table declares a table, which is made if it is not there.
type Table struct {
	Columns []etl.Column
	// Key names the key's columns, in order, in place of [etl.Column.Key].
	Key []string
	// MaxRows rejects the rows that would take the table past so many.
	MaxRows int64
}

// A File names files of the location, and says where their rows go.
//
// In Folder, Name, Glob, Entry, Marker, Checksum and the option [source.Sheet], a $ starts a run of
// yyyy yy MM dd HH mm ss: date parts are those of the run date, and time parts match any digits.
// There, and in a load's Table and its values, {{var:X}}, {X}, {{foreach:item}} and
// {{ctx:year}} (or month, day, date) are filled in.
type File struct {
	// Name is the file's name. Exactly one of Name, Regex and Glob is needed.
	Name string
	// Regex matches whole names in the folder, which load in name order. Only the
	// forms with double braces are filled in, as literal text.
	Regex string
	// Glob is Regex with the wildcards of a shell. With a / or ** it reaches into folders,
	// though not into hidden ones, that of After, or that of the reject files.
	Glob string
	// Folder is inside the location. The default is its root.
	Folder string
	// Entry names the file to read inside an archive.
	Entry string
	// Marker makes a file count as there only once its marker is. One that starts with a dot, such
	// as .done, is added to the file's name. Any other is a name in the file's folder, such as _SUCCESS.
	Marker string
	// Checksum is a Marker that holds the file's digest, as sha256sum or md5sum writes it.
	Checksum string
	// ForEach repeats the file for each item.
	ForEach []string
	// DateOffset is added to the run date, in days.
	DateOffset int
	// Optional says that an execution goes on without the file.
	Optional bool
	// CatchUp also takes NAME-00.EXT to NAME-99.EXT, of any date up to the run date. They never clear a table.
	CatchUp bool

	// Options say how the file is written. Name an entry by Entry, not by [source.Entry].
	Options []source.Option
	// NullValues are texts that mean an empty cell.
	NullValues []string
	// Loads each write the file's rows to a table, in this order, as one transaction.
	Loads []Load
}

// A Load writes a file's rows to one table.
type Load struct {
	// Table is looked up in the job's Tables as written, and then as filled in.
	Table string
	Mode  etl.Mode
	// Columns lists those that need more than a match by name. For a declared table they
	// say where values come from and when they are written, and their steps and rules run after
	// those declared. Only a column that is NotStored may have a type, or be one that is not declared.
	//
	// Placeholders are filled in Value, IfEmpty and the table of a Lookup. There, and in
	// the values of Mark, {{ctx:now}} is the start of the execution.
	Columns []etl.Column
	// Scope gives every row these values, by column, and keeps the load to the stored rows that have them.
	// Placeholders are filled in. The ledger goes by scope, and so does the job's lock if all its loads have the same values.
	Scope map[string]string

	// The other fields are those of [etl.Pipeline].
	MaxRejects etl.Limit
	MaxRemoved etl.Limit
	AllowEmpty bool
	Provenance []etl.Provenance
	OnlyListed bool
	MustExist  bool
	Skip       func(etl.Row) bool
	SkipIf     etl.Formula
	Checks     []etl.Check
	Operation  etl.Operations
	Newer      string
	Repeats    etl.Repeats
	Mark       *etl.Marking
}

// An After is what becomes of a file whose loads have all committed or been
// skipped. The zero value keeps the file where it is.
type After struct {
	action action
	folder string
}

type action uint8

const (
	keep action = iota
	rename
	remove
	move
)

// Rename appends .ok and the time of processing to the file's name.
func Rename() After { return After{action: rename} }

// Delete removes the file.
func Delete() After { return After{action: remove} }

// Move moves the file into a folder of the location.
func Move(folder string) After { return After{move, folder} }

// String returns the action as a definition spells it.
func (a After) String() string {
	return [...]string{"keep", "rename", "delete", "move: " + a.folder}[a.action]
}

// Rejects says where a job's reject files go. They are kept in a folder named after the job.
type Rejects struct {
	// Location defaults to the folder "rejects" in the current one.
	Location source.Location
	Layout   reject.Layout
	// Format is that of [reject.Files], such as xlsx.Rejects(). The default is text.
	Format reject.Format
	// Keep is how long the job's reject files stay. The default is for ever.
	Keep time.Duration
}

func (r Rejects) location() source.Location {
	if r.Location == nil {
		return source.Dir("rejects")
	}
	return r.Location
}

// Progress is how far a load has come.
type Progress struct {
	File, Table string
	etl.Progress
}

// Options are the settings of one execution. The zero value is an ordinary run.
type Options struct {
	// Date runs as if today were that day, as its own zone has it. It also lets a
	// file of that day load that had been left behind.
	Date time.Time
	// Vars are laid over the job's.
	Vars map[string]string
	// DryRun does everything and then undoes it, and leaves no trace. It is
	// refused unless the destination's [etl.Capabilities] say that it can undo.
	DryRun bool
	// Force loads the files of the run date even if the ledger has them, and any
	// file that would otherwise fail for fear that it is cut, or would double or remove rows.
	Force bool
	// AcceptHeader loads a file in which a column seems to have been renamed, or is gone and would be emptied.
	AcceptHeader bool
	// CatchUp takes only the numbered catch-up files, and misses none as required.
	CatchUp bool
	// Input is loaded in place of the job's files.
	Input *Input

	// NoWait returns [ErrBusy] rather than wait for another execution of the job. A dry run always waits.
	NoWait bool
	// Quiet leaves no record, and tells no observer, if there is nothing new.
	Quiet bool
	// Only, unless nil, restricts the run to these files, as [Job.Look] found them. One that has
	// changed since is left for later, and a date that is not complete is no failure.
	// One that is dated before the last loaded date loads only if every load is an APPEND,
	// a CREATE_ONLY or a REPLACE_FILE, whatever Date is. Otherwise it is a warning.
	Only []source.FileInfo
	// Scheduled is the time for which a schedule starts the run. Unless Date is
	// set, its day in the job's zone is the run date. Run returns [ErrAlreadyRun] if
	// it is not after [Job.LastScheduled], and moves that forward once its record is
	// stored, unless it was cancelled. Date then lets no file load that was left behind.
	Scheduled time.Time
}

// An Input is a file from outside the job's location. It is never moved. A
// clearing load takes it only with [Options.Force], unless it is a reject file.
// A reject file loads with the run date and the variables of the load that wrote it.
type Input struct {
	// Path is a local file. With Content it is only a name, which gives the
	// format; with no name, that is the format of the job's file.
	Path string
	// Content, if set, is read in place of Path, once.
	Content io.Reader
	// For says which of the job's files it stands for, if there are several: by
	// its position from 1, its Name, Regex or Glob as written, or a table that only it
	// feeds. The default is the one whose name fits, or whose rejects the input holds.
	For string
}
