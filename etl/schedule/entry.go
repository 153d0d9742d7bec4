package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

const (
	// maxSleep is how late a time can fire after the machine slept, or its clock was set.
	maxSleep = time.Minute
	// busyPause is the wait for a job that something else is running.
	busyPause = 2 * time.Second
	// After a fault the wait doubles from minBackoff, or from the poll, up to maxBackoff.
	minBackoff = time.Second
	maxBackoff = 15 * time.Minute
	// patience is how long faults that leave no record may last before a run is made to report them.
	patience = 10 * time.Minute
)

// errRecorded marks a fault that an execution has told of already.
var errRecorded = errors.New("the run failed")

// An entry is a task in a runner, with what this process knows of it.
type entry struct {
	task              Task
	job               job.Job // the task's, with the runner's logger and callback
	log               *slog.Logger
	removed, stopping chan struct{}

	stepping sync.Mutex // guards the rest
	timer    timer
	watcher  watcher
	outage   outage
}

// An outage is a row of steps that failed.
type outage struct {
	since, retry time.Time
	pause        time.Duration
	reported     bool
}

func newEntry(task Task, log *slog.Logger, onRecord func(job.Record)) *entry {
	e := &entry{task: task, job: task.Job, removed: make(chan struct{}), timer: timer{added: time.Now()}}
	e.job.Logger = cmp.Or(task.Job.Logger, log)
	e.log = cmp.Or(log, slog.New(slog.DiscardHandler)).With("job", task.Job.Name)
	e.job.Observe = func(ctx context.Context, record job.Record) {
		if task.Job.Observe != nil {
			task.Job.Observe(ctx, record)
		}
		if onRecord != nil && record.Status != job.Running {
			onRecord(record)
		}
	}
	return e
}

// follow steps until the job is removed or the runner stops.
func (e *entry) follow(ctx context.Context) {
	for !e.ending() {
		next, _ := e.step(ctx)
		if next.IsZero() {
			return
		}
		select {
		case <-time.After(time.Until(next)):
		case <-e.removed:
		case <-e.stopping:
		}
	}
}

func (e *entry) ending() bool { return closed(e.removed) || closed(e.stopping) }

// step does what is due, and returns when to come back: the zero time for never.
func (e *entry) step(ctx context.Context) (time.Time, error) {
	if !e.stepping.TryLock() {
		return time.Now().Add(busyPause), nil
	}
	defer e.stepping.Unlock()
	if time.Now().Before(e.outage.retry) {
		return e.outage.retry, nil
	}
	next, err := e.attempt(ctx)
	switch {
	case err == nil:
		if e.outage.pause > 0 {
			e.log.Info("the job works again")
		}
		e.outage = outage{}
		return next, nil
	case errors.Is(err, job.ErrBusy):
		return time.Now().Add(min(busyPause, e.task.Plan.poll())), nil
	case ctx.Err() != nil:
		return time.Now().Add(busyPause), err
	}
	e.backOff(ctx, err)
	return e.outage.retry, err
}

func (e *entry) attempt(ctx context.Context) (next time.Time, err error) {
	defer survive(&err)
	if e.task.Plan.timed() {
		if err := e.fire(ctx); err != nil {
			return next, err
		}
		next = earliest(e.timer.next, time.Now().Add(maxSleep))
	}
	if e.task.Plan.Trigger == nil && !e.task.catchesUp() {
		return next, nil
	}
	look, err := e.watch(ctx)
	return earliest(next, look), err
}

func (e *entry) backOff(ctx context.Context, err error) {
	o := &e.outage
	now := time.Now()
	least := minBackoff
	if e.task.Plan.Trigger != nil {
		least = e.task.Plan.poll()
	}
	if o.since.IsZero() {
		o.since = now
	}
	o.pause = max(least, min(2*o.pause, maxBackoff))
	o.retry = now.Add(o.pause)
	if e.timer.next.After(now) {
		o.retry = earliest(o.retry, e.timer.next) // a failing catch-up run must not delay a scheduled one
	}
	e.log.Warn("the job will be tried again", "in", o.retry.Sub(now).String(), "error", err)

	// A missing right or a wrong password will not pass by itself.
	overdue := now.Sub(o.since) >= patience || errors.Is(err, fs.ErrPermission)
	if o.reported = o.reported || errors.Is(err, errRecorded); !o.reported && overdue {
		// A run that takes no file meets the same fault, and so tells those who are to be told.
		o.reported = true
		defer survive(new(error))
		_, _ = e.job.Run(ctx, job.Options{Only: []source.FileInfo{}, Quiet: true, NoWait: true})
	}
}

// Next returns when [Runner.Step] may next have work for the task, judging by its
// plan alone. It is the zero time for a task that never runs by itself.
func (t Task) Next(now time.Time) time.Time {
	_, next, _ := t.Plan.Due(t.Job.Zone, now, now)
	if t.Plan.Trigger != nil {
		next = now.Add(t.Plan.poll())
	}
	if t.catchesUp() {
		next = earliest(next, now.Add(t.Plan.catchUpEvery()))
	}
	return next
}

func (t Task) catchesUp() bool {
	return t.Job.Location != nil && slices.ContainsFunc(t.Job.Files, func(f job.File) bool { return f.CatchUp })
}

// earliest takes the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// recall reads the JSON that the job's destination keeps under a key, and leaves v alone if there is none.
func (e *entry) recall(ctx context.Context, key string, v any) error {
	return e.withState(ctx, func(s etl.StateKeeper) error {
		stored, err := s.State(ctx, key)
		if err != nil || stored == "" {
			return err
		}
		return json.Unmarshal([]byte(stored), v)
	})
}

func (e *entry) remember(ctx context.Context, key string, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return e.withState(ctx, func(s etl.StateKeeper) error { return s.SetState(ctx, key, string(text)) })
}

// withState does nothing for a destination that keeps no state: what this process knows must then do.
func (e *entry) withState(ctx context.Context, use func(etl.StateKeeper) error) error {
	conn, err := e.job.Destination.Open(ctx, e.job.Name, etl.Shared)
	if err == nil {
		defer conn.Close()
		if keeper, ok := conn.(etl.StateKeeper); ok {
			err = use(keeper)
		}
	}
	if err != nil {
		return fmt.Errorf("the job's state in its destination: %w", err)
	}
	return nil
}
