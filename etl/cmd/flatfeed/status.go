package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

type statusCmd struct {
	Jobs []string `arg:"" name:"job" help:"The definition files."`
}

func (*statusCmd) Help() string {
	return `It reads each job's destination, and no file. Times are in the job's zone.

Example:

    flatfeed status jobs/*.yaml`
}

// Run goes on past a job whose destination cannot be read, which is when the others matter most.
func (c *statusCmd) Run(ctx context.Context, a *app) (failed error) {
	p := newPrinter(a.stdout)
	for _, path := range c.Jobs {
		d, err := a.readHistoryOnly(path)
		if err != nil {
			return err
		}
		status, err := schedule.Task{Job: d.Job, Plan: d.Plan}.Status(ctx, time.Now())
		if err != nil {
			p.line("%s: %s: %s", d.Job.Name, p.paint(red, "unknown"), err)
			failed = exit{status: exitFailed}
			continue
		}
		p.line("%s: %s", d.Job.Name, p.describe(status, d))
	}
	return cmp.Or(p.err, failed)
}

func (p *printer) describe(status schedule.Status, d *definition.Definition) painted {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	when := func(t time.Time) string { return t.In(cmp.Or(d.Job.Zone, time.UTC)).Format("2006-01-02 15:04 MST") }
	if !status.Unfinished.IsZero() {
		add("the run of %s is still going, or was interrupted", when(status.Unfinished))
	}
	if last := status.LastExecution; last.ID != "" {
		add("%s at %s", p.status(last.Status, 0), when(last.StartedAt))
	} else if status.Unfinished.IsZero() {
		add("has not run yet")
	}
	if load := status.LastLoad; load.ID != "" {
		add("last loaded at %s (%s written)", when(load.StartedAt), count(load.Total().Written(), "row"))
	} else if status.Unfinished.IsZero() {
		add("nothing loaded yet")
	}
	if !status.Overdue.IsZero() {
		add("%s the run of %s has not ended, or no process serves the job", p.paint(red, "LATE:"), when(status.Overdue))
	}
	if !status.MissedDeadline.IsZero() {
		add("%s the deadline of %s was missed", p.paint(red, "LATE:"), when(status.MissedDeadline))
	}
	switch {
	case !status.Active:
		add("%s", p.paint(yellow, "deactivated"))
	case !status.NextRun.IsZero():
		add("next run at %s", when(status.NextRun))
	case d.Plan.Trigger != nil:
		add("runs when its files arrive")
	}
	if status.Active && !status.NextDeadline.IsZero() {
		add("next deadline at %s", when(status.NextDeadline))
	}
	if status.Owed > 0 {
		add("%s not yet delivered", count(int64(status.Owed), "notification"))
	}
	return painted(strings.Join(parts, "; "))
}
