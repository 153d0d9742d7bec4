// Package spec holds a job's files and loads with their variables filled in, and
// gives the names that they have on a run date.
package spec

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
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// Names are the settings that name a file, as the job writes them.
type Names struct{ Folder, Name, Regex, Entry string }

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

	// Parse sets the rest. Name is a regular expression if the feed has one.
	Folder, Name, Entry pattern.Template
	Settings            source.Settings
}

// Parse fills in the feed's names. With an error, it returns the setting at fault.
func (f *Feed) Parse() (setting string, err error) {
	for _, option := range f.Options {
		if option == nil {
			return "", errors.New("an option is nil")
		}
		option(&f.Settings)
	}
	f.Written.Entry = cmp.Or(f.Written.Entry, f.Settings.Entry)
	if (f.Written.Name == "") == (f.Written.Regex == "") {
		return "name", errors.New("a file needs either name or regex")
	}
	if f.Entry, err = f.Values.Parse(f.Written.Entry, pattern.Path); err != nil {
		return "entry", err
	}
	f.Folder, err = f.Values.Parse(f.Written.Folder, pattern.Path)
	if err := cmp.Or(err, f.checkFolder()); err != nil {
		return "folder", err
	}
	if f.Named() {
		return "name", f.parseName()
	}
	if f.Name, err = f.Values.Parse(f.Written.Regex, pattern.Regex); err == nil {
		_, err = regexp.Compile(f.Name.On(time.Now()))
	}
	return "regex", err
}

func (f *Feed) parseName() error {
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
	if f.Named() {
		return f.Folder
	}
	return slices.Concat(f.Folder, f.Name)
}

// PartOn tells what the feed reads of a file from what another may: its entry, its sheet and its JSON path.
func (f *Feed) PartOn(day time.Time) string { return f.part(f.EntryOn(day)) }

// PartAsWritten is PartOn with no placeholder filled in.
func (f *Feed) PartAsWritten() string { return f.part(f.Written.Entry) }

func (f *Feed) part(entry string) string {
	if f.Settings.Sheet == "" && f.Settings.JSONPath == "" {
		return entry
	}
	return entry + "#" + f.Settings.Sheet + "#" + f.Settings.JSONPath
}

// MaxSize returns the most bytes that a file may have.
func (f *Feed) MaxSize() int64 { return cmp.Or(f.Settings.Limits.Size, limits.DefaultSize) }

// A Load is one of a feed's loads.
type Load struct {
	Feed *Feed
	// Index is the position in the file's loads.
	Index int
	Table pattern.Template
	Mode  etl.Mode
	// KeepsSource says that rows are stored with the name of their file.
	KeepsSource bool
	// Repeat counts the earlier loads of the same part of the same file into the same table.
	Repeat int
}

// TableOn returns the table's name for a run date.
func (l *Load) TableOn(day time.Time) string { return l.Table.On(l.Feed.Shift(day)) }

// OnlyAdds reports whether the load never changes what another file wrote, so that an old file cannot undo a newer one.
func (l *Load) OnlyAdds() bool {
	return l.Mode == etl.Append || l.Mode == etl.CreateOnly || l.Mode == etl.ReplaceFile
}

// Loads returns the loads of all feeds, in order.
func Loads(feeds []*Feed) (all []*Load) {
	for _, f := range feeds {
		all = append(all, f.Loads...)
	}
	return all
}

// CountRepeats sets each load's Repeat.
func CountRepeats(feeds []*Feed) {
	counts := make(map[[3]string]int)
	for _, l := range Loads(feeds) {
		same := [3]string{l.Feed.Pattern(), l.Feed.PartOn(time.Time{}), l.Table.String()}
		l.Repeat = counts[same]
		counts[same]++
	}
}
