package job

import (
	"context"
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
	j.Vars = laidOver(j.Vars, options.Vars)
	feeds, err := j.check()
	if err != nil {
		return Record{}, err
	}
	x := &execution{job: &j, options: options, feeds: feeds, today: options.runDate(j.zone())}
	if options.Input == nil && j.Location == nil {
		return Record{}, mistake("location", errNoLocation)
	}
	if options.Input == nil {
		return x.run(ctx, options.access(), x.loadLocation)
	}
	task, content, err := takeInput(ctx, options.Input, feeds, x.today)
	if err != nil {
		return Record{}, err
	}
	defer content.Close()
	return x.run(ctx, options.access(), func(ctx context.Context) error {
		x.loadDates(ctx, []plan.Date{{Day: x.today, Tasks: []*plan.Task{task}}}, map[string]*fetch.Content{task.Info.Name: content}, nil)
		return nil
	})
}

// laidOver returns a new map with the entries of both.
func laidOver[V any](below, above map[string]V) map[string]V {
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
	return plan.Options{Job: j.Name, Force: options.Force, AcceptHeader: options.AcceptHeader, Moves: j.After.action != keep}
}

// loadLocation finds the job's files, and loads those that are new.
func (x *execution) loadLocation(ctx context.Context) error {
	if !x.options.Quiet {
		x.recorder.announce(ctx)
	}
	planner := &plan.Planner{Feeds: x.feeds, Ledger: x.ledger, Options: x.job.rules(x.options), Today: x.today}
	if err := x.list(ctx, planner); err != nil {
		return err
	}
	dates, err := planner.Plan(ctx, x.options.request())
	if err == nil {
		x.loadDates(ctx, dates, map[string]*fetch.Content{}, planner.Found)
	}
	return err
}

func (x *execution) list(ctx context.Context, planner *plan.Planner) error {
	lister := &listing.Lister{Location: x.job.Location, Today: x.today, Ignore: x.job.isDestination}
	if err := planner.List(ctx, lister); err != nil || len(planner.Found) > 0 {
		return err
	}
	// A required file will be reported as missing. Without one, nothing else would tell of a location that is not there.
	if x.options.CatchUp || !slices.ContainsFunc(x.feeds, func(f *spec.Feed) bool { return !f.Optional }) {
		return lister.CheckRoot(ctx)
	}
	return nil
}

// loadDates carries out a plan, acts on the files that are done with, and puts them in the record.
func (x *execution) loadDates(ctx context.Context, dates []plan.Date, contents map[string]*fetch.Content, found listing.Listing) {
	runner := &dateRunner{job: x.job, loader: x.newLoader(), recorder: x.recorder, today: x.today, only: x.options.request().Only, contents: contents}
	outcomes := runner.run(ctx, dates)
	if x.job.After.action != keep && x.options.Input == nil && !x.options.DryRun && ctx.Err() == nil {
		mover := &mover{job: x.job, ledger: x.ledger, recorder: x.recorder}
		mover.moveAll(ctx, outcomes, found)
	}
	for _, o := range outcomes {
		if o.listed {
			x.recorder.add(o.file)
		}
	}
	x.recorder.warn(ctx, "removing old reject files failed", x.rejects.Prune(ctx))
}
