package definition

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/profile"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// A Proposal is a definition for a person to read, and then to run.
type Proposal struct {
	// Text is YAML, with comments. Its paths are relative to [Options.Dir].
	Text string
	// Doubts are what was left for that person to settle. The text's comments have them too.
	Doubts []string
}

// Infer reads the whole of a file, in memory that does not grow with it, and proposes
// a definition: types, date patterns, number spellings and a key. It proposes nothing
// that would change a value or reject one of the file's rows, and leaves a column as
// text where its values can be read in two ways.
func Infer(ctx context.Context, sample Sample, options Options) (Proposal, error) {
	if !utf8.ValidString(sample.Path) {
		return Proposal{}, fmt.Errorf("the name %q is not UTF-8, as a definition is: rename the file", sample.Path)
	}
	// The destination may need variables that are set only where the job runs.
	untyped := sample
	untyped.Destination = "csv:."
	d, err := ForFile(untyped, etl.Replace, nil, options)
	if err != nil {
		return Proposal{}, err
	}
	if err := checkDestination(sample.Destination, options); err != nil {
		return Proposal{}, err
	}
	path := (&reader{Options: options}).path(sample.Path)
	p, err := profile.Read(ctx, source.File(path, append(d.Job.Files[0].Options, source.Entry(sample.Entry))...), sample.NullValues)
	if err != nil {
		return Proposal{}, err
	}
	w := inference{Sample: sample, Profile: p}
	w.write()
	return Proposal{w.text(), w.doubts}, nil
}

func checkDestination(destination string, options Options) error {
	if destination == "" || strings.Contains(destination, "${") {
		return nil
	}
	var d draft
	d.top("job", "", destination)
	options.HistoryOnly = true
	_, err := d.parse(options)
	return err
}

// keepsNoKeys reports whether a destination is files, which are only ever replaced.
func keepsNoKeys(destination string) bool {
	name, _ := scheme(destination)
	return name == "csv" || name == "jsonl"
}

type inference struct {
	draft
	Sample
	*profile.Profile
	doubts []string
}

func (w *inference) doubt(indent, format string, args ...any) {
	w.comment(indent, format, args...)
	w.doubts = append(w.doubts, fmt.Sprintf(format, args...))
}

func (w *inference) write() {
	table := w.table()
	w.comment("", "Inferred from %s, rows read: %d.", filepath.Base(w.Path), w.Result.Read)
	if rejected := w.Result.Rejected; rejected > 0 {
		first := w.Result.Samples[0]
		w.doubt("", "Rows that cannot be read, and will be rejected: %d. The first is on line %d: %s.", rejected, first.Line, first.Detail)
		if rejected == 1 && first.Code == reject.MalformedRow && first.Line > w.LastLine && !w.Header.JSON {
			w.doubt("", "If every file ends with such a line, describe it with the file's key trailer.")
		}
	}
	if i := slices.IndexFunc(w.Columns, func(c profile.Column) bool { return c.Header == "" }); i >= 0 && w.Header.JSON && len(w.Columns) > 1 {
		w.Columns = slices.Delete(w.Columns, i, i+1)
		w.doubt("", "A declared column cannot take a key that is empty, so that key's values are not loaded.")
	}
	if w.headerIsRow() {
		w.Key = ""
		w.doubt("", "Line %d was taken for the header, but looks like a row. If it is one, infer again with no header (--no-header).", w.Header.Line)
	}
	w.top(tableName(table), w.folder(), w.Destination)
	if slices.ContainsFunc(w.Columns, func(c profile.Column) bool { return c.Type == etl.DateTime }) {
		w.line("timezone: UTC  # of times that have no offset; name the sender's, such as Europe/Brussels")
	}
	if keepsNoKeys(w.Destination) {
		w.Key = ""
	}
	w.line("\ntables:\n  %s:", quote(table))
	if w.Key != "" {
		w.line("    key: [%s]  # no two rows of this file share it; make sure that none ever will", quote(w.Key))
	}
	w.line("    columns:")
	for _, c := range w.Columns {
		w.column(c)
	}
	w.line("")
	w.goByPosition()
	if name := filepath.Base(w.Path); !strings.ContainsAny(name, "${") {
		for _, date := range [][2]string{{`20\d\d-[01]\d-[0-3]\d`, "$yyyy-$MM-$dd"}, {`20\d\d[01]\d[0-3]\d`, "$yyyyMMdd"}} {
			if dated := regexp.MustCompile(date[0]).ReplaceAllLiteralString(name, date[1]); dated != name {
				w.comment("", "For a file of each day, write name: %s", quote(dated))
			}
		}
	}
	w.file(&w.Sample)
	w.key("      - ", "table", w.literal("table", table))
	w.mode()
	w.loadColumns()
}

