package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/job"
)

// readFlags say how a file is written, where its name and its header do not.
type readFlags struct {
	Format    string   `placeholder:"NAME" help:"csv, tsv, xlsx, json or jsonl."`
	Encoding  string   `placeholder:"NAME" help:"Of text that is not UTF-8, such as windows-1252."`
	Separator string   `placeholder:"TEXT" help:"Between cells, if it is none of , ; tab and |."`
	NoHeader  bool     `help:"The file starts with its rows."`
	SkipRows  *int     `placeholder:"N" help:"The number of lines above the header."`
	Null      []string `sep:"none" placeholder:"TEXT" help:"Text that means no value. Repeat it for several."`
	Entry     string   `placeholder:"NAME" help:"The file to read inside a zip archive."`
	Sheet     string   `placeholder:"NAME" help:"The sheet of a workbook."`
	JSONPath  string   `placeholder:"A.B" help:"Where the array is in a JSON document."`
}

func (f readFlags) sample(path, destination, table string) definition.Sample {
	return definition.Sample{
		Path: path, Destination: destination, Table: table, Format: f.Format, Encoding: f.Encoding, Entry: f.Entry,
		Separator: f.Separator, Sheet: f.Sheet, JSONPath: f.JSONPath, NoHeader: f.NoHeader, SkipRows: f.SkipRows, NullValues: f.Null,
	}
}

// flagsFor returns the flags for the keys that an error names, where there is no definition to put them in.
func flagsFor(message string) string {
	var flags []string
	for _, key := range [][2]string{
		{"encoding", "--encoding"}, {"entry", "--entry"}, {"with path", "--json-path"}, {"set format", "--format"},
		{"skip_rows", "--skip-rows"}, {"separator", "--separator"}, {"with sheet", "--sheet"}, {"with a key", "--key"},
	} {
		if strings.Contains(message, key[0]) {
			flags = append(flags, key[1])
		}
	}
	return strings.Join(flags, " or ")
}

type loadCmd struct {
	File  string   `arg:"" help:"The file to load; - is standard input."`
	To    string   `required:"" placeholder:"DESTINATION" help:"sqlite:FILE, postgres://..., csv:FOLDER or jsonl:FOLDER."`
	Table string   `required:"" placeholder:"NAME" help:"The table. If it is not there, it is made from the header, all text."`
	Mode  string   `required:"" placeholder:"MODE" help:"APPEND, REPLACE, REPLACE_FILE, or by key: CREATE_ONLY, UPDATE_ONLY, CREATE_OR_UPDATE, DELETE."`
	Key   []string `placeholder:"COLUMN" help:"The key's columns, for a table that is not there yet."`
	runFlags
	Reading readFlags `embed:"" group:"How the file is written:"`
}

func (*loadCmd) Help() string {
	return `Examples:

    flatfeed load sales.xlsx --to sqlite:data.db --table sales --mode REPLACE
    flatfeed load people.csv --to '${DATABASE_URL}' --table people --mode CREATE_OR_UPDATE
    gzip -dc log.gz | flatfeed load - --format jsonl --to sqlite:data.db --table log --mode APPEND`
}

func (c *loadCmd) Run(ctx context.Context, a *app) error {
	input, err := a.input(c.File)
	if err != nil {
		return err
	}
	input.Path = cmp.Or(input.Path, "stdin")
	mode := etl.Mode(c.Mode)
	options := c.options()
	d, err := definition.ForFile(c.Reading.sample(input.Path, c.To, c.Table), mode, c.Key, a.drivers.Options())
	if err != nil {
		return wrongCall(err)
	}
	// A stream is in no folder. Whoever names a clearing mode beside it has said what --force would.
	if info, err := os.Stat(c.File); input.Content != nil || (err == nil && !info.Mode().IsRegular()) {
		options.Input = input
		options.Force = c.Force || mode.Clears()
	}
	options.Force = options.Force || (mode.Keyed() && hadOtherMode(ctx, d.Job, filepath.Base(input.Path), mode))
	return a.run(ctx, d, options, c.JSON, summary{reload: c.reload, flagsFor: flagsFor})
}

// hadOtherMode reports whether a file last went in by another mode. The ledger would skip
// it, though to delete the rows that it has created is plainly another request.
func hadOtherMode(ctx context.Context, j job.Job, name string, mode etl.Mode) bool {
	const recent = 100
	records, _ := j.History(ctx, "", recent) // the run tells what is wrong with the destination
	for _, record := range records {
		for _, file := range record.Files {
			if file.Name == name && len(file.Loads) > 0 && (file.Status == job.Success || file.Status == job.Warning) {
				return file.Loads[0].Mode != mode
			}
		}
	}
	return false
}

func (c *loadCmd) reload(rejects string) string {
	to := shellWord(c.To)
	if strings.Contains(c.To, "://") {
		to = "DESTINATION" // a URL may have a password
	}
	call := []string{"flatfeed load", shellWord(rejects), "--to", to, "--table", shellWord(c.Table), "--mode", c.Mode}
	for _, key := range c.Key {
		call = append(call, "--key", shellWord(key))
	}
	for _, null := range c.Reading.Null {
		call = append(call, "--null="+shellWord(null))
	}
	return strings.Join(call, " ")
}
