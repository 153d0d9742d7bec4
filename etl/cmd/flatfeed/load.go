package main

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
)

type loadCmd struct {
	File  string   `arg:"" help:"The file to load; - is standard input."`
	To    string   `required:"" placeholder:"DESTINATION" help:"sqlite:FILE, postgres://..., mysql://..., csv:FOLDER or jsonl:FOLDER."`
	Table string   `required:"" placeholder:"NAME" help:"The table. If it is not there, it is made from the header, all text."`
	Mode  string   `required:"" placeholder:"MODE" help:"APPEND, REPLACE, REPLACE_FILE, or by key: CREATE_ONLY, UPDATE_ONLY, CREATE_OR_UPDATE, DELETE, SYNC."`
	Key   []string `placeholder:"COLUMN" help:"The key's columns: of a new table, or of any unique index of one that exists."`
	runFlags
	settingFlags
}

func (*loadCmd) Help() string {
	return `Examples:

    flatfeed load sales.xlsx --to sqlite:data.db --table sales --mode REPLACE
    flatfeed load people.csv --to '${DATABASE_URL}' --table people --mode CREATE_OR_UPDATE
    gzip -dc log.gz | flatfeed load - --format jsonl --to sqlite:data.db --table log --mode APPEND`
}

func (c *loadCmd) Run(ctx context.Context, a *app, call *kong.Context) error {
	input, err := a.input(c.File)
	if err != nil {
		return err
	}
	input.Path = cmp.Or(input.Path, "stdin")
	sample, err := c.sample(call, input.Path)
	if err != nil {
		return err
	}
	sample.Destination = c.To
	sample.Table = c.Table
	d, err := definition.ForFile(sample, etl.Mode(c.Mode), c.Key, a.drivers.Options())
	if err != nil {
		return wrongCall(err)
	}
	options := c.options()
	// A stream is in no folder, where the job would look for it.
	if info, err := os.Stat(c.File); input.Content != nil || (err == nil && !info.Mode().IsRegular()) {
		options.Input = input
	}
	return a.run(ctx, request{
		definition: d,
		options:    options,
		asJSON:     c.JSON,
		flagFor:    func(setting string) string { return settingFlagFor(call, setting) },
		reload:     c.reload,
	})
}

// reload spells the call that loads a reject file. That needs none of the flags that say how the first file was written.
func (c *loadCmd) reload(rejects string) string {
	to := shellWord(c.To)
	if strings.Contains(c.To, "://") {
		to = "DESTINATION" // a URL may have a password
	}
	call := []string{"flatfeed load", shellWord(rejects), "--to", to, "--table", shellWord(c.Table), "--mode", c.Mode}
	for _, key := range c.Key {
		call = append(call, "--key", shellWord(key))
	}
	for _, null := range c.Null {
		call = append(call, "--null="+shellWord(null))
	}
	if c.Timezone != "" {
		call = append(call, "--timezone", shellWord(c.Timezone))
	}
	for _, setting := range c.Set {
		call = append(call, "--set", shellWord(setting))
	}
	return strings.Join(call, " ")
}
