package job

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// A role is why an execution looks at a file.
type role uint8

const (
	due      role = iota // it is of the run date, and always shows in the record
	overdue              // it is of an earlier date, and shows only if something is done with it
	outdated             // a later date has been loaded, so it must not be
	absent               // there is no such file
	movedOff             // the job has loaded it for this date, and moved it away
)

// A task is one file of one feed.
type task struct {
	*sighting
	role role
	// day is the run date that the file is loaded for, and round the date in whose turn it is.
	day, round time.Time
	// superseded says that a later file of the same feed and date follows.
	superseded bool
	// input says that the file is not of the location, and stray that the feed's name does not fit it.
	input, stray bool
	// entry is the file inside the archive, and noEntry why it is not there.
	entry   string
	noEntry error
}

// A round is the tasks of one date, in order.
type round struct {
	day   time.Time
	tasks []*task
}

// A planner decides what an execution does, from the survey and the ledger alone.
type planner struct {
	job    *Job
	feeds  []*feed
	ledger *ledger
	state  etl.StateKeeper // may be nil
	today  time.Time
	loaded span
	found  survey
	// picked has the names of [Options.Only].
	picked map[string]bool
}

func newPlanner(j *Job, feeds []*feed, conn etl.Conn, today time.Time) *planner {
	state, _ := conn.(etl.StateKeeper)
	return &planner{job: j, feeds: feeds, ledger: newLedger(j.Name, conn), state: state, today: today}
}

// wantEntries has the ledger's entries for all the files read together.
func (p *planner) wantEntries() {
	for _, f := range p.feeds {
		for _, t := range f.targets {
			p.ledger.want(t.tableOn(p.today), p.ledger.loadKey(t))
			p.ledger.want(t.tableOn(p.today), p.ledger.headerKey(t))
			if t.Mode == etl.Replace {
				p.ledger.want(t.tableOn(p.today), clearedKey)
			}
			for _, s := range p.found[f] {
				p.ledger.want(t.tableOn(s.day), p.ledger.fileKey(t, s.Name, s.day))
				if t.namesSource() {
					p.ledger.want(t.tableOn(s.day), sourceKey(s.Name))
				}
			}
		}
	}
}

func (t *target) namesSource() bool {
	return t.Mode == etl.ReplaceFile || slices.Contains(t.Provenance, etl.SourceFile)
}

// openDays returns the dates that have plain files and are not before the last loaded one, oldest first.
func (p *planner) openDays() []time.Time {
	days := make(map[time.Time]bool)
	last := p.loaded.last()
	for _, files := range p.found {
		for _, s := range files {
			if s.number == plain && (!s.day.Before(last) || !s.feed.dated()) {
				days[s.day] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(days), time.Time.Compare)
}

// gap returns the task of a feed that has no plain file for a date.
func (p *planner) gap(ctx context.Context, f *feed, day time.Time) (*task, error) {
	t := &task{sighting: &sighting{feed: f, number: plain, day: day}, role: absent, day: day, round: day}
	name, err := p.movedAway(ctx, f, day)
	t.Name = f.pathOn(day)
	if name != "" {
		t.Name = name
		t.role = movedOff
	}
	return t, err
}

// complete reports whether a date has all its required files, or has had them.
func (p *planner) complete(ctx context.Context, day time.Time) (bool, error) {
	for _, f := range p.feeds {
		if f.Optional || len(p.found.plainOn(f, day)) > 0 {
			continue
		}
		if t, err := p.gap(ctx, f, day); err != nil || t.role == absent {
			return false, err
		}
	}
	return true, nil
}

// days returns the dates whose plain files may load: those to make up, and the run date if it is complete.
func (p *planner) days(ctx context.Context) (days []time.Time, err error) {
	candidates := slices.DeleteFunc(p.openDays(), func(day time.Time) bool { return !p.loaded.known() || !day.Before(p.today) })
	for _, day := range append(candidates, p.today) {
		complete, err := p.complete(ctx, day)
		if err != nil {
			return nil, err
		}
		if complete {
			days = append(days, day)
		}
	}
	return days, nil
}

// plan returns the rounds of an execution, oldest first. Named says that a person asked for this run date.
func (p *planner) plan(ctx context.Context, catchUp, named bool) ([]round, error) {
	var days []time.Time
	if !catchUp {
		var err error
		if days, err = p.days(ctx); err != nil {
			return nil, err
		}
	}
	byDay := make(map[time.Time][]*task)
	// A file that fits several dates goes with the first if it may be a parent of the daily files, and else with the last.
	leads := true
	for _, f := range p.feeds {
		if !catchUp && len(p.found.plainOn(f, p.today)) == 0 {
			t, err := p.gap(ctx, f, p.today)
			if err != nil {
				return nil, err
			}
			byDay[p.today] = append(byDay[p.today], t)
		}
		var previous *task
		for _, s := range p.found[f] {
			t := &task{sighting: s, role: overdue, day: s.day, round: s.day}
			if s.day.Equal(p.today) {
				t.role = due
			}
			if s.number == plain {
				if catchUp || !p.place(t, days, leads, named) {
					continue
				}
				if previous != nil && previous.day.Equal(t.day) {
					previous.superseded = true
				}
				previous = t
			}
			byDay[t.round] = append(byDay[t.round], t)
		}
		leads = leads && !f.daily()
	}
	var rounds []round
	for _, day := range slices.SortedFunc(maps.Keys(byDay), time.Time.Compare) {
		rounds = append(rounds, round{day, byDay[day]})
	}
	return rounds, nil
}

// place gives a plain file its role and its round, and reports whether the execution has anything to do with it.
func (p *planner) place(t *task, days []time.Time, leads, named bool) bool {
	if t.feed.dated() && t.day.Before(p.loaded.last()) && (t.role != due || !named) {
		if p.picked[t.Name] && p.onlyAdds() {
			return true
		}
		wanted := t.role == due || p.picked[t.Name] || !t.day.Before(p.loaded.first())
		t.role = outdated
		return wanted
	}
	placed := false
	for _, day := range days {
		// The last loaded date is only being finished, and is no reason to take what belongs to the run date.
		finishing := t.role == due && day.Before(p.today) && day.Equal(p.loaded.last())
		if !finishing && !day.After(t.day) && t.fits(day) {
			t.round = day
			placed = true
			if leads {
				break
			}
		}
	}
	return placed || t.role == due
}

// onlyAdds reports whether no load can change what another file wrote, so that an old file cannot undo a newer one.
func (p *planner) onlyAdds() bool {
	for _, f := range p.feeds {
		for _, t := range f.targets {
			if t.Mode != etl.Append && t.Mode != etl.CreateOnly && t.Mode != etl.ReplaceFile {
				return false
			}
		}
	}
	return true
}

// restrict keeps the tasks of the files that a trigger has seen settle. If one of
// those has changed, its date is left for later.
func restrict(rounds []round, only []source.FileInfo) {
	settled := make(map[string]version, len(only))
	for _, info := range only {
		settled[info.Name] = version{Size: info.Size, ModTime: info.ModTime}
	}
	for i := range rounds {
		waits := slices.ContainsFunc(rounds[i].tasks, func(t *task) bool {
			was, listed := settled[t.Name]
			return (listed && !was.looksLike(t.FileInfo)) || (t.role == absent && !t.feed.Optional)
		})
		rounds[i].tasks = slices.DeleteFunc(rounds[i].tasks, func(t *task) bool {
			_, listed := settled[t.Name]
			return t.role != outdated && (waits || (!listed && t.role != absent))
		})
	}
}
