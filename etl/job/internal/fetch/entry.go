package fetch

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// FindEntry looks inside an archive for a feed's entry of a run date, and returns its name, or why it is not there.
// Any other fault is left for the load to find. The name is "" if the file is no archive.
func (c *Content) FindEntry(ctx context.Context, f *spec.Feed, day time.Time) (name string, absent error) {
	name = f.EntryOn(day)
	whole, err := c.Hold(ctx)
	if err != nil {
		return name, nil //nolint:nilerr // the content keeps its fault
	}
	defer c.Release()
	entries, err := source.Entries(ctx, c.sized(whole), whole, f.Options...)
	if err == nil && entries == nil {
		return "", nil
	}
	fits := func(name string) bool {
		stamp, ok := f.Entry.Match(name)
		return ok && stamp.Fits(f.Shift(day))
	}
	fitting := slices.DeleteFunc(entries, func(name string) bool { return !fits(name) && !fits(path.Base(name)) })
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1 && f.Entry.HasTime():
		return name, fmt.Errorf("%s: entry must fit one file, and fits %s", c.Info.Name, archive.Some(fitting))
	}
	// The reader may accept a name that does not fit exactly, and otherwise has the better error.
	reader, err := source.Content(c.sized(whole), whole, f.OptionsOn(day, name)...).Open(ctx)
	if errors.Is(err, source.ErrNoEntry) {
		return name, err
	}
	if err == nil {
		_ = reader.Close() // nothing was taken from it
	}
	return name, nil
}

// CheckSize refuses a file that is past its feed's limit, before any of it is fetched.
func CheckSize(info source.FileInfo, f *spec.Feed) error {
	return tooLarge(info.Name, info.Size, spec.MaxSize(f.Settings))
}

// tooLarge returns nil for a size within the limit.
func tooLarge(name string, size, limit int64) error {
	if err := (limits.Growth{Size: limit, Expansion: 1}).Check(size, size); err != nil {
		return &etl.Error{Phase: etl.Validation, Err: fmt.Errorf("%s: %w", name, err)}
	}
	return nil
}
