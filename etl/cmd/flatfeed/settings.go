package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/flatfeed/flatfeed/etl/definition"
)

// settingFlags stand for the keys of a definition, in the commands that have none. The tag
// setting names a flag's key, and for a switch the value that the key then gets.
type settingFlags struct {
	Format        string   `group:"file" setting:"format" placeholder:"NAME" help:"csv, tsv, xlsx, json, jsonl or parquet. A compression may follow, as in csv.gz."`
	Encoding      string   `group:"file" setting:"encoding" placeholder:"NAME" help:"Of text that is not UTF-8, such as windows-1252."`
	Entry         string   `group:"file" placeholder:"NAME" help:"The file to read inside an archive."`
	Null          []string `group:"file" sep:"none" placeholder:"TEXT" help:"Text that means no value. Repeat it for several."`
	Timezone      string   `group:"file" setting:"timezone" placeholder:"ZONE" help:"Of times that have no offset. The default is UTC."`
	Separator     string   `group:"file" setting:"csv.separator" placeholder:"TEXT" help:"Between cells, if it is none of , ; tab and |."`
	Quote         string   `group:"file" setting:"csv.quote" placeholder:"CHAR" help:"What encloses a cell, or none."`
	Escape        string   `group:"file" setting:"csv.escape" placeholder:"CHAR" help:"What makes text of the next character, such as a backslash."`
	ShortRows     bool     `group:"file" setting:"csv.short_rows=true" help:"A row may end early."`
	Strict        bool     `group:"file" setting:"csv.strict=true" help:"Fail at the first breach of RFC 4180."`
	Sheet         string   `group:"file" setting:"xlsx.sheet" placeholder:"NAME" help:"The sheet of a workbook."`
	Range         string   `group:"file" setting:"xlsx.range" placeholder:"B4:F" help:"The cells of the sheet that hold the table."`
	Merged        string   `group:"file" setting:"xlsx.merged" placeholder:"HOW" help:"fill repeats a merged cell's value in each of its rows, and first does not."`
	JSONPath      string   `group:"file" setting:"json.path" placeholder:"A.B" help:"Where the array is in a JSON document."`
	Fixed         []string `group:"file" placeholder:"NAME=1-6" help:"The fields of a fixed-width file."`
	RecordLength  string   `group:"file" setting:"fixed.record_length" placeholder:"N" help:"Of a fixed-width file with no line ends."`
	PGPKeyFile    string   `group:"file" name:"pgp-key-file" setting:"pgp.key_file" placeholder:"PATH" help:"The private key for an OpenPGP file."`
	PGPPassphrase string   `group:"file" name:"pgp-passphrase" setting:"pgp.passphrase" placeholder:"TEXT" help:"Its passphrase. Name an environment variable, as in --to, to keep it secret."`
	PGPSignedBy   string   `group:"file" name:"pgp-signed-by" setting:"pgp.signed_by" placeholder:"PATH" help:"The public key that must have signed the file."`

	Header     bool   `group:"table" xor:"header" setting:"header=true" help:"The first row is the header, whatever it looks like."`
	NoHeader   bool   `group:"table" xor:"header" setting:"header=false" help:"The file starts with its rows."`
	SkipRows   string `group:"table" setting:"skip_rows" placeholder:"N" help:"The number of lines above the header."`
	HeaderRows string `group:"table" setting:"header_rows" placeholder:"N" help:"The number of rows that make up the header."`
	SkipFooter string `group:"table" setting:"skip_footer" placeholder:"N" help:"The number of last lines that are no rows."`
	StopAt     string `group:"table" setting:"stop_at" placeholder:"REGEX" help:"The first line that matches ends the table."`
	SkipLines  string `group:"table" setting:"skip_lines" placeholder:"REGEX" help:"Lines that match are no rows."`
	OnlyLines  string `group:"table" setting:"only_lines" placeholder:"REGEX" help:"Lines that do not match are no rows."`
	Trailer    string `group:"table" setting:"trailer" placeholder:"REGEX" help:"The last line must match, and is no row."`

	MaxRejects   string `group:"limits" setting:"max_rejects" placeholder:"N" help:"A count or a share, such as 5%, past which the load fails."`
	MaxRemoved   string `group:"limits" setting:"max_removed" placeholder:"N" help:"The same, for the rows that SYNC or REPLACE takes away."`
	AllowEmpty   bool   `group:"limits" setting:"allow_empty=true" help:"A file with no rows may clear the table."`
	MaxSize      string `group:"limits" setting:"max_size" placeholder:"SIZE" help:"Of the file after decompression (20GiB)."`
	MaxLine      string `group:"limits" setting:"limits.max_line" placeholder:"SIZE" help:"Of a line (8MiB)."`
	MaxColumns   string `group:"limits" setting:"limits.max_columns" placeholder:"N" help:"Fields in a row (16384)."`
	MaxDepth     string `group:"limits" setting:"limits.max_depth" placeholder:"N" help:"Nesting of JSON (100)."`
	MaxEntries   string `group:"limits" setting:"limits.max_entries" placeholder:"N" help:"Files in an archive (10000)."`
	MaxExpansion string `group:"limits" setting:"limits.max_expansion" placeholder:"N" help:"Times that a file may grow in decompression (500)."`

	Set []string `sep:"none" placeholder:"KEY=VALUE" help:"Any other key of a file or a load, with dots, as in columns.born.transform.date=dd/MM/yyyy. Repeat it for several."`
}

// flagGroups are the headings of the help.
var flagGroups = kong.Groups{
	"file":   "How the file is written:",
	"table":  "Where the table is in the file:",
	"limits": "Limits:",
}

// sample returns a file with the settings that the flags of a call give it.
func (f *settingFlags) sample(call *kong.Context, path string) (definition.Sample, error) {
	sample := definition.Sample{Path: path, Entry: f.Entry, NullValues: f.Null}
	var settings []string
	for _, flag := range call.Flags() {
		switch setting := flag.Tag.Get("setting"); {
		case setting == "" || flag.Target.IsZero():
		case flag.IsBool():
			settings = append(settings, setting)
		default:
			settings = append(settings, setting+"="+flag.Target.String())
		}
	}
	for _, field := range f.Fixed {
		settings = append(settings, "fixed.fields."+field)
	}
	for _, setting := range append(settings, f.Set...) {
		key, value, found := strings.Cut(setting, "=")
		if !found {
			return sample, wrongCall(fmt.Errorf("%s needs = and a value", key))
		}
		sample.Settings = append(sample.Settings, definition.Setting{Key: key, Value: value})
	}
	return sample, nil
}

// runFlagFor returns the flag of run that stands for a setting which an error names, if there is one.
func runFlagFor(setting string) string {
	flags := map[string]string{"force": "--force", "accept_header": "--accept-header", "date": "--date", "for": "--for", "vars": "--var"}
	return flags[setting]
}

// settingFlagFor is runFlagFor for init and load. A key may be named by its last part.
func settingFlagFor(call *kong.Context, setting string) string {
	var flags []string
	for _, flag := range call.Flags() {
		key, _, _ := strings.Cut(flag.Tag.Get("setting"), "=")
		if key == setting || strings.HasSuffix(key, "."+setting) || flag.Name == strings.ReplaceAll(setting, "_", "-") {
			flags = append(flags, "--"+flag.Name)
		}
	}
	switch {
	case flags != nil:
		return strings.Join(flags, " or ")
	case setting == "pgp":
		return "--pgp-key-file"
	case setting == "null_values":
		return "--null"
	case runFlagFor(setting) != "":
		return ""
	}
	return "--set"
}
