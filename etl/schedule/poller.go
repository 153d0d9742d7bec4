package schedule

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

// ledgerEvery is how many polls of an unchanged location make one reading of the
// ledger, which can change by itself: a dropped table is to be loaded afresh.
const ledgerEvery = 20

// A poller calls [job.Job.Look], and spares the destination while the listing stays the
// same. A location that keeps its loaded files would otherwise cost a connection a poll.
type poller struct {
	job  *job.Job
	seed maphash.Seed
	// idleHash is the hash of the last listing if it had nothing to load, and otherwise 0.
	idleHash uint64
	// skipped counts the polls since the ledger was read.
	skipped int
}

var errUnchanged = errors.New("nothing has changed")

func (p *poller) look(ctx context.Context) ([]job.Delivery, error) {
	j := *p.job
	listing := &hashedLocation{Location: j.Location, seed: p.seed, day: time.Now().In(cmp.Or(j.Zone, time.UTC)).YearDay()}
	j.Location = listing
	j.Destination = skippableDestination{Destination: j.Destination, skip: func() bool {
		return listing.hash != 0 && listing.hash == p.idleHash && p.skipped+1 < ledgerEvery
	}}
	deliveries, err := j.Look(ctx)
	if errors.Is(err, errUnchanged) {
		p.skipped++
		return nil, nil
	}
	p.skipped = 0
	p.idleHash = 0
	if err == nil && len(deliveries) == 0 {
		p.idleHash = listing.hash
	}
	return deliveries, err
}

// A hashedLocation hashes the names, sizes and times of the files that it is asked about. The hash of none is 0.
type hashedLocation struct {
	source.Location
	seed maphash.Seed
	day  int // is hashed too, since the meaning of a dated name changes with it
	hash uint64
}

func (l *hashedLocation) Unwrap() source.Location { return l.Location }

func (l *hashedLocation) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	files, err := l.Location.List(ctx, folder)
	for _, file := range files {
		l.add(file)
	}
	return files, err
}

func (l *hashedLocation) Stat(ctx context.Context, name string) (source.FileInfo, error) {
	file, err := l.Location.Stat(ctx, name)
	l.add(file)
	return file, err
}

// add sums the files' hashes, since files are listed in any order.
func (l *hashedLocation) add(file source.FileInfo) {
	type entry struct {
		name    string
		version version
		day     int
	}
	l.hash += maphash.Comparable(l.seed, entry{file.Name, versionOf(file), l.day})
}

// A skippableDestination fails with errUnchanged, in place of connecting, if skip says so.
type skippableDestination struct {
	etl.Destination
	skip func() bool
}

func (d skippableDestination) Unwrap() etl.Destination { return d.Destination }

func (d skippableDestination) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	if d.skip() {
		return nil, errUnchanged
	}
	return d.Destination.Open(ctx, job, access)
}
