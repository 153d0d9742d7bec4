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

// askEvery is how many polls of an unchanged location make one look at the
// ledger, which can change by itself: a dropped table is to be loaded afresh.
const askEvery = 20

// A lull is a row of looks that saw the same files, with nothing to do about them.
type lull struct {
	seed  maphash.Seed
	sum   uint64
	looks int
}

// look is [job.Job.Look], but in a lull it spares the destination. A location
// that keeps its loaded files would otherwise cost a connection a poll.
func (e *entry) look(ctx context.Context) ([]job.Delivery, error) {
	l := &e.watcher.lull
	if l.seed == (maphash.Seed{}) {
		l.seed = maphash.MakeSeed()
	}
	j := e.job
	g := &glance{Location: e.job.Location, destination: e.job.Destination, lull: l}
	j.Location = g
	j.Destination = gate{g}
	g.day = time.Now().In(cmp.Or(j.Zone, time.UTC)).YearDay()
	deliveries, err := j.Look(ctx)
	if errors.Is(err, errLull) {
		l.looks++
		return nil, nil
	}
	l.sum = g.sum
	l.looks = 0
	if err != nil || len(deliveries) > 0 {
		l.sum = 0
	}
	return deliveries, err
}

// A glance is a location that sums up what one look has seen of it. The sum is 0 for nothing.
type glance struct {
	source.Location
	destination etl.Destination
	lull        *lull
	day         int // what a name stands for changes with it
	sum         uint64
}

func (g *glance) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	files, err := g.Location.List(ctx, folder)
	for _, file := range files {
		g.note(file)
	}
	return files, err
}

func (g *glance) Stat(ctx context.Context, name string) (source.FileInfo, error) {
	file, err := g.Location.Stat(ctx, name)
	g.note(file)
	return file, err
}

// note adds, since files are listed in any order.
func (g *glance) note(file source.FileInfo) {
	g.sum += maphash.Comparable(g.lull.seed, struct {
		name string
		version
		day int
	}{file.Name, versionOf(file), g.day})
}

var errLull = errors.New("nothing has changed")

// A gate is the job's destination, which ends a look that has seen what the last one saw.
type gate struct{ *glance }

func (g gate) Open(ctx context.Context, job string, access etl.Access) (etl.Conn, error) {
	if g.sum != 0 && g.sum == g.lull.sum && g.lull.looks+1 < askEvery {
		return nil, errLull
	}
	return g.destination.Open(ctx, job, access)
}
