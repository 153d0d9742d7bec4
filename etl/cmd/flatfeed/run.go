package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/notify"
)

// jobArgs name a definition.
type jobArgs struct {
	Job string            `arg:"" help:"The definition, in YAML or JSON; - is standard input."`
	Var map[string]string `mapsep:"none" placeholder:"K=V" help:"Set a variable. Repeat it for several."`
}

// command spells a call of the same job, for a person to copy.
func (j jobArgs) command(name string) string {
	call := "flatfeed " + name + " " + shellWord(j.Job)
	for _, key := range slices.Sorted(maps.Keys(j.Var)) {
		call += " --var " + shellWord(key+"="+j.Var[key])
	}
	return call
}

// runFlags are those of every command that loads.
type runFlags struct {
	JSON         bool `help:"Print only the execution record, as JSON."`
	DryRun       bool `help:"Do everything, give the true counters, and keep nothing."`
	Force        bool `help:"Load a file even if the same content was loaded before."`
	AcceptHeader bool `help:"Load a file in which a column seems to have been renamed."`
}

func (f runFlags) options() job.Options {
	return job.Options{DryRun: f.DryRun, Force: f.Force, AcceptHeader: f.AcceptHeader}
}

type runCmd struct {
	jobArgs
	runFlags
	Date    string `placeholder:"YYYY-MM-DD" help:"Run as if today were that day."`
	CatchUp bool   `help:"Take only the numbered catch-up files."`
	File    string `placeholder:"PATH" help:"Load this local file in place of the job's, and never move it; - is standard input."`
	For     string `aliases:"entry" placeholder:"ENTRY" help:"Which of the job's files --file stands for: its position from 1, its name as written, or its table."`
}

func (*runCmd) Help() string {
	return `Examples:

    flatfeed run job.yaml --dry-run
    flatfeed run job.yaml --date 2024-08-31 --var Period=Q3
    flatfeed run job.yaml --file corrected.csv
    flatfeed run job.yaml --json > record.json`
}

func (c *runCmd) Run(ctx context.Context, a *app) error {
	options := c.options()
	again := c.command("run")
	options.CatchUp = c.CatchUp
	switch {
	case c.File == "-" && c.Job == "-":
		return wrongCall(errors.New("standard input can be the definition or the file, not both"))
	case c.File != "":
		input, err := a.input(c.File)
		if err != nil {
			return err
		}
		options.Input = input
		input.For = c.For
	case c.For != "":
		return wrongCall(errors.New("--for says what --file stands for, and there is no --file"))
	}
	if c.Date != "" {
		var err error
		if options.Date, err = time.Parse(time.DateOnly, c.Date); err != nil {
			return wrongCall(fmt.Errorf("--date is %q, and must be a day such as 2024-08-31", c.Date))
		}
		again += " --date " + c.Date
	}
	d, err := a.definition(c.Job, c.Var)
	if err != nil {
		return err
	}
	err = a.run(ctx, d, options, c.JSON, summary{reload: func(rejects string) string { return again + " --file " + shellWord(rejects) }})
	if wrong, ok := errors.AsType[*job.CheckError](err); ok && c.File != "" && wrong.Field == "" {
		err = fmt.Errorf("%w; give it with --for", err)
	}
	return err
}

// input returns a local file, or standard input.
func (a *app) input(path string) (*job.Input, error) {
	if path == "-" {
		return &job.Input{Content: a.stdin()}, nil
	}
	return &job.Input{Path: path}, mustBeFile(path)
}

func mustBeFile(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, os.ErrNotExist):
		return wrongCall(fmt.Errorf("there is no file %s", path))
	case err == nil && info.IsDir():
		return wrongCall(fmt.Errorf("%s is a folder: name a file in it", path))
	}
	return nil
}

// notifyWait is how long the command stays for notifications that need another try.
const notifyWait = 15 * time.Second

// run makes one execution and prints it, as JSON or else with s, of which the caller gives the advice.
func (a *app) run(ctx context.Context, d *definition.Definition, options job.Options, asJSON bool, s summary) error {
	var sender notify.Sender
	var err error
	j := d.Job
	if j.Observe, err = sender.Observer(d.Notify); err != nil {
		return wrongCall(err)
	}
	stopProgress := showProgress(a.stderr, &j)
	record, err := j.Run(ctx, options)
	stopProgress()
	if record.ID == "" {
		return err
	}

	var printErr error
	if asJSON {
		printErr = printJSON(a.stdout, record)
	} else {
		s.printer = newPrinter(a.stdout)
		s.rejectFolder = d.RejectFolder()
		s.interrupted = ctx.Err() != nil
		s.print(record)
		printErr = s.err
	}
	// The log of a run from cron often has only standard error.
	if p := newPrinter(a.stderr); record.Status == job.Failed && (asJSON || !sameFile(a.stdout, a.stderr)) {
		p.line("%s %s failed: %s", p.paint(red, "flatfeed:"), record.Job, oneLine(record.Error))
	}
	wait, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyWait)
	defer cancel()
	// Neither of these undoes the load, so neither changes the status.
	for _, err := range []error{sender.Close(wait), printErr} {
		if err != nil {
			newPrinter(a.stderr).line("flatfeed: warning: %s", err)
		}
	}
	switch record.Status {
	case job.Failed:
		return exit{status: exitFailed}
	case job.Warning:
		return exit{status: exitWarning}
	}
	return nil
}

func printJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
