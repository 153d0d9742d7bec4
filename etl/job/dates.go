package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/source"
)

// An outcome is what became of a task.
type outcome struct {
	task *plan.Task
	// content is nil if there is no file.
	content *fetch.Content
	file    FileRecord
	// listed says that the file goes in the record, and done that the task has no more need of it.
	listed, done bool
}

// A dateRunner carries out the dates of a plan, in order.
type dateRunner struct {
	job      *Job
	loader   *loader
	recorder *recorder
	today    time.Time
	// only is [plan.Request.Only].
	only     map[string]source.FileInfo
	contents map[string]*fetch.Content
	// stalled has the tasks that failed for a reason that may pass. What comes after
	// them must wait, or they would be left behind or go in out of order.
	stalled []*plan.Task
}

func (r *dateRunner) run(ctx context.Context, dates []plan.Date) (outcomes []*outcome) {
	// How often a file may be read decides whether it can be streamed.
	for _, date := range dates {
		for _, task := range date.Tasks {
			if task.HasFile() {
				r.content(task).Readings += len(task.Feed.Loads)
			}
		}
	}
	defer func() {
		for _, content := range r.contents {
			content.Close()
		}
	}()
	for _, date := range dates {
		complete := r.complete(ctx, date)
		for _, task := range date.Tasks {
			outcomes = append(outcomes, r.runTask(ctx, task, complete))
		}
	}
	return outcomes
}

func (r *dateRunner) content(task *plan.Task) *fetch.Content {
	content := r.contents[task.Info.Name]
	if content == nil {
		content = fetch.New(r.job.Location, task.Info)
		content.Checksum = !r.loader.ledger.Kept()
		r.contents[task.Info.Name] = content
	}
	return content
}

// complete reports whether all the required files of a date are there, inside archives too.
func (r *dateRunner) complete(ctx context.Context, date plan.Date) bool {
	return !slices.ContainsFunc(date.Tasks, (*plan.Task).Lacking) && !slices.ContainsFunc(date.Tasks, func(task *plan.Task) bool {
		if task.HasFile() && task.Role != plan.Outdated && r.waitsFor(task) == nil {
			r.loader.findEntry(ctx, task, r.content(task))
		}
		return task.Lacking()
	})
}

func (r *dateRunner) runTask(ctx context.Context, task *plan.Task, complete bool) *outcome {
	o := &outcome{task: task, file: FileRecord{
		Name:     task.Info.Name,
		Entry:    task.Feed.EntryOn(task.Day),
		Optional: task.Feed.Optional,
		Status:   Skipped,
		Loads:    []LoadRecord{},
	}}
	if task.HasFile() {
		o.content = r.content(task)
	}
	// Catch-up files of an earlier date wait for no plain file.
	held := !complete && task.Role != plan.Outdated && (!task.CatchUp || task.Turn.Equal(r.today))
	switch first := r.waitsFor(task); {
	case task.Role == plan.Absent || task.NoEntry != nil:
		r.miss(o)
	case task.Role == plan.MovedAway:
		o.file.skipAll(task)
	case held:
	case first != nil:
		o.file.fail(ctx, fmt.Errorf("%s waits for %s, which must go in first and failed for a reason that may pass", task.Info.Name, first.Info.Name))
	case task.Role == plan.Outdated:
		r.review(ctx, o)
	default:
		r.load(ctx, o)
	}
	// A file of an earlier date is listed only if something came of it.
	uneventful := o.file.Status == Skipped || (o.file.Status == Missing && r.only == nil)
	o.listed = !uneventful || (task.Role != plan.Overdue && task.Role != plan.Outdated)
	o.done = !held && o.file.Status != Failed && !task.Lacking() && (task.Role != plan.Outdated || uneventful)
	if o.content != nil {
		o.content.Forgo(len(task.Feed.Loads) - len(o.file.Loads))
	}
	return o
}

// waitsFor returns the stalled task that must go in before this one, if there is one.
func (r *dateRunner) waitsFor(task *plan.Task) *plan.Task {
	for _, stalled := range r.stalled {
		follows := stalled.Feed == task.Feed && (task.Feed.Named() || task.CatchUp)
		if task.Role != plan.Outdated && (follows || (!stalled.CatchUp && task.Turn.After(stalled.Turn))) {
			return stalled
		}
	}
	return nil
}

func (r *dateRunner) miss(o *outcome) {
	task := o.task
	o.file.Status = Missing
	o.file.Optional = !task.Lacking()
	if o.file.Optional {
		return
	}
	where := "the location"
	if named, ok := r.job.Location.(fmt.Stringer); ok {
		where = named.String()
	}
	cause := task.NoEntry
	if cause == nil && task.Feed.Named() {
		cause = fmt.Errorf("%s is not in %s", task.Info.Name, where)
	} else if cause == nil {
		cause = fmt.Errorf("no file of %s matches %s", where, task.Info.Name)
	}
	o.file.Failure = warning(fmt.Errorf("%w, so nothing of %s was loaded: %w", ErrMissing, pattern.FormatDay(task.Turn), cause))
	o.file.Stage = etl.Retrieve
}

func (r *dateRunner) load(ctx context.Context, o *outcome) {
	for _, load := range o.task.Feed.Loads {
		o.file.add(r.loader.load(ctx, o.task, load, o.content))
		o.content.Forgo(1)
	}
	if o.file.Transient && (o.task.Feed.Dated() || o.task.Feed.CatchUp) {
		r.stalled = append(r.stalled, o.task)
	}
}

// review looks at a file of a date before the last loaded one, which must not load.
func (r *dateRunner) review(ctx context.Context, o *outcome) {
	if o.task.Feed.Optional {
		r.loader.findEntry(ctx, o.task, o.content)
	}
	for _, load := range o.task.Feed.Loads {
		verdict, _, err := r.loader.decide(ctx, o.task, load, o.content)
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
