package schedule

import (
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// A Task is a job, and when to run it.
type Task struct {
	Job  job.Job
	Plan Plan
}

// Check returns the first mistake in the job or in its plan. It touches nothing.
func (t Task) Check() error {
	if err := t.Job.Check(); err != nil {
		return err
	}
	if t.Job.Location == nil && (t.Plan.timed() || t.Plan.Trigger != nil) {
		return errors.New("a job with a schedule or a trigger needs a location")
	}
	return t.Plan.Check()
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

// earliest returns the earlier of two times. The zero time means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// latest returns the latest of some times.
func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
