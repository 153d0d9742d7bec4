package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

const (
	// plain is the number of a file that is no catch-up file.
	plain = -1
	// A location cannot list its folders, and a date cannot be read back from a regular expression,
	// so such dates are tried one by one: all since the last loaded date, and so many before it, up to so many days.
	foldersBack, daysBack = 31, 3660
)

// A sighting is a file of the location that is a feed's.
type sighting struct {
	source.FileInfo
	feed   *feed
	stamp  stamp
	number int
	// day is the run date that the file is of, or if it fits several the latest up to today.
	day time.Time
}

func (s *sighting) fits(day time.Time) bool { return s.stamp.fits(s.feed.shift(day)) }

// A survey is what the location holds for each feed, by date, then number, then name.
type survey map[*feed][]*sighting

// plainOn returns a feed's files for a run date, without its catch-up files.
func (v survey) plainOn(f *feed, day time.Time) (files []*sighting) {
	for _, s := range v[f] {
		// A file of a later day may fit this one too, but none of an earlier.
		if s.number == plain && !s.day.Before(day) && s.fits(day) {
			files = append(files, s)
		}
	}
	return files
}

// A surveyor lists each folder once.
type surveyor struct {
	job    *Job
	today  time.Time
	loaded span
	// ahead says that any date is of interest, even one that has not come yet.
	ahead  bool
	listed map[string][]source.FileInfo
}

func (v *surveyor) survey(ctx context.Context, feeds []*feed) (survey, error) {
	found := make(survey)
	for _, f := range feeds {
		var seen []*sighting
		taken := make(map[string]bool)
		for _, day := range v.probeDays(f) {
			match, err := f.matcher(day)
			if err != nil {
				return nil, err
			}
			files, err := v.list(ctx, f, day)
			if err != nil {
				return nil, fmt.Errorf("looking for %s: %w", f.pathOn(day), err)
			}
			probed := f.probed().stampOn(f.shift(day))
			for _, info := range files {
				s := &sighting{FileInfo: info, feed: f}
				if !taken[s.Name] && s.read(match) && v.date(s, probed) && !v.job.isDestination(s.Name) {
					seen = append(seen, s)
					taken[s.Name] = true
				}
			}
		}
		slices.SortFunc(seen, func(a, b *sighting) int {
			return cmp.Or(a.day.Compare(b.day), a.number-b.number, strings.Compare(a.Name, b.Name))
		})
		if len(seen) > 0 {
			found[f] = seen
		}
	}
	return found, nil
}

func (v *surveyor) date(s *sighting, probed stamp) bool {
	s.stamp = append(s.stamp, probed...)
	day, ok := s.stamp.day(s.feed.shift(v.today))
	s.day = day.AddDate(0, 0, -s.feed.DateOffset)
	return ok && (v.ahead || !s.day.After(v.today))
}

// probeDays returns a run date for each folder and expression by which a feed may have files, latest first.
func (v *surveyor) probeDays(f *feed) (days []time.Time) {
	probed := f.probed()
	if !probed.has(unit.isDate) {
		return []time.Time{v.today}
	}
	day := v.today
	last := v.today
	first := v.today
	if v.loaded.known() {
		last = earlier(last, v.loaded.last())
		first = earlier(first, v.loaded.first())
	}
	if f.CatchUp || (v.ahead && !v.loaded.known()) {
		first = last.AddDate(0, 0, -daysBack)
	}
	if v.ahead {
		day = day.AddDate(0, 0, 1)
	}
	seen := make(map[string]bool)
	for back := 0; back < foldersBack && !day.Before(first); day = day.AddDate(0, 0, -1) {
		if probe := probed.on(f.shift(day)); !seen[probe] {
			seen[probe] = true
			days = append(days, day)
			if day.Before(last) {
				back++
			}
		}
	}
	return days
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// list returns the files that may be a feed's. A folder that is not there has none.
func (v *surveyor) list(ctx context.Context, f *feed, day time.Time) (files []source.FileInfo, err error) {
	folder := f.folderOn(day)
	files, listed := v.listed[folder]
	switch {
	case listed:
	case f.fixed() && !f.CatchUp:
		var info source.FileInfo
		if info, err = v.job.Location.Stat(ctx, f.pathOn(day)); err == nil {
			files = []source.FileInfo{info}
		}
	default:
		files, err = v.job.Location.List(ctx, folder)
		if v.listed == nil {
			v.listed = make(map[string][]source.FileInfo)
		}
		v.listed[folder] = files
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return files, err
}

// checkRoot tells a location that has no files from one that is not there, as after a slip in its path or a lost mount.
func (v *surveyor) checkRoot(ctx context.Context) error {
	if len(v.listed["."]) > 0 {
		return nil
	}
	if _, err := v.job.Location.List(ctx, "."); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the location's folder is not there: %w", err)
	}
	return nil
}

// A matcher reports whether a name, without its folder, is that of a feed's plain file.
type matcher func(name string) (stamp, bool)

func (f *feed) matcher(day time.Time) (matcher, error) {
	if f.Regex == "" {
		return f.name.match, nil
	}
	whole, err := regexp.Compile(`\A(?:` + f.name.on(f.shift(day)) + `)\z`)
	return func(name string) (stamp, bool) { return nil, !isOffLimits(name) && whole.MatchString(name) }, err
}

// isOffLimits reports whether a file is hidden, still being uploaded, or the work of a job.
func isOffLimits(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	moment, renamed := strings.CutPrefix(extension, okSuffix)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || // the second is Excel's hidden lock file
		extension == ".part" || extension == ".tmp" || extension == ".filepart" ||
		(renamed && len(moment) == len(okLayout) && isDigits(moment)) || reject.IsFileName(name)
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// read takes the stamp and the number from the file's name, and reports whether it is the feed's.
func (s *sighting) read(match matcher) (ok bool) {
	name := path.Base(s.Name)
	if s.stamp, ok = match(name); ok || !s.feed.CatchUp {
		s.number = plain
		return ok
	}
	dash := strings.LastIndexByte(name, '-')
	if dash < 0 || len(name) < dash+3 || !isDigits(name[dash+1:dash+3]) {
		return false
	}
	extension := name[dash+3:]
	if extension != "" && extension[0] != '.' {
		return false
	}
	s.number, _ = strconv.Atoi(name[dash+1 : dash+3])
	s.stamp, ok = match(name[:dash] + extension)
	return ok
}
