package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/fsutil"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/source"
)

// takeInput makes the task of a file from outside the location. Its error is a
// mistake in the options; a file that cannot be read fails its loads.
func (x *execution) takeInput(ctx context.Context, feeds []*feed) error {
	in := x.Input
	if in.Path == "" && in.Content == nil {
		return mistake("", errors.New("the input needs a path or a content"))
	}
	base := filepath.Base(cmp.Or(in.Path, "input"))
	f, err := x.feedFor(feeds, base)
	if err != nil {
		return mistake("", err)
	}
	if _, extension, found := strings.Cut(f.name.String(), "."); found && in.Path == "" {
		base += "." + extension
	}
	t := &task{role: due, day: x.today, round: x.today, input: true}
	if t.sighting = x.sightingOf(f, base); t.sighting == nil {
		t.sighting = &sighting{feed: f, number: plain, FileInfo: source.FileInfo{Name: base}}
		t.stray = true
	}
	c := &content{name: base, location: source.Dir(filepath.Dir(in.Path)), info: source.FileInfo{Name: t.Name}}
	if err := c.take(ctx, in, t.maxSize()); err != nil {
		c.fault = &etl.Error{Phase: etl.Retrieve, Err: err}
	}
	x.contents[t.Name] = c
	x.given = t
	t.FileInfo = c.info
	return nil
}

// take describes a plain file, and copies anything else, which can be read only once.
func (c *content) take(ctx context.Context, in *Input, most int64) error {
	stream := in.Content
	if stream == nil {
		if info, err := c.location.Stat(ctx, c.name); err == nil {
			c.info.Size = info.Size
			c.info.ModTime = info.ModTime
			return nil
		}
		file, err := os.Open(in.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		stream = file
	}
	err := c.copyFrom(io.LimitReader(readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return stream.Read(p)
	}), max(most, most+1)))
	c.info.Size = c.spool.Size()
	c.info.ModTime = time.Now()
	c.steady = true
	c.hash = sha256.New()
	return err
}

// sightingOf returns the file as the location would have it, or nil if the feed's name does not fit.
func (x *execution) sightingOf(f *feed, base string) *sighting {
	s := &sighting{feed: f, FileInfo: source.FileInfo{Name: base}}
	match, err := f.matcher(x.today)
	if err != nil || !s.read(match) {
		return nil
	}
	day := x.today
	if dated := (surveyor{today: x.today, ahead: true}); dated.date(s, nil) {
		day = s.day
	}
	s.Name = path.Join(f.folderOn(day), base)
	return s
}

// feedFor returns the one feed that the input stands for.
func (x *execution) feedFor(feeds []*feed, base string) (*feed, error) {
	where := func(feeds []*feed, fits func(*feed) bool) []*feed {
		return slices.DeleteFunc(slices.Clone(feeds), func(f *feed) bool { return !fits(f) })
	}
	feedsTable := func(f *feed, is func(table string) bool) bool {
		return slices.ContainsFunc(f.targets, func(t *target) bool { return is(t.tableOn(x.today)) })
	}
	fitting := feeds
	if said := x.Input.For; said != "" {
		fitting = where(feeds, func(f *feed) bool {
			return slices.Contains([]string{strconv.Itoa(f.index + 1), f.Name, f.Regex, f.Entry, f.pathOn(x.today)}, said) ||
				feedsTable(f, func(table string) bool { return table == said })
		})
	}
	// A reject file is named STEM.TABLE.ID.reject.csv.
	named := strings.Split(base, ".")
	isRejects := reject.IsFileName(base) && len(named) == 5
	for _, fits := range []func(*feed) bool{
		func(f *feed) bool { return x.sightingOf(f, base) != nil },
		func(f *feed) bool {
			return isRejects && feedsTable(f, func(table string) bool { return fsutil.SafeName(table) == named[1] })
		},
		func(f *feed) bool {
			_, extension, _ := strings.Cut(f.name.String(), ".")
			return isRejects && x.sightingOf(f, named[0]+"."+extension) != nil
		},
	} {
		if narrower := where(fitting, fits); len(narrower) > 0 {
			fitting = narrower
		}
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	choices := make([]string, len(feeds))
	for i, f := range feeds {
		choices[i] = fmt.Sprintf("%d (%s)", f.index+1, f.pathOn(x.today))
	}
	return nil, fmt.Errorf("say which entry of the job's files %s stands for, by its number, its name or its table: %s", base, strings.Join(choices, ", "))
}
