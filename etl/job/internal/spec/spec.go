// Package spec holds a job's files and loads with their variables filled in, and
// gives the names that they have on a run date.
package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// Names are the settings that name a file, as the job writes them.
type Names struct{ Folder, Name, Regex, Glob, Entry, Marker, Checksum string }

// Path returns the folder, with the name or the expression.
func (n Names) Path() string { return path.Join(n.Folder, cmp.Or(n.Name, n.Regex, n.Glob)) }

// A Feed is one of a job's files, for one item of its foreach list.
type Feed struct {
	// Index is the position in the job's files.
	Index      int
	Written    Names
	Values     pattern.Values
	DateOffset int
	Optional   bool
	CatchUp    bool
	Options    []source.Option
	Loads      []*Load

	// Parse sets the next fields. Name is the regex or the glob, if the feed has one.
	Folder, Name, Entry, Sheet pattern.Template
	Marker, Checksum           Marker
	Settings                   source.Settings

	// Unlisted says that the location cannot list its files, so that each date's name has to be tried.
	Unlisted bool
}

// A Marker names the file whose presence says that another is complete. It is empty if there is none.
type Marker pattern.Template

// isEnding reports whether the marker is added to the name of its file.
func (m Marker) isEnding() bool { return strings.HasPrefix(pattern.Template(m).String(), ".") }

// Matches reports whether a name, without its folder, is that of such a marker on any date.
func (m Marker) Matches(name string) bool {
	for start := 0; start < len(name) && len(m) > 0 && (start == 0 || m.isEnding()); start++ {
		if _, ok := pattern.Template(m).Match(name[start:]); ok {
			return true
		}
	}
	return false
}

// MarkerOf returns the name of a file's marker for a run date, or "".
func (f *Feed) MarkerOf(m Marker, file string, day time.Time) string {
	name := pattern.Template(m).On(f.Shift(day))
	switch {
	case name == "":
		return ""
	case m.isEnding():
		return file + name
	}
	return path.Join(path.Dir(file), name)
}

