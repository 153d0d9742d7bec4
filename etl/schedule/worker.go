package schedule

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

const (
	// maxSleep is how late a time can fire after the machine slept, or its clock was set.
	maxSleep = time.Minute
	// busyPause is the wait for a job that something else is running.
	busyPause = 2 * time.Second
	// After a failure the wait doubles from minBackoff, or from the poll, up to maxBackoff.
	minBackoff = time.Second
	maxBackoff = 15 * time.Minute
	// resendEvery is how often to look for notifications that are still owed.
	resendEvery = time.Minute
	// reportAfter is how long failures that leave no record may last before a run is made to report them.
	reportAfter = 10 * time.Minute
)

// errRecorded marks a failure that is in an execution's record, and so has been reported.
var errRecorded = errors.New("the run failed")

// A worker runs one task: it does what is due, sleeps, and backs off after a failure.
type worker struct {
	task     Task
	job      *job.Job // the task's, with the runner's logger and callback
	log      *slog.Logger
	removed  chan struct{}
	stopping <-chan struct{}

	stepping   sync.Mutex // guards the rest
	schedule   *timer     // nil with no schedule
	deadline   *timer     // nil with no deadline
	watchdog   *watchdog  // nil with no deadline
	watcher    *watcher   // nil with no trigger and no catch-up files
	outage     outage
	nextResend time.Time
}

// An outage is a series of steps that failed.
type outage struct {
	since    time.Time
	retry    time.Time
	pause    time.Duration
	reported bool
}

func newWorker(task Task, r *Runner) *worker {
	j := task.Job
	j.Logger = cmp.Or(j.Logger, r.Logger)
	j.Observe = func(ctx context.Context, record job.Record) {
		if task.Job.Observe != nil {
			task.Job.Observe(ctx, record)
		}
		if r.OnRecord != nil && record.Status != job.Running {
			r.OnRecord(record)
		}
	}
	w := &worker{
		task:     task,
		job:      &j,
		log:      cmp.Or(r.Logger, slog.New(slog.DiscardHandler)).With("job", j.Name),
		removed:  make(chan struct{}),
		stopping: r.stopping,
	}
	if task.Plan.timed() {
		w.schedule = newScheduleTimer(w.job, task.Plan)
	}
	if task.Plan.Deadline != nil {
		w.deadline = newDeadlineTimer(w.job, task.Plan.Deadline)
		w.watchdog = newWatchdog(j, task.Plan)
	}
	if task.Plan.Trigger != nil || task.catchesUp() {
		w.watcher = newWatcher(w.job, task.Plan, task.catchesUp(), w.stopped)
	}
	return w
}

// loop steps until the job is removed or the runner stops.
func (w *worker) loop(ctx context.Context) {
	for !w.stopped() {
		next, _ := w.step(ctx)
		if next.IsZero() {
			return
		}
		select {
		case <-time.After(time.Until(next)):
		case <-w.removed:
		case <-w.stopping:
		}
	}
}

func (w *worker) stopped() bool { return closed(w.removed) || closed(w.stopping) }

// step does what is due, and returns when to come back: the zero time for never.
func (w *worker) step(ctx context.Context) (time.Time, error) {
	if !w.stepping.TryLock() {
		return time.Now().Add(busyPause), nil
	}
	defer w.stepping.Unlock()
	// An outage of the location holds up neither of the first two: that is when they matter most.
	nextResend, resendErr := w.resend(ctx)
	// A deadline that passed while the service was down is reported before a late load can meet it.
	nextDeadline, deadlineErr := w.checkDeadline(ctx)
	if w.watchdog != nil {
		stop := w.watchdog.watch(ctx)
		defer stop()
	}
	if errors.Is(deadlineErr, job.ErrBusy) {
		return nextDeadline, resendErr
	}
	nextRun, runErr := w.run(ctx)
	return earliest(nextRun, earliest(nextDeadline, nextResend)), errors.Join(runErr, deadlineErr, resendErr)
}

func (w *worker) resend(ctx context.Context) (next time.Time, err error) {
	if w.task.Resend == nil || time.Now().Before(w.nextResend) {
		return w.nextResend, nil
	}
	w.nextResend = time.Now().Add(resendEvery)
	err = recovering(func() error { return w.task.Resend(ctx) })
	if err != nil {
		w.log.Warn("the notifications that are owed could not be read", "error", err)
	}
	return w.nextResend, err
}

func (w *worker) checkDeadline(ctx context.Context) (next time.Time, err error) {
	if w.deadline == nil {
		return next, nil
	}
	err = recovering(func() error { return w.deadline.fire(ctx, w.stopped) })
	w.watchdog.checked(w.deadline.last)
	switch {
	case errors.Is(err, job.ErrBusy):
		return time.Now().Add(busyPause), err
	case err != nil:
		w.log.Warn("the deadline could not be checked", "error", err)
		w.deadline.next = time.Now().Add(maxSleep)
	}
	return earliest(w.deadline.next, time.Now().Add(maxSleep)), err
}

// run makes the runs that are due, unless it is backing off.
func (w *worker) run(ctx context.Context) (time.Time, error) {
	if time.Now().Before(w.outage.retry) {
		return w.outage.retry, nil
	}
	next, err := w.runDue(ctx)
	switch {
	case err == nil:
		if w.outage.pause > 0 {
			w.log.Info("the job works again")
		}
		w.outage = outage{}
		return next, nil
	case errors.Is(err, job.ErrBusy):
		return time.Now().Add(min(busyPause, w.task.Plan.poll())), nil
	case ctx.Err() != nil:
		return time.Now().Add(busyPause), err
	}
	w.backOff(err)
	w.reportOutage(ctx, err)
	return w.outage.retry, err
}

func (w *worker) runDue(ctx context.Context) (next time.Time, err error) {
	defer recoverAs(&err)
	if w.schedule != nil {
		if err := w.schedule.fire(ctx, w.stopped); err != nil {
			return next, err
		}
		next = earliest(w.schedule.next, time.Now().Add(maxSleep))
	}
	if w.watcher == nil {
		return next, nil
	}
	nextPoll, err := w.watcher.poll(ctx)
	return earliest(next, nextPoll), err
}

func (w *worker) backOff(err error) {
	o := &w.outage
	now := time.Now()
	least := minBackoff
	if w.task.Plan.Trigger != nil {
		least = w.task.Plan.poll()
	}
	if o.since.IsZero() {
		o.since = now
	}
	o.pause = max(least, min(2*o.pause, maxBackoff))
	o.retry = now.Add(o.pause)
	if w.schedule != nil && w.schedule.next.After(now) {
		o.retry = earliest(o.retry, w.schedule.next) // a failing catch-up run must not delay a scheduled one
	}
	w.log.Warn("the job will be tried again", "in", o.retry.Sub(now).String(), "error", err)
}

// reportOutage leaves one record of an outage that lasts, so that people are notified.
func (w *worker) reportOutage(ctx context.Context, err error) {
	o := &w.outage
	if errors.Is(err, errRecorded) {
		o.reported = true
	}
	// A missing right or a wrong password will not pass by itself.
	lasting := time.Since(o.since) >= reportAfter || errors.Is(err, fs.ErrPermission)
	if o.reported || !lasting {
		return
	}
	o.reported = true
	// A run that takes no file meets the same failure, and records it.
	defer recoverAs(new(error))
	_, _ = w.job.Run(ctx, job.Options{Only: []source.FileInfo{}, Quiet: true, NoWait: true})
}

func recovering(work func() error) (err error) {
	defer recoverAs(&err)
	return work()
}
