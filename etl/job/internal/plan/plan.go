// Package plan decides what an execution does, from a listing and the ledger alone:
// a [Planner] says which files are looked at and in which order, and [Decide] whether one of them loads.
package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/ledger"
	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A Role is why an execution looks at a file.
type Role uint8

// The roles.
const (
	Due       Role = iota // it is of the run date, and always shows in the record
	Overdue               // it is of an earlier date, and shows only if something is done with it
	Outdated              // a later date has been loaded, so it must not be
	Absent                // there is no such file
	MovedAway             // the job has loaded it for this date, and moved it away
)

// A Task is one file of one feed.
type Task struct {
	Feed *spec.Feed
	// Info has only a Name if the file is not there.
	Info source.FileInfo
	// seenAt is the time that [listing.File.Seen] gives.
	seenAt  time.Time
	Role    Role
	CatchUp bool
	// Day is the run date that the file is loaded for, and Turn the date with whose files it loads.
	Day, Turn time.Time
	// Superseded says that a later file of the same feed and date follows.
	Superseded bool
	// Input says that the file is not of the location, and OtherName that the feed's name does not fit it.
	Input, OtherName bool
	// RejectFile says that an input is known to be a reject file.
	RejectFile bool
	// Why says why an absent file does not count as there, if there is more to say than that it is not.
	Why error
	// Entry is the file inside the archive, and NoEntry why it is not there. The execution sets them.
	Entry   string
	NoEntry error
}

func newTask(file *listing.File, role Role) *Task {
	return &Task{Feed: file.Feed, Info: file.Info, seenAt: file.Seen().ModTime, Role: role, CatchUp: file.CatchUp(), Day: file.Day, Turn: file.Day}
}

// HasFile reports whether the task's file is there.
func (t *Task) HasFile() bool { return t.Role != Absent && t.Role != MovedAway }

// Lacking reports whether the task's file is required, and is not there.
func (t *Task) Lacking() bool {
	return (t.Role == Absent || t.NoEntry != nil) && !t.Feed.Optional && !t.CatchUp
}

// Subject returns what the ledger's entries for one of the task's loads are about.
func (t *Task) Subject(load *spec.Load) ledger.Subject {
	return ledger.Subject{Load: load, Name: t.Info.Name, Day: t.Day}
}

// A Date is the tasks of one date, in order.
type Date struct {
	Day   time.Time
	Tasks []*Task
}

// A Request is what a run asks for.
type Request struct {
	// CatchUp takes only the catch-up files.
	CatchUp bool
	// DateNamed says that a person asked for this run date.
	DateNamed bool
	// Only, unless nil, has by name the files that a trigger has seen settle.
	Only map[string]source.FileInfo
}

// A Planner puts the files of a listing in order.
type Planner struct {
	Feeds []*spec.Feed
	// Found has the files that are there, and Unmarked those that wait for a marker.
	Found, Unmarked listing.Listing
	Ledger          *ledger.Ledger
	Options         Options
	Today           time.Time
	// First and Last are the first and the last loaded date, or zero.
	First, Last time.Time
}

// Plan returns the dates of an execution, oldest first.
func (p *Planner) Plan(ctx context.Context, request Request) ([]Date, error) {
	var days []time.Time
	if !request.CatchUp {
		days = p.loadableDays(ctx)
	}
	byDay := make(map[time.Time][]*Task)
	// A file that fits several dates goes with the first if it may be a parent of the daily files, and else with the last.
	leads := true
	for _, f := range p.Feeds {
		if !request.CatchUp && len(p.Found.PlainOn(f, p.Today)) == 0 {
			byDay[p.Today] = append(byDay[p.Today], p.absentTask(ctx, f, p.Today))
		}
		var previous *Task
		for _, file := range p.Found[f] {
			task := p.place(file, request, days, leads)
			if task == nil {
				continue
			}
			if previous != nil && !task.CatchUp && previous.Day.Equal(task.Day) {
				previous.Superseded = true
			}
			previous = task
			byDay[task.Turn] = append(byDay[task.Turn], task)
		}
		leads = leads && !f.Daily()
	}
	var dates []Date
	for _, day := range slices.SortedFunc(maps.Keys(byDay), time.Time.Compare) {
		dates = append(dates, Date{day, restrict(byDay[day], request.Only)})
	}
	return dates, p.Ledger.Err()
}

