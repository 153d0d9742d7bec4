package schedule_test

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

var bySix = schedule.Plan{Trigger: &schedule.Trigger{Poll: 10 * time.Minute}, Deadline: &schedule.Deadline{At: "06:00"}}

func clock(day, hour int) time.Time { return time.Date(2000, 1, day, hour, 0, 0, 0, time.UTC) }

func (w *world) status(plan schedule.Plan) schedule.Status {
	status, err := schedule.Task{Job: w.job, Plan: plan}.Status(w.Context(), time.Now())
	require.NoError(w, err)
	return status
}

func TestAMissedDeadlineIsReportedOnce(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		for range 3 {
			w.start(bySix)
		}
		w.pass(day + 5*time.Hour)
		assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
		assert.False(w, w.status(bySix).Late())

		w.pass(2 * time.Hour)
		assert.Equal(w, []string{"01-01 SUCCESS", "01-02 FAILED"}, w.history())
		require.Len(w, w.told(), 2)
		missed := w.told()[1]
		assert.True(w, missed.Deadline.Equal(clock(2, 6)) && missed.StartedAt.Equal(clock(2, 6)))
		assert.Equal(w, []any{"t_20000102.csv", job.Missing}, []any{missed.Files[0].Name, missed.Files[0].Status})
		assert.Equal(w, clock(2, 6), w.status(bySix).MissedDeadline)

		w.put("t_20000102.csv", "2")
		w.pass(time.Hour)
		assert.Equal(w, []string{"1", "2"}, w.ids(), "the trigger goes on")
		assert.False(w, w.status(bySix).Late())
	})
}

func TestDeadlinesThatPassedWhileDown(t *testing.T) {
	simulate(t, func(w *world) {
		_, stop := w.start(bySix)
		w.pass(time.Hour)
		stop()
		w.put("t_20000101.csv", "1")
		w.pass(day + 6*time.Hour)
		assert.Equal(w, clock(2, 6), w.status(bySix).MissedDeadline, "though no process has recorded it")
		for range 2 {
			_, stop = w.start(bySix)
			w.pass(time.Hour)
			stop()
		}
		assert.Equal(w, []string{"01-01 FAILED", "01-02 FAILED", "01-01 SUCCESS"}, w.history())
	})
}

func TestANewDeadlineCountsFromNow(t *testing.T) {
	simulate(t, func(w *world) {
		w.pass(7 * time.Hour)
		w.start(bySix)
		w.pass(time.Hour)
		assert.Empty(w, w.history())
		assert.False(w, w.status(bySix).Late())
	})
}

func TestADeadlineForFilesWithNoDate(t *testing.T) {
	weekdays := schedule.Plan{Trigger: bySix.Trigger, Deadline: &schedule.Deadline{Cron: "0 6 * * mon-fri"}}
	simulate(t, func(w *world) {
		w.start(weekdays)
		w.put("t.csv", "1") // on Saturday, which is in time for Monday
		w.pass(3*day + 7*time.Hour)
		assert.Equal(w, []string{"01-01 SUCCESS", "01-04 FAILED"}, w.history())
	}, job.File{Name: "t.csv"})
}

func TestADeadlineIsKeptThroughAnOutage(t *testing.T) {
	simulate(t, func(w *world) {
		w.inbox.down.Store(true)
		w.start(bySix)
		w.pass(6 * time.Hour)
		last := w.told()[len(w.told())-1]
		assert.True(w, last.Deadline.Equal(clock(1, 6)))
		assert.Contains(w, last.Error, "not reachable")

		w.inbox.down.Store(false)
		w.db.down.Store(true)
		w.pass(day + time.Hour)
		w.db.down.Store(false)
		w.pass(2 * time.Minute)
		assert.True(w, w.status(bySix).LastExecution.Deadline.Equal(clock(2, 6)))
	})
}

// deadlineErrors returns the errors of the deadlines that the runners have told of.
func (w *world) deadlineErrors() (texts []string) {
	for _, record := range w.told() {
		if !record.Deadline.IsZero() {
			texts = append(texts, record.Error)
		}
	}
	return texts
}

func TestADeadlineIsToldWhileTheDestinationIsDown(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(schedule.Plan{Trigger: &schedule.Trigger{}, Deadline: bySix.Deadline})
		w.pass(time.Hour)
		w.db.down.Store(true)
		w.pass(5*time.Hour + 5*time.Minute)
		assert.Empty(w, w.told(), "a short outage is no news")
		w.pass(time.Hour)
		require.Len(w, w.deadlineErrors(), 1)
		assert.Regexp(w, "deadline of 2000-01-01 06:00 .*not reachable", w.deadlineErrors()[0])

		w.db.down.Store(false)
		w.pass(2 * time.Minute)
		assert.Equal(w, []string{"01-01 FAILED"}, w.history())
	})
}

