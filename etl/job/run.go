package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

// Run makes one execution: it waits for the job's lock, finds the files, loads
// those that are new, and stores and returns the record.
//
// The error is nil unless the record's status is [Failed], or there was no
// execution at all: the record then has no ID, and the error is a [*CheckError],
// [ErrInactive], [ErrBusy] or [ErrAlreadyRun]. Rejected rows are no error.
//
// When ctx ends, the load under way rolls back, and the record is still stored.
func (j Job) Run(ctx context.Context, options Options) (Record, error) {
	if len(options.Vars) > 0 {
		vars := make(map[string]string)
		maps.Copy(vars, j.Vars)
		maps.Copy(vars, options.Vars)
		j.Vars = vars
	}
	feeds, err := j.check()
	if err != nil {
		return Record{}, err
	}
	if j.Location == nil && options.Input == nil {
		return Record{}, mistake("location", errNoLocation)
	}
	x := newExecution(&j, options)
	defer x.closeContents()
	if options.Input != nil {
		if err := x.takeInput(ctx, feeds); err != nil {
			return Record{}, err
		}
	}
	access := etl.Exclusive
	if options.DryRun {
		access = etl.DryRun
	} else if options.NoWait {
		access = etl.NoWait
	}
	if err := x.connect(ctx, feeds, access, x.execute); err != nil {
		return Record{}, err
	}
	return x.conclude(ctx)
}

// An execution is one run, or one push.
type execution struct {
	*planner
	Options
	conn   etl.Conn
	record Record

	// given is the task of the Input.
	given    *task
	contents map[string]*content
	// parents has the tables that are known to be there.
	parents map[string]bool
	// newest has each load's [loadEntry.Newest] from before the execution.
	newest map[*target]time.Time
	// cleared has the date in whose turn each table was last replaced, if there is no ledger.
	cleared map[string]time.Time
	// done has the files whose tasks have been carried out, for After.
	done []outcome
	// stalled has the tasks that failed for a reason that may pass. What comes after
	// them by date must wait, or they would be left behind or go in out of order.
	stalled     []*task
	started     bool
	rejectFiles map[string]bool
}

func newExecution(j *Job, options Options) *execution {
	today := time.Now().In(j.zone())
	if !options.Date.IsZero() {
		today = options.Date
	} else if !options.Scheduled.IsZero() {
		today = options.Scheduled.In(j.zone())
	}
	return &execution{
		planner: &planner{job: j, today: dayIn(today)}, Options: options,
		contents: map[string]*content{}, parents: map[string]bool{}, newest: map[*target]time.Time{},
		cleared: map[string]time.Time{}, rejectFiles: map[string]bool{},
	}
}

// connect calls work while the destination is open. Its error means that there is to be no record.
func (x *execution) connect(ctx context.Context, feeds []*feed, access etl.Access, work func(context.Context) error) error {
	conn, err := x.job.Destination.Open(ctx, x.job.Name, access)
	if errors.Is(err, ErrBusy) {
		return err
	}
	x.open()
	if err != nil {
		x.fail(ctx, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("opening the destination: %w", err)})
		x.close()
		return nil
	}
	defer func() {
		if err := conn.Close(); err != nil {
			x.warn(ctx, "closing the destination failed", err)
		}
	}()
	x.conn = conn
	x.planner = newPlanner(x.job, feeds, conn, x.today)
	if err := x.admit(ctx); errors.Is(err, ErrInactive) || errors.Is(err, ErrAlreadyRun) {
		return err
	} else if err != nil {
		x.fail(ctx, &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the job's state: %w", err)})
		x.close()
		x.store(ctx)
		return nil
	}
	return work(ctx)
}

func (x *execution) admit(ctx context.Context) error {
	if x.state == nil {
		return nil
	}
	if inactive, err := x.state.State(ctx, inactiveKey); err != nil || inactive != "" {
		return cmp.Or(err, ErrInactive)
	}
	if x.Scheduled.IsZero() {
		return nil
	}
	stored, err := x.state.State(ctx, scheduledKey)
	if last, _ := time.Parse(time.RFC3339Nano, stored); !last.Before(x.Scheduled) {
		return ErrAlreadyRun
	}
	// A process may have been killed between storing its record and noting its time.
	if history, ok := x.conn.(etl.History); ok && err == nil {
		var newest []Record
		if newest, err = readHistory(ctx, history, "", 1); len(newest) > 0 && newest[0].ScheduledAt.Equal(x.Scheduled) && newest[0].Status != Failed {
			return cmp.Or(x.noteScheduled(ctx), ErrAlreadyRun)
		}
	}
	return err
}

func (x *execution) noteScheduled(ctx context.Context) error {
	return x.state.SetState(ctx, scheduledKey, x.Scheduled.UTC().Format(time.RFC3339Nano))
}

func (x *execution) execute(ctx context.Context) error {
	if !x.Quiet {
		x.start(ctx)
	}
	rounds, err := x.rounds(ctx)
	if err != nil {
		x.fail(ctx, err)
	}
	x.expect(rounds)
	for _, r := range rounds {
		x.play(ctx, r)
	}
	x.closeContents()
	if !x.DryRun {
		x.afterAll(ctx)
		x.prune(ctx)
	}
	x.close()
	x.store(ctx)
	return nil
}

func (x *execution) rounds(ctx context.Context) (rounds []round, err error) {
	if x.given != nil {
		return []round{{x.today, []*task{x.given}}}, nil
	}
	if x.loaded, err = x.ledger.span(ctx, x.feeds, x.today); err != nil {
		return nil, err
	}
	surveyor := surveyor{job: x.job, today: x.today, loaded: x.loaded}
	if x.found, err = surveyor.survey(ctx, x.feeds); err == nil && len(x.found) == 0 && !slices.ContainsFunc(x.feeds, x.requires) {
		err = surveyor.checkRoot(ctx)
	}
	if err != nil {
		return nil, &etl.Error{Phase: etl.Retrieve, Err: err}
	}
	x.wantEntries()
	x.picked = make(map[string]bool, len(x.Only))
	for _, file := range x.Only {
		x.picked[file.Name] = true
	}
	rounds, err = x.plan(ctx, x.CatchUp, !x.Date.IsZero() && x.Only == nil && x.Scheduled.IsZero())
	if x.Only != nil {
		restrict(rounds, x.Only)
	}
	return rounds, err
}

func (x *execution) requires(f *feed) bool { return !f.Optional && !x.CatchUp }

// expect counts how often each file may be read, which decides whether it can be streamed.
func (x *execution) expect(rounds []round) {
	for _, r := range rounds {
		for _, t := range r.tasks {
			if t.role == absent || t.role == movedOff {
				continue
			}
			c := x.contents[t.Name]
			if c == nil {
				c = &content{info: t.FileInfo, name: t.Name, location: x.job.Location}
				x.contents[t.Name] = c
			}
			c.readings += len(t.feed.targets)
			if c.hash == nil {
				c.hash = newHash(x.ledger.kept())
			}
		}
	}
}

func (x *execution) closeContents() {
	for _, c := range x.contents {
		c.close()
	}
}
