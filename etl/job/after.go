package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
)

const (
	okSuffix = ".ok"
	okLayout = "20060102150405"
)

// afterAll acts once on each file that this execution has hashed, and that all its feeds are done with.
func (x *execution) afterAll(ctx context.Context) {
	if x.job.After.action == keep || x.given != nil || ctx.Err() != nil {
		return
	}
	var order []string
	byName := make(map[string][]outcome)
	for _, o := range x.done {
		if byName[o.Name] = append(byName[o.Name], o); len(byName[o.Name]) == 1 {
			order = append(order, o.Name)
		}
	}
	// A file that is also another feed's, for a date that has not had its turn, must stay for that.
	sightings := make(map[string]int)
	for _, files := range x.found {
		for _, s := range files {
			sightings[s.Name]++
		}
	}
	noted := make(map[string]bool)
	for _, name := range order {
		outcomes := byName[name]
		c := x.contents[name]
		if c.digest == "" || len(outcomes) < sightings[name] || slices.ContainsFunc(outcomes, outcome.unfinished) {
			continue
		}
		err := x.noteMove(ctx, outcomes, noted)
		if err == nil {
			err = c.unchanged(ctx)
		}
		var movedTo string
		if err == nil {
			movedTo, err = x.act(ctx, name)
		}
		for _, o := range outcomes {
			x.report(ctx, o, movedTo, err)
		}
	}
}

func (o outcome) unfinished() bool {
	return o.file.Status == Failed || o.lacking() || (o.role == outdated && o.file.Status == Warning)
}

func (x *execution) report(ctx context.Context, o outcome, movedTo string, err error) {
	if o.listed < 0 {
		o.file.skipAll(o.task)
		o.listed = len(x.record.Files)
		x.record.Files = append(x.record.Files, o.file)
	}
	file := &x.record.Files[o.listed]
	file.MovedTo = movedTo
	if err == nil {
		return
	}
	x.start(ctx)
	if errors.Is(err, ErrChanged) {
		err = reworded{"it has changed since it was read, and stays for the next run", err}
	}
	err = fmt.Errorf("%s has been loaded, but after (%s) failed: %w", o.Name, x.job.After, err)
	file.Status = Warning
	file.Failure = Failure{Error: withoutSecrets(err.Error()), Transient: true, Err: err}
}

// act returns the file's new name, if it has one.
func (x *execution) act(ctx context.Context, name string) (to string, err error) {
	location := x.job.Location
	base := name
	if x.job.After.action == remove {
		return "", location.Remove(ctx, name)
	}
	err = fs.ErrExist
	if x.job.After.action == move {
		folder, _ := cleanFolder(x.job.After.folder) // it has been checked
		base = path.Join(folder, name)
		to = base
		err = location.Rename(ctx, name, base)
	}
	// A name that is taken gives way to that of the next second.
	const tries = 1000
	now := time.Now().In(x.job.zone())
	for try := 0; errors.Is(err, fs.ErrExist) && try < tries; try++ {
		to = base + okSuffix + now.Add(time.Duration(try)*time.Second).Format(okLayout)
		err = location.Rename(ctx, name, to)
	}
	if err != nil {
		return "", err
	}
	return to, nil
}

func movedKey(f *feed, day time.Time) string {
	return key("moved", formatDay(day), f.pathOn(day), f.part(day))
}

// noteMove records, before a plain file goes, that its date has had it.
func (x *execution) noteMove(ctx context.Context, outcomes []outcome, noted map[string]bool) error {
	for _, o := range outcomes {
		if key := movedKey(o.feed, o.day); x.state != nil && o.number == plain && o.noEntry == nil && !noted[key] {
			if err := x.state.SetState(ctx, key, validText(o.Name)); err != nil {
				return err
			}
			noted[key] = true
		}
	}
	return nil
}

// movedAway returns the name of a file that the job has loaded for a date and then moved, or "".
func (p *planner) movedAway(ctx context.Context, f *feed, day time.Time) (name string, err error) {
	if p.job.After.action == keep {
		return "", nil
	}
	name = f.pathOn(day)
	if p.state != nil {
		if name, err = p.state.State(ctx, movedKey(f, day)); err != nil {
			return "", &etl.Error{Phase: etl.Write, Err: fmt.Errorf("reading the job's state: %w", err)}
		}
		if name == "" || !p.ledger.kept() {
			return name, nil
		}
	}
	// The ledger has the last word: a table that was dropped has not had the file.
	for _, t := range f.targets {
		if entry, err := p.ledger.file(ctx, t, name, day); entry == nil || (p.state == nil && entry.Date != formatDay(day)) {
			return "", err
		}
	}
	return name, nil
}
