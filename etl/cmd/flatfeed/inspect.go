package main

import (
	"context"
	"io"
	"time"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
)

type checkCmd struct{ jobArgs }

func (*checkCmd) Help() string {
	return `It lists every mistake with its line. It connects to nothing, so it cannot tell whether a file or a table is there: a dry run can.

Example:

    flatfeed check job.yaml --var Period=Q3`
}

func (c *checkCmd) Run(a *app) error {
	d, err := a.definition(c.Job, c.Var)
	if err != nil {
		return err
	}
	p := newPrinter(a.stdout)
	p.line("%s: the definition of %s is %s", c.Job, d.Job.Name, p.paint(green, "valid"))
	p.next("try it, keeping nothing: %s --dry-run", c.command("run"))
	return p.err
}

type historyCmd struct {
	jobArgs
	JSON  bool `help:"Print an array of execution records."`
	Limit *int `placeholder:"N" help:"List no more than so many; 0 is all. The default is 20, and all with --json."`
}

func (*historyCmd) Help() string {
	return `Examples:

    flatfeed history job.yaml
    flatfeed history job.yaml --json --limit 1`
}

func (c *historyCmd) Run(ctx context.Context, a *app) error {
	options := a.drivers.Options()
	options.HistoryOnly = true
	d, err := a.read(c.Job, options)
	if err != nil {
		return err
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
	if c.JSON {
		return printJSON(a.stdout, records)
	}
	p := newPrinter(a.stdout)
	if len(records) == 0 {
		p.line("%s has not run yet", d.Job.Name)
		p.next("%s", c.command("run"))
		return p.err
	}
	p.line("%-19s  %-7s  %9s  %9s  %9s  %s", "STARTED (UTC)", "STATUS", "READ", "WRITTEN", "REJECTED", "ERROR")
	for _, record := range records {
		var sum job.LoadRecord
		for _, file := range record.Files {
			for _, load := range file.Loads {
				sum.Read = sum.Read + load.Read
				sum.Written = sum.Written + load.Written
				sum.Rejected = sum.Rejected + load.Rejected
			}
		}
		p.line("%s  %s  %9d  %9d  %9d  %s", record.StartedAt.UTC().Format(time.DateTime), p.status(record.Status, 7),
			sum.Read, sum.Written, sum.Rejected, cut(record.Error, 100))
	}
	return p.err
}

type schemaCmd struct {
	Of string `arg:"" enum:"definition,record" help:"definition or record."`
}

func (*schemaCmd) Help() string {
	return `Example, for an editor to complete and check definitions:

    flatfeed schema definition > flatfeed.schema.json`
}

func (c *schemaCmd) Run(a *app) error {
	schema := definition.Schema()
	if c.Of == "record" {
		schema = definition.RecordSchema()
	}
	_, err := io.WriteString(a.stdout, schema)
	return err
}