// MarkersOf returns the names of the marker and the checksum that a file needs.
func (f *Feed) MarkersOf(file string, day time.Time) (names []string) {
	for _, m := range []Marker{f.Marker, f.Checksum} {
		if name := f.MarkerOf(m, file, day); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// SettingsOf returns what options add up to. It passes over one that is nil.
func SettingsOf(options []source.Option) (settings source.Settings) {
	for _, option := range options {
		if option != nil {
			option(&settings)
		}
	}
	return settings
}

// Parse fills in the feed's names. With an error, it returns the setting at fault.
func (f *Feed) Parse() (setting string, err error) {
	w := &f.Written
	if slices.ContainsFunc(f.Options, func(option source.Option) bool { return option == nil }) {
		return "", errors.New("an option is nil")
	}
	f.Settings = SettingsOf(f.Options)
	w.Entry = cmp.Or(w.Entry, f.Settings.Entry)
	if one := cmp.Or(w.Name, w.Regex, w.Glob); one == "" || one != w.Name+w.Regex+w.Glob {
		return "name", errors.New("a file needs exactly one of name, regex and glob")
	}
	if f.Entry, err = f.Values.Parse(w.Entry, pattern.Path); err != nil {
		return "entry", err
	}
	if f.Sheet, err = f.Values.Parse(f.Settings.Sheet, pattern.Path); err != nil {
		return "xlsx.sheet", err
	}
	if f.Marker, err = f.parseMarker(w.Marker); err != nil {
		return "marker", err
	}
	if f.Checksum, err = f.parseMarker(w.Checksum); err != nil {
		return "checksum", err
	}
	f.Folder, err = f.Values.Parse(w.Folder, pattern.Path)
	if err := cmp.Or(err, f.checkFolder()); err != nil {
		return "folder", err
	}
	switch {
	case w.Glob != "":
		return "glob", f.parseGlob()
	case w.Name != "":
		return "name", f.parseName()
	}
	if f.Name, err = f.Values.Parse(w.Regex, pattern.Regex); err == nil {
		_, err = regexp.Compile(f.Name.On(time.Now()))
	}
	return "regex", err
}

func (f *Feed) parseMarker(text string) (Marker, error) {
	template, err := f.Values.Parse(text, pattern.Path)
	if name := template.String(); text != "" && err == nil && (template.HasTime() || strings.ContainsAny(name, "/*") || fsutil.CheckNames(name) != nil) {
		err = fmt.Errorf("%q must be an ending such as .done, or a name with no folder, time or * in it", name)
	}
	return Marker(template), err
}

func (f *Feed) parseGlob() (err error) {
	f.Name, err = f.Values.Parse(strings.TrimPrefix(f.Written.Glob, "./"), pattern.Glob)
	glob := f.Name.On(time.Now())
	switch {
	case err != nil:
	case !doublestar.ValidatePattern(glob):
		return fmt.Errorf("%q has a [ or a { that is not closed", f.Written.Glob)
	case !fs.ValidPath(glob):
		return fmt.Errorf("%q is not a path inside the location", f.Written.Glob)
	}
	return err
}

func (f *Feed) parseName() error {
	if strings.Contains(f.Written.Name, "*") {
		return errors.New("a name is taken as it is: for a pattern with *, write glob in place of name")
	}
	name, err := f.Values.Parse(f.Written.Name, pattern.Path)
	if err != nil {
		return err
	}
	if text := strings.TrimPrefix(name.String(), "./"); fsutil.CheckNames(text) != nil {
		return fmt.Errorf("%q is not the name of a file inside the location", text)
	}
	f.Folder, f.Name = pattern.SplitPath(f.Folder, name)
	return f.checkFolder()
}

func (f *Feed) checkFolder() error {
	if f.Folder.HasTime() {
		return errors.New("a folder can have a date in its name, but no time")
	}
	if fsutil.CheckFolder(CleanFolder(f.Folder.String())) != nil {
		return fmt.Errorf("%q leaves the location", f.Folder)
	}
	return nil
}

// CleanFolder returns a folder as a location takes it. A leading / is the location's root.
func CleanFolder(folder string) string { return path.Clean(strings.TrimLeft(folder, "/")) }

// Shift returns the day that the feed's names have for a run date.
func (f *Feed) Shift(day time.Time) time.Time {
	if day.IsZero() || f.DateOffset == 0 {
		return day
	}
	return day.AddDate(0, 0, f.DateOffset)
}

// FolderOn returns the folder for a run date.
func (f *Feed) FolderOn(day time.Time) string { return CleanFolder(f.Folder.On(f.Shift(day))) }

// EntryOn returns the name of the archive's entry for a run date.
func (f *Feed) EntryOn(day time.Time) string { return f.Entry.On(f.Shift(day)) }

// PathOn returns what is looked for on a run date.
func (f *Feed) PathOn(day time.Time) string {
	return strings.TrimPrefix(f.FolderOn(day)+"/", "./") + f.Name.On(f.Shift(day))
}

// Pattern returns the path with placeholders for its date.
func (f *Feed) Pattern() string { return f.PathOn(time.Time{}) }

// Named reports whether the feed gives its file's name, and no expression to match.
func (f *Feed) Named() bool { return f.Written.Name != "" }

// Dated reports whether the feed's files are each of a date.
func (f *Feed) Dated() bool { return f.Folder.HasDate() || f.Name.HasDate() }

// Daily reports whether each day has files of its own.
func (f *Feed) Daily() bool { return f.Folder.HasDay() || f.Name.HasDay() }

// Fixed reports whether the feed has one path, which each delivery overwrites.
func (f *Feed) Fixed() bool { return f.Named() && !f.Dated() && !f.Name.HasTime() }

// Probed returns the part of the path whose date cannot be read from a listing, and has to be tried.
func (f *Feed) Probed() pattern.Template {
	if f.Named() && !f.Unlisted {
		return f.Folder
	}
	return slices.Concat(f.Folder, f.Name)
}

// PartOn tells what the feed reads of a file from what another may: its entry, its sheet and its JSON path.
func (f *Feed) PartOn(day time.Time) string { return f.part(f.EntryOn(day), f.Sheet.On(f.Shift(day))) }

// PartAsWritten is PartOn with no placeholder filled in.
func (f *Feed) PartAsWritten() string { return f.part(f.Written.Entry, f.Settings.Sheet) }

func (f *Feed) part(entry, sheet string) string {
	if sheet == "" && f.Settings.JSONPath == "" {
		return entry
	}
	return entry + "#" + sheet + "#" + f.Settings.JSONPath
}

// OptionsOn returns how a file of a run date is read, given the name of its entry.
func (f *Feed) OptionsOn(day time.Time, entry string) []source.Option {
	return append(slices.Clip(f.Options), source.Entry(entry), source.Sheet(f.Sheet.On(f.Shift(day))))
}

// MaxSize returns the most bytes that a file may have under some settings.
func MaxSize(settings source.Settings) int64 { return cmp.Or(settings.Limits.Size, limits.DefaultSize) }
