package etl

import (
	"context"
	"time"
)

// A Source is where rows come from. Package source has files, readers and rows in memory.
type Source interface {
	Open(ctx context.Context) (Reader, error)
}

// A Reader gives a header, and then the rows in chunks. Its methods are called
// one at a time, and should return promptly once the context of Open has ended.
type Reader interface {
	// Header is called once, first.
	Header(want Want) (Header, error)
	// Next returns the following rows, about size bytes of them, or [io.EOF] once
	// the input has been read whole and found sound. It should do no more than
	// find where a row ends: the rest is the chunk's work, which runs in parallel.
	Next(size int) (Chunk, error)
	Close() error
}

// A Chunk is a run of rows that are yet to be split into cells.
type Chunk interface {
	// Split adds the rows, in order. It runs beside the Split of other chunks and
	// the Next of their reader. An error fails the load.
	Split(rows *Rows) error
}

// A Positioner is a [Reader] that knows how far it is, for [Progress].
type Positioner interface {
	// Position returns the bytes read so far and in all. A total of 0 is unknown.
	Position() (done, total int64)
}

// A Recycler is a [Reader] that can fill the memory of a chunk again.
type Recycler interface {
	// Recycle is called, between calls of Next, for a chunk of whose text nothing has been kept. It is not called for any other.
	Recycle(chunk Chunk)
}

// A Finisher is a [Reader] that checks the input once all rows are read, as against a trailer's count.
type Finisher interface {
	// Finish is told the number of rows that were read. An error fails the load.
	Finish(rows int64) error
}

// A Surveyor is a [Reader] whose rows each name their own fields, as JSON objects do. So that
// one pass will do, its header may have every name that is wanted, and need not have any other.
type Surveyor interface {
	// Survey tells of the rows seen so far: which of the header's fields none of them
	// had, and what other names they had. It is called after Header, and after the last Split.
	Survey() (absent []bool, others []string)
}

// Want tells a [Reader] what a load is looking for, so that it can tell the header from a title.
type Want struct {
	// Headers are those that the table's columns would take, in order.
	Headers []string
	// Others says that any other header would become a column too.
	Others bool
	// AllFields says that the load may read any field, so a [Surveyor]'s header must have them all.
	AllFields bool
}

// A Header describes the rows to come.
type Header struct {
	// Names has a name for each field, as the file spells it.
	Names []string
	// Positional says that the file has no header: Names are blank, and fields go to columns in order.
	Positional bool
	// Line is the header's line in the file, if it has one.
	Line int64
	// SkippedLines counts the lines above the header that were passed over.
	SkippedLines int64
	// PlacedBy is the setting that has decided where the header is, if one has, for an error to name.
	PlacedBy string

	// File and ModTime are the input's name and time, if it has them.
	File    string
	ModTime time.Time
	// Separator is that of delimited text. Reject files use the same.
	Separator string
	// Sheet is the name of the sheet, in a workbook.
	Sheet string
	// Sheets are the names of all its sheets, and IgnoredSheets those of the others that have data.
	Sheets, IgnoredSheets []string
	// JSON says that rows are objects, and that Names join nested keys with __.
	JSON bool
}