// openDays returns the dates that have plain files and are not before the last loaded one, oldest first.
func (p *Planner) openDays() []time.Time {
	days := make(map[time.Time]bool)
	for _, files := range p.Found {
		for _, file := range files {
			if !file.CatchUp() && !p.isPast(file) {
				days[file.Day] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(days), time.Time.Compare)
}

// isPast reports whether a file is of a date before the last loaded one.
func (p *Planner) isPast(file *listing.File) bool {
	return file.Feed.Dated() && file.Day.Before(p.Last)
}

// loadableDays returns the complete dates whose plain files may load: those to make up, and the run date.
func (p *Planner) loadableDays(ctx context.Context) []time.Time {
	missed := slices.DeleteFunc(p.openDays(), func(day time.Time) bool { return p.Last.IsZero() || !day.Before(p.Today) })
	return slices.DeleteFunc(append(missed, p.Today), func(day time.Time) bool { return !p.complete(ctx, day) })
}

// complete reports whether a date has all its required files, or has had them.
func (p *Planner) complete(ctx context.Context, day time.Time) bool {
	return !slices.ContainsFunc(p.Feeds, func(f *spec.Feed) bool {
		return !f.Optional && len(p.Found.PlainOn(f, day)) == 0 && p.absentTask(ctx, f, day).Role == Absent
	})
}

// absentTask returns the task of a feed that has no plain file for a date.
func (p *Planner) absentTask(ctx context.Context, f *spec.Feed, day time.Time) *Task {
	task := &Task{Feed: f, Info: source.FileInfo{Name: f.PathOn(day)}, Role: Absent, Day: day, Turn: day}
	if waiting := p.Unmarked.PlainOn(f, day); len(waiting) > 0 {
		task.Why = waiting[0].Unmarked
	}
	name := p.Ledger.MovedAway(ctx, f, day, p.Options.Moves)
	if name == "" {
		return task
	}
	for _, load := range f.Loads {
		if load.ClearedBy != nil && slices.ContainsFunc(p.Found.PlainOn(load.ClearedBy.Feed, day), func(file *listing.File) bool { return p.isNew(ctx, file) }) {
			task.Why = fmt.Errorf("%s has been moved away, and must come again with %s, which replaces its rows", name, load.ClearedBy.Feed.PathOn(day))
			return task
		}
	}
	task.Info.Name = name
	task.Role = MovedAway
	return task
}

// Waiting says, for each of the first few files that are new and lack a marker, what it waits for.
// It leaves out those that the plan reports as missing for that reason.
func (p *Planner) Waiting(ctx context.Context, dates []Date) (reasons []string, err error) {
	const most = 20
	said := make(map[string]bool)
	for _, date := range dates {
		for _, task := range date.Tasks {
			if task.Lacking() && task.Why != nil {
				said[task.Why.Error()] = true
			}
		}
	}
	p.Ledger.ReadAhead(p.Unmarked)
	for _, f := range p.Feeds {
		for _, file := range p.Unmarked[f] {
			reason := file.Unmarked.Error()
			if len(reasons) < most && !said[reason] && p.isNew(ctx, file) {
				said[reason] = true
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons, p.Ledger.Err()
}

// Unloaded returns the tasks of the feeds, among those given, that have loaded no file for a date.
func (p *Planner) Unloaded(ctx context.Context, feeds []*spec.Feed, day time.Time) (tasks []*Task) {
	for _, f := range feeds {
		files := p.Found.PlainOn(f, day)
		task := p.absentTask(ctx, f, day)
		had := func(file *listing.File) bool { return p.Ledger.Had(ctx, f, file.Info.Name, file.Day) }
		if f.Dated() && (task.Role == MovedAway || slices.ContainsFunc(files, had) || p.Ledger.Had(ctx, f, task.Info.Name, day)) {
			continue
		}
		if len(files) > 0 && p.isNew(ctx, files[0]) {
			task.Why = fmt.Errorf("%s is there, but has not loaded", files[0].Info.Name)
		} else if len(files) > 0 {
			task.Why = fmt.Errorf("%s is still the file that was loaded before", files[0].Info.Name)
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// place returns a file's task, with its role and its turn, or nil if the execution has nothing to do with it.
func (p *Planner) place(file *listing.File, request Request, days []time.Time, leads bool) *Task {
	task := newTask(file, Overdue)
	due := file.Day.Equal(p.Today)
	if due {
		task.Role = Due
	}
	_, picked := request.Only[file.Info.Name]
	past := p.isPast(file) && (!due || !request.DateNamed)
	switch {
	case task.CatchUp && past && !onlyAdd(file.Feed.Loads):
		return newTask(file, Outdated)
	case task.CatchUp:
		return task
	case request.CatchUp:
		return nil
	case past && picked && onlyAdd(spec.Loads(p.Feeds)):
		return task
	case past && (due || picked || !file.Day.Before(p.First)):
		return newTask(file, Outdated)
	case past:
		return nil
	}
	turns := slices.DeleteFunc(slices.Clone(days), func(day time.Time) bool {
		// The last loaded date is only being finished, and is no reason to take what belongs to the run date.
		finishing := due && day.Before(p.Today) && day.Equal(p.Last)
		return finishing || day.After(file.Day) || !file.Fits(day)
	})
	switch {
	case len(turns) > 0 && leads:
		task.Turn = turns[0]
	case len(turns) > 0:
		task.Turn = turns[len(turns)-1]
	case !due:
		return nil
	}
	return task
}

func onlyAdd(loads []*spec.Load) bool {
	return !slices.ContainsFunc(loads, func(l *spec.Load) bool { return !l.OnlyAdds() })
}

// restrict keeps a date's tasks for the files that a trigger has seen settle. If one of
// those has changed, or a required file has gone, the date is left for later.
func restrict(tasks []*Task, only map[string]source.FileInfo) []*Task {
	if only == nil {
		return tasks
	}
	waits := slices.ContainsFunc(tasks, func(t *Task) bool {
		settled, listed := only[t.Info.Name]
		seen := t.Info
		seen.ModTime = t.seenAt
		return t.Lacking() || (listed && !ledger.NewVersion(settled, "").MatchesListing(seen))
	})
	return slices.DeleteFunc(tasks, func(t *Task) bool {
		_, listed := only[t.Info.Name]
		return t.Role != Outdated && (waits || (!listed && t.Role != Absent))
	})
}

// List asks the ledger for the loaded dates, and then the lister for the files, unless Found has them already.
func (p *Planner) List(ctx context.Context, lister *listing.Lister) error {
	p.First, p.Last = p.Ledger.Span(ctx, p.Feeds, p.Today)
	err := p.Ledger.Err()
	if err == nil && p.Found == nil {
		lister.First = p.First
		lister.Last = p.Last
		p.Found, err = lister.List(ctx, p.Feeds)
	}
	p.Unmarked = lister.Unmarked
	p.Ledger.ReadAhead(p.Found)
	return err
}
