package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	// storeTimeout bounds the storing of a record once its execution has been cancelled.
	storeTimeout = 10 * time.Second
	// listedSkipped is how many skipped files a stored record lists, so that the history does not grow with the inbox.
	listedSkipped = 100
)

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// open begins the record. Since that is done under the lock, IDs are in the order of the executions.
func (x *execution) open() {
	x.record = Record{
		ID: uuid.Must(uuid.NewV7()).String(), Job: x.job.Name, Status: Running, Date: formatDay(x.today),
		DryRun: x.DryRun, ScheduledAt: x.Scheduled.UTC(), StartedAt: now(), Files: []FileRecord{},
	}
}

// start makes the execution known. A quiet one that never calls it leaves no trace.
func (x *execution) start(ctx context.Context) {
	if x.started {
		return
	}
	x.started = true
	x.log(ctx, slog.LevelDebug, "execution started", "date", x.record.Date)
	begun := x.record
	begun.Status = Running
	begun.Failure = Failure{}
	begun.FinishedAt = time.Time{}
	begun.Files = []FileRecord{}
	x.observe(ctx, begun)
}

func (x *execution) observe(ctx context.Context, record Record) {
	if x.job.Observe != nil && !x.DryRun {
		x.job.Observe(context.WithoutCancel(ctx), record)
	}
}

func (x *execution) fail(ctx context.Context, err error) {
	x.start(ctx)
	x.record.Failure = failure(ctx, err)
}

// close gives the record its status.
func (x *execution) close() {
	r := &x.record
	r.Status = Skipped
	r.FinishedAt = now()
	if r.Err != nil {
		r.Status = Failed
	}
	for i := range r.Files {
		file := &r.Files[i]
		status := file.Status
		if status == Missing && !file.Optional {
			status = Failed
		}
		if status == Failed && r.Status != Failed {
			r.Failure = file.Failure
		}
		r.Status = worse(r.Status, status)
	}
}

func worse(a, b Status) Status {
	order := []Status{Skipped, Success, Warning, Failed}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// store adds the record to the history. The loads have committed, so a failure here is only a warning.
func (x *execution) store(ctx context.Context) {
	if x.record.Status == Failed {
		x.start(ctx)
	}
	if x.DryRun {
		return
	}
	cancelled := ctx.Err() != nil
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(storeTimeout, cancel) })()
	var err error
	if history, ok := x.conn.(etl.History); ok && x.started {
		err = history.AddExecution(lasting, etl.Execution{ID: x.record.ID, Record: x.record.stored()})
	}
	if err == nil && x.state != nil && !x.Scheduled.IsZero() && !cancelled {
		err = x.noteScheduled(lasting)
	}
	if r := &x.record; err != nil {
		x.start(ctx)
		x.warn(ctx, "storing the record failed", err)
		if r.Status != Failed {
			err = fmt.Errorf("the loads stand, but the record could not be stored: %w", err)
			r.Status = Warning
			r.Failure = Failure{Error: withoutSecrets(err.Error()), Err: err}
		}
	}
}

// stored returns the record's JSON as the history keeps it.
func (r Record) stored() string {
	skipped := 0
	r.Files = slices.DeleteFunc(slices.Clone(r.Files), func(file FileRecord) bool {
		if file.Status != Skipped || file.MovedTo != "" {
			return false
		}
		skipped++
		return skipped > listedSkipped
	})
	r.UnlistedSkipped += max(skipped-listedSkipped, 0)
	text, _ := json.Marshal(r) // it holds nothing that JSON cannot write
	return string(text)
}

// conclude tells the observer, and returns what Run does.
func (x *execution) conclude(ctx context.Context) (Record, error) {
	r := x.record
	if x.started {
		level := map[Status]slog.Level{Warning: slog.LevelWarn, Failed: slog.LevelError}[r.Status]
		x.log(ctx, level, "execution finished", withError(r.Error, "status", r.Status, "files", len(r.Files))...)
		x.observe(ctx, r)
	} else if x.Quiet {
		r.Status = Skipped
	}
	if r.Status != Failed {
		return r, nil
	}
	// The text is the record's, since errors get logged; errors.Is and As see every cause.
	causes := []error{r.Err}
	for i := range r.Files {
		for _, load := range r.Files[i].Loads {
			causes = append(causes, load.Err)
		}
		causes = append(causes, r.Files[i].Err)
	}
	return r, reworded{r.Error, errors.Join(causes...)}
}

