package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
)

type initCmd struct {
	File  string   `arg:"" help:"A file like those that the job is to load, or with --una an activity's JSON."`
	To    string   `placeholder:"DESTINATION" help:"sqlite:FILE (the default), postgres://..., mysql://..., csv:FOLDER or jsonl:FOLDER."`
	Table string   `xor:"table" placeholder:"NAME" help:"The table. The default comes from the file's name."`
	Key   []string `xor:"key" placeholder:"COLUMN" help:"The key's columns, in place of a guess. The mode is then CREATE_OR_UPDATE."`
	Mode  string   `xor:"mode" placeholder:"MODE" help:"The mode, in place of the safest one."`
	Una   bool     `xor:"table,key,mode" help:"The file is a Remote Data Load activity of Una; - is standard input."`
	settingFlags
}

func (*initCmd) Help() string {
	return `It reads the whole file, and says in comments what it has assumed. What it prints runs from the current folder.

Examples:

    flatfeed init customers.csv > job.yaml
    flatfeed init export.txt --encoding windows-1252 --to '${DATABASE_URL}' > job.yaml
    flatfeed init --una activity.json > job.yaml`
}

func (c *initCmd) Run(ctx context.Context, a *app, call *kong.Context) error {
	proposal, err := c.propose(ctx, a, call)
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

func (c *initCmd) propose(ctx context.Context, a *app, call *kong.Context) (none definition.Proposal, err error) {
	input, err := a.input(c.File)
	switch {
	case err != nil:
		return none, err
	case c.Una:
		return c.fromUna(a)
	case input.Content != nil:
		return none, wrongCall(errors.New("a definition names its file, so init needs one: save standard input to a file first"))
	}
	sample, err := c.sample(call, c.File)
	if err != nil {
		return none, err
	}
	sample.Destination = c.To
	sample.Table = c.Table
	sample.Key = c.Key
	sample.Mode = etl.Mode(c.Mode)
	proposal, err := definition.Infer(ctx, sample, a.drivers.Options())
	flagFor := flagFinder(func(setting string) string { return settingFlagFor(call, setting) })
	return proposal, flagFor.hintError(err)
}

func (c *initCmd) fromUna(a *app) (none definition.Proposal, err error) {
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
