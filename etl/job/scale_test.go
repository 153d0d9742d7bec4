package job_test

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
)

// manyFiles returns a job with so many files of ten rows waiting.
func manyFiles(b *testing.B, d *database, name string, mode etl.Mode, files int) job.Job {
	dir := b.TempDir()
	for i := range files {
		at := noon.Add(time.Duration(i) * time.Second)
		require.NoError(b, os.Chtimes(writeFile(b, dir, fmt.Sprintf("%s_%05d.csv", name, i), head+strings.Repeat(fmt.Sprintf("%d,Ada,36\n", i), 10)), at, at))
	}
	return job.Job{
		Name: name, Location: source.Dir(dir), Destination: d, Rejects: job.Rejects{Location: source.Dir(b.TempDir())},
		Files: []job.File{{Regex: `.*\.csv`, Loads: into("t", mode)}},
	}
}

func mustRun(b *testing.B, j job.Job, want job.Status) {
	record, err := j.Run(b.Context(), job.Options{})
	require.NoError(b, err)
	require.Equal(b, want, record.Status)
}

// age gives the database so many more records and ledger entries.
func (d *database) age(job string, records int) {
	numbers := fmt.Sprintf("with recursive n(i) as (select 1 union all select i+1 from n where i < %d) ", records)
	if records > 0 {
		d.exec(numbers+"insert into flatfeed_history select '"+job+"', '0'||i, (select max(record) from flatfeed_history where length(record) < 2000) from n",
			numbers+"insert into flatfeed_ledger select table_name, 'file|old|'||i, '{}' from n, (select max(table_name) as table_name from flatfeed_ledger) l")
	}
}

func forEachAge(b *testing.B, bench func(b *testing.B, d *database)) {
	for _, kind := range []string{"sqlite", "postgres"} {
		for _, history := range []int{0, 100_000} {
			b.Run(fmt.Sprintf("%s/history=%d", kind, history), func(b *testing.B) {
				d := newDatabase(b, kind)
				mustRun(b, manyFiles(b, d, "first", etl.ReplaceFile, 1), job.Success)
				d.age("many", history)
				bench(b, d)
			})
		}
	}
}

func BenchmarkNothingNewAmong10000Files(b *testing.B) {
	forEachAge(b, func(b *testing.B, d *database) {
		j := manyFiles(b, d, "many", etl.Append, 10_000)
		mustRun(b, j, job.Success)
		for b.Loop() {
			mustRun(b, j, job.Skipped)
		}
	})
}

func BenchmarkLoad1000SmallFiles(b *testing.B) {
	for _, mode := range []etl.Mode{etl.Append, etl.ReplaceFile} {
		b.Run(string(mode), func(b *testing.B) {
			forEachAge(b, func(b *testing.B, d *database) {
				const files = 1000
				for i := 0; b.Loop(); i++ {
					b.StopTimer()
					j := manyFiles(b, d, fmt.Sprint("many", i), mode, files)
					b.StartTimer()
					mustRun(b, j, job.Success)
				}
				b.ReportMetric(float64(b.N*files)/b.Elapsed().Seconds(), "files/s")
			})
		})
	}
}

func BenchmarkPush100Rows(b *testing.B) {
	rows := []byte("[" + strings.Repeat(`{"id":1,"name":"Ada","age":36},`, 99) + `{"id":2}]`)
	forEachAge(b, func(b *testing.B, d *database) {
		j := manyFiles(b, d, "many", etl.Append, 0)
		var key atomic.Int64
		b.SetParallelism(4)
		b.ResetTimer()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if _, err := j.Push(b.Context(), "t", rows, fmt.Sprint(key.Add(1))); err != nil {
					b.Error(err)
				}
			}
		})
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "pushes/s")
	})
}
