// Package listing finds each feed's files in a location, and the run date that each is of.
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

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

	folders map[string][]source.FileInfo
}

// List finds the files of the feeds.
func (l *Lister) List(ctx context.Context, feeds []*spec.Feed) (Listing, error) {
	l.folders = make(map[string][]source.FileInfo)
	found := make(Listing)
	for _, f := range feeds {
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
					found[f] = append(found[f], file)
					taken[info.Name] = true
				}
			}
		}
		slices.SortFunc(found[f], func(a, b *File) int {
			return cmp.Or(a.Day.Compare(b.Day), a.number-b.number, strings.Compare(a.Info.Name, b.Info.Name))
		})
	}
	return found, nil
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
func (l *Lister) candidates(ctx context.Context, f *spec.Feed, day time.Time) (infos []source.FileInfo, err error) {
	folder := f.FolderOn(day)
	if infos, listed := l.folders[folder]; listed {
		return infos, nil
	}
	if !f.Fixed() || f.CatchUp {
		l.folders[folder], err = l.Location.List(ctx, folder)
		return l.folders[folder], err
	}
	info, err := l.Location.Stat(ctx, f.PathOn(day))
	if err != nil {
		return nil, err
	}
	return []source.FileInfo{info}, nil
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
