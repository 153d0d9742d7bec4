package schedule_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

// A world is what outlives a runner: a location and a destination, on a fake
// clock that starts at midnight UTC on 1 January 2000.
type world struct {
	*testing.T
	inbox inbox
	db    database
	job   job.Job

	mu      sync.Mutex
	records []job.Record
}

type inbox struct {
	source.MemoryDir
	down  atomic.Bool
	lists atomic.Int64
}

func (i *inbox) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	if i.lists.Add(1); i.down.Load() {
		return nil, source.ErrUnreachable
	}
	return i.MemoryDir.List(ctx, folder)
}

type database struct {
	sink.MemoryDestination
	down  atomic.Bool
	opens atomic.Int64
	// readOnly lets the state be read, and fails executions.
	readOnly atomic.Bool
}

func (d *database) Open(ctx context.Context, name string, access etl.Access) (etl.Conn, error) {
	if d.opens.Add(1); d.down.Load() || d.readOnly.Load() && access != etl.Shared {
		return nil, source.ErrUnreachable
	}
	return d.MemoryDestination.Open(ctx, name, access)
}

// simulate runs a test in a world whose job takes these files, or else t_$yyyyMMdd.csv.
func simulate(t *testing.T, test func(w *world), files ...job.File) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t}
		if files == nil {
			files = []job.File{{Name: "t_$yyyyMMdd.csv"}}
		}
		for i := range files {
			files[i].Loads = []job.Load{{Table: "t", Mode: etl.Append, Columns: []etl.Column{{Name: "id", Required: true}}}}
		}
		w.job = job.Job{Name: "feed", Location: &w.inbox, Destination: &w.db, Files: files, Rejects: job.Rejects{Location: &source.MemoryDir{}}}
		test(w)
	})
}

// start stands for a new process. It runs the world's job and any others.
func (w *world) start(plan schedule.Plan, others ...job.Job) (runner *schedule.Runner, stop func()) {
	runner = &schedule.Runner{OnRecord: func(r job.Record) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.records = append(w.records, r)
	}}
	for _, j := range append(others, w.job) {
		require.NoError(w, runner.Set(schedule.Task{Job: j, Plan: plan}))
	}
	ctx, cancel := context.WithCancel(w.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(w, runner.Run(ctx)) })
	stop = func() { cancel(); running.Wait() }
	w.Cleanup(stop)
	synctest.Wait()
	return runner, stop
}

// told returns the records that the runners have handed to their callback.
func (w *world) told() []job.Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.records
}

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) put(name, id string) { w.inbox.Set(name, "id\n"+id+"\n", time.Now()) }

// ids returns what the table holds, in the order of loading.
func (w *world) ids() (ids []string) {
	for _, row := range w.db.Table("t").Rows() {
		ids = append(ids, string(row[0]))
	}
	return ids
}

// history returns the date and the status of each execution, oldest first.
func (w *world) history() (lines []string) {
	records, err := w.job.History(w.Context(), "", 0)
	require.NoError(w, err)
	for _, r := range slices.Backward(records) {
		lines = append(lines, r.Date[5:]+" "+string(r.Status))
	}
	return lines
}

// slow makes each row of a job take so long.
func slow(j job.Job, d time.Duration) job.Job {
	j.Files = slices.Clone(j.Files)
	j.Files[0].Loads = []job.Load{{Table: "t", Mode: etl.Append, Columns: []etl.Column{{Name: "id", Validate: delay(d)}}}}
	return j
}

type delay time.Duration

func (d delay) Validate(c *etl.Cell) error {
	select {
	case <-time.After(time.Duration(d)):
		return nil
	case <-c.Context().Done():
		return etl.Fatal(c.Context().Err())
	}
}
