package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

// startKey is the key of a [start] in the job's state.
const startKey = "schedule.start.v1"

// A start says from when a schedule's times count. Without it, a first time
// that is missed would be lost, and a new schedule would make up times that it never had.
type start struct {
	Schedule string    `json:"schedule"`
	Since    time.Time `json:"since"`
}

// A timer is what this process knows of a job's scheduled times.
type timer struct {
	added time.Time
	// last has been dealt with, and nothing is due before next.
	last, next time.Time
	started    bool
}

// fire runs the scheduled times that are due. That each runs once is the job's
// doing: under its lock, it refuses a time that has a record.
func (e *entry) fire(ctx context.Context) error {
	t := &e.timer
	if time.Now().Before(t.next) {
		return nil
	}
	last, err := e.dealtWith(ctx)
	if err != nil {
		return err
	}
	due, next, err := e.task.Plan.Due(e.job.Zone, last, time.Now())
	if err != nil {
		return err
	}
	for _, slot := range due {
		if e.ending() {
			return nil
		}
		record, err := e.job.Run(ctx, job.Options{Scheduled: slot.At, Date: slot.Date, NoWait: true})
		switch {
		case errors.Is(err, job.ErrAlreadyRun):
		case errors.Is(err, job.ErrInactive):
			if err := e.job.SetLastScheduled(ctx, slot.At); err != nil && !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
		case err != nil && (record.ID == "" || ctx.Err() != nil):
			return err
		case worthRetrying(record), record.Status == job.Warning && record.Err != nil:
			// If the destination is what failed, the time has no record yet, and is still owed.
			if marked, unread := e.job.LastScheduled(ctx); unread != nil || marked.Before(slot.At) {
				return fmt.Errorf("%w: %s", errRecorded, record.Error)
			}
		}
		t.last = slot.At
	}
	t.next = next
	return nil
}

// dealtWith returns the time up to which no scheduled run is owed.
func (e *entry) dealtWith(ctx context.Context) (time.Time, error) {
	last, err := e.job.LastScheduled(ctx)
	if err != nil {
		return last, err
	}
	var s start
	if err := e.recall(ctx, startKey, &s); err != nil {
		return last, err
	}
	// The start is written only once, so that two processes with different schedules do not keep resetting each other.
	if t := &e.timer; !t.started && s.Schedule != e.schedule() {
		s.Since = t.added
		if s.Schedule == "" && !last.IsZero() {
			s.Since = last
		}
		if err := e.restartClock(ctx, s.Since); err != nil {
			return last, err
		}
		t.last = s.Since
	}
	e.timer.started = true
	for _, t := range [...]time.Time{s.Since, e.timer.last} {
		if t.After(last) {
			last = t
		}
	}
	return last, nil
}

func (e *entry) restartClock(ctx context.Context, since time.Time) error {
	return e.remember(ctx, startKey, start{e.schedule(), since.UTC()})
}

func (e *entry) schedule() string {
	return e.task.Plan.At + e.task.Plan.Cron + " " + e.job.Zone.String()
}
