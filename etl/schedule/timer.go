package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// startKey is the key of a schedule's [start] in the job's state.
const startKey = "schedule.start.v1"

// A start says from when a schedule's times count. Without it, a first time
// that is missed would be lost, and a new schedule would make up times that it never had.
type start struct {
	Schedule string    `json:"schedule"`
	Since    time.Time `json:"since"`
}

// A timer runs a job at its scheduled times.
type timer struct {
	job     *job.Job
	plan    Plan
	stopped func() bool
	created time.Time

	// started says that the stored start has been compared with the plan.
	started bool
	// The times up to last have been dealt with, and nothing is due before next.
	last, next time.Time
}

func newTimer(j *job.Job, plan Plan, stopped func() bool) *timer {
	return &timer{job: j, plan: plan, stopped: stopped, created: time.Now()}
}

// fire runs the scheduled times that are due. The job sees to it that each runs
// once: under its lock, it refuses a time that has a record.
func (t *timer) fire(ctx context.Context) error {
	if time.Now().Before(t.next) {
		return nil
	}
	last, err := t.doneUntil(ctx)
	if err != nil {
		return err
	}
	due, next, err := t.plan.Due(t.job.Zone, last, time.Now())
	if err != nil {
		return err
	}
	for _, slot := range due {
		if t.stopped() {
			return nil
		}
		if err := t.run(ctx, slot); err != nil {
			return err
		}
		t.last = slot.At
	}
	t.next = next
	return nil
}

// run makes the run of one scheduled time. An error means that the time is still due.
func (t *timer) run(ctx context.Context, slot Slot) error {
	record, err := t.job.Run(ctx, job.Options{Scheduled: slot.At, Date: slot.Date, NoWait: true})
	switch {
	case errors.Is(err, job.ErrAlreadyRun):
	case errors.Is(err, job.ErrInactive):
		if err := t.job.SetLastScheduled(ctx, slot.At); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	case err != nil && (record.ID == "" || ctx.Err() != nil):
		return err
	case worthRetrying(record), record.Status == job.Warning && record.Err != nil:
		// If the destination is what failed, the time has no stored record yet.
		last, err := t.job.LastScheduled(ctx)
		if err != nil || last.Before(slot.At) {
			return fmt.Errorf("%w: %s", errRecorded, record.Error)
		}
	}
	return nil
}

// doneUntil returns the time up to which no scheduled run is due.
func (t *timer) doneUntil(ctx context.Context) (time.Time, error) {
	last, err := t.job.LastScheduled(ctx)
	if err != nil {
		return last, err
	}
	var stored start
	if err := readState(ctx, t.job, startKey, &stored); err != nil {
		return last, err
	}
	// The start is written only once, so that two processes with different schedules do not keep resetting each other.
	if !t.started && stored.Schedule != t.schedule() {
		stored.Since = t.created
		if stored.Schedule == "" && !last.IsZero() {
			stored.Since = last
		}
		if err := t.countFrom(ctx, stored.Since); err != nil {
			return last, err
		}
		t.last = stored.Since
	}
	t.started = true
	return latest(last, stored.Since, t.last), nil
}

// countFrom stores that the times before since do not count. It may be called from any goroutine.
func (t *timer) countFrom(ctx context.Context, since time.Time) error {
	return writeState(ctx, t.job, startKey, start{t.schedule(), since.UTC()})
}

func (t *timer) schedule() string { return t.plan.At + t.plan.Cron + " " + t.job.Zone.String() }
