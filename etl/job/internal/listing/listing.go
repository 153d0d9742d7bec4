// Package listing finds each feed's files in a location, and the run date that each is of.
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A date in a folder's name or in an expression cannot be read from a listing, so such dates are tried one by one.
const (
	// ProbesBack is how many folders or expressions are tried before that of the last loaded date.
	ProbesBack = 31
	// daysBack bounds the days over which those are spread.
	daysBack = 3660
)

// markerLead is how much older than its file a marker may be, as when a folder is copied in the order of its names.
const markerLead = 10 * time.Minute

// A Listing is what the location holds for each feed, by date, then number, then name.
type Listing map[*spec.Feed][]*File

// PlainOn returns a feed's files for a run date, without its catch-up files.
func (l Listing) PlainOn(f *spec.Feed, day time.Time) (files []*File) {
	for _, file := range l[f] {
		// A file of a later day may fit this one too, but none of an earlier.
		if !file.CatchUp() && !file.Day.Before(day) && file.Fits(day) {
			files = append(files, file)
		}
	}
	return files
}

// Uses counts, by name, the feeds that have a file and the files that need a marker.
// It is all that an execution keeps of its listing.
type Uses map[string]int

// Uses returns the counts for all the listing's files and their markers.
func (l Listing) Uses() Uses {
	uses := make(Uses)
	for f, files := range l {
		for _, file := range files {
			for _, name := range append(f.MarkersOf(file.Info.Name, file.Day), file.Info.Name) {
				uses[name]++
			}
		}
	}
	return uses
}

// A Lister makes a [Listing], and lists each folder once.
type Lister struct {
	Location source.Location
	Today    time.Time
	// First and Last are the first and the last loaded date, or zero.
	First, Last time.Time
	// Ahead says that any date is of interest, even one that has not come yet.
	Ahead bool
	// Ignore reports whether a file is no feed's, whatever its name.
	Ignore func(name string) bool

	// Closed are the folders into which no glob reaches.
	Closed []string
	// Unmarked is set by List. It has the files that are left out for want of a marker.
	Unmarked Listing

	folders map[string][]source.FileInfo
	// present has the times of the files in those folders by name, once a marker has been looked for there.
	present map[string]map[string]time.Time
}

// List finds the files of the feeds.
func (l *Lister) List(ctx context.Context, feeds []*spec.Feed) (Listing, error) {
	l.folders = make(map[string][]source.FileInfo)
	l.present = make(map[string]map[string]time.Time)
	l.Unmarked = make(Listing)
	found := make(Listing)
	for _, f := range feeds {
		files, err := l.matches(ctx, f)
		if errors.Is(err, errors.ErrUnsupported) && f.Named() && !f.Name.HasTime() && !f.CatchUp {
			f.Unlisted = true
			files, err = l.matches(ctx, f)
		}
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if !f.Named() && isMarker(feeds, path.Base(file.Info.Name)) {
				continue
			}
			if err := l.findMarkers(ctx, file); err != nil {
				return nil, fmt.Errorf("looking for the marker of %s: %w", file.Info.Name, err)
			}
			if file.Unmarked != nil {
				l.Unmarked[f] = append(l.Unmarked[f], file)
			} else {
				found[f] = append(found[f], file)
			}
		}
	}
	return found, nil
}

// matches returns, in order, the files whose names are a feed's.
func (l *Lister) matches(ctx context.Context, f *spec.Feed) (files []*File, err error) {
	taken := make(map[string]bool)
	for _, day := range l.probeDays(f) {
		infos, err := l.candidates(ctx, f, day)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("looking for %s: %w", f.PathOn(day), err)
		}
		matcher := NewMatcher(f, day, l.Today)
		for _, info := range infos {
			file := matcher.Match(info)
			if file != nil && !taken[info.Name] && (l.Ahead || !file.Day.After(l.Today)) && !l.Ignore(info.Name) {
				files = append(files, file)
				taken[info.Name] = true
			}
		}
	}
	slices.SortFunc(files, func(a, b *File) int {
		return cmp.Or(a.Day.Compare(b.Day), a.number-b.number, strings.Compare(a.Info.Name, b.Info.Name))
	})
	return files, nil
}

func isMarker(feeds []*spec.Feed, name string) bool {
	return slices.ContainsFunc(feeds, func(f *spec.Feed) bool { return f.Marker.Matches(name) || f.Checksum.Matches(name) })
}