func TestADeadlineIsToldWhileAnExecutionHangs(t *testing.T) {
	for hang, want := range map[time.Duration]int{6 * time.Hour: 0, 9 * time.Hour: 1} {
		simulate(t, func(w *world) {
			w.put("t_20000101.csv", "1")
			w.job = slow(w.job, hang)
			w.start(bySix)
			w.pass(8 * time.Hour)
			require.Len(w, w.deadlineErrors(), want)
			for _, text := range w.deadlineErrors() {
				assert.Contains(w, text, "still running")
			}
			w.pass(2 * time.Hour)
			assert.Len(w, w.deadlineErrors(), want)
			assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
		})
	}
}

func TestAnInactiveJobHasNoDeadline(t *testing.T) {
	simulate(t, func(w *world) {
		runner, stop := w.start(bySix)
		require.NoError(w, runner.SetActive(w.Context(), "feed", false))
		w.pass(day)
		stop()
		w.pass(day)
		assert.Equal(w, schedule.Status{}, w.status(bySix))
		runner, _ = w.start(bySix)
		require.NoError(w, runner.SetActive(w.Context(), "feed", true))
		w.pass(7 * time.Hour)
		assert.Equal(w, []string{"01-03 FAILED"}, w.history())
	})
}

// A queue such as River steps a job on any of its workers, when Next says so.
func TestADeadlineUnderSteps(t *testing.T) {
	simulate(t, func(w *world) {
		task := schedule.Task{Job: w.job, Plan: schedule.Plan{Deadline: bySix.Deadline}}
		var runners [2]schedule.Runner
		for i := range runners {
			require.NoError(w, runners[i].Set(task))
		}
		for i := range 4 {
			require.NoError(w, runners[i%2].Step(w.Context(), "feed"))
			w.pass(time.Until(task.Next(time.Now())))
		}
		assert.Equal(w, []string{"01-01 FAILED", "01-02 FAILED", "01-03 FAILED"}, w.history())
	})
}

func TestWrongDeadlines(t *testing.T) {
	for want, deadline := range map[string]schedule.Deadline{
		"either at or cron": {},
		"deadline: at is":   {At: "6 o'clock"},
		"deadline: cron":    {Cron: "0 6"},
	} {
		assert.ErrorContains(t, schedule.Plan{At: "02:00", Deadline: &deadline}.Check(), want)
	}
}

func TestStatusOfASchedule(t *testing.T) {
	simulate(t, func(w *world) {
		assert.Equal(w, schedule.Status{Active: true, NextRun: clock(1, 2)}, w.status(nightly))
		w.put("t_20000101.csv", "1")
		_, stop := w.start(nightly)
		w.pass(day + 3*time.Hour)
		stop()
		s := w.status(nightly)
		assert.Equal(w, []job.Status{job.Failed, job.Success}, []job.Status{s.LastExecution.Status, s.LastLoad.Status})
		assert.True(w, s.LastSuccess.Equal(clock(1, 2)))
		assert.False(w, s.Late())

		w.pass(2 * day)
		assert.Equal(w, clock(3, 2), w.status(nightly).Overdue)
	})
}

func TestStatusMakesNoDatabase(t *testing.T) {
	simulate(t, func(w *world) {
		folder := t.TempDir()
		w.job.Destination = sqlite.File(filepath.Join(folder, "feed.db"))
		assert.True(w, w.status(schedule.Plan{At: "02:00", Deadline: bySix.Deadline}).Active)
		made, _ := os.ReadDir(folder)
		assert.Empty(w, made)
	})
}

func TestResendIsCalledAtTheStartAndEachMinute(t *testing.T) {
	simulate(t, func(w *world) {
		var calls atomic.Int64
		w.inbox.down.Store(true)
		runner, _ := w.start(bySix)
		require.NoError(w, runner.Set(schedule.Task{Job: w.job, Plan: bySix, Resend: func(context.Context) error {
			calls.Add(1)
			return nil
		}}))
		w.pass(time.Hour)
		assert.EqualValues(w, 61, calls.Load())
	})
}

func TestADateThatHasLoadedMeetsAllItsDeadlines(t *testing.T) {
	simulate(t, func(w *world) {
		hourly := schedule.Plan{Trigger: bySix.Trigger, Deadline: &schedule.Deadline{Cron: "0 * * * *"}}
		w.put("t_20000101.csv", "1")
		w.start(hourly)
		w.pass(5*time.Hour + time.Minute)
		assert.Equal(w, []string{"01-01 SUCCESS"}, w.history())
		assert.False(w, w.status(hourly).Late())
	})
}

func TestStatusTellsOfAnExecutionWithNoRecordYet(t *testing.T) {
	simulate(t, func(w *world) {
		w.put("t_20000101.csv", "1")
		w.job = slow(w.job, time.Hour)
		w.start(nightly)
		w.pass(2*time.Hour + time.Minute)
		assert.True(w, w.status(nightly).Unfinished.Equal(clock(1, 2)))
		w.pass(time.Hour)
		assert.Zero(w, w.status(nightly).Unfinished)
	})
}
