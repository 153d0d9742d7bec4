package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/internal/archive"
	"github.com/flatfeed/flatfeed/internal/limits"
	"github.com/flatfeed/flatfeed/source"
)

// An outcome is what became of a task that had a file.
type outcome struct {
	*task
	// listed is the file's place in the record, or -1.
	listed int
	file   FileRecord
}

// play carries out the tasks of one date, if all its required files are there.
func (x *execution) play(ctx context.Context, r round) {
	complete := !slices.ContainsFunc(r.tasks, (*task).lacking)
	for _, t := range r.tasks {
		if complete && (t.role == due || t.role == overdue) && x.waitsFor(t) == nil {
			x.findEntry(ctx, t)
			complete = !t.lacking()
		}
	}
	for _, t := range r.tasks {
		file := FileRecord{Name: t.Name, Entry: t.feed.entry.on(t.feed.shift(t.day)), Optional: t.feed.Optional, Status: Skipped, Loads: []LoadRecord{}}
		// Catch-up files of an earlier date wait for no plain file.
		held := !complete && t.role != outdated && (t.number == plain || r.day.Equal(x.today))
		switch {
		case t.role == absent || t.noEntry != nil:
			x.miss(t, &file)
		case t.role == movedOff:
			file.skipAll(t)
		case held:
		case x.waitsFor(t) != nil:
			file.Status = Failed
			file.Failure = failure(ctx, fmt.Errorf("%s waits for %s, which must go in first and failed for a reason that may pass", t.Name, x.waitsFor(t).Name))
		default:
			x.carryOut(ctx, t, &file)
		}
		x.list(t, file, held)
	}
}

// lacking reports whether the task's file is required, and is not there.
func (t *task) lacking() bool {
	return (t.role == absent || t.noEntry != nil) && !t.feed.Optional && t.number == plain
}

func (x *execution) miss(t *task, file *FileRecord) {
	file.Status = Missing
	file.Optional = !t.lacking()
	if !t.lacking() {
		return
	}
	cause := t.noEntry
	if cause == nil {
		where := "the location"
		if named, ok := x.job.Location.(fmt.Stringer); ok {
			where = named.String()
		}
		cause = fmt.Errorf("%s is not in %s", t.Name, where)
		if t.feed.Regex != "" {
			cause = fmt.Errorf("no file of %s matches %s", where, t.Name)
		}
	}
	err := fmt.Errorf("%w, so nothing of %s was loaded: %w", ErrMissing, formatDay(t.round), cause)
	file.Failure = Failure{Error: err.Error(), Stage: etl.Retrieve, Err: err}
}

// list puts a file in the record, unless it is of an earlier date and nothing came of it.
func (x *execution) list(t *task, file FileRecord, held bool) {
	o := outcome{task: t, listed: -1, file: file}
	passedOver := t.role == overdue && file.Status == Missing && x.Only == nil
	if !passedOver && (file.Status != Skipped || (t.role != overdue && t.role != outdated)) {
		o.listed = len(x.record.Files)
		x.record.Files = append(x.record.Files, file)
	}
	if t.role == absent || t.role == movedOff {
		return
	}
	if held {
		o.file.Status = Failed
	}
	x.done = append(x.done, o)
	c := x.contents[t.Name]
	if c.readings -= t.unread(file); c.readings <= 0 {
		c.close()
	}
}

// unread returns how many of the task's readings no load has taken.
func (t *task) unread(file FileRecord) int { return len(t.feed.targets) - len(file.Loads) }

func (x *execution) carryOut(ctx context.Context, t *task, file *FileRecord) {
	if t.role == outdated {
		x.review(ctx, t, file)
		return
	}
	for _, target := range t.feed.targets {
		file.add(x.load(ctx, t, target))
		x.contents[t.Name].readings--
	}
	if file.Transient && (t.feed.dated() || t.feed.CatchUp) {
		x.stalled = append(x.stalled, t)
	}
}

// waitsFor returns the stalled task that must go in before this one, if there is one.
func (x *execution) waitsFor(t *task) *task {
	for _, s := range x.stalled {
		follows := s.feed == t.feed && (t.feed.Regex == "" || t.number != plain)
		if t.role != outdated && (follows || (s.number == plain && t.round.After(s.round))) {
			return s
		}
	}
	return nil
}

// review looks at a file of a date before the last loaded one, which must not load.
func (x *execution) review(ctx context.Context, t *task, file *FileRecord) {
	problem, err := x.behind(ctx, t)
	switch {
	case err != nil:
		file.Status = Failed
		file.Failure = failure(ctx, err)
	case problem != "":
		if x.picked[t.Name] {
			x.start(ctx) // it is what the run is for, so even a quiet one tells of it
		}
		file.Status = Warning
		file.Error = fmt.Sprintf("%s %s, and would put old data over that of %s: load it with --date %s, or remove it to end this warning",
			t.Name, problem, x.loaded.Last, formatDay(t.day))
	}
}

