package job

import (
	"fmt"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A Status is how an execution, a file, a load or a stage ended.
type Status string

// The statuses.
const (
	Success Status = "SUCCESS"
	Warning Status = "WARNING" // rejects, warnings, a file left behind, or a failed [After]
	Failed  Status = "FAILED"
	Skipped Status = "SKIPPED" // nothing new, or a stage not reached
	Missing Status = "MISSING" // only of a file
	Running Status = "RUNNING" // only of an execution, as [Job.Observe] first sees it
)

// A Record is what an execution did. Its JSON holds no cell's value and no
// secret, so it can be stored and sent; its counters and lists are always there.
type Record struct {
	// ID is unique, and that of a later execution sorts after it.
	ID  string `json:"id"`
	Job string `json:"job"`
	// Status is the worst of the files'. A missing required file counts as [Failed].
	Status Status `json:"status"`
	// Scope has the values of the loads' scope, if they all have the same.
	Scope string `json:"scope,omitempty"`
	// Date is the run date, as yyyy-MM-dd.
	Date        string    `json:"date"`
	DryRun      bool      `json:"dry_run,omitempty"`
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
	// Deadline is set in the record of a deadline that was missed.
	Deadline   time.Time `json:"deadline,omitzero"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Failure is that of the execution itself, or else of its first failed file.
	Failure
	Files []FileRecord `json:"files"`
	// Waiting has a sentence for each of the first 20 new files that were passed over for want of a marker, unless that made them missing.
	Waiting []string `json:"waiting,omitempty"`
	// Interrupted is the ID of an earlier execution that this one found killed, and stored a record for.
	Interrupted string `json:"interrupted,omitempty"`
	// Files lists at most 5,000 files of one status. In the history it lists at most 100 that were
	// skipped and 1,000 that succeeded. These count the others, and UnlistedRows is the sum of their counters.
	UnlistedSkipped int          `json:"unlisted_skipped,omitempty"`
	UnlistedLoaded  int          `json:"unlisted_loaded,omitempty"`
	UnlistedFailed  int          `json:"unlisted_failed,omitempty"`
	UnlistedRows    etl.Counters `json:"unlisted_rows,omitzero"`
}

// Total returns the sum of the counters of all the loads, those of unlisted files included.
func (r Record) Total() etl.Counters {
	total := r.UnlistedRows
	for _, file := range r.Files {
		total = file.addTo(total)
	}
	return total
}

func (f *FileRecord) addTo(sum etl.Counters) etl.Counters {
	for _, l := range f.Loads {
		sum = etl.Counters{
			Read:      sum.Read + l.Read,
			Created:   sum.Created + l.Created,
			Updated:   sum.Updated + l.Updated,
			Deleted:   sum.Deleted + l.Deleted,
			Unchanged: sum.Unchanged + l.Unchanged,
			Skipped:   sum.Skipped + l.Skipped,
			Rejected:  sum.Rejected + l.Rejected,
			Cleared:   sum.Cleared + l.Cleared,
			Removed:   sum.Removed + l.Removed,
			Warned:    sum.Warned + l.Warned,
		}
	}
	return sum
}

// Duration returns how long the execution took, or 0 if it has not finished.
func (r Record) Duration() time.Duration { return max(r.FinishedAt.Sub(r.StartedAt), 0) }

// A Failure says what went wrong. Its zero value is that nothing did.
type Failure struct {
	Error string    `json:"error,omitempty"`
	Stage etl.Phase `json:"stage,omitempty"`
	// Setting names what would mend it, if one thing would: a setting as a definition spells it,
	// or force, accept_header or date for one of the [Options]. That date is the file's Date.
	Setting string `json:"setting,omitempty"`
	// Transient says that the fault is not in the file's content, as with a lost
	// connection, so that trying again may succeed.
	Transient bool `json:"transient,omitempty"`
	// Err is the error itself, for [errors.Is]. It may hold a cell's value, and is not stored.
	Err error `json:"-"`
}

// Retryable reports whether anything failed that may succeed when tried again with the same files.
func (r Record) Retryable() bool {
	for i := range r.Files {
		if r.Files[i].Transient {
			return true
		}
	}
	return r.Transient
}

// A FileRecord is what became of one file.
type FileRecord struct {
	// Name is the file's path in the location, or for a missing file what was looked for.
	Name string `json:"name"`
	// Entry is the file inside the archive, if the job names one.
	Entry    string `json:"entry,omitempty"`
	Status   Status `json:"status"`
	Optional bool   `json:"optional,omitempty"`
	// Date is the run date that the file is of, as yyyy-MM-dd.
	Date string `json:"date,omitempty"`
	// Seconds is how long its loads took.
	Seconds float64 `json:"seconds,omitempty"`
	// MovedTo is the file's new name, if [After] gave it one.
	MovedTo string `json:"moved_to,omitempty"`
	// Failure is that of the file itself, or else of its first failed load. It also gives the reason for a warning other than rejects.
	Failure
	Loads []LoadRecord `json:"loads"`
}

// A LoadRecord is what one file did to one table.
type LoadRecord struct {
	Table  string   `json:"table"`
	Mode   etl.Mode `json:"mode"`
	Status Status   `json:"status"`
	Stages Stages   `json:"stages"`
	Failure

	// The fields of [etl.Counters], such as Read and Created, are the load's own.
	counters
	// Written is what [etl.Counters.Written] returns.
	Written int64 `json:"written"`

	// Seconds is how long the load took.
	Seconds float64 `json:"seconds"`
	// TableCreated says that the table was not there, and the load made it.
	TableCreated bool `json:"table_created,omitempty"`

	// The fields from here to IgnoredColumns are those of [etl.Result].
	SkippedLines      int64            `json:"skipped_lines"`
	IgnoredSheets     []string         `json:"ignored_sheets"`
	HeaderLine        int64            `json:"header_line"`
	TransformFailures map[string]int64 `json:"transform_failures"`
	MissingColumns    []string         `json:"missing_columns"`
	IgnoredColumns    []string         `json:"ignored_columns"`
	// RejectCounts has the reasons for rejects, the most frequent first.
	RejectCounts []RejectCount `json:"reject_counts"`
	// RejectSamples are the first 20 rejects.
	RejectSamples []RejectSample `json:"reject_samples"`
	// RejectExamples are those of [etl.Result.Examples], values and all. They are not stored.
	RejectExamples []reject.Reject `json:"-"`
	// RejectFiles are paths within the reject location.
	RejectFiles []string `json:"reject_files"`
	// WarningCounts and WarningSamples are the same for the rows that loaded with a warning.
	WarningCounts  []RejectCount  `json:"warning_counts"`
	WarningSamples []RejectSample `json:"warning_samples"`
}

// String gives the table, the mode, the status and the counters, and any error.
func (l LoadRecord) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s, %s; %s", l.Table, l.Mode, l.Status, l.counters, l.Error), "; ")
}

// Committed reports whether the load ran and its rows are in the table.
func (l LoadRecord) Committed() bool { return l.Status == Success || l.Status == Warning }

// Shrank returns how many rows fewer the table has than before the load, counting marked rows as gone. It is 0 if it has no fewer.
func (l LoadRecord) Shrank() int64 { return max(l.Cleared+l.Removed+l.Deleted-l.Created, 0) }

// Counters returns the load's counters as a pipeline has them.
func (l LoadRecord) Counters() etl.Counters { return l.counters }

// counters gives the embedded field a name that is not that of the method.
type counters = etl.Counters

// Stages has the status of each third of a load.
type Stages struct {
	Retrieve   Status `json:"retrieve"`
	Validation Status `json:"validation"`
	Write      Status `json:"write"`
}

// A RejectCount is the number of rows refused for one reason in one column.
type RejectCount struct {
	Column string      `json:"column"`
	Reason reject.Code `json:"reason"`
	Count  int64       `json:"count"`
}

// A RejectSample is one refused row.
type RejectSample struct {
	Line   int64       `json:"line"`
	Column string      `json:"column"`
	Reason reject.Code `json:"reason"`
	// Detail has the row's faults in words, with … in place of any of its cells.
	Detail string `json:"detail"`
	// Value is the cell at fault and Cells the whole row, as sent. Neither is stored.
	Value string   `json:"-"`
	Cells []string `json:"-"`
}
