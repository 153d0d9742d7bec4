package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/rejects"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
)

// An execution is one run or one push. It opens the destination, and makes the parts that do the work.
type execution struct {
	job     *Job
	options Options
	feeds   []*spec.Feed
	today   time.Time

	// These are set once the destination is open.
	conn     etl.Conn
	ledger   *ledger.Ledger
	recorder *recorder
	rejects  *rejects.Folder
}

// An unrecorded error ends an execution without a record.
type unrecorded struct{ error }

// run calls work while the destination is open, and returns what [Job.Run] does.
// An error of work fails the execution, unless it is [unrecorded].
func (x *execution) run(ctx context.Context, access etl.Access, work func(context.Context) error) (Record, error) {
	conn, err := x.job.Destination.Open(ctx, x.job.Name, access)
	if errors.Is(err, ErrBusy) {
		return Record{}, err
	}
	x.recorder = newRecorder(x.job, x.options, x.today)
	if err != nil {
		x.recorder.finish(ctx, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("opening the destination: %w", err)})
	} else if err := x.runOn(ctx, conn, work); err != nil {
		return Record{}, err
	}
	return x.recorder.conclude(ctx)
}

func (x *execution) runOn(ctx context.Context, conn etl.Conn, work func(context.Context) error) error {
	defer func() { x.recorder.warn(ctx, "closing the destination failed", conn.Close()) }()
	x.conn = conn
	x.ledger = ledger.New(x.job.Name, conn)
	x.rejects = &rejects.Folder{
		Location: x.job.Rejects.location(),
		Job:      x.job.Name,
		Layout:   x.job.Rejects.Layout,
		Keep:     x.job.Rejects.Keep,
		DryRun:   x.options.DryRun,
	}
	err := x.admit(ctx)
	if err == nil {
		err = work(ctx)
	}
	if refusal, ok := errors.AsType[unrecorded](err); ok {
		return refusal.error
	}
	x.recorder.finish(ctx, err)
	x.recorder.store(ctx, conn)
	return nil
}

// admit refuses to run a deactivated job, or a scheduled time twice.
func (x *execution) admit(ctx context.Context) error {
	inactive, err := readState(ctx, x.conn, inactiveKey)
	if inactive != "" {
		return unrecorded{ErrInactive}
	}
	if err != nil || x.options.Scheduled.IsZero() {
		return err
	}
	last, err := readTime(ctx, x.conn, scheduledKey)
	if err == nil && !last.Before(x.options.Scheduled) {
		return unrecorded{ErrAlreadyRun}
	}
	history, ok := etl.As[etl.History](x.conn)
	if err != nil || !ok {
		return err
	}
	// A process may have been killed between storing its record and noting its time.
	newest, err := readHistory(ctx, history, "", 1)
	if len(newest) > 0 && newest[0].ScheduledAt.Equal(x.options.Scheduled) && newest[0].Status != Failed {
		return cmp.Or[error](writeTime(ctx, x.conn, scheduledKey, x.options.Scheduled), unrecorded{ErrAlreadyRun})
	}
	return err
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
