package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl/job"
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

// reload spells the call that loads a corrected reject file.
func (j jobArgs) reload(rejects string) string {
	return j.command("run") + " --file " + shellWord(rejects)
}

// rerun spells the call that runs the job for a date, with the flags that overrule a refusal.
func (j jobArgs) rerun(options job.Options) string {
	call := j.command("run") + " --date " + options.Date.Format(time.DateOnly)
	if options.Force {
		call += " --force"
	}
	if options.AcceptHeader {
		call += " --accept-header"
	}
	return call
}

// runFlags are those of every command that loads.
type runFlags struct {
	JSON         bool `help:"Print only the execution record, as JSON."`
	DryRun       bool `help:"Do everything, give the true counters, and keep nothing."`
	Force        bool `help:"Load a file that was loaded before, or that looks cut or would remove too many rows."`
	AcceptHeader bool `help:"Load a file in which a column seems to have been renamed or dropped."`
}

func (f runFlags) options() job.Options {
	return job.Options{DryRun: f.DryRun, Force: f.Force, AcceptHeader: f.AcceptHeader}
}

type runCmd struct {
	jobArgs
	runFlags
	Date    string `placeholder:"YYYY-MM-DD" help:"Run as if today were that day. FIRST..LAST runs each day in turn, and stops at one that fails."`
	CatchUp bool   `help:"Take only the numbered catch-up files."`
	File    string `placeholder:"PATH" help:"Load this local file in place of the job's, and never move it; - is standard input."`
	For     string `aliases:"entry" placeholder:"ENTRY" help:"Which of the job's files --file stands for: its position from 1, its name as written, or its table."`
}

func (*runCmd) Help() string {
	return `Examples:

    flatfeed run job.yaml --dry-run
    flatfeed run job.yaml --date 2024-08-31 --var Period=Q3
    flatfeed run job.yaml --date 2024-01-01..2024-01-31
    flatfeed run job.yaml --file corrected.csv
    flatfeed run job.yaml --json > record.json`
}

func (c *runCmd) Run(ctx context.Context, a *app) (err error) {
	r := request{options: c.options(), asJSON: c.JSON, flagFor: runFlagFor, reload: c.reload}
	r.options.CatchUp = c.CatchUp
	if r.options.Date, r.lastDate, err = c.dates(); err != nil {
		return wrongCall(err)
	}
	switch {
	case c.File == "-" && c.Job == "-":
		return wrongCall(errors.New("standard input can be the definition or the file, not both"))
	case c.File != "" && !r.lastDate.IsZero():
		return wrongCall(errors.New("--file loads one file, for one date: give --date a day"))
	case c.File != "":
		if r.options.Input, err = a.input(c.File); err != nil {
			return err
		}
		r.options.Input.For = c.For
	case c.For != "":
		return wrongCall(errors.New("--for says what --file stands for, and there is no --file"))
	}
	if r.definition, err = a.definition(c.Job, c.Var); err != nil {
		return err
	}
	return a.run(ctx, r)
}

// dates reads --date. The last is zero unless that is a range.
func (c *runCmd) dates() (first, last time.Time, err error) {
	if c.Date == "" {
		return first, last, nil
	}
	from, to, isRange := strings.Cut(c.Date, "..")
	first, err = time.Parse(time.DateOnly, from)
	if err == nil && isRange {
		last, err = time.Parse(time.DateOnly, to)
	}
	if err != nil || (isRange && last.Before(first)) {
		return first, last, fmt.Errorf("--date is %q, and must be a day such as 2024-08-31, or a first and a last such as 2024-08-01..2024-08-31", c.Date)
	}
	return first, last, nil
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
