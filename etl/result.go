package etl

import (
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/reject"
)

// Counters account for every row: Read is the sum of the next six.
type Counters struct {
	Read      int64 `json:"read"`
	Created   int64 `json:"created"`
	Updated   int64 `json:"updated"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"`
	Skipped   int64 `json:"skipped"`
	Rejected  int64 `json:"rejected"`
	// Cleared counts the stored rows that a clearing mode removed before it wrote.
	Cleared int64 `json:"cleared"`
	// Removed counts the stored rows that [Sync] deleted or marked, since the file lacks them.
	Removed int64 `json:"removed"`
	// Warned counts the rows that were loaded with a warning.
	Warned int64 `json:"warned"`
}

// Written returns the number of rows that changed the table.
func (c Counters) Written() int64 { return c.Created + c.Updated + c.Deleted + c.Removed }

// LogValue gives a logger each counter as an attribute.
func (c Counters) LogValue() slog.Value {
	return slog.GroupValue(
		slog.Int64("read", c.Read),
		slog.Int64("created", c.Created),
		slog.Int64("updated", c.Updated),
		slog.Int64("deleted", c.Deleted),
		slog.Int64("unchanged", c.Unchanged),
		slog.Int64("skipped", c.Skipped),
		slog.Int64("rejected", c.Rejected),
		slog.Int64("cleared", c.Cleared),
		slog.Int64("removed", c.Removed),
		slog.Int64("warned", c.Warned),
	)
}

// String lists Read, and the other counters that are not zero.
func (c Counters) String() string {
	var parts []string
	for i, counter := range c.LogValue().Group() {
		if n := counter.Value.Int64(); i == 0 || n != 0 {
			parts = append(parts, fmt.Sprintf("%s %d", counter.Key, n))
		}
	}
	return strings.Join(parts, ", ")
}

// A Result is what a load did. After a failure it tells how far the load came,
// and counts nothing as written or cleared, unless the sink cannot undo.
type Result struct {
	Counters
	// Duration is how long the load took.
	Duration time.Duration
	// TableCreated says that the table was not there, and the load made it.
	TableCreated bool
	// NotRemoved says why [Sync] removed nothing, if it could not be sure which rows are gone.
	NotRemoved string
	// DeliveredThrough is set when a load fails and its sink cannot undo. It is the line
	// of the last row that was dealt with, and the counters and rejects cover the rows up to it.
	DeliveredThrough int64

	// HeaderLine is the header's line in the file, or 0 if it has none.
	HeaderLine int64
	// SkippedLines counts the lines that are no rows, such as titles and footers. They are not in Read.
	SkippedLines int64
	// IgnoredSheets are a workbook's other sheets that have data.
	IgnoredSheets []string
	// Unterminated says that the input is text whose last line has no line end, as that of a cut file has none.
	Unterminated bool
	// MissingColumns are the table's columns that the file does not have, and for JSON those of [Load.Inputs] that no row has.
	MissingColumns []string
	// IgnoredColumns are the headers that no column takes.
	IgnoredColumns []string
	// TransformFailures counts, by column, the steps that could not be applied.
	TransformFailures map[string]int64

	// Invalid counts the rejected rows that failed validation, and so never reached the sink.
	Invalid int64
	// RejectCounts has the reasons for rejects, the most frequent first.
	RejectCounts []reject.Count
	// Samples are the first 20 rejects. A cell of over 64 KiB is cut short here.
	Samples []reject.Reject
	// Examples has the first reject for each of the first 100 reasons, however
	// far down the file. Only a malformed row's has Cells.
	Examples []reject.Reject
	// RejectFiles are the names of the reject files in their store.
	RejectFiles []string

	// WarningCounts has the number of rows with a warning by column, the most frequent first.
	WarningCounts []reject.Count
	// WarningSamples are the first 20 rows with a warning.
	WarningSamples []reject.Reject
}

// forgetWrites is for a load that has been rolled back.
func (r *Result) forgetWrites() {
	r.Created = 0
	r.Updated = 0
	r.Deleted = 0
	r.Cleared = 0
	r.Removed = 0
	r.TableCreated = false
}

// Progress is how far a load has come. None of it is committed yet.
type Progress struct {
	Counters
	// Bytes of the input have been loaded, of TotalBytes. Either is 0 if it is not known.
	Bytes, TotalBytes int64
}
