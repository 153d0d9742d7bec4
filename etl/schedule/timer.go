package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// The keys in the job's state of the [start] of its schedule and of its deadline.
const (
	scheduleStartKey = "schedule.start.v1"
	deadlineStartKey = "schedule.deadline.v1"
)

// A start says from when a timer's times count. Without it, a first time
// that is missed would be lost, and a new schedule would make up times that it never had.
type start struct {
	Schedule string    `json:"schedule"`
	Since    time.Time `json:"since"`
}

// A timer acts at recurring times, also at those that passed while no process was running.
// The job sees to it that each is acted on once: under its lock, it refuses a time that it has dealt with.
type timer struct {
	job      *job.Job
	times    Plan
	startKey string
	// lastDone reads the latest time that any process has dealt with.
	lastDone func(context.Context) (time.Time, error)
	// act deals with one time. An error means that the time is still due.
	act     func(context.Context, Slot) error
	created time.Time

	// started says that the stored start has been compared with the times.
	started bool
	// The times up to last have been dealt with, and nothing is to be done before next.
	last, next time.Time
}

func newScheduleTimer(j *job.Job, plan Plan) *timer {
	t := &timer{job: j, times: plan, startKey: scheduleStartKey, lastDone: j.LastScheduled, created: time.Now()}
	t.act = t.runScheduled
	return t
}

func newDeadlineTimer(j *job.Job, deadline *Deadline) *timer {
	t := &timer{job: j, times: deadline.times(), startKey: deadlineStartKey, lastDone: j.LastDeadline, created: time.Now()}
	t.act = t.checkDeadline
	return t
}

// fire acts on the times that are due, oldest first, until stopped says to leave the rest.
func (t *timer) fire(ctx context.Context, stopped func() bool) error {
	if time.Now().Before(t.next) {
		return nil
	}
	last, err := t.doneUntil(ctx)
	if err != nil {
		return err
	}
	t.last = last
	due, next, err := t.times.Due(t.job.Zone, last, time.Now())
	if err != nil {
		return err
	}
	for _, slot := range due {
		if stopped() {
			return nil
		}
		if err := t.act(ctx, slot); err != nil {
			return err
		}
		t.last = slot.At
	}
	t.next = next
	return nil
}

func (t *timer) runScheduled(ctx context.Context, slot Slot) error {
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
		last, err := t.lastDone(ctx)
		if err != nil || last.Before(slot.At) {
			return fmt.Errorf("%w: %s", errRecorded, record.Error)
		}
	}
	return nil
}

func (t *timer) checkDeadline(ctx context.Context, slot Slot) error {
	record, err := t.job.CheckDeadline(ctx, t.times.lastBefore(t.job.Zone, slot.At), slot.At)
	switch {
	case errors.Is(err, job.ErrInactive):
		return t.countFrom(ctx, slot.At)
	case errors.Is(err, job.ErrAlreadyRun), record.ID != "" && ctx.Err() == nil:
		return nil
	}
	return err
}

// doneUntil returns the time up to which nothing is due. Its first call stores the start of times that are new.
func (t *timer) doneUntil(ctx context.Context) (time.Time, error) {
	last, stored, err := t.read(ctx)
	if err != nil {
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
	}
	t.started = true
	return latest(last, stored.Since, t.last), nil
}

// read returns what the destination has: the latest time that was dealt with, and the start.
func (t *timer) read(ctx context.Context) (last time.Time, stored start, err error) {
	last, err = t.lastDone(ctx)
	if err == nil {
		err = readState(ctx, t.job, t.startKey, &stored)
	}
	return last, stored, err
}

// countFrom stores that the times before since do not count. It may be called from any goroutine.
func (t *timer) countFrom(ctx context.Context, since time.Time) error {
	return writeState(ctx, t.job, t.startKey, start{t.schedule(), since.UTC()})
}

func (t *timer) schedule() string { return t.times.At + t.times.Cron + " " + t.job.Zone.String() }
