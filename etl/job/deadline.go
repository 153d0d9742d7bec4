package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

const deadlineLayout = "2006-01-02 15:04"

// CheckDeadline reports a delivery that has not come in time. It loads nothing.
//
// A job with required dated files has met the deadline if those of the deadline's date have loaded.
// Any other has if something has loaded since the previous deadline. The record then has no ID, and the error is nil.
// Otherwise one [Failed] record names what is missing, and is stored and observed like any other; the error is then an [ErrMissing].
//
// Each deadline is dealt with once, by whichever process asks first: it is [ErrAlreadyRun] unless it is
// after [Job.LastDeadline]. It is [ErrBusy] while the job runs, and [ErrInactive] if that is deactivated.
func (j Job) CheckDeadline(ctx context.Context, previous, deadline time.Time) (Record, error) {
	feeds, err := j.check()
	if err != nil {
		return Record{}, err
	}
	if j.Location == nil {
		return Record{}, mistake("location", errNoLocation)
	}
	x := &execution{job: &j, feeds: feeds, today: pattern.DayOf(deadline.In(j.zone())), deadline: deadline}
	record, err := x.run(ctx, etl.NoWait, func(ctx context.Context) error { return x.checkDeadline(ctx, previous) })
	if record.Status == Skipped {
		return Record{}, nil
	}
	return record, err
}

// ReportUnchecked tells the job's observer, with a [Failed] record, that a deadline has passed and cannot be checked.
// The record is not stored, since the cause may be the destination, and [Job.CheckDeadline] is still to be called.
func (j Job) ReportUnchecked(ctx context.Context, deadline time.Time, cause error) {
	local := deadline.In(j.zone())
	recorder := newRecorder(&j, Record{Date: pattern.FormatDay(pattern.DayOf(local)), Deadline: deadline.UTC()})
	ctx = recorder.startTrace(ctx)
	defer recorder.endTrace(ctx)
	err := fmt.Errorf("the deadline of %s has passed, and no delivery is known to have met it: %w", local.Format(deadlineLayout), cause)
	recorder.finish(ctx, during(etl.Write, err))
	_, _ = recorder.conclude(ctx) // the error is the cause
}

// LastDeadline returns the latest deadline that has been dealt with, or the zero time.
func (j Job) LastDeadline(ctx context.Context) (time.Time, error) {
	return withConnIfMade(ctx, &j, func(conn etl.Conn) (time.Time, error) { return readTime(ctx, conn, deadlineKey) })
}

func (x *execution) checkDeadline(ctx context.Context, previous time.Time) error {
	expected := where(x.feeds, func(f *spec.Feed) bool { return !f.Optional && f.Dated() && x.ledger.Kept() })
	if len(expected) == 0 {
		last, err := lastLoaded(ctx, x.conn, false)
		if err != nil {
			return unrecorded{err}
		}
		if last.FinishedAt.After(previous) {
			return nil
		}
		expected = x.feeds
	}
	planner, lister, err := x.newPlanner(ctx)
	if err != nil {
		return unrecorded{err}
	}
	// A location that cannot be listed may be why nothing has come, or may have no bearing on what has loaded.
	unlisted := planner.List(ctx, lister)
	tasks := planner.Unloaded(ctx, expected, x.today)
	if err := cmp.Or(x.ledger.Err(), ctx.Err()); err != nil {
		return unrecorded{err}
	}
	allOptional := !slices.ContainsFunc(tasks, func(task *plan.Task) bool { return !task.Feed.Optional })
	for _, task := range tasks {
		file := newFileRecord(task)
		file.Optional = task.Feed.Optional && !allOptional
		file.miss(fmt.Errorf("the deadline of %s has passed, and %w: %w",
			x.deadline.In(x.job.zone()).Format(deadlineLayout), ErrMissing, cmp.Or(unlisted, x.job.absence(task))))
		x.recorder.add(*file)
	}
	return nil
}