func (x *execution) behind(ctx context.Context, t *task) (problem string, err error) {
	const never = "was left behind: it has never been loaded"
	var versions [][]*version
	for _, target := range t.feed.targets {
		entry, err := x.ledger.file(ctx, target, t.Name, t.day)
		if err != nil {
			return "", err
		}
		if entry != nil {
			versions = append(versions, entry.versions())
			continue
		}
		// A load that is newer than the file has not missed it.
		if load, err := x.ledger.load(ctx, target, t.day); err != nil || (load.known() && !t.day.Before(load.first())) {
			return never + " into " + target.tableOn(t.day), err
		}
	}
	if len(versions) == 0 {
		if t.feed.Optional {
			x.findEntry(ctx, t)
			if t.noEntry != nil {
				return "", nil
			}
		}
		return never, nil
	}
	for _, loaded := range versions {
		if x.job.After.action == keep && t.looksLikeOneOf(loaded) {
			continue
		}
		if same, err := x.hasContent(ctx, t, loaded); err != nil || !same {
			return "has come again with other content", err
		}
	}
	return "", nil
}

// findEntry looks inside an archive, unless the ledger shows that it need not be fetched.
// Any fault but a missing entry is left for the load to find.
func (x *execution) findEntry(ctx context.Context, t *task) {
	if t.entry = t.feed.entry.on(t.feed.shift(t.day)); t.entry == "" || (t.input && !isArchive(t)) {
		t.entry = ""
		return
	}
	if !slices.ContainsFunc(t.feed.targets, func(target *target) bool { return !x.spared(ctx, t, target) }) || t.tooLarge() != nil {
		return
	}
	c := x.contents[t.Name]
	whole, err := c.hold(ctx)
	if err != nil {
		return
	}
	defer c.release()
	if t.feed.entry.has(unit.isTime) {
		if t.noEntry = t.matchEntry(whole); t.noEntry != nil {
			return
		}
	}
	reader, err := source.Content(c.info, whole, t.options()...).Open(ctx)
	if err == nil {
		_ = reader.Close() // nothing was taken from it
	} else if errors.Is(err, source.ErrNoEntry) {
		t.noEntry = err
	}
}

func isArchive(t *task) bool {
	return slices.ContainsFunc([]string{t.Name, "." + t.feed.settings.Format}, func(name string) bool {
		return len(name) >= 4 && strings.EqualFold(name[len(name)-4:], ".zip")
	})
}

// matchEntry finds the one entry that fits a name with a time in it.
func (t *task) matchEntry(whole *io.SectionReader) error {
	zip, err := archive.OpenZip(whole, cmp.Or(t.feed.settings.Limits.Entries, limits.DefaultEntries), limits.Growth{Size: math.MaxInt64, Expansion: 1})
	if err != nil {
		return nil //nolint:nilerr // the load words what is wrong with the archive
	}
	fitting := slices.DeleteFunc(slices.Clone(zip.Names()), func(name string) bool {
		stamp, ok := t.feed.entry.match(name)
		if !ok {
			stamp, ok = t.feed.entry.match(path.Base(name))
		}
		return !ok || !stamp.fits(t.feed.shift(t.day))
	})
	if len(fitting) > 1 {
		return fmt.Errorf("%s: entry must fit one file, and fits %s", t.Name, archive.Some(fitting))
	}
	if len(fitting) == 1 {
		t.entry = fitting[0]
	}
	return nil
}

func (t *task) options() []source.Option {
	return append(slices.Clip(t.feed.Options), source.Entry(t.entry))
}

func (t *task) maxSize() int64 { return cmp.Or(t.feed.settings.Limits.Size, limits.DefaultSize) }

// tooLarge refuses a file before any of it is fetched.
func (t *task) tooLarge() error {
	if err := (limits.Growth{Size: t.maxSize(), Expansion: 1}).Check(t.Size, t.Size); err != nil {
		return &etl.Error{Phase: etl.Validation, Err: fmt.Errorf("%s: %w", t.Name, err)}
	}
	return nil
}

// newestBefore returns the time of the newest file that a load had before this execution.
func (x *execution) newestBefore(ctx context.Context, t *task, target *target) (time.Time, error) {
	newest, known := x.newest[target]
	if !known {
		entry, err := x.ledger.load(ctx, target, t.day)
		if err != nil {
			return newest, err
		}
		newest = entry.Newest
		x.newest[target] = entry.Newest
	}
	return newest, nil
}
