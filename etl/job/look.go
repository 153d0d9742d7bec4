package job

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/source"
)

// A Delivery is a date that a run has work for. To run it, give its Date, Files
// and CatchUp to [Options] as Date, Only and CatchUp.
type Delivery struct {
	Date time.Time
	// Files are those of the date that are new to the ledger by their size or
	// time, or that [After] has yet to act on.
	Files []source.FileInfo
	// Needed is how many of the leading Files the date cannot do without: those up
	// to the last that is required by its name. The others may be left for a later run.
	Needed int
	// CatchUp says that these are numbered catch-up files.
	CatchUp bool
}

var errNoLocation = errors.New("a job needs a location to look for its files")

// Look returns the dates whose required files are all there and that have
// something new, oldest first, without those left behind. Any that are before the
// last loaded date come as one delivery, under the latest of them. It reads no file, takes
// no lock and leaves no record. Unless a folder or a regex has a date in it, it opens
// the destination only if it finds files.
func (j Job) Look(ctx context.Context) ([]Delivery, error) {
	if err := j.checkIdentity(); err != nil {
		return nil, err
	}
	if j.Location == nil {
		return nil, mistake("location", errNoLocation)
	}
	feeds, err := j.feeds()
	if err != nil {
		return nil, err
	}
	surveyor := &surveyor{job: &j, today: dayIn(time.Now().In(j.zone())), ahead: true}
	var found survey
	if !slices.ContainsFunc(feeds, func(f *feed) bool { return f.probed().has(unit.isDate) }) {
		if found, err = surveyor.survey(ctx, feeds); len(found) == 0 {
			return nil, err
		}
	}
	conn, err := j.Destination.Open(ctx, j.Name, etl.Shared)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	p := newPlanner(&j, feeds, conn, surveyor.today)
	if p.loaded, err = p.ledger.span(ctx, feeds, p.today); err != nil {
		return nil, err
	}
	if p.found, surveyor.loaded = found, p.loaded; found == nil {
		if p.found, err = surveyor.survey(ctx, feeds); err != nil {
			return nil, err
		}
	}
	p.wantEntries()
	return p.deliveries(ctx)
}

func (p *planner) deliveries(ctx context.Context) (all []Delivery, err error) {
	type turn struct {
		day     time.Time
		catchUp bool
	}
	places := make(map[turn]int)
	taken := make(map[string]bool)
	add := func(s *sighting, day time.Time) error {
		if waiting, err := p.waiting(ctx, s); err != nil || !waiting || taken[s.Name] {
			return err
		}
		at := turn{day, s.number != plain}
		if _, ok := places[at]; !ok {
			y, m, d := day.Date()
			// Noon is a time that every day has, whatever the zone does with its clocks.
			places[at] = len(all)
			all = append(all, Delivery{Date: time.Date(y, m, d, 12, 0, 0, 0, p.job.zone()), CatchUp: at.catchUp})
		}
		d := &all[places[at]]
		d.Files = append(d.Files, s.FileInfo)
		taken[s.Name] = true
		if !at.catchUp && !s.feed.Optional && s.feed.Regex == "" {
			d.Needed = len(d.Files)
		}
		return nil
	}
	late, err := p.latecomers(ctx)
	if err != nil {
		return nil, err
	}
	// They go together, since to load the oldest alone would leave the others behind.
	for _, s := range late {
		if err := add(s, late[len(late)-1].day); err != nil {
			return nil, err
		}
	}
	for _, day := range p.openDays() {
		complete, err := p.complete(ctx, day)
		for _, f := range p.feeds {
			for _, s := range p.found.plainOn(f, day) {
				if complete && err == nil && (!f.dated() || !day.Before(p.loaded.last())) {
					err = add(s, day)
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	for _, f := range p.feeds {
		for _, s := range p.found[f] {
			if s.number != plain && !s.day.After(p.today) {
				if err := add(s, s.day); err != nil {
					return nil, err
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Delivery) int { return a.Date.Compare(b.Date) })
	return all, nil
}

// latecomers returns, oldest first, the waiting files of complete dates before the last loaded
// one that were not left behind: they are older than the first, or have come again.
func (p *planner) latecomers(ctx context.Context) (late []*sighting, err error) {
	for _, f := range p.feeds {
		for _, s := range p.found[f] {
			if s.number != plain || !f.dated() || !s.day.Before(p.loaded.last()) {
				continue
			}
			wanted, err := p.waiting(ctx, s)
			if wanted && !s.day.Before(p.loaded.first()) {
				wanted, err = p.wasLoaded(ctx, s)
			}
			if wanted {
				wanted, err = p.complete(ctx, s.day)
			}
			if err != nil {
				return nil, err
			}
			if wanted {
				late = append(late, s)
			}
		}
	}
	slices.SortStableFunc(late, func(a, b *sighting) int { return a.day.Compare(b.day) })
	return late, nil
}

// wasLoaded reports whether each of the feed's loads has had a file of this name.
func (p *planner) wasLoaded(ctx context.Context, s *sighting) (bool, error) {
	for _, t := range s.feed.targets {
		if entry, err := p.ledger.file(ctx, t, s.Name, s.day); err != nil || entry == nil {
			return false, err
		}
	}
	return true, nil
}

// waiting reports whether a run may have something to do with a file.
func (p *planner) waiting(ctx context.Context, s *sighting) (bool, error) {
	if p.job.After.action != keep {
		return true, nil
	}
	for _, t := range s.feed.targets {
		entry, err := p.ledger.file(ctx, t, s.Name, s.day)
		if err != nil || entry == nil || !s.looksLikeOneOf(entry.versions()) {
			return err == nil, err
		}
	}
	return false, nil
}
