package schedule_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/source"
)

type panicking struct{ source.Location }

func (panicking) List(context.Context, string) ([]source.FileInfo, error) { panic("a host's own bug") }

func TestNoJobHoldsUpAnother(t *testing.T) {
	simulate(t, func(w *world) {
		stuck, broken := slow(w.job, 100*day), w.job
		stuck.Name, stuck.Destination = "stuck", &sink.MemoryDestination{}
		broken.Name, broken.Location = "broken", panicking{}
		w.start(triggered, stuck, broken)
		for _, id := range []string{"1", "2"} {
			w.put("t_2000010"+id+".csv", id)
			w.pass(2 * time.Minute)
			assert.Contains(w, w.ids(), id)
		}
	})
}

func TestShutdown(t *testing.T) {
	for name, c := range map[string]struct {
		load, wait time.Duration
		history    []string
	}{
		"finishes a short run":                 {3 * time.Second, 3 * time.Second, []string{"01-01 SUCCESS"}},
		"rolls back a long one, which is owed": {time.Hour, 10 * time.Second, []string{"01-01 FAILED", "01-01 SUCCESS"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				w.put("t_20000101.csv", "1")
				quick := w.job
				w.job = slow(quick, c.load)
				runner, stop := w.start(nightly)
				w.pass(2 * time.Hour)
				began := time.Now()
				stop()
				assert.Equal(w, c.wait, time.Since(began))
				_, err := runner.Execute(w.Context(), "feed", job.Options{}, nil)
				assert.ErrorIs(w, err, schedule.ErrStopped)

				w.job = quick
				w.start(nightly)
				assert.Equal(w, c.history, w.history())
				assert.Equal(w, []string{"1"}, w.ids())
			})
		})
	}
}

func TestJobsComeAndGoWhileItRuns(t *testing.T) {
	simulate(t, func(w *world) {
		runner, _ := w.start(schedule.Plan{})
		w.put("t_20000101.csv", "1")
		require.NoError(w, runner.Set(schedule.Task{Job: w.job, Plan: triggered}))
		w.pass(time.Hour)
		runner.Remove("feed")
		w.put("t_20000102.csv", "2")
		w.pass(time.Hour)
		assert.Equal(w, []string{"1"}, w.ids())
		assert.ErrorIs(w, runner.Step(w.Context(), "feed"), schedule.ErrUnknownJob)
		assert.ErrorContains(w, runner.Set(schedule.Task{Job: w.job, Plan: schedule.Plan{At: "noon"}}), `job "feed": at is "noon"`)
		assert.Empty(w, runner.Names())
	})
}

func TestEveryRecordReachesBothCallbacks(t *testing.T) {
	simulate(t, func(w *world) {
		var seen []job.Status
		w.job.Observe = func(_ context.Context, r job.Record) { seen = append(seen, r.Status) }
		runner, _ := w.start(schedule.Plan{})
		_, err := runner.Execute(w.Context(), "feed", job.Options{}, nil)
		require.ErrorIs(w, err, job.ErrMissing)
		_, err = runner.Push(w.Context(), "feed", "t", []byte(`[{"id": 1}]`), "")
		require.NoError(w, err)
		assert.Equal(w, []job.Status{job.Running, job.Failed, job.Running, job.Success}, seen)
		assert.Len(w, w.told(), 2)
	})
}

func TestAStepDoesNotWaitForARunningJob(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		w.job = slow(w.job, time.Hour)
		w.start(nightly)
		w.pass(2*time.Hour + time.Minute)

		var other schedule.Runner
		require.NoError(w, other.Set(schedule.Task{Job: w.job, Plan: nightly}))
		began := time.Now()
		require.NoError(w, other.Step(w.Context(), "feed"))
		assert.Zero(w, time.Since(began))
	})
}
