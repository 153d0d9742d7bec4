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
	"slices"
	"strconv"
	"sync/atomic"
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
	jobs, days, rowsPerFile = 100, 2, 5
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

// work is a worker process, which ends with its standard input. A victim prints a line as each execution
// starts, and stalls after a few, so that it leaves work for others however late it is killed.
func (f fleet) work(role string) error {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, f.url)
	if err != nil {
		return err
	}
	var runner schedule.Runner
	var executions atomic.Int64
	for n := range jobs {
		task := f.task(pool, n)
		task.Job.Observe = func(_ context.Context, r job.Record) {
			if r.Status != job.Running || role == "steady" {
				return
			}
			fmt.Println(r.Job)
			if executions.Add(1) > 5 {
				time.Sleep(time.Hour)
			}
		}
		if err := runner.Set(task); err != nil {
			return err
		}
	}
	config := &river.Config{
		Queues: map[string]river.QueueConfig{"flatfeed": {MaxWorkers: 2}}, FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 50 * time.Millisecond,
		Logger: quiet, TestOnly: true,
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

var quiet = slog.New(slog.DiscardHandler)

// patience is how long a test waits for what must happen. It is reached only if the test fails.
const patience = 5 * time.Minute

// connect returns a pool to a database that has River's tables.
func connect(t *testing.T, url string) *pgxpool.Pool {
	pool := pgtest.Connect(t, url)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: quiet})
	require.NoError(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	require.NoError(t, err)
	return pool
}

// startWorker runs a task on River, in this process, until stop is called.
func startWorker(t *testing.T, pool *pgxpool.Pool, id string, task schedule.Task) (stop func()) {
	runner := &schedule.Runner{}
	require.NoError(t, runner.Set(task))
	config := &river.Config{ID: id, FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond, Logger: quiet, TestOnly: true}
	require.NoError(t, riverjob.Register(config, runner, riverjob.Options{Recheck: 100 * time.Millisecond}))
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	require.NoError(t, err)
	require.NoError(t, client.Start(context.Background()))
	return func() { assert.NoError(t, client.Stop(context.Background())) }
}

func (f fleet) prepare(t *testing.T, pool *pgxpool.Pool) {
	_, err := pool.Exec(t.Context(), "create table loaded (file text, n integer)")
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
	pool := connect(t, f.url)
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
		assert.NoError(t, pool.QueryRow(t.Context(), "select coalesce(max(leader_id), '') from river_leader").Scan(&id))
		return id
	}
	kill, started := f.spawn(t, "leading victim")
	require.Eventually(t, func() bool { return leader() != "" }, patience, 10*time.Millisecond)
	killedLeader := leader()
	const killsAlone = 3
	kills, moment := 0, rand.New(rand.NewPCG(7, 7))
	for deadline := time.Now().Add(patience); !done(); {
		require.True(t, time.Now().Before(deadline), "job %d is not done", next)
		select {
		case <-started:
		case <-time.After(200 * time.Millisecond):
			continue
		}
		time.Sleep(time.Duration(moment.Int64N(int64(30 * time.Millisecond))))
		kill()
		kills++
		kill, started = f.spawn(t, "victim")
		if kills == killsAlone {
			f.spawn(t, "steady")
			f.spawn(t, "steady")
		}
	}
	kill()
	t.Logf("%d kills", kills)
	assert.Eventually(t, func() bool { return !slices.Contains([]string{"", killedLeader}, leader()) }, patience, 50*time.Millisecond, "another worker takes the lead")

	var rows, distinct int
	require.NoError(t, pool.QueryRow(t.Context(), "select count(*), count(distinct (file, n)) from loaded").Scan(&rows, &distinct))
	assert.Equal(t, []int{jobs * days * rowsPerFile, jobs * days * rowsPerFile}, []int{rows, distinct})
	for n := range jobs {
		task := f.task(pool, n)
		// This waits for a run that has yet to store its record, and stores that of one which was killed.
		_, err := task.Job.Run(t.Context(), job.Options{Only: []source.FileInfo{}, Quiet: true})
		require.NoError(t, err)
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
