package schedule

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
)

const (
	// recentRecords is how far back in the history a status looks.
	recentRecords = 20
	// runTime is how long after its time a scheduled run may be without a record, and not be overdue.
	runTime = time.Minute
)

// A Status says how a task stands. A record with no ID, or a zero time, means that there is none.
type Status struct {
	Active bool
	// LastExecution is the newest record, and LastLoad the newest that loaded something.
	LastExecution job.Record
	LastLoad      job.Record
	// LastSuccess is the end of the newest execution that loaded something and did not fail.
	// If LastLoad failed, it is looked for in the last 20 executions.
	LastSuccess time.Time
	// Unfinished is the start of the oldest execution that has begun to load and has no record yet. It is still running, or was killed.
	Unfinished time.Time
	// Owed counts the notifications that are stored and not yet delivered.
	Owed int

	// NextRun is the next scheduled time, and NextDeadline the next deadline. An inactive job has neither.
	NextRun      time.Time
	NextDeadline time.Time
	// Overdue is the first scheduled time that is over a minute past and has no record. Either its
	// run is still under way, or no process serves the job.
	Overdue time.Time
	// MissedDeadline is the last deadline, if it was missed and nothing has loaded since.
	MissedDeadline time.Time
}

// Late reports whether a scheduled run is overdue, or a deadline stands missed.
func (s Status) Late() bool { return !s.Overdue.IsZero() || !s.MissedDeadline.IsZero() }

// Status reads how the task stands from its destination, so it is the same in every process, and needs no runner.
func (t Task) Status(ctx context.Context, now time.Time) (Status, error) {
	var s Status
	recent, err := s.readRecords(ctx, t.Job)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return s, err
	}
	s.Active, err = t.Job.Active(ctx)
	if !s.Active {
		return s, err
	}
	s.NextRun = t.Plan.nextAfter(t.Job.Zone, now)
	s.NextDeadline = t.Plan.Deadline.times().nextAfter(t.Job.Zone, now)
	s.Overdue, err = t.overdue(ctx, now)
	if err != nil {
		return s, err
	}
	s.MissedDeadline, err = t.missedDeadline(ctx, now, s.LastLoad, recent)
	return s, err
}

// readRecords fills in what the history has, and returns the recent records, newest first.
func (s *Status) readRecords(ctx context.Context, j job.Job) ([]job.Record, error) {
	// With no Recipients, reading what is owed changes nothing.
	j.Recipients = nil
	owed, err := j.Owed(ctx)
	if err != nil {
		return nil, err
	}
	s.Owed = len(owed)
	unfinished, err := j.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	for _, record := range unfinished {
		s.Unfinished = earliest(s.Unfinished, record.StartedAt)
	}
	recent, err := j.History(ctx, "", recentRecords)
	if err != nil {
		return nil, err
	}
	if len(recent) > 0 {
		s.LastExecution = recent[0]
	}
	s.LastLoad, err = j.LastLoaded(ctx)
	if err != nil && !errors.Is(err, job.ErrNotFound) {
		return nil, err
	}
	candidates := append([]job.Record{s.LastLoad}, recent...)
	if i := slices.IndexFunc(candidates, succeeded); i >= 0 {
		s.LastSuccess = candidates[i].FinishedAt
	}
	return recent, nil
}

func succeeded(record job.Record) bool {
	loaded := func(file job.FileRecord) bool { return slices.ContainsFunc(file.Loads, job.LoadRecord.Committed) }
	return record.Status != job.Failed && slices.ContainsFunc(record.Files, loaded)
}

func (t Task) overdue(ctx context.Context, now time.Time) (time.Time, error) {
	if !t.Plan.timed() {
		return time.Time{}, nil
	}
	timer := newScheduleTimer(&t.Job, t.Plan)
	last, stored, err := timer.read(ctx)
	if err != nil || stored.Schedule != timer.schedule() {
		return time.Time{}, err // no process has served this schedule yet
	}
	first := t.Plan.nextAfter(t.Job.Zone, latest(last, stored.Since))
	if now.Sub(first) <= runTime {
		return time.Time{}, nil
	}
	return first, nil
}

func (t Task) missedDeadline(ctx context.Context, now time.Time, lastLoad job.Record, recent []job.Record) (time.Time, error) {
	if t.Plan.Deadline == nil {
		return time.Time{}, nil
	}
	timer := newDeadlineTimer(&t.Job, t.Plan.Deadline)
	deadline := timer.times.lastBefore(t.Job.Zone, now)
	reported := slices.ContainsFunc(recent, func(r job.Record) bool { return r.Deadline.Equal(deadline) && r.ID > lastLoad.ID })
	if reported {
		return deadline, nil
	}
	checked, stored, err := timer.read(ctx)
	// A deadline that was checked and left no record was met, however long ago the files of its date loaded.
	if !checked.Before(deadline) && (len(recent) < recentRecords || recent[len(recent)-1].StartedAt.Before(deadline)) {
		return time.Time{}, err
	}
	// The service may be down, so that there is no record of it.
	counts := stored.Since.Before(deadline) && (stored.Schedule != "" || lastLoad.ID != "")
	if err != nil || !counts || lastLoad.FinishedAt.After(timer.times.lastBefore(t.Job.Zone, deadline)) {
		return time.Time{}, err
	}
	return deadline, nil
}
