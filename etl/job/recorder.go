package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/redact"
)

// storeTimeout bounds the storing of a record once its execution has been cancelled.
const storeTimeout = 10 * time.Second

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

// A recorder owns the record of one execution. It stores it, and tells the job's logger and observer.
type recorder struct {
	job    *Job
	record Record
	// begun is the record as it was at the start.
	begun Record
	// announced says that the start has been told. A quiet execution that never tells it leaves no trace.
	announced bool
	// replayed says that the record is that of an earlier push.
	replayed bool
	// stored says that the record has committed with its rows.
	stored bool
	// running is what the state has until the record is stored, once notedRunning is set.
	running      runningNote
	notedRunning bool
	// seen counts the files by status.
	seen map[Status]int
}

// newRecorder begins a record. Since that is done under the lock, IDs are in the order of the executions.
func newRecorder(j *Job, begun Record) *recorder {
	begun.ID = uuid.Must(uuid.NewV7()).String()
	begun.Job = j.Name
	begun.Status = Running
	begun.StartedAt = now()
	begun.Files = []FileRecord{}
	return &recorder{job: j, record: begun, begun: begun, running: runningNote{Record: begun}, seen: map[Status]int{}}
}

// occasion returns the scheduled time or the deadline that the execution is for, and the key under which it is noted. The key is "" if there is neither.
func (r *recorder) occasion() (key string, at time.Time) {
	switch {
	case !r.begun.Deadline.IsZero():
		return deadlineKey, r.begun.Deadline
	case !r.begun.ScheduledAt.IsZero():
		return scheduledKey, r.begun.ScheduledAt
	}
	return "", at
}

func (r *recorder) startTrace(ctx context.Context) context.Context {
	if r.job.Tracer == nil {
		return ctx
	}
	return r.job.Tracer.StartExecution(ctx, r.begun)
}

func (r *recorder) endTrace(ctx context.Context) {
	record := r.record
	if !r.announced {
		record = r.begun
		record.finish()
	}
	if r.job.Tracer != nil {
		r.job.Tracer.EndExecution(ctx, record)
	}
}

// startFile returns the context for a file's loads.
func (r *recorder) startFile(ctx context.Context, name string) context.Context {
	if r.job.Tracer == nil {
		return ctx
	}
	return r.job.Tracer.StartFile(ctx, name)
}

func (r *recorder) endFile(ctx context.Context, file FileRecord) {
	if r.job.Tracer != nil {
		r.job.Tracer.EndFile(ctx, file)
	}
}

// startLoad returns the context for one load, however many times its pipeline has to begin.
func (r *recorder) startLoad(ctx context.Context, table string, mode etl.Mode) context.Context {
	if r.job.Tracer == nil {
		return ctx
	}
	return r.job.Tracer.StartLoad(ctx, etl.LoadInfo{Table: table, Mode: mode, DryRun: r.record.DryRun})
}

func (r *recorder) endLoad(ctx context.Context, result etl.Result, err error) {
	if r.job.Tracer != nil {
		r.job.Tracer.EndLoad(ctx, result, err)
	}
}

// noteRunning writes to the job's state, once, that the execution is about to load, so that it gets a record even if the process is killed.
func (r *recorder) noteRunning(ctx context.Context, conn etl.Conn) error {
	if r.notedRunning || r.record.DryRun {
		return nil
	}
	if err := writeState(ctx, conn, runningKey(r.begun.Scope), asJSON(r.running)); err != nil {
		return during(etl.Write, fmt.Errorf("writing the job's state: %w", err))
	}
	r.notedRunning = true
	return nil
}

// noteInterrupted names the killed execution whose record this one has stored.
func (r *recorder) noteInterrupted(ctx context.Context, id string) {
	r.record.Interrupted = id
	r.log(ctx, slog.LevelWarn, "an earlier execution was interrupted", "", "interrupted", id)
}

// noteWaiting lists the files that wait for a marker.
func (r *recorder) noteWaiting(reasons []string) { r.record.Waiting = reasons }

// expect tells the recorder which tables the execution may write to.
func (r *recorder) expect(dates []plan.Date) { r.running.expect(r.job, dates) }

func (r *recorder) id() string { return r.record.ID }

func (r *recorder) startedAt() time.Time { return r.record.StartedAt }

// announce tells that the execution has started, unless that has been told.
func (r *recorder) announce(ctx context.Context) {
	if r.announced {
		return
	}
	r.announced = true
	r.log(ctx, slog.LevelDebug, "execution started", "", "date", r.record.Date)
	r.observe(ctx, r.begun)
}

