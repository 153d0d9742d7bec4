package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// FindEntry looks inside an archive for a feed's entry of a run date, and returns its name, or why it is not there.
// Any other fault is left for the load to find.
func (c *Content) FindEntry(ctx context.Context, f *spec.Feed, day time.Time) (name string, absent error) {
	name = f.EntryOn(day)
	whole, err := c.Hold(ctx)
	if err != nil {
		return name, nil //nolint:nilerr // the content keeps its fault
	}
	defer c.Release()
	if fitting := fittingEntries(whole, f, day); len(fitting) > 1 {
		return name, fmt.Errorf("%s: entry must fit one file, and fits %s", c.Info.Name, archive.Some(fitting))
	} else if len(fitting) == 1 {
		return fitting[0], nil
	}
	reader, err := source.Content(c.Info, whole, append(slices.Clip(f.Options), source.Entry(name))...).Open(ctx)
	if errors.Is(err, source.ErrNoEntry) {
		return name, err
	}
	if err == nil {
		_ = reader.Close() // nothing was taken from it
	}
	return name, nil
}

// fittingEntries returns the entries that fit a name with a time in it.
func fittingEntries(whole *io.SectionReader, f *spec.Feed, day time.Time) []string {
	if !f.Entry.HasTime() {
		return nil
	}
	zip, err := archive.OpenZip(whole, cmp.Or(f.Settings.Limits.Entries, limits.DefaultEntries), limits.Growth{Size: math.MaxInt64, Expansion: 1})
	if err != nil {
		return nil
	}
	fits := func(name string) bool {
		stamp, ok := f.Entry.Match(name)
		return ok && stamp.Fits(f.Shift(day))
	}
	return slices.DeleteFunc(slices.Clone(zip.Names()), func(name string) bool { return !fits(name) && !fits(path.Base(name)) })
}

// CheckSize refuses a file that is past its limit, before any of it is fetched.
func CheckSize(info source.FileInfo, f *spec.Feed) error {
	return limits.Growth{Size: f.MaxSize(), Expansion: 1}.Check(info.Size, info.Size)
}
