package job_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

type unopenable struct{}

func (unopenable) Open(context.Context, string, etl.Access) (etl.Conn, error) {
	return nil, errors.New("dialling postgres://me:hunter2@db/crm: refused")
}

func (r *rig) observed() *[]job.Status {
	var seen []job.Status
	var mu sync.Mutex
	r.Observe = func(_ context.Context, record job.Record) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, record.Status)
	}
	return &seen
}

func asJSON(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}

func TestTheRecord(t *testing.T) {
	optional := upsert("more.csv")
	optional.Optional = true
	r := newRig(t, upsert("t.csv"), optional)
	seen := r.observed()
	record := r.feed("t.csv", "id,Age,x\n1,36,\n2,old,\n", job.Warning, day(1))
	load := loads(record)[0]
	assert.Positive(t, load.Seconds)
	assert.Equal(t, load.Seconds, record.Files[0].Seconds)
	assert.JSONEq(t, fmt.Sprintf(`{"id": %q, "job": "crm", "status": "WARNING", "date": "2024-01-01", "started_at": %s, "finished_at": %s, "files": [
		{"name": "t.csv", "status": "WARNING", "date": "2024-01-01", "seconds": %[6]s, "loads": [{"seconds": %[6]s, "table_created": true,
			"skipped_lines": 0, "ignored_sheets": [], "warning_counts": [], "warning_samples": [], "table": "people", "mode": "CREATE_OR_UPDATE", "status": "WARNING",
			"stages": {"retrieve": "SUCCESS", "validation": "WARNING", "write": "SUCCESS"},
			"read": 2, "created": 1, "updated": 0, "deleted": 0, "unchanged": 0, "skipped": 0, "rejected": 1, "written": 1, "cleared": 0, "removed": 0, "warned": 0, "header_line": 1,
			"transform_failures": {}, "missing_columns": ["name"], "ignored_columns": ["x"],
			"reject_counts": [{"column": "Age", "reason": "INVALID_FIELD_VALUE", "count": 1}],
			"reject_samples": [{"line": 3, "column": "Age", "reason": "INVALID_FIELD_VALUE", "detail": %[4]q}], "reject_files": [%[5]q]}]},
		{"name": "more.csv", "status": "MISSING", "optional": true, "date": "2024-01-01", "loads": []}]}`,
		record.ID, asJSON(t, record.StartedAt), asJSON(t, record.FinishedAt), load.RejectSamples[0].Detail, r.rejects.Names()[0], asJSON(t, load.Seconds)), asJSON(t, record))
	assert.Equal(t, "old", load.RejectSamples[0].Value)
	assert.Equal(t, asJSON(t, record), asJSON(t, r.history()[0]))
	assert.Equal(t, []job.Status{job.Running, job.Warning}, *seen)
}

// funcDestination keeps no ledger, history or state.
type funcDestination struct{ sink.Func }

func (d funcDestination) Open(context.Context, string, etl.Access) (etl.Conn, error) { return d, nil }
func (d funcDestination) Table(string) etl.Sink                                      { return d.Func }
func (funcDestination) Close() error                                                 { return nil }

func TestNoCellOrSecretIsRecordedOrLogged(t *testing.T) {
	leak := func(v etl.Value) error { return fmt.Errorf("%q, %s-%s and id%s", v, v, strings.ToUpper(string(v)), v) }
	for name, change := range map[string]func(*job.Job, *etl.Column){
		"validator": func(_ *job.Job, c *etl.Column) { c.Transform, c.Validate = transform.Lower(), validate.Func(leak) },
		"fatal": func(_ *job.Job, c *etl.Column) {
			c.Validate = validate.Func(func(v etl.Value) error { return etl.Fatal(leak(v)) })
		},
		"panic": func(_ *job.Job, c *etl.Column) {
			c.Transform = transform.Func(func(text string) (string, error) { panic(text) })
		},
		"sink's error": func(j *job.Job, _ *etl.Column) {
			j.Destination = funcDestination{func(_ context.Context, b *etl.Batch) error { return leak(b.Row(0)[0]) }}
		},
		"sink's reject": func(j *job.Job, _ *etl.Column) {
			j.Destination = funcDestination{func(_ context.Context, b *etl.Batch) error {
				b.Reject(0, "CONSTRAINT_VIOLATION", "", leak(b.Row(0)[0]).Error())
				return nil
			}}
		},
		"password": func(j *job.Job, _ *etl.Column) { j.Destination = unopenable{} },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append, Columns: []etl.Column{{Name: "a"}}}}})
			var log strings.Builder
			r.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
			change(&r.Job, &r.Files[0].Loads[0].Columns[0])
			r.put("t.csv", "a,b\n\"Élan \"\"Private\"\"\",x\n")
			record, err := r.Run(t.Context(), job.Options{})
			require.NotEqual(t, job.Success, record.Status)
			assert.NotRegexp(t, "(?i)private|élan|hunter2", fmt.Sprint(asJSON(t, record), err, log.String()))
			assert.Contains(t, log.String(), "execution finished")
		})
	}
}

