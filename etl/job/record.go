package job

import (
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/reject"
)

// A Status is how an execution, a file, a load or a stage ended.
type Status string

// The statuses.
const (
	Success Status = "SUCCESS"
	Warning Status = "WARNING" // rejects, a file left behind, or a failed [After]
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
	// Date is the run date, as yyyy-MM-dd.
	Date        string    `json:"date"`
	DryRun      bool      `json:"dry_run,omitempty"`
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
	StartedAt   time.Time `json:"started_at"`
	FinishedAt  time.Time `json:"finished_at,omitzero"`
	// Failure is that of the execution itself, or else of its first failed file.
	Failure
	Files []FileRecord `json:"files"`
	// UnlistedSkipped counts the skipped files that the history leaves out of Files: those past the first 100.
	UnlistedSkipped int `json:"unlisted_skipped,omitempty"`
}

// A Failure says what went wrong. Its zero value is that nothing did.
type Failure struct {
	Error string    `json:"error,omitempty"`
	Stage etl.Phase `json:"stage,omitempty"`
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
}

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
