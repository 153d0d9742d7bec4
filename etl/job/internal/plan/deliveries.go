package plan

import (
	"context"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl/job/internal/listing"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A Delivery is a date that a run has work for. Package job describes its fields.
type Delivery struct {
	Date    time.Time
	Files   []source.FileInfo
	Needed  int
	CatchUp bool
}

// Deliveries returns the dates whose required files are all there and that have something new, oldest first.
func (p *Planner) Deliveries(ctx context.Context) ([]Delivery, error) {
	var all []Delivery
	taken := make(map[string]bool)
	add := func(file *listing.File, day time.Time) {
		// A part goes with the file that is about to clear its rows.
		isPart := !file.CatchUp() && slices.ContainsFunc(file.Feed.Loads, func(load *spec.Load) bool {
			return load.ClearedBy != nil && slices.ContainsFunc(p.Found.PlainOn(load.ClearedBy.Feed, day), func(whole *listing.File) bool { return taken[whole.Info.Name] })
		})
		if taken[file.Info.Name] || (!isPart && !p.waiting(ctx, file)) {
			return
		}
		taken[file.Info.Name] = true
		i := slices.IndexFunc(all, func(d Delivery) bool { return d.Date.Equal(day) && d.CatchUp == file.CatchUp() })
		if i < 0 {
			i = len(all)
			all = append(all, Delivery{Date: day, CatchUp: file.CatchUp()})
		}
		all[i].Files = append(all[i].Files, file.Seen())
		if !file.CatchUp() && !file.Feed.Optional && file.Feed.Named() {
			all[i].Needed = len(all[i].Files)
		}
	}
	// Late files go together, since to load the oldest alone would leave the others behind.
	late := p.lateFiles(ctx)
	for _, file := range late {
		add(file, late[len(late)-1].Day)
	}
	for _, day := range slices.DeleteFunc(p.openDays(), func(day time.Time) bool { return !p.complete(ctx, day) }) {
		for _, f := range p.Feeds {
			for _, file := range p.Found.PlainOn(f, day) {
				if !f.Dated() || !day.Before(p.Last) {
					add(file, day)
				}
			}
		}
	}
	for _, file := range p.allFiles() {
		if file.CatchUp() && !file.Day.After(p.Today) {
			add(file, file.Day)
		}
	}
	slices.SortStableFunc(all, func(a, b Delivery) int { return a.Date.Compare(b.Date) })
	if err := p.Ledger.Err(); err != nil {
		return nil, err
	}
	return all, nil
}

func (p *Planner) allFiles() (files []*listing.File) {
	for _, f := range p.Feeds {
		files = append(files, p.Found[f]...)
	}
	return files
}

// lateFiles returns, oldest first, the waiting files of complete dates before the last loaded
// one that were not left behind: they are older than the first, or have come again.
func (p *Planner) lateFiles(ctx context.Context) []*listing.File {
	late := slices.DeleteFunc(p.allFiles(), func(file *listing.File) bool {
		if file.CatchUp() || !p.isPast(file) || !p.waiting(ctx, file) {
			return true
		}
		leftBehind := !file.Day.Before(p.First) && !p.Ledger.Had(ctx, file.Feed, file.Info.Name, file.Day)
		return leftBehind || !p.complete(ctx, file.Day)
	})
	slices.SortStableFunc(late, func(a, b *listing.File) int { return a.Day.Compare(b.Day) })
	return late
}

// waiting reports whether a run may have something to do with a file.
func (p *Planner) waiting(ctx context.Context, file *listing.File) bool {
	return p.Options.Moves || p.isNew(ctx, file)
}

// isNew reports whether any load may have to take a file, judging by its size and time.
func (p *Planner) isNew(ctx context.Context, file *listing.File) bool {
	task := newTask(file, Overdue)
	return slices.ContainsFunc(file.Feed.Loads, func(load *spec.Load) bool {
		return Decide(File{Task: task}, load, p.Ledger.Entries(ctx, task.Subject(load)), Options{TrustListing: true}).Action != Skip
	})
}
