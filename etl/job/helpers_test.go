package job_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

const head = "id,name,age\n"

var (
	noon   = time.Date(2023, 11, 14, 12, 0, 0, 0, time.UTC)
	people = job.Table{Key: []string{"id"}, Columns: []etl.Column{{Name: "id", Type: etl.Integer}, {Name: "name"}, {Name: "age", Type: etl.Integer}}}
)

func into(table string, mode etl.Mode) []job.Load { return []job.Load{{Table: table, Mode: mode}} }

// upsert is a file that goes into the table people.
func upsert(name string) job.File {
	return job.File{Name: name, Loads: into("people", etl.CreateOrUpdate)}
}

// day returns the options of a run for a day of January 2024.
func day(n int) job.Options { return job.Options{Date: time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC)} }

// A rig is a job with everything in memory.
type rig struct {
	job.Job
	t       *testing.T
	inbox   *countingDir
	rejects *source.MemoryDir
	db      *sink.MemoryDestination
	// clock gives each delivered file a later time.
	clock time.Time
}

func newRig(t *testing.T, files ...job.File) *rig {
	r := &rig{t: t, inbox: &countingDir{opened: map[string]int{}}, rejects: new(source.MemoryDir), db: new(sink.MemoryDestination), clock: noon}
	r.Job = job.Job{
		Name: "crm", Location: r.inbox, Destination: r.db, Files: files,
		Tables: map[string]job.Table{"people": people}, Rejects: job.Rejects{Location: r.rejects},
	}
	return r
}

func (r *rig) put(name, content string) {
	r.clock = r.clock.Add(time.Minute)
	r.inbox.Set(name, content, r.clock)
}

// run checks the status, that the error goes with it, and that every row is accounted for.
func (r *rig) run(want job.Status, options ...job.Options) job.Record {
	r.t.Helper()
	record, err := r.Run(r.t.Context(), append(options, job.Options{})[0])
	require.Equal(r.t, want, record.Status, "%v\n%+v", err, record)
	require.Equal(r.t, want == job.Failed, err != nil, err)
	for _, l := range loads(record) {
		if l.Status != job.Failed {
			require.Equal(r.t, l.Read, l.Created+l.Updated+l.Deleted+l.Unchanged+l.Skipped+l.Rejected)
		}
	}
	return record
}

func (r *rig) feed(name, content string, want job.Status, options ...job.Options) job.Record {
	r.t.Helper()
	r.put(name, content)
	return r.run(want, options...)
}

// rows returns a table's rows, each with commas between its values.
func (r *rig) rows(table string) (rows []string) {
	for _, row := range r.db.Table(table).Rows() {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = string(v)
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return rows
}

func (r *rig) rejectFile(load job.LoadRecord) string {
	r.t.Helper()
	require.Len(r.t, load.RejectFiles, 1)
	content, ok := r.rejects.Get(load.RejectFiles[0])
	require.True(r.t, ok)
	return content
}

func (r *rig) history() []job.Record {
	r.t.Helper()
	records, err := r.History(r.t.Context(), "", 0)
	require.NoError(r.t, err)
	return records
}

func loads(record job.Record) (all []job.LoadRecord) {
	for _, file := range record.Files {
		all = append(all, file.Loads...)
	}
	return all
}

func statuses(record job.Record) (all []string) {
	for _, file := range record.Files {
		all = append(all, file.Name+" "+string(file.Status))
	}
	return all
}

// A countingDir counts how often each file is fetched.
type countingDir struct {
	source.MemoryDir
	mu     sync.Mutex
	opened map[string]int
}

func (d *countingDir) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.opened[name]++
	return d.MemoryDir.Open(ctx, name)
}

// fetched returns the counts since it was last called.
func (d *countingDir) fetched() map[string]int {
	opened := d.opened
	d.opened = map[string]int{}
	return opened
}
