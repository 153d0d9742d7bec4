package job

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/redact"
	"github.com/flatfeed/flatfeed/reject"
)

// This file works out the statuses and failures of a record from what happened.

// A record lists only so many files of one status, so that neither memory nor the history grows with the inbox.
var (
	listedInMemory  = map[Status]int{Skipped: 5000, Success: 5000, Warning: 5000, Failed: 5000}
	listedInHistory = map[Status]int{Skipped: 100, Success: 1000}
)

// leavesOut reports whether a file is past the most that are listed, given how many
// of each status have been seen. If so, it counts the file in the record.
func (r *Record) leavesOut(file *FileRecord, seen, most map[Status]int) bool {
	seen[file.Status]++
	switch {
	case most[file.Status] == 0 || seen[file.Status] <= most[file.Status]:
		return false
	case file.Status == Skipped:
		r.UnlistedSkipped++
	case file.Status == Failed:
		r.UnlistedFailed++
	default:
		r.UnlistedLoaded++
	}
	r.UnlistedRows = file.addTo(r.UnlistedRows)
	return true
}

// shortened returns the record as the history keeps it.
func (r Record) shortened() Record {
	files := r.Files
	r.Files = []FileRecord{}
	seen := make(map[Status]int)
	for _, file := range files {
		if !r.leavesOut(&file, seen, listedInHistory) {
			r.Files = append(r.Files, file)
		}
	}
	return r
}

// asJSON is for the values that a job stores, none of which has anything that JSON cannot write.
func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// hasLoaded reports whether any load of the execution committed.
func (r Record) hasLoaded() bool {
	return slices.ContainsFunc(r.loads(), (*LoadRecord).Committed)
}

func (r *Record) loads() (all []*LoadRecord) {
	for _, file := range r.Files {
		for i := range file.Loads {
			all = append(all, &file.Loads[i])
		}
	}
	return all
}

// finish gives the record its end, and the worst status of its files.
func (r *Record) finish() {
	r.Status = Skipped
	r.FinishedAt = now()
	if r.Err != nil {
		r.Status = Failed
	}
	for _, file := range r.Files {
		if file.Status == Missing && !file.Optional {
			file.Status = Failed
		}
		if file.Status == Failed && r.Status != Failed {
			r.Failure = file.Failure
		}
		r.Status = worse(r.Status, file.Status)
	}
}

func worse(a, b Status) Status {
	order := []Status{Skipped, Success, Warning, Failed}
	return order[max(slices.Index(order, a), slices.Index(order, b), 0)]
}

// warning describes an error that is of no stage.
func warning(err error) Failure {
	f := Failure{Error: redact.Error(err), Err: err}
	if mendable, ok := errors.AsType[*etl.SettingError](err); ok {
		f.Setting = mendable.Setting
	}
	return f
}

func failure(ctx context.Context, err error) Failure {
	f := warning(err)
	f.Stage = etl.Retrieve
	if phased, ok := errors.AsType[*etl.Error](err); ok {
		f.Stage = phased.Phase
	}
	lasting := slices.ContainsFunc(lastingErrors, func(target error) bool { return errors.Is(err, target) })
	// A reader touches no file but a temporary one, whose faults are not the content's.
	_, ofDisk := errors.AsType[*fs.PathError](err)
	f.Transient = ctx.Err() != nil || etl.IsFatal(err) || ofDisk || (f.Stage != etl.Validation && !lasting)
	return f
}

// lastingErrors come again with the same file, in whichever stage they are found.
var lastingErrors = []error{etl.ErrTooManyRejects, etl.ErrTooManyRemoved, etl.ErrInvalid, etl.ErrContradiction}

// newFileRecord returns the record of a file of which nothing has come yet.
func newFileRecord(task *plan.Task) *FileRecord {
	entry := task.Entry
	if !task.Input {
		entry = task.Feed.EntryOn(task.Day)
	}
	return &FileRecord{
		Name:     task.Info.Name,
		Entry:    entry,
		Date:     pattern.FormatDay(task.Day),
		Optional: task.Feed.Optional,
		Status:   Skipped,
		Loads:    []LoadRecord{},
	}
}

// miss marks a file as missing, which is an error unless it is optional.
func (f *FileRecord) miss(err error) {
	f.Status = Missing
	if !f.Optional {
		f.Failure = warning(err)
		f.Stage = etl.Retrieve
	}
}

func (f *FileRecord) fail(ctx context.Context, err error) {
	f.Status = Failed
	f.Failure = failure(ctx, err)
}

