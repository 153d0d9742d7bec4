package schedule

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// statusTimeout bounds a watchdog's reading of a destination that may not answer.
const statusTimeout = 10 * time.Second

var errStillRunning = errors.New("an execution of the job is still running, and may be waiting for a lock or a server")

// A watchdog reports a deadline that has gone unchecked for [reportAfter]. A check needs the job's lock and
// its destination, so an execution that hangs, or a database that is down, would otherwise silence it.
type watchdog struct {
	task Task

	mu sync.Mutex
	// quietUntil is the time up to which deadlines have been checked or reported, or do not count.
	quietUntil time.Time
}

func newWatchdog(j job.Job, plan Plan) *watchdog {
	return &watchdog{task: Task{Job: j, Plan: plan}, quietUntil: time.Now()}
}

// checked notes that the deadlines up to a time have been dealt with.
func (d *watchdog) checked(until time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.quietUntil = latest(d.quietUntil, until)
}

// nextAlarm returns the first deadline that has not been checked, plus the time that its check may take.
func (d *watchdog) nextAlarm() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	deadline := d.task.Plan.Deadline.times().nextAfter(d.task.Job.Zone, d.quietUntil)
	if deadline.IsZero() {
		return deadline
	}
	return deadline.Add(reportAfter)
}

// watch reports unchecked deadlines until stop is called, which waits for a report that is under way.
func (d *watchdog) watch(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		defer recoverAs(new(error))
		for alarm := d.nextAlarm(); !alarm.IsZero(); alarm = d.nextAlarm() {
			if wait := time.Until(alarm); wait <= 0 {
				d.report(ctx)
			} else if !sleep(wait, stopped) {
				return
			}
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}

// sleep reports whether the whole time passed.
func sleep(d time.Duration, stopped <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-stopped:
		return false
	}
}

// report tells of the last deadline that is overdue, unless the destination shows that it was met.
func (d *watchdog) report(ctx context.Context) {
	overdue := time.Now().Add(-reportAfter)
	d.checked(overdue)
	reading, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := d.task.Status(reading, time.Now())
	if ctx.Err() != nil || (err == nil && status.MissedDeadline.IsZero()) {
		return
	}
	deadline := d.task.Plan.Deadline.times().lastBefore(d.task.Job.Zone, overdue.Add(time.Nanosecond))
	d.task.Job.ReportUnchecked(ctx, deadline, cmp.Or(err, errStillRunning))
}
