package riverjob_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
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

const (
	jobs, days, rowsPerFile = 200, 2, 5
	workerVariable          = "FLATFEED_TEST_RIVER_WORKER"
)

// A fleet is what the test and its worker processes agree on.
type fleet struct {
	url, folder string
	// latest is the last scheduled time that has passed.
	latest time.Time
}

// task gives every tenth job a trigger, and the others a daily time. All append
// to one table that has no key, where a file that loaded twice would show.
func (f fleet) task(pool *pgxpool.Pool, n int) schedule.Task {
	name := fmt.Sprintf("job%03d", n)
	task := schedule.Task{Plan: schedule.Plan{At: f.latest.Format("15:04")}, Job: job.Job{
		Name: name, Location: source.Dir(filepath.Join(f.folder, name)), Destination: postgres.Database(pool), After: job.Rename(),
		Files:   []job.File{{Name: name + "_$yyyyMMdd.csv", Loads: []job.Load{{Table: "loaded", Mode: etl.Append}}}},
		Rejects: job.Rejects{Location: source.Dir(filepath.Join(f.folder, "rejects"))},
	}}
	if n%10 == 0 {
		task.Plan = schedule.Plan{Trigger: &schedule.Trigger{Poll: time.Second, Settle: time.Millisecond}}
	}
	return task
}

func TestMain(m *testing.M) {
	if role := os.Getenv(workerVariable); role != "" {
		seconds, _ := strconv.ParseInt(os.Args[3], 10, 64)
		if err := (fleet{os.Args[1], os.Args[2], time.Unix(seconds, 0).UTC()}).work(role); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// work is a worker process. It prints a line as each execution starts, and ends with its standard input.
func (f fleet) work(role string) error {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, f.url)
	if err != nil {
		return err
	}
	var runner schedule.Runner
	for n := range jobs {
		task := f.task(pool, n)
		task.Job.Observe = func(_ context.Context, r job.Record) {
			if r.Status == job.Running && role != "steady" {
				fmt.Println(r.Job)
			} else if r.Status == job.Running {
				time.Sleep(20 * time.Millisecond) // so that work is left for the victim's next life
			}
		}
		if err := runner.Set(task); err != nil {
			return err
		}
	}
	config := &river.Config{
		Queues: map[string]river.QueueConfig{"flatfeed": {MaxWorkers: 2}}, FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 50 * time.Millisecond,
		Logger: slog.New(slog.DiscardHandler), TestOnly: true,
		// River takes 15 seconds to replace a leader that was killed, so the victim leads in its first life only.
		LeaderElectionDisabled: role == "victim",
	}
	if err := riverjob.Register(config, &runner, riverjob.Options{Recheck: 2 * time.Second}); err != nil {
		return err
	}
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err == nil {
		err = client.Start(ctx)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	return err
}

func (f fleet) spawn(t *testing.T, role string) (kill func(), started <-chan struct{}) {
	worker := exec.Command(os.Args[0], f.url, f.folder, fmt.Sprint(f.latest.Unix()))
	worker.Env, worker.Stderr = append(os.Environ(), workerVariable+"="+role), os.Stderr
	_, err := worker.StdinPipe()
	require.NoError(t, err)
	output, err := worker.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	first := make(chan struct{})
	go func() {
		if bufio.NewScanner(output).Scan() {
			close(first)
		}
	}()
	kill = func() { _, _ = worker.Process.Kill(), worker.Wait() }
	t.Cleanup(kill)
	return kill, first
}

func (f fleet) prepare(t *testing.T, pool *pgxpool.Pool) {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	_, err = pool.Exec(t.Context(), "create table loaded (file text, n integer)")
	require.NoError(t, err)
	for n := range jobs {
		j := f.task(pool, n).Job
		require.NoError(t, j.SetLastScheduled(t.Context(), f.latest.AddDate(0, 0, -days)))
		require.NoError(t, os.Mkdir(filepath.Join(f.folder, j.Name), 0o777))
		for back := range days {
			name, content := j.Name+f.latest.AddDate(0, 0, -back).Format("_20060102.csv"), "file,n\n"
			for row := range rowsPerFile {
				content += fmt.Sprintf("%s,%d\n", name, row)
			}
			require.NoError(t, os.WriteFile(filepath.Join(f.folder, j.Name, name), []byte(content), 0o666))
		}
	}
}

func TestThreeWorkersWhileOneIsKilledAgainAndAgain(t *testing.T) {
	f := fleet{pgtest.URL(t), t.TempDir(), time.Now().UTC().Add(-time.Hour).Truncate(time.Minute)}
	pool := pgtest.Connect(t, f.url)
	f.prepare(t, pool)

	next := 0 // the jobs before it are done
	done := func() bool {
		for ; next < jobs; next++ {
			task := f.task(pool, next)
			waiting, _ := filepath.Glob(filepath.Join(f.folder, task.Job.Name, "*.csv"))
			last, err := task.Job.LastScheduled(t.Context())
			require.NoError(t, err)
			if len(waiting) > 0 || task.Plan.Trigger == nil && last.Before(f.latest) {
				return false
			}
		}
		return true
	}
	leader := func() (id string) {
		require.NoError(t, pool.QueryRow(t.Context(), "select coalesce(max(leader_id), '') from river_leader").Scan(&id))
		return id
	}
	kill, started := f.spawn(t, "leading victim")
	var killedLeader string
	for deadline := time.Now().Add(time.Minute); killedLeader == ""; killedLeader = leader() {
		require.True(t, time.Now().Before(deadline), "the first worker did not become the leader")
		time.Sleep(10 * time.Millisecond)
	}
	f.spawn(t, "steady")
	f.spawn(t, "steady")
	kills, moment := 0, rand.New(rand.NewPCG(7, 7))
	for deadline := time.Now().Add(3 * time.Minute); !done(); {
		require.True(t, time.Now().Before(deadline), "job %d is not done", next)
		select {
		case <-started:
			time.Sleep(time.Duration(moment.Int64N(int64(30 * time.Millisecond))))
			kill()
			kills++
			kill, started = f.spawn(t, "victim")
		case <-time.After(200 * time.Millisecond):
		}
	}
	t.Logf("%d kills", kills)
	assert.GreaterOrEqual(t, kills, 3)
	assert.NotContains(t, []string{"", killedLeader}, leader(), "another worker has taken the lead")

	var rows, distinct int
	require.NoError(t, pool.QueryRow(t.Context(), "select count(*), count(distinct (file, n)) from loaded").Scan(&rows, &distinct))
	assert.Equal(t, []int{jobs * days * rowsPerFile, jobs * days * rowsPerFile}, []int{rows, distinct})
	for n := range jobs {
		task := f.task(pool, n)
		records, err := task.Job.History(t.Context(), "", 0)
		require.NoError(t, err)
		var times []time.Time
		var created int64
		for _, r := range records {
			created += r.Total().Created
			if r.Status == job.Failed {
				assert.Contains(t, r.Error, "interrupted", r.Job)
			} else {
				times = append(times, r.ScheduledAt.UTC())
			}
		}
		assert.EqualValues(t, days*rowsPerFile, created, "the history of %s has every row once", task.Job.Name)
		if task.Plan.Trigger == nil {
			assert.Equal(t, []time.Time{f.latest, f.latest.AddDate(0, 0, -1)}, times, task.Job.Name)
		}
	}
}