// findMarkers sets a file's Unmarked and ChecksumTime.
func (l *Lister) findMarkers(ctx context.Context, file *File) error {
	f := file.Feed
	name := file.Info.Name
	checksum := f.MarkerOf(f.Checksum, name, file.Day)
	for _, marker := range f.MarkersOf(name, file.Day) {
		written, err := l.timeOf(ctx, marker)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			file.Unmarked = fmt.Errorf("%s is there, but its marker %s is not", name, marker)
			return nil
		case err != nil:
			return err
		case marker == checksum:
			file.ChecksumTime = written
		case checksum == "" && !written.IsZero() && file.Info.ModTime.Sub(written) > markerLead:
			file.Unmarked = fmt.Errorf("%s is there, but its marker %s is older, and so is that of an earlier delivery", name, marker)
		}
	}
	return nil
}

// timeOf returns when a file was written, or [fs.ErrNotExist].
func (l *Lister) timeOf(ctx context.Context, name string) (time.Time, error) {
	folder := path.Dir(name)
	infos, listed := l.folders[folder]
	if !listed {
		info, err := l.Location.Stat(ctx, name)
		return info.ModTime, err
	}
	if l.present[folder] == nil {
		l.present[folder] = make(map[string]time.Time, len(infos))
		for _, info := range infos {
			l.present[folder][info.Name] = info.ModTime
		}
	}
	written, there := l.present[folder][name]
	if !there {
		return written, fs.ErrNotExist
	}
	return written, nil
}

// probeDays returns a run date for each folder and expression by which a feed may have files, latest first.
func (l *Lister) probeDays(f *spec.Feed) (days []time.Time) {
	probed := f.Probed()
	if !probed.HasDate() {
		return []time.Time{l.Today}
	}
	last := pattern.Earlier(l.Today, cmp.Or(l.Last, l.Today))
	first := pattern.Earlier(l.Today, cmp.Or(l.First, l.Today))
	if f.CatchUp || (l.Ahead && l.First.IsZero()) {
		first = last.AddDate(0, 0, -daysBack)
	}
	day := l.Today
	if l.Ahead {
		day = day.AddDate(0, 0, 1)
	}
	seen := make(map[string]bool)
	for back := 0; back < ProbesBack && !day.Before(first); day = day.AddDate(0, 0, -1) {
		if probe := probed.On(f.Shift(day)); !seen[probe] {
			seen[probe] = true
			days = append(days, day)
			if day.Before(last) {
				back++
			}
		}
	}
	return days
}

// candidates returns the files that may be a feed's.
func (l *Lister) candidates(ctx context.Context, f *spec.Feed, day time.Time) ([]source.FileInfo, error) {
	folder := f.FolderOn(day)
	if f.Written.Glob != "" {
		start, rest := doublestar.SplitPattern(f.Name.On(f.Shift(day)))
		depth := strings.Count(rest, "/")
		if strings.Contains(rest, "**") {
			depth = math.MaxInt
		}
		return l.walk(ctx, path.Join(folder, start), depth)
	}
	if _, listed := l.folders[folder]; listed || f.CatchUp || (!f.Fixed() && !f.Unlisted) {
		return l.list(ctx, folder)
	}
	info, err := l.Location.Stat(ctx, f.PathOn(day))
	if err != nil {
		return nil, err
	}
	return []source.FileInfo{info}, nil
}

func (l *Lister) list(ctx context.Context, folder string) ([]source.FileInfo, error) {
	if infos, listed := l.folders[folder]; listed {
		return infos, nil
	}
	infos, err := l.Location.List(ctx, folder)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		l.folders[folder] = infos
	}
	return infos, err
}

// walk returns the files in a folder, and in those up to so many levels below it.
func (l *Lister) walk(ctx context.Context, folder string, depth int) ([]source.FileInfo, error) {
	if slices.ContainsFunc(l.Closed, func(closed string) bool { return strings.HasPrefix(folder+"/", closed+"/") }) {
		return nil, nil
	}
	infos, err := l.list(ctx, folder)
	if err != nil || depth == 0 {
		return infos, err
	}
	inner, err := subfolders(ctx, l.Location, folder)
	infos = slices.Clone(infos)
	for _, name := range inner {
		if strings.HasPrefix(path.Base(name), ".") {
			continue
		}
		more, err := l.walk(ctx, name, depth-1)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		infos = append(infos, more...)
	}
	return infos, err
}

func subfolders(ctx context.Context, location source.Location, folder string) ([]string, error) {
	switch l := location.(type) {
	case source.FolderLister:
		return l.Folders(ctx, folder)
	case interface{ Unwrap() source.Location }:
		return subfolders(ctx, l.Unwrap(), folder)
	}
	return nil, fmt.Errorf("a glob that reaches into folders needs a location that can list them: %w", errors.ErrUnsupported)
}

// CheckRoot tells a location that has no files from one that is not there, as after a slip in its path or a lost mount.
func (l *Lister) CheckRoot(ctx context.Context) error {
	if len(l.folders["."]) > 0 {
		return nil
	}
	if _, err := l.Location.List(ctx, "."); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the location's folder is not there: %w", err)
	}
	return nil
}