func (f *FileRecord) add(load LoadRecord) {
	if (load.Status == Failed && f.Status != Failed) || f.Err == nil {
		f.Failure = load.Failure
	}
	f.Transient = f.Transient || load.Transient
	f.Status = worse(f.Status, load.Status)
	f.Seconds += load.Seconds
	f.Loads = append(f.Loads, load)
}

// undo fails the loads that had committed within a transaction that was then rolled back.
func (f *FileRecord) undo(cause Failure) {
	if !slices.ContainsFunc(f.Loads, LoadRecord.Committed) {
		return
	}
	for i := range f.Loads {
		if load := &f.Loads[i]; load.Committed() {
			load.Status = Failed
			load.Stages.Write = Failed
			load.Failure = cause
			load.counters = etl.Counters{Read: load.Read, Unchanged: load.Unchanged, Skipped: load.Skipped, Rejected: load.Rejected, Warned: load.Warned}
			load.Written = 0
			load.TableCreated = false
		}
	}
	if f.Status != Failed {
		f.Status = Failed
		f.Failure = cause
	}
}

// skipAll lists as skipped the task's loads that the file's record lacks.
func (f *FileRecord) skipAll(task *plan.Task) {
	for _, load := range task.Feed.Loads[len(f.Loads):] {
		f.Loads = append(f.Loads, skippedLoad(load.TableOn(task.Day), load.Mode))
	}
}

func skippedLoad(table string, mode etl.Mode) LoadRecord {
	return LoadRecord{
		Table:             table,
		Mode:              mode,
		Status:            Skipped,
		Stages:            Stages{Skipped, Skipped, Skipped},
		TransformFailures: map[string]int64{},
		MissingColumns:    []string{},
		IgnoredColumns:    []string{},
		RejectCounts:      []RejectCount{},
		RejectSamples:     []RejectSample{},
		RejectFiles:       []string{},
		IgnoredSheets:     []string{},
		WarningCounts:     []RejectCount{},
		WarningSamples:    []RejectSample{},
	}
}

func newLoadRecord(ctx context.Context, table string, mode etl.Mode, result etl.Result, err error) LoadRecord {
	l := LoadRecord{
		Table:             table,
		Mode:              mode,
		Status:            warnIf(result.Rejected + result.Warned),
		Stages:            Stages{Success, warnIf(result.Invalid + result.Warned), warnIf(result.Rejected - result.Invalid)},
		counters:          result.Counters,
		Written:           result.Written(),
		HeaderLine:        result.HeaderLine,
		TransformFailures: merged(result.TransformFailures, nil),
		MissingColumns:    append([]string{}, result.MissingColumns...),
		IgnoredColumns:    append([]string{}, result.IgnoredColumns...),
		RejectCounts:      countsOf(result.RejectCounts),
		RejectSamples:     samplesOf(result.Samples),
		RejectExamples:    result.Examples,
		RejectFiles:       append([]string{}, result.RejectFiles...),
		Seconds:           result.Duration.Seconds(),
		TableCreated:      result.TableCreated,
		SkippedLines:      result.SkippedLines,
		IgnoredSheets:     append([]string{}, result.IgnoredSheets...),
		WarningCounts:     countsOf(result.WarningCounts),
		WarningSamples:    samplesOf(result.WarningSamples),
	}
	if result.NotRemoved != "" {
		l.Status = Warning
		l.Stages.Write = Warning
		l.Failure = warning(errors.New(result.NotRemoved))
	}
	if err != nil {
		l.fail(failure(ctx, err))
	}
	return l
}

func (l *LoadRecord) fail(f Failure) {
	l.Status = Failed
	l.Failure = f
	switch {
	case f.Stage == etl.Retrieve:
		l.Stages = Stages{Failed, Skipped, Skipped}
	case f.Stage == etl.Validation:
		l.Stages = Stages{Success, Failed, Skipped}
	case l.Read == 0:
		l.Stages = Stages{Success, Skipped, Failed}
	default:
		l.Stages.Write = Failed
	}
}

func warnIf(rows int64) Status {
	if rows > 0 {
		return Warning
	}
	return Success
}

func countsOf(counts []reject.Count) []RejectCount {
	all := []RejectCount{}
	for _, count := range counts {
		all = append(all, RejectCount{count.Column, count.Code, count.Rows})
	}
	return all
}

func samplesOf(rows []reject.Reject) []RejectSample {
	all := []RejectSample{}
	for _, r := range rows {
		all = append(all, RejectSample{r.Line, r.Column, r.Code, redact.Detail(r), r.Value, r.Cells})
	}
	return all
}
