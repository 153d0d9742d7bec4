package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// An outcome is what became of a task.
type outcome struct {
	task *plan.Task
	// file is nil once it is known not to go in the record.
	file *FileRecord
	// done says that the task has no more need of the file, and unmentioned that nothing came of it that the record lists or counts.
	done, unmentioned bool
	// hashed says that the execution has read the whole file, and gone that its server then removed it.
	hashed, gone bool
}

// A dateRunner carries out the dates of a plan, in order.
type dateRunner struct {
	job      *Job
	loader   *loader
	recorder *recorder
	copies   *copies
	// transactor is nil unless the job is atomic.
	transactor etl.Transactor
	today      time.Time
	// noLocation is why every file is missing, if the location itself is not there.
	noLocation error
	// only is [plan.Request.Only].
	only map[string]source.FileInfo
	// contents has the files that have been begun, and readings how often each of the others may be read, which decides whether it can be streamed.
	contents map[string]*fetch.Content
	readings map[string]int
	// stalled has the tasks that failed for a reason that may pass. What comes after
	// them must wait, or they would be left behind or go in out of order.
	stalled []*plan.Task
}

func (r *dateRunner) run(ctx context.Context, dates []plan.Date) (outcomes []*outcome) {
	r.readings = make(map[string]int)
	for _, date := range dates {
		for _, task := range date.Tasks {
			if task.HasFile() {
				r.readings[task.Info.Name] += len(task.Feed.Loads)
			}
		}
	}
	defer func() {
		for _, content := range r.contents {
			content.Close()
		}
	}()
	for _, date := range dates {
		outcomes = append(outcomes, r.runDate(ctx, date)...)
	}
	return outcomes
}

func (r *dateRunner) runDate(ctx context.Context, date plan.Date) (outcomes []*outcome) {
	complete := r.complete(ctx, date)
	runTasks := func() error {
		for _, task := range date.Tasks {
			o := r.runTask(ctx, task, complete)
			outcomes = append(outcomes, o)
			if o.file.Status == Failed {
				r.loader.halt(o.file.Name, o.file.Err)
			}
			if r.transactor == nil {
				r.settle(o)
			}
		}
		return r.loader.applyRemovals(ctx)
	}
	var err error
	if r.transactor == nil {
		err = runTasks()
	} else {
		err = r.transactor.Atomically(ctx, runTasks)
	}
	r.loader.endDate(ctx, err == nil)
	if r.transactor == nil {
		return outcomes
	}
	if err != nil {
		outcomes = r.undo(ctx, date, outcomes, err)
	}
	for _, o := range outcomes {
		r.settle(o)
	}
	return outcomes
}

// settle drops the record of a file whose loads can no longer change, unless the execution's record is to list it.
func (r *dateRunner) settle(o *outcome) {
	if o.unmentioned || !r.recorder.lists(o.file) {
		o.file = nil
	}
}

// undo fails the loads of a date whose transaction did not commit.
func (r *dateRunner) undo(ctx context.Context, date plan.Date, outcomes []*outcome, err error) []*outcome {
	cause := failure(ctx, during(etl.Write, err))
	for _, task := range date.Tasks[len(outcomes):] {
		// The transaction did not begin.
		o := &outcome{task: task, file: newFileRecord(task)}
		o.file.Status = Failed
		o.file.Failure = cause
		outcomes = append(outcomes, o)
	}
	for _, o := range outcomes {
		o.file.undo(cause)
		o.done = false
		if o.file.Transient {
			r.stalled = append(r.stalled, o.task)
		}
	}
	return outcomes
}

func (r *dateRunner) content(task *plan.Task) *fetch.Content {
	content := r.contents[task.Info.Name]
	if content == nil {
		content = fetch.New(r.job.Location, task.Info)
		content.UseCRC = !r.loader.ledger.Kept()
		content.OnGone = func(ctx context.Context, fetched *io.SectionReader) { r.copies.keep(ctx, task.Info.Name, fetched) }
		r.contents[task.Info.Name] = content
	}
	content.Readings += r.readings[task.Info.Name]
	delete(r.readings, task.Info.Name)
	content.MaxSize = max(content.MaxSize, spec.MaxSize(task.Feed.Settings))
	return content
}

// complete reports whether all the required files of a date are there, inside archives too.
func (r *dateRunner) complete(ctx context.Context, date plan.Date) bool {
	return !slices.ContainsFunc(date.Tasks, (*plan.Task).Lacking) && !slices.ContainsFunc(date.Tasks, func(task *plan.Task) bool {
		if task.HasFile() && len(task.Feed.Entry) > 0 && task.Role != plan.Outdated && r.waitsFor(task) == nil {
			r.loader.findEntry(ctx, task, r.content(task))
		}
		return task.Lacking()
	})
}

