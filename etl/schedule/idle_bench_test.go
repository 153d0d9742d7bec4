//go:build unix

package schedule_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/etl/schedule"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
)

type counted struct {
	source.Location
	lists *atomic.Int64
}

func (c counted) List(ctx context.Context, folder string) ([]source.FileInfo, error) {
	c.lists.Add(1)
	return c.Location.List(ctx, folder)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIdle reports the share of a core that 1,000 triggered jobs take with
// nothing to do, each with a folder of its own that is empty, or keeps a week of
// loaded files. An operation is one default poll, 30 seconds, so use -benchtime 1x.
// The share "asking" is that of a poll which reads the ledger, as the first does and one in 20 after it.
func BenchmarkIdle(b *testing.B) {
	const jobs = 1000
	for _, kept := range []int{0, 7} {
		b.Run(fmt.Sprintf("kept=%d", kept), func(b *testing.B) {
			var lists, records atomic.Int64
			runner := schedule.Runner{OnRecord: func(job.Record) { records.Add(1) }}
			root := b.TempDir()
			database := sqlite.File(filepath.Join(root, "data.db"))
			for n := range jobs {
				name := fmt.Sprint("job", n)
				folder := filepath.Join(root, name)
				require.NoError(b, os.Mkdir(folder, 0o777))
				j := job.Job{
					Name: name, Location: counted{source.Dir(folder), &lists}, Destination: database,
					Files: []job.File{{Name: name + "_$yyyyMMdd.csv", Loads: []job.Load{{Table: "t", Mode: etl.Append}}}},
				}
				for day := range kept {
					date := time.Date(2024, 1, 1+day, 0, 0, 0, 0, time.UTC)
					require.NoError(b, os.WriteFile(filepath.Join(folder, name+date.Format("_20060102.csv")), []byte("id\n1\n"), 0o666))
					if day == 0 || day == kept-1 {
						_, err := j.Run(b.Context(), job.Options{Date: date})
						require.NoError(b, err)
					}
				}
				require.NoError(b, runner.Set(schedule.Task{Job: j, Plan: schedule.Plan{Trigger: &schedule.Trigger{}}}))
			}
			ctx, stop := context.WithCancel(b.Context())
			stopped := make(chan error)
			start := cpuTime(b)
			go func() { stopped <- runner.Run(ctx) }()

			time.Sleep(schedule.DefaultPoll / 2) // past the first polls
			lists.Store(0)
			before := cpuTime(b)
			b.ResetTimer()
			time.Sleep(time.Duration(b.N) * schedule.DefaultPoll)
			b.StopTimer()
			b.ReportMetric(100*float64(cpuTime(b)-before)/float64(b.Elapsed()), "%core")
			b.ReportMetric(100*float64(before-start)/float64(schedule.DefaultPoll), "%core-asking")
			b.ReportMetric(float64(lists.Load())/float64(b.N), "lists/op")
			stop()
			require.NoError(b, <-stopped)
			require.GreaterOrEqual(b, lists.Load(), int64(jobs*b.N))
			require.Zero(b, records.Load())
		})
	}
}
