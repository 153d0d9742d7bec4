package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// An execution is one run or one push. It opens the destination, and makes the parts that do the work.
type execution struct {
	job     *Job
	options Options
	feeds   []*spec.Feed
	today   time.Time
	// deadline is set if the execution only checks that deadline.
	deadline time.Time

	// These are set once the destination is open.
	conn     etl.Conn
	ledger   *ledger.Ledger
	recorder *recorder
	rejects  *rejects.Folder
	// noLocation is set if the listing has shown that the location itself is not there.
	noLocation error
}

// An unrecorded error ends an execution without a record.
type unrecorded struct{ err error }

func (e unrecorded) Error() string { return e.err.Error() }
func (e unrecorded) Unwrap() error { return e.err }

// run calls work while the destination is open, and returns what [Job.Run] does.
// An error of work fails the execution, unless it is [unrecorded].
func (x *execution) run(ctx context.Context, access etl.Access, work func(context.Context) error) (Record, error) {
	scope := spec.SharedScope(x.feeds)
	conn, err := open(ctx, x.job.Destination, x.job.Name, scope, access)
	if errors.Is(err, ErrBusy) || (err != nil && !x.deadline.IsZero()) {
		return Record{}, err
	}
	x.recorder = newRecorder(x.job, Record{
		Scope:       scope,
		Date:        pattern.FormatDay(x.today),
		DryRun:      x.options.DryRun,
		ScheduledAt: x.options.Scheduled.UTC(),
		Deadline:    x.deadline.UTC(),
	})
	ctx = x.recorder.startTrace(ctx)
	defer x.recorder.endTrace(ctx)
	if err != nil {
		x.recorder.finish(ctx, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("opening the destination: %w", err)})
	} else if err := x.runOn(ctx, conn, access, work); err != nil {
		return Record{}, err
	}
	return x.recorder.conclude(ctx)
}

// open takes the lock of one scope, if there is a scope and the destination has such locks.
func open(ctx context.Context, destination etl.Destination, job, scope string, access etl.Access) (etl.Conn, error) {
	// A wrapper's own Open is not passed over, since it may do more than what it wraps.
	if opener, ok := destination.(etl.ScopeOpener); ok && scope != "" {
		return opener.OpenScope(ctx, job, scope, access)
	}
	return destination.Open(ctx, job, access)
}

func (j *Job) newLedger(conn etl.Conn) *ledger.Ledger {
	l := ledger.New(j.Name, conn)
	l.AdHoc = j.AdHoc
	return l
}

func (x *execution) runOn(ctx context.Context, conn etl.Conn, access etl.Access, work func(context.Context) error) error {
	defer func() { x.recorder.warn(ctx, "closing the destination failed", conn.Close()) }()
	x.conn = conn
	x.ledger = x.job.newLedger(conn)
	x.rejects = &rejects.Folder{
		Location: x.job.Rejects.location(),
		Job:      x.job.Name,
		Layout:   x.job.Rejects.Layout,
		Format:   x.job.Rejects.Format,
		Keep:     x.job.Rejects.Keep,
		DryRun:   x.options.DryRun,
	}
	err := x.admit(ctx)
	if err == nil && (access == etl.Exclusive || access == etl.NoWait) {
		err = x.finishKilled(ctx)
	}
	if err == nil {
		err = work(ctx)
	}
	if refusal, ok := errors.AsType[unrecorded](err); ok {
		return refusal.err
	}
	x.recorder.finish(ctx, err)
	x.recorder.store(ctx, conn)
	return nil
}

// finishKilled stores the record of the last holder of the lock, if that was killed.
func (x *execution) finishKilled(ctx context.Context) error {
	id, err := x.job.finishKilled(ctx, x.conn, spec.SharedScope(x.feeds))
	if id != "" {
		x.recorder.noteInterrupted(ctx, id)
	}
	return during(etl.Write, err)
}

// admit refuses to run a deactivated job, or a scheduled time or a deadline twice.
func (x *execution) admit(ctx context.Context) error {
	inactive, err := readState(ctx, x.conn, inactiveKey)
	if inactive != "" {
		return unrecorded{ErrInactive}
	}
	key, at := x.recorder.occasion()
	if err != nil || key == "" {
		return err
	}
	last, err := readTime(ctx, x.conn, key)
	if err == nil && !last.Before(at) {
		return unrecorded{ErrAlreadyRun}
	}
	history, ok := etl.As[etl.History](x.conn)
	if err != nil || !ok {
		return err
	}
	// A process may have been killed between storing its record and noting its time.
	newest, err := readHistory(ctx, history, "", 1)
	if len(newest) == 0 || !x.isSettledBy(newest[0]) {
		return err
	}
	if err := writeTime(ctx, x.conn, key, at); err != nil {
		return err
	}
	return unrecorded{ErrAlreadyRun}
}

// isSettledBy reports whether a stored record has dealt with the execution's deadline or scheduled time.
// A scheduled run that failed may have been cancelled, and is made again.
func (x *execution) isSettledBy(record Record) bool {
	sameTime := record.Deadline.Equal(x.deadline) && record.ScheduledAt.Equal(x.options.Scheduled)
	return sameTime && (record.Status != Failed || !x.deadline.IsZero())
}

func (x *execution) newLoader() *loader {
	return &loader{
		job:      x.job,
		rules:    x.job.rules(x.options),
		conn:     x.conn,
		ledger:   x.ledger,
		recorder: x.recorder,
		rejects:  x.rejects,
		parents:  x.newParentMaker(),
	}
}

func (x *execution) newParentMaker() *parentMaker {
	return &parentMaker{job: x.job, feeds: x.feeds, today: x.today, conn: x.conn, present: map[string]bool{}}
}
