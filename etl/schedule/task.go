package schedule

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// A Task is a job, and when to run it.
type Task struct {
	Job  job.Job
	Plan Plan
	// Resend, if not nil, is called at the start and then once a minute, to deliver
	// the notifications that are still owed. A notify.Sender's Attach returns it.
	Resend func(context.Context) error
}

// Check returns the first mistake in the job or in its plan. It touches nothing.
func (t Task) Check() error {
	if err := t.Job.Check(); err != nil {
		return err
	}
	if t.Job.Location == nil && (t.Plan.timed() || t.Plan.Trigger != nil || t.Plan.Deadline != nil) {
		return errors.New("a job with a schedule, a trigger or a deadline needs a location")
	}
	return t.Plan.Check()
}

// Next returns when [Runner.Step] may next have work for the task, judging by the
// task alone. It is the zero time for a task that never does anything by itself.
func (t Task) Next(now time.Time) time.Time {
	next := t.Plan.nextAfter(t.Job.Zone, now)
	if t.Plan.Trigger != nil {
		next = now.Add(t.Plan.poll())
	}
	if t.catchesUp() {
		next = earliest(next, now.Add(t.Plan.catchUpEvery()))
	}
	if t.Resend != nil {
		next = earliest(next, now.Add(resendEvery))
	}
	return earliest(next, t.Plan.Deadline.times().nextAfter(t.Job.Zone, now))
}

func (t Task) catchesUp() bool {
	return t.Job.Location != nil && slices.ContainsFunc(t.Job.Files, func(f job.File) bool { return f.CatchUp })
}

// earliest returns the earlier of two times. The zero time means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// latest returns the latest of some times.
func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
