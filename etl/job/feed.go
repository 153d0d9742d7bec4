package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

// A feed is one of a job's files, for one item of its ForEach, with its variables filled in.
type feed struct {
	*File
	index int
	item  string
	// name is a regular expression if Regex is set.
	folder, name, entry template
	settings            source.Settings
	targets             []*target
}

// A target is one of a feed's loads.
type target struct {
	*Load
	feed  *feed
	index int
	table template
	// declaration is the table's key in the job's Tables, or "".
	declaration string
	// repeat counts the earlier loads of the same part of the same file into the same table.
	repeat int
	// values and references are those of Columns and of the declaration's, by column.
	values, references map[string]template
}

// feeds fills in the job's variables, and finds the mistakes that this brings to light.
func (j *Job) feeds() ([]*feed, error) {
	var feeds []*feed
	repeats := make(map[[3]string]int)
	for i := range j.Files {
		file := &j.Files[i]
		scopes := []scope{{vars: j.Vars}}
		if len(file.ForEach) > 0 {
			scopes = nil
		}
		for n, item := range file.ForEach {
			if slices.Contains(file.ForEach[:n], item) {
				return nil, &CheckError{File: i, Load: -1, Field: "foreach", Err: fmt.Errorf("%q is listed twice", item)}
			}
			scopes = append(scopes, scope{j.Vars, item, true})
		}
		for _, s := range scopes {
			f := &feed{File: file, index: i, item: s.item}
			if field, err := f.fill(s); err != nil {
				return nil, &CheckError{File: i, Load: -1, Field: field, Err: err}
			}
			for n := range file.Loads {
				t := &target{Load: &file.Loads[n], feed: f, index: n}
				if err := t.fill(s, j.Tables); err != nil {
					return nil, err
				}
				same := [3]string{f.pattern(), f.part(time.Time{}), t.table.String()}
				t.repeat = repeats[same]
				repeats[same]++
				f.targets = append(f.targets, t)
			}
			feeds = append(feeds, f)
		}
	}
	return feeds, nil
}

func (f *feed) fill(s scope) (field string, err error) {
	for _, option := range f.Options {
		if option == nil {
			return "", errors.New("an option is nil")
		}
		option(&f.settings)
	}
	if (f.Name == "") == (f.Regex == "") {
		return "name", errors.New("a file needs either name or regex")
	}
	if f.entry, err = s.parse(cmp.Or(f.Entry, f.settings.Entry), inPath); err != nil {
		return "entry", err
	}
	if f.folder, err = s.parse(f.Folder, inPath); err == nil {
		err = checkFolder(f.folder)
	}
	if err != nil {
		return "folder", err
	}
	if f.Regex != "" {
		if f.name, err = s.parse(f.Regex, inRegex); err == nil {
			_, err = regexp.Compile(f.name.on(time.Now()))
		}
		return "regex", err
	}
	if f.name, err = s.parse(f.Name, inPath); err != nil {
		return "name", err
	}
	if name := strings.TrimPrefix(f.name.String(), "./"); fsutil.CheckNames(name) != nil {
		return "name", fmt.Errorf("%q is not the name of a file inside the location", name)
	}
	var inner template
	if inner, f.name = f.name.splitPath(); inner != nil {
		f.folder = slices.Concat(f.folder, template{{text: "/"}}, inner)
	}
	return "name", checkFolder(f.folder)
}

func checkFolder(folder template) error {
	if folder.has(unit.isTime) {
		return errors.New("a folder can have a date in its name, but no time")
	}
	_, err := cleanFolder(folder.String())
	return err
}

// cleanFolder returns a folder as a location takes it. A leading / is the location's root.
func cleanFolder(folder string) (string, error) {
	clean := path.Clean(strings.TrimLeft(folder, "/"))
	if fsutil.CheckFolder(clean) != nil {
		return "", fmt.Errorf("%q leaves the location", folder)
	}
	return clean, nil
}

func (t *target) fill(s scope, tables map[string]Table) (err error) {
	if t.table, err = s.parse(t.Table, inText); err == nil && t.table.String() == "" {
		err = errors.New("a load needs the name of a table")
	}
	if err != nil {
		return t.mistake("", "table", err)
	}
	if _, ok := tables[t.Table]; ok {
		t.declaration = t.Table
	} else if _, ok := tables[t.table.String()]; ok {
		t.declaration = t.table.String()
	}
	t.values = map[string]template{}
	t.references = map[string]template{}
	for _, column := range slices.Concat(tables[t.declaration].Columns, t.Columns) {
		if column.Value != "" {
			if t.values[column.Name], err = s.parse(column.Value, inText); err == nil && t.values[column.Name].String() == "" {
				err = errors.New("it is empty once it is filled in")
			}
			if err != nil {
				return t.mistake(column.Name, "value", err)
			}
		}
		if column.References != "" {
			if t.references[column.Name], err = s.parse(column.References, inText); err != nil {
				return t.mistake(column.Name, "references", err)
			}
		}
	}
	return nil
}

