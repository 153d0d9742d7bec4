package bench

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	_ "time/tzdata"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/internal/test/sampledata"
)

const (
	small, large = 10, 1_000_000
	// postgres stands for a database that is made when it is needed.
	postgres = "postgres:"
)

// A runner does one execution of the definition at a path.
type runner func(tb testing.TB, path string, dryRun bool) job.Record

func throughAPI(tb testing.TB, path string, dryRun bool) job.Record {
	set := drivers.New()
	defer set.Close()
	d, err := definition.Load(path, set.Options())
	require.NoError(tb, err)
	record, err := d.Job.Run(tb.Context(), job.Options{Force: true, DryRun: dryRun})
	require.NoError(tb, err)
	return record
}

func throughCommand(tb testing.TB) runner {
	program := filepath.Join(tb.TempDir(), "flatfeed")
	said, err := exec.Command("go", "build", "-o", program, "../../../etl/cmd/flatfeed").CombinedOutput()
	require.NoError(tb, err, "%s", said)
	return func(tb testing.TB, path string, dryRun bool) (record job.Record) {
		args := []string{"run", path, "--force", "--json"}
		if dryRun {
			args = append(args, "--dry-run")
		}
		out, _ := exec.Command(program, args...).Output() // rejects give a status that is not 0
		require.NoError(tb, json.Unmarshal(out, &record))
		return record
	}
}

// A stand is a scenario with its files made.
type stand struct {
	*scenario
	folder, url  string
	first, input []byte
	rows, size   int
}

func (s *scenario) stand(tb testing.TB, rows int) *stand {
	if rows > small {
		rows = int(float64(rows) * cmp.Or(s.scale, 1))
	}
	st := &stand{scenario: s, folder: tb.TempDir(), url: cmp.Or(s.destination, "csv:out"), rows: rows}
	if st.url == postgres {
		st.url = pgtest.URL(tb)
	}
	write := s.write
	if write == nil {
		write = delimited(false)
	}
	var err error
	if s.onto {
		st.first, _, err = write(customers(sampledata.Export{Rows: rows, Seed: 3}, s.change))
		require.NoError(tb, err)
	}
	st.input, st.size, err = write(customers(sampledata.Export{Rows: rows, Seed: 3, Later: s.onto}, s.change))
	require.NoError(tb, err)
	return st
}

func (st *stand) path() string { return filepath.Join(st.folder, "job.yaml") }

func (st *stand) deliver(tb testing.TB, input []byte, mode string) {
	require.NoError(tb, os.WriteFile(filepath.Join(st.folder, cmp.Or(st.file, "in.csv")), input, 0o600))
	require.NoError(tb, os.WriteFile(st.path(), []byte(st.definition(st.url, mode)), 0o600))
}

// reset leaves the destination as the timed load is to find it.
func (st *stand) reset(tb testing.TB) {
	require.NoError(tb, os.RemoveAll(st.folder))
	require.NoError(tb, os.Mkdir(st.folder, 0o700))
	st.exec(tb, "drop table if exists customers")
	mode := cmp.Or(st.mode, "REPLACE")
	if st.onto {
		first := mode
		if mode == "DELETE" || mode == "UPDATE_ONLY" {
			first = "CREATE_ONLY"
		}
		st.deliver(tb, st.first, first)
		throughAPI(tb, st.path(), false)
		st.exec(tb, "vacuum analyze customers")
	}
	st.deliver(tb, st.input, mode)
}

func (st *stand) exec(tb testing.TB, statement string) {
	if st.destination != postgres {
		return
	}
	conn, err := pgx.Connect(tb.Context(), st.url)
	require.NoError(tb, err)
	defer conn.Close(tb.Context())
	_, err = conn.Exec(tb.Context(), statement)
	require.NoError(tb, err)
}

// check keeps a scenario from being fast by doing other work than it says.
func (st *stand) check(tb testing.TB, record job.Record) {
	require.Empty(tb, record.Error)
	load := record.Files[0].Loads[0]
	require.EqualValues(tb, st.rows, load.Read)
	require.Positive(tb, load.Written+load.Unchanged)
	if !st.rejects {
		require.LessOrEqual(tb, load.Rejected, int64(2+st.rows/40), "%v", load.RejectCounts)
	}
}

func TestEveryScenarioLoads(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			st := s.stand(t, small)
			st.reset(t)
			st.check(t, throughAPI(t, st.path(), s.dryRun))
		})
	}
}

// BenchmarkLoad times whole executions, from reading the definition to storing the
// record. Its MB/s are of the input once it is decompressed.
func BenchmarkLoad(b *testing.B) {
	for _, size := range []struct {
		name string
		rows int
	}{{"small", small}, {"large", large}} {
		b.Run(size.name, func(b *testing.B) {
			b.Run("api", func(b *testing.B) { benchmark(b, size.rows, throughAPI) })
			b.Run("command", func(b *testing.B) { benchmark(b, size.rows, throughCommand(b)) })
		})
	}
}

func benchmark(b *testing.B, rows int, run runner) {
	for _, s := range scenarios() {
		b.Run(s.name, func(b *testing.B) {
			st := s.stand(b, rows)
			b.SetBytes(int64(st.size))
			for b.Loop() {
				b.StopTimer()
				st.reset(b)
				b.StartTimer()
				st.check(b, run(b, st.path(), s.dryRun))
			}
		})
	}
}
