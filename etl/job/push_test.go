package job_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/telemetry"
	"github.com/flatfeed/flatfeed/reject"
	"github.com/flatfeed/flatfeed/transform"
)

func TestPush(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{
		Table: "people", Mode: etl.Replace, MaxRejects: etl.AtMost(0), Columns: []etl.Column{{Name: "name", Transform: transform.Upper()}},
	}}})
	r.Rejects.Layout = reject.PerStage
	r.feed("t.csv", head+"1,Ada,36\n", job.Success)
	seen := r.observed()
	push := func(rows, key string) (job.Record, error) { return r.Push(t.Context(), "people", []byte(rows), key) }

	const rows = `[{"id":2,"name":"Ben"},{"id":"x"}]`
	first, err := push(rows, "k")
	require.NoError(t, err)
	assert.Equal(t, etl.Counters{Read: 2, Created: 1, Rejected: 1}, loads(first)[0].Counters())
	assert.Equal(t, []string{"1,ADA,36", "2,BEN,"}, r.rows("people"))
	assert.Regexp(t, `jsonreject\.jsonl`, loads(first)[0].RejectFiles)

	files := r.rejects.Names()
	again, err := push(rows, "k")
	require.NoError(t, err)
	assert.Equal(t, asJSON(t, first), asJSON(t, again))
	assert.Equal(t, files, r.rejects.Names())
	assert.Equal(t, []job.Status{job.Running, job.Warning}, *seen)
	assert.Len(t, r.history(), 2)

	_, err = push(`[{"id":3}]`, "k")
	assert.ErrorIs(t, err, job.ErrKeyReused)
	_, err = r.Push(t.Context(), "other", []byte(rows), "")
	assert.ErrorIs(t, err, job.ErrNotFound)

	failed, err := push(`[{"id":3},`, "k2")
	require.Error(t, err)
	assert.Equal(t, etl.Validation, failed.Stage)
	_, err = push(`[{"id":3}]`, "k2")
	assert.NoError(t, err, "a push that failed has not used its key")
}

// diesOnceLoaded is a tracer that ends the goroutine as soon as a load has committed.
type diesOnceLoaded struct{ job.Tracer }

func (diesOnceLoaded) EndLoad(context.Context, etl.Result, error) { runtime.Goexit() }

func TestAPushThatIsKilledAfterItsCommitHasItsRecord(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, upsert("t.csv"))
		r.Recipients = func(job.Record) []string { return []string{"ops"} }
		r.Tracer = diesOnceLoaded{telemetry.New()}
		for n, key := range []string{"", "k"} {
			var dying sync.WaitGroup
			dying.Go(func() {
				_, err := r.Push(t.Context(), "people", fmt.Appendf(nil, `[{"id": %d}]`, n), key)
				t.Errorf("the push ended by itself: %v", err)
			})
			dying.Wait()
			require.Len(t, r.history(), n+1)
			assert.Equal(t, etl.Counters{Read: 1, Created: 1}, r.history()[0].Total())
			owed, err := r.Owed(t.Context())
			require.NoError(t, err)
			assert.Len(t, owed, n+1)
		}
	})
}

func TestAPushedRowWithNoKeyIsRejectedEvenAlone(t *testing.T) {
	r := newRig(t, job.File{Name: "t.csv", Loads: []job.Load{{Table: "people", Mode: etl.CreateOrUpdate}}})
	for _, rows := range []string{`[{"name":"Ada"}]`, `[{"other":1}]`} {
		record, err := r.Push(t.Context(), "people", []byte(rows), "")
		require.NoError(t, err)
		assert.Equal(t, etl.Counters{Read: 1, Rejected: 1}, loads(record)[0].Counters())
		assert.Equal(t, reject.MissingFieldValue, loads(record)[0].RejectSamples[0].Reason)
	}
}

func TestAPushWhoseRecordIsRefusedLoadsNothing(t *testing.T) {
	d := newDatabase(t, "postgres")
	r := d.rig(t, upsert("t.csv"))
	r.feed("t.csv", head, job.Success)
	d.exec("alter table flatfeed_history add constraint no_more check (false) not valid")
	record, err := r.Push(t.Context(), "people", []byte(`[{"id": 1}]`), "k")
	require.Error(t, err)
	assert.NotErrorIs(t, err, etl.ErrCommitUnknown)
	assert.Equal(t, job.Failed, record.Status)
	assert.Zero(t, d.count("people"))

	d.exec("alter table flatfeed_history drop constraint no_more")
	record, err = r.Push(t.Context(), "people", []byte(`[{"id": 1}]`), "k")
	require.NoError(t, err)
	assert.EqualValues(t, 1, record.Total().Created)
}

func TestAPushSeesItsTableAsItIsNow(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, d *database) {
		r := d.rig(t, job.File{Name: "t.csv", Loads: into("t", etl.Append)})
		push := func(rows string) job.LoadRecord {
			record, err := r.Push(t.Context(), "t", []byte(rows), "")
			require.NoError(t, err)
			return loads(record)[0]
		}
		d.exec("create table t (id integer primary key)")
		push(`[{"id": 1}]`)
		push(`[{"id": 2}]`)
		d.exec("alter table t add name text")
		assert.Empty(t, push(`[{"id": 3, "name": "Ada"}]`).IgnoredColumns)
		assert.Equal(t, 1, d.count("t where name = 'Ada'"))

		// The load would fail before it began, for a column that the table lacked a moment ago.
		d.exec("alter table t add city text")
		r.Files[0].Loads[0].Columns = []etl.Column{{Name: "city", Value: "Ghent"}}
		push(`[{"id": 4}]`)
		assert.Equal(t, 1, d.count("t where city = 'Ghent'"))

		d.exec("drop table t")
		assert.True(t, push(`[{"id": 5}]`).TableCreated)
	})
}
