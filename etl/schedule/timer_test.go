package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
)

const day = 24 * time.Hour

var nightly = schedule.Plan{At: "02:00"}

func TestATimeFiresOnceInTheJobsZone(t *testing.T) {
	simulate(t, func(w *world) {
		w.job.Zone = zone(t, "Europe/Brussels")
		w.put("t_20000101.csv", "1")
		_, stop := w.start(nightly)
		w.pass(time.Hour - time.Second)
		assert.Empty(w, w.history())
		w.pass(time.Second)
		assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
		stop()
		w.start(nightly)
		w.pass(day)
		assert.Equal(w, []string{"01-01 SUCCESS", "01-02 FAILED"}, w.history())
		assert.Len(w, w.told(), 2)
	})
}

func TestMissedTimesRunOnceForTheirOwnDates(t *testing.T) {
	simulate(t, func(w *world) {
		_, stop := w.start(nightly)
		stop() // before its very first time
		w.put("t_20000101.csv", "1")
		w.put("t_20000102.csv", "2")
		w.put("t_20000103.csv", "3")
		w.pass(2*day + 12*time.Hour)
		w.job = slow(w.job, time.Second)
		for range 3 {
			w.start(nightly)
		}
		w.pass(time.Hour)
		assert.Equal(w, []string{"01-01 SUCCESS", "01-02 SUCCESS", "01-03 SUCCESS"}, w.history())
		assert.Equal(w, []string{"1", "2", "3"}, w.ids())
	})
}

func TestAMissedTimePutsNoOldDataOverNew(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		_, stop := w.start(nightly)
		w.pass(12 * time.Hour)
		stop()
		w.pass(2 * day)
		w.put("t_20000103.csv", "3")
		_, err := w.job.Run(w.Context(), job.Options{})
		require.NoError(w, err)
		w.put("t_20000102.csv", "2")
		w.start(nightly)
		assert.Len(w, w.history(), 4)
		assert.Equal(w, []string{"1", "3"}, w.ids())
	})
}

func TestANewScheduleMakesNothingUp(t *testing.T) {
	simulate(t, func(w *world) {
		_, stop := w.start(nightly)
		w.pass(12 * time.Hour)
		stop()
		w.start(schedule.Plan{Cron: "@hourly"})
		assert.Len(w, w.history(), 1)
		w.pass(time.Hour)
		assert.Len(w, w.history(), 2)
	})
}

func TestTimesPassByAnInactiveJob(t *testing.T) {
	simulate(t, func(w *world) {
		runner, stop := w.start(nightly)
		require.NoError(w, runner.SetActive(w.Context(), "feed", false))
		w.pass(day)
		stop()
		w.pass(2 * day)

		var idle schedule.Runner
		require.NoError(w, idle.Set(schedule.Task{Job: w.job, Plan: nightly}))
		_, err := idle.Execute(w.Context(), "feed", job.Options{}, nil)
		require.ErrorIs(w, err, job.ErrInactive)
		require.NoError(w, idle.SetActive(w.Context(), "feed", true))

		w.put("t_20000104.csv", "4")
		w.start(nightly)
		w.pass(12 * time.Hour)
		assert.Equal(w, []string{"01-04 SUCCESS"}, w.history())
	})
}

func TestATimeIsOwedWhileTheDestinationIsDown(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		w.start(nightly)
		w.db.down.Store(true)
		w.pass(8 * time.Hour)
		require.Len(w, w.told(), 1, "the outage is reported once")
		assert.Equal(w, job.Failed, w.told()[0].Status)
		w.db.down.Store(false)
		w.pass(time.Hour)
		assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
	})
}

func TestATimeFiresOnceThoughTheLocationIsDown(t *testing.T) {
	simulate(t, func(w *world) {
		w.inbox.down.Store(true)
		w.start(nightly)
		w.start(nightly)
		w.pass(2 * day)
		assert.Equal(w, []string{"01-01 FAILED", "01-02 FAILED"}, w.history())
	})
}