func TestWithNoLedgerFilesLoadAtLeastOnce(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
	rows := 0
	r.Destination = funcDestination{func(_ context.Context, b *etl.Batch) error { rows += b.Len(); return nil }}
	r.feed("t.csv", "a,b\n1,2\n3\n", job.Warning)
	r.After = job.Delete()
	r.run(job.Warning)
	assert.Equal(t, []int{2, 1, 0}, []int{rows, len(r.rejects.Names()), len(r.inbox.Names())})

	_, err := r.History(t.Context(), "", 0)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = r.Push(t.Context(), "t", []byte(`[{"a":1}]`), "key")
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestADryRunIsTrueAndLeavesNothing(t *testing.T) {
	r := newRig(t, upsert("people.csv"), job.File{Name: "tickets.csv", Loads: into("tickets", etl.Append)})
	r.Tables["tickets"] = job.Table{Columns: []etl.Column{{Name: "id"}, {Name: "who", Type: etl.Integer, References: "people.id"}}}
	r.After = job.Rename()
	seen := r.observed()
	r.put("people.csv", head+"1,Ada,36\n")
	dry := r.feed("tickets.csv", "id,who\n10,1\n11,2\n", job.Warning, job.Options{DryRun: true})
	assert.Equal(t, []string{"people.csv", "tickets.csv"}, r.inbox.Names())
	assert.Zero(t, len(r.rows("people"))+len(r.rejects.Names())+len(r.history())+len(*seen))

	want := loads(r.run(job.Warning))
	want[1].RejectFiles = []string{}
	for i, load := range loads(dry) {
		want[i].Seconds = load.Seconds
	}
	assert.Equal(t, want, loads(dry))
}

func TestOneExecutionAtATime(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
	r.put("t.csv", "a,b\n1,2\n")
	r.Progress = func(job.Progress) {
		_, err := r.Run(t.Context(), job.Options{NoWait: true})
		assert.ErrorIs(t, err, job.ErrBusy)
	}
	var runners sync.WaitGroup
	for range 4 {
		runners.Go(func() {
			_, err := r.Run(t.Context(), job.Options{})
			assert.NoError(t, err)
		})
	}
	runners.Wait()
	var got []job.Status
	for _, record := range r.history() {
		got = append(got, record.Status)
	}
	assert.Equal(t, []job.Status{job.Skipped, job.Skipped, job.Skipped, job.Success}, got)
}

func TestACancelledRunRollsBackAndIsRecorded(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.put("t.csv", head+"1,Ada,36\n")
	ctx, cancel := context.WithCancel(t.Context())
	r.Progress = func(job.Progress) { cancel() }
	scheduled := job.Options{Scheduled: noon}
	record, err := r.Run(ctx, scheduled)
	assert.ErrorIs(t, err, context.Canceled)
	assert.True(t, record.Retryable())
	assert.Empty(t, r.rows("people"))
	assert.Equal(t, record.ID, r.history()[0].ID)
	r.run(job.Success, scheduled)
}

func TestAScheduledTimeRunsOnce(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.run(job.Failed, job.Options{Scheduled: noon})
	again := func(at time.Time) {
		_, err := r.Run(t.Context(), job.Options{Scheduled: at})
		assert.ErrorIs(t, err, job.ErrAlreadyRun)
	}
	again(noon)
	again(noon.Add(-time.Hour))

	next := noon.Add(time.Hour)
	r.feed("t.csv", head, job.Success, job.Options{Scheduled: next})
	require.NoError(t, r.SetLastScheduled(t.Context(), noon)) // as if killed just after storing the record
	again(next)
	last, err := r.LastScheduled(t.Context())
	require.NoError(t, err)
	assert.Equal(t, next, last)
}

func TestADeactivatedJobRunsByNoRoute(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	r.put("t.csv", head+"1,Ada,36\n")
	require.NoError(t, r.SetActive(t.Context(), false))
	for _, options := range []job.Options{{}, force, {DryRun: true}, given("t.csv", head)} {
		_, err := r.Run(t.Context(), options)
		assert.ErrorIs(t, err, job.ErrInactive)
	}
	_, err := r.Push(t.Context(), "people", []byte(`[{"id":1}]`), "")
	assert.ErrorIs(t, err, job.ErrInactive)
	active, err := r.Active(t.Context())
	require.NoError(t, err)
	assert.False(t, active)
	assert.Empty(t, r.history())

	require.NoError(t, r.SetActive(t.Context(), true))
	r.run(job.Success)
}

func TestAQuietRunLeavesARecordOnlyIfItDidSomething(t *testing.T) {
	r := newRig(t, upsert("t.csv"))
	seen, quiet := r.observed(), job.Options{Quiet: true}
	r.run(job.Failed, quiet)
	r.feed("t.csv", head+"1,Ada,36\n", job.Success, quiet)
	r.run(job.Skipped, quiet)
	assert.Len(t, r.history(), 2)
	assert.Equal(t, []job.Status{job.Running, job.Failed, job.Running, job.Success}, *seen)
}

func TestTheHistoryIsPagedAndDoesNotGrowWithTheInbox(t *testing.T) {
	r := newRig(t, job.File{Regex: ".*", Loads: into("t", etl.Append)})
	for i := range 130 {
		r.put(fmt.Sprint(i), fmt.Sprintf("a,b\n1,%d\n", i))
	}
	first, second, third := r.run(job.Success), r.run(job.Skipped), r.run(job.Skipped)
	page, err := r.History(t.Context(), third.ID, 1)
	require.NoError(t, err)
	require.Len(t, page, 1)
	assert.Equal(t, second.ID, page[0].ID)
	assert.Equal(t, []int{130, 100, 30}, []int{len(second.Files), len(page[0].Files), page[0].UnlistedSkipped})

	found, err := r.Execution(t.Context(), first.ID)
	require.NoError(t, err)
	assert.Len(t, found.Files, 130)
	for _, id := range []string{"", "\x00", "ffffffff-ffff-7fff-bfff-ffffffffffff"} {
		_, err = r.Execution(t.Context(), id)
		assert.ErrorIs(t, err, job.ErrNotFound)
	}
}

func TestARecordCountsTheFilesThatItDoesNotList(t *testing.T) {
	r := newRig(t, job.File{Regex: ".*", Loads: into("people", etl.CreateOrUpdate)})
	r.After = job.Delete()
	deliver := func(files int) job.Record {
		for i := range files {
			r.put(fmt.Sprintf("%05d", i), head+"1,Ada,36\n")
		}
		return r.feed("last", head+"2,Ben,old\n", job.Warning)
	}
	deliver(1003)
	stored := r.history()[0]
	assert.Equal(t, []int{1001, 3}, []int{len(stored.Files), stored.UnlistedLoaded})
	assert.Equal(t, etl.Counters{Read: 1004, Created: 1, Unchanged: 1002, Rejected: 1}, stored.Total())

	r.Destination = funcDestination{func(_ context.Context, b *etl.Batch) error {
		for i := range b.Len() {
			b.Decide(i, etl.Absent)
		}
		return nil
	}}
	record := deliver(5003)
	assert.Equal(t, []int{5001, 3}, []int{len(record.Files), record.UnlistedLoaded})
	assert.EqualValues(t, 5003, record.Total().Created)
	assert.Empty(t, r.inbox.Names())
}
