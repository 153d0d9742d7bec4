package listing

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// A File is a file of the location that is a feed's.
type File struct {
	Info source.FileInfo
	Feed *spec.Feed
	// Day is the run date that the file is of, or if it fits several the latest up to today.
	Day time.Time
	// Unmarked says why a file of [Lister.Unmarked] does not count as there.
	Unmarked error
	// ChecksumTime is when the file's checksum was written, if it has one.
	ChecksumTime time.Time

	stamp pattern.Stamp
	// number counts the catch-up files of a date from 1. A plain file has 0.
	number int
}

// CatchUp reports whether it is a numbered catch-up file.
func (f *File) CatchUp() bool { return f.number > 0 }

// Seen returns Info with the time of the checksum if that is later, so that a trigger waits for both, and sees either change.
func (f *File) Seen() source.FileInfo {
	info := f.Info
	if f.ChecksumTime.After(info.ModTime) {
		info.ModTime = f.ChecksumTime
	}
	return info
}

// Fits reports whether the file may be that of a run date.
func (f *File) Fits(day time.Time) bool { return f.stamp.Fits(f.Feed.Shift(day)) }

// A Matcher tells a feed's files by their names.
type Matcher struct {
	feed  *spec.Feed
	today time.Time
	// probed is what the folder or the expression says of the date.
	probed pattern.Stamp
	folder string
	regex  *regexp.Regexp
	glob   string
}

// NewMatcher returns the matcher for the folder and the expression that a feed has on a day.
func NewMatcher(f *spec.Feed, day, today time.Time) *Matcher {
	m := &Matcher{feed: f, today: today, probed: f.Probed().StampOn(f.Shift(day)), folder: f.FolderOn(day)}
	if f.Written.Glob != "" {
		m.glob = f.Name.On(f.Shift(day))
	} else if !f.Named() {
		// The expression has compiled with another date's digits. If it does not with these, nothing matches.
		m.regex, _ = regexp.Compile(`\A(?:` + f.Name.On(f.Shift(day)) + `)\z`)
	}
	return m
}

// Match returns nil for a file that is not the feed's.
func (m *Matcher) Match(info source.FileInfo) *File {
	number := 0
	name := strings.TrimPrefix(info.Name, m.folder+"/")
	stamp, ok := m.matchPlain(name)
	if !ok && m.feed.CatchUp {
		if parts := catchUpName.FindStringSubmatch(name); parts != nil {
			number, _ = strconv.Atoi(parts[2])
			number++
			stamp, ok = m.matchPlain(parts[1] + parts[3])
		}
	}
	if !ok {
		return nil
	}
	stamp = append(stamp, m.probed...)
	day, ok := stamp.Day(m.feed.Shift(m.today))
	if !ok {
		return nil
	}
	return &File{Info: info, Feed: m.feed, Day: day.AddDate(0, 0, -m.feed.DateOffset), stamp: stamp, number: number}
}

func (m *Matcher) matchPlain(name string) (pattern.Stamp, bool) {
	switch {
	case m.feed.Named():
		return m.feed.Name.Match(name)
	case isOffLimits(path.Base(name)):
		return nil, false
	case m.glob != "":
		return nil, doublestar.MatchUnvalidated(m.glob, name)
	}
	return nil, m.regex != nil && m.regex.MatchString(name)
}

// Renamed returns the name that a job gives a file which it has dealt with at some time.
func Renamed(name string, at time.Time) string { return name + ".ok" + at.Format("20060102150405") }

var (
	catchUpName = regexp.MustCompile(`(?s)^(.*)-(\d\d)(\.[^-/]*)?$`)
	notData     = regexp.MustCompile(`(?i)^\.(part|tmp|filepart|ok\d{14})$`)
)

// isOffLimits reports whether a file is hidden, Excel's lock file, still being uploaded, or the work of a job.
func isOffLimits(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || notData.MatchString(path.Ext(name)) || reject.IsFileName(name)
}
