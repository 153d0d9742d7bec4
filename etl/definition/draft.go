package definition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/colname"
)

// A Sample is one local file to make a definition for. Only Path is needed: the
// other fields are keys of the same names, for what the file's name and header do not say.
type Sample struct {
	Path string
	// Destination is spelled as in a definition. The default is a SQLite file named after the table.
	Destination string
	// Table defaults to the file's name, cleaned.
	Table                   string
	Format, Encoding, Entry string
	Separator               string
	Sheet, JSONPath         string
	NoHeader                bool
	// SkipRows is the number of lines above the header. With nil, the header is looked for.
	SkipRows   *int
	NullValues []string
}

// A draft is a definition in the writing.
type draft struct {
	strings.Builder
	vars map[string]string
}

func (d *draft) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

// key writes a key, unless its text is empty.
func (d *draft) key(indent, key, text string) {
	if text != "" {
		d.line("%s%s: %s", indent, key, quote(text))
	}
}

// comment wraps its text, in which no character can then end the comment.
func (d *draft) comment(indent, format string, args ...any) {
	const width = 100
	line := indent + "#"
	depth := 0
	for _, word := range strings.FieldsFunc(strings.ToValidUTF8(fmt.Sprintf(format, args...), "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		// What is in braces is there to be copied, and stays on one line.
		if depth <= 0 && len(line)+len(word) >= width-strings.Count(word, "{")*30 {
			d.line("%s", line)
			line = indent + "#"
		}
		line = line + " " + word
		depth = depth + strings.Count(word, "{") - strings.Count(word, "}")
	}
	d.line("%s", line)
}

// quote spells text so that it reads back the same, in any place and to any YAML parser.
func quote(text string) string {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune("_./- ", r)
	}
	switch strings.ToLower(text) {
	case "", "null", "true", "false", "yes", "no", "on", "off", "y", "n":
	default:
		if !strings.ContainsFunc(text, odd) && !strings.ContainsAny(text[:1], "-. 0123456789") && !strings.HasSuffix(text, " ") {
			return text
		}
	}
	return strconv.Quote(text)
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// tableName makes a name for a table or a job that no database refuses.
func tableName(text string) string {
	name := cmp.Or(colname.Clean(text), "data")
	if strings.HasPrefix(name, "flatfeed_") || strings.HasPrefix(name, "sqlite_") || strings.HasPrefix(name, "pg_") {
		name = "t_" + name
	}
	return colname.Columns([]string{name}, false)[0]
}

// table leaves out the extensions, and the date that the next delivery will not have.
func (s *Sample) table() string {
	stem := filepath.Base(cmp.Or(s.Entry, s.Path))
	for range 2 {
		if extension := filepath.Ext(stem); len(extension) <= len(".ndjson") && extension != stem && !strings.Contains(extension, " ") {
			stem = strings.TrimSuffix(stem, extension)
		}
	}
	if undated := strings.TrimRight(stem, "0123456789-_ ."); undated != "" && len(stem)-len(undated) >= len("_202401") {
		stem = undated
	}
	return cmp.Or(s.Table, tableName(stem))
}

func (d *draft) top(name, location, destination string) {
	d.key("", "name", name)
	d.key("", "location", location)
	if _, rest := scheme(destination); hasPassword(rest) {
		d.comment("", "Keep the password out of this file: write ${NAME} in its place, and set that environment variable.")
	}
	d.key("", "destination", cmp.Or(destination, "sqlite:"+name+".db"))
}

func hasPassword(address string) bool {
	user, _, found := strings.Cut(address, "@")
	return ((found && strings.Contains(user, ":")) || strings.Contains(address, "password=")) && !strings.Contains(address, "${")
}

// folder returns the sample's folder as a location.
func (s *Sample) folder() string {
	folder := strings.ReplaceAll(filepath.ToSlash(filepath.Dir(s.Path)), "${", "$${")
	if name, _ := scheme(folder); name != "" {
		return "./" + folder
	}
	return folder
}

// file writes the sample's entry of files, up to its loads.
func (d *draft) file(s *Sample) {
	const indent = "    "
	d.line("files:")
	d.key("  - ", "name", d.literal("file", filepath.Base(s.Path)))
	d.key(indent, "entry", d.literal("entry", s.Entry))
	d.key(indent, "format", s.Format)
	d.key(indent, "encoding", s.Encoding)
	if s.NoHeader {
		d.line("%sheader: false", indent)
	}
	if s.SkipRows != nil {
		d.line("%sskip_rows: %d", indent, *s.SkipRows)
	}
	if len(s.NullValues) > 0 {
		d.line("%snull_values: %s", indent, quoteAll(s.NullValues))
	}
	for _, setting := range [][3]string{{"csv", "separator", s.Separator}, {"xlsx", "sheet", s.Sheet}, {"json", "path", s.JSONPath}} {
		if setting[2] != "" {
			d.line("%s%s: {%s: %s}", indent, setting[0], setting[1], quote(setting[2]))
		}
	}
	d.line("%sloads:", indent)
}

// ForFile returns the job that loads one file as it is, with no definition. A table that is
// not there is made from the header, all text, with the key if one is given. The job
// is named load_TABLE, and remembers what it has loaded as any other does.
func ForFile(sample Sample, mode etl.Mode, key []string, options Options) (*Definition, error) {
	var d draft
	table := sample.table()
	d.top("load_"+colname.Clean(table), sample.folder(), cmp.Or(sample.Destination, "sqlite:"+tableName(table)+".db"))
	if len(key) > 0 {
		d.line("tables: {%s: {key: %s}}", quote(table), quoteAll(key))
	}
	d.file(&sample)
	d.line("      - {table: %s, mode: %s}", quote(d.literal("table", table)), quote(string(mode)))
	return d.parse(options)
}

// parse leaves out the lines of mistakes, since no one has seen the text.
func (d *draft) parse(options Options) (*Definition, error) {
	definition, err := Parse([]byte(d.text()), options)
	if wrong, ok := errors.AsType[*Error](err); ok {
		for i := range wrong.Mistakes {
			wrong.Mistakes[i].Line = 0
		}
	}
	return definition, err
}

// literal keeps a name from being read as a date or a placeholder, by handing it over in a variable.
func (d *draft) literal(variable, name string) string {
	if !strings.ContainsAny(name, "${") {
		return name
	}
	if d.vars == nil {
		d.vars = make(map[string]string)
	}
	d.vars[variable] = name
	return "{{var:" + variable + "}}"
}

// text ends the draft.
func (d *draft) text() string {
	if len(d.vars) > 0 {
		d.line("\nvars:  # in a variable, $ and { are only text")
		for _, name := range slices.Sorted(maps.Keys(d.vars)) {
			d.key("  ", name, d.vars[name])
		}
	}
	return d.String()
}
