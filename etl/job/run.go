package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/fetch"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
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
	if options.DryRun && j.Destination != nil && !etl.CapabilitiesOf(j.Destination).Undo {
		return Record{}, mistake("destination", errors.New("it does not say that it can undo a load, which a dry run needs"))
	}
	if options.Input != nil {
		return j.runInput(ctx, options)
	}
	j.Vars = merged(j.Vars, options.Vars)
	feeds, err := j.check()
	if err != nil {
		return Record{}, err
	}
	if j.Location == nil {
		return Record{}, mistake("location", errNoLocation)
	}
	x := &execution{job: &j, options: options, feeds: feeds, today: options.runDate(j.zone())}
	return x.run(ctx, options.access(), x.loadLocation)
}

// merged returns a new map with the entries of both.
func merged[V any](below, above map[string]V) map[string]V {
	both := make(map[string]V)
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}

func (o *Options) runDate(zone *time.Location) time.Time {
	switch {
	case !o.Date.IsZero():
		return pattern.DayOf(o.Date)
	case !o.Scheduled.IsZero():
		return pattern.DayOf(o.Scheduled.In(zone))
	}
	return pattern.DayOf(time.Now().In(zone))
}

func (o *Options) access() etl.Access {
	switch {
	case o.DryRun:
		return etl.DryRun
	case o.NoWait:
		return etl.NoWait
	}
	return etl.Exclusive
}

func (o *Options) request() plan.Request {
	request := plan.Request{CatchUp: o.CatchUp, DateNamed: !o.Date.IsZero() && o.Only == nil && o.Scheduled.IsZero()}
	if o.Only != nil {
		request.Only = make(map[string]source.FileInfo)
	}
	for _, info := range o.Only {
		request.Only[info.Name] = info
	}
	return request
}

// rules returns the settings that bear on whether a file loads.
func (j *Job) rules(options Options) plan.Options {
	return plan.Options{Job: j.Name, Force: options.Force, AcceptHeader: options.AcceptHeader, AdHoc: j.AdHoc, Moves: j.After.action != keep}
}

// loadLocation finds the job's files, and loads those that are new.
func (x *execution) loadLocation(ctx context.Context) error {
	planner, lister, err := x.newPlanner(ctx)
	if err != nil {
		return err
	}
	if !x.options.Quiet {
		x.recorder.announce(ctx)
	}
	err = planner.List(ctx, lister)
	if err != nil {
		return err
	}
	if len(planner.Found) == 0 {
		x.noLocation = lister.CheckRoot(ctx)
	}
	// A required file will be reported as missing. Without one, nothing else would tell of a location that is not there.
	requires := !x.options.CatchUp && slices.ContainsFunc(x.feeds, func(f *spec.Feed) bool { return !f.Optional })
	if x.noLocation != nil && !requires {
		return x.noLocation
	}
	dates, err := planner.Plan(ctx, x.options.request())
	if err != nil {
		return err
	}
	waiting, err := planner.Waiting(ctx, dates)
	if err != nil {
		return err
	}
	x.recorder.noteWaiting(waiting)
	return x.loadDates(ctx, dates, map[string]*fetch.Content{}, planner.Found.Uses())
}

func (x *execution) newPlanner(ctx context.Context) (*plan.Planner, *listing.Lister, error) {
	planner := &plan.Planner{Feeds: x.feeds, Ledger: x.ledger, Options: x.job.rules(x.options), Today: x.today}
	return planner, x.job.newLister(x.today), resolveTables(ctx, x.conn, x.feeds, x.today)
}

func (j *Job) newLister(today time.Time) *listing.Lister {
	lister := &listing.Lister{Location: j.Location, Today: today, Ignore: j.isDestination, Closed: j.rejectFolders()}
	if j.After.action == move {
		lister.Closed = append(lister.Closed, spec.CleanFolder(j.After.folder))
	}
	return lister
}

// loadDates carries out a plan, acts on the files that are done with, and puts them in the record.
// Found is nil for a file from outside the location.
func (x *execution) loadDates(ctx context.Context, dates []plan.Date, contents map[string]*fetch.Content, found listing.Uses) error {
	runner := &dateRunner{job: x.job, loader: x.newLoader(), recorder: x.recorder, today: x.today, only: x.options.request().Only, contents: contents}
	runner.noLocation = x.noLocation
	runner.copies = &copies{job: x.job, recorder: x.recorder, dryRun: x.options.DryRun, kept: map[string]keptCopy{}}
	if x.job.Atomic {
		var ok bool
		if runner.transactor, ok = etl.As[etl.Transactor](x.conn); !ok {
			return unrecorded{mistake("atomic", errors.New("the destination cannot commit several loads as one"))}
		}
	}
	x.recorder.expect(dates)
	// The note cannot wait for the first load. Recipients who were told of the start must be told of
	// a kill, and a note that was written inside an atomic job's transaction could be rolled back.
	if x.job.Atomic || (x.job.Recipients != nil && !x.options.Quiet) {
		if err := x.recorder.noteRunning(ctx, x.conn); err != nil {
			return err
		}
	}
	outcomes := runner.run(ctx, dates)
	if found != nil && !x.options.DryRun && ctx.Err() == nil {
		mover := &mover{job: x.job, ledger: x.ledger, recorder: x.recorder, uses: found}
		mover.moveAll(ctx, outcomes)
	}
	runner.copies.settle(ctx, outcomes)
	for _, o := range outcomes {
		if o.file != nil {
			x.recorder.add(*o.file)
		}
	}
	x.recorder.warn(ctx, "removing old reject files failed", x.rejects.Prune(ctx))
	x.finishLoads(ctx, found)
	return nil
}
