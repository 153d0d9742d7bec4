package riverjob_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

func TestADeadlineThatPassedWhileAllWorkersWereDown(t *testing.T) {
	pool := connect(t, pgtest.URL(t))
	missed := time.Now().UTC().Add(-time.Hour).Truncate(time.Minute)
	var resends atomic.Int64
	task := schedule.Task{
		Job: job.Job{
			Name: "feed", Location: &source.MemoryDir{}, Destination: postgres.Database(pool),
			Files: []job.File{{Name: "t_$yyyyMMdd.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append}}}},
		},
		Plan:   schedule.Plan{Deadline: &schedule.Deadline{At: missed.Format("15:04")}},
		Resend: func(context.Context) error { resends.Add(1); return nil },
	}
	// The last worker to run dealt with the deadline of the day before.
	_, err := task.Job.CheckDeadline(t.Context(), missed.AddDate(0, 0, -2), missed.AddDate(0, 0, -1))
	require.ErrorIs(t, err, job.ErrMissing)

	for _, id := range []string{"first", "second"} {
		t.Cleanup(startWorker(t, pool, id, task))
	}
	require.Eventually(t, func() bool {
		last, err := task.Job.LastDeadline(t.Context())
		return err == nil && last.Equal(missed)
	}, patience, 20*time.Millisecond)
	// Further steps, by either worker, report nothing more.
	completed := func() (steps int) {
		assert.NoError(t, pool.QueryRow(t.Context(), "select count(*) from river_job where state = 'completed'").Scan(&steps))
		return steps
	}
	enough := completed() + 6
	require.Eventually(t, func() bool { return completed() >= enough }, patience, 20*time.Millisecond)

	records, err := task.Job.History(t.Context(), "", 0)
	require.NoError(t, err)
	require.Len(t, records, 2)
	assert.True(t, records[0].Deadline.Equal(missed))
	assert.Equal(t, job.Missing, records[0].Files[0].Status)
	assert.NotZero(t, resends.Load())
}