func (t *target) mistake(column, field string, err error) error {
	return &CheckError{File: t.feed.index, Load: t.index, Column: column, Field: field, Err: err}
}

// shift returns the day that names have for a run date.
func (f *feed) shift(day time.Time) time.Time {
	if day.IsZero() || f.DateOffset == 0 {
		return day
	}
	return day.AddDate(0, 0, f.DateOffset)
}

func (f *feed) folderOn(day time.Time) string {
	folder, _ := cleanFolder(f.folder.on(f.shift(day))) // a date's digits cannot make a checked folder leave
	return folder
}

// pathOn returns what is looked for on a run date.
func (f *feed) pathOn(day time.Time) string {
	if folder := f.folderOn(day); folder != "." {
		return folder + "/" + f.name.on(f.shift(day))
	}
	return f.name.on(f.shift(day))
}

func (f *feed) pattern() string { return f.pathOn(time.Time{}) }

// dated reports whether the feed's files are each of a date.
func (f *feed) dated() bool { return f.folder.has(unit.isDate) || f.name.has(unit.isDate) }

// probed returns the part of the path whose date cannot be read from a listing, and has to be tried.
func (f *feed) probed() template {
	if f.Regex != "" {
		return slices.Concat(f.folder, f.name)
	}
	return f.folder
}

// daily reports whether each day has files of its own.
func (f *feed) daily() bool {
	isDay := func(u unit) bool { return u == dayOf }
	return f.folder.has(isDay) || f.name.has(isDay)
}

// fixed reports whether the feed has one path, which is overwritten.
func (f *feed) fixed() bool { return f.Regex == "" && !f.dated() && !f.name.has(unit.isTime) }

// part tells what the feed reads of a file from what another may: its entry, its sheet and its JSON path.
func (f *feed) part(day time.Time) string { return f.partOf(f.entry.on(f.shift(day))) }

func (f *feed) partOf(entry string) string {
	if f.settings.Sheet == "" && f.settings.JSONPath == "" {
		return entry
	}
	return entry + "#" + f.settings.Sheet + "#" + f.settings.JSONPath
}

func (t *target) tableOn(day time.Time) string { return t.table.on(t.feed.shift(day)) }

// pipeline returns the load for a run date, without its source, its sink and its rejects.
func (t *target) pipeline(j *Job, day time.Time) etl.Pipeline {
	table, ok := j.Tables[t.declaration]
	if !ok {
		table = j.Tables[t.tableOn(day)]
	}
	y, m, d := day.Date()
	p := etl.Pipeline{
		Columns: slices.Clone(table.Columns), KeepUnlisted: len(table.Columns) == 0, Key: table.Key, MaxRows: table.MaxRows,
		Mode: t.Mode, Provenance: t.Provenance, MaxRejects: t.MaxRejects, AllowEmpty: t.AllowEmpty,
		NullValues: t.feed.NullValues, Zone: j.zone(), RunDate: time.Date(y, m, d, 12, 0, 0, 0, j.zone()), Table: t.tableOn(day),
	}
	for _, column := range t.Columns {
		if i := columnIndex(table.Columns, column.Name); i >= 0 {
			overlay(&p.Columns[i], column)
		} else {
			p.Columns = append(p.Columns, column)
		}
	}
	for i := range p.Columns {
		column := &p.Columns[i]
		if value, ok := t.values[column.Name]; ok && column.Value != "" {
			column.Value = value.on(t.feed.shift(day))
		}
		if parent, ok := t.references[column.Name]; ok {
			column.References = parent.on(t.feed.shift(day))
		}
	}
	for _, other := range t.feed.targets {
		if name := other.tableOn(day); name != p.Table && !slices.Contains(p.OtherTables, name) {
			p.OtherTables = append(p.OtherTables, name)
		}
	}
	return p
}

func columnIndex(columns []etl.Column, name string) int {
	return slices.IndexFunc(columns, func(c etl.Column) bool { return c.Name == name })
}

// overlay adds what a load says of a column to its declaration.
func overlay(declared *etl.Column, load etl.Column) {
	if load.From != "" || load.Value != "" {
		declared.From = load.From
		declared.Value = load.Value
	}
	declared.KeepIfEmpty = declared.KeepIfEmpty || load.KeepIfEmpty
	if declared.Transform == nil {
		declared.Transform = load.Transform
	} else if load.Transform != nil {
		declared.Transform = transform.Chain(declared.Transform, load.Transform)
	}
	if declared.Validate == nil {
		declared.Validate = load.Validate
	} else if load.Validate != nil {
		declared.Validate = validate.All(declared.Validate, load.Validate)
	}
}

func (j *Job) zone() *time.Location { return cmp.Or(j.Zone, time.UTC) }