func withError(text string, attributes ...any) []any {
	if text != "" {
		return append(attributes, "error", text)
	}
	return attributes
}

func (x *execution) log(ctx context.Context, level slog.Level, message string, attributes ...any) {
	if x.job.Logger != nil {
		x.job.Logger.Log(ctx, level, message, append([]any{"job", x.job.Name, "execution", x.record.ID}, attributes...)...)
	}
}

func (x *execution) warn(ctx context.Context, message string, err error) {
	x.log(ctx, slog.LevelWarn, message, "error", withoutSecrets(err.Error()))
}

func (x *execution) logLoad(ctx context.Context, file string, load *LoadRecord) {
	x.log(ctx, slog.LevelDebug, "load finished",
		withError(load.Error, "file", file, "table", load.Table, "status", load.Status, "rows", load.Counters().String())...)
}

func phaseOf(err error) etl.Phase {
	if phased, ok := errors.AsType[*etl.Error](err); ok {
		return phased.Phase
	}
	return etl.Retrieve
}

func failure(ctx context.Context, err error) Failure {
	f := Failure{Error: scrubError(err), Stage: phaseOf(err), Err: err}
	lasting := errors.Is(err, etl.ErrTooManyRejects) || errors.Is(err, etl.ErrInvalid) || errors.Is(err, etl.ErrContradiction)
	f.Transient = ctx.Err() != nil || etl.IsFatal(err) || (f.Stage != etl.Validation && !lasting)
	return f
}

func (f *FileRecord) add(load LoadRecord) {
	if load.Status == Failed && f.Status != Failed {
		f.Failure = load.Failure
	}
	f.Transient = f.Transient || load.Transient
	f.Status = worse(f.Status, load.Status)
	f.Loads = append(f.Loads, load)
}

func (f *FileRecord) skipAll(t *task) {
	if len(f.Loads) == 0 {
		for _, target := range t.feed.targets {
			f.Loads = append(f.Loads, skippedLoad(target.tableOn(t.day), target.Mode))
		}
	}
}

func skippedLoad(table string, mode etl.Mode) LoadRecord {
	return LoadRecord{
		Table: table, Mode: mode, Status: Skipped, Stages: Stages{Skipped, Skipped, Skipped},
		TransformFailures: map[string]int64{}, MissingColumns: []string{}, IgnoredColumns: []string{},
		RejectCounts: []RejectCount{}, RejectSamples: []RejectSample{}, RejectFiles: []string{},
	}
}

func loadRecord(ctx context.Context, table string, mode etl.Mode, result etl.Result, err error) LoadRecord {
	l := skippedLoad(table, mode)
	l.Read = result.Read
	l.Created = result.Created
	l.Updated = result.Updated
	l.Deleted = result.Deleted
	l.Unchanged = result.Unchanged
	l.Rejected = result.Rejected
	l.Written = result.Written()
	l.Cleared = result.Cleared
	l.HeaderLine = result.HeaderLine
	if result.TransformFailures != nil {
		l.TransformFailures = result.TransformFailures
	}
	l.MissingColumns = append(l.MissingColumns, result.MissingColumns...)
	l.IgnoredColumns = append(l.IgnoredColumns, result.IgnoredColumns...)
	l.RejectFiles = append(l.RejectFiles, result.RejectFiles...)
	l.RejectExamples = result.Examples
	for _, count := range result.RejectCounts {
		l.RejectCounts = append(l.RejectCounts, RejectCount{count.Column, count.Code, count.Rows})
	}
	for _, r := range result.Samples {
		l.RejectSamples = append(l.RejectSamples, RejectSample{r.Line, r.Column, r.Code, scrubDetail(r), r.Value, r.Cells})
	}

	l.Status = warnIf(result.Rejected)
	l.Stages = Stages{Success, warnIf(result.Invalid), warnIf(result.Rejected - result.Invalid)}
	if err == nil {
		return l
	}
	switch l.Status, l.Failure = Failed, failure(ctx, err); {
	case l.Stage == etl.Retrieve:
		l.Stages = Stages{Failed, Skipped, Skipped}
	case l.Stage == etl.Validation:
		l.Stages.Validation = Failed
		l.Stages.Write = Skipped
	case result.Read == 0:
		l.Stages.Validation = Skipped
		l.Stages.Write = Failed
	default:
		l.Stages.Write = Failed
	}
	return l
}

func warnIf(rejects int64) Status {
	if rejects > 0 {
		return Warning
	}
	return Success
}
