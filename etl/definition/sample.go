package definition

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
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
	// Key and Mode are for [Infer], which otherwise chooses them.
	Key  []string
	Mode etl.Mode
	// Settings are any other keys of the file or its load, or timezone or those of rejects.
	Settings []Setting
}

// A Setting is one key of a definition and its value, such as csv.quote and none.
type Setting struct {
	// Key has a dot between the key of a map and that of its entry.
	Key, Value string
}

// sampleKeys are a sample's settings, by the part of the definition that they go in.
type sampleKeys struct{ top, file, load draft.Keys }

func (s *Sample) keys() (keys sampleKeys) {
	settings := []Setting{
		{"format", s.Format}, {"encoding", s.Encoding}, {"csv.separator", s.Separator}, {"xlsx.sheet", s.Sheet}, {"json.path", s.JSONPath},
	}
	settings = slices.DeleteFunc(settings, func(setting Setting) bool { return setting.Value == "" })
	if s.NoHeader {
		settings = append(settings, Setting{"header", "false"})
	}
	if s.SkipRows != nil {
		settings = append(settings, Setting{"skip_rows", strconv.Itoa(*s.SkipRows)})
	}
	ofLoad := loadKeys()
	for _, setting := range append(settings, s.Settings...) {
		path := strings.Split(setting.Key, ".")
		part := &keys.file
		if path[0] == "timezone" || path[0] == "rejects" {
			part = &keys.top
		} else if slices.Contains(ofLoad, path[0]) {
			part = &keys.load
		}
		*part = part.With(draft.Scalar(setting.Value), path...)
	}
	if len(s.NullValues) > 0 {
		keys.file = keys.file.With(draft.List(s.NullValues), "null_values")
	}
	return keys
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
	for range 3 { // as in .csv.gz.pgp
		if extension := filepath.Ext(stem); len(extension) <= len(".parquet") && extension != stem && !strings.Contains(extension, " ") {
			stem = strings.TrimSuffix(stem, extension)
		}
	}
	if undated := strings.TrimRight(stem, "0123456789-_ ."); undated != "" && len(stem)-len(undated) >= len("_202401") {
		stem = undated
	}
	return cmp.Or(s.Table, tableName(stem))
}

func writeTop(d *draft.Draft, name, location, destination string) {
	d.Key("", "name", name)
	d.Key("", "location", location)
	if _, rest := scheme(destination); hasPassword(rest) {
		d.Comment("", "Keep the password out of this file: write ${NAME} in its place, and set that environment variable.")
	}
	d.Key("", "destination", cmp.Or(destination, "sqlite:"+name+".db"))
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

// writeFile writes the sample's entry of files, up to the table of its load.
func (s *Sample) writeFile(d *draft.Draft, keys draft.Keys) {
	d.Line("files:")
	d.Key("  - ", "name", d.Literal("file", filepath.Base(s.Path)))
	d.Key("    ", "entry", d.Literal("entry", s.Entry))
	d.Keys("    ", keys)
	d.Line("    loads:")
	d.Key("      - ", "table", d.Literal("table", s.table()))
}

// ForFile returns the job that loads one file as it is, with no definition. A table that is
// not there is made from the header, all text, with the key if one is given. The job
// is named load_TABLE, and remembers what it has loaded as any other does.
func ForFile(sample Sample, mode etl.Mode, key []string, options Options) (*Definition, error) {
	sample.Mode = mode
	sample.Key = key
	return sample.untyped(sample.keys(), options)
}

// untyped returns the definition that declares no columns.
func (s *Sample) untyped(keys sampleKeys, options Options) (*Definition, error) {
	d := &draft.Draft{}
	table := s.table()
	writeTop(d, "load_"+colname.Clean(table), s.folder(), cmp.Or(s.Destination, "sqlite:"+tableName(table)+".db"))
	d.Keys("", keys.top)
	if len(s.Key) > 0 {
		d.Line("tables: {%s: {key: %s}}", draft.Quote(table), draft.List(s.Key))
	}
	s.writeFile(d, keys.file)
	d.Keys("        ", keys.load.With(draft.Quote(string(s.Mode)), "mode"))
	definition, err := parseUnseen(d.End(), options)
	if err != nil {
		return nil, err
	}
	definition.Job.AdHoc = true
	return definition, nil
}

// parseUnseen leaves out the lines of mistakes, since no one has seen the text.
func parseUnseen(text string, options Options) (*Definition, error) {
	definition, err := Parse([]byte(text), options)
	if wrong, ok := errors.AsType[*Error](err); ok {
		for i := range wrong.Mistakes {
			wrong.Mistakes[i].Line = 0
		}
	}
	return definition, err
}