func (r *dateRunner) runTask(ctx context.Context, task *plan.Task, complete bool) *outcome {
	o := &outcome{task: task, file: newFileRecord(task)}
	// Catch-up files of an earlier date wait for no plain file.
	held := !complete && task.Role != plan.Outdated && (!task.CatchUp || task.Turn.Equal(r.today))
	switch first := r.waitsFor(task); {
	case task.Role == plan.Absent || task.NoEntry != nil:
		o.file.Optional = !task.Lacking()
		o.file.miss(fmt.Errorf("%w, so nothing of %s was loaded: %w", ErrMissing, pattern.FormatDay(task.Turn), cmp.Or(r.noLocation, r.job.absence(task))))
	case task.Role == plan.MovedAway:
		o.file.skipAll(task)
	case held:
	case first != nil && !r.loader.skipsUnread(ctx, task):
		o.file.fail(ctx, fmt.Errorf("%s waits for %s, which must go in first and failed for a reason that may pass", task.Info.Name, first.Info.Name))
	case task.Role == plan.Outdated:
		r.review(ctx, o)
	default:
		r.load(ctx, o)
	}
	// A file of an earlier date is listed only if something came of it.
	uneventful := o.file.Status == Skipped || (o.file.Status == Missing && r.only == nil)
	o.unmentioned = uneventful && (task.Role == plan.Overdue || task.Role == plan.Outdated)
	o.done = !held && o.file.Status != Failed && !task.Lacking() && (task.Role != plan.Outdated || uneventful)
	if task.HasFile() {
		r.release(o)
	}
	return o
}

// release lets go of what a task needed, so that memory does not grow with the files that are done.
func (r *dateRunner) release(o *outcome) {
	content := r.content(o.task)
	o.hashed = content.Digest() != ""
	o.gone = content.Gone()
	content.EndReadings(len(o.task.Feed.Loads) - len(o.file.Loads))
	if content.Readings <= 0 {
		delete(r.contents, o.task.Info.Name)
	}
	for _, load := range o.task.Feed.Loads {
		r.loader.ledger.Done(o.task.Subject(load))
	}
}

// waitsFor returns the stalled task that must go in before this one, if there is one.
func (r *dateRunner) waitsFor(task *plan.Task) *plan.Task {
	for _, stalled := range r.stalled {
		if task.Role != plan.Outdated && (stalled.Feed == task.Feed || (!stalled.CatchUp && stalled.Feed.Dated() && task.Turn.After(stalled.Turn))) {
			return stalled
		}
	}
	return nil
}

// absence says why a task has no file.
func (j *Job) absence(task *plan.Task) error {
	where := "the location"
	if name, ok := nameOf(j.Location); ok {
		where = name
	}
	if task.Feed.Named() {
		return cmp.Or(task.NoEntry, task.Why, fmt.Errorf("%s is not in %s", task.Info.Name, where))
	}
	return cmp.Or(task.NoEntry, task.Why, fmt.Errorf("no file of %s matches %s", where, task.Info.Name))
}

func (r *dateRunner) load(ctx context.Context, o *outcome) {
	started := false
	for _, load := range o.task.Feed.Loads {
		a := &attempt{task: o.task, load: load, content: r.content(o.task)}
		verdict, err := r.loader.decide(ctx, a)
		record := skippedLoad(load.TableOn(o.task.Day), load.Mode)
		if err != nil || verdict.Action != plan.Skip {
			if !started {
				started = true
				r.recorder.announce(ctx)
				ctx = r.recorder.startFile(ctx, o.file.Name)
			}
			record = r.loader.load(ctx, a, err)
		}
		// A file and its checksum may be in the middle of an upload, but not once a trigger has seen both settle.
		if _, mismatch := errors.AsType[fetch.MismatchError](record.Err); mismatch && r.only != nil {
			record.Transient = false
		}
		o.file.add(record)
		if record.Status == Failed || r.copies.dryRun {
			a.content.FetchRest(ctx)
		}
		a.content.EndReadings(1)
	}
	if started {
		r.recorder.endFile(ctx, *o.file)
	}
	if o.file.Transient {
		r.stalled = append(r.stalled, o.task)
	}
}

// review looks at a file of a date before the last loaded one, which must not load.
func (r *dateRunner) review(ctx context.Context, o *outcome) {
	if o.task.Feed.Optional {
		r.loader.findEntry(ctx, o.task, r.content(o.task))
	}
	for _, load := range o.task.Feed.Loads {
		verdict, err := r.loader.decide(ctx, &attempt{task: o.task, load: load, content: r.content(o.task)})
		if err != nil {
			o.file.fail(ctx, err)
			return
		}
		if verdict.Action == plan.Leave && o.task.NoEntry == nil {
			o.file.Status = Warning
			o.file.Failure = warning(verdict.Reason)
			break
		}
	}
	// If it is what the run is for, even a quiet one tells of it.
	if _, picked := r.only[o.task.Info.Name]; picked && o.file.Status == Warning {
		r.recorder.announce(ctx)
	}
}
