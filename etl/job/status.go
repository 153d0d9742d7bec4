package job

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/redact"
	"github.com/flatfeed/flatfeed/reject"
)

// This file works out the statuses and failures of a record from what happened.

// listedSkipped is how many skipped files a stored record lists, so that the history does not grow with the inbox.
const listedSkipped = 100

// stored returns the record's JSON as the history keeps it.
func (r Record) stored() string {
	files := r.Files
	r.Files = []FileRecord{}
	skipped := 0
	for _, file := range files {
		if file.Status == Skipped && file.MovedTo == "" {
			skipped++
			if skipped > listedSkipped {
				r.UnlistedSkipped++
				continue
			}
		}
		r.Files = append(r.Files, file)
	}
	text, _ := json.Marshal(r) // it holds nothing that JSON cannot write
	return string(text)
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
func warning(err error) Failure { return Failure{Error: redact.Error(err), Err: err} }

func failure(ctx context.Context, err error) Failure {
	f := warning(err)
	f.Stage = etl.Retrieve
	if phased, ok := errors.AsType[*etl.Error](err); ok {
		f.Stage = phased.Phase
	}
	lasting := errors.Is(err, etl.ErrTooManyRejects) || errors.Is(err, etl.ErrInvalid) || errors.Is(err, etl.ErrContradiction)
	f.Transient = ctx.Err() != nil || etl.IsFatal(err) || (f.Stage != etl.Validation && !lasting)
	return f
}

func (f *FileRecord) fail(ctx context.Context, err error) {
	f.Status = Failed
	f.Failure = failure(ctx, err)
}

func (f *FileRecord) add(load LoadRecord) {
	if load.Status == Failed && f.Status != Failed {
		f.Failure = load.Failure
	}
	f.Transient = f.Transient || load.Transient
	f.Status = worse(f.Status, load.Status)
	f.Loads = append(f.Loads, load)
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
	}
}

func newLoadRecord(ctx context.Context, table string, mode etl.Mode, result etl.Result, err error) LoadRecord {
	l := LoadRecord{
		Table:             table,
		Mode:              mode,
		Status:            warnIf(result.Rejected),
		Stages:            Stages{Success, warnIf(result.Invalid), warnIf(result.Rejected - result.Invalid)},
		counters:          result.Counters,
		Written:           result.Written(),
		HeaderLine:        result.HeaderLine,
		TransformFailures: laidOver(result.TransformFailures, nil),
		MissingColumns:    append([]string{}, result.MissingColumns...),
		IgnoredColumns:    append([]string{}, result.IgnoredColumns...),
		RejectCounts:      countsOf(result.RejectCounts),
		RejectSamples:     samplesOf(result.Samples),
		RejectExamples:    result.Examples,
		RejectFiles:       append([]string{}, result.RejectFiles...),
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
