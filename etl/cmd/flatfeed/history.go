package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
)

type historyCmd struct {
	jobArgs
	ID    string `arg:"" optional:"" help:"An execution to show whole."`
	JSON  bool   `help:"Print an array of execution records, or the one record that is named."`
	Limit *int   `placeholder:"N" help:"List no more than so many; 0 is all. The default is 20, and all with --json."`
}

func (*historyCmd) Help() string {
	return `Examples:

    flatfeed history job.yaml
    flatfeed history job.yaml ID
    flatfeed history job.yaml --json --limit 1`
}

func (c *historyCmd) Run(ctx context.Context, a *app) error {
	d, err := a.readHistoryOnly(c.Job)
	if err != nil {
		return err
	}
	if c.ID != "" {
		return c.show(ctx, a, d)
	}
	limit := 0
	if c.Limit != nil {
		limit = *c.Limit
	} else if !c.JSON {
		limit = 20
	}
	records, err := d.Job.History(ctx, "", limit)
	if err != nil {
		return err
	}
	for i, record := range records {
		records[i] = flagFinder(runFlagFor).hintRecord(record)
	}
	if c.JSON {
		return printJSON(a.stdout, records)
	}
	p := newPrinter(a.stdout)
	if len(records) == 0 {
		p.line("%s has not run yet", d.Job.Name)
		p.next("%s", c.command("run"))
		return p.err
	}
	printHistory(p, records)
	return p.err
}

func printHistory(p *printer, records []job.Record) {
	p.line("%-*s  %-19s  %-10s  %-7s  %8s  %8s  %8s  %s", len(records[0].ID), "ID", "STARTED (UTC)", "RUN DATE", "STATUS", "READ", "WRITTEN", "REJECTED", "FILES")
	for _, record := range records {
		sum := record.Total()
		p.line("%s  %s  %-10s  %s  %8d  %8d  %8d  %s", record.ID, record.StartedAt.UTC().Format(time.DateTime), record.Date,
			p.status(record.Status, 7), sum.Read, sum.Written(), sum.Rejected, fileNames(record))
		if record.Error != "" {
			p.line("  %s", cut(oneLine(record.Error), 200))
		}
	}
}

// fileNames lists the first few files of a record.
func fileNames(record job.Record) string {
	const most = 3
	var names []string
	for _, file := range record.Files[:min(len(record.Files), most)] {
		names = append(names, cut(file.Name, 40))
	}
	if more := len(record.Files) + record.UnlistedSkipped + record.UnlistedLoaded + record.UnlistedFailed - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

func (c *historyCmd) show(ctx context.Context, a *app, d *definition.Definition) error {
	record, err := d.Job.Execution(ctx, c.ID)
	if errors.Is(err, job.ErrNotFound) {
		return wrongCall(fmt.Errorf("%s has no execution %s; to list them: %s", d.Job.Name, c.ID, c.command("history")))
	} else if err != nil {
		return err
	}
	record = flagFinder(runFlagFor).hintRecord(record)
	if c.JSON {
		return printJSON(a.stdout, record)
	}
	s := summary{printer: newPrinter(a.stdout), whole: true}
	s.line("Execution %s, for %s, started %s UTC\n", record.ID, record.Date, record.StartedAt.UTC().Format(time.DateTime))
	s.print(record)
	return s.err
}