// headerIsRow reports whether a header is a value of its own column, and no header only a word above typed values.
func (w *inference) headerIsRow() (isRow bool) {
	for _, c := range w.Columns {
		if c.Type == "" || c.Type == etl.Boolean || w.Header.JSON || w.NoHeader {
			continue
		}
		if c.Header == "" || strings.Trim(c.Header, "0123456789+-.,/:TZ ") != "" {
			return false
		}
		isRow = true
	}
	return isRow
}

func (w *inference) column(c profile.Column) {
	const indent = "      "
	if strings.Contains(c.Note, "ambiguous") {
		w.doubt(indent, "%s is %s.", c.Name, c.Note)
	} else if c.Note != "" {
		w.comment(indent, "%s is %s.", c.Name, c.Note)
	}
	switch c.Type {
	case "":
		w.line("%s- {name: %s}", indent, quote(c.Name))
	case etl.Decimal:
		w.line("%s- {name: %s, type: decimal, precision: %d, scale: %d}", indent, quote(c.Name), c.Precision, c.Scale)
	default:
		w.line("%s- {name: %s, type: %s}", indent, quote(c.Name), c.Type)
	}
}

// goByPosition passes over a header in which no name can pick out some column.
func (w *inference) goByPosition() {
	headers := slices.Sorted(slices.Values(w.Header.Names))
	if w.NoHeader || w.Header.JSON || (headers[0] != "" && len(slices.Compact(headers)) == len(w.Header.Names)) {
		return
	}
	lines := int(w.Header.Line)
	if w.Header.Separator != "" {
		lines += strings.Count(strings.Join(w.Header.Names, ""), "\n")
		w.Separator = w.Header.Separator
	}
	w.NoHeader = true
	w.SkipRows = &lines
	w.doubt("", "The header has a blank or repeated name, so columns are taken by position: later files must have the same order.")
}

func (w *inference) mode() {
	const indent = "        "
	switch {
	case keepsNoKeys(w.Destination):
		w.line("%smode: REPLACE", indent)
		if w.Result.Read == 0 {
			w.line("%sallow_empty: true  # remove this once files have rows, so that an empty one clears nothing", indent)
		}
	case w.Key != "":
		w.line("%smode: CREATE_OR_UPDATE", indent)
	default:
		w.line("%smode: APPEND  # no key was found; use REPLACE if each file has the whole table", indent)
	}
}

func (w *inference) loadColumns() {
	fits := make(map[string]int, len(w.Columns))
	for _, c := range w.Columns {
		fits[colname.Fold(c.Header)]++
	}
	heading := "        columns:\n"
	for _, c := range w.Columns {
		var keys []string
		if folded := colname.Fold(c.Header); !w.NoHeader && c.Header != "" && (folded != colname.Fold(c.Name) || fits[folded] > 1) {
			keys = append(keys, "from: "+quote(c.Header))
		}
		switch {
		case len(c.DatePatterns) > 1:
			keys = append(keys, fmt.Sprintf("transform: [{date: %s}]", quoteAll(c.DatePatterns)))
		case len(c.DatePatterns) == 1:
			keys = append(keys, fmt.Sprintf("transform: [{date: %s}]", quote(c.DatePatterns[0])))
		case c.Group != "":
			keys = append(keys, fmt.Sprintf("transform: [{number: {decimal: %q, group: %q}}]", c.Decimal, c.Group))
		case c.Decimal != "":
			keys = append(keys, fmt.Sprintf("transform: [{number: {decimal: %q}}]", c.Decimal))
		}
		if keys != nil {
			w.line("%s          %s: {%s}", heading, quote(c.Name), strings.Join(keys, ", "))
			heading = ""
		}
	}
}
