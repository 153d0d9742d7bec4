package riverjob_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/riverjob"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/source"
)

func TestADeadlineThatPassedWhileAllWorkersWereDown(t *testing.T) {
	pool := pgtest.Connect(t, pgtest.URL(t))
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)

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
	_, err = task.Job.CheckDeadline(t.Context(), missed.AddDate(0, 0, -2), missed.AddDate(0, 0, -1))
	require.ErrorIs(t, err, job.ErrMissing)

	for n := range 2 {
		runner := &schedule.Runner{}
		require.NoError(t, runner.Set(task))
		config := &river.Config{ID: fmt.Sprint("worker", n), FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, Logger: quiet, TestOnly: true}
		require.NoError(t, riverjob.Register(config, runner, riverjob.Options{Recheck: 100 * time.Millisecond}))
		client, err := river.NewClient(riverpgxv5.New(pool), config)
		require.NoError(t, err)
		require.NoError(t, client.Start(context.Background()))
		defer func() { assert.NoError(t, client.Stop(context.Background())) }()
	}
	require.Eventually(t, func() bool {
		var steps int
		err := pool.QueryRow(t.Context(), "select count(*) from river_job where state = 'completed'").Scan(&steps)
		return err == nil && steps >= 6
	}, time.Minute, 20*time.Millisecond)

	records, err := task.Job.History(t.Context(), "", 0)
	require.NoError(t, err)
	require.Len(t, records, 2)
	assert.True(t, records[0].Deadline.Equal(missed))
	assert.Equal(t, job.Missing, records[0].Files[0].Status)
	assert.NotZero(t, resends.Load())
}
