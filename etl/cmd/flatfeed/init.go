package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/flatfeed/flatfeed/etl/definition"
)

type initCmd struct {
	File    string    `arg:"" help:"A file like those that the job is to load, or with --una an activity's JSON."`
	To      string    `placeholder:"DESTINATION" help:"sqlite:FILE (the default), postgres://..., csv:FOLDER or jsonl:FOLDER."`
	Table   string    `xor:"table" placeholder:"NAME" help:"The table. The default comes from the file's name."`
	Una     bool      `xor:"table" help:"The file is a Remote Data Load activity of Una; - is standard input."`
	Reading readFlags `embed:"" group:"How the file is written:"`
}

func (*initCmd) Help() string {
	return `It reads the whole file, and proposes nothing that would change a value. What it prints runs from the current folder.

Examples:

    flatfeed init customers.csv > job.yaml
    flatfeed init export.txt --encoding windows-1252 --to '${DATABASE_URL}' > job.yaml
    flatfeed init --una activity.json > job.yaml`
}

func (c *initCmd) Run(ctx context.Context, a *app) error {
	proposal, err := c.propose(ctx, a)
	if _, wrong := errors.AsType[*definition.Error](err); wrong {
		return wrongCall(err)
	} else if err != nil {
		return err
	}
	if _, err := io.WriteString(a.stdout, proposal.Text); err != nil {
		return err
	}
	p := newPrinter(a.stderr)
	if isTerminal(a.stdout) {
		p.next("save this by adding > job.yaml to the command")
		return nil
	}
	for _, doubt := range proposal.Doubts {
		p.line("%s %s", p.paint(yellow, "Note:"), doubt)
	}
	if isTerminal(a.stderr) {
		p.next("read the definition, then try it: flatfeed run JOB --dry-run")
	}
	return nil
}

func (c *initCmd) propose(ctx context.Context, a *app) (none definition.Proposal, err error) {
	if c.File != "-" {
		if err := mustBeFile(c.File); err != nil {
			return none, err
		}
	} else if !c.Una {
		return none, wrongCall(errors.New("a definition names its file, so init needs one: save standard input to a file first"))
	}
	if !c.Una {
		proposal, err := definition.Infer(ctx, c.Reading.sample(c.File, c.To, c.Table), a.drivers.Options())
		if err != nil && flagsFor(err.Error()) != "" {
			err = fmt.Errorf("%w (here, %s)", err, flagsFor(err.Error()))
		}
		return proposal, err
	}
	var activity []byte
	if c.File == "-" {
		activity, err = io.ReadAll(a.stdin())
	} else {
		activity, err = os.ReadFile(c.File)
	}
	if err != nil {
		return none, err
	}
	proposal, err := definition.FromUna(activity, c.To, a.drivers.Options())
	if err != nil {
		return none, wrongCall(err)
	}
	return proposal, nil
}