func (r *recorder) observe(ctx context.Context, record Record) {
	if r.job.Observe != nil && !record.DryRun {
		r.job.Observe(context.WithoutCancel(ctx), record)
	}
}

func (r *recorder) add(file FileRecord) {
	r.record.Files = append(r.record.Files, file)
}

// lists reports whether the record has room for a file, which must then be added. If not, it counts the file.
func (r *recorder) lists(file *FileRecord) bool {
	return !r.record.leavesOut(file, r.seen, listedInMemory)
}

// loadRecord logs a load that has run, and returns its record.
func (r *recorder) loadRecord(ctx context.Context, file, table string, mode etl.Mode, result etl.Result, err error) LoadRecord {
	load := newLoadRecord(ctx, table, mode, result, err)
	r.log(ctx, slog.LevelDebug, "load finished", load.Error, "file", file, "table", table, "status", load.Status, "rows", load.counters, "seconds", load.Seconds)
	return load
}

// finishedWith returns the record as it would be if the execution ended now, with one file.
func (r *recorder) finishedWith(file FileRecord) Record {
	record := r.record
	record.Files = []FileRecord{file}
	record.finish()
	return record
}

// replace takes a finished record in place of the execution's own. Only its own is told to anyone.
func (r *recorder) replace(ctx context.Context, record Record, stored bool) {
	r.stored = stored
	r.replayed = record.ID != r.record.ID
	if !r.replayed {
		r.announce(ctx)
	}
	r.record = record
}

// finish gives the record its status, with an error if the execution itself failed.
func (r *recorder) finish(ctx context.Context, err error) {
	if r.record.Status != Running {
		return
	}
	if err != nil {
		r.record.Failure = failure(ctx, err)
	}
	r.record.finish()
	if r.record.Status == Failed {
		r.announce(ctx)
	}
	if !r.announced {
		r.record.Status = Skipped
	}
}

// store adds the record to the history. The loads have committed, so a failure here is only a warning.
func (r *recorder) store(ctx context.Context, conn etl.Conn) {
	if r.record.DryRun || r.stored {
		return
	}
	cancelled := ctx.Err() != nil
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(storeTimeout, cancel) })()
	var err error
	// A replayed record is stored too, in case its push died before it could.
	if r.announced || (r.replayed && !isStored(lasting, conn, r.record.ID)) {
		err = r.job.storeRecord(lasting, conn, r.record)
	}
	if key, at := r.occasion(); err == nil && key != "" && !cancelled {
		err = writeTime(lasting, conn, key, at)
	}
	if err == nil && r.notedRunning {
		err = writeState(lasting, conn, runningKey(r.record.Scope), "")
	}
	r.warn(ctx, "storing the record failed", err)
	if err != nil && r.record.Status != Failed && !r.replayed {
		r.announce(ctx)
		r.record.Status = Warning
		r.record.Failure = warning(fmt.Errorf("the loads stand, but the record could not be stored: %w", err))
	}
}

// conclude tells the observer, and returns what Run does.
func (r *recorder) conclude(ctx context.Context) (Record, error) {
	record := r.record
	if r.announced {
		level := map[Status]slog.Level{Warning: slog.LevelWarn, Failed: slog.LevelError}[record.Status]
		r.log(ctx, level, "execution finished", record.Error, "status", record.Status, "files", len(record.Files), "seconds", record.Duration().Seconds())
		r.observe(ctx, record)
	}
	if record.Status != Failed {
		return record, nil
	}
	// The text is the record's, since errors get logged; errors.Is and As see every cause.
	causes := []error{record.Err}
	for _, load := range record.loads() {
		causes = append(causes, load.Err)
	}
	for i := range record.Files {
		causes = append(causes, record.Files[i].Err)
	}
	return record, reworded{record.Error, errors.Join(causes...)}
}

func (r *recorder) log(ctx context.Context, level slog.Level, message, errorText string, attributes ...any) {
	if errorText != "" {
		attributes = append(attributes, "error", errorText)
	}
	if r.job.Logger != nil {
		r.job.Logger.Log(ctx, level, message, append([]any{"job", r.job.Name, "execution", r.record.ID}, attributes...)...)
	}
}

// warn logs an error that changes no status. It does nothing with nil.
func (r *recorder) warn(ctx context.Context, message string, err error) {
	if err != nil {
		r.log(ctx, slog.LevelWarn, message, redact.Secrets(err.Error()))
	}
}
