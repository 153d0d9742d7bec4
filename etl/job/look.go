package job

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job/internal/pattern"
	"github.com/flatfeed/flatfeed/etl/job/internal/plan"
	"github.com/flatfeed/flatfeed/etl/job/internal/spec"
	"github.com/flatfeed/flatfeed/source"
)

// A Delivery is a date that a run has work for. To run it, give its Date, Files
// and CatchUp to [Options] as Date, Only and CatchUp.
type Delivery struct {
	Date time.Time
	// Files are those of the date that are new to the ledger by their size or
	// time, or that [After] has yet to act on. A file has the time of its checksum, if that is later.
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
	if j.Location == nil {
		return nil, mistake("location", errNoLocation)
	}
	feeds, err := j.feeds()
	if err := cmp.Or(j.checkIdentity(), err); err != nil {
		return nil, err
	}
	planner := &plan.Planner{Feeds: feeds, Options: j.rules(Options{}), Today: j.today()}
	lister := j.newLister(planner.Today)
	lister.Ahead = true
	if !slices.ContainsFunc(feeds, func(f *spec.Feed) bool { return f.Probed().HasDate() }) {
		if planner.Found, err = lister.List(ctx, feeds); len(planner.Found) == 0 {
			return nil, err
		}
	}
	found, err := withConn(ctx, &j, func(conn etl.Conn) ([]plan.Delivery, error) {
		planner.Ledger = j.newLedger(conn)
		if err := resolveTables(ctx, conn, feeds, planner.Today); err != nil {
			return nil, err
		}
		if err := planner.List(ctx, lister); err != nil {
			return nil, err
		}
		return planner.Deliveries(ctx)
	})
	var deliveries []Delivery
	for _, d := range found {
		d.Date = pattern.Noon(d.Date, j.zone())
		deliveries = append(deliveries, Delivery(d))
	}
	return deliveries, err
}
