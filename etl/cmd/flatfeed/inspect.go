package main

import (
	"io"

	"github.com/flatfeed/flatfeed/etl/definition"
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
